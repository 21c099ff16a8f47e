//! What the forecast of a pool's whole timetable found. Status, metrics and pages all read this one.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;
use schoolbell_planner::{
    Course, CourseState, ObjectName, Plan, Pool, Shortfall,
    forecast::{Forecast, Short, Step, crushes},
};
use schoolbell_timetable::Zone;

#[derive(Default)]
pub struct Term {
    /// For all time.
    pub steps: Vec<Step>,
    /// Of each course that was forecast, by time.
    pub misfits: BTreeMap<ObjectName, Vec<Misfit>>,
}

/// A class with the sections that share its bell, or the students before a deadline, for which the pool has too little room.
pub struct Misfit {
    /// A deadline's is empty, at its due time.
    pub span: Range<Timestamp>,
    pub seats: u32,
    pub lacking: u32,
    /// `None` for a deadline.
    pub cause: Option<Shortfall>,
}

impl Term {
    pub fn of(pool: &Pool, courses: &[&Course], forecast: Forecast) -> Self {
        let own = courses.iter().filter(|it| it.service.is_none());
        let mut misfits: BTreeMap<_, _> = own.map(|it| (it.name.clone(), Vec::new())).collect();
        let by_name: BTreeMap<_, _> = courses.iter().map(|it| (&it.name, *it)).collect();
        let is_together =
            |a: &Short, b: &Short| (&a.course, a.span.start) == (&b.course, b.span.start);
        for sections in forecast.short.chunk_by(is_together) {
            let (course, misfit) = Misfit::of(by_name[&sections[0].course], sections);
            misfits.entry(course).or_default().push(misfit);
        }
        let no_time = Timestamp::UNIX_EPOCH..Timestamp::UNIX_EPOCH;
        for it in crushes(pool, courses, &no_time) {
            for (course, due) in it.deadlines {
                misfits.entry(course).or_default().push(Misfit {
                    span: due..due,
                    seats: it.expected,
                    lacking: it.lacking,
                    cause: None,
                });
            }
        }
        for all in misfits.values_mut() {
            all.sort_by_key(|it| it.span.start);
        }
        Self {
            steps: forecast.steps,
            misfits,
        }
    }

    /// Those to come. From its warm-up on, the plan knows better whether a class has its seats.
    pub fn misfits_of<'a>(
        &'a self,
        course: &ObjectName,
        plan: &Plan,
        now: Timestamp,
    ) -> impl Iterator<Item = &'a Misfit> + use<'a> {
        let report = plan.courses.get(course).filter(|it| it.shortfall.is_none());
        let next = report.and_then(|it| it.next.as_ref());
        let seated = next.filter(|it| it.warm_from <= now).map(|it| it.start);
        let all = self.misfits.get(course).into_iter().flatten();
        all.filter(move |it| now < it.span.end && Some(it.span.start) != seated)
    }

    /// A plan sees a far class without those that meet beside it, and so may take it to fit.
    pub fn warn(&self, plan: &mut Plan) {
        for (course, misfits) in self.misfits.iter().filter(|(_, it)| !it.is_empty()) {
            let idle = (plan.courses.get_mut(course)).filter(|it| it.state == CourseState::Idle);
            let Some(report) = idle else { continue };
            let start = report.next.as_ref().map(|it| it.start);
            for it in misfits.iter().filter(|it| Some(it.span.start) == start) {
                if let Some(cause) = &it.cause {
                    report.state = CourseState::Short;
                    report.shortfall.get_or_insert_with(|| cause.clone());
                    if !it.is_of_service() {
                        report.seats_booked = report
                            .seats_booked
                            .min(report.seats_wanted.saturating_sub(it.lacking));
                    }
                }
            }
        }
    }
}

impl Misfit {
    /// With the course that it counts for, which for a service is the one that it serves.
    fn of(course: &Course, short: &[Short]) -> (ObjectName, Self) {
        let (start, cause) = (short[0].span.start, short[0].cause.clone());
        let sections = course.windows.iter().filter(|it| it.start == start);
        let (name, cause) = match &course.service {
            None => (&course.name, cause),
            Some(it) => {
                let (deployment, cause) = (it.deployment.name.clone(), Some(cause.into()));
                (&it.course, Shortfall::ServiceNotReady { deployment, cause })
            }
        };
        let misfit = Self {
            span: start
                ..short
                    .iter()
                    .map(|it| it.span.end)
                    .fold(start, Timestamp::max),
            seats: sections.map(|it| it.seats).sum(),
            lacking: short
                .iter()
                .map(|it| it.seats.saturating_sub(it.booked))
                .sum(),
            cause: Some(cause),
        };
        (name.clone(), misfit)
    }

    pub fn is_at(&self, bell: Timestamp) -> bool {
        self.cause.is_some() && self.span.start == bell
    }

    fn is_of_service(&self) -> bool {
        matches!(self.cause, Some(Shortfall::ServiceNotReady { .. }))
    }

    pub fn code(&self) -> &'static str {
        (self.cause.as_ref()).map_or("DeadlineShort", Shortfall::code)
    }

    /// In the words that a course's status has for its next class.
    pub fn sentence(&self, course: &ObjectName, zone: &Zone) -> String {
        let Self { seats, lacking, .. } = self;
        let class = format!("{} on {}", course.name, wall_clock(self.span.start, zone));
        match &self.cause {
            Some(cause) if self.is_of_service() => format!("{class} lacks a service: {cause}"),
            Some(cause) => format!(
                "{class} can have only {} of {seats} seats: {cause}",
                seats.saturating_sub(*lacking)
            ),
            None => format!(
                "{class} has a deadline, and the pool lacks {lacking} seats for the {seats} students who are expected then. Add nodes, or move a deadline."
            ),
        }
    }
}

/// How a course's status gives a time.
pub fn wall_clock(time: Timestamp, zone: &Zone) -> String {
    let local = time.to_zoned(zone.time_zone().clone());
    local.strftime("%a %-d %b %H:%M %Z").to_string()
}
