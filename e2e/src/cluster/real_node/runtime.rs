//! The settings of containerd and the kubelet.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::network::{BRIDGE, CNI_PLUGINS, NODE_ADDRESS, POD_ADDRESSES};
use crate::cluster::sandbox::Sandbox;

pub(super) const SOCKET: &str = "/run/containerd/containerd.sock";

/// Writes `containerd.toml`. Like NVIDIA's runtime, its runtime `nvidia` adds NVML to a container.
pub(super) async fn configure_containerd(
    sandbox: &Sandbox,
    sandbox_image: &str,
    nvml: &Path,
) -> Result<()> {
    let dir = sandbox.dir();
    let usual = sandbox
        .output(sandbox.command("ctr").args(["oci", "spec"]), "")
        .await?;
    let mut spec: Value = serde_json::from_str(&usual)?;
    let mounts = spec["mounts"]
        .as_array_mut()
        .context("ctr gave no mounts")?;
    mounts.push(json!({
        "type": "bind",
        "source": nvml,
        "destination": "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1",
        "options": ["bind", "ro"],
    }));
    fs::write(dir.join("nvidia-spec.json"), spec.to_string())?;

    let addresses = json!({
        "type": "host-local",
        "subnet": POD_ADDRESSES,
        "gateway": NODE_ADDRESS,
        "routes": [{"dst": "0.0.0.0/0"}],
    });
    let network = json!({
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [{"type": "bridge", "bridge": BRIDGE, "ipam": addresses}],
    });
    fs::create_dir(dir.join("cni"))?;
    fs::write(dir.join("cni/pods.conflist"), network.to_string())?;

    // The plugin `opt` would make a folder on the host, and AppArmor would load a profile there.
    let settings = format!(
        r#"version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
disable_apparmor = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{CNI_PLUGINS}"
conf_dir = "{dir}/cni"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{dir}/nvidia-spec.json"
"#,
        dir = dir.display()
    );
    Ok(fs::write(dir.join("containerd.toml"), settings)?)
}

/// Writes `kubelet.json`.
pub(super) fn configure_kubelet(dir: &Path) -> Result<()> {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{SOCKET}"),
        // Only the API server shares its network.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // It refuses to start where it would otherwise change a setting of the host's kernel.
        "protectKernelDefaults": true,
        "makeIPTablesUtilChains": false,
        "failSwapOn": false,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "volumePluginDir": dir.join("volume-plugins"),
        "podLogsDir": dir.join("pods"),
        // The host's full disk is no reason to evict.
        "evictionHard": {"memory.available": "100Mi"},
        // A new count of seats is reported this soon, and not after ten seconds.
        "nodeStatusUpdateFrequency": "1s",
    });
    Ok(fs::write(dir.join("kubelet.json"), settings.to_string())?)
}
