//! What the operator asks of the API server in a day.

use schoolbell_crds::names::{EVICT_AT_ANNOTATION, NODE_ANNOTATION};
use schoolbell_e2e::cluster::proxy::Call;

pub const SEAT: &str = "seat";

pub const KINDS: [&str; 28] = [
    "post_leases",
    "put_leases",
    "patch_secrets",
    "patch_mutatingwebhookconfigurations",
    "patch_configmaps",
    "delete_configmaps",
    "patch_namespaces",
    "patch_nodes",
    "post_gpunodes",
    "patch_gpunodes",
    "delete_gpunodes",
    "hold",
    "warm",
    "remove",
    SEAT,
    "ungate",
    "warn",
    "preempt",
    "post_pods_eviction",
    "suspend",
    "resume",
    "patch_pods_status",
    "patch_gpupools_status",
    "patch_courseschedules_status",
    "patch_budgets_status",
    "post_events",
    "post_usagerecords",
    "patch_usagerecords",
];

pub const WATCHED: [&str; 22] = [
    "budgets",
    "configmaps",
    "courseschedules",
    "csinodes",
    "deployments",
    "events",
    "gpunodes",
    "gpupools",
    "grants",
    "jobs",
    "limitranges",
    "mutatingwebhookconfigurations",
    "namespaces",
    "nodes",
    "persistentvolumeclaims",
    "persistentvolumes",
    "poddisruptionbudgets",
    "pods",
    "replicasets",
    "secrets",
    "storageclasses",
    "usagerecords",
];

/// `None` for a read.
pub fn kind_of(call: &Call) -> Option<String> {
    let has = |text| call.body.contains(text);
    let kind = match (call.verb.as_str(), call.resource.as_str()) {
        ("get" | "watch", _) => return None,
        ("post", "pods") if has("schoolbell-warmer-") => "warm",
        ("post", "pods") => "hold",
        ("delete", "pods") if call.name.starts_with("schoolbell-") => "remove",
        ("delete", "pods") => "preempt",
        ("patch", "pods") if has(NODE_ANNOTATION) => SEAT,
        ("patch", "pods") if has(EVICT_AT_ANNOTATION) => "warn",
        ("patch", "pods") => "ungate",
        ("patch", "jobs") if has(r#""suspend":true"#) => "suspend",
        ("patch", "jobs") => "resume",
        (verb, resource) => return Some(format!("{verb}_{}", resource.replace('/', "_"))),
    };
    Some(kind.into())
}
