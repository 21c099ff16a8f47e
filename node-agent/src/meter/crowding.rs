//! Finds the pods that are about to make a neighbour run out of memory.

use crate::driver::{Card, Mig};

const NEARLY_FULL_PERCENT: u64 = 90;
/// Of the card. Two pods that are about as far over would else take the warning in turns, and neither would ever go.
const LEAD_PERCENT: u64 = 5;

/// A running pod with a seat.
pub(super) struct Sharer<'a> {
    pub uid: &'a str,
    /// Known only while it has a process.
    pub gpu: Option<u32>,
    /// What it holds beyond its seat's memory.
    pub excess_mib: u64,
    pub was_crowding: bool,
}

/// For each card that is nearly full and has a pod within its seat, the pod that is furthest past its own.
pub(super) fn crowding<'a>(cards: &[Card], pods: &[Sharer<'a>]) -> Vec<&'a str> {
    // A pod with no process may be one that could not start any. The device plugin spreads pods over the
    // cards, so once there are more of them than cards, it may be on any.
    let may_be_anywhere = pods.len() > cards.len();
    let on_card = |(gpu, card): (u32, &Card)| {
        let is_here = |it: &&Sharer<'_>| it.gpu.map_or(may_be_anywhere, |it| it == gpu);
        let is_nearly_full = card.used_memory_mib * 100 >= card.memory_mib * NEARLY_FULL_PERCENT;
        let is_at_risk = is_nearly_full && !matches!(card.mig, Mig::On(_));
        (pods.iter().filter(is_here)).find(|it| is_at_risk && it.excess_mib == 0)?;
        let lead = card.memory_mib * LEAD_PERCENT / 100;
        let over = pods.iter().filter(is_here).filter(|it| it.excess_mib > 0);
        let furthest =
            over.max_by_key(|it| (it.excess_mib + lead * u64::from(it.was_crowding), it.uid));
        furthest.map(|it| it.uid)
    };
    (0..).zip(cards).filter_map(on_card).collect()
}
