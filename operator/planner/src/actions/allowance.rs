//! Tells each pod that is seated how many hours its user has left.

use foldhash::HashMap;

use crate::{Action, Plan, Snapshot, quota::Quotas};

pub(crate) fn tell_allowances(snapshot: &Snapshot, quotas: &Quotas<'_>, plan: &mut Plan) {
    let admissions = plan.steps.iter_mut().filter_map(|it| match &mut it.action {
        Action::Admit(admission) => Some((&*admission.pod.uid, &mut admission.allowance)),
        _ => None,
    });
    let mut allowances: HashMap<_, _> = admissions.collect();
    for pod in snapshot.pods.iter().filter(|pod| pod.seat().is_none()) {
        if let Some(allowance) = allowances.get_mut(&*pod.id.uid) {
            **allowance = quotas.allowance(&pod.work);
        }
    }
}
