//! Scales each service up for its classes, and to zero afterwards.

use crate::{
    demand::Demand,
    model::{Action, Deployment, Plan, Snapshot, Why},
};

pub(crate) fn scale(demand: &Demand<'_>, snapshot: &Snapshot, plan: &mut Plan) {
    for info in &demand.courses {
        let service = info.course.service.as_ref().filter(|it| !it.is_missing);
        let Some((service, found)) =
            service.and_then(|it| Some((it, snapshot.deployment(&it.deployment)?)))
        else {
            continue;
        };
        let mut classes = info.classes.iter().map(|id| &demand.classes[*id]);
        if classes.any(|it| it.is_active() && !it.is_called_off) {
            set(
                found,
                service.replicas,
                Why::Class(service.course.clone()),
                plan,
            );
        } else {
            set(found, 0, Why::Unneeded, plan);
        }
    }
}

/// Those that were scaled up for a service that no course lists any more.
pub(super) fn scale_down_orphans(snapshot: &Snapshot, plan: &mut Plan) {
    let mut ours: Vec<_> = (snapshot.deployments.iter())
        .filter(|it| it.is_scaled_by_us && it.replicas > 0)
        .collect();
    ours.sort_by_key(|it| &it.name);
    for found in ours {
        let mut services = snapshot.courses.iter().filter_map(|it| it.service.as_ref());
        if !services.any(|it| it.deployment == found.name && !it.is_missing) {
            set(found, 0, Why::LeftPool, plan);
        }
    }
}

fn set(found: &Deployment, replicas: u32, why: Why, plan: &mut Plan) {
    if found.replicas != replicas {
        let deployment = found.name.clone();
        plan.push(
            Action::Scale {
                deployment,
                replicas,
            },
            why,
        );
    }
}
