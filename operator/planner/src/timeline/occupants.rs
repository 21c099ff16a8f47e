//! The reservations of pods that already have a node, and how long each is expected to last.

use jiff::{SignedDuration, Timestamp};

use super::{
    fleet::Timeline,
    gang::Gang,
    machine::Machine,
    notebook::Notebook,
    reservation::{Holder, Outlook, Reservation, Want},
};
use crate::{
    demand::{Demand, Kept, Occupant},
    fair_share::Ranking,
    inventory::Inventory,
    quota::Quotas,
};

/// A pod is not counted on to go if its deletion is due, or overdue, by more than this.
const SHORT_GOODBYE: SignedDuration = SignedDuration::from_mins(2);

/// The pool's timeline, with nothing on it but the pods that are there.
pub(crate) fn occupy<'a>(
    inventory: &'a Inventory<'a>,
    demand: &'a Demand<'a>,
    ranking: &Ranking,
    quotas: &mut Quotas<'_>,
) -> Timeline<'a> {
    let mut machines: Vec<Machine<'a>> = inventory.nodes.iter().map(Machine::of).collect();
    let is_in_gang = |it: &&Occupant<'_>| {
        let is_going = |at| inventory.clock.reached(at - SHORT_GOODBYE);
        let may_stop = !it.is_notebook && !it.pod.work.is_guarded;
        may_stop && it.seat.and(it.node).is_some() && !it.pod.gone_by.is_some_and(is_going)
    };
    let running = demand.occupants.iter().filter(is_in_gang);
    let gangs = Gang::all(running, inventory, demand, ranking, quotas);
    let in_gangs = (gangs.iter().enumerate())
        .flat_map(|(id, gang)| gang.members.iter().map(move |it| (*it, Some(id))));
    let notebooks = Notebook::all(inventory, demand, quotas);
    let is_notebook_outside_class = |it: &&Occupant<'_>| {
        it.is_notebook && it.seat.is_some() && it.class().is_none() && it.pod.gone_by.is_none()
    };
    let others =
        (demand.occupants.iter()).filter(|it| !is_in_gang(it) && !is_notebook_outside_class(it));
    let Inventory { pool, clock, .. } = inventory;
    for (occupant, gang) in others.map(|it| (it, None)).chain(in_gangs) {
        let Some(machine) = occupant.node.map(|id| &mut machines[id]) else {
            continue;
        };
        let (pod, class) = (occupant.pod, occupant.class().map(|id| &demand.classes[id]));
        let mut all = machine.reservations.iter_mut();
        if let Some(it) = class.and_then(|class| all.find(|it| it.is_of(class))) {
            (it.seats, it.resources) = (it.seats + pod.gpus, it.resources + pod.requests);
            it.marks = it.marks | pod.marks;
            continue;
        }
        let (holder, end) = match (class, gang, pod.seat()) {
            (Some(class), ..) => (Holder::Seated, class.window.end),
            (_, Some(gang), _) => (Holder::Gang(gang), Timestamp::MAX),
            _ if pod.work.is_guarded => (Holder::Guarded, Timestamp::MAX),
            (.., Some(_)) => (Holder::Seated, clock.now + pool.max_min_runtime),
            (.., None) => (Holder::Foreign, clock.now + pool.max_min_runtime),
        };
        let is_near = |at| clock.reached(at - SHORT_GOODBYE) && !clock.reached(at + SHORT_GOODBYE);
        let is_terminating = class.is_none() && gang.is_none() && pod.gone_by.is_some_and(is_near);
        machine.reservations.push(Reservation {
            class,
            outlook: if is_terminating {
                Outlook::Terminating
            } else {
                Outlook::Staying
            },
            ..Reservation::of_pod(pod, holder, machine.info.present_cut(), clock.now..end)
        });
    }
    for (id, it) in notebooks
        .iter()
        .enumerate()
        .filter(|(_, it)| it.class.is_none())
    {
        let (machine, span) = (
            &mut machines[it.node],
            clock.now..it.gone_by.unwrap_or(Timestamp::MAX),
        );
        machine.reservations.push(Reservation {
            outlook: if it.is_packing_up {
                Outlook::PackingUp
            } else {
                Outlook::Staying
            },
            ..Reservation::of_pod(
                it.pod,
                Holder::Notebook(id),
                machine.info.present_cut(),
                span,
            )
        });
    }
    for it in demand.kept.iter().filter(|it| it.state == Kept::Empty) {
        let (machine, class) = (&mut machines[it.node], &demand.classes[it.class]);
        let seat = Want::in_class(class, class.profile, inventory);
        machine.reservations.push(Reservation {
            profile: None,
            cut: machine.info.present_cut(),
            ..Reservation::of(&seat, it.departure.gpus.div_ceil(seat.unit), Holder::Kept)
        });
    }
    Timeline::of(inventory, machines, gangs, notebooks)
}
