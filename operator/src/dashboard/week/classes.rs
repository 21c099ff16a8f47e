//! The classes and deadlines of a week, and what is wrong with each.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::{convert::to_window, course_schedule::State};
use schoolbell_planner::{Course, Deadline, ObjectName, Pool, Window};

use crate::{
    dashboard::{funding::Funding, past, visit::Visit, words},
    observe::{Misfit, SeenCourse},
};

/// A class may begin so long before the week that it reaches into.
const LONGEST: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Class<'a> {
    pub course: ObjectName,
    /// A deadline's is the hours in which its students are expected.
    pub span: Range<Timestamp>,
    pub is_deadline: bool,
    pub is_over: bool,
    pub title: Option<&'a str>,
    pub details: Vec<String>,
    /// In a word or two, and in full.
    pub trouble: Option<(String, String)>,
}

fn courses<'a>(
    visit: &Visit<'a>,
    pool: &Pool,
) -> impl Iterator<Item = (&'a Course, &'a SeenCourse)> {
    let seen = visit.seen;
    let held = (seen.snapshot.courses.iter()).filter(|it| it.pool == pool.name && !it.suspended);
    held.filter_map(move |it| Some((it, seen.course(&it.name)?)))
}

pub fn first_after(visit: &Visit<'_>, pool: &Pool, time: Timestamp) -> Option<Timestamp> {
    let first = |(_, course): (_, &SeenCourse)| {
        let mut starts = course.timetable.as_ref()?.iter().map(|it| it.start);
        starts.find(|start| *start >= time)
    };
    courses(visit, pool).filter_map(first).min()
}

impl<'a> Class<'a> {
    /// By start. Those that are over come from the records, and never from today's timetable.
    pub fn all(visit: &Visit<'a>, pool: &Pool, range: &Range<Timestamp>) -> Vec<Self> {
        let is_to_come = |start, end| start < range.end && range.start.max(visit.now) < end;
        let (mut all, funding) = (Vec::new(), Funding::of(visit));
        for (course, seen) in courses(visit, pool) {
            let windows: Vec<_> = match &seen.timetable {
                Some(all) => (all.iter().filter(|it| it.overlaps(range)))
                    .map(|it| (to_window(it, &course.profile), it.title.as_deref()))
                    .collect(),
                // After a faulty edit, only the classes that were under way go ahead.
                None => course.windows.iter().map(|it| (it.clone(), None)).collect(),
            };
            let windows = windows
                .into_iter()
                .filter(|(it, _)| is_to_come(it.start, it.end));
            all.extend(
                windows
                    .map(|(it, title)| Self::coming((visit, &funding), (course, seen), &it, title)),
            );
            let rushes = course.homework.rushes().into_iter();
            let rushes = rushes.filter(|(it, _)| is_to_come(it.start, it.end));
            all.extend(rushes.map(|it| Self::deadline((visit, &funding), (course, seen), it)));
        }
        let mut past = past::all(visit, &(range.start - LONGEST..range.end), |_| true);
        for it in &all {
            past.remove(&(it.course.clone(), it.span.start, it.is_deadline));
        }
        past.retain(|_, it| it.pool == pool.name && range.start < it.end);
        all.extend(
            past.into_iter()
                .map(|(key, it)| Self::over(visit, key, &it)),
        );
        all.sort_by(|a, b| (a.span.start, &a.course).cmp(&(b.span.start, &b.course)));
        all
    }

    fn over(
        visit: &Visit<'a>,
        (course, start, is_deadline): past::Key,
        past: &past::Past<'_>,
    ) -> Self {
        let seen = visit.seen.course(&course);
        let mut windows = seen
            .iter()
            .flat_map(|it| &it.timetable)
            .flat_map(|it| it.iter());
        let window = windows.find(|it| it.start == start && !is_deadline);
        let mut details = past.attendance();
        details.extend(past.cost().map(|it| format!("cost {}", visit.money(it))));
        details.extend(seen.is_none().then(|| "deleted".into()));
        Self {
            course,
            span: start..past.end,
            is_deadline,
            is_over: true,
            title: window.and_then(|it| it.title.as_deref()),
            details,
            trouble: past.trouble(),
        }
    }

    fn deadline(
        (visit, funding): (&Visit<'_>, &Funding<'_>),
        (course, seen): (&Course, &SeenCourse),
        (span, seats): (Range<Timestamp>, u32),
    ) -> Self {
        let is_ours =
            |it: &Misfit| it.cause.is_none() && span.contains(&(it.span.end - Deadline::RUSH));
        Self {
            course: seen.name.clone(),
            trouble: misfit(visit, seen, is_ours).or_else(|| unfunded(funding, course, span.start)),
            span,
            is_deadline: true,
            is_over: false,
            title: None,
            details: vec![format!("{seats} expected")],
        }
    }

    fn coming(
        (visit, funding): (&Visit<'_>, &Funding<'_>),
        (course, seen): (&Course, &SeenCourse),
        window: &Window,
        title: Option<&'a str>,
    ) -> Self {
        let section = window.section.iter().map(|it| format!("section {it}"));
        let services = seen
            .services
            .iter()
            .map(|it| format!("with {}", it.deployment));
        let seats = [words::count(window.seats, "seat")];
        let mut class = Self {
            course: course.name.clone(),
            span: window.start..window.end,
            is_deadline: false,
            is_over: false,
            title,
            details: seats.into_iter().chain(section).chain(services).collect(),
            trouble: None,
        };
        let forecast = misfit(visit, seen, |it| it.is_at(window.start));
        // The status of the class that is running or next outranks the forecast.
        class.trouble = match (class.short_now(seen), forecast) {
            (Some(why), Some((mark, same))) if why == same => Some((mark, why)),
            (Some(why), _) => Some(("Short".into(), why)),
            (None, forecast) => forecast.or_else(|| unfunded(funding, course, window.start)),
        };
        class
    }

    fn short_now(&self, course: &SeenCourse) -> Option<String> {
        let status = course.object.status.as_ref()?;
        let is_next = status.next.as_ref()?.start.0 == self.span.start;
        (status.problem.clone()).filter(|_| is_next && status.state == Some(State::Short))
    }
}

fn misfit(
    visit: &Visit<'_>,
    course: &SeenCourse,
    is_ours: impl Fn(&Misfit) -> bool,
) -> Option<(String, String)> {
    let (term, (_, zone)) = (visit.seen.term_of(course)?, course.verdict.as_ref().ok()?);
    let it = (term.misfits_of(&course.name, visit.plan, visit.now)).find(|it| is_ours(it))?;
    Some((
        format!("{} short", it.lacking),
        it.sentence(&course.name, zone),
    ))
}

fn unfunded(funding: &Funding<'_>, course: &Course, start: Timestamp) -> Option<(String, String)> {
    Some(("Budget".into(), funding.refusal(course, start)?))
}
