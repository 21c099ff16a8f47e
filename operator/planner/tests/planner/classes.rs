//! Classes get their seats by the bell, on the fewest nodes, and give them back.

use schoolbell_planner::{
    CourseState::{Idle, InClass, Ready, Short, Suspended, Warming},
    Money, Shortfall, Wait,
    forecast::forecast,
};

use crate::campus::{Campus, GIB, asking, minutes, t4, time, window};

#[test]
fn the_workshop_goes_from_no_nodes_to_no_nodes() {
    let mut campus = Campus::with_t4s(30).class("cs231", "10:00-11:30", 50);
    assert!(campus.at("09:29:59").is_bare());
    assert_eq!(campus.state("cs231"), (Idle, 0));
    assert_eq!(campus.at("09:30").nodes_wanted(), 25);
    assert_eq!(campus.at("09:36:59").state("cs231"), (Warming, 0));
    assert_eq!(campus.at("09:37").state("cs231"), (Ready, 50));
    assert_eq!(campus.pool_report().cost_per_hour, Money(18_250_000));

    campus.at("10:00").students("cs231", 1..=50);
    assert!(campus.plan.waits.is_empty());
    assert_eq!(campus.state("cs231"), (InClass, 50));
    assert_eq!(campus.pool_report().seats_in_use, 50);

    campus.at("11:29").leave("cs231");
    assert_eq!(campus.at("11:31:59").nodes_wanted(), 25);
    assert_eq!(campus.at("11:32").nodes_wanted(), 0);
    assert!(campus.at("11:42").is_bare());
    assert_eq!((campus.nodes_asked_for, campus.plan.wake), (25, None));
}

#[test]
fn students_fill_one_node_before_the_next() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:30", 5);
    for number in 1..=4 {
        campus
            .at(&format!("10:0{number}"))
            .students("cs231", [number]);
    }
    let nodes = [1, 2, 3, 4].map(|n| campus.seat(&format!("cs231-0{n}")).node.clone());
    assert_eq!(nodes, ["t4-1", "t4-1", "t4-2", "t4-2"]);
    assert_eq!(campus.nodes_wanted(), 3);
}

#[test]
fn two_courses_share_a_node_and_only_it_gets_both_images() {
    let mut campus =
        Campus::with_t4s(9)
            .class("art", "10:00-11:00", 3)
            .class("bio", "10:00-11:00", 3);
    assert_eq!(campus.at("10:00").nodes_wanted(), 3);
    assert_eq!(campus.snapshot.warmers.len(), 4);
    campus.students("bio", 1..=3).students("art", 1..=3);
    assert!(campus.plan.waits.is_empty());
}

#[test]
fn a_crowd_in_one_course_leaves_the_others_seats_alone() {
    let mut campus =
        Campus::with_t4s(2)
            .class("art", "10:00-11:00", 2)
            .class("bio", "10:00-11:00", 2);
    campus.at("10:00").students("art", 1..=4);
    assert_eq!(campus.report("art").seats_in_use, 2);
    campus.at("10:15").students("bio", 1..=2);
    assert_eq!(campus.report("bio").seats_in_use, 2);
}

#[test]
fn overlapping_sections_add_up() {
    let mut campus =
        Campus::with_t4s(9)
            .class("cs231", "10:00-11:00", 4)
            .class("cs231", "10:30-12:00", 6);
    assert_eq!(campus.at("09:59").nodes_wanted(), 2);
    campus.at("10:00").students("cs231", 1..=4);
    campus.at("10:30").students("cs231", 11..=16);
    assert_eq!(campus.state("cs231"), (InClass, 10));
    assert_eq!(campus.nodes_wanted(), 5);
    campus.at("11:00").leave("cs231-0");
    assert_eq!(campus.at("11:03").state("cs231"), (InClass, 6));
    assert_eq!((campus.nodes_wanted(), campus.nodes_asked_for), (3, 5));
}

fn back_to_back(max_nodes: u32) -> Campus {
    let mut campus = Campus::with_t4s(max_nodes)
        .class("art", "10:00-11:00", 4)
        .class("bio", "11:00-12:00", 4);
    campus.at("10:00").students("art", 1..=4);
    campus
}

#[test]
fn back_to_back_classes_reuse_the_nodes() {
    let mut campus = back_to_back(9);
    assert_eq!(campus.at("10:33").state("bio"), (Ready, 4));
    campus.at("10:59").leave("art");
    campus.at("11:00").students("bio", 1..=4);
    assert!(campus.plan.waits.is_empty());
    assert_eq!(campus.nodes_asked_for, 2);
}

#[test]
fn a_class_that_takes_half_a_minute_to_pack_up_brings_no_new_node() {
    let mut campus = back_to_back(9);
    campus.at("11:00").students("bio", 1..=4);
    assert_eq!(campus.wait("bio-01"), Some(&Wait::SeatBeingVacated));
    campus.at("11:00:30").leave("art");
    assert!(campus.at("11:00:40").plan.waits.is_empty());
    assert_eq!(campus.nodes_asked_for, 2);
}

#[test]
fn after_a_break_lingerers_keep_their_seats_and_the_next_class_gets_others() {
    let campus = Campus::with_t4s(9).class("art", "10:00-11:00", 4);
    let mut campus = campus.class("bio", "11:20-12:00", 4);
    campus.at("10:00").students("art", 1..=4);
    campus.at("10:59").leave("art-03").leave("art-04");
    assert_eq!(campus.at("11:19").state("bio"), (Ready, 4));
    assert_eq!(campus.nodes_asked_for, 3);
    assert_eq!(campus.at("15:00").held(), ["t4-1"]);
    assert!(campus.evictions.is_empty());
}

#[test]
fn an_early_student_sits_down_as_soon_as_the_seat_is_warm() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 2);
    campus.at("09:31").students("cs231", [1]);
    let waits =
        ["09:32", "09:34:30", "09:36"].map(|at| campus.at(at).wait("cs231-01").unwrap().code());
    assert_eq!(waits, ["NodeStarting", "NodePreparing", "ImagePulling"]);
    assert_eq!(campus.at("09:37").seat("cs231-01").since, time("09:37"));
    assert_eq!(campus.nodes_asked_for, 1);
}

#[test]
fn an_early_student_waits_for_the_class_before() {
    let mut campus = back_to_back(9);
    campus.at("10:50").students("bio", [1]);
    let at = time("11:00");
    assert_eq!(campus.wait("bio-01"), Some(&Wait::ClassNotStarted { at }));
    campus.at("10:55").leave("art");
    assert_eq!(campus.at("11:00").seat("bio-01").since, at);
    assert_eq!(campus.nodes_asked_for, 2);
}

#[test]
fn students_beyond_the_seats_wait_in_line_for_the_next_free_one() {
    let mut campus = Campus::with_t4s(1).class("cs231", "10:00-11:00", 2);
    campus.at("10:00").students("cs231", 1..=2);
    campus.at("10:01").students("cs231", [4]);
    campus.at("10:02").students("cs231", [3]);
    let cause = Shortfall::AtMaxNodes(vec![("t4".into(), 1)]);
    let second = Wait::NoSeat {
        expected: None,
        position: 2,
        cause,
    };
    assert_eq!(campus.wait("cs231-03"), Some(&second));
    campus.at("10:10").leave("cs231-01");
    assert_eq!(campus.wait("cs231-04"), Some(&Wait::SeatBeingVacated));
    assert_eq!(campus.at("10:11").seat("cs231-04").since, time("10:10:10"));
}

#[test]
fn a_student_beyond_the_seats_gets_a_new_node_if_the_pool_may_grow() {
    let mut campus = Campus::with_t4s(2).class("cs231", "10:00-11:00", 2);
    campus.at("10:00").students("cs231", 1..=3);
    assert_eq!(campus.state("cs231"), (InClass, 2));
    assert_eq!(campus.at("10:10").seat("cs231-03").since, time("10:07"));
}

fn in_mid_warm_up() -> Campus {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 8);
    assert_eq!(campus.at("09:35").held().len(), 4);
    campus
}

#[test]
fn moving_a_class_in_mid_warm_up_lets_its_nodes_go_at_once() {
    let mut campus = in_mid_warm_up();
    campus.course("cs231").windows = vec![window("14:00-15:00", 8, "light")];
    assert_eq!(campus.settle().nodes_wanted(), 0);
    assert!(campus.at("13:29").is_bare());
    assert_eq!(campus.at("13:37").state("cs231"), (Ready, 8));
}

#[test]
fn moving_a_class_by_minutes_keeps_its_nodes() {
    let mut campus = in_mid_warm_up();
    campus.course("cs231").windows = vec![window("09:50-11:00", 8, "light")];
    assert_eq!(campus.at("09:37").state("cs231"), (Ready, 8));
    assert_eq!(campus.nodes_asked_for, 4);
}

#[test]
fn shrinking_a_class_lets_the_extra_nodes_go_at_once() {
    let mut campus = in_mid_warm_up();
    campus.course("cs231").windows[0].seats = 3;
    assert_eq!(campus.settle().held(), ["t4-1", "t4-2"]);
}

#[test]
fn suspending_a_course_keeps_only_the_node_that_has_a_student() {
    let mut campus = in_mid_warm_up();
    campus.at("09:40").students("cs231", [1]);
    campus.course("cs231").suspended = true;
    assert_eq!(campus.settle().held(), ["t4-1"]);
    assert_eq!(campus.state("cs231"), (Suspended, 0));
    assert_eq!(campus.at("20:00").held(), ["t4-1"]);
}

#[test]
fn deleting_a_course_withdraws_its_requests_and_tells_its_students() {
    let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 8);
    campus.at("09:31").students("cs231", [1]);
    campus.courses.clear();
    assert_eq!(campus.settle().nodes_wanted(), 0);
    assert_eq!(campus.wait("cs231-01").unwrap().code(), "UnknownCourse");
    assert!(campus.at("09:45").is_bare());
}

#[test]
fn a_node_seats_no_more_than_its_cpu_and_memory_hold() {
    // MPS cuts a T4 into 4 seats, on a node of 8 CPUs and 30 GiB.
    for (seat, nodes) in [(asking(2, 7), 3), (asking(3, 4), 6), (asking(1, 10), 4)] {
        let mut campus = Campus::with_t4s(20).class_on("fenced", "cs231", "10:00-11:00", 12);
        campus.course("cs231").seat_resources = seat;
        assert_eq!(campus.at("09:40").nodes_wanted(), nodes);
        assert_eq!(campus.state("cs231"), (Ready, 12));
    }
}

#[test]
fn warmers_and_daemons_take_their_part_of_a_node() {
    let mut campus = Campus::with_t4s(20).class_on("fenced", "cs231", "10:00-11:00", 12);
    campus.course("cs231").seat_resources = asking(2, 4);
    campus.course("cs231").warmer_resources.cpu_millis = 100;
    assert_eq!(campus.at("09:40").nodes_wanted(), 4);
    for node in &mut campus.snapshot.nodes {
        node.daemons.memory_bytes = 20 * GIB;
    }
    assert_eq!(campus.settle().nodes_wanted(), 6);
}

fn half_attended() -> Campus {
    let mut campus = Campus::with_t4s(10).class("cs231", "10:00-12:00", 20);
    campus.course("cs231").windows[0].no_show_after = Some(minutes(20));
    campus.at("10:00").students("cs231", 1..=10);
    campus
}

#[test]
fn no_shows_give_their_seats_back_less_a_tenth_of_the_class() {
    let mut campus = half_attended();
    assert_eq!(campus.at("10:19:59").state("cs231"), (InClass, 20));
    assert_eq!(campus.at("10:22").state("cs231"), (InClass, 12));
    assert_eq!(campus.nodes_wanted(), 6);
}

#[test]
fn a_latecomer_takes_a_seat_of_the_margin_and_the_class_is_not_short_while_that_is_made_up() {
    let mut campus = half_attended();
    campus.at("10:45").students("cs231", [11]);
    assert_eq!(campus.seat("cs231-11").since, time("10:45"));
    assert_eq!(campus.state("cs231"), (InClass, 12));
    assert_eq!(campus.at("10:55").state("cs231"), (InClass, 13));
}

#[test]
fn a_latecomer_goes_before_outside_work() {
    let mut campus = half_attended();
    campus.at("10:25").students("cs231", 11..=12);
    for number in 1..=9 {
        campus.visitor(&format!("guest-{number}"));
    }
    campus
        .at("10:40")
        .students("cs231", 13..=15)
        .leave("guest-1");
    assert_eq!(campus.at("10:41").seat("cs231-15").since, time("10:40:10"));
    assert_eq!(campus.wait("guest-9").unwrap().code(), "NoSeat");
}

#[test]
fn a_forecast_books_as_the_day_itself_does() {
    let mut campus =
        Campus::with([t4(3)])
            .class("art", "10:00-11:00", 3)
            .class("bio", "10:00-11:00", 4);
    let courses: Vec<_> = campus.courses.iter().collect();
    let day = time("00:00")..time("24:00");
    let ahead = forecast(&campus.snapshot.pools[0], &courses, &[], &day);
    let costs: Vec<_> = (ahead
        .commitments
        .values()
        .map(|it| Money(it.within(day.clone()).seats.cost)))
    .collect();
    assert_eq!(costs, [Money(1_642_500); 2]);
    assert_eq!(ahead.steps.iter().map(|it| it.nodes).max(), Some(3));
    assert_eq!(campus.at("10:00").state("bio"), (Short, 3));
    let short: Vec<_> = (ahead
        .short
        .into_iter()
        .map(|it| (it.booked, Some(it.cause))))
    .collect();
    assert_eq!(short, [(3, campus.report("bio").shortfall.clone())]);
}

#[test]
fn seats_are_kept_past_no_shows_while_students_keep_coming() {
    let mut campus = Campus::with_t4s(10).class("art", "10:00-12:00", 20);
    campus.course("art").windows[0].no_show_after = Some(crate::campus::minutes(20));
    campus.at("10:00").students("art", 1..=4);
    campus.at("10:18").students("art", 5..=10);
    let seats = ["10:27", "10:29"].map(|at| campus.at(at).state("art").1);
    assert_eq!(seats, [16, 12]);
}
