//! One look at the cluster, and the plan for it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Plan, Snapshot,
    ledger::{INTERVAL, TRAIL},
};

use crate::observe::{News, Seen, have_same_objects};

/// A plan's figures drift with the clock. While anything runs, a checkpoint replaces it sooner.
const LONGEST_KEPT: SignedDuration = SignedDuration::from_secs(INTERVAL + TRAIL);
/// With so many pods, use and idling change at every pass. The plan's own alarms are there for work that
/// either would stop, so those changes alone can wait.
const MANY_PODS: usize = 2000;
const LONGEST_KEPT_WITH_MANY: SignedDuration = SignedDuration::from_mins(1);

/// The loop's last pass. The next takes its snapshot apart, and holds the lock until it has a plan.
pub type Latest = Arc<tokio::sync::Mutex<Option<Arc<Pass>>>>;

/// Metrics and pages are read off it only when they are asked for.
pub struct Pass {
    pub seen: Seen,
    pub plan: Arc<Plan>,
    pub at: Timestamp,
    /// It has the last pass's plan, and the same objects to report on.
    pub is_a_repeat: bool,
    planned_at: Timestamp,
    /// Only in a debug build.
    planned_for: Option<Arc<Snapshot>>,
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
            planned_for: cfg!(debug_assertions).then(|| Arc::new(seen.snapshot.clone())),
            seen,
            plan: Arc::new(plan),
            at: now,
            is_a_repeat: false,
            planned_at: now,
        }
    }

    /// Keeps this plan if it has nothing to do, and nothing that it rests on has changed.
    pub fn followed_by(&self, seen: Seen, now: Timestamp) -> Self {
        let (was, is) = (&self.seen.snapshot, &seen.snapshot);
        let has_drifted = seen.news == News::Idling || !Arc::ptr_eq(&was.written, &is.written);
        let has_many_pods = is.pods.len() >= MANY_PODS;
        let expires = match (has_many_pods, has_drifted) {
            (true, _) => self.planned_at + LONGEST_KEPT_WITH_MANY,
            (false, false) => self.planned_at + LONGEST_KEPT,
            (false, true) => self.planned_at,
        };
        let until = self.plan.wake.map_or(expires, |wake| wake.min(expires));
        let stands = (seen.news != News::Other && !seen.has_assumptions)
            && self.plan.steps.is_empty()
            && (self.planned_at..until).contains(&now)
            && (self.seen.terms.values().zip(seen.terms.values())).all(|(a, b)| Arc::ptr_eq(a, b))
            && was.placeholder_refusal == is.placeholder_refusal
            && was.warmer_refusals == is.warmer_refusals;
        if !stands {
            return Self::plan(seen, now);
        }
        if let Some(first) = self.planned_for.as_ref().filter(|_| !has_many_pods) {
            let unwritten = is.unwritten.clone();
            let first = Snapshot {
                unwritten,
                ..Snapshot::clone(first)
            };
            assert_eq!(first, *is, "a plan was kept for another snapshot");
        }
        Self {
            is_a_repeat: have_same_objects(&self.seen, &seen),
            seen,
            plan: self.plan.clone(),
            at: now,
            planned_at: self.planned_at,
            planned_for: self.planned_for.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use schoolbell_planner::{Marks, ObjectName, Placement, Pod, PodId, PodState, Resources, Work};

    use super::*;

    fn is_kept(pods: usize, after_seconds: i64, change: fn(&mut Seen)) -> bool {
        let mut seen = [Seen::default(), Seen::default()];
        let snapshot = Snapshot {
            pods: vec![someone_elses_pod(); pods],
            ..Snapshot::default()
        };
        for it in &mut seen {
            (it.snapshot, it.news) = (snapshot.clone(), News::Nothing);
        }
        let [first, mut next] = seen;
        change(&mut next);
        let first = Pass::plan(first, Timestamp::UNIX_EPOCH);
        let next = first.followed_by(next, first.at + SignedDuration::from_secs(after_seconds));
        Arc::ptr_eq(&first.plan, &next.plan)
    }

    fn someone_elses_pod() -> Pod {
        Pod {
            id: PodId {
                name: ObjectName::new("other", "pod"),
                uid: "1".into(),
            },
            created: Timestamp::UNIX_EPOCH,
            pool: None,
            course: None,
            section: None,
            profile: None,
            notebook: false,
            has_owner: false,
            work: Work::default(),
            gpus: 1,
            requests: Resources::default(),
            placement: Placement::default(),
            marks: Marks::default(),
            origin: 0,
            state: PodState::Foreign {
                node: "elsewhere".into(),
            },
            gone_by: None,
        }
    }

    const DRIFTS: [fn(&mut Seen); 2] = [
        |it| it.news = News::Idling,
        |it| it.snapshot.written = Arc::default(),
    ];

    #[test]
    fn a_plan_is_kept_only_while_it_is_fresh_and_nothing_has_changed() {
        assert_eq!(
            [-1, 0, 17, 18].map(|it| is_kept(1, it, |_| {})),
            [false, true, true, false]
        );
        assert_eq!(DRIFTS.map(|it| is_kept(1, 0, it)), [false; 2]);
        for pods in [1, MANY_PODS] {
            assert!(!is_kept(pods, 1, |it| it.news = News::Other));
            assert!(!is_kept(pods, 1, |it| it.has_assumptions = true));
            assert!(!is_kept(pods, 1, |it| it.snapshot.placeholder_refusal =
                Some("quota".into())));
        }
    }

    #[test]
    fn with_many_pods_use_and_idling_get_a_new_plan_once_a_minute() {
        for drift in DRIFTS {
            assert_eq!(
                [59, 60].map(|it| is_kept(MANY_PODS, it, drift)),
                [true, false]
            );
        }
    }
}
