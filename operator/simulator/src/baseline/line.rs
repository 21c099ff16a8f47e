//! Who waits: students first, then jobs, each oldest first. As under kube-scheduler, one that does
//! not fit holds up nobody who does.

use std::collections::{BTreeMap, BTreeSet};

use crate::workload::{ClassId, Task, TaskId};

/// Class, pool, profile and pods. If one task of a kind does not fit, none does.
type Kind<'a> = (Option<ClassId>, &'a str, &'a str, &'a [u32]);

pub(super) struct Line<'a> {
    tasks: &'a [Task<'a>],
    waiting: BTreeMap<Kind<'a>, BTreeSet<TaskId>>,
}

impl<'a> Line<'a> {
    pub fn new(tasks: &'a [Task<'a>]) -> Self {
        Self {
            tasks,
            waiting: BTreeMap::new(),
        }
    }

    pub fn join(&mut self, task: TaskId) {
        self.waiting
            .entry(self.kind(task))
            .or_default()
            .insert(task);
    }

    pub fn leave(&mut self, task: TaskId) {
        let kind = self.kind(task);
        if let Some(alike) = self.waiting.get_mut(&kind) {
            alike.remove(&task);
            if alike.is_empty() {
                self.waiting.remove(&kind);
            }
        }
    }

    /// Offers each task in turn to `seat`, which says whether it found room.
    pub fn serve(&mut self, mut seat: impl FnMut(TaskId) -> bool) {
        let tasks = self.tasks;
        let head =
            |alike: &BTreeSet<TaskId>| alike.first().map(|it| (tasks[*it].course.is_none(), *it));
        let mut heads: BTreeSet<_> = self.waiting.values().filter_map(head).collect();
        while let Some((_, task)) = heads.pop_first() {
            if seat(task) {
                self.leave(task);
                heads.extend(self.waiting.get(&self.kind(task)).and_then(head));
            }
        }
    }

    fn kind(&self, task: TaskId) -> Kind<'a> {
        let Task {
            class, need, pods, ..
        } = &self.tasks[task];
        (*class, &need.pool.name, &need.profile.name, pods)
    }
}
