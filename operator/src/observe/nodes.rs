//! Sorts nodes into groups, each with its record, its agent's report and what other pods take.

use std::{collections::HashMap, mem::take};

use schoolbell_crds::{
    GpuNode,
    gpu_node::GpuNodeStatus,
    names::{PROFILE_LABEL, UPGRADE_DEFERRED_LABEL},
};
use schoolbell_planner::{AgentReport, Node, Resources};

use super::{Seen, pools::tolerates};
use crate::cache::{Listing, Named, NodeFacts, PodKind};

pub(super) fn add_nodes(seen: &mut Seen, earlier: &mut Seen) {
    let is_kept = seen.nodes.is(&earlier.nodes) && seen.pools.is_run_like(&earlier.pools);
    let mut nodes = take(&mut earlier.snapshot.nodes);
    if !is_kept {
        nodes = seen.nodes.iter().filter_map(|it| bare(it, seen)).collect();
    }
    if !is_kept || seen.has_other_pod_news || !seen.storage.is(&earlier.storage) {
        add_what_is_taken(&mut nodes, seen);
    }
    let none = Listing::default();
    let known = if is_kept { &earlier.gpu_nodes } else { &none };
    for [before, after] in seen.gpu_nodes.changes_since(known) {
        let name = after.or(before).map_or("", Named::name);
        if let Ok(index) = nodes.binary_search_by(|node| node.name.as_str().cmp(name))
            && let Some(facts) = seen.nodes.named(name)
        {
            describe(
                &mut nodes[index],
                after.filter(|it| facts.is_described_by(it)),
            );
        }
    }

    let mut in_pools = nodes.iter().peekable();
    let others =
        (seen.nodes.iter()).filter(|facts| in_pools.next_if(|it| it.name == facts.name).is_none());
    let former = others.filter(|facts| {
        let has = |label| facts.labels.contains_key(label);
        seen.gpu_nodes.named(&facts.name).is_some()
            || has(PROFILE_LABEL)
            || has(UPGRADE_DEFERRED_LABEL)
    });
    seen.snapshot.former_nodes = former.map(|facts| facts.name.clone()).collect();
    seen.snapshot.nodes = nodes;
}

/// With no pods and no record. `None` if it is in no group.
fn bare(facts: &NodeFacts, seen: &Seen) -> Option<Node> {
    let pools = seen.snapshot.pools.iter();
    let mut groups = pools.flat_map(|pool| pool.groups.iter().map(move |group| (pool, group)));
    let (pool, group) = groups.find(|(_, group)| {
        (group.selector.iter()).all(|(key, value)| facts.labels.get(key) == Some(value))
    })?;
    let tolerations = seen.pools.tolerations(&pool.name, &group.name);
    let untolerated =
        (facts.taints.iter()).filter(|taint| !tolerations.iter().any(|it| tolerates(it, taint)));
    Some(Node {
        name: facts.name.clone(),
        pool: pool.name.clone(),
        group: group.name.clone(),
        created: facts.created,
        labels: facts.labels.clone(),
        ready_since: facts.ready_since,
        cordon: facts.cordon,
        // The taint that only mirrors a cordon must not hide another.
        untolerated_taint: untolerated
            .min_by_key(|taint| taint.key == "node.kubernetes.io/unschedulable")
            .map(|taint| taint.key.clone()),
        leaving: facts.leaving,
        allocatable: facts.allocatable,
        daemons: Resources::default(),
        others: Resources::default(),
        advertised: facts.advertised,
        record: None,
        agent: AgentReport::default(),
    })
}

fn describe(node: &mut Node, gpu_node: Option<&GpuNode>) {
    node.record = gpu_node.map(|gpu_node| gpu_node.spec.to_record());
    let status = gpu_node.and_then(|gpu_node| gpu_node.status.as_ref());
    node.agent = status.map(GpuNodeStatus::to_report).unwrap_or_default();
}

fn add_what_is_taken(nodes: &mut [Node], seen: &Seen) {
    let mut taken: HashMap<&str, [Resources; 2]> = HashMap::new();
    for pod in seen.pods.iter() {
        let kind = match pod.kind {
            PodKind::Daemon => 0,
            PodKind::Other | PodKind::Placeholder(_) => 1,
            PodKind::Gpu(_) | PodKind::Warmer(_) => continue,
        };
        if let Some(node) = &pod.node {
            let sum = &mut taken.entry(node).or_default()[kind];
            *sum = *sum + seen.storage.requests(pod);
        }
    }
    for node in nodes {
        node.allocatable.disks = seen.storage.attach_limit(&node.name);
        [node.daemons, node.others] = taken.get(node.name.as_str()).copied().unwrap_or_default();
    }
}
