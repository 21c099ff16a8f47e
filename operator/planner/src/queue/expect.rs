//! Tells each pod for which there is no seat its place in line, and when it may start.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use super::entry::Entry;
use crate::{
    Amount, Plan, Profile, Shortfall, Wait,
    fair_share::{Order, Ranking},
    fleet::{Fleet, Holder, Reservation},
};

pub(super) struct Unseated<'a> {
    pub entry: Entry<'a>,
    pub cause: Shortfall,
    pub firm: Amount,
}

/// Plays the line forward: each takes the next seats to come free, and is charged for them.
pub(super) fn tell_places<'a>(
    unseated: Vec<Unseated<'a>>,
    fleet: &Fleet<'a>,
    mut ranking: Ranking<'a>,
    plan: &mut Plan,
) {
    let (in_class, by_share): (Vec<_>, Vec<_>) =
        (unseated.into_iter()).partition(|it| it.entry.members[0].1.class.is_some());
    let mut in_class = in_class.into_iter();
    let mut order = Order::of(
        by_share.into_iter().map(|it| (&it.entry.first().work, it)),
        |it| it.entry.is_quick(fleet.pool),
        &ranking,
    );
    let mut seats: BTreeMap<&str, BinaryHeap<Reverse<Timestamp>>> = BTreeMap::new();
    let mut position = 0;
    while let Some(Unseated { entry, cause, firm }) =
        in_class.next().or_else(|| order.next(&ranking))
    {
        ranking.charge(&entry.first().work, firm);
        position += 1;
        let want = &entry.members[0].1;
        let free =
            (seats.entry(&want.profile.name)).or_insert_with(|| seats_to_come(fleet, want.profile));
        let count = entry.seats() as usize;
        let start = (free.len() >= count)
            .then(|| std::iter::from_fn(|| free.pop()).take(count).last())
            .flatten();
        let start = start.map(|Reverse(start)| start);
        if let Some(start) = start.filter(|_| !entry.first().notebook) {
            free.extend(std::iter::repeat_n(
                Reverse(want.starting_at(start).span.end),
                count,
            ));
        }
        let to_the_minute = TimestampRound::new()
            .smallest(Unit::Minute)
            .mode(RoundMode::Ceil);
        let expected = start.and_then(|start| start.round(to_the_minute).ok());
        for (pod, _) in &entry.members {
            let place = Wait::NoSeat {
                position,
                cause: cause.clone(),
                expected,
            };
            plan.waits.insert(pod.id.clone(), place);
        }
    }
}

/// When each seat with a known end comes free. Work past its contract has none, nor has a notebook.
fn seats_to_come(fleet: &Fleet<'_>, profile: &Profile) -> BinaryHeap<Reverse<Timestamp>> {
    let end = |reservation: &Reservation<'_>| match reservation
        .preemptible
        .map(|preemptible| &fleet.gangs[preemptible.gang])
    {
        Some(gang) => (gang.preemption.is_none() && !fleet.clock.reached(gang.safe_until))
            .then(|| gang.safe_until + gang.grace),
        None => (reservation.class.is_some() && reservation.holder != Holder::Foreseen)
            .then_some(reservation.span.end),
    };
    let machines = fleet
        .machines
        .iter()
        .filter(|machine| fleet.pool.offers(profile, machine.group));
    let reservations = machines
        .filter(|machine| machine.seats(&profile.cut) > 0)
        .flat_map(|machine| &machine.reservations);
    (reservations.filter_map(|reservation| {
        Some(std::iter::repeat_n(
            Reverse(end(reservation)?),
            reservation.seats as usize,
        ))
    }))
    .flatten()
    .collect()
}
