//! Reads iCalendar files as calendar programs and learning platforms write them.
//!
//! ```text
//! bytes -text-> lines -component-> properties -event-> events -series-> occurrences
//!                                     value, clock, vtimezone     placing, recurrence, exdates
//! ```
//!
//! [`Calendar::parse`] goes as far as events, and depends on no course, so courses that share a feed
//! share that work. [`Calendar::select`] expands the events that one course picks.

mod cancelled;
mod clock;
mod component;
mod error;
mod event;
mod exdates;
mod limits;
mod note;
mod placing;
mod recurrence;
mod selection;
mod series;
mod text;
mod value;
mod vtimezone;

use std::ops::Range;

use jiff::Timestamp;

use self::clock::Clocks;
use self::component::Kind;
pub use self::error::{CalendarError, EventFault, Skipped};
use self::event::Event;
pub use self::limits::MAX_CALENDAR_BYTES;
pub use self::note::{Note, Oddity};
use self::recurrence::Effort;
pub use self::selection::{Occurrence, Pick, Report, Selection, Taken};
use self::series::{Expander, Series};
pub use self::text::searchable;
use crate::Zone;

/// A parsed iCalendar file.
#[derive(Debug, Clone)]
pub struct Calendar {
    series: Vec<Series>,
    report: Report,
}

impl Calendar {
    /// Reads a whole file, plain or gzipped. A bad event is skipped, and shows in the report of each selection.
    pub fn parse(bytes: &[u8]) -> Result<Self, CalendarError> {
        let mut bytes = text::unpacked(bytes)?;
        text::mend_characters(&mut bytes);
        let text = schoolbell_text::decode(&bytes);
        let (mut events, mut report, mut effort) = (Vec::new(), Report::default(), Effort::new());
        for calendar in component::calendars(&text)? {
            let mut clocks = Clocks::of(&calendar, &mut effort);
            for component in calendar.children.iter().filter(|it| it.kind == Kind::Event) {
                report.read += 1;
                match Event::read(component, &mut clocks) {
                    Ok(event) => events.push(event),
                    Err(stop) => {
                        let fault = stop.at(component.line)?;
                        report.skip(component.line, event::title(component), fault);
                    }
                }
            }
        }
        let series = series::group(events);
        Ok(Self { series, report })
    }

    /// The occurrences that overlap `range`, neither clipped nor merged.
    ///
    /// An event goes to the first of `rules` whose text is in its summary, categories, location, URL
    /// or UID, in any case; with no rules, every event is taken. Times that name no zone are read in
    /// the file's X-WR-TIMEZONE, or else in `floating`.
    pub fn select(
        &self,
        rules: &[impl Pick],
        floating: &Zone,
        range: Range<Timestamp>,
    ) -> Result<Selection, CalendarError> {
        let taken = |rule| Taken {
            ignored: Pick::ignores(rule),
            deadlines: Pick::takes_deadlines(rule),
            ..Taken::default()
        };
        let mut by_rule: Vec<_> = rules.iter().map(taken).collect();
        by_rule.resize(rules.len().max(1), Taken::default());
        let mut expander = Expander {
            floating,
            range,
            rules: rules.iter().map(|it| searchable(it.text())).collect(),
            effort: Effort::new(),
            selection: Selection {
                occurrences: Vec::new(),
                report: Report {
                    by_rule,
                    ..self.report.clone()
                },
            },
        };
        for series in &self.series {
            expander.add(series)?;
        }
        let mut selection = expander.selection;
        selection.occurrences.sort_by_key(|it| (it.start, it.end));
        selection.count_windows(|_| true);
        selection.report.faults.sort_by_key(|it| it.line);
        selection.report.notes.sort_by_key(|it| it.line);
        Ok(selection)
    }
}
