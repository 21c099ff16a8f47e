//! The webhook for new GPU pods, Jobs and other owners. It gates and stamps them, and refuses what could never
//! run. The loop decides the rest.

pub mod certificate;
mod gpu;
mod ignored;
mod inherit;
mod knowledge;
mod memory_limit;
mod mps;
mod mutate;
mod notebook;
mod pinning;
mod terms;
mod tls;
mod user;
mod variables;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    routing::post,
};
use json_patch::Patch;
use k8s_openapi::api::{batch::v1::Job, core::v1::Pod};
use kube::core::{
    DynamicObject,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use schoolbell_crds::owners::OwnerKind;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

pub use knowledge::Knowledge;
pub use tls::listen;

use crate::metrics::Metrics;

/// The API server takes objects of up to 3 MiB.
const LARGEST_REVIEW: usize = 4 << 20;
const CANNOT_BE_SUSPENDED: &str = "if its GPUs are needed, this job's pods are deleted and it may fail. Set spec.shutdownAfterJobFinishes, so that it is suspended and runs again";

pub fn router(knowledge: Arc<Knowledge>, metrics: Metrics) -> Router {
    Router::new()
        .route("/admit", post(review))
        .layer(DefaultBodyLimit::max(LARGEST_REVIEW))
        .with_state((knowledge, metrics))
}

async fn review(
    State((knowledge, metrics)): State<(Arc<Knowledge>, Metrics)>,
    Json(review): Json<AdmissionReview<DynamicObject>>,
) -> Json<AdmissionReview<DynamicObject>> {
    // Only the conversion gives the request the review's kind, which the answer must repeat.
    let response = match review.try_into() {
        Ok(request) => {
            let allowed = AdmissionResponse::from(&request);
            admit(&request, &knowledge, allowed.clone())
                .await
                .unwrap_or_else(|why| allowed.deny(why))
        }
        Err(error) => AdmissionResponse::invalid(error),
    };
    metrics.reviewed(response.allowed);
    Json(response.into_review())
}

async fn admit(
    request: &AdmissionRequest<DynamicObject>,
    knowledge: &Knowledge,
    mut response: AdmissionResponse,
) -> anyhow::Result<AdmissionResponse> {
    let Some(object) = &request.object else {
        return Ok(response);
    };
    let namespace = request.namespace.as_deref().unwrap_or_default();
    let creator = request.user_info.username.as_deref().unwrap_or_default();
    let patch = if request.kind.kind == "Job" {
        edit(object, |job: &mut Job| {
            let mut warnings = terms::warnings(job);
            let template = &mut job.spec.get_or_insert_default().template;
            let pod = template.metadata.get_or_insert_default();
            user::stamp(pod, creator, None);
            let offer = knowledge.offer(namespace, pod).unwrap_or_default();
            warnings.extend(ignored::warnings(pod, false, offer.sections.as_deref()));
            response.warnings = Some(warnings);
            terms::check(pod, offer.longest_contract)?;
            pinning::check(template.spec.as_ref())?;
            memory_limit::check(template.spec.as_ref().filter(|_| offer.may_be_limited))?;
            Ok(mps::check(template.spec.as_ref().filter(|_| offer.mps))?)
        })
    } else if let Some(kind) = OwnerKind::named(&request.kind.kind) {
        if !kind.can_be_suspended(&object.data) {
            response.warnings = Some(vec![CANNOT_BE_SUSPENDED.to_owned()]);
        }
        edit(object, |owner: &mut DynamicObject| {
            user::stamp(&mut owner.metadata, creator, None);
            Ok(())
        })
    } else {
        // A person's own pod gets nothing by naming another's owner.
        let owners = if user::is_person(creator) {
            Vec::new()
        } else {
            knowledge.owners(namespace, &object.metadata).await?
        };
        let owner = knowledge
            .notebook_creator(namespace, &object.metadata)
            .await?;
        edit(object, |pod: &mut Pod| {
            inherit::from_owners(&mut pod.metadata, &owners);
            let offer = knowledge
                .offer(namespace, &pod.metadata)
                .unwrap_or_default();
            inherit::protect_step(&mut pod.metadata, offer.longest_contract);
            terms::check(&pod.metadata, offer.longest_contract)?;
            pinning::check(pod.spec.as_ref())?;
            mps::check(pod.spec.as_ref().filter(|_| offer.mps))?;
            let is_notebook = notebook::is_notebook(&pod.metadata);
            response.warnings = Some(ignored::warnings(
                &pod.metadata,
                is_notebook,
                offer.sections.as_deref(),
            ));
            user::stamp(&mut pod.metadata, creator, owner.as_deref());
            if let Some(spec) = pod.spec.as_mut().filter(|_| offer.may_be_limited) {
                memory_limit::check(Some(spec))?;
                memory_limit::add(spec, &knowledge.limiter_image);
            }
            Ok(mutate::prepare(pod, !offer.whole_gpus)?)
        })
    };
    Ok(response.with_patch(patch?)?)
}

/// The patch that does to `object` what `change` does to it as a `K`.
fn edit<K: Serialize + DeserializeOwned>(
    object: &DynamicObject,
    change: impl FnOnce(&mut K) -> anyhow::Result<()>,
) -> anyhow::Result<Patch> {
    let mut typed: K = serde_json::from_value(json!(object))?;
    let before = json!(typed);
    change(&mut typed)?;
    Ok(json_patch::diff(&before, &json!(typed)))
}
