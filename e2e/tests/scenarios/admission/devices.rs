//! The ways to a GPU that have no gate.

use anyhow::{Context, Result};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};
use schoolbell_e2e::campus::{LAB_IMAGE, Student, join};
use schoolbell_e2e::checks::DRY_RUN;
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::{JOINED, is_refused};

const ADVICE: &str = "for nvidia.com/gpu under resources.limits";

pub async fn are_refused(cluster: &Cluster) -> Result<()> {
    let client = cluster.client();
    for (template, named) in ways_round() {
        for object in carriers(&template) {
            let made = try_out(&client, JOINED, &object).await;
            is_refused(made, &object, &[named, ADVICE])?;
        }
        let [pod, ..] = carriers(&template);
        (try_out(&client, "default", &pod).await).with_context(|| format!("elsewhere: {pod}"))?;
    }
    for template in harmless() {
        for object in carriers(&template) {
            (try_out(&client, JOINED, &object).await).with_context(|| object.to_string())?;
        }
    }
    only_what_an_edit_adds_is_refused(cluster).await?;
    a_student_cannot_put_a_gpu_behind_an_allowed_name(cluster).await
}

fn container(fields: &Value) -> Value {
    let mut container = json!({"name": "main", "image": LAB_IMAGE});
    json_patch::merge(&mut container, fields);
    container
}

fn running(fields: &Value) -> Value {
    json!({"spec": {"containers": [container(fields)]}})
}

fn limited_to(resource: &str, amount: &str) -> Value {
    running(&json!({"resources": {"limits": {resource: amount}}}))
}

fn annotated(key: &str) -> Value {
    json!({"metadata": {"annotations": {key: "1"}}})
}

fn claiming(source: &str, name: &str) -> Value {
    json!({"spec": {"resourceClaims": [{"name": "card", source: name}]}})
}

fn seeing(source: &str, devices: &Value) -> Value {
    running(&json!({"env": [{"name": "NVIDIA_VISIBLE_DEVICES", source: devices}]}))
}

/// Changes to a plain pod, each with a word that its refusal must have.
fn ways_round() -> Vec<(Value, &'static str)> {
    const CLASS: &str = "deviceclass.resource.kubernetes.io/gpu.nvidia.com";
    let resources = [
        CLASS,
        "nvidia.com/mig-1g.10gb",
        "nvidia.com/gpu.shared",
        "nvidia.com/gpumem",
        "nvidia.com/gpumem-percentage",
        "nvidia.com/gpucores",
        "volcano.sh/vgpu-number",
    ];
    let annotations = [
        "gpu-fraction",
        "gpu-memory",
        "cdi.k8s.io/gpu",
        "nvidia.cdi.k8s.io/container.main",
        "nvidia.cdi.k8s.io",
        "cdi-devices.nri.io/pod",
        "devices.noderesource.dev/container.main",
        "devices.gke.io/container.main",
    ];
    let early = container(
        &json!({"name": "early", "resources": {"limits": {"nvidia.com/mig-1g.10gb": "1"}}}),
    );
    let mut mounting = running(
        &json!({"volumeMounts": [{"name": "null", "mountPath": "/var/run/nvidia-container-devices/all"}]}),
    );
    mounting["spec"]["volumes"] = json!([{"name": "null", "hostPath": {"path": "/dev/null"}}]);
    let field = json!({"fieldRef": {"fieldPath": "metadata.name"}});
    let mut ways = vec![
        (claiming("resourceClaimName", "rdma"), "claim card"),
        (
            claiming("resourceClaimTemplateName", "a100"),
            "admission.allowedClaimTemplates",
        ),
        (
            running(&json!({"resources": {"requests": {CLASS: "1"}, "limits": {CLASS: "1"}}})),
            CLASS,
        ),
        (json!({"spec": {"initContainers": [early]}}), "mig-1g.10gb"),
        (seeing("value", &json!("all")), "NVIDIA_VISIBLE_DEVICES"),
        (seeing("valueFrom", &field), "NVIDIA_VISIBLE_DEVICES"),
        (mounting, "nvidia-container-devices"),
    ];
    ways.extend(resources.map(|name| (limited_to(name, "1"), name)));
    ways.extend(annotations.map(|key| (annotated(key), key)));
    ways
}

fn harmless() -> Vec<Value> {
    let mut pods = vec![
        limited_to("nvidia.com/gpu", "1"),
        limited_to("nvidia.com/mig-1g.10gb", "0"),
        limited_to("nvidia.com/hostdev", "1"),
        claiming("resourceClaimTemplateName", "rdma"),
        annotated("team.example/gpu-memory"),
    ];
    pods.extend(["none", "", "void"].map(|it| seeing("value", &json!(it))));
    pods
}

/// A pod with these changes, and each shape of workload that would make one.
fn carriers(changes: &Value) -> [Value; 4] {
    let mut template = running(&json!({}));
    template["metadata"] = json!({"name": "trial", "labels": {"app": "trial"}});
    json_patch::merge(&mut template, changes);
    let mut once = template.clone();
    once["spec"]["restartPolicy"] = json!("Never");
    let object = |version: &str, kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "trial"}, "spec": spec});
    let selector = json!({"matchLabels": {"app": "trial"}});
    let job = json!({"template": once});
    [
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": template["metadata"], "spec": template["spec"]}),
        object(
            "apps/v1",
            "Deployment",
            json!({"replicas": 0, "selector": selector, "template": template}),
        ),
        object(
            "batch/v1",
            "CronJob",
            json!({"schedule": "@daily", "jobTemplate": {"spec": job}}),
        ),
        object("batch/v1", "Job", job),
    ]
}

async fn try_out(client: &Client, namespace: &str, object: &Value) -> Result<()> {
    let object: DynamicObject = serde_json::from_value(object.clone())?;
    let kind = GroupVersionKind::try_from(object.types.as_ref().context("no kind")?)?;
    let api = Api::namespaced_with(client.clone(), namespace, &ApiResource::from_gvk(&kind));
    api.create(&DRY_RUN, &object).await?;
    Ok(())
}

async fn only_what_an_edit_adds_is_refused(cluster: &Cluster) -> Result<()> {
    cluster.kubectl(&["create", "namespace", "old"]).await?;
    let [_, mut deployment, ..] = carriers(&limited_to("nvidia.com/mig-1g.10gb", "1"));
    deployment["metadata"]["namespace"] = json!("old");
    cluster.apply(&deployment.to_string()).await?;
    let mut before = running(&json!({}));
    before["metadata"] = annotated("cdi.k8s.io/gpu")["metadata"].clone();
    let pod = wait::until("the namespace's service account", async || {
        Student::create(cluster, "old", "before", before.clone()).await
    })
    .await?;
    join(cluster, "old", "teaching").await?;

    for key in ["nvidia.cdi.k8s.io/pod", "cdi.k8s.io/gpu"] {
        let edit = json!({"metadata": {"annotations": {key: "nvidia.com/gpu=all"}}});
        is_refused(pod.patch(edit).await, key, &[key, ADVICE])?;
    }
    let debug = "debug before -n old --image=busybox --env=NVIDIA_VISIBLE_DEVICES=all";
    let debugged = cluster.kubectl(&debug.split(' ').collect::<Vec<_>>()).await;
    is_refused(debugged, debug, &["NVIDIA_VISIBLE_DEVICES", ADVICE])?;

    pod.patch(json!({"metadata": {"labels": {"team": "blue"}}}))
        .await?;
    deployment["spec"]["paused"] = json!(true);
    cluster.apply(&deployment.to_string()).await?;
    pod.delete().await
}

async fn a_student_cannot_put_a_gpu_behind_an_allowed_name(cluster: &Cluster) -> Result<()> {
    let binding = format!("create rolebinding ada -n {JOINED} --clusterrole=edit --user=ada");
    (cluster.kubectl(&binding.split(' ').collect::<Vec<_>>())).await?;
    let template = |name: &str| {
        let request = json!({"name": "card", "exactly": {"deviceClassName": "gpu.nvidia.com"}});
        json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"name": name}, "spec": {"spec": {"devices": {"requests": [request]}}}})
    };
    let ada = cluster.client_as("ada")?;
    wait::until("her role", async || {
        try_out(&ada, JOINED, &template("hers")).await
    })
    .await?;
    let made = try_out(&ada, JOINED, &template("rdma")).await;
    is_refused(made, "her template", &["Ask the platform team"])?;
    try_out(&cluster.client(), JOINED, &template("rdma")).await
}
