//! `report --sessions`: courses' notebooks outside class, as `simulate --sessions` reads them.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use schoolbell_planner::{
    Name,
    ledger::{Class, Ledger, Rules, Second},
};
use serde::Serialize;

use super::sums::visible;
use crate::output::Table;

#[derive(Debug, Serialize)]
pub struct Session {
    course: Name,
    user: Name,
    arrival: Second,
    duration: Second,
}

#[derive(Debug, Default)]
pub struct Sessions {
    /// By arrival.
    pub all: Vec<Session>,
    pub warnings: Vec<String>,
}

impl Sessions {
    /// Those that were asked for in `range`, each with its whole length.
    pub fn of(
        ledger: &Ledger,
        range: &Range<Timestamp>,
        pool: Option<&str>,
        budget: Option<&str>,
    ) -> Self {
        let (from, to) = (range.start.as_second(), range.end.as_second());
        let rules = Rules::new(&[], &[], &ledger.head.parents);
        let (mut found, mut merged_until) = (BTreeMap::<_, (Second, Second)>::new(), None);
        for line in ledger.lines() {
            let account = &line.account;
            let is_asked = || {
                pool.is_none_or(|it| *it == *account.pool)
                    && budget.is_none_or(|it| rules.chain(&account.budget).contains(&it))
            };
            match (&account.class, &account.user) {
                (Class::Session { course, asked }, Some(user))
                    if (from..to).contains(asked) && is_asked() =>
                {
                    let (duration, end) = found.entry((*asked, course, user)).or_default();
                    *duration += line.span.end - line.span.start;
                    *end = line.span.end.max(*end);
                }
                (Class::Outside, None)
                    if account.kind.has_user()
                        && (line.span.start < to && from < line.span.end)
                        && is_asked() =>
                {
                    merged_until = merged_until.max(Some(*line.days.end()));
                }
                _ => {}
            }
        }
        let is_open = |(_, end): &&(Second, Second)| Some(*end) == ledger.head.until;
        let open = found.values().filter(is_open).count();
        let warnings = [
            merged_until.map(|day| format!("Up to {day}, compaction has merged sessions, so those are left out.")),
            (open > 0).then(|| format!("Notebooks that are still open count as far as the ledger goes: {open} of {}.", found.len())),
            found.is_empty().then(|| "No course's notebook was started outside class in that time. Check --from, --to, --pool and --budget.".to_owned()),
        ];
        let session =
            |((asked, course, user), (duration, _)): ((Second, &Name, &Name), _)| Session {
                course: course.clone(),
                // Each row needs a user, and notebooks that named none were not one person's.
                user: if user.is_empty() {
                    format!("unnamed-{asked}").into()
                } else {
                    user.clone()
                },
                arrival: asked - from,
                duration,
            };
        Self {
            all: found.into_iter().map(session).collect(),
            warnings: warnings.into_iter().flatten().collect(),
        }
    }

    pub fn table(&self) -> Table {
        let row = |it: &Session| {
            [
                it.course.to_string(),
                it.user.chars().map(visible).collect(),
                it.arrival.to_string(),
                it.duration.to_string(),
            ]
        };
        let columns = ["course", "user", "arrival", "duration"];
        Table::new(columns, self.all.iter().map(row))
    }
}
