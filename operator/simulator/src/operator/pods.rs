//! Students and the Job controller: pods come, start and go.

use std::{cmp::Reverse, collections::BinaryHeap};

use jiff::SignedDuration;
use schoolbell_planner::{
    Admission, Group, JobId, Marks, Name, Node, ObjectName, Pod, PodId, PodState, Seat, Tier, Work,
    ledger,
};

use super::cluster::Cluster;
use crate::{
    Outcome, Role, Seconds,
    workload::{Task, TaskId},
};

const JOB_NAMESPACE: &str = "jobs";

pub(super) struct Pods<'a> {
    tasks: &'a [Task<'a>],
    arrived: usize,
    /// In the order of the snapshot's pods.
    owners: Vec<TaskId>,
    /// How many of them are no notebooks.
    of_jobs: usize,
    timers: BinaryHeap<Reverse<Timer>>,
    /// By task, how often its pods have gone. An earlier turn's timers no longer count.
    turns: Vec<u32>,
    vacated: Vec<Name>,
    /// Not shown to the meter yet.
    pub finished: Vec<ledger::Run>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer {
    at: Seconds,
    event: Event,
    task: TaskId,
    turn: u32,
}

/// In the order in which they happen at one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End,
    ClassEnds { leaves: Seconds },
    Start,
    GivesUp,
}

pub(super) fn task_of_job(job: &JobId) -> TaskId {
    job.uid.parse().expect("a Job's UID is its task")
}

impl<'a> Pods<'a> {
    pub fn new(tasks: &'a [Task<'a>]) -> Self {
        Self {
            tasks,
            arrived: 0,
            owners: Vec::new(),
            of_jobs: 0,
            timers: BinaryHeap::new(),
            turns: vec![0; tasks.len()],
            vacated: Vec::new(),
            finished: Vec::new(),
        }
    }

    pub fn next_event(&self) -> Option<Seconds> {
        let arrival = self.tasks.get(self.arrived).map(|task| task.arrival);
        arrival.into_iter().chain(self.next_timer()).min()
    }

    pub fn next_timer(&self) -> Option<Seconds> {
        self.timers.peek().map(|timer| timer.0.at)
    }

    /// Makes the pods of the students who come before `until` and before any work outside class, unless they all
    /// come in one second. Returns when the last does. [`Self::welcome`] or [`Self::recall`] follows.
    pub fn invite(&mut self, cluster: &mut Cluster<'_>, until: Seconds) -> Option<Seconds> {
        let coming = &self.tasks[self.arrived..];
        let coming = &coming[..coming.partition_point(|it| it.arrival < until)];
        let job = coming.iter().find(|it| it.class.is_none());
        let until = job.map_or(until, |job| job.arrival);
        let coming = &coming[..coming.partition_point(|it| it.arrival < until)];
        let last = coming.last().filter(|it| it.arrival > coming[0].arrival)?;
        for (id, task) in (self.arrived..).zip(coming) {
            self.create(cluster, id, task.arrival);
        }
        Some(last.arrival)
    }

    /// Has those who were invited come, and seats each as of the second in which they came. Does
    /// nothing, and returns `false`, unless each admission is of one of them to a warm node.
    pub fn welcome(&mut self, cluster: &mut Cluster<'_>, admissions: Vec<Admission>) -> bool {
        let (first, at) = (self.first_invited(), cluster.instant());
        let invited = &cluster.snapshot.pods[first..];
        let mut seats = Vec::new();
        for admission in admissions {
            let Ok(nth) = invited.binary_search_by_key(&&admission.pod.uid, |it| &it.id.uid) else {
                return false;
            };
            let task = &self.tasks[self.arrived + nth];
            if !(cluster.world).has_images(&admission.node, task.need.images, at) {
                return false;
            }
            seats.push((first + nth, task.arrival, admission));
        }
        for _ in invited {
            self.note_arrival();
        }
        for (index, arrival, admission) in seats {
            cluster.now = arrival;
            let at = cluster.instant();
            self.seat(cluster, index, &Admission { at, ..admission });
        }
        true
    }

    /// Takes back the pods of those who were invited.
    pub fn recall(&mut self, cluster: &mut Cluster<'_>) {
        let first = self.first_invited();
        self.owners.truncate(first);
        cluster.snapshot.pods.truncate(first);
    }

    fn first_invited(&self) -> usize {
        self.owners.partition_point(|it| *it < self.arrived)
    }

    fn note_arrival(&mut self) {
        let task = &self.tasks[self.arrived];
        match task.role {
            Role::Student {
                class_ends, leaves, ..
            } => self.set(class_ends, Event::ClassEnds { leaves }, self.arrived),
            Role::Homework { duration, .. } => {
                self.set(task.arrival + duration, Event::GivesUp, self.arrived);
            }
            Role::Job { .. } => {}
        }
        self.arrived += 1;
    }

    pub fn has_jobs(&self) -> bool {
        self.of_jobs > 0
    }

    /// The node of each pod that has gone since the last call.
    pub fn take_vacated(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.vacated)
    }

    /// Returns whether the snapshot changed. A job that arrives only goes to `queue`.
    pub fn advance(&mut self, cluster: &mut Cluster<'_>, mut queue: impl FnMut(TaskId)) -> bool {
        let (now, mut has_changed) = (cluster.now, false);
        while let Some(&Reverse(timer)) = self.timers.peek().filter(|timer| timer.0.at <= now) {
            self.timers.pop();
            if timer.turn == self.turns[timer.task] {
                self.handle(cluster, timer.task, timer.event);
                has_changed = true;
            }
        }
        while let Some(task) = self.tasks.get(self.arrived).filter(|it| it.arrival <= now) {
            if task.course.is_some() {
                self.create(cluster, self.arrived, now);
                has_changed = true;
            } else {
                queue(self.arrived);
            }
            self.note_arrival();
        }
        has_changed
    }

    fn set(&mut self, at: Seconds, event: Event, task: TaskId) {
        let turn = self.turns[task];
        self.timers.push(Reverse(Timer {
            at,
            event,
            task,
            turn,
        }));
    }

    fn handle(&mut self, cluster: &mut Cluster<'_>, task: TaskId, event: Event) {
        let at = Some(cluster.instant());
        match event {
            Event::Start => self.start(cluster, task),
            Event::ClassEnds { leaves } if leaves > cluster.now && cluster.log.is_running(task) => {
                self.seats(cluster, task)
                    .for_each(|seat| seat.usage.idle_since = at);
                self.set(leaves, Event::End, task);
            }
            Event::GivesUp if cluster.log.is_running(task) => {}
            Event::ClassEnds { .. } | Event::GivesUp | Event::End => {
                self.stop(cluster, task, Outcome::Finished);
            }
        }
    }

    /// Makes a task's pods behind the gate, and returns the first.
    pub fn create(&mut self, cluster: &mut Cluster<'_>, id: TaskId, created: Seconds) -> PodId {
        let task = &self.tasks[id];
        let namespace = task.course.map_or(JOB_NAMESPACE, |it| &it.name.namespace);
        // Of pods made in one second, the planner serves the lower name first.
        let name = ObjectName::new(namespace, format!("{id:07}-{}", task.name));
        let mut work = Work {
            budget: task.budget.into(),
            user: task.user.clone(),
            ..Work::default()
        };
        if let Role::Job { min_runtime, .. } = task.role {
            let size = u32::try_from(task.pods.len()).expect("no more pods than GPUs");
            (work.tier, work.min_runtime) =
                (Tier::Batch, Some(SignedDuration::from_secs(min_runtime)));
            work.job = Some(JobId {
                name: name.clone(),
                uid: id.to_string().into(),
            });
            work.group = (size > 1).then(|| Group {
                name: name.name.clone(),
                size,
            });
            self.of_jobs += task.pods.len();
        }
        let first = self.owners.len();
        for &gpus in &task.pods {
            let pod = Pod {
                id: PodId {
                    name: name.clone(),
                    uid: cluster.world.new_uid().into(),
                },
                created: cluster.scenario.instant(created),
                pool: Some(task.need.pool.name.clone()),
                course: task.course.map(|course| course.name.clone()),
                profile: task
                    .course
                    .is_none()
                    .then(|| task.need.profile.name.clone()),
                section: task.section.cloned(),
                notebook: task.course.is_some(),
                has_owner: task.course.is_none(),
                work: work.clone(),
                gpus,
                requests: task.need.resources,
                placement: task.zone.map(|it| it.placement.clone()).unwrap_or_default(),
                marks: Marks::default(),
                origin: id as u64,
                state: PodState::Gated { obstacle: None },
                gone_by: None,
            };
            cluster.snapshot.pods.push(pod);
            self.owners.push(id);
        }
        cluster.snapshot.pods[first].id.clone()
    }

    pub fn admit(&mut self, cluster: &mut Cluster<'_>, admission: &Admission) {
        let index = index_of(cluster, &admission.pod).expect("the checker knows the pod");
        self.seat(cluster, index, admission);
    }

    fn seat(&mut self, cluster: &mut Cluster<'_>, index: usize, admission: &Admission) {
        let id = self.owners[index];
        let task = &self.tasks[id];
        let at = cluster.instant();
        let pulling = cluster.world.pull(&admission.node, task.need.images, at);
        // It starts once its images are there, and the rest of its job is seated.
        cluster.snapshot.pods[index].state = PodState::Seated(Seat {
            started: None,
            ..cluster.world.bind(admission)
        });
        if pulling > 0 {
            self.set(cluster.now + pulling, Event::Start, id);
        } else if self.seats(cluster, id).count() == task.pods.len() {
            self.start(cluster, id);
        }
    }

    fn start(&mut self, cluster: &mut Cluster<'_>, task: TaskId) {
        let (at, mut gpus, mut nodes) = (cluster.instant(), 0, Vec::new());
        let mut is_spare = false;
        for seat in self.seats(cluster, task) {
            seat.started = Some(at);
            is_spare |= seat.terms.spare;
            gpus += seat.terms.rate.gpu;
            nodes.push(seat.node.clone());
        }
        let usual = self.tasks[task].need.profile.cut.sharers();
        let own = (cluster.snapshot.nodes.iter()).find(|it| nodes.contains(&it.name));
        if (own.and_then(Node::request)).is_some_and(|it| it.cut.sharers() > usual) {
            cluster.log.note_packed(task);
        }
        if is_spare {
            cluster.log.note_spare(task);
        }
        let done_at = cluster.log.start(task, cluster.now, gpus, nodes);
        if self.tasks[task].class.is_none() {
            self.set(done_at, Event::End, task);
        }
    }

    pub fn evict(&mut self, cluster: &mut Cluster<'_>, pod: &PodId, outcome: Outcome) {
        let Some(index) = index_of(cluster, pod) else {
            return;
        };
        match cluster.snapshot.pods[index].work.job.clone() {
            Some(job) => self.suspend(cluster, job),
            None => self.stop(cluster, self.owners[index], outcome),
        }
    }

    pub fn suspend(&mut self, cluster: &mut Cluster<'_>, job: JobId) {
        self.stop(cluster, task_of_job(&job), Outcome::Preempted);
        cluster.snapshot.suspended_jobs.push(job);
    }

    fn stop(&mut self, cluster: &mut Cluster<'_>, task: TaskId, outcome: Outcome) {
        cluster.log.stop(task, cluster.now, outcome);
        self.turns[task] += 1;
        while let Some(index) = self.owners.iter().position(|owner| *owner == task) {
            self.owners.swap_remove(index);
            let pod = cluster.snapshot.pods.swap_remove(index);
            self.of_jobs -= usize::from(!pod.notebook);
            let PodState::Seated(seat) = pod.state else {
                continue;
            };
            self.vacated.push(seat.node.clone());
            self.finished
                .extend(seat.started.map(|started| ledger::Run {
                    uid: pod.id.uid,
                    pool: pod.pool.unwrap_or_default(),
                    node: seat.node,
                    course: pod.course,
                    section: pod.section,
                    user: pod.work.user,
                    seats: pod.gpus,
                    terms: seat.terms,
                    ran: started..cluster.instant(),
                }));
        }
    }

    fn seats<'s>(
        &self,
        cluster: &'s mut Cluster<'_>,
        task: TaskId,
    ) -> impl Iterator<Item = &'s mut Seat> {
        let pods = cluster.snapshot.pods.iter_mut().zip(&self.owners);
        let own = pods.filter(move |(_, owner)| **owner == task);
        own.filter_map(|(pod, _)| match &mut pod.state {
            PodState::Seated(seat) => Some(seat),
            _ => None,
        })
    }
}

/// The newest pods are the likeliest to be meant, and are last.
fn index_of(cluster: &Cluster<'_>, pod: &PodId) -> Option<usize> {
    (cluster.snapshot.pods.iter()).rposition(|it| it.id.uid == pod.uid)
}
