use schoolbell_timetable::{EventRule, MAX_WINDOWS, NoShow, Seating, Zone};

use super::*;

const LAB: &str = "SUMMARY:Lab\nDTSTART:20270112T100000Z\nDURATION:PT1H";
const CHOIR: &str = "SUMMARY:Choir\nDTSTART:20270112T180000Z\nDURATION:PT1H";
const DEADLINE: &str = "SUMMARY:Lab report\nDTSTART:20270113T100000Z\nDTEND:20270113T100000Z";
/// In place of a rule's seats.
const IGNORE: u32 = 0;

/// So many hours into the day before the lab.
fn hour(hours: i64) -> Timestamp {
    "2027-01-11T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hours)
}

fn terms(rules: &[(&str, u32)]) -> Terms {
    let seating = |seats| Seating {
        section: None,
        seats,
        profile: None,
        no_show: NoShow::Never,
    };
    let rule = |&(text, seats): &(&str, u32)| EventRule {
        text: text.to_owned(),
        seating: seating(seats),
        ignore: seats == IGNORE,
        deadline: false,
    };
    Terms {
        source: "feed".to_owned(),
        timetable: Timetable {
            zone: Zone::utc(),
            term: None,
            skip: Vec::new(),
            meetings: Vec::new(),
            deadlines: Vec::new(),
            seating: seating(30),
            rules: rules.iter().map(rule).collect(),
        },
        accept_empty: false,
    }
}

fn feed(events: &[&str]) -> Result<Arc<Calendar>, ReadError> {
    let events = events
        .iter()
        .map(|it| format!("BEGIN:VEVENT\n{it}\nEND:VEVENT\n"));
    let text = format!(
        "BEGIN:VCALENDAR\n{}END:VCALENDAR\n",
        events.collect::<Vec<_>>().concat()
    );
    Ok(Arc::new(Calendar::parse(text.as_bytes())?))
}

impl Memory {
    /// The seats of each window, and the status.
    fn see(
        &mut self,
        terms: &Terms,
        calendar: Result<Arc<Calendar>, ReadError>,
        at: i64,
    ) -> (Vec<u32>, CalendarStatus) {
        let reading = Reading {
            at: hour(at),
            calendar,
            short_sighted: false,
            next_try: None,
        };
        let status = self.review(terms, Some(&reading), hour(at)).unwrap();
        let windows = self
            .last_good
            .iter()
            .flat_map(|good| good.windows(&terms.timetable));
        let upcoming = windows.filter(|it| it.end > hour(at));
        (upcoming.map(|it| it.seating.seats).collect(), status)
    }

    fn having_seen(terms: &Terms, events: &[&str]) -> Self {
        let mut memory = Self::default();
        memory.see(terms, feed(events), 0);
        memory
    }

    fn restarted(&self) -> Self {
        Self::restored(
            serde_json::from_str(&serde_json::to_string(&self.last_good).unwrap()).unwrap(),
        )
    }
}

#[test]
fn an_unchanged_feed_changes_nothing_that_is_written() {
    let (terms, daily) = (terms(&[]), format!("{LAB}\nRRULE:FREQ=DAILY"));
    let mut memory = Memory::default();
    let (_, status) = memory.see(&terms, feed(&[&daily]), 0);
    let saved = memory.last_good.clone();

    let mut memory = memory.restarted();
    assert_eq!(memory.review(&terms, None, hour(1)), None);
    assert_eq!(memory.see(&terms, feed(&[&daily]), 24 * 100).1, status);
    assert_eq!(memory.last_good, saved);

    memory.see(&terms, feed(&[&daily]), 24 * 201);
    assert_eq!(memory.last_good.unwrap().until, hour(24 * 601));
}

#[test]
fn a_failure_keeps_the_classes_and_tells_their_age_also_after_a_restart() {
    let terms = terms(&[]);
    let mut memory = Memory::having_seen(&terms, &[LAB]);
    memory.see(&terms, feed(&[LAB]), 5);

    let (seats, status) = memory.see(&terms, Err(ReadError::Unreachable), 6);
    assert_eq!(
        (&seats[..], status.state, status.events_read),
        (&[30][..], CalendarState::Stale, 1)
    );
    assert_eq!(status.last_good_at, Some(Time(hour(5))));
    assert_eq!(
        memory
            .restarted()
            .see(&terms, Err(ReadError::Unreachable), 9),
        (seats, status)
    );
}

#[test]
fn a_feed_that_was_never_read_is_unavailable() {
    let (seats, status) = Memory::default().see(&terms(&[]), Err(ReadError::UnknownHost), 0);
    assert_eq!((seats.len(), status.state), (0, CalendarState::Unavailable));
}

#[test]
fn edits_take_effect_while_the_feed_is_down() {
    let mut memory = Memory::having_seen(&terms(&[("Lab", 20)]), &[LAB, CHOIR]);
    let mut restarted = memory.restarted();
    let edited = terms(&[("Choir", 5), ("Lab", 25)]);
    assert_eq!(
        memory.see(&edited, Err(ReadError::Unreachable), 1).0,
        [25, 5]
    );
    assert_eq!(
        restarted.see(&edited, Err(ReadError::Unreachable), 1).0,
        [25]
    );

    let reworded = terms(&[("Office hours", 3), ("Lab 1", 9)]);
    let (seats, status) = restarted
        .restarted()
        .see(&reworded, Err(ReadError::Unreachable), 2);
    assert_eq!(seats, [25]);
    assert!(status.warnings[0].contains("keep the seats"), "{status:?}");
}

#[test]
fn a_reworded_rules_classes_keep_all_that_it_gave_them() {
    let mut before = terms(&[("Lab", 20)]);
    let seating = &mut before.timetable.rules[0].seating;
    seating.profile = Some("whole".to_owned());
    seating.no_show = NoShow::After(SignedDuration::from_mins(5));
    let good = Memory::having_seen(&before, &[LAB])
        .restarted()
        .last_good
        .unwrap();
    assert_eq!(
        good.windows(&terms(&[("Exam", 80)]).timetable),
        good.windows(&before.timetable)
    );
}

#[test]
fn a_pause_that_the_server_asks_for_is_told_with_its_end() {
    let terms = terms(&[]);
    let reading = Reading {
        at: hour(1),
        calendar: Err(ReadError::Refused {
            status: reqwest::StatusCode::TOO_MANY_REQUESTS,
            retry_after: Some(std::time::Duration::from_hours(2)),
        }),
        short_sighted: false,
        next_try: Some(hour(3)),
    };
    for mut memory in [Memory::default(), Memory::having_seen(&terms, &[LAB])] {
        let status = memory.review(&terms, Some(&reading), hour(2)).unwrap();
        assert_eq!(status.next_try_at, Some(Time(hour(3))));
        assert!(
            status
                .problem
                .unwrap()
                .contains("no fetch before 2027-01-11T03:00:00Z")
        );
    }
}

#[test]
fn an_edit_of_the_rules_does_not_excuse_an_emptied_feed() {
    let memory = Memory::having_seen(&terms(&[("Lab", 20)]), &[LAB]);
    let edited = terms(&[("Exam", 80), ("Lab", 20)]);
    for mut memory in [memory.restarted(), memory] {
        let (seats, status) = memory.see(&edited, feed(&[DEADLINE]), 1);
        assert_eq!((seats, status.state), (vec![20], CalendarState::Stale));
    }
}

#[test]
fn ignoring_a_rules_classes_takes_effect_whether_or_not_the_feed_is_down() {
    let memory = Memory::having_seen(&terms(&[("Choir", 5), ("Lab", 20)]), &[LAB, CHOIR]);
    let edited = terms(&[("Choir", IGNORE), ("Lab", 20)]);
    for read in [feed(&[LAB, CHOIR]), Err(ReadError::Unreachable)] {
        for mut memory in [memory.restarted(), memory.clone()] {
            assert_eq!(memory.see(&edited, read.clone(), 1).0, [20]);
        }
    }
}

#[test]
fn ignored_events_are_not_saved_and_do_not_hide_an_emptied_feed() {
    let before = terms(&[("Choir", IGNORE), ("Lab", 20)]);
    let memory = Memory::having_seen(&before, &[LAB, &CHOIR.replace("Choir", "Choir with Ada")]);
    assert!(
        !serde_json::to_string(&memory.last_good)
            .unwrap()
            .contains("Ada")
    );
    for terms in [
        before,
        terms(&[("Exam", 80), ("Choir", IGNORE), ("Lab", 20)]),
    ] {
        let (seats, status) = memory.restarted().see(&terms, feed(&[CHOIR]), 1);
        assert_eq!(
            (seats, status.state, status.events_matched),
            (vec![20], CalendarState::Stale, 0)
        );
    }
}

#[test]
fn a_suddenly_empty_feed_is_doubted_until_accepted() {
    let mut terms = terms(&[("Lab", 20)]);
    let unreadable = LAB
        .replace("DTSTART", "DTSTART;TZID=Somewhere")
        .replace("0Z", "0");
    for emptied in [
        &[][..],
        &[CHOIR],
        &[DEADLINE],
        &[&format!("{DEADLINE}\nSTATUS:CANCELLED")],
        &["SUMMARY:Lab week\nDTSTART;VALUE=DATE:20270112"],
        &[
            "SUMMARY:Lab report due\nDTSTART:20270112T100000Z",
            &unreadable,
        ],
    ] {
        terms.accept_empty = false;
        let mut memory = Memory::having_seen(&terms, &[LAB, CHOIR]).restarted();
        let (seats, status) = memory.see(&terms, feed(emptied), 1);
        assert_eq!((seats, status.state), (vec![20], CalendarState::Stale));
        assert!(status.problem.unwrap().contains("acceptEmpty"));

        terms.accept_empty = true;
        let (seats, status) = memory.see(&terms, feed(emptied), 2);
        assert_eq!((seats, status.state), (vec![], CalendarState::Current));
    }
}

#[test]
fn an_empty_timetable_with_a_reason_is_believed() {
    let labs = terms(&[("Lab", 20)]);
    let is_believed = |terms: &Terms, events: &[&str], at| {
        let (seats, status) = Memory::having_seen(&labs, &[LAB]).see(terms, feed(events), at);
        seats.is_empty() && status.state == CalendarState::Current
    };
    assert!(is_believed(
        &labs,
        &[&format!("{LAB}\nSTATUS:CANCELLED")],
        1
    ));
    assert!(
        is_believed(&labs, &[&LAB.replace("2027", "2026")], 1),
        "it keeps its past ones"
    );
    assert!(is_believed(&labs, &[], 36), "the last class is over");
    assert!(is_believed(&terms(&[("Exam", 20)]), &[LAB], 1));
    assert!(is_believed(
        &Terms {
            source: "another".to_owned(),
            ..labs.clone()
        },
        &[],
        1
    ));
}

#[test]
fn idle_rules_and_skipped_events_are_reported() {
    let (_, status) = Memory::default().see(
        &terms(&[("Exam", 80), ("Lab", 20)]),
        feed(&[LAB, CHOIR, "SUMMARY:Odd"]),
        0,
    );
    assert_eq!(
        (
            status.events_read,
            status.events_skipped,
            status.events_matched
        ),
        (3, 1, 1)
    );
    let [idle, skipped] = &status.warnings[..] else {
        panic!("{status:?}")
    };
    assert!(
        idle.contains("\"Exam\"") && skipped.contains("\"Odd\""),
        "{status:?}"
    );
}

#[test]
fn the_most_windows_fit_in_a_config_map() {
    let longest = format!(
        "SUMMARY:{}\nDTSTART:20270112T100000Z\nDURATION:P999999D\nRRULE:FREQ=MINUTELY;COUNT={MAX_WINDOWS}",
        "\"".repeat(500)
    );
    let memory = Memory::having_seen(&terms(&[]), &[&longest]);
    let bytes = serde_json::to_vec(&memory.last_good.unwrap())
        .unwrap()
        .len();
    assert!((MAX_WINDOWS * 30..1 << 20).contains(&bytes), "{bytes}");
}

/// The file is as version 0.1.0 saves a calendar. Every later version must read it: never edit it.
#[test]
fn a_released_saved_calendar_keeps_its_classes() {
    let map = serde_json::json!({"data": {"v1.json": include_str!("saved-v1.json")}});
    let good = crate::calendars::store::read(serde_json::from_value(map).unwrap()).unwrap();

    let reworded = terms(&[("Final", 9), ("Lab", 25)]);
    let [lab, exam] = &good.windows(&reworded.timetable)[..] else {
        panic!("{good:?}")
    };
    assert_eq!((lab.start, lab.end), (hour(34), hour(35)));
    assert_eq!((exam.start, exam.end), (hour(58), hour(60)));
    assert_eq!(exam.title.as_deref(), Some("Exam: Prüfung"));
    let as_saved = Seating {
        section: None,
        seats: 80,
        profile: Some("whole".to_owned()),
        no_show: NoShow::After(SignedDuration::from_mins(5)),
    };
    assert_eq!(exam.seating, as_saved);

    let (seats, status) =
        Memory::restored(Some(good)).see(&reworded, Err(ReadError::Unreachable), 6);
    assert_eq!((seats, status.events_read), (vec![25, 80], 5));
    assert_eq!(status.last_good_at, Some(Time(hour(5))));
}
