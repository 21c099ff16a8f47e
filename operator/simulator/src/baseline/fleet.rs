//! A baseline's nodes, with an autoscaler that knows slice counts and a scheduler that packs.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use schoolbell_planner::{Amount, Cut, Name, NodeGroup, Pool, Resources};
use schoolbell_world::Kubelet;

use crate::{
    Conditions, NodeLife, Scenario, Seconds,
    log::{LifeId, Recorder},
    scenario::{seats, shape, standing_nodes, usable_seats},
    workload::Need,
};

pub(super) struct Fleet<'a> {
    conditions: &'a Conditions,
    /// Of every pool, each pool's in order of preference.
    groups: Vec<Group<'a>>,
    nodes: BTreeMap<LifeId, Node<'a>>,
    /// When each empty node is due to go.
    removals: BTreeSet<(Seconds, LifeId)>,
}

struct Group<'a> {
    pool: &'a Pool,
    spec: &'a NodeGroup,
    fewest: u32,
    most: u32,
    size: u32,
}

struct Node<'a> {
    group: usize,
    ready_at: Seconds,
    kubelet: Kubelet,
    cut: Option<&'a Cut>,
    seats: u32,
    seats_taken: u32,
    resources_taken: Resources,
    /// When the last of its occupants is expected to go.
    busy_until: Seconds,
    removed_at: Option<Seconds>,
}

pub(super) struct Wish<'a> {
    pub need: Need<'a>,
    pub span: Range<Seconds>,
}

/// One pod's place on a node, which may still be booting or pulling.
#[derive(Clone)]
pub(super) struct Berth {
    node: LifeId,
    seats: u32,
    resources: Resources,
    pub ready_at: Seconds,
}

/// Where a pod could go.
#[derive(Clone, Copy, PartialEq)]
enum Spot {
    Node(LifeId),
    NewNodeOf(usize),
}

impl<'a> Fleet<'a> {
    pub fn new(scenario: &'a Scenario, conditions: &'a Conditions) -> Self {
        let groups = scenario.pools.iter().flat_map(|pool| {
            pool.groups.iter().map(move |spec| Group {
                pool,
                spec,
                fewest: standing_nodes(spec),
                most: spec.max_nodes,
                size: 0,
            })
        });
        Self {
            conditions,
            groups: groups.collect(),
            nodes: BTreeMap::new(),
            removals: BTreeSet::new(),
        }
    }

    /// With as many nodes as these in each group, and never more or fewer.
    pub fn fixed_as(mut self, nodes: &[NodeLife]) -> Self {
        for group in &mut self.groups {
            let own = (nodes.iter())
                .filter(|it| it.pool == group.pool.name && it.group == group.spec.name);
            group.most = own.map(|_| 1).sum();
            group.fewest = group.most;
        }
        self
    }

    /// Brings up the nodes that are always there.
    pub fn stand_up(&mut self, now: Seconds, log: &mut Recorder<'_>) {
        for group in 0..self.groups.len() {
            while self.groups[group].size < self.groups[group].fewest && self.can_grow(group, &[]) {
                self.add(group, now, now, log);
            }
        }
    }

    /// Places all the pods, or none.
    pub fn place(
        &mut self,
        wish: &Wish<'a>,
        pods: &[u32],
        now: Seconds,
        log: &mut Recorder<'_>,
    ) -> Option<Vec<Berth>> {
        let mut spots = Vec::new();
        for &pod in pods {
            let spot = match self.best_node(wish, pod, now, &spots) {
                Some((start, node)) if start <= self.cold_start(wish, now) => Spot::Node(node),
                slower => (self
                    .group_to_grow(wish.need, pod, &spots)
                    .map(Spot::NewNodeOf))
                .or(slower.map(|(_, node)| Spot::Node(node)))?,
            };
            spots.push(spot);
        }
        let take = |(spot, pod): (Spot, &u32)| {
            let node = match spot {
                Spot::Node(node) => node,
                Spot::NewNodeOf(group) => {
                    self.add(group, now, now + self.conditions.start_up(), log)
                }
            };
            self.occupy(node, wish, *pod, now, log)
        };
        Some(spots.into_iter().zip(pods).map(take).collect())
    }

    /// When the pod would start on a new node.
    fn cold_start(&self, wish: &Wish<'a>, now: Seconds) -> Seconds {
        let (boot, pull) = (self.conditions.start_up(), self.conditions.pull.as_secs());
        let start = Kubelet::default().would_have(wish.need.images, now + boot, pull);
        start.max(wish.span.start)
    }

    /// The node where it starts soonest, and when. Of those, the one that it keeps least beyond the
    /// work there, and then the fullest.
    fn best_node(
        &self,
        wish: &Wish<'a>,
        pod: u32,
        now: Seconds,
        taken: &[Spot],
    ) -> Option<(Seconds, LifeId)> {
        let (need, pull) = (wish.need, self.conditions.pull.as_secs());
        let of_group = |it: &Group<'_>| {
            if it.pool.name == need.pool.name {
                seats(it.pool, need.profile, it.spec)
            } else {
                0
            }
        };
        let seats: Vec<u32> = self.groups.iter().map(of_group).collect();
        let rank = |(id, node): (&LifeId, &Node<'_>)| {
            let left = seats[node.group].checked_sub(node.seats_taken + pod)?;
            let free = shape(self.groups[node.group].spec).allocatable - node.resources_taken;
            let fits = (node.seats_taken == 0 || node.cut == Some(&need.profile.cut))
                && free.holds(need.resources) > 0
                && !taken.contains(&Spot::Node(*id));
            fits.then(|| {
                let start = node
                    .kubelet
                    .would_have(need.images, node.ready_at.max(now), pull);
                let kept_longer = (wish.span.end - node.busy_until.max(now)).max(0);
                (
                    start.max(wish.span.start),
                    kept_longer,
                    node.group,
                    left,
                    *id,
                )
            })
        };
        self.nodes
            .iter()
            .filter_map(rank)
            .min()
            .map(|(start, .., id)| (start, id))
    }

    fn group_to_grow(&self, need: Need<'_>, pod: u32, taken: &[Spot]) -> Option<usize> {
        (0..self.groups.len()).find(|&index| {
            let Group { pool, spec, .. } = self.groups[index];
            pool.name == need.pool.name
                && usable_seats(pool, need.profile, spec, need.resources) >= pod
                && self.can_grow(index, taken)
        })
    }

    /// Groups of one name draw on one stock, whatever their pool.
    fn can_grow(&self, index: usize, taken: &[Spot]) -> bool {
        let group = &self.groups[index];
        let wanted: u32 = (taken
            .iter()
            .filter(|it| **it == Spot::NewNodeOf(index))
            .map(|_| 1))
        .sum();
        let alike = self
            .groups
            .iter()
            .filter(|it| it.spec.name == group.spec.name);
        let stock = self.conditions.stock.get(group.spec.name.as_str());
        group.size + wanted < group.most
            && stock.is_none_or(|stock| alike.map(|it| it.size).sum::<u32>() + wanted < *stock)
    }

    fn add(
        &mut self,
        index: usize,
        now: Seconds,
        ready_at: Seconds,
        log: &mut Recorder<'_>,
    ) -> LifeId {
        let group = &mut self.groups[index];
        group.size += 1;
        let id = log.request(group.pool, group.spec, now);
        log.node(id).ready = Some(ready_at);
        let node = Node {
            group: index,
            ready_at,
            kubelet: Kubelet::default(),
            cut: group.pool.fixed_cut(group.spec),
            seats: 0,
            seats_taken: 0,
            resources_taken: Resources::default(),
            busy_until: now,
            removed_at: None,
        };
        self.nodes.insert(id, node);
        id
    }

    fn occupy(
        &mut self,
        id: LifeId,
        wish: &Wish<'a>,
        pod: u32,
        now: Seconds,
        log: &mut Recorder<'_>,
    ) -> Berth {
        let (need, life) = (wish.need, log.node(id));
        let node = self.nodes.get_mut(&id).expect("it was just chosen");
        if let Some(at) = node.removed_at.take() {
            self.removals.remove(&(at, id));
        }
        life.switches += u32::from(node.cut.replace(&need.profile.cut) != Some(&need.profile.cut));
        node.seats = seats(need.pool, need.profile, self.groups[node.group].spec);
        life.seats = node.seats;
        node.seats_taken += pod;
        node.resources_taken = node.resources_taken + need.resources;
        node.busy_until = node.busy_until.max(wish.span.end);
        let pull = self.conditions.pull.as_secs();
        Berth {
            node: id,
            seats: pod,
            resources: need.resources,
            ready_at: node
                .kubelet
                .pull_all(need.images, node.ready_at.max(now), pull),
        }
    }

    pub fn vacate(&mut self, berths: impl IntoIterator<Item = Berth>, now: Seconds) {
        for berth in berths {
            let node = self
                .nodes
                .get_mut(&berth.node)
                .expect("a berth keeps its node");
            node.seats_taken -= berth.seats;
            node.resources_taken = node.resources_taken - berth.resources;
            if node.seats_taken == 0 {
                let at = node.ready_at.max(now) + self.conditions.scale_down_delay.as_secs();
                (node.busy_until, node.removed_at) = (now, Some(at));
                self.removals.insert((at, berth.node));
            }
        }
    }

    /// The millionths of a GPU that the berths come to, and the names of their nodes.
    pub fn describe(&self, berths: &[Berth], log: &mut Recorder<'_>) -> (u64, Vec<Name>) {
        let (mut gpus, mut names) = (0, Vec::new());
        for berth in berths {
            let (life, seats) = (log.node(berth.node), self.nodes[&berth.node].seats);
            gpus += u64::from(life.gpus) * Amount::ONE * u64::from(berth.seats) / u64::from(seats);
            names.push(life.name.clone());
        }
        (gpus, names)
    }

    pub fn next_removal(&self) -> Option<Seconds> {
        self.removals.first().map(|(at, _)| *at)
    }

    /// Returns whether any node went.
    pub fn scale_down(&mut self, now: Seconds, log: &mut Recorder<'_>) -> bool {
        let before = self.nodes.len();
        while let Some(&(_, id)) = self.removals.first().filter(|(at, _)| *at <= now) {
            self.removals.pop_first();
            let group = &mut self.groups[self.nodes[&id].group];
            if group.size > group.fewest {
                group.size -= 1;
                self.nodes.remove(&id);
                log.node(id).released = now;
            }
        }
        self.nodes.len() < before
    }
}
