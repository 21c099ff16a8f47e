//! Which spec each budget is run by. A typo in one would otherwise end every class below it.

use std::{collections::BTreeMap, sync::Arc};

use kube::ResourceExt;
use schoolbell_crds::{
    Budget,
    convert::{BudgetTree, Invalid},
};

use super::in_force::{as_last_valid, have_same_specs};

#[derive(Clone, Default)]
pub struct SeenBudgets {
    /// By name, each with the spec that it is run by.
    pub objects: Vec<Arc<Budget>>,
    /// What is wrong with those that are run by an earlier one.
    pub refused_edits: BTreeMap<String, Invalid>,
    pub tree: Arc<BudgetTree>,
}

impl SeenBudgets {
    pub(super) fn of(budgets: Vec<Arc<Budget>>, before: &Self) -> Self {
        if before.refused_edits.is_empty() && have_same_specs(&budgets, &before.objects) {
            return Self {
                objects: budgets,
                refused_edits: BTreeMap::new(),
                tree: before.tree.clone(),
            };
        }
        let mut valid = before.objects.clone();
        valid.retain(|it| before.tree.check(&it.name_any()).is_ok());
        let (objects, refused_edits) = in_force(&budgets, &valid);
        let tree = if have_same_specs(&objects, &before.objects) {
            before.tree.clone()
        } else {
            Arc::new(BudgetTree::of(objects.iter().map(Arc::as_ref)))
        };
        Self {
            objects,
            refused_edits,
            tree,
        }
    }

    pub(super) fn is_run_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.tree, &other.tree)
    }
}

/// Returns `budgets` with each faulty spec replaced by its last valid one, where that still works,
/// and what is wrong with those that were replaced. `before` are those that were valid last time.
fn in_force(
    budgets: &[Arc<Budget>],
    before: &[Arc<Budget>],
) -> (Vec<Arc<Budget>>, BTreeMap<String, Invalid>) {
    let check = |all: &[Arc<Budget>], index: usize| {
        BudgetTree::of(all.iter().map(Arc::as_ref)).check(&all[index].name_any())
    };
    let tree = BudgetTree::of(budgets.iter().map(Arc::as_ref));
    let (mut in_force, mut replaced) = (budgets.to_vec(), Vec::new());
    for (index, budget) in budgets.iter().enumerate() {
        let recorded = (budget.status.as_ref()).and_then(|it| it.last_valid_spec.as_deref());
        if tree.check(&budget.name_any()).is_err()
            && let Some(earlier) = as_last_valid(&**budget, before, recorded)
            && earlier.spec != budget.spec
        {
            in_force[index] = earlier;
            replaced.push(index);
        }
    }
    // An edit may have been faulty only through a parent's, which has now been set aside.
    let mut refused_edits = BTreeMap::new();
    for index in replaced {
        let earlier_works = check(&in_force, index).is_ok();
        let earlier = std::mem::replace(&mut in_force[index], budgets[index].clone());
        if let Some(problem) = check(&in_force, index).err().filter(|_| earlier_works) {
            let problem = problem.followed_by("The budget goes on by its last valid spec.");
            refused_edits.insert(earlier.name_any(), problem);
            in_force[index] = earlier;
        }
    }
    (in_force, refused_edits)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn budgets(specs: &Value) -> Vec<Arc<Budget>> {
        let each = specs.as_object().unwrap().iter();
        let budget = |(name, spec)| json!({"metadata": {"name": name}, "spec": spec});
        each.map(|it| Arc::new(from_value(budget(it)).unwrap()))
            .collect()
    }

    #[test]
    fn only_the_faulty_edit_is_set_aside() {
        let before = budgets(&json!({"cs": {"parent": "school"}, "school": {}}));
        let edited = json!({"cs": {"parent": "school", "share": 3}, "school": {"parent": "typo"}});
        let (kept, refused) = in_force(&budgets(&edited), &before);

        assert_eq!(kept, budgets(&json!({"cs": edited["cs"], "school": {}})));
        assert_eq!(refused.keys().collect::<Vec<_>>(), ["school"]);
    }

    #[test]
    fn an_earlier_spec_that_no_longer_works_is_not_brought_back() {
        let before = budgets(&json!({"cs": {"parent": "school"}, "school": {}}));
        let edited = budgets(&json!({"cs": {"parent": "typo"}}));
        assert_eq!(in_force(&edited, &before), (edited, BTreeMap::new()));
    }
}
