//! The cloud's machines, from their order until they are removed.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use schoolbell_planner::{
    AgentReport, HOSTNAME_LABEL, Labels, Name, Node, NodeGroup, Placeholder, Pod, Pool, Resources,
    Scaling, Snapshot, ZONE_LABEL,
};

use crate::{
    clock::{Clock, Seconds},
    kubelet::Kubelet,
};

/// What the cloud has to give.
#[derive(Debug, Clone, Default)]
pub struct Stock<'a> {
    /// The most nodes at one time, by group. No entry is no limit.
    pub nodes: BTreeMap<&'a str, usize>,
    /// The zones in which it has no GPUs at all.
    pub zones_without: BTreeSet<&'a str>,
}

/// A machine's history. Times are seconds of the Unix epoch.
#[derive(Debug, Clone)]
pub struct Life {
    pub name: Name,
    pub pool: Name,
    pub group: Name,
    pub ordered: Seconds,
    pub ready: Option<Seconds>,
    pub released: Option<Seconds>,
    /// How often its agent began to cut its GPUs.
    pub switches: u32,
    /// As it was last cut.
    pub seats: u32,
}

/// A machine that is not a node yet.
#[derive(Debug, Clone)]
pub(crate) struct Order {
    life: usize,
    /// With the labels of its group and zone.
    node: Node,
    registers_at: Seconds,
}

/// What the snapshot does not say of a node.
#[derive(Debug, Clone, Default)]
pub(crate) struct Machine {
    pub life: usize,
    pub kubelet: Kubelet,
    pub is_held: bool,
    /// Set until it has been ready once.
    pub ready_at: Option<Seconds>,
    pub taint_lifts_at: Option<Seconds>,
    /// What it will show once it has its driver.
    pub hidden: Option<(u32, AgentReport)>,
    /// When that came. No switch begins sooner.
    pub driver_at: Seconds,
    /// Set while nothing needs it.
    pub removed_at: Option<Seconds>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Cloud {
    pub lives: Vec<Life>,
    /// By the name of the node.
    machines: HashMap<Name, Machine>,
    orders: Vec<Order>,
    serials: BTreeMap<Name, u32>,
}

impl Cloud {
    pub fn machine(&mut self, node: &str) -> &mut Machine {
        (self.machines.get_mut(node)).expect("the world made every node")
    }

    pub fn life(&mut self, node: &str) -> &mut Life {
        let life = self.machine(node).life;
        &mut self.lives[life]
    }

    pub fn is_about_to_remove(&self, now: Seconds) -> bool {
        (self.machines.values()).any(|it| it.removed_at.is_some_and(|at| at <= now))
    }

    pub fn order(
        &mut self,
        (pool, group, zone): (&Pool, &NodeGroup, &str),
        clock: &mut Clock,
        takes: Seconds,
    ) -> Order {
        let serial = self.serials.entry(group.name.clone()).or_default();
        *serial += 1;
        let node = new_node(format!("{}-{serial}", group.name), pool, group, zone);
        self.lives.push(Life {
            name: node.name.clone(),
            pool: pool.name.clone(),
            group: group.name.clone(),
            ordered: clock.second(),
            ready: None,
            released: None,
            switches: 0,
            seats: 0,
        });
        let registers_at = clock.second() + takes;
        clock.wake_at(registers_at);
        Order {
            life: self.lives.len() - 1,
            node,
            registers_at,
        }
    }

    pub fn take_due_orders(&mut self, clock: &mut Clock) -> Vec<Order> {
        (self.orders)
            .extract_if(.., |it| clock.has_reached(it.registers_at))
            .collect()
    }

    pub fn register(&mut self, order: Order, clock: &Clock, get_ready: Seconds) -> Node {
        let machine = Machine {
            life: order.life,
            ready_at: Some(clock.second() + get_ready),
            ..Machine::default()
        };
        self.machines.insert(order.node.name.clone(), machine);
        self.lives[order.life].seats = order.node.advertised;
        Node {
            created: clock.now,
            ..order.node
        }
    }

    pub fn place_order(
        &mut self,
        place: (&Pool, &NodeGroup, &str),
        clock: &mut Clock,
        takes: Seconds,
    ) {
        let order = self.order(place, clock, takes);
        self.orders.push(order);
    }

    pub fn ordered(&self) -> impl Iterator<Item = &Node> + Clone {
        self.orders.iter().map(|it| &it.node)
    }

    /// The nodes that the autoscaler sees a placeholder on. It takes one that awaits its driver for empty.
    pub fn taken(&self) -> impl Iterator<Item = &str> {
        let taken = self
            .machines
            .iter()
            .filter(|(_, it)| it.is_held && it.hidden.is_none());
        taken.map(|(name, _)| name.as_str())
    }

    pub fn scale_down(&mut self, snapshot: &mut Snapshot, clock: &mut Clock, delay: Seconds) {
        let busy: HashSet<_> = snapshot.pods.iter().filter_map(Pod::node).collect();
        let mut unneeded = Vec::new();
        for (index, node) in snapshot.nodes.iter().enumerate() {
            let machine = self.machine(&node.name);
            if machine.is_held
                || machine.hidden.is_some()
                || busy.contains(&node.name)
                || is_fixed(node, snapshot)
            {
                machine.removed_at = None;
            } else if machine.removed_at.is_some_and(|at| at <= clock.second()) {
                unneeded.push(index);
            } else {
                clock.wake_at(*machine.removed_at.get_or_insert(clock.second() + delay));
            }
        }
        for index in unneeded.into_iter().rev() {
            self.remove(snapshot, index, clock.second());
        }
    }

    /// Takes the node's placeholders and warmers with it.
    pub fn remove(&mut self, snapshot: &mut Snapshot, index: usize, now: Seconds) {
        let name = snapshot.nodes.swap_remove(index).name;
        self.life(&name).released = Some(now);
        self.machines.remove(&name);
        (snapshot.placeholders).retain(|it| it.node.as_ref() != Some(&name));
        snapshot.warmers.retain(|it| it.node != name);
    }
}

/// With the effect `NoExecute`, which does not keep a new pod off.
pub const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// Whether the placeholder could run there once the node is ready, if no other does.
pub(crate) fn could_take(node: &Node, placeholder: &Placeholder) -> bool {
    (&node.pool, &node.group) == (&placeholder.pool, &placeholder.group)
        && node.cordon.is_none()
        && (node.untolerated_taint.as_ref()).is_none_or(|key| key == NOT_READY)
        && !node.leaving
        && (node.ready_since.is_some() || node.request().is_none())
        && placeholder.placement.allows(|key| node.label(key))
}

pub(crate) fn is_fixed(node: &Node, snapshot: &Snapshot) -> bool {
    let pools = snapshot.pools.iter().filter(|it| it.name == node.pool);
    (pools.flat_map(|it| &it.groups))
        .any(|it| it.name == node.group && it.scaling == Scaling::Fixed)
}

pub(crate) fn labels(group: &NodeGroup, zone: &str) -> Labels {
    let mut labels = group.selector.clone();
    labels
        .entry(ZONE_LABEL.into())
        .or_insert_with(|| zone.into());
    labels
}

fn new_node(name: String, pool: &Pool, group: &NodeGroup, zone: &str) -> Node {
    let shape = (group.shape.as_ref()).expect("a group that makes nodes has a shape");
    let mut labels = labels(group, zone);
    labels.insert(HOSTNAME_LABEL.into(), name.as_str().into());
    let as_made = pool.fixed_cut(group);
    Node {
        name: name.into(),
        pool: pool.name.clone(),
        group: group.name.clone(),
        created: jiff::Timestamp::UNIX_EPOCH,
        labels,
        ready_since: None,
        cordon: None,
        untolerated_taint: None,
        leaving: false,
        allocatable: shape.allocatable,
        daemons: Resources::default(),
        others: Resources::default(),
        advertised: as_made.map_or(shape.gpus.count, |cut| shape.gpus.seats(cut).unwrap_or(0)),
        record: None,
        agent: AgentReport {
            gpus: Some(shape.gpus.clone()),
            ..AgentReport::default()
        },
    }
}
