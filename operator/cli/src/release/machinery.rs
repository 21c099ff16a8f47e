//! The parts of the chart that would put back what is lifted. `helm upgrade` makes them again.

use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::apps::v1::Deployment;
use kube::api::DeleteParams;
use kube::{Api, Client};
use tokio::time::{Instant, sleep};

use super::change::Change;
use crate::cluster::{ReadError, find};
use crate::install::{self, OPERATOR, POD_POLICIES, WEBHOOK};

/// Beyond a pod's grace period and a Lease's duration together.
const PATIENCE: Duration = Duration::from_secs(90);
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// In the order in which to make them: a policy with no webhook refuses every GPU pod, as does a
/// webhook with no operator.
pub async fn changes(client: &Client, namespace: &str) -> Result<Vec<Change>, ReadError> {
    let mut changes = Vec::new();
    let bindings = Api::<ValidatingAdmissionPolicyBinding>::all(client.clone());
    for name in POD_POLICIES {
        let binding = find(&bindings, name).await?;
        changes.extend(binding.map(|it| Change::delete(&it, DeleteParams::default())));
    }
    let webhooks = Api::<MutatingWebhookConfiguration>::all(client.clone());
    let webhook = find(&webhooks, WEBHOOK).await?;
    changes.extend(webhook.map(|it| Change::delete(&it, DeleteParams::default())));
    // Scaled down, it would stay so through an upgrade. In the foreground, it outlasts its pods.
    let operator = deployment(client, namespace).await?;
    let operator = operator.filter(|it| it.metadata.deletion_timestamp.is_none());
    changes.extend(operator.map(|it| Change::delete(&it, DeleteParams::foreground())));
    Ok(changes)
}

async fn deployment(client: &Client, namespace: &str) -> Result<Option<Deployment>, ReadError> {
    find(&Api::namespaced(client.clone(), namespace), OPERATOR).await
}

/// Waits until no operator leads, or returns the name of one that goes on leading.
///
/// It watches the Lease for a change, as its times are by another machine's clock. A pod on a dead
/// node never goes, so a Lease that stands still for its duration ends the wait too.
pub async fn lasting_leader(client: &Client, namespace: &str) -> Result<Option<String>, ReadError> {
    let started = Instant::now();
    let mut last = install::lease(client, namespace).await?;
    let (mut still_since, mut was_stopping) = (started, true);
    loop {
        let is_stopping = deployment(client, namespace).await?.is_some();
        let lease = install::lease(client, namespace).await?;
        if lease.is_none() && !is_stopping {
            return Ok(None);
        }
        if lease != last {
            if !was_stopping || started.elapsed() > PATIENCE {
                return Ok(lease.and_then(|lease| lease.holder_identity));
            }
            (last, still_since) = (lease, Instant::now());
        }
        was_stopping = is_stopping;
        let duration = (last.as_ref())
            .and_then(|lease| u64::try_from(lease.lease_duration_seconds?).ok())
            .map_or(Duration::from_secs(15), Duration::from_secs);
        if still_since.elapsed() > duration.min(PATIENCE) {
            return Ok(None);
        }
        sleep(POLL_INTERVAL).await;
    }
}
