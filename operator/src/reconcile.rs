//! The loop: observe, plan, apply, report, sleep.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::Instant,
};

use crate::{
    api::Writer,
    apply::Applier,
    cache::Cache,
    calendars::{Calendars, SetupError},
    clock,
    election::Term,
    health::Health,
    ledger::LedgerSync,
    metrics::Metrics,
    observe::{News, Observer, Seen, news},
    pass::{Latest, Pass},
    pricing::Pricing,
    report::Reporter,
    settings::Settings,
};

/// The longest sleep. It covers a stepped clock, and classes coming within the planner's horizon.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// How long a new process waits for the autoscaler's events, lest it write each status without
/// their words and then again with them.
const WAIT_FOR_VERDICTS: Duration = Duration::from_secs(2);
/// How often a leader whose lease has run out looks whether it has been renewed.
const WAIT_FOR_LEASE: Duration = Duration::from_millis(500);
/// After a pass the loop rests this many times as long, so that a storm of changes is planned in
/// batches and leaves the processor to the webhook.
const REST_PER_PASS: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(500);

pub struct Operator {
    cache: Arc<Cache>,
    watches: JoinSet<()>,
    changed: Arc<Notify>,
    started: Instant,
    rests_until: Instant,
    calendars: Calendars,
    /// The windows saved before this process began are back. A later schedule has none to wait for.
    restored: bool,
    observer: Observer,
    pricing: Pricing,
    /// It is on show in metrics and pages.
    pub(crate) latest: Latest,
    ledger: LedgerSync,
    applier: Applier,
    reporter: Reporter,
    metrics: Metrics,
}

pub enum Ending {
    Settled,
    /// A write may yet land.
    InDoubt,
}

/// Watches retry for ever, so one ends only by a panic. Planning on without it would be unsafe.
#[derive(Debug, thiserror::Error)]
#[error("a watch ended")]
pub struct WatchEnded(#[source] Option<tokio::task::JoinError>);

impl Operator {
    pub fn start(
        client: kube::Client,
        settings: &Settings,
        metrics: Metrics,
    ) -> Result<Self, SetupError> {
        let changed = Arc::new(Notify::new());
        let namespaces = (
            &*settings.own_pods.namespace,
            settings.autoscaler_namespace.as_deref(),
        );
        let (cache, watches) = Cache::watch(&client, namespaces, &settings.owner_kinds, &changed);
        let operator = Self::on(cache, changed, client, settings, metrics)?;
        Ok(Self {
            watches,
            ..operator
        })
    }

    /// With nothing that feeds the cache.
    pub fn on(
        cache: Arc<Cache>,
        changed: Arc<Notify>,
        client: kube::Client,
        settings: &Settings,
        metrics: Metrics,
    ) -> Result<Self, SetupError> {
        let namespace = &settings.own_pods.namespace;
        let writer = Writer::new(client.clone());
        Ok(Self {
            calendars: Calendars::start(client, namespace, &settings.calendars, changed.clone())?,
            started: Instant::now(),
            rests_until: Instant::now(),
            restored: false,
            observer: Observer::new(namespace, &settings.memory_limit_image),
            pricing: Pricing::new(changed.clone()),
            ledger: LedgerSync::new(writer.clone(), cache.clone(), changed.clone()),
            applier: Applier::new(
                writer.clone(),
                cache.clone(),
                settings.own_pods.clone(),
                metrics.clone(),
            ),
            reporter: Reporter::new(writer, cache.clone()),
            cache,
            watches: JoinSet::new(),
            latest: Latest::default(),
            changed,
            metrics,
        })
    }

    /// Returns once `stopping` is true, and never in mid-pass.
    pub async fn run(
        mut self,
        term: &Term,
        health: &Health,
        mut stopping: watch::Receiver<bool>,
    ) -> Result<Ending, WatchEnded> {
        loop {
            health.beat();
            let pause = if term.is_in_force() {
                self.reconcile().await
            } else {
                WAIT_FOR_LEASE
            };
            tokio::select! {
                biased;
                _ = stopping.wait_for(|stopping| *stopping) => break,
                ended = self.watches.join_next() => return Err(WatchEnded(ended.and_then(Result::err))),
                () = self.changed.notified() => {}
                () = tokio::time::sleep(pause) => {}
            }
            if Instant::now() < self.rests_until {
                tokio::time::sleep_until(self.rests_until).await;
            }
        }
        self.ledger.settle().await;
        let now = clock::now();
        if self.look(&mut None, now).await.is_ok() {
            self.ledger.close(now).await;
        }
        Ok(if self.applier.is_in_doubt() {
            Ending::InDoubt
        } else {
            Ending::Settled
        })
    }

    /// The metered snapshot, or how long to wait for one. It is made from parts of the `last`.
    async fn look(
        &mut self,
        last: &mut Option<Arc<Pass>>,
        now: Timestamp,
    ) -> Result<Seen, Duration> {
        // A half-filled cache looks like a campus with no classes and no students.
        if !self.cache.is_filled() {
            return Err(HEARTBEAT);
        }
        let patience = WAIT_FOR_VERDICTS.saturating_sub(self.started.elapsed());
        if !self.cache.verdicts.is_filled() && !patience.is_zero() {
            return Err(patience);
        }
        let schedules = self.cache.schedules.all();
        self.calendars.follow(schedules.iter().map(Arc::as_ref));
        self.restored = self.restored
            || schedules
                .iter()
                .all(|schedule| self.calendars.of(schedule).loaded);
        if !self.restored {
            return Err(HEARTBEAT);
        }
        // A page that is being drawn from it keeps it whole.
        let earlier = last.as_mut().and_then(Arc::get_mut).map(|it| &mut it.seen);
        let mut seen = self.observer.observe(
            &self.cache,
            &schedules,
            &|it| self.calendars.of(it),
            earlier.unwrap_or(&mut Seen::default()),
            now,
        );
        self.pricing.fill_in(&mut seen).await;
        seen.news = last
            .as_ref()
            .map_or(News::Other, |last| news(&last.seen, &seen));
        self.ledger.meter(&mut seen, now);
        self.applier.add_own_knowledge(&mut seen);
        Ok(seen)
    }

    /// One pass. Returns how long the next can wait if nothing changes.
    pub async fn reconcile(&mut self) -> Duration {
        let mut last = self.latest.clone().lock_owned().await;
        let (now, began) = (clock::now(), Instant::now());
        let seen = match self.look(&mut last, now).await {
            Ok(seen) => seen,
            Err(pause) => return pause,
        };
        let pass = Arc::new(match &*last {
            Some(last) => last.followed_by(seen, now),
            None => Pass::plan(seen, now),
        });
        let (took, Pass { seen, plan, .. }) = (began.elapsed(), &*pass);
        *last = Some(pass.clone());
        drop(last);
        let checkpoint_due = self.ledger.checkpoint(now);
        self.rests_until = Instant::now() + (took * REST_PER_PASS).min(LONGEST_REST);
        let applied = self.applier.apply(plan, seen, now).await;
        let report_due = self.reporter.report(&pass, applied.done).await;

        let planned = plan
            .wake
            .map(|wake| Duration::try_from(wake.duration_since(clock::now())).unwrap_or_default());
        self.metrics.passed(&self.latest, now, took);
        let pending = [applied.retry_at, report_due, checkpoint_due]
            .into_iter()
            .flatten()
            .map(|due| due.saturating_duration_since(Instant::now()));
        pending.chain(planned).fold(HEARTBEAT, Duration::min)
    }
}
