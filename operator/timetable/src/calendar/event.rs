//! One VEVENT, read but not yet placed in time.

use icalendar::parser::Property;
use jiff::civil::{Date, DateTime, Time};

use super::cancelled::is_marked;
use super::clock::{Clock, Clocks};
use super::component::{Component, parameter};
use super::error::{EventFault, Stop};
use super::recurrence::{Effort, Rule};
use super::text::{excerpt, searchable};
use super::value::{self, Duration, Written};
use crate::Zone;

const LONGEST_TITLE: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Moment {
    pub time: DateTime,
    /// `None` for a time that names no zone, which is read on the clock of its series.
    pub clock: Option<Clock>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum When {
    Day(Date),
    At(Moment),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum End {
    At(Moment),
    After(Duration),
}

/// When a timed event first happens.
#[derive(Debug, Clone)]
pub(super) struct Timing {
    pub start: DateTime,
    pub clock: Clock,
    pub end: Option<End>,
}

impl Timing {
    fn is_deadline(&self) -> bool {
        self.end.as_ref().is_some_and(|end| match end {
            End::At(end) => end.time == self.start,
            End::After(length) => length.total().is_zero(),
        })
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Repetition {
    pub rules: Vec<Rule>,
    pub dates: Vec<(When, Option<Box<End>>)>,
    pub except_rules: Vec<Rule>,
    pub except_dates: Vec<When>,
}

/// The instance of a series that an event stands in for.
#[derive(Debug, Clone)]
pub(super) struct Replaces {
    pub instance: When,
    pub and_later_ones: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Event {
    pub line: usize,
    pub uid: Option<String>,
    pub sequence: i64,
    pub title: Option<String>,
    /// The text that rules look in, as [`searchable`] gives it.
    pub text: String,
    /// `None` for a cancelled or all-day event.
    pub timing: Option<Timing>,
    /// For an all-day event, the last minute of its first day. Canvas writes work that is due then so.
    pub day_end: Option<Timing>,
    pub cancelled: bool,
    /// Whether it is cancelled, and might otherwise have been a class.
    pub cancels_class: bool,
    pub repetition: Repetition,
    pub replaces: Option<Replaces>,
}

/// Moodle leaves HTML entities in titles.
fn without_entities(text: &str) -> String {
    [
        ("&quot;", "\""),
        ("&#039;", "'"),
        ("&#39;", "'"),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text.to_owned(), |text, (entity, plain)| {
        text.replace(entity, plain)
    })
}

pub(super) fn title(event: &Component<'_>) -> Option<String> {
    let summary = event.text("SUMMARY")?;
    Some(excerpt(&without_entities(&summary), LONGEST_TITLE))
}

impl Event {
    pub fn read(event: &Component<'_>, clocks: &mut Clocks<'_>) -> Result<Self, Stop> {
        if !event.ended {
            return Err(EventFault::NotEnded.into());
        }
        let replaces = match event.first("RECURRENCE-ID")? {
            Some(id) => Some(Replaces {
                instance: single("RECURRENCE-ID", &id, clocks)?,
                and_later_ones: parameter(&id, "RANGE")
                    .is_some_and(|range| range.eq_ignore_ascii_case("THISANDFUTURE")),
            }),
            None => None,
        };
        let cancelled = event.says("STATUS", "CANCELLED")
            || event.says("STATUS", "CANCELED")
            || event.text("SUMMARY").is_some_and(|it| is_marked(&it));
        let (timing, cancels_class) = match (cancelled, timing(event, clocks)) {
            (true, Ok(timing)) => (None, timing.is_some_and(|it| !it.is_deadline())),
            // A cancellation need not repeat the times.
            (true, Err(Stop::Skip(_))) => (None, true),
            (_, timing) => (timing?, false),
        };
        let day_end = (timing.is_none() && !cancelled)
            .then(|| day_end(event, clocks))
            .flatten();
        let repetition = match (&timing, &replaces) {
            (Some(_), None) => repetition(event, clocks)?,
            // Most rules pass over it, and must not hear of its faults.
            (None, None) if day_end.is_some() => repetition(event, clocks).unwrap_or_default(),
            _ => Repetition::default(),
        };
        let fields = ["SUMMARY", "CATEGORIES", "LOCATION", "URL", "UID"];
        let texts = fields.into_iter().flat_map(|name| event.texts(name));
        Ok(Self {
            line: event.line,
            uid: event.text("UID"),
            sequence: event
                .text("SEQUENCE")
                .and_then(|it| it.parse().ok())
                .unwrap_or(0),
            title: title(event),
            text: texts.fold(String::new(), |all, it| {
                let plain = if it.contains('&') {
                    without_entities(&it)
                } else {
                    it
                };
                all + &searchable(&plain) + "\n"
            }),
            timing,
            day_end,
            cancelled,
            cancels_class,
            repetition,
            replaces,
        })
    }
}

fn timing(event: &Component<'_>, clocks: &mut Clocks<'_>) -> Result<Option<Timing>, Stop> {
    let start = event.first("DTSTART")?.ok_or(EventFault::NoStart)?;
    let When::At(start) = single("DTSTART", &start, clocks)? else {
        return Ok(None);
    };
    // Outlook may write an all-day event as midnight to midnight, with a flag.
    if start.time.time() == Time::midnight()
        && (event.says("X-MICROSOFT-CDO-ALLDAYEVENT", "TRUE")
            || event.says("X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT", "TRUE"))
    {
        return Ok(None);
    }
    let end = if let Some(end) = event.first("DTEND")? {
        Some(end_at(single("DTEND", &end, clocks)?))
    } else if let Some(length) = event.first("DURATION")? {
        Some(End::After(value::duration(
            "DURATION",
            length.val.as_str(),
        )?))
    } else {
        None
    };
    Ok(Some(Timing {
        start: start.time,
        clock: start.clock.map_or_else(|| clocks.floating(), Ok)?,
        end,
    }))
}

fn day_end(event: &Component<'_>, clocks: &mut Clocks<'_>) -> Option<Timing> {
    let day = match single("DTSTART", &event.first("DTSTART").ok()??, clocks).ok()? {
        When::Day(day) => day,
        When::At(moment) => moment.time.date(),
    };
    Some(Timing {
        start: day.at(23, 59, 0, 0),
        clock: Clock::Floating,
        end: Some(End::After(Duration::default())),
    })
}

fn end_at(when: When) -> End {
    End::At(match when {
        When::At(moment) => moment,
        When::Day(day) => Moment {
            time: day.into(),
            clock: None,
        },
    })
}

fn repetition(event: &Component<'_>, clocks: &mut Clocks<'_>) -> Result<Repetition, Stop> {
    let rules = |name| -> Result<Vec<Rule>, EventFault> {
        event
            .all(name)
            .map(|rule| Rule::parse(rule?.val.as_str()))
            .collect()
    };
    let mut repetition = Repetition {
        rules: rules("RRULE")?,
        except_rules: rules("EXRULE")?,
        ..Repetition::default()
    };
    for property in event.all("EXDATE") {
        let property = property?;
        let times = Times::of("EXDATE", &property);
        for text in times.each() {
            clocks.effort.spend(Effort::LISTED_DATE)?;
            repetition.except_dates.push(times.when(text, clocks)?);
        }
    }
    for property in event.all("RDATE") {
        let property = property?;
        let times = Times::of("RDATE", &property);
        for text in times.each() {
            clocks.effort.spend(Effort::LISTED_DATE)?;
            let (start, end) = text.split_once('/').unwrap_or((text, ""));
            let end = match end {
                "" => None,
                _ if end.contains(['P', 'p']) => Some(End::After(value::duration("RDATE", end)?)),
                _ => Some(end_at(times.when(end, clocks)?)),
            };
            repetition
                .dates
                .push((times.when(start, clocks)?, end.map(Box::new)));
        }
    }
    Ok(repetition)
}

fn single(
    name: &'static str,
    property: &Property<'_>,
    clocks: &mut Clocks<'_>,
) -> Result<When, Stop> {
    let times = Times::of(name, property);
    times.when(times.list, clocks)
}

/// The times of one property, and the zone that it names.
struct Times<'a> {
    name: &'static str,
    tzid: Option<String>,
    list: &'a str,
}

impl<'a> Times<'a> {
    fn of(name: &'static str, property: &'a Property<'_>) -> Self {
        let mut tzid = parameter(property, "TZID").map(str::to_owned);
        let mut list = property.val.as_str();
        // An unquoted "(UTC+01:00) Amsterdam" is split at its colon, and its rest lands in the value.
        if let Some(tzid) = &mut tzid
            && let Some((rest_of_tzid, times)) = list.rsplit_once(':')
            && times.bytes().take_while(u8::is_ascii_digit).count() == 8
        {
            *tzid = format!("{tzid}:{rest_of_tzid}");
            list = times;
        }
        Self { name, tzid, list }
    }

    fn each(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.list
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
    }

    fn when(&self, text: &str, clocks: &mut Clocks<'_>) -> Result<When, Stop> {
        let (time, clock) = match (value::written(self.name, text)?, &self.tzid) {
            (Written::Day(day), _) => return Ok(When::Day(day)),
            (Written::Utc(time), _) => (time, Some(Clock::Named(Zone::utc()))),
            (Written::Local(time), Some(tzid)) => (time, Some(clocks.named(tzid)?)),
            (Written::Local(time), None) => (time, None),
        };
        Ok(When::At(Moment { time, clock }))
    }
}
