//! `schoolbell-node-agent`: cuts and meters the GPUs of the node that it runs on.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Parser, Subcommand};
use schoolbell_node_agent::inspect::Inspection;
use schoolbell_node_agent::metrics::Metrics;
use schoolbell_node_agent::nvml::NvmlDriver;
use schoolbell_node_agent::{Agent, Config, IgnoredXids, Timings};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// Cuts and meters the GPUs of one node, as Schoolbell's operator asks.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// NVIDIA's management library
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        default_value = "libnvidia-ml.so.1"
    )]
    nvml_library: PathBuf,
    /// Where the host's processes are listed
    #[arg(long, global = true, value_name = "DIR", default_value = "/proc")]
    proc: PathBuf,
    /// How logs are written. `RUST_LOG` sets their level
    #[arg(long, global = true, env = "SCHOOLBELL_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    log_format: String,
}

#[derive(Subcommand)]
enum Command {
    /// Tend this node until stopped
    Run(Run),
    /// Print what the agent sees on this machine, and change nothing
    Inspect,
}

#[derive(Args)]
struct Run {
    /// The name of this machine's Node
    #[arg(long, env = "NODE_NAME", value_name = "NAME")]
    node: String,
    /// The namespace of NVIDIA's device plugin
    #[arg(long, value_name = "NAMESPACE", default_value = "gpu-operator")]
    plugin_namespace: String,
    /// The ConfigMap that the device plugin takes its configurations from
    #[arg(long, value_name = "NAME", default_value = "schoolbell-device-plugin")]
    plugin_config_map: String,
    /// The XIDs that are no hardware fault, separated by commas. An empty list overlooks none
    #[arg(
        long,
        env = "SCHOOLBELL_IGNORED_XIDS",
        value_name = "LIST",
        default_value_t
    )]
    ignored_xids: IgnoredXids,
    /// Where to serve /metrics and /healthz
    #[arg(long, value_name = "ADDRESS", default_value = "0.0.0.0:9410")]
    metrics_address: SocketAddr,
    /// Label each pod's metrics with its name, which may hold a student's
    #[arg(long, env = "SCHOOLBELL_METRICS_POD_NAMES")]
    metrics_pod_names: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| "info".into()))
        .with_writer(io::stderr);
    if cli.log_format == "json" {
        logs.json().flatten_event(true).init();
    } else {
        logs.with_ansi(io::stderr().is_terminal()).init();
    }
    let driver = NvmlDriver::new(cli.nvml_library, cli.proc.clone());
    let outcome = match cli.command {
        Command::Run(options) => run(driver, options),
        Command::Inspect => inspect(driver, cli.proc),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn inspect(mut driver: NvmlDriver, proc: PathBuf) -> anyhow::Result<()> {
    let inspection = Inspection::of(&mut driver, proc)?;
    match write!(io::stdout(), "{inspection}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("could not print the report"),
    }
}

fn run(driver: NvmlDriver, options: Run) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(serve(driver, options));
    // A call to a sick GPU may never come back, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn serve(driver: NvmlDriver, options: Run) -> anyhow::Result<()> {
    let client = (kube::Client::try_default().await)
        .context("could not find a cluster; outside a pod, set KUBECONFIG")?;
    let address = options.metrics_address;
    let listener = (TcpListener::bind(address).await).with_context(|| {
        format!("could not listen on {address}; choose another --metrics-address")
    })?;
    tracing::info!(node = options.node, ignored_xids = %options.ignored_xids, address = %listener.local_addr()?, "started");

    let config = Config {
        node: options.node,
        plugin_namespace: options.plugin_namespace,
        plugin_config_map: options.plugin_config_map,
        ignored_xids: options.ignored_xids,
        timings: Timings::default(),
    };
    let metrics = Metrics::new(options.metrics_pod_names);
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        end = Agent::run(client, driver, config, metrics.clone()) => Err(end.into()),
        served = axum::serve(listener, metrics.router()) => served.context("could not serve metrics"),
        _ = terminate.recv() => Ok(()),
        _ = tokio::signal::ctrl_c() => Ok(()),
    }
}
