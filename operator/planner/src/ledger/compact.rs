//! Makes old lines coarser until the ledger fits, giving up the least missed detail first.

use jiff::civil::Date;

use super::{
    Parents, Rules,
    line::{Account, Class, DAY, Line, Second, View, merge, weight},
    rules::timestamp,
};
use crate::model::Name;

#[derive(Debug, Clone, Copy)]
enum Fold {
    /// The steps of a lookback window, once it has passed them.
    Hours,
    Days,
    /// Days and windows with no user, and beside them each user's months. See [`View`].
    UsersApart,
    UsersByPeriod,
    /// With no windows.
    Months,
    /// But for those that a limit or a grant still needs.
    NoUsers,
    Periods,
    /// Budgets that are gone become the nearest above them that is not, and pools become none.
    Gone,
}

/// Each fold, and the days for which a line is spared it.
const LADDER: [(Fold, Second); 21] = [
    (Fold::Hours, 0),
    (Fold::Days, 35),
    (Fold::Days, 8),
    (Fold::UsersApart, 120),
    (Fold::UsersApart, 35),
    (Fold::Days, 1),
    (Fold::UsersApart, 8),
    (Fold::UsersByPeriod, 120),
    (Fold::Months, 400),
    (Fold::NoUsers, 800),
    (Fold::UsersApart, 1),
    (Fold::UsersByPeriod, 8),
    (Fold::Months, 120),
    (Fold::Periods, 400),
    (Fold::NoUsers, 400),
    (Fold::Months, 35),
    (Fold::UsersApart, 0),
    (Fold::Months, 8),
    (Fold::NoUsers, 0),
    (Fold::Periods, 0),
    (Fold::Gone, 0),
];

pub(super) struct Compactor<'a> {
    rules: &'a Rules,
    now: Second,
}

impl<'a> Compactor<'a> {
    pub fn new(rules: &'a Rules, now: Second) -> Self {
        Self { rules, now }
    }

    /// The result is oldest first.
    pub fn shrink(&self, mut lines: Vec<Line>, target: usize) -> Vec<Line> {
        for (fold, spared_days) in LADDER {
            if weight(&lines) <= target {
                break;
            }
            let (old, rest) = self.split(lines, spared_days);
            let folded = self.fold(fold, &old);
            // Entering users apart takes more room where there are few of them.
            lines = if weight(&folded) < weight(&old) {
                folded
            } else {
                old
            };
            lines.extend(rest);
        }
        lines.sort_by_key(|line| line.span.end);
        lines
    }

    /// Merges deleted budgets into their parents, oldest first, until remembering the rest takes
    /// no more than `target`.
    pub fn forget_budgets(&self, mut lines: Vec<Line>, target: usize) -> Vec<Line> {
        for spared_days in [1600, 800, 400, 120, 35, 0] {
            let budgets = lines.iter().map(|line| &*line.account.budget);
            if gone_weight(self.rules, &self.rules.parents_of(budgets)) <= target {
                break;
            }
            let (old, rest) = self.split(lines, spared_days);
            lines = (old.into_iter().map(|line| self.inherited(line)).chain(rest)).collect();
        }
        lines
    }

    fn split(&self, lines: Vec<Line>, spared_days: Second) -> (Vec<Line>, Vec<Line>) {
        let is_old = |line: &Line| line.span.end <= self.now - spared_days * DAY;
        lines.into_iter().partition(is_old)
    }

    /// A line that is coarser already stays so, and takes in only lines that begin and end with it.
    fn fold(&self, fold: Fold, lines: &[Line]) -> Vec<Line> {
        let lines = lines.iter().cloned();
        let by_day = |line: &Line| (*line.days.start(), *line.days.end());
        let by_month = |line: &Line| {
            let (first, last) = self.eras(line);
            let month = |day: &Date| day.first_of_month();
            let (start, end) = (month(line.days.start()), month(line.days.end()));
            (first.max(start), last.max(end))
        };
        let by_period = |line: &Line| self.eras(line);
        let for_users = |coarse: &dyn Fn(&Line) -> (Date, Date), line: &Line| {
            if line.account.view == View::Users {
                coarse(line)
            } else {
                by_day(line)
            }
        };
        match fold {
            Fold::Hours => self.rules.merge_finely(lines, self.now),
            Fold::Days => merge(lines, by_day),
            Fold::UsersApart => merge(lines.flat_map(apart), |line| for_users(&by_month, line)),
            Fold::UsersByPeriod => merge(lines, |line| for_users(&by_period, line)),
            Fold::Months => merge(lines.map(without_window), by_month),
            Fold::NoUsers => merge(lines.map(|line| self.without_user(line)), |line| {
                for_users(&by_period, line)
            }),
            Fold::Periods => merge(lines.map(without_window), by_period),
            Fold::Gone => merge(lines.map(|it| self.poolless(self.inherited(it))), by_period),
        }
    }

    /// For its first and last day, the latest edge of a period of any budget that it counts for.
    /// Lines never merge across one, so each period's total stays exact.
    fn eras(&self, line: &Line) -> (Date, Date) {
        let periods = (self.rules.payers(&line.account.budget)).flat_map(|it| &it.periods);
        let edges = periods.flat_map(|it| [Some(*it.start()), it.end().tomorrow().ok()]);
        let latest = |known: Date, edge: Date, day: &Date| {
            if edge <= *day { known.max(edge) } else { known }
        };
        (edges.flatten()).fold((Date::MIN, Date::MIN), |(first, last), edge| {
            let (start, end) = (line.days.start(), line.days.end());
            (latest(first, edge, start), latest(last, edge, end))
        })
    }

    fn without_user(&self, mut line: Line) -> Line {
        let is_needed = self.rules.payers(&line.account.budget).any(|budget| {
            budget.counts_users()
                && budget.period_at(timestamp(self.now)).days.start() <= line.days.end()
        });
        line.account.user.take_if(|_| !is_needed);
        without_session(line)
    }

    fn inherited(&self, mut line: Line) -> Line {
        let budget = line.account.budget.clone();
        let account = &mut line.account;
        let chain = self.rules.chain(&budget);
        // The budget `default` need not exist.
        let exists = |name: &&str| self.rules.budgets.contains_key(*name) || *name == "default";
        let (gone, heirs) = chain.split_at(chain.iter().position(exists).unwrap_or(chain.len()));
        if !gone.is_empty() {
            account.budget = heirs.first().copied().unwrap_or_default().into();
            // A grant covers no budget above the one that gave it.
            account.grant.take_if(|grant| !heirs.contains(&&**grant));
        }
        line
    }

    fn poolless(&self, mut line: Line) -> Line {
        if !self.rules.lookbacks.contains_key(&*line.account.pool) {
            line.account.pool = Name::default();
        }
        line
    }
}

fn apart(line: Line) -> impl Iterator<Item = Line> {
    let account = &line.account;
    if account.view != View::Both || account.user.is_none() {
        return [Some(line), None].into_iter().flatten();
    }
    let with = |account: Account| {
        Some(Line {
            account,
            ..line.clone()
        })
    };
    let totals = with(Account {
        view: View::Totals,
        user: None,
        ..account.clone()
    });
    let users = with(Account {
        view: View::Users,
        ..account.clone()
    });
    [totals.map(without_session), users.map(without_window)]
        .into_iter()
        .flatten()
}

fn without_window(mut line: Line) -> Line {
    if !line.account.class.is_outside() {
        line.account.class = Class::Merged;
    }
    without_session(line)
}

fn without_session(mut line: Line) -> Line {
    if line.account.class.is_outside() {
        line.account.class = Class::Outside;
    }
    line
}

/// The bytes that it takes to remember the parents of budgets that are gone.
pub(super) fn gone_weight(rules: &Rules, parents: &Parents) -> usize {
    let gone = (parents.iter()).filter(|(budget, _)| !rules.budgets.contains_key(*budget));
    gone.map(|(budget, parent)| budget.len() + parent.len() + 6)
        .sum()
}
