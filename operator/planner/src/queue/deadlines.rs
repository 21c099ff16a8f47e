//! Keeps contracts off the seats that students are expected to want before a deadline.

use jiff::SignedDuration;

use crate::{
    demand::Demand,
    timeline::{Gang, Holder, MachineId, Outlook, Reservation, Timeline, Want, fit},
};

/// Which seats may be set aside, from the first choice to the last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pick {
    /// On a node that is not there, and so keeps no work waiting.
    Unrented,
    /// Empty, or being emptied.
    Free,
    /// With work whose contract is over by then. That runs on until a student comes.
    InTime,
    /// With any work, for a deadline that was set too late.
    Late,
}

pub(super) fn expect_students<'a>(timeline: &mut Timeline<'a>, demand: &Demand<'a>) {
    let (inventory, clock) = (timeline.inventory, timeline.inventory.clock);
    let rushes =
        (demand.homework.iter()).flat_map(|it| it.rushes.iter().map(move |rush| (it, rush)));
    let mut rushes: Vec<_> = rushes.collect();
    rushes.sort_by_key(|(_, (span, _))| span.start);
    for (it, (span, seats)) in rushes {
        let has_begun = clock.reached(span.start);
        let want = Want {
            // So that it counts the seats of other deadlines.
            budget: Some(""),
            ..Want::for_homework(
                it.course,
                it.profile,
                span.start.max(clock.now)..span.end,
                inventory,
            )
        };
        let mut lacking = it.still_expected(*seats);
        let picks = [Pick::Unrented, Pick::Free, Pick::InTime, Pick::Late];
        // Beforehand, an empty seat is better left to work that waits.
        for pick in picks
            .into_iter()
            .filter(|it| has_begun || *it != Pick::Free)
        {
            let mut order = order(timeline, pick);
            while lacking > 0
                && let Some(id) = order.pop()
            {
                let (count, units) = (
                    timeline.machines().len(),
                    room(timeline, id, &want, pick).min(lacking),
                );
                if units > 0 {
                    timeline.reserve(id, &want, units, Holder::Expected(&it.course.name));
                    order.extend(count..timeline.machines().len());
                    lacking -= units;
                }
            }
        }
    }
}

/// The first is last.
fn order(timeline: &Timeline<'_>, pick: Pick) -> Vec<MachineId> {
    let nodes = timeline.inventory.nodes.len();
    if pick == Pick::Unrented {
        return (nodes..timeline.machines().len()).rev().collect();
    }
    let mut order: Vec<_> = (0..nodes).collect();
    order.sort_by_key(|id| timeline.machine(*id).seats_of(|it| it.gang().is_some()));
    if pick == Pick::Free {
        order.reverse();
    }
    order
}

fn room(timeline: &Timeline<'_>, id: MachineId, want: &Want<'_>, pick: Pick) -> u32 {
    let stays = |gang: &Gang<'_>| match pick {
        Pick::Unrented | Pick::Free => !gang.is_warned && !gang.is_best_effort,
        Pick::InTime => gang.safe_until > want.span.start,
        Pick::Late => false,
    };
    let end_of = |it: &Reservation<'_>| {
        let is_in_the_way = it.gang().is_none_or(|id| stays(&timeline.gangs()[id]));
        it.end_if(is_in_the_way && it.outlook == Outlook::Staying)
    };
    fit(timeline.machine(id), want, SignedDuration::ZERO, end_of).unwrap_or(0)
}
