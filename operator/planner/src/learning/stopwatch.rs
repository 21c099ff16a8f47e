//! Times boots, switches, pulls and scale-downs, from one snapshot to the next.
//!
//! Only what is seen both under way and done is timed, so a restart loses a few samples and
//! makes up none.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::look::Look;
use crate::{
    inventory::Inventory,
    model::{AgentPhase, GroupTimes, Name, Node, Sample, Samples, Scaling, Warmer, Warmth},
};

/// Anything slower was stuck, and says nothing of the next time.
const LONGEST: SignedDuration = SignedDuration::from_hours(2);

#[derive(Debug, Clone, Default)]
pub(super) struct Stopwatch {
    /// The UIDs of placeholders whose node has not shown its GPUs yet.
    asking: BTreeSet<Name>,
    /// By node, the request that it has not carried out.
    switching: BTreeMap<Name, u64>,
    /// The UIDs of warmers that are pulling.
    pulling: BTreeSet<Name>,
    /// By node, when a pull that it has finished let the next begin.
    pulled_at: BTreeMap<Name, Timestamp>,
    /// By node that nothing keeps.
    let_go: BTreeMap<Name, LetGo>,
}

#[derive(Debug, Clone)]
struct LetGo {
    pool: Name,
    group: Name,
    since: Timestamp,
}

impl Stopwatch {
    pub fn is_timing_boots(&self) -> bool {
        !self.asking.is_empty()
    }

    pub fn see(&mut self, look: &mut Look<'_>, inventories: &[Inventory<'_>]) {
        self.time_boots(look, inventories);
        self.time_switches(look);
        self.time_pulls(look);
        self.time_scale_downs(look);
    }

    fn time_boots(&mut self, look: &mut Look<'_>, inventories: &[Inventory<'_>]) {
        let before = std::mem::take(&mut self.asking);
        for inventory in inventories {
            for group in &inventory.groups {
                (self.asking).extend(
                    group
                        .requests
                        .iter()
                        .map(|it| it.placeholder.id.uid.clone()),
                );
                let nodes = &inventory.nodes[group.nodes.clone()];
                for info in nodes {
                    let Some((node, request)) = info.node.zip(info.request()) else {
                        continue;
                    };
                    if info.boot.is_under_way() || !(request.running || request.spent) {
                        self.asking.insert(request.id.uid.clone());
                    } else if before.contains(&request.id.uid)
                        && info.boot.ended().is_some()
                        && let Some(asked) = group.asked_for(info, nodes)
                    {
                        look.add(node, asked, |times| &mut times.boots);
                    }
                }
            }
        }
    }

    fn time_switches(&mut self, look: &mut Look<'_>) {
        let before = std::mem::take(&mut self.switching);
        for node in &look.snapshot.nodes {
            let Some(request) = node.request() else {
                continue;
            };
            let is_answered = node.agent.answers == Some(request.number);
            match node.agent.phase {
                AgentPhase::Open { .. } if is_answered => {
                    if before.get(&node.name) == Some(&request.number) {
                        look.add(node, request.at, |times| &mut times.switches);
                    }
                }
                AgentPhase::Failed { .. } if is_answered => {}
                _ => drop(self.switching.insert(node.name.clone(), request.number)),
            }
        }
    }

    fn time_pulls(&mut self, look: &mut Look<'_>) {
        let before = std::mem::take(&mut self.pulling);
        let mut done = Vec::new();
        for warmer in &look.snapshot.warmers {
            match warmer.warmth {
                Warmth::Pulling => drop(self.pulling.insert(warmer.id.uid.clone())),
                Warmth::Warm if before.contains(&warmer.id.uid) => done.push(warmer),
                _ => {}
            }
        }
        self.pulled_at
            .retain(|node, _| look.nodes.contains_key(&node.id()));
        for warmer in &done {
            let queued_until = self.pulled_at.get(&warmer.node).copied();
            look.add_pull(warmer, queued_until.unwrap_or(Timestamp::MIN));
        }
        for warmer in done {
            self.pulled_at.insert(warmer.node.clone(), look.now);
        }
    }

    fn time_scale_downs(&mut self, look: &mut Look<'_>) {
        let snapshot = look.snapshot;
        // A node that has not been idle is booting, or is not the autoscaler's.
        let nodes = snapshot.nodes.iter();
        let idle = nodes.filter(|node| node.idle_since().is_some());
        let mut free: BTreeMap<&Name, &Node> = idle.map(|it| (&it.name, it)).collect();
        let held = snapshot.placeholders.iter().filter(|it| !it.spent);
        let held = held.filter_map(|it| it.node.as_ref());
        let mut in_use = held.chain(snapshot.pods.iter().filter_map(|pod| pod.node()));
        while let Some(node) = in_use.next().filter(|_| !free.is_empty()) {
            free.remove(node);
        }
        for (name, node) in std::mem::take(&mut self.let_go) {
            if free.remove(&name).is_some() {
                self.let_go.insert(name, node);
            } else if !look.nodes.contains_key(&name.id())
                && let Some(sample) = look.since(node.since)
                && let Some(times) = look.times(&node.pool, &node.group)
            {
                times.scale_downs.add(sample);
            }
        }
        for (name, node) in free {
            let node = LetGo {
                pool: node.pool.clone(),
                group: node.group.clone(),
                since: look.now,
            };
            self.let_go.insert(name.clone(), node);
        }
    }
}

impl Look<'_> {
    fn since(&self, start: Timestamp) -> Option<Sample> {
        let took = SignedDuration::from_secs(self.now.as_second() - start.as_second());
        (!took.is_negative() && took <= LONGEST).then_some(Sample { at: self.now, took })
    }

    fn add(&mut self, node: &Node, start: Timestamp, to: fn(&mut GroupTimes) -> &mut Samples) {
        if let Some(sample) = self.since(start)
            && let Some(times) = self.times(&node.pool, &node.group)
        {
            to(times).add(sample);
        }
    }

    fn add_pull(&mut self, warmer: &Warmer, queued_until: Timestamp) {
        let node = self.nodes.get(&warmer.node.id()).copied();
        let Some((node, sample)) = node.zip(self.since(warmer.created.max(queued_until))) else {
            return;
        };
        // An older node may have had the image already, so it can show only that pulls are slower
        // than was thought. With no figure yet, it is believed only where no new node will come.
        let Some(pool) = self.snapshot.pool(&node.pool) else {
            return;
        };
        let is_new = warmer.created
            < node.booted_at().unwrap_or(node.created) + pool.timing.provision_timeout;
        let is_fixed = (pool.groups.iter())
            .any(|group| group.name == node.group && group.scaling == Scaling::Fixed);
        let known = self.known(&node.pool, &node.group);
        let known = known.and_then(|times| times.pulls.get(&warmer.image)?.slowest());
        if !(is_new || known.map_or(is_fixed, |known| sample.took > known)) {
            return;
        }
        let Some(times) = self.times(&node.pool, &node.group) else {
            return;
        };
        let pulls = &mut times.pulls;
        pulls.entry(warmer.image.clone()).or_default().add(sample);
        if pulls.len() > GroupTimes::IMAGES_KEPT {
            let last_pulled = |samples: &Samples| samples.0.last().map(|it| it.at);
            let stalest = pulls.iter().min_by_key(|(_, it)| last_pulled(it));
            if let Some(image) = stalest.map(|(image, _)| image.clone()) {
                pulls.remove(&image);
            }
        }
    }
}
