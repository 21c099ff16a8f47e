//! Keeps in the snapshot only the courses, windows and budgets that can affect a decision.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Budget, Course, Learnt, Pool, Window};

use super::cluster::Cluster;
use crate::{Scenario, Seconds};

pub(super) struct Timetable {
    entries: Vec<Entry>,
    /// The budgets whose limits are in view whenever it looks far.
    watched: BTreeSet<usize>,
    /// By pool, what the horizons were worked out from.
    learnt: Vec<Arc<Learnt>>,
    /// Whether the snapshot has all that matters to work outside class.
    looks_far: bool,
    /// Whether a class sees all that it would in the operator. It must if it goes round notebooks that are left open.
    has_whole_horizon: bool,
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
    /// See [`chain`].
    budgets: Vec<usize>,
    /// Those of them against whose limits its classes are committed, however far off they are.
    limits: Vec<usize>,
    /// It has sessions or deadlines, and so is always in view.
    has_homework: bool,
}

impl Timetable {
    /// Unless it `watches_all` limits, it minds only those of jobs and of near classes.
    pub fn new(scenario: &Scenario, watches_all: bool, takes_shortcuts: bool) -> Self {
        let names = scenario.budgets.iter().map(|it| it.name.as_str());
        let indexes: BTreeMap<_, _> = names.zip(0..).collect();
        let limits = |budget: &str| {
            let chain = chain(scenario, &indexes, budget).into_iter();
            chain.filter(|it| scenario.budgets[*it].has_limit())
        };
        let has_limits = scenario.budgets.iter().any(Budget::has_limit);
        let mut priced = if has_limits {
            scenario.commitments()
        } else {
            BTreeMap::new()
        };
        let entry = |course: &Course| {
            Some(Entry {
                course: Course {
                    windows: Vec::new(),
                    commitments: priced.remove(&course.name).map(Arc::new),
                    ..course.clone()
                },
                pool: scenario
                    .pools
                    .iter()
                    .position(|it| it.name == course.pool)?,
                windows: scenario.held(course).cloned().collect(),
                budgets: chain(scenario, &indexes, &course.budget),
                limits: limits(&course.budget).collect(),
                has_homework: !course.homework.deadlines.is_empty()
                    || scenario.sessions.iter().any(|it| it.course == course.name),
            })
        };
        let of_courses = scenario
            .courses
            .iter()
            .filter(|_| watches_all)
            .map(|it| &it.budget);
        let payers = scenario.jobs.iter().map(|it| &it.budget).chain(of_courses);
        Self {
            entries: scenario.courses.iter().filter_map(entry).collect(),
            watched: payers.flat_map(|it| limits(it)).collect(),
            learnt: Vec::new(),
            looks_far: false,
            has_whole_horizon: !takes_shortcuts || scenario.conditions.linger > 0.0,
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
            for over in windows.extract_if(.., |window| window.end <= now) {
                course.last_ended.note(over.section.as_deref(), over.end);
            }
        }
        let horizons: Vec<_> = (snapshot.pools.iter().enumerate())
            .map(|(index, pool)| self.horizon(index, pool, now))
            .collect();
        let with_pods: BTreeSet<_> = (snapshot.pods.iter())
            .filter_map(|it| it.course.as_ref())
            .collect();
        let (mut changes, mut views) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            let (windows, pool) = (&entry.windows, &snapshot.pools[entry.pool]);
            let [near, _] = [horizons[entry.pool], pool.horizon_of_classes()].map(|horizon| {
                let near = windows.partition_point(|window| window.start <= now + horizon);
                changes.extend(windows.get(near).map(|window| window.start - horizon));
                near
            });
            changes.extend(windows[..near].iter().map(|window| window.end));
            views.push((
                entry,
                near,
                near > 0 || entry.has_homework || with_pods.contains(&entry.course.name),
            ));
        }
        let busy = || views.iter().filter(|(.., is_busy)| *is_busy).map(|it| it.0);
        let mut limits = BTreeSet::<usize>::new();
        if looks_far {
            limits.extend(busy().flat_map(|it| &it.limits).chain(&self.watched));
        }
        let shown = |&(entry, near, is_busy): &(&Entry, usize, bool)| {
            let is_committed = entry.limits.iter().any(|it| limits.contains(it));
            let windows = entry.windows.iter().take(near.max(is_committed.into()));
            (is_busy || is_committed).then(|| Course {
                windows: windows.cloned().collect(),
                ..entry.course.clone()
            })
        };
        let courses: Vec<Course> = views.iter().filter_map(shown).collect();
        // Fair share counts the recent use of every budget, but ranks only work outside class.
        let all = &cluster.scenario.budgets;
        if !looks_far && cluster.scenario.jobs.is_empty() {
            let budgets: BTreeSet<_> = busy().flat_map(|it| &it.budgets).collect();
            snapshot.budgets = budgets.into_iter().map(|it| all[*it].clone()).collect();
        } else if snapshot.budgets.len() < all.len() {
            snapshot.budgets.clone_from(all);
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
        let has_choices = can_pack || pool.groups.len() > 1;
        let horizon = if self.looks_far || self.has_whole_horizon || has_choices {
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
            (leads.max().unwrap_or_default() + bridge.unwrap_or_default())
                .max(pool.notice_before_class())
        };
        SignedDuration::from_secs(horizon.as_secs())
    }
}

/// Indexes into the scenario's budgets: the named one, and those above it.
fn chain(scenario: &Scenario, indexes: &BTreeMap<&str, usize>, name: &str) -> Vec<usize> {
    let parent = |it: &usize| {
        indexes
            .get(scenario.budgets[*it].parent.as_deref()?)
            .copied()
    };
    let chain = std::iter::successors(indexes.get(name).copied(), parent);
    chain.take(indexes.len()).collect()
}
