//! A record's lines as CSV.

use std::{borrow::Cow, collections::HashSet};

use jiff::civil::Date;
use schoolbell_planner::{
    Name,
    ledger::{Account, Class, Kind, Line, Second, Tally, View},
};
use serde::{Deserialize, Serialize};

/// Sums with a later time could overflow.
const LAST_SECOND: Second = 1 << 35;

#[derive(Serialize, Deserialize)]
struct Row<'a> {
    from: Second,
    to: Second,
    day: Date,
    /// Unset if it is `day`.
    last_day: Option<Date>,
    pool: &'a str,
    budget: &'a str,
    #[serde(with = "KindName")]
    kind: Kind,
    /// After a `:`, which tells a pod with no user from a line with none.
    user: Cow<'a, str>,
    /// `*` for windows that were merged.
    course: &'a str,
    window: Option<Second>,
    grant: Option<&'a str>,
    #[serde(with = "ViewName")]
    view: View,
    gpu: u128,
    cost: u128,
    /// `COURSE@TIME`. Only a record that has a session has this column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    session: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind", rename_all = "lowercase")]
enum KindName {
    Work,
    Spare,
    Warm,
    Idle,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "View", rename_all = "lowercase")]
enum ViewName {
    Both,
    Totals,
    Users,
}

pub(super) fn write(lines: &[Line]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let has_session = (lines.iter()).any(|it| matches!(it.account.class, Class::Session { .. }));
    for line in lines {
        let mut row = Row::of(line);
        row.session = row.session.or(has_session.then(String::new));
        (writer.serialize(row)).expect("a flat row can be written to memory");
    }
    let bytes = writer.into_inner().expect("memory takes every write");
    String::from_utf8(bytes).expect("every field is text")
}

pub(super) fn read(text: &str) -> Result<Vec<Line>, String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().map_err(|it| it.to_string())?.clone();
    let mut names = Names::default();
    let line = |(index, record): (usize, csv::Result<csv::StringRecord>)| {
        let record = record.map_err(|it| it.to_string())?;
        let row: Row<'_> = (record.deserialize(Some(&header))).map_err(|it| it.to_string())?;
        (row.line(&mut names)).ok_or_else(|| format!("line {} makes no sense", index + 1))
    };
    reader.records().enumerate().map(line).collect()
}

/// A page repeats few names many times, and the operator keeps every page in memory.
#[derive(Default)]
struct Names(HashSet<Name>);

impl Names {
    fn shared(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        })
    }
}

impl<'a> Row<'a> {
    fn of(line: &'a Line) -> Self {
        let (account, day) = (&line.account, *line.days.start());
        let (course, window) = match &account.class {
            Class::Outside | Class::Session { .. } => ("", None),
            Class::Window { course, start } => (&**course, Some(*start)),
            Class::Merged => ("*", None),
        };
        Self {
            from: line.span.start,
            to: line.span.end,
            day,
            last_day: Some(*line.days.end()).filter(|last| *last != day),
            pool: &account.pool,
            budget: &account.budget,
            kind: account.kind,
            user: (account.user.as_ref()).map_or("".into(), |user| format!(":{user}").into()),
            course,
            window,
            grant: account.grant.as_deref(),
            view: account.view,
            gpu: line.used.gpu,
            cost: line.used.cost,
            session: match &account.class {
                Class::Session { course, asked } => Some(format!("{course}@{asked}")),
                _ => None,
            },
        }
    }

    fn line(&self, names: &mut Names) -> Option<Line> {
        let (span, days) = (
            self.from..self.to,
            self.day..=self.last_day.unwrap_or(self.day),
        );
        let is_time = |time: &Second| (0..LAST_SECOND).contains(time);
        if span.is_empty() || days.is_empty() || ![self.from, self.to].iter().all(is_time) {
            return None;
        }
        let account = Account {
            pool: names.shared(self.pool),
            budget: names.shared(self.budget),
            kind: self.kind,
            user: match &*self.user {
                "" => None,
                marked => Some(names.shared(marked.strip_prefix(':')?)),
            },
            class: match (self.course, self.window) {
                ("", None) => match &self.session {
                    None => Class::Outside,
                    Some(session) => {
                        let (course, asked) = session.rsplit_once('@')?;
                        Class::Session {
                            course: names.shared(course),
                            asked: asked.parse().ok().filter(is_time)?,
                        }
                    }
                },
                ("*", None) => Class::Merged,
                (course, start) => Class::Window {
                    course: names.shared(course),
                    start: start.filter(is_time)?,
                },
            },
            grant: self.grant.map(|grant| names.shared(grant)),
            view: self.view,
        };
        let (gpu, cost) = (self.gpu, self.cost);
        let used = Tally { gpu, cost };
        Some(Line {
            account,
            span,
            days,
            used,
        })
    }
}
