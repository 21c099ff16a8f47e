//! What is simulated: the manifests' objects, the jobs, and how the cloud and the students behave.

use std::{collections::BTreeMap, ops::Range};

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Budget, Commitments, Course, Name, NodeGroup, NodeTimes, ObjectName, Pool, Profile, Resources,
    Scaling, Shape, Window, forecast::forecast,
};

/// A length of time, or an instant counted from the start of the scenario's range.
pub type Seconds = i64;

pub(crate) const HOUR: Seconds = 3600;
const MOST_DAYS: i64 = 731;
const MOST_NODES: u32 = 5_000;
const LONGEST_DELAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone)]
pub struct Scenario {
    /// In whole seconds.
    pub range: Range<Timestamp>,
    pub pools: Vec<Pool>,
    pub budgets: Vec<Budget>,
    /// Each with all its windows, by start. Those that begin within `range` are held.
    pub courses: Vec<Course>,
    pub jobs: Vec<Job>,
    pub sessions: Vec<Session>,
    pub conditions: Conditions,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    pub name: String,
    pub budget: Name,
    pub pool: Name,
    pub profile: Name,
    pub arrival: Seconds,
    /// Seats of its profile.
    pub gpus: u32,
    pub duration: Seconds,
    /// Zero runs on spare seats only.
    pub min_runtime: Seconds,
}

/// A student's notebook outside class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub course: ObjectName,
    pub user: Name,
    pub arrival: Seconds,
    /// From its start. A student who has waited so long gives up.
    pub duration: Seconds,
}

/// Durations count in whole seconds.
#[derive(Debug, Clone, PartialEq)]
pub struct Conditions {
    /// The chance that a seat's student comes.
    pub attendance: f64,
    /// The chance that a student leaves the notebook open for an hour after class.
    pub linger: f64,
    /// Students arrive evenly over this much of the start of a class.
    pub arrivals_over: SignedDuration,
    pub boot: SignedDuration,
    /// From then until a new node advertises its GPUs.
    pub driver: SignedDuration,
    /// For each image.
    pub pull: SignedDuration,
    /// To cut a node's GPUs.
    pub switch: SignedDuration,
    pub scale_down_delay: SignedDuration,
    /// The most nodes that the cloud has at one time, by the name of their group.
    pub stock: BTreeMap<String, u32>,
    pub seed: u64,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            attendance: 0.8,
            linger: 0.0,
            arrivals_over: SignedDuration::from_mins(5),
            boot: NodeTimes::USUAL.boot,
            driver: SignedDuration::ZERO,
            pull: NodeTimes::USUAL.pull,
            switch: NodeTimes::USUAL.switch,
            scale_down_delay: NodeTimes::USUAL.scale_down,
            stock: BTreeMap::new(),
            seed: 0,
        }
    }
}

/// Why a scenario cannot be simulated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "--from and --to must be from 1 second to {MOST_DAYS} days apart, between the years 1971 and 9000"
    )]
    Range,
    #[error("--{flag} is {value}, but must be from 0 to 1, such as 0.8 for 80%")]
    Fraction { flag: &'static str, value: f64 },
    #[error("--{flag} must be from 0s to {LONGEST_DELAY:#}")]
    Delay { flag: &'static str },
    #[error("--stock names {group:?}, which is no node group; use one of: {known}")]
    UnknownGroup { group: String, known: String },
    #[error(
        "there is no GpuPool to simulate; add one, such as from `kubectl get gpupools -o yaml`"
    )]
    NoPool,
    #[error(
        "the machines of node group {group:?} in GpuPool {pool} are not in the files; give the group `node` and `maxNodes`"
    )]
    UnknownMachines { pool: String, group: String },
    #[error(
        "node group {group:?} in GpuPool {pool} always has {nodes} nodes, and at most {MOST_NODES} can be simulated"
    )]
    TooManyNodes {
        pool: String,
        group: String,
        nodes: u32,
    },
    #[error(
        "the classes have {seats} seats in all, and at most {most} can be simulated; shorten the time from --from to --to"
    )]
    TooManySeats { seats: u64, most: u64 },
    #[error("{name} cannot be seated: {cause}")]
    Unseatable { name: String, cause: String },
}

impl Conditions {
    pub fn check(&self) -> Result<(), Refusal> {
        for (flag, value) in [("attendance", self.attendance), ("linger", self.linger)] {
            if !(0.0..=1.0).contains(&value) {
                return Err(Refusal::Fraction { flag, value });
            }
        }
        let delays = [
            ("arrivals", self.arrivals_over),
            ("boot", self.boot),
            ("driver", self.driver),
            ("pull", self.pull),
            ("switch", self.switch),
            ("scale-down-delay", self.scale_down_delay),
        ];
        let is_absurd = |delay: SignedDuration| delay.is_negative() || delay > LONGEST_DELAY;
        let absurd = delays.into_iter().find(|(_, delay)| is_absurd(*delay));
        absurd.map_or(Ok(()), |(flag, _)| Err(Refusal::Delay { flag }))
    }

    /// From the order for a node until it can take a pod.
    pub(crate) fn start_up(&self) -> Seconds {
        (self.boot + self.driver).as_secs()
    }

    /// The most nodes that the group can have.
    pub(crate) fn most_nodes(&self, group: &NodeGroup) -> u32 {
        let stock = self.stock.get(group.name.as_str());
        stock.map_or(group.max_nodes, |stock| group.max_nodes.min(*stock))
    }
}

impl Scenario {
    /// Cheap enough to call before any timetable is expanded.
    pub fn check_range(range: &Range<Timestamp>) -> Result<(), Refusal> {
        const YEAR: Seconds = 366 * 24 * HOUR;
        let (from, to) = (range.start.as_second(), range.end.as_second());
        let is_sound = (1..=MOST_DAYS * 24 * HOUR).contains(&(to - from));
        let is_in_calendar = from >= YEAR && to <= 7000 * YEAR;
        (is_sound && is_in_calendar)
            .then_some(())
            .ok_or(Refusal::Range)
    }

    pub fn check(&self) -> Result<(), Refusal> {
        Self::check_range(&self.range)?;
        self.conditions.check()?;
        if self.pools.is_empty() {
            return Err(Refusal::NoPool);
        }
        let groups = || self.pools.iter().flat_map(|pool| &pool.groups);
        for name in self.conditions.stock.keys() {
            if groups().all(|group| group.name != *name) {
                let known: Vec<_> = groups().map(|group| group.name.as_str()).collect();
                return Err(Refusal::UnknownGroup {
                    group: name.clone(),
                    known: known.join(", "),
                });
            }
        }
        for pool in &self.pools {
            for it in &pool.groups {
                let (pool, group, nodes) = (pool.name.clone(), it.name.clone(), standing_nodes(it));
                if it.shape.is_none() || (it.scaling == Scaling::Fixed && nodes == 0) {
                    return Err(Refusal::UnknownMachines {
                        pool: pool.into(),
                        group: group.into(),
                    });
                }
                if nodes > MOST_NODES {
                    return Err(Refusal::TooManyNodes {
                        pool: pool.into(),
                        group: group.into(),
                        nodes,
                    });
                }
            }
        }
        Ok(())
    }

    /// The course's classes that are simulated.
    pub(crate) fn held<'a>(&self, course: &'a Course) -> impl Iterator<Item = &'a Window> {
        let is_held = |window: &&Window| !course.suspended && self.range.contains(&window.start);
        course.windows.iter().filter(is_held)
    }

    /// What the classes that are held are committed at, once the operator has measured these conditions.
    pub fn commitments(&self) -> BTreeMap<ObjectName, Commitments> {
        let it = &self.conditions;
        let times = NodeTimes {
            boot: it.boot + it.driver,
            pull: it.pull,
            switch: it.switch,
            scale_down: it.scale_down_delay,
        };
        let as_held = |course: &Course| Course {
            windows: self.held(course).cloned().collect(),
            ..course.clone()
        };
        let courses: Vec<Course> = self.courses.iter().map(as_held).collect();
        let of_pool = |pool: &Pool| {
            let own: Vec<_> = courses.iter().filter(|it| it.pool == pool.name).collect();
            forecast(
                &pool.once_measured(&own, &times),
                &own,
                &self.budgets,
                &self.range,
            )
            .commitments
        };
        self.pools.iter().flat_map(of_pool).collect()
    }

    pub fn length(&self) -> Seconds {
        self.seconds(self.range.end)
    }

    pub(crate) fn seconds(&self, instant: Timestamp) -> Seconds {
        instant.as_second() - self.range.start.as_second()
    }

    pub(crate) fn instant(&self, seconds: Seconds) -> Timestamp {
        self.range.start + SignedDuration::from_secs(seconds)
    }
}

/// The nodes that a group has even when nothing needs them.
pub(crate) fn standing_nodes(group: &NodeGroup) -> u32 {
    match group.scaling {
        Scaling::Fixed => group.max_nodes,
        Scaling::Placeholder => group.min_nodes,
    }
}

pub(crate) fn shape(group: &NodeGroup) -> &Shape {
    group.shape.as_ref().expect("the scenario was checked")
}

/// The seats of a node of `group` that is cut for `profile`. Zero if it cannot be.
pub(crate) fn seats(pool: &Pool, profile: &Profile, group: &NodeGroup) -> u32 {
    let shape = group.shape.as_ref().filter(|_| pool.offers(profile, group));
    shape
        .and_then(|it| it.gpus.seats_for(profile).ok())
        .unwrap_or(0)
}

/// As many of those as the node has the CPU and memory for.
pub(crate) fn usable_seats(
    pool: &Pool,
    profile: &Profile,
    group: &NodeGroup,
    each: Resources,
) -> u32 {
    seats(pool, profile, group).min(shape(group).allocatable.holds(each))
}
