//! A model server that a class needs.

use schoolbell_planner::{CourseState, Deployment, ObjectName, Sample, Samples, Service, Tier};

use crate::campus::{Campus, a100, course_name, minutes, time};

/// `art` meets at 10:00, and has a server of two whole GPUs.
fn campus() -> Campus {
    let mut campus = Campus::with_t4s(3).class("art", "10:00-11:00", 2).class_on(
        "whole",
        "llm",
        "10:00-11:00",
        2,
    );
    let name = ObjectName::new("art", "llm");
    campus.course("llm").service = Some(Service {
        course: course_name("art"),
        deployment: name.clone(),
        replicas: 2,
        gpus: 1,
        loads: Samples::default(),
        is_missing: false,
    });
    campus.snapshot.deployments.push(Deployment {
        name,
        replicas: 1,
        ready: 0,
        is_scaled_by_us: false,
    });
    campus
}

fn replicas(campus: &mut Campus, at: &str) -> u32 {
    campus.at(at).snapshot.deployments[0].replicas
}

#[test]
fn a_service_is_up_from_its_warm_up_to_the_end_of_its_class() {
    let mut campus = campus();
    assert_eq!(
        ["09:29", "09:30", "10:59", "11:00"].map(|at| replicas(&mut campus, at)),
        [0, 2, 2, 0]
    );
    assert!(campus.at("11:30").is_bare());
}

#[test]
fn a_class_is_ready_only_while_its_service_is() {
    let mut campus = campus();
    assert_eq!(campus.at("09:50").state("art"), (CourseState::Warming, 2));
    campus.snapshot.deployments[0].ready = 2;
    assert_eq!(campus.settle().state("art").0, CourseState::Ready);
    campus.at("10:10").snapshot.deployments[0].ready = 1;
    assert_eq!(campus.settle().shortfall("art"), "ServiceNotReady");
}

#[test]
fn a_class_is_told_ahead_that_its_service_has_no_room() {
    let mut campus = campus();
    campus.pool().groups[0].max_nodes = 2;
    let told = campus
        .at("08:30")
        .report("art")
        .shortfall
        .clone()
        .unwrap()
        .to_string();
    assert!(
        told.starts_with("its service \"llm\" lacks seats, as t4 may have 2"),
        "{told}"
    );
}

#[test]
fn one_that_no_course_lists_any_more_is_scaled_down_unless_somebody_else_scaled_it() {
    for (is_ours, left) in [(true, 0), (false, 2)] {
        let mut campus = campus();
        campus.at("10:10").courses.clear();
        campus.snapshot.deployments[0].is_scaled_by_us = is_ours;
        assert_eq!(replicas(&mut campus, "10:11"), left);
    }
}

#[test]
fn the_time_that_a_model_takes_to_load_is_learnt_into_its_lead() {
    let mut campus = campus();
    campus.pool().timing.learns_lead = true;
    let warm_from = |campus: &mut Campus| {
        campus
            .settle()
            .report("llm")
            .next
            .clone()
            .unwrap()
            .warm_from
    };
    assert_eq!(warm_from(&mut campus), time("09:15"));
    let loads = &mut campus.course("llm").service.as_mut().unwrap().loads;
    loads.add(Sample {
        at: time("07:00"),
        took: minutes(20),
    });
    assert_eq!(warm_from(&mut campus), time("09:04"));
}

/// Seats the servers for the class at 10:00. They wait for requests while research waits for a GPU.
fn serving(mut campus: Campus) -> Campus {
    campus.at("09:45");
    for name in ["llm-1", "llm-2"] {
        let pod = campus.student("llm", name);
        (pod.notebook, pod.has_owner) = (false, true);
        (pod.work.tier, pod.work.is_service) = (Tier::Serving, true);
    }
    campus.at("09:46").endless("lab", 3).budget("lab").share = 1000;
    for name in ["llm-1", "llm-2"] {
        campus.seat(name).usage.idle_since = Some(time("09:46"));
    }
    campus
}

fn evicted_servers(campus: &Campus) -> usize {
    let all = campus.evictions.iter();
    all.filter(|it| it.0.starts_with("llm")).count()
}

#[test]
fn a_server_keeps_its_seat_when_its_class_moves() {
    let mut campus = campus();
    campus.pool().default_min_runtime = minutes(5);
    let mut campus = serving(campus);
    for name in ["art", "llm"] {
        campus.at("09:55").course(name).windows[0].start = time("10:15");
    }
    assert_eq!(evicted_servers(campus.at("10:59")), 0);
}

#[test]
fn a_server_keeps_its_seat_through_the_break_between_two_classes() {
    let mut campus =
        campus()
            .class("art", "11:15-12:00", 2)
            .class_on("whole", "llm", "11:15-12:00", 2);
    campus.pool().default_min_runtime = minutes(5);
    assert_eq!(evicted_servers(serving(campus).at("11:59")), 0);
}

#[test]
fn a_service_is_rolled_out_in_class_on_its_own_seats() {
    let mut campus = serving(campus());
    campus.course("art").windows[0].no_show_after = None;
    let old = campus.at("10:05").pod("llm-1").clone();
    let new = campus.student("llm", "llm-3");
    (new.notebook, new.has_owner, new.work) = (false, true, old.work);
    new.work.replaces = Some(Box::new(old.id));
    assert!(campus.at("10:09").is_running("llm-3") && campus.is_running("llm-2"));
    assert_eq!(evicted_servers(&campus), 1);
}

/// `art` has a server of one pod with three GPUs.
fn with_a_large_server(campus: Campus, bell: &str) -> Campus {
    let hours = format!("{bell}-11:00");
    let mut campus =
        (campus.class_on("whole", "art", &hours, 1)).class_on("whole", "llm", &hours, 3);
    campus.course("llm").service = Some(Service {
        course: course_name("art"),
        deployment: ObjectName::new("art", "llm"),
        replicas: 1,
        gpus: 3,
        loads: Samples::default(),
        is_missing: false,
    });
    campus
}

#[test]
fn a_replicas_gpus_are_booked_on_one_node() {
    let mut campus = with_a_large_server(Campus::with_t4s(8), "10:00");
    assert_eq!(campus.at("09:50").shortfall("llm"), "SeatTooLarge");
    assert_eq!(campus.snapshot.nodes.len(), 1);
}

#[test]
fn a_large_server_that_is_booked_late_takes_back_the_gpus_that_it_needs() {
    for is_booked_by_replica in [true, false] {
        let mut campus = Campus::owning(1, a100(0));
        campus.job("lab", "plain").contract(5);
        campus.at("09:59");
        let mut campus = with_a_large_server(campus, "10:00");
        // As for a student who asks for three seats.
        campus
            .course("llm")
            .service
            .take_if(|_| !is_booked_by_replica);
        let pod = campus.student("llm", "llm-1");
        (pod.notebook, pod.has_owner, pod.gpus) = (false, true, 3);
        (pod.work.tier, pod.work.is_service) = (Tier::Serving, true);
        assert!(campus.at("10:10").is_running("llm-1"));
        assert_eq!(campus.state("art").1, 1);
    }
}
