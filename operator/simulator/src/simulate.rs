//! Plays one scenario under one policy.

use crate::{Error, Log, Policy, Scenario, baseline, floor, operator, workload::Workload};

/// The same scenario and policy always give the same log.
pub fn simulate(scenario: &Scenario, policy: Policy) -> Result<Log, Error> {
    scenario.check()?;
    let workload = Workload::of(scenario)?;
    let mut log = match policy {
        Policy::Schoolbell => operator::run(scenario, &workload)?,
        Policy::AlwaysOn => baseline::always_on(scenario, &workload),
        Policy::Reactive => baseline::reactive(scenario, &workload),
        Policy::Cron => baseline::cron(scenario, &workload),
    };
    log.floor = floor::node_seconds(scenario, &workload);
    Ok(log)
}
