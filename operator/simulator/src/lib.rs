//! Plays a semester of classes and jobs, from event to event.
//!
//! ```text
//! Scenario -> the workload: each student and job -> a Policy -> Log -> Report
//! ```
//!
//! The workload is drawn before any policy runs, and a [`Report`] reads only the [`Log`], so all
//! policies meet the same students and are measured the same way.

mod baseline;
mod floor;
mod jobs;
mod kubelet;
mod level;
mod log;
mod operator;
pub mod report;
mod scenario;
mod workload;

use jiff::Timestamp;
use schoolbell_planner::Violation;

pub use jobs::{BadRow, read_jobs, read_length};
pub use log::{Log, NodeLife, Outcome, Reversal, Role, Run};
pub use report::Report;
pub use scenario::{Conditions, Job, Refusal, Scenario};

use crate::workload::Workload;

/// A length of time, or an instant counted from the start of the scenario's range.
pub type Seconds = i64;

const HOUR: Seconds = 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// The production planner, with its checker.
    Schoolbell,
    /// A fleet for the peak at full enrolment, paid for throughout.
    AlwaysOn,
    /// An autoscaler alone.
    Reactive,
    /// An autoscaler, and each class's nodes and images from 30 minutes before it.
    Cron,
}

impl Policy {
    pub const ALL: [Self; 4] = [Self::Schoolbell, Self::AlwaysOn, Self::Reactive, Self::Cron];

    pub fn name(self) -> &'static str {
        match self {
            Self::Schoolbell => "schoolbell",
            Self::AlwaysOn => "always-on",
            Self::Reactive => "reactive",
            Self::Cron => "cron",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("at {at}, a plan broke a promise, which is a bug in Schoolbell: {}", listed(.violations))]
    PromiseBroken {
        at: Timestamp,
        violations: Vec<Violation>,
    },
    #[error(
        "at {at}, the plan never settled, which is a bug in Schoolbell; its last steps were {steps}"
    )]
    NeverSettled { at: Timestamp, steps: String },
}

fn listed(violations: &[Violation]) -> String {
    let each: Vec<_> = violations.iter().map(Violation::to_string).collect();
    each.join("; ")
}

/// The same scenario and policy always give the same log.
pub fn simulate(scenario: &Scenario, policy: Policy) -> Result<Log, Error> {
    scenario.check()?;
    let workload = Workload::of(scenario)?;
    let mut log = match policy {
        Policy::Schoolbell => operator::run(scenario, &workload)?,
        Policy::AlwaysOn => baseline::always_on(scenario, &workload),
        Policy::Reactive => baseline::reactive(scenario, &workload),
        Policy::Cron => baseline::cron(scenario, &workload),
    };
    log.floor = floor::node_seconds(scenario, &workload);
    Ok(log)
}
