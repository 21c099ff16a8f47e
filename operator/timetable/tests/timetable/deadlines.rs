//! Due dates, as learning platforms write them.

use schoolbell_timetable::{Calendar, EventRule, Timetable};

use crate::{calendar, seats, timetable, year_2027};

#[test]
fn a_rule_takes_due_dates_of_every_form_and_leaves_the_classes() {
    let rule = |text: &str, deadline| EventRule {
        text: text.into(),
        seating: seats(10),
        ignore: false,
        deadline,
    };
    let course = Timetable {
        rules: vec![rule("Problem set", true), rule("Lab", false)],
        ..timetable("America/Los_Angeles")
    };
    let events = calendar(&[
        "SUMMARY:Problem set 1 | DTSTART:20270201T210000Z | DTEND:20270201T210000Z",
        // Canvas writes work that is due at 23:59 as an all-day event, with this parameter twice.
        "SUMMARY:Problem set 2 | DTSTART;VALUE=DATE;VALUE=DATE:20270208",
        "SUMMARY:Problem set 3 is due | DTSTART:20270215T035900Z",
        "SUMMARY:Problem set 4 | DTSTART:20270220T170000Z | DTEND:20270222T170000Z",
        "SUMMARY:Problem set 5 | DTSTART:20270301T170000Z | RRULE:FREQ=WEEKLY;COUNT=2",
        "SUMMARY:Problem set 6 | DTSTART:20270401T170000Z | STATUS:CANCELLED",
        "SUMMARY:Lab | DTSTART:20270202T170000Z | DURATION:PT1H",
    ]);
    let events = Calendar::parse(events.as_bytes()).unwrap();
    let picked = course.book(&course.select(&events, year_2027()).unwrap().occurrences);
    let deadlines = course.deadlines(&picked, &year_2027());
    let due: Vec<_> = (deadlines
        .iter()
        .map(|it| it.due.strftime("%m-%d %H:%M").to_string()))
    .collect();
    assert_eq!(
        due,
        [
            "02-01 21:00",
            "02-09 07:59",
            "02-15 03:59",
            "02-22 17:00",
            "03-01 17:00",
            "03-08 17:00"
        ]
    );
    assert_eq!(course.windows(&picked, year_2027()).unwrap().len(), 1);
}
