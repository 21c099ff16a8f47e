//! The budgets of a snapshot, with those that are charged and were never created.

use std::{borrow::Cow, ops::Index};

use foldhash::HashMap;

use crate::{Budget, Snapshot};

/// An index into a [`Tree`]. They are in order of name.
pub(crate) type BudgetId = usize;

pub(crate) struct Tree<'a> {
    budgets: Vec<Cow<'a, Budget>>,
    ids: HashMap<&'a str, BudgetId>,
    parents: Vec<Option<BudgetId>>,
}

impl<'a> Tree<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut by_name: HashMap<&str, Cow<'a, Budget>> = (snapshot.budgets.iter())
            .map(|budget| (budget.name.as_str(), Cow::Borrowed(budget)))
            .collect();
        let of_pods = snapshot.pods.iter().map(|pod| &pod.work.budget);
        for name in of_pods.chain(snapshot.courses.iter().map(|course| &course.budget)) {
            (by_name.entry(name)).or_insert_with(|| Cow::Owned(Budget::unlimited(name)));
        }
        let mut names: Vec<&str> = by_name.keys().copied().collect();
        names.sort_unstable();
        let ids: HashMap<_, _> = names.iter().copied().zip(0..).collect();
        let budgets: Vec<_> = names.iter().filter_map(|it| by_name.remove(it)).collect();
        let parent = |budget: &Budget| ids.get(budget.parent.as_deref()?).copied();
        Self {
            parents: budgets.iter().map(|it| parent(it)).collect(),
            budgets,
            ids,
        }
    }

    pub fn id(&self, name: &str) -> Option<BudgetId> {
        self.ids.get(name).copied()
    }

    pub fn parent(&self, id: BudgetId) -> Option<BudgetId> {
        self.parents[id]
    }

    /// The budget, then each one above it.
    pub fn chain(&self, name: &str) -> impl Iterator<Item = BudgetId> + use<'_, 'a> {
        std::iter::successors(self.id(name), |id| self.parents[*id]).take(self.budgets.len())
    }

    /// The last of [`Self::chain`].
    pub fn top(&self, name: &str) -> Option<BudgetId> {
        self.chain(name).last()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Budget> {
        self.budgets.iter().map(Cow::as_ref)
    }
}

impl Index<BudgetId> for Tree<'_> {
    type Output = Budget;

    fn index(&self, id: BudgetId) -> &Budget {
        &self.budgets[id]
    }
}
