//! Sorts nodes into groups, each with its record, its agent's report and what other pods take.

use std::collections::{BTreeSet, HashMap};

use schoolbell_crds::{
    gpu_node::GpuNodeStatus,
    names::{PROFILE_LABEL, UPGRADE_DEFERRED_LABEL},
};
use schoolbell_planner::{Node, Resources};

use super::{Seen, pools::tolerates};
use crate::cache::PodKind;

#[derive(Default, Clone, Copy)]
struct Taken {
    daemons: Resources,
    others: Resources,
}

pub(super) fn add_nodes(seen: &mut Seen) {
    let mut taken: HashMap<&str, Taken> = HashMap::new();
    for pod in &seen.pods {
        let Some(node) = &pod.node else { continue };
        let taken = taken.entry(node).or_default();
        match pod.kind {
            PodKind::Daemon => taken.daemons = taken.daemons + pod.requests,
            PodKind::Other | PodKind::Placeholder(_) => taken.others = taken.others + pod.requests,
            PodKind::Gpu(_) | PodKind::Warmer(_) => {}
        }
    }

    let mut former = BTreeSet::new();
    for facts in seen.nodes.values() {
        let gpu_node = seen.gpu_nodes.get(&facts.name);
        let mut groups = seen
            .snapshot
            .pools
            .iter()
            .flat_map(|pool| pool.groups.iter().map(move |group| (pool, group)));
        let Some((pool, group)) = groups.find(|(_, group)| {
            group
                .selector
                .iter()
                .all(|(key, value)| facts.labels.get(key) == Some(value))
        }) else {
            let has = |label| facts.labels.contains_key(label);
            if gpu_node.is_some() || has(PROFILE_LABEL) || has(UPGRADE_DEFERRED_LABEL) {
                former.insert(facts.name.clone());
            }
            continue;
        };
        let gpu_node = gpu_node.filter(|gpu_node| facts.is_described_by(gpu_node));
        let tolerations = seen.pools.tolerations(&pool.name, &group.name);
        let untolerated = facts.taints.iter().filter(|taint| {
            !tolerations
                .iter()
                .any(|toleration| tolerates(toleration, taint))
        });
        let taken = taken.get(facts.name.as_str()).copied().unwrap_or_default();
        seen.snapshot.nodes.push(Node {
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
            daemons: taken.daemons,
            others: taken.others,
            advertised: facts.advertised,
            record: gpu_node.map(|gpu_node| gpu_node.spec.to_record()),
            agent: gpu_node
                .and_then(|gpu_node| gpu_node.status.as_ref())
                .map(GpuNodeStatus::to_report)
                .unwrap_or_default(),
        });
    }
    seen.snapshot.former_nodes = former.into_iter().collect();
}
