//! The stages of one pass, in order.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::{
    actions, capacity,
    clock::Clock,
    decided::Decided,
    demand::Demand,
    fair_share::Ranking,
    inventory::Inventory,
    model::{Name, Plan, Pool, Snapshot, Wait},
    queue::{self, Served},
    quota::Quotas,
    setbacks, status, timeline,
};

/// Most plans come to rest in three passes. What is left after these goes to the next plan.
const MOST_PASSES: usize = 8;
/// After so many tries at seats that last, spare work waits for the next plan.
const MOST_TRIES: usize = 4;

/// Decides what to do now, and when to look again.
///
/// Some steps can change where all else goes. So the rest is planned again around those, and the next
/// plan has nothing to take back.
pub fn plan(snapshot: &Snapshot, now: Timestamp) -> Plan {
    let (mut snapshot, clock) = (Cow::Borrowed(snapshot), Clock::at(now));
    let kept_off = setbacks::heed(&mut snapshot, &clock);
    // Spare work gets no seat that the next pass would take back.
    let (mut plan, mut taken_back) = settle(&snapshot, now, &[]);
    let mut closed = Vec::new();
    for tries in 1..=MOST_TRIES {
        if taken_back.is_empty() {
            break;
        } else if tries == MOST_TRIES {
            closed.extend(snapshot.nodes.iter().map(|it| it.name.clone()));
        }
        closed.append(&mut taken_back);
        (plan, taken_back) = settle(&snapshot, now, &closed);
    }
    for (pod, wait) in kept_off {
        if let Some(told @ Wait::NoNodeFits { .. }) = plan.waits.get_mut(&pod) {
            *told = wait;
        }
    }
    plan.wake = plan.wake.into_iter().chain(clock.next_alarm()).min();
    plan
}

/// Also returns the nodes on which it gives a spare seat in vain. It gives none on those that are `closed`.
fn settle(snapshot: &Snapshot, now: Timestamp, closed: &[Name]) -> (Plan, Vec<Name>) {
    let mut decided = Decided::nothing(snapshot);
    let mut plan = pass(snapshot, now, closed);
    for _ in 1..MOST_PASSES {
        if !decided.take(&mut plan.steps, now) {
            break;
        }
        let earlier = std::mem::replace(&mut plan, pass(&decided.snapshot, now, closed));
        keep_stockouts(&earlier, &mut plan, &decided.snapshot);
    }
    let taken_back = decided.spare_seats_taken_back(&plan.steps);
    plan.steps = decided.before(plan.steps);
    (plan, taken_back)
}

/// A pass sees none in a group whose requests have been withdrawn, yet that is why they were.
fn keep_stockouts(earlier: &Plan, plan: &mut Plan, snapshot: &Snapshot) {
    for pool in &snapshot.pools {
        let (Some(before), Some(report)) = (
            earlier.pools.get(&pool.name),
            plan.pools.get_mut(&pool.name),
        ) else {
            continue;
        };
        let all = report.stockouts.iter().chain(&before.stockouts);
        let groups = pool.groups.iter();
        let kept = groups.filter_map(|group| all.clone().find(|it| it.group == group.name));
        report.stockouts = kept.cloned().collect();
    }
}

fn pass(snapshot: &Snapshot, now: Timestamp, closed: &[Name]) -> Plan {
    let (clock, mut plan) = (&Clock::at(now), Plan::default());
    actions::collect_garbage(snapshot, &mut plan);

    let mut pools: Vec<&Pool> = snapshot.pools.iter().collect();
    pools.sort_by_key(|pool| &pool.name);
    let survey = |pool| Inventory::of(pool, snapshot, clock);
    let inventories: Vec<_> = pools.into_iter().map(survey).collect();
    let quotas = &mut Quotas::open(snapshot, clock);
    plan.budgets = quotas.reports();
    plan.grants = quotas.accept_grants();
    // Every pool's classes and running work count against the quotas before any pool promises more.
    let demands: Vec<_> = (inventories.iter().map(|it| Demand::on(it, quotas))).collect();
    for (inventory, demand) in inventories.iter().zip(&demands) {
        let mut ranking = Ranking::of(inventory, demand, quotas);
        let occupied = timeline::occupy(inventory, demand, &ranking, quotas);
        let mut seating = capacity::seat_classes(&occupied, demand, quotas);
        seating.admit(quotas, &mut plan);
        let Served {
            holds,
            unseated,
            replaced,
        } = queue::serve(
            &mut seating,
            demand,
            (quotas, &mut ranking),
            closed,
            &mut plan,
        );

        let timeline = &seating.timeline;
        actions::preempt(timeline, &mut plan);
        actions::reclaim(timeline, demand, &replaced, &mut plan);
        let keeping = actions::keep(&seating, &demand.classes, &quotas.tree);
        actions::hold(timeline, &keeping, &mut plan);
        actions::write_records((&seating, demand), &holds, &keeping, &mut plan);
        actions::scale(demand, snapshot, &mut plan);
        actions::warm(timeline, &mut plan);
        status::report(
            (&seating, demand),
            unseated,
            &keeping,
            (quotas, ranking),
            &mut plan,
        );
    }
    plan.wake = clock.next_alarm();
    plan
}
