//! Joins the cache's objects into one snapshot for the planner.
//!
//! Little changes from one pass to the next, so each part takes what still holds from an earlier
//! snapshot. A debug build also makes every part from nothing, and panics if the two differ.

mod alike;
mod budgets;
mod courses;
mod grants;
mod homework;
mod in_force;
mod learning;
mod limiter;
mod lost_nodes;
mod neighbours;
mod nodes;
mod owners;
mod pods;
mod pools;
mod seen;
mod servable;
mod servers;
mod services;
mod storage;
mod term;
mod under_way;
mod zones;

use std::mem::take;

use jiff::Timestamp;
use schoolbell_crds::{Budget, CourseSchedule, GpuPool};
use schoolbell_planner::{Name, Snapshot};

pub use alike::{have_same_objects, news};
pub use in_force::is_deleted;
pub use seen::{News, Seen, SeenCourse};
pub use servable::cannot_be_served;
pub use term::{Misfit, Term, wall_clock};

use self::{
    budgets::SeenBudgets,
    courses::{CalendarOf, Courses},
    in_force::Lingering,
    learning::Learning,
    lost_nodes::LostNodes,
    owners::Owners,
    pools::SeenPools,
    storage::Storage,
};
use crate::cache::{Cache, Listing};

#[derive(Default)]
pub struct Observer {
    namespace: Name,
    limiter_image: Name,
    lingering_pools: Lingering<GpuPool>,
    lingering_budgets: Lingering<Budget>,
    /// As they were run in the last pass.
    pools: SeenPools,
    budgets: SeenBudgets,
    courses: Courses,
    learning: Learning,
    lost_nodes: LostNodes,
}

impl Observer {
    pub fn new(namespace: &str, limiter_image: &str) -> Self {
        Self {
            namespace: namespace.into(),
            limiter_image: limiter_image.into(),
            ..Self::default()
        }
    }

    /// `earlier` is what any earlier call returned. It saves time, and changes no result.
    /// What is left of it is good only for [`news`].
    pub fn observe(
        &mut self,
        cache: &Cache,
        schedules: &Listing<CourseSchedule>,
        calendars: &CalendarOf<'_>,
        earlier: &mut Seen,
        now: Timestamp,
    ) -> Seen {
        if earlier.has_assumptions {
            *earlier = Seen::default();
        }
        let (nodes, pods) = (cache.nodes.all(), cache.pods.all());
        let mut pools = self.lingering_pools.beside(cache.pools.all(), now);
        // One that only observes holds no node, so there is nothing to keep.
        pools.retain(|pool| !(pool.spec.observe_only && is_deleted(pool.as_ref())));
        let accepted;
        (self.pools, accepted) = SeenPools::of(pools, &self.pools, &nodes);
        let budgets = self.lingering_budgets.beside(cache.budgets.all(), now);
        self.budgets = SeenBudgets::of(budgets, &self.budgets);
        let owners = Owners::of(cache, &earlier.owners);
        let mut seen = Seen {
            snapshot: Snapshot {
                pools: accepted,
                budgets: if self.budgets.is_run_like(&earlier.budgets) {
                    take(&mut earlier.snapshot.budgets)
                } else {
                    self.budgets.tree.usable().cloned().collect()
                },
                unwritten: take(&mut earlier.snapshot.unwritten),
                suspended_jobs: owners.stopped(),
                // A pod's departure is noted before it is taken out of the cache.
                departures: cache.departures.recent(now).clone(),
                ..Snapshot::default()
            },
            owners,
            rates: earlier.rates.take(),
            pools: self.pools.clone(),
            budgets: self.budgets.clone(),
            grants: cache.grants.all(),
            deployments: cache.deployments.all(),
            revisions: cache.revisions.all(),
            disruption_budgets: cache.disruption_budgets.all(),
            namespaces: cache.namespaces.all(),
            nodes,
            gpu_nodes: cache.gpu_nodes.all(),
            pods_last_gap: cache.pods.last_gap(),
            pods_as_of: cache.pods.expired_at(),
            pods,
            verdicts: cache.verdicts.all(),
            order_failures: cache.order_failures.all(),
            storage: Storage::of(cache, &earlier.storage),
            ..Seen::default()
        };
        pods::note_changes(&mut seen, earlier);
        seen.lost_nodes = self.lost_nodes.see(&seen.nodes, &seen.pods);
        self.learning.recall(&mut seen, now);
        nodes::add_nodes(&mut seen, earlier);
        self.courses
            .add(&mut seen, schedules, cache, calendars, now);
        grants::add_grants(&mut seen);
        zones::add_zones(&mut seen);
        homework::add_deadlines(&mut seen, now);
        services::add_services(&mut seen, now);
        limiter::add_image(&mut seen, &self.limiter_image);
        seen.snapshot.note_crowds();
        pods::add_gpu_pods(&mut seen, earlier, now);
        pods::add_own_pods(&mut seen, earlier, &self.namespace);
        if cfg!(debug_assertions) {
            self.check_against_nothing_kept(&mut seen, now);
        }
        self.learning.measure(&mut seen, now);
        seen
    }

    fn check_against_nothing_kept(&self, seen: &mut Seen, now: Timestamp) {
        let kept = seen.snapshot.clone();
        seen.snapshot.budgets = seen.budgets.tree.usable().cloned().collect();
        pods::note_changes(seen, &mut Seen::default());
        nodes::add_nodes(seen, &mut Seen::default());
        pods::add_gpu_pods(seen, &mut Seen::default(), now);
        pods::add_own_pods(seen, &mut Seen::default(), &self.namespace);
        assert_eq!(kept, seen.snapshot, "a kept snapshot is out of date");
    }
}
