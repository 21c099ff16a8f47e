//! The week: one pool's classes, over the GPUs that are planned and those that there were.

mod capacity;
mod classes;
mod day;

use std::ops::Range;

use axum::response::Response;
use jiff::{Timestamp, ToSpan, civil::Date};
use maud::{Markup, html};
use schoolbell_planner::Pool;

pub use self::capacity::Forecasts;
use self::{capacity::Capacity, classes::Class, day::Day};
use super::{page::Refusal, parts, plot, visit::Visit, words};

/// A year, which timetables are expanded beyond.
const WEEKS_AHEAD: i32 = 52;

pub fn page(visit: &Visit<'_>, forecasts: &mut Forecasts) -> Result<Response, Refusal> {
    let pools = &visit.seen.snapshot.pools;
    let pool = match &visit.query.pool {
        Some(name) => Some(
            (pools.iter().find(|pool| pool.name == *name))
                .ok_or_else(|| Refusal::not_found(format!("No pool {name:?} is in use.")))?,
        ),
        None => pools.first(),
    };
    let monday = chosen_monday(visit)?;
    let title = format!("Week of {}", monday.strftime("%-d %B %Y"));
    let link = |pool: &Pool, day: Date| {
        visit.link("", &[("pool", &pool.name), ("week", &day.to_string())])
    };
    let content = html! {
        div.heading {
            h1 { (title) }
            @if let Some(pool) = pool {
                @let this = monday_of(visit.today());
                @let weeks = [("← Earlier", monday - 1.week()), ("This week", this), ("Later →", monday + 1.week())];
                @let weeks = weeks.into_iter().filter(|(_, day)| reach(visit).contains(day));
                (parts::chips("Weeks", weeks.map(|(name, day)| (name.into(), link(pool, day), day == monday))))
            }
        }
        @if pools.len() > 1 {
            (parts::chips("Pools", pools.iter().map(|it| (it.name.clone(), link(it, monday), Some(it) == pool))))
        }
        (attention(visit, pool))
        @if let Some(pool) = pool {
            (week(visit, pool, monday, forecasts, |day| link(pool, day)))
        } @else if visit.seen.pools.objects.is_empty() {
            (parts::no_pool())
        }
    };
    Ok(visit.page("Week", &title, &content))
}

fn monday_of(day: Date) -> Date {
    day.saturating_sub(day.weekday().to_monday_zero_offset().days())
}

fn reach(visit: &Visit<'_>) -> Range<Date> {
    let this = monday_of(visit.today());
    this..this + (WEEKS_AHEAD + 1).weeks()
}

/// A week that is over gives way to this one, so that a page left open moves on.
fn chosen_monday(visit: &Visit<'_>) -> Result<Date, Refusal> {
    let (reach, asked) = (reach(visit), visit.query.week.as_deref());
    let day = asked.map_or(Ok(reach.start), str::parse).ok();
    let monday = day.map(|day| monday_of(day.max(reach.start)));
    (monday.filter(|monday| reach.contains(monday))).ok_or_else(|| {
        Refusal::bad(format!(
            "Give the week as a day within a year from now, such as week={}.",
            visit.today()
        ))
    })
}

/// What is wrong at present with this pool and its courses, and with those that no pool serves.
fn attention(visit: &Visit<'_>, pool: Option<&Pool>) -> Markup {
    const MOST: usize = 4;
    let (seen, shown) = (visit.seen, pool.map(|pool| &pool.name));
    let pools = seen.pools.objects.iter().filter_map(|it| {
        let name = it.metadata.name.as_ref()?;
        let problem = it.status.as_ref()?.problem.as_ref()?;
        (Some(name) == shown || seen.pools.refusal(name).is_some())
            .then(|| html! { a href=(visit.link("now", &[])) { "Pool " (name) } ": " (visit.sentence(problem)) })
    });
    let courses = seen.courses.iter().filter_map(|it| {
        let problem = it.object.status.as_ref()?.problem.as_ref()?;
        (it.verdict.as_ref().ok())
            .is_none_or(|(pool, _)| Some(pool) == shown)
            .then(|| visit.about(&it.name, "", &visit.sentence(problem)))
    });
    let all: Vec<Markup> = pools.chain(courses).collect();
    html! {
        @for one in all.iter().take(MOST) { (parts::trouble(one)) }
        @if all.len() > MOST {
            p { a href=(visit.link("courses", &[])) { (all.len() - MOST) " more need attention" } }
        }
    }
}

fn week(
    visit: &Visit<'_>,
    pool: &Pool,
    monday: Date,
    forecasts: &mut Forecasts,
    link: impl Fn(Date) -> String,
) -> Markup {
    let midnight = |days: i32| {
        visit
            .zone
            .instant((monday + days.days()).into())
            .unwrap_or(Timestamp::MAX)
    };
    let range = midnight(0)..midnight(7);
    let mut classes = Class::all(visit, pool, &range);
    let forecast = forecasts.of(visit, pool, &classes, &range);
    for class in &mut classes {
        class.judge(visit, &forecast);
    }
    let capacity = Capacity::new(visit, pool, &forecast, &range);
    let days: Vec<_> = (0..7)
        .map(|day| {
            Day::new(
                visit,
                monday + day.days(),
                midnight(day)..midnight(day + 1),
                &classes,
            )
        })
        .collect();
    let hours = day::hours(&days, &capacity);
    let in_trouble = classes
        .iter()
        .filter(|class| class.trouble.is_some())
        .count();
    let peak = forecast
        .steps
        .iter()
        .map(|step| step.gpus)
        .max()
        .unwrap_or(0);
    html! {
        @if !classes.is_empty() {
            (parts::tiles([
                ("Classes", html! { (classes.len()) }),
                ("In trouble", html! { (in_trouble) }),
                ("Planned peak", html! { (words::count(peak, "GPU")) }),
                ("Planned cost", html! { (visit.money(schoolbell_crds::convert::as_number(forecast.spend.amount().cost))) }),
            ]))
        } @else if let Some(next) = classes::first_after(visit, pool, range.end) {
            @let day = visit.zone.date_of(next);
            (parts::empty("There is no class this week.", html! {
                "The next is on "
                @if reach(visit).contains(&day) { a href=(link(day)) { (visit.day(day)) } } @else { (visit.day(day)) }
                "."
            }))
        } @else if visit.seen.courses.is_empty() {
            (parts::no_course())
        } @else {
            (parts::empty("There is no class this week or later.", "This pool's timetables have ended, or its courses are suspended."))
        }
        @if !classes.is_empty() || capacity.most() > 0.0 {
            (plot::legend(&[("planned", "GPUs planned for classes"), ("paid", "Paid for"), ("used", "In use"), ("now", "Now")]))
            @for day in &days { (day.render(&hours, &capacity)) }
        }
    }
}
