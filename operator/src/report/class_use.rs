//! Gathers the agents' figures for each pod into a summary for each class.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::{
    class_use::{ClassUse, Counted},
    gpu_node::PodUse,
};
use schoolbell_planner::NextClass;

use crate::observe::Seen;

const CLASSES_KEPT: usize = 8;
/// Enough for a fair sample, and few enough to keep the status of a class of thousands small.
const PODS_AT_A_TIME: usize = 100;
const DAY: i64 = 86_400;

/// What the agents report of each course's pods, by its `namespace/name`.
pub(super) type ByCourse<'a> = BTreeMap<&'a str, Vec<&'a PodUse>>;

pub(super) fn by_course(seen: &Seen) -> ByCourse<'_> {
    let mut courses: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let reports = seen.gpu_nodes.iter().flat_map(|node| &node.status);
    for pod in reports.flat_map(|report| &report.pods) {
        if let Some(course) = &pod.course {
            courses.entry(course.as_str()).or_default().push(pod);
        }
    }
    courses
}

/// A pod counts towards the class that was running or being warmed when it was first reported.
pub(super) fn updated(
    before: &[ClassUse],
    reported: &[&PodUse],
    next: Option<&NextClass>,
    now: Timestamp,
) -> Vec<ClassUse> {
    let mut classes = before.to_vec();
    for class in &mut classes {
        (class.counted).retain(|uid, _| reported.iter().any(|pod| pod.uid == *uid));
    }
    let today = Timestamp::from_second(now.as_second() / DAY * DAY).unwrap_or(now);
    let (start, outside_class) = (next.filter(|class| class.warm_from <= now))
        .map_or((Time(today), true), |class| (Time(class.start), false));
    let current = (classes.iter())
        .position(|class| class.start == start && class.outside_class == outside_class)
        .unwrap_or_else(|| {
            classes.push(ClassUse::new(start, outside_class));
            classes.len() - 1
        });
    for pod in reported {
        let known = (classes.iter()).position(|class| class.counted.contains_key(&pod.uid));
        let has_room = classes[current].counted.len() < PODS_AT_A_TIME;
        if let Some(index) = known.or(has_room.then_some(current)) {
            let totals = Counted {
                mib: pod.peak_memory_mib.unwrap_or(0),
                busy: pod.busy_seconds,
                measured: pod.measured_seconds,
            };
            classes[index].count(&pod.uid, totals);
        }
    }
    let running = next.filter(|it| (it.start..it.end).contains(&now));
    for (index, class) in classes.iter_mut().enumerate() {
        // Notebooks that came early, or are left open, say nothing of what a class holds at once.
        let end = running.filter(|_| index == current).map(|it| it.end);
        let own =
            (reported.iter()).filter(|it| end.is_some() && class.counted.contains_key(&it.uid));
        let each: Vec<u64> = own.filter_map(|it| it.recent_memory_mib).collect();
        class.hold(each.into_iter(), now, end.unwrap_or(now));
    }
    classes.retain(|class| class.pods > 0);
    classes.sort_by_key(|class| Reverse(class.start.0));
    classes.truncate(CLASSES_KEPT);
    classes
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use schoolbell_crds::class_use::Peak;
    use schoolbell_planner::ObjectName;

    use super::*;

    fn hour(hour: i64) -> Timestamp {
        "2027-01-11T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hour)
    }

    fn pod(uid: &str, mib: u64, busy: u64, measured: u64) -> PodUse {
        PodUse {
            uid: uid.into(),
            peak_memory_mib: Some(mib),
            busy_seconds: busy,
            measured_seconds: measured,
            ..PodUse::default()
        }
    }

    #[test]
    fn a_pod_is_counted_once_and_stays_with_its_class() {
        let lab = NextClass {
            course: ObjectName::new("vision", "cs231"),
            start: hour(10),
            end: hour(11),
            seats: 2,
            warm_from: hour(9),
        };
        let early = [&pod("ada", 900, 10, 60), &pod("bob", 0, 0, 60)];
        let during = updated(&[], &early, Some(&lab), hour(10));
        assert_eq!(updated(&during, &early, Some(&lab), hour(10)), during);

        let late = [&pod("ada", 2000, 50, 600), &pod("cy", 100, 1, 5)];
        let after = updated(&during, &late, None, hour(12));
        let done = updated(&after, &[], None, hour(13));
        let class = ClassUse {
            pods: 2,
            peaks: vec![Peak { mib: 2048, pods: 1 }],
            busy_seconds: 50,
            measured_seconds: 660,
            ..ClassUse::new(Time(hour(10)), false)
        };
        assert_eq!(done[0], class);
        assert_eq!(
            (done.len(), done[1].outside_class, done[1].pods),
            (2, true, 1)
        );
    }

    #[test]
    fn what_pods_hold_at_once_is_timed_only_in_class_and_in_few_entries() {
        let lab = NextClass {
            course: ObjectName::new("vision", "cs231"),
            start: hour(10),
            end: hour(30),
            seats: 2,
            warm_from: hour(9),
        };
        let mut classes = Vec::new();
        for time in 9..40 {
            let mib = time.min(29_i64).unsigned_abs() * 256;
            let [ada, bob] = ["ada", "bob"].map(|uid| PodUse {
                recent_memory_mib: Some(mib),
                ..pod(uid, mib, 0, 1)
            });
            let next = Some(&lab).filter(|it| hour(time) < it.end);
            classes = updated(&classes, &[&ada, &bob], next, hour(time));
        }
        let moments = &classes[0].moments;
        let seconds: u64 = moments.iter().map(|it| it.seconds).sum();
        assert_eq!(
            (moments.len(), seconds, &classes[0].current),
            (12, 2 * 20 * 3600, &None)
        );
        assert_eq!(
            moments[11].held,
            [Peak {
                mib: 29 * 256,
                pods: 2
            }]
        );
    }

    #[test]
    fn the_summary_is_bounded() {
        let mut classes = Vec::new();
        for day in 0..20 {
            let pods: Vec<_> = (0..300)
                .map(|n| pod(&format!("{day}-{n}"), n, 0, 1))
                .collect();
            classes = updated(&classes, &Vec::from_iter(&pods), None, hour(day * 24));
        }
        let counted: usize = classes.iter().map(|class| class.counted.len()).sum();
        assert_eq!((classes.len(), counted), (8, 100));
        assert_eq!(classes[0].start.0, hour(19 * 24));
    }
}
