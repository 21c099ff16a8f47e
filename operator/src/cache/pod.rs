//! What the operator keeps of a pod.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{
        Container, Pod, PodCondition, PodSpec, PodStatus, ResourceRequirements, Toleration,
    },
    apimachinery::pkg::api::resource::Quantity,
};
use kube::ResourceExt;
use schoolbell_crds::{names, quantity, terms};
use schoolbell_planner::{
    EvictionCause, GpuUse, Name, Notice, ObjectName, Placement, PodId, Resources, Seat, Warmth,
    Work,
};

use super::{hitch, neighbour::Neighbour, owner::Controller, placement, store::version_of, work};
use crate::sessions;

/// Of the 256 KiB that Kubernetes allows. The policy `schoolbell-seats` has the same figure.
const MOST_ANNOTATION_BYTES: usize = 254 << 10;

#[derive(Debug, PartialEq)]
pub struct PodFacts {
    pub id: PodId,
    pub created: Timestamp,
    /// The node that it is bound to.
    pub node: Option<Name>,
    /// With no disks, which depend on its claims.
    pub requests: Resources,
    pub claims: Box<[String]>,
    pub neighbour: Neighbour,
    pub kind: PodKind,
}

#[derive(Debug, PartialEq)]
pub enum PodKind {
    Gpu(Box<GpuPod>),
    Placeholder(Box<Holding>),
    Warmer(Box<Holding>),
    Daemon,
    Other,
}

/// A pod that asks for a GPU, or has the gate.
#[derive(Debug, PartialEq)]
pub struct GpuPod {
    pub version: u64,
    pub gpus: u32,
    pub course: Option<Name>,
    pub section: Option<Name>,
    pub budget: Option<Name>,
    pub profile: Option<Name>,
    pub work: Work,
    pub owner: Owner,
    pub controller: Option<Controller>,
    pub deployment: Option<Box<str>>,
    pub gated: bool,
    pub other_gate: Option<String>,
    /// Its annotations leave room for a seat's, and for a warning's.
    pub has_room: bool,
    pub placement: Placement,
    pub tolerations: Vec<Toleration>,
    pub origin: u64,
    pub seat: Option<Seat>,
    pub started: Option<Timestamp>,
    pub gone_by: Option<Timestamp>,
    /// What it has been told of its wait.
    pub told: Option<PodCondition>,
}

/// What makes a pod again.
#[derive(Debug, PartialEq)]
pub enum Owner {
    Nobody,
    KubeflowNotebook(Box<str>),
    /// The UID of a StatefulSet or ReplicaSet.
    Replicator(Box<str>),
    Other,
}

impl Owner {
    fn of(pod: &Pod) -> Self {
        match (
            sessions::kubeflow_notebook(&pod.metadata),
            sessions::replicator(&pod.metadata),
        ) {
            (Some(name), _) => Self::KubeflowNotebook(name.into()),
            (_, Some(owner)) => Self::Replicator(owner.uid.as_str().into()),
            _ if pod.owner_references().is_empty() => Self::Nobody,
            _ => Self::Other,
        }
    }
}

/// A placeholder or a warmer.
#[derive(Debug, PartialEq)]
pub struct Holding {
    pub pool: Name,
    pub group: Name,
    pub image: Name,
    pub pull_secrets: Vec<String>,
    pub request: Option<String>,
    pub payer: Option<Name>,
    pub placement: Placement,
    pub exits_at: Timestamp,
    pub running: bool,
    pub warmth: Warmth,
}

impl PodFacts {
    /// `None` for a pod that takes nothing from any node, and never will by Schoolbell's hand.
    pub fn of(pod: &Pod) -> Option<Self> {
        let spec = pod.spec.as_ref()?;
        let ended = pod
            .status
            .as_ref()
            .is_some_and(|status| matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")));
        let needs = Amounts::of_pod(spec);
        let gated = spec
            .scheduling_gates
            .iter()
            .flatten()
            .any(|gate| gate.name == names::SEAT_GATE);
        let role = pod
            .labels()
            .get(names::ROLE_LABEL)
            .filter(|_| needs.gpus == 0 && pod.metadata.deletion_timestamp.is_none());
        let kind = match role.map(String::as_str) {
            Some(names::PLACEHOLDER_ROLE) => {
                PodKind::Placeholder(Box::new(Holding::of(pod, spec, ended)))
            }
            Some(names::WARMER_ROLE) => PodKind::Warmer(Box::new(Holding::of(pod, spec, ended))),
            _ if ended => return None,
            _ if needs.gpus > 0 || gated => {
                PodKind::Gpu(Box::new(GpuPod::of(pod, spec, needs.gpus, gated)))
            }
            _ if spec.node_name.is_none() => return None,
            _ if pod
                .owner_references()
                .iter()
                .any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node")) =>
            {
                PodKind::Daemon
            }
            _ => PodKind::Other,
        };
        let claims = spec.volumes.iter().flatten().filter_map(|volume| {
            match &volume.persistent_volume_claim {
                Some(claim) => Some(claim.claim_name.clone()),
                None => (volume.ephemeral.as_ref())
                    .map(|_| format!("{}-{}", pod.name_any(), volume.name)),
            }
        });
        let is_own = pod.labels().contains_key(names::ROLE_LABEL) && needs.gpus == 0;
        Some(Self {
            claims: claims.collect(),
            neighbour: if is_own {
                Neighbour::default()
            } else {
                Neighbour::of(pod, spec)
            },
            id: PodId {
                name: ObjectName::new(pod.namespace()?, pod.name_any()),
                uid: pod.uid()?.into(),
            },
            created: pod.creation_timestamp()?.0,
            node: spec.node_name.as_deref().map(Name::from),
            requests: Resources {
                pods: 1,
                ..needs.resources
            },
            kind,
        })
    }

    pub fn gpu(&self) -> Option<&GpuPod> {
        match &self.kind {
            PodKind::Gpu(pod) => Some(pod),
            _ => None,
        }
    }
}

impl GpuPod {
    fn of(pod: &Pod, spec: &PodSpec, gpus: u32, gated: bool) -> Self {
        let label = |key| pod.labels().get(key).cloned();
        let work = work::of(pod, spec);
        let mut conditions = pod
            .status
            .iter()
            .flat_map(|status| status.conditions.iter().flatten());
        Self {
            version: version_of(pod),
            gpus,
            course: label(names::COURSE_LABEL).map(Name::from),
            section: label(names::SECTION_LABEL).map(Name::from),
            budget: label(names::BUDGET_LABEL).map(Name::from),
            profile: label(names::PROFILE_LABEL).map(Name::from),
            owner: Owner::of(pod),
            controller: Controller::of(&pod.metadata),
            deployment: sessions::deployment(&pod.metadata).map(Box::from),
            work,
            gated,
            other_gate: spec
                .scheduling_gates
                .iter()
                .flatten()
                .map(|gate| gate.name.clone())
                .find(|gate| gate != names::SEAT_GATE),
            has_room: (pod.annotations().iter())
                .filter(|(key, _)| *key != names::PLACE_ANNOTATION)
                .map(|(key, value)| key.len() + value.len())
                .sum::<usize>()
                <= MOST_ANNOTATION_BYTES,
            placement: if gated {
                placement::of_pod(spec)
            } else {
                Placement::default()
            },
            tolerations: spec
                .tolerations
                .as_ref()
                .filter(|_| gated)
                .cloned()
                .unwrap_or_default(),
            origin: work::origin(pod, spec),
            seat: seat(pod, spec).filter(|_| !gated),
            started: work::started(pod),
            gone_by: pod.metadata.deletion_timestamp.as_ref().map(|time| time.0),
            told: conditions
                .find(|condition| condition.type_ == names::SEATED_CONDITION)
                .cloned(),
        }
    }
}

fn seat(pod: &Pod, spec: &PodSpec) -> Option<Seat> {
    let cause = pod
        .annotations()
        .get(names::EVICT_REASON_ANNOTATION)
        .and_then(|code| code.parse::<EvictionCause>().ok());
    let pinned = pod.annotations().get(names::NODE_ANNOTATION)?;
    Some(Seat {
        node: spec.node_name.as_ref().unwrap_or(pinned).as_str().into(),
        since: annotated_time(pod, names::SEATED_AT_ANNOTATION)?,
        bound: spec.node_name.is_some(),
        started: work::started(pod),
        terms: terms::read(pod.annotations())?,
        leave_by: annotated_time(pod, names::LEAVE_BY_ANNOTATION),
        notice: cause
            .zip(annotated_time(pod, names::EVICT_AT_ANNOTATION))
            .map(|(cause, evict_at)| Notice { cause, evict_at }),
        usage: GpuUse::default(),
        hitch: pod.status.as_ref().and_then(hitch::of).map(Box::new),
    })
}

/// Anyone can write these on a pod of their own, and sums with a time at the end of the calendar overflow.
fn annotated_time(pod: &Pod, key: &str) -> Option<Timestamp> {
    let time: Timestamp = pod.annotations().get(key)?.parse().ok()?;
    (0..1 << 35).contains(&time.as_second()).then_some(time)
}

impl Holding {
    fn of(pod: &Pod, spec: &PodSpec, ended: bool) -> Self {
        let label = |key| pod.labels().get(key).cloned().unwrap_or_default();
        let running = pod
            .status
            .as_ref()
            .is_some_and(|status| status.phase.as_deref() == Some("Running"));
        Self {
            pool: label(names::POOL_LABEL).into(),
            group: label(names::NODE_GROUP_LABEL).into(),
            // A registry mirror's webhook may have rewritten the container's own.
            image: pod
                .annotations()
                .get(names::IMAGE_ANNOTATION)
                .cloned()
                .unwrap_or_default()
                .into(),
            pull_secrets: spec
                .image_pull_secrets
                .iter()
                .flatten()
                .map(|secret| secret.name.clone())
                .collect(),
            request: pod.annotations().get(names::REQUEST_ANNOTATION).cloned(),
            payer: pod
                .annotations()
                .get(names::PAYER_ANNOTATION)
                .map(Name::from),
            placement: placement::of_affinity(spec),
            exits_at: annotated_time(pod, names::EXITS_AT_ANNOTATION).unwrap_or_default(),
            running,
            warmth: if ended {
                Warmth::Ended
            } else {
                pod.status.as_ref().map_or(Warmth::Pulling, warmth)
            },
        }
    }
}

fn warmth(status: &PodStatus) -> Warmth {
    let ours = || {
        status
            .container_statuses
            .iter()
            .flatten()
            .filter(|container| container.name == names::HOLD_CONTAINER)
    };
    if ours().any(|container| !container.image_id.is_empty()) {
        return Warmth::Warm;
    }
    let all = status
        .init_container_statuses
        .iter()
        .flatten()
        .chain(ours());
    hitch::pull_failure(all).map_or(Warmth::Pulling, |it| Warmth::PullFailed(it.to_owned()))
}

/// A resource list, read.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Amounts {
    pub resources: Resources,
    pub gpus: u32,
}

impl Amounts {
    pub fn of(list: Option<&BTreeMap<String, Quantity>>) -> Self {
        let get = |key: &str, read: fn(&str) -> Option<u64>| {
            list.and_then(|list| read(&list.get(key)?.0)).unwrap_or(0)
        };
        Self {
            resources: Resources {
                cpu_millis: get("cpu", quantity::millis),
                memory_bytes: get("memory", quantity::units),
                storage_bytes: get("ephemeral-storage", quantity::units),
                pods: get("pods", quantity::units),
                disks: 0,
            },
            gpus: u16::try_from(get(names::GPU_RESOURCE, quantity::units))
                .unwrap_or(u16::MAX)
                .into(),
        }
    }

    /// As kube-scheduler counts: the most that runs at any one time, and the runtime's overhead.
    pub fn of_pod(spec: &PodSpec) -> Self {
        let requested = |resources: Option<&ResourceRequirements>| {
            Self::of(resources.and_then(|resources| resources.requests.as_ref()))
        };
        let of = |container: &Container| requested(container.resources.as_ref());
        let (mut sidecars, mut during_init) = (Self::default(), Self::default());
        for container in spec.init_containers.iter().flatten() {
            during_init = during_init.max(sidecars.plus(of(container)));
            if container.restart_policy.as_deref() == Some("Always") {
                sidecars = sidecars.plus(of(container));
            }
        }
        let containers = spec
            .containers
            .iter()
            .map(of)
            .fold(sidecars, Self::plus)
            .max(during_init);
        containers
            .max(requested(spec.resources.as_ref()))
            .plus(Self::of(spec.overhead.as_ref()))
    }

    fn plus(self, other: Self) -> Self {
        Self {
            resources: self.resources + other.resources,
            gpus: (self.gpus + other.gpus).min(u16::MAX.into()),
        }
    }

    fn max(self, other: Self) -> Self {
        Self {
            resources: self.resources.max(other.resources),
            gpus: self.gpus.max(other.gpus),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_needs_the_most_that_runs_at_once() {
        let container = |cpu: &str, memory: &str| json!({"name": "c", "resources": {"requests": {"cpu": cpu, "memory": memory}}});
        let mut sidecar = container("500m", "1Gi");
        sidecar["restartPolicy"] = json!("Always");
        let spec = json!({"initContainers": [sidecar, container("4", "1Gi")], "containers": [container("1", "2Gi"), container("1", "2Gi")], "overhead": {"cpu": "250m"}});
        let needs = Amounts::of_pod(&serde_json::from_value(spec).unwrap()).resources;
        assert_eq!((needs.cpu_millis, needs.memory_bytes), (4750, 5 << 30));
    }

    #[test]
    fn a_failed_pull_reads_the_same_while_the_kubelet_backs_off() {
        let waiting = |reason: &str, message: &str| {
            let container = json!({"name": "hold", "image": "x", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": {"reason": reason, "message": message}}});
            warmth(&serde_json::from_value(json!({"containerStatuses": [container]})).unwrap())
        };
        assert_eq!(waiting("ContainerCreating", ""), Warmth::Pulling);
        assert_eq!(
            waiting("ErrImagePull", "not found"),
            Warmth::PullFailed("not found".into())
        );
        assert_eq!(
            waiting(
                "ImagePullBackOff",
                "Back-off pulling image \"x\": ErrImagePull: not found"
            ),
            Warmth::PullFailed("not found".into())
        );
    }
}
