//! Books the seats of one class.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::{
    count::Count,
    search::{Search, Time, time_left},
    seating::{Choice, Student},
};
use crate::{
    demand::{Class, ClassBooking},
    model::{Profile, Scaling},
    timeline::{
        Holder, Machine, MachineId, Outlook, Readiness, Reservation, TakesBack, Timeline, View,
        Want,
    },
};

pub(super) struct Booker<'a, 'b> {
    pub class: &'a Class<'a>,
    pub choice: Choice<'a>,
    pub booking: &'b ClassBooking,
    /// One seat.
    pub want: Want<'a>,
    pub students: Vec<Student<'a>>,
    /// The nodes on which its booking holds, in the order that students fill them.
    pub kept: Vec<(Readiness, MachineId)>,
    /// All the nodes that are ready for it, once a student has needed another.
    pub ready: Option<Vec<MachineId>>,
    /// Seats that its students have or wait on.
    pub claimed: u32,
    /// Seats that no student has come for.
    booked: Count,
    /// As many as there are to be of those.
    spare: Count,
    /// Where its latest seat was found.
    latest: Option<(MachineId, View)>,
}

impl<'a, 'b> Booker<'a, 'b> {
    pub fn new(
        class: &'a Class<'a>,
        choice: Choice<'a>,
        booking: &'b ClassBooking,
        timeline: &Timeline<'a>,
    ) -> Self {
        let want = Want::in_class(class, choice.profile, timeline.inventory);
        let student = |&pod| Student {
            pod,
            want: want.for_student(pod, timeline.inventory),
            seat: None,
        };
        Self {
            class,
            choice,
            booking,
            students: class.waiting.iter().map(student).collect(),
            want,
            kept: Vec::new(),
            ready: None,
            claimed: class.taken,
            booked: Count::none(class),
            spare: Count::spare(class),
            latest: None,
        }
    }

    /// How well off it is among those with whom it takes turns. Positive floats sort as their bits do.
    pub fn level(&self) -> u64 {
        let density = |it: &Profile| f64::from(it.cut.sharers().unwrap_or(1));
        let size = density(self.class.profile) / density(self.choice.profile);
        let seats = size * f64::from(self.claimed + self.booked.all);
        (self.choice.weight.unwrap_or(0.0) * seats).to_bits()
    }

    /// A booking holds for as long as its seats can be had in time. No notebook is ended for a mere margin.
    pub fn as_booked(&self) -> View {
        let is_awaited = !self.class.is_past_no_shows || !self.students.is_empty();
        View::taking_back(TakesBack::InTime, SignedDuration::ZERO).ending_notebooks(is_awaited)
    }

    pub fn carry_over(&mut self, timeline: &mut Timeline<'a>) {
        let class = self.class;
        if self.choice.is_released
            || !class.is_active()
            || (class.spare == 0 && class.waiting.is_empty())
        {
            return;
        }
        let needed = Count::unseated(class);
        // If it now needs fewer seats, it keeps those on nodes that are in use anyway.
        let mut nodes = self.booking.nodes.clone();
        nodes.sort_by_cached_key(|&(id, seats)| {
            let machine = timeline.machine(id);
            let record = machine.info.node.and_then(|node| node.record.as_ref());
            let is_shared = record.is_some_and(|it| it.bookings.len() > 1);
            let in_use = machine.seats_of(|it| it.is_present() && it.outlook == Outlook::Staying);
            Reverse((in_use, is_shared && class.wanted() < class.seats, seats))
        });
        let is_ours = |it: &Class<'_>| it.booked_as == class.booked_as;
        for (id, recorded) in nodes {
            let machine = timeline.machine(id);
            let taken = machine.seats_of(|it| it.class.is_some_and(is_ours));
            let most = recorded
                .saturating_sub(taken)
                .min(self.booked.lack(self.zone_of(machine), &needed));
            let readiness = (most > 0 && !self.students.is_empty())
                .then(|| timeline.readiness(id, &machine.fitted(&self.want)));
            if self.book(timeline, (id, self.as_booked()), most) {
                self.kept.push((readiness.unwrap_or(Readiness::Ready), id));
            }
        }
        self.kept.sort_by_key(|(readiness, _)| *readiness);
    }

    /// Gives up each rented node that has only its free seats, if those fit on its other nodes.
    pub fn close_up(&mut self, timeline: &mut Timeline<'a>) {
        let gently = View::of(Outlook::Staying, timeline.inventory.pool.timing.switch());
        while let Some((place, gaps)) = self.node_to_give_up(timeline, gently) {
            let (booked, (_, node)) = (self.booked.all, self.kept.remove(place));
            self.unbook(timeline, node);
            for id in gaps {
                if self.book(timeline, (id, gently), booked - self.booked.all) {
                    let readiness = timeline.readiness(id, &self.want);
                    self.kept.insert(0, (readiness, id));
                }
            }
        }
    }

    /// Its place in `kept`, and the nodes that have room for its seats.
    fn node_to_give_up(
        &self,
        timeline: &Timeline<'a>,
        view: View,
    ) -> Option<(usize, Vec<MachineId>)> {
        let is_ours = |it: &Reservation<'_>| it.is_booking() && it.is_of(self.class);
        let could_go = |&(_, id): &(Readiness, MachineId)| {
            let machine = timeline.machine(id);
            machine.info.group.scaling != Scaling::Fixed && machine.live().all(is_ours)
        };
        let all = self.kept.iter().enumerate().rev();
        let mut candidates = all.filter(|(_, it)| could_go(it)).peekable();
        candidates.peek()?;
        let gap = |&(id, _): &(MachineId, u32)| {
            let is_kept = timeline.machine(id).is_live() && timeline.notebooks_on(id).is_empty();
            let room = is_kept.then(|| timeline.room(id, &self.want, view).ok())??;
            Some((id, room * self.want.unit))
        };
        let gaps: Vec<_> = self.booking.nodes.iter().filter_map(gap).collect();
        candidates.find_map(|(place, &(_, node))| {
            let machine = timeline.machine(node);
            let usable = gaps.iter().filter(|&&(id, _)| {
                id != node
                    && self.zone_of(timeline.machine(id)) == self.zone_of(machine)
                    && (timeline.readiness(id, &self.want) <= timeline.readiness(node, &self.want)
                        || time_left(self.class, timeline.inventory) == Time::Ample)
            });
            let room: u32 = usable.clone().map(|(_, room)| room).sum();
            (room >= machine.seats_of(is_ours).max(1))
                .then(|| (place, usable.map(|it| it.0).collect()))
        })
    }

    /// It fills one machine before it looks for the next.
    pub fn find(
        &mut self,
        (want, may_end_notebooks): (&Want<'a>, bool),
        timeline: &Timeline<'a>,
        search: &mut Search<'a>,
    ) -> Option<(MachineId, View)> {
        let has_room = |&(id, view): &(_, View)| {
            view.ends_notebooks <= may_end_notebooks && timeline.fits(id, want, view)
        };
        let next = || {
            search.find(
                timeline,
                (want, may_end_notebooks),
                &self.choice,
                self.booking,
            )
        };
        self.latest = self.latest.filter(has_room).or_else(next);
        self.latest
    }

    /// Returns whether it lacked a seat, and got one.
    pub fn book_more(&mut self, timeline: &mut Timeline<'a>, search: &mut Search<'a>) -> bool {
        let zones = self.booked.lacking_zones(&self.spare).into_iter().map(Some);
        zones.chain([None]).any(|zone| {
            let missing = self.booked.lack(zone, &self.spare);
            let most = self
                .choice
                .weight
                .map_or(missing, |_| missing.min(self.want.unit));
            if most < self.want.unit {
                return false;
            }
            let want = match zone.map(|it| &self.class.zones[it].zone.placement) {
                Some(placement) => self.want.confined_to(Some(placement), timeline.inventory),
                None => self.want.clone(),
            };
            let found = self.find((&want, !self.class.is_past_no_shows), timeline, search);
            found.is_some_and(|at| self.book_as(timeline, (&want, zone), at, most))
        })
    }

    /// Returns whether any seat was booked.
    pub fn book(&mut self, timeline: &mut Timeline<'a>, at: (MachineId, View), most: u32) -> bool {
        most >= self.want.unit && self.book_as(timeline, (&self.want.clone(), None), at, most)
    }

    fn book_as(
        &mut self,
        timeline: &mut Timeline<'a>,
        (want, zone): (&Want<'a>, Option<usize>),
        (id, view): (MachineId, View),
        most: u32,
    ) -> bool {
        let want = timeline.machine(id).fitted(want);
        let Ok(room) = timeline.room(id, &want, view) else {
            return false;
        };
        let units = (most / want.unit).min(room);
        timeline.reserve(id, &want, units, Holder::of_booking(self.class));
        let seats = units * want.unit;
        (self.booked).add(zone.or_else(|| self.zone_of(timeline.machine(id))), seats);
        true
    }

    /// Returns how many seats that frees.
    pub fn unbook(&mut self, timeline: &mut Timeline<'a>, id: MachineId) -> u32 {
        let seats = timeline.unbook(id, self.class);
        self.booked
            .remove(self.zone_of(timeline.machine(id)), seats);
        seats
    }

    /// Gives up the seats of students who have sat elsewhere.
    pub fn trim(&mut self, timeline: &mut Timeline<'a>) {
        while self.booked.exceeds(&self.spare)
            && let Some((_, id)) = self.kept.pop()
        {
            self.unbook(timeline, id);
            let missing = self
                .booked
                .lack(self.zone_of(timeline.machine(id)), &self.spare);
            self.book(timeline, (id, self.as_booked()), missing);
        }
    }

    /// Whether a student who can sit anywhere would leave enough for those who cannot.
    pub fn can_spare(&self, machine: &Machine<'_>) -> bool {
        self.booked.can_spare(self.zone_of(machine), &self.spare)
    }

    /// A place in the class's `zones`, if it lacks seats there.
    pub fn lacking_zone(&self) -> Option<usize> {
        self.booked.lacking_zones(&self.spare).first().copied()
    }

    fn zone_of(&self, machine: &Machine<'_>) -> Option<usize> {
        self.class.zones.first()?;
        self.class.zone_named(machine.zone())
    }
}
