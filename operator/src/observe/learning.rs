//! Carries each pool's learnt times from one snapshot to the next.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use kube::ResourceExt;
use schoolbell_planner::{Learner, Learnt, Name};

use super::Seen;

#[derive(Default)]
pub(super) struct Learning {
    learner: Learner,
    /// By name, so that a pool that is deleted and applied again at once keeps its leads.
    learnt: HashMap<Name, Arc<Learnt>>,
}

impl Learning {
    /// Status is read only at first sight of a pool: after that it lags behind what is known here.
    pub fn recall(&mut self, seen: &mut Seen, now: Timestamp) {
        let mut earlier = std::mem::take(&mut self.learnt);
        for object in &seen.pools.objects {
            let name = object.name_any();
            let learnt =
                (earlier.remove(name.as_str())).unwrap_or_else(|| Arc::new(object.to_learnt(now)));
            if let Some(pool) = seen.snapshot.pools.iter_mut().find(|it| it.name == name) {
                pool.learnt = learnt.clone();
            }
            self.learnt.insert(name.into(), learnt);
        }
    }

    /// For a snapshot that is complete.
    pub fn measure(&mut self, seen: &mut Seen, now: Timestamp) {
        self.learner.see(&mut seen.snapshot, now);
        for pool in &seen.snapshot.pools {
            self.learnt.insert(pool.name.clone(), pool.learnt.clone());
        }
    }
}
