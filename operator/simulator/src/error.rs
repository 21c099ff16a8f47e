//! Why a simulation ends early.

use jiff::Timestamp;
use schoolbell_planner::Violation;

use crate::Refusal;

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
