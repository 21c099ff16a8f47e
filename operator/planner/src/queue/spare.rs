//! Work that runs only on seats that nothing else wants, on nodes that are kept anyway.

use std::cmp::Reverse;

use crate::{
    model::{EvictionCause, Scaling},
    timeline::{Assignment, Holder, Machine, Readiness, Reservation, Timeline, Want},
};

/// Such work keeps no node, so it is stopped where nothing else does. Returns for each node whether it
/// is kept, if any such work runs or `waits`.
pub(super) fn stop_where_unneeded(timeline: &mut Timeline<'_>, waits: bool) -> Vec<bool> {
    let (inventory, gangs) = (timeline.inventory, timeline.gangs());
    if !waits && !gangs.iter().any(|gang| gang.is_best_effort) {
        return Vec::new();
    }
    let is_needed = |(_, machine): (_, &Machine<'_>)| {
        let is_spare = |it: &Reservation<'_>| it.gang().is_some_and(|id| gangs[id].is_best_effort);
        machine.info.group.scaling == Scaling::Fixed || !machine.live().all(is_spare)
    };
    let mut kept: Vec<bool> = timeline.machines().map(is_needed).collect();
    for group in &inventory.groups {
        let own = (timeline.machines()).filter(|(_, it)| it.info.group.name == group.spec.name);
        let (needed, mut idle): (Vec<_>, Vec<_>) = own.partition(|(id, _)| kept[*id]);
        idle.retain(|(_, machine)| machine.info.is_held());
        idle.sort_by_key(|(_, machine)| !machine.is_live());
        let below_minimum = (group.spec.min_nodes as usize).saturating_sub(needed.len());
        for (id, _) in idle.into_iter().take(below_minimum) {
            kept[id] = true;
        }
    }
    let is_unneeded =
        |id: &usize| gangs[*id].is_best_effort && gangs[*id].nodes().any(|it| !kept[it]);
    for id in (0..gangs.len()).filter(is_unneeded).collect::<Vec<_>>() {
        timeline.preempt(id, inventory.clock.now, EvictionCause::NodeUnneeded);
    }
    kept
}

pub(super) fn spare_seat<'a>(
    timeline: &Timeline<'a>,
    want: &Want<'a>,
    kept: &[bool],
) -> Option<Assignment<'a>> {
    let is_earmarked = |it: &Reservation<'_>| matches!(it.holder, Holder::Earmarked(_));
    // A node is not switched away from those that it is being readied for.
    let keeps_cut = |it: &Reservation<'_>| {
        let is_coming = matches!(it.holder, Holder::Booked | Holder::Waiting);
        is_earmarked(it) || (is_coming && it.cut != Some(&want.profile.cut))
    };
    let ranked = (timeline.machines().zip(kept)).filter_map(|((id, machine), is_kept)| {
        if !(*is_kept && timeline.fits_to_the_end(id, want, |it| it.end_if(!is_earmarked(it)))) {
            return None;
        }
        let readiness = timeline.readiness(id, want);
        let may_switch =
            readiness <= Readiness::NeedsSwitch && !machine.reservations.iter().any(keeps_cut);
        let in_use = machine.seats_of(Reservation::is_present);
        let rank = (readiness, Reverse(in_use), id);
        (readiness == Readiness::Ready || may_switch).then_some(rank)
    });
    Some(Assignment::on(ranked.min()?.2, want.clone()))
}
