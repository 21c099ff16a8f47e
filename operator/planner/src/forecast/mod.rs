//! What a timetable will need, and whether it fits, with no cluster to ask.

mod deadlines;
mod holding;
mod rehearsal;

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

pub use self::{deadlines::Crush, holding::Short};
use self::{
    holding::Holding,
    rehearsal::{chain, rehearse, standing},
};
use crate::{
    inventory::shape_of,
    ledger::Tally,
    model::{
        Amount, Budget, Commitments, Course, Homework, Node, NodeTimes, ObjectName, Pool, Scaling,
        Shape, Window,
    },
};

/// A stretch of time in which the pool's nodes do not change.
#[derive(Debug, Clone)]
pub struct Step {
    pub span: Range<Timestamp>,
    /// Those that classes need.
    pub nodes: u32,
    pub gpus: u32,
    /// What an hour of all the nodes that are up comes to.
    pub rate: Amount,
    /// Whether a class that is running lacks seats.
    pub short: bool,
}

#[derive(Debug, Default)]
pub struct Forecast {
    pub steps: Vec<Step>,
    /// By start.
    pub short: Vec<Short>,
    /// For each course that has to be packed, the most seats a GPU, and when it first is.
    pub packed: BTreeMap<ObjectName, (u32, Timestamp)>,
    /// For each course.
    pub commitments: BTreeMap<ObjectName, Commitments>,
    /// Of all the nodes that are up: in use, in their tail, or kept by `minNodes` or a fixed fleet.
    pub spend: Tally,
    pub node_seconds: u64,
}

/// A window, with when it is warmed and the index of its course.
type Class<'a> = (Timestamp, usize, &'a Window);

/// Of the `budgets`, only the shares and `maxGpus` count.
pub fn forecast(
    pool: &Pool,
    courses: &[&Course],
    budgets: &[Budget],
    range: &Range<Timestamp>,
) -> Forecast {
    let pool = &pool.once_measured(courses, &NodeTimes::USUAL);
    let tail = (pool.groups.iter().map(|it| pool.tail(it)).max()).unwrap_or_default();
    let windows = (courses.iter().enumerate()).flat_map(|(index, course)| {
        (course.windows.iter()).map(move |it| (pool.warm_from(course, it), index, it))
    });
    let mut classes: Vec<Class<'_>> = windows.collect();
    classes.sort_by_key(|(warm_from, index, _)| (*warm_from, *index));
    // Once the pool is empty, what went before makes no difference. Each week repeats most such runs.
    let mut busy_until = Timestamp::MIN;
    let runs = classes.chunk_by_mut(|a, b| {
        busy_until = busy_until.max(a.2.end + tail);
        b.0 <= busy_until
    });
    let (mut known, mut changes) = (HashMap::default(), BTreeMap::new());
    let mut forecast = Forecast::default();
    // A deadline's part is released as its rush begins, for its students to draw on.
    let of_deadlines = |it| {
        let max_gpus = chain(it, budgets).filter_map(|it| it.max_gpus).min();
        deadlines::charges(pool, it, max_gpus)
            .into_iter()
            .map(|(at, charge)| (at, at..at, charge))
    };
    let mut priced: Vec<Vec<_>> = courses
        .iter()
        .map(|it| of_deadlines(it).collect())
        .collect();
    for run in runs {
        let from = run[0].0;
        let pattern = run.iter().map(|&(warm_from, index, it)| {
            let times = [warm_from, it.start, it.end].map(|time| time.duration_since(from));
            (index, times, it.seats, &it.profile)
        });
        let until = run.iter().map(|it| it.2.end).fold(from, Timestamp::max);
        let mut absences = pool.groups.iter().flat_map(|it| &it.unavailable);
        let is_unique = absences.any(|it| it.span.start < until && from < it.span.end);
        let key = (pattern.collect::<Vec<_>>(), is_unique.then_some(from));
        let (then, holdings, costs) = known.entry(key).or_insert_with(|| {
            let (holdings, costs) = rehearse(pool, &with_windows(courses, run), budgets);
            let shared: Vec<_> = holdings
                .into_iter()
                .map(|(at, it)| (at, Rc::new(it)))
                .collect();
            (from, shared, costs)
        });
        let later = from.duration_since(*then);
        run.sort_by_key(|(_, index, it)| (*index, it.start));
        for sections in run.chunk_by(|a, b| (a.1, a.2.start) == (b.1, b.2.start)) {
            let (index, start) = (sections[0].1, sections[0].2.start);
            let widen = |span: Range<Timestamp>, it: &Class<'_>| {
                span.start.min(it.0)..span.end.max(it.2.end)
            };
            let charge = costs.get(&(courses[index].name.clone(), start - later));
            let span = sections.iter().fold(start..start, widen);
            priced[index].push((start, span, charge.copied().unwrap_or_default()));
        }
        for (at, holding) in &*holdings {
            changes.insert(*at + later, (later, holding.clone()));
        }
    }
    for edge in [range.start, range.end] {
        let before = changes.range(..=edge).next_back().map(|(_, it)| it.clone());
        changes.insert(edge, before.unwrap_or_default());
    }
    forecast.commitments = (courses.iter().map(|it| it.name.clone()))
        .zip(priced.into_iter().map(Commitments::of))
        .collect();
    for ((from, (later, holding)), to) in changes.iter().zip(changes.keys().skip(1)) {
        forecast.add(pool, holding, *later, *from..*to);
    }
    let class = |it: &Short| {
        (
            it.span.start,
            it.course.clone(),
            it.span.end,
            it.seats,
            it.twins_before,
        )
    };
    forecast.short.sort_by_key(|it| (class(it), it.booked));
    forecast.short.dedup_by_key(|it| class(it));
    forecast
}

/// By time. Each rush is seated as if it were a class.
pub fn crushes(pool: &Pool, courses: &[&Course], range: &Range<Timestamp>) -> Vec<Crush> {
    let all = deadlines::as_classes(courses);
    let short = forecast(pool, &Vec::from_iter(&all), &[], range)
        .short
        .into_iter();
    deadlines::crushes(
        courses,
        short.map(|it| (it.span, it.seats.saturating_sub(it.booked))),
    )
}

fn with_windows(courses: &[&Course], classes: &[Class<'_>]) -> Vec<Course> {
    let mut windows = BTreeMap::<_, Vec<Window>>::new();
    for &(_, index, window) in classes {
        windows.entry(index).or_default().push(Window {
            no_show_after: None,
            ..window.clone()
        });
    }
    let course = |(index, windows): (usize, _)| Course {
        windows,
        // Its nodes are in no zone.
        zones: Vec::new(),
        homework: Homework::default(),
        ..courses[index].clone()
    };
    windows.into_iter().map(course).collect()
}

impl Forecast {
    /// Adds a `span` for which `holding` stands, once its times are moved `later`.
    fn add(
        &mut self,
        pool: &Pool,
        holding: &Holding,
        later: SignedDuration,
        span: Range<Timestamp>,
    ) {
        let seconds = span.end.duration_since(span.start).as_secs();
        let (mut nodes, mut gpus, mut rate) = (0, 0, Amount::default());
        for (place, group) in pool.groups.iter().enumerate() {
            let (needed, up) = holding.nodes.get(place).copied().unwrap_or_default();
            let each = group.shape.as_ref().map_or(0, |shape| shape.gpus.count);
            nodes += needed;
            gpus += needed * each;
            let up = up.max(standing(group));
            self.node_seconds += u64::from(up) * seconds.unsigned_abs();
            rate += group.rate(each) * up;
        }
        self.spend += Tally::of(rate, seconds);
        self.short.extend(holding.short.iter().map(|it| Short {
            span: it.span.start + later..it.span.end + later,
            ..it.clone()
        }));
        for (course, seats) in &holding.packed {
            let (most, _) = self.packed.entry(course.clone()).or_insert((0, span.start));
            *most = (*most).max(*seats);
        }
        let short = !holding.short.is_empty();
        self.steps.push(Step {
            span,
            nodes,
            gpus,
            rate,
            short,
        });
    }
}

impl Pool {
    /// For a [`forecast`] that goes by the nodes there are: their shapes, and a fixed group's size.
    #[must_use]
    pub fn as_found(&self, nodes: &[Node]) -> Self {
        let mut pool = self.clone();
        for (group, declared) in pool.groups.iter_mut().zip(&self.groups) {
            let shape = shape_of(self, declared, nodes);
            group.shape = shape.map(|(gpus, allocatable)| Shape {
                gpus: gpus.clone(),
                allocatable,
            });
            if group.scaling == Scaling::Fixed {
                let own =
                    (nodes.iter()).filter(|it| it.pool == self.name && it.group == group.name);
                group.max_nodes = own.map(|_| 1).sum();
            }
        }
        pool
    }
}
