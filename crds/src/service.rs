//! A course's model servers.

use kube::ResourceExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{learnt::Sample, names::MANAGER};

/// A Deployment that is up from the lead time to the end of each class, and at zero otherwise.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Service {
    /// A Deployment in this namespace, whose label schoolbell.dev/course is this course's name.
    #[schemars(
        length(min = 1, max = 253),
        regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$")
    )]
    pub deployment: String,
    /// How many of its pods to run.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 64))]
    pub replicas: u32,
    /// The pool's profile that its seats are cut by. Default: the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub profile: Option<String>,
}

fn one() -> u32 {
    1
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct ServiceStatus {
    /// The Deployment's name.
    pub deployment: String,
    /// Whether all its replicas are ready.
    pub ready: bool,
    /// How long it lately took from its pods' start to be ready. The slowest is added to its lead time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loads: Vec<Sample>,
}

/// Whether the operator was the last to set a Deployment's replicas.
pub fn is_scaled_by_us(deployment: &impl ResourceExt) -> bool {
    let ours =
        (deployment.managed_fields().iter()).filter(|it| it.manager.as_deref() == Some(MANAGER));
    (ours.filter_map(|it| it.fields_v1.as_ref()))
        .any(|it| it.0.pointer("/f:spec/f:replicas").is_some())
}
