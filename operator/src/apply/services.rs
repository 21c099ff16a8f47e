//! Scaling a course's service.

use k8s_openapi::api::apps::v1::Deployment;
use kube::api::Patch;
use schoolbell_planner::ObjectName;
use serde_json::json;

use super::executor::Executor;
use crate::api::{self, WriteError};

impl Executor {
    pub(super) async fn scale(&self, name: &ObjectName, replicas: u32) -> Result<(), WriteError> {
        let known = (self.cache.deployments.get(&name.namespace, &name.name))
            .ok_or(WriteError::Outdated)?;
        let patch =
            Patch::Merge(json!({"metadata": {"uid": known.uid}, "spec": {"replicas": replicas}}));
        let all = self.writer.within::<Deployment>(&name.namespace);
        let written = api::send(all.patch(&name.name, &api::patching(), &patch)).await?;
        self.cache.deployments.wrote(written);
        Ok(())
    }
}
