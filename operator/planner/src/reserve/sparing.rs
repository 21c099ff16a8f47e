//! Moves a class's seats off notebooks and jobs: to free seats, or else to work with less claim to its own.
//!
//! Each move lowers the toll, so none is undone.

use jiff::SignedDuration;

use super::seating::{Seating, bookings_on};
use crate::{
    demand::{Class, ClassBooking, Stage},
    model::Scaling,
    timeline::{
        Holder, MachineId, Readiness, Reservation, Supply, TakesBack, Timeline, Toll, View, Want,
        overlap,
    },
};

impl<'a> Seating<'a> {
    /// Other bookings for the classes that have any, if those would end less work.
    pub fn gentler_bookings(&self, classes: &'a [Class<'a>]) -> Option<Vec<ClassBooking>> {
        let moved = self.sparing(classes.iter().filter(|it| it.is_active()))?;
        Some(bookings_on(&moved, &self.choices))
    }

    /// A warning may be due before a class's warm-up, and so before it has a booking.
    pub fn spare_notebooks_of_later_classes(&mut self, classes: &'a [Class<'a>]) {
        let inventory = self.timeline.inventory;
        let later = classes
            .iter()
            .filter(|it| !it.is_active() && it.is_near(inventory.pool, inventory.clock));
        if let Some(moved) = self.sparing(later) {
            self.timeline = moved;
        }
    }

    fn sparing(&self, classes: impl Iterator<Item = &'a Class<'a>>) -> Option<Timeline<'a>> {
        let nodes: Vec<_> = self.timeline.contested().collect();
        nodes.first()?;
        let mut moved = None;
        for class in classes {
            let seats = Mover {
                class,
                want: self.want(class),
            };
            while let Some(better) = seats.step(moved.as_ref().unwrap_or(&self.timeline), &nodes) {
                moved = Some(better);
            }
        }
        moved
    }
}

struct Mover<'a> {
    class: &'a Class<'a>,
    /// One seat.
    want: Want<'a>,
}

impl<'a> Mover<'a> {
    /// `nodes` are the contested ones.
    fn step(&self, timeline: &Timeline<'a>, nodes: &[MachineId]) -> Option<Timeline<'a>> {
        let is_ours = |it: &Reservation<'_>| it.is_booking() && it.is_of(self.class);
        let booked = nodes
            .iter()
            .map(|&id| (id, timeline.machine(id).seats_of(is_ours) / self.want.unit));
        let tolls = (booked.filter(|(_, seats)| *seats > 0))
            .map(|(id, seats)| (timeline.toll(id, self.later(), None), id, seats));
        let mut sources: Vec<_> = tolls.filter(|it| it.0 > Toll::default()).collect();
        sources.first()?;
        sources.sort_unstable();
        let all = timeline.machines().map(|(id, _)| id);
        let roomy: Vec<_> = all
            .filter(|id| timeline.fits(*id, &self.want, self.view(timeline)))
            .collect();
        let mut moves = (sources.iter().rev().take_while(|_| !roomy.is_empty()))
            // Where the node is to be cut anew, nobody is spared unless all its seats move.
            .flat_map(|&(_, id, seats)| {
                [(id, 1), (id, seats)]
                    .into_iter()
                    .take(if seats > 1 { 2 } else { 1 })
            });
        moves.find_map(|it| self.moved(timeline, it, &roomy))
    }

    fn later(&self) -> Option<&'a Class<'a>> {
        Some(self.class).filter(|it| !it.is_active())
    }

    fn view(&self, timeline: &Timeline<'a>) -> View {
        let view = View::taking_back(TakesBack::InTime, timeline.inventory.pool.timing.switch());
        view.ending_notebooks(!self.class.is_past_no_shows)
    }

    /// The timeline with so many seats moved off a node, if the toll is then less.
    fn moved(
        &self,
        before: &Timeline<'a>,
        (source, count): (MachineId, u32),
        roomy: &[MachineId],
    ) -> Option<Timeline<'a>> {
        let mut timeline = before.clone();
        let (class, machine, holder) = (
            self.class,
            before.machine(source),
            Holder::of_booking(self.class),
        );
        let left = timeline.unbook(source, class) / self.want.unit - count;
        if left > 0 {
            timeline.reserve(source, &machine.fitted(&self.want), left, holder);
        }
        let mut gain =
            before.toll(source, self.later(), None) - timeline.toll(source, self.later(), None);
        // Most students leave with their class, so no node is rented in case they do not. A job can move.
        let displaced = before.displaced(source);
        let may_rent = !displaced.is_empty()
            && displaced
                .iter()
                .all(|it| !before.notebooks()[it.notebook].is_packing_up);
        let zone = class
            .zone_named(machine.zone())
            .map(|it| &class.zones[it].zone.placement);
        let want = self.want.confined_to(zone, before.inventory);
        let from = (may_rent, before.readiness(source, &machine.fitted(&want)));
        for _ in 0..count {
            let all =
                (roomy.iter().copied()).chain(before.machines().len()..timeline.machines().len());
            let others = all.filter(|id| *id != source && gain > Toll::default());
            let (toll, _, id) = others
                .filter_map(|id| self.offer(&timeline, id, &want, from))
                .min()?;
            timeline.reserve(id, &timeline.machine(id).fitted(&want), 1, holder);
            gain = gain - toll;
        }
        (gain > Toll::default()).then_some(timeline)
    }

    /// What one more seat on the machine would add to the toll, if it can be ready by the bell.
    fn offer(
        &self,
        timeline: &Timeline<'a>,
        id: MachineId,
        want: &Want<'a>,
        (may_rent, of_source): (bool, Readiness),
    ) -> Option<(Toll, impl Ord + use<>, MachineId)> {
        let (class, machine) = (self.class, timeline.machine(id));
        let (pool, clock, info) = (
            timeline.inventory.pool,
            timeline.inventory.clock,
            machine.info,
        );
        let want = &machine.fitted(want);
        timeline.room(id, want, self.view(timeline)).ok()?;
        // A later class may yet sit elsewhere, so no booking follows it.
        let keeps_it = |it: &Reservation<'_>| {
            it.class
                .is_some_and(|it| it.is_active() || !class.is_active())
                && overlap(&it.span, &want.span)
        };
        let is_there_anyway =
            info.group.scaling == Scaling::Fixed || machine.reservations.iter().any(keeps_it);
        let readiness = timeline.readiness(id, want);
        let (bell, images) = (class.window.start, &class.course.images);
        let has_time = |lead: SignedDuration| {
            let last_moment = (bell - lead).max(class.warm_from + pool.timing.answer());
            let cut_by = match readiness {
                Readiness::Open => bell,
                _ => bell - pool.timing.switch(),
            };
            !clock.reached(last_moment.min(cut_by))
        };
        let toll =
            || timeline.toll(id, self.later(), Some(want)) - timeline.toll(id, self.later(), None);
        // A seat that ends nobody needs only the time for a pull. After the bell, any that is no less ready will do.
        let is_worth_a_pull = || {
            let is_no_worse = class.stage == Stage::Running && readiness <= of_source;
            readiness == Readiness::Open
                && (is_no_worse || has_time(pool.time_to_warm(info.group, images)))
                && toll() == Toll::default()
        };
        let will_do = match readiness {
            Readiness::Ready => may_rent || is_there_anyway || class.is_near(pool, clock),
            _ if timeline.supply(id, want) == Supply::Scarce
                || timeline.why_not_coming(id, want).is_some() =>
            {
                false
            }
            _ => {
                (may_rent || is_there_anyway)
                    && (has_time(pool.time_to_move(info.group, images)) || is_worth_a_pull())
            }
        };
        will_do.then(|| (toll(), (!is_there_anyway, readiness, info.preference), id))
    }
}
