//! What the operator keeps of a Deployment that carries a course's label.

use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use schoolbell_crds::{convert::Server, service::is_scaled_by_us};

#[derive(Debug, PartialEq)]
pub struct DeploymentFacts {
    pub uid: String,
    pub server: Server,
    pub state: schoolbell_planner::Deployment,
}

impl DeploymentFacts {
    pub(super) fn of(deployment: &Deployment) -> Option<Self> {
        let server = Server::of(deployment);
        let count = |it: Option<i32>| it.unwrap_or(0).unsigned_abs();
        Some(Self {
            uid: deployment.uid()?,
            state: schoolbell_planner::Deployment {
                name: server.name.clone(),
                replicas: count(deployment.spec.as_ref()?.replicas),
                ready: count(deployment.status.as_ref().and_then(|it| it.ready_replicas)),
                is_scaled_by_us: is_scaled_by_us(deployment),
            },
            server,
        })
    }
}
