//! Sums lines into the totals that decisions need.

use std::{collections::BTreeMap, ops::RangeInclusive};

use foldhash::HashMap;
use jiff::{Timestamp, civil::Date};

use super::{
    Rules,
    line::{DAY, Line, Second, Tally},
    rules::timestamp,
};
use crate::model::{Budget, Name, Recent, Spent, Usage, UserSpent};

/// The pace is the mean of a week. For a budget new to work outside class, it is that of the time
/// since, but at least a day, so that one evening is not taken for the rule.
const PACE_OVER: RangeInclusive<Second> = DAY..=7 * DAY;

/// One budget's sums, with those of the budgets below it.
struct Sums<'a> {
    period: RangeInclusive<Date>,
    /// What no grant covers, and what this budget's grants do. `None` where nothing asks for it.
    by_user: Option<BTreeMap<&'a Name, (Tally, Tally)>>,
    outside_class: Option<BTreeMap<Second, Tally>>,
    total: Tally,
    granted: Tally,
    lately: Tally,
    first_outside_class: Second,
}

/// `pace` means something only if `lines` are the whole ledger.
pub fn usage<'a>(
    lines: impl IntoIterator<Item = &'a Line>,
    rules: &Rules,
    now: Timestamp,
) -> Usage {
    let mut by_budget: HashMap<&Name, Vec<&Line>> = HashMap::default();
    for line in lines {
        let budget = &line.account.budget;
        by_budget.entry(budget).or_default().push(line);
    }
    let mut usage = Usage::default();
    let mut sums: HashMap<&str, Sums<'_>> = HashMap::default();
    for (budget, lines) in &by_budget {
        let chain = Some(rules.chain(budget)).filter(|_| !budget.is_empty());
        let chain = chain.unwrap_or_default();
        for (height, payer) in chain.iter().enumerate() {
            let sums = (sums.entry(payer)).or_insert_with(|| Sums::new(payer, rules, now));
            for line in lines {
                let is_covered = line.account.is_granted_at(&chain, height);
                sums.add(line, payer, is_covered, now.as_second());
            }
        }
        for (pool, recent) in recent(lines, rules, now.as_second()) {
            let budgets = usage.recent.entry(pool.clone()).or_default();
            budgets.insert((*budget).clone(), recent);
        }
    }
    usage.spent = (sums.into_iter())
        .map(|(budget, sums)| (budget.into(), sums.spent(now.as_second())))
        .collect();
    usage
}

impl<'a> Sums<'a> {
    fn new(budget: &str, rules: &Rules, now: Timestamp) -> Self {
        let budget = rules.budgets.get(budget);
        Self {
            period: budget.map_or(Date::MIN..=Date::MAX, |it| it.period_at(now).days),
            by_user: budget.is_some_and(Budget::counts_users).then(BTreeMap::new),
            outside_class: budget.is_some_and(Budget::has_limit).then(BTreeMap::new),
            total: Tally::default(),
            granted: Tally::default(),
            lately: Tally::default(),
            first_outside_class: now.as_second(),
        }
    }

    fn add(&mut self, line: &'a Line, budget: &str, is_covered: bool, now: Second) {
        let (account, used) = (&line.account, line.used_on(&self.period));
        if account.in_totals() {
            self.total += used;
            if is_covered {
                self.granted += used;
            } else if account.class.is_outside() {
                self.lately += line.used_in(&(now - PACE_OVER.end()..Second::MAX));
                self.first_outside_class = self.first_outside_class.min(line.span.start);
                if let Some(by_start) = self.outside_class.as_mut().filter(|_| !used.is_zero()) {
                    *by_start.entry(line.span.start).or_default() += used;
                }
            }
        }
        if let (Some(by_user), Some(user)) = (&mut self.by_user, &account.user)
            && !used.is_zero()
        {
            // Time in class uses up none of a user's own hours.
            if !is_covered && account.class.is_outside() {
                by_user.entry(user).or_default().0 += used;
            } else if account.grant.as_deref() == Some(budget) {
                by_user.entry(user).or_default().1 += used;
            }
        }
    }

    fn spent(self, now: Second) -> Spent {
        let user = |(user, (own, granted)): (&Name, (Tally, Tally))| {
            let (gpu, granted) = (own.amount().gpu, granted.amount().gpu);
            (user.clone(), UserSpent { gpu, granted })
        };
        let known_for = now - self.first_outside_class;
        Spent {
            total: self.total.amount(),
            granted: self.granted.amount(),
            by_user: self.by_user.into_iter().flatten().map(user).collect(),
            outside_class: (self.outside_class.into_iter().flatten())
                .map(|(start, used)| (timestamp(start), used.amount()))
                .collect(),
            pace: (self.lately).rate(known_for.clamp(*PACE_OVER.start(), *PACE_OVER.end())),
        }
    }
}

/// One budget's use of each pool. A line that the window's edge cuts counts in part.
fn recent<'a>(
    lines: &[&'a Line],
    rules: &Rules,
    now: Second,
) -> impl Iterator<Item = (&'a Name, Recent)> + use<'a> {
    let mut pools: BTreeMap<&Name, (Tally, BTreeMap<&Name, Tally>)> = BTreeMap::new();
    for line in lines {
        let account = &line.account;
        let used = line.used_in(&(rules.window_start(&account.pool, now)..Second::MAX));
        if used.is_zero() || !(account.kind.counts_for_fair_share() || account.budget.is_empty()) {
            continue;
        }
        let (total, by_user) = pools.entry(&account.pool).or_default();
        if account.in_totals() {
            *total += used;
        }
        if let Some(user) = &account.user {
            *by_user.entry(user).or_default() += used;
        }
    }
    pools.into_iter().map(|(pool, (total, by_user))| {
        let by_user = (by_user.into_iter())
            .map(|(user, used)| (user.clone(), used.amount()))
            .collect();
        let total = total.amount();
        (pool, Recent { total, by_user })
    })
}
