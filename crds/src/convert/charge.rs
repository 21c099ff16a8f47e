//! Which budget a course or a pod charges to, and whether it may.

use std::iter::successors;

use schoolbell_planner::Name;

use super::{BudgetTree, Invalid, MAX_DEPTH, suggest};
use crate::names::DEFAULT_BUDGET;

/// What a namespace's labels say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Membership {
    pub pool: Option<Name>,
    pub budget: Option<String>,
}

/// A course or a pod, as far as that decides its budget.
#[derive(Debug, Clone, Copy)]
pub struct Charge<'a> {
    pub namespace: &'a str,
    pub membership: &'a Membership,
    /// Its name, if it is a course.
    pub course: Option<&'a str>,
    pub named: Option<&'a str>,
}

impl<'a> Charge<'a> {
    fn chosen(&self) -> Option<&'a str> {
        self.named.or(self.membership.budget.as_deref())
    }

    /// Where it would name its budget.
    fn field(&self) -> &'static str {
        self.course
            .map_or("label schoolbell.dev/budget", |_| "spec.budget")
    }
}

impl BudgetTree {
    pub fn budget_for<'a>(&'a self, charge: Charge<'a>) -> &'a str {
        (charge.chosen().or_else(|| self.covering(charge.namespace))).unwrap_or(DEFAULT_BUDGET)
    }

    /// The lowest budget that is, or is above, each of those that list the namespace.
    fn covering(&self, namespace: &str) -> Option<&str> {
        let listers = self.listers.get(namespace)?;
        let mut candidates = self.upwards(listers.first()?);
        candidates.find(|above| {
            listers
                .iter()
                .all(|it| self.upwards(it).any(|it| it == *above))
        })
    }

    fn upwards<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        successors(Some(name), |it| self.specs.get(*it)?.parent.as_deref()).take(MAX_DEPTH)
    }

    pub fn check_charge(&self, charge: Charge<'_>) -> Result<(), Invalid> {
        let (name, namespace) = (self.budget_for(charge), charge.namespace);
        let is_labelled = charge.membership.budget.as_deref() == Some(name);
        let field = if is_labelled && charge.named.is_none() {
            "the namespace's schoolbell.dev/budget label"
        } else {
            charge.field()
        };
        let refuse = |reason, problem: String| Err(Invalid::new(reason, field, problem));
        let (listers, spec) = (self.listers.get(namespace), self.specs.get(name));
        let is_covering = self.covering(namespace) == Some(name);
        let is_default = name == DEFAULT_BUDGET;
        if let Some(listers) =
            listers.filter(|it| is_default && !(is_labelled || is_covering || it.contains(name)))
        {
            let names: Vec<_> = listers.iter().map(String::as_str).take(10).collect();
            return refuse(
                "BudgetNotNamed",
                format!(
                    "namespace {namespace} has budgets of its own, so its work cannot go to \"{name}\". Name one of: {}.",
                    names.join(", ")
                ),
            );
        }
        let Some(spec) = spec else {
            if is_default {
                return Ok(());
            }
            let known = self.specs.keys().map(String::as_str);
            let advice = suggest(
                name,
                known,
                "Correct the name, or ask the platform team to create it.",
            );
            return refuse(
                "BudgetNotFound",
                format!("there is no Budget \"{name}\". {advice}"),
            );
        };
        let lists_it = spec.namespaces.iter().any(|it| it == namespace);
        let is_its_own = spec.namespaces.is_empty() && (is_default || is_labelled);
        let is_implied = is_covering && charge.chosen().is_none();
        let (is_allowed, who, list) = match charge.course.filter(|_| !spec.courses.is_empty()) {
            Some(course) => {
                let course = format!("{namespace}/{course}");
                (
                    spec.courses.contains(&course),
                    format!("course {course}"),
                    "courses",
                )
            }
            None => (
                lists_it || is_its_own || is_implied,
                format!("namespace {namespace}"),
                "namespaces",
            ),
        };
        if !is_allowed {
            return refuse(
                "BudgetNotAllowed",
                format!(
                    "{who} may not charge to Budget \"{name}\". Name another, or ask the platform team to add it to that budget's spec.{list}."
                ),
            );
        }
        self.check(name).or_else(|problem| {
            refuse(
                "BudgetNotReady",
                format!("Budget \"{name}\" is not ready. Its {problem}"),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::Budget;

    /// The budget that is charged, or else the reason and the message.
    fn charged(
        namespace: &str,
        label: Option<&str>,
        course: Option<&str>,
        named: Option<&str>,
    ) -> String {
        let specs = json!({
            "campus": {},
            "teaching": {"parent": "campus"},
            "cs231": {"parent": "teaching", "namespaces": ["vision", "hub"], "courses": ["vision/cs231", "hub/cs231"]},
            "intro": {"parent": "teaching", "courses": ["hub/intro"]},
            "lab": {"parent": "campus", "namespaces": ["lab", "shared"]},
            "guests": {"namespaces": ["shared"]},
            "broken": {"namespaces": ["studio"], "timeZone": "Mars"},
        });
        let budget = |(name, spec): (&String, &_)| {
            Budget::new(name, from_value(serde_json::Value::clone(spec)).unwrap())
        };
        let tree = BudgetTree::of(
            &specs
                .as_object()
                .unwrap()
                .iter()
                .map(budget)
                .collect::<Vec<_>>(),
        );
        let membership = &Membership {
            pool: None,
            budget: label.map(str::to_owned),
        };
        let charge = Charge {
            namespace,
            membership,
            course,
            named,
        };
        match tree.check_charge(charge) {
            Ok(()) => tree.budget_for(charge).to_owned(),
            Err(problem) => format!("{} {}", problem.reason, problem.message),
        }
    }

    #[test]
    fn work_that_names_no_budget_stays_under_those_of_its_namespace() {
        for (namespace, label, named, outcome) in [
            ("lab", None, None, "lab"),
            ("hub", None, None, "teaching"),
            ("robots", None, None, "default"),
            ("robots", Some("campus"), None, "campus"),
            ("lab", Some("default"), None, "default"),
            ("shared", None, None, "BudgetNotNamed"),
            ("lab", None, Some("default"), "BudgetNotNamed"),
        ] {
            let charged = charged(namespace, label, None, named);
            assert_eq!(
                charged.split(' ').next(),
                Some(outcome),
                "{namespace}: {charged}"
            );
        }
        assert!(charged("shared", None, None, None).ends_with("Name one of: guests, lab."));
    }

    #[test]
    fn only_those_that_a_budget_lists_may_name_it() {
        for (namespace, course, named, outcome) in [
            ("vision", None, "cs231", "cs231"),
            ("hub", Some("cs231"), "cs231", "cs231"),
            ("hub", Some("intro"), "intro", "intro"),
            (
                "hub",
                Some("intro"),
                "cs231",
                "BudgetNotAllowed spec.budget: course hub/intro may not",
            ),
            ("hub", None, "intro", "BudgetNotAllowed"),
            ("robots", None, "cs231", "BudgetNotAllowed"),
            ("vision", None, "campus", "BudgetNotAllowed"),
            ("studio", None, "broken", "BudgetNotReady"),
            (
                "vision",
                Some("a"),
                "cs321",
                "BudgetNotFound spec.budget: there is no Budget \"cs321\". Did you mean \"cs231\"?",
            ),
        ] {
            let charged = charged(namespace, None, course, Some(named));
            assert!(
                charged.starts_with(outcome),
                "{namespace} to {named}: {charged}"
            );
        }
    }
}
