//! The figures of pools, courses and budgets, as the latest pass has them.

use schoolbell_crds::{
    calendar::CalendarState,
    convert::{as_number, price_as_number},
};
use schoolbell_planner::{
    AgentPhase, BudgetReport, CourseReport, CourseState, Name, Node, ObjectName, PoolReport,
    Trouble,
};

use super::sheet::{Labels, Sheet, seconds};
use crate::pass::Pass;

pub(super) fn describe(pass: &Pass, sheet: &mut Sheet) {
    pools(pass, sheet);
    node_groups(pass, sheet);
    courses(pass, sheet);
    budgets(pass, sheet);
}

fn with(mut labels: Labels, key: &'static str, value: &str) -> Labels {
    labels.push((key, value.to_owned()));
    labels
}

/// Two series of one family, told apart by the label `state`.
fn by_state(
    states: [(&'static str, impl Iterator<Item = (Labels, f64)>); 2],
) -> impl Iterator<Item = (Labels, f64)> {
    states.into_iter().flat_map(|(state, series)| {
        series.map(move |(labels, value)| (with(labels, "state", state), value))
    })
}

fn count(items: impl Iterator) -> f64 {
    items.fold(0.0, |count, _| count + 1.0)
}

fn pools(pass: &Pass, sheet: &mut Sheet) {
    let each = |figure: fn(&PoolReport) -> f64| {
        (pass.plan.pools.iter())
            .map(move |(name, it)| (vec![("pool", name.to_string())], figure(it)))
    };
    sheet.gauges(
        "pool_seats",
        "Seats that pods hold, and free seats on ready nodes",
        by_state([
            ("in_use", each(|pool| pool.seats_in_use.into())),
            ("ready", each(|pool| pool.seats_ready.into())),
        ]),
    );
    sheet.gauges(
        "pool_pods_waiting",
        "Pods that wait for a seat",
        each(|pool| pool.pods_waiting.into()),
    );
    sheet.gauges(
        "pool_cost_per_hour",
        "The price of the nodes that exist",
        each(|pool| price_as_number(pool.cost_per_hour)),
    );
    sheet.gauges(
        "pool_nodes_in_trouble",
        "Nodes that are planned around, other than those being removed",
        each(|pool| count((pool.troubles.values()).filter(|it| **it != Trouble::Leaving))),
    );
    let longest_switch = |pool: &Name| {
        let nodes = (pass.seen.snapshot.nodes.iter()).filter(|node| node.pool == *pool);
        let ages = nodes.filter_map(|node| Some(pass.at.duration_since(switching_since(node)?)));
        let longest = ages.max().unwrap_or_default();
        (vec![("pool", pool.to_string())], longest.as_secs_f64())
    };
    sheet.gauges(
        "pool_longest_switch_seconds",
        "The age of the oldest request to cut a node that is not yet met",
        pass.plan.pools.keys().map(longest_switch),
    );
}

fn switching_since(node: &Node) -> Option<jiff::Timestamp> {
    let request = node.request().filter(|_| !node.leaving)?;
    let is_met = node.agent.answers == Some(request.number)
        && matches!(node.agent.phase, AgentPhase::Open { .. });
    (!is_met).then_some(request.at)
}

fn node_groups(pass: &Pass, sheet: &mut Sheet) {
    let snapshot = &pass.seen.snapshot;
    let (mut nodes, mut out_of_stock) = (Vec::new(), Vec::new());
    for pool in &snapshot.pools {
        let report = pass.plan.pools.get(&pool.name);
        for group in &pool.groups {
            let labels = vec![
                ("pool", pool.name.to_string()),
                ("group", group.name.to_string()),
            ];
            let own = |node: &&Node| node.pool == pool.name && node.group == group.name;
            nodes.push((labels.clone(), count(snapshot.nodes.iter().filter(own))));
            let mut stockouts = report.iter().flat_map(|report| &report.stockouts);
            out_of_stock.push((labels, stockouts.any(|it| it.group == group.name).into()));
        }
    }
    sheet.gauges("pool_nodes", "Nodes that exist, and so are paid for", nodes);
    sheet.gauges(
        "pool_group_out_of_stock",
        "Whether a node was asked for, and was refused or has not come within provisionTimeout",
        out_of_stock,
    );
}

fn courses(pass: &Pass, sheet: &mut Sheet) {
    let labels = |name: &ObjectName| {
        vec![
            ("course_namespace", name.namespace.to_string()),
            ("course", name.name.to_string()),
        ]
    };
    let each = |figure: fn(&CourseReport) -> Option<f64>| {
        (pass
            .plan
            .courses
            .iter()
            .filter(|(name, _)| name.without_service().is_none()))
        .filter_map(move |(name, it)| Some((labels(name), figure(it)?)))
    };
    sheet.gauges(
        "course_seats",
        "The seats that the current or next class needs, and those that are ready or in use",
        by_state([
            ("booked", each(|course| Some(course.seats_wanted.into()))),
            ("ready", each(|course| Some(course.seats_ready.into()))),
        ]),
    );
    sheet.gauges(
        "course_short",
        "Whether the current or next class lacks seats, or is known to be going to",
        each(|course| Some((course.state == CourseState::Short).into())),
    );
    sheet.gauges(
        "course_next_start_timestamp_seconds",
        "The start of the current or next class",
        each(|course| Some(seconds(course.next.as_ref()?.start))),
    );
    sheet.gauges(
        "calendar_stale",
        "Whether the latest read of a course's calendar failed",
        pass.seen.courses.iter().filter_map(|course| {
            let state = course.calendar.as_ref()?.state;
            let failed = matches!(state, CalendarState::Stale | CalendarState::Unavailable);
            Some((labels(&course.name), failed.into()))
        }),
    );
}

fn budgets(pass: &Pass, sheet: &mut Sheet) {
    let (mut used, mut limits, mut spent, mut runs_out) = (vec![], vec![], vec![], vec![]);
    // Not every name in the plan, as a pod's label can put any there.
    for budget in &pass.seen.snapshot.budgets {
        let Some(report): Option<&BudgetReport> = pass.plan.budgets.get(&budget.name) else {
            continue;
        };
        let labels = vec![("budget", budget.name.to_string())];
        let (all, granted) = (report.used, report.granted);
        // A closed budget has no limit to near.
        let limit = Some(report.period.limit)
            .filter(|_| !report.period.is_gap)
            .unwrap_or_default();
        for (unit, counted, limit) in [
            ("gpu_hours", all.gpu.saturating_sub(granted.gpu), limit.gpu),
            ("cost", all.cost.saturating_sub(granted.cost), limit.cost),
        ] {
            let labels = with(labels.clone(), "unit", unit);
            used.push((labels.clone(), as_number(counted)));
            limits.extend(limit.map(|limit| (labels, as_number(limit))));
        }
        spent.push((labels.clone(), report.is_spent.into()));
        let day = (report.runs_out).and_then(|day| day.to_zoned(budget.zone.clone()).ok());
        runs_out.extend(day.map(|day| (labels, seconds(day.timestamp()))));
    }
    sheet.gauges(
        "budget_used",
        "What counts against a budget's limit in its current period",
        used,
    );
    sheet.gauges("budget_limit", "A budget's limit for each period", limits);
    sheet.gauges(
        "budget_spent",
        "Whether a limit is reached, or today is in none of a limited budget's periods",
        spent,
    );
    sheet.gauges(
        "budget_runs_out_timestamp_seconds",
        "The start of the day on which the forecast reaches a limit",
        runs_out,
    );
}
