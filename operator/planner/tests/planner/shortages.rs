//! A shortfall names what would bring the missing seats, and nothing that would not.

use schoolbell_planner::{Cordon, CourseState::Ready, PodState, Shortfall, Wait};

use crate::campus::{Campus, a100, asking, l4, only_where, t4};

#[test]
fn a_pod_that_cannot_be_stopped_before_an_exam_is_named() {
    let mut campus = Campus::with([a100(1)])
        .class("lab", "10:00-11:00", 2)
        .class_on("isolated", "exam", "12:00-13:00", 20);
    campus.at("10:00").students("lab", 1..=2);
    let node = "a100-1".into();
    campus.at("11:00").leave("lab-01").pod("lab-02").state = PodState::Foreign { node };
    campus.pool().groups[0].min_nodes = 1;
    let cause = campus.at("11:40").report("exam").shortfall.clone().unwrap();
    assert_eq!(
        cause.to_string(),
        "pods that are still stopping, that a PodDisruptionBudget protects, or that Schoolbell did not seat, are in the way, such as \
         lab/lab-02 on node a100-1. Stop them, or make room for another node."
    );
    campus.students("exam", [1]);
    let first = Wait::NoSeat {
        position: 1,
        cause,
        expected: None,
    };
    assert_eq!(campus.wait("exam-01"), Some(&first));
    assert_eq!(campus.leave("lab").at("11:50").state("exam"), (Ready, 20));
}

#[test]
fn a_pod_that_costs_the_class_no_seat_is_not_blamed() {
    let mut campus = Campus::with([t4(1), a100(1)]).class_on("isolated", "exam", "12:00-13:00", 29);
    campus.visitor("ada");
    assert_eq!(campus.at("11:40").seat("ada").node, "t4-1");
    assert_eq!(campus.shortfall("exam"), "AtMaxNodes");
}

fn with_large_seats(mut campus: Campus) -> Campus {
    campus = campus.class("cs231", "10:00-11:00", 2);
    campus.course("cs231").seat_resources = asking(1, 400);
    campus
}

#[test]
fn a_group_too_small_for_one_seat_is_not_advised_nor_is_its_broken_node() {
    let mut campus = with_large_seats(Campus::with([t4(25), a100(1)]));
    campus.visitor("ada").placement = only_where("cloud.example/group", "t4");
    campus.at("09:00").node("t4-1").cordon = Some(Cordon::ByOthers);
    let cause = Shortfall::AtMaxNodes(vec![("a100".into(), 1)]);
    assert_eq!(campus.settle().report("cs231").shortfall, Some(cause));
}

#[test]
fn a_group_too_small_for_one_seat_is_not_counted_in_a_fixed_fleet() {
    let mut campus = with_large_seats(Campus::owning(1, a100(0)));
    campus.pool().groups.push(t4(25));
    let cause = Shortfall::FleetFull { nodes: 1 };
    assert_eq!(campus.settle().report("cs231").shortfall, Some(cause));
}

#[test]
fn a_group_that_the_pod_rules_out_is_not_advised() {
    let mut campus = Campus::with([t4(25), l4(1)]);
    for name in ["ada", "bob", "cy"] {
        campus.visitor(name).placement = only_where("cloud.example/group", "l4");
    }
    let cause = Shortfall::AtMaxNodes(vec![("l4".into(), 1)]);
    let first = Wait::NoSeat {
        position: 1,
        cause,
        expected: None,
    };
    assert_eq!(campus.at("08:10").wait("cy"), Some(&first));
}
