//! A course's students outside class: those who are here, and those who are expected.

use std::{cmp::Reverse, ops::Range};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    enrolment::{CourseInfo, Occupant},
    workload::Workload,
};
use crate::{
    inventory::Inventory,
    model::{Course, Homework, Pod, Profile},
};

/// Of a course that has standby or deadlines.
pub(crate) struct Assignments<'a> {
    pub course: &'a Course,
    pub profile: &'a Profile,
    /// When each of its recent notebooks was made, the latest first. Only students decide that.
    pub arrivals: Vec<Timestamp>,
    /// Its notebooks that have a seat.
    seated: u32,
    /// Those within the pool's horizon, each with its seats.
    pub rushes: Vec<(Range<Timestamp>, u32)>,
}

impl<'a> Assignments<'a> {
    /// By course.
    pub(super) fn all(
        courses: &[CourseInfo<'a>],
        occupants: &[Occupant<'a>],
        workloads: &[Workload<'a>],
        inventory: &Inventory<'a>,
    ) -> Vec<Self> {
        let Inventory { pool, clock, .. } = inventory;
        let of = |course: &'a Course| {
            let mut rushes = course.homework.rushes();
            rushes.retain(|(it, _)| {
                clock.reached(it.start - pool.horizon()) && !clock.reached(it.end)
            });
            (!course.suspended && (course.homework.standby > 0 || !rushes.is_empty())).then_some(
                Self {
                    course,
                    profile: pool.profile(Some(&course.profile))?,
                    arrivals: Vec::new(),
                    seated: 0,
                    rushes,
                },
            )
        };
        let mut all: Vec<Self> = courses.iter().filter_map(|it| of(it.course)).collect();
        if all.is_empty() {
            return all;
        }
        let places: HashMap<_, usize> = (all.iter().map(|it| &it.course.name).zip(0..)).collect();
        let was_seated_for_none =
            |it: &&Occupant<'a>| it.seat.is_some_and(|it| it.terms.class.is_none());
        let seated =
            (occupants.iter().filter(was_seated_for_none)).filter(|it| it.class().is_none());
        let waiting = workloads
            .iter()
            .filter(|it| it.class.is_none())
            .map(Workload::first);
        let is_open = |it: &&Pod| it.notebook && it.gone_by.is_none();
        for pod in seated.map(|it| it.pod).chain(waiting).filter(is_open) {
            let Some(place) = pod.course.as_ref().and_then(|it| places.get(it)) else {
                continue;
            };
            all[*place].seated += u32::from(pod.seat().is_some());
            if !clock.reached(pod.created + Homework::RECENT) {
                all[*place].arrivals.push(pod.created);
            }
        }
        for it in &mut all {
            it.arrivals.sort_unstable_by_key(|at| Reverse(*at));
        }
        all
    }

    /// Those of a rush's `seats` that no student has yet.
    pub fn still_expected(&self, seats: u32) -> u32 {
        seats.saturating_sub(self.seated)
    }

    /// The same for the rush that is under way, or 0.
    pub fn expected_now(&self, inventory: &Inventory<'_>) -> u32 {
        let now = (self.rushes.first()).filter(|(it, _)| inventory.clock.reached(it.start));
        now.map_or(0, |(_, seats)| self.still_expected(*seats))
    }
}
