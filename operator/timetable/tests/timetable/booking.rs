use jiff::civil::date;
use schoolbell_timetable::{Calendar, EventRule, Timetable};

use crate::{calendar, seats, show, timetable, year_2027};

fn with_rules(rules: &[(&str, u32)]) -> Timetable {
    let rule = |(text, count): &(&str, u32)| EventRule {
        text: (*text).to_owned(),
        seating: seats(*count),
        ignore: false,
        deadline: false,
    };
    Timetable {
        rules: rules.iter().map(rule).collect(),
        ..timetable("America/Los_Angeles")
    }
}

/// The course's windows with their seats, and its warnings.
fn booked(course: &Timetable, events: &[&str]) -> (Vec<String>, Vec<String>) {
    let calendar = Calendar::parse(calendar(events).as_bytes()).unwrap();
    let selection = course.select(&calendar, year_2027()).unwrap();
    let windows = course.book(&selection.occurrences);
    let shown = windows
        .iter()
        .map(|it| format!("{} x{}", show(it.start, it.end), it.seating.seats));
    (shown.collect(), course.warnings(&selection.report))
}

#[test]
fn the_first_rule_that_matches_takes_an_event() {
    let (windows, idle) = booked(
        &with_rules(&[("exam", 80), ("CS 231", 50), ("Quiz", 10)]),
        &[
            "SUMMARY:CS 231 Final EXAM | DTSTART:20270501T170000Z | DURATION:PT3H",
            "SUMMARY:Lab | CATEGORIES:labs,cs  231 | DTSTART:20270201T170000Z | DURATION:PT1H",
            "LOCATION:Room 4 (CS 231) | DTSTART:20270202T170000Z | DURATION:PT1H",
            "URL:https://lms.example/exam | DTSTART:20270203T170000Z | DURATION:PT1H",
            "UID:exam-2 | DTSTART:20270204T170000Z | DURATION:PT1H",
            "SUMMARY:Choir | DESCRIPTION:after the exam | DTSTART:20270205T170000Z | DURATION:PT1H",
        ],
    );
    let expected = [
        "02-01 17:00-18:00 x50",
        "02-02 17:00-18:00 x50",
        "02-03 17:00-18:00 x80",
        "02-04 17:00-18:00 x80",
        "05-01 17:00-20:00 x80",
    ];
    assert_eq!(
        (windows, idle),
        (
            expected.map(String::from).into(),
            vec![r#"no event is taken by the rule that matches "Quiz""#.into()]
        )
    );
}

#[test]
fn an_instance_renamed_as_an_exam_gets_the_exams_seats() {
    let (windows, _) = booked(
        &with_rules(&[("Exam", 80), ("Lab", 50)]),
        &[
            "UID:1 | SUMMARY:Lab | DTSTART:20270201T170000Z | DURATION:PT1H | RRULE:FREQ=DAILY;COUNT=3",
            "UID:1 | SUMMARY:Exam | RECURRENCE-ID:20270202T170000Z | DTSTART:20270202T170000Z | DURATION:PT1H",
            "UID:1 | RECURRENCE-ID:20270203T170000Z | DTSTART:20270203T190000Z | DURATION:PT1H",
        ],
    );
    assert_eq!(
        windows,
        [
            "02-01 17:00-18:00 x50",
            "02-02 17:00-18:00 x80",
            "02-03 19:00-20:00 x50"
        ]
    );
}

#[test]
fn a_class_listed_for_each_room_counts_once_and_sections_add_up() {
    let events = [
        "SUMMARY:Lab A | DTSTART:20270201T170000Z | DURATION:PT1H",
        "SUMMARY:Lab A | DTSTART:20270201T173000Z | DURATION:PT1H",
        "SUMMARY:Lab B | DTSTART:20270201T170000Z | DURATION:PT1H",
        "SUMMARY:Lab A | DTSTART:20270201T183000Z | DURATION:PT1H",
    ];
    assert_eq!(
        booked(&with_rules(&[("Lab A", 20), ("Lab B", 25)]), &events).0,
        [
            "02-01 17:00-18:00 x25",
            "02-01 17:00-18:30 x20",
            "02-01 18:30-19:30 x20"
        ]
    );
    assert_eq!(
        booked(&with_rules(&[]), &events).0,
        ["02-01 17:00-18:30 x30", "02-01 18:30-19:30 x30"]
    );
}

#[test]
fn term_and_skip_go_by_the_courses_own_days() {
    let mut course = with_rules(&[]);
    course.term = Some(date(2027, 2, 1)..=date(2027, 2, 3));
    course.skip = vec![date(2027, 2, 2)..=date(2027, 2, 2)];
    let evenings = "DTSTART:20270125T030000Z | DURATION:PT1H | RRULE:FREQ=DAILY";
    assert_eq!(
        booked(&course, &[evenings]).0,
        ["02-02 03:00-04:00 x30", "02-04 03:00-04:00 x30"]
    );
}

#[test]
fn a_rule_that_books_nothing_is_reported_with_the_cause() {
    let mut course = with_rules(&[("Lab", 20)]);
    course.skip = vec![date(2027, 2, 2)..=date(2027, 2, 2)];
    for (event, cause) in [
        (
            "DTSTART:20270201T170000Z | DTEND:20270201T170000Z",
            "make no class",
        ),
        ("DTSTART;VALUE=DATE:20270201", "make no class"),
        (
            "DTSTART:20270201T170000Z | DURATION:PT1H | STATUS:CANCELLED",
            "make no class",
        ),
        (
            "DTSTART:20260201T170000Z | DURATION:PT1H",
            "none on the days",
        ),
        (
            "DTSTART:20270202T170000Z | DURATION:PT1H",
            "none on the days",
        ),
    ] {
        let (windows, warnings) = booked(&course, &[&format!("SUMMARY:Lab | {event}")]);
        assert!(
            windows.is_empty() && matches!(&warnings[..], [only] if only.contains(cause)),
            "{event}: {warnings:?}"
        );
    }
}

#[test]
fn a_rule_names_the_section_of_its_classes() {
    let mut course = with_rules(&[("Lab B", 20), ("Lecture", 50)]);
    course.rules[0].seating.section = Some("b".into());
    let events = calendar(&[
        "SUMMARY:Lab B | DTSTART:20270201T170000Z | DURATION:PT1H",
        "SUMMARY:Lecture | DTSTART:20270202T170000Z | DURATION:PT1H",
    ]);
    let calendar = Calendar::parse(events.as_bytes()).unwrap();
    let windows = course.book(&course.select(&calendar, year_2027()).unwrap().occurrences);
    let sections: Vec<_> = windows
        .iter()
        .map(|it| it.seating.section.as_deref())
        .collect();
    assert_eq!(sections, [Some("b"), None]);
}
