//! Classes and deadlines that have begun, as the ledger and the courses' records have them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::Timestamp;
use schoolbell_crds::{convert::as_number, homework::Attendance};
use schoolbell_planner::{
    ObjectName,
    ledger::{Class, Kind, Tally},
};

use super::{visit::Visit, words};

/// The course, the start, and whether it is a deadline.
pub type Key = (ObjectName, Timestamp, bool);

#[derive(Default)]
pub struct Past<'a> {
    pub end: Timestamp,
    pub pool: &'a str,
    /// It goes with its course, and after 120 later ones.
    pub record: Option<&'a Attendance>,
    /// For its seats. `None` if compaction has merged its charges with others, and for a deadline.
    charged: Option<Tally>,
    users: BTreeSet<&'a str>,
}

/// Those that began within `starts`, of the courses that are `wanted`.
pub fn all<'a>(
    visit: &Visit<'a>,
    starts: &Range<Timestamp>,
    wanted: impl Fn(&ObjectName) -> bool,
) -> BTreeMap<Key, Past<'a>> {
    let seconds = starts.start.as_second()..starts.end.as_second().min(visit.now.as_second() + 1);
    let mut all = BTreeMap::<Key, Past<'a>>::new();
    for line in visit
        .seen
        .ledger
        .lines()
        .filter(|it| it.account.in_totals() && it.account.kind != Kind::Idle)
    {
        let Class::Window { course, start } = &line.account.class else {
            continue;
        };
        let Some((namespace, name)) = course.split_once('/').filter(|_| seconds.contains(start))
        else {
            continue;
        };
        let name = ObjectName::new(namespace, name);
        let own = name.without_service();
        let user = line
            .account
            .user
            .as_deref()
            .filter(|it| own.is_none() && !it.is_empty());
        let (name, time) = (own.unwrap_or(name), |it| {
            Timestamp::from_second(it).unwrap_or_default()
        });
        if wanted(&name) {
            let past = all.entry((name, time(*start), false)).or_default();
            (past.pool, past.end) = (
                &line.account.pool,
                past.end.max(time(line.span.end.max(*start))),
            );
            *past.charged.get_or_insert_default() += line.used;
            past.users.extend(user);
        }
    }
    for course in visit.seen.courses.iter().filter(|it| wanted(&it.name)) {
        let Some(status) = &course.object.status else {
            continue;
        };
        for record in status
            .history
            .iter()
            .filter(|it| starts.contains(&it.start.0))
        {
            let past = all
                .entry((course.name.clone(), record.start.0, record.deadline))
                .or_default();
            (past.end, past.record) = (record.end.0, Some(record));
            if past.charged.is_none() {
                past.pool = status.pool.as_deref().unwrap_or_default();
            }
        }
    }
    all
}

impl Past<'_> {
    pub fn cost(&self) -> Option<f64> {
        self.charged.map(|it| as_number(it.amount().cost))
    }

    /// Who came, and who waited.
    pub fn attendance(&self) -> Vec<String> {
        let Some(it) = self.record else {
            // The ledger knows logins, which students may share.
            let users: u32 = self.users.iter().map(|_| 1).sum();
            return Vec::from_iter(
                (users > 0).then(|| format!("{} seated", words::count(users, "login"))),
            );
        };
        let waited = (it.waited > 0).then(|| format!("{} seated late", it.waited));
        let came = [words::count(it.seats, "seat"), format!("{} came", it.came)];
        came.into_iter().chain(waited).collect()
    }

    /// In a word or two, and in full.
    pub fn trouble(&self) -> Option<(String, String)> {
        let it = self.record?;
        let Attendance {
            seats,
            came,
            never_seated,
            ..
        } = it;
        let unseated = format!("Of the {came} who came, {never_seated} never had a seat.");
        match it.seats_short {
            Some(short) => Some((
                format!("{short} short"),
                format!("It lacked up to {short} of its {seats} seats. {unseated}"),
            )),
            None => (*never_seated > 0).then(|| (format!("{never_seated} unseated"), unseated)),
        }
    }
}
