//! NVIDIA upgrades a node's driver between classes, and never in one.

use schoolbell_planner::{
    Action, Cordon, CourseState::Ready, Cut, NodeGroup, SKIP_UPGRADE_LABEL, Trouble,
    UPGRADE_DEFERRED_LABEL, UPGRADE_STATE_LABEL,
};

use crate::campus::{Campus, t4, time};

const NODE: &str = "t4-1";

fn set(campus: &mut Campus, key: &str, value: &str) {
    campus.node(NODE).labels.insert(key.into(), value.into());
}

fn skip(campus: &mut Campus) -> Option<&str> {
    campus.node(NODE).label(SKIP_UPGRADE_LABEL)
}

#[test]
fn upgrades_are_deferred_from_the_warm_up_to_the_end_of_class() {
    for fixed_profile in [None, Some("light".into())] {
        let group = NodeGroup {
            fixed_profile,
            ..t4(0)
        };
        let mut campus = Campus::owning(1, group).class("art", "10:00-11:00", 2);
        for (clock, expected) in [
            ("09:29", None),
            ("09:30", Some("true")),
            ("10:59", Some("true")),
            ("11:00", None),
        ] {
            assert_eq!(skip(campus.at(clock)), expected, "at {clock}");
        }
        assert_eq!(campus.node(NODE).label(UPGRADE_DEFERRED_LABEL), None);
    }
}

/// NVIDIA would fail on a notebook, which has no controller, and leave the node cordoned.
#[test]
fn an_upgrade_waits_for_the_last_seated_pod_even_on_a_node_that_is_cordoned_for_it() {
    let mut campus = Campus::owning(1, t4(0)).class("art", "10:00-11:00", 2);
    set(&mut campus, UPGRADE_STATE_LABEL, "upgrade-done");
    campus.at("10:00").students("art", [1]);
    assert_eq!(skip(campus.at("12:00")), Some("true"));
    campus.node(NODE).cordon = Some(Cordon::ByOthers);
    assert_eq!(skip(campus.at("13:00")), Some("true"));
    assert_eq!(skip(campus.leave("art").at("13:01")), None);
}

#[test]
fn an_administrators_skip_label_is_left_alone_whenever_it_was_set() {
    for (when, value) in [("09:00", "true"), ("09:00", "false"), ("10:10", "false")] {
        let mut campus = Campus::owning(1, t4(0)).class("art", "10:00-11:00", 2);
        set(campus.at(when), SKIP_UPGRADE_LABEL, value);
        assert_eq!(skip(campus.at("10:30")), Some(value));
        assert_eq!(skip(campus.at("12:00")), Some(value));
    }
}

#[test]
fn no_switch_is_asked_for_during_an_upgrade() {
    for cordon in [None, Some(Cordon::ByAgent), Some(Cordon::ByOthers)] {
        let mut campus = Campus::owning(1, t4(0)).class_on("fenced", "bio", "10:00-11:00", 4);
        set(
            campus.at("09:25"),
            UPGRADE_STATE_LABEL,
            "pod-restart-required",
        );
        campus.node(NODE).cordon = cordon;
        assert_eq!(campus.at("09:45").switches[NODE], 1);
        assert_eq!(campus.pool_report().troubles[NODE], Trouble::Upgrading);

        set(&mut campus, UPGRADE_STATE_LABEL, "upgrade-done");
        campus.node(NODE).cordon = None;
        assert_eq!(campus.at("09:50").state("bio"), (Ready, 4));
    }
}

/// NVIDIA upgrades a cordoned node out of turn.
#[test]
fn a_pending_upgrade_is_deferred_before_a_switch_cordons_the_node_and_until_it_is_open() {
    let mut campus = Campus::owning(1, t4(0));
    set(campus.at("09:00"), UPGRADE_STATE_LABEL, "upgrade-required");
    campus.pool().profiles[0].cut = Cut::Mps(3);
    let first = campus.next_plan();
    assert!(
        first
            .actions()
            .any(|it| matches!(it, Action::DeferUpgrade { deferred: true, .. }))
    );
    assert!(
        !first
            .actions()
            .any(|it| matches!(it, Action::Record { .. }))
    );

    assert_eq!(skip(campus.at("09:00:30")), Some("true"));
    assert_eq!(campus.node(NODE).request().unwrap().at, time("09:00"));
    assert_eq!(skip(campus.at("09:02")), None);
}
