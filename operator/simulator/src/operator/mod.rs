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
    Action, Lack, Learner, Plan, Snapshot, Wait, Warmth, check, plan,
    reversals::{Change, Reversals},
};

use self::{
    cluster::Cluster,
    pods::{Pods, task_of_job},
    queues::Queues,
    readings::Readings,
    timetable::Timetable,
};
use crate::{
    Error, Log, Outcome, Reversal, Scenario, Seconds, scenario::standing_nodes, workload::Workload,
};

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
    learner: Learner,
    /// When the latest plan asked to be looked at again.
    wake: Option<Seconds>,
    /// Whether the latest plan had to do with work outside class.
    is_contested: bool,
    /// Until then, each second in which a student comes gets a plan of its own.
    one_by_one_until: Seconds,
    takes_shortcuts: bool,
    /// Whether every course with a limit stays in view.
    watches_all: bool,
}

pub(crate) fn run(
    scenario: &Scenario,
    workload: &Workload<'_>,
    takes_shortcuts: bool,
) -> Result<Log, Error> {
    let mut simulation = Simulation::new(scenario, workload, takes_shortcuts);
    loop {
        simulation.settle()?;
        let next = simulation.next_event().unwrap_or(Seconds::MAX);
        if next >= scenario.length() {
            return Ok(simulation.finish());
        }
        simulation
            .readings
            .before_moving_to(next, &simulation.cluster);
        simulation.cluster.now = simulation.seat_together()?.unwrap_or(next);
    }
}

impl<'a> Simulation<'a> {
    fn new(scenario: &'a Scenario, workload: &'a Workload<'a>, takes_shortcuts: bool) -> Self {
        let cluster = Cluster::new(scenario, &workload.tasks);
        // A node that is always up is cut for the next class in view, however far off that is.
        let mut groups = scenario.pools.iter().flat_map(|pool| &pool.groups);
        let watches_all = !takes_shortcuts || groups.any(|it| standing_nodes(it) > 0);
        Self {
            pods: Pods::new(&workload.tasks),
            queues: Queues::new(&workload.tasks),
            timetable: Timetable::new(scenario, watches_all, takes_shortcuts),
            readings: Readings::new(&cluster, workload, !takes_shortcuts),
            learner: Learner::default(),
            wake: Some(cluster.now),
            is_contested: false,
            one_by_one_until: Seconds::MIN,
            takes_shortcuts,
            watches_all,
            cluster,
        }
    }

    fn next_event(&self) -> Option<Seconds> {
        let events = [self.pods.next_event(), self.next_event_but_arrivals()];
        events.into_iter().flatten().min()
    }

    fn next_event_but_arrivals(&self) -> Option<Seconds> {
        let events = [
            self.wake,
            (self.cluster.world.next_event()).map(|at| self.cluster.scenario.seconds(at)),
            self.pods.next_timer(),
            self.timetable.next_event(),
        ];
        events.into_iter().flatten().min()
    }

    /// Tries one plan for all the students who come before anything else happens. It stands only if
    /// it gives each a booked seat, or none as the budget is spent, and does nothing more: the second in
    /// which they came then decides only which booked seat each gets. Returns when the last of them comes.
    fn seat_together(&mut self) -> Result<Option<Seconds>, Error> {
        let is_calm = !self.is_contested && !self.pods.has_jobs();
        if !(self.takes_shortcuts && is_calm) || self.cluster.now < self.one_by_one_until {
            return Ok(None);
        }
        let until = self.next_event_but_arrivals().unwrap_or(Seconds::MAX);
        let (cluster, pods) = (&mut self.cluster, &mut self.pods);
        let Some(last) = pods.invite(cluster, until) else {
            return Ok(None);
        };
        self.readings.before_moving_to(last, cluster);
        let at = cluster.scenario.instant(last);
        let plan = plan(&cluster.snapshot, at);
        checked(&cluster.snapshot, at, &plan)?;
        // Usage has not been read since before they came, and more of it can lift any other refusal.
        let is_spent =
            |it: &Wait| matches!(it, Wait::Unpaid(it) if matches!(it.lack, Lack::Spent { .. }));
        let is_plain = !is_contested(&plan) && plan.waits.values().all(is_spent);
        let admissions = plan.steps.into_iter().map(|step| match step.action {
            Action::Admit(admission) => Some(admission),
            _ => None,
        });
        let admissions: Option<Vec<_>> = admissions.collect();
        if is_plain && admissions.is_some_and(|all| pods.welcome(cluster, all)) {
            self.wake = Some(last);
            return Ok(Some(last));
        }
        pods.recall(cluster);
        self.one_by_one_until = last;
        Ok(None)
    }

    /// Plans and applies until nothing more happens at this instant.
    fn settle(&mut self) -> Result<(), Error> {
        let (now, at) = (self.cluster.now, self.cluster.instant());
        let mut reversals = Reversals::default();
        for round in 1.. {
            let (pods, pulled) = (self.cluster.snapshot.pods.len(), self.pulled());
            let has_changed = self.move_world();
            if pods != self.cluster.snapshot.pods.len() {
                reversals = Reversals::default();
            }
            if has_changed || self.wake.is_some_and(|wake| wake <= now) {
                let plan = self.next_plan();
                checked(&self.cluster.snapshot, at, &plan)?;
                if round > MOST_ROUNDS {
                    let steps = format!("{:?}", &plan.steps[..plan.steps.len().min(5)]);
                    return Err(Error::NeverSettled { at, steps });
                }
                // A cached image is there at once, and its student needs no other node to be warmed.
                if self.pulled() > pulled && plan.admissions().next().is_some() {
                    reversals = Reversals::default();
                }
                let is_flapping = self.note_reversals(&plan, &mut reversals);
                let pods = self.cluster.snapshot.pods.len();
                let starts_a_job = plan.admissions().any(|it| !it.terms.contract.is_zero());
                self.apply(plan, is_flapping);
                // Here a pod that is stopped goes at once, and a job that is seated begins its contract.
                if pods != self.cluster.snapshot.pods.len() || starts_a_job {
                    reversals = Reversals::default();
                }
            }
            if self.next_event().is_none_or(|next| next > now) {
                break;
            }
        }
        Ok(())
    }

    fn pulled(&self) -> usize {
        let warmers = self.cluster.snapshot.warmers.iter();
        warmers.filter(|it| it.warmth == Warmth::Warm).count()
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
        let looks_far = self.looks_far();
        has_changed | self.timetable.advance(&mut self.cluster, looks_far)
    }

    /// What far classes commit against a limit matters only to work outside class.
    fn looks_far(&self) -> bool {
        let lingers = self.cluster.scenario.conditions.linger > 0.0;
        (self.pods.has_jobs() || !self.cluster.scenario.sessions.is_empty())
            || (self.readings.has_limits && (self.is_contested || self.watches_all || lingers))
    }

    fn next_plan(&mut self) -> Plan {
        let looks_far = self.looks_far();
        let (at, cluster) = (self.cluster.instant(), &mut self.cluster);
        self.learner.see(&mut cluster.snapshot, at);
        // What was just learnt can bring a class into view, which the operator would have had all along.
        self.timetable.advance(cluster, looks_far);
        self.readings.keep(cluster, &mut self.pods);
        loop {
            let plan = plan(&self.cluster.snapshot, at);
            if (self.queues).show_more(&plan, &mut self.cluster, &mut self.pods) {
                continue;
            }
            let looked_far = self.looks_far();
            self.is_contested = is_contested(&plan);
            if looked_far || !self.looks_far() {
                return plan;
            }
            self.timetable.advance(&mut self.cluster, true);
        }
    }

    fn apply(&mut self, plan: Plan, is_flapping: bool) {
        let (cluster, pods) = (&mut self.cluster, &mut self.pods);
        // As in the operator, every write brings another pass.
        let needs_another_pass = !plan.steps.is_empty() && !is_flapping;
        for step in plan.steps {
            match step.action {
                Action::Admit(admission) => pods.admit(cluster, &admission),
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
        self.readings.see(&self.cluster);
        // What ends with the range has finished.
        self.cluster.now = self.cluster.scenario.length();
        self.pods.advance(&mut self.cluster, |_| {});
        Log {
            ledger: self
                .readings
                .into_ledger(&self.cluster, &self.pods.finished),
            ..self.cluster.into_log()
        }
    }
}

fn checked(snapshot: &Snapshot, at: Timestamp, plan: &Plan) -> Result<(), Error> {
    let violations = check(snapshot, at, plan);
    if violations.is_empty() {
        Ok(())
    } else {
        Err(Error::PromiseBroken { at, violations })
    }
}

/// Whether any pod has or wants a seat that is not booked for it. One that its budget refuses does
/// not count, as it would be refused whatever else were in view.
fn is_contested(plan: &Plan) -> bool {
    (plan.waits.values()).any(|wait| !matches!(wait, Wait::Unpaid(_)))
        || (plan.actions()).any(|it| matches!(it, Action::Admit(it) if it.terms.class.is_none()))
}
