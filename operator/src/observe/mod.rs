//! Joins the cache's objects into one snapshot for the planner.

mod budgets;
mod courses;
mod learning;
mod lingering;
mod nodes;
mod pods;
mod pools;
mod servable;
mod under_way;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;
use kube::ResourceExt;
use schoolbell_crds::{
    Budget, CourseSchedule, GpuNode, GpuPool,
    convert::{BudgetTree, Invalid, Membership},
    gpu_node::PodUse,
};
use schoolbell_planner::{ObjectName, PodId, Snapshot, ledger::Ledger};

pub use courses::SeenCourse;
pub use pools::SeenPools;
pub use servable::cannot_be_served;

use self::lingering::Lingering;
use crate::{
    cache::{Cache, NodeFacts, PodFacts},
    calendars::View,
};

type CalendarOf<'a> = dyn Fn(&CourseSchedule) -> View + 'a;

/// The snapshot, and the objects that it was made from. Writes take their preconditions from these.
pub struct Seen {
    pub snapshot: Snapshot,
    pub pools: SeenPools,
    /// By name.
    pub courses: Vec<SeenCourse>,
    /// Each with the spec that it is run by.
    pub budgets: Vec<Arc<Budget>>,
    /// What is wrong with those that are run by an earlier one.
    pub refused_budget_edits: BTreeMap<String, Invalid>,
    pub namespaces: BTreeMap<String, Membership>,
    pub nodes: BTreeMap<String, Arc<NodeFacts>>,
    pub gpu_nodes: BTreeMap<String, Arc<GpuNode>>,
    /// By name.
    pub pods: Vec<Arc<PodFacts>>,
    /// Set while they are being listed again. Some may have gone since, so the meter waits.
    pub pods_as_of: Option<Timestamp>,
    /// Filled in with the snapshot's usage.
    pub ledger: Ledger,
}

impl Seen {
    pub fn pod(&self, id: &PodId) -> Option<&PodFacts> {
        let index = self.pods.binary_search_by(|pod| pod.id.cmp(id)).ok()?;
        Some(&self.pods[index])
    }

    pub fn course(&self, name: &ObjectName) -> Option<&SeenCourse> {
        let index = self.courses.binary_search_by(|it| it.name.cmp(name)).ok()?;
        Some(&self.courses[index])
    }

    /// What the agent of its node has measured of a seated pod.
    pub fn use_of(&self, id: &PodId) -> Option<&PodUse> {
        let seat = self.pod(id)?.gpu()?.seat.as_ref()?;
        let report = self.gpu_nodes.get(&seat.node)?.status.as_ref()?;
        report.pods.iter().find(|used| used.uid == id.uid)
    }
}

/// Such a pool or budget may still be in force, but has no status to write.
pub fn is_deleted(object: &impl kube::Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

pub struct Observer {
    namespace: String,
    /// By the schedule's UID.
    timetables: HashMap<String, courses::Expanded>,
    /// By the UID of each schedule that has been seen.
    under_way: HashMap<String, Option<under_way::UnderWay>>,
    pools: Lingering<GpuPool>,
    budgets: Lingering<Budget>,
    /// The specs by which pools and budgets were run in the last pass.
    pools_in_force: Vec<Arc<GpuPool>>,
    budgets_in_force: Vec<Arc<Budget>>,
    learning: learning::Learning,
}

impl Observer {
    pub fn new(namespace: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            timetables: HashMap::new(),
            under_way: HashMap::new(),
            pools: Lingering::new(),
            budgets: Lingering::new(),
            pools_in_force: Vec::new(),
            budgets_in_force: Vec::new(),
            learning: learning::Learning::default(),
        }
    }

    pub fn observe(
        &mut self,
        cache: &Cache,
        schedules: Vec<Arc<CourseSchedule>>,
        calendars: &CalendarOf<'_>,
        now: Timestamp,
    ) -> Seen {
        let nodes = cache.nodes.all();
        let mut pools = self.pools.beside(cache.pools.all(), now);
        // One that only observes holds no node, so there is nothing to keep.
        pools.retain(|pool| !(pool.spec.observe_only && is_deleted(pool.as_ref())));
        let (pools, accepted) = SeenPools::of(pools, &self.pools_in_force, &nodes);
        self.pools_in_force.clone_from(&pools.in_force);
        let budgets = self.budgets.beside(cache.budgets.all(), now);
        let (budgets, refused_budget_edits) = budgets::in_force(&budgets, &self.budgets_in_force);
        let tree = BudgetTree::of(budgets.iter().map(Arc::as_ref));
        self.budgets_in_force.clone_from(&budgets);
        (self.budgets_in_force).retain(|it| tree.check(&it.name_any()).is_ok());
        let mut seen = Seen {
            snapshot: Snapshot {
                pools: accepted,
                budgets: tree.usable().cloned().collect(),
                suspended_jobs: (cache.jobs.all().iter())
                    .filter(|job| job.has_stopped)
                    .map(|job| job.id.clone())
                    .collect(),
                ..Snapshot::default()
            },
            pools,
            courses: Vec::new(),
            budgets: budgets.clone(),
            refused_budget_edits,
            namespaces: cache
                .namespaces
                .all()
                .iter()
                .map(|namespace| (namespace.name.clone(), namespace.membership.clone()))
                .collect(),
            nodes: nodes
                .into_iter()
                .map(|node| (node.name.clone(), node))
                .collect(),
            gpu_nodes: cache
                .gpu_nodes
                .all()
                .into_iter()
                .filter_map(|node| Some((node.metadata.name.clone()?, node)))
                .collect(),
            pods_as_of: cache.pods.expired_at(),
            pods: cache.pods.all(),
            ledger: Ledger::default(),
        };
        self.learning.recall(&mut seen, now);
        nodes::add_nodes(&mut seen);
        self.add_courses(&mut seen, schedules, cache, calendars, &tree, now);
        pods::add_gpu_pods(&mut seen, cache, &tree, now);
        pods::add_own_pods(&mut seen, cache, &self.namespace);
        self.learning.measure(&mut seen, now);
        seen
    }
}
