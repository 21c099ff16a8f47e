//! Whether a budget can go on paying for work that is running.

use jiff::Timestamp;

use super::{BudgetId, Draw, Quotas};
use crate::{Amount, EvictionCause, Name, Pod, Pool, Seat, WhenSpent, Work};

/// What has run out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spent {
    Grant,
    Limit,
    PerUser,
}

impl Quotas<'_> {
    /// What is to become of a seated pod, if its budget can pay no further. `Warn` leaves it be.
    pub fn verdict(&self, pod: &Pod, seat: &Seat) -> WhenSpent {
        let verdicts = self.spent_for(pod, seat).map(|(id, spent)| match spent {
            Spent::Grant => WhenSpent::Block,
            Spent::Limit => self.policy(id),
            Spent::PerUser => self.tree[id].when_spent,
        });
        verdicts.fold(WhenSpent::Warn, Ord::max)
    }

    /// Only a `Block` budget ends a notebook.
    pub fn ends_notebook(&self, pod: &Pod, seat: &Seat) -> Option<EvictionCause> {
        let blocks = |id: BudgetId| self.tree[id].when_spent == WhenSpent::Block;
        self.spent_for(pod, seat)
            .find_map(|(id, spent)| match spent {
                Spent::Grant => (self.tree.chain(&pod.work.budget).any(blocks))
                    .then_some(EvictionCause::OutOfHours),
                Spent::Limit => blocks(id).then_some(EvictionCause::OutOfBudget),
                Spent::PerUser => blocks(id).then_some(EvictionCause::OutOfHours),
            })
    }

    /// Whether a student is to be stopped as soon as the class is over, as the top budget could not pay for
    /// the nodes through a warning that began only then.
    pub fn ends_with_its_class(&self, pod: &Pod) -> bool {
        self.tree.top(&pod.work.budget).is_some_and(|id| {
            let account = &self.accounts[id];
            let overstay = account
                .rent
                .as_ref()
                .map(|it| it.overstay)
                .unwrap_or_default();
            self.tree[id].when_spent == WhenSpent::Block
                && overstay != Amount::default()
                && account
                    .period
                    .limit
                    .is_passed_by(account.taken() + overstay)
        })
    }

    /// The budget whose grants can pay on for a notebook that would be ended. It is above any that pays now.
    pub fn giver_for(&self, pod: &Pod, seat: &Seat, pool: &Pool) -> Option<Name> {
        let (work, chain) = (&pod.work, || self.tree.chain(&pod.work.budget));
        let blocks = |(id, spent): &(BudgetId, Spent)| {
            *spent == Spent::Grant || self.tree[*id].when_spent == WhenSpent::Block
        };
        let (highest, spent) = self.spent_for(pod, seat).filter(blocks).last()?;
        let needed = Draw::of_seated(pod, seat, pool, self.now).firm.gpu;
        let mut able = chain()
            .skip_while(|id| *id != highest)
            .skip(usize::from(spent == Spent::Grant))
            .filter(|id| !self.cannot_keep_node(*id, seat));
        let giver = able.find(|id| self.left_of_grants(*id, work) >= Some(needed.max(1)))?;
        Some(self.tree[giver].name.clone())
    }

    fn spent_for(&self, pod: &Pod, seat: &Seat) -> impl Iterator<Item = (BudgetId, Spent)> {
        let (work, giver) = (
            &pod.work,
            self.giver(&pod.work, seat.terms.grant.as_deref()),
        );
        // A notebook's warning is withdrawn only for enough to pay for another.
        let is_warned = (seat.notice).is_some_and(|it| it.cause == EvictionCause::OutOfBudget);
        let chain = self.tree.chain(&work.budget).enumerate();
        chain.flat_map(move |(height, id)| {
            let (budget, account, pays) =
                (&self.tree[id], &self.accounts[id], Some(height) > giver);
            let is_used_up = Some(height) == giver && self.left_of_grants(id, work).is_none();
            // Work stops short of what classes and nodes are owed. Otherwise it may use the budget up.
            let contracted = account.used + account.contracts;
            let stops_short = is_warned || account.committed + account.idle() != Amount::default();
            let is_spent = account.period.lack(contracted).is_some()
                || (stops_short
                    && account
                        .period
                        .limit
                        .is_passed_by(account.taken() - account.spared));
            let of_user = || self.spent_by(id, work).gpu + self.holding(id, work).firm;
            let for_user = budget.per_user.gpu.is_some_and(|limit| of_user() > limit);
            let all = [
                (is_used_up, Spent::Grant),
                (
                    if pays {
                        is_spent
                    } else {
                        self.cannot_keep_node(id, seat)
                    },
                    Spent::Limit,
                ),
                (pays && for_user, Spent::PerUser),
            ];
            all.into_iter()
                .filter_map(move |(holds, spent)| holds.then_some((id, spent)))
        })
    }

    /// Whether a top budget could not pay for the node's idle time, though a grant paid for the seat.
    fn cannot_keep_node(&self, id: BudgetId, seat: &Seat) -> bool {
        let account = &self.accounts[id];
        account.rent.is_some()
            && self.rented.contains(&seat.node.id())
            && account
                .period
                .limit
                .is_passed_by(account.taken() - account.firm)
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

    /// Takes a seated pod to be gone by then, which may leave enough for the work that is judged after it.
    pub fn shed(&mut self, pod: &Pod, seat: &Seat, (gone_by, pool): (Timestamp, &Pool)) {
        let early = Draw::of_seated(pod, seat, pool, self.now)
            .until
            .duration_since(gone_by);
        let is_owed = pod.gone_by.is_none() && seat.terms.grant.is_none();
        let spared = seat.terms.rate.over(early * i32::from(is_owed));
        for id in self.tree.chain(&pod.work.budget) {
            let account = &mut self.accounts[id];
            account.spared += spared;
            account.shed = (account.shed + seat.terms.rate.gpu).min(account.gpus);
        }
    }

    /// Whether what the work's budgets allow depends on how much it uses.
    pub fn is_limited(&self, work: &Work) -> bool {
        let mut chain = self.tree.chain(&work.budget).map(|id| &self.tree[id]);
        chain.any(|budget| budget.has_limit() || budget.per_user.gpu.is_some())
    }
}
