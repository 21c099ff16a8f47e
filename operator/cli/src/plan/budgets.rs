//! What the term's classes are charged to each budget, against its limits.

use std::collections::BTreeMap;
use std::iter::successors;

use jiff::Timestamp;
use jiff::civil::Date;
use schoolbell_crds::convert::as_number;
use schoolbell_planner::{Amount, Bill, Budget, Money, Name, Snapshot, WhenSpent, bills};
use serde::Serialize;

use super::cost::Cost;

/// Its figures include those of the budgets below it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BudgetPreview {
    pub name: String,
    pub parent: Option<String>,
    pub gpu_hours: f64,
    pub cost: Cost,
    pub limit: Limit,
    /// Those in which it has classes.
    pub periods: Vec<PeriodPreview>,
    /// It cannot pay, and would then keep classes from being booked.
    pub blocks: bool,
}

/// For each period that has none of its own.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    pub gpu_hours: Option<f64>,
    pub cost: Option<f64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PeriodPreview {
    pub start: Option<Date>,
    pub end: Option<Date>,
    pub gpu_hours: f64,
    pub cost: Cost,
    pub limit: Limit,
    /// Why the budget cannot pay for it.
    pub problem: Option<String>,
}

impl From<schoolbell_planner::Limit> for Limit {
    fn from(limit: schoolbell_planner::Limit) -> Self {
        Self {
            gpu_hours: limit.gpu.map(as_number),
            cost: limit.cost.map(as_number),
        }
    }
}

fn hours(amount: Amount) -> f64 {
    (as_number(amount.gpu) * 100.0).round() / 100.0
}

/// By name, each budget that a course of `snapshot` charges to, and those above them.
pub fn preview(snapshot: &Snapshot) -> Vec<BudgetPreview> {
    let known: BTreeMap<_, _> = snapshot.budgets.iter().map(|it| (&it.name, it)).collect();
    let preview = |(name, bills): (Name, Vec<Bill>)| match known.get(&name) {
        Some(budget) => BudgetPreview::of(budget, &bills),
        None => BudgetPreview::of(&Budget::unlimited(name), &bills),
    };
    bills(snapshot, Timestamp::MIN..Timestamp::MAX)
        .into_iter()
        .map(preview)
        .collect()
}

/// A warning if a pool costs more than the limit of the one top budget that all its `payers` are under, though that can pay.
pub fn unbounded(
    budgets: &[BudgetPreview],
    payers: &[&str],
    (pool, cost): (&str, Cost),
) -> Option<String> {
    let named = |name: &str| budgets.iter().find(|it| it.name == name);
    let top_of = |name| successors(named(name), |it| named(it.parent.as_ref()?)).last();
    let top = top_of(payers.first()?)?;
    let is_only = payers
        .iter()
        .all(|it| top_of(it).is_some_and(|it| it.name == top.name));
    let limit: f64 = top
        .periods
        .iter()
        .map(|it| it.limit.cost)
        .sum::<Option<_>>()?;
    (is_only && top.problems().next().is_none() && cost.number() > limit).then(|| {
        format!(
            "GpuPool {pool} costs {:.2}, which is more than the limit of {limit} on Budget \"{}\"; no budget pays for the idle time of its fixed fleet or minNodes",
            cost.number(), top.name
        )
    })
}

impl BudgetPreview {
    fn of(budget: &Budget, bills: &[Bill]) -> Self {
        let period = |bill: &Bill| PeriodPreview {
            start: bill.period.first_day(),
            end: bill.period.last_day(),
            gpu_hours: hours(bill.amount),
            cost: Cost(Money(bill.amount.cost)),
            limit: bill.period.limit.into(),
            problem: (!bill.fits()).then(|| format!("{} {}", bill.refusal(budget), bill.total())),
        };
        let total: Amount = bills.iter().map(|bill| bill.amount).sum();
        Self {
            name: budget.name.to_string(),
            parent: budget.parent.as_deref().map(String::from),
            gpu_hours: hours(total),
            cost: Cost(Money(total.cost)),
            limit: budget.limit.into(),
            periods: bills.iter().map(period).collect(),
            blocks: budget.when_spent == WhenSpent::Block && bills.iter().any(|bill| !bill.fits()),
        }
    }

    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.periods
            .iter()
            .filter_map(|period| period.problem.as_ref())
    }
}
