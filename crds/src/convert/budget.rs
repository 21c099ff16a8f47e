//! The tree of budgets, and who may charge to each.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use jiff::{civil::Date, tz::TimeZone};
use schoolbell_planner as planner;
use schoolbell_planner::Name;
use schoolbell_timetable::Zone;

use super::{Invalid, day, millionths, suggest};
use crate::{
    Budget,
    budget::{BudgetSpec, Limit, WhenSpent},
};

pub const MAX_DEPTH: usize = 8;

#[derive(Debug, Default)]
pub struct BudgetTree {
    pub(super) specs: BTreeMap<String, BudgetSpec>,
    /// By namespace, the budgets that list it or one of its courses.
    pub(super) listers: BTreeMap<String, BTreeSet<String>>,
    converted: BTreeMap<String, Result<planner::Budget, Invalid>>,
}

impl BudgetTree {
    pub fn of<'a>(budgets: impl IntoIterator<Item = &'a Budget>) -> Self {
        let named = |budget: &Budget| Some((budget.metadata.name.clone()?, budget.spec.clone()));
        let mut tree = Self {
            specs: budgets.into_iter().filter_map(named).collect(),
            ..Self::default()
        };
        for (name, spec) in &tree.specs {
            let of_courses = spec
                .courses
                .iter()
                .filter_map(|it| Some(it.split_once('/')?.0));
            for namespace in spec.namespaces.iter().map(String::as_str).chain(of_courses) {
                tree.listers
                    .entry(namespace.to_owned())
                    .or_default()
                    .insert(name.clone());
            }
        }
        let mut by_depth: Vec<_> = (tree.specs.iter())
            .map(|(name, spec)| (tree.depth(name), name, spec))
            .collect();
        // Each inherits from its parent, which must therefore come first.
        by_depth.sort_by_key(|(depth, ..)| depth.as_ref().ok().copied());
        for (depth, name, spec) in by_depth {
            let budget = depth.and_then(|_| to_budget(name, spec, tree.parent_of(spec)?));
            tree.converted.insert(name.clone(), budget);
        }
        tree
    }

    /// Those that can be charged, by name.
    pub fn usable(&self) -> impl Iterator<Item = &planner::Budget> {
        self.converted.values().flatten()
    }

    pub fn get(&self, name: &str) -> Option<&Result<planner::Budget, Invalid>> {
        self.converted.get(name)
    }

    /// Checks that nothing is wrong with the budget `name`, or with one above it.
    pub fn check(&self, name: &str) -> Result<(), Invalid> {
        match self.get(name) {
            Some(Err(problem)) => Err(problem.clone()),
            Some(Ok(_)) | None => Ok(()),
        }
    }

    fn parent_of(&self, spec: &BudgetSpec) -> Result<Option<&planner::Budget>, Invalid> {
        let parent = (spec.parent.as_deref()).and_then(|name| self.converted.get_key_value(name));
        let usable = parent.map(|(name, parent)| {
            parent.as_ref().map_err(|problem| {
                let problem = format!("Budget \"{name}\" is not ready. Its {problem}");
                Invalid::new("ParentNotReady", "spec.parent", problem)
            })
        });
        usable.transpose()
    }

    /// The length of the chain of parents from `name` to a root, if it reaches one.
    fn depth(&self, name: &str) -> Result<usize, Invalid> {
        let mut chain = vec![name];
        let mut child = name;
        while let Some(parent) = self
            .specs
            .get(child)
            .and_then(|spec| spec.parent.as_deref())
        {
            let looped = chain.contains(&parent);
            chain.push(parent);
            let problem = if looped {
                (
                    "ParentCycle",
                    format!(
                        "the parents form a circle ({}). Remove one of them.",
                        chain.join(" > ")
                    ),
                )
            } else if !self.specs.contains_key(parent) {
                let advice = suggest(
                    parent,
                    self.specs
                        .keys()
                        .map(String::as_str)
                        .filter(|other| *other != child),
                    "Create it, or correct the name.",
                );
                (
                    "ParentNotFound",
                    format!("there is no Budget \"{parent}\", the parent of \"{child}\". {advice}"),
                )
            } else if chain.len() > MAX_DEPTH {
                (
                    "TooDeep",
                    format!(
                        "the tree is more than {MAX_DEPTH} deep here. Choose a parent nearer the root."
                    ),
                )
            } else {
                child = parent;
                continue;
            };
            return Err(Invalid::new(problem.0, "spec.parent", problem.1));
        }
        Ok(chain.len())
    }
}

fn to_budget(
    name: &str,
    spec: &BudgetSpec,
    parent: Option<&planner::Budget>,
) -> Result<planner::Budget, Invalid> {
    let zone = match &spec.time_zone {
        Some(zone) => Zone::named(&zone.0)
            .map_err(|error| Invalid::new("UnknownTimeZone", "spec.timeZone", error))?
            .time_zone()
            .clone(),
        None => parent.map_or(TimeZone::UTC, |parent| parent.zone.clone()),
    };
    let grants = spec.grants.iter().enumerate().map(|(index, grant)| {
        let date = grant.date.as_ref();
        Ok(planner::Grant {
            user: grant.user.trim().into(),
            gpu: millionths(grant.gpu_hours),
            date: date
                .map(|date| day(date, format!("spec.grants[{index}].date")))
                .transpose()?,
        })
    });
    let (periods, per_user) = (periods(spec)?, spec.per_user.unwrap_or_default());
    let own_limits = periods
        .iter()
        .filter_map(|(days, limit)| Some((*days.start(), to_limit((*limit)?))));
    Ok(planner::Budget {
        name: name.into(),
        parent: spec.parent.as_deref().map(Name::from),
        share: spec.share,
        zone,
        period_limits: own_limits.collect(),
        periods: match parent {
            Some(parent) if spec.periods.is_empty() => parent.periods.clone(),
            _ => periods.into_iter().map(|(days, _)| days).collect(),
        },
        limit: to_limit(spec.limit.unwrap_or_default()),
        per_user: planner::PerUser {
            gpu: per_user.gpu_hours.map(millionths),
            seats: per_user.seats.map(i32::unsigned_abs),
        },
        node_groups: match parent {
            Some(parent) if spec.node_groups.is_empty() => parent.node_groups.clone(),
            _ => spec.node_groups.iter().map(Name::from).collect(),
        },
        max_gpus: spec.max_gpus.map(millionths),
        when_spent: match spec.when_spent {
            WhenSpent::Block => planner::WhenSpent::Block,
            WhenSpent::BestEffort => planner::WhenSpent::BestEffort,
            WhenSpent::Warn => planner::WhenSpent::Warn,
        },
        grants: grants.collect::<Result<_, Invalid>>()?,
        grantable: spec.grantable.map(|it| millionths(it.gpu_hours)),
    })
}

fn to_limit(limit: Limit) -> planner::Limit {
    planner::Limit {
        gpu: limit.gpu_hours.map(millionths),
        cost: limit.cost.map(millionths),
    }
}

type Period = (RangeInclusive<Date>, Option<Limit>);

/// In order. The schema has refused those that overlap or end before they start.
fn periods(spec: &BudgetSpec) -> Result<Vec<Period>, Invalid> {
    let periods = spec.periods.iter().enumerate().map(|(index, period)| {
        let field = format!("spec.periods[{index}]");
        let start = day(&period.start, format!("{field}.start"))?;
        Ok((
            start..=day(&period.end, format!("{field}.end"))?,
            period.limit,
        ))
    });
    let mut periods = periods.collect::<Result<Vec<_>, Invalid>>()?;
    periods.sort_by_key(|(days, _)| *days.start());
    Ok(periods)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use serde_json::{Value, json};

    use super::*;

    fn with_spec(name: &str, spec: Value) -> Budget {
        Budget::new(name, serde_json::from_value(spec).unwrap())
    }

    fn budget(name: &str, parent: Option<&str>, namespaces: &[&str]) -> Budget {
        with_spec(name, json!({"parent": parent, "namespaces": namespaces}))
    }

    #[test]
    fn the_zone_and_periods_are_inherited_and_limits_are_not() {
        let autumn =
            json!({"start": "2027-08-23", "end": "2027-12-17T00:00:00Z", "limit": {"cost": 5}});
        let spring = json!({"start": "2027-01-11", "end": "2027-05-14"});
        let budgets = [
            with_spec(
                "campus",
                json!({"timeZone": "Asia/Tokyo", "nodeGroups": ["a100"], "periods": [autumn, spring], "limit": {"cost": 0.29}}),
            ),
            with_spec("arts", json!({"parent": "campus"})),
            with_spec("a-course", json!({"parent": "arts", "maxGpus": 1.5})),
            with_spec(
                "abroad",
                json!({"parent": "arts", "timeZone": "Europe/Lisbon", "periods": [autumn]}),
            ),
        ];
        let tree = BudgetTree::of(&budgets);
        let [course, abroad, _, campus] = tree.usable().collect::<Vec<_>>()[..] else {
            panic!("{tree:?}");
        };
        let both = [
            date(2027, 1, 11)..=date(2027, 5, 14),
            date(2027, 8, 23)..=date(2027, 12, 17),
        ];
        assert_eq!(
            (course.zone.iana_name(), &course.periods[..]),
            (Some("Asia/Tokyo"), &both[..])
        );
        assert_eq!(
            (abroad.zone.iana_name(), &abroad.periods[..]),
            (Some("Europe/Lisbon"), &both[1..])
        );
        assert_eq!(
            (campus.limit.cost, course.limit.cost),
            (Some(290_000), None)
        );
        let in_autumn = |it: &planner::Budget| {
            it.period_at("2027-09-01T00:00Z".parse().unwrap())
                .limit
                .cost
        };
        assert_eq!([campus, course].map(in_autumn), [Some(5_000_000), None]);
        assert_eq!(course.node_groups, ["a100"]);
        assert_eq!(course.max_gpus, Some(1_500_000));
    }

    #[test]
    fn a_bad_date_stops_its_own_branch_only() {
        let grant = json!({"user": "ada", "gpuHours": 1, "date": "2027-02-29"});
        let budgets = [
            budget("campus", None, &[]),
            with_spec("arts", json!({"parent": "campus", "grants": [grant]})),
            budget("drawing", Some("arts"), &["studio"]),
            budget("physics", Some("campus"), &[]),
        ];
        let tree = BudgetTree::of(&budgets);
        let usable: Vec<_> = tree.usable().map(|budget| &budget.name).collect();
        assert_eq!(usable, ["campus", "physics"]);
        assert_eq!(
            tree.check("drawing").unwrap_err().message,
            "spec.parent: Budget \"arts\" is not ready. Its spec.grants[0].date: must be a date of the calendar, which 2027-02-29 is not."
        );
    }

    #[test]
    fn a_broken_chain_is_named() {
        let mut budgets = vec![
            budget("a", Some("b"), &[]),
            budget("b", Some("a"), &[]),
            budget("c", Some("level-9"), &[]),
            budget("level-0", None, &[]),
        ];
        budgets.extend((1..=8).map(|n| {
            budget(
                &format!("level-{n}"),
                Some(&format!("level-{}", n - 1)),
                &[],
            )
        }));
        let tree = BudgetTree::of(&budgets);
        let reason = |name| tree.check(name).err().map(|problem| problem.reason);
        assert_eq!(
            ["a", "c", "level-7", "level-8"].map(reason),
            [
                Some("ParentCycle"),
                Some("ParentNotFound"),
                None,
                Some("TooDeep")
            ]
        );
    }
}
