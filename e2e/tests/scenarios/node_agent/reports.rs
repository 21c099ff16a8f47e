//! What the agent reports, how seldom, and with which rights.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use schoolbell_crds::gpu_node::STAYS_CORDONED_ANNOTATION;
use schoolbell_crds::names::{SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL};
use schoolbell_e2e::Cluster;
use schoolbell_e2e::campus::{Handle, LAB_IMAGE, Student};
use schoolbell_e2e::checks::{refusal, says};
use schoolbell_e2e::cloud::{GPU, Group};
use schoolbell_e2e::real_agent::RealAgent;
use serde_json::json;

use super::SLICED;
use super::node::{TestNode, running};

pub async fn start_pod<'a>(
    cluster: &'a Cluster,
    node: &TestNode<'_>,
    name: &str,
    gpus: u32,
) -> Result<Student<'a>> {
    let mut pod = running("900Mi");
    let container = json!({"name": "main", "image": LAB_IMAGE, "resources": {"limits": {GPU: gpus.to_string()}}});
    pod["spec"] = json!({"nodeName": node.name, "containers": [container]});
    Student::create(cluster, "default", name, pod).await
}

pub async fn a_process_without_a_seat_is_reported(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, SLICED).await?;
    start_pod(cluster, node, "squatter", 0).await?;
    node.status_when("a stray process", |status| {
        !status.stray_processes.is_empty()
    })
    .await?;
    let row = node.row().await?;
    assert!(row.contains(" Open TimeSlice 16 process "), "{row}");
    assert!(
        row.contains("of pod default/squatter uses a GPU without a seat"),
        "{row}"
    );
    Ok(())
}

pub async fn an_idle_notebook_causes_no_writes(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, SLICED).await?;
    start_pod(cluster, node, "notebook", 1).await?;
    let idle = node
        .status_when("idleness", |status| {
            status.pods.iter().any(|pod| pod.idle_since.is_some())
        })
        .await?;
    assert_eq!(
        (idle.pods[0].peak_memory_mib, idle.pods[0].seat_memory_mib),
        (Some(900), Some(20_480))
    );
    // Three times the least interval between reports.
    tokio::time::sleep(Duration::from_secs(9)).await;
    assert_eq!(node.status().await?, idle);
    Ok(())
}

pub async fn the_agents_token_reaches_no_further_than_its_work(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let other = TestNode::add(cluster, Group::T4).await?.name;
    let words =
        |line: String| async move { cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).await };
    let own = &node.name;
    let token = words(format!(
        "create token schoolbell-node-agent -n schoolbell-system --bound-object-kind Node --bound-object-name {own}"
    ))
    .await?;
    let as_agent = |line: String| words(format!("--token {} {line}", token.trim()));
    as_agent(format!("cordon {own}")).await?;
    for (line, refusal) in [
        (
            format!("label node {other} nvidia.com/mig.config=all-1g.10gb"),
            "only its own node",
        ),
        (
            format!("label node {own} cloud.example/group=t4 --overwrite"),
            "only the labels",
        ),
        (
            format!("taint node {own} nvidia.com/gpu-"),
            "and nothing more",
        ),
        (
            format!("annotate node {own} {STAYS_CORDONED_ANNOTATION}=true"),
            "and nothing more",
        ),
        ("get secrets -A".to_owned(), "forbidden"),
    ] {
        let error = as_agent(line.clone())
            .await
            .err()
            .with_context(|| format!("{line} was allowed"))?;
        assert!(error.to_string().contains(refusal), "{line}: {error}");
    }

    let unbound =
        words("create token schoolbell-node-agent -n schoolbell-system".to_owned()).await?;
    let outcome = words(format!(
        "--token {} label node {other} nvidia.com/mig.config=all-enabled",
        unbound.trim()
    ))
    .await;
    let error = outcome.err().context("a token of no node was allowed")?;
    assert!(error.to_string().contains("only its own node"), "{error}");
    Ok(())
}

pub async fn the_operator_leaves_an_administrators_skip_label(cluster: &Cluster) -> Result<()> {
    let node = TestNode::add(cluster, Group::T4).await?;
    let operator =
        cluster.client_as("system:serviceaccount:schoolbell-system:schoolbell-operator")?;
    let as_operator = Handle::<Node>::new(cluster, Api::all(operator), &node.name);
    let labels = |skip: Option<&str>, mark: Option<&str>| json!({"metadata": {"labels": {SKIP_UPGRADE_LABEL: skip, UPGRADE_DEFERRED_LABEL: mark}}});
    let yes = Some("true");
    as_operator.patch(labels(yes, yes)).await?;
    as_operator.patch(labels(None, None)).await?;
    node.object.patch(labels(yes, None)).await?;
    for change in [labels(None, None), labels(yes, yes)] {
        says(
            &refusal(as_operator.patch(change).await)?,
            &["an administrator"],
        )?;
    }
    Ok(())
}

/// The one path that no emulated node takes: the binary, NVML and `/proc`.
pub async fn the_shipped_binary_meters_pods(cluster: &Cluster) -> Result<()> {
    let binary = cluster.dir().join("bin/schoolbell-node-agent");
    let agent = RealAgent::start(cluster, &binary, 2, 4, &["--metrics-pod-names"]).await?;
    let metrics = agent.metrics_once_metered().await?;
    let pod = |name| {
        let labels = metrics
            .split(['{', '}'])
            .find(|it| it.ends_with(&format!(r#"pod="{name}""#)));
        let labels = labels.unwrap_or_else(|| panic!("{name} is not in\n{metrics}"));
        assert!(
            labels.starts_with(r#"namespace="default",course="cs231",seat="#),
            "{labels}"
        );
        format!("{{{labels}}}")
    };
    for line in [
        format!(
            "schoolbell_pod_gpu_memory_bytes{} {}",
            pod("student-0"),
            500 << 20
        ),
        format!(
            "schoolbell_pod_gpu_seat_memory_bytes{} {}",
            pod("student-0"),
            7680_u64 << 20
        ),
        format!(
            "schoolbell_pod_gpu_busy_seconds_total{} 0",
            pod("student-3")
        ),
        format!(
            r#"schoolbell_gpu_memory_used_bytes{{gpu="1"}} {}"#,
            1000 << 20
        ),
        "schoolbell_node_stray_processes 0".to_owned(),
    ] {
        assert!(
            metrics.lines().any(|found| found == line),
            "{line} is not in\n{metrics}"
        );
    }
    assert!(
        !metrics.contains(&format!("busy_seconds_total{} 0", pod("student-0"))),
        "{metrics}"
    );
    Ok(())
}
