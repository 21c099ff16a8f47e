//! What deadlines will cost, and whether their students will fit.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;

use crate::model::{Amount, Charge, Course, Homework, ObjectName, Pool, Window};

/// Deadlines whose expected students do not fit, with the classes that meet meanwhile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Crush {
    /// Each course with its due time.
    pub deadlines: Vec<(ObjectName, Timestamp)>,
    pub expected: u32,
    pub lacking: u32,
}

/// Each rush's start, with its seats for all its hours: as many as the groups hold in their order, and `max_gpus` allows.
pub(super) fn charges(
    pool: &Pool,
    course: &Course,
    max_gpus: Option<u64>,
) -> Vec<(Timestamp, Charge)> {
    let rate = |mut seats: u32| {
        let (profile, mut rate) = (pool.profile(Some(&course.profile))?, Amount::default());
        for group in (pool.groups.iter())
            .filter(|it| pool.can_run(profile, it) && it.is_among(&course.node_groups))
        {
            let Some(gpus) = group.shape.as_ref().map(|it| &it.gpus) else {
                continue;
            };
            let a_node = gpus.seats_for(profile).ok()?;
            let each = group.rate(gpus.count).part(1, a_node.into());
            let allowed = max_gpus.and_then(|it| {
                it.saturating_sub(rate.gpu)
                    .checked_div(each.gpu)?
                    .try_into()
                    .ok()
            });
            let own =
                (seats.min(a_node.saturating_mul(group.max_nodes))).min(allowed.unwrap_or(seats));
            (seats, rate) = (seats - own, rate + each * own);
        }
        Some(rate)
    };
    let charge = |(span, seats): (Range<Timestamp>, u32)| {
        let seats = rate(seats).map_or_else(Amount::default, |it| {
            it.over(span.end.duration_since(span.start))
        });
        (
            span.start,
            Charge {
                seats,
                ..Charge::default()
            },
        )
    };
    course.homework.rushes().into_iter().map(charge).collect()
}

/// The courses with only those classes that meet during a rush, and for each one more whose classes are its rushes.
pub(super) fn as_classes(courses: &[&Course]) -> Vec<Course> {
    let window = |course: &Course, (span, seats): (Range<Timestamp>, u32)| Window {
        start: span.start,
        end: span.end,
        seats,
        profile: course.profile.clone(),
        no_show_after: None,
        section: None,
    };
    let rushes = courses.iter().map(|course| Course {
        name: course.name.with_service(""),
        windows: (course
            .homework
            .rushes()
            .into_iter()
            .map(|it| window(course, it)))
        .collect(),
        homework: Homework::default(),
        ..(*course).clone()
    });
    let mut all: Vec<_> = rushes.filter(|it| !it.windows.is_empty()).collect();
    let spans: Vec<_> = (all
        .iter()
        .flat_map(|it| &it.windows)
        .map(|it| it.start..it.end))
    .collect();
    for course in courses.iter().filter(|_| !spans.is_empty()) {
        let meets = |it: &&Window| {
            spans
                .iter()
                .any(|span| span.start < it.end && it.start < span.end)
        };
        all.push(Course {
            windows: course.windows.iter().filter(meets).cloned().collect(),
            homework: Homework::default(),
            ..(*course).clone()
        });
    }
    all
}

/// `short` has the hours and the missing seats of each class or rush that did not fit.
pub(super) fn crushes(
    courses: &[&Course],
    short: impl Iterator<Item = (Range<Timestamp>, u32)>,
) -> Vec<Crush> {
    let mut all: BTreeMap<Vec<(Timestamp, &ObjectName, u32)>, u32> = BTreeMap::new();
    for (hours, lacking) in short {
        let rushes = (courses.iter()).flat_map(|it| {
            it.homework
                .rushes()
                .into_iter()
                .map(|rush| (&it.name, rush))
        });
        let during =
            rushes.filter(|(_, (span, _))| span.start < hours.end && hours.start < span.end);
        let mut together: Vec<_> = during
            .map(|(name, (span, seats))| (span.end, name, seats))
            .collect();
        together.sort_unstable();
        *all.entry(together).or_default() += lacking;
    }
    let crush = |(together, lacking): (Vec<(Timestamp, &ObjectName, u32)>, u32)| {
        let expected = together.iter().map(|it| it.2).sum();
        Crush {
            deadlines: together
                .into_iter()
                .map(|(due, name, _)| (name.clone(), due))
                .collect(),
            lacking: lacking.min(expected),
            expected,
        }
    };
    all.into_iter().map(crush).collect()
}
