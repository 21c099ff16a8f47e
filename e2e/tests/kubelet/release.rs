//! What a platform team does with Helm.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use schoolbell_e2e::cluster::NAMESPACE;
use schoolbell_e2e::cluster::real_node::{NODE, RealNode};
use schoolbell_e2e::wait;
use serde_json::Value;

use crate::class::STUDENTS;
use crate::notebook;

const CHART: &str = "charts/schoolbell";

async fn helm(node: &RealNode, verb: &str, chart: &str, image: &str) -> Result<String> {
    let (repository, tag) = image.rsplit_once(':').context("the image has no tag")?;
    node.run(&format!(
        "helm {verb} schoolbell {chart} --namespace {NAMESPACE} --wait --timeout 3m \
         --set image.repository={repository},image.tag={tag}"
    ))
    .await
}

pub async fn install(node: &RealNode, image: &str) -> Result<()> {
    let limiter = notebook::push_limiter(node).await?;
    let verb = format!("install --create-namespace --set memoryLimit.image={limiter}");
    helm(node, &verb, CHART, image).await?;
    await_workloads(node, image).await
}

/// Waits until two operators and an agent run `image`, and none runs another.
async fn await_workloads(node: &RealNode, image: &str) -> Result<()> {
    let pods = Api::<Pod>::namespaced(node.client(), NAMESPACE);
    let ours = ListParams::default().labels("app.kubernetes.io/component in (operator,node-agent)");
    let containers = wait::until("the chart's pods", async || {
        let statuses = pods
            .list(&ours)
            .await?
            .into_iter()
            .filter_map(|it| it.status);
        let containers: Vec<_> =
            (statuses.filter_map(|it| it.container_statuses).flatten()).collect();
        let all_run = containers.iter().all(|it| it.ready && it.image == image);
        ensure!(containers.len() == 3 && all_run, "{containers:?}");
        Ok(containers)
    })
    .await?;
    let crashed = containers.iter().find(|it| it.restart_count > 0);
    ensure!(crashed.is_none(), "{crashed:?}");
    Ok(())
}

/// Upgrades to another image and a chart with a changed CRD, in class. Returns that image.
pub async fn upgrade(node: &RealNode, image: &str, lab: &str) -> Result<String> {
    let next = image.replace(":first", ":second");
    node.run(&format!(
        "crane mutate {image} --label release=second --tag {next}"
    ))
    .await?;
    let chart = "/run/next-chart";
    node.run(&format!("cp -r {CHART} {chart}")).await?;
    let file = format!("{chart}/templates/crds/gpunodes.yaml");
    let definition = fs::read_to_string(&file)?;
    fs::write(
        &file,
        definition.replace("- gn\n", "- gn\n    - upgraded\n"),
    )?;
    let before = notebook::started(node, "ada").await?;

    let upgrade = async {
        helm(node, "upgrade --reset-then-reuse-values", chart, &next).await?;
        await_workloads(node, &next).await
    };
    tokio::select! {
        upgraded = upgrade => upgraded?,
        Err(error) = keep_asking_the_webhook(node, lab) => {
            return Err(error.context("the webhook failed during the upgrade"));
        }
    }
    let names = "kubectl get crd gpunodes.schoolbell.dev -o jsonpath={.status.acceptedNames}";
    assert!(node.run(names).await?.contains("upgraded"));
    assert_eq!(notebook::started(node, "ada").await?, before);
    Ok(next)
}

async fn keep_asking_the_webhook(node: &RealNode, image: &str) -> Result<Infallible> {
    let (pods, pod) = (notebook::pods(node), notebook::pod("trial", image)?);
    let trial = PostParams {
        dry_run: true,
        field_manager: None,
    };
    loop {
        ensure!(is_gated(&pods.create(&trial, &pod).await?), "no gate");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

fn is_gated(pod: &Pod) -> bool {
    let gates = pod
        .spec
        .as_ref()
        .and_then(|it| it.scheduling_gates.as_ref());
    gates.is_some_and(|gates| !gates.is_empty())
}

/// What Schoolbell has put on the cluster, by kind.
async fn traces(node: &RealNode) -> Result<BTreeSet<String>> {
    let mut traces = BTreeSet::new();
    let pods = Api::<Pod>::all(node.client());
    for pod in pods.list(&ListParams::default()).await? {
        traces.extend(is_gated(&pod).then(|| "gate".to_owned()));
        traces.extend(pod.labels().get("schoolbell.dev/role").cloned());
        traces.extend(pod.labels().get("app.kubernetes.io/component").cloned());
    }
    let machine = Api::<Node>::all(node.client()).get(NODE).await?;
    let is_cordoned = machine.spec.as_ref().and_then(|it| it.unschedulable);
    traces.extend((is_cordoned == Some(true)).then(|| "cordon".to_owned()));
    let keys = machine.labels().keys().chain(machine.annotations().keys());
    traces.extend(keys.filter(|it| it.starts_with("schoolbell.dev/")).cloned());
    Ok(traces)
}

/// The GPU-hours of each of [`STUDENTS`], as the ledger has them.
async fn charges(node: &RealNode) -> Result<[f64; 3]> {
    let report = node
        .run("kubectl schoolbell report --by user -o json")
        .await?;
    let report: Value = serde_json::from_str(&report)?;
    let rows = report["rows"]
        .as_array()
        .context("the report has no rows")?;
    Ok(STUDENTS.map(|student| {
        let own = rows.iter().filter(|row| row["user"] == student);
        own.filter_map(|row| row["gpuHours"].as_f64()).sum()
    }))
}

async fn charges_above(node: &RealNode, least: [f64; 3]) -> Result<[f64; 3]> {
    wait::until("a checkpoint of the ledger", async || {
        let charged = charges(node).await?;
        let has_grown = charged.iter().zip(least).all(|(now, least)| *now > least);
        ensure!(has_grown, "{charged:?} is not above {least:?}");
        Ok(charged)
    })
    .await
}

/// Uninstalls at the worst time: in class, with a pod waiting and the node cordoned. Returns the
/// charges that remain.
pub async fn uninstall(node: &RealNode, lab: &str) -> Result<[f64; 3]> {
    let pods = notebook::pods(node);
    (pods.create(&PostParams::default(), &notebook::pod("dee", lab)?)).await?;
    // The agent cordons a node whose sharing somebody has changed by hand, until it is empty.
    let by_hand = "nvidia.com/device-plugin.config=schoolbell-time-slice-4";
    let charged = charges_above(node, [0.0; 3]).await?;
    node.run(&format!("kubectl label node {NODE} --overwrite {by_hand}"))
        .await?;
    wait::until("something of each kind to undo", async || {
        let traces = traces(node).await?;
        let kinds = ["cordon", "gate", "placeholder", "warmer"];
        ensure!(kinds.iter().all(|it| traces.contains(*it)), "{traces:?}");
        Ok(())
    })
    .await?;
    let before = notebook::started(node, "ada").await?;

    node.run(&format!(
        "helm uninstall schoolbell --namespace {NAMESPACE} --wait --timeout 3m"
    ))
    .await?;

    wait::until("every trace to go", async || {
        let traces = traces(node).await?;
        ensure!(traces.is_empty(), "{traces:?}");
        Ok(())
    })
    .await?;
    assert_eq!(notebook::started(node, "ada").await?, before);
    // The one who waited gets the fourth slice from the scheduler alone.
    assert_eq!(notebook::started(node, "dee").await?.seat, "GPU-0::3");
    let kept = charges(node).await?;
    let is_whole = kept.iter().zip(charged).all(|(kept, was)| *kept >= was);
    assert!(is_whole, "{charged:?} became {kept:?}");
    Ok(kept)
}

/// Helm must take over the CRDs that it left, and the operator the ledger.
pub async fn reinstall(node: &RealNode, image: &str, charged: [f64; 3]) -> Result<()> {
    let uids = "kubectl get usagerecords -o jsonpath={.items[*].metadata.uid}";
    let records = node.run(uids).await?;
    install(node, image).await?;
    charges_above(node, charged).await?;
    assert_eq!(node.run(uids).await?, records);
    Ok(())
}
