//! NVIDIA's driver upgrades, from beginning to end with no hand.

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use schoolbell_crds::gpu_node::{CORDONED_ANNOTATION, Phase};
use schoolbell_crds::names::{
    GPU_MEMORY_ANNOTATION, HOSTNAME_LABEL, SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL,
    UPGRADE_STATE_LABEL,
};
use schoolbell_e2e::Cluster;
use schoolbell_e2e::campus::{Class, Course};
use schoolbell_e2e::cloud::Group;
use serde_json::json;

use super::node::{TestNode, profile, running};
use super::reports::start_pod;
use super::{MIG, SLICED};

pub async fn a_driver_is_upgraded_between_two_classes(cluster: &Cluster) -> Result<()> {
    let node = TestNode::add(cluster, Group::A100).await?;
    let profiles = [profile("mig", MIG), profile("sliced", SLICED)];
    let pool = node.pool(json!({"profiles": profiles})).await?;
    let class = |name, profile: &str| {
        let spec = json!({"profile": profile});
        Course::create(cluster, name, &node.name, 2, Class::starting_in(-1), spec)
    };
    let morning = class("before-upgrade", "mig").await?;
    let ada = morning.student_with("ada", running("1Gi busy")).await?;
    ada.running().await?;
    assert_eq!(
        ada.get().await?.annotations()[GPU_MEMORY_ANNOTATION],
        "9728"
    );

    node.labelled(SKIP_UPGRADE_LABEL, Some("true")).await?;
    node.gpus.upgrade_driver();
    node.labelled(UPGRADE_STATE_LABEL, Some("upgrade-required"))
        .await?;
    morning.student("bob").await?.running().await?;
    assert_eq!(node.gpus.driver(), Some(580));
    cluster
        .kubectl(&["delete", "pods", "ada", "bob", "-n", "before-upgrade"])
        .await?;
    morning.delete().await?;

    let begun = |it: &Node| (it.labels()[UPGRADE_STATE_LABEL] != "upgrade-required").then_some(());
    node.object.when("the upgrade", begun).await?;
    let afternoon = class("after-upgrade", "sliced").await?;
    let eve = afternoon.student_with("eve", running("700Mi")).await?;
    node.use_when(&eve, "a sample", |used| used.peak_memory_mib == Some(700))
        .await?;
    assert_eq!(
        (
            node.gpus.driver(),
            node.gpus.seat(),
            node.gpus.agent_starts()
        ),
        (Some(590), Some(SLICED), 2)
    );

    // A node that leaves its pool in class is not kept from upgrades for good.
    node.labelled(SKIP_UPGRADE_LABEL, Some("true")).await?;
    let mut group = node.group();
    group["nodeSelector"][HOSTNAME_LABEL] = "another".into();
    pool.patch(json!({"spec": {"nodeGroups": [group]}})).await?;
    node.labelled(SKIP_UPGRADE_LABEL, None).await?;
    node.labelled(UPGRADE_DEFERRED_LABEL, None).await
}

pub async fn an_upgrade_that_fell_due_in_a_switch_leaves_no_cordon(
    cluster: &Cluster,
) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let skip = |value: Option<&str>| json!({"metadata": {"labels": {SKIP_UPGRADE_LABEL: value}}});
    node.object.patch(skip(Some("true"))).await?;
    node.switch(1, SLICED).await?;
    let straggler = start_pod(cluster, node, "straggler", 1).await?;
    straggler.running().await?;
    node.ask(2, MIG).await?;
    let cordoned = |it: &Node| it.annotations().get(CORDONED_ANNOTATION).map(drop);
    node.object.when("a cordon", cordoned).await?;
    node.gpus.upgrade_driver();
    node.labelled(UPGRADE_STATE_LABEL, Some("upgrade-required"))
        .await?;
    straggler.delete().await?;
    assert_eq!(node.answer(2).await?.phase, Phase::Open);

    node.object.patch(skip(None)).await?;
    node.labelled(UPGRADE_STATE_LABEL, Some("upgrade-done"))
        .await?;
    node.status_when("its slices again", |now| now.seats == 28)
        .await?;
    assert_eq!(
        (node.gpus.seat(), node.is_cordoned().await?),
        (Some(MIG), false)
    );
    Ok(())
}
