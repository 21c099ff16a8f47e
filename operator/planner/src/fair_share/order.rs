//! Hands out waiting work one piece at a time, as each charge may change who is next.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::HashMap;

use super::{Account, AccountId, ROOT, Ranking, precedence};
use crate::Work;

/// The precedence of a user's next item, the account's level, and that item's arrival.
type Turn = (Option<Reverse<(bool, i32)>>, u128, Option<usize>);

pub(crate) struct Order<'a, T> {
    /// By user's account: its items, the next one last.
    queues: HashMap<AccountId, Vec<(Ticket<'a>, T)>>,
    /// For each account, those right below it that have work waiting, the next first.
    waiting: HashMap<AccountId, BTreeSet<(Turn, AccountId)>>,
    /// What each of those is listed under.
    turns: HashMap<AccountId, Turn>,
    /// The user who was served last. Only the accounts from there up can have been charged since.
    served: Option<AccountId>,
    /// Those that may still have urgent work and be within their shares.
    hopeful: BTreeSet<AccountId>,
    /// The own accounts of budgets that may still have a quick job next, and be within their allocations.
    hurried: BTreeSet<AccountId>,
}

#[derive(Clone, Copy)]
struct Ticket<'a> {
    work: &'a Work,
    /// Its place in the list given.
    arrival: usize,
    is_quick: bool,
}

impl<'a, T> Order<'a, T> {
    /// `items` are oldest first.
    pub fn of(
        items: impl IntoIterator<Item = (&'a Work, T)>,
        is_quick: impl Fn(&T) -> bool,
        ranking: &Ranking,
    ) -> Self {
        let mut order = Self {
            queues: HashMap::default(),
            waiting: HashMap::default(),
            turns: HashMap::default(),
            served: None,
            hopeful: BTreeSet::new(),
            hurried: BTreeSet::new(),
        };
        for (arrival, (work, item)) in items.into_iter().enumerate() {
            let path = ranking.path(work);
            if work.tier.is_urgent() {
                order.hopeful.extend(path);
            }
            let (user, is_quick) = (path.last().copied().unwrap_or(ROOT), is_quick(&item));
            if is_quick {
                order.hurried.insert(ranking.accounts[user].parent);
            }
            let ticket = Ticket {
                work,
                arrival,
                is_quick,
            };
            order.queues.entry(user).or_default().push((ticket, item));
        }
        for queue in order.queues.values_mut() {
            queue.sort_by_key(|(it, _)| Reverse((precedence(it.work), it.arrival)));
        }
        for user in order.queues.keys().copied().collect::<Vec<_>>() {
            order.list(user, ranking);
        }
        order
    }

    pub fn next(&mut self, ranking: &Ranking) -> Option<T> {
        if let Some(user) = self.served.take() {
            self.list(user, ranking);
        }
        let hurried = self.pressing(ranking).or_else(|| self.quick(ranking));
        let user = hurried.or_else(|| self.walk(false).ok())?;
        self.served = Some(user);
        Some(self.queues.get_mut(&user)?.pop()?.1)
    }

    /// Gives a user, and each account above, its turn as things now stand.
    fn list(&mut self, user: AccountId, ranking: &Ranking) {
        let mut has_work = self.head(user).is_some();
        for id in ranking.upwards(user).into_iter().filter(|it| *it != ROOT) {
            let (account, head) = (&ranking.accounts[id], self.head(id));
            let siblings = self.waiting.entry(account.parent).or_default();
            if let Some(turn) = self.turns.remove(&id) {
                siblings.remove(&(turn, id));
            }
            if has_work {
                let turn = (
                    head.map(|it| precedence(it.work)),
                    account.level(),
                    head.map(|it| it.arrival),
                );
                siblings.insert((turn, id));
                self.turns.insert(id, turn);
            }
            has_work = !siblings.is_empty();
        }
    }

    /// The user who is next among those with urgent work that is within its share.
    fn pressing(&mut self, ranking: &Ranking) -> Option<AccountId> {
        loop {
            self.hopeful.first()?;
            let hopeless = match self.walk(true) {
                Ok(user)
                    if self
                        .head(user)
                        .is_some_and(|it| ranking.is_pressing(it.work, Account::charged)) =>
                {
                    return Some(user);
                }
                Ok(user) => ranking.accounts[user].parent,
                Err(ROOT) => return None,
                Err(dead_end) => dead_end,
            };
            self.hopeful.remove(&hopeless);
        }
    }

    /// The user who is next among those with a quick job whose budget is within its allocation.
    fn quick(&mut self, ranking: &Ranking) -> Option<AccountId> {
        let level = |id: &AccountId| ranking.accounts[*id].level();
        let from_the_top =
            |id: &AccountId| -> Vec<_> { ranking.upwards(*id).iter().rev().map(level).collect() };
        loop {
            let own = self.hurried.iter().copied().min_by_key(from_the_top)?;
            let users = self.waiting.get(&own).into_iter().flatten();
            let heads = users.filter_map(|(_, user)| Some((*user, self.head(*user)?)));
            let next = heads.min_by_key(|(user, it)| {
                (precedence(it.work), !it.is_quick, level(user), it.arrival)
            });
            match next {
                Some((user, head)) if head.is_quick && ranking.is_within_allocation(own) => {
                    return Some(user);
                }
                _ => self.hurried.remove(&own),
            };
        }
    }

    /// Goes down to a user, or to an account with nothing to choose from.
    fn walk(&self, only_hopeful: bool) -> Result<AccountId, AccountId> {
        let mut at = ROOT;
        while !self.queues.contains_key(&at) {
            let mut below = self.waiting.get(&at).into_iter().flatten().map(|it| it.1);
            at = below
                .find(|id| !only_hopeful || self.hopeful.contains(id))
                .ok_or(at)?;
        }
        Ok(at)
    }

    fn head(&self, user: AccountId) -> Option<Ticket<'a>> {
        Some(self.queues.get(&user)?.last()?.0)
    }
}
