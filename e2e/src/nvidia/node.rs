//! The Node object, as NVIDIA's pods read and label it.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::debug;

/// How long NVIDIA's software takes over one thing. A change of label sets off two or three.
pub const BEAT: Duration = Duration::from_millis(400);

/// One reader's view of the node's labels.
#[derive(Clone)]
pub struct NodeLabels {
    api: Api<Node>,
    name: String,
    /// Empty until the Node has been seen.
    labels: watch::Receiver<BTreeMap<String, String>>,
}

impl NodeLabels {
    /// The future keeps every clone current.
    pub fn follow(client: Client, name: &str) -> (Self, impl Future<Output = ()> + use<>) {
        let api = Api::<Node>::all(client);
        let (sender, labels) = watch::channel(BTreeMap::new());
        let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
        let nodes = watcher(api.clone(), config)
            .default_backoff()
            .applied_objects();
        let follow = async move {
            let mut nodes = pin!(nodes);
            while let Some(node) = nodes.next().await {
                if let Some(new) = node.ok().and_then(|node| node.metadata.labels) {
                    sender.send_if_modified(|old| std::mem::replace(old, new.clone()) != new);
                }
            }
        };
        (
            Self {
                api,
                name: name.to_owned(),
                labels,
            },
            follow,
        )
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.labels.borrow().get(key).cloned()
    }

    /// Waits until the Node exists and the label's value passes `test`, and returns that value.
    pub async fn until(
        &mut self,
        key: &str,
        test: impl Fn(Option<&str>) -> bool,
    ) -> Option<String> {
        let passes = |labels: &BTreeMap<String, String>| {
            !labels.is_empty() && test(labels.get(key).map(String::as_str))
        };
        let labels = self.labels.wait_for(passes).await;
        labels
            .expect("the watch outlives its readers")
            .get(key)
            .cloned()
    }

    pub async fn set(&self, labels: Value) {
        self.patch(json!({"metadata": {"labels": labels}})).await;
    }

    pub async fn node(&self) -> Node {
        insist(|| self.api.get(&self.name)).await
    }

    pub async fn patch(&self, changes: Value) {
        let patch = Patch::Merge(changes);
        insist(|| async {
            self.api
                .patch(&self.name, &PatchParams::default(), &patch)
                .await
        })
        .await;
    }

    /// Does the kubelet's part of a reboot, since only the GPU software here knows of reboots.
    pub async fn announce_boot(&self, reboots: u32) {
        if reboots == 0 {
            return;
        }

        let patch =
            Patch::Merge(json!({"status": {"nodeInfo": {"bootID": format!("reboot-{reboots}")}}}));
        insist(|| async {
            self.api
                .patch_status(&self.name, &PatchParams::default(), &patch)
                .await
        })
        .await;
    }
}

/// Tries until the API server says yes.
pub async fn insist<T, F: Future<Output = kube::Result<T>>>(request: impl Fn() -> F) -> T {
    loop {
        match request().await {
            Ok(answer) => return answer,
            Err(error) => debug!(%error, "NVIDIA's software will try again"),
        }
        sleep(BEAT).await;
    }
}
