//! The operator's numbered request to one node's agent, and the agent's report.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// On a node while its cordon is the agent's own. No other cordon is ever lifted.
pub const CORDONED_ANNOTATION: &str = "schoolbell.dev/cordoned";
/// On a node whose NVIDIA labels the agent has set, so that it knows to undo them on leaving.
pub const SWITCHED_ANNOTATION: &str = "schoolbell.dev/switched";
/// An administrator puts this on a node to clear its hardware fault. The agent then removes it.
pub const CLEAR_FAULT_ANNOTATION: &str = "schoolbell.dev/clear-fault";
/// NVIDIA's note that a node was cordoned when its upgrade fell due, and is to be left so after it.
/// Whoever lifts the agent's cordon removes this too.
pub const STAYS_CORDONED_ANNOTATION: &str =
    "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";

/// One node of a pool: how its GPUs should be cut, how they are cut, and who uses them.
/// Schoolbell makes and writes these; they are for reading.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[kube(
    group = "schoolbell.dev",
    version = "v1alpha1",
    kind = "GpuNode",
    doc = "One node of a GpuPool: how its GPUs are cut, and who uses them. Schoolbell writes these.",
    status = "GpuNodeStatus",
    shortname = "gn",
    selectable = ".spec.pool",
    category = "schoolbell",
    derive = "PartialEq",
    printcolumn = r#"{"name":"Pool","type":"string","jsonPath":".spec.pool"}"#,
    printcolumn = r#"{"name":"GPU","type":"string","jsonPath":".status.inventory.gpuModel","priority":1}"#,
    printcolumn = r#"{"name":"Phase","type":"string","jsonPath":".status.phase"}"#,
    printcolumn = r#"{"name":"Mode","type":"string","jsonPath":".status.cut.mode"}"#,
    printcolumn = r#"{"name":"Seats","type":"integer","jsonPath":".status.seats"}"#,
    printcolumn = r#"{"name":"Class","type":"string","jsonPath":".spec.bookings[0].course"}"#,
    printcolumn = r#"{"name":"Trouble","type":"string","jsonPath":".status.trouble"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct GpuNodeSpec {
    /// The GpuPool that the node belongs to.
    pub pool: String,
    /// The node group of that pool whose selector matches the node.
    pub node_group: String,
    /// How the GPUs should be cut. Unset, the node is left as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    /// When the request was made. A node that takes too long over it is planned around.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested_at: Option<Time>,
    /// The classes that have seats on this node, soonest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bookings: Vec<Booking>,
    /// The seats that are kept here for students who have just left a class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<KeptSeat>,
    /// By Budget, the empty seats that are kept warm here for homework.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub standby: BTreeMap<String, u32>,
    /// The waiting pods for which room is being made here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_for: Vec<HeldFor>,
    /// Since when the node has had neither work nor a booking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<Time>,
    /// When a new node first advertised its GPUs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub booted_at: Option<Time>,
    /// Who pays for the node's idle time. Unset, the pool does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payer: Option<Payer>,
}

/// The work that had an autoscaled node started, or keeps it up.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Payer {
    /// The Budget at the top of its tree.
    pub budget: String,
    /// The CourseSchedule, as namespace/name, if the work is a class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub course: Option<String>,
    /// When that class starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Time>,
}

/// A request to cut every GPU of the node one way.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
#[x_kube(
    validation = Rule::new("!(self.mode in ['TimeSlice', 'MPS']) || has(self.seatsPerGpu)")
        .message("modes TimeSlice and MPS need seatsPerGpu"),
    validation = Rule::new("self.mode != 'MIG' || has(self.migProfile)")
        .message("mode MIG needs migProfile, such as 1g.10gb")
)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// Rises with each new request. The agent ignores a number below the last one it took up.
    pub number: u64,
    /// The way of sharing.
    pub mode: Mode,
    /// Seats on each GPU, for time-slicing and MPS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 48))]
    pub seats_per_gpu: Option<u32>,
    /// The slice that each GPU is filled with, for MIG, such as 1g.10gb.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32))]
    pub mig_profile: Option<String>,
}

/// Seats that one class has on the node.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Booking {
    /// The CourseSchedule, as namespace/name.
    pub course: String,
    /// When the class starts.
    pub start: Time,
    /// Its section, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// How many of the node's seats it has.
    pub seats: u32,
    /// The seats a GPU that the class has been packed to, as GPUs ran out.
    #[serde(default, rename = "packedTo", skip_serializing_if = "Option::is_none")]
    pub packed_to: Option<u32>,
}

/// A seat that its student can have back for 5 minutes.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct KeptSeat {
    /// The CourseSchedule, as namespace/name.
    pub course: String,
    /// When the class started.
    pub start: Time,
    /// The pod's section, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    /// A digest of the course and the student's name.
    pub student: String,
    /// The UID of the pod that left.
    pub uid: String,
    /// How many seats the pod had.
    pub seats: u32,
    /// When it left.
    pub since: Time,
}

/// A waiting pod for which room is being made.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct HeldFor {
    /// The pod's UID.
    pub uid: String,
    /// Work seated on the node since then gives way to the pod.
    pub since: Time,
}

/// A way of sharing a GPU.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    TimeSlice,
    #[serde(rename = "MPS")]
    Mps,
    #[serde(rename = "MIG")]
    Mig,
    Exclusive,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimeSlice => "TimeSlice",
            Self::Mps => "MPS",
            Self::Mig => "MIG",
            Self::Exclusive => "Exclusive",
        })
    }
}

/// What the node's agent reports.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct GpuNodeStatus {
    /// The number of the request that `phase` is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_request: Option<u64>,
    /// Unmanaged: nothing was requested. Switching: closed while the GPUs are cut or checked.
    /// Open: cut as requested, and verified. Failed: the request was not met; see `message`.
    #[serde(default)]
    pub phase: Phase,
    /// What the agent is waiting for, or what went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How many pods the node can seat as it is cut now; 0 while it is closed.
    #[serde(default)]
    pub seats: u32,
    /// The last cut on which the kubelet, NVIDIA's labels and the driver all agreed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The switch under way. A restarted agent carries on from here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch: Option<Switch>,
    /// The boot of the node that this report is about. After a reboot the cut is verified again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_id: Option<String>,
    /// The GPUs, as the driver reports them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inventory: Option<Inventory>,
    /// A hardware fault. The node seats nobody new until it is rebooted or replaced, or its
    /// Node is given the annotation schoolbell.dev/clear-fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// The worst of what is wrong here, in a line: a fault, a failure, a lost cut, no driver,
    /// somebody else's cordon, a stray process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    /// The measured use of each pod with a seat here, and of those that left in the last minutes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<PodUse>,
    /// Processes that use a GPU here without having been given one; at most 16 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stray_processes: Vec<StrayProcess>,
    /// Ready; Reconciling during a switch; Stalled after a failure or a fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
}

/// Where the node stands with its request.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Unmanaged,
    Switching,
    Open,
    Failed,
}

/// One way of cutting all the GPUs of a node.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub struct Cut {
    /// The way of sharing.
    pub mode: Mode,
    /// Seats on each GPU, for time-slicing and MPS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats_per_gpu: Option<u32>,
    /// The slice that each GPU is filled with, for MIG.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mig_profile: Option<String>,
}

/// A change of cut that has begun and not ended.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Switch {
    /// The cut being made: the requested one, or after a failure the one before.
    pub to: Cut,
    /// The step being taken.
    pub step: Step,
    /// When that step began. Its deadline counts from here.
    pub since: Time,
    /// Why the request was given up. Set while the node goes back to its earlier cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// True while the node's driver is being upgraded. The deadline starts anew afterwards.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
}

/// The steps of a switch, in order. Those that a switch does not need are passed over.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Check,
    Drain,
    Unshare,
    RestartPlugin,
    ResetMig,
    ApplyMig,
    Configure,
    Verify,
}

/// The GPUs of a node.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    /// The driver's name for the card, such as "Tesla T4" or "NVIDIA A100-SXM4-80GB".
    pub gpu_model: String,
    /// The number of cards.
    pub gpus: u32,
    /// The memory of one card.
    pub gpu_memory: Quantity,
    /// Whether the cards can be cut into MIG slices.
    pub mig_capable: bool,
    /// The memory of one MIG slice, while the cards are cut into any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slice_memory: Option<Quantity>,
}

/// What one pod has done with its seat.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct PodUse {
    /// The pod's UID.
    pub uid: String,
    /// Its CourseSchedule, as namespace/name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub course: Option<String>,
    /// The most GPU memory that its processes held together, in MiB. Unset if never known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_memory_mib: Option<u64>,
    /// The most that they held since the report before, in MiB, rounded up to 256. Unset once it has left, or if not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recent_memory_mib: Option<u64>,
    /// Of the measured seconds, those in which it ran work on the GPU.
    #[serde(default)]
    pub busy_seconds: u64,
    /// The seconds for which its activity was known. MPS and MIG hide it.
    #[serde(default)]
    pub measured_seconds: u64,
    /// Since when it has run nothing on the GPU, once that is a minute or more.
    /// Unset while it is busy, or its activity is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<Time>,
    /// Since when its processes together have held more than the seat's memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub over_memory_since: Option<Time>,
    /// True while it is the furthest over its seat's memory on a card that is nearly full, and a neighbour is within its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub crowding: bool,
    /// True once it has held more than its profile's gpuMemoryPerSeat, which should have stopped it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub limit_not_enforced: bool,
    /// Its profile's gpuMemoryPerSeat, or else its seat's share of the GPU's memory, in MiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seat_memory_mib: Option<u64>,
    /// When the agent checked these figures after an eviction warning ran out. No pod is evicted on them before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed_at: Option<Time>,
}

/// A process on a GPU whose pod, if it has one, asked for no GPU.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub struct StrayProcess {
    /// Its process ID on the node.
    pub pid: u32,
    /// The name of its program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Its pod, as namespace/name. Unset for a process of the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
}
