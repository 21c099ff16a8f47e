use std::mem::discriminant;

use jiff::Timestamp;

use super::error::{EventFault, Skipped};
use super::event::Event;
use super::note::{Note, Oddity};

/// How many skipped events, and how many notes of each kind, are given one by one.
const MOST_DESCRIBED: usize = 10;

/// A rule that picks events by their text. With no text it picks every event that is left.
pub trait Pick {
    fn text(&self) -> &str;

    /// Whether its events are left out.
    fn ignores(&self) -> bool {
        false
    }

    /// Whether its events are due dates, each of which is an occurrence of no length.
    fn takes_deadlines(&self) -> bool {
        false
    }
}

impl<T: AsRef<str>> Pick for T {
    fn text(&self) -> &str {
        self.as_ref()
    }
}

/// One time that a calendar event happens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Occurrence {
    pub start: Timestamp,
    pub end: Timestamp,
    /// The index of the rule that took the event, or 0 when there are no rules.
    pub rule: usize,
    pub title: Option<String>,
}

/// What one rule took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Taken {
    /// Whether the rule leaves its events out. Then only `events` is counted.
    pub ignored: bool,
    /// Whether they are due dates, which then count as classes do.
    pub deadlines: bool,
    /// Events of every kind.
    pub events: usize,
    /// Those that are classes, in the range or not. All-day and zero-length events are none.
    pub classes: usize,
    /// Those that cancel a class.
    pub cancelled: usize,
    /// The occurrences in the range.
    pub windows: usize,
}

/// What became of a calendar's events.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// Every event in the file.
    pub read: usize,
    /// Those left out for a fault.
    pub skipped: usize,
    /// The first few of the skipped.
    pub faults: Vec<Skipped>,
    /// The oddities in the classes that were taken.
    pub noted: usize,
    /// The first few of each kind.
    pub notes: Vec<Note>,
    /// One entry with no rules.
    pub by_rule: Vec<Taken>,
    /// Whether a window depends on the zone that was given for floating times.
    pub floating: bool,
}

impl Report {
    pub fn matched(&self) -> usize {
        let taken = self.by_rule.iter().filter(|it| !it.ignored);
        taken.map(|it| it.events).sum()
    }

    /// Whether the rules took any class, be it past or cancelled.
    pub fn mentions_a_class(&self) -> bool {
        self.by_rule.iter().any(|it| it.classes + it.cancelled > 0)
    }

    /// A sentence for each of the selection's `rules` whose classes all miss the range.
    pub fn out_of_range(&self, rules: &[impl Pick]) -> Vec<String> {
        let missed = rules
            .iter()
            .zip(&self.by_rule)
            .filter(|(rule, it)| !rule.text().is_empty() && it.classes > 0 && it.windows == 0);
        let sentence = |text: &str| {
            format!(
                "the rule that matches {text:?} takes classes, but none on the days in question"
            )
        };
        missed.map(|(rule, _)| sentence(rule.text())).collect()
    }

    /// A sentence for each of the selection's `rules` that took no class, and for skipped and odd events.
    pub fn warnings(&self, rules: &[impl Pick]) -> Vec<String> {
        const NO_CLASS: &str =
            "events that make no class, such as deadlines and all-day or cancelled ones";
        let idle = self
            .by_rule
            .iter()
            .enumerate()
            .filter(|(_, it)| it.classes == 0);
        let idle = idle.filter_map(|(index, taken)| {
            let text = rules.get(index).map(Pick::text).filter(|it| !it.is_empty());
            Some(match (text, taken.events) {
                (Some(text), 0) if taken.ignored => {
                    format!("no event is left out by the rule that matches {text:?}")
                }
                _ if taken.ignored => return None,
                (None, 0) if self.read == 0 => {
                    "the calendar is empty, with no events at all".to_owned()
                }
                (None, 0) => return None,
                (None, _) if self.by_rule.iter().any(|it| it.deadlines) => return None,
                (Some(text), 0) if taken.deadlines && index > 0 => format!(
                    "no event is taken by the rule that matches {text:?}; an event goes to the first rule that matches it, so put this one first"
                ),
                (None, _) => format!("the calendar has only {NO_CLASS}"),
                (Some(text), 0) => format!("no event is taken by the rule that matches {text:?}"),
                (Some(text), _) if taken.deadlines => {
                    format!("the rule that matches {text:?} takes only cancelled events")
                }
                (Some(text), _) => format!("the rule that matches {text:?} takes only {NO_CLASS}"),
            })
        });
        let (more, more_notes) = (
            self.skipped - self.faults.len(),
            self.noted - self.notes.len(),
        );
        idle.chain(self.faults.iter().map(ToString::to_string))
            .chain((more > 0).then(|| format!("{more} more events are skipped")))
            .chain(self.notes.iter().map(ToString::to_string))
            .chain(
                (more_notes > 0).then(|| {
                    format!("{more_notes} more EXDATE or UNTIL values are as odd as these")
                }),
            )
            .collect()
    }

    pub(super) fn note(&mut self, event: &Event, oddity: Oddity) {
        self.noted += 1;
        let is_alike = |it: &&Note| discriminant(&it.oddity) == discriminant(&oddity);
        if self.notes.iter().filter(is_alike).count() < MOST_DESCRIBED {
            let (line, title) = (event.line, event.title.clone());
            self.notes.push(Note {
                line,
                title,
                oddity,
            });
        }
    }

    pub(super) fn skip(&mut self, line: usize, title: Option<String>, fault: EventFault) {
        self.skipped += 1;
        if self.faults.len() < MOST_DESCRIBED {
            self.faults.push(Skipped { line, title, fault });
        }
    }
}

/// The occurrences that some rules pick out of a calendar, by start.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub occurrences: Vec<Occurrence>,
    pub report: Report,
}

impl Selection {
    pub(crate) fn count_windows(&mut self, counts: impl Fn(&Occurrence) -> bool) {
        self.report.by_rule.iter_mut().for_each(|it| it.windows = 0);
        for occurrence in self.occurrences.iter().filter(|it| counts(it)) {
            self.report.by_rule[occurrence.rule].windows += 1;
        }
    }
}
