//! Students who have lately left a class. A pod can be deleted between two passes, so they are caught as
//! the watch delivers them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, runtime::watcher::Event};
use schoolbell_crds::{names, terms};
use schoolbell_planner::{Departure, Member, Name, ObjectName, Tier};

use super::{pod::Amounts, work};
use crate::clock;

/// Each with its node.
#[derive(Default)]
pub struct Departures(Mutex<Vec<(Name, Departure)>>);

impl Departures {
    pub(super) fn watched(&self, event: &Event<Pod>) {
        let (Event::Apply(pod) | Event::Delete(pod)) = event else {
            return;
        };
        let phase = pod.status.as_ref().and_then(|it| it.phase.as_deref());
        let is_leaving = matches!(event, Event::Delete(_))
            || pod.metadata.deletion_timestamp.is_some()
            || matches!(phase, Some("Succeeded" | "Failed"));
        if let Some(new) = is_leaving.then(|| departure(pod, clock::now())).flatten() {
            let mut all = self.recent(new.1.at);
            if all.iter().all(|it| it.1.uid != new.1.uid) {
                all.push(new);
            }
        }
    }

    pub fn recent(&self, now: Timestamp) -> MutexGuard<'_, Vec<(Name, Departure)>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|it| now < it.1.kept_until());
        all
    }
}

fn departure(pod: &Pod, at: Timestamp) -> Option<(Name, Departure)> {
    let (spec, namespace) = (pod.spec.as_ref()?, pod.namespace()?);
    let class = terms::read(pod.annotations())?.class?;
    let work =
        Some(work::of(pod, spec)).filter(|it| it.tier == Tier::Interactive && it.job.is_none())?;
    let course = ObjectName::new(namespace, pod.labels().get(names::COURSE_LABEL)?);
    let departure = Departure {
        uid: pod.uid()?.into(),
        member: Member::of(&course, Some(&work.user).filter(|it| !it.is_empty())?),
        course,
        section: pod.labels().get(names::SECTION_LABEL).map(Name::from),
        class,
        gpus: Amounts::of_pod(spec).gpus,
        at: Timestamp::from_second(at.as_second()).ok()?,
    };
    Some((spec.node_name.clone()?.into(), departure))
}
