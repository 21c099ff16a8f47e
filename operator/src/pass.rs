//! One look at the cluster, and the plan for it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Plan,
    ledger::{INTERVAL, TRAIL},
};

use crate::observe::Seen;

/// A plan's figures drift with the clock. While anything runs, a checkpoint replaces it sooner.
const LONGEST_KEPT: SignedDuration = SignedDuration::from_secs(INTERVAL + TRAIL);

/// Metrics and pages are read off it only when they are asked for.
pub struct Pass {
    pub seen: Seen,
    pub plan: Arc<Plan>,
    pub at: Timestamp,
    planned_at: Timestamp,
}

impl Pass {
    pub fn plan(seen: Seen, now: Timestamp) -> Self {
        let mut plan = schoolbell_planner::plan(&seen.snapshot, now);
        if cfg!(debug_assertions) {
            for violation in schoolbell_planner::check(&seen.snapshot, now, &plan) {
                tracing::error!(%violation, "a plan breaks a promise");
            }
        }
        seen.terms.values().for_each(|it| it.warn(&mut plan));
        for pool in seen.pools.observed() {
            schoolbell_planner::withhold(&mut plan, pool, &seen.snapshot, now);
        }
        Self {
            seen,
            plan: Arc::new(plan),
            at: now,
            planned_at: now,
        }
    }

    /// Keeps this plan if it has nothing to do, and nothing that it rests on has changed.
    pub fn followed_by(&self, seen: Seen, now: Timestamp) -> Self {
        let expires = self.planned_at + LONGEST_KEPT;
        let until = self.plan.wake.map_or(expires, |wake| wake.min(expires));
        let (was, is) = (&self.seen.snapshot, &seen.snapshot);
        let stands = (seen.is_as_before && !seen.has_assumptions)
            && self.plan.steps.is_empty()
            && (self.planned_at..until).contains(&now)
            && (self.seen.terms.values().zip(seen.terms.values())).all(|(a, b)| Arc::ptr_eq(a, b))
            && Arc::ptr_eq(&was.written, &is.written)
            && was.placeholder_refusal == is.placeholder_refusal
            && was.warmer_refusals == is.warmer_refusals;
        if !stands {
            return Self::plan(seen, now);
        }
        debug_assert!(
            schoolbell_planner::Snapshot {
                unwritten: is.unwritten.clone(),
                ..was.clone()
            } == *is,
            "a plan was kept for another snapshot"
        );
        Self {
            seen,
            plan: self.plan.clone(),
            at: now,
            planned_at: self.planned_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_kept(after_seconds: i64, change: fn(&mut Seen)) -> bool {
        let first = Pass::plan(Seen::default(), Timestamp::UNIX_EPOCH);
        let mut seen = Seen::default();
        (seen.snapshot, seen.is_as_before) = (first.seen.snapshot.clone(), true);
        change(&mut seen);
        let next = first.followed_by(seen, first.at + SignedDuration::from_secs(after_seconds));
        Arc::ptr_eq(&first.plan, &next.plan)
    }

    #[test]
    fn a_plan_is_kept_only_while_it_is_fresh_and_nothing_has_changed() {
        assert_eq!(
            [-1, 0, 17, 18].map(|it| is_kept(it, |_| {})),
            [false, true, true, false]
        );
        assert!(!is_kept(1, |it| it.is_as_before = false));
        assert!(!is_kept(1, |it| it.has_assumptions = true));
        assert!(!is_kept(1, |it| it.snapshot.written = Arc::default()));
        assert!(!is_kept(1, |it| it.snapshot.placeholder_refusal =
            Some("quota".into())));
    }
}
