//! Pools that only observe. They are planned like any other, and the steps are then held back.

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use crate::{
    Action, Answer, CourseState, HoldTarget, Node, NodeRecord, ObjectName, Placeholder, Placement,
    Plan, PodId, PodState, Pool, Snapshot, Step, Terms, Why,
    ledger::gpus_of,
    model::{Name, is_deferred_as},
    quota::part_of,
};

/// Moves the steps that would change `pool` into its report, and takes back what Schoolbell still
/// has there: gates, warnings, placeholders, warmers and bookings. Nodes stay as they are cut.
pub fn withhold(plan: &mut Plan, pool: &str, snapshot: &Snapshot, now: Timestamp) {
    let nodes = || snapshot.nodes.iter().filter(|node| node.pool == pool);
    let pods = || (snapshot.pods.iter()).filter(|pod| pod.pool.as_deref() == Some(pool));
    let node_names: HashSet<&str> = nodes().map(|node| node.name.as_str()).collect();
    let placeholders = snapshot.placeholders.iter().filter(|it| it.pool == pool);
    let warmers = (snapshot.warmers.iter()).filter(|it| node_names.contains(it.node.as_str()));
    let own: Vec<_> = (placeholders.map(|it| &it.id))
        .chain(warmers.map(|it| &it.id))
        .collect();
    let ids: HashSet<_> = pods().map(|pod| &pod.id).chain(own.clone()).collect();

    let is_here = |action: &Action| match action {
        Action::Admit(admission) => admission.pool == pool,
        Action::Warm(order) => order.pool == pool,
        Action::Hold { pool: name, .. } => name == pool,
        Action::Notify { pod, .. }
        | Action::DrawOnGrant { pod, .. }
        | Action::Evict { pod, .. }
        | Action::Remove { pod } => ids.contains(pod),
        Action::Suspend { pods, .. } => pods.iter().any(|pod| ids.contains(pod)),
        Action::Record { node, .. }
        | Action::Label { node, .. }
        | Action::DeferUpgrade { node, .. } => node_names.contains(node.as_str()),
        Action::Scale { deployment, .. } => (snapshot.courses.iter()).any(|it| {
            it.pool == pool
                && it
                    .service
                    .as_ref()
                    .is_some_and(|it| it.deployment == *deployment)
        }),
        Action::Ungate { .. } | Action::Resume { .. } | Action::Forget { .. } => false,
    };
    let mut withheld: Vec<_> = (plan.steps.extract_if(.., |step| is_here(&step.action))).collect();
    // Nodes are neither cut nor added until those that exist are held, which here they never are.
    let holds: Vec<_> = withheld.iter().filter_map(|it| holder(it, now)).collect();
    if !holds.is_empty() {
        let mut held = snapshot.clone();
        held.placeholders.extend(holds);
        withheld.retain(|step| holder(step, now).is_some());
        let next = crate::pass::plan(&held, now).steps.into_iter();
        withheld.extend(next.filter(|step| is_here(&step.action)));
    }
    if let Some(report) = plan.pools.get_mut(pool) {
        (report.withheld, report.nodes_requested) = (withheld, 0);
    }
    plan.waits.retain(|pod, _| !ids.contains(pod));
    plan.over_memory.retain(|pod| !ids.contains(pod));

    let undo = pods().filter(|pod| pod.gone_by.is_none()).filter_map(|it| {
        let pod = it.id.clone();
        match &it.state {
            PodState::Gated { .. } => Some(Action::Ungate { pod }),
            PodState::Seated(seat) => seat.notice.map(|_| Action::Notify { pod, notice: None }),
            PodState::Foreign { .. } => None,
        }
    });
    let removals = own.into_iter().map(|id| Action::Remove { pod: id.clone() });
    let deferring = nodes().filter(|node| !is_deferred_as(&node.labels, false));
    let upgrades = deferring.map(|node| Action::DeferUpgrade {
        node: node.name.clone(),
        deferred: false,
    });
    let records = nodes().filter_map(bare_record);
    for action in undo.chain(removals).chain(records).chain(upgrades) {
        plan.push(action, Why::ObserveOnly);
    }

    // From the start of a warm-up, any lack of seats only says that nothing was done.
    for course in snapshot.courses.iter().filter(|it| it.pool == pool) {
        if let Some(report) = plan.courses.get_mut(&course.name)
            && let Some(next) = report.next.as_ref().filter(|next| next.warm_from <= now)
        {
            (report.shortfall, report.packed_to) = (None, None);
            report.state = if next.start <= now {
                CourseState::InClass
            } else {
                CourseState::Idle
            };
        }
    }
}

/// The placeholder that a step would put on a node that exists.
fn holder(step: &Step, now: Timestamp) -> Option<Placeholder> {
    let Action::Hold {
        pool,
        group,
        target: HoldTarget::Node(node),
        until,
        ..
    } = &step.action
    else {
        return None;
    };
    let name = ObjectName {
        namespace: Name::default(),
        name: node.clone(),
    };
    Some(Placeholder {
        id: PodId {
            name,
            uid: node.clone(),
        },
        pool: pool.clone(),
        group: group.clone(),
        created: now,
        is_request: false,
        payer: None,
        node: Some(node.clone()),
        running: true,
        placement: Placement::default(),
        exits_at: *until,
        spent: false,
        answer: Answer::default(),
    })
}

/// It is where the node's agent reports its GPUs. With a request, the agent would defend the cut.
fn bare_record(node: &Node) -> Option<Action> {
    let record = NodeRecord {
        pool: node.pool.clone(),
        group: node.group.clone(),
        request: None,
        bookings: Vec::new(),
        kept: Vec::new(),
        standby: Vec::new(),
        held_for: Vec::new(),
        idle_since: None,
        booted_at: None,
        payer: None,
    };
    (node.record.as_ref() != Some(&record)).then(|| Action::Record {
        node: node.name.clone(),
        record,
    })
}

/// The terms for a pod that took `seats` of `node` with no admission: its part of what the node advertises.
pub fn terms_as_found(pool: &Pool, node: &Node, seats: u32, budget: &str) -> Option<Terms> {
    let group = (pool.groups.iter()).find(|it| node.pool == pool.name && it.name == node.group)?;
    let out_of = node.advertised.max(seats);
    Some(Terms {
        budget: budget.into(),
        rate: part_of(group, &gpus_of(node, group), seats, out_of),
        contract: SignedDuration::ZERO,
        spare: false,
        grant: None,
        class: None,
    })
}
