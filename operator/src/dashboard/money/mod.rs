//! Money: the budgets, where they are heading, and what was spent on what.

mod burn_down;
mod hours;
mod scope;
mod spend;
mod tree;

use std::collections::BTreeSet;

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use jiff::{Timestamp, civil::Date};
use maud::html;

use self::scope::Scope;
use super::{grants, page::Refusal, parts, visit::Visit};

const MONTHS_LISTED: usize = 18;

pub fn page(visit: &Visit<'_>) -> Result<Response, Refusal> {
    let scope = Scope::of(visit)?;
    let title = scope
        .budget
        .map_or("Money".into(), |name| format!("Budget {name}"));
    let months: BTreeSet<Date> = scope
        .lines
        .iter()
        .map(|it| it.days.start().first_of_month())
        .collect();
    let months = months
        .iter()
        .skip(months.len().saturating_sub(MONTHS_LISTED))
        .copied()
        .map(Some);
    let chips = [None].into_iter().chain(months).map(|month| {
        let name = month.map_or("All time".into(), |it| it.strftime("%b %Y").to_string());
        (
            name,
            scope.link(visit, "money", month) + "#spend",
            month == scope.month,
        )
    });
    let all_budgets =
        (scope.budget).map(|_| ("← All budgets".into(), visit.link("money", &[]), false));
    let ledger = &visit.seen.ledger;
    let content = html! {
        div.heading {
            h1 { (title) }
            (parts::chips("Go to", all_budgets.into_iter().chain([("Spend ↓".into(), "#spend".into(), false)])))
        }
        @if ledger.missing().next().is_some() {
            (parts::trouble("Part of the ledger is missing, so these figures are too low. kubectl schoolbell report says which."))
        }
        (burn_down::sections(visit, &scope))
        (tree::section(visit, scope.budget))
        (grants::section(visit, |_, budget| scope.budget.is_none_or(|it| scope.rules.chain(budget).contains(&it))))
        div.heading #spend {
            h2 { "Spend" }
            @if !scope.lines.is_empty() { a.button href=(scope.link(visit, "spend.csv", scope.month)) download { "Download CSV" } }
        }
        @if scope.lines.is_empty() {
            (parts::empty("Nothing has been charged yet.", "Spend shows here within a minute of the first node or pod."))
        } @else {
            (parts::chips("Months", chips))
            (spend::sections(visit, &scope))
            (hours::section(visit, &scope))
            @if let Some(until) = ledger.head.until.and_then(|it| Timestamp::from_second(it).ok()) {
                p.note { "The ledger goes up to " (visit.moment(until)) "." }
            }
        }
    };
    Ok(visit.page("Money", &title, &content))
}

pub fn download(visit: &Visit<'_>) -> Result<Response, Refusal> {
    let sheet = spend::sheet(&Scope::of(visit)?);
    let sheet =
        sheet.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (
            header::CONTENT_DISPOSITION,
            "attachment; filename=\"schoolbell-spend.csv\"",
        ),
    ];
    Ok((headers, sheet).into_response())
}
