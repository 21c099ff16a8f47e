//! The Schoolbell operator. Every replica serves the webhook, and the leader tends every pool.
//!
//! ```text
//! watches -> cache -> observe -> planner -> apply -> report
//!              ^                              |         |
//!              +------ each write's reply ----+---------+
//! ```

mod api;
mod apply;
mod cache;
mod calendars;
mod clock;
mod dashboard;
mod durations;
mod election;
mod events;
mod health;
mod ledger;
mod metrics;
mod observe;
mod pass;
mod pricing;
mod reconcile;
mod replica;
mod report;
mod sessions;
mod settings;
#[cfg(test)]
mod tests;
mod webhook;

use std::io::IsTerminal;

use anyhow::Context;
use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::settings::{LogFormat, Settings};

/// The system's allocator took over a quarter of a large campus's processor time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// The loop has the main thread to itself, so a long planning pass never delays the webhook or the lease.
#[tokio::main(worker_threads = 2)]
async fn main() -> anyhow::Result<()> {
    let settings = Settings::parse();
    start_logging(settings.log_format)?;
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    let provider = rustls::crypto::ring::default_provider();
    provider
        .install_default()
        .ok()
        .context("a TLS provider is already installed")?;

    let mut config = kube::Config::infer()
        .await
        .context("found neither a kubeconfig nor a service account")?;
    // The client would retry an eviction that a disruption budget refuses for minutes on end.
    config.default_retry = false;
    Box::pin(replica::run(config, settings)).await
}

fn start_logging(format: LogFormat) -> anyhow::Result<()> {
    let mut filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    for directive in calendars::SILENCED {
        filter = filter.add_directive(directive.parse()?);
    }
    // It would log as an error each client that hangs up during the handshake.
    filter = filter.add_directive("tls_listener=off".parse()?);
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}
