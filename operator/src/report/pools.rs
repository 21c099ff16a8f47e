//! The status and events of each GpuPool.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Resource, ResourceExt};
use schoolbell_crds::{
    GpuPool,
    conditions::{Conditions, NODES_HEALTHY, PROFILES_USABLE},
    convert::{Invalid, learnt_as_status, price_as_number},
    gpu_pool::{GpuPoolStatus, NodesOut, PoolClass},
    oversubscription::Oversubscription,
};
use schoolbell_planner::{Action, HoldTarget, Name, Plan, PoolReport, Step, Trouble};

use super::{
    debounce::StalledDebounce,
    outlet::{Outlet, Write},
    stockouts, would_do,
};
use crate::{
    events::{self, Note},
    observe::{Seen, is_deleted},
};

const MOST_NODES_NAMED: usize = 4;

pub(super) fn statuses<'a>(
    outlet: &'a Outlet,
    plan: &'a Plan,
    seen: &'a Seen,
    sighted: &stockouts::Sighted,
    debounce: &mut StalledDebounce,
    now: Timestamp,
) -> impl Iterator<Item = Write<'a>> {
    let present = (seen.pools.objects.iter()).filter(|pool| !is_deleted(pool.as_ref()));
    present.filter_map(move |pool| {
        let name = pool.name_any();
        let before = pool.status.clone().unwrap_or_default();
        let (mut status, problem) = status(
            pool,
            &before,
            plan.pools.get(name.as_str()),
            seen.pools.problem(&name),
            now,
        );
        if debounce.hold_back(pool.as_ref(), &before.conditions, &status.conditions) {
            return None;
        }
        let in_use = seen.snapshot.pools.iter().find(|it| it.name == name);
        status.learnt = in_use.map_or_else(|| before.learnt.clone(), learnt_as_status);
        status.oversubscription = in_use.map_or_else(Vec::new, |it| {
            Oversubscription::all(it, &seen.snapshot.nodes)
        });
        let spec = seen.pools.spec_in_force(&name);
        status.last_valid_spec = spec.map(|spec| serde_json::json!(spec).to_string());
        let reported = sighted.in_pool(&name);
        status.stockouts = in_use.map_or_else(Vec::new, |pool| {
            let is_growing = status.nodes_requested > 0;
            stockouts::listed(
                pool,
                reported,
                &before.stockouts,
                (&seen.snapshot.nodes, is_growing),
            )
        });
        let problem = problem.filter(|_| status.problem != before.problem);
        let notes: Vec<Note> = (problem.into_iter())
            .chain(stockouts::news(reported, &before.stockouts))
            .chain(would_do::news(&status.would_do, &before.would_do))
            .collect();
        (status != before).then(|| {
            outlet.status(
                outlet.writer.cluster::<GpuPool>(),
                &outlet.cache.pools,
                pool,
                &status,
                notes,
            )
        })
    })
}

/// The status, and its problem as an event.
fn status(
    pool: &GpuPool,
    before: &GpuPoolStatus,
    report: Option<&PoolReport>,
    invalid: Option<&Invalid>,
    now: Timestamp,
) -> (GpuPoolStatus, Option<Note>) {
    let mut conditions = Conditions::after(&before.conditions, pool.metadata.generation, now);
    let invalid = invalid
        .cloned()
        .or_else(|| no_usable_profile(pool, report?));
    let all_well = if pool.spec.observe_only {
        "The pool only observes: it changes no pod or node."
    } else {
        "The pool is in use."
    };
    conditions.ready_unless(invalid.as_ref(), all_well);
    let mut problem = invalid.map(|invalid| Note::warning(invalid.reason, invalid.message));
    if let Some(report) = report {
        let checks = [
            (
                NODES_HEALTHY,
                troubled_nodes(report),
                "No node is being planned around.",
            ),
            (
                PROFILES_USABLE,
                unusable_profiles(report),
                "Each profile can run on some node group.",
            ),
        ];
        for (kind, finding, all_well) in checks {
            match &finding {
                Some(finding) => conditions.set(kind, false, finding.reason, &finding.message),
                None => conditions.set(kind, true, "AsExpected", all_well),
            }
            problem = problem.or(finding);
        }
    }
    let report = report.cloned().unwrap_or_default();
    let status = GpuPoolStatus {
        observed_generation: pool.metadata.generation,
        nodes: report.nodes,
        nodes_ready: report.nodes_ready,
        nodes_requested: report.nodes_requested,
        seats_in_use: report.seats_in_use,
        seats_ready: report.seats_ready,
        pods_waiting: report.pods_waiting,
        cost_per_hour: price_as_number(report.cost_per_hour),
        next: report.next.map(|next| PoolClass {
            course: next.course.to_string(),
            start: Time(next.start),
            end: Time(next.end),
            seats: next.seats,
        }),
        problem: (problem.clone())
            .or_else(|| report.stockouts.first().map(stockouts::about))
            .map(|problem| problem.message),
        stockouts: Vec::new(),
        unavailable: (report.absences.into_iter())
            .map(|it| NodesOut {
                node_group: it.group.into(),
                from: Time(it.span.start),
                to: Time(it.span.end),
                nodes: it.nodes.iter().map(Name::to_string).collect(),
                still_in_use_by: it.staying.iter().map(ToString::to_string).collect(),
            })
            .collect(),
        oversubscription: Vec::new(),
        learnt: Vec::new(),
        last_valid_spec: None,
        would_do: would_do::sentences(&report.withheld),
        conditions: conditions.into_list(),
    };
    (status, problem)
}

/// Each is named with its trouble, as its own agent may not know of it, or may not be running.
fn troubled_nodes(report: &PoolReport) -> Option<Note> {
    let mut troubled = report
        .troubles
        .iter()
        .filter(|(_, trouble)| **trouble != Trouble::Leaving);
    let mut sentences: Vec<String> = (troubled.by_ref().take(MOST_NODES_NAMED))
        .map(|(node, trouble)| format!("Node {node} {trouble}, and is out of use."))
        .collect();
    let others = troubled.count();
    if others > 0 {
        sentences.push(format!(
            "So are {others} more; see `kubectl get gpunodes` and `kubectl describe nodes`."
        ));
    }
    (!sentences.is_empty()).then(|| Note::warning("NodeUnusable", sentences.join(" ")))
}

fn no_usable_profile(pool: &GpuPool, report: &PoolReport) -> Option<Invalid> {
    let mut profiles = pool.spec.profiles.iter();
    let none = profiles.all(|profile| report.unusable_profiles.contains_key(profile.name.as_str()));
    let causes = unusable_profiles(report).filter(|_| none)?.message;
    let problem = format!("none can be used, so the pool has no seats. {causes}");
    Some(Invalid::new("NoUsableProfile", "spec.profiles", problem))
}

fn unusable_profiles(report: &PoolReport) -> Option<Note> {
    let sentences: Vec<String> = report
        .unusable_profiles
        .iter()
        .map(|(profile, cause)| format!("Profile \"{profile}\" cannot be used: {cause}"))
        .collect();
    (!sentences.is_empty()).then(|| Note::warning("ProfileUnusable", sentences.join(" ")))
}

/// One event for each batch of nodes asked for, as that is what costs money.
pub(super) fn news<'a>(outlet: &'a Outlet, seen: &'a Seen, done: &[Step]) -> Vec<Write<'a>> {
    let mut asked: BTreeMap<(&str, &str, String), u32> = BTreeMap::new();
    for step in done {
        if let Action::Hold {
            pool,
            group,
            target: HoldTarget::NewNode(_),
            ..
        } = &step.action
        {
            *asked
                .entry((pool, group, step.why.to_string()))
                .or_default() += 1;
        }
    }
    let events = asked.into_iter().filter_map(|((pool, group, why), count)| {
        let nodes = if count == 1 { "node" } else { "nodes" };
        let note = Note::normal(
            "NodesRequested",
            format!("Asked for {count} {group} {nodes} {why}."),
        );
        Some(Box::pin(events::publish(
            &outlet.writer,
            seen.pools.object(pool)?.object_ref(&()),
            note,
        )) as Write<'a>)
    });
    events.collect()
}
