//! Whether each node that needs an agent has one.

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::node::v1::RuntimeClass;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use schoolbell_crds::GpuNode;
use schoolbell_planner::Pool;

use super::finding::{Finding, Findings, Verdict, some_of};
use super::site::Site;
use crate::cluster::{find, list};
use crate::install::{self, AGENT};

pub async fn agents(site: &Site) -> Findings {
    let reports = list(&Api::all(site.client.clone()), &ListParams::default()).await?;
    let daemons: Option<DaemonSet> = match install::namespace(&site.client).await? {
        Some(home) => find(&Api::namespaced(site.client.clone(), &home), AGENT).await?,
        None => None,
    };
    // The API server refuses every pod that names a missing one, whatever else is right.
    let pod = (daemons.as_ref()).and_then(|it| it.spec.as_ref()?.template.spec.as_ref());
    if let Some(class) = pod.and_then(|pod| pod.runtime_class_name.as_ref())
        && (find(&Api::<RuntimeClass>::all(site.client.clone()), class).await?).is_none()
    {
        return Ok(vec![Finding::problem(
            format!("No node agent can start, as there is no RuntimeClass {class}."),
            "Install NVIDIA's GPU Operator, which makes it. On GKE, on Amazon Linux or with NRI, empty the chart's agent.runtimeClassName and take the agent's other values from examples/installs.",
        )]);
    }
    Ok(judge(
        &reports,
        &site.pools,
        daemons.as_ref(),
        Timestamp::now(),
    ))
}

fn judge(
    reports: &[GpuNode],
    pools: &[Pool],
    daemons: Option<&DaemonSet>,
    now: Timestamp,
) -> Vec<Finding> {
    let is_overdue = |report: &GpuNode| {
        let pool = pools.iter().find(|it| it.name == report.spec.pool)?;
        let group = pool
            .groups
            .iter()
            .find(|it| it.name == report.spec.node_group)?;
        let is_expected = daemons.is_some() || group.fixed_profile.is_none();
        // A node may take this long to boot, and to start its agent.
        let waited = now.duration_since(report.creation_timestamp()?.0);
        Some(is_expected && waited > pool.timing.provision_timeout)
    };
    let silent: Vec<_> = (reports.iter())
        .filter(|report| report.status.is_none() && is_overdue(report) == Some(true))
        .map(ResourceExt::name_any)
        .collect();
    let mut findings = Vec::new();
    if !silent.is_empty() {
        let fix = match daemons {
            Some(_) => {
                "Make the agent's DaemonSet select these nodes and tolerate their taints, and its namespace allow host access."
            }
            None => "Set the chart's agent.enabled, or give their node group a fixedProfile.",
        };
        let message = format!("No node agent has reported from {}.", some_of(&silent));
        findings.push(Finding::problem(message, fix));
    }
    let down = daemons.and_then(|it| it.status.as_ref()?.number_unavailable);
    if let Some(down) = down.filter(|down| *down > 0) {
        findings.push(Finding::new(Verdict::Warning,
            format!("Nodes whose agent is not running: {down}."),
            format!("Unless they are booting, see why with `kubectl describe` on the pods of the DaemonSet {AGENT}."),
        ));
    }
    findings
}

#[cfg(test)]
mod tests {
    use schoolbell_crds::GpuPool;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn messages(fixed_profile: Option<&str>, daemons: Option<Value>) -> Vec<String> {
        let pool: GpuPool = from_value(json!({"metadata": {"name": "main"}, "spec": {
            "nodeGroups": [{"name": "t4", "nodeSelector": {"group": "t4"}, "scaling": {"mode": "None"}, "fixedProfile": fixed_profile}],
            "profiles": [{"name": "whole", "mode": "Exclusive"}],
        }}))
        .unwrap();
        let silent = from_value(json!({
            "metadata": {"name": "t4-1", "creationTimestamp": "2027-01-11T09:00:00Z"},
            "spec": {"pool": "main", "nodeGroup": "t4"},
        }));
        let daemons: Option<DaemonSet> =
            daemons.map(|it| from_value(json!({"status": it})).unwrap());
        let now = "2027-01-11T10:00:00Z".parse().unwrap();
        let findings = judge(
            &[silent.unwrap()],
            &[pool.to_pool().unwrap()],
            daemons.as_ref(),
            now,
        );
        findings.into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn a_silent_node_is_sound_only_with_a_fixed_profile_and_no_agents() {
        let silent = "No node agent has reported from t4-1.";
        assert_eq!(messages(None, None), [silent]);
        assert!(messages(Some("whole"), None).is_empty());
        assert_eq!(messages(Some("whole"), Some(json!({}))), [silent]);
        assert_eq!(
            messages(None, Some(json!({"numberUnavailable": 2}))),
            [silent, "Nodes whose agent is not running: 2."]
        );
    }
}
