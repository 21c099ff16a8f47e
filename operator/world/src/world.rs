//! What each action does to a snapshot, and what then happens by itself.
//!
//! A switch, a pull or a removal that takes no time is still begun in one advance and done in the
//! next, so that the operator's stopwatch can see it under way.

use std::{collections::BTreeSet, mem::take};

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Action, Admission, AgentPhase, Answer, Cordon, Hitch, HoldTarget, Name, Node, NodeGroup,
    ObjectName, PROFILE_LABEL, Placeholder, Placement, Pod, PodId, PodState, Pool, Resources, Seat,
    Snapshot, WarmOrder, Warmer, Warmth, defer_upgrade,
};

use crate::{
    autoscaler::Autoscaler,
    clock::{Clock, Delays, Seconds},
    cloud::{Cloud, Life, NOT_READY, Order, Stock, could_take, is_fixed},
};

/// By default nothing takes time, runs out or fails.
#[derive(Debug, Clone, Default)]
pub struct World<'a> {
    pub delays: Delays,
    pub stock: Stock<'a>,
    /// The groups whose agents find MIG. With `None`, each reports what its group's shape says.
    pub mig_groups: Option<&'a [&'a str]>,
    /// How long a new node keeps [`NOT_READY`] once it is ready.
    pub taint_lag: Option<SignedDuration>,
    /// Images that can be pulled only with the secret `registry`.
    pub private_images: BTreeSet<&'a str>,
    /// Nodes whose switches fail.
    pub failing_agents: BTreeSet<&'a str>,
    /// Nodes whose agents say nothing.
    pub dead_agents: BTreeSet<&'a str>,
    /// Admitted pods are never bound.
    pub scheduler_stuck: bool,
    /// Nodes to which kube-scheduler says that it will bind no admitted pod.
    pub rejecting_nodes: BTreeSet<&'a str>,
    /// What daemons take of each node.
    pub daemons: Resources,
    autoscaler: Autoscaler,
    cloud: Cloud,
    clock: Clock,
    uids: u64,
}

impl World<'_> {
    pub fn new(delays: Delays) -> Self {
        Self {
            delays,
            ..Self::default()
        }
    }

    pub fn next_event(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.clock.alarm?).ok()
    }

    /// Of every machine, in the order in which they were asked for.
    pub fn lives(&self) -> &[Life] {
        &self.cloud.lives
    }

    /// Whether the next advance may remove a node.
    pub fn is_about_to_remove(&self, now: Timestamp) -> bool {
        self.is_due(now) && self.cloud.is_about_to_remove(now.as_second())
    }

    /// They sort in the order in which they were made.
    pub fn new_uid(&mut self) -> String {
        self.uids += 1;
        format!("{:09}", self.uids)
    }

    /// Registers a node that no placeholder asked for.
    pub fn add_node<'s>(
        &mut self,
        snapshot: &'s mut Snapshot,
        place: (&Pool, &NodeGroup, &str),
        now: Timestamp,
    ) -> &'s mut Node {
        self.clock.now = now;
        let order = self.cloud.order(place, &mut self.clock, 0);
        self.register(snapshot, order)
    }

    /// The node vanishes, with every pod that is bound to it.
    pub fn lose_node(&mut self, snapshot: &mut Snapshot, name: &str, now: Timestamp) {
        if let Some(index) = snapshot.nodes.iter().position(|it| it.name == name) {
            self.cloud.remove(snapshot, index, now.as_second());
        }
        let is_unbound = |pod: &Pod| pod.seat().is_some_and(|seat| !seat.bound);
        (snapshot.pods).retain(|pod| pod.node() != Some(&name.into()) || is_unbound(pod));
    }

    pub fn taint(&mut self, node: &mut Node, key: &str, until: Timestamp) {
        node.untolerated_taint = Some(key.into());
        self.cloud.machine(&node.name).taint_lifts_at = Some(until.as_second());
    }

    /// Has the node pull those of the images that it lacks, and returns how long that takes.
    pub fn pull(&mut self, node: &str, images: &[Name], now: Timestamp) -> Seconds {
        let (kubelet, now) = (&mut self.cloud.machine(node).kubelet, now.as_second());
        kubelet.pull_all(images, now, self.delays.pull) - now
    }

    pub fn has_images(&mut self, node: &str, images: &[Name], now: Timestamp) -> bool {
        let (kubelet, now) = (&self.cloud.machine(node).kubelet, now.as_second());
        kubelet.would_have(images, now, self.delays.pull) == now
    }

    pub fn delete_pod(&mut self, pod: &mut Pod, now: Timestamp) {
        let gone_by = now + SignedDuration::from_secs(self.delays.goodbye);
        pod.gone_by.get_or_insert(gone_by);
        if gone_by > now {
            self.clock.wake_at(gone_by.as_second());
        }
    }

    /// Tells the autoscaler of the nodes from which the caller has taken pods.
    pub fn note_vacated(&mut self, snapshot: &Snapshot, nodes: &[Name], now: Timestamp) {
        let unheld = nodes.iter().filter(|it| !self.cloud.machine(it).is_held);
        let mut empty: HashSet<&str> = unheld.map(Name::as_str).collect();
        if empty.is_empty() {
            return;
        }
        for node in snapshot.pods.iter().filter_map(Pod::node) {
            empty.remove(node.as_str());
        }
        let mut nodes = snapshot.nodes.iter();
        if nodes.any(|it| empty.contains(it.name.as_str()) && !is_fixed(it, snapshot)) {
            self.clock.wake_at(now.as_second());
        }
    }

    /// The seat of a pod that starts at once. A caller that models its images holds it back.
    pub fn bind(&mut self, admission: &Admission) -> Seat {
        self.cloud.machine(&admission.node).removed_at = None;
        let is_rejected = self.rejecting_nodes.contains(&*admission.node);
        let bound = !(self.scheduler_stuck || is_rejected);
        Seat {
            bound,
            started: bound.then_some(admission.at),
            hitch: is_rejected.then(|| Box::new(Hitch::Rejected("no free ports".into()))),
            ..admission.seat()
        }
    }

    pub fn apply(&mut self, snapshot: &mut Snapshot, action: Action, now: Timestamp) {
        self.clock.now = now;
        match action {
            Action::Admit(admission) => {
                let pod = find(snapshot, &admission.pod).expect("a pod of the snapshot");
                pod.state = PodState::Seated(self.bind(&admission));
            }
            Action::Ungate { pod } => snapshot.pods.retain(|it| it.id != pod),
            Action::Notify { pod, notice } => {
                if let Some(PodState::Seated(seat)) = find(snapshot, &pod).map(|it| &mut it.state) {
                    seat.notice = notice;
                }
                if let Some(notice) = notice.filter(|it| !it.cause.is_preemption()) {
                    self.clock.wake_at(notice.evict_at.as_second());
                }
            }
            Action::DrawOnGrant { pod, giver } => {
                if let Some(PodState::Seated(seat)) = find(snapshot, &pod).map(|it| &mut it.state) {
                    seat.terms.grant = Some(giver);
                }
            }
            Action::Evict { pod, .. } => {
                if let Some(pod) = find(snapshot, &pod) {
                    self.delete_pod(pod, now);
                }
            }
            Action::Suspend { job, .. } => {
                let pods = snapshot.pods.iter_mut();
                for pod in pods.filter(|it| it.work.job.as_ref() == Some(&job)) {
                    self.delete_pod(pod, now);
                }
                snapshot.suspended_jobs.push(job);
            }
            Action::Resume { job } => snapshot.suspended_jobs.retain(|it| *it != job),
            Action::Hold {
                pool,
                group,
                target,
                payer,
                until,
            } => {
                let (node, placement) = match target {
                    HoldTarget::Node(node) => (Some(node), Placement::default()),
                    HoldTarget::NewNode(placement) => (None, placement),
                };
                snapshot.placeholders.push(Placeholder {
                    id: self.own_pod("schoolbell-system", "placeholder"),
                    pool,
                    group,
                    created: now,
                    is_request: node.is_none(),
                    payer,
                    node,
                    running: false,
                    placement,
                    exits_at: until,
                    spent: false,
                    answer: Answer::default(),
                });
                self.clock.wake_at(now.as_second());
            }
            Action::Scale {
                deployment,
                replicas,
            } => {
                for it in (snapshot.deployments.iter_mut()).filter(|it| it.name == deployment) {
                    (it.replicas, it.ready, it.is_scaled_by_us) =
                        (replicas, it.ready.min(replicas), true);
                }
            }
            Action::Warm(order) => self.warm(snapshot, order),
            Action::Remove { pod } => {
                snapshot.placeholders.retain(|it| it.id.uid != pod.uid);
                snapshot.warmers.retain(|it| it.id.uid != pod.uid);
                self.clock.wake_at(now.as_second());
            }
            Action::Record { node, record } => {
                let node = named(snapshot, &node);
                if record.request.as_ref() != node.request() {
                    self.clock.wake_at(now.as_second());
                }
                node.record = Some(record);
            }
            Action::Label { node, profile } => {
                let labels = &mut named(snapshot, &node).labels;
                labels.remove(PROFILE_LABEL);
                labels.extend(profile.map(|profile| (PROFILE_LABEL.into(), profile)));
            }
            Action::DeferUpgrade { node, deferred } => {
                defer_upgrade(&mut named(snapshot, &node).labels, deferred);
            }
            Action::Forget { node } => snapshot.former_nodes.retain(|it| *it != node),
        }
    }

    /// Does what is due, and returns whether anything was.
    pub fn advance(&mut self, snapshot: &mut Snapshot, now: Timestamp) -> bool {
        if !self.is_due(now) {
            return false;
        }
        self.clock = Clock { now, alarm: None };
        self.run_pods(snapshot);
        self.boot(snapshot);
        self.run_placeholders(snapshot);
        let (cloud, clock) = (&mut self.cloud, &mut self.clock);
        cloud.scale_down(snapshot, clock, self.delays.scale_down);
        (self.autoscaler).scale_up(snapshot, (cloud, &self.stock), clock, &self.delays);
        self.run_agents(snapshot);
        self.run_warmers(snapshot);
        true
    }

    /// Advances until nothing is due, and takes in any edit that the caller made to the snapshot.
    pub fn catch_up(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        self.clock.wake_at(now.as_second());
        while self.advance(snapshot, now) {}
    }

    fn is_due(&self, now: Timestamp) -> bool {
        self.clock.alarm.is_some_and(|at| at <= now.as_second())
    }

    fn own_pod(&mut self, namespace: &str, kind: &str) -> PodId {
        let uid = self.new_uid();
        PodId {
            name: ObjectName::new(namespace, format!("{kind}-{uid}")),
            uid: uid.into(),
        }
    }

    fn warm(&mut self, snapshot: &mut Snapshot, order: WarmOrder) {
        let course = (snapshot.courses.iter()).find(|it| it.name.namespace == order.namespace);
        snapshot.warmers.push(Warmer {
            id: self.own_pod(&order.namespace, "warmer"),
            node: order.node,
            image: order.image,
            pull_secrets: order.pull_secrets,
            requests: course.map_or(Resources::default(), |it| it.warmer_resources),
            created: self.clock.now,
            exits_at: order.until,
            warmth: Warmth::Pulling,
        });
        self.clock.wake_at(self.clock.second());
    }

    fn register<'s>(&mut self, snapshot: &'s mut Snapshot, order: Order) -> &'s mut Node {
        let mut node = (self.cloud).register(order, &self.clock, self.delays.get_ready);
        if let Some((gpus, groups)) = node.agent.gpus.as_mut().zip(self.mig_groups) {
            gpus.mig_capable = Some(groups.contains(&node.group.as_str()));
        }
        if let Some(lag) = self.taint_lag {
            let ready_at = node.created + SignedDuration::from_secs(self.delays.get_ready);
            self.taint(&mut node, NOT_READY, ready_at + lag);
        }
        node.daemons = self.daemons;
        snapshot.nodes.push_mut(node)
    }

    /// Deleted pods go, and agents vouch for what they measured when a warning of it runs out.
    fn run_pods(&mut self, snapshot: &mut Snapshot) {
        let clock = &mut self.clock;
        (snapshot.pods).retain(|it| {
            it.gone_by
                .is_none_or(|at| !clock.has_reached(at.as_second()))
        });
        for pod in &mut snapshot.pods {
            if let PodState::Seated(seat) = &mut pod.state
                && let Some(notice) = seat.notice.filter(|it| !it.cause.is_preemption())
                && !self.dead_agents.contains(seat.node.as_str())
                && clock.has_reached(notice.evict_at.as_second())
            {
                seat.usage.confirmed_at = Some(clock.now);
            }
        }
    }

    fn boot(&mut self, snapshot: &mut Snapshot) {
        for order in self.cloud.take_due_orders(&mut self.clock) {
            let node = self.register(snapshot, order);
            if self.delays.driver > 0 {
                let hidden = (take(&mut node.advertised), take(&mut node.agent));
                self.cloud.machine(&node.name).hidden = Some(hidden);
            }
        }
        let clock = &mut self.clock;
        for node in &mut snapshot.nodes {
            let machine = self.cloud.machine(&node.name);
            machine.is_held = false;
            if (machine.taint_lifts_at.take_if(|at| clock.has_reached(*at))).is_some() {
                node.untolerated_taint = None;
            }
            if let Some(at) = machine.ready_at.take_if(|at| clock.has_reached(*at)) {
                node.ready_since.get_or_insert(clock.now);
                self.cloud.life(&node.name).ready = Some(at);
            }
            let machine = self.cloud.machine(&node.name);
            if machine.hidden.is_some() && node.ready_since.is_some() {
                // The device plugin's image is asked for only once the driver's is there.
                let (now, driver) = (clock.second(), self.delays.driver);
                let mut pulls = [
                    ("nvidia/driver", driver / 2),
                    ("nvidia/plugin", driver - driver / 2),
                ]
                .into_iter();
                if pulls.all(|(image, takes)| {
                    clock.has_reached(machine.kubelet.pull(image, now, takes))
                }) {
                    (node.advertised, node.agent) = machine.hidden.take().unwrap_or_default();
                    machine.driver_at = now;
                }
            }
        }
    }

    fn run_placeholders(&mut self, snapshot: &mut Snapshot) {
        let (cloud, clock, nodes) = (&mut self.cloud, &mut self.clock, &snapshot.nodes);
        let unready = nodes.iter().filter(|it| it.ready_since.is_none());
        let unready: HashSet<&Name> = unready.map(|it| &it.name).collect();
        // Those that have a node come first, so that no other lands beside one.
        snapshot.placeholders.sort_by_key(|it| it.node.is_none());
        let mut free: Option<Vec<&Node>> = None;
        for placeholder in &mut snapshot.placeholders {
            if placeholder.node.is_none() {
                let unheld = nodes.iter().filter(|it| !cloud.machine(&it.name).is_held);
                let free = free.get_or_insert_with(|| unheld.collect());
                let landing = free.iter().position(|it| {
                    let lands_at = it.ready_since.map(|up| up.as_second() + self.delays.land);
                    could_take(it, placeholder) && lands_at.is_some_and(|at| clock.has_reached(at))
                });
                placeholder.node = landing.map(|index| free.remove(index).name.clone());
            }
            let Some(node) = &placeholder.node else {
                continue;
            };
            if !unready.contains(node) {
                placeholder.spent |= clock.has_reached(placeholder.exits_at.as_second());
                placeholder.running = !placeholder.spent;
            }
            cloud.machine(node).is_held |= !placeholder.spent;
        }
    }

    fn run_agents(&mut self, snapshot: &mut Snapshot) {
        for node in &mut snapshot.nodes {
            let Some(request) = node.record.as_ref().and_then(|it| it.request.as_ref()) else {
                continue;
            };
            let is_new = node.agent.answers != Some(request.number);
            let is_at_work = is_new || node.agent.phase == AgentPhase::Switching;
            let has_driver = self.cloud.machine(&node.name).hidden.is_none();
            if !is_at_work || !has_driver || self.dead_agents.contains(node.name.as_str()) {
                continue;
            }
            let began = (request.at.as_second()).max(self.cloud.machine(&node.name).driver_at);
            let (done_at, life) = (began + self.delays.switch, self.cloud.life(&node.name));
            if is_new || done_at > self.clock.second() {
                node.agent.answers = Some(request.number);
                node.agent.phase = AgentPhase::Switching;
                node.cordon.get_or_insert(Cordon::ByAgent);
                life.switches += u32::from(is_new);
                self.clock.wake_at(done_at.max(self.clock.second()));
                continue;
            }
            node.cordon.take_if(|it| *it == Cordon::ByAgent);
            let gpus = node.agent.gpus.as_ref().expect("an inventory");
            node.agent.phase = match gpus.seats(&request.cut) {
                _ if self.failing_agents.contains(node.name.as_str()) => AgentPhase::Failed {
                    message: "the device plugin did not restart".into(),
                },
                Ok(seats) => {
                    (node.advertised, life.seats) = (seats, seats);
                    AgentPhase::Open { seats }
                }
                Err(error) => AgentPhase::Failed {
                    message: error.to_string(),
                },
            };
        }
    }

    fn run_warmers(&mut self, snapshot: &mut Snapshot) {
        let now = self.clock.second();
        for warmer in &mut snapshot.warmers {
            let is_locked_out = self.private_images.contains(warmer.image.as_str())
                && !warmer.pull_secrets.iter().any(|it| it == "registry");
            if is_locked_out {
                warmer.warmth = Warmth::PullFailed("401 Unauthorized".into());
            } else if self.clock.has_reached(warmer.exits_at.as_second()) {
                warmer.warmth = Warmth::Ended;
            } else if matches!(warmer.warmth, Warmth::Pulling | Warmth::PullFailed(_)) {
                let kubelet = &mut self.cloud.machine(&warmer.node).kubelet;
                let is_known = kubelet.has_asked_for(&warmer.image);
                let there_at = kubelet.pull(&warmer.image, now, self.delays.pull);
                if is_known && there_at <= now {
                    warmer.warmth = Warmth::Warm;
                } else {
                    self.clock.wake_at(there_at);
                }
            }
        }
    }
}

/// The newest pods are the likeliest to be meant, and are last.
fn find<'s>(snapshot: &'s mut Snapshot, pod: &PodId) -> Option<&'s mut Pod> {
    snapshot.pods.iter_mut().rfind(|it| it.id.uid == pod.uid)
}

fn named<'s>(snapshot: &'s mut Snapshot, node: &str) -> &'s mut Node {
    (snapshot.nodes.iter_mut().find(|it| it.name == node)).expect("a node of the snapshot")
}
