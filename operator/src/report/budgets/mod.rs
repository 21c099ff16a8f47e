//! When the status of each Budget is written.

mod status;

use std::collections::HashSet;

use jiff::Timestamp;
use kube::ResourceExt;
use schoolbell_crds::budget_status::{BudgetStatus, Standing};
use schoolbell_planner::Plan;
use tokio::time::Instant;

use super::{
    debounce::StalledDebounce,
    funding::Funding,
    outlet::{Outlet, WRITES_AT_A_TIME, Write, pause_for_figures},
};
use crate::observe::{Seen, is_deleted};

/// The forecast and the standings move with the clock alone. Less than this is not worth a write.
const DRIFT_PERCENT: f64 = 1.0;

/// New figures are written in rounds, so that a parent's are as fresh as its children's.
#[derive(Default)]
pub(super) struct Throttle {
    next_round: Option<Instant>,
    /// In a round that takes several reports.
    written: HashSet<String>,
}

impl Throttle {
    /// The writes that are due, and when the next will be.
    pub fn writes<'a>(
        &mut self,
        outlet: &'a Outlet,
        plan: &Plan,
        seen: &'a Seen,
        funding: &Funding<'_>,
        debounce: &mut StalledDebounce,
        now: Timestamp,
    ) -> (Vec<Write<'a>>, Option<Instant>) {
        let instant = Instant::now();
        self.next_round.take_if(|it| *it <= instant);
        let tree = &seen.budgets.tree;
        // While anything runs, the figures differ at every pass.
        let pause = pause_for_figures(seen.budgets.objects.len());
        let (mut writes, mut is_any_waiting) = (Vec::new(), false);
        for object in seen
            .budgets
            .objects
            .iter()
            .filter(|it| !is_deleted(it.as_ref()))
        {
            let name = object.name_any();
            let before = object.status.clone().unwrap_or_default();
            let generation = object.metadata.generation;
            let refused_edit = seen.budgets.refused_edits.get(&name);
            let (mut status, notes) = match (
                tree.get(&name),
                plan.budgets.get(name.as_str()),
                refused_edit,
            ) {
                (Some(Err(problem)), ..) | (.., Some(problem)) => {
                    status::of_broken(problem, &before, generation, now)
                }
                (Some(Ok(budget)), Some(report), None) => {
                    let unfunded = funding.about_budget(&name);
                    status::of_usable(budget, report, unfunded, &before, generation, now)
                }
                _ => continue,
            };
            let is_in_force = tree.check(&name).is_ok();
            status.last_valid_spec =
                is_in_force.then(|| serde_json::json!(object.spec).to_string());
            if debounce.hold_back(object.as_ref(), &before.conditions, &status.conditions) {
                continue;
            }
            let is_news = is_news(&before, &status);
            if !is_news && !has_new_figures(&before, &status) {
                continue;
            }
            if !is_news && (self.next_round.is_some() || self.written.contains(&name)) {
                is_any_waiting = true;
            } else if writes.len() < WRITES_AT_A_TIME {
                self.written
                    .extend(self.next_round.is_none().then_some(name));
                let (api, store) = (outlet.writer.cluster(), &outlet.cache.budgets);
                writes.push(outlet.status(api, store, object, &status, notes));
            }
        }
        if !self.written.is_empty() && writes.len() < WRITES_AT_A_TIME {
            self.written.clear();
            self.next_round = Some(instant + pause);
        }
        (writes, self.next_round.filter(|_| is_any_waiting))
    }
}

/// Whether anything but a figure has changed.
fn is_news(before: &BudgetStatus, after: &BudgetStatus) -> bool {
    let gist = |status: &BudgetStatus| {
        let reasons: Vec<_> = status
            .conditions
            .iter()
            .map(|it| it.reason.clone())
            .collect();
        (
            status.observed_generation,
            status.period.clone(),
            status.warned_at_percent,
            reasons,
        )
    };
    gist(before) != gist(after)
}

fn has_new_figures(before: &BudgetStatus, after: &BudgetStatus) -> bool {
    let steady = |status: &BudgetStatus| BudgetStatus {
        forecast: None,
        standings: (status.standings.iter())
            .map(|it| Standing {
                used_percent: 0.0,
                ..it.clone()
            })
            .collect(),
        ..status.clone()
    };
    let [old, new] = [before, after].map(|status| status.forecast.unwrap_or_default());
    let mut forecasts = [(old.gpu_hours, new.gpu_hours), (old.cost, new.cost)].into_iter();
    let mut standings = before.standings.iter().zip(&after.standings);
    steady(before) != steady(after)
        || forecasts.any(|(old, new)| (new - old).abs() > old * DRIFT_PERCENT / 100.0)
        || standings.any(|(old, new)| (new.used_percent - old.used_percent).abs() > DRIFT_PERCENT)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_clock_alone_causes_a_write_only_once_it_shows() {
        let status = |used: f64, forecast: f64, recent: f64| -> BudgetStatus {
            serde_json::from_value(json!({
                "used": {"gpuHours": used, "cost": 0},
                "forecast": {"gpuHours": forecast, "cost": 0},
                "standings": [{"pool": "teaching", "sharePercent": 75, "usedPercent": recent}],
            }))
            .unwrap()
        };
        let before = status(10.0, 200.0, 70.0);
        let later = [
            (10.0, 198.5, 69.2),
            (10.0, 197.5, 70.0),
            (10.0, 200.0, 68.5),
            (10.0001, 200.0, 70.0),
        ];
        let written = later.map(|(used, forecast, recent)| {
            has_new_figures(&before, &status(used, forecast, recent))
        });
        assert_eq!(written, [false, true, true, true]);
    }
}
