//! A small campus as plain data, so that it can be drawn, shrunk and saved.

use jiff::{SignedDuration, tz::TimeZone};
use schoolbell_planner::{
    Amount, Budget, Cut, Limit, Money, NodeGroup, Profile, Scaling, WhenSpent, Window, Zone,
};
use schoolbell_simulator::Scenario;
use schoolbell_world::ZONES;
use serde::{Deserialize, Serialize};

use crate::world::{self, HOUR, MINUTE, World, at, minutes};

pub const PROFILES: [&str; 4] = ["whole", "sliced", "mps", "mig"];

/// Times are in minutes, and what is left out is zero or absent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Campus {
    pub groups: Vec<Group>,
    pub courses: Vec<Course>,
    pub jobs: Vec<Job>,
    /// Of `b0`, `b1` and so on. Any other is unlimited.
    pub budgets: Vec<Limits>,
    pub packs: bool,
    pub learns_lead: bool,
    pub overstay_after: Option<i64>,
    pub idle_after: Option<i64>,
    pub absent_percent: u8,
    pub lingering_percent: u8,
    pub arrivals_over: i64,
    pub driver: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Card {
    T4,
    L4,
    A100,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub card: Card,
    pub nodes: u32,
    #[serde(default)]
    pub fixed: bool,
    #[serde(default)]
    pub stock: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub profile: String,
    pub seats: u32,
    /// The start and the end of each.
    pub meetings: Vec<(i64, i64)>,
    #[serde(default)]
    pub budget: usize,
    #[serde(default)]
    pub image: usize,
    #[serde(default)]
    pub cpus: u64,
    #[serde(default)]
    pub keeps_no_shows: bool,
    /// Over how many zones its students' volumes are spread.
    #[serde(default)]
    pub zones: usize,
    /// Each meeting is a section with a name, and with students of its own.
    #[serde(default)]
    pub names_sections: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub profile: String,
    pub budget: usize,
    pub gpus: u32,
    pub arrival: i64,
    pub duration: i64,
    pub contract: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is drawn and shrunk by itself"
)]
pub struct Limits {
    pub gpu_hours: Option<u64>,
    pub cost: Option<u64>,
    pub max_gpus: Option<u64>,
    pub best_effort: bool,
    /// `b0` is its parent.
    pub is_child: bool,
    /// Its limit is that of its one period.
    pub has_period: bool,
    /// Its work may use only the first node group.
    pub is_confined: bool,
}

impl Campus {
    pub fn scenario(&self) -> Scenario {
        let mut world = World::cloud();
        for (index, course) in self.courses.iter().enumerate() {
            world = world.class_on(&course.profile, &format!("c{index}"), 0, 1, 1);
            course.describe(world.0.courses.last_mut().unwrap());
        }
        for (index, job) in self.jobs.iter().enumerate() {
            let name = format!("b{}-{index}", job.budget);
            world = world.job(&name, job.arrival * MINUTE, job.gpus, job.duration * MINUTE);
            let made = world.0.jobs.last_mut().unwrap();
            (made.profile, made.min_runtime) = (job.profile.as_str().into(), job.contract * MINUTE);
        }
        let World(mut scenario) = world;
        scenario.range = at(6 * HOUR)..at(24 * HOUR);
        for job in &mut scenario.jobs {
            job.arrival -= 6 * HOUR;
        }
        let budgets = self.budgets.iter().enumerate();
        scenario.budgets = budgets.map(|(index, it)| it.of(index)).collect();
        for course in &mut scenario.courses {
            let own = scenario.budgets.iter().find(|it| it.name == course.budget);
            course.node_groups = own.map(|it| it.node_groups.clone()).unwrap_or_default();
        }

        let pool = &mut scenario.pools[0];
        let groups = self.groups.iter().enumerate();
        pool.groups = groups.map(|(index, it)| it.at(index)).collect();
        let cuts = [
            Cut::Whole,
            Cut::TimeSlice(2),
            Cut::Mps(4),
            Cut::Mig("3g.40gb".into()),
        ];
        let most = self.packs.then_some(5);
        pool.profiles = (PROFILES.into_iter().zip(cuts))
            .map(|(name, cut)| Profile::new(name.into(), cut, Vec::new(), most))
            .collect();
        (pool.timing.lead, pool.timing.learns_lead) = (minutes(30), self.learns_lead);
        pool.reclaim.overstay_after = self.overstay_after.map(minutes);
        pool.reclaim.idle_after = self.idle_after.map(minutes);

        let conditions = &mut scenario.conditions;
        conditions.attendance = 1.0 - f64::from(self.absent_percent) / 100.0;
        conditions.linger = f64::from(self.lingering_percent) / 100.0;
        conditions.arrivals_over = minutes(self.arrivals_over);
        conditions.driver = minutes(self.driver);
        conditions.stock = (pool.groups.iter().zip(&self.groups))
            .filter_map(|(made, group)| Some((made.name.to_string(), group.stock?)))
            .collect();
        scenario
    }
}

impl Group {
    fn at(&self, index: usize) -> NodeGroup {
        let (model, gpus, gib, cpus, price) = match self.card {
            Card::T4 => ("T4", 1, 16, 8, 1),
            Card::L4 => ("L4", 2, 24, 24, 3),
            Card::A100 => ("A100-80GB", 4, 80, 48, 16),
        };
        let scaling = if self.fixed {
            Scaling::Fixed
        } else {
            Scaling::Placeholder
        };
        let mut group = world::group(&format!("g{index}"), gpus, self.nodes, scaling);
        let shape = group.shape.as_mut().unwrap();
        (shape.gpus.model, shape.gpus.memory_bytes) = (model.into(), Some(gib << 30));
        shape.allocatable.cpu_millis = cpus * 1000;
        group.price_per_hour = Money(price * 1_000_000);
        group
    }
}

impl Course {
    fn describe(&self, course: &mut schoolbell_planner::Course) {
        let window = |&(start, end): &(i64, i64)| Window {
            start: at(start * MINUTE),
            end: at(end * MINUTE),
            seats: self.seats,
            profile: self.profile.as_str().into(),
            no_show_after: (!self.keeps_no_shows).then_some(SignedDuration::from_mins(20)),
            section: self.names_sections.then(|| format!("{start}-{end}").into()),
        };
        course.windows = self.meetings.iter().map(window).collect();
        course.windows.sort_by_key(|it| (it.start, it.end));
        course.budget = format!("b{}", self.budget).into();
        course.images = vec![format!("labs/{}", self.image).into()];
        let zones = ZONES.iter().take(self.zones);
        course.zones = zones.map(|it| Zone::new(it, 0, self.seats)).collect();
        course.seat_resources.cpu_millis = self.cpus * 1000;
    }
}

impl Limits {
    fn of(&self, index: usize) -> Budget {
        let limit = Limit {
            gpu: self.gpu_hours.map(|it| it * Amount::ONE),
            cost: self.cost.map(|it| it * Amount::ONE),
        };
        let day = at(0).to_zoned(TimeZone::UTC).date();
        let days = self.has_period.then_some(day);
        Budget {
            parent: (self.is_child && index > 0).then(|| "b0".into()),
            limit: if self.has_period {
                Limit::default()
            } else {
                limit
            },
            periods: days.iter().map(|it| *it..=*it).collect(),
            period_limits: days.iter().map(|it| (*it, limit)).collect(),
            node_groups: self.is_confined.then(|| "g0".into()).into_iter().collect(),
            max_gpus: self.max_gpus.map(|it| it * Amount::ONE),
            when_spent: if self.best_effort {
                WhenSpent::BestEffort
            } else {
                WhenSpent::Block
            },
            ..Budget::unlimited(format!("b{index}"))
        }
    }
}
