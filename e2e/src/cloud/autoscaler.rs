//! Adds machines for pods that the scheduler cannot place, as the Kubernetes cluster autoscaler does.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::group::emptiest_first;
use super::placement::{Bin, taints};
use super::provider::{Provider, Source};
use super::resources::Resources;
use super::scale_down::ScaleDown;
use super::view::{has_ended, is_expendable, is_ready, node_of, uid};
use super::{Group, Rental, machine};

const SCAN_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn run(provider: Arc<Provider>) {
    let mut autoscaler = Autoscaler {
        provider,
        arrived: HashSet::new(),
        told: HashMap::new(),
    };
    let mut scale_down = ScaleDown::default();
    loop {
        tokio::time::sleep(SCAN_INTERVAL).await;
        let provider = autoscaler.provider.clone();
        let (nodes, pods) = (provider.view.nodes(), provider.view.pods());
        let mut packing = autoscaler.pack(&nodes, &pods);
        if !packing.orders.is_empty() {
            // The two watches may lag by different amounts, and money is about to be spent.
            let Ok((nodes, pods)) = list(&provider).await else {
                continue;
            };
            packing = autoscaler.pack(&nodes, &pods);
        }
        autoscaler.order(&packing);
        let spare =
            |node: &str| autoscaler.arrived.contains(node) && !packing.awaited.contains(node);
        scale_down.scan(&provider, spare);
    }
}

struct Autoscaler {
    provider: Arc<Provider>,
    /// Nodes that have been up. The others are still judged by their template.
    arrived: HashSet<String>,
    /// The last refusal that each pending pod was told of.
    told: HashMap<String, String>,
}

/// Where the pending pods would go.
#[derive(Default)]
struct Packing {
    /// Machines to add, each with the pod that it is first for.
    orders: Vec<(Group, &'static str, Arc<Pod>)>,
    /// Nodes that a pending pod is expected on.
    awaited: BTreeSet<String>,
    refused: Vec<(Arc<Pod>, String)>,
}

impl Autoscaler {
    fn pack(&mut self, nodes: &[Arc<Node>], pods: &[Arc<Pod>]) -> Packing {
        self.arrived.extend(
            nodes
                .iter()
                .filter(|node| is_up(node))
                .map(|node| node.name_any()),
        );
        let (rented, stock) = {
            let state = self.provider.state();
            (
                state.record.rented().cloned().collect::<Vec<_>>(),
                state.stock.clone(),
            )
        };
        let as_expected = |rental: &Rental| {
            if self.arrived.contains(&rental.node) {
                nodes
                    .iter()
                    .find(|node| node.metadata.name.as_ref() == Some(&rental.node))
                    .cloned()
            } else {
                Some(rental.group.template(&rental.node, rental.zone).into())
            }
        };
        if !pods.iter().any(|pod| is_unschedulable(pod)) {
            return Packing::default();
        }
        pack(rented.iter().filter_map(as_expected), pods, &rented, &stock)
    }

    fn order(&mut self, packing: &Packing) {
        for (group, zone, pod) in &packing.orders {
            machine::rent(&self.provider, *group, zone, false);
            let size = self
                .provider
                .state()
                .record
                .rented()
                .filter(|r| r.group == *group)
                .count();
            let message = format!("pod triggered scale-up: [{{{group} {}->{size}}}]", size - 1);
            self.provider
                .announce(pod, Source::Autoscaler, "TriggeredScaleUp", &message);
        }
        let told = std::mem::take(&mut self.told);
        for (pod, reasons) in &packing.refused {
            let message = format!("pod didn't trigger scale-up: {reasons}");
            if told.get(&uid(pod)) != Some(&message) {
                self.provider
                    .announce(pod, Source::Autoscaler, "NotTriggerScaleUp", &message);
            }
            self.told.insert(uid(pod), message);
        }
    }
}

/// First fit, oldest pod first: onto the nodes that are there or coming, then onto new ones.
fn pack(
    nodes: impl Iterator<Item = Arc<Node>>,
    pods: &[Arc<Pod>],
    rented: &[Rental],
    stock: &BTreeMap<Group, usize>,
) -> Packing {
    let mut bins: BTreeMap<_, _> = nodes
        .map(|node| (node.name_any(), Bin::new(node)))
        .collect();
    for pod in pods
        .iter()
        .filter(|pod| !has_ended(pod) && !is_expendable(pod))
    {
        if let Some(bin) = bins.get_mut(node_of(pod)) {
            bin.put(pod.clone());
        }
    }
    let mut bins: Vec<_> = bins.into_values().collect();
    let mut fleet: Vec<_> = rented
        .iter()
        .filter(|r| !r.fixed)
        .map(|r| (r.group, r.zone))
        .collect();
    let mut pending: Vec<_> = pods.iter().filter(|pod| is_unschedulable(pod)).collect();
    pending.sort_by_key(|pod| (pod.creation_timestamp(), pod.name_any()));

    let mut packing = Packing::default();
    for pod in pending {
        // From the end, where the new and so the empty nodes are.
        if let Some(index) = bins
            .iter()
            .rposition(|bin| bin.refusal(pod, &bins).is_none())
        {
            packing.awaited.insert(bins[index].node.name_any());
            bins[index].put(pod.clone());
            continue;
        }
        match new_node(pod, &bins, &fleet, stock) {
            Ok((group, zone, mut bin)) => {
                bin.put(pod.clone());
                bins.push(bin);
                fleet.push((group, zone));
                packing.orders.push((group, zone, pod.clone()));
            }
            Err(reasons) => packing.refused.push((pod.clone(), reasons)),
        }
    }
    packing
}

/// The cheapest new node that would take the pod, or why each group would not.
fn new_node(
    pod: &Pod,
    bins: &[Bin],
    fleet: &[(Group, &'static str)],
    stock: &BTreeMap<Group, usize>,
) -> Result<(Group, &'static str, Bin), String> {
    let mut reasons = BTreeMap::<String, u32>::new();
    for group in Group::ALL {
        let size = fleet.iter().filter(|(of, _)| *of == group).count();
        let mut reason = "in backoff after failed scale-up".to_owned();
        if stock.get(&group).is_none_or(|stock| size < *stock) {
            for zone in emptiest_first(fleet, group) {
                let bin = Bin::new(
                    group
                        .template(&format!("template-{}", bins.len()), zone)
                        .into(),
                );
                match bin.refusal(pod, bins) {
                    Some(refusal) => reason = refusal,
                    None => return Ok((group, zone, bin)),
                }
            }
        }
        *reasons.entry(reason).or_default() += 1;
    }
    Err(reasons
        .iter()
        .map(|(reason, n)| format!("{n} {reason}"))
        .collect::<Vec<_>>()
        .join(", "))
}

/// A gated pod has the reason `SchedulingGated`, and so is never one of these.
fn is_unschedulable(pod: &Pod) -> bool {
    let mut conditions = pod
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    node_of(pod).is_empty()
        && pod.metadata.deletion_timestamp.is_none()
        && !is_expendable(pod)
        && conditions.any(|condition| {
            condition.type_ == "PodScheduled"
                && condition.reason.as_deref() == Some("Unschedulable")
        })
}

/// A GPU node counts as still coming until it shows a GPU.
pub(super) fn is_up(node: &Node) -> bool {
    is_ready(node)
        && Resources::allocatable(node).gpus() > 0
        && taints(node)
            .iter()
            .all(|taint| taint.key != "node.kubernetes.io/not-ready")
}

type Listed = (Vec<Arc<Node>>, Vec<Arc<Pod>>);

async fn list(provider: &Provider) -> kube::Result<Listed> {
    let nodes = Api::<Node>::all(provider.client.clone())
        .list(&ListParams::default())
        .await?;
    let pods = Api::<Pod>::all(provider.client.clone())
        .list(&ListParams::default())
        .await?;
    Ok((
        nodes.into_iter().map(Arc::new).collect(),
        pods.into_iter().map(Arc::new).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cloud::{GPU, GROUP_LABEL, ZONE_LABEL, ZONES};

    fn pending(reason: &str, requests: &Value, mut spec: Value) -> Arc<Pod> {
        spec["containers"] = json!([{"name": "main", "resources": {"requests": requests}}]);
        spec["tolerations"] = json!([{"key": GPU, "operator": "Exists"}]);
        let pod = json!({
            "metadata": {"name": "pod", "labels": {"app": "lab"}},
            "spec": spec,
            "status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason}]},
        });
        Arc::new(serde_json::from_value(pod).unwrap())
    }

    fn copies(count: usize, requests: &Value, spec: Value) -> Vec<Arc<Pod>> {
        vec![pending("Unschedulable", requests, spec); count]
    }

    fn ordered(pods: &[Arc<Pod>], stock: &[(Group, usize)]) -> Vec<String> {
        let packing = pack(
            std::iter::empty(),
            pods,
            &[],
            &stock.iter().copied().collect(),
        );
        packing
            .orders
            .iter()
            .map(|(group, zone, _)| format!("{group} {zone}"))
            .collect()
    }

    #[test]
    fn pods_are_packed_onto_the_cheapest_nodes_that_fit() {
        assert_eq!(
            ordered(&copies(3, &json!({"cpu": "3"}), json!({})), &[]),
            ["t4 zone-a", "t4 zone-b"]
        );
        assert_eq!(
            ordered(&copies(2, &json!({GPU: "2"}), json!({})), &[]),
            ["a100 zone-a"]
        );
    }

    #[test]
    fn anti_affinity_gives_each_pod_a_node_while_stock_lasts() {
        let term = json!({
            "topologyKey": "kubernetes.io/hostname",
            "labelSelector": {"matchLabels": {"app": "lab"}},
        });
        let spec = json!({
            "nodeSelector": {GROUP_LABEL: "l4", ZONE_LABEL: "zone-b"},
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        });
        assert_eq!(
            ordered(&copies(3, &json!({}), spec), &[(Group::L4, 2)]),
            ["l4 zone-b"; 2]
        );
    }

    #[test]
    fn some_pods_bring_no_node() {
        let mut intolerant = pending("Unschedulable", &json!({}), json!({}));
        Arc::make_mut(&mut intolerant)
            .spec
            .as_mut()
            .unwrap()
            .tolerations = None;
        let pods = [
            intolerant,
            pending("SchedulingGated", &json!({GPU: "1"}), json!({})),
            pending("Unschedulable", &json!({}), json!({"priority": -11})),
            pending("Unschedulable", &json!({GPU: "5"}), json!({})),
            pending(
                "Unschedulable",
                &json!({}),
                json!({"nodeSelector": {"added": "later"}}),
            ),
        ];
        assert_eq!(ordered(&pods, &[]), [""; 0]);
    }

    #[test]
    fn a_node_that_is_coming_is_not_ordered_twice() {
        let coming = Arc::new(Group::T4.template("t4-1", ZONES[0]));
        let pods = copies(2, &json!({GPU: "1"}), json!({}));
        let packing = pack([coming].into_iter(), &pods, &[], &BTreeMap::new());
        assert_eq!((packing.orders.len(), packing.awaited.len()), (1, 1));
    }
}
