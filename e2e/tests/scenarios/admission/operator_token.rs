//! What someone who held the operator's token could do.

use anyhow::{Context, Result};
use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{EvictParams, Patch, PatchParams};
use kube::{Api, Client};
use schoolbell_crds::names::{COURSE_LABEL, PLACEHOLDER_ROLE, ROLE_LABEL, WARMER_ROLE};
use schoolbell_e2e::campus::{Course, Handle, Job, LAB_IMAGE, Student, gpu_job};
use schoolbell_e2e::checks::{DRY_RUN, pods};
use schoolbell_e2e::cluster::NAMESPACE;
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::{JOINED, is_refused};

pub async fn is_held(cluster: &Cluster, course: &Course<'_>) -> Result<()> {
    let account = format!("system:serviceaccount:{NAMESPACE}:schoolbell-operator");
    let operator = cluster.client_as(&account)?;
    it_makes_only_placeholders_and_warmers(cluster, &operator).await?;
    it_leaves_other_pods_alone(cluster, &operator).await?;
    it_cannot_rewrite_a_students_pod(cluster, &operator, course).await?;
    it_only_suspends_gpu_jobs(cluster, &operator).await?;
    it_cannot_widen_its_webhook(operator).await
}

/// A copy of one that the operator has made, less what the API server and the kubelet filled in.
async fn own_pod(cluster: &Cluster, role: &str) -> Result<Value> {
    let made = pods(cluster, &format!("{ROLE_LABEL}={role}")).await?;
    let pod = made.first().with_context(|| format!("no {role}"))?;
    let mut copy =
        json!({"metadata": {"name": "trial", "labels": pod.metadata.labels}, "spec": pod.spec});
    copy["spec"]["serviceAccount"] = Value::Null;
    Ok(copy)
}

async fn it_makes_only_placeholders_and_warmers(
    cluster: &Cluster,
    operator: &Client,
) -> Result<()> {
    let create = async |namespace: &str, pod: &Value| {
        let pods = Api::<Pod>::namespaced(operator.clone(), namespace);
        let pod = serde_json::from_value(pod.clone())?;
        anyhow::Ok(pods.create(&DRY_RUN, &pod).await?)
    };
    for (role, home, other) in [
        (PLACEHOLDER_ROLE, NAMESPACE, JOINED),
        (WARMER_ROLE, JOINED, NAMESPACE),
    ] {
        let pod = own_pod(cluster, role).await?;
        create(home, &pod).await?;
        for namespace in [other, "default"] {
            let what = format!("a {role} in {namespace}");
            is_refused(create(namespace, &pod).await, what, &["may create only"])?;
        }
        (cluster.kubectl(&["create", "serviceaccount", "hub", "-n", home])).await?;
        for (edit, said) in abuses(&pod["spec"]) {
            let mut abused = pod.clone();
            json_patch::merge(&mut abused, &edit);
            is_refused(create(home, &abused).await, &edit, &[said])?;
        }
    }
    Ok(())
}

fn abuses(spec: &Value) -> Vec<(Value, &'static str)> {
    const KIND: &str = "may create only";
    const SECRET: &str = "no token, no Secret";
    const POWER: &str = "no privilege";
    let volume = |kind: &str, source: Value| {
        let mut volumes = spec["volumes"].as_array().cloned().unwrap_or_default();
        volumes.push(json!({"name": "loot", kind: source}));
        (json!({"spec": {"volumes": volumes}}), SECRET)
    };
    let container = |edit: Value, said| {
        let mut container = spec["containers"][0].clone();
        json_patch::merge(&mut container, &edit);
        (json!({"spec": {"containers": [container]}}), said)
    };
    let key = json!({"secretKeyRef": {"name": "grades", "key": "all"}});
    let early = json!({"name": "early", "image": LAB_IMAGE, "envFrom": [{"secretRef": {"name": "grades"}}]});
    let privileged = json!({"privileged": true, "allowPrivilegeEscalation": true});
    vec![
        (json!({"metadata": {"labels": {ROLE_LABEL: null}}}), KIND),
        (
            json!({"metadata": {"labels": {"app.kubernetes.io/name": "schoolbell"}}}),
            KIND,
        ),
        container(json!({"command": ["sh"]}), KIND),
        (
            json!({"spec": {"automountServiceAccountToken": true}}),
            SECRET,
        ),
        (json!({"spec": {"serviceAccountName": "hub"}}), SECRET),
        volume("secret", json!({"secretName": "grades"})),
        volume(
            "projected",
            json!({"sources": [{"serviceAccountToken": {"path": "token"}}]}),
        ),
        volume("persistentVolumeClaim", json!({"claimName": "home"})),
        volume("hostPath", json!({"path": "/"})),
        container(json!({"env": [{"name": "A", "valueFrom": key}]}), SECRET),
        (json!({"spec": {"initContainers": [early]}}), SECRET),
        (json!({"spec": {"hostPID": true}}), POWER),
        (json!({"spec": {"securityContext": null}}), POWER),
        (
            json!({"spec": {"priorityClassName": "system-node-critical", "priority": null, "preemptionPolicy": null}}),
            POWER,
        ),
        container(json!({"securityContext": {"runAsNonRoot": false}}), POWER),
        container(
            json!({"securityContext": {"seccompProfile": {"type": "Unconfined"}}}),
            POWER,
        ),
        container(
            json!({"securityContext": {"seLinuxOptions": {"type": "spc_t"}}}),
            POWER,
        ),
        container(json!({"securityContext": privileged}), POWER),
        container(
            json!({"securityContext": {"capabilities": {"add": ["SYS_PTRACE"]}}}),
            POWER,
        ),
    ]
}

async fn evict(client: &Client, namespace: &str, pod: &str) -> Result<()> {
    let trial = EvictParams {
        post_options: DRY_RUN,
        ..EvictParams::default()
    };
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    Ok(pods.evict(pod, &trial).await.map(drop)?)
}

async fn it_leaves_other_pods_alone(cluster: &Cluster, operator: &Client) -> Result<()> {
    let no_gpu = json!({"spec": {"containers": [{"name": "hub", "image": LAB_IMAGE}]}});
    let of_the_course =
        json!({"metadata": {"labels": {COURSE_LABEL: JOINED}}, "spec": no_gpu["spec"]});
    for (namespace, changes) in [
        (JOINED, no_gpu),
        (JOINED, of_the_course),
        ("default", json!({})),
    ] {
        let pod = Student::create(cluster, namespace, "other", changes).await?;
        let pods = Api::<Pod>::namespaced(operator.clone(), namespace);
        let note = json!({"metadata": {"annotations": {"schoolbell.dev/node": "t4-1"}}});
        let status = Patch::Merge(json!({"status": {"phase": "Failed"}}));
        let failed = (pods.patch_status("other", &PatchParams::default(), &status)).await;
        let seen = Handle::new(cluster, pods, "other");

        let said = ["only the pods that it made, gated or seated"];
        is_refused(seen.patch(note).await, namespace, &said)?;
        is_refused(failed.map_err(Into::into), namespace, &said)?;
        is_refused(seen.delete().await, namespace, &said)?;
        // The policy reads pods from the API server's own cache.
        wait::until("an eviction to be refused", async || {
            let evicted = evict(operator, namespace, "other").await;
            is_refused(evicted, namespace, &["may evict only"])
        })
        .await?;
        evict(&cluster.client(), namespace, "other").await?;
        pod.delete().await?;
    }
    Ok(())
}

async fn it_cannot_rewrite_a_students_pod(
    cluster: &Cluster,
    operator: &Client,
    course: &Course<'_>,
) -> Result<()> {
    let student = course.student("ada").await?;
    student.running().await?;
    let mut containers = json!(student.get().await?.spec)["containers"].take();
    containers[0]["image"] = json!("thief");
    let pods = Api::<Pod>::namespaced(operator.clone(), JOINED);
    let seen = Handle::new(cluster, pods, "ada");
    for edit in [
        json!({"spec": {"containers": containers}}),
        json!({"metadata": {"labels": {"component": "hub"}}}),
    ] {
        let patched = seen.patch(edit.clone()).await;
        is_refused(patched, edit, &["containers or labels"])?;
    }
    evict(operator, JOINED, "ada").await?;
    student.delete().await
}

async fn it_only_suspends_gpu_jobs(cluster: &Cluster, operator: &Client) -> Result<()> {
    let no_gpu = json!({"spec": {"containers": [{"name": "backup", "image": LAB_IMAGE}]}});
    let (resume, widen) = (json!({"suspend": false}), json!({"parallelism": 9}));
    for (namespace, name, pod, spec, said) in [
        (JOINED, "backup", no_gpu, &resume, "only GPU Jobs"),
        ("default", "train", json!({}), &resume, "only GPU Jobs"),
        (
            JOINED,
            "train",
            json!({}),
            &widen,
            "only suspend and resume",
        ),
    ] {
        let job = gpu_job(name, &pod, &json!({"suspend": true}));
        Job::make(cluster, Api::namespaced(cluster.client(), namespace), job).await?;
        let seen = Job::new(cluster, Api::namespaced(operator.clone(), namespace), name);
        is_refused(seen.patch(json!({"spec": spec})).await, name, &[said])?;
    }
    Ok(())
}

async fn it_cannot_widen_its_webhook(operator: Client) -> Result<()> {
    let webhooks = Api::<MutatingWebhookConfiguration>::all(operator);
    let patch = async |change: &Value| {
        let mut webhook = change.clone();
        webhook["name"] = json!("seat.schoolbell.dev");
        let patch = Patch::Strategic(json!({"webhooks": [webhook]}));
        let trial = PatchParams::default().dry_run();
        anyhow::Ok(webhooks.patch("schoolbell", &trial, &patch).await?)
    };
    for change in [
        json!({"namespaceSelector": null}),
        json!({"matchConditions": null}),
        json!({"clientConfig": {"url": "https://127.0.0.1:1/admit"}}),
    ] {
        is_refused(patch(&change).await, change, &["only the caBundle"])?;
    }
    let renewed = patch(&json!({"clientConfig": {"caBundle": "QQ=="}})).await;
    renewed.map(drop)
}
