//! Keeps one placeholder for each node that is wanted, and none for any other.

use super::{
    keeping::Keeping,
    rollover::{OwnPod, exit_time, roll_over},
};
use crate::{
    model::{Action, HoldTarget, Placeholder, Plan, Scaling, Why},
    timeline::Timeline,
};

pub(crate) fn hold(timeline: &Timeline<'_>, keeping: &Keeping<'_>, plan: &mut Plan) {
    let (inventory, clock) = (timeline.inventory, timeline.inventory.clock);
    for (group, requests) in inventory.groups.iter().zip(&keeping.requests) {
        let hold = |target, payer, until| Action::Hold {
            pool: inventory.pool.name.clone(),
            group: group.spec.name.clone(),
            target,
            payer,
            until,
        };
        let (mut unwanted, mut is_covering) = (group.adrift.clone(), false);
        for id in (group.nodes.clone()).filter(|_| group.spec.scaling == Scaling::Placeholder) {
            let info = &inventory.nodes[id];
            let Some((node, why)) = info.node.zip(keeping.nodes[id].why.as_ref()) else {
                unwanted.extend(&info.placeholders);
                continue;
            };
            let own_pods = info.placeholders.iter().map(|it| own_pod(it));
            if roll_over(own_pods, clock, plan) && !node.leaving {
                is_covering |= !info.is_held();
                let until = exit_time(&timeline.machine(id).live_classes(), clock.now);
                let target = HoldTarget::Node(node.name.clone());
                plan.push(hold(target, None, until), why.clone());
            }
        }
        // Two placeholders would ask for two nodes, so one that will soon exit goes before its successor comes.
        for it in &group.expiring {
            plan.push(Action::Remove { pod: it.id.clone() }, Why::Replaced);
        }
        let mut made: Vec<_> = group
            .requests
            .iter()
            .rev()
            .map(|it| it.placeholder)
            .collect();
        for request in requests {
            let is_alike = |it: &&Placeholder| match request.kind {
                Some(kind) => it.placement == *kind,
                None => it.placement.is_anywhere(),
            };
            // A request that has been made is as good as a new one, and further on. One made before every
            // node is covered would land on one of them, and bring no new one.
            if let Some(oldest) = made.iter().rposition(is_alike) {
                made.remove(oldest);
            } else if !is_covering && group.expiring.is_empty() {
                let target = HoldTarget::NewNode(request.kind.cloned().unwrap_or_default());
                let payer = request.payer.as_ref().map(|it| it.budget.clone());
                plan.push(hold(target, payer, request.until), request.why.clone());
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
