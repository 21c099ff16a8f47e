//! How each budget stands, and where it is heading.

use std::collections::BTreeMap;

use jiff::{Timestamp, ToSpan, civil::Date};

use super::{BudgetId, Quotas};
use crate::{Amount, BudgetReport, Name, Unpaid, WhenSpent};

/// How far ahead a budget with no end is looked at, as timetables are.
const FURTHEST_DAY: i32 = 400;

impl Quotas<'_> {
    /// For each budget that exists, once its classes are priced. The standings are left to each pool.
    pub fn reports(&self) -> BTreeMap<Name, BudgetReport> {
        let mut in_use = vec![0; self.accounts.len()];
        for pod in &self.snapshot.pods {
            let Some(seat) = pod.seat() else { continue };
            for id in self.tree.chain(&pod.work.budget) {
                in_use[id] += seat.terms.rate.gpu;
            }
        }
        let report = |name: &Name| {
            let id = self
                .tree
                .id(name)
                .filter(|id| !self.accounts[*id].is_unpriced)?;
            Some((name.clone(), self.report(id, in_use[id])))
        };
        let names = self.snapshot.budgets.iter().map(|budget| &budget.name);
        names.filter_map(report).collect()
    }

    fn report(&self, id: BudgetId, gpus_in_use: u64) -> BudgetReport {
        let (budget, account) = (&self.tree[id], &self.accounts[id]);
        let written = self.snapshot.written.spent.get(&budget.name);
        let [used, granted, pace] =
            written.map_or_else(Default::default, |it| [it.total, it.granted, it.pace]);
        let at_pace = |end: Timestamp| pace.over(end.duration_since(self.now));
        let lack = account.period.lack(used - granted);
        let may_run_out = account.period.limit.is_set() && lack.is_none();
        let runs_out = may_run_out.then(|| self.runs_out(id, pace)).flatten();
        let end = (account.period.ends).or_else(|| budget.end_of(runs_out?));
        let outside_class = end.map(at_pace).unwrap_or_default();
        BudgetReport {
            period: account.period.clone(),
            used,
            granted,
            committed: account.committed,
            forecast: used + account.committed + outside_class,
            runs_out,
            is_spent: lack.is_some() && !account.period.is_gap,
            held_up_by: self.held_up_by(id),
            overbooked: account.committed != Amount::default()
                && account
                    .period
                    .limit
                    .is_passed_by(account.used + account.committed),
            gpus_in_use,
            standings: BTreeMap::new(),
        }
    }

    fn held_up_by(&self, id: BudgetId) -> Option<Unpaid> {
        let above = self.tree.chain(&self.tree[id].name).skip(1);
        let enforced = above.filter(|id| self.tree[*id].when_spent != WhenSpent::Warn);
        let unpaid = |id: BudgetId| {
            let written = self.snapshot.written.spent.get(&self.tree[id].name);
            let used = written.map(|it| it.total - it.granted).unwrap_or_default();
            Some(self.unpaid(id, None, self.accounts[id].period.lack(used)?))
        };
        enforced.filter_map(unpaid).last()
    }

    fn runs_out(&self, id: BudgetId, pace: Amount) -> Option<Date> {
        let (budget, account) = (&self.tree[id], &self.accounts[id]);
        let lasts_through = |day: &Date| {
            let end = budget.end_of(*day).unwrap_or(Timestamp::MAX);
            let outside_class = pace.over(end.duration_since(self.now));
            let used = account.used + self.committed_until(id, end) + outside_class;
            account.period.lack(used).is_none()
        };
        let today = budget.day_of(self.now);
        let last = (*account.period.days.end()).min(today.saturating_add(FURTHEST_DAY.days()));
        if lasts_through(&last) {
            return None;
        }
        let days: Vec<Date> = (today.series(1.day()).take_while(|day| *day <= last)).collect();
        days.get(days.partition_point(lasts_through)).copied()
    }
}
