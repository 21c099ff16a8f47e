//! `kubectl schoolbell doctor`, before and after each mistake that it is meant to find.

use anyhow::{Context, Result, ensure};
use schoolbell_e2e::Cluster;
use schoolbell_e2e::campus::{Class, Course, Pool, join, node_group};
use schoolbell_e2e::cloud::{GROUP_LABEL, Group};
use schoolbell_e2e::cluster::NAMESPACE;
use serde_json::{Value, json};

use schoolbell_e2e::checks::says;

/// Its exit status, and each finding as `check verdict: message fix`.
async fn diagnose(cluster: &Cluster) -> Result<(Option<i32>, Vec<String>)> {
    let mut kubectl = cluster.command("kubectl");
    let output = kubectl
        .args(["schoolbell", "doctor", "-o", "json"])
        .output()
        .await?;
    let diagnosis: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let line = |finding: &Value| {
        let [check, verdict, message, fix] = ["check", "verdict", "message", "fix"]
            .map(|key| finding[key].as_str().unwrap_or_default());
        format!("{check} {verdict}: {message} {fix}")
    };
    let findings = diagnosis["findings"].as_array().context("no findings")?;
    Ok((output.status.code(), findings.iter().map(line).collect()))
}

/// What `doctor` reads of NVIDIA's DaemonSet. It selects no node, as the plugin itself is emulated.
async fn install_plugin(cluster: &Cluster, mig_strategy: &str) -> Result<()> {
    let labels = json!({"app": "nvidia-device-plugin"});
    let plugin = json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "nvidia-device-plugin-daemonset", "namespace": NAMESPACE},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {
            "nodeSelector": {GROUP_LABEL: "none"},
            "containers": [{"name": "plugin", "image": "plugin", "env": [{"name": "MIG_STRATEGY", "value": mig_strategy}]}],
            "volumes": [{"name": "config", "configMap": {"name": "schoolbell-device-plugin"}}],
        }}},
    });
    cluster.apply(&plugin.to_string()).await.map(drop)
}

/// With the default values, on a cluster whose NRI plugin has deleted the RuntimeClass.
async fn install_agent(cluster: &Cluster) -> Result<()> {
    let labels = json!({"app": "agent"});
    let agent = json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "schoolbell-node-agent", "namespace": NAMESPACE},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {
            "runtimeClassName": "nvidia",
            "containers": [{"name": "agent", "image": "agent"}],
        }}},
    });
    cluster.apply(&agent.to_string()).await.map(drop)
}

pub async fn finds_nothing_in_a_sound_install(cluster: &Cluster) -> Result<()> {
    install_plugin(cluster, "single").await?;
    let (status, findings) = diagnose(cluster).await?;
    let all_well = findings.iter().filter(|line| line.contains(" ok: "));
    ensure!(
        (status, all_well.count(), findings.len()) == (Some(0), 12, 12),
        "{findings:#?}"
    );
    Ok(())
}

pub async fn finds_each_mistake(cluster: &Cluster) -> Result<()> {
    cluster.operator().terminate().await?;
    make_mistakes(cluster).await?;
    let (status, findings) = diagnose(cluster).await?;
    assert_eq!(status, Some(1));
    let expected: [&[&str]; 11] = [
        &["owners warning", "JobSet is installed", "helm upgrade"],
        &[
            "agents problem",
            "no RuntimeClass nvidia",
            "agent.runtimeClassName",
        ],
        &["operator problem", "No operator leads", "kubectl describe"],
        &["webhook problem", "cannot reach the webhook", "firewall"],
        &[
            "plugin-config problem",
            "lacks schoolbell-time-slice-2",
            "helm upgrade",
        ],
        &[
            "mig-strategy problem",
            "GpuPool sliced",
            "is mixed",
            "mig.strategy=single",
        ],
        &[
            "host-ipc problem",
            "hostIPC",
            "namespace audio",
            "time-sharing",
        ],
        &["pools problem", "GpuPool twin", "teaching", "Correct"],
        &[
            "selectors problem",
            "group=t5",
            "matches no node",
            "set to t4",
        ],
        &[
            "namespaces problem",
            "kubectl label namespace robots schoolbell.dev/pool=teaching",
        ],
        &[
            "quotas problem",
            "speech",
            "3 more pods",
            "room for 1",
            "Raise pods by 2",
        ],
    ];
    for parts in expected {
        let is_found = findings.iter().any(|line| says(line, parts).is_ok());
        ensure!(is_found, "{parts:?} is not among {findings:#?}");
    }
    let problems = findings.iter().filter(|line| line.contains(" problem: "));
    ensure!(problems.count() == expected.len() - 1, "{findings:#?}");
    Ok(())
}

async fn make_mistakes(cluster: &Cluster) -> Result<()> {
    let run = async |line: &str| cluster.kubectl(&line.split(' ').collect::<Vec<_>>()).await;
    let pool = async |name, group, spec| Pool::create(cluster, name, group, 1, spec).await;
    let course = async |name, pool, spec| {
        Course::create(cluster, name, pool, 6, Class::starting_in(7200), spec).await
    };

    let lose_key = r#"{"data":{"schoolbell-time-slice-2":null}}"#;
    run(&format!(
        "patch configmap schoolbell-device-plugin -n {NAMESPACE} -p {lose_key}"
    ))
    .await?;

    let any = json!({"openAPIV3Schema": {"type": "object"}});
    let job_sets = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "jobsets.jobset.x-k8s.io"},
        "spec": {"group": "jobset.x-k8s.io", "scope": "Namespaced", "names": {"kind": "JobSet", "plural": "jobsets"},
            "versions": [{"name": "v1alpha2", "served": true, "storage": true, "schema": any}]},
    });
    cluster.apply(&job_sets.to_string()).await?;

    install_agent(cluster).await?;
    install_plugin(cluster, "mixed").await?;
    let mig = json!({"name": "isolated", "mode": "MIG", "migProfile": "1g.10gb"});
    pool("sliced", Group::A100, json!({"profiles": [mig]})).await?;

    let mut shared_by_gke = node_group(Group::L4, 1);
    shared_by_gke["nodeSelector"]["cloud.google.com/gke-gpu-sharing-strategy"] = json!("mps");
    shared_by_gke["fixedProfile"] = json!("fenced");
    let mps = json!({"name": "fenced", "mode": "MPS", "seatsPerGpu": 4});
    pool(
        "gke",
        Group::L4,
        json!({"nodeGroups": [shared_by_gke], "profiles": [mps]}),
    )
    .await?;
    join(cluster, "audio", "gke").await?;
    run("label namespace audio pod-security.kubernetes.io/enforce=baseline").await?;

    pool("twin", Group::T4, json!({})).await?;

    let typo =
        json!({"name": "t4", "nodeSelector": {GROUP_LABEL: "t5"}, "scaling": {"mode": "None"}});
    pool("basement", Group::T4, json!({"nodeGroups": [typo]})).await?;

    course("robots", "teaching", json!({"pool": "teaching"})).await?;
    run("label namespace robots schoolbell.dev/pool-").await?;

    course("speech", "teaching", json!({})).await?;
    run("create quota tight -n speech --hard=pods=1")
        .await
        .map(drop)
}
