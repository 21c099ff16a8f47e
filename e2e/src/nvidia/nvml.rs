//! The driver through which the agent sees an emulated machine.

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard};

use schoolbell_node_agent::driver::{self, Driver, DriverError, Slice, Survey, Xid};

use super::card::Layout;
use super::hardware::{Machine, Mig, State};
use super::mishap::Mishap;

/// NVML, as one container has it.
pub struct Nvml {
    machine: Arc<Machine>,
    /// The runtime mounts the library of the driver that is loaded when the container is made.
    library: Option<u32>,
}

impl Nvml {
    pub fn new(machine: &Arc<Machine>) -> Self {
        Self {
            machine: machine.clone(),
            library: machine.state().driver,
        }
    }

    fn open(&self) -> Result<MutexGuard<'_, State>, DriverError> {
        let mut state = self.machine.state();
        match self.library.zip(state.driver) {
            None => Err(DriverError::Absent("it is not loaded".to_owned())),
            Some((library, module)) if library != module => Err(DriverError::Mismatch),
            Some(_) => {
                state.nvml_session.get_or_insert_default();
                Ok(state)
            }
        }
    }
}

impl Driver for Nvml {
    fn survey(&mut self) -> Result<Survey, DriverError> {
        let state = self.open()?;
        if state.mig != Mig::Off && state.mishaps.contains(&Mishap::NoMigMonitor) {
            return Err(DriverError::MigHidden);
        }
        let processes = state.processes();
        let card = |gpu| driver::Card {
            model: state.card.name().to_owned(),
            memory_mib: state.card.memory_mib(),
            used_memory_mib: (processes.iter().filter(|p| p.gpu == gpu))
                .filter_map(|p| p.memory_mib)
                .sum(),
            compute_capability: state.card.compute_capability(),
            exclusive_process: state.exclusive_process,
            mig: match state.mig {
                _ if !state.card.has_mig() => driver::Mig::Unsupported,
                Mig::Off => driver::Mig::Off,
                Mig::Empty => driver::Mig::On(Vec::new()),
                Mig::Cut(Layout {
                    profile,
                    slices,
                    memory_mib,
                }) => {
                    let slice = |_| Slice {
                        profile: profile.to_owned(),
                        memory_mib,
                    };
                    driver::Mig::On((0..slices).map(slice).collect())
                }
            },
        };
        Ok(Survey {
            driver_version: format!("{}.65.06", self.library.unwrap_or_default()),
            cards: (0..state.count).map(card).collect(),
            processes,
            blind_spot: None,
        })
    }

    fn busy_processes(&mut self) -> Result<Option<BTreeSet<u32>>, DriverError> {
        let mut state = self.open()?;
        let busy = state.sample();
        Ok((state.mig == Mig::Off).then_some(busy))
    }

    fn take_xids(&mut self) -> Vec<Xid> {
        self.machine
            .state()
            .nvml_session
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn reset_compute_mode(&mut self) -> Result<(), DriverError> {
        self.open()?.exclusive_process = false;
        Ok(())
    }

    fn close(&mut self) {
        self.machine.state().nvml_session = None;
    }
}

impl Drop for Nvml {
    fn drop(&mut self) {
        self.close();
    }
}
