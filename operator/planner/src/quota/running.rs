//! Whether a budget can go on paying for work that is running.

use jiff::Timestamp;

use super::{BudgetId, Quotas};
use crate::{Amount, Pod, Seat, WhenSpent, Work};

impl Quotas<'_> {
    /// What is to become of a seated pod, if its budget can pay no further. `Warn` leaves it be.
    pub fn verdict(&self, pod: &Pod, seat: &Seat) -> WhenSpent {
        let giver = self.giver(&pod.work, seat.terms.grant.as_deref());
        let verdict = |(height, id): (usize, BudgetId)| {
            let (budget, account) = (&self.tree[id], &self.accounts[id]);
            if Some(height) <= giver {
                let is_used_up =
                    Some(height) == giver && self.left_of_grants(id, &pod.work).is_none();
                return is_used_up.then_some(WhenSpent::Block);
            }
            // Work stops short of what classes are owed. Otherwise it may use the budget up.
            let contracted = account.used + account.contracts;
            let owed = || account.used + account.committed + account.firm;
            let is_spent = budget.limit.lack(&account.period, contracted).is_some()
                || (account.committed != Amount::default() && budget.limit.is_passed_by(owed()));
            let of_user = || self.spent_by(id, &pod.work).gpu + self.holding(id, &pod.work).firm;
            let for_user = budget.per_user.gpu.is_some_and(|limit| of_user() > limit);
            (is_spent.then(|| self.policy(id))).max(for_user.then_some(budget.when_spent))
        };
        let chain = self.tree.chain(&pod.work.budget).enumerate();
        chain.filter_map(verdict).fold(WhenSpent::Warn, Ord::max)
    }

    /// From when a seated pod puts its budget over `maxGpus`, if those before it are shed.
    pub fn over_max_gpus(&self, pod: &Pod) -> Option<Timestamp> {
        let over = |id: BudgetId| {
            let (limit, account) = (self.tree[id].max_gpus?, &self.accounts[id]);
            let classes = account.classes.iter();
            let starts = classes.map(|(span, _)| span.start.max(self.now));
            (starts.chain([self.now]))
                .filter(|at| account.gpus - account.shed + account.class_gpus_at(*at) > limit)
                .min()
        };
        self.tree.chain(&pod.work.budget).filter_map(over).min()
    }

    pub fn shed(&mut self, pod: &Pod, seat: &Seat) {
        for id in self.tree.chain(&pod.work.budget) {
            let account = &mut self.accounts[id];
            account.shed = (account.shed + seat.terms.rate.gpu).min(account.gpus);
        }
    }

    /// Whether what the work's budgets allow depends on how much it uses.
    pub fn is_limited(&self, work: &Work) -> bool {
        let mut chain = self.tree.chain(&work.budget).map(|id| &self.tree[id]);
        chain.any(|budget| budget.limit.is_set() || budget.per_user.gpu.is_some())
    }
}
