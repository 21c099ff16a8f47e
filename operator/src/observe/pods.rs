//! Pods as the planner sees them: who holds a seat, who may have one, and Schoolbell's own.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    iter::zip,
    mem::{replace, take},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::GpuNode;
use schoolbell_crds::convert::Charge;
use schoolbell_planner::{
    GpuUse, Marks, Name, ObjectName, Placeholder, Placement, Pod, PodId, PodState, Seat, Tier,
    Wait, Warmer, Warmth, Work, terms_as_found,
};

use super::{Seen, SeenCourse, neighbours::keep_apart, servers::mark_servers};
use crate::cache::{GpuPod, Named, Owner, PodFacts, PodKind, Verdict, answer};

/// A gated pod can reach the cache before its owners, or the label that got it gated. Only one older than this
/// is taken to have lost them, or to be in a namespace that has left its pool.
const LABEL_LAG: SignedDuration = SignedDuration::from_secs(10);

/// In a rush only GPU pods change, so what is made of the others can be kept.
pub(super) fn note_changes(seen: &mut Seen, earlier: &mut Seen) {
    let changes = (seen.pods).changes_by(&earlier.pods, |a, b| a.id.name.cmp(&b.id.name));
    let versions = || changes.iter().flatten().flatten();
    let is_averse = |it: &PodFacts| !it.neighbour.aversions.is_empty();
    seen.has_other_pod_news = versions().any(|it| it.gpu().is_none());
    seen.averse = if versions().any(|it| is_averse(it)) {
        seen.pods
            .iter()
            .filter(|it| is_averse(it))
            .cloned()
            .collect()
    } else {
        take(&mut earlier.averse)
    };
}

pub(super) fn add_gpu_pods(seen: &mut Seen, earlier: &mut Seen, now: Timestamp) {
    let (mut pods, mut seated) = (take(&mut earlier.snapshot.pods), take(&mut earlier.seated));
    let is_same_around = seen.namespaces.is(&earlier.namespaces)
        && seen.storage.is(&earlier.storage)
        && seen.services == earlier.services
        && serve_alike(&seen.courses, &earlier.courses);
    if !is_same_around {
        seated.clear();
    }
    let has_new_owners = !Arc::ptr_eq(&seen.owners, &earlier.owners);
    if !is_same_around || has_new_owners || earlier.has_unseated || !seen.pods.is(&earlier.pods) {
        // Old pods leave at the front as new ones join at the back, so no second list is allocated.
        pods.truncate(seated.len());
        let (mut queue, room) = (VecDeque::from(pods), seated.len());
        let mut before = replace(&mut seated, Vec::with_capacity(room))
            .into_iter()
            .peekable();
        for facts in seen.pods.iter() {
            let is_same =
                |it: &Option<Arc<PodFacts>>| it.as_ref().is_some_and(|it| Arc::ptr_eq(it, facts));
            // Most pods are as they were, and need no visit.
            if !has_new_owners && let Some(same) = before.next_if(is_same) {
                queue.rotate_left(1);
                seated.push(same);
                continue;
            }
            let Some(pod) = facts.gpu() else { continue };
            let is_past = |it: &Option<Arc<PodFacts>>| {
                !is_same(it) && it.as_ref().is_none_or(|it| it.id <= facts.id)
            };
            while before.next_if(is_past).is_some() {
                queue.pop_front();
            }
            if let Some(same) = before.next_if(is_same) {
                queue.rotate_left(1);
                if let Some(kept) = queue.back_mut().filter(|_| has_new_owners) {
                    (seen.owners).describe(pod, &facts.id.name.namespace, &mut kept.work);
                }
                seated.push(same);
                continue;
            }
            let made = to_pod(facts, pod, seen, now);
            let has_seat =
                pod.seat.is_some() && made.as_ref().is_some_and(|it| it.seat().is_some());
            seen.has_unseated |= !has_seat;
            seated.extend(made.is_some().then(|| has_seat.then(|| facts.clone())));
            // Each place gets used in turn, so spare room would cost memory.
            if queue.len() == queue.capacity() {
                queue.reserve_exact(queue.len() / 8 + 16);
            }
            queue.extend(made);
        }
        queue.drain(..before.len());
        pods = queue.into();
        mark_single_replicas(&mut pods, seen);
        keep_apart(&mut pods, seen);
    }

    mark_servers(&mut pods, seen);

    let changes = seen.gpu_nodes.changes_since(&earlier.gpu_nodes);
    let remeasured: HashSet<&str> = (changes.into_iter())
        .filter(|[before, after]| !uses(*before).eq(uses(*after)))
        .filter_map(|[before, after]| Some(after.or(before)?.name()))
        .collect();
    if !remeasured.is_empty() {
        for (pod, _) in zip(&mut pods, &seated).filter(|(_, facts)| facts.is_some()) {
            if let PodState::Seated(seat) = &mut pod.state
                && remeasured.contains(seat.node.as_str())
            {
                seat.usage = measured(&pod.id, &seat.node, seen);
            }
        }
    }
    (seen.snapshot.pods, seen.seated) = (pods, seated);
}

/// The interactive pod of a StatefulSet or Deployment is a notebook while it is the only one.
fn mark_single_replicas(pods: &mut [Pod], seen: &Seen) {
    let mut replicas: HashMap<&str, Vec<&mut Pod>> = HashMap::new();
    for pod in pods
        .iter_mut()
        .filter(|it| it.has_owner && it.work.tier == Tier::Interactive)
    {
        if let Some(Owner::Replicator(uid)) =
            seen.pod(&pod.id).and_then(|it| Some(&it.gpu()?.owner))
        {
            replicas.entry(uid).or_default().push(pod);
        }
    }
    for all in replicas.into_values() {
        let is_single = all.iter().filter(|it| it.gone_by.is_none()).count() <= 1;
        for pod in all {
            pod.notebook = is_single;
        }
    }
}

/// Whether each course has the same pool in both.
pub(super) fn serve_alike(a: &[Arc<SeenCourse>], b: &[Arc<SeenCourse>]) -> bool {
    let is_alike = |(a, b): (&Arc<SeenCourse>, &Arc<SeenCourse>)| {
        Arc::ptr_eq(a, b) || (&a.name, a.pool()) == (&b.name, b.pool())
    };
    a.len() == b.len() && zip(a, b).all(is_alike)
}

/// What the node's agent has found out of the ordinary, by the pod's UID.
pub(super) fn uses(node: Option<&GpuNode>) -> impl Iterator<Item = (&str, GpuUse)> {
    let pods = node
        .into_iter()
        .flat_map(|it| &it.status)
        .flat_map(|it| &it.pods);
    let all = pods.map(|pod| (pod.uid.as_str(), pod.to_usage()));
    all.filter(|(_, it)| *it != GpuUse::default())
}

fn measured(pod: &PodId, node: &str, seen: &Seen) -> GpuUse {
    let found = uses(seen.gpu_nodes.named(node)).find(|(uid, _)| *uid == pod.uid);
    found.map(|(_, usage)| usage).unwrap_or_default()
}

fn to_pod(facts: &PodFacts, pod: &GpuPod, seen: &Seen, now: Timestamp) -> Option<Pod> {
    let namespace = &facts.id.name.namespace;
    let membership = seen.membership(namespace);
    let joined = membership.pool.as_ref().filter(|_| pod.gpus > 0);
    let is_early = || membership.pool.is_none() || seen.owners.is_missing_one(pod, namespace);
    if pod.gated && now < facts.created + LABEL_LAG && is_early() {
        return None;
    }
    let deployment = pod.deployment.as_deref();
    let served = deployment.and_then(|name| seen.services.get(&ObjectName::new(namespace, name)));
    let labelled = || (pod.course.as_ref()).map(|name| ObjectName::new(namespace, name));
    let course_name = served.cloned().or_else(labelled);
    let course = course_name.as_ref().and_then(|name| seen.course(name));
    let pool = joined.map(|joined| course.and_then(SeenCourse::pool).unwrap_or(joined));

    let own = Charge {
        namespace,
        membership,
        course: None,
        named: pod.budget.as_deref(),
    };
    let charge = course.map_or(own, |it| it.object.charge(membership));
    let budget = (pod.seat.as_ref()).map_or_else(
        || seen.budgets.tree.budget_for(charge),
        |seat| &seat.terms.budget,
    );

    let mut placement = Placement::default();
    let state = match (&pod.seat, &facts.node) {
        _ if pod.gated => {
            let checked = pool.map(|pool| {
                check_standing(pod, course, pool, seen, || {
                    seen.budgets.tree.check_charge(own)
                })?;
                placement = seen.storage.narrowed(&pod.placement, facts)?;
                Ok(())
            });
            PodState::Gated {
                obstacle: checked.and_then(Result::err),
            }
        }
        (Some(seat), _) if pool.is_some() => PodState::Seated(Seat {
            usage: measured(&facts.id, &seat.node, seen),
            ..seat.clone()
        }),
        (_, Some(node)) => pool
            .and_then(|pool| seat_as_found(facts, pool, budget, seen))
            .map_or_else(
                || PodState::Foreign { node: node.clone() },
                PodState::Seated,
            ),
        (_, None) => return None,
    };
    let mut work = Work {
        budget: budget.into(),
        is_service: served.is_some(),
        tier: served.map_or(pod.work.tier, |_| Tier::Serving),
        ..pod.work.clone()
    };
    seen.owners.describe(pod, namespace, &mut work);
    Some(Pod {
        id: facts.id.clone(),
        created: facts.created,
        pool: pool.map(Name::from),
        course: (served
            .zip(deployment)
            .map(|(course, name)| course.with_service(name)))
        .or(course_name),
        section: pod.section.clone(),
        profile: pod.profile.clone(),
        notebook: pod.work.tier == Tier::Interactive
            && matches!(pod.owner, Owner::Nobody | Owner::KubeflowNotebook(_)),
        has_owner: pod.owner != Owner::Nobody,
        work,
        gpus: pod.gpus,
        requests: seen.storage.requests(facts),
        placement,
        marks: Marks::default(),
        origin: pod.origin,
        state,
        gone_by: pod.gone_by,
    })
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
        hitch: None,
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
            pool: pool.into(),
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
        // The planner tells it that its course is missing, which is why it may have no budget.
        None if pod.course.is_some() => Ok(()),
        None => check_budget().map_err(|problem| Wait::BudgetUnusable {
            problem: format!("This pod has no budget to charge. Check {problem}"),
        }),
    }
}

pub(super) fn add_own_pods(seen: &mut Seen, earlier: &mut Seen, own_namespace: &str) {
    seen.snapshot.placeholders = take(&mut earlier.snapshot.placeholders);
    seen.snapshot.warmers = take(&mut earlier.snapshot.warmers);
    if !seen.has_other_pod_news
        && seen.lost_nodes == earlier.lost_nodes
        && seen.verdicts.is(&earlier.verdicts)
        && seen.order_failures.is(&earlier.order_failures)
        && seen.pools.is_run_like(&earlier.pools)
    {
        return;
    }
    seen.snapshot.placeholders.clear();
    seen.snapshot.warmers.clear();
    let mut by_pod: HashMap<&str, Vec<&Verdict>> = HashMap::new();
    let failures: Vec<&Verdict> = seen.order_failures.iter().map(Arc::as_ref).collect();
    for verdict in seen.verdicts.iter() {
        by_pod.entry(&verdict.pod_uid).or_default().push(verdict);
    }
    for facts in seen.pods.iter() {
        match (&facts.kind, &facts.node) {
            (PodKind::Placeholder(pod), node) if facts.id.name.namespace == own_namespace => {
                let asks_for_the_group =
                    || pod.request == seen.pools.request(&pod.pool, &pod.group);
                let verdicts = by_pod.get(facts.id.uid.as_str());
                seen.snapshot.placeholders.push(Placeholder {
                    id: facts.id.clone(),
                    pool: pod.pool.clone(),
                    group: pod.group.clone(),
                    created: facts.created,
                    is_request: pod.request.is_some(),
                    payer: pod.payer.clone(),
                    node: node.clone(),
                    running: pod.running,
                    placement: pod.placement.clone(),
                    exits_at: pod.exits_at,
                    spent: pod.warmth == Warmth::Ended
                        || node.as_ref().map_or_else(
                            || !asks_for_the_group(),
                            |it| seen.lost_nodes.contains(it),
                        ),
                    answer: verdicts.map(|it| answer(it, &failures)).unwrap_or_default(),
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
