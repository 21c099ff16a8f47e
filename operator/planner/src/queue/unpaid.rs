//! Running work that its budget no longer covers gives up its seats before the queue is served.

use crate::{EvictionCause, WhenSpent, fleet::Fleet, quota::Quotas};

/// Preempts work that its budget can no longer pay for, or that takes it over `maxGpus`.
pub(crate) fn stop_unpaid(fleet: &mut Fleet<'_>, quotas: &mut Quotas<'_>) {
    for id in fleet.gangs_in_turn() {
        let gang = &fleet.gangs[id];
        if quotas.is_limited(&gang.pods[0].work) {
            fleet.clock.tick(fleet.pool.recheck());
        }
        let verdicts = gang.seats().map(|(pod, seat)| quotas.verdict(pod, seat));
        let verdict = verdicts.fold(WhenSpent::Warn, Ord::max);
        let over = gang
            .pods
            .iter()
            .filter_map(|pod| quotas.over_max_gpus(pod))
            .min();
        let unpaid =
            (verdict == WhenSpent::Block).then_some((fleet.clock.now, EvictionCause::BudgetSpent));
        if let Some((needed_at, cause)) = unpaid.or(over.map(|at| (at, EvictionCause::OverMaxGpus)))
        {
            for (pod, seat) in gang.seats() {
                quotas.shed(pod, seat);
            }
            fleet.preempt(id, needed_at, cause);
        } else if verdict == WhenSpent::BestEffort && fleet.clock.reached(gang.safe_until) {
            fleet.count_as_spare(id);
        }
    }
}
