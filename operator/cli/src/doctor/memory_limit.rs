//! Whether the library that limits GPU memory gets into pods, and holds them to their limits.

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use schoolbell_crds::GpuNode;
use schoolbell_crds::conditions::{self, SEATS_READY};
use schoolbell_crds::names::{GPU_MEMORY_LIMIT_ANNOTATION, LIMITER_CONTAINER, POOL_LABEL};

use super::finding::{Finding, Findings, Verdict, some_of};
use super::site::Site;
use crate::cluster::list;

const MEND_IMAGE: &str = "Set the chart's memoryLimit.image to an image of HAMi that every GPU node can pull from each course's namespace.";

pub async fn library(site: &Site) -> Findings {
    let mut profiles = site.pools.iter().flat_map(|it| &it.profiles);
    if profiles.all(|it| it.memory_limit.is_none()) {
        return Ok(Vec::new());
    }
    let (all, mut pods) = (ListParams::default(), Vec::<Pod>::new());
    for namespace in (site.namespaces.iter()).filter(|it| it.labels().contains_key(POOL_LABEL)) {
        let api = Api::namespaced(site.client.clone(), &namespace.name_any());
        pods.extend(list(&api, &all).await?);
    }
    let nodes: Vec<GpuNode> = list(&Api::all(site.client.clone()), &all).await?;
    let unwarmed = site.courses.iter().find_map(|it| {
        let condition = conditions::find(&it.status.as_ref()?.conditions, SEATS_READY)?;
        (condition.reason == "LimiterNotPulled").then_some(&condition.message)
    });
    let unwarmed = unwarmed.map(|it| Finding::problem(it, MEND_IMAGE));
    Ok(unwarmed.into_iter().chain(judge(&pods, &nodes)).collect())
}

fn judge(pods: &[Pod], nodes: &[GpuNode]) -> Vec<Finding> {
    let name = |it: &Pod| format!("{}/{}", it.namespace().unwrap_or_default(), it.name_any());
    let mut findings = Vec::new();
    if let Some((pod, cause)) = pods.iter().find_map(|it| Some((it, why_not_copied(it)?))) {
        let message = format!("Pod {} cannot get the library: {cause}", name(pod));
        findings.push(Finding::problem(message, MEND_IMAGE));
    }
    let reports = nodes
        .iter()
        .flat_map(|it| &it.status)
        .flat_map(|it| &it.pods);
    let unenforced: Vec<_> = reports.filter(|it| it.limit_not_enforced).collect();
    let limited =
        (pods.iter()).filter(|it| it.annotations().contains_key(GPU_MEMORY_LIMIT_ANNOTATION));
    let (with, without): (Vec<&Pod>, Vec<&Pod>) = limited.partition(|pod| {
        let mut inits = pod
            .spec
            .iter()
            .flat_map(|it| it.init_containers.iter().flatten());
        inits.any(|it| it.name == LIMITER_CONTAINER)
    });
    let past = (with.into_iter()).filter(|pod| {
        unenforced
            .iter()
            .any(|it| pod.metadata.uid.as_ref() == Some(&it.uid))
    });
    let [past, without] =
        [past.collect(), without].map(|it| it.into_iter().map(name).collect::<Vec<_>>());
    if !past.is_empty() {
        findings.push(Finding::problem(
            format!("The limit was not enforced on pod {}.", some_of(&past)),
            "The library needs an image with glibc, and a program that is linked dynamically and keeps its environment. Run `schoolbell-node-agent inspect` as root on the node to see which processes have it.",
        ));
    }
    if !without.is_empty() {
        let message = format!(
            "A pod that was made before its profile had a limit lacks the library: {}.",
            some_of(&without)
        );
        findings.push(Finding::new(
            Verdict::Warning,
            message,
            "Make each again. Until then, only the guard holds it to its seat.",
        ));
    }
    findings
}

fn why_not_copied(pod: &Pod) -> Option<String> {
    let mut inits = pod
        .status
        .as_ref()?
        .init_container_statuses
        .iter()
        .flatten();
    let status = inits.find(|it| it.name == LIMITER_CONTAINER && !it.ready)?;
    let lately = || status.state.iter().chain(&status.last_state);
    let failed = lately().find_map(|it| it.terminated.as_ref().filter(|it| it.exit_code != 0));
    let message = failed.map(|it| {
        it.message
            .clone()
            .unwrap_or_else(|| format!("exit status {}", it.exit_code))
    });
    message.or_else(|| {
        lately().find_map(|it| {
            it.waiting
                .as_ref()?
                .message
                .clone()
                .filter(|it| !it.is_empty())
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn said(inits: &Value, state: &Value) -> Vec<String> {
        let status = json!({"name": LIMITER_CONTAINER, "ready": false, "state": state, "image": "", "imageID": "", "restartCount": 0});
        let pod = json!({
            "metadata": {"name": "ada", "namespace": "art", "annotations": {GPU_MEMORY_LIMIT_ANNOTATION: "5120m"}},
            "spec": {"containers": [], "initContainers": inits},
            "status": {"initContainerStatuses": [status]},
        });
        let findings = judge(&[serde_json::from_value(pod).unwrap()], &[]);
        findings.into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn a_pod_that_did_not_get_the_library_is_named_with_the_cause() {
        let ours = json!([{"name": LIMITER_CONTAINER}]);
        let starting = json!({"waiting": {"reason": "PodInitializing"}});
        assert_eq!(said(&ours, &starting), [""; 0]);
        for state in [
            json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}}),
            json!({"terminated": {"exitCode": 1, "message": "not found"}}),
        ] {
            assert_eq!(
                said(&ours, &state),
                ["Pod art/ada cannot get the library: not found"]
            );
        }
        assert!(said(&json!([]), &starting)[0].contains("lacks the library"));
    }
}
