//! Tells people what was decided: status, conditions on waiting pods, and events.

mod budgets;
mod class_use;
mod courses;
mod doubts;
mod funding;
mod pods;
mod pools;
mod stockouts;
mod would_do;

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::{StreamExt, future::LocalBoxFuture, stream};
use jiff::Timestamp;
use kube::{Api, Resource, core::DeserializeGuard};
use schoolbell_planner::{Plan, Step};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    api::{self, WIDTH, WriteError, Writer},
    cache::{Cache, Ours},
    events::{self, Note},
    observe::Seen,
};

/// In a rush, counts change at every pass.
const INTERVAL: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(2);
/// Admissions wait while a report is written, so a long one goes out in parts.
const WRITES_AT_A_TIME: usize = 64;

/// An agent keeps a departed pod's figures for twice as long.
const LONGEST_BEFORE_NEW_USE: Duration = Duration::from_mins(1);

type Write<'a> = LocalBoxFuture<'a, Result<(), WriteError>>;

pub struct Reporter {
    outlet: Outlet,
    quiet_until: Instant,
    use_due: Instant,
    doubts: doubts::Doubts,
    pods: pods::Told,
    budgets: budgets::Throttle,
    stockouts: stockouts::Sighted,
    /// Steps done since the last report.
    done: Vec<Step>,
}

struct Outlet {
    writer: Writer,
    cache: Arc<Cache>,
}

impl Reporter {
    pub fn new(writer: Writer, cache: Arc<Cache>) -> Self {
        Self {
            outlet: Outlet { writer, cache },
            quiet_until: Instant::now(),
            use_due: Instant::now(),
            doubts: doubts::Doubts::new(Instant::now()),
            pods: pods::Told::default(),
            budgets: budgets::Throttle::default(),
            stockouts: stockouts::Sighted::default(),
            done: Vec::new(),
        }
    }

    /// Writes what has changed. Returns when to be called again, if something is left.
    pub async fn report(
        &mut self,
        plan: &Plan,
        seen: &Seen,
        done: Vec<Step>,
        now: Timestamp,
    ) -> Option<Instant> {
        self.done.extend(done);
        self.stockouts.note(plan);
        if Instant::now() < self.quiet_until {
            return Some(self.quiet_until);
        }
        let outlet = &self.outlet;
        let done = std::mem::take(&mut self.done);
        let mut writes = pools::news(outlet, seen, &done);
        let funding = funding::Funding::of(&seen.snapshot, plan, now);
        let doubts = &mut self.doubts;
        doubts.begin_report(Instant::now());
        let sighted = std::mem::take(&mut self.stockouts);
        let pools: Vec<_> = pools::statuses(outlet, plan, seen, &sighted, doubts, now).collect();
        let is_use_due = self.use_due <= Instant::now();
        let measured = is_use_due.then(|| class_use::by_course(seen));
        let courses = courses::statuses(outlet, plan, seen, &funding, doubts, measured, now);
        writes.extend(pools.into_iter().chain(courses).take(WRITES_AT_A_TIME));
        if is_use_due && writes.len() < WRITES_AT_A_TIME {
            self.use_due =
                Instant::now() + pause_for_figures(seen.courses.len()).min(LONGEST_BEFORE_NEW_USE);
        }
        let (pod_writes, pods_due) = self.pods.writes(outlet, plan, seen, now);
        writes.extend(pod_writes);
        let (budget_writes, budgets_due) = self
            .budgets
            .writes(outlet, plan, seen, &funding, doubts, now);
        writes.extend(budget_writes);
        if writes.is_empty() {
            return [pods_due, budgets_due, doubts.due()]
                .into_iter()
                .flatten()
                .min();
        }

        let mut pause = if writes.len() >= WRITES_AT_A_TIME {
            Duration::ZERO
        } else {
            INTERVAL
        };
        let mut outcomes = stream::iter(writes).buffer_unordered(WIDTH);
        while let Some(outcome) = outcomes.next().await {
            if let Some(error) = (outcome.err()).filter(|it| !matches!(it, WriteError::Outdated)) {
                tracing::warn!(%error, "cannot write a status");
                pause = AFTER_FAILURE;
            }
        }
        self.quiet_until = Instant::now() + pause;
        Some(self.quiet_until)
    }
}

/// Many objects wait longer, so that their figures cost a few writes a second at most.
fn pause_for_figures(objects: usize) -> Duration {
    let objects = u32::try_from(objects).unwrap_or(u32::MAX);
    (Duration::from_millis(250) * objects).max(Duration::from_secs(10))
}

impl Outlet {
    /// Writes a status, and then tells of the change. An event thus follows each change once,
    /// whatever restarts come between.
    fn status<'a, K>(
        &'a self,
        api: Api<K>,
        store: &'a Ours<K>,
        object: &'a K,
        status: &impl Serialize,
        notes: impl IntoIterator<Item = Note> + 'a,
    ) -> Write<'a>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + PartialEq,
    {
        let status = json!(status);
        Box::pin(async move {
            store.wrote(DeserializeGuard(Ok(api::write_status(
                &api, object, status,
            )
            .await?)));
            for note in notes {
                events::mention(&self.writer, object.object_ref(&()), note).await;
            }
            Ok(())
        })
    }
}
