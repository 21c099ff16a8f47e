//! Decides which timetable a course goes by: what its calendar says now, or what it last said.

use std::ops::Range;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::calendar::{CalendarState, CalendarStatus};
use schoolbell_timetable::{Calendar, Report, Selection, Timetable};

use super::error::ReadError;
use super::last_good::{Counts, LastGood};
use super::source::Reading;

/// The dashboard shows the whole of this week.
const BEHIND: SignedDuration = SignedDuration::from_hours(8 * 24);
const HORIZON: SignedDuration = SignedDuration::from_hours(400 * 24);
/// A calendar that never changes is saved again when no more than this of it is left.
const LEAST_SAVED: SignedDuration = SignedDuration::from_hours(200 * 24);

/// What a course asks of its calendar.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Terms {
    /// See [`LastGood::source`].
    pub source: String,
    pub timetable: Timetable,
    pub accept_empty: bool,
}

/// What is remembered about one course's calendar.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub last_good: Option<LastGood>,
    /// The calendar behind `last_good` and when it was read, unless that was before a restart.
    /// With it, new rules can be tried while the feed is down.
    trusted: Option<(Arc<Calendar>, Timestamp)>,
}

impl Memory {
    pub fn restored(last_good: Option<LastGood>) -> Self {
        Self {
            last_good,
            trusted: None,
        }
    }

    /// Takes in `reading`, and says how things stand. That is `None` while there is nothing newer to
    /// say than the status from before a restart.
    pub fn review(
        &mut self,
        terms: &Terms,
        reading: Option<&Reading>,
        now: Timestamp,
    ) -> Option<CalendarStatus> {
        if let Some(good) = &mut self.last_good {
            good.note_seatings(&terms.timetable);
        }
        let Some(reading) = reading else {
            return self.last_good.is_none().then(CalendarStatus::default);
        };
        let fresh = reading
            .calendar
            .clone()
            .and_then(|calendar| Ok((select(terms, &calendar, now)?, calendar)));
        let (error, report) = match fresh {
            Ok((selection, calendar))
                if !self.is_suddenly_empty(terms, &calendar, &selection, now) =>
            {
                self.remember(terms, &selection, reading.at, now);
                self.trusted = Some((calendar, reading.at));
                return Some(self.status(terms, reading, Some(&selection.report), None));
            }
            Ok((selection, _)) => (ReadError::SuddenlyEmpty, Some(selection.report)),
            Err(error) => (error, None),
        };
        self.fall_back(terms, now);
        Some(self.status(terms, reading, report.as_ref(), Some(&error)))
    }

    fn remember(&mut self, terms: &Terms, selection: &Selection, at: Timestamp, now: Timestamp) {
        let mut newer = LastGood::new(
            &terms.source,
            &terms.timetable,
            selection,
            at,
            now + HORIZON,
        );
        newer.note_seatings(&terms.timetable);
        let still_good =
            |good: &LastGood| good.agrees_with(&newer, now) && good.until > now + LEAST_SAVED;
        if !self.last_good.as_ref().is_some_and(still_good) {
            self.last_good = Some(newer);
        }
    }

    fn fall_back(&mut self, terms: &Terms, now: Timestamp) {
        let Some((calendar, at)) = self.trusted.clone() else {
            return;
        };
        if let (Ok(selection), Some(good)) = (select(terms, &calendar, now), &self.last_good) {
            let source = good.source.clone();
            self.remember(
                &Terms {
                    source,
                    ..terms.clone()
                },
                &selection,
                at,
                now,
            );
        }
        if let Some(good) = &mut self.last_good {
            good.confirmed_at = at;
        }
    }

    /// Classes that were still to come are all gone, and so is every other class of the course, or
    /// they became unreadable. A calendar that cancels its last class, or keeps its past ones, is
    /// believed, and so is a loss that an edit of the rules explains.
    fn is_suddenly_empty(
        &self,
        terms: &Terms,
        calendar: &Calendar,
        selection: &Selection,
        now: Timestamp,
    ) -> bool {
        let Some(good) = self
            .last_good
            .as_ref()
            .filter(|good| good.source == terms.source)
        else {
            return false;
        };
        let is_loss = |it: &Selection| {
            (!it.report.mentions_a_class() || it.report.skipped > good.counts.skipped)
                && it.occurrences.iter().all(|it| it.end <= now)
        };
        let under = |rules: Vec<_>| calendar.select(&rules, &terms.timetable.zone, reach(now));
        !terms.accept_empty
            && is_loss(selection)
            && (good.former_rules(&terms.timetable))
                .is_none_or(|rules| under(rules).is_ok_and(|it| is_loss(&it)))
            && good.windows(&terms.timetable).iter().any(|it| it.end > now)
    }

    fn status(
        &self,
        terms: &Terms,
        reading: &Reading,
        report: Option<&Report>,
        error: Option<&ReadError>,
    ) -> CalendarStatus {
        let good = self.last_good.as_ref();
        let last_good_at = error.and(good).map(|good| whole_seconds(good.confirmed_at));
        let pause = asked_pause(reading).unwrap_or_default();
        let (state, problem) = match (error, &last_good_at) {
            (None, _) => (CalendarState::Current, None),
            (Some(error), None) => (CalendarState::Unavailable, Some(format!("{error}{pause}"))),
            (Some(error), Some(Time(at))) => (
                CalendarState::Stale,
                Some(format!("{error}{pause}. Classes go ahead as read at {at}")),
            ),
        };
        let counts = report
            .map(Counts::from)
            .or(good.map(|good| good.counts))
            .unwrap_or_default();
        let number = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
        CalendarStatus {
            state,
            problem,
            changed_at: good.map(|good| whole_seconds(good.changed_at)),
            last_good_at,
            next_try_at: error.and(reading.next_try).map(whole_seconds),
            events_read: number(counts.read),
            events_skipped: number(counts.skipped),
            events_matched: number(counts.matched),
            warnings: warnings(&terms.timetable, reading, report, good),
        }
    }
}

fn select(terms: &Terms, calendar: &Calendar, now: Timestamp) -> Result<Selection, ReadError> {
    Ok(terms.timetable.select(calendar, reach(now))?)
}

fn reach(now: Timestamp) -> Range<Timestamp> {
    now - BEHIND..now + HORIZON
}

fn asked_pause(reading: &Reading) -> Option<String> {
    let Time(end) = whole_seconds(reading.at.checked_add(reading.retry_after()?).ok()?);
    Some(format!(
        ". It asked for no fetch before {end}, so a refresh waits until then too"
    ))
}

fn warnings(
    timetable: &Timetable,
    reading: &Reading,
    report: Option<&Report>,
    good: Option<&LastGood>,
) -> Vec<String> {
    let mut warnings = report
        .map(|it| it.warnings(&timetable.rules))
        .unwrap_or_default();
    if good.is_some_and(|it| it.awaits_a_read(timetable)) {
        let advice = "spec.calendar.events has changed; until the calendar can be read, the classes of a \
            reworded or removed rule keep the seats that they had";
        warnings.push(advice.to_owned());
    }
    if reading.short_sighted {
        let advice =
            "this Moodle link covers only a week or a month; export it with \"Custom range\"";
        warnings.push(advice.to_owned());
    }
    warnings
}

/// As the API server stores a time, so that an unchanged status compares equal.
fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}

#[cfg(test)]
mod tests;
