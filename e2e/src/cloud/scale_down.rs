//! Removes machines that nothing needs: mark, look again, drain, power off.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod, Taint};
use kube::api::{DeleteParams, EvictParams, ListParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::placement::taints;
use super::provider::{Provider, insist};
use super::resources::Resources;
use super::view::{has_ended, is_expendable};

const TO_BE_DELETED: &str = "ToBeDeletedByClusterAutoscaler";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

/// Time for the scheduler to see the taint, and for pods that it had already placed to arrive.
const DELAY_AFTER_TAINT: Duration = Duration::from_secs(1);
const DRAIN_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct ScaleDown {
    unneeded_since: HashMap<String, Instant>,
    removals: HashMap<String, JoinHandle<()>>,
}

impl ScaleDown {
    /// `is_spare` says whether a node is up, with no pending pod expected on it.
    pub fn scan(&mut self, provider: &Arc<Provider>, is_spare: impl Fn(&str) -> bool) {
        self.removals.retain(|_, removal| !removal.is_finished());
        let earlier = std::mem::take(&mut self.unneeded_since);
        let rented: Vec<_> = provider
            .state()
            .record
            .rented()
            .filter(|r| !r.fixed)
            .cloned()
            .collect();
        for name in rented.into_iter().map(|rental| rental.node) {
            let is_exempt = |node: Arc<Node>| {
                node.annotations()
                    .get(SCALE_DOWN_DISABLED)
                    .is_some_and(|value| value == "true")
            };
            if !is_spare(&name)
                || self.removals.contains_key(&name)
                || provider.view.node(&name).is_none_or(is_exempt)
                || provider
                    .view
                    .pods_on(&name)
                    .borrow()
                    .values()
                    .any(|pod| keeps_its_node(pod))
            {
                continue;
            }
            let since = earlier.get(&name).copied().unwrap_or_else(Instant::now);
            if since.elapsed() < provider.options.unneeded {
                self.unneeded_since.insert(name, since);
            } else {
                self.removals.insert(
                    name.clone(),
                    tokio::spawn(try_removal(provider.clone(), name)),
                );
            }
        }
    }
}

/// A pod that has a GPU, or no controller to make it again, stays unless it says otherwise.
fn keeps_its_node(pod: &Pod) -> bool {
    let is_replaceable = || {
        pod.owner_references()
            .iter()
            .any(|owner| owner.controller == Some(true))
            && Resources::requested(pod).gpus() == 0
    };
    let may_go = match pod.annotations().get(SAFE_TO_EVICT).map(String::as_str) {
        Some("true") => true,
        Some("false") => false,
        _ => is_replaceable(),
    };
    !(may_go || has_ended(pod) || is_expendable(pod) || is_of_daemon_set(pod))
}

fn is_of_daemon_set(pod: &Pod) -> bool {
    pod.owner_references()
        .iter()
        .any(|owner| owner.kind == "DaemonSet")
}

async fn try_removal(provider: Arc<Provider>, name: String) {
    if let Err(error) = remove(&provider, &name).await {
        tracing::debug!("{name} stays: {error:#}");
        let _ = mark(&provider, &name, false).await;
    }
}

async fn remove(provider: &Provider, name: &str) -> Result<()> {
    mark(provider, name, true).await?;
    sleep(DELAY_AFTER_TAINT).await;
    let on_node = ListParams::default().fields(&format!("spec.nodeName={name}"));
    let pods = Api::<Pod>::all(provider.client.clone())
        .list(&on_node)
        .await?
        .items;
    ensure!(
        !pods.iter().any(keeps_its_node),
        "a pod has come that keeps it"
    );

    let leaving: Vec<_> = pods
        .into_iter()
        .filter(|p| !has_ended(p) && !is_of_daemon_set(p))
        .collect();
    for pod in &leaving {
        match provider
            .pods_beside(pod)
            .evict(&pod.name_any(), &EvictParams::default())
            .await
        {
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            evicted => drop(evicted?),
        }
    }
    let mut bound = provider.view.pods_on(name);
    let drained = bound.wait_for(|pods| {
        !leaving
            .iter()
            .any(|pod| pods.contains_key(&pod.uid().unwrap_or_default()))
    });
    let _ = timeout(DRAIN_LIMIT, drained).await.map(drop);

    // From here a pod that names this node comes too late, as it would in a real cloud.
    provider.release(name);
    let (nodes, params) = (
        Api::<Node>::all(provider.client.clone()),
        DeleteParams::default(),
    );
    insist(|| nodes.delete(name, &params)).await?;
    Ok(())
}

/// Taints are one list with many writers, so the write is conditional on the read.
async fn mark(provider: &Provider, name: &str, for_deletion: bool) -> kube::Result<()> {
    let nodes = Api::<Node>::all(provider.client.clone());
    loop {
        let node = insist(|| nodes.get(name)).await?;
        let others = taints(&node)
            .iter()
            .filter(|taint| taint.key != TO_BE_DELETED)
            .cloned();
        let ours = for_deletion.then(|| Taint {
            key: TO_BE_DELETED.into(),
            value: Some(Timestamp::now().as_second().to_string()),
            effect: "NoSchedule".into(),
            time_added: None,
        });
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": node.resource_version()},
            "spec": {"taints": others.chain(ours).collect::<Vec<_>>()},
        }));
        match nodes.patch(name, &PatchParams::default(), &patch).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            patched => return patched.map(drop),
        }
    }
}
