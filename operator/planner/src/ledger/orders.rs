//! When nodes were ordered, and for whom. A cloud bills from then, though the node registers minutes later.

use std::collections::BTreeMap;

use super::line::Second;
use crate::model::{Name, Node, Snapshot};

/// By the UID of the placeholder. An order outlives one that is withdrawn, as its node comes all the same.
#[derive(Debug, Clone, Default)]
pub(super) struct Orders(BTreeMap<Name, Order>);

#[derive(Debug, Clone)]
struct Order {
    pool: Name,
    group: Name,
    /// When the autoscaler said that it had ordered a node, else when it was asked to.
    at: Second,
    is_confirmed: bool,
    payer: Option<Name>,
    is_met: bool,
    /// It is forgotten after this.
    until: Second,
}

impl Orders {
    pub fn see(&mut self, snapshot: &Snapshot, now: Second) {
        let requests = snapshot
            .placeholders
            .iter()
            .filter(|it| it.is_request && !it.spent);
        for it in requests.filter(|it| it.node.is_none()) {
            let Some(pool) = snapshot.pool(&it.pool) else {
                continue;
            };
            let ordered = it.answer.ordered;
            if (it.answer.refusal.as_ref()).is_some_and(|refusal| Some(refusal.at) >= ordered) {
                self.0.remove(&it.id.uid);
                continue;
            }
            let at = ordered.unwrap_or(it.created).as_second();
            let order = Order {
                pool: it.pool.clone(),
                group: it.group.clone(),
                at,
                is_confirmed: ordered.is_some(),
                payer: it.payer.as_deref().map(Name::from),
                is_met: (self.0.get(&it.id.uid)).is_some_and(|it| it.is_met && it.at == at),
                until: now.max(at + pool.timing.provision_timeout.as_secs()),
            };
            self.0.insert(it.id.uid.clone(), order);
        }
    }

    pub fn forget_before(&mut self, time: Second) {
        self.0.retain(|_, it| it.until >= time);
    }

    /// When a node that has just come was ordered, and for whom. One that took longer than `longest` was
    /// waiting for stock, and nothing says when that came.
    pub fn meet(&mut self, node: &Node, longest: Second) -> Option<(Second, Option<Name>)> {
        let created = node.created.as_second();
        let is_open = |it: &&mut Order| {
            !it.is_met && it.at <= created && (&it.pool, &it.group) == (&node.pool, &node.group)
        };
        let is_stale = |it: &Order| it.at + longest < created;
        let order = (self.0.values_mut().filter(is_open))
            .min_by_key(|it| (is_stale(it), !it.is_confirmed, it.at))?;
        order.is_met = true;
        // Kubernetes drops the fraction of a second, and no time is charged that was not billed.
        let at = if is_stale(order) {
            created
        } else {
            created.min(order.at + 1)
        };
        Some((at, order.payer.clone()))
    }
}
