//! Spend by hour of the week.

use std::collections::BTreeMap;

use jiff::Timestamp;
use maud::{Markup, html};
use schoolbell_crds::convert::as_number;
use schoolbell_planner::{
    Amount,
    ledger::{Second, Tally},
};

use super::{scope::Scope, spend};
use crate::dashboard::{plot, visit::Visit, words};

const HOUR: Second = 3600;
/// Every zone's hours begin on one.
const QUARTER: Second = HOUR / 4;
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

pub fn section(visit: &Visit<'_>, scope: &Scope<'_>) -> Markup {
    let (days, mut merged) = (scope.days(), Tally::default());
    let mut quarters: BTreeMap<Second, Tally> = BTreeMap::new();
    for line in scope.lines.iter().filter(|it| it.account.in_totals()) {
        let (span, used) = (&line.span, line.used_on(&days));
        if span.end - span.start > HOUR {
            merged += used;
        } else if !used.is_zero() {
            for start in (span.start / QUARTER..=(span.end - 1) / QUARTER).map(|it| it * QUARTER) {
                *quarters.entry(start).or_default() += used.within(span, &(start..start + QUARTER));
            }
        }
    }
    let mut hours: BTreeMap<i8, [Tally; 7]> = BTreeMap::new();
    for (start, used) in quarters {
        let local = visit
            .zone
            .time_zone()
            .to_datetime(Timestamp::from_second(start).unwrap_or_default());
        let day = usize::from(local.weekday().to_monday_zero_offset().unsigned_abs());
        hours.entry(local.hour()).or_default()[day] += used;
    }

    let has_price = merged.cost > 0 || hours.values().flatten().any(|it| it.cost > 0);
    let figure = |it: Amount| as_number(if has_price { it.cost } else { it.gpu });
    let mut shown = spend::rounded(hours.values().flatten().copied().chain([merged]));
    let merged = shown.pop().map_or(0.0, figure);
    let most = shown.iter().copied().map(figure).fold(0.0, f64::max);
    let hours: BTreeMap<i8, &[Amount]> = hours.into_keys().zip(shown.chunks(DAYS.len())).collect();
    let none = [Amount::default(); DAYS.len()];
    html! {
        @if let (Some(first), Some(last)) = (hours.keys().next(), hours.keys().next_back()) {
            h3 { @if has_price { "Cost" } @else { "GPU-hours" } " by hour of the week" }
            table.heat #by-hour {
                thead { tr { th scope="col" { "Hour" } @for day in DAYS { th scope="col" { (day) } } } }
                tbody {
                    @for hour in *first..=*last {
                        tr {
                            th scope="row" { (format!("{hour:02}:00")) }
                            @for used in hours.get(&hour).copied().unwrap_or(&none).iter().copied() {
                                td style=(format!("--heat:{:.0}%", plot::percent(figure(used), &(0.0..most)))) {
                                    @if figure(used) > 0.0 { (words::number(figure(used))) }
                                }
                            }
                        }
                    }
                }
            }
        }
        @if merged > 0.0 {
            p.note { "The ledger has merged its older hours into days, so " (words::number(merged)) " is in no hour." }
        }
    }
}
