//! A pool, its courses and the world around them, moved through a day by the planner.
//!
//! The campus sleeps until the plan's own wake-up time or until something happens in the world, so
//! a deadline that the planner forgets is a deadline missed.

mod diary;
mod jobs;
mod parts;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
pub use schoolbell_planner::ZONE_LABEL;
use schoolbell_planner::{
    Action, Course, CourseReport, CourseState, Departure, EvictionCause, GroupTimes, HoldTarget,
    LastEnded, Learner, Member, Name, Node, NodeGroup, Plan, Pod, PodId, PodState, Pool,
    PoolReport, Profile, Seat, Snapshot, Step, Wait, check, forecast::forecast, ledger::Line, plan,
};
pub use schoolbell_world::NOT_READY;
use schoolbell_world::{Accounts, Delays, World};

use self::jobs::{Job, Run};
pub use self::parts::*;

/// From a placeholder to a ready seat takes 7m: 4m to boot, then 3m to pull an image. Meanwhile
/// the placeholder lands, and the GPUs are cut.
const DELAYS: Delays = Delays {
    register: 3 * 60,
    get_ready: 60,
    land: 5,
    switch: 60,
    pull: 3 * 60,
    scale_down: 10 * 60,
    goodbye: 10,
    driver: 0,
    refusal: None,
};
/// The longest chain of plans that one event may set off.
const MOST_ROUNDS: usize = 12;

#[derive(Clone)]
pub struct Campus {
    pub now: Timestamp,
    pub snapshot: Snapshot,
    /// With all their windows. The snapshot gets the near ones.
    pub courses: Vec<Course>,
    pub world: World<'static>,
    pub plan: Plan,
    /// A line for each step that was applied.
    pub diary: Vec<String>,
    pub evictions: Vec<(String, EvictionCause, Timestamp)>,
    /// The requests made of each node's agent.
    pub switches: BTreeMap<String, u32>,
    pub nodes_asked_for: u32,
    /// Those that have not finished.
    pub jobs: Vec<Job>,
    pub runs: Vec<Run>,
    next_job_ends: Option<Timestamp>,
    learner: Learner,
    accounts: Accounts,
    priced: Option<(Pool, Vec<Course>)>,
    made: u32,
}

impl Campus {
    pub fn with(groups: impl IntoIterator<Item = NodeGroup>) -> Self {
        let mut world = World::new(DELAYS);
        world.mig_groups = Some(&["a100"]);
        Self {
            now: time("08:00"),
            snapshot: Snapshot {
                pools: vec![pool(groups.into_iter().collect())],
                ..Snapshot::default()
            },
            courses: Vec::new(),
            world,
            plan: Plan::default(),
            diary: Vec::new(),
            evictions: Vec::new(),
            switches: BTreeMap::new(),
            nodes_asked_for: 0,
            jobs: Vec::new(),
            runs: Vec::new(),
            next_job_ends: None,
            learner: Learner::default(),
            accounts: Accounts::default(),
            priced: None,
            made: 0,
        }
    }

    pub fn with_t4s(max_nodes: u32) -> Self {
        Self::with([t4(max_nodes)])
    }

    /// The driver takes so many seconds, and the autoscaler tells of an order that has failed after 20.
    pub fn on_a_real_cloud(mut self, driver: i64) -> Self {
        (self.world.delays.driver, self.world.delays.refusal) = (driver, Some(20));
        self
    }

    /// A fixed fleet of `nodes`, up since before the day began.
    pub fn owning(nodes: u32, group: NodeGroup) -> Self {
        let name = group.name.clone();
        let mut campus = Self::with([fixed(group)]);
        for _ in 0..nodes {
            campus.add_node(&name, "a").ready_since = Some(time("08:00"));
        }
        campus
    }

    /// Adds a class of the profile `light` to a course, which is made if it is new.
    pub fn class(self, course: &str, hours: &str, seats: u32) -> Self {
        self.class_on("light", course, hours, seats)
    }

    pub fn class_on(mut self, profile: &str, name: &str, hours: &str, seats: u32) -> Self {
        if self.courses.iter().all(|course| course.name.name != name) {
            self.courses.push(course(name, profile, self.now));
        }
        let windows = &mut self.course(name).windows;
        windows.push(window(hours, seats, profile));
        windows.sort_by_key(|window| window.start);
        self
    }

    /// Sets `maxSeatsPerGpu` on each shared profile.
    pub fn packing_up_to(mut self, most: u32) -> Self {
        for it in &mut self.pool().profiles {
            *it = Profile::new(
                it.name.clone(),
                it.cut.clone(),
                it.groups.clone(),
                Some(most),
            );
        }
        self
    }

    pub fn pool(&mut self) -> &mut Pool {
        &mut self.snapshot.pools[0]
    }

    pub fn course(&mut self, name: &str) -> &mut Course {
        let mut courses = self.courses.iter_mut();
        (courses.find(|course| course.name.name == name)).expect("a course of that name")
    }

    pub fn node(&mut self, name: &str) -> &mut Node {
        let mut nodes = self.snapshot.nodes.iter_mut();
        (nodes.find(|node| node.name == name)).expect("a node of that name")
    }

    pub fn pod(&mut self, name: &str) -> &mut Pod {
        let mut pods = self.snapshot.pods.iter_mut();
        (pods.find(|pod| pod.id.name.name == name)).expect("a pod of that name")
    }

    pub fn add_node(&mut self, group: &str, zone: &str) -> &mut Node {
        let pool = self.pool().clone();
        let group = pool.groups.iter().find(|it| it.name == group);
        let place = (&pool, group.expect("a group of that name"), zone);
        self.world.add_node(&mut self.snapshot, place, self.now)
    }

    pub fn lose_node(&mut self, name: &str) {
        self.world.lose_node(&mut self.snapshot, name, self.now);
    }

    pub fn taint(&mut self, node: &str, key: &str, lasting: SignedDuration) -> &mut Self {
        let node = self.snapshot.nodes.iter_mut().find(|it| it.name == node);
        (self.world).taint(node.expect("a node of that name"), key, self.now + lasting);
        self
    }

    /// A notebook that belongs to no course.
    pub fn visitor(&mut self, name: &str) -> &mut Pod {
        let id = self.id("research", name);
        self.snapshot.pods.push(notebook(id, self.now));
        self.pod(name)
    }

    pub fn student(&mut self, course: &str, name: &str) -> &mut Pod {
        let pod = self.visitor(name);
        pod.id.name.namespace = course.into();
        (pod.course, pod.work.budget) = (Some(course_name(course)), course.into());
        pod
    }

    /// Students named `COURSE-01` and so on start their notebooks.
    pub fn students(&mut self, course: &str, numbers: impl IntoIterator<Item = u32>) -> &mut Self {
        for number in numbers {
            self.student(course, &format!("{course}-{number:02}"));
        }
        self.settle()
    }

    /// Deletes each pod whose name starts with `prefix`.
    pub fn leave(&mut self, prefix: &str) -> &mut Self {
        let pods = self.snapshot.pods.iter_mut();
        for pod in pods.filter(|pod| pod.id.name.name.starts_with(prefix)) {
            self.snapshot.departures.extend(departure(pod, self.now));
            self.world.delete_pod(pod, self.now);
        }
        self.settle()
    }

    pub fn at(&mut self, clock: &str) -> &mut Self {
        self.run_until(time(clock))
    }

    pub fn run_until(&mut self, end: Timestamp) -> &mut Self {
        assert!(end >= self.now, "{end} has passed");
        self.settle();
        // Stopping at `end` is a wake-up that the operator would not have had.
        while let Some(next) = [self.plan.wake, self.world.next_event(), self.next_job_ends]
            .into_iter()
            .flatten()
            .min()
            .filter(|next| *next <= end)
        {
            self.now = next;
            self.settle();
        }
        self.now = end;
        self
    }

    /// Plans and applies until nothing more happens at this instant.
    pub fn settle(&mut self) -> &mut Self {
        for _ in 0..MOST_ROUNDS {
            self.move_world();
            self.learner.see(&mut self.snapshot, self.now);
            self.plan = self.next_plan();
            let violations = check(&self.snapshot, self.now, &self.plan);
            assert!(
                violations.is_empty(),
                "at {}: {violations:?}\n{:#?}\n{}",
                self.now,
                self.plan.steps,
                self.diary.join("\n")
            );
            let mut steps = self.plan.steps.clone();
            steps.retain(|step| !self.is_refused(&step.action));
            if steps.is_empty() {
                return self;
            }
            for step in steps {
                self.apply(step);
            }
        }
        let (diary, last, next) = (
            self.diary.join("\n"),
            self.plan.steps.clone(),
            self.next_plan().steps,
        );
        panic!(
            "never settles at {}:\n{diary}\n{last:?}\n{next:?}",
            self.now
        );
    }

    /// What the planner makes of the campus as it stands.
    pub fn next_plan(&mut self) -> Plan {
        self.price();
        let horizon = self.snapshot.pools.first().map(Pool::horizon);
        let seen = |course: &Course| Some(as_seen(course, self.now, horizon?));
        self.snapshot.courses = self.courses.iter().filter_map(seen).collect();
        self.snapshot.note_crowds();
        plan(&self.snapshot, self.now)
    }

    pub fn report(&self, course: &str) -> &CourseReport {
        &self.plan.courses[&course_name(course)]
    }

    pub fn pool_report(&self) -> &PoolReport {
        &self.plan.pools[POOL]
    }

    /// A course's state, and its seats that are ready.
    pub fn state(&self, course: &str) -> (CourseState, u32) {
        let report = self.report(course);
        (report.state, report.seats_ready)
    }

    pub fn shortfall(&self, course: &str) -> &'static str {
        (self.report(course).shortfall.as_ref()).map_or("none", |cause| cause.code())
    }

    pub fn wait(&self, pod: &str) -> Option<&Wait> {
        let mut waits = self.plan.waits.iter();
        waits.find_map(|(id, wait)| (id.name.name == pod).then_some(wait))
    }

    pub fn seat(&mut self, pod: &str) -> &mut Seat {
        let wait = self.wait(pod).cloned();
        match &mut self.pod(pod).state {
            PodState::Seated(seat) => seat,
            _ => panic!("{pod} has no seat: {wait:?}"),
        }
    }

    /// Nodes that have a placeholder, by name.
    pub fn held(&self) -> Vec<&str> {
        let placeholders = self.snapshot.placeholders.iter().filter(|p| !p.spent);
        let nodes: BTreeSet<&str> = placeholders.filter_map(|p| p.node.as_deref()).collect();
        nodes.into_iter().collect()
    }

    /// Nodes that are held or asked for.
    pub fn nodes_wanted(&self) -> usize {
        let placeholders = self.snapshot.placeholders.iter();
        self.held().len() + placeholders.filter(|p| p.node.is_none()).count()
    }

    /// How many machines of the group have been paid for so far.
    pub fn rented(&self, group: &str) -> usize {
        self.world
            .lives()
            .iter()
            .filter(|it| it.group == group)
            .count()
    }

    /// What is known of the pool's first group.
    pub fn learnt(&self) -> GroupTimes {
        let pool = &self.snapshot.pools[0];
        pool.learnt
            .get(&pool.groups[0].name)
            .cloned()
            .unwrap_or_default()
    }

    pub fn ledger(&self) -> Vec<Line> {
        self.accounts.lines()
    }

    pub fn is_bare(&self) -> bool {
        let left = &self.snapshot;
        left.nodes.is_empty() && left.placeholders.is_empty() && left.warmers.is_empty()
    }

    /// Without a budget, nothing reads the commitments.
    fn price(&mut self) {
        let pool = self
            .snapshot
            .pools
            .first()
            .filter(|_| !self.snapshot.budgets.is_empty());
        let Some(pool) = pool.map(|it| it.as_found(&self.snapshot.nodes)) else {
            return;
        };
        if self
            .priced
            .as_ref()
            .is_none_or(|it| it.0 != pool || it.1 != self.courses)
        {
            let mut priced = forecast(
                &pool,
                &Vec::from_iter(&self.courses),
                &self.snapshot.budgets,
                &(self.now..self.now),
            )
            .commitments;
            for course in &mut self.courses {
                course.commitments = priced.remove(&course.name).map(Into::into);
            }
            self.priced = Some((pool, self.courses.clone()));
        }
    }

    fn move_world(&mut self) {
        if !self.snapshot.budgets.is_empty() {
            self.accounts.adopt_rules(&self.snapshot);
            self.accounts.see(&self.snapshot, &[], self.now);
            self.accounts.checkpoint(&mut self.snapshot, self.now);
            self.accounts.read(&mut self.snapshot, self.now);
        }
        self.world.catch_up(&mut self.snapshot, self.now);
        self.note_runs();
        self.next_job_ends = self.run_jobs();
        self.note_runs();
        self.world.catch_up(&mut self.snapshot, self.now);
    }

    fn is_refused(&self, action: &Action) -> bool {
        let snapshot = &self.snapshot;
        match action {
            Action::Hold { .. } => snapshot.placeholder_refusal.is_some(),
            Action::Warm(order) => snapshot.warmer_refusals.contains_key(&order.namespace),
            _ => false,
        }
    }

    fn apply(&mut self, step: Step) {
        let now = self.now;
        self.diary.extend(diary::line(&step, &self.snapshot, now));
        match &step.action {
            Action::Evict { pod, cause } => {
                self.evictions
                    .push((pod.name.name.to_string(), *cause, now));
            }
            Action::Suspend { pods, cause, .. } => {
                let stopped = pods
                    .iter()
                    .map(|pod| (pod.name.name.to_string(), *cause, now));
                self.evictions.extend(stopped);
            }
            Action::Hold { target, .. } => {
                self.nodes_asked_for += u32::from(matches!(target, HoldTarget::NewNode(_)));
            }
            Action::Record { node, record } => {
                let request = record.request.as_ref();
                if request.is_some() && request != self.node(node).request() {
                    *self.switches.entry(node.to_string()).or_default() += 1;
                }
            }
            _ => {}
        }
        self.world.apply(&mut self.snapshot, step.action, now);
    }

    fn id(&mut self, namespace: &str, name: &str) -> PodId {
        self.made += 1;
        pod_id(namespace, name, self.made)
    }
}

fn departure(pod: &Pod, at: Timestamp) -> Option<(Name, Departure)> {
    let seat = pod.seat().filter(|_| !pod.work.user.is_empty())?;
    let course = pod.course.clone()?;
    let departure = Departure {
        uid: pod.id.uid.clone(),
        member: Member::of(&course, &pod.work.user),
        course,
        section: pod.section.clone(),
        class: seat.terms.class?,
        gpus: pod.gpus,
        at,
    };
    Some((seat.node.clone(), departure))
}

/// A course as the operator puts it into a snapshot.
fn as_seen(course: &Course, now: Timestamp, horizon: SignedDuration) -> Course {
    let (over, ahead): (Vec<_>, Vec<_>) = course.windows.iter().partition(|w| w.end <= now);
    let near = (ahead.into_iter().enumerate())
        .filter(|(index, window)| *index == 0 || window.start <= now + horizon);
    let mut last_ended = LastEnded::default();
    for window in over {
        last_ended.note(window.section.as_deref(), window.end);
    }
    Course {
        windows: near.map(|(_, window)| window.clone()).collect(),
        last_ended,
        ..course.clone()
    }
}
