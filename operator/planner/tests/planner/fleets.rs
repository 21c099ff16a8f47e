//! Limits on node groups, fixed fleets, and the pods that keep nodes and images.

use schoolbell_planner::{
    CourseState::{Idle, InClass, Ready, Short},
    NodeGroup, PROFILE_LABEL, PodState, Warmth,
};

use crate::campus::{Campus, fixed, l4, t4, time};

fn at_least(min_nodes: u32, group: NodeGroup) -> NodeGroup {
    NodeGroup { min_nodes, ..group }
}

#[test]
fn min_nodes_stand_by_cut_for_the_default_profile() {
    let mut campus = Campus::with([at_least(2, t4(9))]);
    assert_eq!(campus.at("08:06").pool_report().seats_ready, 4);
    assert_eq!(campus.node("t4-1").label(PROFILE_LABEL), Some("light"));
    campus.at("15:00").visitor("ada");
    assert_eq!(campus.settle().seat("ada").since, time("15:00"));
    assert_eq!(campus.nodes_asked_for, 2);
}

#[test]
fn a_class_uses_the_min_nodes_and_leaves_them_behind() {
    let mut campus = Campus::with([at_least(2, t4(9))]).class("cs231", "10:00-11:00", 6);
    assert_eq!(campus.at("10:00").nodes_wanted(), 3);
    assert_eq!(campus.at("12:00").held(), ["t4-1", "t4-2"]);
}

#[test]
fn a_class_past_max_nodes_is_told_hours_ahead_and_gets_what_there_is() {
    let mut campus = Campus::with_t4s(20).class("cs231", "10:00-11:30", 50);
    assert_eq!(campus.at("08:00").state("cs231"), (Short, 0));
    assert_eq!(
        campus
            .report("cs231")
            .shortfall
            .as_ref()
            .unwrap()
            .to_string(),
        "t4 may have 20 nodes, and no more. Raise maxNodes, or add a node group."
    );
    assert_eq!(campus.at("10:00").state("cs231"), (Short, 40));
}

#[test]
fn the_next_group_takes_what_the_first_may_not() {
    let mut campus = Campus::with([t4(2), l4(9)]).class("cs231", "10:00-11:00", 6);
    assert_eq!(campus.at("09:40").held(), ["l4-1", "t4-1", "t4-2"]);
}

#[test]
fn lowering_max_nodes_withdraws_requests() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 8);
    campus.at("09:31").pool().groups[0].max_nodes = 1;
    assert_eq!(campus.settle().nodes_wanted(), 1);
}

#[test]
fn a_fixed_fleet_needs_no_placeholders_and_says_when_it_is_full() {
    let mut campus = Campus::owning(3, t4(0))
        .class("art", "10:00-11:00", 6)
        .class("bio", "14:00-15:00", 7);
    assert_eq!(campus.at("09:33").state("art"), (Ready, 6));
    assert_eq!(campus.shortfall("bio"), "FleetFull");
    assert!(campus.snapshot.placeholders.is_empty());
}

#[test]
fn owned_nodes_are_filled_before_the_cloud_is_asked() {
    let mut campus = Campus::with([l4(9), fixed(t4(0))]).class("cs231", "10:00-11:00", 4);
    campus.add_node("t4", "a");
    assert_eq!(campus.at("09:40").state("cs231"), (Ready, 4));
    assert_eq!(campus.held(), ["l4-1"]);
}

#[test]
fn other_peoples_gpu_pods_are_counted_and_left_alone() {
    let mut campus = Campus::owning(2, t4(0)).class("cs231", "10:00-11:00", 4);
    let intruder = campus.at("09:00").visitor("intruder");
    intruder.pool = None;
    intruder.state = PodState::Foreign {
        node: "t4-1".into(),
    };
    assert_eq!(campus.at("10:00").state("cs231"), (Short, 3));
    campus.students("cs231", 1..=4);
    assert_eq!(campus.pool_report().seats_in_use, 4);
    assert_eq!(campus.pool_report().pods_waiting, 1);
}

#[test]
fn a_node_that_others_fill_is_covered_while_the_group_grows_and_no_longer() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 2);
    campus.add_node("t4", "a");
    campus.visitor("intruder").state = PodState::Foreign {
        node: "t4-1".into(),
    };
    assert_eq!(campus.at("09:30").held(), ["t4-1"]);
    assert_eq!(campus.at("09:37").state("cs231"), (Ready, 2));
    assert_eq!(campus.held(), ["t4-2"]);
    assert!(!campus.switches.contains_key("t4-1"));
}

#[test]
fn a_new_node_and_its_unbound_placeholder_count_as_one() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 4);
    for moment in ["09:33", "09:34", "09:34:04"] {
        let report = campus.at(moment).pool_report();
        assert_eq!((report.nodes, report.nodes_requested), (2, 0));
        assert_eq!((campus.held().len(), campus.nodes_wanted()), (0, 2));
    }
    assert_eq!(campus.at("09:34:05").held(), ["t4-1", "t4-2"]);
}

#[test]
fn a_node_that_was_let_go_is_taken_back_while_it_lasts() {
    let mut campus =
        Campus::with_t4s(9)
            .class("art", "10:00-11:00", 2)
            .class("bio", "11:35-12:30", 2);
    assert_eq!(campus.at("11:04").nodes_wanted(), 0);
    assert_eq!(campus.at("11:08").state("bio"), (Ready, 2));
    assert_eq!(campus.nodes_asked_for, 1);
}

#[test]
fn placeholders_and_warmers_outlast_the_class_by_half_an_hour_and_no_more() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:30", 2);
    let snapshot = &campus.at("09:40").snapshot;
    assert_eq!(snapshot.placeholders[0].exits_at, time("12:00"));
    assert_eq!(snapshot.warmers[0].exits_at, time("12:00"));
}

#[test]
fn a_class_of_two_days_is_relayed_without_a_gap() {
    let mut campus = Campus::with_t4s(9).class("jam", "10:00-58:00", 2);
    for hour in 10..58 {
        assert_eq!(campus.at(&format!("{hour}:00")).state("jam"), (InClass, 2));
        let snapshot = &campus.snapshot;
        assert_eq!(
            (snapshot.placeholders.len(), snapshot.warmers.len()),
            (1, 1)
        );
    }
    // Each lasts 12h30m and is relieved 10m before that.
    let rollovers = campus
        .diary
        .iter()
        .filter(|line| line.contains("hold t4-1"));
    assert_eq!((rollovers.count(), campus.nodes_asked_for), (3, 1));
    assert!(campus.at("58:12").is_bare());
}

#[test]
fn a_deleted_placeholder_or_stopped_warmer_is_made_again() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 2);
    campus.at("09:45").snapshot.placeholders.clear();
    campus.snapshot.warmers[0].warmth = Warmth::Ended;
    assert_eq!(campus.settle().held(), ["t4-1"]);
    assert_eq!(campus.state("cs231"), (Ready, 2));
}

#[test]
fn deleting_the_pool_leaves_nothing_of_ours() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 4);
    assert_eq!(campus.at("09:00").state("cs231"), (Idle, 0));
    let snapshot = &mut campus.at("09:45").snapshot;
    snapshot.pools.clear();
    snapshot.former_nodes = snapshot.nodes.drain(..).map(|node| node.name).collect();
    campus.visitor("ada");
    campus.visitor("bob").pool = None;
    assert!(campus.settle().is_bare());
    assert!(campus.snapshot.former_nodes.is_empty());
    assert_eq!(campus.wait("ada").unwrap().code(), "UnknownPool");
    assert!(campus.diary.iter().any(|line| line.contains("ungate bob")));
}
