//! Serves the work that has no booked seat: that for which room is held, students beyond their
//! class's seats, the rest by fair share, standby seats, and last whatever runs on spare seats.

mod deadlines;
mod holds;
mod max_gpus;
mod request;
mod rollout;
mod scheduler;
mod search;
mod spare;
mod standby;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use self::{
    holds::Holds,
    request::Turn,
    scheduler::{Progress, Scheduler},
};
pub(crate) use self::{request::Request, scheduler::Unseated};
use crate::{
    demand::{Demand, Kind, Workload},
    fair_share::{Order, Ranking},
    model::{HeldFor, Name, Plan, PodId},
    quota::Quotas,
    reserve::Seating,
    timeline::Timeline,
};

/// The reasons to be served ahead of one's turn, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    RestOfGroup,
    /// In the order in which room was granted.
    Held((Timestamp, usize)),
    InClass,
}

pub(crate) struct Served<'a> {
    /// By node.
    pub holds: Vec<Vec<HeldFor>>,
    pub unseated: Vec<Unseated<'a>>,
    /// The pods whose seats go to the ones that replace them.
    pub replaced: Vec<&'a PodId>,
}

/// Spare work gets no seat on the nodes that are `closed`.
pub(crate) fn serve<'a>(
    seating: &mut Seating<'a>,
    demand: &'a Demand<'a>,
    (quotas, ranking): (&mut Quotas<'a>, &mut Ranking),
    closed: &[Name],
    plan: &mut Plan,
) -> Served<'a> {
    set_alarms(&seating.timeline, demand);
    deadlines::expect_students(&mut seating.timeline, demand);
    let pool = seating.timeline.inventory.pool;
    let holds = Holds::of(seating.timeline.inventory);
    let precedence = |it: &Workload<'a>| {
        let is_rest = it.work().group.is_some() && seating.timeline.gang_with(it.first()).is_some();
        (is_rest.then_some(Precedence::RestOfGroup))
            .or(holds.turn_of(it).map(Precedence::Held))
            .or(it.class.map(|_| Precedence::InClass))
    };
    let workloads = demand.workloads.iter();
    let mut line: Vec<_> = workloads.map(|it| (precedence(it), it)).collect();
    line.sort_by_key(|(precedence, _)| *precedence);

    let mut scheduler = Scheduler {
        demand,
        seating,
        quotas,
        ranking,
        plan,
        holds,
        progress: Progress::default(),
    };

    let (mut by_share, mut spare) = (Vec::new(), Vec::new());
    let first_tries = line.into_iter().map(|(precedence, workload)| {
        let turn = match precedence {
            _ if workload.kind == Kind::BestEffort => Some(Turn::Spare),
            Some(_) => scheduler.serve(workload, Turn::Early),
            None => Some(Turn::ByShare),
        };
        (workload, turn, precedence.is_some())
    });
    for (workload, mut turn, is_early) in first_tries.collect::<Vec<_>>() {
        // Its room may come from a gang that is stopped for one behind it.
        if is_early && turn == Some(Turn::ByShare) {
            turn = scheduler.serve(workload, Turn::Early);
        }
        by_share.extend((turn == Some(Turn::ByShare)).then_some((workload.work(), workload)));
        spare.extend((turn == Some(Turn::Spare)).then_some(workload));
    }
    by_share.sort_by_cached_key(|(_, it)| it.seniority(pool));
    let mut order = Order::of(by_share, |it| it.is_quick(pool), scheduler.ranking);
    while let Some(workload) = order.next(scheduler.ranking) {
        spare.extend(scheduler.serve(workload, Turn::ByShare).map(|_| workload));
    }
    let timeline = &mut scheduler.seating.timeline;
    standby::keep_warm(timeline, demand, scheduler.quotas, scheduler.plan);
    scheduler.progress.kept = spare::stop_where_unneeded(timeline, !spare.is_empty());
    for id in closed.iter().filter_map(|it| timeline.inventory.id_of(it)) {
        if let Some(is_kept) = scheduler.progress.kept.get_mut(id) {
            *is_kept = false;
        }
    }
    spare.sort_by_key(|it| (it.first().created, &it.first().id));
    for workload in spare {
        scheduler.serve(workload, Turn::Spare);
    }
    Served {
        holds: scheduler.holds.finish(),
        unseated: scheduler.progress.unseated,
        replaced: scheduler.progress.replaced,
    }
}

/// Wakes the planner for what changes a waiting pod's chances with no change in the cluster.
fn set_alarms(timeline: &Timeline<'_>, demand: &Demand<'_>) {
    let (clock, pool) = (timeline.inventory.clock, timeline.inventory.pool);
    let stay = |it: &Workload<'_>| it.stay(pool, it.kind == Kind::BestEffort);
    let stays: BTreeSet<_> = demand.workloads.iter().map(stay).collect();
    if stays.is_empty() {
        return;
    }
    let classes = &demand.classes;
    for bell in classes.chunk_by(|a, b| a.window.start == b.window.start) {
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
