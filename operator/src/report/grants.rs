//! What a Grant's status says.

use jiff::Timestamp;
use kube::ResourceExt;
use schoolbell_crds::{
    Grant,
    conditions::Conditions,
    convert::{Invalid, as_number},
    grant::{GrantState, GrantStatus},
};
use schoolbell_planner::{GrantReport, Millionths, Plan};

use super::outlet::{Outlet, Write};
use crate::observe::Seen;

pub(super) fn statuses<'a>(
    outlet: &'a Outlet,
    plan: &Plan,
    seen: &'a Seen,
    now: Timestamp,
) -> impl Iterator<Item = Write<'a>> {
    seen.grants.iter().filter_map(move |grant| {
        let status = status(grant, plan.grants.get(&grant.object_name()), now);
        (grant.status.as_ref() != Some(&status)).then(|| {
            let api = outlet.writer.within(&grant.namespace().unwrap_or_default());
            outlet.status(api, &outlet.cache.grants, grant, &status, None)
        })
    })
}

fn status(grant: &Grant, report: Option<&GrantReport>, now: Timestamp) -> GrantStatus {
    let (before, generation) = (
        grant.status.clone().unwrap_or_default(),
        grant.metadata.generation,
    );
    let mut status = GrantStatus {
        observed_generation: generation,
        ..GrantStatus::default()
    };
    let refused = |reason, field, problem: String| Err(Invalid::new(reason, field, problem));
    let outcome = match report {
        Some(GrantReport::InForce { accepted, last_day }) => {
            status.budget = Some(accepted.giver.to_string());
            status.drawn_before = Some(as_number(accepted.drawn_before));
            let until = last_day
                .map(|day| format!(" through {day}"))
                .unwrap_or_default();
            Ok((
                GrantState::InForce,
                format!(
                    "It is in force{until}, and Budget \"{}\" gives the time.",
                    accepted.giver
                ),
            ))
        }
        Some(GrantReport::Expired { giver }) => {
            status.budget = Some(giver.to_string());
            Ok((
                GrantState::Expired,
                "The period in which it was given is over.".to_owned(),
            ))
        }
        Some(GrantReport::NotGrantable { budget }) => refused(
            "NotGrantable",
            "spec.course",
            format!(
                "neither Budget \"{budget}\" nor one above it allows Grants. Ask the platform team to set its spec.grantable."
            ),
        ),
        Some(GrantReport::OverCap { giver, left, cap }) => refused(
            "OverCap",
            "spec.gpuHours",
            format!(
                "Budget \"{giver}\" has {} of its {} grantable GPU-hours left in this period. Delete this and give fewer, or ask the platform team to raise its spec.grantable.",
                Millionths(*left),
                Millionths(*cap)
            ),
        ),
        None => refused(
            "CourseNotReady",
            "spec.course",
            format!(
                "there is no CourseSchedule \"{}\" here that is ready. See `kubectl get courses`.",
                grant.spec.course
            ),
        ),
    };
    let (state, all_well) = outcome
        .clone()
        .unwrap_or((GrantState::NotInForce, String::new()));
    let mut conditions = Conditions::after(&before.conditions, generation, now);
    conditions.ready_unless(outcome.as_ref().err(), &all_well);
    GrantStatus {
        state: Some(state),
        problem: outcome.err().map(|it| it.message),
        conditions: conditions.into_list(),
        ..status
    }
}
