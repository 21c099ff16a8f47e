//! The least node time with which perfect foresight seats everyone on arrival.

use std::{collections::BTreeMap, ops::Range};

use schoolbell_planner::{NodeGroup, Scaling};

use crate::{
    Role, Scenario, Seconds,
    level::Level,
    scenario::usable_seats,
    workload::{Need, Workload},
};

/// One node, in parts so small that seats rounded down to them never add up to a node too few.
const NODE: u64 = 1 << 32;

pub(crate) fn node_seconds(scenario: &Scenario, workload: &Workload<'_>) -> Seconds {
    let groups = scenario.pools.iter().flat_map(|pool| &pool.groups);
    let of_group = |group: &NodeGroup| match group.scaling {
        Scaling::Fixed => Seconds::from(scenario.conditions.most_nodes(group)) * scenario.length(),
        Scaling::Placeholder => of_elastic(scenario, workload, group),
    };
    groups.map(of_group).sum()
}

fn of_elastic(scenario: &Scenario, workload: &Workload<'_>, group: &NodeGroup) -> Seconds {
    let mut by_cut: BTreeMap<String, Vec<(Range<Seconds>, u64)>> = BTreeMap::new();
    let mut fewest_images = usize::MAX;
    let tasks = workload.tasks.iter().map(|task| {
        let end = match task.role {
            Role::Student { class_ends, .. } => class_ends,
            Role::Homework { duration, .. } | Role::Job { duration, .. } => task.arrival + duration,
        };
        (task.need, task.pods.clone(), task.arrival..end)
    });
    let services = workload.classes.iter().filter(|it| it.is_service);
    let services = services.map(|it| (it.need, vec![1; it.seats as usize], it.span.clone()));
    for (need, pods, span) in tasks.chain(services) {
        let Some((_, part)) = first_choice(need, &pods).filter(|(it, _)| std::ptr::eq(*it, group))
        else {
            continue;
        };
        let spans = by_cut.entry(need.profile.cut.to_string()).or_default();
        spans.push((span.start..span.end.min(scenario.length()), part));
        fewest_images = fewest_images.min(need.images.len());
    }
    // A node is cut one way at a time.
    let levels: Vec<_> = by_cut.into_values().map(Level::of).collect();
    let steps = levels.iter().flat_map(Level::steps);
    let nodes = Level::of(steps.map(|(span, parts)| (span, parts.div_ceil(NODE))));

    let conditions = &scenario.conditions;
    let pulls = conditions.pull.as_secs() * Seconds::try_from(fewest_images).unwrap_or(0);
    paid_for(&nodes, conditions.start_up() + pulls)
}

/// The first group that can seat these pods, and the parts of a node that they take there.
fn first_choice<'a>(need: Need<'a>, pods: &[u32]) -> Option<(&'a NodeGroup, u64)> {
    need.pool.groups.iter().find_map(|group| {
        let seats = usable_seats(need.pool, need.profile, group, need.resources);
        let fits = group.max_nodes > 0 && pods.iter().all(|pod| *pod <= seats);
        fits.then(|| {
            (
                group,
                NODE / u64::from(seats) * u64::from(pods.iter().sum::<u32>()),
            )
        })
    })
}

/// Each node that comes into use is started, or else kept since it was last needed, whichever is
/// shorter. As for every policy, time before the range is not counted.
fn paid_for(nodes: &Level, start_up: Seconds) -> Seconds {
    let (mut paid, mut busy, mut free_since) = (0, 0, Vec::new());
    for (span, needed) in nodes.steps() {
        for _ in busy..needed {
            paid += start_up.min(span.start - free_since.pop().unwrap_or(0));
        }
        free_since.extend((needed..busy).map(|_| span.start));
        busy = needed;
        paid += (span.end - span.start) * needed.cast_signed();
    }
    paid
}
