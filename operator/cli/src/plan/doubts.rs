//! Warnings of what is valid but unlikely to be meant, and of what the preview does not show.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use schoolbell_planner::forecast::{Crush, Forecast};
use schoolbell_planner::{MOST_OVERSUBSCRIPTION, Pool, oversubscription};
use schoolbell_timetable::{Repeat, Timetable, Zone};

use super::courses::CheckedCourse;
use crate::manifests::Manifests;
use crate::when::local;
use crate::windows::long;

/// `going_on` names the courses with classes after `range`.
pub fn about_courses(
    manifests: &Manifests,
    courses: &[CheckedCourse],
    range: &Range<Timestamp>,
    going_on: &BTreeSet<String>,
) -> Vec<String> {
    let mut warnings = Vec::new();
    for schedule in manifests.schedules.iter().map(|found| &found.object) {
        let name = schedule.object_name().to_string();
        let course = courses.iter().find(|it| it.name == name);
        let (Some(course), Ok(timetable)) = (course, schedule.timetable(None)) else {
            continue;
        };
        let [from, to] = [range.start, range.end].map(|it| local(it, &timetable.zone));
        let mut doubts = idle_dates(&timetable);
        doubts.extend(odd_times(&timetable));
        doubts.extend(odd_deadlines(&timetable));
        doubts.extend(fixed_zone(&timetable.zone));
        let classes = course
            .windows
            .iter()
            .map(|it| (it.start, it.end, it.title.as_deref()));
        doubts.extend(long::warnings(classes, &timetable.zone));
        let has_only_homework = timetable.meetings.is_empty()
            && (schedule.spec.homework.is_some() || timetable.rules.iter().any(|it| it.deadline));
        if going_on.contains(&name) {
            doubts.push(format!(
                "its classes after {to} are not checked; set spec.term, or pass --to"
            ));
        } else if course.windows.is_empty() && !schedule.spec.suspend && !has_only_homework {
            doubts.push(format!(
                "it has no class from {from} to {to}, so its seats are not checked; if it meets at \
                 another time, pass --from and --to"
            ));
        }
        warnings.extend(doubts.iter().map(|doubt| format!("{name}: {doubt}")));
    }
    warnings
}

pub fn about_crush(crush: &Crush, pool: &str, zone: &Zone) -> String {
    let each =
        (crush.deadlines.iter()).map(|(course, due)| format!("{course} on {}", local(*due, zone)));
    format!(
        "homework is due for {}: {} students are expected at one time, and GpuPool {pool} lacks seats for {} of them, beside any classes that meet then; move a deadline, or add nodes",
        each.collect::<Vec<_>>().join(" and "),
        crush.expected,
        crush.lacking
    )
}

/// Days off that cancel nothing, so that the class they were meant for still takes place.
fn idle_dates(timetable: &Timetable) -> Vec<String> {
    let misses_term = |first: &Date, last: &Date| {
        timetable
            .term
            .as_ref()
            .is_some_and(|term| last < term.start() || term.end() < first)
    };
    let mut doubts = Vec::new();
    for (index, meeting) in timetable.meetings.iter().enumerate() {
        let (days, except) = match &meeting.repeat {
            Repeat::Weekly { days, except } => (days, except),
            Repeat::Once(date) => {
                let skip = timetable.skip.iter().position(|days| days.contains(date));
                doubts.extend(skip.map(|skip| {
                    format!(
                        "spec.skip[{skip}] covers spec.meetings[{index}].date, {date}, but a meeting \
                         with a date still takes place; to cancel it, remove the meeting"
                    )
                }));
                continue;
            }
        };
        for date in except {
            let cause = if misses_term(date, date) {
                "outside spec.term".to_owned()
            } else if days.contains(&date.weekday()) {
                continue;
            } else {
                format!("a {}, which is not among its days", date.strftime("%A"))
            };
            doubts.push(format!(
                "spec.meetings[{index}].except: {date} cancels nothing, as it is {cause}"
            ));
        }
    }
    for (index, days) in timetable.skip.iter().enumerate() {
        if misses_term(days.start(), days.end()) {
            doubts.push(format!(
                "spec.skip[{index}] cancels nothing, as it is outside spec.term"
            ));
        }
    }
    doubts
}

fn is_far_from_term(date: Date, timetable: &Timetable) -> bool {
    (timetable.term.as_ref()).is_some_and(|term| {
        date < term.start().saturating_sub(3.months())
            || term.end().saturating_add(3.months()) < date
    })
}

fn odd_deadlines(timetable: &Timetable) -> Vec<String> {
    let mut doubts = Vec::new();
    for (index, it) in timetable.deadlines.iter().enumerate() {
        let (field, date) = (
            format!("spec.homework.deadlines[{index}]"),
            timetable.zone.date_of(it.due),
        );
        if is_far_from_term(date, timetable) {
            doubts.push(format!(
                "{field}.date: {date} is months away from spec.term; check its year"
            ));
        }
        if it.seats > Some(timetable.seating.seats) {
            doubts.push(format!(
                "{field}.seats is more than spec.seats; it is the students who come at one time"
            ));
        }
    }
    doubts
}

/// An afternoon on the 12-hour clock, and last year's date.
fn odd_times(timetable: &Timetable) -> Vec<String> {
    let mut doubts = Vec::new();
    for (index, meeting) in timetable.meetings.iter().enumerate() {
        if let hour @ 1..=5 = meeting.start.hour() {
            let (minute, later) = (meeting.start.minute(), hour + 12);
            doubts.push(format!(
                "spec.meetings[{index}] starts at night; for the afternoon, write {later}:{minute:02}"
            ));
        }
        if let Repeat::Once(date) = meeting.repeat
            && is_far_from_term(date, timetable)
        {
            doubts.push(format!(
                "spec.meetings[{index}].date: {date} is months away from spec.term; check its year"
            ));
        }
    }
    doubts
}

/// These names are valid, and never change to summer time.
fn fixed_zone(zone: &Zone) -> Option<String> {
    let name = zone.time_zone().iana_name()?;
    let is_fixed = ["EST", "MST"].contains(&name)
        || (name.strip_prefix("Etc/GMT")).is_some_and(|it| it.starts_with(['+', '-']));
    is_fixed.then(|| {
        format!("spec.timeZone: {name} has no summer time; name a city, such as America/New_York")
    })
}

pub fn about_pool(pool: &Pool, forecast: &Forecast, zone: &Zone) -> Vec<String> {
    let packed = forecast.packed.iter().map(|(course, (seats, first))| {
        format!(
            "{course}: it fits only when packed, to as many as {seats} seats a GPU, first on {}; raise maxNodes to avoid that",
            local(*first, zone)
        )
    });
    // A driver keeps about a sixteenth of what a card is sold with.
    let tight = oversubscription(pool, &[]).into_iter().filter(|it| {
        let sum = it.limit_bytes * u64::from(it.seats_per_gpu);
        it.limit_bytes.max(sum / u64::from(MOST_OVERSUBSCRIPTION)) > it.card_bytes / 16 * 15
    });
    let tight = tight.map(|it| {
        format!(
            "GpuPool {}: profile {} may not run on {}, as a driver reports about 6% less than a card is sold with; lower gpuMemoryPerSeat",
            pool.name, it.profile, it.group
        )
    });
    packed.chain(tight).collect()
}

pub fn about_week(day: Option<Date>, range: &Range<Timestamp>, zone: &Zone) -> Option<String> {
    let day = day?;
    let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
    let [start, end] = [monday, monday.saturating_add(1.week())].map(|it| zone.instant(it.into()));
    (start >= Some(range.end) || end <= Some(range.start)).then(|| {
        format!(
            "--week {day} is outside the preview, from {} to {}, so its chart is empty; pass --from and --to",
            local(range.start, zone),
            local(range.end, zone)
        )
    })
}
