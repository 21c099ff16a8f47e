//! The events that share a UID: a series, and the events that move or cancel its instances.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp};

use super::clock::Clock;
use super::error::{CalendarError, EventFault, Stop};
use super::event::{Event, Replaces, When};
use super::exdates::{self, Moves};
use super::note::Oddity;
use super::placing::{Instance, Named, Placer};
use super::recurrence::Effort;
use super::selection::{Occurrence, Selection};
use super::value::Duration;
use crate::{MAX_WINDOWS, Zone};

#[derive(Debug, Clone, Default)]
pub(super) struct Series {
    pub masters: Vec<Event>,
    pub overrides: Vec<Event>,
}

/// Groups events by UID. An event without one stands alone.
pub(super) fn group(events: Vec<Event>) -> Vec<Series> {
    let mut all: Vec<Series> = Vec::new();
    let mut by_uid = HashMap::new();
    for mut event in events {
        let uid = event.uid.take();
        let index = uid.map_or(all.len(), |uid| *by_uid.entry(uid).or_insert(all.len()));
        if index == all.len() {
            all.push(Series::default());
        }
        let Series { masters, overrides } = &mut all[index];
        let list = if event.replaces.is_some() {
            overrides
        } else {
            masters
        };
        if list.is_empty() {
            // Most series are one event, and a vector would take room for four.
            list.reserve_exact(1);
        }
        list.push(event);
    }
    all.iter_mut().for_each(Series::settle);
    all
}

impl Series {
    /// Keeps the newest masters. Several with one SEQUENCE and different starts all stay, since
    /// some producers give every class of a course the same UID.
    fn settle(&mut self) {
        let newest = self.masters.iter().map(|it| it.sequence).max();
        self.masters.retain(|it| Some(it.sequence) == newest);
        let start = |event: &Event| event.timing.as_ref().map(|it| it.start);
        self.masters.reverse();
        self.masters.sort_by_key(start);
        self.masters.dedup_by_key(|it| start(it));
        // So that, of two for one instance, the newer is the later.
        self.overrides.sort_by_key(|it| it.sequence);
    }

    /// Cancelling a series, or the rest of it, may leave its moved instances in the file. Only one
    /// that is newer than the cancellation still takes place.
    fn still_standing<'a>(
        &self,
        by_instance: impl Iterator<Item = Override<'a>>,
    ) -> Vec<Override<'a>> {
        let whole = self.masters.iter().all(|it| it.cancelled);
        let mut cancellation = self.masters.first().filter(|_| whole).map(|it| it.sequence);
        let stands = |by: &Override<'_>| {
            let sequence = Some(by.event.sequence);
            if by.event.cancelled && by.replaces.and_later_ones {
                cancellation = cancellation.max(sequence);
            }
            by.event.cancelled || sequence > cancellation
        };
        by_instance.filter(stands).collect()
    }
}

/// An override, with the index of the rule that takes it.
#[derive(Clone, Copy)]
struct Override<'a> {
    event: &'a Event,
    replaces: &'a Replaces,
    rule: Option<usize>,
}

/// What a THISANDFUTURE override does to later instances.
struct Change<'a> {
    by: Override<'a>,
    /// The shift and the new length, or `None` if they are cancelled.
    moved: Option<(SignedDuration, Duration)>,
}

/// Expands series after series into one selection.
pub(super) struct Expander<'a> {
    pub floating: &'a Zone,
    pub range: Range<Timestamp>,
    /// As [`super::text::searchable`] gives them. With none, every event is under rule 0.
    pub rules: Vec<String>,
    pub effort: Effort,
    pub selection: Selection,
}

impl<'a> Expander<'a> {
    pub fn add(&mut self, series: &'a Series) -> Result<(), CalendarError> {
        let rules: Vec<_> = series
            .masters
            .iter()
            .map(|it| self.take(it, None))
            .collect();
        let inherited = series.masters.first().and_then(|it| self.rule_for(it));
        let clock = series.masters.iter().find_map(|it| self.placer(it));
        let mut by_instance = BTreeMap::new();
        for event in &series.overrides {
            let Some(replaces) = &event.replaces else {
                continue;
            };
            let rule = self.take(event, inherited);
            match instance_key(
                &replaces.instance,
                clock.or(self.placer(event)),
                self.floating,
            ) {
                Ok(key) => drop(by_instance.insert(
                    key,
                    Override {
                        event,
                        replaces,
                        rule,
                    },
                )),
                Err(fault) => self
                    .selection
                    .report
                    .skip(event.line, event.title.clone(), fault),
            }
        }
        let overrides = series.still_standing(by_instance.into_values());

        let mut by_day = HashSet::new();
        for (master, rule) in series.masters.iter().zip(rules) {
            self.count_class(master, rule);
            self.attempt(master, |this| {
                this.add_master(master, rule, &overrides, &mut by_day)
            })?;
        }
        // Deleting a moved class adds an EXDATE to its series, and may leave the override behind.
        let deleted = series.masters.iter().find_map(|master| {
            let placer = self.placer(master)?;
            let named = Named::all(&master.repetition.except_dates, placer).ok()?;
            Some((master.sequence, placer, named))
        });
        let is_deleted = |by: &Override<'_>| {
            deleted.as_ref().is_some_and(|(sequence, series, named)| {
                let instance = series.on(&by.replaces.instance, Duration::default());
                by.event.sequence <= *sequence
                    && instance.is_ok_and(|it| named.has(&it) || by_day.contains(&it.start))
            })
        };
        for Override { event, rule, .. } in overrides.into_iter().filter(|it| !is_deleted(it)) {
            self.count_class(event, rule);
            let Some(placer) = self.placer(event) else {
                continue;
            };
            self.attempt(event, |this| {
                this.push(event, rule, placer, &placer.first()?)
            })?;
        }
        Ok(())
    }

    fn placer(&self, event: &'a Event) -> Option<Placer<'a>> {
        let floating = self.floating;
        let as_due_date =
            || (event.day_end.as_ref()).filter(|_| self.is_for_deadlines(self.rule_for(event)));
        let timing = event.timing.as_ref().or_else(as_due_date)?;
        Some(Placer { timing, floating })
    }

    fn is_for_deadlines(&self, rule: Option<usize>) -> bool {
        rule.is_some_and(|it| self.selection.report.by_rule[it].deadlines)
    }

    fn rule_for(&self, event: &Event) -> Option<usize> {
        let mut rules = self.rules.iter();
        let rule = rules.position(|text| event.text.contains(text.as_str()));
        rule.or(self.rules.is_empty().then_some(0))
    }

    /// Counts `event` under its rule, and gives that rule unless it ignores. An override with no
    /// summary of its own goes where its series does.
    fn take(&mut self, event: &Event, inherited: Option<usize>) -> Option<usize> {
        let inherited = inherited.filter(|_| event.title.is_none());
        let by_rule = &self.selection.report.by_rule;
        let rule = (inherited.filter(|it| by_rule[*it].ignored))
            .or_else(|| self.rule_for(event))
            .or(inherited)?;
        let taken = &mut self.selection.report.by_rule[rule];
        taken.events += 1;
        (!taken.ignored).then_some(rule)
    }

    fn count_class(&mut self, event: &'a Event, rule: Option<usize>) {
        let Some(rule) = rule else { return };
        let first = self.placer(event).and_then(|it| it.first().ok());
        let has_period = event.repetition.dates.iter().any(|(_, end)| end.is_some());
        let lasts = has_period || first.is_some_and(|it| it.length.total().is_positive());
        let taken = &mut self.selection.report.by_rule[rule];
        taken.classes += usize::from(lasts || (taken.deadlines && first.is_some()));
        taken.cancelled += usize::from(event.cancels_class);
    }

    /// Adds all of an event's windows, or none of them and a report.
    fn attempt(
        &mut self,
        event: &Event,
        add: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), CalendarError> {
        let before = self.selection.occurrences.len();
        if let Err(stop) = add(self) {
            let fault = stop.at(event.line)?;
            self.selection.occurrences.truncate(before);
            self.selection
                .report
                .skip(event.line, event.title.clone(), fault);
        }
        Ok(())
    }

    /// `by_day` gains the instances that an EXDATE removes without naming their start.
    fn add_master(
        &mut self,
        master: &'a Event,
        rule: Option<usize>,
        overrides: &[Override<'a>],
        by_day: &mut HashSet<Timestamp>,
    ) -> Result<(), Stop> {
        let Some(series) = self.placer(master) else {
            return Ok(());
        };
        self.effort
            .spend(Effort::INSTANCE * overrides.len() as u64)?;
        let mut replaced = Named::default();
        let mut changes = BTreeMap::new();
        for by in overrides {
            let when = as_meant(&by.replaces.instance, series);
            replaced.add(&when, series)?;
            if by.replaces.and_later_ones {
                let from = series.on(&when, Duration::default())?;
                let first = self.placer(by.event).and_then(|it| it.first().ok());
                let shift = |to: Instance| series.shows(to.start).duration_since(from.time);
                let moved = first.map(|to| (shift(to), to.length));
                changes.insert(from.start, Change { by: *by, moved });
            }
        }
        if rule.is_none() && changes.values().all(|change| change.by.rule.is_none()) {
            return Ok(());
        }
        let length = series.first()?.length.total();
        let moves = changes.values().filter_map(|change| change.moved);
        let reach = moves.fold(length, |most, (shift, length)| {
            most.max(shift.abs() + length.total())
        });
        let wanted = series.near(&self.range, reach);

        for instance in self.instances(master, series, wanted, overrides, by_day)? {
            if replaced.has(&instance) {
                continue;
            }
            match changes.range(..instance.start).next_back() {
                None => self.push(master, rule, series, &instance)?,
                Some((_, Change { moved: None, .. })) => {}
                Some((
                    _,
                    Change {
                        by,
                        moved: Some((shift, length)),
                    },
                )) => {
                    let instance = series.at(instance.time.saturating_add(*shift), *length)?;
                    self.push(by.event, by.rule, series, &instance)?;
                }
            }
        }
        Ok(())
    }

    /// The series' instances within `wanted`, less its exceptions, with a note on what is odd in it.
    fn instances(
        &mut self,
        master: &'a Event,
        series: Placer<'a>,
        mut wanted: RangeInclusive<DateTime>,
        overrides: &[Override<'a>],
        by_day: &mut HashSet<Timestamp>,
    ) -> Result<Vec<Instance>, Stop> {
        let (repetition, start) = (&master.repetition, series.timing.start);
        if !repetition.except_dates.is_empty() {
            wanted = wanted.start().start_of_day()..=wanted.end().end_of_day();
        }
        let mut instances = series.instances(repetition, &wanted, &mut self.effort)?;
        let mut excepted = series.exceptions(repetition, &wanted, &mut self.effort)?;

        let until = repetition
            .rules
            .iter()
            .find_map(|it| series.early_until(it));
        let mut oddities =
            Vec::from_iter(until.map(|until| Oddity::UntilBeforeStart { until, start }));
        let moves = self.moves(master, series, overrides)?;
        let exdates = &repetition.except_dates;
        for (oddity, removed) in
            exdates::by_day(exdates, series, &wanted, &instances, &excepted, &moves)?
        {
            oddities.push(oddity);
            if let Some(start) = removed {
                excepted.add_start(start);
                by_day.insert(start);
            }
        }
        // A deadline makes no class either way.
        if series.first()?.length.total().is_positive() {
            for oddity in oddities {
                self.selection.report.note(master, oddity);
            }
        }
        instances.retain(|it| !excepted.has(it));
        Ok(instances)
    }

    fn moves(
        &self,
        master: &Event,
        series: Placer<'_>,
        overrides: &[Override<'a>],
    ) -> Result<Moves, EventFault> {
        let mut moves = Moves::default();
        for by in overrides {
            let from = series.on(
                &as_meant(&by.replaces.instance, series),
                Duration::default(),
            )?;
            let to = self.placer(by.event).and_then(|it| it.first().ok());
            let day = to.map(|it| series.shows(it.start).date());
            let stays = day == Some(from.time.date());
            if !stays || by.event.sequence > master.sequence {
                moves.spared.insert(from.start);
            }
            if let Some(day) = day.filter(|_| !stays) {
                *moves.gained.entry(day).or_default() += 1;
            }
        }
        Ok(moves)
    }

    fn push(
        &mut self,
        event: &Event,
        rule: Option<usize>,
        placer: Placer<'_>,
        instance: &Instance,
    ) -> Result<(), Stop> {
        let Some(rule) = rule else { return Ok(()) };
        let Range { start, end } = placer.span(instance)?;
        let is_due_date = self.is_for_deadlines(Some(rule));
        let start = if is_due_date { end } else { start };
        if (start < end || is_due_date) && start < self.range.end && self.range.start < end {
            if self.selection.occurrences.len() == MAX_WINDOWS {
                return Err(Stop::TooManyWindows);
            }
            self.selection.report.floating |= placer.timing.clock == Clock::Floating;
            let title = event.title.clone();
            self.selection.occurrences.push(Occurrence {
                start,
                end,
                rule,
                title,
            });
        }
        Ok(())
    }
}

/// Exchange names an instance of a timed series by midnight on its day.
fn as_meant(instance: &When, series: Placer<'_>) -> When {
    let after_midnight = |time: DateTime| time.time() != Time::midnight();
    match instance {
        When::At(moment)
            if !after_midnight(moment.time)
                && after_midnight(series.timing.start)
                && series
                    .instant(moment)
                    .is_ok_and(|it| !after_midnight(series.shows(it))) =>
        {
            When::Day(moment.time.date())
        }
        _ => instance.clone(),
    }
}

/// What makes two overrides stand for the same instance.
fn instance_key(
    instance: &When,
    series: Option<Placer<'_>>,
    floating: &Zone,
) -> Result<Timestamp, EventFault> {
    match (instance, series) {
        (_, Some(series)) => Ok(series
            .on(&as_meant(instance, series), Duration::default())?
            .start),
        (When::At(moment), None) => match &moment.clock {
            Some(clock) => clock.instant(moment.time, floating),
            None => floating.instant(moment.time).ok_or(EventFault::OutOfRange),
        },
        (When::Day(day), None) => floating
            .instant((*day).into())
            .ok_or(EventFault::OutOfRange),
    }
}
