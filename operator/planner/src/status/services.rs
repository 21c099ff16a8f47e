//! A class is ready only when its services are.

use std::collections::BTreeMap;

use crate::{
    demand::Demand,
    inventory::Inventory,
    model::{CourseReport, CourseState, ObjectName, Shortfall},
};

pub(super) fn hold_back(
    reports: &mut BTreeMap<ObjectName, CourseReport>,
    demand: &Demand<'_>,
    inventory: &Inventory<'_>,
) {
    for course in demand.courses.iter().map(|it| it.course) {
        let Some(service) = &course.service else {
            continue;
        };
        let cause = reports
            .get(&course.name)
            .and_then(|it| it.shortfall.clone());
        let Some(report) = (reports.get_mut(&service.course))
            .filter(|it| it.next.is_some() && it.shortfall.is_none())
        else {
            continue;
        };
        let found = inventory.snapshot.deployment(&service.deployment);
        let is_loading = found.is_some_and(|it| it.ready < service.replicas);
        let deployment = service.deployment.name.clone();
        report.shortfall = match report.state {
            CourseState::Suspended => None,
            _ if service.is_missing => Some(Shortfall::ServiceMissing { deployment }),
            state => {
                (cause.is_some() || (is_loading && state == CourseState::InClass)).then(|| {
                    Shortfall::ServiceNotReady {
                        deployment,
                        cause: cause.map(Box::new),
                    }
                })
            }
        };
        if report.shortfall.is_some() {
            report.state = CourseState::Short;
        } else if is_loading && report.state == CourseState::Ready {
            report.state = CourseState::Warming;
        }
    }
}
