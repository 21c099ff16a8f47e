//! Lets a server's new pod have the seat of the old one, where it can get no other.

use jiff::Timestamp;

use super::request::Request;
use crate::{
    demand::Demand,
    model::PodId,
    timeline::{MachineId, Outlook, Reservation, Timeline, fit},
};

pub(super) struct Handover<'a> {
    pub old: &'a PodId,
    pub machine: MachineId,
    /// When the old pod should be gone.
    pub by: Timestamp,
}

/// `None` unless the old pod may go, and the new one could then start in its place.
pub(super) fn handover<'a>(
    request: &Request<'a>,
    demand: &Demand<'a>,
    timeline: &Timeline<'a>,
) -> Option<Handover<'a>> {
    let [(pod, want)] = &request.wants[..] else {
        return None;
    };
    let id = pod.work.replaces.as_deref()?;
    let old = demand.occupants.iter().find(|it| it.pod.id == *id)?;
    let (machine, pool) = (old.node?, timeline.inventory.pool);
    let is_old = |it: &Reservation<'_>| {
        (it.gang()).is_some_and(|gang| timeline.gangs()[gang].key == old.pod.gang())
    };
    let end_of = |it: &Reservation<'_>| it.end_if(it.outlook <= Outlook::PackingUp && !is_old(it));
    // A class books what its service's newest template asks for.
    let fits = old.class().is_some()
        || fit(
            timeline.machine(machine),
            want,
            pool.timing.switch(),
            end_of,
        )
        .is_ok();
    let warned_until = old.seat?.notice.map(|it| it.evict_at);
    let stops_at = warned_until.unwrap_or(timeline.inventory.clock.now + pool.reclaim.warning);
    (fits && !old.pod.work.is_guarded).then_some(Handover {
        old: id,
        machine,
        by: old.pod.gone_by.unwrap_or(stops_at + old.pod.grace()),
    })
}
