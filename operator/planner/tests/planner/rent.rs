//! Idle time on rented nodes: who pays for it, and that it is counted before a node is started.

use schoolbell_planner::{
    Amount, CourseState, EvictionCause, Grant, Wait, Work,
    ledger::{Kind, Tally},
};

use crate::campus::{Campus, a100, fixed, t4, time};

/// What a T4 costs in so many minutes.
fn t4_for(minutes: u64) -> u64 {
    730_000 * minutes / 60
}

fn idle(campus: &Campus, budget: &str) -> u64 {
    let lines = campus.ledger();
    let own = lines
        .iter()
        .filter(|it| it.account.kind == Kind::Idle && &*it.account.budget == budget);
    own.map(|it| it.used).sum::<Tally>().amount().cost
}

/// Less the second that each order is rounded up by.
fn billed(campus: &Campus) -> u64 {
    let lives = campus.world.lives().iter();
    let seconds: i64 = lives
        .map(|it| it.released.expect("it has gone") - it.ordered - 1)
        .sum();
    730_000 * seconds.unsigned_abs() / 3600
}

fn used(campus: &mut Campus, budget: &str) -> u64 {
    campus.settle().plan.budgets[budget].used.cost
}

fn school(mut campus: Campus, limit: Option<u64>) -> Campus {
    campus.budget("school").limit.cost = limit;
    campus.budget("art").parent = Some("school".into());
    campus
}

fn homework<'a>(campus: &'a mut Campus, budget: &str, name: &str) -> &'a mut Campus {
    campus.visitor(name).work.budget = budget.into();
    campus.settle()
}

#[test]
fn the_top_budget_pays_for_a_node_from_its_order_until_it_goes() {
    let mut campus = school(Campus::with_t4s(1), None);
    homework(&mut campus, "art", "ada")
        .at("09:05")
        .leave("ada")
        .at("10:00");
    assert_eq!(used(&mut campus, "school"), billed(&campus));
    assert_eq!((idle(&campus, "art"), idle(&campus, "")), (0, 0));
    assert!(used(&mut campus, "art") < t4_for(31));
}

#[test]
fn a_node_that_nobody_waits_for_any_more_is_still_paid_for() {
    let mut campus = school(Campus::with_t4s(1), None);
    homework(&mut campus, "art", "ada")
        .at("08:01")
        .leave("ada")
        .at("09:00");
    assert_eq!(
        (campus.rented("t4"), idle(&campus, "school")),
        (1, billed(&campus))
    );
}

#[test]
fn whoever_keeps_a_node_up_takes_over_its_idle_time() {
    let mut campus = school(Campus::with_t4s(1), None);
    homework(&mut campus, "art", "ada").at("08:30");
    homework(&mut campus, "lab", "bob").at("09:00");
    assert_eq!(idle(&campus, "lab"), 0);
    let before = idle(campus.leave("ada").at("09:01"), "school");
    campus.at("10:00").leave("bob").at("11:00");
    assert_eq!(idle(&campus, "school"), before);
    assert!(idle(&campus, "lab") > t4_for(30 + 11));
}

#[test]
fn the_pool_pays_for_what_would_be_up_anyway() {
    let mut standing = Campus::with_t4s(1);
    standing.pool().groups[0].min_nodes = 1;
    for campus in [standing, Campus::owning(1, t4(0))] {
        let mut campus = school(campus, None);
        homework(campus.at("08:30"), "art", "ada")
            .at("09:00")
            .leave("ada")
            .at("10:00");
        assert_eq!(idle(campus.settle(), "school"), 0);
        assert!(idle(&campus, "") > t4_for(100));
    }
}

#[test]
fn no_node_is_started_for_work_that_could_pay_only_for_its_seat() {
    let mut campus = school(Campus::with_t4s(1), Some(t4_for(30)));
    homework(&mut campus, "art", "ada").at("09:00");
    assert_eq!(campus.rented("t4"), 0);
    let told = campus.wait("ada").unwrap().to_string();
    assert!(
        told.contains("has 0.365 in cost to spare, and this pod needs a rented node"),
        "{told}"
    );
}

#[test]
fn work_that_cannot_pay_for_a_rented_node_takes_an_owned_seat() {
    let mut campus = school(Campus::with([t4(1), fixed(a100(0))]), Some(t4_for(15)));
    campus.pool().groups[1].price_per_hour.0 = 0;
    homework(&mut campus, "lab", "bob").at("08:30");
    campus.add_node("a100", "a").ready_since = Some(time("08:30"));
    homework(campus.at("08:40"), "art", "ada").at("08:50");
    assert_eq!(campus.seat("bob").node, "t4-1");
    assert_eq!(campus.seat("ada").node, "a100-1");
}

#[test]
fn notebooks_left_open_are_stopped_in_time_for_their_nodes_to_go_within_the_limit() {
    let limit = 10 * Amount::ONE;
    let mut campus = school(Campus::with_t4s(9), Some(limit));
    for number in 0..9 {
        homework(&mut campus, "art", &format!("ada-{number}"));
    }
    campus.at("20:00");
    assert_eq!(campus.evictions.len(), 9);
    assert!(
        (limit - t4_for(60)..=limit + t4_for(12)).contains(&billed(&campus)),
        "{}",
        billed(&campus)
    );
}

#[test]
fn students_are_warned_before_the_bell_if_nothing_is_left_for_after_it() {
    let mut campus = school(Campus::with_t4s(4).class("art", "10:00-11:00", 8), None);
    let committed = campus.settle().plan.budgets["school"].committed.cost;
    assert_eq!(committed, 4 * t4_for(30 + 60 + 12));
    campus.budget("school").limit.cost = Some(committed);
    campus.at("10:00").students("art", 1..=8).at("12:00");
    assert_eq!(
        campus.evictions[7],
        ("art-08".into(), EvictionCause::OutOfBudget, time("11:00"))
    );
    assert!(billed(&campus) < committed + t4_for(12));
}

#[test]
fn a_class_is_committed_at_the_price_of_the_nodes_that_it_overflows_to() {
    let mut campus = school(
        Campus::with([fixed(a100(0)), t4(9)]).class("art", "34:00-35:00", 11),
        None,
    );
    campus.pool().groups[0].price_per_hour.0 = 0;
    campus.add_node("a100", "a").ready_since = Some(time("08:00"));
    let reports = &campus.at("08:10").settle().plan.budgets;
    // Three seats on two nodes.
    assert_eq!(reports["art"].committed.cost, 3 * t4_for(90) / 2);
    assert_eq!(reports["school"].committed.cost, 2 * t4_for(90 + 12));
}

#[test]
fn no_warm_up_begins_that_the_class_before_leaves_nothing_for() {
    let campus = Campus::with_t4s(2)
        .class("art", "10:00-11:00", 2)
        .class("art", "10:40-11:40", 2);
    let mut campus = school(campus, Some(t4_for(60)));
    campus
        .at("10:00")
        .students("art", 1..=2)
        .at("11:00")
        .leave("art")
        .at("12:00");
    assert_eq!(campus.rented("t4"), 1);
}

#[test]
fn a_warm_up_that_spends_the_budget_is_not_wasted() {
    let mut campus = school(
        Campus::with_t4s(1).class("art", "10:00-11:00", 2),
        Some(t4_for(10)),
    );
    assert_eq!(campus.at("10:00").state("art"), (CourseState::InClass, 2));
}

#[test]
fn other_work_waits_until_the_classes_are_priced() {
    let mut campus = school(
        Campus::with_t4s(1).class("art", "34:00-35:00", 2),
        Some(100 * Amount::ONE),
    );
    campus.settle().visitor("ada").work.budget = "art".into();
    campus.snapshot.courses[0].commitments = None;
    let plan = schoolbell_planner::plan(&campus.snapshot, campus.now);
    assert_eq!(
        plan.waits.values().map(Wait::code).collect::<Vec<_>>(),
        ["BudgetCommitted"]
    );
    assert!(plan.steps.is_empty() && plan.budgets.is_empty());
}

#[test]
fn a_grant_from_the_top_budget_does_not_pay_for_idle_time() {
    for (limit, nodes) in [(t4_for(10), 0), (t4_for(90), 1)] {
        let mut campus = school(Campus::with_t4s(1), Some(limit));
        campus.budget("school").grants.push(Grant {
            user: "ada".into(),
            gpu: 9 * Amount::ONE,
            date: None,
        });
        campus.visitor("ada").work = Work {
            budget: "art".into(),
            user: "ada".into(),
            ..Work::default()
        };
        campus.at("20:00");
        assert_eq!(
            (campus.rented("t4"), campus.evictions.len()),
            (nodes, nodes)
        );
        let report = &campus.settle().plan.budgets["school"];
        assert!((report.used - report.granted).cost <= limit + t4_for(2));
    }
}
