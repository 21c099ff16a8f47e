//! A shortfall names what would bring the missing seats, and nothing that would not.

use schoolbell_planner::{
    Amount, Cordon,
    CourseState::{Idle, Ready, Short},
    PodState, Shortfall, Wait,
    forecast::forecast,
};

use crate::campus::{Campus, a100, asking, l4, minutes, only_where, t4, time};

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

#[test]
fn a_pool_has_one_line_in_the_order_of_seating() {
    let mut campus = Campus::with_t4s(2).class("cs", "10:00-12:00", 6);
    campus.at("10:00").students("cs", 1..=4).visitor("guest");
    campus.at("10:01").students("cs", 5..=8);
    let line = ["cs-05", "cs-06", "cs-07", "cs-08", "guest"];
    let places = line.map(|pod| match campus.wait(pod) {
        Some(Wait::NoSeat { position, .. }) => *position,
        other => panic!("{pod}: {other:?}"),
    });
    assert_eq!(places, [1, 2, 3, 4, 5]);
    for (leaver, next) in [("cs-01", 0), ("cs-02", 1), ("cs-03", 2), ("cs-04", 3)] {
        let later = campus.now + minutes(1);
        campus.leave(leaver).run_until(later);
        let seated = line.map(|pod| campus.wait(pod).is_none());
        assert_eq!(seated, std::array::from_fn(|place| place <= next));
    }
}

#[test]
fn nobody_is_given_a_start_that_rests_on_notebooks_leaving() {
    let mut campus = Campus::with_t4s(2).class("cs", "10:00-12:00", 6);
    campus.at("10:00").students("cs", 1..=7).visitor("guest");
    for pod in ["cs-05", "cs-06", "cs-07", "guest"] {
        let wait = campus.settle().wait(pod);
        assert!(
            matches!(wait, Some(Wait::NoSeat { expected: None, .. })),
            "{pod}: {wait:?}"
        );
    }
    campus.pool().reclaim.overstay_after = Some(minutes(5));
    let told = campus.settle().wait("cs-05").unwrap().to_string();
    assert!(told.ends_with("T12:15:00Z."), "{told}");
}

#[test]
fn a_student_beyond_the_seats_has_a_place_though_another_class_has_empty_ones() {
    let campus = Campus::with_t4s(2).class("cs", "10:00-12:00", 2);
    let mut campus = campus.class("art", "10:00-12:00", 2);
    campus.at("10:00").students("cs", 1..=4);
    for (pod, place) in [("cs-03", 1), ("cs-04", 2)] {
        let wait = campus.wait(pod).unwrap();
        assert_eq!(wait.code(), "ClassDue");
        assert!(
            wait.to_string()
                .ends_with(&format!("It is number {place} in line.")),
            "{wait}"
        );
    }
}

#[test]
fn a_later_class_is_not_short_while_nodes_are_removed() {
    for (seats, state) in [(4, Idle), (5, Short)] {
        for hours in ["15:00-16:00", "178:00-179:00"] {
            let campus = Campus::with_t4s(2).class("cs", "10:00-11:00", 4);
            let mut campus = campus.class("later", hours, seats);
            campus.at("11:05").node("t4-1").leaving = true;
            assert_eq!(campus.settle().state("later").0, state, "{hours}");
            assert_eq!(campus.report("later").seats_booked, 4, "{hours}");
        }
    }
}

#[test]
fn the_forecast_gives_each_class_the_seats_that_its_budget_then_does() {
    for (shares, max_gpus, seats) in [
        ([1, 2], None, [2, 4]),
        ([2, 1], None, [4, 2]),
        ([1, 1], Some(1), [2, 4]),
    ] {
        let campus = Campus::with_t4s(3).class("art", "10:00-11:00", 6);
        let mut campus = campus.class("bio", "10:00-11:00", 6);
        (campus.budget("art").share, campus.budget("bio").share) = shares.into();
        campus.budget("art").max_gpus = max_gpus.map(|it| it * Amount::ONE);
        let (snapshot, day) = (&campus.snapshot, time("00:00")..time("24:00"));
        let courses = Vec::from_iter(&campus.courses);
        let short = forecast(&snapshot.pools[0], &courses, &snapshot.budgets, &day).short;
        assert!(short.iter().map(|it| it.booked).eq(seats), "{short:?}");
        campus.at("10:00");
        assert_eq!(["art", "bio"].map(|it| campus.state(it).1), seats);
    }
}
