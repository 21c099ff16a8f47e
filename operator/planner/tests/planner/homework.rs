//! Standby seats, and the hours before a deadline.

use schoolbell_planner::{
    Amount, CourseState, Deadline,
    ledger::{Kind, Tally},
};

use crate::campus::{Campus, course_name, l4, t4, time};

/// A course whose only class is days away. A node has two of its seats.
fn setting_homework(campus: Campus, name: &str, standby: u32) -> Campus {
    let mut campus = campus.class(name, "200:00-201:00", 2);
    let course = campus.course(name);
    course.homework.standby = standby;
    course.images = vec!["lab".into()];
    campus
}

fn due(campus: &mut Campus, name: &str, at: &str, seats: u32) {
    campus.course(name).homework.deadlines.push(Deadline {
        due: time(at),
        seats: Some(seats),
    });
}

fn standby(campus: &Campus, name: &str) -> u32 {
    campus.plan.standby[&course_name(name)].kept
}

fn waited_seconds(campus: &Campus, pod: &str, since: &str) -> i64 {
    (campus.runs_of(pod)[0].start.duration_since(time(since))).as_secs()
}

#[test]
fn a_student_who_follows_others_waits_for_no_node() {
    for (most, is_warm) in [(4, true), (0, false)] {
        let mut campus = setting_homework(Campus::with_t4s(4), "art", most);
        campus.at("08:10").students("art", 1..=2);
        campus.at("08:40").students("art", [3]).at("09:00");
        assert_eq!(waited_seconds(&campus, "art-03", "08:40") <= 15, is_warm);
    }
}

#[test]
fn standby_is_charged_as_warm_time_and_ends_when_nobody_comes() {
    let mut campus = setting_homework(Campus::with_t4s(4), "art", 4);
    campus.budget("art");
    assert!(campus.at("08:10").is_bare());
    campus.students("art", 1..=2);
    assert_eq!(standby(campus.at("09:09"), "art"), 1);
    assert_eq!(standby(campus.at("09:11"), "art"), 0);
    assert_eq!(campus.at("09:40").snapshot.nodes.len(), 1);
    assert!(campus.leave("art").at("10:30").is_bare());

    let lines = campus.ledger();
    let warm =
        (lines.iter()).filter(|it| it.account.kind == Kind::Warm && &*it.account.budget == "art");
    let minutes = warm.map(|it| it.used).sum::<Tally>().amount().cost * 60 / (730_000 / 2);
    assert!((50..=70).contains(&minutes), "{minutes}");
}

#[test]
fn courses_with_the_same_images_share_their_standby() {
    for (image, seats) in [("lab", 1), ("other", 2)] {
        let campus = setting_homework(Campus::with_t4s(4), "art", 4);
        let mut campus = setting_homework(campus, "bio", 4);
        campus.course("bio").images = vec![image.into()];
        campus.students("art", [1]).students("bio", [1]).at("08:30");
        let records = campus.snapshot.nodes.iter().flat_map(|it| &it.record);
        let kept = records.flat_map(|it| &it.standby).map(|it| it.seats);
        assert_eq!(kept.sum::<u32>(), seats);
    }
}

#[test]
fn standby_stops_with_the_budget() {
    let mut campus = setting_homework(Campus::with_t4s(4), "art", 4);
    campus.students("art", 1..=2).budget("art");
    assert_eq!(standby(campus.at("08:20"), "art"), 1);
    campus.budget("art").limit.cost = Some(1);
    assert_eq!(standby(campus.at("08:21"), "art"), 0);
}

#[test]
fn standby_gives_way_to_a_class_and_to_work_that_waits() {
    let campus = setting_homework(Campus::with_t4s(3), "art", 4);
    let mut campus = campus.class("bio", "09:00-10:00", 2);
    campus
        .at("08:20")
        .students("art", 1..=2)
        .job("lab", "train");
    assert_eq!(campus.at("08:59").state("bio"), (CourseState::Ready, 2));
    assert!(campus.is_running("train"));
    assert_eq!(standby(&campus, "art"), 0);
}

/// Research wants both nodes all the time, for eight hours at a stretch.
fn beside_research(has_deadline: bool) -> Campus {
    let mut campus = setting_homework(Campus::owning(2, t4(0)), "art", 2);
    if has_deadline {
        due(&mut campus, "art", "24:00", 2);
    }
    for number in 0..8 {
        let name = format!("train-{number}");
        campus.job("lab", &name).contract(480).lasting(480);
    }
    campus
}

#[test]
fn no_contract_keeps_a_deadlines_students_out() {
    for has_deadline in [true, false] {
        let mut campus = beside_research(has_deadline);
        campus.at("19:00").students("art", 1..=2).at("19:01");
        assert_eq!(campus.is_running("art-02"), has_deadline);
    }
}

#[test]
fn batch_work_keeps_the_seats_that_nobody_is_expected_on_and_those_that_it_can_leave_in_time() {
    let mut campus = beside_research(true);
    campus
        .at("16:30")
        .job("lab", "short")
        .contract(30)
        .lasting(30);
    campus.at("19:00");
    assert!(campus.runs_of("short")[0].start < time("16:35"));
    assert_eq!(campus.gpu_minutes("lab", time("18:30")..time("19:00")), 30);
    campus.at("25:00");
    assert_eq!(campus.gpu_minutes("lab", time("24:30")..time("25:00")), 60);
}

#[test]
fn a_deadline_rents_nothing_before_a_student_comes_and_its_cost_is_committed() {
    let mut campus = setting_homework(Campus::with_t4s(4), "art", 4);
    campus.course("art").windows.clear();
    campus.budget("art").limit.cost = Some(100_000_000);
    due(&mut campus, "art", "24:00", 4);
    let committed = campus.at("09:00").plan.budgets["art"].committed.cost;
    assert_eq!(committed, 6 * 2 * 730_000);
    assert_eq!(campus.at("25:00").rented("t4"), 0);
    assert_eq!(campus.plan.budgets["art"].committed.cost, 0);
}

#[test]
fn a_deadline_commits_only_the_seats_that_it_can_have() {
    let (t4s, l4s) = (730_000, 1_000_000);
    for (groups, max_gpus, hourly) in [
        (vec![t4(2)], None, 2 * t4s),
        (vec![t4(2), l4(9)], None, 2 * t4s + 3 * l4s),
        (vec![t4(2), l4(9)], Some(3), 2 * t4s + l4s),
    ] {
        let mut campus = setting_homework(Campus::with(groups), "art", 4);
        campus.course("art").windows.clear();
        campus.budget("art").max_gpus = max_gpus.map(|it| it * Amount::ONE);
        campus.budget("art").limit.cost = Some(100_000_000);
        due(&mut campus, "art", "24:00", 10);
        assert_eq!(
            campus.at("09:00").plan.budgets["art"].committed.cost,
            6 * hourly
        );
    }
}
