//! A real Kubernetes control plane on loopback, with Schoolbell installed and a cloud beneath it.

pub(crate) mod access;
mod binaries;
mod browser;
mod control_plane;
pub mod hub;
mod install;
mod names;
mod operator;
mod options;
mod programs;
pub mod proxy;
pub mod real_node;
mod sandbox;
mod service;
pub mod tools;

use std::ffi::OsStr;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use kube::Client;
use nix::sys::signal::Signal;
use tokio::process::{Child, Command};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};
use tokio::task::JoinSet;

use self::access::Access;
pub use self::binaries::checkout;
pub use self::browser::Browser;
use self::control_plane::ControlPlane;
pub use self::control_plane::Write;
pub use self::names::{IMAGE, NAMESPACE};
pub use self::operator::Operator;
use self::operator::Ports;
pub use self::options::Options;
pub(crate) use self::programs::hex;
use self::proxy::Proxy;
use self::sandbox::{Port, Sandbox};
use self::service::Service;
use crate::cloud::Cloud;

/// More clusters than this at once would starve each other, and the tests on them would flake.
static ROOM: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(
        std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(4),
    )
});

/// A running cluster. Dropping it ends all of it.
pub struct Cluster {
    // Dropped in this order, so that nothing reports the loss of the API server.
    cloud: Cloud,
    operators: Vec<Operator>,
    /// A lone replica needs none.
    service: Option<Service>,
    _proxies: JoinSet<()>,
    control_plane: Mutex<ControlPlane>,
    sandbox: Arc<Sandbox>,
    access: Access,
    admin: Client,
    _port: Port,
    _room: Option<SemaphorePermit<'static>>,
}

impl Cluster {
    /// Fetches and builds what is missing, and returns once the webhook and the policy act.
    pub async fn start(mut options: Options) -> Result<Self> {
        crate::choose_tls_provider();
        crate::log_to_stderr();
        let room = if options.patient {
            None
        } else {
            Some(ROOM.acquire().await?)
        };
        let sandbox = Arc::new(Sandbox::new()?);
        sandbox.link(&programs::fetch().await?)?;
        let release = options.release || !cfg!(debug_assertions);
        sandbox.link(&binaries::build(&sandbox, release).await?)?;

        let port = Port::claim()?;
        let replicas = (0..=options.standbys).map(|_| Ports::claim());
        let replicas = replicas.collect::<Result<Vec<_>>>()?;
        let service = match options.standbys {
            0 => None,
            _ => Some(Service::open(replicas.clone()).await?),
        };
        let webhook_port = service.as_ref().map_or(&replicas[0].webhook, |it| &it.port);
        let access = Access::create(sandbox.dir(), port.number)?;
        access.write_kubeconfig(
            &sandbox.dir().join("admin.kubeconfig"),
            &access.token("admin"),
        )?;
        let admin = access.client(access.token("admin"))?;
        let mut control_plane = ControlPlane::start(&sandbox, port.number, &admin).await?;
        install::chart(&sandbox, &access, &admin, webhook_port.number, &options).await?;
        control_plane.start_controllers(&sandbox, &access)?;
        let mut proxies = JoinSet::new();
        if let Some(rule) = &options.proxy {
            for name in (0..=options.standbys).map(Operator::name_of) {
                Proxy::interpose(sandbox.dir(), &name, &access, rule.clone(), &mut proxies).await?;
            }
        }

        options
            .operator_env
            .splice(..0, install::environment(&admin).await?);
        let operators: Vec<_> = (replicas.into_iter().enumerate())
            .map(|(index, ports)| Operator::supervise(sandbox.clone(), index, ports, &options))
            .collect();
        let cloud = Cloud::start(access.clone(), options.cloud.clone())?;
        let ready = async {
            for operator in &operators {
                operator.start().await?;
            }
            install::await_admission(&access, &admin).await?;
            for &(group, count) in &options.cloud.fixed {
                cloud.add_nodes(group, count).await?;
            }
            Ok(())
        };
        control_plane.unless_one_dies(&sandbox, ready).await?;
        Ok(Self {
            cloud,
            operators,
            service,
            _proxies: proxies,
            control_plane: Mutex::new(control_plane),
            sandbox,
            access,
            admin,
            _port: port,
            _room: room,
        })
    }

    /// A client with every right.
    pub fn client(&self) -> Client {
        self.admin.clone()
    }

    /// Like [`Self::client`], with connections of its own.
    pub fn new_client(&self) -> Result<Client> {
        self.access.client(self.access.token("admin"))
    }

    /// A client with only the rights that RBAC gives this user.
    pub fn client_as(&self, user: &str) -> Result<Client> {
        self.access.client_as(user)
    }

    pub fn cloud(&self) -> &Cloud {
        &self.cloud
    }

    /// The first replica, which is the only one unless there are standbys.
    pub fn operator(&self) -> &Operator {
        &self.operators[0]
    }

    pub fn operators(&self) -> &[Operator] {
        &self.operators
    }

    /// Makes the API server connect to the webhook anew, and reach this replica while it is ready.
    pub async fn route_webhook_to(&self, replica: &Operator) -> Result<()> {
        let index = (self.operators.iter()).position(|it| it.name() == replica.name());
        let service = self.service.as_ref().context("there are no standbys")?;
        service.prefer(index.context("no such replica")?).await
    }

    /// Holds the logs, `admin.kubeconfig`, `operator.pid` and the programs in `bin`.
    pub fn dir(&self) -> &Path {
        self.sandbox.dir()
    }

    /// A command that finds this cluster, kubectl, Helm and the plugin in its environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sandbox.command(program)
    }

    /// Runs a user's command on our terminal. It is killed if this process ends before
    /// [`Self::guest_has_left`].
    pub fn spawn_guest(&self, command: &mut Command) -> std::io::Result<Child> {
        command
            .spawn()
            .inspect(|guest| self.sandbox.set_guest(guest.id()))
    }

    pub fn guest_has_left(&self) {
        self.sandbox.set_guest(None);
    }

    /// Starts a program with the rights of `node`'s agent. Its log is `NODE.log`.
    pub(crate) async fn serve_as_agent(&self, node: &str, command: &mut Command) -> Result<Child> {
        let token =
            access::service_account_token(&self.admin, "schoolbell-node-agent", Some(node)).await?;
        let kubeconfig = self.dir().join(format!("{node}.kubeconfig"));
        self.access.write_kubeconfig(&kubeconfig, &token)?;
        self.sandbox
            .serve(node, command.env("KUBECONFIG", kubeconfig))
    }

    /// The output of kubectl. If it fails, the error is what it said.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.sandbox
            .output(self.command("kubectl").args(args), "")
            .await
    }

    /// Pipes YAML to `kubectl apply`.
    pub async fn apply(&self, yaml: &str) -> Result<String> {
        self.sandbox
            .output(self.command("kubectl").args(["apply", "-f", "-"]), yaml)
            .await
    }

    /// Freezes or thaws kube-scheduler, to hold pods between admission and binding.
    pub fn pause_scheduler(&self, paused: bool) -> Result<()> {
        self.control_plane.try_lock()?.signal_scheduler(if paused {
            Signal::SIGSTOP
        } else {
            Signal::SIGCONT
        })
    }

    /// Kills the API server with SIGKILL, and waits for the next one.
    pub async fn restart_api_server(&self) -> Result<()> {
        let mut plane = self.control_plane.lock().await;
        plane.restart_api_server(&self.sandbox, &self.admin).await
    }

    /// Every write that the operator and the agents have attempted.
    pub fn writes(&self) -> Result<Vec<Write>> {
        control_plane::writes(&self.sandbox)
    }

    /// Returns only if a part of the control plane exits.
    pub async fn failure(&mut self) -> anyhow::Error {
        let never = std::future::pending::<Result<std::convert::Infallible>>();
        let Err(error) = self
            .control_plane
            .get_mut()
            .unless_one_dies(&self.sandbox, never)
            .await;
        error
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.cloud.shut_down();
        self.sandbox.close();
    }
}
