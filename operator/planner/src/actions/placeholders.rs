//! Keeps one placeholder for each node that is wanted, and none for any other.

use super::{
    keeping::Keeping,
    rollover::{HANDOVER, OwnPod, exit_time, roll_over},
};
use crate::{
    model::{Action, HoldTarget, Placeholder, Plan, Scaling, Why},
    timeline::Timeline,
};

pub(crate) fn hold(timeline: &Timeline<'_>, keeping: &Keeping<'_>, plan: &mut Plan) {
    let (inventory, clock) = (timeline.inventory, timeline.inventory.clock);
    for (group, requests) in inventory.groups.iter().zip(&keeping.requests) {
        let hold = |target, until| Action::Hold {
            pool: inventory.pool.name.clone(),
            group: group.spec.name.clone(),
            target,
            until,
        };
        let (mut unwanted, mut is_covering) = (group.adrift.clone(), false);
        for id in (group.nodes.clone()).filter(|_| group.spec.scaling == Scaling::Placeholder) {
            let info = &inventory.nodes[id];
            let Some((node, why)) = info.node.zip(keeping.nodes[id].why.as_ref()) else {
                unwanted.extend(&info.placeholders);
                continue;
            };
            if roll_over(info.placeholders.iter().map(|it| own_pod(it)), clock, plan)
                && !node.leaving
            {
                is_covering |= !info.is_held();
                let until = exit_time(&timeline.machine(id).live_classes(), clock.now);
                plan.push(
                    hold(HoldTarget::Node(node.name.clone()), until),
                    why.clone(),
                );
            }
        }
        // A request that has been made is as good as a new one for the same kind of node, and older.
        let mut made: Vec<_> = group.requests.iter().copied().rev().collect();
        for request in requests {
            let is_alike = |it: &&Placeholder| match request.kind {
                Some(kind) => it.placement == *kind,
                None => it.placement.is_anywhere(),
            };
            match made
                .iter()
                .rposition(is_alike)
                .map(|place| made.remove(place))
            {
                // Two placeholders would ask for two nodes, so this one makes way for its successor.
                Some(it) if clock.reached(it.exits_at - HANDOVER) => {
                    plan.push(Action::Remove { pod: it.id.clone() }, Why::Replaced);
                }
                // One made before every node is covered would land on one of them, and bring no new one.
                None if !is_covering => {
                    let target = HoldTarget::NewNode(request.kind.cloned().unwrap_or_default());
                    plan.push(hold(target, request.until), request.why.clone());
                }
                _ => {}
            }
        }
        unwanted.extend(made);
        unwanted.sort_unstable_by_key(|it| &it.id);
        for it in unwanted {
            plan.push(Action::Remove { pod: it.id.clone() }, Why::Unneeded);
        }
    }
}

fn own_pod(placeholder: &Placeholder) -> OwnPod<'_> {
    OwnPod {
        id: &placeholder.id,
        created: placeholder.created,
        exits_at: placeholder.exits_at,
        working: placeholder.running,
        spent: placeholder.spent,
    }
}
