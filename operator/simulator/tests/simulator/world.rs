//! Parts for scenarios. A day begins at second 0, and students arrive at the bell.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Budget, Course, Cut, Gpus, LastEnded, Money, Name, NodeGroup, ObjectName, Pool, Profile,
    Reclaim, Resources, Scaling, Shape, Timing, Window,
};
use schoolbell_simulator::{Conditions, Job, Log, Policy, Report, Scenario, Seconds, simulate};

pub const MINUTE: Seconds = 60;
pub const HOUR: Seconds = 3600;

pub struct World(pub Scenario);

pub fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

pub fn at(second: Seconds) -> Timestamp {
    "2027-03-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(second)
}

/// At 1 an hour, with 8 CPUs.
pub fn group(name: &str, gpus: u32, max_nodes: u32, scaling: Scaling) -> NodeGroup {
    NodeGroup {
        name: name.into(),
        selector: [("group".into(), name.into())].into(),
        shape: Some(Shape {
            gpus: Gpus {
                model: "T4".into(),
                count: gpus,
                memory_bytes: Some(16 << 30),
                mig_capable: None,
            },
            allocatable: Resources {
                cpu_millis: 8000,
                ..Resources::UNLIMITED
            },
        }),
        min_nodes: 0,
        max_nodes,
        price_per_hour: Money(1_000_000),
        scaling,
        fixed_profile: None,
        unavailable: Vec::new(),
    }
}

pub fn pool(name: &str, group: NodeGroup) -> Pool {
    let profile = |name: &str, cut| Profile::new(name.into(), cut, Vec::new(), None);
    Pool {
        name: name.into(),
        groups: vec![group],
        profiles: vec![
            profile("half", Cut::TimeSlice(2)),
            profile("whole", Cut::Whole),
        ],
        timing: Timing {
            lead: minutes(20),
            learns_lead: false,
            provision_timeout: minutes(10),
            idle_node_after: minutes(2),
        },
        lookback: minutes(7 * 24 * 60),
        default_min_runtime: minutes(30),
        max_min_runtime: minutes(8 * 60),
        reclaim: Reclaim {
            warning: minutes(2),
            notebook_warning: minutes(10),
            ..Reclaim::default()
        },
        learnt: Arc::default(),
        crowds: Arc::default(),
    }
}

impl World {
    /// Up to ten nodes of one GPU each.
    pub fn cloud() -> Self {
        Self::of(group("t4", 1, 10, Scaling::Placeholder))
    }

    pub fn owning(nodes: u32, gpus: u32) -> Self {
        Self::of(group("t4", gpus, nodes, Scaling::Fixed))
    }

    fn of(group: NodeGroup) -> Self {
        Self(Scenario {
            range: at(0)..at(24 * HOUR),
            pools: vec![pool("main", group)],
            budgets: Vec::new(),
            courses: Vec::new(),
            jobs: Vec::new(),
            sessions: Vec::new(),
            conditions: Conditions {
                attendance: 1.0,
                arrivals_over: SignedDuration::ZERO,
                ..Conditions::default()
            },
        })
    }

    pub fn with(mut self, change: impl FnOnce(&mut Scenario)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn stock(self, nodes: u32) -> Self {
        self.with(|it| it.conditions.stock = [("t4".to_owned(), nodes)].into())
    }

    /// A course of one class, with two students a GPU and an image of its own.
    pub fn class(self, name: &str, start: Seconds, length: Seconds, seats: u32) -> Self {
        self.class_on("half", name, start, length, seats)
    }

    pub fn class_on(
        mut self,
        profile: &str,
        name: &str,
        start: Seconds,
        length: Seconds,
        seats: u32,
    ) -> Self {
        let windows = vec![Window {
            start: at(start),
            end: at(start + length),
            seats,
            profile: profile.into(),
            no_show_after: None,
            section: None,
        }];
        self.0.courses.push(Course {
            name: ObjectName::new("school", name),
            created: Timestamp::UNIX_EPOCH,
            pool: "main".into(),
            budget: name.into(),
            profile: profile.into(),
            seat_resources: Resources::default(),
            images: vec![format!("labs/{name}").into()],
            pull_secrets: Vec::new(),
            warmer_resources: Resources::default(),
            suspended: false,
            node_groups: Vec::new(),
            commitments: None,
            service: None,
            homework: schoolbell_planner::Homework::default(),
            windows,
            last_ended: LastEnded::default(),
            zones: Vec::new(),
        });
        self
    }

    pub fn budget(mut self, name: &str, parent: Option<&str>, share: u32) -> Self {
        self.0.budgets.push(Budget {
            parent: parent.map(Name::from),
            share,
            ..Budget::unlimited(name)
        });
        self
    }

    /// On whole GPUs, with a contract of 30 minutes. The job `a-1` is charged to the budget `a`.
    pub fn job(mut self, name: &str, arrival: Seconds, gpus: u32, duration: Seconds) -> Self {
        self.0.jobs.push(Job {
            name: name.into(),
            budget: name.split('-').next().unwrap().into(),
            pool: "main".into(),
            profile: "whole".into(),
            arrival,
            gpus,
            duration,
            min_runtime: 30 * MINUTE,
        });
        self
    }

    pub fn play(&self, policy: Policy) -> (Log, Report) {
        let log = simulate(&self.0, policy).unwrap();
        let report = Report::of(&self.0, policy, &log);
        (log, report)
    }
}

/// When each node was asked for, ready and released.
pub fn lives(log: &Log) -> Vec<(Seconds, Option<Seconds>, Seconds)> {
    (log.nodes
        .iter()
        .map(|it| (it.requested, it.ready, it.released)))
    .collect()
}

/// The start and end of each stretch for which a job ran.
pub fn stretches(log: &Log, job: &str) -> Vec<(Seconds, Seconds)> {
    let own = log.runs.iter().filter(|run| run.job == job);
    (own.filter_map(|run| run.ran.clone())
        .map(|ran| (ran.start, ran.end)))
    .collect()
}
