//! Books each class its seats, and seats the students who have come for them.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::{
    offer::{Offer, Refusal, contract_of, want_of},
    refusal::Refusals,
};
use crate::{
    Plan, Pod, Resources, Terms, Wait,
    demand::{Class, ClassId, Demand},
    fleet::{
        Fleet, Holder, Machine, MachineId, Outlook, Readiness, Reservation, Shortlists, TakesBack,
        View, Want, overlap,
    },
};

pub(super) fn seat<'a>(fleet: &mut Fleet<'a>, demand: &Demand<'a>, plan: &mut Plan) {
    let classes = || demand.classes.iter().enumerate();
    // With every class's recorded seats in place first, a newcomer cannot take another's warm ones.
    for (id, _) in classes().filter(|(_, class)| class.is_active()) {
        restore(fleet, demand, id);
    }
    let lists = &mut Shortlists::default();
    for (id, class) in classes() {
        // Each class then chooses afresh, so that it moves when nearer seats appear.
        for machine in own_machines(fleet, id) {
            fleet.unbook(machine, id);
        }
        seat_students(fleet, demand, id, lists, plan);
        book(fleet, demand, id, class.spare, lists);
        close_up(fleet, demand, id, lists);
    }
}

fn own_machines(fleet: &Fleet<'_>, class: ClassId) -> Vec<MachineId> {
    fleet.machines_of_class(class).map(|(id, _)| id).collect()
}

/// The ways to look for a class's seats, in order, each with how far off a machine may be.
fn ways(fleet: &Fleet<'_>, bell: Timestamp) -> Vec<(View, Readiness)> {
    let (timing, none) = (&fleet.pool.timing, SignedDuration::ZERO);
    let view = |takes_back, gap| View {
        counts: Outlook::Staying,
        gap,
        takes_back,
    };
    // A node that leaves too little time for its switch is still better than none.
    let mut ways = vec![
        (
            view(TakesBack::InTime, timing.switch()),
            Readiness::OutOfStock,
        ),
        (view(TakesBack::InTime, none), Readiness::OutOfStock),
    ];
    if !fleet.gangs.is_empty() {
        // Running work is left alone while there is time, and stock, for other nodes to come.
        let is_urgent = fleet.clock.reached(bell - timing.provision_timeout)
            || fleet.pool.groups.iter().any(|it| fleet.is_out_of_stock(it));
        let within = if is_urgent {
            Readiness::Requested
        } else {
            Readiness::Possible
        };
        ways.insert(0, (view(TakesBack::Spare, timing.switch()), within));
        ways.push((view(TakesBack::Late, none), Readiness::OutOfStock));
    }
    ways
}

fn seat_students<'a>(
    fleet: &mut Fleet<'a>,
    demand: &Demand<'a>,
    id: ClassId,
    lists: &mut Shortlists<'a>,
    plan: &mut Plan,
) {
    let class = &demand.classes[id];
    let (mut position, mut refusals) = (0, Refusals::default());
    for &pod in &class.waiting {
        let served = want_of(fleet, demand, pod, Some(id))
            .map_err(Refusal::Other)
            .and_then(|want| {
                let want = &want;
                let unpacked = |own| Some(unpacked_seats(fleet, demand, want, own).pop()?.0);
                let offer = unpacked(true)
                    .or_else(|| find(fleet, demand, want, class.window.start, lists))
                    .or_else(|| unpacked(false))
                    .ok_or_else(|| refusals.of(fleet, demand, want))?;
                let delay = offer.delay(fleet, demand, pod);
                if delay.is_none() {
                    let terms = terms_in_class(fleet, pod, &offer, class.window.start);
                    offer.admit(fleet, demand, pod, terms, plan);
                }
                let holder = if delay.is_none() {
                    Holder::Seated
                } else {
                    Holder::Waiting
                };
                fleet.reserve(offer.machine, &offer.want, 1, holder, demand);
                delay.map_or(Ok(()), Err)
            });
        let wait = match served {
            Ok(()) => continue,
            Err(Refusal::Other(wait)) => wait,
            Err(Refusal::Full(cause)) => {
                position += 1;
                Wait::NoSeat {
                    position,
                    cause,
                    expected: None,
                }
            }
        };
        plan.waits.insert(pod.id.clone(), wait);
    }
}

fn terms_in_class(fleet: &Fleet<'_>, pod: &Pod, offer: &Offer<'_>, bell: Timestamp) -> Terms {
    Terms {
        budget: pod.work.budget.clone(),
        rate: offer.rate(fleet),
        contract: contract_of(pod, &offer.want, fleet.pool),
        spare: false,
        grant: None,
        class: Some(bell),
    }
}

fn find<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    want: &Want<'a>,
    bell: Timestamp,
    lists: &mut Shortlists<'a>,
) -> Option<Offer<'a>> {
    // A student who is early has a right to a seat only from the bell.
    let booked = want.starting_at(bell.max(want.span.start));
    let gap = fleet.pool.timing.switch();
    let at_once = [
        (
            want,
            (View::of(Outlook::Terminating, gap), Readiness::Ready),
        ),
        // No new node would be up before the class that is packing up has gone.
        (
            &booked,
            (View::of(Outlook::PackingUp, gap), Readiness::Ready),
        ),
    ];
    let later = ways(fleet, bell).into_iter().map(|way| (&booked, way));
    (at_once.into_iter().chain(later)).find_map(|(want, (view, within))| {
        let best = lists.best(fleet, want, view, demand)?;
        (best.readiness <= within).then(|| Offer::on(best.machine, want.clone()))
    })
}

/// The free seats of a packed class on nodes that were in use before it was packed: those that it
/// is on already, or else the others.
fn unpacked_seats<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    want: &Want<'a>,
    own: bool,
) -> Vec<(Offer<'a>, u32)> {
    let class = want.class.map(|id| &demand.classes[id]);
    let Some(class) = class.filter(|class| class.packed_to().is_some()) else {
        return Vec::new();
    };
    let view = View::of(Outlook::Staying, SignedDuration::ZERO);
    let free = |(id, machine): (MachineId, &Machine<'a>)| {
        let fitted = Some(machine.fitted(want, class.usual)).filter(|it| it != want)?;
        let room = fleet.room(machine, &fitted, view, demand);
        let is_own = Fleet::still_booked(machine, class, demand) > 0
            || machine
                .reservations
                .iter()
                .any(|reservation| reservation.class == want.class);
        (room > 0 && is_own == own).then(|| (Offer::on(id, fitted), room))
    };
    fleet.machines.iter().enumerate().filter_map(free).collect()
}

/// One booked seat of a class, from its start or from now.
pub(crate) fn booked_seat<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, id: ClassId) -> Want<'a> {
    let class = &demand.classes[id];
    Want {
        profile: class.profile,
        span: class.window.start.max(fleet.clock.now)..class.window.end,
        unit: 1,
        each: Resources {
            pods: 1,
            ..class.course.seat_resources
        },
        placement: None,
        class: Some(id),
        budget: None,
    }
}

fn restore<'a>(fleet: &mut Fleet<'a>, demand: &Demand<'a>, id: ClassId) {
    let class = &demand.classes[id];
    let want = booked_seat(fleet, demand, id);
    let view = View {
        takes_back: TakesBack::Late,
        ..View::of(Outlook::Staying, SignedDuration::ZERO)
    };
    let mut left = class.asked() + class.spare;
    for machine_id in own_machines(fleet, id) {
        let machine = &fleet.machines[machine_id];
        let recorded = Fleet::still_booked(machine, class, demand).min(left);
        if recorded == 0 {
            continue;
        }
        let want = machine.fitted(&want, class.usual);
        let seats = recorded.min(fleet.room(machine, &want, view, demand));
        if seats > 0 {
            fleet.reserve(machine_id, &want, seats, Holder::Booked, demand);
            left -= seats;
        }
    }
}

pub(super) fn booking_of(class: &Class<'_>) -> Holder {
    if class.is_active() {
        Holder::Booked
    } else {
        Holder::Foreseen
    }
}

pub(super) fn book<'a>(
    fleet: &mut Fleet<'a>,
    demand: &Demand<'a>,
    id: ClassId,
    mut left: u32,
    lists: &mut Shortlists<'a>,
) {
    let class = &demand.classes[id];
    let want = booked_seat(fleet, demand, id);
    let holder = booking_of(class);
    let take_unpacked = |fleet: &mut Fleet<'a>, left: &mut u32, own| {
        for (offer, room) in unpacked_seats(fleet, demand, &want, own) {
            let seats = room.min(*left);
            if seats > 0 {
                fleet.reserve(offer.machine, &offer.want, seats, holder, demand);
                *left -= seats;
            }
        }
    };
    take_unpacked(fleet, &mut left, true);
    for (view, within) in ways(fleet, class.window.start) {
        while left > 0
            && let Some(best) = lists.best(fleet, &want, view, demand)
            && best.readiness <= within
        {
            fleet.reserve(best.machine, &want, best.room.min(left), holder, demand);
            left -= best.room.min(left);
        }
    }
    take_unpacked(fleet, &mut left, false);
}

/// Moves a class's free seats off each node that nothing else needs, if they all fit as near on
/// nodes that are kept anyway.
fn close_up<'a>(
    fleet: &mut Fleet<'a>,
    demand: &Demand<'a>,
    id: ClassId,
    lists: &mut Shortlists<'a>,
) {
    let want = booked_seat(fleet, demand, id);
    let view = View::of(Outlook::Staying, fleet.pool.timing.switch());
    let is_ours = |reservation: &Reservation<'_>| {
        reservation.class == Some(id) && reservation.holder == Holder::Booked
    };
    let mut alone: Vec<(u32, Reverse<MachineId>)> = (fleet.machines_of_class(id))
        .filter(|(_, machine)| {
            machine.node().is_some()
                && machine.is_live()
                && machine.live_reservations().all(is_ours)
        })
        .map(|(id, machine)| (machine.seats_reserved(is_ours), Reverse(id)))
        .collect();
    if alone.is_empty() {
        return;
    }
    alone.sort_unstable();
    let mut gaps: Vec<(Readiness, MachineId, u32)> = lists.pick(fleet, &want, view, demand, |to| {
        let machine = &fleet.machines[to];
        let is_shared = || {
            machine
                .live_reservations()
                .any(|it| overlap(&it.span, &want.span))
        };
        let class = &demand.classes[id];
        let is_optional = fleet.is_fallback(machine, class) || class.leaves(machine.group);
        let is_kept = machine.is_live() && (!is_optional || is_shared());
        let room = is_kept.then(|| fleet.room(machine, &want, view, demand))?;
        (room > 0).then(|| (fleet.readiness(machine, &want, demand), to, room))
    });
    gaps.sort_unstable();

    for (_, Reverse(from)) in alone {
        let machine = &fleet.machines[from];
        let (mut left, within) = (
            machine.seats_reserved(is_ours),
            fleet.readiness(machine, &want, demand),
        );
        let serves = |gap: &(Readiness, MachineId, u32)| gap.0 <= within && gap.1 != from;
        if gaps
            .iter()
            .filter(|gap| serves(gap))
            .map(|gap| gap.2)
            .sum::<u32>()
            < left
        {
            continue;
        }
        fleet.unbook(from, id);
        gaps.retain(|gap| gap.1 != from);
        for (_, to, room) in gaps.iter_mut().filter(|gap| gap.2 > 0) {
            let moved = left.min(*room);
            if moved > 0 {
                fleet.reserve(*to, &want, moved, Holder::Booked, demand);
                (left, *room) = (left - moved, *room - moved);
            }
        }
    }
}
