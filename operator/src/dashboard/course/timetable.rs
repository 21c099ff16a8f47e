//! A course's classes and deadlines: those to come, and those that are over.

use std::ops::Range;

use jiff::Timestamp;
use maud::{Markup, html};
use schoolbell_crds::{course_schedule::CourseScheduleStatus, scalars::Duration};
use schoolbell_planner::Course;

use crate::{
    dashboard::{
        funding::Funding,
        parts::{
            self,
            Column::{Figure, Text},
            Mood, badge, cell,
        },
        past,
        visit::Visit,
    },
    observe::{Misfit, SeenCourse},
};

/// Beyond so many, only those that do not fit are listed.
const LISTED: usize = 8;

/// Nothing is shown until the course has been forecast.
fn room(
    visit: &Visit<'_>,
    course: &SeenCourse,
    is_ours: impl Fn(&Misfit) -> bool,
    unfunded: Option<String>,
) -> (bool, Markup) {
    let Some(term) = visit.seen.term_of(course) else {
        return (true, html! {});
    };
    match term
        .misfits_of(&course.name, visit.plan, visit.now)
        .find(|it| is_ours(it))
    {
        Some(it) => (false, badge(Mood::Bad, &format!("{} short", it.lacking))),
        None => match unfunded {
            Some(why) => (
                false,
                html! { (badge(Mood::Bad, "Budget")) " " small { (why) } },
            ),
            None => (true, badge(Mood::Good, "Fits")),
        },
    }
}

fn listed<const N: usize>(
    id: &str,
    columns: [parts::Column<'_>; N],
    rows: Vec<(bool, [Markup; N])>,
) -> Markup {
    let all = rows.len();
    let rows = rows
        .into_iter()
        .enumerate()
        .filter(|(place, (fits, _))| *place < LISTED || !fits);
    let rows: Vec<_> = rows.map(|(_, (_, row))| row).collect();
    let rest = all - rows.len();
    html! {
        @if all > 0 { (parts::table(id, columns, rows)) }
        @if rest > 0 { p.note { "And " (rest) " more." } }
    }
}

pub fn classes(
    visit: &Visit<'_>,
    course: &SeenCourse,
    served: &Course,
    funding: &Funding<'_>,
) -> Markup {
    let all = course.timetable.iter().flat_map(|it| it.iter());
    let rows = all.filter(|it| it.end > visit.now).map(|it| {
        let unfunded = funding.refusal(served, it.start);
        let (fits, room) = room(visit, course, |misfit| misfit.is_at(it.start), unfunded);
        let seating = &it.seating;
        let class = html! {
            (visit.span(it.start, it.end))
            @if let Some(section) = &seating.section { " " small { "section " (section) } }
            @if let Some(title) = &it.title { div.title { bdi { (title) } } }
        };
        let profile = seating.profile.as_deref().unwrap_or(&served.profile);
        (fits, [class, cell(profile), cell(seating.seats), room])
    });
    let rows: Vec<_> = rows.collect();
    html! {
        @if !rows.is_empty() { h2 { "Timetable" } }
        (listed("classes", [Text("Class"), Text("Profile"), Figure("Seats"), Text("Room")], rows))
    }
}

pub fn homework(
    visit: &Visit<'_>,
    course: &SeenCourse,
    served: &Course,
    funding: &Funding<'_>,
    status: &CourseScheduleStatus,
) -> Markup {
    let coming = served
        .homework
        .deadlines
        .iter()
        .filter(|it| it.due > visit.now);
    let rows = coming.map(|it| {
        let rush = served
            .homework
            .rushes()
            .into_iter()
            .find(|(span, _)| span.contains(&it.rush().start));
        let Range { start, end } = rush.map_or_else(|| it.rush(), |(span, _)| span);
        let unfunded = funding.refusal(served, start);
        let (fits, room) = room(visit, course, |it| it.span == (end..end), unfunded);
        (
            fits,
            [
                cell(visit.moment(it.due)),
                cell(served.homework.seats_of(it)),
                room,
            ],
        )
    });
    html! {
        @if let Some(it) = &status.homework {
            h2 { "Homework" }
            p #homework { (it.forecast) }
            (listed("deadlines", [Text("Due"), Figure("Expected at one time"), Text("Room")], rows.collect()))
        }
    }
}

pub fn history(visit: &Visit<'_>, course: &SeenCourse) -> Markup {
    let all = past::all(visit, &(Timestamp::MIN..visit.now), |it| *it == course.name);
    let is_over = |it: &past::Past<'_>| it.end <= visit.now || course.object.spec.suspend;
    let rows = all.iter().rev().filter(|(_, it)| is_over(it)).filter_map(|(_, past)| {
        let it = past.record?;
        Some([
            html! {
                @if it.deadline { "Due " (visit.moment(it.end.0)) } @else { (visit.span(it.start.0, it.end.0)) }
                @if let Some(short) = it.seats_short { " " (badge(Mood::Bad, &format!("{short} short"))) }
            },
            cell(it.seats),
            cell(it.came),
            cell(it.waited),
            cell(it.never_seated),
            html! { @if let Some(it) = it.slowest_start.as_ref().and_then(Duration::read) { (it.as_secs()) " s" } },
            html! { @if let Some(cost) = past.cost() { (visit.money(cost)) } },
        ])
    });
    let rows: Vec<_> = rows.collect();
    let columns = [
        Text("Class"),
        Figure("Seats"),
        Figure("Came"),
        Figure("Seated after over a minute"),
        Figure("Never seated"),
        Figure("Slowest start"),
        Figure("Cost of its seats"),
    ];
    html! { @if !rows.is_empty() { h2 { "Past classes" } (parts::table("history", columns, rows)) } }
}
