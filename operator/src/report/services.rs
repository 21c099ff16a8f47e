//! How a course's services stand, and how long they took to load.

use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::{convert::samples_as_status, service::ServiceStatus};
use schoolbell_planner::{Course, ObjectName, Sample, Snapshot};

/// Anything slower was stuck, or has only been ready again after a stumble.
const LONGEST_LOAD: SignedDuration = SignedDuration::from_mins(45);

/// A load is timed when a service that was `before` not ready now is.
pub(super) fn statuses(
    course: &ObjectName,
    before: &[ServiceStatus],
    snapshot: &Snapshot,
    now: Timestamp,
) -> Vec<ServiceStatus> {
    let status = |booked: &Course| {
        let service = booked.service.as_ref().filter(|it| it.course == *course)?;
        let deployment = service.deployment.name.clone();
        let found = snapshot.deployment(&service.deployment);
        let ready = found.is_some_and(|it| it.replicas > 0 && it.ready >= service.replicas);
        let own = snapshot
            .pods
            .iter()
            .filter(|it| it.course.as_ref() == Some(&booked.name));
        let started = own.filter_map(|it| it.seat()?.started).max();
        let was_loading = before
            .iter()
            .any(|it| it.deployment == deployment && !it.ready);
        let took =
            started.map(|it| SignedDuration::from_secs((now.as_second() - it.as_second()).max(0)));
        let mut loads = service.loads.clone();
        if let Some(took) = took.filter(|it| ready && was_loading && *it <= LONGEST_LOAD) {
            loads.add(Sample { at: now, took });
        }
        Some(ServiceStatus {
            deployment: deployment.into(),
            ready,
            loads: samples_as_status(&loads),
        })
    };
    snapshot.courses.iter().filter_map(status).collect()
}
