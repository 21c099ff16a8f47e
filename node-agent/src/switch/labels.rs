//! NVIDIA's node labels, and the values of them that ask for a cut.

use schoolbell_crds::gpu_node::{Cut, Mode, Request};

use crate::node::NodeFacts;

/// Names a key of the device plugin's ConfigMap. Nothing answers it.
pub const PLUGIN_CONFIG: &str = "nvidia.com/device-plugin.config";
/// Names a layout for the MIG manager, which acts only when the value changes.
pub const MIG_CONFIG: &str = "nvidia.com/mig.config";
/// The MIG manager's answer. It does not say to which request.
pub const MIG_STATE: &str = "nvidia.com/mig.config.state";
/// What the labels start with that start and stop NVIDIA's pods.
const DEPLOY: &str = "nvidia.com/gpu.deploy.";

// Written by GPU Feature Discovery.
pub const SHARING: &str = "nvidia.com/gpu.sharing-strategy";
pub const REPLICAS: &str = "nvidia.com/gpu.replicas";
pub const PRODUCT: &str = "nvidia.com/gpu.product";

// GKE's, which are fixed when a node group is made.
const GKE_SHARING: &str = "cloud.google.com/gke-gpu-sharing-strategy";
const GKE_CLIENTS: &str = "cloud.google.com/gke-max-shared-clients-per-gpu";
const GKE_PARTITION: &str = "cloud.google.com/gke-gpu-partition-size";

/// What the chart's plugin configurations start with.
pub const OUR_CONFIGS: &str = "schoolbell-";
pub const UNSHARED: &str = "schoolbell-whole";
pub const MIG_OFF: &str = "all-disabled";
/// MIG on, with no slices.
pub const MIG_EMPTY: &str = "all-enabled";

pub const WHOLE: Cut = Cut {
    mode: Mode::Exclusive,
    seats_per_gpu: None,
    mig_profile: None,
};

/// What every card can take, MIG slices too.
pub const HALVES: Cut = Cut {
    mode: Mode::TimeSlice,
    seats_per_gpu: Some(2),
    mig_profile: None,
};

/// The cut that a request asks for. One seat a GPU is a whole GPU: the plugin refuses to share by 1.
pub fn requested(request: &Request) -> Cut {
    match (request.mode, request.seats_per_gpu) {
        (mode @ (Mode::TimeSlice | Mode::Mps), seats_per_gpu @ Some(2..)) => Cut {
            mode,
            seats_per_gpu,
            mig_profile: None,
        },
        (Mode::Mig, _) => Cut {
            mode: Mode::Mig,
            seats_per_gpu: None,
            mig_profile: request.mig_profile.clone(),
        },
        _ => WHOLE,
    }
}

/// The cut that GKE's labels name. With none of them, that is whole GPUs.
pub fn named_by_cloud(node: &NodeFacts) -> Cut {
    let mig_profile = node.label(GKE_PARTITION).map(str::to_owned);
    Cut {
        mode: match node.label(GKE_SHARING) {
            Some("mps") => Mode::Mps,
            Some("time-sharing") => Mode::TimeSlice,
            _ if mig_profile.is_some() => Mode::Mig,
            _ => Mode::Exclusive,
        },
        seats_per_gpu: node.label(GKE_CLIENTS).and_then(|count| count.parse().ok()),
        mig_profile,
    }
}

pub fn replicas(cut: &Cut) -> u32 {
    cut.seats_per_gpu.unwrap_or(1)
}

pub fn plugin_config(cut: &Cut) -> String {
    match cut.mode {
        Mode::TimeSlice => format!("{OUR_CONFIGS}time-slice-{}", replicas(cut)),
        Mode::Mps => format!("{OUR_CONFIGS}mps-{}", replicas(cut)),
        Mode::Mig | Mode::Exclusive => UNSHARED.to_owned(),
    }
}

pub fn mig_config(cut: &Cut) -> String {
    match &cut.mig_profile {
        Some(profile) => format!("all-{}", profile.replace('+', ".")),
        None => MIG_OFF.to_owned(),
    }
}

pub fn sharing(cut: &Cut) -> &'static str {
    match cut.mode {
        Mode::TimeSlice => "time-slicing",
        Mode::Mps => "mps",
        Mode::Mig | Mode::Exclusive => "none",
    }
}

pub fn describe(cut: &Cut) -> String {
    match (&cut.mig_profile, cut.seats_per_gpu) {
        (Some(profile), _) => format!("MIG {profile}"),
        (_, Some(seats)) => format!("{} at {seats} a GPU", cut.mode),
        _ => "whole GPUs".to_owned(),
    }
}

pub fn mig_manager_is_busy(node: &NodeFacts) -> bool {
    matches!(node.label(MIG_STATE), Some("pending" | "rebooting"))
}

/// Whether NVIDIA's software has asked every client to let go of the GPUs. Before GPU Operator
/// 26.7 there is no label for other clients, and only its own pods' labels show an upgrade.
pub fn clients_are_paused(node: &NodeFacts) -> bool {
    paused_for_upgrade(node).is_some()
        || (node.label("nvidia.com/gpu.deploy.client")).is_some_and(|it| it.starts_with("paused-"))
}

/// A label by which the driver manager has stopped a pod. It appends to a value that is not `true`.
pub fn paused_for_upgrade(node: &NodeFacts) -> Option<&str> {
    let is_paused = |(key, value): &(&String, &String)| {
        key.starts_with(DEPLOY) && value.contains("paused-for-driver-upgrade")
    };
    Some(node.labels.iter().find(is_paused)?.0)
}

/// The labels by which the MIG manager stopped NVIDIA's pods. When it fails it leaves them so.
pub fn paused_for_mig(node: &NodeFacts) -> Vec<String> {
    node.labels
        .iter()
        .filter(|(_, value)| *value == "paused-for-mig-change")
        .map(|(key, _)| key.clone())
        .filter(|key| key.starts_with(DEPLOY))
        .collect()
}
