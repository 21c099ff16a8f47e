//! The week: one pool's classes, over the GPUs that are planned and those that there were.

mod capacity;
mod classes;
mod day;

use std::ops::Range;

use axum::response::Response;
use jiff::{Timestamp, ToSpan, civil::Date};
use maud::{Markup, html};
use schoolbell_crds::convert::as_number;
use schoolbell_planner::{Pool, ledger::Tally};

use self::{capacity::Capacity, classes::Class, day::Day};
use super::{maintenance, page::Refusal, parts, plot, visit::Visit, words};

/// A year, which timetables are expanded beyond.
const WEEKS_AHEAD: i32 = 52;
const WEEKS_BEHIND: i32 = 520;

pub fn page(visit: &Visit<'_>) -> Result<Response, Refusal> {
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
    let this = monday_of(visit.today());
    // This week's address has no date, so that a page left open moves on.
    let link = |pool: &Pool, day: Date| {
        let week = if monday_of(day) == this {
            String::new()
        } else {
            day.to_string()
        };
        visit.link("", &[("pool", &pool.name), ("week", &week)])
    };
    let content = html! {
        div.heading {
            h1 { (title) }
            @if let Some(pool) = pool {
                @let weeks = [("← Earlier", monday - 1.week()), ("This week", this), ("Later →", monday + 1.week())];
                @let weeks = weeks.into_iter().filter(|(_, day)| reach(visit).contains(day));
                (parts::chips("Weeks", weeks.map(|(name, day)| (name.into(), link(pool, day), day == monday))))
            }
        }
        @if pools.len() > 1 {
            (parts::chips("Pools", pools.iter().map(|it| (it.name.to_string(), link(it, monday), Some(it) == pool))))
        }
        (attention(visit, pool, |it| link(it, monday)))
        @if let Some(pool) = pool {
            (week(visit, pool, monday, |day| link(pool, day)))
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
    this - WEEKS_BEHIND.weeks()..this + (WEEKS_AHEAD + 1).weeks()
}

fn chosen_monday(visit: &Visit<'_>) -> Result<Date, Refusal> {
    let (reach, asked) = (reach(visit), visit.query.week.as_deref());
    let day = asked.map_or(Ok(visit.today()), str::parse).ok();
    let monday = day.map(monday_of);
    (monday.filter(|monday| reach.contains(monday))).ok_or_else(|| {
        Refusal::bad(format!(
            "Give the week as a day of the last ten years or within a year from now, such as week={}.",
            visit.today()
        ))
    })
}

/// What is wrong at present with this pool, its courses and those that no pool serves, and where else to look.
fn attention(visit: &Visit<'_>, pool: Option<&Pool>, link: impl Fn(&Pool) -> String) -> Markup {
    const MOST: usize = 4;
    let seen = visit.seen;
    let pools = seen.pools.objects.iter().filter_map(|it| {
        let (name, problem) = (it.metadata.name.as_ref()?, it.status.as_ref()?.problem.as_ref()?);
        let told = html! { a href=(visit.link("now", &[])) { "Pool " (name) } ": " (visit.sentence(problem)) };
        Some((seen.pools.refusal(name).is_none().then_some(name.as_str()), told))
    });
    let mut courses: Vec<_> = seen.courses.iter().collect();
    courses.sort_by_key(|it| {
        let next = it.object.status.as_ref().and_then(|it| it.next.as_ref());
        next.map_or(Timestamp::MAX, |it| it.start.0)
    });
    let courses = courses.into_iter().filter_map(|it| {
        let problem = it.object.status.as_ref()?.problem.as_ref()?;
        let pool = it.verdict.as_ref().ok().map(|(pool, _)| pool.as_str());
        Some((pool, visit.about(&it.name, "", problem)))
    });
    let is_here =
        |(name, _): &(Option<&str>, _)| name.is_none() || *name == pool.map(|it| it.name.as_str());
    let (here, elsewhere): (Vec<_>, Vec<_>) = pools.chain(courses).partition(is_here);
    html! {
        @for (_, one) in here.iter().take(MOST) { (parts::trouble(one)) }
        @if here.len() > MOST {
            p { a href=(visit.link("courses", &[])) { (here.len() - MOST) " more to attend to" } }
        }
        @for other in &seen.snapshot.pools {
            @let count: u32 = elsewhere.iter().filter(|(name, _)| *name == Some(&other.name)).map(|_| 1).sum();
            @if count > 0 {
                (parts::trouble(html! { a href=(link(other)) { "Pool " (other.name) } " has " (words::count(count, "problem")) "." }))
            }
        }
    }
}

fn totals(
    visit: &Visit<'_>,
    classes: &[Class<'_>],
    capacity: &Capacity,
    range: &Range<Timestamp>,
) -> Markup {
    let count = |counts: fn(&Class<'_>) -> bool| classes.iter().filter(|it| counts(it)).count();
    let money = |it: Tally| html! { (visit.money(as_number(it.amount().cost))) };
    let (deadlines, has_begun, has_rest) = (
        count(|it| it.is_deadline),
        range.start <= visit.now,
        visit.now < range.end,
    );
    let tiles = [
        ("Classes", html! { (classes.len() - deadlines) }, true),
        ("Deadlines", html! { (deadlines) }, deadlines > 0),
        (
            "In trouble",
            html! { (count(|it| it.trouble.is_some())) },
            true,
        ),
        (
            if has_rest { "Cost so far" } else { "Cost" },
            money(capacity.spent),
            has_begun,
        ),
        (
            "Planned peak",
            html! { (words::count(capacity.peak, "GPU")) },
            has_rest,
        ),
        (
            if has_begun {
                "Classes' cost from now"
            } else {
                "Classes' planned cost"
            },
            money(capacity.to_spend),
            has_rest,
        ),
    ];
    parts::tiles(tiles.into_iter().filter(|it| it.2).map(|it| (it.0, it.1)))
}

fn week(visit: &Visit<'_>, pool: &Pool, monday: Date, link: impl Fn(Date) -> String) -> Markup {
    let midnight = |days: i32| {
        visit
            .zone
            .instant((monday + days.days()).into())
            .unwrap_or(Timestamp::MAX)
    };
    let range = midnight(0)..midnight(7);
    let classes = Class::all(visit, pool, &range);
    let capacity = Capacity::new(visit, pool, &range);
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
    html! {
        @if !classes.is_empty() {
            (totals(visit, &classes, &capacity, &range))
        } @else if range.end <= visit.now {
            (parts::empty("No class is on record for this week.", "Past weeks show what the ledger and the courses' records hold."))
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
        @if classes.is_empty() && capacity.most() == 0.0 {
            (maintenance::notes(visit, pool, &range))
        } @else {
            @if capacity.is_coarse { p.note { "The ledger has merged this week's hours, so its use is drawn evenly over them." } }
            (plot::legend(&[("planned", "GPUs planned for classes"), ("paid", "Paid for"), ("used", "In use"), ("now", "Now")]))
            @for day in &days { (day.render(pool, &hours, &capacity)) }
        }
    }
}
