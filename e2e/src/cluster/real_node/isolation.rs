//! Running a test again inside namespaces of its own, so that its kubelet cannot touch the host.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::cgroups::{self, Cgroups};
use super::command::run;
use super::network::{API_ADDRESS, BRIDGE, CNI_PLUGINS, NODE, NODE_ADDRESS};
use super::registry;
use crate::cluster::binaries::{self, BINARIES_VARIABLE};
use crate::cluster::programs::{self, PROGRAMS_VARIABLE};
use crate::cluster::sandbox::Sandbox;
use crate::cluster::tools::tool;
use crate::prerequisites::{is_on_path, leave_out};

/// Holds the outer process's namespaces, for the inner one to make sure that it has left them.
const OUTSIDE_VARIABLE: &str = "SCHOOLBELL_OUTSIDE";
const NAMESPACES: [&str; 5] = ["cgroup", "mnt", "net", "pid", "uts"];

/// The inner shell is process 1. It stays, to reap containerd's orphans, and all ends with it.
const ENTER: &str = r#"
program=$1 test=$2
shift 2
for group; do echo $$ > "$group/cgroup.procs" || exit; done
exec unshare --cgroup --ipc --mount --net --pid --uts --fork --kill-child --mount-proc \
  /bin/sh -c '"$@"; exit' init "$program" --exact "$test" --nocapture
"#;

/// What a kubelet wants of the kernel. These belong to no namespace, so it is shown copies.
const KERNEL_SETTINGS: [(&str, &str); 6] = [
    ("kernel/keys/root_maxbytes", "25000000"),
    ("kernel/keys/root_maxkeys", "1000000"),
    ("kernel/panic", "10"),
    ("kernel/panic_on_oops", "1"),
    ("vm/overcommit_memory", "1"),
    ("vm/panic_on_oom", "0"),
];

/// Proof of being inside.
pub struct Isolated(());

/// Outside, runs the calling test again inside and returns `None`, as it does if the test is left
/// out. Inside, prepares the machine.
pub async fn isolate() -> Result<Option<Isolated>> {
    if let Ok(outside) = env::var(OUTSIDE_VARIABLE) {
        let outside: Vec<_> = outside.split(' ').collect();
        let inside = namespaces()?;
        ensure!(
            outside.len() == inside.len() && inside.iter().all(|it| !outside.contains(&&**it)),
            "these are the host's namespaces. Unset {OUTSIDE_VARIABLE}"
        );
        furnish()?;
        return Ok(Some(Isolated(())));
    }
    match obstacle() {
        Some(why) => leave_out("the test on a real kubelet", &why)?,
        None => run_inside().await?,
    }
    Ok(None)
}

fn obstacle() -> Option<String> {
    if !nix::unistd::geteuid().is_root() {
        return Some("it needs root".into());
    }
    let programs = ["containerd", "ctr", "runc", "ip", "unshare", "strip"];
    if !programs.into_iter().all(is_on_path) || !Path::new(CNI_PLUGINS).is_dir() {
        let packages = "binutils containerd containernetworking-plugins iproute2 runc util-linux";
        return Some(format!("it needs the Debian packages {packages}"));
    }
    if let Err(error) = run("unshare --cgroup --mount --net true") {
        return Some(format!("root cannot make namespaces here ({error})"));
    }
    (!cgroups::is_version_1()).then(|| "it needs version 1 of control groups".into())
}

fn namespaces() -> Result<Vec<String>> {
    let identity = |kind| {
        Ok(fs::read_link(format!("/proc/self/ns/{kind}"))?
            .display()
            .to_string())
    };
    NAMESPACES.into_iter().map(identity).collect()
}

/// There is no network inside, so all is fetched and built first.
async fn run_inside() -> Result<()> {
    crate::choose_tls_provider();
    let sandbox = Sandbox::new()?;
    let programs = sandbox.dir().join("bin");
    sandbox.link(&programs::fetch().await?)?;
    sandbox.link(&[tool("kubelet").await?, tool("crane").await?])?;
    sandbox.link(&binaries::build(&sandbox, !cfg!(debug_assertions)).await?)?;
    registry::build_static_hold(&sandbox, &programs).await?;

    let cgroups = Cgroups::create()?;
    let thread = std::thread::current();
    let mut enter = tokio::process::Command::new("/bin/sh");
    enter
        .args(["-c", ENTER, "enter"])
        .arg(env::current_exe()?)
        .arg(thread.name().context("the test's thread has no name")?)
        .args(&cgroups.groups)
        .env(OUTSIDE_VARIABLE, namespaces()?.join(" "))
        .env(PROGRAMS_VARIABLE, &programs)
        .env(BINARIES_VARIABLE, &programs)
        // If we are killed, no janitor inside lives to remove its folder.
        .env("TMPDIR", sandbox.dir())
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    for proxy in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        enter.env_remove(proxy).env_remove(proxy.to_lowercase());
    }
    let inside = sandbox.spawn(&mut enter)?.wait_with_output().await?;
    cgroups.remove()?;
    let verdict = String::from_utf8_lossy(&inside.stdout);
    // A name that matched no test would pass too.
    let passed = inside.status.success() && verdict.contains("ok. 1 passed");
    // A panic keeps the folder, with the logs.
    assert!(passed, "the test failed inside its namespaces:{verdict}");
    Ok(())
}

fn furnish() -> Result<()> {
    // Until /run is covered, mount would keep its own records in the host's.
    run("mount --no-mtab --make-rprivate /")?;
    for folder in ["/run", "/var/lib", "/var/log"] {
        run(&format!("mount --no-mtab -t tmpfs none {folder}"))?;
    }
    for (index, (setting, value)) in KERNEL_SETTINGS.into_iter().enumerate() {
        let copy = format!("/run/kernel-setting-{index}");
        fs::write(&copy, value)?;
        run(&format!("mount --bind {copy} /proc/sys/{setting}"))?;
    }
    cgroups::show_only_ours()?;
    // Shared among the containers only: the link to the host's mounts was cut above.
    run("mount --make-rshared /")?;

    fs::write("/proc/sys/kernel/hostname", NODE)?;
    run("ip link set lo up")?;
    // In place of kube-proxy, the API server listens at its Service's own address.
    run(&format!("ip address add {API_ADDRESS}/32 dev lo"))?;
    // With no address of its own, a bridge would take another whenever a pod came or went.
    run(&format!(
        "ip link add {BRIDGE} address 02:00:00:00:00:01 up type bridge"
    ))?;
    run(&format!("ip address add {NODE_ADDRESS}/24 dev {BRIDGE}"))
}
