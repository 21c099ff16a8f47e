//! Follows the intervals of pods, nodes and classes from one snapshot to the next.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Range, RangeInclusive},
};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    ClassWindow, Head, Price,
    line::{Account, Class, Kind, Second},
    nodes::{Classes, CourseNames, NodeHistory, NodeInterval, NodeState},
    orders::Orders,
    rules::timestamp,
};
use crate::model::{Amount, Name, Node, ObjectName, Snapshot, Terms};

/// All that the meter is shown at one instant.
#[derive(Debug, Clone, Copy)]
pub struct Observation<'a> {
    pub snapshot: &'a Snapshot,
    /// Pods whose containers have all exited, as learnt since the last observation. Some may never have
    /// been seen running. A repeat does no harm.
    pub finished: &'a [Run],
    /// Ready nodes that the snapshot may lack. Pods run on there while their pool is gone or refused.
    pub other_nodes: &'a BTreeSet<&'a str>,
    /// Its pools, nodes and pods are known to be those of the last observation.
    pub is_as_before: bool,
}

/// A seated pod, and the time for which it ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub uid: Name,
    /// Used only if its node is in no pool.
    pub pool: Name,
    pub node: Name,
    pub course: Option<ObjectName>,
    pub section: Option<Name>,
    pub user: Name,
    pub seats: u32,
    pub terms: Terms,
    pub ran: Range<Timestamp>,
}

#[derive(Debug, Clone)]
pub(super) struct PodInterval {
    uid: Name,
    /// As outside class. Whether it is in one depends on the time, and is filled in when it is read.
    pub account: Account,
    pub course: Option<Name>,
    pub section: Option<Name>,
    pub seats: u32,
    pub rate: Amount,
    pub span: Range<Second>,
    is_finished: bool,
    /// How far the ledger is known to have charged it.
    pub charged_to: Option<Second>,
    /// How far the latest reading did.
    pub read_to: Option<Second>,
}

impl PodInterval {
    /// Ends it, and returns the rest of the pod's run, which `grant` pays for.
    fn hand_over(&mut self, grant: Option<&str>, at: Second) -> Self {
        self.span.end = self.span.end.max(at);
        let mut rest = Self {
            span: self.span.end..self.span.end,
            charged_to: None,
            read_to: None,
            ..self.clone()
        };
        (rest.account.grant, self.is_finished) = (grant.map(Name::from), true);
        rest
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct History {
    pub node: NodeHistory,
    pub pods: Vec<PodInterval>,
}

#[derive(Debug, Clone, Default)]
pub struct Meter {
    /// By name.
    pub(super) nodes: HashMap<Name, History>,
    pub(super) classes: Classes,
    orders: Orders,
    /// The ledger's `until`.
    pub(super) written: Option<Second>,
    /// The latest reading's.
    pub(super) read: Option<Second>,
    pub(super) last_seen: Option<Second>,
    /// How many pods were running then.
    running: usize,
    /// Whether one was being deleted, and so stops by the clock alone.
    has_leavers: bool,
    steady_since: Second,
    prices_before_outage: Vec<Price>,
}

impl Meter {
    /// Takes up from a stored head: before the first observation, and whenever the head changes.
    pub fn follow(&mut self, head: &Head) {
        if self.last_seen.is_none() {
            self.prices_before_outage.clone_from(&head.prices);
            for class in &head.classes {
                let classes = self.classes.entry(class.course.clone()).or_default();
                classes.insert(class.start, class.clone());
            }
        }
        if self.written == head.until {
            return;
        }
        self.written = head.until;
        let (is_ours, last_seen) = (self.read == head.until, self.last_seen);
        let is_wanted =
            |span: &Range<Second>| Some(span.end) > head.until || Some(span.end) >= last_seen;
        self.nodes.retain(|_, node| {
            node.pods.retain_mut(|pod| {
                pod.charged_to = pod.read_to.filter(|_| is_ours);
                is_wanted(&pod.span) || pod.charged_to > Some(pod.span.end)
            });
            node.node
                .states
                .retain(|interval| is_wanted(&interval.span));
            !(node.pods.is_empty() && node.node.states.is_empty())
        });
        self.classes.retain(|_, classes| {
            classes.retain(|_, class| is_wanted(&class.span));
            !classes.is_empty()
        });
    }

    pub fn see(&mut self, observation: Observation<'_>, now: Timestamp) {
        let now = now.as_second().max(self.last_seen.unwrap_or(Second::MIN));
        self.see_classes(observation.snapshot, now);
        let is_steady = Some(self.steady_since) < self.last_seen && !self.has_leavers;
        if is_steady && observation.is_as_before && observation.finished.is_empty() {
            self.run_on(now);
        } else {
            self.see_nodes(observation.snapshot, now);
            self.see_pods(observation, now);
        }
        self.last_seen = Some(now);
    }

    /// News of the exits in `span` may have been lost. The pods that are seen again get that time back.
    pub fn doubt(&mut self, span: RangeInclusive<Second>) {
        let pods = self.nodes.values_mut().flat_map(|node| &mut node.pods);
        for pod in pods.filter(|it| !it.is_finished && span.contains(&it.span.end)) {
            pod.span.end = pod.span.end.min(pod.span.start.max(*span.start()));
        }
        self.changed(self.last_seen.unwrap_or(Second::MIN));
    }

    /// Extends all that was running at the last observation.
    fn run_on(&mut self, now: Second) {
        for node in self.nodes.values_mut() {
            let open = (node.node.states.iter_mut().filter(|it| it.is_open)).map(|it| &mut it.span);
            let pods = (node.pods.iter_mut().filter(|it| !it.is_finished)).map(|it| &mut it.span);
            let running = open.chain(pods.filter(|it| Some(it.end) == self.last_seen));
            running.for_each(|span| span.end = now);
        }
    }

    /// From the head that it follows to the last observation.
    pub fn unwritten_time(&self) -> Option<Range<Second>> {
        Some(self.written?..self.last_seen?)
    }

    /// That time, if no one's rate of use has changed in it, and since when none has.
    pub fn steady(&self) -> Option<(Range<Second>, Second)> {
        let span = self.unwritten_time()?;
        (self.steady_since <= span.start && !span.is_empty()).then_some((span, self.steady_since))
    }

    fn changed(&mut self, at: Second) {
        self.steady_since = self.steady_since.max(at);
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &NodeInterval> {
        self.nodes.values().flat_map(|it| &it.node.states)
    }

    pub(super) fn pods(&self) -> impl Iterator<Item = &PodInterval> {
        self.nodes.values().flat_map(|node| &node.pods)
    }

    pub(super) fn is_running(&self) -> bool {
        let was_seen = |pod: &PodInterval| !pod.is_finished && Some(pod.span.end) == self.last_seen;
        self.states().any(|interval| interval.is_open) || self.pods().any(was_seen)
    }

    fn see_classes(&mut self, snapshot: &Snapshot, now: Second) {
        let before = self.classes.clone();
        // One that is no longer listed has ended or been called off. The rest get their ends back.
        for class in self.classes.values_mut().flat_map(BTreeMap::values_mut) {
            class.span.end = class.span.end.min(now);
        }
        for course in snapshot.courses.iter().filter(|course| !course.suspended) {
            let Some(pool) = snapshot.pool(&course.pool) else {
                continue;
            };
            for window in &course.windows {
                let from = pool.warm_from(course, window).max(course.created);
                if from.as_second() > now {
                    continue;
                }
                let name = Name::from(course.name.to_string());
                let start = window.start.as_second();
                let classes = self.classes.entry(name.clone()).or_default();
                let class = classes.entry(start).or_insert_with(|| ClassWindow {
                    course: name,
                    budget: Name::default(),
                    profile: Name::default(),
                    start,
                    span: from.as_second().max(self.last_seen.unwrap_or(0))..now,
                    sections: window.section.iter().cloned().collect(),
                });
                match &window.section {
                    Some(name) if class.takes(Some(name)) => {}
                    Some(name) => class.sections.push(name.clone()),
                    None => class.sections.clear(),
                }
                class.budget = course.budget.clone();
                class.profile.clone_from(&window.profile);
                class.span.end = class.span.end.max(window.end.as_second());
            }
        }
        let since = self.last_seen.unwrap_or(now)..=now;
        let has_edge = |class: &ClassWindow| class.edges().iter().any(|edge| since.contains(edge));
        if self.classes != before || before.values().flat_map(BTreeMap::values).any(has_edge) {
            self.changed(now);
        }
    }

    fn see_nodes(&mut self, snapshot: &Snapshot, now: Second) {
        self.orders.see(snapshot, now);
        let (mut present, labels) = (HashMap::default(), &mut CourseNames::default());
        for node in &snapshot.nodes {
            let Some(pool) = snapshot.pool(&node.pool) else {
                continue;
            };
            let history = match self.nodes.get_mut(&node.name) {
                Some(known) => &mut known.node,
                None => &mut self.nodes.entry(node.name.clone()).or_default().node,
            };
            let created = node.created.as_second();
            if history.states.is_empty()
                && Some(created) >= self.written
                && let Some((at, payer)) = self
                    .orders
                    .meet(node, pool.timing.provision_timeout.as_secs())
            {
                (history.boot, history.ordered_for) = (Some((at..created, now)), payer);
                self.steady_since = self.steady_since.max(now + 1);
            }
            let state = history.state_of(node, pool, (&self.classes, labels), now);
            present.extend(state.map(|state| (&node.name, (created, state))));
        }
        self.orders.forget_before(now);
        for (name, History { node, .. }) in &mut self.nodes {
            if node.go_on(present.get(name).map(|(_, state)| state), now) {
                self.steady_since = self.steady_since.max(now);
            } else if node.is_open() {
                present.remove(name);
            }
        }
        for (name, (created, state)) in present {
            let unseen = self.unseen(created, &state, now);
            let states = &mut self.nodes.entry(name.clone()).or_default().node.states;
            let unseen = unseen.filter(|it| {
                states
                    .last()
                    .is_none_or(|last| last.span.end <= it.span.start)
            });
            let open = NodeInterval {
                span: now..now,
                state,
                is_open: true,
            };
            states.extend(unseen.into_iter().chain([open]));
            self.changed(now);
        }
    }

    /// The time for which a node was in its pool before it was first seen.
    fn unseen(&self, created: Second, state: &NodeState, now: Second) -> Option<NodeInterval> {
        let mut state = state.clone();
        let since = self.last_seen.or(self.written)?;
        let before_outage = (self.prices_before_outage.iter())
            .find(|price| price.pool == state.pool && price.group == state.group)
            .filter(|_| self.last_seen.is_none());
        match before_outage {
            Some(price) => state.rate.cost = price.per_hour,
            // An older node has only now been taken into a pool.
            None if created < since => return None,
            None => {}
        }
        let span = created.max(since)..now;
        (!span.is_empty()).then_some(NodeInterval {
            span,
            state,
            is_open: false,
        })
    }

    fn see_pods(&mut self, observation: Observation<'_>, now: Second) {
        let nodes: HashMap<_, &Node> = (observation.snapshot.nodes.iter())
            .map(|node| (node.name.id(), node))
            .collect();
        let pool_of = |node: &Name| nodes.get(&node.id()).map(|node| &node.pool);
        let (ran, mut ran_on) = (std::mem::take(&mut self.running), 0);
        self.has_leavers = false;
        for pod in &observation.snapshot.pods {
            self.has_leavers |= pod.gone_by.is_some();
            let Some((seat, started)) = pod.seat().and_then(|it| Some((it, it.started?))) else {
                continue;
            };
            // The API goes on showing a pod as running when its node is lost.
            let is_up = match nodes.get(&seat.node.id()) {
                Some(node) => node.ready_since.is_some(),
                None => observation.other_nodes.contains(seat.node.as_str()),
            };
            let end = pod.gone_by.map_or(now, |time| time.as_second().min(now));
            let last_seen = self.last_seen;
            match self.known(&seat.node, &pod.id.uid) {
                _ if !is_up => continue,
                Some(known) if known.is_finished => continue,
                Some(known) if known.account.grant != seat.terms.grant => {
                    let rest = known.hand_over(seat.terms.grant.as_deref(), end);
                    (self.nodes.entry(seat.node.clone()).or_default().pods).push(rest);
                    self.changed(now);
                }
                Some(known) => {
                    let before = known.span.end;
                    known.span.end = before.max(end);
                    if end == now && Some(before) == last_seen {
                        ran_on += 1;
                    } else if end > before {
                        self.changed(now);
                    }
                }
                None => {
                    let pool = pool_of(&seat.node).or(pod.pool.as_ref());
                    let run = Run {
                        uid: pod.id.uid.clone(),
                        pool: pool.cloned().unwrap_or_default(),
                        node: seat.node.clone(),
                        course: pod.course.clone(),
                        section: pod.section.clone(),
                        user: pod.work.user.clone(),
                        seats: pod.gpus,
                        terms: seat.terms.clone(),
                        ran: started..timestamp(end),
                    };
                    let is_session = pod.notebook && seat.terms.class.is_none();
                    self.begin(&run, &run.pool, is_session.then_some(pod.created), now);
                }
            }
            self.running += usize::from(end == now);
        }
        if ran_on != ran || ran_on != self.running || !observation.finished.is_empty() {
            self.changed(now);
        }
        for pod in observation.finished {
            let end = pod.ran.end.as_second().min(now);
            if Some(end) > self.written && self.known(&pod.node, &pod.uid).is_none() {
                self.begin(pod, pool_of(&pod.node).unwrap_or(&pod.pool), None, now);
            }
            if let Some(known) = self.known(&pod.node, &pod.uid) {
                (known.span.end, known.is_finished) = (end, true);
            }
        }
    }

    fn known(&mut self, node: &Name, uid: &Name) -> Option<&mut PodInterval> {
        (self.nodes.get_mut(node)?.pods.iter_mut()).rfind(|pod| pod.uid == *uid)
    }

    fn begin(&mut self, run: &Run, pool: &Name, asked: Option<Timestamp>, now: Second) {
        let pods = &mut self.nodes.entry(run.node.clone()).or_default().pods;
        let (terms, start) = (&run.terms, run.ran.start.as_second());
        let course: Option<Name> = run.course.as_ref().map(|name| name.to_string().into());
        let session = course.clone().zip(asked.map(Timestamp::as_second));
        let account = Account {
            class: session.map_or(Class::Outside, |(course, asked)| Class::Session {
                course,
                asked,
            }),
            budget: terms.budget.clone(),
            kind: if terms.spare { Kind::Spare } else { Kind::Work },
            user: Some(run.user.clone()),
            grant: terms.grant.clone(),
            ..Account::idle(pool.clone())
        };
        pods.push(PodInterval {
            uid: run.uid.clone(),
            account,
            course,
            section: run.section.clone(),
            seats: run.seats,
            rate: terms.rate,
            span: start..run.ran.end.as_second(),
            is_finished: false,
            charged_to: None,
            read_to: None,
        });
        self.changed(now.max(start));
    }
}
