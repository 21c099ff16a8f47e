//! Keeps one warmer for each image on each node that seats a class of that image.

use std::collections::BTreeSet;

use super::rollover::{OwnPod, exit_time, roll_over};
use crate::{Action, Course, Plan, WarmOrder, Warmer, Warmth, Why, demand::Demand, fleet::Fleet};

pub(crate) fn warm(fleet: &Fleet<'_>, demand: &Demand<'_>, plan: &mut Plan) {
    for machine in &fleet.machines {
        let Some(node) = machine.node() else { continue };
        let courses: Vec<&Course> = machine
            .live_classes()
            .into_iter()
            .map(|class| demand.classes[class].course)
            .collect();
        let mut wanted = BTreeSet::new();
        // A kubelet pulls one image at a time, so the next class's come first.
        for (course, image) in courses
            .iter()
            .flat_map(|course| course.images.iter().map(move |image| (course, image)))
        {
            if !wanted.insert((&course.name.namespace, image)) {
                continue;
            }
            let pull_secrets = pull_secrets(&courses, &course.name.namespace, image);
            let own_pods = machine
                .warmers_of(course, image)
                .map(|warmer| own_pod(warmer, &pull_secrets));
            if roll_over(own_pods.collect(), fleet.clock, plan)
                && node.ready_since.is_some()
                && !node.leaving
            {
                let order = WarmOrder {
                    pool: node.pool.clone(),
                    group: node.group.clone(),
                    node: node.name.clone(),
                    namespace: course.name.namespace.clone(),
                    image: image.clone(),
                    pull_secrets,
                    until: exit_time(machine, demand, fleet.clock.now),
                };
                plan.push(Action::Warm(order), Why::Class(course.name.clone()));
            }
        }
        for warmer in machine
            .warmers
            .iter()
            .filter(|warmer| !wanted.contains(&(&warmer.id.name.namespace, &warmer.image)))
        {
            plan.push(
                Action::Remove {
                    pod: warmer.id.clone(),
                },
                Why::Unneeded,
            );
        }
    }
}

/// Those of every course that shares the warmer, so that one's mistake does not harm another.
fn pull_secrets(courses: &[&Course], namespace: &str, image: &String) -> Vec<String> {
    let sharing = courses
        .iter()
        .filter(|course| course.name.namespace == namespace && course.images.contains(image));
    sharing
        .flat_map(|course| &course.pull_secrets)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .cloned()
        .collect()
}

fn own_pod<'a>(warmer: &'a Warmer, pull_secrets: &[String]) -> OwnPod<'a> {
    // A pod's pull secrets cannot be changed, so a corrected list takes a new pod.
    let lacks_a_secret = pull_secrets
        .iter()
        .any(|secret| !warmer.pull_secrets.contains(secret));
    OwnPod {
        id: &warmer.id,
        created: warmer.created,
        exits_at: warmer.exits_at,
        working: warmer.warmth == Warmth::Warm,
        spent: warmer.warmth == Warmth::Ended
            || (lacks_a_secret && matches!(warmer.warmth, Warmth::PullFailed(_))),
    }
}
