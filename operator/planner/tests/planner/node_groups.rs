//! A budget that may use only some of a pool's node groups.

use schoolbell_planner::CourseState::Ready;

use crate::campus::{Campus, fixed, l4, t4};

#[test]
fn research_stays_on_the_owned_node_and_homework_gets_the_cloud() {
    let mut campus = Campus::with([fixed(l4(1)), t4(4)]);
    campus.add_node("l4", "a");
    campus.budget("lab").node_groups = vec!["l4".into()];
    campus.at("08:05").endless("lab", 8).at("09:00");
    assert_eq!((campus.rented("t4"), campus.plan.waits.len()), (0, 7));
    campus.visitor("ada");
    assert!(campus.at("09:10").seat("ada").node.starts_with("t4"));
}

#[test]
fn a_class_is_warmed_and_committed_on_the_groups_that_it_may_use() {
    let outcome = |groups: &[&str]| {
        let mut campus = Campus::with([t4(4), l4(4)]).class("art", "10:00-11:00", 4);
        campus.pool().groups[1].price_per_hour.0 = 2 * campus.pool().groups[0].price_per_hour.0;
        campus.budget("art");
        campus.course("art").node_groups = groups.iter().map(|it| (*it).into()).collect();
        let committed = campus.settle().plan.budgets["art"].committed.cost;
        campus.at("09:55");
        (campus, committed)
    };
    let ((_, anywhere), (campus, confined)) = (outcome(&[]), outcome(&["l4"]));
    assert_eq!(
        (campus.state("art"), campus.rented("t4"), confined),
        ((Ready, 4), 0, 2 * anywhere)
    );
    assert_eq!(outcome(&["l-4"]).0.shortfall("art"), "NoGroupAllowed");
}
