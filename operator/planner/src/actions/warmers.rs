//! Keeps one warmer for each image on each node that has seats for a class of that image, or on standby.

use std::collections::BTreeSet;

use super::rollover::{OwnPod, exit_time, roll_over};
use crate::{
    demand::ClassId,
    model::{Action, Course, Name, Plan, WarmOrder, Warmer, Warmth, Why},
    timeline::{Reservation, Timeline},
};

pub(crate) fn warm(timeline: &Timeline<'_>, plan: &mut Plan) {
    let clock = timeline.inventory.clock;
    let courses = timeline.inventory.snapshot.courses.iter();
    let on_standby: BTreeSet<_> = courses
        .filter(|it| plan.standby.get(&it.name).is_some_and(|it| it.wanted > 0))
        .flat_map(|it| it.images.iter().map(|image| (&it.name.namespace, image)))
        .collect();
    let successors = successors(timeline);
    for (_, machine) in timeline.machines() {
        let Some(node) = machine.info.node else { break };
        let (classes, mut wanted) = (machine.live_classes(), Vec::new());
        // A kubelet pulls one image at a time, so the next class's come first.
        let standby = machine.live().filter_map(Reservation::standby);
        let may_come = (successors.iter())
            .filter(|(first, _)| classes.iter().any(|it| it.booked_as == *first));
        let courses = classes
            .iter()
            .map(|it| it.course)
            .chain(may_come.map(|it| it.1));
        let courses: Vec<_> = courses.chain(standby).collect();
        let images = courses
            .iter()
            .flat_map(|it| it.images.iter().map(move |image| (it, image)));
        for (course, image) in images {
            let namespace = &course.name.namespace;
            if wanted.contains(&(namespace, image)) {
                continue;
            }
            wanted.push((namespace, image));
            let pull_secrets = pull_secrets(&courses, namespace, image);
            let own_pods =
                (machine.info.warmers_of(course, image)).map(|it| own_pod(it, &pull_secrets));
            // The node's driver comes through the same queue of pulls, and must not wait behind ours.
            let is_up = node.ready_since.is_some() && !machine.info.boot.is_under_way();
            if roll_over(own_pods, clock, plan) && is_up && !node.leaving {
                let order = WarmOrder {
                    pool: node.pool.clone(),
                    group: node.group.clone(),
                    node: node.name.clone(),
                    namespace: namespace.clone(),
                    image: image.clone(),
                    pull_secrets,
                    until: exit_time(&classes, clock.now),
                };
                plan.push(Action::Warm(order), Why::Class(course.name.clone()));
            }
        }
        for it in &machine.info.warmers {
            let image = (&it.id.name.namespace, &it.image);
            // It may have drawn the class that took the standby seat. Without it, the two would swap for ever.
            let stays = on_standby.contains(&image)
                && it.warmth != Warmth::Ended
                && !machine.reservations.is_empty();
            if !stays && !wanted.contains(&image) {
                plan.push(Action::Remove { pod: it.id.clone() }, Why::Unneeded);
            }
        }
    }
}

/// The courses that are booked on seats which a section frees before others with its bell end. Those seats may
/// turn out to be on any node of these sections. Each comes with the class that has their booking.
fn successors<'a>(timeline: &Timeline<'a>) -> Vec<(ClassId, &'a Course)> {
    let mut all = Vec::new();
    for (_, machine) in timeline.machines() {
        let classes = || machine.live().filter_map(|it| it.class);
        for first in classes().filter(|it| !it.overrun.is_zero()) {
            let unsure = first.window.end..first.window.end + first.overrun;
            let next = classes().filter(|it| unsure.contains(&it.window.start));
            all.extend(next.map(|it| (first.booked_as, it.course)));
        }
    }
    all
}

/// Those of every course that shares the warmer, so that one's mistake does not harm another.
fn pull_secrets(courses: &[&Course], namespace: &str, image: &Name) -> Vec<String> {
    let sharing = courses
        .iter()
        .filter(|it| it.name.namespace == namespace && it.images.contains(image));
    let secrets: BTreeSet<_> = sharing.flat_map(|course| &course.pull_secrets).collect();
    secrets.into_iter().cloned().collect()
}

fn own_pod<'a>(warmer: &'a Warmer, pull_secrets: &[String]) -> OwnPod<'a> {
    // A pod's pull secrets cannot be changed, so a corrected list takes a new pod.
    let lacks_a_secret = (pull_secrets.iter()).any(|it| !warmer.pull_secrets.contains(it));
    OwnPod {
        id: &warmer.id,
        created: warmer.created,
        exits_at: warmer.exits_at,
        working: warmer.warmth == Warmth::Warm,
        spent: warmer.warmth == Warmth::Ended
            || (lacks_a_secret && matches!(warmer.warmth, Warmth::PullFailed(_))),
    }
}
