//! A cluster of one real node: a kubelet, containerd and a registry beside the control plane.
//!
//! Containers really run here, and nothing is installed until a test does it. Only the GPU is
//! emulated, by a stand-in for NVIDIA's device plugin and by the NVML library built for tests.

mod cgroups;
mod command;
mod isolation;
mod network;
mod registry;
mod runtime;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::Mutex;

pub use self::isolation::{Isolated, isolate};
pub use self::network::NODE;
use self::network::{API_ADDRESS, NODE_ADDRESS};
use self::registry::REGISTRY;
use super::access::Access;
use super::binaries::BINARIES_VARIABLE;
use super::checkout;
use super::control_plane::ControlPlane;
use super::sandbox::Sandbox;
use crate::nvidia::kubelet_plugin;
use crate::real_agent::fake_nvml::FakeMachine;
use crate::wait;

pub struct RealNode {
    servers: Mutex<ControlPlane>,
    sandbox: Sandbox,
    admin: Client,
    _gpu: FakeMachine,
}

impl RealNode {
    /// Returns once the node is `Ready`.
    pub async fn start(_: Isolated) -> Result<Self> {
        crate::choose_tls_provider();
        let sandbox = Sandbox::new()?;
        let programs = fs::read_dir(std::env::var(BINARIES_VARIABLE)?)?;
        let programs: Vec<_> = programs.flatten().map(|it| it.path()).collect();
        sandbox.link(&programs)?;
        let access = Access::create_for(sandbox.dir(), 443, &["127.0.0.1", API_ADDRESS])?;
        let token = access.token("admin");
        access.write_kubeconfig(&sandbox.dir().join("admin.kubeconfig"), &token)?;
        let admin = access.client(token)?;

        // With no kube-proxy, a webhook is called at one of its Service's endpoints.
        let reachable = format!(
            "--bind-address=0.0.0.0 --advertise-address={NODE_ADDRESS} \
             --kubelet-preferred-address-types=InternalIP"
        );
        let mut servers = ControlPlane::start_with(&sandbox, 443, &admin, &reachable).await?;
        servers.start_controllers(&sandbox, &access)?;
        let gpu = FakeMachine::with("GPUS=1");
        start_node(&sandbox, &mut servers, &gpu).await?;

        let nodes = Api::<Node>::all(admin.clone());
        let ready = wait::until("the node", async || {
            let status = nodes.get(NODE).await?.status.unwrap_or_default();
            let conditions = status.conditions.unwrap_or_default();
            let is_ready = (conditions.iter()).any(|it| it.type_ == "Ready" && it.status == "True");
            ensure!(is_ready, "{conditions:?}");
            Ok(())
        });
        servers.unless_one_dies(&sandbox, ready).await?;
        let node = Self {
            servers: Mutex::new(servers),
            sandbox,
            admin,
            _gpu: gpu,
        };
        let runtime_class = json!({
            "apiVersion": "node.k8s.io/v1",
            "kind": "RuntimeClass",
            "metadata": {"name": "nvidia"},
            "handler": "nvidia",
        });
        node.apply(&runtime_class.to_string()).await?;
        Ok(node)
    }

    /// Runs `story` beside the device plugin. An error comes with the state of the cluster.
    pub async fn tell(&self, story: impl Future<Output = Result<()>>) -> Result<()> {
        let with_plugin = async {
            tokio::select! {
                ending = story => ending,
                Err(error) = kubelet_plugin::run(self.client(), NODE) => {
                    Err(error.context("the device plugin stopped"))
                }
            }
        };
        let mut servers = self.servers.lock().await;
        let Err(error) = servers.unless_one_dies(&self.sandbox, with_plugin).await else {
            return Ok(());
        };
        let state = "kubectl get events,pods,nodes,gpunodes,courseschedules -A";
        let state = self.run(state).await.unwrap_or_else(|it| it.to_string());
        bail!("{state}\n{error:#}")
    }

    pub fn client(&self) -> Client {
        self.admin.clone()
    }

    /// The output of kubectl, Helm, crane or the plugin. `line` is split at white space.
    pub async fn run(&self, line: &str) -> Result<String> {
        self.pipe("", line).await
    }

    pub async fn apply(&self, manifests: &str) -> Result<String> {
        self.pipe(manifests, "kubectl apply -f -").await
    }

    /// Starts a command line that runs until the result is dropped.
    pub fn keep_running(&self, line: &str) -> Result<tokio::process::Child> {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap_or_default();
        let mut command = self.sandbox.command(program);
        self.sandbox
            .serve(program, command.args(words).kill_on_drop(true))
    }

    async fn pipe(&self, input: &str, line: &str) -> Result<String> {
        let mut words = line.split_whitespace();
        let mut command = self.sandbox.command(words.next().unwrap_or_default());
        command.args(words).current_dir(checkout());
        (self.sandbox.output(&mut command, input).await).with_context(|| line.to_owned())
    }

    /// Pushes the files under `root` as an image, and returns its full name.
    pub async fn push(&self, root: &Path, name: &str, entrypoint: &str) -> Result<String> {
        registry::push(&self.sandbox, root, name, entrypoint).await
    }

    /// Pushes the binaries that cargo built, laid out by the Dockerfile's own script.
    pub async fn push_schoolbell(&self, name: &str) -> Result<String> {
        let root = tempfile::tempdir_in("/run")?;
        let mut lay_out = (self.sandbox).command(checkout().join("packaging/lay-out-image.sh"));
        lay_out.arg(self.sandbox.dir().join("bin")).arg(root.path());
        self.sandbox.output(&mut lay_out, "").await?;
        self.push(root.path(), name, "/schoolbell-operator").await
    }
}

async fn start_node(
    sandbox: &Sandbox,
    servers: &mut ControlPlane,
    gpu: &FakeMachine,
) -> Result<()> {
    let blobs = "/var/lib/registry";
    fs::create_dir(blobs)?;
    let serve = format!("registry serve --address={REGISTRY} --disk={blobs}");
    servers.serve(sandbox, "crane", &serve)?;
    let listening = async || Ok(tokio::net::TcpStream::connect(REGISTRY).await?);
    wait::until("the registry", listening).await?;

    // Each pod needs a container that only waits.
    let root = tempfile::tempdir_in("/run")?;
    let hold = sandbox.dir().join("bin/schoolbell-hold");
    fs::copy(hold, root.path().join("pause"))?;
    let pause =
        registry::push(sandbox, root.path(), "pause:1", "/pause,--until,9999999999").await?;

    runtime::configure_containerd(sandbox, &pause, &gpu.library()).await?;
    servers.serve(sandbox, "containerd", "--config=containerd.toml")?;
    let listening = wait::until("containerd", async || Ok(fs::metadata(runtime::SOCKET)?));
    servers.unless_one_dies(sandbox, listening).await?;

    runtime::configure_kubelet(sandbox.dir())?;
    let flags = "--config=kubelet.json --kubeconfig=admin.kubeconfig";
    servers.serve(
        sandbox,
        "kubelet",
        &format!("{flags} --node-ip={NODE_ADDRESS}"),
    )
}
