//! The folder and the processes of one cluster, none of which outlive this process.

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, ffi::OsStr};

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

/// Leads the process group that every program of the cluster joins. Its input ends when this
/// process does, even by SIGKILL, which no handler or destructor of ours would see. The last line
/// that it read names a process outside the group that must go too.
const JANITOR: &str = r#"
while read -r line; do guest=$line; done
[ -z "$guest" ] || kill -s KILL "$guest"
rm -rf "$1"
kill -s KILL 0
"#;

pub(super) struct Sandbox {
    dir: PathBuf,
    group: Pid,
    /// `None` once closed.
    janitor: Mutex<Option<ChildStdin>>,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let dir = tempfile::Builder::new()
            .prefix("schoolbell-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a folder for the cluster. Check TMPDIR")?;
        fs::create_dir(dir.path().join("bin"))?;
        let mut janitor = std::process::Command::new("/bin/sh")
            .args(["-c", JANITOR, "schoolbell-janitor"])
            .arg(dir.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot run /bin/sh")?;
        Ok(Self {
            dir: dir.keep(),
            group: Pid::from_raw(janitor.id().cast_signed()),
            janitor: Mutex::new(janitor.stdin.take()),
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Makes programs known to [`Self::command`] by name.
    pub fn link(&self, programs: &[PathBuf]) -> Result<()> {
        for program in programs {
            let name = program.file_name().context("a program has no name")?;
            symlink(program, self.dir.join("bin").join(name))?;
        }
        Ok(())
    }

    /// A command that reaches this cluster, and none of the user's clusters, caches or Helm state.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if ["HELM_", "KUBERNETES_"]
                .iter()
                .any(|own| name.to_string_lossy().starts_with(own))
            {
                command.env_remove(name);
            }
        }
        let mut path = self.dir.join("bin").into_os_string();
        path.push(":");
        path.push(env::var_os("PATH").unwrap_or_default());
        let no_proxy = env::var("NO_PROXY").or_else(|_| env::var("no_proxy"));
        command
            .env("PATH", path)
            .env("CLUSTER_DIR", &self.dir)
            .env("KUBECONFIG", self.dir.join("admin.kubeconfig"))
            .env("KUBECACHEDIR", self.dir.join("kubectl-cache"))
            .env("KUBERC", "off")
            .env(
                "NO_PROXY",
                no_proxy.map_or("127.0.0.1".into(), |hosts| hosts + ",127.0.0.1"),
            );
        for home in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            command.env(home, self.dir.join("helm"));
        }
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Result<Child> {
        let janitor = self.janitor();
        ensure!(janitor.is_some(), "the cluster has stopped");
        command
            .process_group(self.group.as_raw())
            .spawn()
            .with_context(|| format!("cannot run {}", command.as_std().get_program().display()))
    }

    /// Runs a command to its end. If it fails, the error is what it said.
    pub async fn output(&self, command: &mut Command, input: &str) -> Result<String> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = self.spawn(command)?;
        let stdin = child.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program that stops reading says why on standard error.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
        };
        let ((), output) = tokio::join!(feed, child.wait_with_output());
        let output = output?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Starts a server, with its output added to `NAME.log`.
    pub fn serve(&self, name: &str, command: &mut Command) -> Result<Child> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.log(name))?;
        self.spawn(
            command
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log),
        )
    }

    /// Names the one process outside the group that must not outlive us, or none.
    pub fn set_guest(&self, pid: Option<u32>) {
        if let Some(janitor) = self.janitor().as_mut() {
            let _ = writeln!(
                janitor,
                "{}",
                pid.map(|pid| pid.to_string()).unwrap_or_default()
            );
        }
    }

    fn log(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.log"))
    }

    pub fn end_of_log(&self, name: &str) -> String {
        let log = fs::read(self.log(name)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        format!(
            "{name}.log ends:\n{}",
            lines[lines.len().saturating_sub(25)..].join("\n")
        )
    }

    /// Ends every process and waits for it. The logs of a failed test are kept.
    pub fn close(&self) {
        let Some(_input) = self.janitor().take() else {
            return;
        };
        let _ = killpg(self.group, Signal::SIGKILL);
        let members = Pid::from_raw(-self.group.as_raw());
        while matches!(waitpid(members, None), Ok(_) | Err(Errno::EINTR)) {}
        if std::thread::panicking() {
            let _ = fs::remove_dir_all(self.dir.join("etcd"));
            eprintln!(
                "{}\nAll logs are in {}",
                self.end_of_log("operator"),
                self.dir.display()
            );
        } else {
            let _ = fs::remove_dir_all(&self.dir);
        }
    }

    fn janitor(&self) -> MutexGuard<'_, Option<ChildStdin>> {
        self.janitor.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.close();
    }
}

/// A loopback TCP port that stays ours while its server is down.
pub(super) struct Port {
    pub number: u16,
    /// Other clusters pass over a number whose UDP twin is taken.
    _claim: UdpSocket,
}

impl Port {
    /// Looks below the range from which the kernel hands ports to clients.
    pub fn claim() -> Result<Self> {
        (21_000..32_000)
            .find_map(|number| {
                let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
                Some(Self {
                    number,
                    _claim: claim,
                })
            })
            .context("no port between 21000 and 32000 is free on 127.0.0.1")
    }
}
