//! Serves the work that has no booked seat: that for which room is held, students beyond their
//! class's seats, the rest by fair share, and last whatever runs on spare seats.

mod holds;
mod scheduler;
mod search;
mod spare;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

pub(crate) use self::scheduler::{Served, Unseated};
use self::{
    scheduler::{Outcome, Scheduler},
    search::Turn,
};
use crate::{
    demand::{Demand, Kind, Workload},
    fair_share::{Order, Ranking},
    model::Plan,
    quota::Quotas,
    reserve::Seating,
    timeline::Timeline,
};

/// The reasons to be served ahead of one's turn, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    RestOfGroup,
    /// In the order in which room was granted.
    Held(Timestamp, usize),
    InClass,
}

pub(crate) fn serve<'a>(
    seating: &mut Seating<'a>,
    demand: &'a Demand<'a>,
    (quotas, ranking): (&mut Quotas<'a>, &mut Ranking<'a>),
    plan: &mut Plan,
) -> Served<'a> {
    let (pool, timeline) = (seating.timeline.inventory.pool, &mut seating.timeline);
    set_alarms(timeline, demand);
    let mut scheduler = Scheduler::new(timeline, demand, &seating.choices, quotas, ranking, plan);
    let (mut first, mut by_share, mut spare) = (Vec::new(), Vec::new(), Vec::new());
    for workload in &demand.workloads {
        let pod = workload.first();
        let is_rest = pod.work.group.is_some() && timeline.gang_with(pod).is_some();
        let held = scheduler.holds.turn_of(workload);
        let precedence = (is_rest.then_some(Precedence::RestOfGroup))
            .or(held.map(|(since, place)| Precedence::Held(since, place)))
            .or(workload.class.map(|_| Precedence::InClass));
        match precedence {
            _ if workload.kind == Kind::BestEffort => spare.push(workload),
            Some(precedence) => first.push((precedence, workload)),
            None => by_share.push(workload),
        }
    }
    first.sort_by_key(|(precedence, _)| *precedence);
    for (_, workload) in first {
        match scheduler.serve(timeline, workload, Turn::Early) {
            Outcome::Done => {}
            Outcome::OnlySpare => spare.push(workload),
            Outcome::HoldLost => by_share.push(workload),
        }
    }
    // A quick job should not wait behind days of long ones, nor an endless stream of them keep those out.
    by_share.sort_by_cached_key(|it| {
        let (created, id) = it.arrival();
        (
            if it.is_quick(pool) {
                created - pool.lookback
            } else {
                created
            },
            id,
        )
    });
    let by_share = by_share.into_iter().map(|it| (it.work(), it));
    let mut order = Order::of(by_share, |it| it.is_quick(pool), scheduler.ranking);
    while let Some(workload) = order.next(scheduler.ranking) {
        let outcome = scheduler.serve(timeline, workload, Turn::ByShare);
        spare.extend(matches!(outcome, Outcome::OnlySpare).then_some(workload));
    }
    let kept = spare::stop_where_unneeded(timeline, !spare.is_empty());
    spare.sort_by_key(|it| it.arrival());
    for workload in spare {
        scheduler.serve(timeline, workload, Turn::Spare(&kept));
    }
    scheduler.finish()
}

/// Wakes the planner for what changes a waiting pod's chances with no change in the cluster.
fn set_alarms(timeline: &Timeline<'_>, demand: &Demand<'_>) {
    let (clock, pool) = (timeline.inventory.clock, timeline.inventory.pool);
    let stay = |it: &Workload<'_>| it.stay(pool, it.kind == Kind::BestEffort);
    let stays: BTreeSet<_> = demand.workloads.iter().map(stay).collect();
    if stays.is_empty() {
        return;
    }
    for bell in demand
        .classes
        .chunk_by(|a, b| a.window.start == b.window.start)
    {
        let too_late = bell[0].window.start + SignedDuration::from_secs(1);
        for stay in &stays {
            clock.reached(too_late - *stay);
            clock.reached(too_late - (*stay + pool.timing.switch()));
        }
    }
    for gang in timeline.gangs() {
        clock.reached(gang.safe_until - pool.reclaim.warning);
    }
    if !demand.occupants.is_empty() {
        clock.tick(pool.recheck());
    }
}
