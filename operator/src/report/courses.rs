//! The status and events of each CourseSchedule.

use std::{cell::OnceCell, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::{
    calendar::{CalendarState, CalendarStatus},
    conditions::{self, Conditions, FITS, FUNDED, READY, SEATS_READY},
    convert::Invalid,
    course_schedule::{CourseScheduleStatus, NextClass, State},
    scalars::Duration,
};
use schoolbell_planner::{self as planner, CourseReport, CourseState, Plan, Shortfall};
use schoolbell_timetable::Zone;

use super::{
    class_use,
    debounce::StalledDebounce,
    fit,
    funding::Funding,
    history::Roll,
    homework,
    outlet::{Outlet, Write},
    services,
    zones::Present,
};
use crate::{
    events::Note,
    observe::{Seen, SeenCourse, cannot_be_served, wall_clock},
};

/// For each course in order, what its status was last found to agree with, if all was well with it.
#[derive(Default)]
pub(super) struct UpToDate(Vec<Option<(Arc<SeenCourse>, CourseReport)>>);

/// The course's report, if its status follows from that and from the course alone.
fn plain_report<'a>(course: &SeenCourse, plan: &'a Plan, seen: &Seen) -> Option<&'a CourseReport> {
    let (pool, _) = course.verdict.as_ref().ok()?;
    let is_plain = plan.pools.get(pool)?.unusable_profiles.is_empty()
        && !seen.pools.is_observed(pool)
        && course.services.is_empty()
        && (seen.term_of(course)).is_some_and(|it| it.misfits[&course.name].is_empty())
        && (course.object.spec.homework.is_none() && course.deadlines.is_empty());
    (plan.courses.get(&course.name)).filter(|report| is_plain && report.shortfall.is_none())
}

/// Without `measured`, each keeps the `usage` and the `history` that it has.
pub(super) fn statuses<'a>(
    outlet: &'a Outlet,
    (plan, seen): (&'a Plan, &'a Seen),
    funding: &Funding<'_>,
    up_to_date: &mut UpToDate,
    debounce: &mut StalledDebounce,
    measured: Option<(class_use::ByCourse<'a>, &Roll)>,
    now: Timestamp,
) -> impl Iterator<Item = Write<'a>> {
    up_to_date.0.resize(seen.courses.len(), None);
    let present = OnceCell::new();
    seen.courses
        .iter()
        .zip(&mut up_to_date.0)
        .filter_map(move |(course, agreed)| {
            let unfunded = funding.about_course(course);
            let report = plain_report(course, plan, seen).filter(|_| unfunded.is_none());
            let is_unchanged = (agreed.as_ref())
                .is_some_and(|it| Arc::ptr_eq(&it.0, course) && Some(&it.1) == report);
            if is_unchanged && measured.is_none() {
                return None;
            }
            *agreed = None;
            let before = course.object.status.clone().unwrap_or_default();
            let (mut status, headline) =
                status(course, &before, plan, seen, unfunded.as_ref(), now);
            if debounce.hold_back(
                course.object.as_ref(),
                &before.conditions,
                &status.conditions,
            ) {
                return None;
            }
            let next = plan
                .courses
                .get(&course.name)
                .and_then(|report| report.next.as_ref());
            status.usage = measured.as_ref().map_or_else(
                || before.usage.clone(),
                |(measured, _)| {
                    let pods = measured.get(course.name.to_string().as_str());
                    class_use::updated(&before.usage, pods.map_or(&[], Vec::as_slice), next, now)
                },
            );
            status.history = match &measured {
                Some((_, roll)) => roll.added_to(&course.name, &before.history),
                None => before.history.clone(),
            };
            status.zones =
                present
                    .get_or_init(|| Present::of(seen))
                    .added_to(&before.zones, next, now);
            if status == before {
                *agreed = report.map(|report| (course.clone(), report.clone()));
                return None;
            }
            let calendar = about_calendar(status.calendar.as_ref())
                .filter(|note| Some(note) != about_calendar(before.calendar.as_ref()).as_ref());
            let funded = conditions::find(&before.conditions, FUNDED);
            let unfunded =
                unfunded.filter(|note| funded.is_none_or(|told| told.message != note.message));
            // A short next class is the headline's news.
            let fitted =
                conditions::find(&before.conditions, FITS).is_none_or(|it| it.status == "True");
            let misfit =
                fit::misfit(course, plan, seen, now).filter(|_| fitted && !headline.warning);
            let notes = Some(headline)
                .filter(|_| is_news(&before, &status))
                .into_iter()
                .chain(newly_packed(course, &before, &status))
                .chain(calendar)
                .chain(unfunded)
                .chain(misfit);
            Some(outlet.status(
                outlet.writer.within(&course.name.namespace),
                &outlet.cache.schedules,
                &course.object,
                &status,
                notes,
            ))
        })
}

/// The status, and the sentence that sums it up.
fn status(
    course: &SeenCourse,
    before: &CourseScheduleStatus,
    plan: &Plan,
    seen: &Seen,
    unfunded: Option<&Note>,
    now: Timestamp,
) -> (CourseScheduleStatus, Note) {
    let served = course
        .verdict
        .as_ref()
        .ok()
        .zip(plan.courses.get(&course.name));
    let invalid = course
        .verdict
        .as_ref()
        .err()
        .cloned()
        .or_else(|| {
            let refused = course.refused_edit.clone()?;
            Some(refused.followed_by("The class under way goes on by the last valid spec."))
        })
        .or_else(|| served.and_then(|((pool, _), _)| cannot_be_served(&course.object, pool, plan)))
        .or_else(|| never_read(course.calendar.as_ref()?));
    let seats = served.map_or_else(
        || {
            Note::normal(
                "NotServed",
                "No seats are booked until the schedule is Ready.",
            )
        },
        |((pool, zone), report)| {
            let usual = about_seats(course, report, zone, now);
            if seen.pools.is_observed(pool) && report.next.is_some() && !usual.warning {
                let message = format!("No seats are prepared, as pool {pool} has observeOnly set.");
                return Note::normal("ObserveOnly", message);
            }
            usual
        },
    );
    let state = served.map_or(State::Idle, |(_, report)| state(report));

    let generation = course.object.metadata.generation;
    let mut conditions = Conditions::after(&before.conditions, generation, now);
    if invalid.is_none()
        && course
            .calendar
            .as_ref()
            .is_some_and(|calendar| calendar.state == CalendarState::Loading)
    {
        conditions.reconciling("CalendarLoading", "The calendar is being read.");
    } else {
        conditions.ready_unless(
            invalid.as_ref(),
            "The schedule is understood and can be served.",
        );
    }
    conditions.set(
        SEATS_READY,
        matches!(state, State::Ready | State::InClass) && seats.reason != "ObserveOnly",
        seats.reason,
        &seats.message,
    );
    let misfit = fit::set(&mut conditions, course, (plan, seen), now);
    match unfunded {
        Some(note) => conditions.set(FUNDED, false, note.reason, &note.message),
        None if served.is_some() => {
            conditions.set(FUNDED, true, FUNDED, "Its budgets can pay for its classes.");
        }
        None => {}
    }
    let headline = invalid.map_or(seats, |invalid| {
        Note::warning(invalid.reason, invalid.message)
    });

    let count = |read: fn(&CourseReport) -> u32| served.map_or(0, |(_, report)| read(report));
    let status = CourseScheduleStatus {
        observed_generation: generation,
        state: Some(state),
        pool: served.map(|((pool, _), _)| pool.to_string()),
        next: served.and_then(|((_, zone), report)| Some(next_class(report.next.as_ref()?, zone))),
        seats_ready: count(|report| report.seats_ready),
        seats_in_use: count(|report| report.seats_in_use),
        packed_to: served.and_then(|(_, report)| report.packed_to),
        pods_waiting: count(|report| report.pods_waiting),
        problem: Some(headline.clone())
            .filter(|note| note.warning)
            .or_else(|| unfunded.cloned())
            .map(|note| note.message)
            .or(misfit)
            .or_else(|| Some(about_calendar(course.calendar.as_ref())?.message)),
        calendar: course.calendar.clone(),
        services: match served {
            _ if course.services.is_empty() => Vec::new(),
            Some(_) => services::statuses(&course.name, &before.services, &seen.snapshot, now),
            None => before.services.clone(),
        },
        homework: homework::status(course, plan, seen, now),
        history: Vec::new(),
        usage: Vec::new(),
        zones: Vec::new(),
        under_way: course.under_way.clone(),
        conditions: conditions.into_list(),
    };
    (status, headline)
}

fn state(report: &CourseReport) -> State {
    match report.state {
        CourseState::Idle => State::Idle,
        CourseState::Warming => State::Warming,
        CourseState::Ready => State::Ready,
        CourseState::InClass => State::InClass,
        CourseState::Short => State::Short,
        CourseState::Suspended => State::Suspended,
    }
}

fn never_read(calendar: &CalendarStatus) -> Option<Invalid> {
    let problem = calendar
        .problem
        .as_ref()
        .filter(|_| calendar.state == CalendarState::Unavailable)?;
    Some(Invalid::new(
        "CalendarUnavailable",
        "spec.calendar",
        problem,
    ))
}

/// What is amiss with a calendar whose classes go ahead all the same.
fn about_calendar(calendar: Option<&CalendarStatus>) -> Option<Note> {
    let calendar = calendar?;
    match (calendar.state, &calendar.problem, &calendar.warnings[..]) {
        (CalendarState::Stale, Some(problem), _) => Some(Note::warning(
            "CalendarStale",
            format!("spec.calendar: {problem}"),
        )),
        (CalendarState::Current, _, warnings @ [_, ..]) => Some(Note::warning(
            "CalendarWarning",
            format!("spec.calendar: {}", warnings.join("; ")),
        )),
        _ => None,
    }
}

fn about_seats(course: &SeenCourse, report: &CourseReport, zone: &Zone, now: Timestamp) -> Note {
    if report.state == CourseState::Suspended {
        return Note::normal(
            "Suspended",
            "No seats are booked while spec.suspend is true.",
        );
    }
    let Some(next) = &report.next else {
        let spec = &course.object.spec;
        let message = if spec.meetings.is_empty() && spec.homework.is_some() {
            "The course has homework, and no class to come."
        } else {
            "No class is coming within 400 days. If one should be, check spec.term, spec.skip and the dates."
        };
        return Note::normal("NoClass", message);
    };
    let local = |time| wall_clock(time, zone);
    let class = format!("{} on {}", course.name.name, local(next.start));
    let wanted = report.seats_due();
    match (&report.shortfall, report.state) {
        (
            Some(cause @ (Shortfall::ServiceMissing { .. } | Shortfall::ServiceNotReady { .. })),
            _,
        ) => Note::warning(cause.code(), format!("{class} lacks a service: {cause}")),
        (Some(cause), _) if now < next.start && report.seats_booked < wanted => Note::warning(
            cause.code(),
            format!(
                "{class} can have only {} of {wanted} seats: {cause}",
                report.seats_booked
            ),
        ),
        (Some(cause), _) => Note::warning(
            cause.code(),
            format!(
                "{class} has {} of {wanted} seats: {cause}",
                report.seats_ready
            ),
        ),
        (None, CourseState::Warming) => {
            Note::normal("Warming", format!("Preparing {wanted} seats for {class}."))
        }
        (None, CourseState::Ready) => Note::normal(
            "Ready",
            match wanted {
                1 => format!("The one seat is ready for {class}."),
                _ => format!("All {wanted} seats are ready for {class}."),
            },
        ),
        (None, CourseState::InClass) if wanted < next.seats => Note::normal(
            "NoShows",
            format!(
                "{class} keeps {wanted} of its {} seats, as the rest were not claimed within noShowAfter.",
                next.seats
            ),
        ),
        (None, CourseState::InClass) => Note::normal(
            "InClass",
            format!("{class} is running, with all {wanted} seats."),
        ),
        (None, _) => Note::normal(
            "NotDue",
            format!(
                "Seats for {class} will be prepared from {}.",
                local(next.warm_from)
            ),
        ),
    }
}

fn next_class(next: &planner::NextClass, zone: &Zone) -> NextClass {
    let local = |time: Timestamp| time.to_zoned(zone.time_zone().clone());
    let (start, end) = (local(next.start), local(next.end));
    NextClass {
        start: Time(next.start),
        end: Time(next.end),
        seats: next.seats,
        local_time: format!(
            "{}-{}",
            start.strftime("%a %H:%M"),
            end.strftime("%H:%M %Z")
        ),
        warm_from: Time(next.warm_from),
        lead: Some(Duration::of(next.start.duration_since(next.warm_from))),
    }
}

/// A warning, as course material that fitted a usual seat may not fit these.
fn newly_packed(
    course: &SeenCourse,
    before: &CourseScheduleStatus,
    after: &CourseScheduleStatus,
) -> Option<Note> {
    let (seats, class) = (after.packed_to?, after.next.as_ref()?);
    let is_same_class = (before.next.as_ref()).is_some_and(|told| told.start == class.start);
    (!is_same_class || before.packed_to != after.packed_to).then(|| {
        let message = format!(
            "GPUs have run out, so {} on {} is packed to {seats} seats a GPU, each with less memory and time than usual.",
            course.name.name, class.local_time
        );
        Note::warning("Packed", message)
    })
}

/// A change of reason or of class is news. A change of count is not.
fn is_news(before: &CourseScheduleStatus, after: &CourseScheduleStatus) -> bool {
    let gist = |status: &CourseScheduleStatus| {
        let ready = conditions::find(&status.conditions, READY).map(|ready| ready.message.clone());
        let seats =
            conditions::find(&status.conditions, SEATS_READY).map(|seats| seats.reason.clone());
        (
            ready,
            seats,
            status.next.as_ref().map(|next| next.start.clone()),
        )
    };
    gist(before) != gist(after)
}
