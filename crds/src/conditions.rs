//! Conditions as kstatus reads them: `Ready` always, and `Reconciling` or `Stalled` only while true.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::convert::Invalid;

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
/// On a CourseSchedule: whether the next class has its seats.
pub const SEATS_READY: &str = "SeatsReady";
/// On a CourseSchedule: whether the pool has room for all its classes and deadlines to come.
pub const FITS: &str = "Fits";
/// On a Budget: whether it has something left.
pub const WITHIN_LIMIT: &str = "WithinLimit";
/// On a Budget and a CourseSchedule: whether the classes on the timetable can be paid for.
pub const FUNDED: &str = "Funded";
/// On a GpuPool: whether every profile can run on some node group.
pub const PROFILES_USABLE: &str = "ProfilesUsable";
/// On a GpuPool: whether every node can take pods.
pub const NODES_HEALTHY: &str = "NodesHealthy";

pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

/// Builds an object's conditions. One whose truth has not changed keeps its time, so that an
/// unchanged status compares equal and is not written.
pub struct Conditions<'a> {
    before: &'a [Condition],
    generation: Option<i64>,
    now: Timestamp,
    built: Vec<Condition>,
}

impl<'a> Conditions<'a> {
    pub fn after(before: &'a [Condition], generation: Option<i64>, now: Timestamp) -> Self {
        Self {
            before,
            generation,
            now,
            built: Vec::new(),
        }
    }

    pub fn set(&mut self, kind: &str, holds: bool, reason: &str, message: impl Into<String>) {
        let status = if holds { "True" } else { "False" };
        let unchanged = find(self.before, kind).filter(|before| before.status == status);
        self.built.push(Condition {
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message.into(),
            observed_generation: self.generation,
            last_transition_time: unchanged
                .map_or(Time(self.now), |before| before.last_transition_time.clone()),
        });
    }

    /// Sets `Ready`, and `Stalled` if there is a problem, which only an edit can mend.
    pub fn ready_unless(&mut self, problem: Option<&Invalid>, all_well: &str) {
        match problem {
            None => self.set(READY, true, "Accepted", all_well),
            Some(problem) => {
                self.set(READY, false, problem.reason, &problem.message);
                self.set(STALLED, true, problem.reason, &problem.message);
            }
        }
    }

    /// Not `Ready` yet, and no edit is needed.
    pub fn reconciling(&mut self, reason: &str, message: &str) {
        self.set(READY, false, reason, message);
        self.set(RECONCILING, true, reason, message);
    }

    pub fn into_list(self) -> Vec<Condition> {
        self.built
    }
}
