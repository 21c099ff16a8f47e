//! What exporters write where RFC 5545 has another way to say it.

use schoolbell_timetable::Calendar;

use crate::{EVERY_EVENT, calendar, select, shown, windows, zone};

/// Mondays at 10:15 in Berlin: 22 and 29 March, between which the clocks change, and 5 April.
const LAB: &str =
    "UID:lab | SUMMARY:Lab | DTSTART;TZID=Europe/Berlin:20270322T101500 | DURATION:PT1H";
const WEEKLY: &str = "RRULE:FREQ=WEEKLY;COUNT=3";

/// Each class's start in UTC, and the warnings.
fn read(events: &[&str]) -> (String, Vec<String>) {
    let selection = select(calendar(events)).unwrap();
    assert_eq!(selection.report.faults, []);
    let windows = shown(&selection);
    let starts: Vec<_> = windows.iter().map(|it| &it[..11]).collect();
    (starts.join(", "), selection.report.warnings(EVERY_EVENT))
}

fn is_a_class(title: &str) -> bool {
    let event = LAB.replace("SUMMARY:Lab", &format!("SUMMARY;LANGUAGE=und:{title}"));
    !windows(calendar(&[&event])).is_empty()
}

#[test]
fn an_exporters_mark_in_the_title_cancels_the_class() {
    let long = format!("{} (fällt aus)", "Rechnernetze ".repeat(20));
    for title in [
        "Canceled: Lab",
        "CANCELLED:Lab",
        "Canceled:",
        "Abgesagt: Übung: Teil 2",
        "Annulé\u{a0}: TP",
        "Annulé : TP",
        "Cancelada: Práctica",
        "Annullato: Laboratorio",
        "Geannuleerd: Practicum",
        "İptal edildi: Ders",
        "Отменено: Семинар",
        "已取消：实验",
        "キャンセル済み: 演習",
        "Übung (Gruppe 2) (fällt aus)",
        "Übung (fällt\r\n  aus) ",
        "Lab: part 2 (cancelled)",
        &long,
    ] {
        assert!(!is_a_class(title), "{title}");
    }
}

#[test]
fn a_class_about_cancelling_stays() {
    for title in [
        "Noise cancelling",
        "Cancellation: rounding errors",
        "Cancelled flights: a data set",
        "Lab: Canceled: a history",
        "Why the launch was cancelled",
        "Lab (not cancelled)",
        "Lab (cancelled orders)",
        "Make-up for the (cancelled) lab",
        "Der Server fällt aus",
        "Abgesagte Projekte: Fallstudien",
    ] {
        assert!(is_a_class(title), "{title}");
    }
}

#[test]
fn a_mark_cancels_one_instance_or_the_whole_series() {
    let series = format!("{LAB} | {WEEKLY}");
    let instance = "UID:lab | RECURRENCE-ID:20270329T081500Z | SUMMARY:Canceled: Lab | DTSTART:20270329T081500Z | DURATION:PT1H";
    assert_eq!(read(&[&series, instance]).0, "03-22 09:15, 04-05 08:15");
    assert_eq!(read(&[&series.replace(":Lab", ":Abgesagt: Lab")]).0, "");
}

#[test]
fn an_exdate_at_another_hour_removes_the_days_only_class_and_says_so() {
    for exdate in [
        "EXDATE:20270329T140000Z,",
        "EXDATE:20270329T091500Z",
        "EXDATE:20270329T000000",
        "EXDATE:20270328T220000Z",
        "EXDATE;TZID=America/New_York:20270329T101500",
        "EXDATE:20270329T140000Z,20270329T150000Z",
    ] {
        let (starts, warnings) = read(&[&format!("{LAB} | {WEEKLY} | {exdate}")]);
        assert_eq!(starts, "03-22 09:15, 04-05 08:15", "{exdate}");
        assert!(
            matches!(&warnings[..], [only] if only.starts_with("event \"Lab\" on line 3 has an EXDATE on 2027-03-29")
                && only.ends_with("that day's only class, at 10:15, is left out")),
            "{exdate}: {warnings:?}"
        );
    }
    let listed = format!("{LAB} | RDATE:20270324T080000Z | EXDATE:20270324T140000Z");
    assert_eq!(read(&[&listed]).0, "03-22 09:15");
}

#[test]
fn an_exdate_that_is_exact_or_left_over_needs_no_word() {
    let exdates = "EXDATE:20270329T081500Z,20270329T140000Z,20270330T140000Z,20280103T140000Z";
    assert_eq!(
        read(&[&format!("{LAB} | {WEEKLY} | {exdates}")]),
        ("03-22 09:15, 04-05 08:15".into(), vec![])
    );
}

#[test]
fn an_exdate_that_could_mean_either_of_two_classes_removes_neither() {
    let twice = format!("{LAB} | RRULE:FREQ=DAILY;BYHOUR=10,20;COUNT=2 | EXDATE:20270322T140000Z");
    let (starts, warnings) = read(&[&twice]);
    assert_eq!(starts, "03-22 09:15, 03-22 19:15");
    assert!(
        matches!(&warnings[..], [only] if only.contains("that day has 2 classes")),
        "{warnings:?}"
    );

    let morning = "2027-03-22T00:00Z".parse().unwrap().."2027-03-22T11:00Z".parse().unwrap();
    let calendar = Calendar::parse(calendar(&[&twice]).as_bytes()).unwrap();
    let selection = calendar.select(EVERY_EVENT, &zone("UTC"), morning).unwrap();
    assert_eq!(shown(&selection), ["03-22 09:15-10:15"]);
}

#[test]
fn an_exdate_at_another_hour_goes_by_where_a_moved_class_now_is() {
    let series = format!("{LAB} | {WEEKLY} | EXDATE:20270329T140000Z");
    for (from, to, starts, warnings) in [
        ("0329T081500", "0329T120000", "03-22 09:15, 04-05 08:15", 1),
        (
            "0329T081500",
            "0330T120000",
            "03-22 09:15, 03-30 12:00, 04-05 08:15",
            0,
        ),
        (
            "0405T081500",
            "0329T120000",
            "03-22 09:15, 03-29 08:15, 03-29 12:00",
            1,
        ),
    ] {
        let moved =
            format!("UID:lab | RECURRENCE-ID:2027{from}Z | DTSTART:2027{to}Z | DURATION:PT1H");
        let found = read(&[&series, &moved]);
        assert_eq!((&*found.0, found.1.len()), (starts, warnings), "{to}");
    }
}

#[test]
fn an_exdate_whose_day_is_another_on_the_events_clock_is_reported() {
    let series = LAB.replace("Europe/Berlin", "America/Chicago");
    let (starts, warnings) = read(&[&format!("{series} | {WEEKLY} | EXDATE:20270329T000000Z")]);
    assert_eq!(starts, "03-22 15:15, 03-29 15:15, 04-05 15:15");
    assert!(
        matches!(&warnings[..], [only] if only.contains("2027-03-28") && only.contains("that day has no class")),
        "{warnings:?}"
    );
}

#[test]
fn an_exdate_at_midnight_that_could_mean_two_days_removes_neither() {
    let series = LAB.replace("Europe/Berlin", "America/Chicago");
    let daily = "RRULE:FREQ=DAILY;COUNT=3";
    let (starts, warnings) = read(&[&format!("{series} | {daily} | EXDATE:20270324T000000Z")]);
    assert_eq!(starts, "03-22 15:15, 03-23 15:15, 03-24 15:15");
    assert!(
        matches!(&warnings[..], [only] if only.contains("2027-03-24 or the one on 2027-03-23")),
        "{warnings:?}"
    );
}

#[test]
fn an_until_before_the_start_is_reported() {
    for (rules, expected) in [
        ("RRULE:FREQ=WEEKLY;UNTIL=20260705", ""),
        ("RRULE:FREQ=WEEKLY;UNTIL=20270322T000000Z", ""),
        ("RRULE:FREQ=WEEKLY;UNTIL=20270322T101459", ""),
        (
            "RRULE:FREQ=WEEKLY;UNTIL=20260705 | RDATE:20270324T080000Z",
            "03-24 08:00",
        ),
        (
            "RRULE:FREQ=WEEKLY;UNTIL=20260705 | RRULE:FREQ=DAILY;COUNT=1",
            "03-22 09:15",
        ),
    ] {
        let (starts, warnings) = read(&[&format!("{LAB} | {rules}")]);
        assert_eq!(starts, expected, "{rules}");
        assert!(
            matches!(&warnings[..], [only] if only.starts_with("event \"Lab\" on line 3 has an UNTIL")),
            "{rules}: {warnings:?}"
        );
    }
    assert_eq!(
        read(&[&format!("{LAB} | RRULE:FREQ=WEEKLY;UNTIL=20270322T091500Z")]),
        ("03-22 09:15".into(), vec![])
    );
}

#[test]
fn a_flood_of_doubtful_events_gives_a_short_report() {
    let ended = "DTSTART:20270322T101500Z | DURATION:PT1H | RRULE:FREQ=DAILY;UNTIL=20260705";
    let warnings = read(&[ended; 25]).1;
    assert_eq!(warnings.len(), 11);
    assert!(warnings[10].starts_with("15 more"), "{warnings:?}");
}
