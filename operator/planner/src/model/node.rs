//! A node of a pool, with what the planner last asked of it and what its agent answered.

use jiff::{SignedDuration, Timestamp};

use super::{Cut, Departure, Gpus, Labels, NAME_FIELD, Name, ObjectName, Resources, Standby};

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub name: Name,
    pub pool: Name,
    pub group: Name,
    pub created: Timestamp,
    pub labels: Labels,
    /// `None` while the kubelet is not ready.
    pub ready_since: Option<Timestamp>,
    pub cordon: Option<Cordon>,
    /// A taint that the group's tolerations do not cover.
    pub untolerated_taint: Option<String>,
    /// It is being deleted, or an autoscaler has begun to remove it.
    pub leaving: bool,
    pub allocatable: Resources,
    /// Taken by DaemonSet pods, as it will be on each new node of the group.
    pub daemons: Resources,
    /// Taken by other pods that have no GPU and are not warmers.
    pub others: Resources,
    /// The kubelet's allocatable count of `nvidia.com/gpu`.
    pub advertised: u32,
    /// `None` until the planner has written one.
    pub record: Option<NodeRecord>,
    pub agent: AgentReport,
}

impl Node {
    /// The value that a [`super::Requirement`] with this key is tested against.
    pub fn label(&self, key: &str) -> Option<&str> {
        if key == NAME_FIELD {
            Some(&self.name)
        } else {
            self.labels.get(key).map(Name::as_str)
        }
    }

    pub fn shows_gpus(&self) -> bool {
        self.ready_since.is_some() && self.advertised > 0
    }

    pub fn booted_at(&self) -> Option<Timestamp> {
        self.record.as_ref()?.booted_at
    }

    pub fn payer(&self) -> Option<&Payer> {
        self.record.as_ref()?.payer.as_ref()
    }

    pub fn idle_since(&self) -> Option<Timestamp> {
        self.record.as_ref()?.idle_since
    }

    pub fn request(&self) -> Option<&CutRequest> {
        self.record.as_ref()?.request.as_ref()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cordon {
    ByAgent,
    ByOthers,
}

/// All that the planner remembers about a node.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeRecord {
    pub pool: Name,
    pub group: Name,
    pub request: Option<CutRequest>,
    pub bookings: Vec<Booking>,
    /// Those who have lately left a class here, the latest first.
    pub kept: Vec<Departure>,
    pub standby: Vec<Standby>,
    pub held_for: Vec<HeldFor>,
    pub idle_since: Option<Timestamp>,
    /// When it first advertised its GPUs, if it was new then.
    pub booted_at: Option<Timestamp>,
    /// `None` leaves its idle time to the pool.
    pub payer: Option<Payer>,
}

/// Who pays for a rented node's idle time: the work that had it started, or keeps it up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Payer {
    /// At the top of its tree.
    pub budget: Name,
    /// The course and the bell, if that work is a class.
    pub class: Option<(ObjectName, Timestamp)>,
}

impl Payer {
    /// A node that is still there so long after it was let go is held by something else.
    pub const LAPSES_AFTER: SignedDuration = SignedDuration::from_hours(1);
}

/// A waiting pod for which room is being made. Work seated here since then only fills the wait.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldFor {
    pub uid: Name,
    pub since: Timestamp,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CutRequest {
    /// Rises with each request, so that an answer cannot be taken for a later one's.
    pub number: u64,
    pub cut: Cut,
    pub at: Timestamp,
}

/// Seats on a node that are a class's, whether or not its students have come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Booking {
    pub course: ObjectName,
    pub start: Timestamp,
    pub section: Option<Name>,
    pub seats: u32,
    /// The seats a GPU that the class has been packed to. It stays so until it ends.
    pub packed_to: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgentReport {
    /// The number of the request that `phase` is about.
    pub answers: Option<u64>,
    pub phase: AgentPhase,
    pub gpus: Option<Gpus>,
    /// The memory of one MIG slice, while the GPUs are cut into any.
    pub slice_bytes: Option<u64>,
    /// How the node is cut, while no request has been made of it.
    pub found: Option<Cut>,
    /// A hardware fault.
    pub fault: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum AgentPhase {
    #[default]
    Unmanaged,
    Switching,
    Open {
        seats: u32,
    },
    Failed {
        message: String,
    },
}
