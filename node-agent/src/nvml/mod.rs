//! The real driver: NVIDIA's management library, and `/proc` for who owns a process.

mod xids;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use nvml_wrapper::enum_wrappers::device::ComputeMode;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::struct_wrappers::device::ProcessInfo;
use nvml_wrapper::{Device, Nvml};

use crate::driver::{Card, Driver, DriverError, Mig, Process, Slice, Survey, Xid};
use xids::Listener;

const MIB: u64 = 1 << 20;
/// The kernel gives the host's PID namespace this fixed inode.
const HOST_PID_NAMESPACE: &str = "pid:[4026531836]";

/// NVML, opened when it is first needed and again after any failure.
pub struct NvmlDriver {
    library: PathBuf,
    proc: PathBuf,
    session: Option<Session>,
    xids: (Sender<Xid>, Receiver<Xid>),
    /// The time of each card's newest utilisation sample, by the driver's clock.
    sampled: BTreeMap<u32, u64>,
}

struct Session {
    nvml: Arc<Nvml>,
    _listener: Listener,
}

impl NvmlDriver {
    pub fn new(library: PathBuf, proc: PathBuf) -> Self {
        Self {
            library,
            proc,
            session: None,
            xids: mpsc::channel(),
            sampled: BTreeMap::new(),
        }
    }

    fn open(&mut self) -> Result<Arc<Nvml>, DriverError> {
        if let Some(session) = &self.session {
            return Ok(session.nvml.clone());
        }
        let library = self.library.display();
        let nvml = match Nvml::builder().lib_path(self.library.as_os_str()).init() {
            Ok(nvml) => Arc::new(nvml),
            Err(NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound) => {
                return Err(DriverError::Absent(format!(
                    "{library} could not be loaded"
                )));
            }
            Err(NvmlError::DriverNotLoaded) => {
                return Err(DriverError::Absent(
                    "its kernel module is not loaded".to_owned(),
                ));
            }
            Err(NvmlError::LibRmVersionMismatch) => return Err(DriverError::Mismatch),
            Err(error) => return Err(DriverError::Start(error.into())),
        };
        let listener = Listener::start(nvml.clone(), self.xids.0.clone());
        self.session = Some(Session {
            nvml: nvml.clone(),
            _listener: listener,
        });
        Ok(nvml)
    }

    /// Visits every card. A failure closes the library, as a reloaded driver needs a new session.
    fn each_card<T>(
        &mut self,
        action: &'static str,
        mut visit: impl FnMut(u32, Device) -> Result<T, NvmlError>,
    ) -> Result<Vec<T>, DriverError> {
        let nvml = self.open()?;
        let card = |gpu| match nvml
            .device_by_index(gpu)
            .and_then(|device| visit(gpu, device))
        {
            Err(NvmlError::GpuLost | NvmlError::ResetRequired) => Err(DriverError::Lost { gpu }),
            other => other.map_err(failed(action)),
        };
        let cards = match nvml.device_count() {
            Ok(0) => Err(DriverError::NoGpu),
            Ok(count) => (0..count).map(card).collect(),
            Err(error) => Err(failed("count the GPUs")(error)),
        };
        cards.inspect_err(|_| self.close())
    }

    fn process(&self, gpu: u32, listed: &Listed) -> Process {
        let directory = self.proc.join(listed.info.pid.to_string());
        // A program may give itself a name that is not UTF-8.
        let read = |file| {
            fs::read(directory.join(file))
                .ok()
                .map(|text| String::from_utf8_lossy(&text).into_owned())
        };
        Process {
            pid: listed.info.pid,
            gpu,
            memory_mib: match listed.info.used_gpu_memory {
                UsedGpuMemory::Used(bytes) => Some(bytes / MIB),
                UsedGpuMemory::Unavailable => None,
            },
            mps_client: listed.mps_client,
            command: read("comm").map(|name| name.trim_end().replace(char::is_control, "?")),
            cgroup: read("cgroup"),
        }
    }

    /// From a PID namespace of its own, the driver's numbers would name other processes or none.
    fn sees_host_processes(&self) -> bool {
        fs::read_link(self.proc.join("self/ns/pid"))
            .is_ok_and(|link| link == Path::new(HOST_PID_NAMESPACE))
    }
}

impl Driver for NvmlDriver {
    fn survey(&mut self) -> Result<Survey, DriverError> {
        let read = self.each_card("read a GPU", |_, device| match card(&device) {
            Err(NvmlError::NoPermission) if device.mig_mode()?.current != 0 => Ok(None),
            card => Ok(Some((
                card?,
                processes(&device),
                lists_mps_clients(&device),
            ))),
        })?;
        let read: Option<Vec<_>> = read.into_iter().collect();
        let mut survey = Survey {
            driver_version: self
                .open()?
                .sys_driver_version()
                .map_err(failed("give its version"))?,
            cards: Vec::new(),
            processes: Vec::new(),
            blind_spot: None,
        };
        for (gpu, (card, listed, lists_clients)) in (0..).zip(read.ok_or(DriverError::MigHidden)?) {
            survey.cards.push(card);
            let found: Vec<_> = (listed.iter().flatten())
                .map(|it| self.process(gpu, it))
                .collect();
            if let Err(error) = listed {
                survey.blind_spot = Some(format!(
                    "the processes of GPU {gpu} cannot be listed: {error}"
                ));
            } else if !lists_clients && found.iter().any(Process::is_mps_server) {
                survey.blind_spot = Some(format!("the MPS clients of GPU {gpu} cannot be listed"));
            }
            survey.processes.extend(found);
        }
        if !self.sees_host_processes() {
            survey.blind_spot =
                Some("processes cannot be matched to pods without hostPID".to_owned());
            for process in &mut survey.processes {
                (process.command, process.cgroup) = (None, None);
            }
        }
        Ok(survey)
    }

    fn busy_processes(&mut self) -> Result<Option<BTreeSet<u32>>, DriverError> {
        let mut newest = self.sampled.clone();
        let cards = self.each_card("read utilisation", |gpu, device| {
            let since = newest.entry(gpu).or_default();
            let samples = match device.process_utilization_stats(*since) {
                Ok(samples) => samples,
                // No samples: nothing ran.
                Err(NvmlError::NotFound) => Vec::new(),
                Err(error) if is_unsupported(&error) => return Ok(None),
                Err(NvmlError::InsufficientSize(_) | NvmlError::NoPermission) => return Ok(None),
                Err(error) => return Err(error),
            };
            *since = samples
                .iter()
                .map(|sample| sample.timestamp)
                .fold(*since, u64::max);
            let busy = samples
                .into_iter()
                .filter(|s| [s.sm_util, s.mem_util, s.enc_util, s.dec_util] != [0; 4]);
            Ok(Some(busy.map(|sample| sample.pid).collect::<Vec<_>>()))
        })?;
        self.sampled = newest;
        let known: Option<Vec<_>> = cards.into_iter().collect();
        Ok(known.map(|cards| cards.into_iter().flatten().collect()))
    }

    fn take_xids(&mut self) -> Vec<Xid> {
        self.xids.1.try_iter().collect()
    }

    fn reset_compute_mode(&mut self) -> Result<(), DriverError> {
        self.each_card("reset the compute mode", |_, mut device| {
            device.set_compute_mode(ComputeMode::Default)
        })?;
        Ok(())
    }

    fn close(&mut self) {
        self.session = None;
    }
}

fn card(device: &Device) -> Result<Card, NvmlError> {
    // With MIG on, this takes the capability to monitor MIG, which root alone does not have.
    let memory = device.memory_info()?;
    let capability = device.cuda_compute_capability()?;
    Ok(Card {
        model: device.name()?,
        memory_mib: memory.total / MIB,
        used_memory_mib: memory.used / MIB,
        compute_capability: (capability.major, capability.minor),
        exclusive_process: if_supported(device.compute_mode())?
            == Some(ComputeMode::ExclusiveProcess),
        // A change that is only pending has not happened.
        mig: match if_supported(device.mig_mode())? {
            None => Mig::Unsupported,
            Some(mode) if mode.current == 0 => Mig::Off,
            Some(_) => Mig::On(slices(device)?),
        },
    })
}

fn slices(card: &Device) -> Result<Vec<Slice>, NvmlError> {
    let mut slices = Vec::new();
    // The count is the most that there could be, and any index may be empty.
    for index in 0..card.mig_device_count()? {
        let slice = match card.mig_device_by_index(index) {
            Err(NvmlError::NotFound) => continue,
            other => other?,
        };
        // Such as "NVIDIA A100-SXM4-80GB MIG 1g.10gb".
        let name = slice.name()?;
        slices.push(Slice {
            profile: name.rsplit(' ').next().unwrap_or_default().to_owned(),
            memory_mib: slice.memory_info()?.total / MIB,
        });
    }
    Ok(slices)
}

struct Listed {
    info: ProcessInfo,
    mps_client: bool,
}

/// NVML has three lists, and a process can be on more than one with the same memory.
fn processes(device: &Device) -> Result<Vec<Listed>, NvmlError> {
    let compute = retry(|| device.running_compute_processes())?;
    let graphics = if_supported(retry(|| device.running_graphics_processes()))?.unwrap_or_default();
    let mps = if_supported(retry(|| device.mps_running_compute_processes()))?.unwrap_or_default();
    let direct = graphics.into_iter().chain(compute).map(|info| Listed {
        info,
        mps_client: false,
    });
    let clients = mps.into_iter().map(|info| Listed {
        info,
        mps_client: true,
    });
    let by_pid: BTreeMap<u32, Listed> = direct
        .chain(clients)
        .map(|listed| (listed.info.pid, listed))
        .collect();
    Ok(by_pid.into_values().collect())
}

/// Before Volta, clients have no context of their own, and only their server is seen.
fn lists_mps_clients(device: &Device) -> bool {
    (device.cuda_compute_capability()).is_ok_and(|it| it.major >= 7)
        && !(device.mps_running_compute_processes()).is_err_and(|error| is_unsupported(&error))
}

/// A list is counted and then fetched, and can grow in between.
fn retry<T>(list: impl Fn() -> Result<T, NvmlError>) -> Result<T, NvmlError> {
    let too_small =
        |result: &Result<T, NvmlError>| matches!(result, Err(NvmlError::InsufficientSize(_)));
    (0..3)
        .map(|_| list())
        .find(|result| !too_small(result))
        .unwrap_or_else(list)
}

fn if_supported<T>(result: Result<T, NvmlError>) -> Result<Option<T>, NvmlError> {
    match result {
        Err(error) if is_unsupported(&error) => Ok(None),
        other => other.map(Some),
    }
}

fn is_unsupported(error: &NvmlError) -> bool {
    matches!(
        error,
        NvmlError::NotSupported | NvmlError::FunctionNotFound | NvmlError::FailedToLoadSymbol(_)
    )
}

fn failed(action: &'static str) -> impl Fn(NvmlError) -> DriverError {
    move |error| DriverError::Call {
        action,
        source: error.into(),
    }
}
