//! Deals with whatever belongs to no pool, and with Jobs whose preemption is over.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::services::scale_down_orphans;
use crate::{Action, Plan, PodState, Snapshot, Wait, Why};

pub(crate) fn collect_garbage(snapshot: &Snapshot, plan: &mut Plan) {
    let nodes: HashSet<_> = snapshot.nodes.iter().map(|it| it.name.id()).collect();

    let mut ungated = BTreeSet::new();
    for pod in &snapshot.pods {
        let (PodState::Gated { obstacle }, None) = (&pod.state, pod.gone_by) else {
            continue;
        };
        let Some(name) = &pod.pool else {
            ungated.insert(&pod.id);
            continue;
        };
        let is_unknown = snapshot.pools.iter().all(|it| it.name != *name);
        let no_pool = is_unknown.then(|| Wait::UnknownPool { pool: name.clone() });
        if let Some(wait) = obstacle.clone().or(no_pool) {
            plan.waits.insert(pod.id.clone(), wait);
        }
    }
    for pod in ungated {
        plan.push(Action::Ungate { pod: pod.clone() }, Why::LeftPool);
    }

    let mut without_pods: BTreeSet<_> = snapshot.suspended_jobs.iter().collect();
    let mut jobs = snapshot.pods.iter().filter_map(|pod| pod.work.job.as_ref());
    while !without_pods.is_empty()
        && let Some(job) = jobs.next()
    {
        without_pods.remove(job);
    }
    for job in without_pods {
        plan.push(Action::Resume { job: job.clone() }, Why::Preemption);
    }

    scale_down_orphans(snapshot, plan);

    let placeholders = snapshot.placeholders.iter().filter(|placeholder| {
        let pool = snapshot.pool(&placeholder.pool);
        pool.is_none_or(|pool| pool.groups.iter().all(|it| it.name != placeholder.group))
    });
    let warmers = snapshot.warmers.iter();
    let warmers = warmers.filter(|warmer| !nodes.contains(&warmer.node.id()));
    let mut orphans: BTreeSet<_> = placeholders.map(|it| &it.id).collect();
    orphans.extend(warmers.map(|it| &it.id));
    for pod in orphans {
        plan.push(Action::Remove { pod: pod.clone() }, Why::LeftPool);
    }
    for node in snapshot.former_nodes.iter().collect::<BTreeSet<_>>() {
        plan.push(Action::Forget { node: node.clone() }, Why::LeftPool);
    }
}
