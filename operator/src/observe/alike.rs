//! Tells that two passes have the same snapshot, without reading its pods and nodes.

use std::sync::Arc;

use schoolbell_crds::{GpuNode, gpu_node::GpuNodeStatus};

use super::{
    Seen,
    in_force::have_same_specs,
    pods::{serve_alike, uses},
};

/// Whether the observer's part of the two snapshots is the same. It may say no when it is.
pub fn are_alike(a: &Seen, b: &Seen) -> bool {
    let is_plain = |it: &Seen| !(it.has_assumptions || it.has_unseated);
    let nodes = || a.gpu_nodes.changes_since(&b.gpu_nodes).into_iter();
    (is_plain(a) && is_plain(b))
        && (a.pods.is(&b.pods) && a.nodes.is(&b.nodes))
        && (a.namespaces.is(&b.namespaces) && a.verdicts.is(&b.verdicts))
        && (a.order_failures.is(&b.order_failures) && a.storage.is(&b.storage))
        && (a.revisions.is(&b.revisions) && a.disruption_budgets.is(&b.disruption_budgets))
        && a.budgets.is_run_like(&b.budgets)
        && have_same_specs(&a.pools.objects, &b.pools.objects)
        && serve_alike(&a.courses, &b.courses)
        && a.snapshot.pools == b.snapshot.pools
        && Arc::ptr_eq(&a.owners, &b.owners)
        && a.snapshot.departures == b.snapshot.departures
        && a.snapshot.deployments == b.snapshot.deployments
        && a.snapshot.grants == b.snapshot.grants
        && a.snapshot.courses == b.snapshot.courses
        && nodes().all(|[a, b]| a.zip(b).is_some_and(|(a, b)| plan_alike(a, b)))
}

/// Each minute an agent reports new totals, which the planner does not read.
fn plan_alike(a: &GpuNode, b: &GpuNode) -> bool {
    let report = |it: &GpuNode| it.status.as_ref().map(GpuNodeStatus::to_report);
    a.metadata.owner_references == b.metadata.owner_references
        && a.spec == b.spec
        && report(a) == report(b)
        && uses(Some(a)).eq(uses(Some(b)))
}
