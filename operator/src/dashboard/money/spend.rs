//! Spend by course and by user, and the sheet for finance.

use std::{cmp::Reverse, collections::BTreeMap, io};

use maud::{Markup, html};
use schoolbell_crds::convert::as_number;
use schoolbell_planner::{
    Amount, ObjectName,
    ledger::{Account, Class, Kind, Tally, round},
};

use super::scope::Scope;
use crate::dashboard::{
    parts::{
        self,
        Column::{Figure, Text},
        cell,
    },
    visit::Visit,
    words,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Subject<'a> {
    Course(&'a str),
    Homework(&'a str),
    /// Each of these three has the budget.
    OutsideClass(&'a str),
    OldClasses(&'a str),
    Idle(&'a str),
    /// With the pool.
    PoolIdle(&'a str),
}

impl<'a> Subject<'a> {
    fn of(account: &'a Account) -> Self {
        match &account.class {
            _ if account.kind == Kind::Idle && account.budget.is_empty() => {
                Self::PoolIdle(&account.pool)
            }
            _ if account.kind == Kind::Idle => Self::Idle(&account.budget),
            Class::Window { course, .. } => Self::Course(course),
            Class::Session { course, .. } => Self::Homework(course),
            Class::Outside => Self::OutsideClass(&account.budget),
            Class::Merged => Self::OldClasses(&account.budget),
        }
    }

    fn render(self, visit: &Visit<'_>) -> Markup {
        html! {
            @match self {
                Self::Course(name) | Self::Homework(name) => @if let Some((namespace, name)) = name.split_once('/') {
                    (visit.course_link(&ObjectName::new(namespace, name)))
                    @if matches!(self, Self::Homework(_)) { " " small { "homework" } }
                },
                Self::OutsideClass(budget) => { "Outside class " small { (budget) } }
                Self::OldClasses(budget) => { "Earlier classes " small { (budget) } }
                Self::Idle(budget) => { "Idle nodes " small { (budget) } }
                Self::PoolIdle(pool) => { "Idle nodes " small { "pool " (pool) } }
            }
        }
    }
}

fn cost(tally: Tally) -> f64 {
    as_number(tally.amount().cost)
}

fn gpu_hours(tally: Tally) -> f64 {
    as_number(tally.amount().gpu)
}

/// What each key used in the scope's days, and the part of that in seats that were not taken.
fn sums<'a, K: Ord>(
    scope: &Scope<'a>,
    key: impl Fn(&'a Account) -> Option<K>,
) -> Vec<(K, (Tally, Tally))> {
    let (days, mut sums) = (scope.days(), BTreeMap::<K, (Tally, Tally)>::new());
    for line in &scope.lines {
        let used = line.used_on(&days);
        if let Some(key) = key(&line.account).filter(|_| !used.is_zero()) {
            let (all, empty) = sums.entry(key).or_default();
            *all += used;
            if !line.account.kind.has_user() {
                *empty += used;
            }
        }
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, (all, _))| Reverse((all.cost, all.gpu)));
    sums
}

/// In cents and hundredths of an hour, so that as shown they add up to their total.
pub fn rounded(rows: impl IntoIterator<Item = Tally>) -> Vec<Amount> {
    round(&Vec::from_iter(rows), Amount::ONE / 100)
}

pub fn sections(visit: &Visit<'_>, scope: &Scope<'_>) -> Markup {
    let subjects = sums(scope, |it| it.in_totals().then(|| Subject::of(it)));
    if subjects.is_empty() {
        return html! { p.note { "Nothing was charged in that month." } };
    }
    let money = |it: &Amount| visit.money(as_number(it.cost));
    let hours = |it: &Amount| cell(words::number(as_number(it.gpu)));
    let all = rounded(subjects.iter().map(|(_, (all, _))| *all));
    // Where every seat was empty, the two columns must agree.
    let mut empty = rounded(subjects.iter().map(|(_, (_, empty))| *empty));
    for ((empty, all), (_, exact)) in empty.iter_mut().zip(&all).zip(&subjects) {
        *empty = if exact.0 == exact.1 {
            *all
        } else {
            (*empty).min(*all)
        };
    }
    let rows = (subjects.iter().zip(&all).zip(&empty)).map(|(((subject, _), own), empty)| {
        [
            subject.render(visit),
            hours(own),
            cell(money(empty)),
            html! { (money(own)) (parts::bar(as_number(own.cost), as_number(all[0].cost))) },
        ]
    });
    let users = sums(scope, |it| {
        (it.in_users() && visit.shows_names())
            .then(|| it.user.as_deref().filter(|it| !it.is_empty()))
    });
    let by_user = rounded(users.iter().map(|(_, (all, _))| *all));
    let user_rows = users.iter().zip(&by_user).map(|((user, _), own)| {
        let name = html! { @match user { Some(it) => bdi { (it) }, None => "Empty seats, and work with no user" } };
        [name, hours(own), cell(money(own))]
    });
    let total: Amount = all.iter().copied().sum();
    html! {
        (parts::tiles([
            ("Cost", cell(money(&total))),
            ("GPU-hours", hours(&total)),
            ("Cost of empty seats", cell(money(&empty.iter().copied().sum()))),
        ]))
        h3 { "By course" }
        (parts::table("by-course", [Text("Course"), Figure("GPU-hours"), Figure("Cost of empty seats"), Figure("Cost")], rows))
        @if !users.is_empty() {
            h3 { "By user" }
            (parts::table("by-user", [Text("User"), Figure("GPU-hours"), Figure("Cost")], user_rows))
        }
    }
}

/// A row for each day, pool, budget, course and kind. It names no user.
pub fn sheet(scope: &Scope<'_>) -> io::Result<Vec<u8>> {
    let (days, mut sums) = (scope.days(), BTreeMap::<_, Tally>::new());
    for line in scope.lines.iter().filter(|it| it.account.in_totals()) {
        let (account, used) = (&line.account, line.used_on(&days));
        let course = match Subject::of(account) {
            Subject::Course(course) | Subject::Homework(course) => course,
            _ => "",
        };
        let (first, last) = (
            *line.days.start().max(days.start()),
            *line.days.end().min(days.end()),
        );
        if !used.is_zero() {
            *sums
                .entry((
                    first,
                    last,
                    [&*account.pool, &account.budget, course, account.kind.name()],
                ))
                .or_default() += used;
        }
    }
    let row = |((first, last, names), used): (
        (jiff::civil::Date, jiff::civil::Date, [&str; 4]),
        Tally,
    )| {
        let figures = [gpu_hours(used), cost(used)].map(|it| format!("{it:.6}"));
        [first.to_string(), last.to_string()]
            .into_iter()
            .chain(names.map(str::to_owned))
            .chain(figures)
            .collect()
    };
    let columns = [
        "day",
        "last_day",
        "pool",
        "budget",
        "course",
        "kind",
        "gpu_hours",
        "cost",
    ];
    schoolbell_crds::sheet::csv(&columns, &sums.into_iter().map(row).collect::<Vec<_>>())
}
