//! The figures of one simulation, read from its log in the same way for every policy.

mod curves;
mod shares;
mod sums;
mod waits;

use std::ops::Range;

use jiff::Timestamp;
use schoolbell_planner::Amount;
use serde::Serialize;

pub use self::{
    curves::Curves,
    shares::{BudgetHours, Hours},
    waits::Waits,
};
use self::{
    shares::Shares,
    sums::{gpus, gpus_held, gpus_paid, ratio, rounded, whole_hours},
};
use crate::{HOUR, Log, NodeLife, Outcome, Policy, Role, Run, Scenario, Seconds, level::Level};

/// A one-GPU job of at most this long is a short one.
const SHORT_JOB: Seconds = 30 * 60;
const AT_ONCE: Seconds = 15;

/// A ratio is `None` where there is nothing to divide by.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub policy: &'static str,
    pub from: Timestamp,
    pub to: Timestamp,
    pub seed: u64,
    pub cost: f64,
    pub node_hours: f64,
    pub floor_node_hours: f64,
    pub ratio_to_floor: Option<f64>,
    pub nodes_started: usize,
    pub peak_nodes: u64,
    pub switches: u32,
    pub gpu_hours_paid: f64,
    pub gpu_hours_held: f64,
    /// GPU time held over GPU time paid for.
    pub utilisation: Option<f64>,
    /// GPU time held over that of ready nodes.
    pub occupancy: Option<f64>,
    pub occupancy_after_first_day: Option<f64>,
    pub students: usize,
    pub seats_missed: usize,
    pub seats_packed: usize,
    pub notebooks_reclaimed: usize,
    /// From a student's arrival to a running notebook.
    pub start_seconds: Waits,
    pub homework_sessions: usize,
    pub homework_never_started: usize,
    /// Those that started within 15 seconds.
    pub homework_at_once: Option<f64>,
    /// One that never started counts for as long as its student waited.
    pub homework_start_seconds: Waits,
    /// The same, of those that came in the hours before a deadline of their course.
    pub deadline_start_seconds: Waits,
    pub jobs: usize,
    pub jobs_finished: usize,
    pub jobs_never_started: usize,
    /// From a job's arrival to its first start.
    pub job_wait_seconds: Waits,
    /// The same, of short one-GPU jobs that arrive while their budget is under its share.
    pub short_job_wait_seconds: Waits,
    pub preemptions: usize,
    pub contracts_broken: usize,
    #[serde(flatten)]
    pub hours: Hours,
    /// Each that was charged, by name.
    pub budgets: Vec<BudgetHours>,
}

impl Report {
    pub fn of(scenario: &Scenario, policy: Policy, log: &Log) -> Self {
        let all = 0..scenario.length();
        let after_first_day = 24 * HOUR..all.end;
        let (paid, held) = (gpus_paid(log), gpus_held(&log.runs));
        let ready = Level::of(
            log.nodes
                .iter()
                .filter_map(|it| Some((it.ready?..it.released, gpus(it)))),
        );
        let weighed = |weight: fn(&NodeLife) -> u64| {
            Level::of(
                log.nodes
                    .iter()
                    .map(|it| (it.requested..it.released, weight(it))),
            )
        };
        let (nodes, prices) = (weighed(|_| 1), weighed(|it| it.price_per_hour.0));
        let hours = |seconds: i128| rounded(seconds, HOUR.into(), 2);

        let is_same = |a: &Run, b: &Run| (&a.job, a.role) == (&b.job, b.role);
        let firsts = log.runs.chunk_by(is_same).map(|runs| &runs[0]);
        let (students, others): (Vec<_>, Vec<_>) = firsts.partition(|run| is_student(run));
        let (jobs, homework): (Vec<_>, Vec<_>) = others.into_iter().partition(|run| is_job(run));
        let at_once =
            (homework.iter()).filter(|it| it.ran.is_some() && wait(it, all.end) <= AT_ONCE);
        let rushed = homework.iter().filter(|it| {
            matches!(
                it.role,
                Role::Homework {
                    is_rushed: true,
                    ..
                }
            )
        });
        let count = |test: fn(&Run) -> bool| log.runs.iter().filter(|run| test(run)).count();
        let shares = Shares::of(scenario, log);
        let short_jobs = jobs
            .iter()
            .filter(|run| is_short(run) && shares.is_under_share(run));
        let (total, budgets) = shares.hours();
        Self {
            policy: policy.name(),
            from: scenario.range.start,
            to: scenario.range.end,
            seed: scenario.conditions.seed,
            cost: whole_hours(prices.area(&all)),
            node_hours: hours(nodes.area(&all)),
            floor_node_hours: hours(log.floor.into()),
            ratio_to_floor: ratio(nodes.area(&all), log.floor.into()),
            nodes_started: log.nodes.len(),
            peak_nodes: nodes.peak(),
            switches: log.nodes.iter().map(|node| node.switches).sum(),
            gpu_hours_paid: whole_hours(paid.area(&all)),
            gpu_hours_held: whole_hours(held.area(&all)),
            utilisation: ratio(held.area(&all), paid.area(&all)),
            occupancy: ratio(held.area(&all), ready.area(&all)),
            occupancy_after_first_day: ratio(
                held.area(&after_first_day),
                ready.area(&after_first_day),
            ),
            students: students.len(),
            seats_missed: students
                .iter()
                .filter(|run| missed_class(run, all.end).is_some())
                .count(),
            seats_packed: students.iter().filter(|run| run.is_packed).count(),
            notebooks_reclaimed: count(|run| run.outcome == Outcome::Reclaimed),
            start_seconds: Waits::of(students.iter().map(|run| wait(run, all.end))),
            homework_sessions: homework.len(),
            homework_never_started: homework.iter().filter(|it| it.ran.is_none()).count(),
            homework_at_once: ratio(at_once.count() as i128, homework.len() as i128),
            homework_start_seconds: Waits::of(homework.iter().map(|run| wait(run, all.end))),
            deadline_start_seconds: Waits::of(rushed.map(|run| wait(run, all.end))),
            jobs: jobs.len(),
            jobs_finished: count(|run| is_job(run) && run.outcome == Outcome::Finished),
            jobs_never_started: jobs.iter().filter(|run| run.ran.is_none()).count(),
            job_wait_seconds: Waits::of(jobs.iter().map(|run| wait(run, all.end))),
            short_job_wait_seconds: Waits::of(short_jobs.map(|run| wait(run, all.end))),
            preemptions: count(|run| run.outcome == Outcome::Preempted),
            contracts_broken: count(breaks_contract),
            hours: total,
            budgets,
        }
    }
}

fn is_student(run: &Run) -> bool {
    matches!(run.role, Role::Student { .. })
}

fn is_job(run: &Run) -> bool {
    matches!(run.role, Role::Job { .. })
}

fn is_short(run: &Run) -> bool {
    run.gpus <= Amount::ONE
        && matches!(run.role, Role::Job { duration, .. } if duration <= SHORT_JOB)
}

/// The class that ended before this student had a seat.
fn missed_class(run: &Run, end: Seconds) -> Option<Range<Seconds>> {
    match run.role {
        Role::Student {
            bell, class_ends, ..
        } if run.ran.is_none() && class_ends <= end => Some(bell..class_ends),
        _ => None,
    }
}

/// A missed seat counts as the whole class, which is longer than any classmate waited.
fn wait(run: &Run, end: Seconds) -> Seconds {
    let span = missed_class(run, end).unwrap_or_else(|| run.waited.clone());
    span.end - span.start
}

fn breaks_contract(run: &Run) -> bool {
    match (run.role, &run.ran, run.outcome) {
        (Role::Job { min_runtime, .. }, Some(ran), Outcome::Preempted | Outcome::Reclaimed) => {
            !run.is_spare && ran.end - ran.start < min_runtime
        }
        _ => false,
    }
}
