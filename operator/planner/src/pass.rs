//! The stages of one pass, in order.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::{
    actions, capacity,
    clock::Clock,
    demand::{ClassBooking, Demand},
    fair_share::Ranking,
    inventory::Inventory,
    learning,
    model::{Action, HeldFor, HoldTarget, Plan, PodId, PodState, Pool, Snapshot, Step, Wait, Why},
    queue::{self, Served},
    quota::Quotas,
    setbacks, status, timeline,
};

/// Most plans come to rest in three passes. What is left after these goes to the next plan.
const MOST_PASSES: usize = 6;

/// What a pass would record of a pool.
struct Draft {
    bookings: Vec<ClassBooking>,
    holds: Vec<Vec<HeldFor>>,
    /// Whether a pass that found it on record could decide otherwise.
    is_news: bool,
}

/// Decides what to do now, and when to look again.
///
/// A seat that is given, room that is held, a request that is withdrawn, or a booking that takes part of `maxGpus`
/// can change where all else goes. So the rest is planned again around those, and the next plan has nothing to take back.
pub fn plan(snapshot: &Snapshot, now: Timestamp) -> Plan {
    let (mut snapshot, mut seated, clock) = (Cow::Borrowed(snapshot), 0, Clock::at(now));
    let kept_off = setbacks::heed(&mut snapshot, &clock);
    let (mut plan, mut drafts) = pass(&snapshot, now, Vec::new(), &[]);
    let mut withdrawn = HashSet::default();
    for _ in 1..MOST_PASSES {
        let replaced = replaced_requests(&plan, &snapshot);
        let admitted: HashMap<_, _> = plan.admissions().map(|it| (&it.pod, it)).collect();
        if seated < admitted.len() && admitted.len() < plan.steps.len() {
            for pod in &mut snapshot.to_mut().pods {
                if let Some(admission) = admitted.get(&pod.id) {
                    pod.state = PodState::Seated(admission.seat());
                }
            }
            seated = admitted.len();
        } else if seated < admitted.len()
            || (replaced.is_empty() && !drafts.iter().any(|it| it.is_news))
        {
            break;
        }
        if !replaced.is_empty() {
            learning::withdraw(snapshot.to_mut(), &replaced, now);
            withdrawn.extend(replaced);
        }
        plan.steps.retain(|it| match &it.action {
            Action::Remove { pod } => withdrawn.contains(pod),
            action => matches!(action, Action::Admit(_)),
        });
        (plan, drafts) = pass(&snapshot, now, plan.steps, &drafts);
    }
    // A pod can be warned only once it has its seat.
    let admitted: HashSet<_> = plan.admissions().map(|it| it.pod.uid.clone()).collect();
    (plan.steps).retain(
        |it| !matches!(&it.action, Action::Notify { pod, .. } if admitted.contains(&pod.uid)),
    );
    for (pod, wait) in kept_off {
        if let Some(told @ Wait::NoNodeFits { .. }) = plan.waits.get_mut(&pod) {
            *told = wait;
        }
    }
    plan.wake = plan.wake.into_iter().chain(clock.next_alarm()).min();
    plan
}

/// The requests for nodes that the plan withdraws, if it makes others.
fn replaced_requests(plan: &Plan, snapshot: &Snapshot) -> HashSet<PodId> {
    let asks = |it: &Action| {
        matches!(
            it,
            Action::Hold {
                target: HoldTarget::NewNode(_),
                ..
            }
        )
    };
    if !plan.actions().any(asks) {
        return HashSet::default();
    }
    let removed = plan.steps.iter().filter_map(|it| match &it.action {
        Action::Remove { pod } if it.why == Why::Unneeded => Some(pod),
        _ => None,
    });
    let removed: HashSet<_> = removed.collect();
    let requests = snapshot.placeholders.iter().filter(|it| it.node.is_none());
    (requests
        .filter(|it| removed.contains(&it.id))
        .map(|it| it.id.clone()))
    .collect()
}

/// The steps that are `decided` are in the snapshot already, and the `earlier` drafts stand for its records.
fn pass(
    snapshot: &Snapshot,
    now: Timestamp,
    decided: Vec<Step>,
    earlier: &[Draft],
) -> (Plan, Vec<Draft>) {
    let (clock, mut plan) = (&Clock::at(now), Plan::default());
    actions::collect_garbage(snapshot, &mut plan);
    plan.steps.extend(decided);

    let mut pools: Vec<&Pool> = snapshot.pools.iter().collect();
    pools.sort_by_key(|pool| &pool.name);
    let survey = |pool| Inventory::of(pool, snapshot, clock);
    let mut inventories: Vec<_> = pools.into_iter().map(survey).collect();
    for (inventory, draft) in inventories.iter_mut().zip(earlier) {
        (inventory.nodes.iter_mut().zip(&draft.holds)).for_each(|(it, holds)| it.held_for = holds);
    }
    let quotas = &mut Quotas::open(snapshot, clock);
    plan.budgets = quotas.reports();
    plan.grants = quotas.accept_grants();
    // Every pool's classes and running work count against the quotas before any pool promises more.
    let mut booked = earlier.iter().map(|it| it.bookings.clone());
    let demands = (inventories.iter()).map(|it| Demand::on(it, booked.next(), quotas));
    let (demands, mut drafts) = (demands.collect::<Vec<_>>(), Vec::new());
    for (inventory, demand) in inventories.iter().zip(&demands) {
        let mut ranking = Ranking::of(inventory, demand, quotas);
        let occupied = timeline::occupy(inventory, demand, &ranking, quotas);
        let mut seating = capacity::seat_classes(&occupied, demand, quotas);
        seating.admit(quotas, &mut plan);
        let Served {
            holds,
            unseated,
            replaced,
        } = queue::serve(&mut seating, demand, (quotas, &mut ranking), &mut plan);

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
        let is_capped = demand.classes.iter().any(|it| it.unpaid.is_some());
        drafts.push(Draft {
            is_news: !(inventory.nodes.iter().map(|it| it.held_for)).eq(&holds)
                || (is_capped && seating.bookings != demand.bookings),
            bookings: seating.bookings,
            holds,
        });
    }
    plan.wake = clock.next_alarm();
    (plan, drafts)
}
