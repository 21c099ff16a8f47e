//! Pods whose patch the API server refuses.

use anyhow::{Result, ensure};
use schoolbell_e2e::campus::Course;
use schoolbell_e2e::checks::{says, seated_warm};
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::{JOINED, is_refused};

/// As a platform team's own policy might.
const FREEZE: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {frozen: 'true'}}
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [pods]}]
  validations: [{expression: 'false', message: this pod is frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze}
spec: {policyName: freeze, validationActions: [Deny]}
";

/// Annotations that leave this many bytes of Kubernetes' limit.
fn all_but(bytes: usize) -> Value {
    json!({"metadata": {"annotations": {"notes": "x".repeat((256 << 10) - bytes)}}})
}

pub async fn are_told(cluster: &Cluster, course: &Course<'_>) -> Result<()> {
    let frozen = json!({"metadata": {"labels": {"frozen": "true"}}});
    cluster.apply(FREEZE).await?;
    let early = course.student("early").await?;
    early.running().await?;
    wait::until("the policy to be in force", async || {
        let label = ["label", "pod/early", "frozen=true", "--dry-run=server"];
        let labelled = (cluster.kubectl(&[&label[..], &["-n", JOINED]].concat())).await;
        is_refused(labelled, "a label", &["this pod is frozen"])
    })
    .await?;

    let full = course.student_with("full", all_but(180)).await?;
    let held = course.student_with("held", frozen).await?;
    says(
        &full.waiting("PatchRefused").await?,
        &["annotations", "256 KiB"],
    )?;
    says(
        &held.waiting("PatchRefused").await?,
        &["this pod is frozen"],
    )?;
    let why = ["schoolbell", "why", "full", "-n", JOINED];
    says(&cluster.kubectl(&why).await?, &["256 KiB"])?;
    (course.status_when("one seat in use", |it| {
        (it.seats_in_use, it.pods_waiting) == (1, 2)
    }))
    .await?;

    // The seat that neither can take goes to the next in line.
    let next = [course.student("next").await?];
    seated_warm(cluster, &next).await?;
    // With no room for a warning, it could never be evicted.
    is_refused(next[0].patch(all_but(900)).await, "padding", &["254 KiB"])?;
    tokio::try_join!(next[0].delete(), early.delete())?;

    ensure!(full.is_gated().await? && held.is_gated().await?);
    (full.patch(json!({"metadata": {"annotations": {"notes": null}}}))).await?;
    (cluster.kubectl(&["delete", "validatingadmissionpolicybinding", "freeze"])).await?;
    tokio::try_join!(full.running(), held.running()).map(drop)
}
