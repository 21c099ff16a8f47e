//! Hands out waiting work one piece at a time, as each charge may change who is next.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use foldhash::HashMap;

use super::{Account, AccountId, ROOT, Ranking, precedence};
use crate::Work;

pub(crate) struct Order<'a, T> {
    /// By user's account: its items, the next one last.
    queues: HashMap<AccountId, Vec<(Ticket<'a>, T)>>,
    /// For each account, those right below it that have work waiting.
    waiting: BTreeMap<AccountId, BTreeSet<AccountId>>,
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
        ranking: &Ranking<'_>,
    ) -> Self {
        let mut order = Self {
            queues: HashMap::default(),
            waiting: BTreeMap::new(),
            hopeful: BTreeSet::new(),
            hurried: BTreeSet::new(),
        };
        for (arrival, (work, item)) in items.into_iter().enumerate() {
            let path = ranking.path(work);
            for &id in path {
                let parent = ranking.accounts[id].parent;
                order.waiting.entry(parent).or_default().insert(id);
            }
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
        order
    }

    pub fn next(&mut self, ranking: &Ranking<'_>) -> Option<T> {
        let hurried = self.pressing(ranking).or_else(|| self.quick(ranking));
        let user = hurried.or_else(|| self.walk(ranking, false).ok())?;
        let queue = self.queues.get_mut(&user)?;
        let (_, item) = queue.pop()?;
        if queue.is_empty() {
            for id in ranking.upwards(user) {
                let siblings = self.waiting.entry(ranking.accounts[id].parent).or_default();
                siblings.remove(&id);
                if !siblings.is_empty() {
                    break;
                }
            }
        }
        Some(item)
    }

    /// The user who is next among those with urgent work that is within its share.
    fn pressing(&mut self, ranking: &Ranking<'_>) -> Option<AccountId> {
        loop {
            let hopeless = match self.walk(ranking, true) {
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
    fn quick(&mut self, ranking: &Ranking<'_>) -> Option<AccountId> {
        let level = |id: &AccountId| ranking.accounts[*id].level();
        let from_the_top =
            |id: &AccountId| -> Vec<_> { ranking.upwards(*id).iter().rev().map(level).collect() };
        loop {
            let own = self.hurried.iter().copied().min_by_key(from_the_top)?;
            let users = self.waiting.get(&own).into_iter().flatten();
            let heads = users.filter_map(|user| Some((*user, self.head(*user)?)));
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
    fn walk(&self, ranking: &Ranking<'_>, only_hopeful: bool) -> Result<AccountId, AccountId> {
        let mut at = ROOT;
        while !self.queues.contains_key(&at) {
            let below = self.waiting.get(&at).into_iter().flatten().copied();
            let open = below.filter(|id| !only_hopeful || self.hopeful.contains(id));
            at = (open.min_by_key(|id| {
                let head = self.head(*id);
                let level = ranking.accounts[*id].level();
                let arrival = head.map(|it| it.arrival);
                (head.map(|it| precedence(it.work)), level, arrival)
            }))
            .ok_or(at)?;
        }
        Ok(at)
    }

    fn head(&self, user: AccountId) -> Option<Ticket<'a>> {
        Some(self.queues.get(&user)?.last()?.0)
    }
}
