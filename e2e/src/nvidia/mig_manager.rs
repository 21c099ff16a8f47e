//! NVIDIA's MIG manager. It acts when it starts and when its label changes, and never retries.

use serde_json::json;
use tokio::time::sleep;

use super::hardware::{Machine, Mig};
use super::mishap::Mishap;
use super::node::{BEAT, NodeLabels};
use super::plugin::{DEPLOY_DISCOVERY, DEPLOY_PLUGIN, is_deployed};

pub const DEPLOY_MIG_MANAGER: &str = "nvidia.com/gpu.deploy.mig-manager";
const CONFIG: &str = "nvidia.com/mig.config";
const STATE: &str = "nvidia.com/mig.config.state";

pub async fn run(machine: &Machine, mut labels: NodeLabels) {
    if !machine.card.has_mig() {
        return;
    }
    // The GPU Operator gives a new node its default.
    if labels.until(CONFIG, |_| true).await.is_none() {
        labels.set(json!({CONFIG: "all-disabled"})).await;
    }
    loop {
        labels.until(DEPLOY_MIG_MANAGER, is_deployed).await;
        tokio::select! {
            () = follow(machine, labels.clone()) => {}
            _ = labels.until(DEPLOY_MIG_MANAGER, |value| !is_deployed(value)) => {}
        }
    }
}

/// One life of its pod.
async fn follow(machine: &Machine, mut labels: NodeLabels) {
    while machine.state().driver.is_none() {
        sleep(BEAT).await;
    }
    let mut last = None;
    loop {
        last = labels
            .until(CONFIG, |name| name.is_some() && name != last.as_deref())
            .await;
        if let Some(answer) = apply(machine, &labels, last.as_deref().unwrap_or_default()).await
            && labels.get(STATE).as_deref() != Some(answer)
        {
            labels.set(json!({STATE: answer})).await;
        }
    }
}

/// Returns the last word, if there is one.
async fn apply(machine: &Machine, labels: &NodeLabels, name: &str) -> Option<&'static str> {
    let wanted = match name.strip_prefix("all-") {
        Some("disabled") => Some(Mig::Off),
        Some("enabled") => Some(Mig::Empty),
        profile => profile
            .and_then(|profile| machine.card.layout(profile))
            .map(Mig::Cut),
    };
    let Some(wanted) = wanted else {
        return Some("failed");
    };
    // All this while, the answer to the request before is still on the node, or the next is made.
    sleep(BEAT).await;
    let now = machine.state().mig;
    if wanted == now || machine.suffers(Mishap::MigLies) {
        return Some("success");
    }
    let paused = "paused-for-mig-change";
    labels
        .set(json!({STATE: "pending", DEPLOY_PLUGIN: paused, DEPLOY_DISCOVERY: paused}))
        .await;
    sleep(BEAT * 2).await;

    let changes_mode = (wanted == Mig::Off) != (now == Mig::Off);
    if machine.suffers(Mishap::MigHangs) {
        return None;
    }
    if changes_mode && machine.suffers(Mishap::MigNeedsReboot) {
        labels.set(json!({STATE: "rebooting"})).await;
        machine.state().mig_after_reboot = Some(wanted);
        machine.reboot.notify_one();
        return std::future::pending().await;
    }
    {
        let mut state = machine.state();
        // A change of mode resets the GPU, which any open client prevents.
        let in_use = state.has_processes()
            || state.mps_daemon.is_some()
            || (changes_mode && state.nvml_session.is_some());
        if in_use {
            state.note_harm(format!("{name} was asked for while the GPUs were in use"));
        }
        if in_use || state.mishaps.contains(&Mishap::MigFails) {
            return Some("failed");
        }
        state.disturb("the MIG layout changed");
        state.mig = wanted;
    }
    // It answers before the plugin is back.
    labels
        .set(json!({STATE: "success", DEPLOY_PLUGIN: "true", DEPLOY_DISCOVERY: "true"}))
        .await;
    None
}
