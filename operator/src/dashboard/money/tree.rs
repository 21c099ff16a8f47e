//! The budgets, each below its parent.

use std::sync::Arc;

use kube::ResourceExt;
use maud::{Markup, html};
use schoolbell_crds::{
    Budget,
    budget_status::{BudgetState, BudgetStatus, Figures, Limited},
    convert::MAX_DEPTH,
};

use crate::dashboard::{
    parts::{
        self,
        Column::{Figure, Text},
        Mood, badge,
    },
    visit::Visit,
    words,
};

pub fn section(visit: &Visit<'_>, top: Option<&str>) -> Markup {
    let all: Vec<&Budget> = visit.seen.budgets.objects.iter().map(Arc::as_ref).collect();
    // One whose chain of parents is broken is shown at the top, with its problem.
    let is_sound = |it: &Budget| visit.seen.budgets.tree.check(&it.name_any()).is_ok();
    let is_top = |it: &&&Budget| {
        top.map_or_else(
            || it.spec.parent.is_none() || !is_sound(it),
            |top| it.name_any() == top,
        )
    };
    let sound: Vec<&Budget> = all.iter().copied().filter(|it| is_sound(it)).collect();
    let mut rows = Vec::new();
    for budget in all.iter().filter(is_top) {
        add_rows(visit, (0, budget), &sound, &mut rows);
    }
    let columns = [
        Text("Budget"),
        Text("State"),
        Figure("Used"),
        Figure("Booked for classes"),
        Figure("Left"),
        Figure("Forecast"),
        Figure("Limit"),
    ];
    html! {
        h2 { "Budgets" }
        @if let Some(name) = top.filter(|_| rows.is_empty()) {
            p.note { "No Budget is named " code { (name) } ", so what is charged to it has no limit." }
        } @else if rows.is_empty() {
            (parts::empty("There is no budget, so nothing is limited.", html! { "The platform team applies a " code { "Budget" } " to set limits and shares. Until then, work is charged to " code { "default" } "." }))
        } @else {
            p.note { "Cost and GPU-hours in each budget's current period, with the budgets below it. A top budget also pays for idle nodes. What is left is the limit, less what is used and booked. What grants paid does not count. The forecast adds work outside class at its recent pace. These figures are those of kubectl, and can be some seconds behind the spend below." }
            (parts::table("budgets", columns, rows))
        }
    }
}

fn add_rows(
    visit: &Visit<'_>,
    (depth, budget): (usize, &Budget),
    sound: &[&Budget],
    rows: &mut Vec<[Markup; 7]>,
) {
    rows.push(row(visit, depth, budget));
    let is_child = |it: &&Budget| it.spec.parent == budget.metadata.name && depth < MAX_DEPTH;
    let children: Vec<_> = sound.iter().copied().filter(is_child).collect();
    for child in &children {
        add_rows(visit, (depth + 1, child), sound, rows);
    }
    rows.extend(own_row(visit, depth + 1, budget, &children));
}

/// What its children leave unexplained, so that the rows add up. With other periods they cannot.
fn own_row(
    visit: &Visit<'_>,
    depth: usize,
    budget: &Budget,
    children: &[&Budget],
) -> Option<[Markup; 7]> {
    let whole = budget.status.as_ref().filter(|_| !children.is_empty())?;
    let parts =
        (children.iter()).map(|it| it.status.as_ref().filter(|it| it.period == whole.period));
    let parts: Vec<&BudgetStatus> = parts.collect::<Option<_>>()?;
    let rest = |column: fn(&BudgetStatus) -> Option<Figures>| {
        let less = |unit: fn(Figures) -> f64| {
            let cents = |it: &BudgetStatus| (column(it).map_or(0.0, unit) * 100.0).round();
            (cents(whole) - parts.iter().map(|it| cents(it)).sum::<f64>()).max(0.0) / 100.0
        };
        Figures {
            cost: less(|it| it.cost),
            gpu_hours: less(|it| it.gpu_hours),
        }
    };
    let rests = [
        rest(|it| it.used),
        rest(|it| it.committed),
        rest(|it| it.forecast),
    ];
    rests.iter().find(|it| it.cost + it.gpu_hours > 0.0)?;
    let [used, booked, forecast] = rests.map(|it| both(visit, Some(it)));
    let name = html! {
        div.branch style=(format!("--depth:{depth}")) {
            (budget.name_any()) " itself" @if budget.spec.parent.is_none() { ", and idle nodes" }
        }
    };
    Some([name, html! {}, used, booked, html! {}, forecast, html! {}])
}

fn both(visit: &Visit<'_>, figures: Option<Figures>) -> Markup {
    html! {
        @if let Some(it) = figures { (visit.money(it.cost)) " " small.below { (words::number(it.gpu_hours)) " GPU-h" } }
    }
}

fn row(visit: &Visit<'_>, depth: usize, budget: &Budget) -> [Markup; 7] {
    let (name, status) = (budget.name_any(), budget.status.clone().unwrap_or_default());
    let state = match status.state {
        None if status.problem.is_some() => badge(Mood::Bad, "Not in use"),
        None => badge(Mood::Quiet, "New"),
        Some(BudgetState::Open) => badge(Mood::Good, "Open"),
        Some(BudgetState::Low) => badge(Mood::Bad, "Low"),
        Some(BudgetState::Overbooked) => badge(Mood::Bad, "Overbooked"),
        Some(BudgetState::Spent) => badge(Mood::Bad, "Spent"),
        Some(BudgetState::Blocked) => badge(Mood::Bad, "Blocked"),
        Some(BudgetState::Closed) => badge(Mood::Quiet, "Closed"),
    };
    let limited = |figures: Option<Limited>| {
        let Limited { cost, gpu_hours } = figures.unwrap_or_default();
        html! {
            @if let Some(cost) = cost { (visit.money(cost)) " " }
            @if let Some(gpu) = gpu_hours { @if cost.is_none() { "–" " " } small.below { (words::number(gpu)) " GPU-h" } }
        }
    };
    [
        html! {
            div.branch[depth > 0] style=(format!("--depth:{depth}")) {
                a href=(visit.link("money", &[("budget", &name)])) { (name) }
                @if let Some(parent) = &budget.spec.parent { span.unseen { ", below " (parent) } }
            }
        },
        html! { (state) @if let Some(problem) = &status.problem { div.problem { (visit.sentence(problem)) } } },
        html! {
            (both(visit, status.used))
            @if let Some(it) = status.granted { small.below { " of which " (visit.money(it.cost)) " by grants" } }
        },
        both(visit, status.committed),
        limited(status.left),
        both(visit, status.forecast),
        limited(status.limit),
    ]
}
