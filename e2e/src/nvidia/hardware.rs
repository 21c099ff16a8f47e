//! The state of one machine's GPUs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use schoolbell_node_agent::driver::{Process, Xid};
use tokio::sync::{Notify, watch};
use tracing::warn;

use super::card::{Card, Layout};
use super::mishap::Mishap;
use super::workload::{self, PROCESSES_ANNOTATION, Workload};

/// The XIDs that NVIDIA's device plugin puts down to an application.
const HARMLESS_XIDS: [u64; 6] = [13, 31, 43, 45, 68, 109];
const MPS_SERVER_PID: u32 = 900;

/// What the device plugin really hands to a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seat {
    WholeGpu,
    TimeSlice {
        of: u32,
    },
    /// By the limits that the daemon enforces, which need not be the count that is advertised.
    MpsClient {
        of: u32,
    },
    MigSlice(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mig {
    Off,
    Empty,
    Cut(Layout),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    None,
    TimeSlicing(u32),
    Mps(u32),
}

impl Sharing {
    pub fn replicas(self) -> u32 {
        match self {
            Self::None => 1,
            Self::TimeSlicing(replicas) | Self::Mps(replicas) => replicas,
        }
    }
}

pub struct Machine {
    pub name: String,
    pub card: Card,
    pub count: u32,
    pub allocatable: watch::Sender<u32>,
    pub reboot: Notify,
    pub kill_agent: Notify,
    pub new_driver: Notify,
    state: Mutex<State>,
}

pub struct State {
    pub card: Card,
    pub count: u32,
    /// The major version of the kernel module, while one is loaded.
    pub driver: Option<u32>,
    pub mig: Mig,
    /// The MIG mode that the next boot will bring.
    pub mig_after_reboot: Option<Mig>,
    pub exclusive_process: bool,
    /// The count that the running MPS daemon was started with.
    pub mps_daemon: Option<u32>,
    /// The GPU on which the daemon has started a server. It outlives its clients.
    pub mps_server: Option<u32>,
    /// What the device plugin found and was told when it last started.
    pub serving: Option<(Mig, Sharing)>,
    /// The cards for which the plugin has withdrawn a device. It keeps track of only one of each.
    pub unhealthy: BTreeSet<u32>,
    /// The XIDs not yet collected by the agent, while it has NVML open.
    pub nvml_session: Option<Vec<Xid>>,
    pub mishaps: BTreeSet<Mishap>,
    pub harm: Vec<String>,
    pub agent_starts: u32,
    /// By UID.
    tenants: BTreeMap<String, Tenant>,
    last_pid: u32,
}

struct Tenant {
    name: String,
    gpu: u32,
    has_seat: bool,
    annotation: Option<String>,
    processes: Vec<Running>,
}

struct Running {
    pid: u32,
    workload: Workload,
    /// Grows by the busy share at each sample. Each full 100 is a busy sample.
    work_owed: u32,
}

impl Machine {
    pub fn new(name: &str, card: Card, count: u32) -> Self {
        let state = State {
            card,
            count,
            driver: Some(580),
            mig: Mig::Off,
            mig_after_reboot: None,
            exclusive_process: false,
            mps_daemon: None,
            mps_server: None,
            serving: None,
            unhealthy: BTreeSet::new(),
            nvml_session: None,
            mishaps: BTreeSet::new(),
            harm: Vec::new(),
            agent_starts: 0,
            tenants: BTreeMap::new(),
            last_pid: 1000,
        };
        Self {
            name: name.to_owned(),
            card,
            count,
            allocatable: watch::Sender::new(0),
            reboot: Notify::new(),
            kill_agent: Notify::new(),
            new_driver: Notify::new(),
            state: Mutex::new(state),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn suffers(&self, mishap: Mishap) -> bool {
        self.state().mishaps.contains(&mishap)
    }

    /// Tells the kubelet what the plugin serves now.
    pub fn advertise(&self) {
        let state = self.state();
        let devices = state.serving.map_or(0, |(mig, sharing)| {
            let each = mig.devices_per_card() * sharing.replicas();
            (0..self.count)
                .map(|gpu| each.saturating_sub(state.unhealthy.contains(&gpu).into()))
                .sum()
        });
        self.allocatable
            .send_if_modified(|old| std::mem::replace(old, devices) != devices);
    }

    pub fn raise_xid(&self, gpu: u32, code: u64) {
        let mut state = self.state();
        if let Some(unread) = &mut state.nvml_session {
            unread.push(Xid { gpu, code });
        }
        if !HARMLESS_XIDS.contains(&code) {
            state.unhealthy.insert(gpu);
        }
        drop(state);
        self.advertise();
    }

    pub fn power_off(&self) {
        let mut state = self.state();
        state.mig = state.mig_after_reboot.take().unwrap_or(state.mig);
        state.reset_cards();
        (state.mps_daemon, state.mps_server) = (None, None);
        state.serving = None;
        state.tenants.clear();
        drop(state);
        self.advertise();
    }
}

impl Mig {
    pub fn devices_per_card(self) -> u32 {
        match self {
            Self::Off => 1,
            Self::Empty => 0,
            Self::Cut(layout) => layout.slices,
        }
    }
}

impl State {
    pub fn seat(&self) -> Option<Seat> {
        let (mig, sharing) = self.serving.filter(|(mig, _)| *mig == self.mig)?;
        match (mig, sharing) {
            (_, Sharing::Mps(_)) => self.mps_daemon.map(|of| Seat::MpsClient { of }),
            // Only the first pod would get a CUDA context.
            _ if self.exclusive_process => None,
            (_, Sharing::TimeSlicing(of)) => Some(Seat::TimeSlice { of }),
            (Mig::Off, Sharing::None) => Some(Seat::WholeGpu),
            (Mig::Cut(layout), Sharing::None) => Some(Seat::MigSlice(layout.profile)),
            (Mig::Empty, Sharing::None) => None,
        }
    }

    /// An A100 keeps its MIG mode when its driver goes, and loses its slices.
    pub fn reset_cards(&mut self) {
        if self.mig != Mig::Off {
            self.mig = Mig::Empty;
        }
        self.exclusive_process = false;
    }

    pub fn note_harm(&mut self, what: String) {
        warn!("{what}");
        self.harm.push(what);
    }

    /// Notes that `what` happened, if a pod was there to suffer it.
    pub fn disturb(&mut self, what: &str) {
        if let Some(tenant) = self.tenants.values().find(|tenant| tenant.has_seat) {
            self.note_harm(format!("{what} under pod {}", tenant.name));
        }
    }

    pub fn has_processes(&self) -> bool {
        self.tenants
            .values()
            .any(|tenant| !tenant.processes.is_empty())
    }

    pub fn start_pod(&mut self, pod: &Pod) {
        let (uid, name) = (pod.uid().unwrap_or_default(), pod.name_any());
        let annotation = pod.annotations().get(PROCESSES_ANNOTATION);
        let workloads =
            workload::parse(annotation.map_or("", String::as_str)).unwrap_or_else(|error| {
                warn!(pod = name, "{error:#}");
                Vec::new()
            });
        let has_seat = (pod.spec.iter().flat_map(|spec| &spec.containers)).any(asks_for_gpu);
        let known = self.tenants.remove(&uid);
        if known.is_none() && has_seat && self.seat().is_none() {
            self.note_harm(format!("pod {name} started while the GPUs were not ready"));
        }
        if !has_seat && workloads.is_empty() {
            return;
        }
        let load = |gpu: &u32| {
            self.tenants
                .values()
                .filter(|tenant| tenant.gpu == *gpu)
                .count()
        };
        let gpu = known.map_or_else(
            || (0..self.count).min_by_key(load).unwrap_or(0),
            |tenant| tenant.gpu,
        );
        let start = |workload| {
            self.last_pid += 1;
            Running {
                pid: self.last_pid,
                workload,
                work_owed: 0,
            }
        };
        let processes: Vec<_> = workloads.into_iter().map(start).collect();
        if self.mps_daemon.is_some() && !processes.is_empty() {
            self.mps_server.get_or_insert(gpu);
        }
        self.tenants.insert(
            uid,
            Tenant {
                name,
                gpu,
                has_seat,
                annotation: annotation.cloned(),
                processes,
            },
        );
    }

    pub fn update_pod(&mut self, pod: &Pod) {
        let annotation = pod.annotations().get(PROCESSES_ANNOTATION);
        let tenant = self.tenants.get(&pod.uid().unwrap_or_default());
        if tenant.is_some_and(|tenant| tenant.annotation.as_ref() != annotation) {
            self.start_pod(pod);
        }
    }

    pub fn stop_pod(&mut self, uid: &str) {
        self.tenants.remove(uid);
    }

    /// The most that one process can allocate. MPS limits each process, and not each pod.
    fn memory_limit_mib(&self) -> u64 {
        match (self.mig, self.mps_daemon) {
            (Mig::Cut(layout), _) => layout.memory_mib,
            (_, clients) => self.card.memory_mib() / u64::from(clients.unwrap_or(1)),
        }
    }

    pub fn processes(&self) -> Vec<Process> {
        let mut processes = Vec::new();
        for (uid, tenant) in &self.tenants {
            processes.extend(tenant.processes.iter().map(|running| Process {
                pid: running.pid,
                gpu: tenant.gpu,
                memory_mib: Some(running.workload.memory_mib.min(self.memory_limit_mib())),
                mps_client: self.mps_daemon.is_some(),
                command: Some("python".to_owned()),
                cgroup: Some(cgroup(uid)),
            }));
        }
        if let Some(gpu) = self.mps_server {
            processes.push(Process {
                pid: MPS_SERVER_PID,
                gpu,
                memory_mib: Some(30),
                mps_client: false,
                command: Some("nvidia-cuda-mps".to_owned()),
                cgroup: Some(cgroup("5d1c0a77-0000-4000-8000-00000000d0e5")),
            });
        }
        processes
    }

    /// The processes that get the credit for the work done since the last sample.
    pub fn sample(&mut self) -> BTreeSet<u32> {
        let through_mps = self.mps_daemon.is_some();
        let mut busy = BTreeSet::new();
        for running in self
            .tenants
            .values_mut()
            .flat_map(|tenant| &mut tenant.processes)
        {
            running.work_owed += running.workload.busy_percent;
            if running.work_owed >= 100 {
                running.work_owed -= 100;
                busy.insert(if through_mps {
                    MPS_SERVER_PID
                } else {
                    running.pid
                });
            }
        }
        busy
    }
}

fn asks_for_gpu(container: &Container) -> bool {
    let limits = container
        .resources
        .as_ref()
        .and_then(|resources| resources.limits.as_ref());
    limits
        .and_then(|limits| limits.get("nvidia.com/gpu"))
        .is_some_and(|count| count.0 != "0")
}

fn cgroup(uid: &str) -> String {
    let pod = uid.replace('-', "_");
    format!("0::/../../kubepods-burstable-pod{pod}.slice/cri-containerd-0a1b.scope\n")
}
