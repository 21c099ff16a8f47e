//! What a platform team would run without Schoolbell, given the benefit of the doubt.
//!
//! The three differ only in when a class's seats are set aside, and in whether nodes come and go.
//! None knows budgets, preempts or reclaims.

mod fleet;
mod line;

use std::collections::BTreeSet;

use jiff::SignedDuration;

use self::{
    fleet::{Berth, Fleet, Wish},
    line::Line,
};
use crate::{
    Conditions, Log, Outcome, Role, Scenario, Seconds,
    log::Recorder,
    workload::{ClassId, TaskId, Workload},
};

const CRON_LEAD: Seconds = 30 * 60;

pub(crate) fn reactive(scenario: &Scenario, workload: &Workload<'_>) -> Log {
    let fleet = Fleet::new(scenario, &scenario.conditions);
    Baseline::new(scenario, workload, fleet, None).run()
}

pub(crate) fn cron(scenario: &Scenario, workload: &Workload<'_>) -> Log {
    let fleet = Fleet::new(scenario, &scenario.conditions);
    Baseline::new(scenario, workload, fleet, Some(CRON_LEAD)).run()
}

/// A fleet that gets a node the instant it lacks one, and gives none back, grows to the peak. So a
/// rehearsal with every seat taken from the bell to the end of its class gives the fleet's size.
pub(crate) fn always_on(scenario: &Scenario, workload: &Workload<'_>) -> Log {
    let at_once = Conditions {
        boot: SignedDuration::ZERO,
        driver: SignedDuration::ZERO,
        pull: SignedDuration::ZERO,
        scale_down_delay: SignedDuration::from_secs(scenario.length()),
        ..scenario.conditions.clone()
    };
    let mut rehearsal = Baseline::new(scenario, workload, Fleet::new(scenario, &at_once), Some(0));
    let is_student = |task: TaskId| workload.tasks[task].class.is_some();
    (rehearsal.events)
        .retain(|(_, event)| !matches!(event, Event::Arrive(task) if is_student(*task)));
    let fleet = Fleet::new(scenario, &at_once).fixed_as(&rehearsal.run().nodes);
    Baseline::new(scenario, workload, fleet, Some(0)).run()
}

struct Baseline<'a> {
    workload: &'a Workload<'a>,
    end: Seconds,
    fleet: Fleet<'a>,
    line: Line<'a>,
    log: Recorder<'a>,
    events: BTreeSet<(Seconds, Event)>,
    /// By task, a berth for each pod.
    berths: Vec<Vec<Berth>>,
    /// Of the classes whose seats are set aside, by start.
    bookings: Vec<Booking>,
}

/// In the order in which they happen at one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Unbook(ClassId),
    End(TaskId),
    ClassEnds(TaskId),
    Start(TaskId),
    Book(ClassId),
    Arrive(TaskId),
}

struct Booking {
    class: ClassId,
    /// Seats for which there has been no room yet.
    lacking: u32,
    /// Seats that no student has taken.
    free: Vec<Berth>,
}

impl<'a> Baseline<'a> {
    /// `lead` is how long before its bell a class's seats are set aside, if they are.
    fn new(
        scenario: &'a Scenario,
        workload: &'a Workload<'a>,
        mut fleet: Fleet<'a>,
        lead: Option<Seconds>,
    ) -> Self {
        let mut events = BTreeSet::new();
        for (id, task) in workload.tasks.iter().enumerate() {
            events.insert((task.arrival, Event::Arrive(id)));
        }
        for (id, class) in workload.classes.iter().enumerate() {
            if let Some(lead) = lead.or(class.is_service.then_some(0)) {
                events.insert((class.span.start - lead, Event::Book(id)));
                events.insert((class.span.end, Event::Unbook(id)));
            }
        }
        let mut log = Recorder::new(&workload.tasks, scenario.length());
        fleet.stand_up(-CRON_LEAD, &mut log);
        Self {
            workload,
            end: scenario.length(),
            fleet,
            line: Line::new(&workload.tasks),
            log,
            events,
            berths: vec![Vec::new(); workload.tasks.len()],
            bookings: Vec::new(),
        }
    }

    fn run(mut self) -> Log {
        while let Some(now) = self.next_event().filter(|next| *next <= self.end) {
            while let Some(&(_, event)) = self.events.first().filter(|(at, _)| *at <= now) {
                self.events.pop_first();
                self.handle(event, now);
            }
            if now == self.end {
                break;
            }
            self.seat(now);
            // Stock that one pool gives back may be what another waits for.
            if self.fleet.scale_down(now, &mut self.log) {
                self.seat(now);
            }
        }
        self.log.finish()
    }

    fn next_event(&self) -> Option<Seconds> {
        let own = self.events.first().map(|(at, _)| *at);
        own.into_iter().chain(self.fleet.next_removal()).min()
    }

    fn handle(&mut self, event: Event, now: Seconds) {
        let (tasks, classes) = (&self.workload.tasks, &self.workload.classes);
        match event {
            Event::Book(class) => {
                self.bookings.push(Booking {
                    class,
                    lacking: classes[class].seats,
                    free: Vec::new(),
                });
            }
            Event::Unbook(class) => {
                let over = self.bookings.extract_if(.., |it| it.class == class);
                self.fleet.vacate(over.flat_map(|it| it.free), now);
            }
            Event::Arrive(task) => {
                self.line.join(task);
                let gives_up = match tasks[task].role {
                    Role::Student { class_ends, .. } => class_ends,
                    Role::Homework { duration, .. } => now + duration,
                    Role::Job { .. } => return,
                };
                self.events.insert((gives_up, Event::ClassEnds(task)));
            }
            // Its class may have ended first, or the range.
            Event::Start(task) if self.berths[task].is_empty() || now == self.end => {}
            Event::Start(task) => {
                let (gpus, nodes) = self.fleet.describe(&self.berths[task], &mut self.log);
                let done_at = self.log.start(task, now, gpus, nodes);
                let end = match tasks[task].role {
                    Role::Student { leaves, .. } => leaves,
                    Role::Homework { .. } | Role::Job { .. } => done_at,
                };
                self.events.insert((end, Event::End(task)));
            }
            Event::ClassEnds(task) if self.log.is_running(task) => {}
            Event::ClassEnds(task) | Event::End(task) => {
                self.line.leave(task);
                self.log.stop(task, now, Outcome::Finished);
                self.fleet
                    .vacate(std::mem::take(&mut self.berths[task]), now);
            }
        }
    }

    fn seat(&mut self, now: Seconds) {
        for booking in &mut self.bookings {
            let class = &self.workload.classes[booking.class];
            let wish = Wish {
                need: class.need,
                span: class.span.start.max(now)..class.span.end,
            };
            while booking.lacking > 0
                && let Some(berths) = self.fleet.place(&wish, &[1], now, &mut self.log)
            {
                booking.lacking -= 1;
                booking.free.extend(berths);
            }
        }
        let mut line = std::mem::replace(&mut self.line, Line::new(&[]));
        line.serve(|task| {
            let Some(berths) = self.find_berths(task, now) else {
                return false;
            };
            let start = berths.iter().map(|it| it.ready_at).fold(now, Seconds::max);
            self.events.insert((start, Event::Start(task)));
            self.berths[task] = berths;
            true
        });
        self.line = line;
    }

    fn find_berths(&mut self, task: TaskId, now: Seconds) -> Option<Vec<Berth>> {
        let task = &self.workload.tasks[task];
        let end = match task.role {
            Role::Student { class_ends, .. } => class_ends,
            Role::Homework { duration, .. } | Role::Job { duration, .. } => now + duration,
        };
        let wish = Wish {
            need: task.need,
            span: now..end,
        };
        let Some(own) = self
            .bookings
            .iter()
            .position(|it| Some(it.class) == task.class)
        else {
            return self.fleet.place(&wish, &task.pods, now, &mut self.log);
        };
        let free = &mut self.bookings[own].free;
        if let Some(soonest) = (0..free.len()).min_by_key(|it| free[*it].ready_at) {
            return Some(vec![free.remove(soonest)]);
        }
        // Nodes have run out, and a seat that another class has left empty is anyone's.
        let lender = self.bookings.iter_mut().find(|it| {
            let need = self.workload.classes[it.class].need;
            !it.free.is_empty()
                && need.pool.name == task.need.pool.name
                && need.profile.cut == task.need.profile.cut
        })?;
        lender.lacking += 1;
        self.fleet.vacate(lender.free.pop(), now);
        let berths = self.fleet.place(&wish, &task.pods, now, &mut self.log)?;
        self.bookings[own].lacking -= 1;
        Some(berths)
    }
}
