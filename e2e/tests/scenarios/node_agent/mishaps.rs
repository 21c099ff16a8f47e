//! The agent against NVIDIA's emulated software at its worst.

use anyhow::{Result, ensure};
use kube::ResourceExt;
use schoolbell_crds::gpu_node::{CLEAR_FAULT_ANNOTATION, GpuNodeStatus, Phase};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::nvidia::{Mishap, Seat};
use schoolbell_e2e::{Cluster, wait};

use super::node::TestNode;
use super::{MIG, MPS, SLICED, WHOLE};

pub async fn a_stale_success_is_not_an_answer(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    assert_eq!(node.switch(1, MIG).await?.seats, 28);
    assert_eq!(
        node.object.get().await?.labels()["nvidia.com/mig.config.state"],
        "success"
    );
    assert_eq!(node.switch(2, Seat::MigSlice("3g.40gb")).await?.seats, 8);
    Ok(())
}

pub async fn a_false_success_goes_back(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, WHOLE).await?;
    node.gpus.inflict(Mishap::MigLies);
    let trouble = node.fail_to_switch(2, MIG).await?;
    assert!(
        trouble.contains("the driver does not show 1g.10gb"),
        "{trouble}"
    );
    Ok(())
}

pub async fn pending_for_ever_goes_back(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, SLICED).await?;
    node.gpus.inflict(Mishap::MigHangs);
    let trouble = node.fail_to_switch(2, MIG).await?;
    assert!(
        trouble.contains("ran out of time, as nvidia.com/mig.config.state is pending"),
        "{trouble}"
    );
    Ok(())
}

pub async fn failed_goes_back_and_a_retry_succeeds(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, MPS).await?;
    node.gpus.inflict(Mishap::MigFails);
    let trouble = node.fail_to_switch(2, MIG).await?;
    assert!(trouble.contains("could not apply all-1g.10gb"), "{trouble}");
    node.gpus.mend(Mishap::MigFails);
    assert_eq!(node.switch(3, MIG).await?.trouble, None);
    Ok(())
}

pub async fn a_reboot_in_mid_switch_is_ridden_out(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let before = node.switch(1, SLICED).await?;
    node.gpus.inflict(Mishap::MigNeedsReboot);
    assert_ne!(node.switch(2, MIG).await?.boot_id, before.boot_id);
    Ok(())
}

pub async fn slices_lost_in_a_reboot_come_back(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let before = node.switch(1, MIG).await?;
    node.gpus.reboot();
    let after = node
        .status_when("a new opening", |now| {
            now.boot_id != before.boot_id && now.phase == Phase::Open
        })
        .await?;
    assert_eq!((after.seats, node.gpus.seat()), (28, Some(MIG)));
    assert_ne!(
        after.conditions[0].last_transition_time,
        before.conditions[0].last_transition_time
    );
    Ok(())
}

pub async fn exclusive_mode_left_on_after_mps_is_reset(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, MPS).await?;
    node.gpus.inflict(Mishap::MpsLeavesExclusiveMode);
    node.switch(2, SLICED).await.map(drop)
}

pub async fn equal_seat_counts_prove_nothing(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    for (number, seat) in (1..).zip([SLICED, MPS, SLICED]) {
        assert_eq!(node.switch(number, seat).await?.seats, 16);
    }
    node.gpus.inflict(Mishap::PluginIgnoresChanges);
    let trouble = node.fail_to_switch(4, MPS).await?;
    assert!(
        trouble.contains("the kubelet offers 16 nvidia.com/gpu, not 4"),
        "{trouble}"
    );
    Ok(())
}

pub async fn an_old_request_is_ignored(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let before = node.switch(7, SLICED).await?;
    node.ask(6, MIG).await?;
    let generation = |status: &GpuNodeStatus| status.conditions[0].observed_generation;
    let after = node
        .status_when("a look at the request", |now| {
            generation(now) > generation(&before)
        })
        .await?;
    assert_eq!(
        (after.phase, after.observed_request, after.cut),
        (Phase::Open, Some(7), before.cut)
    );
    Ok(())
}

pub async fn an_administrators_cordon_stays(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    cluster.kubectl(&["cordon", &node.name]).await?;
    let message = node.switch(1, MIG).await?.message.unwrap_or_default();
    assert!(message.contains("somebody else has cordoned"), "{message}");
    assert_eq!(node.status().await?.trouble, Some(message));
    node.gpu_node.delete().await?;
    is_released(node).await?;
    assert!(node.is_cordoned().await?);
    Ok(())
}

pub async fn the_agent_is_killed_at_each_step(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.gpus.inflict(Mishap::AgentDiesAtEachWrite);
    for (number, seat) in (1..).zip([MPS, MIG, SLICED]) {
        node.switch(number, seat).await?;
        assert!(!node.is_cordoned().await?);
    }
    // Three switches are 17 changes of step and 11 of the Node, at the least.
    let starts = node.gpus.agent_starts();
    assert!(starts > 28, "{starts} starts");
    Ok(())
}

pub async fn a_node_that_leaves_its_pool_is_made_whole(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, SLICED).await?;
    node.ask(2, MIG).await?;
    wait::until("the MIG manager to be asked", async || {
        ensure!(node.object.get().await?.labels()["nvidia.com/mig.config"] == "all-1g.10gb");
        Ok(())
    })
    .await?;
    node.gpu_node.delete().await?;
    is_released(node).await?;
    assert!(!node.is_cordoned().await?);
    Ok(())
}

pub async fn mig_that_cannot_be_read_goes_back(cluster: &Cluster) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    node.switch(1, SLICED).await?;
    node.gpus.inflict(Mishap::NoMigMonitor);
    let trouble = node.fail_to_switch(2, MIG).await?;
    assert!(trouble.contains("agent.privileged"), "{trouble}");
    Ok(())
}

pub async fn xids_cost_a_seat_or_close_the_node_until_it_is_cleared(
    cluster: &Cluster,
) -> Result<()> {
    let node = &TestNode::add(cluster, Group::A100).await?;
    let opened = node.switch(1, MIG).await?.conditions;
    node.gpus.raise_xid(0, 94);
    let short = node
        .status_when("a seat less", |now| now.seats == 27)
        .await?;
    assert_eq!(
        short.conditions[0].last_transition_time,
        opened[0].last_transition_time
    );

    node.gpus.raise_xid(1, 109);
    node.status_when("a fault", |now| now.fault.is_some())
        .await?;
    let clear = format!("{CLEAR_FAULT_ANNOTATION}=true");
    cluster
        .kubectl(&["annotate", "node", &node.name, &clear])
        .await?;
    wait::until("the node to open", async || {
        let (status, object) = (node.status().await?, node.object.get().await?);
        ensure!((status.seats, &status.fault) == (27, &None), "{status:?}");
        ensure!(!object.annotations().contains_key(CLEAR_FAULT_ANNOTATION));
        ensure!(!node.is_cordoned().await?);
        Ok(())
    })
    .await
}

async fn is_released(node: &TestNode<'_>) -> Result<()> {
    wait::until("whole GPUs and no mark of ours", async || {
        let object = node.object.get().await?;
        let marks: Vec<_> = (object.annotations().keys())
            .filter(|key| key.starts_with("schoolbell.dev/"))
            .collect();
        ensure!(marks.is_empty(), "{marks:?}");
        ensure!(
            !object
                .labels()
                .contains_key("nvidia.com/device-plugin.config")
        );
        ensure!(node.gpus.seat() == Some(WHOLE));
        Ok(())
    })
    .await
}
