//! Preempting a Job or another top owner, and letting it run again.
//!
//! Its controller deletes a suspended one's pods without counting them as failed or succeeded.

use kube::{ResourceExt, api::Patch};
use schoolbell_crds::owners::{OwnerKind, Role};
use schoolbell_planner::{EvictionCause, JobId, Name, PodId};
use serde_json::json;

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    events::{self, Note},
    observe::Seen,
};

impl Executor {
    pub(super) async fn suspend(
        &self,
        id: &JobId,
        pods: &[PodId],
        cause: EvictionCause,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let kind = seen.owners.get(id).map_or(OwnerKind::JOB, |it| it.kind);
        let all = self.writer.of_kind(&id.name.namespace, &kind.resource());
        let owner = api::send(all.get(&id.name.name)).await?;
        // Marking one that its owner has just suspended would have it resumed against their wish.
        let version = (owner.resource_version())
            .filter(|_| !kind.is_suspended(&owner.data) && owner.uid().as_deref() == Some(&id.uid))
            .ok_or(WriteError::Outdated)?;
        self.set_preempted((kind, id), version, Some(cause)).await?;

        let (kind, id) = as_submitted(id, seen);
        let message = format!(
            "{} {} was stopped, because {cause}. This is no failure: it runs again when its turn comes.",
            kind.kind, id.name.name
        );
        for about in [events::about_owner(kind, &id)]
            .into_iter()
            .chain(pods.iter().map(events::about_pod))
        {
            events::mention(&self.writer, about, Note::warning("Preempted", &message)).await;
        }
        Ok(())
    }

    pub(super) async fn resume(&self, id: &JobId, seen: &Seen) -> Result<(), WriteError> {
        let owner = seen.owners.get(id).ok_or(WriteError::Outdated)?;
        let version = owner
            .preempted
            .as_ref()
            .ok_or(WriteError::Outdated)?
            .version;
        self.set_preempted((owner.kind, id), version.to_string(), None)
            .await?;
        let (kind, id) = as_submitted(id, seen);
        let message = format!(
            "{} {} is back in line for its seats.",
            kind.kind, id.name.name
        );
        let note = Note::normal("Requeued", message);
        events::mention(&self.writer, events::about_owner(kind, &id), note).await;
        Ok(())
    }

    async fn set_preempted(
        &self,
        (kind, id): (&OwnerKind, &JobId),
        version: String,
        cause: Option<EvictionCause>,
    ) -> Result<(), WriteError> {
        let mut patch = kind.patch(cause.map(EvictionCause::code));
        patch["metadata"]["uid"] = json!(id.uid);
        patch["metadata"]["resourceVersion"] = json!(version);
        let all = self.writer.of_kind(&id.name.namespace, &kind.resource());
        let written =
            api::send(all.patch(&id.name.name, &api::patching(), &Patch::Merge(patch))).await?;
        if let Some((_, store)) = self.cache.owners.iter().find(|it| it.0 == kind) {
            store.wrote(written);
        }
        Ok(())
    }
}

/// People look for events on what they made, and not on Kueue's Workload.
fn as_submitted(id: &JobId, seen: &Seen) -> (&'static OwnerKind, JobId) {
    let owner = seen.owners.get(id);
    let mut id = id.clone();
    match owner
        .filter(|it| it.kind.role == Role::Admission)
        .and_then(|it| it.controller.as_ref())
    {
        Some(top) => {
            (id.name.name, id.uid) = (Name::from(&top.name), Name::from(&top.uid));
            (top.kind, id)
        }
        None => (owner.map_or(OwnerKind::JOB, |it| it.kind), id),
    }
}
