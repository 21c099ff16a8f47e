//! What takes one place in line: a pod, or a group.

use jiff::Timestamp;

use crate::{Pod, PodId, Pool, fleet::Want};

/// Its pods share a budget and a user.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    /// Never empty.
    pub members: Vec<(&'a Pod, Want<'a>)>,
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Pod {
        self.members[0].0
    }

    pub fn seats(&self) -> u32 {
        self.members.iter().map(|(pod, _)| pod.gpus).sum()
    }

    pub fn arrival(&self) -> (Timestamp, &'a PodId) {
        (self.first().created, &self.first().id)
    }

    /// Whether it is a job for one seat that says it needs little time.
    pub fn is_quick(&self, pool: &Pool) -> bool {
        let (pod, longest) = (self.first(), pool.default_min_runtime);
        self.seats() == 1 && !pod.notebook && pod.work.min_runtime.is_some_and(|it| it <= longest)
    }

    /// Its age among its user's work. A quick job should not wait behind days of long ones, nor an
    /// endless stream of them keep those out for ever.
    pub fn seniority(&self, pool: &Pool) -> (Timestamp, &'a PodId) {
        let (created, id) = self.arrival();
        if self.is_quick(pool) {
            (created - pool.lookback, id)
        } else {
            (created, id)
        }
    }
}
