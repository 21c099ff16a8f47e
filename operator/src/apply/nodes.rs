//! Writes to nodes and their records.

use k8s_openapi::{api::core::v1::Node, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{ResourceExt, api::Patch, core::DeserializeGuard};
use schoolbell_crds::{GpuNode, gpu_node::GpuNodeSpec, names::PROFILE_LABEL};
use schoolbell_planner::{
    NodeRecord, ObjectName, SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL, defer_upgrade,
};
use serde_json::json;

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    observe::Seen,
};

impl Executor {
    pub(super) async fn record(
        &self,
        name: &str,
        record: &NodeRecord,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let node = seen.nodes.named(name).ok_or(WriteError::Outdated)?;
        let gpu_nodes = self.writer.cluster::<GpuNode>();
        let spec = GpuNodeSpec::from_record(record);
        let written = if let Some(known) = seen
            .gpu_nodes
            .named(name)
            .filter(|known| node.is_described_by(known))
        {
            // Not the resource version, which the agent's reports move all the time.
            let unchanged = [
                ("uid", json!(known.metadata.uid)),
                ("generation", json!(known.metadata.generation)),
            ];
            api::send(gpu_nodes.patch(
                name,
                &api::patching(),
                &api::replacing("spec", json!(spec), &unchanged),
            ))
            .await?
        } else {
            let mut new = GpuNode::new(name, spec);
            new.owner_references_mut().push(OwnerReference {
                api_version: "v1".into(),
                kind: "Node".into(),
                name: name.into(),
                uid: node.uid.clone(),
                ..OwnerReference::default()
            });
            api::send(gpu_nodes.create(&api::post(), &new)).await?
        };
        self.cache.gpu_nodes.wrote(DeserializeGuard(Ok(written)));
        Ok(())
    }

    pub(super) async fn label(
        &self,
        name: &str,
        profile: Option<&str>,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let node = seen.nodes.named(name).ok_or(WriteError::Outdated)?;
        let patch = Patch::Merge(
            json!({"metadata": {"uid": node.uid, "labels": {PROFILE_LABEL: profile}}}),
        );
        self.cache.nodes.wrote(
            api::send(
                self.writer
                    .cluster::<Node>()
                    .patch(name, &api::patching(), &patch),
            )
            .await?,
        );
        Ok(())
    }

    pub(super) async fn defer_upgrade(
        &self,
        name: &str,
        deferred: bool,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let node = seen.nodes.named(name).ok_or(WriteError::Outdated)?;
        let mut labels = node.labels.clone();
        defer_upgrade(&mut labels, deferred);
        if labels == node.labels {
            return Ok(());
        }
        let keys = [SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL];
        let patch = api::relabelling(&node.uid, &keys, &node.labels, &labels);
        let nodes = self.writer.cluster::<Node>();
        let written = api::send(nodes.patch(name, &api::patching(), &patch)).await?;
        self.cache.nodes.wrote(written);
        Ok(())
    }

    pub(super) async fn forget(&self, name: &str, seen: &Seen) -> Result<(), WriteError> {
        self.defer_upgrade(name, false, seen).await?;
        self.label(name, None, seen).await?;
        if let Some(uid) = seen.gpu_nodes.named(name).and_then(ResourceExt::uid) {
            api::send(
                self.writer
                    .cluster::<GpuNode>()
                    .delete(name, &api::deleting(&uid, None)),
            )
            .await?;
            self.cache
                .gpu_nodes
                .deleted(&ObjectName::new("", name), &uid);
        }
        Ok(())
    }
}
