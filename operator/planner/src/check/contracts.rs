//! A contract is kept, a Job is suspended and not evicted, and a group is never split.

use std::collections::{BTreeMap, BTreeSet};

use super::{Found, Rule, facts::Facts};
use crate::model::{Action, EvictionCause, Pod, PodId};

pub fn check(facts: &Facts, found: &mut Found) {
    let mut stopped: BTreeSet<&PodId> = BTreeSet::new();
    for action in facts.plan.actions() {
        match action {
            Action::Evict { pod, cause } if cause.is_preemption() => {
                let evicted = facts.pods.get(pod);
                let of_job = evicted.is_some_and(|pod| pod.work.job.is_some());
                found.when(of_job, Rule::JobEvicted, &pod.name);
                stopped.insert(pod);
            }
            Action::Suspend { job, .. } => {
                let pods = facts.snapshot.pods.iter().filter(|pod| is_running(pod));
                let of_job = pods.filter(|pod| pod.work.job.as_ref() == Some(job));
                stopped.extend(of_job.map(|pod| &pod.id));
            }
            Action::Resume { job } => {
                let is_ours = facts.snapshot.suspended_jobs.contains(job);
                found.when(!is_ours, Rule::OthersPodTouched, &job.name);
            }
            _ => {}
        }
    }
    for pod in stopped.iter().filter_map(|id| facts.pods.get(id)) {
        let notice = pod.seat().and_then(|seat| seat.notice);
        let warned = notice
            .is_some_and(|it| it.evict_at <= facts.now && it.cause != EvictionCause::OverMemory);
        found.when(!warned, Rule::EvictionNotWarned, &pod.id.name);
        let protected = is_protected(pod, facts.now, facts);
        found.when(protected, Rule::ContractBroken, &pod.id.name);
    }
    check_groups(facts, &stopped, found);
}

fn is_running(pod: &Pod) -> bool {
    pod.seat().is_some() && pod.gone_by.is_none()
}

/// A pod that has not started is protected for as long as a node may take to come.
pub fn is_protected(pod: &Pod, at: jiff::Timestamp, facts: &Facts) -> bool {
    let (Some(seat), Some(pool)) = (pod.seat(), facts.pool_under(pod)) else {
        return true;
    };
    let until = match seat.started {
        Some(started) => started + seat.terms.contract,
        None => seat.since + pool.timing.provision_timeout.min(pool.timing.startup()),
    };
    pod.notebook || pod.work.is_guarded || (!seat.terms.spare && at < until)
}

#[derive(Default)]
struct Members {
    size: u32,
    running: u32,
    admitted: u32,
    stopped: u32,
    left_running: u32,
}

fn check_groups(facts: &Facts, stopped: &BTreeSet<&PodId>, found: &mut Found) {
    let admitted: BTreeSet<&PodId> = (facts.nodes.values())
        .flat_map(|on| on.admitted.iter().map(|(pod, _)| &pod.id))
        .collect();
    let mut groups: BTreeMap<_, Members> = BTreeMap::new();
    for pod in &facts.snapshot.pods {
        let (work, Some(group)) = (&pod.work, &pod.work.group) else {
            continue;
        };
        let namespace = &pod.id.name.namespace;
        let key = (&group.name, namespace, &work.budget, &work.user);
        let members = groups.entry(key).or_default();
        let is_suspended =
            (work.job.as_ref()).is_some_and(|job| facts.snapshot.suspended_jobs.contains(job));
        let is_stopped = stopped.contains(&pod.id);
        members.size = group.size;
        members.running += u32::from(is_running(pod));
        members.admitted += u32::from(admitted.contains(&pod.id));
        members.stopped += u32::from(is_stopped);
        members.left_running +=
            u32::from(is_running(pod) && !(pod.notebook || is_stopped || is_suspended));
    }
    for ((name, ..), it) in groups {
        let starts_short = it.admitted > 0 && it.running + it.admitted < it.size;
        let stops_in_part = it.stopped > 0 && it.left_running > 0;
        found.when(starts_short || stops_in_part, Rule::GroupSplit, name);
    }
}
