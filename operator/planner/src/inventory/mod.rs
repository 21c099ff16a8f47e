//! What a pool has: its nodes, the requests for more, and what a new node would be like.

mod absence;
mod boot;
mod group;
mod maintenance;
mod node;
mod oversubscription;
mod request;
mod standing;
mod stock;

use foldhash::HashMap;

pub use self::oversubscription::{Oversubscription, oversubscription};
pub(crate) use self::{
    absence::Absences,
    group::{GroupInfo, HANDOVER, model_node, shape_of},
    node::{Images, NodeInfo},
    request::{Fate, Request},
    standing::Standing,
};
use crate::{
    clock::Clock,
    model::{Name, NameId, Pool, Profile, Shortfall, Snapshot},
};

/// An index into [`Inventory::nodes`].
pub(crate) type NodeId = usize;

pub(crate) struct Inventory<'a> {
    pub pool: &'a Pool,
    pub snapshot: &'a Snapshot,
    pub clock: &'a Clock,
    /// In the pool's order.
    pub groups: Vec<GroupInfo<'a>>,
    /// By group, then by name.
    pub nodes: Vec<NodeInfo<'a>>,
    ids: HashMap<NameId, NodeId>,
    /// Of the budgets that name any.
    node_groups: HashMap<NameId, &'a [Name]>,
}

impl<'a> Inventory<'a> {
    pub fn of(pool: &'a Pool, snapshot: &'a Snapshot, clock: &'a Clock) -> Self {
        let (mut nodes, mut ids) = (Vec::new(), HashMap::default());
        ids.reserve(snapshot.nodes.len());
        let survey = |place| GroupInfo::survey(pool, place, snapshot, clock, &mut nodes, &mut ids);
        let groups = (0..pool.groups.len()).map(survey).collect();
        for warmer in &snapshot.warmers {
            if let Some(&id) = ids.get(&warmer.node.id()) {
                nodes[id].add_warmer(warmer);
            }
        }
        let confined = snapshot
            .budgets
            .iter()
            .filter(|it| !it.node_groups.is_empty());
        Self {
            pool,
            snapshot,
            clock,
            groups,
            nodes,
            ids,
            node_groups: confined
                .map(|it| (it.name.id(), &*it.node_groups))
                .collect(),
        }
    }

    /// Where a budget's work may run. Empty for anywhere.
    pub fn node_groups_of(&self, budget: &Name) -> &'a [Name] {
        self.node_groups
            .get(&budget.id())
            .copied()
            .unwrap_or_default()
    }

    pub fn id_of(&self, node: &Name) -> Option<NodeId> {
        self.ids.get(&node.id()).copied()
    }

    /// Why no node group can run `profile`, if none can.
    pub fn why_unusable(&self, profile: &Profile) -> Option<Shortfall> {
        let mut first = None;
        for group in (self.groups.iter()).filter(|it| self.pool.offers(profile, it.spec)) {
            // A group is ruled out only if its cards are known, and each of them refuses.
            let nodes = self.nodes[group.nodes.clone()].iter();
            let mut cards = (nodes.chain([&group.template])).filter_map(|it| it.gpus.as_ref());
            let error = cards.next()?.seats_for(profile).err()?;
            if cards.any(|gpus| gpus.seats_for(profile).is_ok()) {
                return None;
            }
            let group = group.spec.name.clone();
            first = first.or(Some(Shortfall::CannotCut { group, error }));
        }
        let profile = profile.name.clone();
        first.or(Some(Shortfall::NoGroup { profile }))
    }
}
