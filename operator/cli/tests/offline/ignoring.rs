//! Rules with `ignore: true`.

use crate::{Folder, Outcome, course_with_calendar};

/// A lab on the 12th, an office hour on the 13th that is moved to the 14th, and a talk on the 15th.
const CALENDAR: &str = "\
BEGIN:VCALENDAR
BEGIN:VEVENT
SUMMARY:CS231 lab
DTSTART:20270112T180000Z
DURATION:PT1H
END:VEVENT
BEGIN:VEVENT
UID:cs231-hours
SUMMARY:CS231 Office Hour
DTSTART:20270113T180000Z
DURATION:PT1H
RRULE:FREQ=SECONDLY
END:VEVENT
BEGIN:VEVENT
UID:cs231-hours
RECURRENCE-ID:20270113T180000Z
DTSTART:20270114T180000Z
DURATION:PT1H
END:VEVENT
BEGIN:VEVENT
SUMMARY:Talk
DTSTART:20270115T180000Z
DURATION:PT1H
END:VEVENT
END:VCALENDAR
";
const HOURS: &str = "{match: office hour, ignore: true}";

fn windows(rules: &str) -> Outcome {
    let course = course_with_calendar("secretKeyRef: {name: lms, key: url}");
    let (head, _) = course.split_once("events:").unwrap();
    Folder::new()
        .with("term.yaml", format!("{head}events: [{rules}]\n"))
        .with("lms.ics", CALENDAR)
        .run(
            "windows term.yaml --calendar vision=lms.ics --from 2027-01-01 --to 2027-02-01 -o json",
        )
}

/// Each class's title and seats, and the warnings.
fn booked(rules: &str) -> (Vec<String>, String) {
    let outcome = windows(rules);
    let json = outcome.json();
    let show =
        |it: &serde_json::Value| format!("{} x{}", it["title"].as_str().unwrap(), it["seats"]);
    (
        json.as_array().unwrap().iter().map(show).collect(),
        outcome.stderr,
    )
}

#[test]
fn an_ignored_event_is_kept_from_the_rules_below() {
    assert_eq!(
        booked(&format!(
            "{HOURS}, {{match: CS231, seats: 4, ignore: false}}"
        )),
        (vec!["CS231 lab x4".into()], String::new())
    );
}

#[test]
fn rules_that_only_ignore_leave_every_other_event_a_class() {
    assert_eq!(
        booked(HOURS),
        (
            vec!["CS231 lab x10".into(), "Talk x10".into()],
            String::new()
        )
    );
}

#[test]
fn an_ignoring_rule_that_comes_too_late_is_warned_of() {
    let (classes, warnings) = booked("{match: Talk}, {match: talk, ignore: true}");
    assert_eq!(classes, ["Talk x10"]);
    assert!(
        warnings.contains("no event is left out by the rule that matches \"talk\""),
        "{warnings}"
    );
}

#[test]
fn an_ignoring_rule_cannot_ask_for_seats() {
    for field in ["seats: 4", "profile: whole", "noShowAfter: 5m"] {
        let outcome = windows(&format!("{{match: Talk, ignore: true, {field}}}"));
        assert!(
            outcome.status == 1 && outcome.stderr.contains("makes no class"),
            "{outcome:?}"
        );
    }
}
