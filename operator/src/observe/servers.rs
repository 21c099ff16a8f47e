//! Says which servers' pods may be evicted, and which new pod replaces an old one.

use std::collections::BTreeMap;

use kube::core::SelectorExt;
use schoolbell_planner::{Pod, Tier};

use super::Seen;
use crate::cache::{Owner, Revision};

pub(super) fn mark_servers(pods: &mut [Pod], seen: &Seen) {
    let mut servers: Vec<&mut Pod> = (pods.iter_mut())
        .filter(|it| it.work.tier == Tier::Serving)
        .collect();
    for pod in &mut servers {
        (pod.work.is_guarded, pod.work.replaces) = (false, None);
    }
    // One that has been chosen stays the choice. Otherwise the oldest is likeliest to be past its contract.
    servers.sort_by_key(|it| {
        let is_warned = it.seat().is_some_and(|seat| seat.notice.is_some());
        (it.gone_by.is_none(), !is_warned, it.created)
    });
    guard(&mut servers, seen);
    pair_revisions(servers, seen);
}

/// Each disruption budget lets only so many go, so the planner may choose among no more.
fn guard(servers: &mut [&mut Pod], seen: &Seen) {
    let mut left: Vec<usize> = (seen.disruption_budgets.iter().map(|it| it.allowed)).collect();
    for pod in servers.iter_mut().filter(|it| it.gone_by.is_none()) {
        let labels = seen.pod(&pod.id).map(|it| it.neighbour.labels());
        let (labels, namespace) = (labels.unwrap_or_default(), &pod.id.name.namespace);
        let covering = (seen.disruption_budgets.iter().enumerate())
            .filter(|(_, it)| it.namespace == *namespace && it.selector.matches(&labels));
        let covering: Vec<usize> = covering.map(|(index, _)| index).collect();
        pod.work.is_guarded = match (pod.seat().map(|it| it.started), &covering[..]) {
            // Any pending pod can be evicted.
            (_, []) | (Some(None), _) => false,
            (Some(_), &[only]) if left[only] > 0 => {
                left[only] -= 1;
                false
            }
            // The API server evicts no pod that has two.
            _ => true,
        };
    }
    // A group stops together or not at all.
    let group_of = |it: &Pod| {
        let group = it.seat().and(it.work.group.as_ref())?;
        Some((it.id.name.namespace.clone(), group.name.clone()))
    };
    let guarded = servers.iter().filter(|it| it.work.is_guarded);
    let groups: Vec<_> = guarded.filter_map(|it| group_of(it)).collect();
    for pod in servers.iter_mut().filter(|it| it.gone_by.is_none()) {
        pod.work.is_guarded |= group_of(pod).is_some_and(|it| groups.contains(&it));
    }
}

/// One pod of a Deployment at a time, and none while a new one is not ready, so that a broken
/// revision takes down no more than one replica.
fn pair_revisions(servers: Vec<&mut Pod>, seen: &Seen) {
    let revision_of = |pod: &Pod| match &seen.pod(&pod.id)?.gpu()?.owner {
        Owner::Replicator(uid) => seen.revisions.iter().find(|it| *it.uid == **uid),
        _ => None,
    };
    let mut deployments: BTreeMap<&str, Vec<(&Revision, &mut Pod)>> = BTreeMap::new();
    for pod in servers {
        if let Some(revision) = revision_of(pod) {
            let all = deployments.entry(&revision.deployment).or_default();
            all.push((revision, pod));
        }
    }
    for (deployment, pods) in deployments {
        let revisions = seen.revisions.iter();
        let newest =
            (revisions.filter(|it| it.deployment == deployment)).max_by_key(|it| it.number);
        let Some(newest) = newest else { continue };
        let (mut new, mut old): (Vec<_>, Vec<_>) =
            pods.into_iter().partition(|(it, _)| it.uid == newest.uid);
        new.retain(|(_, it)| it.gone_by.is_none());
        old.retain(|(_, it)| it.seat().is_some());
        let is_chosen = |it: &Pod| {
            it.gone_by
                .or(it.seat().and_then(|it| Some(it.notice?.evict_at)))
                .is_some()
        };
        let first = (old.iter())
            .min_by_key(|(set, it)| (it.work.is_guarded, !is_chosen(it), set.ready > 0));
        let are_ready = new.iter().filter(|(_, it)| it.seat().is_some()).count() <= newest.ready;
        if let Some((_, next)) = new
            .iter_mut()
            .find(|(_, it)| it.node().is_none() && are_ready)
        {
            next.work.replaces = first.map(|(_, it)| Box::new(it.id.clone()));
        }
    }
}
