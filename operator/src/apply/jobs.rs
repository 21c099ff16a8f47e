//! Preempting a Job, and letting it run again.
//!
//! The Job controller deletes a suspended Job's pods without counting them as failed or succeeded.

use k8s_openapi::api::batch::v1::Job;
use kube::{ResourceExt, api::Patch};
use schoolbell_crds::names::PREEMPTED_ANNOTATION;
use schoolbell_planner::{EvictionCause, JobId, PodId};
use serde_json::json;

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    events::{self, Note},
};

impl Executor {
    pub(super) async fn suspend(
        &self,
        id: &JobId,
        pods: &[PodId],
        cause: EvictionCause,
    ) -> Result<(), WriteError> {
        let jobs = self.writer.within::<Job>(&id.name.namespace);
        let job = api::send(jobs.get(&id.name.name)).await?;
        // Marking one that its owner has just suspended would have it resumed against their wish.
        let is_suspended = job.spec.as_ref().and_then(|spec| spec.suspend) == Some(true);
        let version = (job.resource_version())
            .filter(|_| !is_suspended && job.uid().as_ref() == Some(&id.uid))
            .ok_or(WriteError::Outdated)?;
        self.set_preempted(id, version, Some(cause)).await?;

        let message = format!(
            "Job {} was stopped, because {cause}. This is no failure: it runs again when its turn comes.",
            id.name.name
        );
        for about in [events::about_job(id)]
            .into_iter()
            .chain(pods.iter().map(events::about_pod))
        {
            events::mention(&self.writer, about, Note::warning("Preempted", &message)).await;
        }
        Ok(())
    }

    pub(super) async fn resume(&self, id: &JobId) -> Result<(), WriteError> {
        let job =
            (self.cache.jobs.get(&id.name.namespace, &id.name.name)).ok_or(WriteError::Outdated)?;
        self.set_preempted(id, job.version.to_string(), None)
            .await?;
        let message = format!("Job {} is back in line for its seats.", id.name.name);
        events::mention(
            &self.writer,
            events::about_job(id),
            Note::normal("Requeued", message),
        )
        .await;
        Ok(())
    }

    async fn set_preempted(
        &self,
        id: &JobId,
        version: String,
        cause: Option<EvictionCause>,
    ) -> Result<(), WriteError> {
        let patch = Patch::Merge(json!({
            "metadata": {
                "uid": id.uid,
                "resourceVersion": version,
                "annotations": {PREEMPTED_ANNOTATION: cause.map(EvictionCause::code)},
            },
            "spec": {"suspend": cause.is_some()},
        }));
        let jobs = self.writer.within::<Job>(&id.name.namespace);
        let written = api::send(jobs.patch(&id.name.name, &api::patching(), &patch)).await?;
        self.cache.jobs.wrote(written);
        Ok(())
    }
}
