//! From a calendar's events to one course's windows.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::{
    Calendar, CalendarError, EventRule, Occurrence, Pick, Report, Selection, Timetable, Window,
};

impl Timetable {
    /// The occurrences in `range` that the rules pick. Time far outside the term is not searched,
    /// so that it does not count towards the limits.
    pub fn select(
        &self,
        calendar: &Calendar,
        mut range: Range<Timestamp>,
    ) -> Result<Selection, CalendarError> {
        if let Some(term) = &self.term {
            let after = term.end().saturating_add(SignedDuration::from_hours(24));
            let midnight = |day: jiff::civil::Date| self.zone.instant(day.into());
            range.start = range
                .start
                .max(midnight(*term.start()).unwrap_or(range.start));
            range.end = range.end.min(midnight(after).unwrap_or(range.end));
        }
        let mut selection = calendar.select(&self.rules, &self.zone, range)?;
        selection.count_windows(|it| self.teaches_on(self.zone.date_of(it.start)));
        Ok(selection)
    }

    /// The windows of those `occurrences` that start on a teaching day, for [`Self::windows`]. A due date
    /// is one of no length, for [`Self::deadlines`].
    ///
    /// Occurrences under one rule that overlap become one window, since a feed may repeat a class
    /// for each of its rooms.
    pub fn book(&self, occurrences: &[Occurrence]) -> Vec<Window> {
        // Saved occurrences may be older than their rule.
        let as_ruled = |it: &Occurrence| match self.rules.get(it.rule) {
            Some(rule) if rule.ignore => None,
            // Work may be due on a holiday.
            Some(rule) if rule.deadline => Some(Occurrence {
                start: it.end,
                ..it.clone()
            }),
            _ => (it.start < it.end && self.teaches_on(self.zone.date_of(it.start)))
                .then(|| it.clone()),
        };
        let mut taught: Vec<_> = occurrences.iter().filter_map(as_ruled).collect();
        taught.sort_by_key(|it| (it.rule, it.start));
        taught.dedup_by(|next, kept| {
            let same_class = next.rule == kept.rule && next.start < kept.end;
            if same_class {
                kept.end = kept.end.max(next.end);
            }
            same_class
        });
        taught.sort_by_key(|it| (it.start, it.end));
        let window = |it: Occurrence| Window {
            start: it.start,
            end: it.end,
            seating: self
                .rules
                .get(it.rule)
                .map_or(&self.seating, |rule| &rule.seating)
                .clone(),
            title: it.title,
        };
        taught.into_iter().map(window).collect()
    }

    /// [`Report::warnings`] and [`Report::out_of_range`], for one who chose the range.
    pub fn warnings(&self, report: &Report) -> Vec<String> {
        [
            report.warnings(&self.rules),
            report.out_of_range(&self.rules),
        ]
        .concat()
    }
}

impl Pick for EventRule {
    fn text(&self) -> &str {
        &self.text
    }

    fn ignores(&self) -> bool {
        self.ignore
    }

    fn takes_deadlines(&self) -> bool {
        self.deadline
    }
}
