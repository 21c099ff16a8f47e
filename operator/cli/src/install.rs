//! The chart's objects, which have the same names in every release.

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::{Api, Client};

use crate::cluster::{self, ReadError};

/// The Deployment, its Lease and its `ClusterRoleBinding`.
pub const OPERATOR: &str = "schoolbell-operator";
/// The `DaemonSet`.
pub const AGENT: &str = "schoolbell-node-agent";
pub const WEBHOOK: &str = "schoolbell";
/// The bindings of the policies that judge users' pods.
pub const POD_POLICIES: [&str; 3] = ["schoolbell-devices", "schoolbell-seats", "schoolbell-users"];

/// The release's namespace, or `None` if the chart is not installed.
pub async fn namespace(client: &Client) -> Result<Option<String>, ReadError> {
    let binding = cluster::find(&Api::<ClusterRoleBinding>::all(client.clone()), OPERATOR).await?;
    Ok(binding.and_then(|binding| binding.subjects?.into_iter().next()?.namespace))
}

/// The leader's Lease, if anyone holds it.
pub async fn lease(client: &Client, namespace: &str) -> Result<Option<LeaseSpec>, ReadError> {
    let leases = Api::<Lease>::namespaced(client.clone(), namespace);
    let lease = cluster::find(&leases, OPERATOR).await?;
    let is_held = |it: &LeaseSpec| it.holder_identity.as_ref().is_some_and(|it| !it.is_empty());
    Ok(lease.and_then(|lease| lease.spec).filter(is_held))
}
