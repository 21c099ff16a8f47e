//! Places an event's times on its clock: its length, and each start of its series.

use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::clock::Clock;
use super::error::{EventFault, Stop};
use super::event::{End, Moment, Repetition, Timing, When};
use super::recurrence::{Effort, Rule};
use super::value::Duration;
use crate::Zone;

/// One start of a series, before any other event has moved or cancelled it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Instance {
    pub time: DateTime,
    pub start: Timestamp,
    pub length: Duration,
}

/// Instances named by EXDATE or RECURRENCE-ID: by instant, or by local day.
#[derive(Debug, Default)]
pub(super) struct Named {
    instants: HashSet<Timestamp>,
    days: HashSet<Date>,
}

impl Named {
    pub fn all(whens: &[When], series: Placer<'_>) -> Result<Self, EventFault> {
        let mut named = Self::default();
        whens.iter().try_for_each(|when| named.add(when, series))?;
        Ok(named)
    }

    pub fn add(&mut self, when: &When, series: Placer<'_>) -> Result<(), EventFault> {
        match when {
            When::Day(day) => self.days.insert(*day),
            When::At(moment) => self.instants.insert(series.instant(moment)?),
        };
        Ok(())
    }

    pub fn add_start(&mut self, start: Timestamp) {
        self.instants.insert(start);
    }

    pub fn has(&self, instance: &Instance) -> bool {
        self.instants.contains(&instance.start) || self.days.contains(&instance.time.date())
    }
}

/// An event's timing, with the zone for floating times settled.
#[derive(Debug, Clone, Copy)]
pub(super) struct Placer<'a> {
    pub timing: &'a Timing,
    pub floating: &'a Zone,
}

impl Placer<'_> {
    fn clock(&self) -> &Clock {
        &self.timing.clock
    }

    pub fn instant(self, moment: &Moment) -> Result<Timestamp, EventFault> {
        let clock = moment.clock.as_ref().unwrap_or(self.clock());
        clock.instant(moment.time, self.floating)
    }

    pub fn shows(self, instant: Timestamp) -> DateTime {
        self.clock().shows(instant, self.floating)
    }

    /// The event's first instance.
    pub fn first(self) -> Result<Instance, EventFault> {
        let length = self.length(self.timing.start, self.timing.end.as_ref())?;
        self.at(self.timing.start, length)
    }

    pub fn at(self, time: DateTime, length: Duration) -> Result<Instance, EventFault> {
        Ok(Instance {
            time,
            start: self.clock().instant(time, self.floating)?,
            length,
        })
    }

    /// The instance that starts at `when`. A bare date takes the series' time of day.
    pub fn on(self, when: &When, length: Duration) -> Result<Instance, EventFault> {
        match when {
            When::Day(day) => self.at(day.to_datetime(self.timing.start.time()), length),
            When::At(moment) if self.is_local(moment) => self.at(moment.time, length),
            When::At(moment) => self.instant(moment).map(|start| Instance {
                time: self.shows(start),
                start,
                length,
            }),
        }
    }

    pub fn span(self, instance: &Instance) -> Result<Range<Timestamp>, EventFault> {
        let Duration { wall, exact } = instance.length;
        let later = |from: Timestamp, by| from.checked_add(by).map_err(|_| EventFault::OutOfRange);
        let mut end = instance.start;
        if !wall.is_zero() {
            end = self
                .clock()
                .instant(instance.time.saturating_add(wall), self.floating)?;
            if end <= instance.start {
                // As for a listed meeting whose start is in the skipped hour.
                end = later(instance.start, wall)?;
            }
        }
        Ok(instance.start..later(end, exact)?)
    }

    fn is_local(self, moment: &Moment) -> bool {
        moment
            .clock
            .as_ref()
            .is_none_or(|clock| clock == self.clock())
    }

    /// An end on the start's own clock keeps its wall-clock time, as a listed meeting's does.
    fn length(self, start: DateTime, end: Option<&End>) -> Result<Duration, EventFault> {
        let mut length = Duration::default();
        match end {
            None => {}
            Some(End::After(duration)) => length = *duration,
            Some(End::At(end)) if self.is_local(end) => {
                length.wall = end.time.duration_since(start);
            }
            Some(End::At(end)) => {
                let start = self.clock().instant(start, self.floating)?;
                length.exact = self.instant(end)?.duration_since(start);
            }
        }
        if length.total().is_negative() {
            return Err(EventFault::EndsBeforeStart);
        }
        Ok(length)
    }

    fn wall_time_of_utc(self, time: DateTime) -> DateTime {
        let instant = Offset::UTC.to_timestamp(time);
        instant.map_or(time, |it| self.shows(it))
    }

    /// The UNTIL of `rule`, if that is before DTSTART, as when a series is deleted from its first
    /// class on.
    pub fn early_until(self, rule: &Rule) -> Option<DateTime> {
        Some(rule.last(|it| self.wall_time_of_utc(it))).filter(|it| *it < self.timing.start)
    }

    fn follow(
        self,
        rules: &[Rule],
        wanted: &RangeInclusive<DateTime>,
        effort: &mut Effort,
    ) -> Result<Vec<DateTime>, Stop> {
        let from_utc = |time| self.wall_time_of_utc(time);
        let mut times = Vec::new();
        for rule in rules {
            times.extend(rule.times(self.timing.start, wanted.clone(), from_utc, effort)?);
        }
        Ok(times)
    }

    /// DTSTART and RDATE, and what the rules give within `wanted`, by start.
    pub fn instances(
        self,
        repetition: &Repetition,
        wanted: &RangeInclusive<DateTime>,
        effort: &mut Effort,
    ) -> Result<Vec<Instance>, Stop> {
        let first = self.first()?;
        let mut by_start = BTreeMap::new();
        let ended = |rule| self.early_until(rule).is_some();
        if repetition.rules.is_empty() || !repetition.rules.iter().all(ended) {
            by_start.insert(first.start, first);
        }
        for time in self.follow(&repetition.rules, wanted, effort)? {
            let instance = self.at(time, first.length)?;
            by_start.insert(instance.start, instance);
        }
        for (when, end) in &repetition.dates {
            let mut instance = self.on(when, first.length)?;
            if let Some(end) = end {
                instance.length = self.length(instance.time, Some(end))?;
            }
            by_start.insert(instance.start, instance);
        }
        Ok(by_start.into_values().collect())
    }

    /// What EXDATE names, and what EXRULE gives within `wanted`.
    pub fn exceptions(
        self,
        repetition: &Repetition,
        wanted: &RangeInclusive<DateTime>,
        effort: &mut Effort,
    ) -> Result<Named, Stop> {
        let mut excepted = Named::all(&repetition.except_dates, self)?;
        for time in self.follow(&repetition.except_rules, wanted, effort)? {
            excepted.add_start(self.at(time, Duration::default())?.start);
        }
        Ok(excepted)
    }

    /// The wall-clock starts of instances that could reach `range`, if none ends more than `reach`
    /// from where it was due to start.
    pub fn near(self, range: &Range<Timestamp>, reach: SignedDuration) -> RangeInclusive<DateTime> {
        const CLOCK_CHANGE: SignedDuration = SignedDuration::from_hours(3);
        let reach = reach + CLOCK_CHANGE;
        self.shows(range.start).saturating_sub(reach)..=self.shows(range.end).saturating_add(reach)
    }
}
