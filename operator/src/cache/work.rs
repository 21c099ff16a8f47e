//! What a pod's labels, annotations and statuses say of its work.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ContainerState, Pod, PodSpec};
use kube::ResourceExt;
use schoolbell_crds::{names, scalars::Duration};
use schoolbell_planner::{Group, Tier, Work};
use sha2::{Digest, Sha256};

/// An annotation can be far longer than a line of the ledger should be.
const LONGEST_USER: usize = 253;
const DEFAULT_GRACE: i64 = 30;
/// Sums with a longer time would overflow.
const LONGEST_GRACE: i64 = 365 * 24 * 3600;

/// What depends on other objects, such as its budget, is left for [`crate::observe`].
pub(super) fn of(pod: &Pod, spec: &PodSpec) -> Work {
    let annotation = |key: &str| {
        pod.annotations()
            .get(key)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    };
    let group_size = annotation(names::GROUP_SIZE_ANNOTATION).and_then(|size| size.parse().ok());
    Work {
        user: annotation(names::USER_ANNOTATION)
            .or_else(|| annotation(names::HUB_USER_ANNOTATION))
            .unwrap_or_default()
            .chars()
            .take(LONGEST_USER)
            .collect::<String>()
            .into(),
        tier: match pod.labels().get(names::TIER_LABEL).map(String::as_str) {
            Some(names::INTERACTIVE_TIER) => Tier::Interactive,
            Some(names::SERVING_TIER) => Tier::Serving,
            None if pod.owner_references().is_empty() => Tier::Interactive,
            _ => Tier::Batch,
        },
        priority: spec.priority.unwrap_or(0),
        min_runtime: annotation(names::MIN_RUNTIME_ANNOTATION)
            .and_then(|text| Duration::from(text).read()),
        grace: SignedDuration::from_secs(
            spec.termination_grace_period_seconds
                .unwrap_or(DEFAULT_GRACE)
                .clamp(0, LONGEST_GRACE),
        ),
        group: pod
            .labels()
            .get(names::GROUP_LABEL)
            .zip(group_size)
            .map(|(name, size)| Group {
                name: name.as_str().into(),
                size,
            }),
        ..Work::default()
    }
}

/// The same for the pod that is made in its place, unless its template has been changed.
pub(super) fn origin(pod: &Pod, spec: &PodSpec) -> u64 {
    let owner = (pod.owner_references().iter()).find(|it| it.controller == Some(true));
    let mut hash = Sha256::new();
    hash.update(pod.namespace().unwrap_or_default());
    hash.update(owner.map_or_else(|| pod.name_any(), |it| it.uid.clone()));
    let images = spec.containers.iter().filter_map(|it| it.image.as_ref());
    images
        .chain(pod.labels().get("controller-revision-hash"))
        .for_each(|it| hash.update(it));
    hash.finalize()
        .first_chunk()
        .map_or(0, |it| u64::from_le_bytes(*it))
}

/// When the first container began to run. The kubelet drops the fraction of a second, so this takes
/// the next: no time is charged that was not used, and no contract is cut short.
pub(super) fn started(pod: &Pod) -> Option<Timestamp> {
    let status = pod.status.as_ref()?;
    let containers = status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .flatten();
    let began = |state: &ContainerState| {
        let running = state
            .running
            .as_ref()
            .and_then(|running| running.started_at.as_ref());
        // A container that could not be started has a start in 1970.
        Some(
            running
                .or_else(|| state.terminated.as_ref()?.started_at.as_ref())?
                .0,
        )
        .filter(|time| time.as_second() > 0)
    };
    let first = containers
        .flat_map(|container| container.state.iter().chain(&container.last_state))
        .filter_map(began)
        .min()?;
    first.checked_add(SignedDuration::from_secs(1)).ok()
}
