//! The boundary between the agent and the machine's GPUs.

use std::collections::BTreeSet;
use std::error::Error;

/// What the agent needs of NVIDIA's driver. Calls may block, and each connects if need be.
pub trait Driver: Send + 'static {
    /// The GPUs and their processes at this moment.
    fn survey(&mut self) -> Result<Survey, DriverError>;

    /// The processes that ran work since the last call, or `None` if the driver cannot say.
    fn busy_processes(&mut self) -> Result<Option<BTreeSet<u32>>, DriverError>;

    /// The errors that the GPUs raised since the last call.
    fn take_xids(&mut self) -> Vec<Xid>;

    /// Lets every GPU take more than one process again.
    fn reset_compute_mode(&mut self) -> Result<(), DriverError>;

    /// Lets go of the GPUs. While any client holds one, its MIG mode cannot change.
    fn close(&mut self);
}

/// The GPUs of a node at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    pub driver_version: String,
    pub cards: Vec<Card>,
    pub processes: Vec<Process>,
    /// Why there may be processes that are not listed.
    pub blind_spot: Option<String>,
}

/// One physical GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    pub model: String,
    pub memory_mib: u64,
    pub used_memory_mib: u64,
    pub compute_capability: (i32, i32),
    /// It takes one process only, as MPS's daemon has it.
    pub exclusive_process: bool,
    pub mig: Mig,
}

/// A card's MIG ability and state.
#[derive(Clone, Debug, PartialEq)]
pub enum Mig {
    Unsupported,
    Off,
    On(Vec<Slice>),
}

/// One MIG device.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// Such as `1g.10gb`.
    pub profile: String,
    pub memory_mib: u64,
}

/// A process that has a GPU open. One that has several open is listed once for each.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub gpu: u32,
    pub memory_mib: Option<u64>,
    /// Its work goes through the MPS server, which gets the credit for it.
    pub mps_client: bool,
    /// The text of `/proc/PID/comm`.
    pub command: Option<String>,
    /// The text of `/proc/PID/cgroup`.
    pub cgroup: Option<String>,
}

impl Process {
    /// Whether this is MPS's own server. The kernel cuts `nvidia-cuda-mps-server` to 15 bytes.
    pub(crate) fn is_mps_server(&self) -> bool {
        !self.mps_client && self.command.as_deref() == Some("nvidia-cuda-mps")
    }
}

/// An error report from the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xid {
    pub gpu: u32,
    pub code: u64,
}

impl Xid {
    /// Whether NVIDIA's device plugin withdraws a device for it: one of the card's, however many
    /// it has, and until the plugin restarts.
    pub(crate) fn costs_a_seat(self) -> bool {
        !matches!(self.code, 13 | 31 | 43 | 45 | 68 | 109)
    }
}

/// Why the driver gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error("there is no NVIDIA driver on this machine: {0}")]
    Absent(String),
    #[error("the NVIDIA library in this container is not of the loaded driver's version")]
    Mismatch,
    #[error("the NVIDIA driver could not start")]
    Start(#[source] Box<dyn Error + Send + Sync>),
    #[error(
        "the agent may not read a GPU that is in MIG mode. Set the chart's agent.privileged to true"
    )]
    MigHidden,
    #[error("the NVIDIA driver finds no GPU")]
    NoGpu,
    #[error("GPU {gpu} has fallen off the bus or needs a reset")]
    Lost { gpu: u32 },
    #[error("the NVIDIA driver does not answer")]
    Stuck,
    #[error("the NVIDIA driver could not {action}")]
    Call {
        action: &'static str,
        source: Box<dyn Error + Send + Sync>,
    },
}
