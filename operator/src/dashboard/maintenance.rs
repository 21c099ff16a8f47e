//! A pool's declared maintenance.

use std::ops::Range;

use jiff::Timestamp;
use maud::{Markup, html};
use schoolbell_planner::Pool;

use super::{visit::Visit, words};

/// Each that falls within `span`, and is not over.
pub fn notes(visit: &Visit<'_>, pool: &Pool, span: &Range<Timestamp>) -> Markup {
    let all =
        (pool.groups.iter()).flat_map(|group| group.unavailable.iter().map(move |it| (group, it)));
    let within =
        all.filter(|(_, it)| it.span.start < span.end && span.start.max(visit.now) < it.span.end);
    html! {
        @for (group, it) in within {
            p.maintenance {
                "Maintenance takes " (it.nodes.map_or("all nodes".into(), |it| words::count(it, "node")))
                " of " (group.name) " from " (visit.moment(it.span.start))
                " to " (visit.on_day(it.span.end, visit.zone.date_of(it.span.start))) "."
            }
        }
    }
}
