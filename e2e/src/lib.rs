//! The local cluster that Schoolbell is tested and shown on.
//!
//! [`Cluster`] is a real control plane with the real operator. Beneath it, [`cloud`] emulates the
//! autoscaler and the kubelets, and [`nvidia`] the GPUs and NVIDIA's software. [`campus`] puts
//! pools, courses and students on it.

pub mod campus;
pub mod checks;
pub mod cloud;
pub mod cluster;
pub mod feed;
pub mod footprint;
pub mod manual;
pub mod monitoring;
pub mod nvidia;
pub mod prerequisites;
pub mod progress;
pub mod real_agent;
pub mod report;
pub mod wait;

pub use cluster::{Cluster, Options};

#[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
fn choose_tls_provider() {
    // An error means that an earlier cluster has chosen it.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Shows the errors of the emulated cloud. `RUST_LOG` is left to the operator.
fn log_to_stderr() {
    let filter = tracing_subscriber::EnvFilter::try_from_env("SCHOOLBELL_CLOUD_LOG");
    let filter = filter.unwrap_or_else(|_| "schoolbell_e2e=error".into());
    // An error means that an earlier cluster has done it.
    let _ = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .try_init();
}
