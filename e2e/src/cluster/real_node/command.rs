//! Running one of the host's tools, outside any sandbox.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(super) fn run(line: &str) -> Result<()> {
    let mut words = line.split(' ');
    let output = (Command::new(words.next().unwrap_or_default()).args(words)).output();
    let output = output.with_context(|| format!("cannot run {line}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{line}: {}", complaint.trim());
    Ok(())
}
