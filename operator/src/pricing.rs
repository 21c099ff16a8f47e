//! What the timetable will be charged, and whether it fits. A term takes far longer to forecast than a pass does to plan, so that
//! is done on another thread, and only when something that it rests on has changed.

use std::{collections::BTreeMap, sync::Arc, thread, time::Duration};

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Budget, Commitments, Course, Homework, Name, ObjectName, Pool, Resources, forecast::forecast,
};
use schoolbell_timetable::Window;
use tokio::sync::{Notify, oneshot};

use crate::observe::{Seen, Term};

/// How long a pass waits for a new timetable's price, lest it write each status without it and then again.
const PATIENCE: Duration = Duration::from_millis(500);

type Prices = BTreeMap<ObjectName, Arc<Commitments>>;

pub struct Pricing {
    changed: Arc<Notify>,
    /// By name.
    pools: BTreeMap<Name, PoolPricing>,
}

#[derive(Default)]
struct PoolPricing {
    /// That of the latest forecast, which may be under way.
    basis: Option<Basis>,
    coming: Option<oneshot::Receiver<(Prices, Term)>>,
    /// They stand until the next have come.
    prices: Prices,
    term: Arc<Term>,
}

#[derive(PartialEq)]
struct Basis {
    /// With nothing learnt and no crowds, as those follow from the rest.
    pool: Pool,
    courses: Vec<CourseBasis>,
    budgets: Vec<Budget>,
    /// Each group's tail, and the lead of each course's next class.
    times: Vec<SignedDuration>,
}

#[derive(PartialEq)]
struct CourseBasis {
    name: ObjectName,
    timetable: Option<Timetable>,
    generation: Option<i64>,
    node_groups: Vec<Name>,
    warmer_resources: Resources,
    /// A service's depend on its Deployment.
    needs: (Option<u32>, Resources),
    homework: Homework,
}

/// Equal only to itself, which is quick to tell.
struct Timetable(Arc<[Window]>);

impl PartialEq for Timetable {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Pricing {
    pub fn new(changed: Arc<Notify>) -> Self {
        let pools = BTreeMap::new();
        Self { changed, pools }
    }

    /// Gives each course of the snapshot its commitments, if it has ever been priced.
    pub async fn fill_in(&mut self, seen: &mut Seen) {
        let mut before = std::mem::take(&mut self.pools);
        for pool in &seen.snapshot.pools {
            let mut pricing = before.remove(&pool.name).unwrap_or_default();
            pricing.refresh(pool, seen, &self.changed).await;
            seen.terms.insert(pool.name.clone(), pricing.term.clone());
            self.pools.insert(pool.name.clone(), pricing);
        }
        for course in &mut seen.snapshot.courses {
            let prices = self.pools.get(&course.pool).map(|it| &it.prices);
            course.commitments = prices.and_then(|it| it.get(&course.name)).cloned();
        }
    }
}

impl PoolPricing {
    async fn refresh(&mut self, pool: &Pool, seen: &Seen, changed: &Arc<Notify>) {
        self.collect(Duration::ZERO).await;
        if self.coming.is_some() {
            return;
        }
        let pool = pool.as_found(&seen.snapshot.nodes);
        let own = seen
            .snapshot
            .courses
            .iter()
            .filter(|it| it.pool == pool.name && !it.suspended);
        let own: Vec<&Course> = own.collect();
        let basis = Basis::of(&pool, &own, seen);
        if self.basis.as_ref() == Some(&basis) {
            return;
        }
        let is_edited = self
            .basis
            .as_ref()
            .is_none_or(|it| it.courses != basis.courses);
        let classes = own.iter().filter(|it| it.service.is_none());
        let mut courses: Vec<_> = classes.map(|it| seen.with_all_windows(it, &pool)).collect();
        let services = courses.iter().flat_map(|it| seen.services_of(it, &pool));
        courses.extend(services.filter(|it| !it.suspended).collect::<Vec<_>>());
        let budgets = basis.budgets.clone();
        let ((answer, coming), changed) = (oneshot::channel(), changed.clone());
        // The runtime would wait for a blocking task of its own before it let the process stop.
        thread::spawn(move || {
            let courses = Vec::from_iter(&courses);
            let mut all = forecast(
                &pool,
                &courses,
                &budgets,
                &(Timestamp::UNIX_EPOCH..Timestamp::MAX),
            );
            let prices = std::mem::take(&mut all.commitments).into_iter();
            let prices = prices.map(|(name, it)| (name, Arc::new(it))).collect();
            answer.send((prices, Term::of(&pool, &courses, all))).ok();
            changed.notify_one();
        });
        (self.basis, self.coming) = (Some(basis), Some(coming));
        self.collect(PATIENCE * u32::from(is_edited)).await;
    }

    async fn collect(&mut self, patience: Duration) {
        let Some(coming) = &mut self.coming else {
            return;
        };
        let answer = if patience.is_zero() {
            match coming.try_recv() {
                Err(oneshot::error::TryRecvError::Empty) => return,
                answer => answer.ok(),
            }
        } else {
            let Ok(answer) = tokio::time::timeout(patience, coming).await else {
                return;
            };
            answer.ok()
        };
        self.coming = None;
        if let Some((prices, term)) = answer {
            (self.prices, self.term) = (prices, Arc::new(term));
        } else {
            // Classes are seated all the same.
            tracing::error!("a forecast failed, so the last prices stand");
        }
    }
}

impl Basis {
    fn of(pool: &Pool, courses: &[&Course], seen: &Seen) -> Self {
        let leads = (courses.iter()).filter_map(|it| Some(pool.lead(it, it.windows.first()?)));
        let course = |it: &&Course| {
            let known = seen.course(&it.name);
            CourseBasis {
                name: it.name.clone(),
                timetable: known.and_then(|it| it.timetable.clone()).map(Timetable),
                generation: known.and_then(|it| it.object.metadata.generation),
                node_groups: it.node_groups.clone(),
                warmer_resources: it.warmer_resources,
                homework: it.homework.clone(),
                needs: (
                    it.service
                        .as_ref()
                        .and(it.windows.first())
                        .map(|it| it.seats),
                    it.seat_resources,
                ),
            }
        };
        Self {
            courses: courses.iter().map(course).collect(),
            budgets: seen
                .snapshot
                .budgets
                .iter()
                .map(Budget::for_seating)
                .collect(),
            times: (pool.groups.iter().map(|it| pool.tail(it)))
                .chain(leads)
                .collect(),
            pool: Pool {
                learnt: Arc::default(),
                crowds: Arc::default(),
                ..pool.clone()
            },
        }
    }
}
