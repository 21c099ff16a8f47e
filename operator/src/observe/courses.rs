//! Schedules as courses. Each is read again only when something that it depends on has changed.

use std::{
    mem::{replace, take},
    ops::Range,
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::{
    CourseSchedule,
    convert::{Invalid, Surroundings},
};
use schoolbell_planner::{Course, Name, Pool, Resources};
use schoolbell_timetable::{Deadline, Window, Zone};

use super::{Seen, SeenCourse, budgets::SeenBudgets, under_way::UnderWay};
use crate::{
    cache::{Cache, Limits, Listing, NamespaceFacts, Size},
    calendars::View,
};

pub(super) type CalendarOf<'a> = dyn Fn(&CourseSchedule) -> View + 'a;

const DAY: i64 = 86_400;
/// Far enough back to know who has outstayed a class, and ahead to show next year's first.
const BEHIND: SignedDuration = SignedDuration::from_hours(8 * 24);
const AHEAD: SignedDuration = SignedDuration::from_hours(400 * 24);

#[derive(Default)]
pub(super) struct Courses {
    /// By name.
    known: Vec<Known>,
    // All else that they were read against.
    namespaces: Listing<NamespaceFacts>,
    limit_ranges: Listing<Limits>,
    pools: Vec<Pool>,
    refused_pools: Vec<(String, Invalid)>,
    budgets: SeenBudgets,
}

struct Known {
    seen: Arc<SeenCourse>,
    course: Option<Course>,
    calendar_revision: u64,
    /// While the clock alone changes nothing.
    holds: Range<Timestamp>,
    expanded: Option<Expanded>,
    under_way: Option<UnderWay>,
}

struct Expanded {
    inputs: Inputs,
    classes: Result<Classes, Invalid>,
}

struct Classes {
    zone: Zone,
    windows: Arc<[Window]>,
    deadlines: Arc<[Deadline]>,
}

/// All that a course's windows depend on.
#[derive(PartialEq)]
struct Inputs {
    generation: Option<i64>,
    default_profile: Option<Name>,
    calendar_revision: u64,
    day: i64,
}

impl Courses {
    pub fn add(
        &mut self,
        seen: &mut Seen,
        schedules: &Listing<CourseSchedule>,
        cache: &Cache,
        calendars: &CalendarOf<'_>,
        now: Timestamp,
    ) {
        let limit_ranges = cache.limit_ranges.all();
        let is_same_around = self.namespaces.is(&seen.namespaces)
            && self.limit_ranges.is(&limit_ranges)
            && self.pools == seen.snapshot.pools
            && self.refused_pools == seen.pools.refused
            && self.budgets.is_run_like(&seen.budgets);
        if !is_same_around {
            *self = Self {
                known: take(&mut self.known),
                namespaces: seen.namespaces.clone(),
                limit_ranges,
                pools: seen.snapshot.pools.clone(),
                refused_pools: seen.pools.refused.clone(),
                budgets: seen.budgets.clone(),
            };
        }
        let earlier = replace(&mut self.known, Vec::with_capacity(schedules.len()));
        let mut earlier = earlier.into_iter().peekable();
        seen.snapshot.courses.reserve_exact(schedules.len());
        for object in schedules.iter() {
            let view = calendars(object);
            let same = earlier.next_if(|it| Arc::ptr_eq(&it.seen.object, object));
            let known = same.or_else(|| {
                let name = object.object_name();
                while earlier.next_if(|it| it.seen.name < name).is_some() {}
                earlier.next_if(|it| it.seen.object.metadata.uid == object.metadata.uid)
            });
            let known = match known {
                Some(mut known) if is_same_around && known.is_of(object, &view, now) => {
                    if !Arc::ptr_eq(&known.seen.object, object) {
                        let seen = Arc::make_mut(&mut known.seen);
                        (seen.object, seen.calendar) = (object.clone(), view.status(object));
                    }
                    if cfg!(debug_assertions) {
                        let kept = (known.course.clone(), known.seen.clone());
                        known = self.read(object, Some(known), &view, seen, now);
                        assert!(
                            kept == (known.course.clone(), known.seen.clone()),
                            "{} is out of date",
                            kept.1.name
                        );
                        // Reports go by its address, and tests must see what a release build does.
                        known.seen = kept.1;
                    }
                    known
                }
                known => self.read(object, known, &view, seen, now),
            };
            seen.snapshot.courses.extend(known.course.clone());
            seen.courses.push(known.seen.clone());
            self.known.push(known);
        }
    }

    fn read(
        &self,
        object: &Arc<CourseSchedule>,
        earlier: Option<Known>,
        view: &View,
        seen: &Seen,
        now: Timestamp,
    ) -> Known {
        let (name, snapshot) = (object.object_name(), &seen.snapshot);
        let around = Surroundings {
            namespace: seen.membership(&name.namespace),
            pools: &snapshot.pools,
            refused_pools: &seen.pools.refused,
            budgets: &seen.budgets.tree,
        };
        let warmer_resources = self.warmer_resources(&name.namespace);
        // Status is read only at first sight: after that it lags behind what is known here.
        let (mut expanded, before) = earlier.map_or_else(
            || (None, UnderWay::recall(object, around, warmer_resources)),
            |earlier| (earlier.expanded, earlier.under_way),
        );
        let (mut timetable, mut deadlines) = (None, Arc::default());
        let mut until = Timestamp::from_second((now.as_second() / DAY + 1) * DAY).unwrap_or(now);
        let read = object.find_pool(around).and_then(|pool| {
            let classes = expand(&mut expanded, object, pool, view, now)?;
            let course = Course {
                warmer_resources,
                ..object.to_course(
                    pool,
                    (around.namespace, around.budgets),
                    &classes.windows,
                    Some(now),
                )?
            };
            let edges = (classes.windows.iter()).flat_map(|it| [it.start - pool.horizon(), it.end]);
            let edges = edges.chain(course.windows.iter().map(|it| pool.warm_from(&course, it)));
            until = edges.filter(|edge| *edge > now).fold(until, Timestamp::min);
            (timetable, deadlines) = (Some(classes.windows.clone()), classes.deadlines.clone());
            Ok((course, classes.zone.clone()))
        });

        let before = before.and_then(|before| before.still(around, now));
        let refused_edit =
            (before.as_ref()).and_then(|before| before.objection(object, &read, snapshot, now));
        let (under_way, served) = if let Some(before) = before.filter(|_| refused_edit.is_some()) {
            // The objection rests on the nodes too.
            (until, timetable) = (now, None);
            let served = (before.course.clone(), before.zone.clone());
            (Some(before), Ok(served))
        } else {
            let accepted = read.as_ref().ok();
            (
                accepted.and_then(|it| UnderWay::of(object, it, snapshot, now)),
                read,
            )
        };
        let in_force = under_way.as_ref().map_or(object, |it| &it.schedule);
        let (services, mut course) = (in_force.spec.services.clone(), None);
        let verdict = served.map(|(served, zone)| (course.insert(served).pool.clone(), zone));
        Known {
            seen: Arc::new(SeenCourse {
                name,
                object: object.clone(),
                verdict,
                timetable,
                deadlines,
                refused_edit,
                services,
                under_way: under_way.as_ref().map(UnderWay::to_status),
                calendar: view.status(object),
            }),
            course,
            calendar_revision: view.revision,
            holds: now..until,
            expanded,
            under_way,
        }
    }

    fn warmer_resources(&self, namespace: &str) -> Resources {
        let first = self
            .limit_ranges
            .partition_point(|it| *it.namespace < *namespace);
        let ranges = self.limit_ranges[first..].iter().map(Arc::as_ref);
        Size::within(ranges.take_while(|it| it.namespace == namespace)).requests()
    }
}

impl Known {
    fn is_of(&self, object: &Arc<CourseSchedule>, view: &View, now: Timestamp) -> bool {
        let earlier = &self.seen.object;
        (Arc::ptr_eq(earlier, object) || earlier.metadata.generation == object.metadata.generation)
            && self.calendar_revision == view.revision
            && self.holds.contains(&now)
    }
}

fn expand<'a>(
    expanded: &'a mut Option<Expanded>,
    schedule: &CourseSchedule,
    pool: &Pool,
    view: &View,
    now: Timestamp,
) -> Result<&'a Classes, Invalid> {
    let inputs = Inputs {
        generation: schedule.metadata.generation,
        default_profile: pool.profile(None).map(|profile| profile.name.clone()),
        calendar_revision: view.revision,
        day: now.as_second() / DAY,
    };
    expanded.take_if(|expanded| expanded.inputs != inputs);
    let expanded = expanded.get_or_insert_with(|| {
        let timetable = schedule.timetable(inputs.default_profile.as_deref());
        let classes = timetable.and_then(|timetable| {
            let (picked, range) = (view.windows(&timetable), now - BEHIND..now + AHEAD);
            let windows = timetable.windows(&picked, range.clone())?;
            Ok(Classes {
                deadlines: timetable.deadlines(&picked, &range).into(),
                zone: timetable.zone,
                windows: windows.into(),
            })
        });
        Expanded { inputs, classes }
    });
    expanded.classes.as_ref().map_err(Clone::clone)
}
