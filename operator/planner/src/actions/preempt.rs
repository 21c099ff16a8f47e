//! Warns and stops the work that was preempted.

use std::collections::BTreeMap;

use crate::{
    Action, EvictionCause, JobId, Notice, Plan, Pod, PodId, Why,
    fleet::{Fleet, Gang},
};

pub(crate) fn preempt(fleet: &Fleet<'_>, plan: &mut Plan) {
    for gang in &fleet.gangs {
        let Some(cause) = due(fleet, gang) else {
            continue;
        };
        let notice = Notice {
            cause,
            evict_at: gang.stops_at,
        };
        let mut is_warned = true;
        for (pod, _) in gang.seats().filter(|(_, seat)| {
            seat.notice
                .map(|it| (it.cause.is_preemption(), it.evict_at))
                != Some((true, notice.evict_at))
        }) {
            let (pod, notice) = (pod.id.clone(), Some(notice));
            plan.push(Action::Notify { pod, notice }, Why::Preemption);
            is_warned = false;
        }
        if is_warned && fleet.clock.reached(gang.stops_at) {
            stop(fleet, gang, cause, plan);
        }
    }
}

pub(super) fn is_being_preempted(fleet: &Fleet<'_>, pod: &Pod) -> bool {
    !pod.notebook
        && fleet
            .gang_with(pod)
            .is_some_and(|gang| due(fleet, gang).is_some())
}

/// Why a gang is to be stopped, once it is time to warn it.
fn due(fleet: &Fleet<'_>, gang: &Gang<'_>) -> Option<EvictionCause> {
    let preemption = gang.preemption.filter(|_| gang.pods[0].gone_by.is_none())?;
    let in_time = preemption.needed_at - gang.grace - fleet.pool.timing.changeover();
    let warn_at = in_time.max(gang.safe_until) - fleet.pool.reclaim.warning;
    fleet.clock.reached(warn_at).then_some(preemption.cause)
}

fn stop(fleet: &Fleet<'_>, gang: &Gang<'_>, cause: EvictionCause, plan: &mut Plan) {
    let mut jobs: BTreeMap<&JobId, Vec<PodId>> = BTreeMap::new();
    for pod in &gang.pods {
        match &pod.work.job {
            Some(job) => jobs.entry(job).or_default().push(pod.id.clone()),
            None => plan.push(
                Action::Evict {
                    pod: pod.id.clone(),
                    cause,
                },
                Why::Preemption,
            ),
        }
    }
    for (job, pods) in jobs {
        if !fleet.snapshot.suspended_jobs.contains(job) {
            plan.push(
                Action::Suspend {
                    job: job.clone(),
                    pods,
                    cause,
                },
                Why::Preemption,
            );
        }
    }
}
