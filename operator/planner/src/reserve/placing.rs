//! Gives each class its seats, in order of right, and each waiting student one of them.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    mem,
    ops::Range,
};

use jiff::SignedDuration;

use super::{
    search::Search,
    seating::{Choice, Seating, Student},
};
use crate::{
    demand::{Class, ClassBooking, ClassId},
    model::{Pod, Scaling},
    timeline::{
        Assignment, Holder, MachineId, Outlook, Readiness, Reservation, TakesBack, Timeline, View,
        Want, fit,
    },
};

/// A booking holds for as long as its seats can be had in time.
const AS_BOOKED: View = View::taking_back(TakesBack::InTime, SignedDuration::ZERO);

/// `cohorts` are the runs of `classes` that begin together.
pub(crate) fn reserve<'a>(
    occupied: &Timeline<'a>,
    (classes, cohorts): (&'a [Class<'a>], &[Range<ClassId>]),
    bookings: &[ClassBooking],
    choices: Vec<Choice<'a>>,
) -> Seating<'a> {
    let mut placer = Placer {
        timeline: occupied.clone(),
        search: Search::default(),
        students: Vec::new(),
    };
    // With every class's recorded seats in place first, a newcomer cannot take another's warm ones.
    let carried =
        |it: &'a Class<'a>| placer.carry_over(it, &bookings[it.booked_as], choices[it.id]);
    let mut all: Vec<Progress<'a, '_>> = classes.iter().map(carried).collect();
    for cohort in cohorts {
        let cohort = &mut all[cohort.clone()];
        placer.search = Search::default();
        cohort.iter_mut().for_each(|class| placer.close_up(class));
        placer.fill(cohort, false);
        // Each goes on asking for just what it lacks.
        for class in cohort.iter_mut() {
            class.waiting.extend(mem::take(&mut class.unseated));
        }
        placer.fill(cohort, true);
        for class in cohort {
            placer.finish(class);
        }
    }
    Seating::of(placer.timeline, choices, placer.students)
}

struct Placer<'a> {
    timeline: Timeline<'a>,
    search: Search<'a>,
    students: Vec<Student<'a>>,
}

/// How far one class has got.
struct Progress<'a, 'b> {
    class: &'a Class<'a>,
    choice: Choice<'a>,
    booking: &'b ClassBooking,
    /// One seat.
    want: Want<'a>,
    waiting: VecDeque<&'a Pod>,
    unseated: Vec<&'a Pod>,
    /// The nodes on which its booking holds, in the order that students fill them.
    kept: Vec<(Readiness, MachineId)>,
    /// Other nodes that are ready for it, once a student has needed one.
    ready: Option<Vec<MachineId>>,
    /// Where its latest seat was found.
    latest: Option<(MachineId, View)>,
    /// Seats that its students have or wait on.
    claimed: u32,
    /// Seats that no student has come for.
    booked: u32,
}

impl<'a> Placer<'a> {
    fn carry_over<'b>(
        &mut self,
        class: &'a Class<'a>,
        booking: &'b ClassBooking,
        choice: Choice<'a>,
    ) -> Progress<'a, 'b> {
        let mut it = Progress {
            class,
            choice,
            booking,
            want: Want::in_class(class, choice.profile, self.timeline.inventory),
            waiting: class.waiting.iter().copied().collect(),
            unseated: Vec::new(),
            kept: Vec::new(),
            ready: None,
            latest: None,
            claimed: class.taken,
            booked: 0,
        };
        let needed = class.waiting.iter().map(|pod| pod.gpus).sum::<u32>() + class.spare;
        if choice.is_released || !class.is_active() || needed == 0 {
            return it;
        }
        // If it now needs fewer seats, it keeps those on nodes that are in use anyway.
        let mut nodes = booking.nodes.clone();
        nodes.sort_by_cached_key(|&(id, seats)| {
            let machine = self.timeline.machine(id);
            let record = machine.info.node.and_then(|node| node.record.as_ref());
            let is_shared = record.is_some_and(|it| it.bookings.len() > 1);
            let in_use = machine.seats_of(|it| it.is_present() && it.outlook == Outlook::Staying);
            Reverse((in_use, is_shared && class.wanted() < class.seats, seats))
        });
        for (id, recorded) in nodes {
            let is_ours =
                |it: &Reservation<'_>| it.class.is_some_and(|it| it.booked_as == class.booked_as);
            let unclaimed = recorded.saturating_sub(self.timeline.machine(id).seats_of(is_ours));
            let most = unclaimed.min(needed - it.booked);
            if self.book(&mut it, id, AS_BOOKED, most) {
                it.kept.push((Readiness::Ready, id));
            }
        }
        if !class.waiting.is_empty() {
            for (readiness, id) in &mut it.kept {
                *readiness = self
                    .timeline
                    .readiness(*id, &self.timeline.machine(*id).fitted(&it.want));
            }
            it.kept.sort_by_key(|(readiness, _)| *readiness);
        }
        it
    }

    /// Gives up each rented node that only has free seats of the class, if those fit on its other nodes.
    fn close_up(&mut self, it: &mut Progress<'a, '_>) {
        let gently = View::of(
            Outlook::Staying,
            self.timeline.inventory.pool.timing.switch(),
        );
        while let Some(&(_, last)) = it.kept.last() {
            let (timeline, machine) = (&self.timeline, self.timeline.machine(last));
            let is_ours = |other: &Reservation<'_>| other.is_booking() && other.is_of(it.class);
            if machine.info.group.scaling == Scaling::Fixed || !machine.live().all(is_ours) {
                return;
            }
            let others = it
                .booking
                .nodes
                .iter()
                .map(|(id, _)| *id)
                .filter(|id| *id != last);
            let gaps =
                others.filter_map(|id| Some((id, timeline.room(id, &it.want, gently).ok()?)));
            let is_ready = |id| timeline.readiness(id, &it.want) == Readiness::Ready;
            let gaps: Vec<_> = gaps
                .filter(|(id, _)| timeline.machine(*id).is_live() && is_ready(*id))
                .collect();
            if gaps.iter().map(|(_, room)| room).sum::<u32>() < machine.seats_of(is_ours) {
                return;
            }
            let booked = it.booked;
            self.unbook(it, last);
            it.kept.pop();
            for (id, _) in gaps {
                if self.book(it, id, gently, booked - it.booked)
                    && it.kept.iter().all(|it| it.1 != id)
                {
                    it.kept.insert(0, (Readiness::Ready, id));
                }
            }
        }
    }

    /// Classes that take turns get one seat at a time, the worst off first.
    fn fill(&mut self, cohort: &mut [Progress<'a, '_>], is_last_resort: bool) {
        let level = |it: &Progress<'_, '_>| {
            (it.choice.weight.unwrap_or(0.0) * f64::from(it.claimed + it.booked)).to_bits()
        };
        let mut turns: BinaryHeap<_> = cohort.iter().map(level).zip(0..).map(Reverse).collect();
        while let Some(Reverse((_, place))) = turns.pop() {
            let it = &mut cohort[place];
            let has_more = match it.waiting.pop_front() {
                Some(pod) => {
                    let seat = self.seat(it, pod, is_last_resort);
                    it.unseated.extend(seat.is_none().then_some(pod));
                    true
                }
                None => self.book_more(it, is_last_resort),
            };
            turns.extend(has_more.then(|| Reverse((level(it), place))));
        }
    }

    fn book_more(&mut self, it: &mut Progress<'a, '_>, is_last_resort: bool) -> bool {
        let missing = it.class.spare.saturating_sub(it.booked);
        let most = it.choice.weight.map_or(missing, |_| missing.min(1));
        if missing == 0 {
            return false;
        }
        if it
            .latest
            .is_some_and(|(id, view)| self.book(it, id, view, most))
        {
            return true;
        }
        let (asker, with) = ((it.class, &it.want), (&it.choice, it.booking));
        it.latest = self
            .search
            .find(&self.timeline, asker, with, is_last_resort);
        it.latest
            .is_some_and(|(id, view)| self.book(it, id, view, most))
    }

    /// Returns whether any seat was booked.
    fn book(&mut self, it: &mut Progress<'a, '_>, id: MachineId, view: View, most: u32) -> bool {
        let want = self.timeline.machine(id).fitted(&it.want);
        let room = || self.timeline.room(id, &want, view).unwrap_or(0);
        let seats = if most == 0 { 0 } else { most.min(room()) };
        if seats > 0 {
            let holder = if it.class.is_active() {
                Holder::Booked
            } else {
                Holder::Foreseen
            };
            self.timeline.reserve(id, &want, seats, holder);
            it.booked += seats;
        }
        seats > 0
    }

    fn unbook(&mut self, it: &mut Progress<'a, '_>, id: MachineId) -> u32 {
        let seats = self.timeline.unbook(id, it.class);
        it.booked -= seats;
        seats
    }

    /// A seat to be had at once comes first, then one of the class's, then any.
    fn seat(
        &mut self,
        it: &mut Progress<'a, '_>,
        pod: &'a Pod,
        is_last_resort: bool,
    ) -> Option<()> {
        let want = self.want_of(it, pod);
        // A student who is early has a right to a seat only from the bell.
        let from_bell = want.starting_at(it.want.span.start);
        let at_once = View::of(Outlook::Terminating, SignedDuration::ZERO);
        let found = (self
            .own_seat(it, &want, at_once, Readiness::Ready)
            .map(|id| (id, &want)))
        .or_else(|| Some((self.other_ready_seat(it, &want)?, &want)))
        .or_else(|| {
            Some((
                self.own_seat(it, &from_bell, AS_BOOKED, Readiness::New)?,
                &from_bell,
            ))
        })
        .or_else(|| {
            let (asker, with) = ((it.class, &from_bell), (&it.choice, it.booking));
            Some((
                self.search
                    .find(&self.timeline, asker, with, is_last_resort)?
                    .0,
                &from_bell,
            ))
        });
        let (id, want) = found?;
        let booked = self.unbook(it, id);
        let seat = Assignment::on(id, self.timeline.machine(id).fitted(want));
        let delay = seat.delay(pod, &self.timeline);
        seat.reserve(&mut self.timeline, delay.is_some());
        it.claimed += pod.gpus;
        if !self.book(it, id, AS_BOOKED, booked.saturating_sub(pod.gpus)) {
            it.kept.retain(|(_, other)| *other != id);
        }
        let (want, seat) = (want.clone(), Some((seat, delay)));
        self.students.push(Student { pod, want, seat });
        Some(())
    }

    fn want_of(&self, it: &Progress<'a, '_>, pod: &'a Pod) -> Want<'a> {
        Want {
            class: Some(it.class),
            scarce: it.want.scarce,
            ..Want::of(
                pod,
                it.want.profile,
                it.want.span.end,
                self.timeline.inventory,
            )
        }
    }

    fn own_seat(
        &self,
        it: &Progress<'a, '_>,
        want: &Want<'a>,
        view: View,
        within: Readiness,
    ) -> Option<MachineId> {
        let near = it
            .kept
            .iter()
            .take_while(|(readiness, _)| *readiness <= within);
        near.map(|(_, id)| *id).find(|id| {
            let machine = self.timeline.machine(*id);
            let end_of = |other: &Reservation<'_>| {
                let is_ours = other.is_booking() && other.is_of(it.class);
                view.end_of(other, want, self.timeline.gangs())
                    .filter(|_| !is_ours)
            };
            fit(machine, &machine.fitted(want), view.gap, end_of).is_ok()
        })
    }

    fn other_ready_seat(&self, it: &mut Progress<'a, '_>, want: &Want<'a>) -> Option<MachineId> {
        let timeline = &self.timeline;
        let view = View::of(
            Outlook::Terminating,
            timeline.inventory.pool.timing.switch(),
        );
        let fitted = |id| timeline.machine(id).fitted(want);
        let ready = it.ready.get_or_insert_with(|| {
            let nodes = 0..timeline.inventory.nodes.len();
            let is_ready =
                |id: &MachineId| timeline.readiness(*id, &fitted(*id)) == Readiness::Ready;
            let mut ready: Vec<_> = nodes.filter(is_ready).collect();
            ready.sort_by_cached_key(|id| {
                Reverse(timeline.machine(*id).seats_of(Reservation::is_live))
            });
            ready
        });
        ready
            .iter()
            .copied()
            .find(|id| timeline.room(*id, &fitted(*id), view).is_ok())
    }

    /// Gives up the seats of students who have sat elsewhere, and notes those who have none.
    fn finish(&mut self, it: &mut Progress<'a, '_>) {
        while it.booked > it.class.spare
            && let Some((_, id)) = it.kept.pop()
        {
            self.unbook(it, id);
            self.book(it, id, AS_BOOKED, it.class.spare.saturating_sub(it.booked));
        }
        for &pod in &it.unseated {
            let want = self.want_of(it, pod);
            self.students.push(Student {
                pod,
                want,
                seat: None,
            });
        }
    }
}
