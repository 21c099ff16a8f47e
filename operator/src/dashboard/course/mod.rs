//! One course: its next class, its timetable, and its calendar's health.

mod seat_use;
mod timetable;

use axum::response::Response;
use maud::{Markup, html};
use schoolbell_crds::{
    calendar::{CalendarState, CalendarStatus},
    conditions::{self, FITS, FUNDED, SEATS_READY},
    course_schedule::{CourseScheduleStatus, State},
};
use schoolbell_planner::Course;

use super::{
    courses,
    funding::Funding,
    grants,
    page::Refusal,
    parts::{
        self,
        Column::{Figure, Text},
        Mood, badge, cell,
    },
    visit::Visit,
};
use crate::observe::SeenCourse;

pub fn page(visit: &Visit<'_>) -> Result<Response, Refusal> {
    let name = visit.query.name.as_deref().unwrap_or_default();
    let course = (visit
        .seen
        .courses
        .iter()
        .find(|it| it.name.to_string() == name))
    .ok_or_else(|| {
        Refusal::not_found(format!(
            "There is no course {name:?}. Give it as namespace/name, or pick it under Courses."
        ))
    })?;
    let served = visit.seen.served(&course.name);
    let status = course.object.status.clone().unwrap_or_default();
    let content = html! {
        h1 { (course.name.name) " " (courses::state(course)) }
        p.note {
            "Namespace " (course.name.namespace)
            @if let Some(it) = served {
                " · pool " (it.pool) " · profile " (it.profile)
                @if let Some(limit) = memory_limit(visit, it) { ", with " (limit >> 20) " MiB of GPU memory a seat" }
                " · budget "
                a href=(visit.link("money", &[("budget", &it.budget)])) { (it.budget) }
            }
        }
        (outlook(visit, course, &status))
        (next_class(visit, course, &status))
        @if let Some(served) = served.filter(|it| !it.suspended) {
            @let funding = Funding::of(visit);
            (timetable::classes(visit, course, served, &funding))
            (timetable::homework(visit, course, served, &funding, &status))
        }
        (services(&status, course))
        (timetable::history(visit, course))
        (grants::section(visit, |it, _| *it == course.name))
        h2 { "Calendar" }
        @match &status.calendar {
            Some(status) => (calendar(visit, status)),
            None => p.note { "Its classes are listed in the CourseSchedule, and no calendar is read." },
        }
        (seat_use::sections(visit, course, served, &status.usage))
    };
    Ok(visit.page("Courses", &course.name.name, &content))
}

/// Its problem, and whether the rest of its timetable fits and is paid for.
fn outlook(visit: &Visit<'_>, course: &SeenCourse, status: &CourseScheduleStatus) -> Markup {
    let problem = status.problem.as_deref();
    let told = [FITS, FUNDED]
        .into_iter()
        .filter_map(|it| conditions::find(&status.conditions, it));
    let (well, mut amiss): (Vec<_>, Vec<_>) = told.partition(|it| it.status == "True");
    let is_funded = amiss.iter().all(|it| it.type_ != FUNDED);
    amiss.retain(|it| problem != Some(&it.message));
    // A class that is short now needs no forecast of that as well.
    let bell = status.next.as_ref().map(|it| it.start.0);
    let misfits = (visit.seen.term_of(course).into_iter())
        .flat_map(|it| it.misfits_of(&course.name, visit.plan, visit.now));
    if status.state == Some(State::Short) && misfits.map(|it| it.span.start).eq(bell) {
        amiss.retain(|it| it.type_ != FITS);
    }
    // The one on its fit may begin with the problem, and go on to later classes.
    let problem = problem.filter(|it| !amiss.iter().any(|other| other.message.starts_with(it)));
    html! {
        @for it in problem.into_iter().chain(amiss.iter().map(|it| &*it.message)) {
            (parts::trouble(visit.of_course(&course.name, it)))
        }
        @if let Some(it) = well.iter().find(|it| it.type_ == FITS) {
            p #fits { @if is_funded { (badge(Mood::Good, "Fits")) " " } (it.message) }
        }
    }
}

fn next_class(visit: &Visit<'_>, course: &SeenCourse, status: &CourseScheduleStatus) -> Markup {
    let seats = conditions::find(&status.conditions, SEATS_READY).map(|it| &it.message);
    let Some(next) = &status.next else {
        return html! { h2 { "Next class" } p.note { (seats.map_or("None is to come.", |it| it)) } };
    };
    html! {
        h2 { @if next.start.0 <= visit.now { "In class: " } @else { "Next class: " } (visit.span(next.start.0, next.end.0)) }
        (parts::tiles([
            ("Seats ready", html! { (status.seats_ready) " of " (next.seats) (parts::bar(status.seats_ready.into(), next.seats.into())) }),
            ("In class", cell(status.seats_in_use)),
            ("Waiting", cell(status.pods_waiting)),
            ("Warm-up from", cell(visit.on_day(next.warm_from.0, visit.zone.date_of(next.start.0)))),
        ]))
        @if let Some(message) = seats.filter(|it| status.problem.as_ref() != Some(it)) { p { (visit.of_course(&course.name, message)) } }
    }
}

fn services(status: &CourseScheduleStatus, course: &SeenCourse) -> Markup {
    let rows = course.services.iter().map(|it| {
        let is_ready = status
            .services
            .iter()
            .any(|told| told.deployment == it.deployment && told.ready);
        let state = if is_ready {
            badge(Mood::Good, "Ready")
        } else {
            badge(Mood::Quiet, "Not up")
        };
        [cell(&it.deployment), state, cell(it.replicas)]
    });
    html! {
        @if !course.services.is_empty() {
            h2 { "Services" }
            (parts::table("services", [Text("Deployment"), Text("State"), Figure("Replicas")], rows))
        }
    }
}

fn memory_limit(visit: &Visit<'_>, course: &Course) -> Option<u64> {
    let pool = visit.seen.snapshot.pool(&course.pool)?;
    pool.profile(Some(&course.profile))?.memory_limit
}

fn calendar(visit: &Visit<'_>, status: &CalendarStatus) -> Markup {
    let state = match status.state {
        CalendarState::Loading => badge(Mood::Busy, "Loading"),
        CalendarState::Current => badge(Mood::Good, "Current"),
        CalendarState::Stale => badge(Mood::Bad, "Stale"),
        CalendarState::Unavailable => badge(Mood::Bad, "Unavailable"),
    };
    html! {
        (parts::tiles([
            ("State", state),
            ("Events read", cell(status.events_read)),
            ("Taken as classes", cell(status.events_matched)),
            ("Unreadable", cell(status.events_skipped)),
        ]))
        @for problem in status.problem.iter().chain(&status.warnings) { (parts::trouble(visit.sentence(problem))) }
        p.note {
            @if let Some(at) = &status.changed_at { "It last changed on " (visit.moment(at.0)) ". " }
            @if let Some(at) = &status.next_try_at { "The next try is on " (visit.moment(at.0)) "." }
        }
    }
}
