//! The budgets of a snapshot, with those that are charged and were never created.

use std::{borrow::Cow, ops::Index};

use foldhash::{HashMap, HashSet};

use crate::{Budget, Name, NameId, Snapshot};

/// An index into a [`Tree`]. They are in order of name.
pub(crate) type BudgetId = usize;

pub(crate) struct Tree<'a> {
    budgets: Vec<Cow<'a, Budget>>,
    ids: HashMap<NameId, BudgetId>,
    parents: Vec<Option<BudgetId>>,
}

impl<'a> Tree<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut budgets: Vec<_> = snapshot.budgets.iter().map(Cow::Borrowed).collect();
        let mut known: HashSet<_> = budgets.iter().map(|it| it.name.id()).collect();
        let of_pods = snapshot.pods.iter().map(|pod| &pod.work.budget);
        let charged = of_pods.chain(snapshot.courses.iter().map(|course| &course.budget));
        let unlisted = charged.filter(|name| known.insert(name.id()));
        budgets.extend(unlisted.map(|name| Cow::Owned(Budget::unlimited(name))));
        budgets.sort_by(|a, b| a.name.cmp(&b.name));
        let ids: HashMap<_, _> = budgets.iter().map(|it| it.name.id()).zip(0..).collect();
        let parent = |budget: &Budget| ids.get(&budget.parent.as_ref()?.id()).copied();
        Self {
            parents: budgets.iter().map(|it| parent(it)).collect(),
            budgets,
            ids,
        }
    }

    pub fn id(&self, name: &Name) -> Option<BudgetId> {
        self.ids.get(&name.id()).copied()
    }

    pub fn parent(&self, id: BudgetId) -> Option<BudgetId> {
        self.parents[id]
    }

    /// The budget, then each one above it.
    pub fn chain(&self, name: &Name) -> impl Iterator<Item = BudgetId> + use<'_, 'a> {
        std::iter::successors(self.id(name), |id| self.parents[*id]).take(self.budgets.len())
    }

    /// The last of [`Self::chain`].
    pub fn top(&self, name: &Name) -> Option<BudgetId> {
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
