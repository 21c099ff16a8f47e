//! Whether the operator may see each kind of owner that is installed.

use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::Api;
use schoolbell_crds::owners::{KINDS, OwnerKind};

use super::finding::{Finding, Findings, Verdict};
use super::site::Site;
use crate::cluster::find;
use crate::install::OPERATOR;

pub async fn unseen_kinds(site: &Site) -> Findings {
    let role = find(&Api::<ClusterRole>::all(site.client.clone()), OPERATOR).await?;
    let Some(rules) = role.and_then(|it| it.rules) else {
        return Ok(Vec::new());
    };
    let mut findings = Vec::new();
    for kind in KINDS.iter().map(OwnerKind::resource) {
        let mut granted = rules.iter().flat_map(|it| it.resources.iter().flatten());
        if granted.any(|it| *it == kind.plural) {
            continue;
        }
        let served = site
            .client
            .list_api_group_resources(&kind.api_version)
            .await;
        if served.is_ok_and(|it| it.resources.iter().any(|it| it.name == kind.plural)) {
            let message = format!(
                "{} is installed, and the operator has no right to it. It cannot start such jobs whole, or suspend them.",
                kind.kind
            );
            let fix = "Run `helm upgrade`, with that kind true under the chart's owners.";
            findings.push(Finding::new(Verdict::Warning, message, fix));
        }
    }
    Ok(findings)
}
