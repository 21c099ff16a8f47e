//! Nodes that die, and nodes that are declared to be out.

use schoolbell_planner::{
    Absence,
    CourseState::{Ready, Short},
    EvictionCause,
    forecast::forecast,
};

use crate::campus::{Campus, a100, l4, minutes, t4, time};

fn out(mut campus: Campus, from: &str, to: &str, nodes: Option<u32>) -> Campus {
    let span = time(from)..time(to);
    campus.pool().groups[0]
        .unavailable
        .push(Absence { span, nodes });
    campus
}

#[test]
fn a_pod_that_is_stuck_on_a_dead_node_stops_counting_against_its_user() {
    let mut campus = Campus::owning(2, t4(0));
    campus.budget("default").per_user.seats = Some(1);
    campus.visitor("first").work.user = "ada".into();
    let node = campus.at("08:10").seat("first").node.clone();
    campus.node(&node).ready_since = None;
    campus.pod("first").gone_by = Some(time("08:11"));
    campus.visitor("second").work.user = "ada".into();
    assert_eq!(
        campus.settle().wait("second").unwrap().code(),
        "AtUserSeats"
    );
    // The world would take the pod away, where only its kubelet could.
    campus.now = time("08:12");
    let plan = campus.next_plan();
    assert!(
        plan.waits.values().all(|it| it.code() == "NodePreparing"),
        "{plan:?}"
    );
}

#[test]
fn a_class_that_maintenance_leaves_short_is_flagged_ahead() {
    let campus = Campus::owning(4, t4(0)).class("cs231", "14:00-15:00", 8);
    let mut campus = out(campus, "13:00", "16:00", Some(1));
    assert_eq!(campus.settle().shortfall("cs231"), "Maintenance");
    assert_eq!(campus.at("13:59").state("cs231"), (Short, 6));
}

#[test]
fn a_class_is_planned_round_maintenance() {
    let campus = Campus::with([t4(9), l4(9)]).class("cs231", "10:00-11:00", 4);
    let mut campus = out(campus, "10:30", "12:00", None);
    assert_eq!(campus.at("09:59").state("cs231"), (Ready, 4));
    assert_eq!((campus.rented("t4"), campus.rented("l4")), (0, 2));
}

#[test]
fn a_job_is_gone_before_maintenance_and_no_contract_runs_into_it() {
    let mut campus = out(Campus::owning(1, a100(0)), "12:00", "13:00", None);
    campus.job("lab", "early").contract(60);
    campus.at("11:00").job("lab", "long").contract(90);
    campus.job("lab", "short").contract(30).lasting(30);
    assert_eq!(campus.at("13:05").evictions.len(), 1);
    assert_eq!(campus.evictions[0].1, EvictionCause::Maintenance);
    let early = campus.runs_of("early");
    assert!((time("11:50")..=time("12:00")).contains(&early[0].end.unwrap()));
    assert_eq!(
        [early[1].start, campus.runs_of("long")[0].start],
        [time("13:00"); 2]
    );
    assert_eq!(campus.runs_of("short")[0].start, time("11:00"));
}

#[test]
fn a_wide_job_is_suspended_earlier() {
    let suspended_at = |pods| {
        let mut campus = Campus::owning(1, t4(0)).class("cs231", "10:00-11:00", 2);
        campus.job("lab", "sweep").parallelism = pods;
        campus.at("10:00").evictions[0].2
    };
    assert!(suspended_at(600) <= suspended_at(1) - minutes(1));
}

#[test]
fn a_class_is_not_warmed_on_nodes_that_are_out() {
    let campus = Campus::with([t4(9), l4(9)]).class("cs231", "10:00-11:00", 4);
    let mut campus = out(campus, "08:00", "10:00", None);
    assert_eq!(campus.at("09:59").state("cs231"), (Ready, 4));
    assert_eq!(campus.at("10:30").rented("t4"), 0);

    campus.pool().groups.pop();
    let (pool, course) = (campus.pool().clone(), campus.course("cs231").clone());
    let short = forecast(&pool, &[&course], &[], &(time("00:00")..time("24:00"))).short;
    assert_eq!(short[0].cause.code(), "Maintenance");
}

#[test]
fn work_that_will_stay_through_maintenance_is_named() {
    let mut campus = Campus::owning(1, a100(0));
    campus.job("lab", "long").contract(300);
    campus.job("lab", "short").contract(30);
    campus.visitor("ada").profile = Some("whole".into());
    campus.at("08:10");
    let mut campus = out(campus, "12:00", "13:00", None);
    let staying = &campus.settle().pool_report().absences[0].staying;
    assert_eq!(
        staying.iter().map(|it| &it.name).collect::<Vec<_>>(),
        ["ada", "long"]
    );
}
