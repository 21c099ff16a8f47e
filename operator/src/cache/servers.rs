//! What the operator keeps of the objects that say when a server's pod may go.

use k8s_openapi::api::{apps::v1::ReplicaSet, policy::v1::PodDisruptionBudget};
use kube::{ResourceExt, core::Selector};
use schoolbell_crds::names::GPU_RESOURCE;

const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";

/// A Deployment's ReplicaSet that has GPU pods.
#[derive(Debug, PartialEq)]
pub struct Revision {
    pub uid: String,
    /// The Deployment's UID.
    pub deployment: String,
    /// A rollback gives an old ReplicaSet the highest, so its pods cannot tell.
    pub number: u64,
    pub ready: usize,
}

impl Revision {
    pub(super) fn of(set: &ReplicaSet) -> Option<Self> {
        let spec = set.spec.as_ref()?;
        let containers = &spec.template.as_ref()?.spec.as_ref()?.containers;
        let mut limits =
            (containers.iter()).filter_map(|it| it.resources.as_ref()?.limits.as_ref());
        limits.find(|it| it.contains_key(GPU_RESOURCE) && spec.replicas != Some(0))?;
        let owner = (set.owner_references().iter()).find(|it| it.controller == Some(true))?;
        let ready = set.status.as_ref().and_then(|it| it.ready_replicas);
        Some(Self {
            uid: set.uid()?,
            deployment: owner.uid.clone(),
            number: set.annotations().get(REVISION_ANNOTATION)?.parse().ok()?,
            ready: ready.unwrap_or(0).try_into().ok()?,
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct DisruptionBudget {
    pub namespace: String,
    pub selector: Selector,
    /// How many of its pods may be evicted now.
    pub allowed: usize,
}

impl DisruptionBudget {
    pub(super) fn of(budget: PodDisruptionBudget) -> Option<Self> {
        let allowed = budget.status.as_ref().map(|it| it.disruptions_allowed);
        Some(Self {
            namespace: budget.metadata.namespace?,
            selector: budget.spec?.selector?.try_into().ok()?,
            allowed: allowed.unwrap_or(0).try_into().unwrap_or(0),
        })
    }
}
