//! `kubectl schoolbell release` in the middle of a class, with the rights of the uninstall hook.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use schoolbell_crds::gpu_node::{CORDONED_ANNOTATION, STAYS_CORDONED_ANNOTATION};
use schoolbell_crds::names::{
    OBSERVED_LABEL, PREEMPTED_ANNOTATION, ROLE_LABEL, SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL,
};
use schoolbell_e2e::campus::{Class, Course, Handle, Job, Pool};
use schoolbell_e2e::cloud::{self, Group};
use schoolbell_e2e::cluster::NAMESPACE;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};

use crate::tell;
use schoolbell_e2e::checks::{json_of, pods, refusal, says};

const AS_THE_HOOK: &str = "system:serviceaccount:schoolbell-system:schoolbell-release";

#[tokio::test]
async fn release_leaves_nothing_but_the_ledger() {
    let cloud = cloud::Options {
        fixed: vec![(Group::T4, 1), (Group::L4, 1)],
        ..cloud::Options::default()
    };
    let options = Options {
        cloud,
        // Each release waits out the lease of the operator that was killed.
        operator_args: vec!["--lease-duration=6s".into()],
        ..Options::default()
    };
    tell(options, async |cluster| {
        Pool::create(cluster, "teaching", Group::T4, 1, json!({})).await?;
        let class = Class::starting_in(-1);
        let course = Course::create(cluster, "vision", "teaching", 2, class, json!({})).await?;
        course.warm().await?;
        let seated = course.students(2).await?;
        for student in &seated {
            student.running().await?;
        }
        let waiting = course.student("waiting").await?;
        waiting.waiting("NoSeat").await?;
        let ledger = wait::until("the ledger", async || {
            let records = records(cluster).await?;
            ensure!(!records.is_empty(), "it is empty");
            Ok(records)
        })
        .await?;
        let suspended =
            |name| Job::create(cluster, "vision", name, json!({}), json!({"suspend": true}));
        let (preempted, paused) = (suspended("preempted").await?, suspended("paused").await?);
        only_the_right_people_may_lift_a_gate(cluster).await?;

        cluster.operator().stop().await?;
        let mark = json!({"metadata": {"annotations": {PREEMPTED_ANNOTATION: "Preempted"}}});
        preempted.patch(mark).await?;
        let observed = format!("{OBSERVED_LABEL}=true");
        (cluster.kubectl(&["label", "namespace", "default", &observed])).await?;
        let (ours, theirs) = (node(cluster, "t4-1"), node(cluster, "l4-1"));
        theirs
            .patch(json!({"metadata": {"labels": {SKIP_UPGRADE_LABEL: "true"}}, "spec": {"unschedulable": true}}))
            .await?;
        a_switch_waits_for_its_node_to_empty(cluster, &ours).await?;

        let deferred = json!({"metadata": {
            "labels": {SKIP_UPGRADE_LABEL: "true", UPGRADE_DEFERRED_LABEL: "true"},
            "annotations": {STAYS_CORDONED_ANNOTATION: "true"},
        }});
        ours.patch(deferred).await?;

        let kubeconfig = hooks_kubeconfig(cluster).await?;
        let release = async |flags: &[&str]| {
            let verb = ["schoolbell", "release", "--kubeconfig", &kubeconfig];
            json_of(cluster, &[&verb, flags].concat()).await
        };
        let mistake = release(&["-n", "vision"]).await.err();
        says(
            &mistake.context("it took -n")?.to_string(),
            &["whole cluster"],
        )?;
        let mut unasked = cluster.command("kubectl");
        unasked.args(["schoolbell", "release"]).stdin(Stdio::null());
        let said = unasked.output().await?.stderr;
        says(&String::from_utf8_lossy(&said), &["--yes"])?;
        let planned = release(&["--dry-run"]).await?;
        ensure!(waiting.is_gated().await? && is_cordoned(&ours.get().await?));

        let done = release(&["--yes", "--namespace", NAMESPACE]).await?;
        assert_eq!(changes(&done), changes(&planned));
        says(
            &changes(&done).join(", "),
            &[
                "ungate waiting",
                "uncordon t4-1",
                "resume preempted",
                "unlabel default",
                "delete schoolbell-placeholder-",
                "delete schoolbell-warmer-",
            ],
        )?;
        ensure!(!waiting.is_gated().await? && pods(cluster, ROLE_LABEL).await?.is_empty());
        ensure!(!is_suspended(&preempted).await? && is_suspended(&paused).await?);
        let left = records(cluster).await?;
        ensure!(ledger.iter().all(|uid| left.contains(uid)), "{left:?}");

        // The cluster now works without Schoolbell: the Job's pod is made, and none has a gate.
        ensure!(!preempted.pod().await?.is_gated().await?);
        let latecomer = course.student("latecomer").await?;
        ensure!(!latecomer.is_gated().await?);
        latecomer.delete().await?;
        seated[0].delete().await?;
        waiting.running().await?;
        seated[1].running().await?;

        let (ours, theirs) = (ours.get().await?, theirs.get().await?);
        ensure!(!is_cordoned(&ours) && is_cordoned(&theirs));
        let skips = |node: &Node| node.labels().contains_key(SKIP_UPGRADE_LABEL);
        assert_eq!((skips(&ours), skips(&theirs)), (false, true));
        ensure!(!ours.annotations().contains_key(STAYS_CORDONED_ANNOTATION));
        let mut marks = ours.labels().keys().chain(ours.annotations().keys());
        assert_eq!(marks.find(|key| key.starts_with("schoolbell.dev/")), None);
        assert_eq!(release(&[]).await?["changes"], json!([]));
        Ok(())
    })
    .await;
}

async fn only_the_right_people_may_lift_a_gate(cluster: &Cluster) -> Result<()> {
    let lift = Patch::Merge(json!({"spec": {"schedulingGates": null}}));
    let try_as = async |client| {
        let (pods, trial) = (
            Api::<Pod>::namespaced(client, "vision"),
            PatchParams::default().dry_run(),
        );
        anyhow::Ok(pods.patch("waiting", &trial, &lift).await?)
    };
    try_as(cluster.client()).await?;
    try_as(cluster.client_as(AS_THE_HOOK)?).await?;
    let other = cluster.client_as("system:serviceaccount:kube-system:job-controller")?;
    says(&refusal(try_as(other).await)?, &["Only Schoolbell lifts"])
}

/// The agent's own cordon, as when the operator dies after asking for another cut.
async fn a_switch_waits_for_its_node_to_empty(
    cluster: &Cluster,
    node: &Handle<'_, Node>,
) -> Result<()> {
    let request = r#"--patch={"spec":{"request":{"number":99,"seatsPerGpu":4}}}"#;
    (cluster.kubectl(&["patch", "gpunode", &node.name, "--type=merge", request])).await?;
    node.when("a cordon", |node| {
        (node.annotations().get(CORDONED_ANNOTATION)).map(drop)
    })
    .await
}

async fn hooks_kubeconfig(cluster: &Cluster) -> Result<String> {
    let view = ["config", "view", "--raw"];
    let mut config = json_of(cluster, &view).await?;
    config["users"][0]["user"]["as"] = json!(AS_THE_HOOK);
    let path = cluster.dir().join("release.kubeconfig");
    std::fs::write(&path, config.to_string())?;
    Ok(path.display().to_string())
}

fn node<'a>(cluster: &'a Cluster, name: &str) -> Handle<'a, Node> {
    Handle::new(cluster, Api::all(cluster.client()), name)
}

fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().and_then(|spec| spec.unschedulable) == Some(true)
}

async fn is_suspended(job: &Job<'_>) -> Result<bool> {
    Ok(job.get().await?.spec.and_then(|spec| spec.suspend) == Some(true))
}

/// The UIDs of the ledger's objects.
async fn records(cluster: &Cluster) -> Result<Vec<String>> {
    let uids = [
        "get",
        "usagerecords",
        "-o=jsonpath={.items[*].metadata.uid}",
    ];
    let uids = cluster.kubectl(&uids).await?;
    Ok(uids.split_whitespace().map(str::to_owned).collect())
}

fn changes(outcome: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut changes: Vec<_> = (outcome["changes"].as_array().into_iter().flatten())
        .map(|it| format!("{} {}", text(&it["action"]), text(&it["name"])))
        .collect();
    changes.sort();
    changes
}
