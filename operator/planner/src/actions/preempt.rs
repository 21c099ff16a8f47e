//! Warns and stops the work that was preempted.

use std::collections::BTreeMap;

use crate::{
    model::{Action, EvictionCause, JobId, Notice, Plan, PodId, Why},
    timeline::{GangId, Timeline},
};

pub(crate) fn preempt(timeline: &Timeline<'_>, plan: &mut Plan) {
    let inventory = timeline.inventory;
    for (id, gang) in timeline.gangs().iter().enumerate() {
        let Some(cause) = due(timeline, id) else {
            continue;
        };
        let (evict_at, written) = (gang.stops_at, plan.steps.len());
        for (pod, seat) in gang.seats() {
            let is_current = |it: Notice| it.cause.is_preemption() && it.evict_at == evict_at;
            if !seat.notice.is_some_and(is_current) {
                let (pod, notice) = (pod.id.clone(), Some(Notice { cause, evict_at }));
                plan.push(Action::Notify { pod, notice }, Why::Preemption);
            }
        }
        if plan.steps.len() > written || !inventory.clock.reached(evict_at) {
            continue;
        }
        let mut jobs: BTreeMap<&JobId, Vec<PodId>> = BTreeMap::new();
        for (pod, _) in gang.seats() {
            match (&pod.work.job, pod.id.clone()) {
                (Some(job), pod) => jobs.entry(job).or_default().push(pod),
                (None, pod) => plan.push(Action::Evict { pod, cause }, Why::Preemption),
            }
        }
        jobs.retain(|job, _| !inventory.snapshot.suspended_jobs.contains(job));
        for (job, pods) in jobs {
            let job = job.clone();
            plan.push(Action::Suspend { job, pods, cause }, Why::Preemption);
        }
    }
}

/// Why a gang is to be stopped, once it is time to warn it.
pub(super) fn due(timeline: &Timeline<'_>, id: GangId) -> Option<EvictionCause> {
    let (gang, pool) = (&timeline.gangs()[id], timeline.inventory.pool);
    let preemption = (timeline.preemption(id)).filter(|_| gang.first().gone_by.is_none())?;
    let warn_at = gang.warn_at(preemption.needed_at, pool);
    (timeline.inventory.clock.reached(warn_at)).then_some(preemption.cause)
}
