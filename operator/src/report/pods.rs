//! Tells each waiting pod why it waits, as a condition and an event.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Pod, PodCondition},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::api::Patch;
use schoolbell_crds::{
    names::{PLACE_ANNOTATION, SEATED_CONDITION},
    place::Place,
};
use schoolbell_planner::{EvictionCause, Plan, PodId, Wait};
use serde_json::json;
use tokio::time::Instant;

use super::{
    outlet::{Outlet, WRITES_AT_A_TIME, Write},
    pacing::{Audience, Pacing},
};
use crate::{
    api::{self, WriteError},
    cache::GpuPod,
    events::{self, Note},
    observe::Seen,
};

#[derive(Default)]
pub(super) struct Told {
    pacing: Pacing,
    over_memory: BTreeSet<PodId>,
}

impl Told {
    /// The writes that are due, and when the next will be.
    pub fn writes<'a>(
        &mut self,
        outlet: &'a Outlet,
        plan: &Plan,
        seen: &'a Seen,
        now: Timestamp,
    ) -> (Vec<Write<'a>>, Option<Instant>) {
        let mut writes = Vec::new();
        for id in plan.over_memory.difference(&self.over_memory) {
            let (reason, limit) = match seen.use_of(id) {
                Some(used) if used.limit_not_enforced => (
                    "MemoryLimitNotEnforced",
                    " Its limit did not stop it; `kubectl schoolbell doctor` has the likely causes.",
                ),
                _ => ("OverMemory", ""),
            };
            let message = format!(
                "Pod {} may make its neighbours run out of memory: {}. Free some, such as by restarting a kernel.{limit}",
                id.name.name,
                events::with_figures(EvictionCause::OverMemory, seen.use_of(id))
            );
            writes.push(Box::pin(events::publish(
                &outlet.writer,
                events::about_pod(id),
                Note::warning(reason, message),
            )) as Write<'a>);
        }
        self.over_memory.clone_from(&plan.over_memory);

        let mut news = HashMap::<_, Vec<_>>::new();
        for facts in seen.pods.iter() {
            let Some(pod) = facts.gpu().filter(|pod| pod.gone_by.is_none()) else {
                continue;
            };
            if let Some(wait) = plan.waits.get(&facts.id) {
                if let Some((audience, note)) = news_of(&facts.id, pod, wait, seen) {
                    let own = (&facts.id, pod, wait, note);
                    news.entry(audience).or_default().push(own);
                }
            } else if writes.len() < WRITES_AT_A_TIME
                && !pod.gated
                && pod.told.as_ref().is_some_and(|told| told.status == "False")
            {
                let message = pod.seat.as_ref().map_or_else(
                    || "This pod no longer waits for Schoolbell.".to_owned(),
                    |seat| format!("This pod has a seat on {}.", seat.node),
                );
                writes.push(tell(
                    outlet,
                    &facts.id,
                    pod,
                    Note::normal("Seated", message),
                    None,
                    now,
                ));
            }
        }
        let room = WRITES_AT_A_TIME.saturating_sub(writes.len());
        let (news, due) = self.pacing.release(news, room, Instant::now());
        for (id, pod, wait, note) in news {
            let place = place_of(id, wait, seen);
            writes.push(tell(outlet, id, pod, note, Some(&place), now));
        }
        (writes, due)
    }
}

/// What the pod does not know yet.
fn news_of(id: &PodId, pod: &GpuPod, wait: &Wait, seen: &Seen) -> Option<(Audience, Note)> {
    let warning = !wait.seat_is_coming();
    let note = Note {
        warning,
        reason: wait.code(),
        message: format!("{wait}{}", if warning { hint(id, seen) } else { "" }),
    };
    let told = (pod.told.as_ref()).filter(|told| told.reason.as_deref() == Some(note.reason));
    if told.is_some_and(|told| told.message.as_ref() == Some(&note.message)) {
        return None;
    }
    let line = wait.position().and_then(|_| seen.planned(id)?.pool.clone());
    let audience = match (line, told) {
        (Some(pool), _) => Audience::Line(pool.into()),
        (None, None) => Audience::NewReason(id.uid.to_string()),
        (None, Some(_)) => Audience::NewDetails(id.uid.to_string()),
    };
    Some((audience, note))
}

/// What a disruption budget adds to a server's wait.
fn hint(id: &PodId, seen: &Seen) -> &'static str {
    let Some(work) = seen.planned(id).map(|it| &it.work) else {
        return "";
    };
    let old = work.replaces.as_deref().and_then(|it| seen.planned(it));
    if old.is_some_and(|it| it.work.is_guarded) {
        " A PodDisruptionBudget keeps it from taking the seat of the pod that it replaces."
    } else if work.is_guarded {
        " A PodDisruptionBudget covers it, so it can borrow no seat that a class will soon need."
    } else {
        ""
    }
}

fn place_of(id: &PodId, wait: &Wait, seen: &Seen) -> Place {
    let pod = seen.planned(id);
    let expected_start = match *wait {
        Wait::NoSeat { expected, .. } => expected,
        Wait::MakingRoom { by: time }
        | Wait::NodeStarting { ready_by: time, .. }
        | Wait::ClassNotStarted { at: time }
        | Wait::ClassDue { until: time, .. } => Some(time),
        _ => None,
    };
    let pool = pod.and_then(|pod| pod.pool.clone());
    let usual_start = match wait {
        Wait::NodeStarting { group, ready_by } => (seen.snapshot.pools.iter())
            .find(|it| Some(&it.name) == pool.as_ref())
            .and_then(|pool| pool.usually_ready(group, *ready_by)),
        _ => None,
    };
    let unpaid = match wait {
        Wait::Unpaid(unpaid) => Some(unpaid),
        _ => None,
    };
    Place {
        pool: pool.map(String::from),
        budget: pod.map(|pod| pod.work.budget.to_string()),
        position: wait.position(),
        expected_start,
        usual_start,
        own_limit: unpaid.is_some_and(|it| it.user.is_some()),
        renews: unpaid.and_then(|it| it.renews),
    }
}

fn tell<'a>(
    outlet: &'a Outlet,
    id: &'a PodId,
    pod: &GpuPod,
    note: Note,
    place: Option<&Place>,
    now: Timestamp,
) -> Write<'a> {
    let status = if pod.gated { "False" } else { "True" };
    let unchanged_since = pod
        .told
        .as_ref()
        .filter(|told| told.status == status)
        .and_then(|told| told.last_transition_time.clone());
    let condition = PodCondition {
        type_: SEATED_CONDITION.into(),
        status: status.into(),
        reason: Some(note.reason.into()),
        message: Some(note.message.clone()),
        last_transition_time: unchanged_since.or(Some(Time(now))),
        ..PodCondition::default()
    };
    let place = place.map(|place| json!(place).to_string());
    Box::pin(async move {
        let pods = outlet.writer.within::<Pod>(&id.name.namespace);
        let write = async |place: Option<&String>| {
            let metadata = json!({"uid": id.uid, "annotations": {PLACE_ANNOTATION: place}});
            let patch = json!({"metadata": metadata, "status": {"conditions": [condition]}});
            let patch = Patch::Strategic(patch);
            api::send(pods.patch_status(&id.name.name, &api::patching(), &patch)).await
        };
        // A pod that can take no annotation must still hear why it waits.
        outlet.cache.pods.wrote(match write(place.as_ref()).await {
            Err(WriteError::Refused(_)) if place.is_some() => write(None).await?,
            written => written?,
        });
        events::mention(&outlet.writer, events::about_pod(id), note).await;
        Ok(())
    })
}
