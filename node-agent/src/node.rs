//! The little that the agent keeps of its Node and of the pods on it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Node, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use schoolbell_crds::gpu_node::{CLEAR_FAULT_ANNOTATION, CORDONED_ANNOTATION, SWITCHED_ANNOTATION};
use schoolbell_crds::names::{
    COURSE_LABEL, EVICT_AT_ANNOTATION, GPU_MEMORY_LIMIT_ANNOTATION, GPU_RESOURCE,
};
use schoolbell_crds::quantity;

#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each varies freely of the others"
)]
pub struct NodeFacts {
    pub resource_version: String,
    pub boot_id: Option<String>,
    pub ready: bool,
    pub unschedulable: bool,
    /// The node bears the mark of our cordon.
    pub cordon_is_ours: bool,
    /// The node bears the mark of our labels.
    pub switched: bool,
    /// An administrator has asked for its hardware fault to be cleared.
    pub clears_fault: bool,
    /// Capacity is no use: it lingers for minutes after the device plugin has stopped.
    pub allocatable: u32,
    /// NVIDIA's and GKE's.
    pub labels: BTreeMap<String, String>,
}

impl NodeFacts {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }
}

impl From<Node> for NodeFacts {
    fn from(node: Node) -> Self {
        let cordon_is_ours = node.annotations().contains_key(CORDONED_ANNOTATION);
        let switched = node.annotations().contains_key(SWITCHED_ANNOTATION);
        let clears_fault = node.annotations().contains_key(CLEAR_FAULT_ANNOTATION);
        let status = node.status.unwrap_or_default();
        let mut labels = node.metadata.labels.unwrap_or_default();
        labels.retain(|key, _| {
            key.starts_with("nvidia.com/") || key.starts_with("cloud.google.com/gke-")
        });
        let mut conditions = status.conditions.iter().flatten();
        Self {
            resource_version: node.metadata.resource_version.unwrap_or_default(),
            ready: conditions.any(|c| c.type_ == "Ready" && c.status == "True"),
            boot_id: (status.node_info.map(|info| info.boot_id)).filter(|id| !id.is_empty()),
            unschedulable: node.spec.and_then(|spec| spec.unschedulable) == Some(true),
            cordon_is_ours,
            switched,
            clears_fault,
            allocatable: gpus_in(status.allocatable.as_ref()),
            labels,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodFacts {
    pub uid: String,
    pub namespace: String,
    pub name: String,
    /// Its CourseSchedule, if it has one.
    pub course: Option<String>,
    /// How many `nvidia.com/gpu` it was given.
    pub seats: u32,
    pub life: Life,
    /// Its profile's `gpuMemoryPerSeat`.
    pub memory_limit_mib: Option<u64>,
    /// When its eviction warning runs out, if it has had one.
    pub evict_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Starting,
    Running,
    Ended,
}

impl PodFacts {
    pub fn holds_a_seat(&self) -> bool {
        self.seats > 0 && self.life != Life::Ended
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl From<Pod> for PodFacts {
    fn from(pod: Pod) -> Self {
        let course = pod.labels().get(COURSE_LABEL).cloned();
        let evict_at = pod
            .annotations()
            .get(EVICT_AT_ANNOTATION)
            .and_then(|at| at.parse().ok());
        let limit = pod.annotations().get(GPU_MEMORY_LIMIT_ANNOTATION);
        let memory_limit_mib = limit.and_then(|it| it.strip_suffix('m')?.parse().ok());
        let spec = pod.spec.unwrap_or_default();
        let asks = |container: &Container| {
            gpus_in(container.resources.as_ref().and_then(|r| r.limits.as_ref()))
        };
        // Sidecars run beside the containers; other init containers hand their devices on.
        let (sidecars, inits): (Vec<_>, Vec<_>) = (spec.init_containers.iter().flatten())
            .partition(|init| init.restart_policy.as_deref() == Some("Always"));
        let running = spec.containers.iter().chain(sidecars).map(asks).sum();
        Self {
            uid: pod.metadata.uid.unwrap_or_default(),
            namespace: pod.metadata.namespace.unwrap_or_default(),
            name: pod.metadata.name.unwrap_or_default(),
            course,
            evict_at,
            memory_limit_mib,
            seats: inits.into_iter().map(asks).fold(running, u32::max),
            life: match pod.status.and_then(|status| status.phase).as_deref() {
                Some("Running") => Life::Running,
                Some("Succeeded" | "Failed") => Life::Ended,
                _ => Life::Starting,
            },
        }
    }
}

fn gpus_in(resources: Option<&BTreeMap<String, Quantity>>) -> u32 {
    resources
        .and_then(|resources| {
            quantity::units(&resources.get(GPU_RESOURCE)?.0)?
                .try_into()
                .ok()
        })
        .unwrap_or(0)
}
