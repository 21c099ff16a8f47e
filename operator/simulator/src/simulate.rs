//! Plays one scenario under one policy.

use crate::{Error, Log, Policy, Scenario, baseline, floor, operator, workload::Workload};

/// The same scenario and policy always give the same log.
pub fn simulate(scenario: &Scenario, policy: Policy) -> Result<Log, Error> {
    play(scenario, policy, true)
}

/// As [`simulate`] with [`Policy::Schoolbell`], but with a plan for each second in which a student
/// comes, with what limits commit always in view, and with the ledger in its log. It is slower, and is for tests.
pub fn simulate_in_full(scenario: &Scenario) -> Result<Log, Error> {
    play(scenario, Policy::Schoolbell, false)
}

fn play(scenario: &Scenario, policy: Policy, takes_shortcuts: bool) -> Result<Log, Error> {
    scenario.check()?;
    let workload = Workload::of(scenario)?;
    let mut log = match policy {
        Policy::Schoolbell => operator::run(scenario, &workload, takes_shortcuts)?,
        Policy::AlwaysOn => baseline::always_on(scenario, &workload),
        Policy::Reactive => baseline::reactive(scenario, &workload),
        Policy::Cron => baseline::cron(scenario, &workload),
    };
    log.floor = floor::node_seconds(scenario, &workload);
    Ok(log)
}
