//! NVIDIA's config manager: turns the node's label into the plugin's configuration.

use anyhow::{Context, bail, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde::Deserialize;
use tokio::sync::watch;

use super::hardware::{Machine, Sharing};
use super::node::{NodeLabels, insist};

pub const CONFIG_LABEL: &str = "nvidia.com/device-plugin.config";
/// Where the local cluster's chart puts the ConfigMap.
pub const NAMESPACE: &str = "schoolbell-system";
pub const CONFIG_MAP: &str = "schoolbell-device-plugin";

/// The configuration in force, or `None` before there is a good one.
pub type ActiveConfig = watch::Receiver<Option<Sharing>>;

/// Nothing is written back. On a key that is missing the sidecar crashes, and the old one stays.
pub fn run(
    machine: &Machine,
    client: Client,
    mut labels: NodeLabels,
) -> (ActiveConfig, impl Future<Output = ()>) {
    let (sender, config) = watch::channel(None);
    let api = Api::<ConfigMap>::namespaced(client, NAMESPACE);
    let sidecar = async move {
        let mut key = labels.until(CONFIG_LABEL, |_| true).await;
        loop {
            match load(&api, key.as_deref()).await {
                Ok(sharing) => _ = sender.send_replace(Some(sharing)),
                Err(error) => machine
                    .state()
                    .note_harm(format!("the device plugin crashed: {error:#}")),
            }
            let old = key;
            key = labels
                .until(CONFIG_LABEL, |new| new != old.as_deref())
                .await;
        }
    };
    (config, sidecar)
}

pub async fn load(api: &Api<ConfigMap>, key: Option<&str>) -> anyhow::Result<Sharing> {
    let Some(key) = key else {
        return Ok(Sharing::None);
    };
    let files = insist(|| api.get_opt(CONFIG_MAP))
        .await
        .and_then(|map| map.data)
        .unwrap_or_default();
    parse(
        files
            .get(key)
            .with_context(|| format!("config {key} does not exist"))?,
    )
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: String,
    #[serde(default)]
    flags: Flags,
    #[serde(default)]
    sharing: Kinds,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Flags {
    mig_strategy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kinds {
    time_slicing: Option<Kind>,
    mps: Option<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kind {
    #[serde(default)]
    rename_by_default: bool,
    #[serde(default, rename = "failRequestsGreaterThanOne")]
    _fail_requests_greater_than_one: bool,
    resources: Vec<Replicated>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replicated {
    name: String,
    replicas: u32,
}

/// Refuses what the plugin refuses, and also what would make it serve another resource name.
fn parse(text: &str) -> anyhow::Result<Sharing> {
    let file: File = serde_saphyr::from_str(text)?;
    ensure!(file.version == "v1", "unknown version {}", file.version);
    ensure!(
        file.flags.mig_strategy.is_none_or(|name| name == "single"),
        "only the MIG strategy single is emulated"
    );
    let replicas = |kind: Kind| match &kind.resources[..] {
        [
            Replicated {
                name,
                replicas: replicas @ 2..,
            },
        ] if name == "nvidia.com/gpu" && !kind.rename_by_default => Ok(*replicas),
        _ => bail!("nvidia.com/gpu must be shared under its own name, by 2 or more"),
    };
    Ok(match (file.sharing.mps, file.sharing.time_slicing) {
        (Some(mps), _) => Sharing::Mps(replicas(mps)?),
        (None, Some(time_slicing)) => Sharing::TimeSlicing(replicas(time_slicing)?),
        (None, None) => Sharing::None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sliced(replicas: u32) -> String {
        format!(
            "{{version: v1, sharing: {{timeSlicing: {{resources: [{{name: nvidia.com/gpu, replicas: {replicas}}}]}}}}}}"
        )
    }

    #[test]
    fn sharing_by_one_is_a_parse_error() {
        assert_eq!(parse(&sliced(2)).unwrap(), Sharing::TimeSlicing(2));
        assert!(parse(&sliced(1)).is_err());
    }
}
