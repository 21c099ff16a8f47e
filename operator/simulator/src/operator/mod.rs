//! The `schoolbell` policy: the production planner and checker, in a world that knows neither.
//!
//! One snapshot is changed in place. At each instant the world moves, the planner answers, and its
//! steps are applied, until nothing more is due.

mod cluster;
mod pods;
mod queues;
mod readings;
mod timetable;

use jiff::Timestamp;
use schoolbell_planner::{
    Action, Plan, Stopwatch, check, plan,
    reversals::{Change, Reversals},
};

use self::{
    cluster::Cluster,
    pods::{Pods, task_of_job},
    queues::Queues,
    readings::Readings,
    timetable::Timetable,
};
use crate::{Error, Log, Outcome, Reversal, Scenario, Seconds, workload::Workload};

/// The longest chain of plans that one instant may set off.
const MOST_ROUNDS: usize = 100;
/// The operator slows down a record that has been changed back this often, and so time moves on.
const FLAPPING: usize = 8;

struct Simulation<'a> {
    cluster: Cluster<'a>,
    pods: Pods<'a>,
    queues: Queues<'a>,
    timetable: Timetable,
    readings: Readings,
    stopwatch: Stopwatch,
    /// When the latest plan asked to be looked at again.
    wake: Option<Seconds>,
}

pub(crate) fn run(scenario: &Scenario, workload: &Workload<'_>) -> Result<Log, Error> {
    let mut simulation = Simulation::new(scenario, workload);
    loop {
        simulation.settle()?;
        let next = simulation.next_event().unwrap_or(Seconds::MAX);
        if next >= scenario.length() {
            return Ok(simulation.finish());
        }
        simulation
            .readings
            .before_moving_to(next, &simulation.cluster);
        simulation.cluster.now = next;
    }
}

impl<'a> Simulation<'a> {
    fn new(scenario: &'a Scenario, workload: &'a Workload<'a>) -> Self {
        let cluster = Cluster::new(scenario, &workload.tasks);
        Self {
            pods: Pods::new(&workload.tasks),
            queues: Queues::new(&workload.tasks),
            timetable: Timetable::new(scenario),
            readings: Readings::new(&cluster, workload),
            stopwatch: Stopwatch::default(),
            wake: Some(cluster.now),
            cluster,
        }
    }

    fn next_event(&self) -> Option<Seconds> {
        let events = [
            self.wake,
            (self.cluster.world.next_event()).map(|at| self.cluster.scenario.seconds(at)),
            self.pods.next_event(),
            self.timetable.next_event(),
        ];
        events.into_iter().flatten().min()
    }

    /// Plans and applies until nothing more happens at this instant.
    fn settle(&mut self) -> Result<(), Error> {
        let (now, at) = (self.cluster.now, self.cluster.instant());
        let mut reversals = Reversals::default();
        for round in 1.. {
            let pods = self.cluster.snapshot.pods.len();
            let has_changed = self.move_world();
            if pods != self.cluster.snapshot.pods.len() {
                reversals = Reversals::default();
            }
            if has_changed || self.wake.is_some_and(|wake| wake <= now) {
                let plan = self.next_plan();
                let violations = check(&self.cluster.snapshot, at, &plan);
                if !violations.is_empty() {
                    return Err(Error::PromiseBroken { at, violations });
                }
                if round > MOST_ROUNDS {
                    let steps = format!("{:?}", &plan.steps[..plan.steps.len().min(5)]);
                    return Err(Error::NeverSettled { at, steps });
                }
                let is_flapping = self.note_reversals(&plan, &mut reversals);
                let pods = self.cluster.snapshot.pods.len();
                self.apply(plan, is_flapping);
                // Here a pod that is stopped goes at once, which is a change in the world.
                if pods != self.cluster.snapshot.pods.len() {
                    reversals = Reversals::default();
                }
            }
            if self.next_event().is_none_or(|next| next > now) {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the plan only writes records, and one of them keeps being changed back.
    fn note_reversals(&mut self, plan: &Plan, reversals: &mut Reversals) -> bool {
        let (at, cluster) = (self.cluster.instant(), &mut self.cluster);
        let changes = (plan.steps.iter()).filter_map(|step| Change::of(step, &cluster.snapshot));
        let changes: Vec<Change> = changes.collect();
        let worst = changes.iter().max_by_key(|change| reversals.count(change));
        let times = worst.map_or(0, |change| reversals.count(change));
        let is_flapping =
            times >= FLAPPING && plan.actions().all(|it| matches!(it, Action::Record { .. }));
        if let Some(change) = worst.filter(|_| times > 0) {
            cluster.log.note_reversal(Reversal {
                at: cluster.now,
                subject: change.subject.clone(),
                is_flapping,
            });
        }
        for change in changes {
            reversals.note(change, at);
        }
        is_flapping
    }

    /// Returns whether the snapshot changed.
    fn move_world(&mut self) -> bool {
        let (now, at, cluster) = (self.cluster.now, self.cluster.instant(), &mut self.cluster);
        let mut has_changed = self.pods.advance(cluster, |job| self.queues.join(job, now));
        has_changed |= self.queues.top_up(cluster, &mut self.pods);
        (cluster.world).note_vacated(&cluster.snapshot, &self.pods.take_vacated(), at);
        if cluster.world.is_about_to_remove(at) {
            self.readings.see(cluster);
        }
        has_changed |= cluster.world.advance(&mut cluster.snapshot, at);
        let looks_far = self.pods.has_jobs() || self.readings.has_limits;
        let has_new_courses = self.timetable.advance(cluster, looks_far);
        if has_new_courses && !self.readings.is_needed {
            timetable::keep_budgets_of_courses(cluster);
        }
        has_changed || has_new_courses
    }

    fn next_plan(&mut self) -> Plan {
        let (at, cluster) = (self.cluster.instant(), &mut self.cluster);
        self.stopwatch.see(&mut cluster.snapshot, at);
        self.readings.keep(cluster, &mut self.pods);
        loop {
            let plan = plan(&cluster.snapshot, at);
            if !self.queues.show_more(&plan, cluster, &mut self.pods) {
                return plan;
            }
        }
    }

    fn apply(&mut self, plan: Plan, is_flapping: bool) {
        let (cluster, pods) = (&mut self.cluster, &mut self.pods);
        // As in the operator, every write brings another pass.
        let needs_another_pass = !plan.steps.is_empty() && !is_flapping;
        for step in plan.steps {
            match step.action {
                Action::Admit(admission) => pods.admit(cluster, admission),
                Action::Evict { pod, cause } if cause.is_preemption() => {
                    pods.evict(cluster, &pod, Outcome::Preempted);
                }
                Action::Evict { pod, .. } => pods.evict(cluster, &pod, Outcome::Reclaimed),
                Action::Suspend { job, .. } => pods.suspend(cluster, job),
                Action::Resume { ref job } => {
                    self.queues.join(task_of_job(job), cluster.now);
                    cluster.apply(step.action);
                }
                action => cluster.apply(action),
            }
        }
        let whole =
            |at: Timestamp| cluster.scenario.seconds(at) + i64::from(at.subsec_nanosecond() > 0);
        self.wake = if needs_another_pass {
            Some(cluster.now)
        } else {
            plan.wake.map(whole)
        };
    }

    fn finish(mut self) -> Log {
        // What ends with the range has finished.
        self.cluster.now = self.cluster.scenario.length();
        self.pods.advance(&mut self.cluster, |_| {});
        self.cluster.into_log()
    }
}
