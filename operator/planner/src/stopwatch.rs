//! Times boots, switches, pulls and scale-downs, from one snapshot to the next.
//!
//! Only what is seen both under way and done is timed, so a restart loses a few samples and
//! makes up none.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::model::{
    AgentPhase, GroupTimes, Learnt, Node, Pool, Sample, Samples, Scaling, Snapshot, Warmer, Warmth,
};

/// Anything slower was stuck, and says nothing of the next time.
const LONGEST: SignedDuration = SignedDuration::from_hours(2);
/// While one lasts. Its end is noted too, as work that waited through it avoids the group.
const STOCKOUT_NOTED_EVERY: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Clone, Default)]
pub struct Stopwatch {
    /// The UIDs of placeholders that are not running yet.
    asking: BTreeSet<String>,
    /// Each pool and group with a request that is overdue.
    out_of_stock: BTreeSet<(String, String)>,
    /// By node, the request that it has not carried out.
    switching: BTreeMap<String, u64>,
    /// The UIDs of warmers that are pulling.
    pulling: BTreeSet<String>,
    /// By node, when a pull that it has finished let the next begin.
    pulled_at: BTreeMap<String, Timestamp>,
    /// By node that nothing keeps.
    let_go: BTreeMap<String, LetGo>,
}

#[derive(Debug, Clone)]
struct LetGo {
    pool: String,
    group: String,
    since: Timestamp,
}

/// One look at one snapshot, with the new state of each pool's record.
struct Look<'a> {
    snapshot: &'a Snapshot,
    nodes: HashMap<&'a str, &'a Node>,
    now: Timestamp,
    learnt: Vec<Arc<Learnt>>,
}

impl Stopwatch {
    /// Adds to each pool's `learnt`. The caller keeps that, and puts it into the next snapshot.
    pub fn see(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        let mut look = Look {
            snapshot,
            nodes: (snapshot.nodes.iter().map(|it| (it.name.as_str(), it))).collect(),
            now,
            learnt: snapshot.pools.iter().map(of_present_groups).collect(),
        };
        self.time_boots(&mut look);
        self.time_switches(&mut look);
        self.time_pulls(&mut look);
        self.time_scale_downs(&mut look);
        let learnt = look.learnt;
        for (pool, learnt) in snapshot.pools.iter_mut().zip(learnt) {
            pool.learnt = learnt;
        }
    }

    fn time_boots(&mut self, look: &mut Look<'_>) {
        let before = std::mem::take(&mut self.asking);
        let was_out = std::mem::take(&mut self.out_of_stock);
        for placeholder in look.snapshot.placeholders.iter().filter(|it| !it.spent) {
            let (uid, asked) = (&placeholder.id.uid, placeholder.created);
            if placeholder.running && !before.contains(uid) {
                continue;
            }
            let Some(pool) = look.snapshot.pool(&placeholder.pool) else {
                continue;
            };
            let due = asked + pool.timing.provision_timeout;
            let node = placeholder.node.as_deref();
            match node.and_then(|name| look.nodes.get(name).copied()) {
                // An older node was not made for it, and a later one waited for stock.
                Some(node) if placeholder.running => {
                    if (asked..due).contains(&node.created) {
                        look.add(node, asked, |times| &mut times.boots);
                    }
                }
                _ => {
                    self.asking.insert(uid.clone());
                    if node.is_none() && look.now >= due && placeholder.placement.is_anywhere() {
                        (self.out_of_stock).insert((pool.name.clone(), placeholder.group.clone()));
                    }
                }
            }
        }
        for key @ (pool, group) in self.out_of_stock.union(&was_out) {
            let is_noted = |it: &GroupTimes| it.ran_out_within(STOCKOUT_NOTED_EVERY, look.now);
            if !(self.out_of_stock.contains(key) && look.known(pool, group).is_some_and(is_noted))
                && let Some(sample) = look.since(look.now)
                && let Some(times) = look.times(pool, group)
            {
                times.last_stockout = Some(sample.at);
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
            .retain(|node, _| look.nodes.contains_key(node.as_str()));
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
        let idle = nodes.filter(|node| node.record.as_ref().and_then(|it| it.idle_since).is_some());
        let mut free: BTreeMap<&str, &Node> = idle.map(|it| (it.name.as_str(), it)).collect();
        let held = snapshot.placeholders.iter().filter(|it| !it.spent);
        let held = held.filter_map(|it| it.node.as_deref());
        let mut in_use = held.chain(snapshot.pods.iter().filter_map(|pod| pod.node()));
        while let Some(node) = in_use.next().filter(|_| !free.is_empty()) {
            free.remove(node);
        }
        for (name, node) in std::mem::take(&mut self.let_go) {
            if free.remove(name.as_str()).is_some() {
                self.let_go.insert(name, node);
            } else if !look.nodes.contains_key(name.as_str())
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
            self.let_go.insert(name.to_owned(), node);
        }
    }
}

impl Look<'_> {
    fn known(&self, pool: &str, group: &str) -> Option<&GroupTimes> {
        let index = self.snapshot.pools.iter().position(|it| it.name == pool)?;
        self.learnt[index].get(group)
    }

    fn times(&mut self, pool: &str, group: &str) -> Option<&mut GroupTimes> {
        let index = self.snapshot.pools.iter().position(|it| it.name == pool)?;
        (self.snapshot.pools[index].groups.iter()).find(|it| it.name == group)?;
        let learnt = Arc::make_mut(&mut self.learnt[index]);
        Some(learnt.entry(group.to_owned()).or_default())
    }

    /// In whole seconds, as status keeps them.
    fn since(&self, start: Timestamp) -> Option<Sample> {
        let took = SignedDuration::from_secs(self.now.as_second() - start.as_second());
        let at = Timestamp::from_second(self.now.as_second()).ok()?;
        (!took.is_negative() && took <= LONGEST).then_some(Sample { at, took })
    }

    fn add(&mut self, node: &Node, start: Timestamp, to: fn(&mut GroupTimes) -> &mut Samples) {
        if let Some(sample) = self.since(start)
            && let Some(times) = self.times(&node.pool, &node.group)
        {
            to(times).add(sample);
        }
    }

    fn add_pull(&mut self, warmer: &Warmer, queued_until: Timestamp) {
        let node = self.nodes.get(warmer.node.as_str()).copied();
        let Some((node, sample)) = node.zip(self.since(warmer.created.max(queued_until))) else {
            return;
        };
        // An older node may have had the image already, so it can show only that pulls are slower
        // than was thought. With no figure yet, it is believed only where no new node will come.
        let Some(pool) = self.snapshot.pool(&node.pool) else {
            return;
        };
        let is_new = warmer.created < node.created + pool.timing.provision_timeout;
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

fn of_present_groups(pool: &Pool) -> Arc<Learnt> {
    let is_present = |name: &String| pool.groups.iter().any(|group| group.name == *name);
    let mut learnt = pool.learnt.clone();
    if !learnt.keys().all(is_present) {
        Arc::make_mut(&mut learnt).retain(|name, _| is_present(name));
    }
    learnt
}
