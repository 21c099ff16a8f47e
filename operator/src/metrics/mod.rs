//! Prometheus metrics. Labels name pools, groups, courses and budgets, and never a pod or a person.

mod campus;
mod sheet;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use jiff::Timestamp;
use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tokio::time::timeout;

use self::sheet::{Sheet, seconds};
use crate::{
    clock,
    election::Term,
    pass::{Latest, Pass},
    webhook::certificate::Served,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// A planner that hangs must not hide the metric that shows it.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Metrics(Arc<Shared>);

struct Shared {
    certificate: Served,
    reviews: Family<[(&'static str, &'static str); 1], Counter>,
    actions: Family<[(&'static str, &'static str); 2], Counter>,
    pass_duration: Histogram,
    flapping: Gauge,
    leader: Mutex<Option<Leader>>,
}

struct Leader {
    term: Term,
    /// A leader that never gets as far as a pass must look stale too, so at first this is when it began.
    planned_at: Timestamp,
    latest: Latest,
}

impl Metrics {
    pub fn new(certificate: Served) -> Self {
        let shared = Shared {
            certificate,
            reviews: Family::default(),
            actions: Family::default(),
            pass_duration: Histogram::new(exponential_buckets(0.001, 4.0, 9)),
            flapping: Gauge::default(),
            leader: Mutex::default(),
        };
        // A series that begins at 1 would hide its first event from rate().
        for outcome in ["allowed", "denied"] {
            drop(shared.reviews.get_or_create(&[("outcome", outcome)]));
        }
        Self(Arc::new(shared))
    }

    pub fn reviewed(&self, allowed: bool) {
        let outcome = if allowed { "allowed" } else { "denied" };
        self.0.reviews.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn acted(&self, action: &'static str, outcome: &'static str) {
        let labels = [("action", action), ("outcome", outcome)];
        self.0.actions.get_or_create(&labels).inc();
    }

    pub fn flapping(&self, count: usize) {
        self.0
            .flapping
            .set(i64::try_from(count).unwrap_or(i64::MAX));
    }

    pub fn lead(&self, term: Term) {
        *self.leader() = Some(Leader {
            term,
            planned_at: clock::now(),
            latest: Latest::default(),
        });
    }

    pub fn step_down(&self) {
        *self.leader() = None;
    }

    pub fn passed(&self, latest: &Latest, at: Timestamp, took: Duration) {
        self.0.pass_duration.observe(took.as_secs_f64());
        if let Some(leader) = &mut *self.leader() {
            (leader.latest, leader.planned_at) = (latest.clone(), at);
        }
    }

    /// The last pass of a replica that leads. It waits for a plan that is being made.
    pub async fn latest(&self) -> Option<Arc<Pass>> {
        let latest = (self.leader().as_ref())
            .filter(|it| it.term.is_in_force())?
            .latest
            .clone();
        latest.lock().await.clone()
    }

    pub fn router(&self) -> Router {
        let scrape = async |State::<Self>(metrics)| {
            let pass = timeout(PATIENCE, metrics.latest()).await.ok().flatten();
            let mut body = String::new();
            match text::encode(&mut body, &metrics.sheet(pass.as_deref()).0) {
                Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], body).into_response(),
                Err(std::fmt::Error) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        };
        (Router::new().route("/metrics", get(scrape))).with_state(self.clone())
    }

    fn sheet(&self, pass: Option<&Pass>) -> Sheet {
        let (leads, last_pass) = match &*self.leader() {
            Some(leader) => (leader.term.is_in_force(), Some(leader.planned_at)),
            None => (false, None),
        };
        let mut sheet = Sheet(Registry::with_prefix("schoolbell"));
        let version = vec![("version", env!("CARGO_PKG_VERSION").to_owned())];
        sheet.gauges("build_info", "The running version", [(version, 1.0)]);
        sheet.gauge("leader", "Whether this replica leads", Some(leads.into()));
        sheet.gauge(
            "last_pass_timestamp_seconds",
            "When the leader last planned, or else began to lead",
            last_pass.map(seconds),
        );
        sheet.gauge(
            "webhook_certificate_expiry_timestamp_seconds",
            "When the certificate that this replica serves expires",
            self.0.certificate.expiry().map(seconds),
        );
        sheet.0.register(
            "pass_duration_seconds",
            "The time from reading the cache to having a plan",
            self.0.pass_duration.clone(),
        );
        sheet.0.register(
            "webhook_reviews",
            "Pods and Jobs that the webhook has judged",
            self.0.reviews.clone(),
        );
        sheet.0.register(
            "actions",
            "Steps of plans that were attempted",
            self.0.actions.clone(),
        );
        if let Some(pass) = pass.filter(|_| leads) {
            let help = "Things whose changes keep being taken back, and are slowed down";
            sheet.0.register("flapping", help, self.0.flapping.clone());
            campus::describe(pass, &mut sheet);
        }
        sheet
    }

    fn leader(&self) -> MutexGuard<'_, Option<Leader>> {
        self.0.leader.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
