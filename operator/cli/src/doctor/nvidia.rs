//! Whether NVIDIA's software, or the cloud's, is set up as the pools need.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{ConfigMap, PodSpec};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use schoolbell_crds::names::POOL_LABEL;
use schoolbell_planner::{Cut, to_labels};

use super::finding::{Finding, Findings, Verdict, some_of};
use super::site::{Group, Site};
use crate::cluster::{ReadError, list};

const CONFIG_MAP: &str = "schoolbell-device-plugin";
/// GPU Feature Discovery's copy of the plugin's setting.
const STRATEGY_LABEL: &str = "nvidia.com/mig.strategy";
const GKE_SHARING_LABEL: &str = "cloud.google.com/gke-gpu-sharing-strategy";
const SECURITY_LABEL: &str = "pod-security.kubernetes.io/enforce";

/// The `DaemonSets` of NVIDIA's device plugin, as its own chart and the GPU Operator name them.
async fn plugins(site: &Site) -> Result<Vec<DaemonSet>, ReadError> {
    let mut sets: Vec<DaemonSet> =
        list(&Api::all(site.client.clone()), &ListParams::default()).await?;
    sets.retain(|set| {
        let name = set.name_any();
        name.contains("nvidia-device-plugin")
            && !name.contains("-mps-")
            && !name.contains("discovery")
    });
    Ok(sets)
}

fn pod_of(set: &DaemonSet) -> Option<&PodSpec> {
    set.spec.as_ref()?.template.spec.as_ref()
}

fn full_name(object: &impl ResourceExt) -> String {
    let namespace = object.namespace().unwrap_or_default();
    format!("{namespace}/{}", object.name_any())
}

pub async fn plugin_config(site: &Site) -> Findings {
    let switched: Vec<_> = site.groups().filter(Group::is_switched).collect();
    if switched.is_empty() {
        return Ok(Vec::new());
    }
    let by_name = ListParams::default().fields(&format!("metadata.name={CONFIG_MAP}"));
    let maps: Vec<ConfigMap> = list(&Api::all(site.client.clone()), &by_name).await?;
    let plugins = plugins(site).await?;
    let mounts_ours = |set: &&DaemonSet| {
        let volumes = pod_of(set).and_then(|pod| pod.volumes.as_ref());
        (volumes.into_iter().flatten()).any(|it| {
            it.config_map
                .as_ref()
                .is_some_and(|it| it.name == CONFIG_MAP)
        })
    };

    let mut findings = Vec::new();
    // Another plugin may serve nodes outside the pools.
    let plugin = plugins.iter().find(mounts_ours).or(plugins.first());
    match plugin {
        Some(plugin) if !mounts_ours(&plugin) => findings.push(Finding::problem(
            format!("NVIDIA's device plugin {} does not read the ConfigMap {CONFIG_MAP}, so no GPU can be shared.", full_name(plugin)),
            format!("Give the GPU Operator devicePlugin.config.name={CONFIG_MAP} and devicePlugin.config.default=schoolbell-whole."),
        )),
        Some(_) => {}
        None => findings.push(Finding::new(
            Verdict::Unknown,
            "No DaemonSet is named like nvidia-device-plugin, so its settings were not checked.",
            "Install NVIDIA's GPU Operator; or where the cloud shares the GPUs, set each group's fixedProfile.",
        )),
    }

    let namespace = plugin.and_then(ResourceExt::namespace);
    let Some(map) = (maps.iter()).find(|map| namespace.is_none() || map.namespace() == namespace)
    else {
        let namespace = namespace.as_deref().unwrap_or("gpu-operator");
        findings.push(Finding::problem(
            format!("The ConfigMap {CONFIG_MAP} is missing from the device plugin's namespace."),
            format!("Run `helm upgrade` with --reset-then-reuse-values --set nvidia.namespace={namespace}."),
        ));
        return Ok(findings);
    };
    let wanted: BTreeSet<_> = (switched.iter().flat_map(Group::cuts).map(key_for)).collect();
    let is_there = |key: &String| map.data.as_ref().is_some_and(|it| it.contains_key(key));
    let missing: Vec<_> = wanted.into_iter().filter(|key| !is_there(key)).collect();
    if !missing.is_empty() {
        findings.push(Finding::problem(
            format!(
                "The ConfigMap {} lacks {}.",
                full_name(map),
                some_of(&missing)
            ),
            "Run `helm upgrade` on the release, which puts every key back.",
        ));
    }
    Ok(findings)
}

fn key_for(cut: &Cut) -> String {
    match cut {
        Cut::TimeSlice(seats) => format!("schoolbell-time-slice-{seats}"),
        Cut::Mps(seats) => format!("schoolbell-mps-{seats}"),
        Cut::Whole | Cut::Mig(_) => "schoolbell-whole".to_owned(),
    }
}

pub async fn mig_strategy(site: &Site) -> Findings {
    let plugins = plugins(site).await?;
    // The variable outranks the plugin's configuration, and is there before any node is.
    let variables: BTreeSet<_> = (plugins.iter().filter_map(pod_of))
        .flat_map(|pod| &pod.containers)
        .flat_map(|container| container.env.iter().flatten())
        .filter(|variable| variable.name == "MIG_STRATEGY")
        .filter_map(|variable| variable.value.as_ref().filter(|it| !it.is_empty()))
        .collect();
    let mut findings = Vec::new();
    for group in site.groups().filter(Group::is_switched) {
        let labels: BTreeSet<_> = (group.nodes.iter())
            .filter_map(|node| node.labels().get(STRATEGY_LABEL))
            .collect();
        let strategies = if labels.is_empty() {
            &variables
        } else {
            &labels
        };
        let harm = strategies.iter().find_map(|strategy| {
            let harm = group
                .cuts()
                .find_map(|cut| match (cut, strategy.as_str()) {
                    (Cut::Mig(_), "mixed" | "none") => {
                        Some("MIG slices are not offered as nvidia.com/gpu")
                    }
                    (Cut::Mps(_), "mixed") => Some("MPS does not start"),
                    _ => None,
                })?;
            Some(format!(
                "In {group} the MIG strategy is {strategy}, under which {harm}."
            ))
        });
        findings.extend(
            harm.map(|it| Finding::problem(it, "Give the GPU Operator mig.strategy=single; or where other nodes need mixed, leave it empty and label those nvidia.com/device-plugin.config=schoolbell-mixed.")),
        );
    }
    Ok(findings)
}

/// NVIDIA's own MPS needs no `hostIPC`. GKE's does.
pub fn host_ipc(site: &Site) -> Vec<Finding> {
    let mut findings = Vec::new();
    for group in site.groups() {
        let nodes = group.nodes.iter().map(|node| to_labels(node.labels()));
        let mut labels = nodes.chain([group.spec.selector.clone()]);
        if !labels.any(|it| it.get(GKE_SHARING_LABEL).is_some_and(|it| it == "mps")) {
            continue;
        }
        let strict: Vec<_> = (site.namespaces.iter())
            .filter(|it| {
                it.labels()
                    .get(POOL_LABEL)
                    .is_some_and(|it| *it == group.pool.name)
            })
            .filter(|it| (it.labels().get(SECURITY_LABEL)).is_some_and(|it| it != "privileged"))
            .map(ResourceExt::name_any)
            .collect();
        let cause = format!(
            "The MPS of GKE in {group} works only for pods with hostIPC, which Schoolbell never sets"
        );
        findings.push(if strict.is_empty() {
            Finding::new(
                Verdict::Warning,
                format!("{cause}."),
                "Set hostIPC: true in those pods, which lets each read the others' shared memory; or make the node pool with time-sharing.",
            )
        } else {
            Finding::problem(
                format!("{cause}, and which Pod Security forbids in namespace {}.", some_of(&strict)),
                "Make the node pool with time-sharing, and give its group a TimeSlice profile.",
            )
        });
    }
    findings
}
