//! What a pod takes from its owners. A TrainJob has no template in which to say it.

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schoolbell_crds::names::{
    BUDGET_LABEL, COURSE_LABEL, MIN_RUNTIME_ANNOTATION, PROFILE_LABEL, USER_ANNOTATION,
};

const ARGO_WORKFLOW_LABEL: &str = "workflows.argoproj.io/workflow";

/// `owners` are the nearest first. Their user outranks the pod's, as no policy reads their templates.
pub fn from_owners(pod: &mut ObjectMeta, owners: &[ObjectMeta]) {
    let annotation = |key| {
        owners
            .iter()
            .find_map(|it| it.annotations.as_ref()?.get(key))
            .cloned()
    };
    if let Some(user) = annotation(USER_ANNOTATION) {
        pod.annotations
            .get_or_insert_default()
            .insert(USER_ANNOTATION.into(), user);
    }
    if let Some(contract) = annotation(MIN_RUNTIME_ANNOTATION) {
        set_contract(pod, contract);
    }
    for key in [BUDGET_LABEL, COURSE_LABEL, PROFILE_LABEL] {
        if let Some(value) = owners.iter().find_map(|it| it.labels.as_ref()?.get(key)) {
            (pod.labels.get_or_insert_default().entry(key.into())).or_insert_with(|| value.clone());
        }
    }
}

/// Argo fails a workflow whose step is deleted, so a step that states no contract gets the longest.
pub fn protect_step(pod: &mut ObjectMeta, longest: Option<SignedDuration>) {
    let is_step = (pod.labels.as_ref()).is_some_and(|it| it.contains_key(ARGO_WORKFLOW_LABEL));
    if let Some(longest) = longest.filter(|_| is_step) {
        set_contract(pod, format!("{}s", longest.as_secs()));
    }
}

fn set_contract(pod: &mut ObjectMeta, contract: String) {
    let annotations = pod.annotations.get_or_insert_default();
    annotations
        .entry(MIN_RUNTIME_ANNOTATION.into())
        .or_insert(contract);
}
