//! What is remembered of a pool's node groups, after the nodes and pods that showed it have gone.

mod look;
mod refusals;
mod setbacks;
mod shapes;
mod stopwatch;

use foldhash::HashSet;
use jiff::Timestamp;

use self::{look::Look, refusals::Refusals, stopwatch::Stopwatch};
use crate::{
    clock::Clock,
    inventory::Inventory,
    model::{PodId, Snapshot},
};

/// Is shown each snapshot before the planner is.
#[derive(Debug, Clone, Default)]
pub struct Learner {
    stopwatch: Stopwatch,
    refusals: Refusals,
}

impl Learner {
    /// Adds to each pool's `learnt`. The caller keeps that, and puts it into the next snapshot.
    pub fn see(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        // Most of the time no node is on its way, and none has to be surveyed.
        let is_busy =
            self.stopwatch.is_timing_boots() || snapshot.placeholders.iter().any(|it| !it.running);
        learn(snapshot, now, is_busy, |look, inventories, clock| {
            self.stopwatch.see(look, inventories);
            self.refusals.see(look, inventories);
            shapes::see(look);
            setbacks::see(look, clock);
        });
    }
}

/// Takes requests for nodes out of the snapshot, and notes the end of their refusals as a learner will.
pub(crate) fn withdraw(snapshot: &mut Snapshot, requests: &HashSet<PodId>, now: Timestamp) {
    let mut refusals = Refusals::default();
    learn(snapshot, now, true, |look, all, _| refusals.see(look, all));
    (snapshot.placeholders).retain(|it| !requests.contains(&it.id));
    learn(snapshot, now, true, |look, all, _| refusals.see(look, all));
}

fn learn(
    snapshot: &mut Snapshot,
    now: Timestamp,
    surveys: bool,
    see: impl FnOnce(&mut Look<'_>, &[Inventory<'_>], &Clock),
) {
    let (clock, mut look) = (Clock::at(now), Look::at(snapshot, now));
    let pools = snapshot.pools.iter().filter(|_| surveys);
    let inventories: Vec<_> = pools
        .map(|it| Inventory::of(it, snapshot, &clock))
        .collect();
    see(&mut look, &inventories, &clock);
    let learnt = look.learnt;
    for (pool, learnt) in snapshot.pools.iter_mut().zip(learnt) {
        pool.learnt = learnt;
    }
}
