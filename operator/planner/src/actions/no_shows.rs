//! Puts off the nodes that a class will not need if another's no-shows stay away.
//!
//! Its seats stay reserved on them. They are asked for as soon as a latecomer takes one of the seats
//! that they were waiting for, and in any case while the slowest node so far would still be in time.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::{
    demand::{Class, Stage},
    model::Cut,
    timeline::{Delivery, Holder, Machine, MachineId, Reservation, Timeline},
};

/// Seats that a running class will give back, unless their students come first.
struct Surplus<'a> {
    at: Timestamp,
    group: &'a str,
    cut: &'a Cut,
    seats: u32,
}

pub(super) fn put_off(timeline: &Timeline<'_>, classes: &[Class<'_>]) -> HashSet<MachineId> {
    if classes.iter().all(|it| it.gives_back_at().is_none()) {
        return HashSet::default();
    }
    let mut surpluses = surpluses(timeline);
    let new = timeline.machines().skip(timeline.inventory.nodes.len());
    let mut new: Vec<_> = new
        .filter_map(|(id, it)| Some((it.seats_of(Reservation::is_live), id, latest(timeline, it)?)))
        .collect();
    new.sort_unstable();
    new.retain(|&(mut seats, id, latest)| {
        let machine = timeline.machine(id);
        let suits = |it: &Surplus<'_>| {
            it.at <= latest
                && it.group == machine.info.group.name
                && machine.live().all(|own| own.cut == Some(it.cut))
        };
        let suitable = surpluses.iter().filter(|it| suits(it));
        let is_covered = suitable.map(|it| it.seats).sum::<u32>() >= seats;
        for it in surpluses.iter_mut().filter(|it| is_covered && suits(it)) {
            let taken = it.seats.min(seats);
            (it.seats, seats) = (it.seats - taken, seats - taken);
        }
        is_covered
    });
    new.into_iter().map(|(_, id, _)| id).collect()
}

/// Until when a new machine can wait to be asked for. `None` if it has been, or is for more than a warm-up.
fn latest(timeline: &Timeline<'_>, machine: &Machine<'_>) -> Option<Timestamp> {
    if machine.delivery != Delivery::Unknown || machine.kind.is_some() {
        return None;
    }
    let each = machine.live().map(|it| {
        let class = it.class.filter(|it| it.stage == Stage::Warming)?;
        let slack = (timeline.inventory.pool).slack(machine.info.group, &class.course.images)?;
        (it.holder == Holder::Booked).then(|| class.warm_from + slack)
    });
    each.min()?
}

fn surpluses<'t>(timeline: &'t Timeline<'_>) -> Vec<Surplus<'t>> {
    let mut all = BTreeMap::new();
    for (_, machine) in timeline.machines().take(timeline.inventory.nodes.len()) {
        let group = machine.info.group.name.as_str();
        for booked in machine.live().filter(|it| it.holder == Holder::Booked) {
            let Some((class, cut)) = booked.class.zip(booked.cut) else {
                continue;
            };
            let Some(at) = class.gives_back_at() else {
                continue;
            };
            let none = Surplus {
                at,
                group,
                cut,
                seats: 0,
            };
            let (surplus, _) = all
                .entry((class.id, group))
                .or_insert((none, class.margin()));
            surplus.seats += booked.seats;
        }
    }
    // The margin may be kept in any one of a class's groups.
    let less_margin = |(it, margin): (Surplus<'t>, u32)| Surplus {
        seats: it.seats.saturating_sub(margin),
        ..it
    };
    all.into_values().map(less_margin).collect()
}
