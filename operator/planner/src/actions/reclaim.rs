//! Takes seats back from pods that can never start, from notebooks, from servers that are replaced, and from pods that are over their memory.

use foldhash::HashMap;
use jiff::Timestamp;

use super::preempt::due;
use crate::{
    demand::{Demand, Occupant},
    inventory::Inventory,
    model::{Action, Cordon, EvictionCause, Node, Notice, Plan, PodId, Seat, Why},
    setbacks::false_start,
    timeline::{Timeline, overstays_from, promised_until, time_to_leave},
};

/// A cause, with the earliest that it stops the pod. The warning comes that long before.
type Due = (EvictionCause, Timestamp);

pub(crate) fn reclaim<'a>(
    timeline: &Timeline<'a>,
    demand: &Demand<'a>,
    replaced: &[&PodId],
    plan: &mut Plan,
) {
    let (inventory, mut steps) = (timeline.inventory, Vec::new());
    let wanted_back = wanted_back(timeline);
    let occupants = demand.occupants.iter();
    for occupant in occupants.filter(|it| it.pod.gone_by.is_none()) {
        let (pod, Some(seat)) = (occupant.pod, occupant.seat) else {
            continue;
        };
        if seat.bound && seat.usage.over_memory {
            plan.over_memory.insert(pod.id.clone());
        }
        let lost = !seat.bound && has_lost_its_node(inventory, occupant, seat);
        let broken = (lost.then_some(EvictionCause::NodeLost))
            .or_else(|| false_start(seat, &inventory.pool.timing, inventory.clock));
        let step = match broken {
            Some(cause) => Some((
                Action::Evict {
                    pod: pod.id.clone(),
                    cause,
                },
                Why::PinBroken,
            )),
            None if seat.bound => {
                let firm = wanted_back.get(&pod.id).map_or(&[][..], Vec::as_slice);
                let mut due = causes(occupant, seat, firm, (inventory, demand));
                // Its owner has asked for this, so no contract stands in the way.
                let is_replaced = replaced.contains(&&pod.id);
                due.extend(is_replaced.then_some((EvictionCause::Replaced, inventory.clock.now)));
                step(occupant, seat, &due, inventory)
            }
            None => None,
        };
        let is_preempted =
            || (timeline.gang_with(pod)).is_some_and(|id| due(timeline, id).is_some());
        steps.extend(
            step.filter(|_| pod.notebook || !is_preempted())
                .map(|step| (pod, step)),
        );
    }
    steps.extend(timeline.notebooks().iter().filter_map(|it| {
        let (pod, giver) = (it.pod.id.clone(), it.giver.clone()?);
        Some((
            it.pod,
            (Action::DrawOnGrant { pod, giver }, Why::NotebookDue),
        ))
    }));
    steps.sort_by_key(|(pod, _)| (pod.created, &pod.id));
    for (_, (action, why)) in steps {
        plan.push(action, why);
    }
}

/// The notebooks that a class or a budget would end.
fn wanted_back<'a>(timeline: &Timeline<'a>) -> HashMap<&'a PodId, Vec<Due>> {
    let (notebooks, mut all) = (timeline.notebooks(), HashMap::<_, Vec<_>>::default());
    for it in timeline
        .with_notebooks()
        .flat_map(|id| timeline.displaced(id))
    {
        let pod = notebooks[it.notebook].pod;
        let due = (
            EvictionCause::SeatDue,
            it.needed_at - time_to_leave(pod, timeline.inventory),
        );
        all.entry(&pod.id).or_default().push(due);
    }
    for (pod, cause) in notebooks.iter().filter_map(|it| Some((it.pod, it.unpaid?))) {
        all.entry(&pod.id)
            .or_default()
            .push((cause, timeline.inventory.clock.now));
    }
    all
}

/// Every reason to have the pod warned now. Those that it cannot undo come first.
fn causes(
    occupant: &Occupant<'_>,
    seat: &Seat,
    firm: &[Due],
    (inventory, demand): (&Inventory<'_>, &Demand<'_>),
) -> Vec<Due> {
    let (reclaim, clock, pod) = (&inventory.pool.reclaim, inventory.clock, occupant.pod);
    let warning = reclaim.warning_for(pod);
    let idle_from =
        (seat.usage.idle_since.zip(reclaim.idle_after)).map(|(since, limit)| since + limit);
    let by_rule = [
        (
            EvictionCause::Overstay,
            overstays_from(occupant, seat, inventory),
        ),
        (EvictionCause::Idle, idle_from),
    ];
    let by_rule = (by_rule.into_iter().filter(|_| pod.notebook))
        .filter_map(|(cause, from)| Some((cause, from? + warning)));
    let promised = |(cause, at): Due| {
        (
            cause,
            at.max(promised_until(occupant, seat, inventory, demand)),
        )
    };
    let is_over = reclaim.evicts_for_memory(&seat.usage);
    let all = (firm.iter().copied().chain(by_rule).map(promised))
        .chain(is_over.then_some((EvictionCause::OverMemory, clock.now)));
    all.filter(|(_, at)| clock.reached(*at - warning)).collect()
}

fn step(
    occupant: &Occupant<'_>,
    seat: &Seat,
    due: &[Due],
    Inventory { pool, clock, .. }: &Inventory<'_>,
) -> Option<(Action, Why)> {
    let pod = || occupant.pod.id.clone();
    // A warning that the pod could have lifted does not count towards one that it cannot.
    let notice_for = |&(cause, at): &Due| {
        let counts =
            |it: &Notice| it.cause == cause || !(it.cause.is_measured() || cause.is_measured());
        let warned_until = seat.notice.filter(counts).map(|it| it.evict_at);
        let earliest = warned_until.unwrap_or(clock.now + pool.reclaim.warning_for(occupant.pod));
        // A pod keeps its times to the millisecond.
        let evict_at = if at.as_millisecond() > earliest.as_millisecond() && at > clock.now {
            at
        } else {
            earliest
        };
        Notice { cause, evict_at }
    };
    let notice = due
        .iter()
        .map(notice_for)
        .min_by_key(|it| (it.cause.is_measured(), it.evict_at));
    let why = match notice.or(seat.notice)?.cause {
        EvictionCause::SeatDue | EvictionCause::OutOfBudget | EvictionCause::OutOfHours => {
            Why::NotebookDue
        }
        EvictionCause::Replaced => Why::Rollout,
        _ => Why::Reclaim,
    };
    let Some(Notice { cause, evict_at }) = notice.filter(|_| notice == seat.notice) else {
        return Some((Action::Notify { pod: pod(), notice }, why));
    };
    // An agent that has died leaves its last figures behind.
    let is_certain = !cause.is_measured() || seat.usage.confirmed_at >= Some(evict_at);
    (clock.reached(evict_at) && is_certain).then(|| (Action::Evict { pod: pod(), cause }, why))
}

/// A pin cannot be undone, so a pod that cannot follow it would wait for ever.
fn has_lost_its_node(inventory: &Inventory<'_>, occupant: &Occupant<'_>, seat: &Seat) -> bool {
    let elsewhere = || (inventory.snapshot.nodes.iter()).find(|node| node.name == seat.node);
    let node = (occupant.node.and_then(|id| inventory.nodes[id].node)).or_else(elsewhere);
    let is_lost =
        |it: &Node| it.leaving || it.ready_since.is_none() || it.cordon == Some(Cordon::ByOthers);
    node.is_none_or(is_lost)
}
