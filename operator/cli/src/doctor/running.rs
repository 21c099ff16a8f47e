//! Whether the operator runs and answers.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::batch::v1::Job;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use schoolbell_crds::names::{GPU_RESOURCE, OBSERVED_LABEL, POOL_LABEL};
use serde_json::json;

use super::finding::{Finding, Findings, Verdict};
use super::site::Site;
use crate::cluster::find;
use crate::install::{self, OPERATOR, POD_POLICIES, WEBHOOK};

const RESTORE: &str = "Run `helm upgrade` on the release, which makes it again.";
/// Several times the Lease's duration, as this machine's clock may differ from the leader's.
const SILENCE: SignedDuration = SignedDuration::from_mins(1);

pub async fn operator(site: &Site) -> Findings {
    let Some(namespace) = install::namespace(&site.client).await? else {
        let message = "The chart is not installed: only its CRDs are here.";
        return Ok(vec![Finding::problem(message, "Run `helm install`.")]);
    };
    let lease = install::lease(&site.client, &namespace).await?;
    let message = match lease.and_then(|lease| lease.renew_time) {
        Some(time) if Timestamp::now().duration_since(time.0) < SILENCE => return Ok(Vec::new()),
        Some(time) => format!("No operator has led since {:.0}.", time.0),
        None => "No operator leads.".to_owned(),
    };
    let fix = format!(
        "See why with `kubectl describe -n {namespace} deployment/{OPERATOR}` and `kubectl logs`. After a release, run `helm upgrade`."
    );
    Ok(vec![Finding::problem(message, fix)])
}

pub async fn webhook(site: &Site) -> Findings {
    if install::namespace(&site.client).await?.is_none() {
        let message = "It comes with the chart.";
        return Ok(vec![Finding::without_fix(Verdict::Unknown, message)]);
    }
    let mut findings = Vec::new();
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(site.client.clone());
    for name in POD_POLICIES {
        if find(&bindings, name).await?.is_none() {
            let message = format!("The ValidatingAdmissionPolicyBinding {name} is missing.");
            findings.push(Finding::problem(message, RESTORE));
        }
    }
    let webhooks = Api::<MutatingWebhookConfiguration>::all(site.client.clone());
    findings.extend(match find(&webhooks, WEBHOOK).await? {
        Some(_) => call_webhook(site).await,
        None => Some(Finding::problem(
            format!(
                "The MutatingWebhookConfiguration {WEBHOOK} is missing, so no GPU pod gets a seat."
            ),
            RESTORE,
        )),
    });
    Ok(findings)
}

/// Only the API server can tell whether it reaches the webhook, so it is sent a dry run. A Job
/// meets fewer quotas and policies on its way than a pod would.
async fn call_webhook(site: &Site) -> Option<Finding> {
    let Some(namespace) = site.namespaces.iter().find(|it| {
        it.labels().contains_key(POOL_LABEL)
            && !it.labels().contains_key(OBSERVED_LABEL)
            && it.metadata.deletion_timestamp.is_none()
    }) else {
        let message = "No namespace sends its pods to the webhook yet, so it cannot be tried.";
        return Some(Finding::without_fix(Verdict::Unknown, message));
    };
    let container =
        json!({"name": "probe", "image": "probe", "resources": {"limits": {GPU_RESOURCE: "1"}}});
    let job = serde_json::from_value(json!({
        "metadata": {"generateName": "schoolbell-doctor-"},
        "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
    }))
    .expect("a Job");
    let trial = PostParams {
        dry_run: true,
        field_manager: None,
    };
    let jobs = Api::<Job>::namespaced(site.client.clone(), &namespace.name_any());
    let said = match jobs.create(&trial, &job).await.err()? {
        kube::Error::Api(status) => status.message,
        other => other.to_string(),
    };
    if !said.contains("failed calling webhook \"job.schoolbell.dev\"") {
        let message = format!("A trial Job was refused for another reason: {said}");
        return Some(Finding::without_fix(Verdict::Unknown, message));
    }
    let fix = if said.contains("x509") || said.contains("certificate") {
        "The webhook's caBundle must hold the authority of the operator's certificate. Keep GitOps tools from resetting that field; with cert-manager, check its Certificate."
    } else {
        "Check that the operator's pods are ready, and that no firewall or NetworkPolicy keeps the control plane from their webhook port, which is the chart's webhook.port."
    };
    let message =
        format!("The API server cannot reach the webhook, and so refuses GPU pods: {said}");
    Some(Finding::problem(message, fix))
}
