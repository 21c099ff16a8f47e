//! Holds back the first word that an object is `Stalled`.
//!
//! What an object names may be a moment behind it: later in the same `kubectl apply`, or on a watch
//! that is starting over. GitOps tools take `Stalled` as final, so it must not be a false alarm.

use std::{collections::HashMap, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use schoolbell_crds::conditions::{self, STALLED};
use tokio::time::Instant;

/// Long enough for a watch to fail twice and come back.
const PATIENCE: Duration = Duration::from_secs(5);
/// Only an object that was deleted in the meantime is still listed by then.
const FORGET_AFTER: Duration = Duration::from_mins(10);

pub(super) struct StalledDebounce {
    now: Instant,
    /// When each object may be called `Stalled`, by UID.
    until: HashMap<String, Instant>,
}

impl StalledDebounce {
    pub fn new(now: Instant) -> Self {
        Self {
            now,
            until: HashMap::new(),
        }
    }

    pub fn begin_report(&mut self, now: Instant) {
        self.now = now;
        self.until.retain(|_, until| now < *until + FORGET_AFTER);
    }

    /// Whether a status with the conditions `after` must wait. Asked of sound objects too, as that
    /// ends the doubt about them.
    pub fn hold_back(
        &mut self,
        object: &impl ResourceExt,
        before: &[Condition],
        after: &[Condition],
    ) -> bool {
        let is_stalled = |list| conditions::find(list, STALLED).is_some();
        let uid = object.uid().unwrap_or_default();
        if is_stalled(before) || !is_stalled(after) {
            self.until.remove(&uid);
            return false;
        }
        self.now < *self.until.entry(uid).or_insert(self.now + PATIENCE)
    }

    /// When the next status that is held back may be written.
    pub fn due(&self) -> Option<Instant> {
        let times = self.until.values().copied();
        times.filter(|until| *until > self.now).min()
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use k8s_openapi::api::core::v1::ConfigMap;
    use schoolbell_crds::{conditions::Conditions, convert::Invalid};

    use super::*;

    fn conditions(stalled: bool) -> Vec<Condition> {
        let problem = stalled.then(|| Invalid::new("PoolNotFound", "spec.pool", "no such pool"));
        let mut conditions = Conditions::after(&[], None, Timestamp::UNIX_EPOCH);
        conditions.ready_unless(problem.as_ref(), "All is well.");
        conditions.into_list()
    }

    /// Each report is its second, and whether the object was and is stalled. Each answer is whether
    /// the status was held back, and the second at which to look again.
    fn answers<const N: usize>(reports: [(u64, bool, bool); N]) -> [(bool, Option<u64>); N] {
        let start = Instant::now();
        let mut debounce = StalledDebounce::new(start);
        reports.map(|(second, was, is)| {
            debounce.begin_report(start + Duration::from_secs(second));
            let held = debounce.hold_back(&ConfigMap::default(), &conditions(was), &conditions(is));
            (held, debounce.due().map(|due| (due - start).as_secs()))
        })
    }

    #[test]
    fn a_problem_is_told_once_it_has_lasted() {
        assert_eq!(
            answers([(0, false, true), (4, false, true), (5, false, true)]),
            [(true, Some(5)), (true, Some(5)), (false, None)]
        );
    }

    #[test]
    fn a_problem_that_passes_leaves_the_next_its_full_time() {
        assert_eq!(
            answers([(0, false, true), (1, false, false), (9, false, true)]),
            [(true, Some(5)), (false, None), (true, Some(14))]
        );
    }

    #[test]
    fn nothing_waits_on_an_object_that_is_stalled_already() {
        assert_eq!(
            answers([(0, true, true), (1, true, false)]),
            [(false, None); 2]
        );
    }
}
