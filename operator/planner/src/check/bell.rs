//! Ready at the bell: reports claim no seat that is not there, and every gap has its cause.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{
    Found, Rule,
    facts::{Facts, running_at, windows},
};
use crate::model::{Action, Course, CourseState, Node, ObjectName, PodState, ZONE_LABEL};

pub fn check(facts: &Facts, found: &mut Found) {
    let mut seated: HashMap<&ObjectName, u32> = HashMap::default();
    for on in facts.nodes.values() {
        let admitted = on.admitted.iter().map(|(pod, _)| pod);
        for pod in on.occupants.iter().chain(admitted) {
            if let Some(course) = &pod.course {
                *seated.entry(course).or_default() += pod.gpus;
            }
        }
    }

    for course in &facts.snapshot.courses {
        let Some(report) = facts.plan.courses.get(&course.name) else {
            let served = facts.pool(&course.pool).is_some();
            found.when(served, Rule::ShortfallNotReported, &course.name);
            continue;
        };
        let seated = seated.get(&course.name).copied().unwrap_or_default();
        let invented =
            report.seats_ready > seated && !has_free(course, report.seats_ready - seated, facts);
        found.when(invented, Rule::SeatsReportedThatAreNotReady, &course.name);

        let lacking = report.seats_ready < report.seats_wanted;
        let in_class = running_at(course, facts.now).next().is_some();
        let hidden = match report.state {
            CourseState::Short => report.shortfall.is_none(),
            CourseState::Ready => lacking,
            CourseState::Idle | CourseState::Suspended => in_class,
            CourseState::Warming | CourseState::InClass => {
                in_class && lacking && report.shortfall.is_none()
            }
        };
        found.when(hidden, Rule::ShortfallNotReported, &course.name);
    }

    let let_through: BTreeSet<_> = (facts.plan.actions())
        .filter_map(|action| match action {
            Action::Admit(admission) => Some(&admission.pod),
            Action::Ungate { pod } => Some(pod),
            _ => None,
        })
        .collect();
    for pod in &facts.snapshot.pods {
        if matches!(pod.state, PodState::Gated { .. }) && pod.gone_by.is_none() {
            let explained = let_through.contains(&pod.id) != facts.plan.waits.contains_key(&pod.id);
            found.when(!explained, Rule::WaitNotExplained, &pod.id.name);
        }
    }
}

/// Whether so many seats could be called ready for the course, beyond those that its pods have.
/// Before a class, a seat counts while its occupant may still leave in time.
fn has_free(course: &Course, mut seats: u32, facts: &Facts) -> bool {
    let in_class = running_at(course, facts.now).next().is_some();
    let most = windows(course).iter().map(|it| it.seats).sum::<u32>();
    let all_have_volumes = course
        .zones
        .iter()
        .map(|it| it.students.max(it.claims))
        .sum::<u32>()
        >= most;
    let is_in_reach = |node: &Node| {
        course
            .zones
            .iter()
            .any(|it| node.label(ZONE_LABEL) == Some(&it.name))
    };
    // A student who waits may have a volume that nothing was known of.
    let has_pods = || {
        facts
            .snapshot
            .pods
            .iter()
            .any(|it| it.course.as_ref() == Some(&course.name))
    };
    let is_confined = all_have_volumes && !has_pods();
    let nodes = facts.nodes.values();
    nodes
        .filter(|on| !is_confined || is_in_reach(on.node))
        .filter(|on| on.pool.name == course.pool && on.holds_images_of(course))
        .filter(|on| {
            on.open_as().is_some_and(|cut| {
                let mut profiles = windows(course).iter().map(|w| w.profile.as_str());
                profiles.any(|name| on.pool.profile(Some(name)).is_some_and(|p| p.allows(cut)))
            })
        })
        .map(|on| {
            let staying = on.occupants.iter().filter(|pod| pod.gone_by.is_none());
            let taken = staying.filter(|_| in_class).map(|pod| pod.gpus).sum();
            let room = on.node.allocatable - on.node.daemons - on.node.others;
            (on.node.advertised.saturating_sub(taken)).min(room.holds(course.seat_resources))
        })
        .any(|free| {
            seats = seats.saturating_sub(free);
            seats == 0
        })
}
