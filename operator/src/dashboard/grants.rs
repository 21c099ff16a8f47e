//! The hours that courses' staff have given to students.

use kube::ResourceExt;
use maud::{Markup, html};
use schoolbell_crds::{Grant, grant::GrantState};
use schoolbell_planner::ObjectName;

use super::{
    parts::{
        self,
        Column::{Figure, Text},
        Mood, badge, cell,
    },
    visit::Visit,
    words,
};

/// Of those that are `wanted`, by their course and budget. A reason may tell who is meant, so it goes with the names.
pub fn section(visit: &Visit<'_>, wanted: impl Fn(&ObjectName, &str) -> bool) -> Markup {
    let row = |it: &Grant| {
        let (spec, status) = (&it.spec, it.status.clone().unwrap_or_default());
        let course = ObjectName::new(it.namespace().unwrap_or_default(), &spec.course);
        let who = html! {
            @if visit.shows_names() {
                bdi { (spec.user) } @if let Some(reason) = &spec.reason { " " small { bdi { (reason) } } }
            } @else { "A student" }
        };
        let state = match status.state {
            Some(GrantState::InForce) => badge(Mood::Good, "In force"),
            Some(GrantState::NotInForce) => badge(Mood::Bad, "Not in force"),
            Some(GrantState::Expired) => return None,
            None => badge(Mood::Quiet, "New"),
        };
        let given = it
            .metadata
            .creation_timestamp
            .as_ref()
            .map(|it| visit.moment(it.0));
        wanted(&course, status.budget.as_deref().unwrap_or_default()).then(|| {
            [
                who,
                visit.course_link(&course),
                state,
                cell(given.unwrap_or_default()),
                cell(words::number(spec.gpu_hours)),
            ]
        })
    };
    let rows: Vec<_> = visit.seen.grants.iter().filter_map(|it| row(it)).collect();
    let columns = [
        Text("To"),
        Text("Course"),
        Text("State"),
        Text("Given"),
        Figure("GPU-hours"),
    ];
    html! { @if !rows.is_empty() { h2 { "Grants" } (parts::table("grants", columns, rows)) } }
}
