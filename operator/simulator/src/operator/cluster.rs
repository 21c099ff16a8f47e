//! What the parts of a simulation all work on.

use jiff::Timestamp;
use schoolbell_planner::{Action, Crowds, Pool, Scaling, Snapshot};
use schoolbell_world::{Delays, World, ZONES};

use crate::{Log, Scenario, Seconds, log::Recorder, workload::Task};

/// How long the cloud takes to say that it has no stock, and the autoscaler to pass that on.
const REFUSAL: Seconds = 20;

pub(super) struct Cluster<'a> {
    pub scenario: &'a Scenario,
    pub now: Seconds,
    pub snapshot: Snapshot,
    pub world: World<'a>,
    pub log: Recorder<'a>,
}

impl<'a> Cluster<'a> {
    /// With the fixed groups' nodes up.
    pub fn new(scenario: &'a Scenario, tasks: &'a [Task<'a>]) -> Self {
        // Early enough that a class at the start of the range is warmed like any other.
        let leads = scenario.pools.iter().map(Pool::horizon_of_classes);
        let now = -leads.max().unwrap_or_default().as_secs();
        let conditions = &scenario.conditions;
        let mut world = World::new(Delays {
            register: conditions.boot.as_secs(),
            driver: conditions.driver.as_secs(),
            refusal: Some(REFUSAL),
            switch: conditions.switch.as_secs(),
            pull: conditions.pull.as_secs(),
            scale_down: conditions.scale_down_delay.as_secs(),
            ..Delays::default()
        });
        let stock = conditions.stock.iter();
        world.stock.nodes = stock
            .map(|(group, nodes)| (&**group, *nodes as usize))
            .collect();
        let mut snapshot = Snapshot {
            pools: scenario.pools.clone(),
            budgets: scenario.budgets.clone(),
            ..Snapshot::default()
        };
        // The snapshot will have too few of the courses to tell.
        for pool in &mut snapshot.pools {
            pool.crowds = Crowds::of(pool, &scenario.courses).into();
        }
        for pool in &scenario.pools {
            for group in pool.groups.iter().filter(|it| it.scaling == Scaling::Fixed) {
                let taken = snapshot.nodes.iter().filter(|it| it.group == group.name);
                let left = (world.stock.nodes.get(&*group.name)).map(|stock| stock - taken.count());
                let zones = ZONES.into_iter().cycle();
                for zone in zones.take(left.unwrap_or(usize::MAX).min(group.max_nodes as usize)) {
                    world.add_node(&mut snapshot, (pool, group, zone), scenario.instant(now));
                }
            }
        }
        Self {
            scenario,
            now,
            snapshot,
            world,
            log: Recorder::new(tasks, scenario.length()),
        }
    }

    pub fn instant(&self) -> Timestamp {
        self.scenario.instant(self.now)
    }

    pub fn apply(&mut self, action: Action) {
        let at = self.instant();
        self.world.apply(&mut self.snapshot, action, at);
    }

    pub fn into_log(mut self) -> Log {
        let start = self.scenario.range.start.as_second();
        for life in self.world.lives() {
            let pools = self.scenario.pools.iter().filter(|it| it.name == life.pool);
            let mut groups = pools.flat_map(|pool| pool.groups.iter().map(move |it| (pool, it)));
            let (pool, group) = (groups.find(|(_, it)| it.name == life.group))
                .expect("every node is of a scenario's group");
            let id = self.log.request(pool, group, life.ordered - start);
            let node = self.log.node(id);
            node.name.clone_from(&life.name);
            node.ready = life.ready.map(|at| at - start);
            node.released = life.released.map_or(node.released, |at| at - start);
            (node.switches, node.seats) = (life.switches, life.seats);
        }
        self.log.finish()
    }
}
