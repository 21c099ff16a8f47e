//! A pool that only observes is planned like any other, and then changes nothing.

use schoolbell_planner::{
    Action,
    CourseState::{Idle, Warming},
    HoldTarget, Plan, Why, withhold,
};

use crate::campus::{Campus, POOL, course_name, t4, time};

/// The plan at that time, as it is and with `pool` observing.
fn plans(campus: &mut Campus, clock: &str, pool: &str) -> (Plan, Plan) {
    campus.now = time(clock);
    let plan = campus.next_plan();
    let mut observed = plan.clone();
    withhold(&mut observed, pool, &campus.snapshot, campus.now);
    (plan, observed)
}

fn count(plan: &Plan, is_one: impl Fn(&Action) -> bool) -> usize {
    plan.actions().filter(|action| is_one(action)).count()
}

#[test]
fn a_warm_up_is_reported_and_not_begun() {
    let mut campus = Campus::with_t4s(9).class("art", "10:00-11:00", 6);
    let (plan, observed) = plans(&mut campus, "09:30", POOL);
    let asks = |it: &Action| {
        matches!(
            it,
            Action::Hold {
                target: HoldTarget::NewNode(_),
                ..
            }
        )
    };
    assert_eq!(count(&plan, asks), 3);
    assert_eq!(observed.steps, []);
    assert_eq!(observed.pools[POOL].withheld, plan.steps);
    assert_eq!(observed.pools[POOL].nodes_requested, 0);
    let state = |plan: &Plan| plan.courses[&course_name("art")].state;
    assert_eq!((state(&plan), state(&observed)), (Warming, Idle));
}

#[test]
fn the_report_looks_past_the_holding_of_nodes_that_exist() {
    let mut campus = Campus::with_t4s(9).class("art", "10:00-11:00", 6);
    campus.add_node("t4", "a").ready_since = Some(time("08:00"));
    let (_, observed) = plans(&mut campus, "09:30", POOL);
    let withheld = observed.pools[POOL].withheld.iter();
    let deeds = withheld.filter_map(|step| match &step.action {
        Action::Hold {
            target: HoldTarget::Node(_),
            ..
        } => Some("hold"),
        Action::Hold { .. } => Some("ask"),
        Action::Record { record, .. } => record.request.as_ref().map(|_| "cut"),
        _ => None,
    });
    assert_eq!(deeds.collect::<Vec<_>>(), ["hold", "ask", "ask", "cut"]);
}

#[test]
fn a_node_gets_a_record_for_its_agent_and_no_request() {
    let mut campus = Campus::owning(1, t4(1)).class("art", "10:00-11:00", 2);
    let (plan, observed) = plans(&mut campus, "09:30", POOL);
    let cuts =
        |it: &Action| matches!(it, Action::Record { record, .. } if record.request.is_some());
    let records = |it: &Action| matches!(it, Action::Record { .. });
    assert_eq!((count(&plan, cuts), count(&observed, cuts)), (1, 0));
    assert_eq!((count(&observed, records), observed.steps.len()), (1, 1));
}

#[test]
fn turned_on_in_class_it_takes_back_what_it_has_there_and_stops_no_one() {
    let mut campus = Campus::with_t4s(1).class("art", "10:00-11:00", 2);
    campus.pool().reclaim.over_memory = schoolbell_planner::OverMemory::Evict;
    campus.at("10:00").students("art", 1..=3);
    campus.at("10:27").seat("art-01").usage.over_memory = true;
    campus.at("10:36").seat("art-01").usage.confirmed_at = Some(time("10:37"));
    let (plan, observed) = plans(&mut campus, "10:37", POOL);
    assert_eq!(count(&plan, |it| matches!(it, Action::Evict { .. })), 1);

    let deeds = observed.actions().map(|action| match action {
        Action::Notify { pod, notice: None } => format!("spare {}", pod.name.name),
        Action::Ungate { pod } => format!("ungate {}", pod.name.name),
        Action::Remove { .. } => "remove".to_owned(),
        Action::Record { record, .. } => format!("{:?}, {:?}", record.bookings, record.request),
        Action::DeferUpgrade {
            deferred: false, ..
        } => "allow upgrades".to_owned(),
        other => format!("{other:?}"),
    });
    assert_eq!(
        deeds.collect::<Vec<_>>(),
        [
            "spare art-01",
            "ungate art-03",
            "remove",
            "remove",
            "[], None",
            "allow upgrades"
        ]
    );
    assert!(observed.steps.iter().all(|it| it.why == Why::ObserveOnly));
    assert!(observed.waits.is_empty());
}

#[test]
fn another_pools_trial_changes_nothing_here() {
    let mut campus = Campus::with_t4s(9).class("art", "10:00-11:00", 2);
    campus.at("10:00").student("art", "ada");
    let (plan, observed) = plans(&mut campus, "10:00", "research");
    assert_eq!(count(&plan, |it| matches!(it, Action::Admit(_))), 1);
    assert_eq!(observed, plan);
}
