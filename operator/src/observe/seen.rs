//! What one pass knows of the cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use schoolbell_crds::{
    CourseSchedule, GpuNode, Grant,
    calendar::CalendarStatus,
    convert::{Invalid, Membership},
    gpu_node::PodUse,
    service::Service,
    under_way::UnderWayStatus,
};
use schoolbell_planner::{Course, Name, ObjectName, PodId, Snapshot, Tier, Usage, ledger::Ledger};
use schoolbell_timetable::{Deadline, Window, Zone};

use super::{budgets::SeenBudgets, owners::Owners, pools::SeenPools, storage::Storage, term::Term};
use crate::cache::{
    DeploymentFacts, DisruptionBudget, Listing, NamespaceFacts, NodeFacts, PodFacts, Revision,
    Verdict,
};

static NOT_JOINED: Membership = Membership {
    pool: None,
    budget: None,
};

/// The snapshot, and the objects that it was made from. Writes take their preconditions from these,
/// and a later pass learns from them which parts of the snapshot it can keep.
#[derive(Default)]
pub struct Seen {
    pub snapshot: Snapshot,
    pub pools: SeenPools,
    /// By name.
    pub courses: Vec<Arc<SeenCourse>>,
    pub budgets: SeenBudgets,
    pub grants: Listing<Grant>,
    pub deployments: Listing<DeploymentFacts>,
    pub(super) revisions: Listing<Revision>,
    pub(super) disruption_budgets: Listing<DisruptionBudget>,
    /// The course that each Deployment serves.
    pub(super) services: BTreeMap<ObjectName, ObjectName>,
    pub namespaces: Listing<NamespaceFacts>,
    pub nodes: Listing<NodeFacts>,
    pub gpu_nodes: Listing<GpuNode>,
    pub pods: Listing<PodFacts>,
    pub owners: Arc<Owners>,
    /// Set while they are being listed again. Some may have gone since, so the meter waits.
    pub pods_as_of: Option<Timestamp>,
    /// When that last began, once it is over.
    pub pods_last_gap: Option<Timestamp>,
    /// Filled in with the snapshot's usage.
    pub ledger: Ledger,
    /// By pool. Filled in with the snapshot's commitments.
    pub terms: BTreeMap<Name, Arc<Term>>,
    /// The hourly rates of which the snapshot's unwritten usage is a multiple, if it is one.
    pub rates: Option<Arc<Usage>>,
    /// The snapshot counts writes that may not have been made, so none of it can be kept.
    pub has_assumptions: bool,
    /// Since the last pass.
    pub news: News,
    pub storage: Storage,
    pub(super) lost_nodes: BTreeSet<Name>,
    pub(super) verdicts: Listing<Verdict>,
    pub(super) order_failures: Listing<Verdict>,
    /// For each pod of the snapshot, what it was made from if it has a seat.
    pub(super) seated: Vec<Option<Arc<PodFacts>>>,
    /// Whether a pod with no GPU has come, gone or changed since the earlier snapshot.
    pub(super) has_other_pod_news: bool,
    /// The pods that keep others off their nodes, or keep off others' nodes.
    pub(super) averse: Vec<Arc<PodFacts>>,
    /// Whether a GPU pod has none. What is made of such a pod depends on much else.
    pub(super) has_unseated: bool,
}

/// What has changed in the observer's part of a snapshot.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    Nothing,
    /// Only which pods are idle.
    Idling,
    #[default]
    Other,
}

#[derive(Clone, PartialEq)]
pub struct SeenCourse {
    pub name: ObjectName,
    pub object: Arc<CourseSchedule>,
    /// Its pool and zone, if it is in the snapshot.
    pub verdict: Result<(Name, Zone), Invalid>,
    /// What is wrong with its spec, if it is in the snapshot by an earlier one.
    pub refused_edit: Option<Invalid>,
    pub under_way: Option<UnderWayStatus>,
    /// Those of the spec that it is run by.
    pub services: Vec<Service>,
    pub calendar: Option<CalendarStatus>,
    /// All its windows by its present spec, if that is in force.
    pub timetable: Option<Arc<[Window]>>,
    /// All of them, by the last spec that could be read.
    pub deadlines: Arc<[Deadline]>,
}

impl SeenCourse {
    /// The pool that serves it, or else the one that it names.
    pub(super) fn pool(&self) -> Option<&str> {
        let serving = self.verdict.as_ref().ok().map(|(pool, _)| pool.as_str());
        serving.or(self.object.spec.pool.as_deref())
    }
}

impl Seen {
    pub fn pod(&self, id: &PodId) -> Option<&PodFacts> {
        let index = self.pods.binary_search_by(|pod| pod.id.cmp(id)).ok()?;
        Some(&self.pods[index])
    }

    /// The one that it was planned with, which for a course's service is not its label's.
    pub fn planned(&self, id: &PodId) -> Option<&schoolbell_planner::Pod> {
        let pods = &self.snapshot.pods;
        pods.get(pods.binary_search_by(|pod| pod.id.cmp(id)).ok()?)
    }

    pub fn tier_of(&self, id: &PodId) -> Tier {
        self.planned(id).map_or(Tier::Batch, |it| it.work.tier)
    }

    pub fn course(&self, name: &ObjectName) -> Option<&SeenCourse> {
        let index = self.courses.binary_search_by(|it| it.name.cmp(name)).ok()?;
        Some(&self.courses[index])
    }

    /// As the planner has it. Courses stand in order of name, before their services.
    pub fn served(&self, name: &ObjectName) -> Option<&Course> {
        let all = &self.snapshot.courses;
        let place = all.partition_point(|it| it.service.is_none() && it.name < *name);
        all.get(place).filter(|it| it.name == *name)
    }

    /// Its pool's forecast, once that has the course.
    pub fn term_of(&self, course: &SeenCourse) -> Option<&Term> {
        let term = self.terms.get(&course.verdict.as_ref().ok()?.0)?;
        term.misfits.contains_key(&course.name).then_some(term)
    }

    pub fn membership(&self, namespace: &str) -> &Membership {
        (self.namespaces.named(namespace)).map_or(&NOT_JOINED, |it| &it.membership)
    }

    /// What the agent of its node has measured of a seated pod.
    pub fn use_of(&self, id: &PodId) -> Option<&PodUse> {
        let seat = self.pod(id)?.gpu()?.seat.as_ref()?;
        let report = self.gpu_nodes.named(&seat.node)?.status.as_ref()?;
        report.pods.iter().find(|used| used.uid == id.uid)
    }
}
