//! Writes to users' pods.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{EvictParams, Patch};
use schoolbell_crds::owners::OwnerKind;
use schoolbell_crds::{names, terms};
use schoolbell_planner::{Admission, EvictionCause, Hitch, Notice, PodId, Work};
use serde_json::{Value, json};

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    cache::{GpuPod, Owner},
    clock,
    events::{self, Note},
    observe::Seen,
    sessions,
};

const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

impl Executor {
    pub(super) async fn admit(&self, admission: &Admission, seen: &Seen) -> Result<(), WriteError> {
        self.patch_pod(&admission.pod, seating(admission, seen)?)
            .await?;
        if let Some(leave_by) = admission.leave_by {
            let message = format!(
                "A class may need this seat from {leave_by:.0}. If it does, this pod is warned first, and then stopped."
            );
            events::mention(
                &self.writer,
                events::about_pod(&admission.pod),
                Note::warning("SeatBorrowed", message),
            )
            .await;
        }
        Ok(())
    }

    /// Asks whether the API server would take this admission now, and changes nothing.
    pub(super) async fn try_out(
        &self,
        admission: &Admission,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        if !planned_on(&admission.pod, seen)?.gated {
            return Err(WriteError::Outdated);
        }
        let (name, patch) = (
            &admission.pod.name,
            Patch::Strategic(seating(admission, seen)?),
        );
        let pods = self.writer.within::<Pod>(&name.namespace);
        let trial = api::patching().dry_run();
        api::send(pods.patch(&name.name, &trial, &patch))
            .await
            .map(drop)
    }

    pub(super) async fn ungate(&self, id: &PodId, seen: &Seen) -> Result<(), WriteError> {
        self.patch_pod(id, without_gate(planned_on(id, seen)?))
            .await
    }

    pub(super) async fn notify(
        &self,
        id: &PodId,
        notice: Option<Notice>,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let note = match notice {
            Some(Notice { cause, evict_at }) => Note::warning(
                "EvictionWarning",
                format!(
                    "Pod {} will be stopped at {evict_at:.0}, because {}. {}",
                    id.name.name,
                    events::with_figures(cause, seen.use_of(id)),
                    cause.way_out()
                ),
            ),
            None => Note::normal(
                "WarningWithdrawn",
                "This pod is no longer going to be stopped.",
            ),
        };
        // The annotation starts the clock, so it is written only once the warning has gone out.
        events::publish(&self.writer, events::about_pod(id), note).await?;
        let message = notice.map(|Notice { cause, .. }| {
            format!(
                "This server is to be stopped, because {}. {}",
                events::with_figures(cause, seen.use_of(id)),
                cause.way_out()
            )
        });
        let annotations = json!({
            names::EVICT_MESSAGE_ANNOTATION: message,
            names::EVICT_AT_ANNOTATION: notice.map(|notice| format!("{:.3}", notice.evict_at)),
            names::EVICT_REASON_ANNOTATION: notice.map(|notice| notice.cause.code()),
        });
        self.patch_pod(
            id,
            json!({"metadata": {"uid": id.uid, "annotations": annotations}}),
        )
        .await
    }

    pub(super) async fn draw_on_grant(&self, id: &PodId, giver: &str) -> Result<(), WriteError> {
        let annotations = json!({names::GRANT_ANNOTATION: giver});
        self.patch_pod(
            id,
            json!({"metadata": {"uid": id.uid, "annotations": annotations}}),
        )
        .await
    }

    pub(super) async fn evict(
        &self,
        id: &PodId,
        cause: EvictionCause,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let pod = planned_on(id, seen)?;
        let mut version = Some(pod.version);
        // The Job controller counts a pod against backoffLimit only while that has its finalizer.
        if cause.is_false_start()
            && (pod.controller.as_ref()).is_some_and(|it| it.kind == OwnerKind::JOB)
        {
            let metadata = json!({"resourceVersion": pod.version.to_string(), "$deleteFromPrimitiveList/finalizers": [JOB_FINALIZER]});
            self.patch_pod(id, json!({"metadata": metadata})).await?;
            version = None;
        }
        if let (Owner::KubeflowNotebook(name), false) = (&pod.owner, cause.is_false_start()) {
            self.stop_notebook(&id.name.namespace, name).await?;
            version = None;
        }
        let mut options = api::deleting(&id.uid, version);
        if pod.work.grace > Work::LONGEST_GRACE {
            options.grace_period_seconds = Work::LONGEST_GRACE.as_secs().try_into().ok();
        }
        let pods = self.writer.within::<Pod>(&id.name.namespace);
        if cause.overrides_disruption_budget(seen.tier_of(id)) {
            api::send(pods.delete(&id.name.name, &options)).await?;
        } else {
            let eviction = EvictParams {
                delete_options: Some(options),
                post_options: api::post(),
            };
            api::send(pods.evict(&id.name.name, &eviction)).await?;
        }
        let hitch = pod.seat.as_ref().and_then(|it| it.hitch.as_deref());
        let cause = match hitch.filter(|_| cause.is_false_start()) {
            Some(Hitch::Rejected(words) | Hitch::CannotStart(words)) => {
                format!("{cause} ({words})")
            }
            None => events::with_figures(cause, seen.use_of(id)),
        };
        let note = Note::warning(
            names::EVICTED_EVENT,
            format!("Pod {} was stopped, because {cause}.", id.name.name),
        );
        events::mention(&self.writer, events::about_pod(id), note).await;
        Ok(())
    }

    /// Its StatefulSet would otherwise make the pod again, to wait for a seat with nobody there.
    async fn stop_notebook(&self, namespace: &str, name: &str) -> Result<(), WriteError> {
        let notebooks = self
            .writer
            .of_kind(namespace, &sessions::kubeflow_notebooks());
        let annotations = json!({sessions::KUBEFLOW_STOPPED: format!("{:.0}", clock::now())});
        let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
        match api::send(notebooks.patch(name, &api::patching(), &patch)).await {
            // There is no such Notebook.
            Ok(_) | Err(WriteError::Outdated) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn patch_pod(&self, id: &PodId, patch: Value) -> Result<(), WriteError> {
        let pods = self.writer.within::<Pod>(&id.name.namespace);
        self.cache.pods.wrote(
            api::send(pods.patch(&id.name.name, &api::patching(), &Patch::Strategic(patch)))
                .await?,
        );
        Ok(())
    }
}

fn planned_on<'a>(id: &PodId, seen: &'a Seen) -> Result<&'a GpuPod, WriteError> {
    seen.pod(id)
        .and_then(|pod| pod.gpu())
        .ok_or(WriteError::Outdated)
}

fn seating(admission: &Admission, seen: &Seen) -> Result<Value, WriteError> {
    let pod = planned_on(&admission.pod, seen)?;
    let hostname = seen
        .nodes
        .named(&admission.node)
        .and_then(|node| node.labels.get(names::HOSTNAME_LABEL))
        .unwrap_or(&admission.node);
    let mut tolerations = seen.pools.tolerations(&admission.pool, &admission.group);
    tolerations.retain(|toleration| !pod.tolerations.contains(toleration));
    let limit = (admission.gpu_memory_bytes).filter(|_| admission.is_memory_limited);
    let mut patch = without_gate(pod);
    patch["spec"]["nodeSelector"] = json!({names::HOSTNAME_LABEL: hostname});
    patch["spec"]["tolerations"] = json!([pod.tolerations.clone(), tolerations].concat());
    patch["metadata"]["annotations"] = json!({
        names::NODE_ANNOTATION: admission.node,
        names::TERMS_ANNOTATION: terms::write(admission, pod.course.as_deref(), pod.section.as_deref()),
        names::SEATED_AT_ANNOTATION: format!("{:.3}", admission.at),
        names::GPU_MEMORY_ANNOTATION: admission.gpu_memory_bytes.map(|bytes| (bytes >> 20).to_string()),
        names::GPU_MEMORY_LIMIT_ANNOTATION: limit.map(|bytes| format!("{}m", bytes >> 20)),
        names::LEAVE_BY_ANNOTATION: admission.leave_by.map(|time| format!("{time:.3}")),
        names::PLACE_ANNOTATION: null,
    });
    Ok(patch)
}

fn without_gate(pod: &GpuPod) -> Value {
    json!({
        "metadata": {"resourceVersion": pod.version.to_string()},
        "spec": {"schedulingGates": [{"name": names::SEAT_GATE, "$patch": "delete"}]},
    })
}
