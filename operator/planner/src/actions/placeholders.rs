//! Keeps one placeholder for each node that is wanted, and none for any other.

use std::collections::BTreeSet;

use foldhash::HashSet;
use jiff::Timestamp;

use super::{
    bridge::Bridges,
    rollover::{HANDOVER, OwnPod, exit_time, exit_time_after, roll_over},
};
use crate::{
    Action, HoldTarget, Node, NodeGroup, Placement, Plan, Scaling, Why,
    demand::Demand,
    fleet::{Fleet, Holder, Machine, Origin, Reservation},
};

/// What becomes of a machine.
#[derive(Debug, Clone, Default)]
pub(crate) struct Keep {
    /// `None` lets it go.
    pub why: Option<Why>,
    pub idle_since: Option<Timestamp>,
}

/// Returns a [`Keep`] for each machine.
pub(crate) fn hold(fleet: &Fleet<'_>, demand: &Demand<'_>, plan: &mut Plan) -> Vec<Keep> {
    let mut keeps: Vec<Keep> = fleet
        .machines
        .iter()
        .map(|machine| Keep {
            why: need(machine, demand),
            idle_since: None,
        })
        .collect();
    let mut machines = fleet.machines.iter().zip(&keeps);
    let lacks_nodes =
        machines.any(|(machine, keep)| machine.node().is_none() && keep.why.is_some());
    let in_doubt = requests_are_in_doubt(fleet);
    for group in &fleet.pool.groups {
        if group.scaling == Scaling::Placeholder {
            reuse_requests(fleet, group, &mut keeps);
            if in_doubt {
                keep_requests(fleet, group, &mut keeps);
            }
            if lacks_nodes {
                keep_sign_of_stockout(fleet, group, &mut keeps);
            }
            let below_minimum = keep_minimum(fleet, group, &mut keeps);
            keep_idle(fleet, demand, group, below_minimum > 0, &mut keeps);
            place(fleet, demand, group, &keeps, below_minimum, plan);
        }
        remove_unwanted(fleet, group, &keeps, plan);
    }
    keeps
}

fn need(machine: &Machine<'_>, demand: &Demand<'_>) -> Option<Why> {
    if let Some(class) = machine.live_classes().first() {
        return Some(Why::Class(demand.classes[*class].course.name.clone()));
    }
    let in_use = machine
        .live_reservations()
        .map(|reservation| reservation.holder == Holder::Seated)
        .max()?;
    Some(if in_use { Why::InUse } else { Why::WaitingWork })
}

/// A request that has been made is as good as a new one for the same kind of node, and older.
fn reuse_requests(fleet: &Fleet<'_>, group: &NodeGroup, keeps: &mut [Keep]) {
    let mut spare: Vec<_> = (fleet.machines_of(group))
        .filter(|(id, machine)| {
            matches!(machine.origin, Origin::Requested { .. }) && keeps[*id].why.is_none()
        })
        .collect();
    for (id, machine) in fleet.machines_of(group) {
        if matches!(machine.origin, Origin::Possible)
            && keeps[id].why.is_some()
            && let Some(index) =
                (spare.iter()).position(|(_, made)| made.placement == machine.placement)
        {
            keeps.swap(id, spare.remove(index).0);
        }
    }
}

/// Later classes are placed around requests, so dropping one can leave waiting work needing it.
fn requests_are_in_doubt(fleet: &Fleet<'_>) -> bool {
    let unborn = fleet
        .machines
        .iter()
        .filter(|machine| machine.node().is_none());
    let mut reservations = unborn.clone().flat_map(|machine| &machine.reservations);
    let is_waiting = |it: &Reservation<'_>| it.holder == Holder::Waiting && it.class.is_none();
    let waiting = reservations.clone().filter(|it| is_waiting(it));
    let mut ends = waiting.map(|reservation| reservation.span.end);
    // Work that is all of one length, and goes on any node, fits the same however the classes fall.
    let is_choosy = unborn
        .clone()
        .any(|machine| machine.is_live() && !machine.placement.is_anywhere());
    let is_mixed = ends
        .next()
        .is_some_and(|first| is_choosy || ends.any(|end| end != first));
    // Unless it fits only in the seats that they leave over.
    let is_foreseen = |it: &Reservation<'_>| it.holder == Holder::Foreseen;
    let is_squeezed = (unborn.clone()).any(|machine| {
        machine.reservations.iter().any(is_foreseen) && machine.reservations.iter().any(is_waiting)
    });
    is_squeezed || (is_mixed && reservations.any(is_foreseen))
}

fn keep_requests(fleet: &Fleet<'_>, group: &NodeGroup, keeps: &mut [Keep]) {
    for (id, machine) in fleet.machines_of(group) {
        if matches!(machine.origin, Origin::Requested { .. }) {
            keeps[id].why.get_or_insert(Why::WaitingWork);
        }
    }
}

/// Without one overdue request, the next stockout would send a class back to this group.
fn keep_sign_of_stockout(fleet: &Fleet<'_>, group: &NodeGroup, keeps: &mut [Keep]) {
    let overdue = (fleet.machines_of(group))
        .filter(|(_, machine)| machine.is_overdue() && machine.placement.is_anywhere())
        .min_by_key(|(id, _)| keeps[*id].why.is_none());
    if let Some((id, _)) = overdue {
        keeps[id].why.get_or_insert(Why::OutOfStock);
    }
}

/// Keeps machines up to `minNodes`, and returns how many more it takes than the group has.
fn keep_minimum(fleet: &Fleet<'_>, group: &NodeGroup, keeps: &mut [Keep]) -> u32 {
    let kept = fleet
        .machines_of(group)
        .filter(|(id, _)| keeps[*id].why.is_some())
        .count();
    let sound = |machine: &Machine<'_>| {
        machine.standing.trouble().is_none()
            && machine.placement.is_anywhere()
            && !matches!(machine.origin, Origin::Possible)
    };
    let mut spare: Vec<_> = fleet
        .machines_of(group)
        .filter(|(id, machine)| keeps[*id].why.is_none() && sound(machine))
        .collect();
    spare.sort_by_key(|(id, machine)| (machine.node().is_none(), !Fleet::is_held(machine), *id));
    let mut missing = (group.min_nodes as usize).saturating_sub(kept);
    for (id, _) in spare.into_iter().take(missing) {
        keeps[id].why = Some(Why::MinNodes);
        missing -= 1;
    }
    let counted = fleet
        .machines_of(group)
        .filter(|(id, machine)| machine.node().is_some() || keeps[*id].why.is_some())
        .count();
    u32::try_from(missing.min((group.max_nodes as usize).saturating_sub(counted)))
        .unwrap_or(u32::MAX)
}

/// Decides on the nodes that nothing needs.
fn keep_idle(
    fleet: &Fleet<'_>,
    demand: &Demand<'_>,
    group: &NodeGroup,
    below_minimum: bool,
    keeps: &mut [Keep],
) {
    let (now, idle_node_after) = (fleet.clock.now, fleet.pool.timing.idle_node_after);
    let growing = below_minimum
        || fleet
            .machines_of(group)
            .any(|(id, machine)| machine.node().is_none() && keeps[id].why.is_some());
    let standing_by =
        (fleet.machines_of(group)).filter(|(id, _)| keeps[*id].why == Some(Why::MinNodes));
    let mut bridges = Bridges::of(fleet, demand, group, standing_by.count());
    for (id, machine) in fleet.machines_of(group) {
        let Some(node) = machine.node().filter(|_| keeps[id].why.is_none()) else {
            continue;
        };
        // No student is about to come back to a node whose class was called off before it began.
        let called_off = node
            .record
            .as_ref()
            .and_then(|record| record.bookings.first())
            .is_some_and(|first| first.start > now);
        let recorded = node.record.as_ref().and_then(|record| record.idle_since);
        let idle_since = recorded.unwrap_or(if called_off {
            now - idle_node_after
        } else {
            now
        });
        let sound = machine.standing.trouble().is_none();
        let (is_ours, let_go_at) = (
            sound && Fleet::is_held(machine),
            idle_since + idle_node_after,
        );
        let why = if is_ours && bridges.keeps(let_go_at) {
            Some(Why::Bridging)
        } else if is_ours && !fleet.clock.reached(let_go_at) {
            Some(Why::RecentlyUsed)
        } else {
            let in_the_way =
                sound || takes_placeholders(node) || has_just_taken_one(fleet, machine);
            (growing && in_the_way).then_some(Why::Growing)
        };
        keeps[id] = Keep {
            why,
            idle_since: Some(idle_since),
        };
    }
}

fn takes_placeholders(node: &Node) -> bool {
    !node.leaving
        && node.ready_since.is_some()
        && node.cordon.is_none()
        && node.untolerated_taint.is_none()
}

/// kube-scheduler may use a node that looks closed: every pod tolerates `not-ready:NoExecute` for a
/// while. Dropping the placeholder that landed there would only make room for the next request.
fn has_just_taken_one(fleet: &Fleet<'_>, machine: &Machine<'_>) -> bool {
    let timeout = fleet.pool.timing.provision_timeout;
    (machine.placeholders.iter()).any(|held| {
        held.node.is_some() && !held.spent && !fleet.clock.reached(held.created + timeout)
    })
}

fn place(
    fleet: &Fleet<'_>,
    demand: &Demand<'_>,
    group: &NodeGroup,
    keeps: &[Keep],
    below_minimum: u32,
    plan: &mut Plan,
) {
    let now = fleet.clock.now;
    let hold = |target, until| Action::Hold {
        pool: fleet.pool.name.clone(),
        group: group.name.clone(),
        target,
        until,
    };
    let mut covering = false;
    let mut requests = Vec::new();
    for (id, machine) in fleet.machines_of(group) {
        let Some(why) = &keeps[id].why else { continue };
        let until = exit_time(machine, demand, now);
        if let Some(node) = machine.node() {
            let own_pods = machine.placeholders.iter().map(|held| OwnPod {
                id: &held.id,
                created: held.created,
                exits_at: held.exits_at,
                working: held.running,
                spent: held.spent,
            });
            if roll_over(own_pods.collect(), fleet.clock, plan) && !node.leaving {
                covering |= !Fleet::is_held(machine);
                plan.push(
                    hold(HoldTarget::Node(node.name.clone()), until),
                    why.clone(),
                );
            }
        } else if let Some(asking) = machine.placeholders.first() {
            // Two placeholders would ask for two nodes, so this one makes way for its successor.
            if fleet.clock.reached(asking.exits_at - HANDOVER) {
                plan.push(
                    Action::Remove {
                        pod: asking.id.clone(),
                    },
                    Why::Replaced,
                );
            }
        } else {
            requests.push((
                hold(HoldTarget::NewNode(machine.placement.clone()), until),
                why.clone(),
            ));
        }
    }
    for _ in 0..below_minimum {
        requests.push((
            hold(
                HoldTarget::NewNode(Placement::default()),
                exit_time_after(now, now),
            ),
            Why::MinNodes,
        ));
    }
    // A request made before every node is covered would land on one of them, and bring no new one.
    for (action, why) in requests.into_iter().filter(|_| !covering) {
        plan.push(action, why);
    }
}

fn remove_unwanted(fleet: &Fleet<'_>, group: &NodeGroup, keeps: &[Keep], plan: &mut Plan) {
    let kept = fleet
        .machines_of(group)
        .filter(|(id, _)| group.scaling == Scaling::Placeholder && keeps[*id].why.is_some());
    let wanted: HashSet<_> = kept
        .flat_map(|(_, machine)| &machine.placeholders)
        .map(|held| &held.id)
        .collect();
    let ours = fleet
        .snapshot
        .placeholders
        .iter()
        .filter(|held| held.pool == fleet.pool.name && held.group == group.name);
    let unwanted = ours.map(|held| &held.id).filter(|id| !wanted.contains(id));
    for pod in unwanted.collect::<BTreeSet<_>>() {
        plan.push(Action::Remove { pod: pod.clone() }, Why::Unneeded);
    }
}
