//! The classes that their budgets are not expected to pay for. Every page marks the same ones.

use std::{collections::BTreeMap, iter::successors};

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Budget, Commitments, Course, Period, WhenSpent};

use super::visit::Visit;

pub struct Funding<'a> {
    visit: &'a Visit<'a>,
    budgets: BTreeMap<&'a str, &'a Budget>,
    /// By budget, those of the courses that it or one below it pays for.
    commitments: BTreeMap<&'a str, Vec<&'a Commitments>>,
}

impl<'a> Funding<'a> {
    pub fn of(visit: &'a Visit<'a>) -> Self {
        let snapshot = &visit.seen.snapshot;
        let mut funding = Self {
            visit,
            budgets: snapshot.budgets.iter().map(|it| (&*it.name, it)).collect(),
            commitments: BTreeMap::new(),
        };
        for course in snapshot.courses.iter().filter(|it| !it.suspended) {
            for budget in funding.limits(course) {
                let all = funding.commitments.entry(&budget.name).or_default();
                all.extend(course.commitments.as_deref());
            }
        }
        funding
    }

    /// Why the course's class at `bell` may not be held. One that has begun is never cut off.
    pub fn refusal(&self, course: &Course, bell: Timestamp) -> Option<String> {
        let limits = self.limits(course).into_iter();
        (limits.filter(|_| self.visit.now < bell)).find_map(|it| self.refusal_by(it, bell))
    }

    fn limits(&self, course: &Course) -> Vec<&'a Budget> {
        let find = |name: &str| self.budgets.get(name).copied();
        let chain = successors(find(&course.budget), |it| find(it.parent.as_ref()?));
        (chain.filter(|it| it.when_spent != WhenSpent::Warn && it.has_limit())).collect()
    }

    fn refusal_by(&self, budget: &Budget, bell: Timestamp) -> Option<String> {
        let (report, period) = (
            self.visit.plan.budgets.get(&budget.name)?,
            budget.period_at(bell),
        );
        let why = if period.is_gap {
            "has no period that includes this day".into()
        } else if period != report.period {
            self.is_overbooked_by(budget, &period, bell)?
                .then_some(())?;
            "cannot pay for that period's classes up to this one".into()
        } else if report.is_spent {
            "is spent".into()
        } else {
            let day = report.runs_out.filter(|day| *day <= budget.day_of(bell))?;
            format!("is forecast to run out on {}", self.visit.day(day))
        };
        Some(format!("Budget {} {why}.", budget.name))
    }

    fn is_overbooked_by(&self, budget: &Budget, period: &Period, bell: Timestamp) -> Option<bool> {
        let from = budget.end_of(period.first_day()?.yesterday().ok()?)?;
        let starts = from..bell + SignedDuration::from_secs(1);
        let all = self.commitments.get(&*budget.name)?.iter();
        let charges = all.map(|it| {
            it.within(starts.clone())
                .for_budget(budget.parent.is_none())
        });
        Some(period.limit.is_passed_by(charges.sum()))
    }
}
