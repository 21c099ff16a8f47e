//! The classes and deadlines that their budgets are not expected to pay for. Every page marks the same ones.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Amount, Budget, Charge, Commitments, Course, WhenSpent};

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

    /// Why the course's class, or the rush before its deadline, that begins at `bell` is not paid for. One that has begun is never cut off.
    pub fn refusal(&self, course: &Course, bell: Timestamp) -> Option<String> {
        let limits = self.limits(course).into_iter();
        (limits.filter(|_| self.visit.now < bell)).find_map(|it| self.refusal_by(it, bell))
    }

    fn limits(&self, course: &Course) -> Vec<&'a Budget> {
        let chain = Budget::chain(&course.budget, |name| self.budgets.get(name).copied());
        (chain.filter(|it| it.when_spent != WhenSpent::Warn && it.has_limit())).collect()
    }

    /// Other work cannot take what is set aside, so only what is used and booked counts.
    fn refusal_by(&self, budget: &Budget, bell: Timestamp) -> Option<String> {
        let (report, period) = (
            self.visit.plan.budgets.get(&budget.name)?,
            budget.period_at(bell),
        );
        let is_current = period == report.period;
        let used = if is_current {
            report.used - report.granted
        } else {
            Amount::default()
        };
        let eve = period
            .first_day()
            .and_then(|it| budget.end_of(it.yesterday().ok()?));
        let is_passed_before = |end: Timestamp| {
            let all = self.commitments.get(&*budget.name).into_iter().flatten();
            let charges = all.map(|it| it.rest(eve.unwrap_or(Timestamp::MIN)..end, self.visit.now));
            let booked = charges.sum::<Charge>().for_budget(budget.parent.is_none());
            period.limit.is_passed_by(used + booked)
        };
        let why = match () {
            () if period.is_gap => "has no period that includes this day",
            () if is_current && report.is_spent => "is spent",
            () if is_passed_before(bell) => "will have run out by then",
            () if is_passed_before(bell + SignedDuration::from_secs(1)) => {
                "can pay for only part of this"
            }
            () => return None,
        };
        Some(format!("Budget {} {why}.", budget.name))
    }
}
