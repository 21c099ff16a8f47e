//! The timetable's tests, and the short forms that they are written in.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod booking;
mod deadlines;
mod exporters;
mod files;
mod limits;
mod meetings;
mod properties;
mod public_calendars;
mod recurrence;
mod zones;

use std::ops::Range;

use jiff::Timestamp;
use schoolbell_timetable::{Calendar, CalendarError, NoShow, Seating, Selection, Timetable, Zone};

const EVERY_EVENT: &[&str] = &[];

fn year_2027() -> Range<Timestamp> {
    "2027-01-01T00:00Z".parse().unwrap().."2028-01-01T00:00Z".parse().unwrap()
}

fn zone(name: &str) -> Zone {
    Zone::named(name).unwrap()
}

fn seats(seats: u32) -> Seating {
    Seating {
        section: None,
        seats,
        profile: None,
        no_show: NoShow::Never,
    }
}

fn timetable(zone_name: &str) -> Timetable {
    Timetable {
        zone: zone(zone_name),
        term: None,
        skip: Vec::new(),
        meetings: Vec::new(),
        deadlines: Vec::new(),
        seating: seats(30),
        rules: Vec::new(),
    }
}

/// A VEVENT from its lines, which `|` separates.
fn event(lines: &str) -> String {
    let lines: Vec<_> = lines.split('|').map(str::trim).collect();
    format!("BEGIN:VEVENT\r\n{}\r\nEND:VEVENT\r\n", lines.join("\r\n"))
}

fn calendar_of(body: &str) -> String {
    format!("BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{body}END:VCALENDAR\r\n")
}

fn calendar(events: &[&str]) -> String {
    calendar_of(&events.iter().copied().map(event).collect::<String>())
}

/// Every event of 2027, with floating times read in Chicago.
fn select(file: impl AsRef<[u8]>) -> Result<Selection, CalendarError> {
    Calendar::parse(file.as_ref())?.select(EVERY_EVENT, &zone("America/Chicago"), year_2027())
}

/// A window as `01-11 18:00-19:30`, in UTC.
fn show(start: Timestamp, end: Timestamp) -> String {
    format!(
        "{}-{}",
        start.strftime("%m-%d %H:%M"),
        end.strftime("%H:%M")
    )
}

fn shown(selection: &Selection) -> Vec<String> {
    selection
        .occurrences
        .iter()
        .map(|it| show(it.start, it.end))
        .collect()
}

/// The windows of a file in which nothing may be skipped.
fn windows(file: impl AsRef<[u8]>) -> Vec<String> {
    let selection = select(file).unwrap();
    assert_eq!(selection.report.faults, []);
    shown(&selection)
}
