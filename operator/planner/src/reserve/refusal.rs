//! Why a pod has no seat.

use jiff::SignedDuration;

use super::offer::Refusal;
use crate::{
    Shortfall, Wait,
    demand::Demand,
    fleet::{Fleet, Holder, Reservation, Want},
};

/// A line is mostly alike pods, and only a class makes the length of a stay matter.
#[derive(Default)]
pub(crate) struct Refusals<'a> {
    /// With the fleet's version at the time.
    last: Option<(Want<'a>, usize, Refusal)>,
    no_room: Vec<(Want<'a>, Refusal)>,
}

impl<'a> Refusals<'a> {
    /// Enough for the kinds of pod that a pool usually has, and few enough to search.
    const KEPT: usize = 16;

    pub fn of(&mut self, fleet: &Fleet<'a>, demand: &Demand<'a>, want: &Want<'a>) -> Refusal {
        if let Some((other, version, refusal)) = &self.last
            && *version == fleet.version()
            && fleet.sees_alike(other, want)
        {
            return refusal.clone();
        }
        let refusal = class_due(fleet, demand, want)
            .map_or_else(|| self.no_room(fleet, demand, want), Refusal::Other);
        self.last = Some((want.clone(), fleet.version(), refusal.clone()));
        refusal
    }

    fn no_room(&mut self, fleet: &Fleet<'a>, demand: &Demand<'a>, want: &Want<'a>) -> Refusal {
        if let Some((_, known)) = self.no_room.iter().find(|(other, _)| is_alike(other, want)) {
            return known.clone();
        }
        let refusal = no_room(fleet, demand, want);
        self.no_room.truncate(Self::KEPT - 1);
        self.no_room.insert(0, (want.clone(), refusal.clone()));
        refusal
    }
}

/// Whether both want the same kind of seat, whenever that is.
pub(crate) fn is_alike(a: &Want<'_>, b: &Want<'_>) -> bool {
    (a.unit, a.each, a.class, a.profile, a.placement)
        == (b.unit, b.each, b.class, b.profile, b.placement)
}

/// The first class that has booked seats on a machine that would else have room.
fn class_due<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, want: &Want<'a>) -> Option<Wait> {
    let is_no_booking = |reservation: &Reservation<'_>| {
        !matches!(reservation.holder, Holder::Booked | Holder::Foreseen)
    };
    let due = (0..demand.classes.len()).find(|&class| {
        fleet.machines_of_class(class).any(|(_, machine)| {
            !fleet.is_too_full(machine, want)
                && machine
                    .reservations
                    .iter()
                    .any(|reservation| reservation.is_booked_by(class))
                && fleet.room_beside(machine, want, SignedDuration::ZERO, demand, is_no_booking) > 0
        })
    })?;
    let class = &demand.classes[due];
    Some(Wait::ClassDue {
        course: class.course.name.clone(),
        at: class.window.start,
        until: class.window.end,
    })
}

fn no_room<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, want: &Want<'a>) -> Refusal {
    let able = || {
        fleet.machines.iter().filter(|machine| {
            fleet.pool.offers(want.profile, machine.group) && machine.seats(&want.profile.cut) > 0
        })
    };
    // While a group is at its limit or a node is down, the node that the pod needs may just be missing.
    let all_there = fleet.machines.iter().all(|machine| {
        machine.standing.trouble().is_none() && (machine.node().is_some() || machine.is_blank())
    });
    let fits_an_empty_node = able().any(|machine| {
        fleet.room_beside(machine, want, SignedDuration::ZERO, demand, |_| false) > 0
    });
    let cause = fleet.why_full(want, demand);
    if cause == Shortfall::SeatTooLarge
        || (all_there && able().next().is_some() && !fits_an_empty_node)
    {
        return Refusal::Other(Wait::NoNodeFits {
            profile: want.profile.name.clone(),
        });
    }
    Refusal::Full(cause)
}
