//! Keeps in the snapshot only the courses and windows that can affect a decision.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Budget, Course, Learnt, Pool, Window};

use super::cluster::Cluster;
use crate::{Scenario, Seconds, workload::held};

pub(super) struct Timetable {
    entries: Vec<Entry>,
    /// By pool, what the horizons were worked out from.
    learnt: Vec<Arc<Learnt>>,
    /// Whether the snapshot reaches as far as a contract could.
    looks_far: bool,
    /// When a window next ends, or comes into view.
    next_event: Option<Seconds>,
}

struct Entry {
    /// With no windows.
    course: Course,
    /// An index into the snapshot's pools.
    pool: usize,
    /// By start, those that are not over.
    windows: Vec<Window>,
    /// Its classes are committed against a limit, however far off they are.
    is_limited: bool,
}

impl Timetable {
    pub fn new(scenario: &Scenario) -> Self {
        let entry = |course: &Course| {
            Some(Entry {
                course: Course {
                    windows: Vec::new(),
                    ..course.clone()
                },
                pool: scenario
                    .pools
                    .iter()
                    .position(|it| it.name == course.pool)?,
                windows: held(scenario, course).cloned().collect(),
                is_limited: chain(scenario, course).any(|it| it.limit.is_set()),
            })
        };
        Self {
            entries: scenario.courses.iter().filter_map(entry).collect(),
            learnt: Vec::new(),
            looks_far: false,
            next_event: Some(Seconds::MIN),
        }
    }

    pub fn next_event(&self) -> Option<Seconds> {
        self.next_event
    }

    /// Returns whether the snapshot's courses changed.
    pub fn advance(&mut self, cluster: &mut Cluster<'_>, looks_far: bool) -> bool {
        let learnt = || cluster.snapshot.pools.iter().map(|pool| &pool.learnt);
        if looks_far == self.looks_far
            && self.next_event.is_none_or(|at| at > cluster.now)
            && learnt().eq(&self.learnt)
        {
            return false;
        }
        (self.looks_far, self.learnt) = (looks_far, learnt().cloned().collect());
        let (now, snapshot) = (cluster.instant(), &mut cluster.snapshot);
        for Entry {
            course, windows, ..
        } in &mut self.entries
        {
            let over = windows.extract_if(.., |window| window.end <= now);
            course.last_ended = over.map(|window| window.end).max().or(course.last_ended);
        }
        let horizons: Vec<_> = (snapshot.pools.iter().enumerate())
            .map(|(index, pool)| self.horizon(index, pool, now))
            .collect();
        let with_pods: BTreeSet<_> = (snapshot.pods.iter())
            .filter_map(|it| it.course.as_ref())
            .collect();
        let (mut changes, mut courses) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            let (windows, pool) = (&entry.windows, &snapshot.pools[entry.pool]);
            let [near, _] = [horizons[entry.pool], pool.horizon_of_classes()].map(|horizon| {
                let near = windows.partition_point(|window| window.start <= now + horizon);
                changes.extend(windows.get(near).map(|window| window.start - horizon));
                near
            });
            changes.extend(windows[..near].iter().map(|window| window.end));
            if near > 0 || entry.is_limited || with_pods.contains(&entry.course.name) {
                let shown = near.max(entry.is_limited.into());
                courses.push(Course {
                    windows: windows.iter().take(shown).cloned().collect(),
                    ..entry.course.clone()
                });
            }
        }
        let has_changed = courses != snapshot.courses;
        snapshot.courses = courses;
        self.next_event = (changes.into_iter().min()).map(|at| cluster.scenario.seconds(at));
        has_changed
    }

    /// In whole seconds. With only students about, a class matters from when its nodes might be
    /// kept for it. One that can be packed or moved matters to those that it overlaps.
    fn horizon(&self, index: usize, pool: &Pool, now: Timestamp) -> SignedDuration {
        let can_pack = pool.profiles.iter().any(|it| it.forms().count() > 1);
        let horizon = if self.looks_far || can_pack || pool.groups.len() > 1 {
            pool.horizon()
        } else {
            let entries = self.entries.iter().filter(|entry| entry.pool == index);
            let leads = entries.flat_map(|entry| {
                let windows = entry.windows.iter();
                let near = windows.take_while(|it| it.start <= now + pool.horizon_of_classes());
                near.map(|window| pool.lead(&entry.course, window))
            });
            let bridge = pool
                .groups
                .iter()
                .map(|group| pool.bridge(group, now))
                .max();
            leads.max().unwrap_or_default() + bridge.unwrap_or_default()
        };
        SignedDuration::from_secs(horizon.as_secs())
    }
}

/// For a run with no job and no limit, in which a budget matters only for its classes' shares.
pub(super) fn keep_budgets_of_courses(cluster: &mut Cluster<'_>) {
    let (scenario, snapshot) = (cluster.scenario, &mut cluster.snapshot);
    let chains = (snapshot.courses.iter()).flat_map(|course| chain(scenario, course));
    let by_name: BTreeMap<_, _> = chains.map(|budget| (&budget.name, budget)).collect();
    snapshot.budgets = by_name.into_values().cloned().collect();
}

/// A course's budget, and those above it.
fn chain<'a>(
    scenario: &'a Scenario,
    course: &Course,
) -> impl Iterator<Item = &'a Budget> + use<'a> {
    let budget = |name: &str| scenario.budgets.iter().find(|it| it.name == name);
    std::iter::successors(budget(&course.budget), move |it| {
        budget(it.parent.as_ref()?)
    })
    .take(scenario.budgets.len())
}
