//! What ran and which nodes were paid for, as every policy records it.

use std::{collections::BTreeMap, ops::Range};

use schoolbell_planner::{Money, Name, NodeGroup, Pool, ledger::Line, reversals::Subject};

use crate::{
    Seconds,
    scenario::shape,
    workload::{Role, Task, TaskId},
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Log {
    /// By arrival, and each job's in order.
    pub runs: Vec<Run>,
    /// In the order in which they were asked for.
    pub nodes: Vec<NodeLife>,
    /// The fewest node-seconds with which this workload could have been seated on arrival.
    pub floor: Seconds,
    pub reversals: Vec<Reversal>,
    /// What the operator charged. Only [`crate::simulate_in_full`] keeps it.
    pub ledger: Vec<Line>,
}

/// A step that took back another, with no change in the world between them.
#[derive(Debug, Clone, PartialEq)]
pub struct Reversal {
    pub at: Seconds,
    pub subject: Subject,
    /// The plan did not settle at that instant.
    pub is_flapping: bool,
}

/// A stretch of running with the wait before it, or a wait that led to none.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub job: String,
    pub budget: String,
    pub pool: String,
    pub role: Role,
    /// Millionths of a GPU.
    pub gpus: u64,
    /// Its GPU had more seats than its profile's `seatsPerGpu`.
    pub is_packed: bool,
    /// It had a spare seat, which comes with no contract.
    pub is_spare: bool,
    pub arrival: Seconds,
    /// From its arrival or its last preemption, until it starts, gives up, or the range ends.
    pub waited: Range<Seconds>,
    pub ran: Option<Range<Seconds>>,
    /// One for each pod.
    pub nodes: Vec<Name>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Finished,
    Preempted,
    Reclaimed,
    Running,
    Waiting,
}

/// Its times are cut to the range.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeLife {
    pub name: Name,
    pub pool: Name,
    pub group: Name,
    pub gpus: u32,
    pub price_per_hour: Money,
    pub requested: Seconds,
    pub ready: Option<Seconds>,
    pub released: Seconds,
    /// How often its GPUs were cut, the first time included.
    pub switches: u32,
    /// As it was last cut.
    pub seats: u32,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Preempted => "preempted",
            Self::Reclaimed => "reclaimed",
            Self::Running => "running",
            Self::Waiting => "waiting",
        }
    }
}

/// An index into a [`Recorder`]'s nodes.
pub(crate) type LifeId = usize;

/// Writes a [`Log`] as things happen.
pub(crate) struct Recorder<'a> {
    tasks: &'a [Task<'a>],
    end: Seconds,
    /// By task. Until it stops, a run is recorded as running to the end.
    runs: Vec<Vec<Run>>,
    nodes: Vec<NodeLife>,
    serials: BTreeMap<String, u32>,
    reversals: Vec<Reversal>,
}

impl<'a> Recorder<'a> {
    pub fn new(tasks: &'a [Task<'a>], end: Seconds) -> Self {
        let runs = tasks.iter().map(|it| vec![waiting(it, it.arrival, end)]);
        Self {
            tasks,
            end,
            runs: runs.collect(),
            nodes: Vec::new(),
            serials: BTreeMap::new(),
            reversals: Vec::new(),
        }
    }

    /// Returns when a job will be done, if nothing stops it, or a student's class will end.
    pub fn start(&mut self, task: TaskId, now: Seconds, gpus: u64, nodes: Vec<Name>) -> Seconds {
        let earlier = self.runs[task].iter().filter_map(|run| run.ran.as_ref());
        let done: Seconds = earlier.map(|ran| ran.end - ran.start).sum();
        let (end, run) = (self.end, self.latest(task));
        (run.waited.end, run.ran, run.outcome) = (now, Some(now..end), Outcome::Running);
        (run.gpus, run.nodes) = (gpus, nodes);
        match run.role {
            Role::Student { class_ends, .. } => class_ends,
            Role::Homework { duration, .. } | Role::Job { duration, .. } => now + duration - done,
        }
    }

    pub fn note_packed(&mut self, task: TaskId) {
        self.latest(task).is_packed = true;
    }

    pub fn note_spare(&mut self, task: TaskId) {
        self.latest(task).is_spare = true;
    }

    pub fn note_reversal(&mut self, reversal: Reversal) {
        self.reversals.push(reversal);
    }

    pub fn is_running(&self, task: TaskId) -> bool {
        (self.runs[task].last()).is_some_and(|run| run.outcome == Outcome::Running)
    }

    /// Does nothing to a task that has not started. A job that is not finished waits again.
    pub fn stop(&mut self, task: TaskId, now: Seconds, outcome: Outcome) {
        let run = self.latest(task);
        if let (Some(ran), Outcome::Running) = (&mut run.ran, run.outcome) {
            (ran.end, run.outcome) = (now, outcome);
            if outcome != Outcome::Finished && matches!(run.role, Role::Job { .. }) {
                self.runs[task].push(waiting(&self.tasks[task], now, self.end));
            }
        }
    }

    fn latest(&mut self, task: TaskId) -> &mut Run {
        self.runs[task]
            .last_mut()
            .expect("each task begins with one")
    }

    pub fn request(&mut self, pool: &Pool, group: &NodeGroup, now: Seconds) -> LifeId {
        let serial = self.serials.entry(group.name.to_string()).or_default();
        *serial += 1;
        self.nodes.push(NodeLife {
            name: format!("{}-{serial}", group.name).into(),
            pool: pool.name.clone(),
            group: group.name.clone(),
            gpus: shape(group).gpus.count,
            price_per_hour: group.price_per_hour,
            requested: now,
            ready: None,
            released: self.end,
            switches: 0,
            seats: 0,
        });
        self.nodes.len() - 1
    }

    pub fn node(&mut self, id: LifeId) -> &mut NodeLife {
        &mut self.nodes[id]
    }

    pub fn finish(mut self) -> Log {
        self.nodes.retain(|node| node.released > 0);
        for node in &mut self.nodes {
            node.requested = node.requested.max(0);
            node.ready = node
                .ready
                .filter(|at| *at <= node.released)
                .map(|at| at.max(0));
        }
        Log {
            runs: self.runs.into_iter().flatten().collect(),
            nodes: self.nodes,
            floor: 0,
            ledger: Vec::new(),
            reversals: self.reversals,
        }
    }
}

fn waiting(task: &Task<'_>, since: Seconds, end: Seconds) -> Run {
    let gives_up = match task.role {
        Role::Student { class_ends, .. } => class_ends.min(end),
        Role::Homework { duration, .. } => (task.arrival + duration).min(end),
        Role::Job { .. } => end,
    };
    Run {
        job: task.name.to_string(),
        budget: task.budget.to_owned(),
        pool: task.need.pool.name.to_string(),
        role: task.role,
        gpus: task.asked(),
        is_packed: false,
        is_spare: false,
        arrival: task.arrival,
        waited: since..gives_up,
        ran: None,
        nodes: Vec::new(),
        outcome: Outcome::Waiting,
    }
}
