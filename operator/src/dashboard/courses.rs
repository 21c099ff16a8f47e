//! The list of courses: those in trouble first, and then by their next class.

use std::sync::Arc;

use axum::response::Response;
use jiff::Timestamp;
use maud::{Markup, html};
use schoolbell_crds::{
    conditions::{self, FITS, FUNDED},
    course_schedule::{CourseScheduleStatus, State},
};

use super::{
    parts::{
        self,
        Column::{Figure, Text},
        Mood, badge, cell,
    },
    visit::Visit,
};
use crate::observe::SeenCourse;

pub fn page(visit: &Visit<'_>) -> Response {
    let unreported = CourseScheduleStatus::default();
    let sought = visit.query.q.as_deref().unwrap_or_default().trim();
    let words: Vec<_> = sought.split_whitespace().map(str::to_lowercase).collect();
    let is_sought =
        |it: &&Arc<SeenCourse>| words.iter().all(|word| it.name.to_string().contains(word));
    let mut courses: Vec<_> = (visit.seen.courses.iter().filter(is_sought))
        .map(|it| (it, it.object.status.as_ref().unwrap_or(&unreported)))
        .collect();
    courses.sort_by_key(|(_, it)| {
        (
            it.problem.is_none(),
            it.next.as_ref().map_or(Timestamp::MAX, |next| next.start.0),
        )
    });
    let rows = courses.iter().map(|(course, status)| {
        let next = status.next.as_ref();
        let is_marked = course.verdict.is_err() || status.state == Some(State::Short);
        [
            html! { (visit.course_link(&course.name)) " " small { (course.name.namespace) } },
            html! { (state(course)) @if let Some(problem) = &status.problem { div.problem { @if !is_marked { "▲ " } (visit.of_course(&course.name, problem)) } } },
            cell(next.map_or("None to come".into(), |it| visit.span(it.start.0, it.end.0))),
            html! { @if let Some(next) = next { (status.seats_ready) " of " (next.seats) } },
            fit(status),
            cell(status.seats_in_use),
            cell(status.pods_waiting),
        ]
    });
    let columns = [
        Text("Course"),
        Text("State"),
        Text("Next class"),
        Figure("Seats ready"),
        Text("Timetable"),
        Figure("In class"),
        Figure("Waiting"),
    ];
    let content = html! {
        h1 { "Courses" }
        @if visit.seen.courses.is_empty() { (parts::no_course()) } @else {
            form role="search" action="./courses" {
                input type="search" name="q" value=(sought) aria-label="Name or namespace" placeholder="Name or namespace";
                @if let Some(zone) = &visit.query.tz { input type="hidden" name="tz" value=(zone); }
                button.button { "Search" }
            }
            @if courses.is_empty() {
                (parts::empty("No course has that name.", html! { a href=(visit.link("courses", &[])) { "Show all " (visit.seen.courses.len()) } }))
            } @else { (parts::table("courses", columns, rows)) }
        }
    };
    visit.page("Courses", "Courses", &content)
}

fn fit(status: &CourseScheduleStatus) -> Markup {
    let is_unfunded =
        conditions::find(&status.conditions, FUNDED).is_some_and(|it| it.status != "True");
    match conditions::find(&status.conditions, FITS) {
        Some(it) if it.status == "True" && is_unfunded => badge(Mood::Bad, "Budget"),
        Some(it) if it.status == "True" => badge(Mood::Good, "Fits"),
        Some(_) => badge(Mood::Bad, "Does not fit"),
        None => html! {},
    }
}

pub fn state(course: &SeenCourse) -> Markup {
    match course.object.status.as_ref().and_then(|it| it.state) {
        _ if course.verdict.is_err() => badge(Mood::Bad, "Not served"),
        None => badge(Mood::Quiet, "New"),
        Some(State::Idle) => badge(Mood::Quiet, "Idle"),
        Some(State::Suspended) => badge(Mood::Quiet, "Suspended"),
        Some(State::Warming) => badge(Mood::Busy, "Warming"),
        Some(State::Ready) => badge(Mood::Good, "Ready"),
        Some(State::InClass) => badge(Mood::Good, "In class"),
        Some(State::Short) => badge(Mood::Bad, "Short"),
    }
}
