//! Making images from files, and pushing them to the node's registry.

use std::path::Path;

use anyhow::{Context, Result};

use crate::cluster::checkout;
use crate::cluster::sandbox::Sandbox;

pub const REGISTRY: &str = "127.0.0.1:5000";

/// Cargo links what it builds for tests dynamically, and a warmer's program must be static. It is
/// one small file with no dependencies.
pub(super) async fn build_static_hold(sandbox: &Sandbox, into: &Path) -> Result<()> {
    let mut rustc = sandbox.command(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    rustc
        .args(["--edition=2024", "-Ctarget-feature=+crt-static", "-o"])
        .arg(into.join("schoolbell-hold"))
        .arg(checkout().join("operator/hold/src/main.rs"));
    let built = sandbox.output(&mut rustc, "").await;
    built.map(drop).context("cannot build schoolbell-hold")
}

/// Pushes the files under `root` as an image of one layer that runs `entrypoint` as nobody special.
pub(super) async fn push(
    sandbox: &Sandbox,
    root: &Path,
    name: &str,
    entrypoint: &str,
) -> Result<String> {
    let image = format!("{REGISTRY}/{name}");
    let layer = tempfile::NamedTempFile::new_in("/run")?;
    let mut archive = tar::Builder::new(layer.as_file());
    archive.append_dir_all(".", root)?;
    archive.finish()?;

    let mut append = sandbox.command("crane");
    append.args(["append", "--oci-empty-base", "--new_tag", &image]);
    sandbox
        .output(append.arg("--new_layer").arg(layer.path()), "")
        .await?;
    let mut configure = sandbox.command("crane");
    configure
        .args(["mutate", &image, "--set-platform", "linux/amd64"])
        .args(["--user", "65532:65532", "--entrypoint", entrypoint]);
    sandbox.output(&mut configure, "").await?;
    Ok(image)
}
