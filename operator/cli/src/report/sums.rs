//! Picks the lines that a report is about, and adds them up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use miette::ensure;
use schoolbell_planner::{
    Name,
    ledger::{Class, Kind, Ledger, Line, Rules, Second, Tally},
};
use serde::Serialize;

use crate::when::When;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    #[default]
    Budget,
    User,
    Window,
    Day,
    Month,
}

impl By {
    pub fn column(self) -> &'static str {
        self.plural().trim_end_matches('s')
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::Budget => "budgets",
            Self::User => "users",
            Self::Window => "windows",
            Self::Day => "days",
            Self::Month => "months",
        }
    }
}

/// Budgets have zones of their own, so a date is no one instant.
#[derive(Debug, Clone, Copy)]
pub enum Edge {
    Day(Date),
    Instant(Timestamp),
}

impl From<Edge> for When {
    fn from(edge: Edge) -> Self {
        match edge {
            Edge::Day(day) => Self::Local(day.into()),
            Edge::Instant(instant) => Self::Instant(instant),
        }
    }
}

impl FromStr for Edge {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse()? {
            When::Instant(instant) => Ok(Self::Instant(instant)),
            When::Local(time) if time.time() == Time::midnight() => Ok(Self::Day(time.date())),
            When::Local(_) => Err("give the time an offset, as in 2027-01-11T18:00:00Z"),
        }
    }
}

#[derive(Debug)]
pub struct Question {
    pub by: By,
    pub budget: Option<String>,
    pub is_tree: bool,
    days: RangeInclusive<Date>,
    span: Range<Second>,
}

impl Question {
    pub fn new(
        by: By,
        from: Option<Edge>,
        to: Option<Edge>,
        budget: Option<String>,
        is_tree: bool,
    ) -> miette::Result<Self> {
        let (mut first, mut last, mut span) = (Date::MIN, Date::MAX, Second::MIN..Second::MAX);
        match from {
            Some(Edge::Day(day)) => first = day,
            Some(Edge::Instant(instant)) => span.start = instant.as_second(),
            None => {}
        }
        match to {
            Some(Edge::Day(day)) => last = day.yesterday().unwrap_or(day),
            Some(Edge::Instant(instant)) => span.end = instant.as_second(),
            None => {}
        }
        ensure!(
            first <= last && !span.is_empty(),
            "--to must be after --from; a date means the midnight that begins it"
        );
        let days = first..=last;
        Ok(Self {
            by,
            budget,
            is_tree,
            days,
            span,
        })
    }
}

/// A row's subject. `None` is null in JSON.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Key {
    Day {
        day: Date,
        #[serde(skip_serializing_if = "Option::is_none")]
        last_day: Option<Date>,
    },
    Month {
        month: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        last_month: Option<String>,
    },
    Budget {
        budget: Option<Name>,
        /// For the pool's own time.
        #[serde(skip_serializing_if = "Option::is_none")]
        pool: Option<Name>,
    },
    User {
        user: Option<Name>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        merged: bool,
    },
    Window {
        course: Option<Name>,
        start: Option<Timestamp>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        merged: bool,
    },
}

impl Key {
    fn of(line: &Line, by: By) -> Self {
        let account = &line.account;
        let named = |name: &Name| (!name.is_empty()).then(|| name.clone());
        match (by, &account.class) {
            (By::Budget, _) => Self::Budget {
                budget: named(&account.budget),
                pool: (account.kind == Kind::Idle && account.budget.is_empty())
                    .then(|| account.pool.clone()),
            },
            (By::User, _) => Self::User {
                user: account.user.as_ref().and_then(named),
                merged: account.kind.has_user() && account.user.is_none(),
            },
            (By::Day, _) => Self::Day {
                day: *line.days.start(),
                last_day: Some(*line.days.end()).filter(|last| last != line.days.start()),
            },
            (By::Month, _) => {
                let [month, last] =
                    [line.days.start(), line.days.end()].map(|it| it.strftime("%Y-%m").to_string());
                Self::Month {
                    last_month: (last != month).then_some(last),
                    month,
                }
            }
            (By::Window, Class::Window { course, start }) => Self::Window {
                course: Some(course.clone()),
                start: Timestamp::from_second(*start).ok(),
                merged: false,
            },
            (By::Window, class) => Self::Window {
                course: None,
                start: None,
                merged: *class == Class::Merged,
            },
        }
    }

    fn is_merged(&self) -> bool {
        match self {
            Self::Day { last_day, .. } => last_day.is_some(),
            Self::Month { last_month, .. } => last_month.is_some(),
            Self::Budget { budget, pool } => budget.is_none() && pool.is_none(),
            Self::User { merged, .. } | Self::Window { merged, .. } => *merged,
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Day {
                day,
                last_day: None,
            } => day.to_string(),
            Self::Day {
                day,
                last_day: Some(last),
            } => format!("{day} to {last}"),
            Self::Month { month, last_month } => last_month
                .as_ref()
                .map_or_else(|| month.clone(), |last| format!("{month} to {last}")),
            _ if self.is_merged() => "(merged)".into(),
            Self::Budget {
                budget: Some(budget),
                ..
            } => budget.to_string(),
            Self::Budget { pool, .. } => format!("(pool {})", pool.as_deref().unwrap_or_default()),
            Self::User {
                user: Some(user), ..
            } => user.chars().map(visible).collect(),
            Self::User { .. } => "(no user)".into(),
            Self::Window {
                course: Some(course),
                start: Some(start),
                ..
            } => format!("{course} {start}"),
            Self::Window { .. } => "(outside class)".into(),
        }
    }
}

/// CSV is printed to terminals too, and names that differ only in control characters must stay apart.
pub fn visible(letter: char) -> String {
    let turns_the_line = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if letter.is_control() || turns_the_line {
        letter.escape_default().to_string()
    } else {
        letter.to_string()
    }
}

/// Where a row stands in a report.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// `None` in a tree by budget, where the path says it all.
    pub key: Option<Key>,
    /// In a tree, the budgets from the top down to its own.
    pub path: Vec<Key>,
}

impl Place {
    fn of(line: &Line, key: Key, question: &Question, rules: &Rules) -> Self {
        let mut path = Vec::new();
        if question.is_tree {
            let chain = rules.chain(&line.account.budget);
            let top = chain
                .iter()
                .position(|it| Some(*it) == question.budget.as_deref());
            let above = chain[1..=top.unwrap_or(chain.len() - 1)].iter().rev();
            path.extend(above.map(|it| Key::Budget {
                budget: Some((*it).into()),
                pool: None,
            }));
            path.push(Key::of(line, By::Budget));
        }
        Self {
            key: (question.by != By::Budget || !question.is_tree).then_some(key),
            path,
        }
    }
}

#[derive(Debug, Default)]
pub struct Sums {
    pub rows: BTreeMap<(Place, Kind), Tally>,
    /// The part that comes of lines that are only partly in the range.
    pub estimated: Tally,
    /// The part that is in rows coarser than asked, and its last day.
    pub merged: Option<(Tally, Date)>,
    /// Each that has ever been charged, or is above one that has.
    pub budgets: BTreeSet<String>,
}

impl Sums {
    pub fn of(ledger: &Ledger, question: &Question) -> Self {
        let rules = Rules::new(&[], &[], &ledger.head.parents);
        let mut sums = Self::default();
        let mut is_asked: BTreeMap<&str, bool> = BTreeMap::new();
        for line in ledger.lines() {
            let account = &line.account;
            let is_asked = *is_asked.entry(&account.budget).or_insert_with(|| {
                let chain = rules.chain(&account.budget);
                sums.budgets.extend(chain.iter().map(|it| (*it).to_owned()));
                (question.budget.as_deref()).is_none_or(|budget| chain.contains(&budget))
            });
            let counts = match question.by {
                By::User => account.in_users(),
                By::Budget | By::Window | By::Day | By::Month => account.in_totals(),
            };
            let used = (line.used_on(&question.days)).within(&line.span, &question.span);
            if !is_asked || !counts || used.is_zero() {
                continue;
            }
            if used != line.used {
                sums.estimated += used;
            }
            let key = Key::of(line, question.by);
            if key.is_merged() {
                let (merged, last_day) = sums.merged.unwrap_or((Tally::default(), Date::MIN));
                sums.merged = Some((merged + used, last_day.max(*line.days.end())));
            }
            *sums
                .rows
                .entry((Place::of(line, key, question, &rules), account.kind))
                .or_default() += used;
        }
        sums
    }
}
