//! One look at one snapshot, with the new state of each pool's record.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::model::{GroupTimes, Learnt, Name, NameId, Node, Pool, Snapshot};

pub(super) struct Look<'a> {
    pub snapshot: &'a Snapshot,
    pub nodes: HashMap<NameId, &'a Node>,
    /// In whole seconds, as status keeps it.
    pub now: Timestamp,
    pub learnt: Vec<Arc<Learnt>>,
}

impl<'a> Look<'a> {
    pub fn at(snapshot: &'a Snapshot, now: Timestamp) -> Self {
        Self {
            snapshot,
            nodes: (snapshot.nodes.iter().map(|it| (it.name.id(), it))).collect(),
            now: whole_seconds(now),
            learnt: snapshot.pools.iter().map(of_present_groups).collect(),
        }
    }

    pub fn known(&self, pool: &str, group: &str) -> Option<&GroupTimes> {
        let index = self.snapshot.pools.iter().position(|it| it.name == pool)?;
        self.learnt[index].get(group)
    }

    /// Only for a change, as it copies the pool's record.
    pub fn times(&mut self, pool: &str, group: &str) -> Option<&mut GroupTimes> {
        let index = self.snapshot.pools.iter().position(|it| it.name == pool)?;
        (self.snapshot.pools[index].groups.iter()).find(|it| it.name == group)?;
        let learnt = Arc::make_mut(&mut self.learnt[index]);
        Some(learnt.entry(group.into()).or_default())
    }
}

pub(super) fn whole_seconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}

fn of_present_groups(pool: &Pool) -> Arc<Learnt> {
    let is_present = |name: &Name| pool.groups.iter().any(|group| group.name == *name);
    let mut learnt = pool.learnt.clone();
    if !learnt.keys().all(is_present) {
        Arc::make_mut(&mut learnt).retain(|name, _| is_present(name));
    }
    learnt
}
