//! The controllers whose pods are notebooks or servers.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::api::{ApiResource, GroupVersionKind};

/// On a Kubeflow Notebook. Its controller scales it to zero, and its user starts it again.
pub const KUBEFLOW_STOPPED: &str = "kubeflow-resource-stopped";
/// On a Kubeflow Notebook. It is not copied to the pod.
pub const KUBEFLOW_CREATOR: &str = "notebooks.kubeflow.org/creator";
const KUBEFLOW_NAME: &str = "notebook-name";
const CODER_WORKSPACE: &str = "com.coder.workspace.id";
const CODER_USER: &str = "com.coder.user.username";

pub fn kubeflow_notebooks() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("kubeflow.org", "v1", "Notebook"))
}

fn label<'a>(pod: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    Some(pod.labels.as_ref()?.get(key)?)
}

/// The pod's StatefulSet, or its Deployment's ReplicaSet.
pub fn replicator(pod: &ObjectMeta) -> Option<&OwnerReference> {
    let mut owners = pod.owner_references.iter().flatten();
    let owner = owners.find(|it| it.controller == Some(true) && it.api_version == "apps/v1")?;
    matches!(owner.kind.as_str(), "StatefulSet" | "ReplicaSet").then_some(owner)
}

/// The name of its Notebook. The label alone would let one pod have another's Notebook stopped.
pub fn kubeflow_notebook(pod: &ObjectMeta) -> Option<&str> {
    let owner = replicator(pod).filter(|it| it.kind == "StatefulSet")?;
    label(pod, KUBEFLOW_NAME).filter(|name| *name == owner.name)
}

pub fn is_coder_workspace(pod: &ObjectMeta) -> bool {
    replicator(pod).is_some() && label(pod, CODER_WORKSPACE).is_some()
}

pub fn coder_user(pod: &ObjectMeta) -> Option<&str> {
    label(pod, CODER_USER).filter(|it| !it.is_empty())
}

/// A Deployment names each ReplicaSet after itself and the template's hash.
pub fn deployment(pod: &ObjectMeta) -> Option<&str> {
    let set = replicator(pod).filter(|it| it.kind == "ReplicaSet")?;
    (set.name.strip_suffix(label(pod, "pod-template-hash")?)?).strip_suffix('-')
}
