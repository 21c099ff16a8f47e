//! What the operator keeps of a node.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Taint};
use kube::ResourceExt;
use schoolbell_crds::{GpuNode, gpu_node::CORDONED_ANNOTATION};
use schoolbell_planner::{Cordon, Labels, Name, Resources, to_labels};

use super::{listing::Named, pod::Amounts};

/// Put on a node that cluster-autoscaler or Karpenter has begun to remove.
const REMOVAL_TAINTS: [&str; 3] = [
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
];

#[derive(Debug, PartialEq)]
pub struct NodeFacts {
    pub name: Name,
    pub uid: String,
    pub created: Timestamp,
    pub labels: Labels,
    /// Those that keep pods off.
    pub taints: Vec<Taint>,
    pub ready_since: Option<Timestamp>,
    pub cordon: Option<Cordon>,
    pub leaving: bool,
    pub allocatable: Resources,
    pub advertised: u32,
}

impl Named for NodeFacts {
    fn name(&self) -> &str {
        &self.name
    }
}

impl NodeFacts {
    pub fn of(mut node: Node) -> Self {
        let (spec, status) = (
            node.spec.take().unwrap_or_default(),
            node.status.take().unwrap_or_default(),
        );
        let created = node
            .creation_timestamp()
            .map(|created| created.0)
            .unwrap_or_default();
        let ready = status
            .conditions
            .iter()
            .flatten()
            .find(|condition| condition.type_ == "Ready" && condition.status == "True");
        let taints: Vec<Taint> = spec
            .taints
            .into_iter()
            .flatten()
            .filter(|taint| taint.effect != "PreferNoSchedule")
            .collect();
        let cordon = if node.annotations().contains_key(CORDONED_ANNOTATION) {
            Cordon::ByAgent
        } else {
            Cordon::ByOthers
        };
        let allocatable = Amounts::of(status.allocatable.as_ref());
        Self {
            name: node.name_any().into(),
            uid: node.uid().unwrap_or_default(),
            created,
            ready_since: ready.map(|ready| {
                ready
                    .last_transition_time
                    .as_ref()
                    .map_or(created, |since| since.0)
            }),
            cordon: (spec.unschedulable == Some(true)).then_some(cordon),
            leaving: node.metadata.deletion_timestamp.is_some()
                || taints
                    .iter()
                    .any(|taint| REMOVAL_TAINTS.contains(&taint.key.as_str())),
            taints,
            allocatable: Resources {
                disks: u64::MAX,
                ..allocatable.resources
            },
            advertised: allocatable.gpus,
            labels: to_labels(&node.metadata.labels.unwrap_or_default()),
        }
    }

    /// The record of an earlier node of the same name is about to be collected, and says nothing of this one.
    pub fn is_described_by(&self, record: &GpuNode) -> bool {
        record
            .owner_references()
            .iter()
            .all(|owner| owner.uid == self.uid)
    }
}
