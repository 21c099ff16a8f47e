//! Notes when a group brings no node, and why.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::look::Look;
use crate::{
    inventory::Inventory,
    model::{GroupTimes, Name, Refusal, RefusalCause},
};

/// While one lasts. Its end is noted too, as work that waited through it avoids the group.
const NOTED_EVERY: SignedDuration = SignedDuration::from_hours(1);

/// Those that stood at the last look: by pool, group and kind of node.
#[derive(Debug, Clone, Default)]
pub(super) struct Refusals(BTreeMap<(Name, Name, String), Refusal>);

impl Refusals {
    pub fn see(&mut self, look: &mut Look<'_>, inventories: &[Inventory<'_>]) {
        let mut ended = std::mem::take(&mut self.0);
        for group in inventories.iter().flat_map(|it| &it.groups) {
            for request in &group.requests {
                if let Some(refusal) = group.refusal(request) {
                    let it = request.placeholder;
                    let kind = request.kind().map(ToString::to_string).unwrap_or_default();
                    self.0
                        .entry((it.pool.clone(), it.group.clone(), kind))
                        .or_insert(refusal);
                }
            }
        }
        ended.retain(|key, _| !self.0.contains_key(key));
        for (key, refusal) in &self.0 {
            note(look, key, refusal, NOTED_EVERY);
        }
        for (key, refusal) in &ended {
            note(look, key, refusal, SignedDuration::ZERO);
        }
    }
}

/// Does nothing if the same was noted `within` so long.
fn note(
    look: &mut Look<'_>,
    (pool, group, kind): &(Name, Name, String),
    said: &Refusal,
    within: SignedDuration,
) {
    let (now, known) = (
        look.now,
        look.known(pool, group).and_then(|it| it.refusals.get(kind)),
    );
    // Only the request whose order failed is told the cloud's error. Later ones hear of a backoff.
    let explains = |it: &&Refusal| {
        said.cause == RefusalCause::Backoff
            && matches!(it.cause, RefusalCause::OutOfStock | RefusalCause::OverQuota)
            && now < it.at + NOTED_EVERY * 2
    };
    let refusal = Refusal {
        at: now,
        ..known.filter(explains).unwrap_or(said).clone()
    };
    if known.is_some_and(|it| it.cause == refusal.cause && now < it.at + within) {
        return;
    }
    let Some(times) = look.times(pool, group) else {
        return;
    };
    if refusal.cause.is_stockout() && kind.is_empty() {
        times.last_stockout = Some(now);
    }
    times.refusals.insert(kind.clone(), refusal);
    let oldest = times
        .refusals
        .iter()
        .min_by_key(|(_, it)| it.at)
        .map(|(kind, _)| kind.clone());
    if let Some(kind) = oldest.filter(|_| times.refusals.len() > GroupTimes::REFUSALS_KEPT) {
        times.refusals.remove(&kind);
    }
}
