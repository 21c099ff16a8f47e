//! The budgets, each below its parent.

use std::sync::Arc;

use kube::ResourceExt;
use maud::{Markup, html};
use schoolbell_crds::{
    Budget,
    budget_status::{BudgetState, Figures, Limited},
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
    let mut to_list: Vec<(usize, &Budget)> =
        all.iter().rev().filter(is_top).map(|it| (0, *it)).collect();
    let mut rows = Vec::new();
    while let Some((depth, budget)) = to_list.pop() {
        rows.push(row(visit, depth, budget));
        let children = all.iter().rev().filter(|it| {
            it.spec.parent == budget.metadata.name && is_sound(it) && depth < MAX_DEPTH
        });
        to_list.extend(children.map(|it| (depth + 1, *it)));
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
            p.note { "Cost and GPU-hours in each budget's current period, with the budgets below it. A top budget also pays for idle nodes. What is left is the limit, less what is used and booked, but for what grants paid. The forecast adds work outside class at its recent pace." }
            (parts::table("budgets", columns, rows))
        }
    }
}

fn row(visit: &Visit<'_>, depth: usize, budget: &Budget) -> [Markup; 7] {
    let (name, status) = (budget.name_any(), budget.status.clone().unwrap_or_default());
    let both = |figures: Option<Figures>| {
        html! {
            @if let Some(it) = figures { (visit.money(it.cost)) " " small.below { (words::number(it.gpu_hours)) " GPU-h" } }
        }
    };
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
            (both(status.used))
            @if let Some(it) = status.granted { small.below { " of which " (visit.money(it.cost)) " by grants" } }
        },
        both(status.committed),
        limited(status.left),
        both(status.forecast),
        limited(status.limit),
    ]
}
