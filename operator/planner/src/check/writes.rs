//! A settled cluster gets no writes, so no step may leave things as they are.

use std::collections::BTreeSet;

use super::{Found, Rule, facts::Facts};
use crate::model::{Action, HoldTarget, Name, PROFILE_LABEL, Warmth, is_deferred_as};

pub fn check(facts: &Facts, found: &mut Found) {
    let overdue = facts.plan.wake.is_some_and(|wake| wake <= facts.now);
    found.when(overdue, Rule::WakeNotInFuture, "the plan");
    let mut removed = BTreeSet::new();
    for action in facts.plan.actions() {
        let on = |node: &Name| facts.nodes.get(node);
        let (idle, subject) = match action {
            Action::Record { node, record } => (
                on(node).is_some_and(|on| on.node.record.as_ref() == Some(record)),
                node,
            ),
            Action::Label { node, profile } => (
                on(node).is_some_and(|on| on.node.label(PROFILE_LABEL) == profile.as_deref()),
                node,
            ),
            Action::DeferUpgrade { node, deferred } => (
                on(node).is_some_and(|on| is_deferred_as(&on.node.labels, *deferred)),
                node,
            ),
            Action::Notify { pod, notice } => {
                let seat = facts.pods.get(pod).and_then(|pod| pod.seat());
                (seat.is_some_and(|s| s.notice == *notice), &pod.name.name)
            }
            Action::DrawOnGrant { pod, giver } => {
                let seat = facts.pods.get(pod).and_then(|pod| pod.seat());
                (
                    seat.is_some_and(|it| it.terms.grant.as_ref() == Some(giver)),
                    &pod.name.name,
                )
            }
            Action::Evict { pod, .. } => (
                facts.pods.get(pod).is_some_and(|pod| pod.gone_by.is_some()),
                &pod.name.name,
            ),
            Action::Remove { pod } => (!removed.insert(pod), &pod.name.name),
            Action::Hold {
                target: HoldTarget::Node(node),
                until,
                ..
            } => {
                let mut there = on(node).into_iter().flat_map(|on| &on.placeholders);
                let held = there.any(|p| p.exits_at >= *until && !facts.removed.contains(&p.id));
                (held, node)
            }
            Action::Warm(order) => {
                let mut there = on(&order.node).into_iter().flat_map(|on| &on.warmers);
                let warm = there.any(|warmer| {
                    warmer.id.name.namespace == order.namespace
                        && warmer.image == order.image
                        && warmer.pull_secrets == order.pull_secrets
                        && warmer.exits_at >= order.until
                        && warmer.warmth == Warmth::Warm
                });
                (warm, &order.node)
            }
            _ => continue,
        };
        found.when(idle, Rule::WriteChangesNothing, subject);
    }
}
