//! The operator's flags, each with its environment variable.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{Args, Parser, ValueEnum};
use schoolbell_crds::owners::{KINDS, OwnerKind};

use crate::{
    calendars, dashboard,
    durations::{duration, period},
};

/// Has GPU seats ready when a class starts, and gives the GPUs back when it ends.
#[derive(Debug, Parser)]
#[command(version)]
pub struct Settings {
    #[command(flatten)]
    pub own_pods: OwnPods,

    /// Where the autoscaler reports an order that failed, which has the cloud's own error
    #[arg(long, env = "SCHOOLBELL_AUTOSCALER_NAMESPACE", value_name = "NAME")]
    pub autoscaler_namespace: Option<String>,

    /// The kinds beside Job that own batch pods, and that the operator has rights to
    #[arg(long, env = "SCHOOLBELL_OWNER_KINDS", value_name = "KIND", value_delimiter = ',', value_parser = owner_kind)]
    pub owner_kinds: Vec<&'static OwnerKind>,

    /// An image of HAMi, from which pods get the library that limits their GPU memory
    #[arg(
        long,
        env = "SCHOOLBELL_MEMORY_LIMIT_IMAGE",
        value_name = "IMAGE",
        default_value = "projecthami/hami:v2.9.0"
    )]
    pub memory_limit_image: String,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(
        long,
        env = "SCHOOLBELL_METRICS_ADDRESS",
        value_name = "ADDRESS",
        default_value = "0.0.0.0:8080"
    )]
    pub metrics_address: SocketAddr,

    /// How logs are written. `RUST_LOG` sets their level
    #[arg(long, env = "SCHOOLBELL_LOG_FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    /// A name that no other running replica has, such as its pod's. After a restart under the same
    /// name, the lease is taken back at once
    #[arg(long, env = "SCHOOLBELL_IDENTITY", value_name = "NAME")]
    pub identity: Option<String>,

    /// How long the others wait for a leader that has gone silent
    #[arg(long, env = "SCHOOLBELL_LEASE_DURATION", value_name = "DURATION", default_value = "15s", value_parser = period)]
    pub lease_duration: Duration,

    /// How long the webhook is still served after SIGTERM, while the pod leaves its Service
    #[arg(long, env = "SCHOOLBELL_SHUTDOWN_DELAY", value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub shutdown_delay: Duration,

    #[command(flatten)]
    pub webhook: Webhook,

    #[command(flatten)]
    pub calendars: calendars::Options,

    #[command(flatten)]
    pub dashboard: dashboard::Settings,
}

fn owner_kind(name: &str) -> Result<&'static OwnerKind, String> {
    let others = || KINDS.iter().filter(|it| *it != OwnerKind::JOB);
    let known = || others().map(|it| it.kind).collect::<Vec<_>>().join(", ");
    (others().find(|it| it.kind == name)).ok_or_else(|| format!("use any of {}", known()))
}

#[derive(Debug, Clone, Args)]
pub struct OwnPods {
    /// The namespace for placeholder pods, the lease and the webhook's certificate
    #[arg(
        long,
        env = "SCHOOLBELL_NAMESPACE",
        default_value = "schoolbell-system"
    )]
    pub namespace: String,

    /// An image with /schoolbell-hold in it, for placeholders and warmers
    #[arg(long, env = "SCHOOLBELL_IMAGE")]
    pub image: String,

    /// When nodes pull that image [default: by its tag, as Kubernetes does]
    #[arg(long, env = "SCHOOLBELL_IMAGE_PULL_POLICY", value_name = "POLICY", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub image_pull_policy: Option<String>,

    /// Secrets in --namespace with which placeholders pull that image
    #[arg(
        long,
        env = "SCHOOLBELL_IMAGE_PULL_SECRETS",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    pub image_pull_secrets: Vec<String>,

    /// The priority class of placeholders
    #[arg(long, env = "SCHOOLBELL_PRIORITY_CLASS", value_name = "NAME")]
    pub priority_class: Option<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Webhook")]
pub struct Webhook {
    /// Where to serve the webhook
    #[arg(
        long = "webhook-address",
        env = "SCHOOLBELL_WEBHOOK_ADDRESS",
        default_value = "0.0.0.0:8443"
    )]
    pub address: SocketAddr,

    /// Its certificate chain, as PEM, read again when it changes [default: the operator makes its own]
    #[arg(
        long,
        env = "SCHOOLBELL_TLS_CERT",
        value_name = "FILE",
        requires = "tls_key"
    )]
    pub tls_cert: Option<PathBuf>,

    /// Its private key, as PEM
    #[arg(
        long,
        env = "SCHOOLBELL_TLS_KEY",
        value_name = "FILE",
        requires = "tls_cert"
    )]
    pub tls_key: Option<PathBuf>,

    /// How long each of the operator's own certificates is served. Each is valid four times as long
    #[arg(long, env = "SCHOOLBELL_TLS_ROTATION", value_name = "DURATION", default_value = "90d", value_parser = period)]
    pub tls_rotation: Duration,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}
