//! Tells people what was decided: status, conditions on waiting pods, and events.

mod budgets;
mod class_use;
mod courses;
mod debounce;
mod fit;
mod funding;
mod grants;
mod history;
mod homework;
mod outlet;
mod pacing;
mod pods;
mod pools;
mod services;
mod stockouts;
mod would_do;
mod zones;

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use schoolbell_planner::Step;
use tokio::time::Instant;

use self::outlet::{Outlet, WRITES_AT_A_TIME, pause_for_figures};
use crate::{
    api::{WIDTH, WriteError, Writer},
    cache::Cache,
    pass::Pass,
};

/// In a rush, counts change at every pass.
const INTERVAL: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// An agent keeps a departed pod's figures for twice as long.
const LONGEST_BEFORE_NEW_USE: Duration = Duration::from_mins(1);

pub struct Reporter {
    outlet: Outlet,
    quiet_until: Instant,
    use_due: Instant,
    /// The last report had nothing to write, and held nothing back that was due before `due`.
    is_up_to_date: bool,
    due: Option<Instant>,
    debounce: debounce::StalledDebounce,
    courses: courses::UpToDate,
    roll: history::Roll,
    pods: pods::Told,
    budgets: budgets::Throttle,
    stockouts: stockouts::Sighted,
    /// Steps done since the last report.
    done: Vec<Step>,
}

impl Reporter {
    pub fn new(writer: Writer, cache: Arc<Cache>) -> Self {
        Self {
            outlet: Outlet { writer, cache },
            quiet_until: Instant::now(),
            use_due: Instant::now(),
            is_up_to_date: false,
            due: None,
            debounce: debounce::StalledDebounce::new(Instant::now()),
            courses: courses::UpToDate::default(),
            roll: history::Roll::default(),
            pods: pods::Told::default(),
            budgets: budgets::Throttle::default(),
            stockouts: stockouts::Sighted::default(),
            done: Vec::new(),
        }
    }

    /// Writes what has changed. Returns when to be called again, if something is left.
    pub async fn report(&mut self, pass: &Pass, done: Vec<Step>) -> Option<Instant> {
        let (plan, seen, now) = (&*pass.plan, &pass.seen, pass.at);
        let is_due = |at: Instant| at <= Instant::now();
        self.is_up_to_date &=
            pass.is_a_repeat && !is_due(self.use_due) && !self.due.is_some_and(is_due);
        if self.is_up_to_date {
            return self.due;
        }
        self.done.extend(done);
        self.stockouts.note(plan);
        if Instant::now() < self.quiet_until {
            return Some(self.quiet_until);
        }
        let outlet = &self.outlet;
        let done = std::mem::take(&mut self.done);
        let mut writes = pools::news(outlet, seen, &done);
        let funding = funding::Funding::of(&seen.snapshot, plan, now);
        let debounce = &mut self.debounce;
        debounce.begin_report(Instant::now());
        let sighted = std::mem::take(&mut self.stockouts);
        let pools: Vec<_> = pools::statuses(outlet, plan, seen, &sighted, debounce, now).collect();
        let is_use_due = self.use_due <= Instant::now();
        self.roll.call(&seen.snapshot, plan, now);
        let measured = is_use_due.then(|| (class_use::by_course(seen), &self.roll));
        let courses = courses::statuses(
            outlet,
            (plan, seen),
            &funding,
            &mut self.courses,
            debounce,
            measured,
            now,
        );
        writes.extend(pools.into_iter().chain(courses).take(WRITES_AT_A_TIME));
        if is_use_due && writes.len() < WRITES_AT_A_TIME {
            self.use_due =
                Instant::now() + pause_for_figures(seen.courses.len()).min(LONGEST_BEFORE_NEW_USE);
        }
        writes.extend(grants::statuses(outlet, plan, seen, now).take(WRITES_AT_A_TIME));
        let (pod_writes, pods_due) = self.pods.writes(outlet, plan, seen, now);
        writes.extend(pod_writes);
        let (budget_writes, budgets_due) = self
            .budgets
            .writes(outlet, plan, seen, &funding, debounce, now);
        writes.extend(budget_writes);
        self.due = [pods_due, budgets_due, debounce.due()]
            .into_iter()
            .flatten()
            .min();
        self.is_up_to_date = writes.is_empty();
        if self.is_up_to_date {
            return self.due;
        }

        let is_done = writes.len() < WRITES_AT_A_TIME;
        let mut pause = if is_done { INTERVAL } else { Duration::ZERO };
        let mut outcomes = stream::iter(writes).buffer_unordered(WIDTH);
        while let Some(outcome) = outcomes.next().await {
            if let Some(error) = (outcome.err()).filter(|it| !matches!(it, WriteError::Outdated)) {
                tracing::warn!(%error, "cannot write a status");
                pause = AFTER_FAILURE;
            }
        }
        self.quiet_until = Instant::now() + pause;
        // Pages show the statuses that the last pass saw, so another follows even if nothing is left to write.
        Some(self.quiet_until)
    }
}
