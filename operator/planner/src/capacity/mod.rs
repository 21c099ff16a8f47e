//! Decides how many seats each class gets, in which node groups and how densely.
//!
//! With enough GPUs there is nothing to decide. Otherwise classes stop going round notebooks, and leave a group
//! to those that can sit nowhere else, then they are packed, and what is still short is divided. Each step is tried by
//! reserving seats on a copy of the timeline.
//!
//! The outcome is a fixed point: seating the classes again from its bookings changes none of them.
//! A booking moves only for an outcome that is strictly fairer, or as fair and gentler on notebooks, so no two passes can disagree.

mod fairness;
mod needed;
mod shortage;

use self::{fairness::Fairness, shortage::Shortage};
use crate::{
    demand::{Class, ClassBooking, Demand, Stage},
    quota::Quotas,
    reserve::{Avoided, Choice, Seating, reserve},
    timeline::{Timeline, preempt_for_classes},
};

/// Bookings come to rest in two rounds, or three where sections share a bell.
const MOST_ROUNDS: usize = 8;

pub(crate) fn seat_classes<'a>(
    occupied: &Timeline<'a>,
    demand: &'a Demand<'a>,
    quotas: &Quotas<'_>,
) -> Seating<'a> {
    let classes = &demand.classes[..];
    let fairness = &Fairness::of(classes, quotas);
    let needed = needed::by_others(demand, occupied.inventory);
    let seat = |bookings: &[ClassBooking], released: &[bool]| {
        let in_cohorts = (classes, &fairness.cohorts[..]);
        let attempt = |choices| reserve(occupied.clone(), in_cohorts, bookings, choices);
        let choice = |it: &'a Class<'a>| Choice {
            needed_by_others: needed[it.id],
            ..as_booked(it, &bookings[it.booked_as], released[it.id])
        };
        let first = attempt(classes.iter().map(choice).collect());
        Shortage {
            classes,
            bookings,
            fairness,
            attempt,
        }
        .relieve(first)
    };
    let none = vec![false; classes.len()];
    let settle = |bookings: &[ClassBooking]| {
        let mut seating = seat(bookings, &none);
        let mut has_changed = seating.bookings != bookings;
        for _ in 1..MOST_ROUNDS {
            if has_changed {
                let next = seat(&seating.bookings, &none);
                (has_changed, seating) = (next.bookings != seating.bookings, next);
            }
        }
        debug_assert!(!has_changed, "the bookings do not come to rest");
        seating
    };
    let afresh = |kept: &Seating<'a>| {
        let mut released = none.clone();
        for class in shortage::beside_the_short(classes, kept) {
            // After the bell a student may come at any moment, and other seats take time to prepare.
            released[class.id] =
                class.stage != Stage::Running && !kept.bookings[class.booked_as].nodes.is_empty();
        }
        let improves = |other: &Seating<'_>| fairness.may_replace(kept, other);
        let moved = released
            .contains(&true)
            .then(|| seat(&kept.bookings, &released));
        Some(settle(&moved.filter(improves)?.bookings)).filter(improves)
    };
    let gentler = |kept: &Seating<'a>| {
        let other = settle(&kept.gentler_bookings(classes)?);
        let spares = other.timeline.whole_toll() < kept.timeline.whole_toll();
        (spares && fairness.is_no_worse(kept, &other)).then_some(other)
    };
    let mut seating = settle(&demand.bookings);
    while let Some(better) = afresh(&seating).or_else(|| gentler(&seating)) {
        seating = better;
    }
    seating.spare_notebooks_of_later_classes(classes);
    preempt_for_classes(&mut seating.timeline);
    seating
}

/// A class stays packed until it ends.
fn as_booked<'a>(class: &Class<'a>, booking: &ClassBooking, is_released: bool) -> Choice<'a> {
    let forms = class.profile.forms();
    let allowed = forms.take_while(|form| form.cut.sharers() <= booking.packed_to);
    Choice {
        profile: allowed.last().unwrap_or(class.profile),
        avoids: Avoided::default(),
        needed_by_others: 0,
        overlooks_notebooks: false,
        is_released,
        weight: None,
    }
}
