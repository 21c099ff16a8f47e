//! Seats are taken back only as the pool allows, and only after a warning.

use schoolbell_planner::{
    CourseState::InClass,
    EvictionCause::{Idle, OverMemory, Overstay},
};

use crate::campus::{Campus, minutes, time};

fn in_class() -> Campus {
    let mut campus = Campus::with_t4s(9).class("art", "10:00-11:00", 2);
    campus.at("10:00").students("art", 1..=2);
    campus
}

#[test]
fn by_default_a_seat_that_nothing_needs_is_never_taken() {
    let mut campus = in_class();
    campus.seat("art-01").usage.idle_since = Some(time("10:00"));
    campus.seat("art-02").usage.over_memory = true;
    assert!(campus.at("34:00").evictions.is_empty());
    let named: Vec<_> = (campus.plan.over_memory.iter().map(|pod| &pod.name.name)).collect();
    assert_eq!(named, ["art-02"]);
}

#[test]
fn an_idle_notebook_is_warned_and_then_evicted_and_unknown_use_is_not_idle() {
    let mut campus = in_class();
    campus.pool().reclaim.idle_after = Some(minutes(30));
    campus.seat("art-01").usage.idle_since = Some(time("11:05"));
    assert_eq!(campus.at("11:34:59").seat("art-01").notice, None);
    assert_eq!(
        campus.at("11:35").seat("art-01").notice.unwrap().evict_at,
        time("11:45")
    );
    assert_eq!(
        campus.at("20:00").evictions,
        [("art-01".into(), Idle, time("11:45"))]
    );
}

#[test]
fn an_idle_notebook_keeps_its_class_and_its_first_stretch() {
    let mut campus = in_class();
    campus.pool().reclaim.idle_after = Some(minutes(1));
    campus.visitor("ada");
    let started = campus.at("10:10").seat("ada").since;
    for pod in ["ada", "art-01"] {
        campus.seat(pod).usage.idle_since = Some(time("10:10"));
    }
    let ends: Vec<_> = campus.at("20:00").evictions.iter().map(|it| it.2).collect();
    assert_eq!(ends, [started + minutes(30), time("11:00")]);
}

#[test]
fn using_the_gpu_again_takes_the_warning_back() {
    let mut campus = in_class();
    campus.pool().reclaim.idle_after = Some(minutes(30));
    campus.seat("art-01").usage.idle_since = Some(time("10:05"));
    assert!(campus.at("10:55").seat("art-01").notice.is_some());
    campus.seat("art-01").usage.idle_since = None;
    assert_eq!(campus.at("11:40").seat("art-01").notice, None);
    assert!(campus.evictions.is_empty());
}

#[test]
fn a_notebook_that_outstays_its_class_goes_and_a_job_does_not() {
    let mut campus = in_class();
    campus.pool().reclaim.overstay_after = Some(minutes(10));
    campus.pod("art-02").notebook = false;
    campus.at("11:05").student("art", "homework");
    assert_eq!(
        campus.at("20:00").evictions,
        [("art-01".into(), Overstay, time("11:20"))]
    );
}

#[test]
fn only_the_pod_that_is_over_its_memory_is_evicted() {
    let mut campus = in_class();
    campus.pool().reclaim.over_memory = schoolbell_planner::OverMemory::Evict;
    campus.at("10:20").seat("art-02").usage.over_memory = true;
    assert_eq!(
        campus.at("11:00").evictions,
        [("art-02".into(), OverMemory, time("10:30"))]
    );
}

#[test]
fn students_stay_for_a_double_period_until_a_newcomer_needs_the_place() {
    let mut campus = in_class().class("art", "11:00-12:00", 2);
    campus.pool().reclaim.overstay_after = Some(minutes(10));
    assert_eq!(campus.at("11:30").state("art"), (InClass, 2));
    assert_eq!((campus.evictions.len(), campus.nodes_asked_for), (0, 1));
    campus.students("art", [3]);
    let evicted = ("art-02".into(), Overstay, time("11:40"));
    assert_eq!(campus.at("11:59").evictions, [evicted]);
}

#[test]
fn the_last_figures_of_a_silent_agent_get_a_pod_warned_and_never_evicted() {
    let mut campus = in_class();
    campus.pool().reclaim.idle_after = Some(minutes(30));
    campus.seat("art-01").usage.idle_since = Some(time("10:05"));
    campus.world.dead_agents.insert("t4-1");
    assert!(campus.at("20:00").seat("art-01").notice.is_some());
    assert!(campus.evictions.is_empty());
}
