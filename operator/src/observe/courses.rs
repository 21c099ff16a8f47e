//! Schedules as courses, with their timetables expanded once rather than at each pass.

use std::{collections::HashMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use schoolbell_crds::{
    CourseSchedule,
    calendar::CalendarStatus,
    convert::{BudgetTree, Invalid, Membership, Surroundings},
    under_way::UnderWayStatus,
};
use schoolbell_planner::{Course, ObjectName, Pool, SeatTime};
use schoolbell_timetable::{Window, Zone};

use super::{CalendarOf, Observer, Seen, under_way::UnderWay};
use crate::{cache::Cache, calendars::View};

/// Far enough back to know who has outstayed a class, and ahead to show next year's first.
const BEHIND: SignedDuration = SignedDuration::from_hours(8 * 24);
const AHEAD: SignedDuration = SignedDuration::from_hours(400 * 24);

pub struct SeenCourse {
    pub name: ObjectName,
    pub object: Arc<CourseSchedule>,
    /// Its pool and zone, if it is in the snapshot.
    pub verdict: Result<(String, Zone), Invalid>,
    /// What is wrong with its spec, if it is in the snapshot by an earlier one.
    pub refused_edit: Option<Invalid>,
    pub under_way: Option<UnderWayStatus>,
    pub calendar: Option<CalendarStatus>,
    /// All its windows by its present spec, if that is in force.
    pub timetable: Option<Arc<[Window]>>,
}

impl SeenCourse {
    /// The pool that serves it, or else the one that it names.
    pub(super) fn pool(&self) -> Option<&String> {
        let serving = self.verdict.as_ref().ok().map(|(pool, _)| pool);
        serving.or(self.object.spec.pool.as_ref())
    }
}

pub(super) struct Expanded {
    inputs: Inputs,
    classes: Result<Classes, Invalid>,
}

struct Classes {
    zone: Zone,
    windows: Arc<[Window]>,
    seat_time: Arc<SeatTime>,
}

/// All that a course's windows depend on.
#[derive(PartialEq)]
struct Inputs {
    generation: Option<i64>,
    default_profile: Option<String>,
    calendar_revision: u64,
    day: i64,
}

impl Observer {
    pub(super) fn add_courses(
        &mut self,
        seen: &mut Seen,
        schedules: Vec<Arc<CourseSchedule>>,
        cache: &Cache,
        calendars: &CalendarOf<'_>,
        budgets: &BudgetTree<'_>,
        now: Timestamp,
    ) {
        let mut earlier = std::mem::take(&mut self.timetables);
        let mut under_way = std::mem::take(&mut self.under_way);
        let not_joined = Membership::default();
        for object in schedules {
            let name = object.object_name();
            let view = calendars(&object);
            let mut timetable = None;
            let around = Surroundings {
                namespace: seen.namespaces.get(&name.namespace).unwrap_or(&not_joined),
                pools: &seen.snapshot.pools,
                refused_pools: &seen.pools.refused,
                budgets,
            };
            let warmer_resources = cache.smallest_size(&name.namespace).requests();
            let read = object.find_pool(around).and_then(|pool| {
                let classes = self
                    .expand(&mut earlier, &object, pool, &view, now)
                    .as_ref()
                    .map_err(Clone::clone)?;
                let course = Course {
                    warmer_resources,
                    seat_time: classes.seat_time.clone(),
                    ..object.to_course(pool, around.namespace, &classes.windows, Some(now))?
                };
                timetable = Some(classes.windows.clone());
                Ok((course, classes.zone.clone()))
            });

            let uid = object.uid().unwrap_or_default();
            // Status is read only at first sight: after that it lags behind what is known here.
            let before = (under_way.remove(&uid))
                .unwrap_or_else(|| UnderWay::recall(&object, around, warmer_resources))
                .and_then(|before| before.still(around, now));
            let refused_edit = (before.as_ref())
                .and_then(|before| before.objection(&object, &read, &seen.snapshot, now));
            let (kept, served) = if let Some(before) = before.filter(|_| refused_edit.is_some()) {
                let served = (before.course.clone(), before.zone.clone());
                (Some(before), Ok(served))
            } else {
                let accepted = read.as_ref().ok();
                let kept = accepted.and_then(|it| UnderWay::of(&object, it, &seen.snapshot, now));
                (kept, read)
            };
            let kept_in_status = kept.as_ref().map(UnderWay::to_status);
            self.under_way.insert(uid, kept);

            let verdict = served.map(|(course, zone)| {
                let pool = course.pool.clone();
                seen.snapshot.courses.push(course);
                (pool, zone)
            });
            let calendar = view.status(&object);
            seen.courses.push(SeenCourse {
                name,
                object,
                verdict,
                timetable: timetable.filter(|_| refused_edit.is_none()),
                refused_edit,
                under_way: kept_in_status,
                calendar,
            });
        }
    }

    fn expand(
        &mut self,
        earlier: &mut HashMap<String, Expanded>,
        schedule: &CourseSchedule,
        pool: &Pool,
        view: &View,
        now: Timestamp,
    ) -> &Result<Classes, Invalid> {
        let uid = schedule.uid().unwrap_or_default();
        let inputs = Inputs {
            generation: schedule.metadata.generation,
            default_profile: pool.profile(None).map(|profile| profile.name.clone()),
            calendar_revision: view.revision,
            day: now.as_second() / 86_400,
        };
        let expanded = earlier
            .remove(&uid)
            .filter(|expanded| expanded.inputs == inputs)
            .unwrap_or_else(|| {
                let classes = schedule
                    .timetable(inputs.default_profile.as_deref())
                    .and_then(|timetable| {
                        let windows = timetable
                            .windows(&view.windows(&timetable), now - BEHIND..now + AHEAD)?;
                        Ok(Classes {
                            zone: timetable.zone,
                            seat_time: Arc::new(schedule.seat_time(pool, &windows)),
                            windows: windows.into(),
                        })
                    });
                Expanded { inputs, classes }
            });
        &self.timetables.entry(uid).or_insert(expanded).classes
    }
}
