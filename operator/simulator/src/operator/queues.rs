//! Shows the planner only the head of each queue of like jobs.
//!
//! The planner serves a budget's jobs oldest first, so while some of a kind are refused a seat,
//! the thousands behind them would be refused too.

use std::collections::{BTreeMap, VecDeque};

use schoolbell_planner::{Plan, PodId};

use super::{cluster::Cluster, pods::Pods};
use crate::{
    Role, Seconds,
    workload::{Task, TaskId},
};

/// How many jobs with no seat in sight a plan starts with, for each queue.
const SHOWN: usize = 2;
/// A plan that leaves fewer of them is dropped, and made again with more.
const FEWEST_REFUSED: usize = 1;

/// Pool, budget, profile, GPUs, and [`length_class`].
type Kind<'a> = (&'a str, &'a str, &'a str, u32, Option<u32>);

pub(super) struct Queues<'a> {
    tasks: &'a [Task<'a>],
    queues: BTreeMap<Kind<'a>, Queue>,
}

#[derive(Default)]
struct Queue {
    /// With when each began to wait.
    hidden: VecDeque<(TaskId, Seconds)>,
    /// The first pod of each job that is behind the gate.
    shown: Vec<PodId>,
    /// Of those, how many have no seat in sight.
    refused: usize,
}

impl<'a> Queues<'a> {
    pub fn new(tasks: &'a [Task<'a>]) -> Self {
        Self {
            tasks,
            queues: BTreeMap::new(),
        }
    }

    pub fn join(&mut self, id: TaskId, now: Seconds) {
        let task = &self.tasks[id];
        let need = task.need;
        let kind = (
            &*need.pool.name,
            task.budget,
            &*need.profile.name,
            task.seats(),
            length_class(task),
        );
        self.queues
            .entry(kind)
            .or_default()
            .hidden
            .push_back((id, now));
    }

    /// Returns whether any job was shown.
    pub fn top_up(&mut self, cluster: &mut Cluster<'_>, pods: &mut Pods<'_>) -> bool {
        let mut has_shown = false;
        for queue in self.queues.values_mut() {
            has_shown |= queue.show(SHOWN.saturating_sub(queue.refused), cluster, pods);
        }
        has_shown
    }

    /// Returns whether `plan` might have been another with more jobs in view, as they now are.
    pub fn show_more(
        &mut self,
        plan: &Plan,
        cluster: &mut Cluster<'_>,
        pods: &mut Pods<'_>,
    ) -> bool {
        let mut has_shown = false;
        for queue in self.queues.values_mut() {
            let waits = queue.shown.iter().filter_map(|pod| plan.waits.get(pod));
            queue.refused = waits.filter(|wait| !wait.seat_is_coming()).count();
            if queue.refused < FEWEST_REFUSED {
                has_shown |= queue.show(queue.shown.len().max(SHOWN), cluster, pods);
            }
        }
        if !has_shown {
            for queue in self.queues.values_mut() {
                queue.shown.retain(|pod| plan.waits.contains_key(pod));
            }
        }
        has_shown
    }
}

/// Short contracts go first, and fit gaps that longer ones do not. So one-seat jobs are told apart
/// by how often the pool's default contract must be doubled to hold theirs. `None` is spare work.
fn length_class(task: &Task<'_>) -> Option<u32> {
    match task.role {
        Role::Job { min_runtime: 0, .. } => None,
        Role::Job { min_runtime, .. } if task.seats() == 1 => {
            let default = task.need.pool.default_min_runtime.as_secs().max(1);
            Some(
                ((min_runtime - 1) / default)
                    .checked_ilog2()
                    .map_or(0, |it| it + 1),
            )
        }
        _ => Some(0),
    }
}

impl Queue {
    fn show(&mut self, count: usize, cluster: &mut Cluster<'_>, pods: &mut Pods<'_>) -> bool {
        let count = count.min(self.hidden.len());
        for (task, since) in self.hidden.drain(..count) {
            self.shown.push(pods.create(cluster, task, since));
        }
        self.refused += count;
        count > 0
    }
}
