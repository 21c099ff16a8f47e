//! A node group, with the nodes that it has been asked for.

use std::{borrow::Cow, ops::Range};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    absence::Absences,
    boot::Boot,
    maintenance,
    node::NodeInfo,
    request::{Fate, Request, asking_times, heard_at},
    standing::Standing,
};
use crate::{
    clock::Clock,
    model::{
        Gpus, Name, NameId, Node, NodeGroup, Placeholder, Placement, Pool, Resources, Scaling,
        Snapshot,
    },
};

/// How long kube-scheduler gets to put a waiting placeholder on a node that has just come up.
const LANDING: SignedDuration = SignedDuration::from_secs(30);
/// How long before a placeholder or a warmer exits its successor is made.
pub(crate) const HANDOVER: SignedDuration = SignedDuration::from_mins(10);

pub(crate) struct GroupInfo<'a> {
    pub spec: &'a NodeGroup,
    pub template: NodeInfo<'a>,
    /// Its part of the inventory's nodes.
    pub nodes: Range<usize>,
    /// How many more `maxNodes` allows.
    pub room: usize,
    /// Those that are on order, then the rest, each oldest first. Those for one kind of node are interchangeable.
    pub requests: Vec<Request<'a>>,
    pub on_order: usize,
    /// The kinds that are refused, and of which it has a node all the same.
    pub(super) has_had_one: Vec<&'a Placement>,
    /// For each entry of `unavailable`, which new machines it takes.
    pub absent: Vec<Range<usize>>,
    pub(super) clock: &'a Clock,
    /// Requests that are about to exit. They count as gone, as they will be in the next pass.
    pub expiring: Vec<&'a Placeholder>,
    /// Placeholders that neither keep a node nor may ask for one.
    pub adrift: Vec<&'a Placeholder>,
}

impl<'a> GroupInfo<'a> {
    /// Adds the nodes of the pool's group at `preference` to `nodes` and `ids`.
    pub(super) fn survey(
        pool: &'a Pool,
        preference: usize,
        snapshot: &'a Snapshot,
        clock: &'a Clock,
        nodes: &mut Vec<NodeInfo<'a>>,
        ids: &mut HashMap<NameId, usize>,
    ) -> Self {
        let (spec, first) = (&pool.groups[preference], nodes.len());
        let shape = shape_of(pool, spec, &snapshot.nodes);
        let template = NodeInfo {
            pool,
            group: spec,
            preference,
            node: None,
            standing: Standing::Uncut,
            advertised: 0,
            boot: Boot::Past,
            absences: Absences::default(),
            gpus: shape.map(|(gpus, _)| Cow::Borrowed(gpus)),
            capacity: shape.map(|(_, capacity)| capacity).unwrap_or_default(),
            placeholders: Vec::new(),
            warmers: Vec::new(),
            held_for: &[],
            is_rented: spec.scaling == Scaling::Placeholder,
        };
        let is_ours = |of: &Name, group: &Name| *of == pool.name && *group == spec.name;
        let own = (snapshot.nodes.iter()).filter(|it| is_ours(&it.pool, &it.group));
        let mut own: Vec<&Node> = own.collect();
        own.sort_unstable_by_key(|node| &node.name);
        ids.extend(own.iter().map(|node| node.name.id()).zip(first..));
        nodes.extend(own.iter().map(|node| template.like(node, clock)));
        if spec.min_nodes > 0 {
            let mut by_age: Vec<_> = nodes[first..].iter_mut().collect();
            by_age.sort_by_key(|it| it.node.map(|node| node.created));
            for info in by_age.into_iter().take(spec.min_nodes as usize) {
                info.is_rented = false;
            }
        }

        let (mut requests, mut adrift) = (Vec::new(), Vec::new());
        for it in (snapshot.placeholders.iter()).filter(|it| is_ours(&it.pool, &it.group)) {
            let node = it.node.as_ref().and_then(|name| ids.get(&name.id()));
            // A node that is not known at all has only just come, and the news of it is on its way.
            let is_elsewhere = |name: &Name| {
                snapshot.former_nodes.contains(name)
                    || snapshot.nodes.iter().any(|node| node.name == *name)
            };
            let list = match node.filter(|id| **id >= first) {
                _ if spec.scaling == Scaling::Fixed => &mut adrift,
                Some(id) => &mut nodes[*id].placeholders,
                None if it.spent || it.node.as_ref().is_some_and(is_elsewhere) => &mut adrift,
                None => &mut requests,
            };
            list.push(it);
        }
        requests.sort_by_key(|it| (it.created, &it.id));
        for (info, node) in nodes[first..].iter_mut().zip(own) {
            if info.placeholders.is_empty() {
                let is_landing = |it: &mut &Placeholder| is_landing(it, node, pool, clock);
                (info.placeholders).extend(requests.extract_if(.., is_landing).next());
            }
        }
        let room = match spec.scaling {
            Scaling::Placeholder => (spec.max_nodes as usize).saturating_sub(nodes.len() - first),
            Scaling::Fixed => 0,
        };
        let is_expiring = |it: &mut &Placeholder| clock.reached(it.exits_at - HANDOVER);
        let expiring = requests.extract_if(.., is_expiring).collect();
        adrift.extend(requests.drain(room.min(requests.len())..));
        let requests = Request::all(&requests, &nodes[first..], (pool, spec), clock);
        let refused = requests.iter().filter(|it| it.is_refused());
        let mut has_had_one: Vec<_> = refused.map(|it| &it.placeholder.placement).collect();
        has_had_one.dedup();
        has_had_one.retain(|kind| {
            (nodes[first..].iter().filter_map(|it| it.node))
                .any(|node| kind.allows(|key| node.label(key)))
        });
        Self {
            spec,
            template,
            absent: maintenance::assign(spec, &mut nodes[first..], room, clock),
            nodes: first..nodes.len(),
            room,
            on_order: requests.partition_point(|it| it.fate == Fate::OnOrder),
            requests,
            has_had_one,
            expiring,
            adrift,
            clock,
        }
    }

    /// When one of its `nodes` was asked for, unless that one had to wait for stock.
    pub fn asked_for(&self, info: &NodeInfo<'a>, nodes: &[NodeInfo<'a>]) -> Option<Timestamp> {
        let (node, request) = (info.node?, info.request()?);
        let is_earlier = |it: &&NodeInfo<'_>| {
            it.request()
                .is_some_and(|it| it.placement == request.placement)
                && it
                    .node
                    .is_some_and(|it| (it.created, &it.name) < (node.created, &node.name))
        };
        let pending = self.requests.iter().map(|it| it.placeholder);
        let asked = asking_times(&request.placement, pending, nodes)
            [nodes.iter().filter(is_earlier).count()];
        let due = heard_at(asked, request, nodes) + info.pool.timing.provision_timeout;
        (request.answer.refusal.is_none() && (asked..due).contains(&node.created)).then_some(asked)
    }
}

/// Whether `node` is the answer to a placeholder that is not bound to it yet. Counting both would
/// ask for one node too many.
fn is_landing(placeholder: &Placeholder, node: &Node, pool: &Pool, clock: &Clock) -> bool {
    let ready = (node.ready_since).filter(|_| node.untolerated_taint.is_none());
    let deadline = ready.map_or(node.created + pool.timing.provision_timeout, |at| {
        at + LANDING
    });
    placeholder.created <= node.created
        && !node.leaving
        && node.cordon.is_none()
        && placeholder.placement.allows(|key| node.label(key))
        && !clock.reached(deadline)
}

/// The GPUs of a group's new nodes, and what those leave for pods. A real node outranks what the pool says
/// of it, even one that has gone.
pub(crate) fn shape_of<'a>(
    pool: &'a Pool,
    group: &'a NodeGroup,
    nodes: &'a [Node],
) -> Option<(&'a Gpus, Resources)> {
    let known = pool.known_shape(group).map(|it| (&it.gpus, it.allocatable));
    let Some(node) = model_node(pool, group, nodes) else {
        // What does not fit on a node that is still starting would not fit on the next.
        let own = nodes
            .iter()
            .filter(|it| it.group == group.name && it.pool == pool.name);
        let starting = own.filter(|it| it.booted_at().is_none() && it.allocatable.pods > 0);
        let room = starting
            .map(|it| it.allocatable - it.daemons)
            .reduce(Resources::max);
        return known.map(|(gpus, known)| (gpus, room.map_or(known, |it| it.min(known))));
    };
    let gpus = (node.agent.gpus.as_ref()).or(known.map(|(gpus, _)| gpus))?;
    let room = node.allocatable - node.daemons;
    // Its DaemonSets and its CSI driver may be yet to come.
    let is_new = node.booted_at().is_none() && !node.shows_gpus();
    Some((
        gpus,
        (pool.learnt.get(&group.name))
            .and_then(|it| it.shape.as_ref().filter(|_| is_new))
            .map_or(room, |it| it.shape.allocatable),
    ))
}

/// The group's oldest working node.
pub(crate) fn model_node<'a>(
    pool: &Pool,
    group: &NodeGroup,
    nodes: &'a [Node],
) -> Option<&'a Node> {
    let own = (nodes.iter()).filter(|it| it.group == group.name && it.pool == pool.name);
    let sound =
        own.filter(|it| it.ready_since.is_some() && it.agent.fault.is_none() && !it.leaving);
    sound.min_by_key(|it| (it.agent.gpus.is_none(), it.created, &it.name))
}
