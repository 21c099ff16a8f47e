//! Turns a group's nodes and placeholders into machines.

use foldhash::HashMap;
use jiff::SignedDuration;

use super::{
    Fleet,
    machine::{Machine, Origin},
    standing::standing,
};
use crate::{Gpus, Node, NodeGroup, Placeholder, Scaling, Shape, Warmer};

/// How long kube-scheduler gets to put a waiting placeholder on a node that has just come up.
const LANDING: SignedDuration = SignedDuration::from_secs(30);

impl<'a> Fleet<'a> {
    pub(super) fn survey(&mut self, group: &'a NodeGroup) {
        let (pool, snapshot) = (self.pool, self.snapshot);
        let nodes: HashMap<&str, &Node> = snapshot
            .nodes
            .iter()
            .filter(|node| node.pool == pool.name && node.group == group.name)
            .map(|node| (node.name.as_str(), node))
            .collect();
        let mut by_name: Vec<&Node> = nodes.values().copied().collect();
        by_name.sort_unstable_by_key(|node| &node.name);
        self.shapes
            .push(learnt_shape(group, by_name.iter().copied()));

        let mut placeholders: Vec<&Placeholder> = snapshot
            .placeholders
            .iter()
            .filter(|held| held.pool == pool.name && held.group == group.name)
            .collect();
        placeholders.sort_by_key(|placeholder| (placeholder.created, &placeholder.id));
        let mut on_node: HashMap<&str, Vec<&Placeholder>> = HashMap::default();
        let mut asking = Vec::new();
        for placeholder in placeholders {
            match placeholder
                .node
                .as_deref()
                .filter(|name| nodes.contains_key(name))
            {
                Some(name) => on_node.entry(name).or_default().push(placeholder),
                None if placeholder.is_adrift() || group.scaling == Scaling::Fixed => {}
                None => asking.push(placeholder),
            }
        }
        let mut warmers: HashMap<&str, Vec<&Warmer>> = HashMap::default();
        for warmer in snapshot
            .warmers
            .iter()
            .filter(|warmer| nodes.contains_key(warmer.node.as_str()))
        {
            warmers.entry(&warmer.node).or_default().push(warmer);
        }

        for node in by_name {
            let name = node.name.as_str();
            let mut placeholders = on_node.remove(name).unwrap_or_default();
            if placeholders.is_empty()
                && let Some(index) = asking
                    .iter()
                    .position(|placeholder| self.is_landing(placeholder, node))
            {
                placeholders.push(asking.remove(index));
            }
            self.machines.push(self.real(
                group,
                node,
                placeholders,
                warmers.remove(name).unwrap_or_default(),
            ));
        }
        // Those past `maxNodes` get no machine, and so are removed.
        for placeholder in asking
            .into_iter()
            .take((group.max_nodes as usize).saturating_sub(nodes.len()))
        {
            let due = placeholder.created + pool.timing.provision_timeout;
            let overdue = self.clock.reached(due);
            if overdue
                && placeholder.placement.is_anywhere()
                && !self.out_of_stock.contains(&group.name.as_str())
            {
                self.out_of_stock.push(&group.name);
            }
            self.machines.push(Machine {
                placement: placeholder.placement.clone(),
                placeholders: vec![placeholder],
                ..self.unborn(group, Origin::Requested { due, overdue })
            });
        }
    }

    /// Whether `node` is the answer to a placeholder that is not bound to it yet. Counting both
    /// would ask for one node too many.
    fn is_landing(&self, placeholder: &Placeholder, node: &Node) -> bool {
        let deadline = node
            .ready_since
            .filter(|_| node.untolerated_taint.is_none())
            .map_or(node.created + self.pool.timing.provision_timeout, |ready| {
                ready + LANDING
            });
        placeholder.created <= node.created
            && !node.leaving
            && node.cordon.is_none()
            && placeholder.placement.allows(|key| node.label(key))
            && !self.clock.reached(deadline)
    }

    fn real(
        &self,
        group: &'a NodeGroup,
        node: &'a Node,
        placeholders: Vec<&'a Placeholder>,
        mut warmers: Vec<&'a Warmer>,
    ) -> Machine<'a> {
        warmers.sort_by_key(|warmer| &warmer.id);
        let expected = self.unborn(group, Origin::Real(node));
        let as_advertised = || {
            let whole = node.request().is_none() && node.advertised > 0;
            whole.then(|| Gpus {
                model: "GPU".into(),
                count: node.advertised,
                memory_bytes: None,
                mig_capable: None,
            })
        };
        let allocatable = if node.allocatable.cpu_millis == 0 {
            expected.capacity
        } else {
            node.allocatable - node.daemons
        };
        Machine {
            standing: standing(node, self.pool, group, self.clock),
            gpus: node
                .agent
                .gpus
                .clone()
                .or_else(|| expected.gpus.clone())
                .or_else(as_advertised),
            capacity: allocatable
                - node.others
                - warmers.iter().map(|warmer| warmer.requests).sum(),
            placeholders,
            warmers,
            ..expected
        }
    }
}

impl Placeholder {
    /// For one with no known node: whether it has stopped asking for one. One that is bound but
    /// not running may only be ahead of the news of its node.
    fn is_adrift(&self) -> bool {
        self.spent || self.running
    }
}

/// The group's oldest working node outranks what the pool says of it.
pub(crate) fn learnt_shape<'a>(
    group: &NodeGroup,
    nodes: impl Iterator<Item = &'a Node>,
) -> Option<Shape> {
    let sound = nodes.filter(|node| node.ready_since.is_some() && node.agent.fault.is_none());
    let Some(node) = sound.min_by_key(|node| (node.agent.gpus.is_none(), node.created)) else {
        return group.shape.clone();
    };
    let gpus = node
        .agent
        .gpus
        .clone()
        .or_else(|| Some(group.shape.as_ref()?.gpus.clone()))?;
    Some(Shape {
        gpus,
        allocatable: node.allocatable - node.daemons,
    })
}
