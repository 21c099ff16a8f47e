//! What Schoolbell has put on pods, their owners, nodes and namespaces.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Namespace, Node, Pod, Toleration};
use kube::api::{DeleteParams, DynamicObject, ListParams, PartialObjectMeta};
use kube::{Api, Client, Resource, ResourceExt};
use schoolbell_crds::GpuNode;
use schoolbell_crds::gpu_node::{
    CORDONED_ANNOTATION, STAYS_CORDONED_ANNOTATION, SWITCHED_ANNOTATION,
};
use schoolbell_crds::names::{
    COURSE_LABEL, GPU_RESOURCE, OBSERVED_LABEL, PLACEHOLDER_ROLE, PREEMPTED_ANNOTATION,
    PROFILE_LABEL, ROLE_LABEL, SEAT_GATE, WARMER_ROLE,
};
use schoolbell_crds::owners::{KINDS, OwnerKind};
use schoolbell_crds::service::is_scaled_by_us;
use schoolbell_planner::{defer_upgrade, to_labels};
use serde_json::{Value, json};

use super::change::Change;
use crate::cluster::{self, ReadError};

/// Stages, each to be made before the next. An agent that loses its GpuNode cordons a node with
/// the mark of a switch, to cut it anew, and it may be uninstalled halfway. So the marks go first.
pub async fn changes(client: &Client) -> Result<[Vec<Change>; 2], ReadError> {
    let all = ListParams::default();
    let unbound = all.clone().fields("spec.nodeName=");
    let unbound: Vec<Pod> = cluster::list(&Api::all(client.clone()), &unbound).await?;
    let ours = format!(
        "app.kubernetes.io/managed-by=schoolbell,{ROLE_LABEL} in ({PLACEHOLDER_ROLE},{WARMER_ROLE})"
    );
    let own_pods = metadata::<Pod>(client, &all.clone().labels(&ours)).await?;
    let jobs = resumptions(client).await?;
    let services: Vec<Deployment> =
        cluster::list(&Api::all(client.clone()), &all.clone().labels(COURSE_LABEL)).await?;
    let nodes = metadata::<Node>(client, &all).await?;
    let observed = metadata::<Namespace>(client, &all.clone().labels(OBSERVED_LABEL)).await?;
    let gpu_nodes = match metadata::<GpuNode>(client, &all).await {
        Err(ReadError::NotInstalled(_)) => Vec::new(),
        listed => listed?,
    };

    let unobserved = json!({"metadata": {"labels": {OBSERVED_LABEL: null}}});
    let rest = (unbound.iter().filter_map(lift_gate))
        .chain(jobs)
        .chain(services.iter().filter_map(scale_down))
        .chain(gpu_nodes.iter().filter_map(delete))
        .chain(own_pods.iter().filter_map(delete))
        .chain((observed.iter()).map(|it| Change::patch("unlabel", it, unobserved.clone())));
    Ok([nodes.iter().filter_map(unmark).collect(), rest.collect()])
}

/// The nodes whose GPUs are shared or sliced by Schoolbell's choice.
pub async fn cut_nodes(client: &Client) -> Result<usize, ReadError> {
    let nodes = metadata::<Node>(client, &ListParams::default()).await?;
    let is_cut = |node: &&PartialObjectMeta<Node>| {
        let label = |key: &str| node.labels().get(key).map(String::as_str);
        match label("nvidia.com/device-plugin.config") {
            Some("schoolbell-whole") => {
                label("nvidia.com/mig.config").is_some_and(|it| it != "all-disabled")
            }
            config => config.is_some_and(|it| it.starts_with("schoolbell-")),
        }
    };
    Ok(nodes.iter().filter(is_cut).count())
}

async fn metadata<K>(
    client: &Client,
    params: &ListParams,
) -> Result<Vec<PartialObjectMeta<K>>, ReadError>
where
    K: Resource<DynamicType = ()> + Clone + std::fmt::Debug,
{
    cluster::list(&Api::all(client.clone()), params).await
}

fn lift_gate(pod: &Pod) -> Option<Change> {
    let spec = pod.spec.as_ref()?;
    (spec.scheduling_gates.iter().flatten()).find(|gate| gate.name == SEAT_GATE)?;
    // Manifests leave this toleration to Schoolbell, and without it no GPU node would take the pod.
    let gpu = Toleration {
        key: Some(GPU_RESOURCE.into()),
        operator: Some("Exists".into()),
        ..Toleration::default()
    };
    let mut tolerations = spec.tolerations.clone().unwrap_or_default();
    if !tolerations.contains(&gpu) {
        tolerations.push(gpu);
    }
    let patch = json!({"spec": {
        "schedulingGates": [{"name": SEAT_GATE, "$patch": "delete"}],
        "tolerations": tolerations,
    }});
    Some(Change::patch("ungate", pod, patch))
}

/// A kind that is not installed has none, nor has one that the chart's own hook is given no right to.
async fn resumptions(client: &Client) -> Result<Vec<Change>, ReadError> {
    let mut changes = Vec::new();
    for kind in &KINDS {
        let all = Api::<DynamicObject>::all_with(client.clone(), &kind.resource());
        let listed = match all.list_metadata(&ListParams::default()).await {
            Err(kube::Error::Api(it))
                if [403, 404].contains(&it.code) && kind != OwnerKind::JOB =>
            {
                continue;
            }
            listed => listed.map_err(ReadError::of::<Job>)?,
        };
        let is_ours =
            |it: &&PartialObjectMeta<_>| it.annotations().contains_key(PREEMPTED_ANNOTATION);
        changes.extend(
            listed
                .iter()
                .filter(is_ours)
                .map(|it| Change::resume(kind, it)),
        );
    }
    Ok(changes)
}

fn scale_down(service: &Deployment) -> Option<Change> {
    let is_up = is_scaled_by_us(service) && service.spec.as_ref()?.replicas > Some(0);
    is_up.then(|| Change::patch("scale down", service, json!({"spec": {"replicas": 0}})))
}

fn unmark(node: &PartialObjectMeta<Node>) -> Option<Change> {
    let mut labels = to_labels(node.labels());
    labels.remove(PROFILE_LABEL);
    defer_upgrade(&mut labels, false);
    let lifted = node
        .labels()
        .keys()
        .filter(|key| !labels.contains_key(key.as_str()));
    let mut patch = json!({"metadata": {
        "labels": lifted.map(|key| (key, Value::Null)).collect::<Value>(),
        "annotations": {CORDONED_ANNOTATION: null, SWITCHED_ANNOTATION: null},
    }});
    if node.annotations().contains_key(CORDONED_ANNOTATION) {
        patch["spec"] = json!({"unschedulable": null});
        patch["metadata"]["annotations"][STAYS_CORDONED_ANNOTATION] = Value::Null;
        return Some(Change::patch("uncordon", node, patch));
    }
    let is_marked =
        labels != to_labels(node.labels()) || node.annotations().contains_key(SWITCHED_ANNOTATION);
    is_marked.then(|| Change::patch("unlabel", node, patch))
}

fn delete<K: Resource<DynamicType = ()>>(object: &K) -> Option<Change> {
    let is_going = object.meta().deletion_timestamp.is_some();
    (!is_going).then(|| Change::delete(object, DeleteParams::default()))
}
