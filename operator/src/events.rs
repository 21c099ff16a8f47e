//! Kubernetes events.

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use schoolbell_crds::gpu_node::PodUse;
use schoolbell_crds::owners::OwnerKind;
use schoolbell_planner::{EvictionCause, JobId, PodId};

use crate::api::{self, WriteError, Writer};
use crate::clock;

#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

impl Note {
    pub fn normal(reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            warning: false,
            reason,
            message: message.into(),
        }
    }

    pub fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            warning: true,
            ..Self::normal(reason, message)
        }
    }
}

/// The cause, with the figures behind it where there are any.
pub fn with_figures(cause: EvictionCause, used: Option<&PodUse>) -> String {
    let memory = used.and_then(|used| used.peak_memory_mib.zip(used.seat_memory_mib));
    match memory.filter(|_| cause == EvictionCause::OverMemory) {
        Some((peak, seat)) => {
            let card = used
                .filter(|it| it.crowding)
                .map_or("", |_| ", and the GPU is nearly full");
            format!("{cause} ({peak} MiB at the peak, on a seat of {seat} MiB){card}")
        }
        None => cause.to_string(),
    }
}

pub fn about_pod(pod: &PodId) -> ObjectReference {
    ObjectReference {
        api_version: Some("v1".into()),
        kind: Some("Pod".into()),
        namespace: Some(pod.name.namespace.to_string()),
        name: Some(pod.name.name.to_string()),
        uid: Some(pod.uid.to_string()),
        ..ObjectReference::default()
    }
}

pub fn about_owner(kind: &OwnerKind, job: &JobId) -> ObjectReference {
    ObjectReference {
        api_version: Some(kind.resource().api_version),
        kind: Some(kind.kind.into()),
        ..about_pod(job)
    }
}

/// Always a new event, and always with a timestamp: JupyterHub's spawn page does not show repeats
/// that are folded into a series, and one event with no time breaks it for everyone.
pub async fn publish(
    writer: &Writer,
    about: ObjectReference,
    note: Note,
) -> Result<(), WriteError> {
    let now = Some(Time(clock::now()));
    let namespace = about.namespace.clone().unwrap_or_else(|| "default".into());
    let event = Event {
        metadata: ObjectMeta {
            generate_name: Some("schoolbell-".into()),
            ..ObjectMeta::default()
        },
        involved_object: about,
        type_: Some(if note.warning { "Warning" } else { "Normal" }.into()),
        reason: Some(note.reason.into()),
        message: Some(note.message),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        source: Some(EventSource {
            component: Some("schoolbell".into()),
            host: None,
        }),
        reporting_component: Some("schoolbell.dev/operator".into()),
        ..Event::default()
    };
    api::send(writer.within(&namespace).create(&api::post(), &event))
        .await
        .map(drop)
}

/// For news that is also in a status, and so is not worth a second attempt.
pub async fn mention(writer: &Writer, about: ObjectReference, note: Note) {
    let reason = note.reason;
    if let Err(error) = publish(writer, about, note).await {
        tracing::warn!(reason, %error, "cannot publish an event");
    }
}
