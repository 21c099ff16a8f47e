//! The ledger against the cloud's bill, against limits, and against what classes were committed at.

use jiff::Timestamp;
use schoolbell_planner::{
    Amount, Commitments, NodeGroup, Scaling, WhenSpent,
    ledger::{Account, Line, Tally},
};
use schoolbell_simulator::{Error, Log, NodeLife, Scenario, simulate_in_full};

use super::{Fault, campus::Campus, draw, for_so_many, setting};
use crate::world::minutes;

fn charged(log: &Log, scenario: &Scenario, counts: impl Fn(&Line) -> bool) -> Amount {
    let range = scenario.range.start.as_second()..scenario.range.end.as_second();
    let lines = log.ledger.iter().filter(|it| counts(it));
    lines.map(|it| it.used_in(&range)).sum::<Tally>().amount()
}

fn billed(log: &Log, counts: impl Fn(&NodeLife) -> bool) -> u64 {
    let price = |it: &NodeLife| Amount {
        gpu: 0,
        cost: it.price_per_hour.0,
    };
    let nodes = log.nodes.iter().filter(|it| counts(it));
    let all: Tally = nodes
        .map(|it| Tally::of(price(it), it.released - it.requested))
        .sum();
    all.amount().cost
}

fn is_under(top: &str, budget: &str, scenario: &Scenario) -> bool {
    let mut budgets = scenario.budgets.iter();
    budget == top || budgets.any(|it| it.name == budget && it.parent.as_deref() == Some(top))
}

fn play(scenario: &Scenario) -> Result<Option<Log>, Fault> {
    match simulate_in_full(scenario) {
        Err(Error::Refused(_)) => Ok(None),
        outcome => outcome
            .map(Some)
            .map_err(|it| ("Broken".into(), it.to_string())),
    }
}

fn check(holds: bool, kind: &str, figures: [u64; 2]) -> Result<(), Fault> {
    let details = || format!("{} against {} millionths", figures[0], figures[1]);
    holds.then_some(()).ok_or_else(|| (kind.into(), details()))
}

fn accounts_for_the_bill(campus: &Campus) -> Result<(), Fault> {
    let scenario = &campus.scenario();
    let Some(log) = &play(scenario)? else {
        return Ok(());
    };
    let pool = &scenario.pools[0];
    let rented = || {
        pool.groups
            .iter()
            .filter(|it| it.scaling == Scaling::Placeholder)
    };
    let is_rented = |node: &NodeLife| rented().any(|it| it.name == node.group);
    let (bill, owned) = (billed(log, is_rented), billed(log, |it| !is_rented(it)));
    let all = charged(log, scenario, |_| true).cost;
    check(
        all.abs_diff(bill + owned) <= bill / 100 + 1,
        "LedgerIsNotTheBill",
        [all - owned.min(all), bill],
    )?;
    let nobodys = charged(log, scenario, |it| it.account.budget.is_empty()).cost;
    check(
        nobodys <= owned + bill / 100,
        "IdleTimeIsNobodys",
        [nobodys, owned],
    )?;

    let rate = |it: &NodeGroup| Amount {
        gpu: u64::from(it.shape.as_ref().unwrap().gpus.count) * Amount::ONE,
        cost: it.price_per_hour.0,
    };
    let tail = rented()
        .map(|it| rate(it).over(pool.tail(it)))
        .max_by_key(|it| it.cost);
    // Work on an owned node is stopped only once the limit is reached, and is no part of the cloud's bill.
    let fleet = pool.groups.iter().filter(|it| it.scaling == Scaling::Fixed);
    let warned =
        fleet.map(|it| (rate(it) * it.max_nodes).over(pool.reclaim.notebook_warning + minutes(2)));
    let leeway = tail.unwrap_or_default() + warned.sum();
    let commitments = scenario.commitments();
    let tops = scenario.budgets.iter().filter(|it| it.parent.is_none());
    for top in tops.filter(|it| it.when_spent == WhenSpent::Block) {
        let is_own = |budget: &str| is_under(&top.name, budget, scenario);
        let courses = scenario.courses.iter().filter(|it| is_own(&it.budget));
        let classes: Amount = courses.map(|it| whole(&commitments[&it.name])).sum();
        let limit = top.period_at(scenario.range.start).limit;
        let passes = |it: Amount, leeway: Amount| {
            limit.cost.is_some_and(|most| it.cost > most + leeway.cost)
                || limit.gpu.is_some_and(|most| it.gpu > most + leeway.gpu)
        };
        let none = Amount::default();
        if passes(classes, none) {
            // Classes that have begun may take it further, but they leave nothing for other work.
            let is_other = |it: &Account| it.kind.has_user() && it.class.is_outside();
            let other = charged(log, scenario, |it| {
                is_own(&it.account.budget) && is_other(&it.account)
            });
            check(
                !passes(other, leeway),
                "OverbookedAndSpentElsewhere",
                [other.cost, other.gpu],
            )?;
        } else {
            // A class that is kept from the nodes that it was priced on is held all the same.
            let is_class = |it: &Line| is_own(&it.account.budget) && !it.account.class.is_outside();
            let dearer = charged(log, scenario, is_class) - classes;
            let used = charged(log, scenario, |it| is_own(&it.account.budget)) - dearer;
            check(
                !passes(used, leeway),
                "LimitIsPassed",
                [used.cost, used.gpu],
            )?;
        }
    }
    Ok(())
}

fn whole(commitments: &Commitments) -> Amount {
    commitments
        .within(Timestamp::MIN..Timestamp::MAX)
        .for_budget(true)
}

/// What its classes are committed at, and what they are then charged.
fn commitment_and_charge(mut campus: Campus) -> [u64; 2] {
    // Unnamed sections with one bell are committed as if the longest had a student on every node.
    (campus.courses.iter_mut()).for_each(|it| it.names_sections = true);
    let scenario = &campus.scenario();
    let Some(log) = &play(scenario).unwrap() else {
        return [0, 0];
    };
    let committed = scenario.commitments().values().map(whole).sum::<Amount>();
    let used = charged(log, scenario, |it| !it.account.budget.is_empty());
    [committed.cost, used.cost]
}

#[test]
fn the_ledger_is_the_clouds_bill_and_a_limit_bounds_it() {
    for_so_many(100, draw::funded, accounts_for_the_bill);
}

/// A term here is 20 days, each with a timetable and a pool of its own.
#[test]
fn a_term_costs_what_it_was_committed_at() {
    let seeds: Vec<u64> = (0..setting("CAMPUSES", 300)).collect();
    for term in seeds.chunks(20) {
        let days: Vec<_> = term
            .iter()
            .map(|it| commitment_and_charge(draw::timetable(*it)))
            .collect();
        let [committed, used] = [0, 1].map(|it| days.iter().map(|day| day[it]).sum::<u64>());
        assert!(
            committed.abs_diff(used) * 100 < used * 3,
            "from seed {}: {committed} against {used}",
            term[0]
        );
    }
}
