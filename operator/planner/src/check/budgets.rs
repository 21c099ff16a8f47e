//! Work outside class starts only on what its budgets have left, and at its node's price.

use std::collections::BTreeMap;

use super::{
    Found, Rule,
    facts::{Facts, NodeFacts, windows},
};
use crate::model::{Admission, Amount, Budget, Grant, Pod, WhenSpent};

pub fn check(facts: &Facts, found: &mut Found) {
    let mut contracts: BTreeMap<&str, (&Budget, Amount)> = BTreeMap::new();
    for on in facts.nodes.values() {
        for (pod, admission) in &on.admitted {
            let terms = &admission.terms;
            let is_right = terms.budget == pod.work.budget && is_priced_right(on, pod, admission);
            found.when(!is_right, Rule::ChargedWrong, &pod.id.name);
            let over_seats = is_over_seats(pod, facts);
            found.when(over_seats, Rule::BudgetOverdrawn, &pod.id.name);
            if may_be_in_class(pod, on, facts) {
                continue;
            }
            let above: Vec<&Budget> = above(&terms.budget, facts).collect();
            let grant = terms.grant.as_ref();
            let giver = above.iter().position(|it| grant == Some(&it.name));
            let is_own = |grant: &Grant| grant.user == pod.work.user;
            let has_grant = |index: usize| {
                let is_given = facts
                    .snapshot
                    .grants
                    .iter()
                    .any(|it| it.user == pod.work.user);
                above[index].grants.iter().any(is_own)
                    || (is_given && above[index].grantable.is_some())
            };
            let invented = terms.grant.is_some() && !giver.is_some_and(has_grant);
            found.when(invented, Rule::ChargedWrong, &pod.id.name);
            let payers = above.into_iter().skip(giver.map_or(0, |index| index + 1));
            for budget in payers.filter(|it| it.when_spent == WhenSpent::Block) {
                let (_, sum) = contracts
                    .entry(&budget.name)
                    .or_insert((budget, Amount::default()));
                *sum += terms.rate.over(terms.contract);
            }
        }
    }
    for (name, (budget, new)) in contracts {
        let used = used_by(name, facts);
        let pods = facts.snapshot.pods.iter();
        let sitting = pods.filter(|pod| pod.course.is_none() && pod.gone_by.is_none());
        let owed = sitting
            .filter(|pod| is_below(pod, name, facts))
            .filter_map(|pod| {
                let seat = pod.seat().filter(|seat| seat.terms.grant.is_none())?;
                let ends = seat.started? + seat.terms.contract;
                Some(seat.terms.rate.over(ends.duration_since(facts.now)))
            });
        let all = used + new + owed.sum();
        let period = budget.period_at(facts.now);
        let over = |limit: Option<u64>, used, all| {
            limit.is_some_and(|limit| period.is_gap || used >= limit || all > limit)
        };
        let overdrawn = over(period.limit.gpu, used.gpu, all.gpu)
            || over(period.limit.cost, used.cost, all.cost);
        found.when(overdrawn, Rule::BudgetOverdrawn, name);
    }
}

/// What its limit counts.
pub fn used_by(budget: &str, facts: &Facts) -> Amount {
    let usages = [&*facts.snapshot.written, &facts.snapshot.unwritten];
    let spent = usages.iter().filter_map(|usage| usage.spent.get(budget));
    spent.map(|spent| spent.total - spent.granted).sum()
}

/// The budget and each one above it.
pub fn above<'a>(name: &str, facts: &Facts<'a>) -> impl Iterator<Item = &'a Budget> + use<'a> {
    let budgets = &facts.snapshot.budgets;
    Budget::chain(name, |name| budgets.iter().find(|it| it.name == name))
}

fn is_below(pod: &Pod, budget: &str, facts: &Facts) -> bool {
    above(&pod.work.budget, facts).any(|it| it.name == budget)
}

fn may_be_in_class(pod: &Pod, on: &NodeFacts, facts: &Facts) -> bool {
    facts.course_of(pod).is_some_and(|course| {
        let mut all = windows(course).iter();
        all.any(|window| {
            window.takes(pod.section.as_deref())
                && (on.pool.warm_from(course, window)..window.end).contains(&facts.now)
        })
    })
}

fn is_priced_right(on: &NodeFacts, pod: &Pod, admission: &Admission) -> bool {
    let price = u128::from(on.group.price_per_hour.0) * u128::from(pod.gpus);
    let expected = price.checked_div(on.node.advertised.into());
    expected == Some(admission.terms.rate.cost.into())
}

fn is_over_seats(pod: &Pod, facts: &Facts) -> bool {
    !pod.work.may_pass_user_seats()
        && above(&pod.work.budget, facts).any(|budget| {
            budget.per_user.seats.is_some_and(|limit| {
                let admitted = facts.nodes.values().flat_map(|on| &on.admitted);
                let pods = facts.snapshot.pods.iter();
                let seated = pods.filter(|it| {
                    it.seat().is_some() && !facts.snapshot.is_lost(it, |at| at <= facts.now)
                });
                let own = (seated.chain(admitted.map(|(other, _)| *other))).filter(|other| {
                    other.work.user == pod.work.user
                        && !other.work.is_service
                        && is_below(other, &budget.name, facts)
                });
                own.map(|other| other.gpus).sum::<u32>() > limit
            })
        })
}
