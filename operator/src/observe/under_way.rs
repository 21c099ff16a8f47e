//! Keeps a class that is running or being warmed from being undone by a faulty edit.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::{
    CourseSchedule,
    convert::{Invalid, Surroundings},
    course_schedule::CourseScheduleSpec,
    under_way::{KeptClass, UnderWayStatus},
};
use schoolbell_planner::{Course, LastEnded, Resources, Snapshot};
use schoolbell_timetable::Zone;

use super::servable::try_out;

/// A course with only the classes that were under way when its spec was last accepted.
pub(super) struct UnderWay {
    pub schedule: Arc<CourseSchedule>,
    pub course: Course,
    pub zone: Zone,
}

impl UnderWay {
    pub fn of(
        schedule: &Arc<CourseSchedule>,
        (course, zone): &(Course, Zone),
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Self> {
        let pool = (snapshot.pools.iter()).find(|pool| pool.name == course.pool)?;
        let windows: Vec<_> = (course.windows.iter())
            .filter(|window| !course.suspended && pool.warm_from(course, window) <= now)
            .cloned()
            .collect();
        (!windows.is_empty()).then(|| Self {
            schedule: schedule.clone(),
            course: Course {
                windows,
                ..course.clone()
            },
            zone: zone.clone(),
        })
    }

    pub fn to_status(&self) -> UnderWayStatus {
        // The classes stand for the timetable, and a calendar's link is kept out of status.
        let spec = CourseScheduleSpec {
            meetings: Vec::new(),
            skip: Vec::new(),
            calendar: None,
            homework: None,
            ..self.schedule.spec.clone()
        };
        UnderWayStatus {
            generation: self.schedule.metadata.generation,
            spec: serde_json::json!(spec).to_string(),
            classes: self.course.windows.iter().map(KeptClass::of).collect(),
            last_ended: self.course.last_ended.of(None).map(Time),
        }
    }

    /// As an earlier leader left it in the status of `object`.
    pub fn recall(
        object: &CourseSchedule,
        around: Surroundings<'_>,
        warmer_resources: Resources,
    ) -> Option<Self> {
        let kept = object.status.as_ref()?.under_way.as_ref()?;
        let mut schedule = object.clone();
        schedule.spec = serde_json::from_str(&kept.spec).ok()?;
        schedule.metadata.generation = kept.generation;
        let pool = schedule.find_pool(around).ok()?;
        let windows: Vec<_> = kept.classes.iter().map(KeptClass::to_window).collect();
        let mut last_ended = LastEnded::default();
        if let Some(Time(end)) = kept.last_ended {
            last_ended.note(None, end);
        }
        Some(Self {
            course: Course {
                warmer_resources,
                last_ended,
                windows,
                ..schedule
                    .to_course(pool, (around.namespace, around.budgets), &[], None)
                    .ok()?
            },
            zone: Zone::named(&schedule.spec.time_zone.0).ok()?,
            schedule: Arc::new(schedule),
        })
    }

    /// What is left of it. A pool, a profile or a budget that has been taken away since ends it too.
    pub fn still(mut self, around: Surroundings<'_>, now: Timestamp) -> Option<Self> {
        let course = &mut self.course;
        for over in course.windows.extract_if(.., |window| window.end <= now) {
            course.last_ended.note(over.section.as_deref(), over.end);
        }
        let pool = self.schedule.find_pool(around).ok()?;
        let mut windows = course.windows.iter();
        let has_profiles = windows.all(|window| pool.profile(Some(&window.profile)).is_some());
        (pool.name == course.pool && has_profiles && !course.windows.is_empty()).then_some(self)
    }

    /// What is wrong with `edited`, if these classes are better off without the edit.
    pub fn objection(
        &self,
        edited: &CourseSchedule,
        read: &Result<(Course, Zone), Invalid>,
        snapshot: &Snapshot,
        now: Timestamp,
    ) -> Option<Invalid> {
        match read {
            _ if edited.spec.suspend => None,
            Err(problem) => Some(problem.clone()),
            Ok(_) if edited.metadata.generation == self.schedule.metadata.generation => None,
            Ok((course, _)) => try_out(edited, course, snapshot, now)
                .filter(|_| try_out(&self.schedule, &self.course, snapshot, now).is_none()),
        }
    }
}
