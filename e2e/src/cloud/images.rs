//! A node's images, and the registry that they come from.
//!
//! Every image exists, and a folder in its name says how it behaves: `missing/` is not found,
//! `private/` needs a pull secret, `small/` comes in a tenth of the time and `large/` in five times.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Api, ResourceExt};
use ring::digest::{SHA256, digest};
use serde_json::json;

use super::Pull;
use super::provider::{Provider, full_name};
use super::view::node_of;
use crate::cluster::hex;

#[derive(Default)]
pub(super) struct Images {
    present: Mutex<BTreeSet<String>>,
    /// A kubelet pulls one image at a time, first come first served.
    turn: tokio::sync::Mutex<()>,
}

impl Images {
    pub fn has(&self, image: &str) -> bool {
        self.present().contains(image)
    }

    /// The device plugin's image is asked for only once the driver's is there, so other pulls can come between.
    pub async fn pull_nvidias(&self, takes: Duration) {
        for _image in ["driver", "device plugin"] {
            let _turn = self.turn.lock().await;
            tokio::time::sleep(takes / 2).await;
        }
    }

    /// Brings an image to the pod's node, or fails with the container runtime's message.
    pub async fn pull(&self, provider: &Provider, pod: &Pod, image: &str) -> Result<(), String> {
        let _turn = self.turn.lock().await;
        let is = |kind| image.split('/').rev().skip(1).any(|folder| folder == kind);
        let failure = |cause| format!("failed to pull and unpack image \"{image}\": {cause}");
        if is("missing") {
            return Err(failure("failed to resolve reference: not found"));
        }
        if is("private") && !has_pull_secret(provider, pod).await {
            return Err(failure("pull access denied: 401 Unauthorized"));
        }
        if self.has(image) {
            return Ok(());
        }
        let started = Timestamp::now();
        let tenths = if is("small") || is("projecthami") {
            1
        } else if is("large") {
            50
        } else {
            10
        };
        tokio::time::sleep(provider.options.pull * tenths / 10).await;
        self.present().insert(image.into());
        let node = node_of(pod);
        provider.state().record.pulls.push(Pull {
            node: node.into(),
            image: image.into(),
            pod: full_name(pod),
            started,
            finished: Timestamp::now(),
        });
        let listed: Vec<_> = self
            .present()
            .iter()
            .map(|image| json!({"names": [id(image), image], "sizeBytes": 1 << 30}))
            .collect();
        let _ = provider.report(node, json!({"images": listed})).await;
        Ok(())
    }

    fn present(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.present.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a container's status gives as its `imageID`.
pub(super) fn id(image: &str) -> String {
    if image.contains('@') {
        return image.into();
    }
    let tag = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let repository = tag.map_or(image, |(repository, _)| repository);
    format!(
        "{repository}@sha256:{}",
        hex(digest(&SHA256, image.as_bytes()).as_ref())
    )
}

async fn has_pull_secret(provider: &Provider, pod: &Pod) -> bool {
    let namespace = pod.namespace().unwrap_or_default();
    let secrets = Api::<Secret>::namespaced(provider.client.clone(), &namespace);
    let named = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.image_pull_secrets.clone());
    for reference in named.unwrap_or_default() {
        let kind = secrets
            .get(&reference.name)
            .await
            .ok()
            .and_then(|secret| secret.type_);
        if kind.as_deref() == Some("kubernetes.io/dockerconfigjson") {
            return true;
        }
    }
    false
}
