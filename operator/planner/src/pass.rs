//! The stages of one pass, in order.

use jiff::Timestamp;

use crate::{
    Plan, Pool, Snapshot, actions, clock::Clock, demand::Demand, fair_share::Ranking, fleet::Fleet,
    queue, quota::Quotas, reserve, status,
};

/// Decides what to do now, and when to look again.
pub fn plan(snapshot: &Snapshot, now: Timestamp) -> Plan {
    let clock = Clock::at(now);
    let mut plan = Plan::default();
    actions::collect_garbage(snapshot, &mut plan);

    let mut pools: Vec<&Pool> = snapshot.pools.iter().collect();
    pools.sort_by_key(|pool| &pool.name);
    let mut quotas = Quotas::open(snapshot, &clock);
    plan.budgets = quotas.reports();
    // Every pool's classes and running work count against the quotas before any pool promises more.
    let demands: Vec<_> = (pools.iter())
        .map(|pool| Demand::on(pool, snapshot, &mut quotas, &clock))
        .collect();
    for (pool, mut demand) in pools.into_iter().zip(demands) {
        let mut ranking = Ranking::of(pool, snapshot, &demand, &quotas, &clock);
        let survey = |demand: &_| {
            let mut fleet = Fleet::of(pool, snapshot, demand, &clock);
            fleet.rank_gangs(&ranking);
            fleet
        };
        let mut fleet = reserve::seat_classes(survey, &mut demand, &quotas, &mut plan);
        queue::stop_unpaid(&mut fleet, &mut quotas);
        queue::serve(&mut fleet, &demand, &mut quotas, &mut ranking, &mut plan);
        actions::preempt(&fleet, &mut plan);
        actions::reclaim(&fleet, &demand, &mut plan);
        let keeps = actions::hold(&fleet, &demand, &mut plan);
        actions::write_records(&fleet, &demand, &keeps, &mut plan);
        actions::warm(&fleet, &demand, &mut plan);
        status::report(&fleet, &demand, &keeps, &mut plan);
        status::report_standings(pool, &ranking, &quotas, &mut plan);
    }
    actions::tell_allowances(snapshot, &quotas, &mut plan);
    plan.wake = clock.next_alarm();
    plan
}
