//! Notebooks that ask for a GPU.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use schoolbell_crds::names::SEATED_CONDITION;
use serde_json::{Value, json};

use super::{Handle, merged};
use crate::Cluster;
use crate::cloud::{GPU, Run, phase_of};

/// The image of every course and student, unless they say otherwise.
pub const LAB_IMAGE: &str = "registry.example/labs/vision:2027";

pub type Student<'a> = Handle<'a, Pod>;

/// A notebook with one GPU and [`LAB_IMAGE`], with `changes` merged over it.
pub fn gpu_pod(name: &str, changes: &Value) -> Value {
    let notebook =
        json!({"name": "notebook", "image": LAB_IMAGE, "resources": {"limits": {GPU: "1"}}});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [notebook], "restartPolicy": "OnFailure"},
    });
    merged(pod, changes)
}

impl<'a> Student<'a> {
    /// A [`gpu_pod`] that belongs to no course, unless `changes` say so.
    pub async fn create(
        cluster: &'a Cluster,
        namespace: &str,
        name: &str,
        changes: Value,
    ) -> Result<Self> {
        Self::make(
            cluster,
            Api::namespaced(cluster.client(), namespace),
            gpu_pod(name, &changes),
        )
        .await
    }

    /// As the cloud's record has it.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace(), self.name)
    }

    /// Waits until it runs, and returns the cloud's record of where and since when.
    pub async fn running(&self) -> Result<Run> {
        self.when("a start", |pod| (phase_of(pod) == "Running").then_some(()))
            .await?;
        let record = self.cluster.cloud().record();
        record
            .run(&self.full_name())
            .cloned()
            .context("the cloud has no record of it")
    }

    /// Waits until it is told that it has no seat for this reason, and returns the message.
    pub async fn waiting(&self, reason: &str) -> Result<String> {
        self.condition(SEATED_CONDITION, reason).await
    }

    pub async fn is_gated(&self) -> Result<bool> {
        let gates = self
            .get()
            .await?
            .spec
            .and_then(|spec| spec.scheduling_gates);
        Ok(gates.is_some_and(|gates| !gates.is_empty()))
    }
}
