//! What each budget was owed by its share, and what it got.

use std::collections::{BTreeMap, BTreeSet};

use schoolbell_planner::{Amount, Pool};
use serde::Serialize;

use super::sums::{gpus_held, ratio, whole_hours};
use crate::{HOUR, Log, Run, Scenario, Seconds, level::Level, scenario::shape};

/// GPU-hours.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hours {
    pub hours_owed: f64,
    /// Counting no more for a budget than it was owed, so that one's gain hides no other's loss.
    pub hours_delivered: f64,
    pub hours_received: f64,
    pub delivered_of_owed: Option<f64>,
}

/// Of the work charged to the budget itself.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BudgetHours {
    pub name: String,
    pub allocated_gpus: f64,
    #[serde(flatten)]
    pub hours: Hours,
}

/// By budget and pool.
pub(super) struct Shares<'a>(BTreeMap<(&'a str, &'a str), Account>);

struct Account {
    /// Millionths of a GPU.
    allocation: i128,
    lookback: Seconds,
    held: Level,
    owed: i128,
    received: i128,
}

impl<'a> Shares<'a> {
    pub fn of(scenario: &'a Scenario, log: &'a Log) -> Self {
        let mut accounts = BTreeMap::new();
        for pool in &scenario.pools {
            let mut by_budget: BTreeMap<&str, Vec<&Run>> = BTreeMap::new();
            for run in log.runs.iter().filter(|run| run.pool == pool.name) {
                by_budget.entry(&run.budget).or_default().push(run);
            }
            let tree = Tree::of(scenario, by_budget.keys().copied().collect());
            for (budget, runs) in by_budget {
                let allocation = tree.part_of(capacity(scenario, pool), budget);
                let account = Account::of(&runs, allocation, pool, scenario.length());
                accounts.insert((budget, pool.name.as_str()), account);
            }
        }
        Self(accounts)
    }

    /// Whether, when the run arrived, its budget had used less than its allocation over as much of
    /// the lookback window as had been simulated. Having used nothing counts too.
    pub fn is_under_share(&self, run: &Run) -> bool {
        let account = &self.0[&(run.budget.as_str(), run.pool.as_str())];
        let window = (run.arrival - account.lookback).max(0)..run.arrival;
        let used = account.held.area(&window);
        used == 0 || used < account.allocation * i128::from(window.end - window.start)
    }

    pub fn hours(&self) -> (Hours, Vec<BudgetHours>) {
        let accounts: Vec<_> = self
            .0
            .iter()
            .map(|((budget, _), it)| (*budget, it))
            .collect();
        let of_budget = |pools: &[(&str, &Account)]| BudgetHours {
            name: pools[0].0.to_owned(),
            allocated_gpus: whole_hours(
                pools
                    .iter()
                    .map(|(_, it)| it.allocation * i128::from(HOUR))
                    .sum(),
            ),
            hours: Hours::of(pools),
        };
        let budgets = accounts.chunk_by(|a, b| a.0 == b.0).map(of_budget);
        (Hours::of(&accounts), budgets.collect())
    }
}

impl Hours {
    fn of(accounts: &[(&str, &Account)]) -> Self {
        let sum = |figure: fn(&Account) -> i128| accounts.iter().map(|(_, it)| figure(it)).sum();
        let (owed, delivered) = (sum(|it| it.owed), sum(|it| it.received.min(it.owed)));
        Self {
            hours_owed: whole_hours(owed),
            hours_delivered: whole_hours(delivered),
            hours_received: whole_hours(sum(|it| it.received)),
            delivered_of_owed: ratio(delivered, owed),
        }
    }
}

impl Account {
    fn of(runs: &[&Run], allocation: i128, pool: &Pool, end: Seconds) -> Self {
        let held = gpus_held(runs.iter().copied());
        let waiting = Level::of(runs.iter().map(|run| (run.waited.clone(), run.gpus)));
        let owed_in = |hour: Seconds| {
            let span = hour * HOUR..end.min((hour + 1) * HOUR);
            (held.area(&span) + waiting.area(&span))
                .min(allocation * i128::from(span.end - span.start))
        };
        Self {
            allocation,
            lookback: pool.lookback.as_secs(),
            owed: (0..=end / HOUR).map(owed_in).sum(),
            received: held.area(&(0..end)),
            held,
        }
    }
}

/// Millionths of a GPU that the pool can have at one time.
fn capacity(scenario: &Scenario, pool: &Pool) -> i128 {
    let gpus = |group| {
        i128::from(scenario.conditions.most_nodes(group)) * i128::from(shape(group).gpus.count)
    };
    pool.groups.iter().map(gpus).sum::<i128>() * i128::from(Amount::ONE)
}

/// The budgets that have work in a pool, and those above them.
struct Tree<'a> {
    scenario: &'a Scenario,
    /// By parent, with `None` for the root.
    shares_below: BTreeMap<Option<&'a str>, i128>,
}

/// A budget's parent, and its share there.
type Link<'a> = (Option<&'a str>, i128);

impl<'a> Tree<'a> {
    fn of(scenario: &'a Scenario, charged: BTreeSet<&'a str>) -> Self {
        let mut tree = Self {
            scenario,
            shares_below: BTreeMap::new(),
        };
        let mut links = BTreeMap::new();
        for budget in charged {
            // Beside any budgets below it, a budget's own work has a share of 1.
            tree.shares_below.insert(Some(budget), 1);
            links.extend(tree.upwards(budget));
        }
        for (parent, share) in links.into_values() {
            *tree.shares_below.entry(parent).or_default() += share;
        }
        tree
    }

    fn upwards(&self, budget: &'a str) -> Vec<(&'a str, Link<'a>)> {
        let budgets = &self.scenario.budgets;
        let link = |name: &'a str| {
            let known = budgets.iter().find(|it| it.name == name);
            (
                name,
                known.map_or((None, 1), |it| (it.parent.as_deref(), it.share.into())),
            )
        };
        let chain = std::iter::successors(Some(link(budget)), |(_, (parent, _))| parent.map(link));
        chain.take(budgets.len() + 1).collect()
    }

    fn part_of(&self, whole: i128, budget: &'a str) -> i128 {
        let links = self.upwards(budget).into_iter().rev().map(|(_, link)| link);
        (links.chain([(Some(budget), 1)])).fold(whole, |part, (parent, share)| {
            part * share / self.shares_below[&parent].max(1)
        })
    }
}
