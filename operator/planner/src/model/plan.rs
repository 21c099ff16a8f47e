//! What the planner decided, complete enough that applying it takes no choice.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::{SignedDuration, Timestamp};

use super::{
    BudgetReport, EvictionCause, GrantReport, JobId, Money, Name, NodeRecord, Notice, ObjectName,
    Placement, Pod, PodId, Seat, Shortfall, StandbyReport, Stockout, Terms, Trouble, Wait, Why,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Each gated pod that is not admitted.
    pub waits: BTreeMap<PodId, Wait>,
    /// Pods over their seat's memory.
    pub over_memory: BTreeSet<PodId>,
    /// For each course that has standby seats, or would.
    pub standby: BTreeMap<ObjectName, StandbyReport>,
    pub pools: BTreeMap<Name, PoolReport>,
    pub courses: BTreeMap<ObjectName, CourseReport>,
    pub budgets: BTreeMap<Name, BudgetReport>,
    pub grants: BTreeMap<ObjectName, GrantReport>,
    /// When the plan would change even if the cluster did not.
    pub wake: Option<Timestamp>,
}

impl Plan {
    pub(crate) fn push(&mut self, action: Action, why: Why) {
        self.steps.push(Step { action, why });
    }

    pub(crate) fn tell<'a>(&mut self, pods: impl IntoIterator<Item = &'a Pod>, wait: &Wait) {
        (self.waits).extend(pods.into_iter().map(|pod| (pod.id.clone(), wait.clone())));
    }

    pub fn admissions(&self) -> impl Iterator<Item = &Admission> {
        self.actions().filter_map(|action| match action {
            Action::Admit(admission) => Some(admission),
            _ => None,
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps.iter().map(|step| &step.action)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    pub why: Why,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Lift a pod's gate and pin it to a node.
    Admit(Admission),
    /// Lift a pod's gate and leave the rest to kube-scheduler.
    Ungate {
        pod: PodId,
    },
    /// Warn a pod of its eviction, or with `None` take the warning back.
    Notify {
        pod: PodId,
        notice: Option<Notice>,
    },
    /// From now on, have the grants of this budget pay for a running notebook.
    DrawOnGrant {
        pod: PodId,
        giver: Name,
    },
    Evict {
        pod: PodId,
        cause: EvictionCause,
    },
    /// Preempt all the pods of a Job. An eviction would count as their failure, or their success.
    Suspend {
        job: JobId,
        pods: Vec<PodId>,
        cause: EvictionCause,
    },
    /// Let a Job that was suspended make its pods again. They wait their turn behind the gate.
    Resume {
        job: JobId,
    },
    /// Create a placeholder.
    Hold {
        pool: Name,
        group: Name,
        target: HoldTarget,
        /// The top budget of the work that a new node is for.
        payer: Option<Name>,
        until: Timestamp,
    },
    /// Set the replicas of a service's Deployment.
    Scale {
        deployment: ObjectName,
        replicas: u32,
    },
    /// Create a warmer.
    Warm(WarmOrder),
    /// Delete a placeholder or a warmer.
    Remove {
        pod: PodId,
    },
    /// Store a node's record. A new request in it makes the agent switch the node.
    Record {
        node: Name,
        record: NodeRecord,
    },
    /// Set or clear a node's profile label.
    Label {
        node: Name,
        profile: Option<Name>,
    },
    /// Keep NVIDIA from upgrading a node's driver, or let it again. See [`super::defer_upgrade`].
    DeferUpgrade {
        node: Name,
        deferred: bool,
    },
    /// Delete a node's record and clear its labels.
    Forget {
        node: Name,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Admission {
    pub pod: PodId,
    pub pool: Name,
    pub group: Name,
    pub node: Name,
    pub at: Timestamp,
    pub gpu_memory_bytes: Option<u64>,
    /// Whether that is a hard limit.
    pub is_memory_limited: bool,
    pub terms: Terms,
    /// Set for a notebook.
    pub promise: Option<Promise>,
    /// When a class may need a notebook's seat.
    pub leave_by: Option<Timestamp>,
    /// Millionths of a GPU-hour that its user has left, where there is a limit for each user.
    pub allowance: Option<u64>,
}

/// What a notebook's user can count on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Promise {
    pub until: Timestamp,
    pub warning: SignedDuration,
}

impl Admission {
    /// What the pod has once it is patched, and before kube-scheduler has followed the pin.
    pub fn seat(&self) -> Seat {
        Seat {
            leave_by: self.leave_by,
            ..Seat::on(self.node.clone(), self.at, self.terms.clone())
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum HoldTarget {
    Node(Name),
    NewNode(Placement),
}

#[derive(Debug, Clone, PartialEq)]
pub struct WarmOrder {
    pub pool: Name,
    pub group: Name,
    pub node: Name,
    pub namespace: Name,
    pub image: Name,
    pub pull_secrets: Vec<String>,
    pub until: Timestamp,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct PoolReport {
    pub nodes: u32,
    pub nodes_ready: u32,
    /// Asked for, and not there yet.
    pub nodes_requested: u32,
    pub seats_in_use: u32,
    /// Free seats on ready nodes.
    pub seats_ready: u32,
    pub pods_waiting: u32,
    pub cost_per_hour: Money,
    pub next: Option<NextClass>,
    /// Nodes that take no pods, by name.
    pub troubles: BTreeMap<Name, Trouble>,
    /// Profiles that no node group can run, by name.
    pub unusable_profiles: BTreeMap<Name, Shortfall>,
    /// In the pool's order.
    pub stockouts: Vec<Stockout>,
    /// The steps that are not taken, as the pool only observes.
    pub withheld: Vec<Step>,
    pub absences: Vec<AbsenceReport>,
}

/// Maintenance that is not over, with the nodes that are kept clear for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AbsenceReport {
    pub group: Name,
    pub span: Range<Timestamp>,
    pub nodes: Vec<Name>,
    /// Once it is near, the first few pods on those that will not be stopped for it.
    pub staying: Vec<ObjectName>,
}

impl CourseReport {
    /// The planner wants only the seats that the budget allows, and a class lacks the others too.
    pub fn seats_due(&self) -> u32 {
        match (&self.shortfall, &self.next) {
            (Some(Shortfall::Unpaid(_)), Some(next)) => next.seats,
            _ => self.seats_wanted,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct CourseReport {
    pub state: CourseState,
    pub next: Option<NextClass>,
    /// For `next`, counting those in use.
    pub seats_ready: u32,
    pub seats_in_use: u32,
    /// What `next` needs now: its seats, less those given back for no-shows.
    pub seats_wanted: u32,
    /// The seats that have a place, on nodes that exist or can be counted on to come.
    pub seats_booked: u32,
    /// The seats a GPU, where GPUs have run out and that is more than its profile's usual.
    pub packed_to: Option<u32>,
    pub pods_waiting: u32,
    pub shortfall: Option<Shortfall>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CourseState {
    Idle,
    Warming,
    Ready,
    InClass,
    Short,
    Suspended,
}

/// The class that is running or comes next, with its sections added up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NextClass {
    pub course: ObjectName,
    pub start: Timestamp,
    pub end: Timestamp,
    pub seats: u32,
    pub warm_from: Timestamp,
}
