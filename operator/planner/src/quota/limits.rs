//! Whether a budget pays for a pod outside class.

use jiff::SignedDuration;

use super::{BudgetId, Draw, Holding, Quotas, spent};
use crate::{Amount, Lack, Name, Unit, Unpaid, UserSpent, WhenSpent, Work};

/// By which a notebook's promise is cut until its node can be paid for.
const STEP: SignedDuration = SignedDuration::from_mins(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Payment {
    Budget,
    /// From the budget of this name.
    Grant(Name),
    /// The budget is spent, and lets its work have spare seats.
    BestEffort,
}

impl Payment {
    pub fn grant(&self) -> Option<&str> {
        match self {
            Self::Grant(budget) => Some(budget),
            Self::Budget | Self::BestEffort => None,
        }
    }
}

impl Quotas<'_> {
    /// Checks `perUser.seats`, which applies in class too.
    pub fn check_seats(&self, work: &Work, seats: u32) -> Result<(), Unpaid> {
        // A rollout has one pod too many until the new one is ready.
        let added = if work.replaces.is_some() { 0 } else { seats };
        for id in self.tree.chain(&work.budget).filter(|_| !work.is_service) {
            if let Some(limit) = self.tree[id].per_user.seats
                && self.holding(id, work).seats + added > limit
            {
                let asked = seats;
                return Err(self.unpaid(id, Some(work), Lack::Seats { limit, asked }));
            }
        }
        Ok(())
    }

    pub fn check_gpus(&self, draw: &Draw<'_>) -> Result<(), Unpaid> {
        let Some((id, _)) = self.gpus_lacking(draw).next() else {
            return Ok(());
        };
        let (limit, asked) = (self.tree[id].max_gpus.unwrap_or(0), draw.rate.gpu);
        Err(self.unpaid(id, None, Lack::Gpus { limit, asked }))
    }

    /// Each budget that new work would take past its `maxGpus`, and by how much.
    pub fn gpus_lacking(&self, draw: &Draw<'_>) -> impl Iterator<Item = (BudgetId, u64)> {
        self.tree.chain(&draw.work.budget).filter_map(|id| {
            let (limit, account) = (self.tree[id].max_gpus?, &self.accounts[id]);
            let held = account.gpus + account.class_gpus(&(self.now..draw.until)) + draw.rate.gpu;
            (held > limit).then(|| (id, held - limit))
        })
    }

    /// How new work outside class would be paid for.
    pub fn payment(&self, draw: &Draw<'_>) -> Result<Payment, Unpaid> {
        let chain: Vec<BudgetId> = self.tree.chain(&draw.work.budget).collect();
        let refusals: Vec<(usize, WhenSpent, Unpaid)> = (chain.iter().enumerate())
            .filter(|(_, id)| self.tree[**id].when_spent != WhenSpent::Warn)
            .filter_map(|(height, id)| {
                let unpaid = self.refusal(*id, draw)?;
                let policy = if unpaid.user.is_some() {
                    self.tree[*id].when_spent
                } else {
                    self.policy(*id)
                };
                Some((height, policy, unpaid))
            })
            .collect();
        let Some(&(highest, ..)) = refusals.last() else {
            return Ok(Payment::Budget);
        };
        let needed = draw.least().gpu.max(1);
        let covers = |id: &&BudgetId| self.left_of_grants(**id, draw.work) >= Some(needed);
        if let Some(giver) = chain[highest..].iter().find(covers) {
            if self.tree[*giver].when_spent == WhenSpent::Block
                && let Some(lack) = self.lack_of_rent(*giver, draw, true)
            {
                return Err(self.unpaid(*giver, None, lack));
            }
            return Ok(Payment::Grant(self.tree[*giver].name.clone()));
        }
        let blocked = (refusals.into_iter()).rfind(|(_, policy, _)| *policy == WhenSpent::Block);
        let Some((.., unpaid)) = blocked else {
            return Ok(Payment::BestEffort);
        };
        let too_small = chain[highest..].iter().find_map(|id| {
            let left = self.left_of_grants(*id, draw.work).filter(|it| *it > 0)?;
            Some(self.unpaid(*id, Some(draw.work), Lack::Grant { left, needed }))
        });
        Err(too_small.unwrap_or(unpaid))
    }

    /// Work on spare seats is charged too, so it is kept from what classes are owed.
    pub(super) fn policy(&self, id: BudgetId) -> WhenSpent {
        let (budget, account) = (&self.tree[id], &self.accounts[id]);
        let owes_classes =
            account.committed != Amount::default() && account.period.lack(account.used).is_none();
        match budget.when_spent {
            WhenSpent::BestEffort if owes_classes => WhenSpent::Block,
            policy => policy,
        }
    }

    fn refusal(&self, id: BudgetId, draw: &Draw<'_>) -> Option<Unpaid> {
        let (budget, account) = (&self.tree[id], &self.accounts[id]);
        let promised = |unit, used, limit: u64, owed, needed| {
            let free = limit.saturating_sub(used).saturating_sub(owed);
            (free == 0 || free < needed).then_some(Lack::Promised {
                unit,
                used,
                limit,
                free,
                needed,
            })
        };
        let (owed, needed) = (account.taken() - account.used, draw.least());
        let lack_of = |(unit, limit)| {
            let used = account.used.of(unit);
            promised(unit, used, limit, owed.of(unit), needed.of(unit))
        };
        let limit = account.period.limit;
        let lack = (account.period.lack(account.used))
            .or((account.is_unpriced && limit.is_set()).then_some(Lack::Unpriced))
            .or_else(|| limit.each().find_map(lack_of))
            .or_else(|| self.lack_of_rent(id, draw, false));
        if let Some(lack) = lack {
            return Some(self.unpaid(id, None, lack));
        }

        let (unit, limit) = (Unit::GpuHours, budget.per_user.gpu?);
        let used = self.spent_by(id, draw.work).gpu;
        let lack = if used >= limit {
            Lack::Spent { unit, used, limit }
        } else {
            let owed = self.holding(id, draw.work).firm;
            promised(unit, used, limit, owed, needed.gpu)?
        };
        Some(self.unpaid(id, Some(draw.work), lack))
    }

    /// A grant pays for the seats, and not for the rest of their nodes.
    fn lack_of_rent(&self, id: BudgetId, draw: &Draw<'_>, is_granted: bool) -> Option<Lack> {
        let account = &self.accounts[id];
        let stay = (draw.shortest).unwrap_or(draw.until.duration_since(self.now));
        let needed = self.rent_for(id, draw, stay)? - draw.rate.over(stay * i32::from(is_granted));
        account.period.limit.each().find_map(|(unit, limit)| {
            let (free, needed) = (
                limit.saturating_sub(account.taken().of(unit)),
                needed.of(unit),
            );
            (free < needed).then_some(Lack::Rent { unit, free, needed })
        })
    }

    /// What the work would come to in `stay`, if the budget pays for its nodes' idle time too.
    fn rent_for(&self, id: BudgetId, draw: &Draw<'_>, stay: SignedDuration) -> Option<Amount> {
        let rent = self.accounts[id]
            .rent
            .as_ref()
            .filter(|_| !draw.tenancies.is_empty())?;
        Some(rent.extra((draw.rate, &draw.tenancies), stay, self.now))
    }

    /// How long what is left of its `Block` limits, or of its grant, pays for new work.
    pub fn lasts(&self, draw: &Draw<'_>, payment: &Payment) -> SignedDuration {
        let (work, giver) = (draw.work, self.giver(draw.work, payment.grant()));
        let (mut left, mut lasts) = (Vec::new(), draw.until.duration_since(self.now));
        for (height, id) in self.tree.chain(&work.budget).enumerate() {
            let (budget, account) = (&self.tree[id], &self.accounts[id]);
            if Some(height) == giver {
                left.push((Unit::GpuHours, self.left_of_grants(id, work).unwrap_or(0)));
            } else if Some(height) > giver && budget.when_spent == WhenSpent::Block {
                let taken = account.taken();
                let is_too_dear = |stay| {
                    (self.rent_for(id, draw, stay + draw.shortest.unwrap_or_default()))
                        .is_some_and(|it| account.period.limit.is_passed_by(taken + it))
                };
                while lasts.is_positive() && is_too_dear(lasts) {
                    lasts = (lasts - STEP).max(SignedDuration::ZERO);
                }
                left.extend(
                    (account.period.limit.each())
                        .map(|(unit, it)| (unit, it.saturating_sub(taken.of(unit)))),
                );
                let own = self.spent_by(id, work).gpu + self.holding(id, work).firm;
                left.extend(
                    (budget.per_user.gpu).map(|it| (Unit::GpuHours, it.saturating_sub(own))),
                );
            }
        }
        let seconds =
            |(unit, left): (Unit, u64)| left.saturating_mul(3600).checked_div(draw.rate.of(unit));
        let least = left.into_iter().filter_map(seconds).min();
        lasts.min(SignedDuration::from_secs(
            least.and_then(|it| it.try_into().ok()).unwrap_or(i64::MAX),
        ))
    }

    /// What the tightest `perUser.gpuHours` leaves, with the grants that relieve it.
    pub fn allowance(&self, work: &Work) -> Option<u64> {
        self.tree.chain(&work.budget).fold(None, |below, id| {
            let spent = self.spent_by(id, work);
            let own = (self.tree[id].per_user.gpu).map(|limit| limit.saturating_sub(spent.gpu));
            let granted = self.given(id, &work.user).saturating_sub(spent.granted);
            let tightest = below.into_iter().chain(own).min()?;
            Some(tightest.saturating_add(granted))
        })
    }

    /// `None` once they are overdrawn.
    pub(super) fn left_of_grants(&self, id: BudgetId, work: &Work) -> Option<u64> {
        let taken = self.spent_by(id, work).granted + self.holding(id, work).firm_on_grants;
        self.given(id, &work.user).checked_sub(taken)
    }

    pub(super) fn spent_by(&self, id: BudgetId, work: &Work) -> UserSpent {
        let parts = spent(self.snapshot, &self.tree[id].name);
        let parts = parts.filter_map(|spent| spent.by_user.get(&work.user));
        parts.fold(UserSpent::default(), |sum, part| UserSpent {
            gpu: sum.gpu + part.gpu,
            granted: sum.granted + part.granted,
        })
    }

    pub(super) fn holding(&self, id: BudgetId, work: &Work) -> Holding {
        let holding = self.accounts[id].users.get(&work.user.id());
        holding.copied().unwrap_or_default()
    }

    pub(super) fn unpaid(&self, id: BudgetId, user_of: Option<&Work>, lack: Lack) -> Unpaid {
        Unpaid {
            budget: self.tree[id].name.clone(),
            user: user_of.map(|work| work.user.clone()),
            lack,
            renews: self.accounts[id].period.renews,
        }
    }
}
