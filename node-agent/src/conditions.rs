//! Sums a status up for people and for kstatus.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schoolbell_crds::gpu_node::{CLEAR_FAULT_ANNOTATION, GpuNodeStatus, Phase};

use crate::switch::{is_waiting_to_restore, stamp};

/// Sets `trouble` and `conditions` from the rest of `status`, and from what else is wrong with the node.
pub fn summarise(
    status: &mut GpuNodeStatus,
    other_trouble: Option<&str>,
    generation: Option<i64>,
    now: Timestamp,
) {
    let message = status.message.clone().unwrap_or_default();
    let (reason, message, abnormal) = match (&status.fault, status.phase) {
        (Some(fault), _) => ("HardwareFault", fault.clone(), Some("Stalled")),
        (None, Phase::Failed) => ("SwitchFailed", message, Some("Stalled")),
        (None, Phase::Switching) => ("Switching", message, Some("Reconciling")),
        (None, Phase::Open) => ("Open", message, None),
        (None, Phase::Unmanaged) => ("Unmanaged", message, None),
    };
    status.trouble = (abnormal == Some("Stalled"))
        .then(|| message.clone())
        .or_else(|| {
            is_waiting_to_restore(status)
                .then(|| format!("closed, as it has lost its cut; {message}"))
        })
        .or_else(|| other_trouble.map(str::to_owned))
        .or_else(|| {
            status
                .message
                .clone()
                .filter(|_| status.phase == Phase::Open)
        })
        .or_else(|| stray(status));
    let message = match status.fault {
        Some(_) => format!(
            "{message}. Once the GPU is sound, annotate the Node with {CLEAR_FAULT_ANNOTATION}=true"
        ),
        None => message,
    };

    let condition = |kind: &str, holds: bool| {
        let value = if holds { "True" } else { "False" };
        let unchanged = (status.conditions.iter()).find(|c| c.type_ == kind && c.status == value);
        Condition {
            type_: kind.to_owned(),
            status: value.to_owned(),
            reason: reason.to_owned(),
            message: message.clone(),
            observed_generation: generation,
            last_transition_time: unchanged.map_or(stamp(now), |c| c.last_transition_time.clone()),
        }
    };
    let mut conditions = vec![condition("Ready", abnormal.is_none())];
    conditions.extend(abnormal.map(|kind| condition(kind, true)));
    status.conditions = conditions;
}

fn stray(status: &GpuNodeStatus) -> Option<String> {
    let process = status.stray_processes.first()?;
    let owner = (process.pod.as_ref()).map_or("the host".to_owned(), |pod| format!("pod {pod}"));
    Some(format!(
        "process {} of {owner} uses a GPU without a seat",
        process.pid
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    fn conditions(status: &GpuNodeStatus) -> Vec<(&str, &str)> {
        (status.conditions.iter())
            .map(|c| (c.type_.as_str(), c.status.as_str()))
            .collect()
    }

    #[test]
    fn conditions_follow_kstatus() {
        let mut status = GpuNodeStatus {
            phase: Phase::Switching,
            ..GpuNodeStatus::default()
        };
        summarise(&mut status, None, Some(1), at(0));
        assert_eq!(
            conditions(&status),
            [("Ready", "False"), ("Reconciling", "True")]
        );

        status.phase = Phase::Open;
        summarise(&mut status, None, Some(1), at(5));
        assert_eq!(conditions(&status), [("Ready", "True")]);
        assert_eq!(status.trouble, None);

        let settled = status.clone();
        summarise(&mut status, None, Some(1), at(60));
        assert_eq!(status, settled);

        status.fault = Some("XID 79".into());
        summarise(&mut status, Some("no driver"), Some(1), at(90));
        assert_eq!(
            conditions(&status),
            [("Ready", "False"), ("Stalled", "True")]
        );
        assert_eq!(status.trouble.as_deref(), Some("XID 79"));
        assert!(
            status.conditions[1]
                .message
                .contains(CLEAR_FAULT_ANNOTATION)
        );
    }
}
