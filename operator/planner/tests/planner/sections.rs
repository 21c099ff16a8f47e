//! A class's seats are for its own students, for the whole class.

use schoolbell_planner::{CourseState::InClass, EvictionCause, Name, Pod};

use crate::campus::{Campus, minutes, t4, time};

fn in_sections(nodes: u32, hours: &[&str], seats: u32) -> Campus {
    let owned = Campus::owning(nodes, t4(0));
    let mut campus = (hours.iter()).fold(owned, |campus, it| campus.class("intro", it, seats));
    for (window, name) in campus.course("intro").windows.iter_mut().zip(["a", "b"]) {
        window.section = Some(name.into());
    }
    campus
}

/// Its user has its name, whose first letter is its section.
fn member<'c>(campus: &'c mut Campus, name: &str) -> &'c mut Pod {
    let pod = campus.student("intro", name);
    (pod.section, pod.work.user) = (Some(name[..1].into()), name.into());
    pod
}

fn come(campus: &mut Campus, clock: &str, names: &[&str]) {
    campus.at(clock);
    for name in names {
        member(campus, name);
    }
    campus.settle();
}

#[test]
fn another_sections_student_does_homework_and_takes_no_booked_seat() {
    let mut campus = in_sections(1, &["10:00-11:00", "14:00-15:00"], 2);
    come(&mut campus, "09:45", &["b1"]);
    campus.student("intro", "homework");
    come(&mut campus, "10:00", &["a1", "a2"]);
    assert_eq!(campus.report("intro").seats_in_use, 2);
    assert_eq!(
        campus.at("10:30").seat("a2").terms.class,
        Some(time("10:00"))
    );
    assert!(campus.wait("b1").is_some() && campus.wait("homework").is_some());
}

#[test]
fn the_next_section_has_its_seats_at_the_bell() {
    let mut campus = in_sections(1, &["10:00-11:00", "11:00-12:00"], 2);
    come(&mut campus, "10:00", &["a1", "a2"]);
    come(&mut campus, "11:00", &["b1", "b2"]);
    assert_eq!(campus.at("11:00:10").seat("b2").since, time("11:00:10"));
}

#[test]
fn a_student_is_early_for_their_own_section_while_another_meets() {
    let mut campus = in_sections(2, &["10:00-12:00", "11:00-13:00"], 2);
    come(&mut campus, "10:45", &["b1"]);
    assert_eq!(campus.seat("b1").terms.class, Some(time("11:00")));
}

#[test]
fn overstay_ends_only_a_classes_own_students_and_by_their_own_end() {
    let mut campus = in_sections(3, &["10:00-11:00", "10:30-11:15"], 1);
    campus.pool().reclaim.overstay_after = Some(minutes(30));
    come(&mut campus, "08:30", &["a-before"]);
    come(&mut campus, "10:00", &["a1"]);
    come(&mut campus, "10:30", &["b1", "c-during"]);
    let ended = [("a1", "11:40"), ("b1", "11:55")];
    let ended = ended.map(|(name, at)| (name.to_owned(), EvictionCause::Overstay, time(at)));
    assert_eq!(campus.at("20:00").evictions, ended);
}

#[test]
fn extending_a_class_withdraws_its_warnings() {
    let mut campus = in_sections(1, &["10:00-11:00"], 2);
    campus.pool().reclaim.overstay_after = Some(minutes(1));
    come(&mut campus, "10:00", &["a1"]);
    assert!(campus.at("11:05").seat("a1").notice.is_some());
    campus.course("intro").windows[0].end = time("11:30");
    assert_eq!(campus.at("11:29").seat("a1").notice, None);
}

#[test]
fn a_student_who_restarts_has_the_seat_back_for_five_minutes() {
    let returns = [("10:20:05", "a1"), ("10:24:59", "a1"), ("10:25:01", "a3")];
    for ((back, seated), restarts) in returns.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut campus = in_sections(1, &["10:00-11:00"], 2);
        come(&mut campus, "10:00", &["a1", "a2", "a3"]);
        campus.at("10:20").pod("a1").id.name.name = "old".into();
        campus.leave("old");
        if restarts {
            campus.snapshot.departures.clear();
        }
        come(&mut campus, back, &["a1"]);
        campus.at("10:30").seat(seated);
        assert_eq!(campus.report("intro").pods_waiting, 1);
    }
}

#[test]
fn whoever_waits_for_a_kept_seat_is_told_so_and_when_it_is_given_up() {
    for (seats, left, free) in [
        (2, "10:20", "10:25"),
        (4, "10:20", "10:25"),
        (4, "10:58", "11:00"),
    ] {
        let mut campus = in_sections(1, &["10:00-11:00"], seats);
        come(&mut campus, "10:00", &["a1", "a2", "a3"]);
        campus
            .at(left)
            .leave("a1")
            .run_until(time(left) + minutes(1));
        assert_eq!(
            campus.wait("a3").unwrap().to_string(),
            format!(
                "No seat is free, and this pod is number 1 in line: a student who leaves in class has the seat kept for 5 minutes, \
                 and one has just left. It may start at about 2027-01-11T{free}:00Z."
            )
        );
        campus.at(free).seat("a3");
    }
}

#[test]
fn the_margin_is_made_up_as_latecomers_use_it_and_other_work_has_the_rest() {
    let mut campus = in_sections(5, &["10:00-12:00"], 10);
    campus.course("intro").windows[0].no_show_after = Some(minutes(20));
    come(&mut campus, "10:00", &["a1", "a2"]);
    come(&mut campus, "10:25", &["a3", "a4"]);
    for name in ["one", "two", "three"] {
        campus.job("lab", name).contract(480);
    }
    assert_eq!(
        campus
            .at("10:40")
            .runs
            .iter()
            .filter(|it| !it.pod.notebook)
            .count(),
        2
    );
    come(&mut campus, "10:41", &["a5", "a6"]);
    assert_eq!(campus.state("intro"), (InClass, 6));

    come(&mut campus, "10:42", &["a7"]);
    let told = campus.wait("a7").unwrap().to_string();
    assert!(
        told.contains("were given back") && told.contains("Raise noShowAfter"),
        "{told}"
    );
}

#[test]
fn a_pod_that_is_kept_off_a_classes_seats_is_told_why() {
    let mut campus = Campus::owning(1, t4(0)).class("art", "10:00-11:00", 2);
    campus.course("art").windows[0].section = Some("a".into());
    campus.pool().timing.lead = jiff::SignedDuration::from_mins(10);
    campus.at("09:40");
    let pods = [
        ("early", Some("a"), "is one of that class's"),
        (
            "misspelt",
            Some("A"),
            r#"for section "a", and this pod has section "A""#,
        ),
        ("bare", None, "this pod has no section"),
    ];
    for (name, section, _) in pods {
        campus.student("art", name).section = section.map(Name::from);
    }
    campus.visitor("visitor");
    for (name, _, words) in pods.into_iter().chain([("visitor", None, "within 30m")]) {
        let told = campus.settle().wait(name).unwrap().to_string();
        assert!(told.contains(words), "{told}");
    }
}

#[test]
fn the_forecast_has_each_of_two_like_sections_that_are_short() {
    let campus = Campus::with_t4s(1).class("cs", "10:00-11:00", 3);
    let mut campus = campus.class("cs", "10:00-11:00", 3);
    let (pool, day) = (campus.pool().clone(), time("00:00")..time("24:00"));
    let short =
        schoolbell_planner::forecast::forecast(&pool, &[campus.course("cs")], &[], &day).short;
    let lacking = short.iter().map(|it| it.seats - it.booked);
    assert_eq!((short.len(), lacking.sum::<u32>()), (2, 4));
}
