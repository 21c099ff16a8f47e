//! Which nodes are kept clear for maintenance, and what stays on them all the same.

use std::ptr;

use crate::{
    inventory::{GroupInfo, Inventory},
    model::{Absence, AbsenceReport, Pod},
};

const PODS_NAMED: usize = 10;

pub(super) fn reports(inventory: &Inventory<'_>) -> Vec<AbsenceReport> {
    let all = (inventory.groups.iter())
        .flat_map(|group| group.spec.unavailable.iter().map(move |it| (group, it)));
    let to_come = all.filter(|(_, it)| inventory.clock.now < it.span.end);
    to_come
        .map(|(group, it)| report(inventory, group, it))
        .collect()
}

fn report(inventory: &Inventory<'_>, group: &GroupInfo<'_>, absence: &Absence) -> AbsenceReport {
    let (start, nodes) = (
        absence.span.start,
        inventory.nodes[group.nodes.clone()].iter(),
    );
    let out = nodes.filter(|it| {
        it.absences
            .iter(group.spec)
            .any(|own| ptr::eq(own, absence))
    });
    let nodes: Vec<_> = out.filter_map(|it| Some(it.node?.name.clone())).collect();
    let is_near = inventory
        .clock
        .reached(start - inventory.pool.max_min_runtime);
    let stays = |pod: &&Pod| {
        let makes_way = pod.seat().is_some_and(|it| {
            !pod.notebook && it.started.unwrap_or(it.since) + it.terms.contract <= start
        });
        pod.gone_by.is_none() && !makes_way && nodes.iter().any(|it| Some(it) == pod.node())
    };
    let pods = inventory.snapshot.pods.iter().take_while(|_| is_near);
    let mut staying: Vec<_> = pods.filter(stays).map(|it| it.id.name.clone()).collect();
    staying.sort_unstable();
    staying.truncate(PODS_NAMED);
    AbsenceReport {
        group: group.spec.name.clone(),
        span: absence.span.clone(),
        nodes,
        staying,
    }
}
