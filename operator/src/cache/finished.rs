//! Seated pods that have ended. One can end and be deleted between two passes, so they are caught
//! as the watch delivers them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{ResourceExt, runtime::watcher::Event};
use schoolbell_crds::{names, terms};
use schoolbell_planner::{Name, ObjectName, ledger::Run};

use super::{pod::Amounts, work};

/// Each with its namespace, and with no pool yet.
#[derive(Default)]
pub struct Finished(Mutex<Vec<(Name, Run)>>);

impl Finished {
    pub(super) fn watched(&self, event: &Event<Pod>) {
        if let Event::Apply(pod) | Event::InitApply(pod) | Event::Delete(pod) = event
            && let Some(run) = run(pod)
        {
            self.runs()
                .push((pod.namespace().unwrap_or_default().into(), run));
        }
    }

    pub fn take(&self) -> Vec<(Name, Run)> {
        std::mem::take(&mut self.runs())
    }

    fn runs(&self) -> MutexGuard<'_, Vec<(Name, Run)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn run(pod: &Pod) -> Option<Run> {
    let (finished, spec) = (finished(pod)?, pod.spec.as_ref()?);
    let course = pod.labels().get(names::COURSE_LABEL).zip(pod.namespace());
    Some(Run {
        uid: pod.uid()?.into(),
        pool: Name::default(),
        node: spec.node_name.clone()?.into(),
        course: course.map(|(name, namespace)| ObjectName::new(namespace, name)),
        section: pod.labels().get(names::SECTION_LABEL).map(Name::from),
        user: work::of(pod, spec).user,
        seats: Some(Amounts::of_pod(spec).gpus).filter(|gpus| *gpus > 0)?,
        terms: terms::read(pod.annotations())?,
        ran: work::started(pod)?..finished,
    })
}

/// When the last container exited. `None` if any was lost with its node, and its end is not known.
fn finished(pod: &Pod) -> Option<Timestamp> {
    let status = pod.status.as_ref()?;
    if !matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")) {
        return None;
    }
    let end = |container: &ContainerStatus| {
        let state = container.state.as_ref()?;
        // One that waits has never run, or has stopped between two runs.
        let last = match &container.last_state {
            _ if state.waiting.is_none() => state,
            Some(last) if last.terminated.is_some() => last,
            _ => return Some(Timestamp::MIN),
        };
        let finished = last.terminated.as_ref()?.finished_at.as_ref()?.0;
        (finished.as_second() > 0).then_some(finished)
    };
    let containers = (status.init_container_statuses.iter()).chain(&status.container_statuses);
    let ends: Option<Vec<Timestamp>> = containers.flatten().map(end).collect();
    ends?.into_iter().max()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn end(phase: &str, init: &Value, main: &Value) -> Option<String> {
        let container = |state: &Value| json!([{"name": "c", "image": "x", "imageID": "", "ready": false, "restartCount": 0, "state": state}]);
        let status = json!({"phase": phase, "initContainerStatuses": container(init), "containerStatuses": container(main)});
        let pod = serde_json::from_value(json!({"status": status})).unwrap();
        finished(&pod).map(|time| time.strftime("%R").to_string())
    }

    #[test]
    fn a_pod_ends_with_its_last_container_if_that_is_known() {
        let exited = |time: &str| json!({"terminated": {"exitCode": 0, "finishedAt": format!("2027-01-11T{time}:00Z")}});
        let (init, main) = (exited("10:01"), exited("11:00"));
        assert_eq!(end("Succeeded", &init, &main).unwrap(), "11:00");
        assert_eq!(
            end("Failed", &init, &json!({"waiting": {}})).unwrap(),
            "10:01"
        );
        assert_eq!(end("Running", &init, &main), None, "it may be restarted");
        assert_eq!(end("Failed", &init, &json!({"running": {}})), None);
        let unknown = json!({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}});
        assert_eq!(end("Failed", &init, &unknown), None);
    }
}
