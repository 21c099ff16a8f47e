//! The life of one process: serve, lead when elected, and hand over on the way out.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use crate::{
    clock, dashboard,
    election::{Election, Term},
    health::Health,
    metrics::Metrics,
    reconcile::{Ending, Operator},
    settings::Settings,
    webhook::{self, Knowledge, certificate},
};

/// For the pass under way and a last checkpoint, within a pod's usual grace of 30 s.
const TIME_TO_HAND_OVER: Duration = Duration::from_secs(12);
/// The API server waits no longer for an answer.
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

pub async fn run(config: kube::Config, settings: Settings) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    // A follower with bad settings must not find that out only when it is needed.
    settings.calendars.check()?;
    let client = clock::client(config.clone()).context("cannot make a Kubernetes client")?;
    let namespace = &settings.own_pods.namespace;

    let mut chores = JoinSet::new();
    let (knowledge, served) = (
        Arc::new(Knowledge::new(client.clone(), &settings)),
        certificate::Served::default(),
    );
    let metrics = Metrics::new(served.clone());
    let health = Health::new(knowledge.clone(), served.clone());
    chores.spawn(knowledge.clone().follow());
    match (settings.webhook.tls_cert.clone()).zip(settings.webhook.tls_key.clone()) {
        Some((chain, key)) => chores.spawn(served.clone().follow_files(chain, key)?),
        None => chores.spawn(served.clone().follow_secret(client.clone(), namespace)),
    };

    let address = settings.metrics_address;
    let listener = (TcpListener::bind(address).await)
        .with_context(|| format!("cannot listen on {address}; choose another --metrics-address"))?;
    let routes = metrics.router().merge(health.router());
    chores.spawn(async { drop(axum::serve(listener, routes).await) });

    if let Some(address) = settings.dashboard.listen {
        let listener = (TcpListener::bind(address).await).with_context(|| {
            format!("cannot listen on {address}; choose another --dashboard-address")
        })?;
        let source = dashboard::Source::new(
            client.clone(),
            (namespace, &settings.memory_limit_image),
            &settings.owner_kinds,
            metrics.clone(),
        );
        let routes = dashboard::router(source.clone(), settings.dashboard.clone());
        chores.spawn(source.rest_when_unwatched());
        chores.spawn(async { drop(axum::serve(listener, routes).await) });
    }

    let listener = webhook::listen(settings.webhook.address, served).await?;
    let routes = health.draining(webhook::router(knowledge, metrics.clone()));
    let (close_webhook, webhook_closed) = tokio::sync::oneshot::channel();
    let webhook = axum::serve(listener, routes)
        .with_graceful_shutdown(async { webhook_closed.await.unwrap_or_default() });
    let webhook = tokio::spawn(webhook.into_future());

    let election = Election::enter(client, &settings);
    let (stop, stopping) = watch::channel(false);
    let parts = Leader {
        config,
        settings: &settings,
        metrics,
        health: health.clone(),
    };
    let mut leading = Box::pin(parts.whenever_elected(&election, stopping));
    tokio::select! {
        Err(error) = &mut leading => return Err(error),
        ended = chores.join_next() => return Err(anyhow!("a background task ended: {ended:?}")),
        _ = terminate.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
    }

    tracing::info!("shutting down");
    let out_of_service = Instant::now() + settings.shutdown_delay;
    health.leave();
    stop.send_replace(true);
    // With a write that may yet land, the next leader has to wait the lease out.
    let is_settled = matches!(
        timeout(TIME_TO_HAND_OVER, leading).await,
        Ok(Ok(Ending::Settled))
    );
    election.leave(is_settled).await;
    sleep_until(out_of_service).await;
    close_webhook.send(()).ok();
    timeout(TIME_TO_ANSWER, webhook).await.ok();
    Ok(())
}

struct Leader<'a> {
    config: kube::Config,
    settings: &'a Settings,
    metrics: Metrics,
    health: Health,
}

impl Leader<'_> {
    /// Returns once `stopping` is true.
    async fn whenever_elected(
        self,
        election: &Election,
        mut stopping: watch::Receiver<bool>,
    ) -> Result<Ending> {
        loop {
            let term = tokio::select! {
                term = election.won() => term,
                _ = stopping.wait_for(|stopping| *stopping) => return Ok(Ending::Settled),
            };
            let ending = tokio::select! {
                ending = self.lead(&term, stopping.clone()) => Some(ending?),
                () = term.ended() => None,
            };
            self.metrics.step_down();
            self.health.rest();
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    /// Each term starts from nothing, as a cache from before it could lack the last leader's writes.
    async fn lead(&self, term: &Term, stopping: watch::Receiver<bool>) -> Result<Ending> {
        let (settings, client) = (self.settings, term.client(self.config.clone())?);
        self.metrics.lead(term.clone());
        let mut chores = JoinSet::new();
        if settings.webhook.tls_cert.is_none() {
            chores.spawn(certificate::keep_issued(
                client.clone(),
                settings.own_pods.namespace.clone(),
                settings.webhook.tls_rotation,
            ));
        }
        let operator = Operator::start(client, settings, self.metrics.clone())?;
        tokio::select! {
            ending = operator.run(term, &self.health, stopping) => ending.context("the cache stopped"),
            Some(ended) = chores.join_next() => Err(anyhow!("certificates are no longer issued: {ended:?}")),
        }
    }
}
