//! Checks the terms that a pod, or a Job's template, asks for.

use jiff::SignedDuration;
use k8s_openapi::{api::batch::v1::Job, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use schoolbell_crds::{names, scalars::Duration};

const LARGEST_GROUP: u32 = 5000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "the label schoolbell.dev/tier cannot be {0:?}. Set it to interactive, serving or batch, or leave it out"
    )]
    UnknownTier(String),
    #[error(
        "the annotation schoolbell.dev/min-runtime cannot be {0:?}. Give a duration in whole units, such as 90s, 30m or 1h30m, or \"0\" for spare seats only"
    )]
    UnreadableContract(String),
    #[error(
        "the annotation schoolbell.dev/min-runtime asks for {asked:#}, and the pool's fairShare.maxMinRuntime is {longest:#}. Ask for that or less: the pod runs on after it, until other work needs its seat"
    )]
    ContractTooLong {
        asked: SignedDuration,
        longest: SignedDuration,
    },
    #[error(
        "the annotation schoolbell.dev/group-size cannot be {0:?}. Give the number of pods in the group, from 1 to {LARGEST_GROUP}"
    )]
    UnreadableGroupSize(String),
    #[error(
        "the label schoolbell.dev/group needs the annotation schoolbell.dev/group-size. Set that to the number of pods that start together"
    )]
    GroupWithoutSize,
    #[error(
        "the annotation schoolbell.dev/group-size needs the label schoolbell.dev/group. Set that to one name on all the pods that start together"
    )]
    SizeWithoutGroup,
}

fn label<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    Some(object.labels.as_ref()?.get(key)?.as_str())
}

fn annotation<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    Some(object.annotations.as_ref()?.get(key)?.trim())
}

pub fn check(pod: &ObjectMeta, longest: Option<SignedDuration>) -> Result<(), Refusal> {
    match label(pod, names::TIER_LABEL) {
        None | Some(names::INTERACTIVE_TIER | names::SERVING_TIER | names::BATCH_TIER) => {}
        Some(other) => return Err(Refusal::UnknownTier(other.into())),
    }
    if let Some(text) = annotation(pod, names::MIN_RUNTIME_ANNOTATION) {
        let asked = (Duration::from(text).read())
            .ok_or_else(|| Refusal::UnreadableContract(text.into()))?;
        if let Some(longest) = longest.filter(|longest| asked > *longest) {
            return Err(Refusal::ContractTooLong { asked, longest });
        }
    }
    let group = label(pod, names::GROUP_LABEL).filter(|name| !name.is_empty());
    match (group, annotation(pod, names::GROUP_SIZE_ANNOTATION)) {
        (None, None) => Ok(()),
        (Some(_), None) => Err(Refusal::GroupWithoutSize),
        (None, Some(_)) => Err(Refusal::SizeWithoutGroup),
        (Some(_), Some(size)) => match size.parse() {
            Ok(1..=LARGEST_GROUP) => Ok(()),
            _ => Err(Refusal::UnreadableGroupSize(size.into())),
        },
    }
}

/// What is allowed, and seldom does what its author meant.
pub fn warnings(job: &Job) -> Vec<String> {
    let Some(spec) = &job.spec else {
        return Vec::new();
    };
    let template = spec.template.metadata.clone().unwrap_or_default();
    let labels = [
        names::COURSE_LABEL,
        names::BUDGET_LABEL,
        names::PROFILE_LABEL,
        names::TIER_LABEL,
        names::GROUP_LABEL,
    ]
    .into_iter()
    .filter(|key| label(&job.metadata, key).is_some() && label(&template, key).is_none());
    let annotations = [names::MIN_RUNTIME_ANNOTATION, names::GROUP_SIZE_ANNOTATION]
        .into_iter()
        .filter(|key| {
            annotation(&job.metadata, key).is_some() && annotation(&template, key).is_none()
        });
    let misplaced = labels.chain(annotations).map(|key| {
        format!("{key} has no effect on the Job itself. Move it to spec.template.metadata")
    });
    let deadline = spec.active_deadline_seconds.map(|_| {
        "spec.activeDeadlineSeconds also counts the wait for a seat, so the Job may fail before it starts. To limit only its running time, move that field to spec.template.spec".to_owned()
    });
    deadline.into_iter().chain(misplaced).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn contract(text: &str, longest_hours: Option<i64>) -> Result<(), Refusal> {
        let pod = json!({"annotations": {names::MIN_RUNTIME_ANNOTATION: text}});
        check(
            &serde_json::from_value(pod).unwrap(),
            longest_hours.map(SignedDuration::from_hours),
        )
    }

    #[test]
    fn a_contract_may_be_as_long_as_the_pool_allows_and_no_longer() {
        for text in ["0", "8h", "480m", " 90s "] {
            assert_eq!(contract(text, Some(8)), Ok(()));
        }
        assert_eq!(contract("9d", None), Ok(()));
        let refusal = contract("8h1s", Some(8)).unwrap_err().to_string();
        assert!(
            refusal.contains("8h 1s, and the pool's fairShare.maxMinRuntime is 8h."),
            "{refusal}"
        );
        for text in ["", "30", "-5m", "1.5h", "an hour"] {
            assert_eq!(
                contract(text, None),
                Err(Refusal::UnreadableContract(text.into()))
            );
        }
    }
}
