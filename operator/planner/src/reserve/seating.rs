//! One way in which a pool's classes could be seated.

use std::collections::BTreeSet;

use crate::{
    demand::{Class, ClassBooking},
    model::{Plan, Pod, Profile},
    quota::Quotas,
    timeline::{Assignment, Delay, Timeline, Want, when_empty},
};

/// What a class is to do about a shortage.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    /// The form of its profile that empty nodes are cut to.
    pub profile: &'a Profile,
    pub avoids: Avoided,
    /// A bit for each owned group that others need more.
    pub needed_by_others: u64,
    /// It sits where it would if no notebook were left open.
    pub overlooks_notebooks: bool,
    /// Its bookings are only a preference.
    pub is_released: bool,
    /// Set if it takes turns with the classes that begin with it: what a seat of its usual size counts against it.
    pub weight: Option<f64>,
}

/// How keenly a class keeps off each node group, as that seats others. It has two bits for each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Avoided(u128);

impl Avoided {
    pub const MOST: u8 = 3;

    pub fn level(self, group: usize) -> u8 {
        (self.0 >> (2 * group.min(63))).to_le_bytes()[0] & Self::MOST
    }

    pub fn raised(self, group: usize, by: u8) -> Self {
        let by = u128::from(by.min(Self::MOST - self.level(group)));
        Self(self.0 + (by << (2 * group.min(63))))
    }
}

/// A waiting pod that has a right to a booked seat.
pub(crate) struct Student<'a> {
    pub pod: &'a Pod,
    pub want: Want<'a>,
    pub seat: Option<(Assignment<'a>, Option<Delay>)>,
}

pub(crate) struct Seating<'a> {
    pub timeline: Timeline<'a>,
    /// By class, as are `bookings` and `seats`.
    pub choices: Vec<Choice<'a>>,
    /// What is to be recorded.
    pub bookings: Vec<ClassBooking>,
    /// On nodes that will be there.
    pub seats: Vec<u32>,
    /// By class.
    pub students: Vec<Vec<Student<'a>>>,
    /// For each class, one of its `zones` in which it has found too few seats.
    pub lacking_zones: Vec<Option<usize>>,
}

impl<'a> Seating<'a> {
    pub(super) fn of(
        timeline: Timeline<'a>,
        choices: Vec<Choice<'a>>,
        students: Vec<Vec<Student<'a>>>,
        lacking_zones: Vec<Option<usize>>,
    ) -> Self {
        let bookings = bookings_on(&timeline, &choices);
        let mut seats = vec![0; choices.len()];
        for (_, machine) in timeline.machines() {
            for it in &machine.reservations {
                let Some(class) = it.class else { continue };
                if machine.counts_for(class) {
                    seats[class.id] += it.seats;
                }
            }
        }
        Self {
            timeline,
            choices,
            bookings,
            seats,
            students,
            lacking_zones,
        }
    }

    pub fn lack(&self, class: &Class<'_>) -> u32 {
        class.required().saturating_sub(self.seats[class.id])
    }

    /// One more seat of the class.
    pub fn want(&self, class: &'a Class<'a>) -> Want<'a> {
        let profile = self.choices[class.id].profile;
        Want::in_class(class, profile, self.timeline.inventory)
    }

    /// The places of the node groups that could seat the class.
    pub fn groups_for(&self, class: &'a Class<'a>) -> BTreeSet<usize> {
        let (want, groups) = (self.want(class), self.timeline.inventory.groups.iter());
        let able = groups.filter(|it| when_empty(&it.template, &want).is_none());
        able.map(|it| it.template.preference).collect()
    }

    /// Admits the students whose seats are ready.
    pub fn admit(&self, quotas: &Quotas<'_>, plan: &mut Plan) {
        plan.steps.reserve(self.students.iter().map(Vec::len).sum());
        for Student { pod, seat, .. } in self.students.iter().flatten() {
            if let Some((seat, None)) = seat {
                let terms = seat.usual_terms(pod, &self.timeline);
                seat.admit(pod, terms, &self.timeline, quotas, plan);
            }
        }
    }
}

pub(super) fn bookings_on(timeline: &Timeline<'_>, choices: &[Choice<'_>]) -> Vec<ClassBooking> {
    let mut bookings = vec![ClassBooking::default(); choices.len()];
    for (id, machine) in timeline.machines().take(timeline.inventory.nodes.len()) {
        for it in &machine.reservations {
            if let Some(class) = it.class.filter(|it| it.is_active()) {
                let packed_to = class.packed_to(choices[class.id].profile);
                bookings[class.booked_as].add(id, it.seats, packed_to);
            }
        }
    }
    bookings
}
