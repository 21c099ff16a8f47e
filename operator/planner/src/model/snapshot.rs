//! The cluster at one instant.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Answer, Budget, Commitments, CourseGrant, Departure, Deployment, Homework, JobId, LastEnded,
    Name, Node, ObjectName, Placement, Pod, PodId, Pool, Resources, Service, Usage, Window, Zone,
};

/// The order of each list makes no difference to the plan.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    pub pools: Vec<Pool>,
    pub courses: Vec<Course>,
    /// A budget that is charged and not listed counts as [`Budget::unlimited`].
    pub budgets: Vec<Budget>,
    /// What the ledger holds.
    pub written: Arc<Usage>,
    /// What has been used since.
    pub unwritten: Usage,
    pub nodes: Vec<Node>,
    /// Nodes in no pool that still have a record or a profile label.
    pub former_nodes: Vec<Name>,
    /// Every unfinished pod that is gated, or has a GPU.
    pub pods: Vec<Pod>,
    pub grants: Vec<CourseGrant>,
    /// Students who have lately left a class, each with the node. Older ones do no harm.
    pub departures: Vec<(Name, Departure)>,
    /// The Jobs that were suspended to preempt them, once their controller has acted on that.
    pub suspended_jobs: Vec<JobId>,
    pub deployments: Vec<Deployment>,
    /// The image with the library that limits GPU memory. It is among the images of each course that needs it.
    pub limiter_image: Name,
    pub placeholders: Vec<Placeholder>,
    pub warmers: Vec<Warmer>,
    /// Why the API server is refusing placeholders, if it is.
    pub placeholder_refusal: Option<String>,
    /// Why it is refusing warmers, by namespace.
    pub warmer_refusals: BTreeMap<Name, String>,
}

impl Snapshot {
    pub fn pool(&self, name: &str) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.name == name)
    }

    pub fn deployment(&self, name: &ObjectName) -> Option<&Deployment> {
        self.deployments.iter().find(|it| it.name == *name)
    }

    /// Whether the pod is overdue to go from a node that is down. Only that node could say that it has gone.
    pub(crate) fn is_lost(&self, pod: &Pod, has_passed: impl Fn(Timestamp) -> bool) -> bool {
        let is_up = |it: &Node| Some(&it.name) == pod.node() && it.ready_since.is_some();
        (pod.gone_by).is_some_and(|at| !self.nodes.iter().any(is_up) && has_passed(at))
    }
}

/// A schedule that is understood, and whose pool and profiles exist.
#[derive(Debug, Clone, PartialEq)]
pub struct Course {
    pub name: ObjectName,
    pub created: Timestamp,
    pub pool: Name,
    pub budget: Name,
    /// Its budget's, for a forecast that has no budgets.
    pub node_groups: Vec<Name>,
    /// For its pods outside class.
    pub profile: Name,
    pub seat_resources: Resources,
    pub images: Vec<Name>,
    pub pull_secrets: Vec<String>,
    /// What one warmer asks of a node in this namespace.
    pub warmer_resources: Resources,
    pub suspended: bool,
    /// By name. Empty if its students can sit anywhere.
    pub zones: Vec<Zone>,
    /// By start: those not yet over that begin within the pool's horizon, and at least the next.
    pub windows: Vec<Window>,
    pub last_ended: LastEnded,
    pub homework: Homework,
    /// Set if it stands for a service of another course.
    pub service: Option<Service>,
    /// Of all its windows, near and far. `None` until a forecast has priced them.
    pub commitments: Option<Arc<Commitments>>,
}

/// A pod of ours that asks for a node, or keeps one.
#[derive(Debug, Clone, PartialEq)]
pub struct Placeholder {
    pub id: PodId,
    pub pool: Name,
    pub group: Name,
    pub created: Timestamp,
    /// It was made to ask for a new node, and not to keep one.
    pub is_request: bool,
    /// The top budget of the work that it asked for.
    pub payer: Option<Name>,
    pub node: Option<Name>,
    pub running: bool,
    /// What it asks of a node besides the group's selector.
    pub placement: Placement,
    pub exits_at: Timestamp,
    /// It has ended, has lost its node, or still asks for a node by settings that the group no longer has.
    pub spent: bool,
    pub answer: Answer,
}

/// A pod of ours that pulls one image to one node, and keeps it there.
#[derive(Debug, Clone, PartialEq)]
pub struct Warmer {
    pub id: PodId,
    pub node: Name,
    pub image: Name,
    pub pull_secrets: Vec<String>,
    pub requests: Resources,
    pub created: Timestamp,
    pub exits_at: Timestamp,
    pub warmth: Warmth,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Warmth {
    Pulling,
    Warm,
    /// The kubelet's words.
    PullFailed(String),
    /// It exited, or the kubelet turned it away.
    Ended,
}
