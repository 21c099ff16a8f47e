//! Tells how the snapshots of two passes differ, without reading their pods and nodes.

use std::sync::Arc;

use schoolbell_crds::{GpuNode, gpu_node::GpuNodeStatus};

use super::{
    News, Seen,
    in_force::have_same_specs,
    pods::{serve_alike, uses},
};

/// How the observer's part of the two snapshots differs. It may overstate that.
pub fn news(a: &Seen, b: &Seen) -> News {
    if !are_alike_but_for_agents(a, b) {
        return News::Other;
    }
    let changes = a.gpu_nodes.changes_since(&b.gpu_nodes).into_iter();
    let each = changes.map(|[a, b]| a.zip(b).map_or(News::Other, |(a, b)| news_of_node(a, b)));
    each.max().unwrap_or(News::Nothing)
}

/// Whether no object that has a status of the operator's has changed in any way.
pub fn have_same_objects(a: &Seen, b: &Seen) -> bool {
    fn are_same<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
        a.iter().map(Arc::as_ptr).eq(b.iter().map(Arc::as_ptr))
    }
    (are_same(&a.courses, &b.courses) && a.grants.is(&b.grants))
        && are_same(&a.pools.objects, &b.pools.objects)
        && are_same(&a.budgets.objects, &b.budgets.objects)
}

fn are_alike_but_for_agents(a: &Seen, b: &Seen) -> bool {
    let is_plain = |it: &Seen| !(it.has_assumptions || it.has_unseated);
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
}

/// Each minute an agent reports new totals, which the planner does not read.
fn news_of_node(a: &GpuNode, b: &GpuNode) -> News {
    let report = |it: &GpuNode| it.status.as_ref().map(GpuNodeStatus::to_report);
    let urgent = |node| {
        uses(Some(node))
            .filter(|(_, it)| it.over_memory || it.is_crowding || it.confirmed_at.is_some())
    };
    let is_alike = a.metadata.owner_references == b.metadata.owner_references
        && a.spec == b.spec
        && report(a) == report(b)
        && urgent(a).eq(urgent(b));
    match () {
        () if !is_alike => News::Other,
        () if uses(Some(a)).eq(uses(Some(b))) => News::Nothing,
        () => News::Idling,
    }
}
