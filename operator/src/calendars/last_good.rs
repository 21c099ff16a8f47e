//! What a course's calendar last said, in the form that is saved.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schoolbell_timetable::{EventRule, Occurrence, Report, Selection, Timetable, Window};
use serde::{Deserialize, Serialize};

use super::rule_edits::{Fate, SavedSeating, fates};

/// So many titles of this length fit in the ConfigMap beside the most classes.
const MOST_TITLES: usize = 1000;
const TITLE_BYTES: usize = 120;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub read: usize,
    pub skipped: usize,
    pub matched: usize,
}

impl From<&Report> for Counts {
    fn from(report: &Report) -> Self {
        Self {
            read: report.read,
            skipped: report.skipped,
            matched: report.matched(),
        }
    }
}

/// Unix start, seconds, and index of the rule. A deadline has no seconds. The most that a course may have fit in a ConfigMap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Class(i64, i64, usize);

/// Of the calendar's text, which can be personal, it holds only its classes' titles. Seats come from
/// the schedule, so that an edit takes effect while its feed is down.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LastGood {
    /// A digest of where the schedule said that its calendar is.
    pub source: String,
    rules: Vec<String>,
    /// The indexes of those that ignore.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    ignoring: BTreeSet<usize>,
    /// By rule, for classes whose rule has since been edited away.
    #[serde(default)]
    seatings: BTreeMap<usize, SavedSeating>,
    pub counts: Counts,
    /// When the calendar first said this.
    pub changed_at: Timestamp,
    /// When it was last known to. Brought up to date only when a read fails, to spare writes.
    pub confirmed_at: Timestamp,
    /// How far ahead `classes` reach.
    pub until: Timestamp,
    classes: Vec<Class>,
    /// Of the first of `classes`, for the dashboard.
    #[serde(default)]
    titles: Vec<String>,
}

fn rule_texts(timetable: &Timetable) -> Vec<String> {
    timetable
        .rules
        .iter()
        .map(|rule| rule.text.clone())
        .collect()
}

fn ignoring(timetable: &Timetable) -> BTreeSet<usize> {
    let rules = timetable.rules.iter().enumerate();
    rules
        .filter_map(|(index, rule)| rule.ignore.then_some(index))
        .collect()
}

fn shortened(title: &str) -> String {
    let kept = &title[..title.floor_char_boundary(TITLE_BYTES)];
    let more = if kept.len() < title.len() { "…" } else { "" };
    kept.replace(char::is_control, " ") + more
}

impl LastGood {
    pub fn new(
        source: &str,
        timetable: &Timetable,
        selection: &Selection,
        at: Timestamp,
        until: Timestamp,
    ) -> Self {
        let class = |it: &Occurrence| {
            Class(
                it.start.as_second(),
                it.end.duration_since(it.start).as_secs(),
                it.rule,
            )
        };
        Self {
            source: source.to_owned(),
            rules: rule_texts(timetable),
            ignoring: ignoring(timetable),
            seatings: BTreeMap::new(),
            counts: Counts::from(&selection.report),
            changed_at: at,
            confirmed_at: at,
            until,
            classes: selection.occurrences.iter().map(class).collect(),
            titles: (selection.occurrences.iter().take(MOST_TITLES))
                .map(|it| shortened(it.title.as_deref().unwrap_or_default()))
                .collect(),
        }
    }

    /// Whether `newer` differs only by the passing of time.
    pub fn agrees_with(&self, newer: &Self, now: Timestamp) -> bool {
        let in_both = |(Class(start, seconds, _), _): &(&Class, _)| {
            start.saturating_add(*seconds) > now.as_second() && *start < self.until.as_second()
        };
        let [before, after] = [self, newer].map(|it| it.titled().filter(in_both));
        let mut titles = before
            .clone()
            .zip(after.clone())
            .filter_map(|(a, b)| a.1.zip(b.1));
        (&self.source, &self.rules, self.counts) == (&newer.source, &newer.rules, newer.counts)
            && self.ignoring == newer.ignoring
            && before.map(|it| it.0).eq(after.map(|it| it.0))
            && titles.all(|(a, b)| a == b)
    }

    fn titled(&self) -> impl Iterator<Item = (&Class, Option<&String>)> + Clone {
        (self.classes.iter().enumerate()).map(|(index, class)| (class, self.titles.get(index)))
    }

    fn took_deadlines(&self, rule: usize) -> bool {
        (self.classes.iter()).any(|Class(_, seconds, by)| (*seconds, *by) == (0, rule))
    }

    /// The rules that picked these classes, unless `timetable` still has just those.
    pub fn former_rules(&self, timetable: &Timetable) -> Option<Vec<EventRule>> {
        let rule = |(index, text): (usize, &String)| EventRule {
            text: text.clone(),
            seating: timetable.seating.clone(),
            ignore: self.ignoring.contains(&index),
            deadline: self.took_deadlines(index),
        };
        (self.rules != rule_texts(timetable) || self.ignoring != ignoring(timetable))
            .then(|| self.rules.iter().enumerate().map(rule).collect())
    }

    /// Notes what `timetable` gives the classes of each rule that it still has.
    pub fn note_seatings(&mut self, timetable: &Timetable) {
        let course = &timetable.seating;
        for (then, fate) in self.fates(timetable).into_iter().enumerate() {
            if let Fate::TakenBy(now) = fate {
                let seating = timetable.rules.get(now).map_or(course, |it| &it.seating);
                self.seatings
                    .insert(then, SavedSeating::new(seating, course));
            }
        }
    }

    /// Whether only the calendar can tell which of `timetable`'s rules some class is under.
    pub fn awaits_a_read(&self, timetable: &Timetable) -> bool {
        let fates = self.fates(timetable);
        self.classes
            .iter()
            .any(|Class(.., rule)| fates.get(*rule) == Some(&Fate::Unknown))
    }

    fn fates(&self, timetable: &Timetable) -> Vec<Fate> {
        fates(&self.rules, &rule_texts(timetable))
    }

    /// The classes under `timetable`'s rules. Those whose rule is not known keep the seats they had.
    pub fn windows(&self, timetable: &Timetable) -> Vec<Window> {
        let mut timetable = timetable.clone();
        let mut rule_now = Vec::new();
        for (then, fate) in self.fates(&timetable).into_iter().enumerate() {
            rule_now.push(match fate {
                Fate::TakenBy(now) => Some(now),
                Fate::Dropped => None,
                Fate::Unknown => {
                    let course = &timetable.seating;
                    let saved = self.seatings.get(&then);
                    timetable.rules.push(EventRule {
                        text: String::new(),
                        seating: saved.map_or_else(|| course.clone(), |it| it.in_course(course)),
                        ignore: false,
                        deadline: self.took_deadlines(then),
                    });
                    Some(timetable.rules.len() - 1)
                }
            });
        }
        let occurrence = |(Class(start, seconds, rule), title): (&Class, Option<&String>)| {
            Some(Occurrence {
                start: Timestamp::from_second(*start).ok()?,
                end: Timestamp::from_second(start.checked_add(*seconds)?).ok()?,
                rule: (*rule_now.get(*rule)?)?,
                title: title.filter(|it| !it.is_empty()).cloned(),
            })
        };
        timetable.book(&self.titled().filter_map(occurrence).collect::<Vec<_>>())
    }
}
