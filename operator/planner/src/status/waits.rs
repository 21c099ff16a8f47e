//! Tells each pod that has no seat why, its place in line, and when it may start.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    iter,
};

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use super::causes::Causes;
use crate::{
    demand::Kind,
    fair_share::{Order, Ranking},
    inventory::Inventory,
    model::{KeptOut, Plan, Pod, Pool, Profile, Wait},
    queue::{Request, Unseated},
    reserve::Student,
    timeline::{Delay, GangId, Holder, Reservation, Timeline},
};

/// Students with a right to a seat head the pool's line. Returns how many of them stand in it.
pub(super) fn tell_students<'a>(
    students: &[Student<'a>],
    causes: &mut Causes<'a, '_>,
    plan: &mut Plan,
) -> u32 {
    let mut position = 0;
    for Student { pod, want, seat } in students {
        let told = match seat.as_ref().map(|(_, delay)| delay.clone()) {
            Some(None) => continue,
            Some(Some(Delay::Until(wait))) => Ok(wait),
            Some(Some(Delay::Hopeless(cause))) => Err(cause),
            None => causes.why_refused(want),
        };
        let wait = told.unwrap_or_else(|cause| {
            position += 1;
            Wait::NoSeat {
                position,
                cause,
                expected: None,
            }
        });
        plan.waits.insert(pod.id.clone(), wait);
    }
    position
}

/// Plays the line forward from behind `position`: each takes the next seats to come free, and is charged for them.
pub(super) fn tell_places<'a>(
    unseated: Vec<Unseated<'a>>,
    mut position: u32,
    causes: &mut Causes<'a, '_>,
    mut ranking: Ranking<'a>,
    plan: &mut Plan,
) {
    let (timeline, mut in_class, mut by_share) = (causes.timeline, Vec::new(), Vec::new());
    for (it, cause) in unseated {
        if let Some(wait) = too_large(&it, timeline.inventory) {
            plan.tell(it.workload.members(), &wait);
            continue;
        }
        match cause.map_or_else(|| causes.why_refused(&it.wants[0].1), Err) {
            // One that its class has no seat for is not early.
            Ok(wait) if it.wants[0].1.class.is_some() => plan.tell(it.workload.members(), &wait),
            Ok(wait) => {
                let Inventory { pool, clock, .. } = timeline.inventory;
                plan.tell(
                    it.workload.members(),
                    &for_pod(wait, it.wants[0].0, pool, clock.now),
                );
            }
            Err(cause) if it.wants[0].1.class.is_some() => in_class.push((it, cause)),
            Err(cause) => by_share.push((it.workload.work(), (it, cause))),
        }
    }
    let is_quick = |(it, _): &(Request<'_>, _)| it.workload.is_quick(timeline.inventory.pool);
    let mut order = Order::of(by_share, is_quick, &ranking);
    let (mut in_class, mut seats) = (in_class.into_iter(), BTreeMap::new());
    let to_the_minute = (TimestampRound::new().smallest(Unit::Minute)).mode(RoundMode::Ceil);
    while let Some((it, cause)) = in_class.next().or_else(|| order.next(&ranking)) {
        ranking.charge(it.workload.work(), it.least.firm);
        position += 1;
        let (want, count) = (&it.wants[0].1, it.workload.seats() as usize);
        let to_come = || seats_to_come(timeline, want.profile);
        let free = seats.entry(&want.profile.name).or_insert_with(to_come);
        let taken = if free.len() >= count { count } else { 0 };
        let start = (0..taken).filter_map(|_| free.pop()).map(|it| it.0).max();
        if let Some(start) = start.filter(|_| it.workload.kind != Kind::Notebook) {
            let end = want.starting_at(start).span.end;
            free.extend(iter::repeat_n(Reverse(end), count));
        }
        let expected = start.and_then(|start| start.round(to_the_minute).ok());
        let place = Wait::NoSeat {
            position,
            cause,
            expected,
        };
        plan.tell(it.workload.members(), &place);
    }
}

/// Set if the group could not start even on a pool that was empty and at its largest.
fn too_large(request: &Request<'_>, inventory: &Inventory<'_>) -> Option<Wait> {
    let group = request.workload.work().group.as_ref()?;
    let (_, want) = request.wants.iter().min_by_key(|(_, it)| it.unit)?;
    let is_alike = request
        .wants
        .iter()
        .all(|(_, it)| it.profile == want.profile);
    let mut most = 0;
    for it in (inventory.groups.iter()).filter(|it| want.may_use(it.spec, inventory.pool)) {
        let nodes = inventory.nodes[it.nodes.clone()].iter();
        for info in nodes.chain(iter::repeat_n(&it.template, it.room)) {
            let seats = info.gpus.as_ref()?.seats_for(want.profile).unwrap_or(0);
            most += seats - seats % want.unit.max(1);
        }
    }
    let seats = request.workload.seats();
    (is_alike && (1..seats).contains(&most)).then(|| Wait::GroupTooLarge {
        group: group.name.clone(),
        seats,
        most,
    })
}

/// `wait` in the words that fit `pod`.
fn for_pod(mut wait: Wait, pod: &Pod, pool: &Pool, now: Timestamp) -> Wait {
    if let Wait::ClassDue {
        course,
        at,
        section,
        kept_out,
        ..
    } = &mut wait
    {
        let is_its_course = pod.course.as_ref() == Some(course);
        *kept_out = match section {
            Some(_) if is_its_course && pod.section != *section => {
                KeptOut::OtherSection(pod.section.clone())
            }
            _ if is_its_course && pod.notebook && now < *at => KeptOut::Early,
            _ if pod.notebook => KeptOut::TooShort(pool.default_min_runtime),
            _ => KeptOut::Other,
        };
    }
    wait
}

/// When each seat with a known end comes free. Work past its contract has none, nor has a notebook.
fn seats_to_come(timeline: &Timeline<'_>, profile: &Profile) -> BinaryHeap<Reverse<Timestamp>> {
    let (pool, clock) = (timeline.inventory.pool, timeline.inventory.clock);
    let with_preemption = |id: GangId| (&timeline.gangs()[id], timeline.preemption(id));
    let end = |it: &Reservation<'_>| match it.gang().map(with_preemption) {
        Some((gang, None)) => {
            (!clock.reached(gang.safe_until)).then(|| gang.safe_until + gang.grace)
        }
        _ => it.end_if(it.class.is_some() && it.holder != Holder::Foreseen),
    };
    let machines = timeline.machines().map(|(_, machine)| machine);
    let able =
        machines.filter(|it| pool.offers(profile, it.info.group) && it.info.seats_for(profile) > 0);
    let reservations = able.flat_map(|machine| &machine.reservations);
    let seats =
        reservations.filter_map(|it| Some(iter::repeat_n(Reverse(end(it)?), it.seats as usize)));
    seats.flatten().collect()
}
