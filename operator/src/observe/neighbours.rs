//! Keeps a waiting pod off the nodes where host ports or anti-affinity would have its pin rejected.

use std::{collections::HashMap, sync::Arc};

use schoolbell_planner::{Marks, Name, Placement, Pod, PodState, Scaling};

use super::Seen;
use crate::cache::{Aversion, PodFacts, PodKind};

/// Pods with seats get marks, so that the planner knows which can be stopped to make way. Any other
/// neighbour rules its node out.
pub(super) fn keep_apart(pods: &mut [Pod], seen: &Seen) {
    for pod in &mut *pods {
        pod.marks = Marks::default();
    }
    let is_waiting = |pod: &Pod| matches!(pod.state, PodState::Gated { .. });
    if !pods.iter().any(is_waiting) {
        return;
    }
    let counts = |it: &&Arc<PodFacts>| it.gpu().is_some() || is_in_the_way(it, seen);
    let mut aversions: Vec<&Aversion> = Vec::new();
    for aversion in seen
        .averse
        .iter()
        .filter(counts)
        .flat_map(|it| &it.neighbour.aversions)
    {
        if !aversions.contains(&aversion) {
            aversions.push(aversion);
        }
    }
    // Most are between pods that are placed already, such as a DaemonSet's ports.
    let waiting = pods
        .iter()
        .filter(|it| !aversions.is_empty() && is_waiting(it));
    let waiting: Vec<_> = waiting
        .filter_map(|it| seen.pod(&it.id))
        .map(|it| (it, it.neighbour.labels()))
        .collect();
    aversions.retain(|aversion| {
        (waiting.iter()).any(|(it, labels)| {
            it.neighbour.aversions.contains(aversion)
                || aversion.is_to(&it.neighbour, &it.id.name.namespace, labels)
        })
    });
    if aversions.is_empty() {
        return;
    }
    let mut by_node: HashMap<&Name, Marks> = HashMap::new();
    for (node, pod) in seen
        .pods
        .iter()
        .filter(counts)
        .filter(|it| it.gpu().is_none())
        .filter_map(|it| Some((it.node.as_ref()?, it)))
    {
        let all = by_node.entry(node).or_default();
        *all = *all | marks(pod, &aversions);
    }
    for pod in pods {
        pod.marks = seen
            .pod(&pod.id)
            .map(|it| marks(it, &aversions))
            .unwrap_or_default();
        let clashing = by_node
            .iter()
            .filter(|(_, it)| is_waiting(pod) && it.clash_with(pod.marks));
        let mut nodes: Vec<String> = clashing.map(|(node, _)| node.to_string()).collect();
        if !nodes.is_empty() {
            nodes.sort_unstable();
            pod.placement = pod.placement.and(&Placement::not_on(nodes));
        }
    }
}

/// A DaemonSet's pod would be on each new node too, so avoiding it would only rent the next. That is left
/// to kube-scheduler's word, which is remembered.
fn is_in_the_way(pod: &PodFacts, seen: &Seen) -> bool {
    let nodes = &seen.snapshot.nodes;
    let place =
        (pod.node.as_ref()).and_then(|name| nodes.binary_search_by(|it| it.name.cmp(name)).ok());
    let is_fixed = |place: usize| {
        let pools = seen
            .snapshot
            .pools
            .iter()
            .filter(|it| it.name == nodes[place].pool);
        (pools.flat_map(|it| &it.groups))
            .any(|it| it.name == nodes[place].group && it.scaling == Scaling::Fixed)
    };
    place.is_some_and(|place| {
        pod.kind == PodKind::Other || (pod.kind == PodKind::Daemon && is_fixed(place))
    })
}

/// Past 64, aversions share bits, which can only keep more pods apart.
fn marks(pod: &PodFacts, aversions: &[&Aversion]) -> Marks {
    let (own, labels) = (&pod.neighbour, pod.neighbour.labels());
    let each = aversions.iter().enumerate().map(|(index, it)| Marks {
        has: u64::from(it.is_to(own, &pod.id.name.namespace, &labels)) << (index % 64),
        shuns: u64::from(own.aversions.contains(it)) << (index % 64),
    });
    each.fold(Marks::default(), |all, it| all | it)
}
