//! Pods as the planner sees them: who holds a seat, who may have one, and Schoolbell's own.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::convert::{BudgetTree, Membership};
use schoolbell_planner::{
    GpuUse, ObjectName, Placeholder, Placement, Pod, PodState, Seat, Wait, Warmer, Warmth, Work,
    terms_as_found,
};

use super::{Seen, SeenCourse};
use crate::cache::{Cache, GpuPod, PodFacts, PodKind, Verdict, last_word};

/// A gated pod can reach the cache before the label that got it gated. Only one older than this is
/// taken to be in a namespace that has left its pool.
const LABEL_LAG: SignedDuration = SignedDuration::from_secs(10);

pub(super) fn add_gpu_pods(
    seen: &mut Seen,
    cache: &Cache,
    budgets: &BudgetTree<'_>,
    now: Timestamp,
) {
    let not_joined = Membership::default();
    for facts in &seen.pods {
        let Some(pod) = facts.gpu() else { continue };
        let namespace = &facts.id.name.namespace;
        let membership = seen.namespaces.get(namespace).unwrap_or(&not_joined);
        let joined = membership.pool.as_ref().filter(|_| pod.gpus > 0);
        if pod.gated && membership.pool.is_none() && now < facts.created + LABEL_LAG {
            continue;
        }
        let course_name = pod
            .course
            .as_ref()
            .map(|name| ObjectName::new(namespace, name));
        let course = course_name.as_ref().and_then(|name| {
            Some(
                &seen.courses[seen
                    .courses
                    .binary_search_by(|course| course.name.cmp(name))
                    .ok()?],
            )
        });
        let pool = joined.map(|joined| course.and_then(SeenCourse::pool).unwrap_or(joined));

        let named = course.map_or(pod.budget.as_ref(), |course| {
            course.object.spec.budget.as_ref()
        });
        let charged = pod.seat.as_ref().map(|seat| &seat.terms.budget);
        let budget = membership.budget_for(charged.or(named).map(String::as_str));

        let mut placement = Placement::default();
        let state = match (&pod.seat, &facts.node) {
            _ if pod.gated => {
                let checked = pool.map(|pool| {
                    check_standing(pod, course, pool, seen, || {
                        budgets.check_charge(
                            pod.budget.as_deref(),
                            "label schoolbell.dev/budget",
                            namespace,
                            membership.budget.as_deref(),
                        )
                    })?;
                    placement = with_volumes(facts, pod, cache)?;
                    Ok(())
                });
                PodState::Gated {
                    obstacle: checked.and_then(Result::err),
                }
            }
            (Some(seat), _) if pool.is_some() => PodState::Seated(measured(seat, facts, seen)),
            (_, Some(node)) => pool
                .and_then(|pool| seat_as_found(facts, pool, budget, seen))
                .map_or_else(
                    || PodState::Foreign { node: node.clone() },
                    PodState::Seated,
                ),
            (_, None) => continue,
        };
        seen.snapshot.pods.push(Pod {
            id: facts.id.clone(),
            created: facts.created,
            pool: pool.cloned(),
            course: course_name,
            profile: pod.profile.clone(),
            notebook: pod.notebook,
            work: Work {
                budget: budget.to_owned(),
                ..pod.work.clone()
            },
            gpus: pod.gpus,
            requests: facts.requests,
            placement,
            state,
            gone_by: pod.gone_by,
        });
    }
}

/// In a pool that only observes, a pod is metered on the node that kube-scheduler gave it.
fn seat_as_found(facts: &PodFacts, pool: &str, budget: &str, seen: &Seen) -> Option<Seat> {
    let pool =
        (seen.snapshot.pools.iter()).find(|it| it.name == pool && seen.pools.is_observed(pool))?;
    let (name, nodes, pod) = (facts.node.as_ref()?, &seen.snapshot.nodes, facts.gpu()?);
    let node = &nodes[nodes.binary_search_by(|node| node.name.cmp(name)).ok()?];
    Some(Seat {
        node: name.clone(),
        since: facts.created,
        bound: true,
        started: pod.started,
        terms: terms_as_found(pool, node, pod.gpus, budget)?,
        leave_by: None,
        notice: None,
        usage: GpuUse::default(),
    })
}

/// Checks that the pod may have a seat at all.
fn check_standing(
    pod: &GpuPod,
    course: Option<&SeenCourse>,
    pool: &str,
    seen: &Seen,
    check_budget: impl FnOnce() -> Result<(), schoolbell_crds::convert::Invalid>,
) -> Result<(), Wait> {
    if let Some(gate) = &pod.other_gate {
        return Err(Wait::OtherGate { gate: gate.clone() });
    }
    if !pod.has_room {
        let cause = "its annotations take nearly all of the 256 KiB that Kubernetes allows. Shorten them to 254 KiB.";
        return Err(Wait::PatchRefused {
            cause: cause.into(),
        });
    }
    if let Some(problem) = seen.pools.refusal(pool) {
        return Err(Wait::PoolNotReady {
            pool: pool.to_owned(),
            problem: problem.as_sentence(),
        });
    }
    match course {
        Some(course) => course
            .verdict
            .as_ref()
            .map(drop)
            .map_err(|problem| Wait::CourseNotReady {
                course: course.name.clone(),
                problem: problem.as_sentence(),
            }),
        None => check_budget().map_err(|problem| Wait::BudgetUnusable {
            problem: format!("This pod has no budget to charge. Check {problem}"),
        }),
    }
}

/// The nodes that the pod and all its volumes allow.
fn with_volumes(facts: &PodFacts, pod: &GpuPod, cache: &Cache) -> Result<Placement, Wait> {
    pod.volume_claims
        .iter()
        .try_fold(pod.placement.clone(), |placement, name| {
            let not_ready = || Wait::VolumeNotReady {
                claim: name.clone(),
            };
            let claim = cache
                .claims
                .get(&facts.id.name.namespace, name)
                .ok_or_else(not_ready)?;
            match &claim.volume {
                Some(volume) => {
                    Ok(placement.and(&*cache.volumes.get("", volume).ok_or_else(not_ready)?))
                }
                // Such a volume follows the pod. Any other may yet turn up in a zone that the pin rules out.
                None => claim
                    .class
                    .as_ref()
                    .and_then(|class| cache.late_binding_classes.get("", class))
                    .map(|_| placement)
                    .ok_or_else(not_ready),
            }
        })
}

fn measured(seat: &Seat, pod: &PodFacts, seen: &Seen) -> Seat {
    Seat {
        usage: seen
            .use_of(&pod.id)
            .map(schoolbell_crds::gpu_node::PodUse::to_usage)
            .unwrap_or_default(),
        ..seat.clone()
    }
}

pub(super) fn add_own_pods(seen: &mut Seen, cache: &Cache, own_namespace: &str) {
    let verdicts = cache.verdicts.all();
    let mut by_pod: HashMap<&str, Vec<&Verdict>> = HashMap::new();
    for verdict in &verdicts {
        by_pod.entry(&verdict.pod_uid).or_default().push(verdict);
    }
    for facts in &seen.pods {
        match (&facts.kind, &facts.node) {
            (PodKind::Placeholder(pod), node) if facts.id.name.namespace == own_namespace => {
                let asks_for_the_group =
                    || pod.request == seen.pools.request(&pod.pool, &pod.group);
                let verdicts = by_pod.get(facts.id.uid.as_str()).filter(|_| node.is_none());
                seen.snapshot.placeholders.push(Placeholder {
                    id: facts.id.clone(),
                    pool: pod.pool.clone(),
                    group: pod.group.clone(),
                    created: facts.created,
                    node: node.clone(),
                    running: pod.running,
                    placement: pod.placement.clone(),
                    exits_at: pod.exits_at,
                    spent: pod.warmth == Warmth::Ended || (node.is_none() && !asks_for_the_group()),
                    autoscaler_says: verdicts.and_then(|verdicts| last_word(verdicts)),
                });
            }
            (PodKind::Warmer(pod), Some(node)) => seen.snapshot.warmers.push(Warmer {
                id: facts.id.clone(),
                node: node.clone(),
                image: pod.image.clone(),
                pull_secrets: pod.pull_secrets.clone(),
                requests: facts.requests,
                created: facts.created,
                exits_at: pod.exits_at,
                warmth: pod.warmth.clone(),
            }),
            _ => {}
        }
    }
}
