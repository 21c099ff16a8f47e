//! The pass that pages show: the leader's last, or on a standby one that is planned and not applied.

use std::{sync::Arc, time::Duration};

use kube::Client;
use schoolbell_crds::ledger::StoredLedger;
use schoolbell_crds::owners::OwnerKind;
use schoolbell_planner::ledger::{Rules, usage};
use tokio::{
    runtime::Handle,
    sync::{Mutex, Notify},
    task::{JoinSet, spawn_blocking},
    time::{Instant, sleep},
};

use crate::{
    cache::Cache,
    calendars::Saved,
    clock,
    metrics::Metrics,
    observe::{Observer, Seen},
    pass::Pass,
    pricing::Pricing,
};

/// A standby watches the cluster only for this long after a page was last asked of it.
const WATCH_FOR: Duration = Duration::from_mins(2);
/// How long a first page waits for the watches.
const PATIENCE: Duration = Duration::from_secs(3);
/// Viewers within this time share a pass.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Source {
    client: Client,
    namespace: Arc<str>,
    limiter_image: Arc<str>,
    owner_kinds: Arc<[&'static OwnerKind]>,
    metrics: Metrics,
    standby: Arc<Mutex<Option<Standby>>>,
}

struct Standby {
    cache: Arc<Cache>,
    calendars: Arc<Saved>,
    _watches: JoinSet<()>,
    observer: Observer,
    pricing: Pricing,
    started: Instant,
    asked: Instant,
    last: Option<(Instant, Arc<Pass>)>,
}

impl Source {
    pub fn new(
        client: Client,
        (namespace, limiter_image): (&str, &str),
        owner_kinds: &[&'static OwnerKind],
        metrics: Metrics,
    ) -> Self {
        Self {
            client,
            namespace: namespace.into(),
            limiter_image: limiter_image.into(),
            owner_kinds: owner_kinds.into(),
            metrics,
            standby: Arc::default(),
        }
    }

    /// `None` until the cluster has been read.
    pub(super) async fn pass(&self) -> Option<Arc<Pass>> {
        if let Some(pass) = self.metrics.latest().await {
            return Some(pass);
        }
        let mut held = self.standby.clone().lock_owned().await;
        let standby = held.get_or_insert_with(|| Standby::start(self));
        standby.asked = Instant::now();
        while !(standby.cache.is_filled() && standby.calendars.is_filled()) {
            if standby.started.elapsed() > PATIENCE {
                return None;
            }
            sleep(Duration::from_millis(50)).await;
        }
        spawn_blocking(move || held.as_mut().map(Standby::pass))
            .await
            .ok()?
    }

    pub async fn rest_when_unwatched(self) {
        loop {
            sleep(WATCH_FOR / 4).await;
            (self.standby.lock().await).take_if(|it| it.asked.elapsed() > WATCH_FOR);
        }
    }
}

impl Standby {
    fn start(source: &Source) -> Self {
        let (client, namespace) = (&source.client, &*source.namespace);
        let (cache, mut watches) = Cache::watch(
            client,
            (namespace, None),
            &source.owner_kinds,
            &Arc::new(Notify::new()),
        );
        let calendars = Arc::new(Saved::new(namespace));
        watches.spawn(calendars.clone().follow(client.clone()));
        Self {
            cache,
            calendars,
            _watches: watches,
            observer: Observer::new(namespace, &source.limiter_image),
            pricing: Pricing::new(Arc::default()),
            started: Instant::now(),
            asked: Instant::now(),
            last: None,
        }
    }

    fn pass(&mut self) -> Arc<Pass> {
        if let Some((_, pass)) = self
            .last
            .as_ref()
            .filter(|(at, _)| at.elapsed() < FRESH_FOR)
        {
            return pass.clone();
        }
        let (cache, now) = (&self.cache, clock::now());
        // Only the leader meters them, and they would pile up.
        drop(cache.finished.take());
        let mut seen = (self.observer).observe(
            cache,
            &cache.schedules.all(),
            &|it| self.calendars.of(it),
            &mut Seen::default(),
            now,
        );
        Handle::current().block_on(self.pricing.fill_in(&mut seen));
        seen.ledger = StoredLedger::of(&cache.usage_records.all()).ledger;
        let snapshot = &mut seen.snapshot;
        let rules = Rules::new(
            &snapshot.budgets,
            &snapshot.pools,
            &seen.ledger.head.parents,
        );
        snapshot.written = Arc::new(usage(seen.ledger.lines(), &rules, now));
        let pass = Arc::new(Pass::plan(seen, now));
        self.last = Some((Instant::now(), pass.clone()));
        pass
    }
}
