//! The GPU Operator's upgrade controller and driver manager, as one node meets them.
//!
//! They are those from before 26.7, which have no label that asks other clients to let go.

use kube::ResourceExt;
use serde_json::json;
use tokio::time::sleep;

use super::hardware::Machine;
use super::mig_manager::DEPLOY_MIG_MANAGER;
use super::node::{BEAT, NodeLabels};
use super::plugin::{DEPLOY_DISCOVERY, DEPLOY_PLUGIN};

const STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
const SKIP: &str = "nvidia.com/gpu-driver-upgrade.skip";
const WAS_CORDONED: &str = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";

pub async fn run(machine: &Machine, mut labels: NodeLabels) {
    loop {
        machine.new_driver.notified().await;
        // The cordon is noted now, however long the node then waits its turn.
        if labels.node().await.spec.and_then(|spec| spec.unschedulable) == Some(true) {
            let note = json!({"metadata": {"annotations": {WAS_CORDONED: "true"}}});
            labels.patch(note).await;
        }
        labels.set(json!({STATE: "upgrade-required"})).await;
        labels
            .until(STATE, |state| state == Some("upgrade-required"))
            .await;
        labels.until(SKIP, |skip| skip != Some("true")).await;

        labels.set(json!({STATE: "cordon-required"})).await;
        labels.patch(json!({"spec": {"unschedulable": true}})).await;
        machine.state().disturb("a driver upgrade began");
        labels.set(json!({STATE: "pod-restart-required"})).await;
        replace_driver(machine, &labels).await;

        labels.set(json!({STATE: "validation-required"})).await;
        while *machine.allocatable.borrow() == 0 {
            sleep(BEAT).await;
        }
        let ending = if labels.node().await.annotations().contains_key(WAS_CORDONED) {
            json!({"metadata": {"annotations": {WAS_CORDONED: null}}})
        } else {
            json!({"spec": {"unschedulable": null}})
        };
        labels.patch(ending).await;
        labels.set(json!({STATE: "upgrade-done"})).await;
    }
}

async fn replace_driver(machine: &Machine, labels: &NodeLabels) {
    let deploy = |value: &str| json!({DEPLOY_PLUGIN: value, DEPLOY_DISCOVERY: value, DEPLOY_MIG_MANAGER: value});
    labels.set(deploy("paused-for-driver-upgrade")).await;
    // Any open client keeps the module loaded. The real manager crashes, and tries again.
    let old = loop {
        sleep(BEAT * 2).await;
        let mut state = machine.state();
        if state.nvml_session.is_none() && state.serving.is_none() {
            state.reset_cards();
            break state.driver.take();
        }
    };
    // The labels come back before the new driver is built.
    labels.set(deploy("true")).await;
    sleep(BEAT * 3).await;
    machine.state().driver = old.map(|version| version + 10);
}
