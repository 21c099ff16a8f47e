//! Lead times and bridges that follow what was measured. Here a node is held 4m5s after it is asked
//! for, a pull takes 3m, a switch 1m, and a scale-down 10m.

use jiff::SignedDuration;
use schoolbell_planner::{
    CourseState::{Ready, Warming},
    GroupTimes, Samples, Wait,
};

use crate::campus::{Campus, a100, l4, minutes, t4, time};

fn learning(mut campus: Campus) -> Campus {
    campus.pool().timing.learns_lead = true;
    campus
}

/// It has had one class of `art`, and is bare again.
fn after_one_class(campus: Campus) -> Campus {
    let mut campus = learning(campus).class("art", "09:00-09:30", 4);
    assert!(campus.at("10:00").is_bare());
    campus
}

fn lead(campus: &mut Campus, course: &str) -> SignedDuration {
    let next = campus
        .settle()
        .report(course)
        .next
        .clone()
        .expect("a class to come");
    next.start.duration_since(next.warm_from)
}

fn t4_times(campus: &mut Campus) -> GroupTimes {
    campus.pool().learnt["t4"].clone()
}

#[test]
fn a_new_node_is_expected_after_its_measured_boot_and_switch() {
    let expected = |mut campus: Campus| {
        campus.at("11:00").visitor("ada");
        let Some(Wait::NodeStarting { group, ready_by }) = campus.at("11:01").wait("ada").cloned()
        else {
            panic!("no node is starting");
        };
        campus.pool().usually_ready(&group, ready_by)
    };
    assert_eq!(expected(Campus::with_t4s(9)), None);
    assert_eq!(
        expected(after_one_class(Campus::with_t4s(9))),
        Some(time("11:00") + SignedDuration::from_secs(245 + 60))
    );
}

#[test]
fn each_step_is_timed_once_for_a_crowd_of_nodes() {
    let times = t4_times(&mut after_one_class(Campus::with_t4s(9)));
    let seconds = |samples: &Samples| samples.0.iter().map(|it| it.took.as_secs()).collect();
    let all = [
        &times.boots,
        &times.switches,
        &times.pulls["labs/art"],
        &times.scale_downs,
    ];
    let all: [Vec<i64>; 4] = all.map(seconds);
    assert_eq!(all, [[245], [60], [180], [600]]);
    assert_eq!(times.last_stockout, None);
}

#[test]
fn a_measured_image_gets_a_short_lead_and_a_new_one_the_default() {
    let campus = after_one_class(Campus::with_t4s(9)).class("art", "12:00-13:00", 4);
    let mut campus = campus.class("bio", "15:00-16:00", 4);
    assert_eq!(lead(&mut campus, "art"), minutes(10));
    assert_eq!(lead(&mut campus, "bio"), minutes(30));
    assert!(campus.at("11:49").is_bare());
    assert_eq!(campus.at("11:58").state("art"), (Ready, 4));
}

#[test]
fn a_lead_allows_for_all_the_images_that_one_node_may_have_to_pull() {
    let courses = ["art", "bio", "chem", "dance"];
    // A node has 8 seats. Classes of 7 leave room for one other, and those of 2 for three.
    for (seats, expected) in [(7, 14), (2, 22)] {
        let mut campus = learning(Campus::with([a100(4)]));
        for (course, hour) in courses.iter().zip(9..) {
            campus = campus.class(course, &format!("{hour:02}:00-{hour:02}:10"), 2);
            campus = campus.class(course, "16:00-17:00", seats);
        }
        assert!(campus.at("15:00").is_bare());
        assert_eq!(lead(&mut campus, "art"), minutes(expected));
        campus.at("16:00");
        assert_eq!(courses.map(|it| campus.state(it).1), [seats; 4]);
    }
}

#[test]
fn a_lead_that_is_set_is_kept() {
    let mut campus = after_one_class(Campus::with_t4s(9)).class("art", "12:00-13:00", 4);
    campus.pool().timing.learns_lead = false;
    assert_eq!(lead(&mut campus, "art"), minutes(30));
}

#[test]
fn what_is_measured_in_a_warm_up_does_not_end_it() {
    let mut campus = learning(Campus::with_t4s(9)).class("art", "10:00-11:00", 4);
    assert_eq!(campus.at("09:45").state("art"), (Ready, 4));
    assert_eq!(
        (campus.at("10:00").held().len(), campus.nodes_asked_for),
        (2, 2)
    );
}

#[test]
fn an_image_that_a_node_has_already_does_not_make_pulls_seem_quick() {
    let mut campus = learning(Campus::with([crate::campus::t4(1)]));
    campus.pool().groups[0].min_nodes = 1;
    campus = campus.class("art", "08:30-09:00", 2);
    for hour in 10..20 {
        campus = campus.class("art", &format!("{hour}:00-{hour}:20"), 2);
    }
    let times = t4_times(campus.at("21:00"));
    assert_eq!(times.pulls["labs/art"].fastest(), Some(minutes(3)));
}

#[test]
fn a_stockout_leaves_time_to_climb_the_ladder_until_it_is_long_past() {
    let mut campus = learning(Campus::with([t4(9), l4(9)])).class("art", "09:00-09:30", 4);
    campus.world.stock.nodes.insert("t4", 1);
    campus.at("10:00");
    let mut campus = (campus.class("art", "13:00-14:00", 4)).class("art", "400:00-401:00", 4);
    assert_eq!(lead(&mut campus, "art"), minutes(20));
    assert_eq!(campus.at("12:58").state("art"), (Ready, 4));
    assert_eq!(lead(campus.at("15:00"), "art"), minutes(10));
}

/// The nodes that are held ten minutes after a class of 8, with one of 4 to come.
fn held_before(mut campus: Campus, next: &str) -> usize {
    campus = campus.class("art", "11:00-12:00", 8).class("art", next, 4);
    campus.at("12:10").held().len()
}

#[test]
fn a_gap_is_bridged_while_that_costs_nothing_and_only_for_the_nodes_needed() {
    let campus = after_one_class(Campus::with_t4s(9));
    assert_eq!(held_before(campus.clone(), "12:22-13:00"), 2);
    assert_eq!(held_before(campus, "12:23-13:00"), 0);
}

#[test]
fn a_longer_gap_is_bridged_after_a_stockout() {
    let mut campus = after_one_class(Campus::with_t4s(9));
    let learnt = std::sync::Arc::make_mut(&mut campus.pool().learnt);
    learnt.get_mut("t4").unwrap().last_stockout = Some(time("08:00"));
    assert_eq!(held_before(campus.clone(), "13:12-14:00"), 2);
    assert_eq!(held_before(campus, "13:13-14:00"), 0);
}

/// Two of `art`'s 10 students have come, so at 12:22 it keeps 2 more seats and gives back 6. The warm-up of
/// `bio`, which needs 4 nodes, begins at 12:20.
fn beside_no_shows(no_show_after: i64) -> Campus {
    let campus = after_one_class(Campus::with_t4s(20)).class("art", "12:00-14:00", 10);
    let mut campus = campus.class("bio", "12:30-14:00", 8);
    campus.course("bio").images = vec!["labs/art".into()];
    campus.course("art").windows[1].no_show_after = Some(minutes(no_show_after));
    campus.at("12:00").students("art", 1..=2);
    campus
}

#[test]
fn no_node_is_bought_for_seats_that_no_shows_are_about_to_free() {
    let mut campus = beside_no_shows(22);
    let before = campus.rented("t4");
    assert_eq!(campus.at("12:21").state("bio").0, Warming);
    assert_eq!(
        campus.at("12:30").students("bio", 1..=8).plan.waits.len(),
        0
    );
    assert_eq!(campus.rented("t4") - before, 1);
}

#[test]
fn latecomers_have_those_nodes_bought_in_time_after_all() {
    let mut campus = beside_no_shows(22);
    let before = campus.rented("t4");
    campus.at("12:21:59").students("art", 3..=10);
    assert!(campus.plan.waits.is_empty());
    assert_eq!(campus.at("12:29:30").state("bio"), (Ready, 8));
    assert_eq!(campus.rented("t4") - before, 4);
}

#[test]
fn no_shows_are_not_waited_for_if_a_node_could_then_be_late() {
    // A node takes 7m5s.
    assert_eq!(beside_no_shows(23).at("12:20").nodes_wanted(), 5 + 4);
}
