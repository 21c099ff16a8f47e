//! What the agent sees on this machine, for a first check on real hardware. Changes nothing.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::fs;
use std::path::PathBuf;

use schoolbell_crds::names::LIMITER_LIBRARY;

use crate::cgroup::Owner;
use crate::driver::{Card, Driver, DriverError, Mig, Process, Survey};

/// One look at the GPUs. Its `Display` is the report.
pub struct Inspection {
    survey: Survey,
    busy: Option<BTreeSet<u32>>,
    proc: PathBuf,
}

impl Inspection {
    pub fn of(driver: &mut impl Driver, proc: PathBuf) -> Result<Self, DriverError> {
        Ok(Self {
            survey: driver.survey()?,
            busy: driver.busy_processes()?,
            proc,
        })
    }

    fn process(&self, process: &Process) -> String {
        let memory =
            (process.memory_mib).map_or("memory unknown".to_owned(), |mib| format!("{mib} MiB"));
        let activity = match &self.busy {
            Some(busy) if !process.mps_client && busy.contains(&process.pid) => "busy",
            Some(_) if !process.mps_client => "idle",
            _ => "activity unknown",
        };
        let owner = match Owner::of(process) {
            _ if process.is_mps_server() => "the MPS server".to_owned(),
            Owner::Pod { uid } => format!("pod {uid}"),
            Owner::Host => "not in a pod".to_owned(),
            Owner::Unknown => "owner unknown".to_owned(),
        };
        let (pid, command) = (process.pid, process.command.as_deref().unwrap_or("?"));
        let limit = self
            .limit(pid)
            .map(|it| format!(", {it}"))
            .unwrap_or_default();
        format!("process {pid} ({command}): {memory}, {activity}, {owner}{limit}")
    }

    /// What holds the process to a memory limit, if its pod was given the library.
    fn limit(&self, pid: u32) -> Option<String> {
        let read = |file| {
            let bytes = fs::read(self.proc.join(pid.to_string()).join(file)).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        // Anyone may read a process's mounts. Only its own user and root may read the rest.
        read("mountinfo").filter(|it| it.contains("/schoolbell-limiter"))?;
        let Some((maps, variables)) = read("maps").zip(read("environ")) else {
            return Some("limit unknown (run this as root)".into());
        };
        let limit = (variables.split('\0'))
            .find_map(|it| {
                it.strip_prefix("CUDA_DEVICE_MEMORY_LIMIT=")?
                    .strip_suffix('m')
            })
            .and_then(|it| it.parse::<u64>().ok());
        Some(match (limit, maps.contains(LIMITER_LIBRARY)) {
            (Some(mib), true) => format!("limited to {mib} MiB"),
            (Some(_), false) => "NOT limited, as it has not loaded the library".into(),
            (None, true) => "NOT limited, as it has lost CUDA_DEVICE_MEMORY_LIMIT".into(),
            (None, false) => "no limit".into(),
        })
    }
}

impl Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "NVIDIA driver {}", self.survey.driver_version)?;
        for (gpu, card) in (0..).zip(&self.survey.cards) {
            let (used, total) = (card.used_memory_mib, card.memory_mib);
            let (major, minor) = card.compute_capability;
            let mode = if card.exclusive_process {
                "exclusive process, as under MPS"
            } else {
                "default"
            };
            writeln!(
                f,
                "\nGPU {gpu}: {}, {used} of {total} MiB in use",
                card.model
            )?;
            writeln!(
                f,
                "  compute capability {major}.{minor}, compute mode {mode}"
            )?;
            writeln!(f, "  MIG: {}", mig(card))?;
            for process in self
                .survey
                .processes
                .iter()
                .filter(|process| process.gpu == gpu)
            {
                writeln!(f, "  {}", self.process(process))?;
            }
        }
        match &self.survey.blind_spot {
            Some(why) => writeln!(f, "\nPods would not be metered: {why}."),
            None => Ok(()),
        }
    }
}

fn mig(card: &Card) -> String {
    match &card.mig {
        Mig::Unsupported => "not supported".to_owned(),
        Mig::Off => "off".to_owned(),
        Mig::On(slices) if slices.is_empty() => "on, with no slices".to_owned(),
        Mig::On(slices) => (slices.chunk_by(PartialEq::eq))
            .map(|run| {
                format!(
                    "{} x {} ({} MiB)",
                    run.len(),
                    run[0].profile,
                    run[0].memory_mib
                )
            })
            .collect::<Vec<_>>()
            .join(", "),
    }
}
