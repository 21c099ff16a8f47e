//! Fair share in one pool: among siblings, the lowest recent use per share goes first.
//!
//! Below each budget hangs an account for its own work, which has a share of 1 beside any child
//! budgets, and below that an account for each user. Use includes what seated pods are still
//! promised, so a burst is counted as it is admitted, not as it is metered.

mod order;

use std::cmp::Reverse;

use foldhash::HashMap;

pub(crate) use order::Order;

use crate::{
    Amount, NameId, Pod, Pool, Standing, Work,
    demand::{Demand, Workload},
    inventory::Inventory,
    quota::{BudgetId, Draw, Quotas, Tree},
};

type AccountId = usize;

const ROOT: AccountId = 0;

#[derive(Clone)]
pub(crate) struct Ranking {
    accounts: Vec<Account>,
    /// By budget: its account, and the one for its own work.
    budgets: Vec<(AccountId, AccountId)>,
    /// The accounts from a top budget down to the user.
    paths: HashMap<[NameId; 2], Vec<AccountId>>,
    /// With a group that has no price, cost would make its GPUs free.
    by_cost: bool,
    /// What the pool's own nodes had to give, and nobody took.
    idle: u64,
}

#[derive(Clone, Default)]
struct Account {
    parent: AccountId,
    share: u64,
    metered: u64,
    /// Metered and promised.
    used: u64,
    /// Charged in this pass.
    pending: u64,
    /// It has used the pool lately, or is waiting for it.
    is_active: bool,
    /// The sum of the shares of the active accounts right below it.
    shares_below: u64,
}

impl Account {
    fn per_share(&self, used: u64) -> u128 {
        let used = u128::from(used) * u128::from(Amount::ONE);
        used.checked_div(self.share.into()).unwrap_or(u128::MAX)
    }

    fn charged(&self) -> u64 {
        self.used.saturating_add(self.pending)
    }

    fn level(&self) -> u128 {
        self.per_share(self.charged())
    }
}

/// The lower goes first, among the work of one budget.
fn precedence(work: &Work) -> Reverse<(bool, i32)> {
    Reverse((work.tier.is_urgent(), work.priority))
}

impl Ranking {
    pub fn of(inventory: &Inventory<'_>, demand: &Demand<'_>, quotas: &Quotas<'_>) -> Self {
        let (pool, snapshot, clock) = (inventory.pool, inventory.snapshot, inventory.clock);
        let tree = &quotas.tree;
        let mut ranking = Self::over(tree, pool);
        let usages = [&*snapshot.written, &snapshot.unwritten];
        let recents = || usages.iter().filter_map(|it| it.recent.get(&pool.name));
        let mut unlisted = HashMap::default();
        for (name, recent) in recents().flatten() {
            let metered = ranking.weigh(recent.total);
            match tree.id(name) {
                Some(id) => ranking.add(ranking.budgets[id].1, metered, metered),
                None if name.is_empty() => ranking.idle += metered,
                // One that no `Budget` lists has had its share, though its last pod and course have gone.
                None => {
                    let next = ranking.accounts.len();
                    let id = *unlisted.entry(name).or_insert(next);
                    if id == next {
                        ranking.accounts.push(Account {
                            parent: ROOT,
                            share: 1,
                            ..Account::default()
                        });
                    }
                    ranking.add(id, metered, metered);
                }
            }
        }
        let seated = demand.occupants.iter().filter(|it| it.seat.is_some());
        let gated = demand.gated.iter().copied();
        let jobs = (seated.clone().filter(|it| !it.is_notebook).map(|it| it.pod))
            .chain(gated.clone().filter(|pod| !pod.notebook));
        let pods = seated.map(|it| it.pod).chain(gated);
        // Only those who wait, or can be preempted, are ever ranked.
        let waiting = demand.workloads.iter().map(Workload::first);
        let mut ranked: Vec<&Work> = waiting.chain(jobs).map(|pod| &pod.work).collect();
        ranked.dedup_by_key(|work| work.owner());
        ranked.sort_unstable_by_key(|work| work.owner());
        ranked.dedup_by_key(|work| work.owner());
        for work in &ranked {
            if let Some(id) = tree.id(&work.budget) {
                let own = recents().filter_map(|it| it.get(&work.budget)?.by_user.get(&work.user));
                ranking.add_user(id, work, own.copied().sum());
            }
        }
        for pod in pods.filter(|pod| !pod.is_spare()) {
            let of_budget = || Some(ranking.budgets[tree.id(&pod.work.budget)?].1);
            if let Some(account) = ranking.path(&pod.work).last().copied().or_else(of_budget) {
                let counts = pod.gone_by.is_none() && !ranked.is_empty();
                let seat = pod.seat().filter(|_| counts);
                let draw = seat.map(|seat| Draw::of_seated(pod, seat, pool, clock.now));
                ranking.add(account, 0, draw.map_or(0, |it| ranking.weigh(it.firm)));
            }
        }
        ranking
    }

    fn over(tree: &Tree<'_>, pool: &Pool) -> Self {
        let mut accounts = vec![Account::default()];
        let ids = 0..tree.iter().count();
        let budgets: Vec<_> = ids.map(|id| (2 * id + 1, 2 * id + 2)).collect();
        for (id, budget) in tree.iter().enumerate() {
            let parent = tree.parent(id).map_or(ROOT, |parent| budgets[parent].0);
            for (parent, share) in [(parent, budget.share.into()), (budgets[id].0, 1)] {
                accounts.push(Account {
                    parent,
                    share,
                    ..Account::default()
                });
            }
        }
        Self {
            accounts,
            budgets,
            paths: HashMap::default(),
            idle: 0,
            by_cost: pool.groups.iter().all(|group| group.price_per_hour.0 > 0),
        }
    }

    fn add_user(&mut self, budget: BudgetId, work: &Work, recent: Amount) {
        self.accounts.push(Account {
            parent: self.budgets[budget].1,
            share: 1,
            used: self.weigh(recent),
            ..Account::default()
        });
        let mut path = self.upwards(self.accounts.len() - 1);
        path.reverse();
        self.paths.insert([work.budget.id(), work.user.id()], path);
    }

    fn upwards(&self, from: AccountId) -> Vec<AccountId> {
        let above = |id: &AccountId| Some(self.accounts[*id].parent).filter(|it| *it != ROOT);
        (std::iter::successors(Some(from), above).take(self.accounts.len())).collect()
    }

    fn add(&mut self, to: AccountId, metered: u64, used: u64) {
        let mut id = to;
        for _ in 0..self.accounts.len() {
            let account = &mut self.accounts[id];
            account.metered = account.metered.saturating_add(metered);
            account.used = account.used.saturating_add(used);
            let was_active = std::mem::replace(&mut account.is_active, true);
            if id == ROOT {
                break;
            }
            let (parent, share) = (account.parent, account.share);
            self.accounts[parent].shares_below += if was_active { 0 } else { share };
            id = parent;
        }
    }

    fn weigh(&self, amount: Amount) -> u64 {
        if self.by_cost {
            amount.cost
        } else {
            amount.gpu
        }
    }

    fn path(&self, work: &Work) -> &[AccountId] {
        self.paths
            .get(&[work.budget.id(), work.user.id()])
            .map_or(&[], Vec::as_slice)
    }

    pub fn charge(&mut self, work: &Work, amount: Amount) {
        let weight = self.weigh(amount);
        for id in self.path(work).to_vec() {
            let pending = &mut self.accounts[id].pending;
            *pending = pending.saturating_add(weight);
        }
    }

    /// Whether the work is urgent, and its budget and all above it are within their shares.
    fn is_pressing(&self, work: &Work, use_of: fn(&Account) -> u64) -> bool {
        let within_share = |id: &AccountId| {
            let account = &self.accounts[*id];
            let parent = &self.accounts[account.parent];
            let ours = u128::from(use_of(account));
            let others = u128::from(parent.used - account.used);
            ours * u128::from(parent.shares_below) <= (ours + others) * u128::from(account.share)
        };
        work.tier.is_urgent() && self.path(work).iter().rev().skip(1).all(within_share)
    }

    /// An account's part of all that has been metered and of `more`, by the shares from the root down to it.
    fn allocation(&self, id: AccountId, more: u64) -> u64 {
        let part = |whole: Amount, id: AccountId| {
            let account = &self.accounts[id];
            whole.part(account.share, self.accounts[account.parent].shares_below)
        };
        let gpu = self.accounts[ROOT].metered.saturating_add(more);
        (self.upwards(id).into_iter())
            .fold(Amount { gpu, cost: 0 }, part)
            .gpu
    }

    /// Earlier promises are left out, or a budget that has just started a long job would have no
    /// room for a quick one. Busy budgets hover around their allocations, so 2% more still counts.
    /// Seats that a budget used while others stood idle are no debt.
    fn is_within_allocation(&self, id: AccountId) -> bool {
        let (account, allocation) = (&self.accounts[id], self.allocation(id, self.idle));
        account.metered.saturating_add(account.pending) <= allocation + allocation / 50
    }

    /// Whether a quick job may have the seat of running work that it does not outrank. Busy budgets are all
    /// so near their allocations that a burst of quick jobs would else find nobody to outrank.
    pub fn may_cut_in(&self, quick: &Work, running: &Work) -> bool {
        let own = |work| self.path(work).iter().rev().nth(1).copied();
        own(quick).zip(own(running)).is_some_and(|(ours, theirs)| {
            let allocation = self.allocation(theirs, 0);
            ours != theirs
                && !running.tier.is_urgent()
                && self.is_within_allocation(ours)
                && allocation - allocation / 50 <= self.accounts[theirs].used
        })
    }

    /// Whether waiting work that would be promised `firm` may have the seat of running work. This
    /// pass's charges count only against the waiting side, so an answer of yes holds in any order.
    pub fn outranks(&self, waiting: &Work, firm: Amount, running: &Work) -> bool {
        if waiting.budget == running.budget {
            if precedence(waiting) != precedence(running) {
                return precedence(waiting) < precedence(running);
            }
        } else if waiting.tier.is_urgent() != running.tier.is_urgent() {
            if self.is_pressing(waiting, Account::charged) {
                return true;
            }
            if self.is_pressing(running, |account| account.used) {
                return false;
            }
        }
        let mut sides = self.path(waiting).iter().zip(self.path(running));
        sides
            .find(|(ours, theirs)| ours != theirs)
            .is_some_and(|(ours, theirs)| {
                let (ours, theirs) = (&self.accounts[*ours], &self.accounts[*theirs]);
                // It must still be ahead once it has the seat, or the two would only swap places. For
                // one that has had little, asking for a long contract must not put that off.
                let margin = self.weigh(firm).min(ours.charged());
                ours.per_share(ours.charged().saturating_add(margin))
                    < theirs.per_share(theirs.used)
            })
    }

    /// The greater is the first to lose its seat.
    pub fn exposure(&self, pod: &Pod) -> impl Ord + use<> {
        let path = self.path(&pod.work).split_last();
        let level = |id: &AccountId| self.accounts[*id].level();
        (
            !self.is_pressing(&pod.work, Account::charged),
            path.map(|(_, budgets)| budgets.iter().map(level).collect::<Vec<_>>()),
            precedence(&pod.work),
            path.map(|(user, _)| level(user)),
        )
    }

    pub fn standing(&self, budget: BudgetId) -> Option<Standing> {
        let account = Some(&self.accounts[self.budgets[budget].0]).filter(|it| it.is_active)?;
        let parent = &self.accounts[account.parent];
        let whole = Amount {
            gpu: Amount::ONE,
            cost: 0,
        };
        Some(Standing {
            share: whole.part(account.share, parent.shares_below).gpu,
            used: whole.part(account.metered, parent.metered).gpu,
        })
    }
}
