//! Pinned releases of JupyterHub, installed with pip into the user's cache.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};
use tokio::process::Command;
use tokio::task::spawn_blocking;

use crate::cluster::programs::{cache, lock};
use crate::cluster::{checkout, hex};

/// Fails without what `venv` needs, which Debian packages apart.
const PROBE: &str = "import ensurepip, sys; assert sys.version_info >= (3, 11); print(sys.version, sys.base_prefix)";

/// A Python that can install and run the hubs.
pub struct Python {
    identity: String,
}

/// A virtual environment with JupyterHub, KubeSpawner and the LTI authenticators.
pub struct Release {
    pub(super) python: PathBuf,
}

impl Python {
    /// The `python3` on `PATH`, if it will do.
    pub async fn find() -> Option<Self> {
        let identity = run(Command::new("python3").args(["-c", PROBE])).await;
        identity.ok().map(|identity| Self { identity })
    }

    /// Installs that version of JupyterHub, unless the cache has it.
    pub async fn install(&self, version: &str) -> Result<Release> {
        let pins = checkout().join("e2e/hub/constraints.txt");
        let recipe = fs::read_to_string(&pins)? + &self.identity;
        let key = hex(&digest(&SHA256, recipe.as_bytes()).as_ref()[..6]);
        let folder = cache()?.join(format!("jupyterhub-{version}-{key}"));
        // An environment cannot be moved into place, so this marks one that is whole.
        let mark = folder.join("installed");
        let lock_path = folder.join("lock");
        let _lock = spawn_blocking(move || lock(&lock_path)).await??;
        let python = folder.join("venv/bin/python");
        // It links to the `python3` that made it, which may have gone with an earlier checkout.
        if !(mark.exists() && python.exists()) {
            fs::remove_file(&mark).ok();
            let installed = install(&folder.join("venv"), version, &pins).await;
            installed.with_context(|| format!("cannot install JupyterHub {version} with pip"))?;
            fs::write(mark, "")?;
        }
        Ok(Release { python })
    }
}

async fn install(venv: &Path, version: &str, pins: &Path) -> Result<()> {
    run(Command::new("python3")
        .args(["-m", "venv", "--clear"])
        .arg(venv))
    .await?;
    run(Command::new(venv.join("bin/python"))
        .args(["-m", "pip", "install", "--no-compile", "--constraint"])
        .arg(pins)
        .args([&format!("jupyterhub=={version}"), "jupyterhub-kubespawner"])
        .arg("jupyterhub-ltiauthenticator"))
    .await
    .map(drop)
}

async fn run(command: &mut Command) -> Result<String> {
    let output = command.kill_on_drop(true).output().await?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", errors.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
