//! The stages of one pass, in order.

use std::borrow::Cow;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::{
    actions, capacity,
    clock::Clock,
    demand::{ClassBooking, Demand},
    fair_share::Ranking,
    inventory::Inventory,
    model::{Action, Plan, PodState, Pool, Snapshot, Step},
    queue,
    quota::Quotas,
    status, timeline,
};

/// Decides what to do now, and when to look again.
pub fn plan(snapshot: &Snapshot, now: Timestamp) -> Plan {
    let (mut snapshot, mut bookings) = (Cow::Borrowed(snapshot), Vec::new());
    let mut plan = pass(&snapshot, now, Vec::new(), &mut bookings);
    let mut known = 0;
    loop {
        let admitted: HashMap<_, _> = plan.admissions().map(|it| (&it.pod, it)).collect();
        if admitted.len() == known || admitted.len() == plan.steps.len() {
            return plan;
        }
        // A seat is given for good, and can change where all else goes. So the rest is planned around it.
        for pod in &mut snapshot.to_mut().pods {
            if let Some(admission) = admitted.get(&pod.id) {
                pod.state = PodState::Seated(admission.seat());
            }
        }
        known = admitted.len();
        plan.steps
            .retain(|it| matches!(it.action, Action::Admit(_)));
        plan = pass(&snapshot, now, plan.steps, &mut bookings);
    }
}

/// The `admissions` are in the snapshot already. `bookings` are each pool's, from the pass before if
/// there was one, and are replaced by this one's.
fn pass(
    snapshot: &Snapshot,
    now: Timestamp,
    admissions: Vec<Step>,
    bookings: &mut Vec<Vec<ClassBooking>>,
) -> Plan {
    let mut earlier = std::mem::take(bookings).into_iter();
    let (clock, mut plan) = (&Clock::at(now), Plan::default());
    actions::collect_garbage(snapshot, &mut plan);
    plan.steps.extend(admissions);

    let mut pools: Vec<&Pool> = snapshot.pools.iter().collect();
    pools.sort_by_key(|pool| &pool.name);
    let inventories: Vec<_> = pools
        .iter()
        .map(|it| Inventory::of(it, snapshot, clock))
        .collect();
    let quotas = &mut Quotas::open(snapshot, clock);
    plan.budgets = quotas.reports();
    // Every pool's classes and running work count against the quotas before any pool promises more.
    let demands: Vec<_> = inventories
        .iter()
        .map(|it| Demand::on(it, quotas))
        .collect();
    for (inventory, demand) in inventories.iter().zip(&demands) {
        let mut ranking = Ranking::of(inventory, demand, quotas);
        let occupied = timeline::occupy(inventory, demand, &ranking, quotas);
        let booked = earlier.next();
        let booked = booked.as_ref().unwrap_or(&demand.bookings);
        let mut seating = capacity::seat_classes(&occupied, &demand.classes, booked, quotas);
        seating.admit(quotas, &mut plan);
        let (holds, unseated) =
            queue::serve(&mut seating, demand, (quotas, &mut ranking), &mut plan);

        let timeline = &seating.timeline;
        actions::preempt(timeline, &mut plan);
        actions::reclaim(timeline, demand, &mut plan);
        let keeping = actions::keep(&seating, &demand.classes);
        actions::hold(timeline, &keeping, &holds, &mut plan);
        actions::write_records((&seating, demand), holds, &keeping, &mut plan);
        actions::warm(timeline, &mut plan);
        status::report(
            (&seating, demand),
            unseated,
            &keeping,
            (quotas, ranking),
            &mut plan,
        );
        bookings.push(seating.bookings);
    }
    plan.wake = clock.next_alarm();
    plan
}
