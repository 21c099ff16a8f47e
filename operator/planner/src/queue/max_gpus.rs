//! Shares a budget's `maxGpus` among the users and budgets below it.

use super::request::Request;
use crate::{
    fair_share::Ranking,
    model::Amount,
    quota::Quotas,
    timeline::{Gang, GangId, Timeline},
};

/// The work that `request` outranks, and whose end would bring it within `maxGpus`, if there is enough.
/// `claimed` are the gangs whose GPUs other waiting work counts on.
pub(super) fn victims(
    request: &Request<'_>,
    timeline: &Timeline<'_>,
    (quotas, ranking): (&Quotas<'_>, &Ranking),
    claimed: &[GangId],
) -> Option<Vec<GangId>> {
    let (work, inventory) = (request.workload.work(), timeline.inventory);
    // Room below the lowest such budget is room in each above it.
    let mut over = quotas.gpus_lacking(&request.least);
    let (capped, lacking) = over.next()?;
    let mut lacking = over.map(|(_, it)| it).fold(lacking, u64::max);
    let (gangs, now) = (timeline.gangs(), inventory.clock.now);
    let is_going = |id: GangId| {
        gangs[id].first().gone_by.is_some()
            || timeline
                .preemption(id)
                .is_some_and(|it| it.needed_at <= gangs[id].free_by)
    };
    let gives_way = |gang: &Gang<'_>| {
        gang.safe_until <= now + inventory.pool.reclaim.warning
            && gang.key != request.workload.first().gang()
            && ranking.outranks(work, request.least.firm, &gang.first().work)
    };
    let is_below = |gang: &Gang<'_>| {
        quotas
            .tree
            .chain(&gang.first().work.budget)
            .any(|id| id == capped)
    };
    let mut possible: Vec<GangId> = (0..gangs.len())
        .filter(|id| {
            !claimed.contains(id)
                && is_below(&gangs[*id])
                && (is_going(*id) || gives_way(&gangs[*id]))
        })
        .collect();
    possible.sort_by_key(|id| !is_going(*id));
    let mut victims = Vec::new();
    for id in possible {
        if lacking > 0 {
            let held: Amount = gangs[id].seats().map(|(_, seat)| seat.terms.rate).sum();
            lacking = lacking.saturating_sub(held.gpu);
            victims.push(id);
        }
    }
    (lacking == 0).then_some(victims)
}
