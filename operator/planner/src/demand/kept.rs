//! A student who leaves in class, as when restarting a server, has the seat kept for some minutes.

use foldhash::HashSet;

use super::class::{Class, ClassId, Stage};
use crate::{
    inventory::{Inventory, NodeId},
    model::{Departure, Member, Pod},
};

pub(crate) struct KeptSeat<'a> {
    pub departure: &'a Departure,
    pub class: ClassId,
    pub node: NodeId,
    pub state: Kept,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kept {
    /// The pod that is leaving still has the seat.
    Taken,
    Empty,
    /// No seat is held, as when its student is back. The student still goes first in line.
    PlaceOnly,
}

pub(super) fn member(pod: &Pod) -> Option<Member> {
    Some(Member::of(pod.course.as_ref()?, &pod.work.user))
}

/// Those that have been seen, and those on record, which outlast the operator.
pub(super) fn departures<'a>(
    inventory: &Inventory<'a>,
) -> impl Iterator<Item = (NodeId, &'a Departure)> {
    let seen = inventory.snapshot.departures.iter();
    let seen = seen.filter_map(|(node, it)| Some((inventory.id_of(node)?, it)));
    let nodes = inventory.nodes.iter().enumerate();
    let records = nodes.filter_map(|(id, it)| Some((id, it.node?.record.as_ref()?)));
    seen.chain(records.flat_map(|(id, it)| it.kept.iter().map(move |it| (id, it))))
}

/// The running class in which the seat is still its user's.
pub(super) fn class_left<'c>(
    departure: &Departure,
    mut classes: impl Iterator<Item = &'c Class<'c>>,
    inventory: &Inventory<'_>,
) -> Option<ClassId> {
    let class = classes.find(|it| {
        (it.stage, it.window.start) == (Stage::Running, departure.class)
            && it.window.takes(departure.section.as_deref())
    })?;
    (!inventory.clock.reached(departure.kept_until())).then_some(class.id)
}

/// Those who have a pod that is not on its way out.
pub(super) fn present(inventory: &Inventory<'_>) -> HashSet<Member> {
    let pods = inventory.snapshot.pods.iter();
    pods.filter(|it| it.gone_by.is_none())
        .filter_map(member)
        .collect()
}
