//! Calls the driver without letting it block the agent, and remembers what it said.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schoolbell_crds::gpu_node::Inventory;
use tokio::sync::Mutex;
use tokio::time::Instant;
use tracing::warn;

use crate::config::IgnoredXids;
use crate::driver::{Driver, DriverError, Mig, Survey, Xid};

/// A sick GPU can hold a call for ever; a healthy driver can take many seconds to start.
const PATIENCE: Duration = Duration::from_secs(30);
const MOST_MPS_CLIENTS: usize = 48;

enum Reading {
    Closed,
    Failed(DriverError, String),
    Read(Survey),
}

pub struct Gpus {
    driver: Arc<Mutex<dyn Driver>>,
    reading: Reading,
    /// Since when every try at starting NVML has failed.
    no_library_since: Option<Instant>,
    ignored: IgnoredXids,
    fault: Option<String>,
    /// How often each `(gpu, code)` was raised.
    xids: BTreeMap<(u32, u64), u64>,
}

impl Gpus {
    pub fn new(driver: impl Driver, ignored: IgnoredXids) -> Self {
        Self {
            driver: Arc::new(Mutex::new(driver)),
            reading: Reading::Closed,
            no_library_since: None,
            ignored,
            fault: None,
            xids: BTreeMap::new(),
        }
    }

    pub fn survey(&self) -> Result<&Survey, &str> {
        match &self.reading {
            Reading::Closed => Err("NVIDIA's software is at work on the GPUs"),
            Reading::Failed(_, why) => Err(why),
            Reading::Read(survey) => Ok(survey),
        }
    }

    pub fn trouble(&self) -> Option<String> {
        match &self.reading {
            Reading::Closed => None,
            Reading::Failed(_, why) => Some(why.clone()),
            Reading::Read(survey) => survey.blind_spot.clone().or_else(|| crowding(survey)),
        }
    }

    pub fn mig_is_hidden(&self) -> bool {
        matches!(self.reading, Reading::Failed(DriverError::MigHidden, _))
    }

    /// Why only a new container can help, once a library that does not start has had its `time`.
    pub fn dead_end(&self, time: Duration) -> Option<&str> {
        let had_its_time = self.no_library_since?.elapsed() >= time;
        let is_stale = matches!(self.reading, Reading::Failed(DriverError::Mismatch, _));
        self.survey().err().filter(|_| is_stale || had_its_time)
    }

    pub fn inventory(&self) -> Option<Inventory> {
        let cards = &self.survey().ok()?.cards;
        let smallest = cards.iter().min_by_key(|card| card.memory_mib)?;
        let slices = cards.iter().flat_map(|card| match &card.mig {
            Mig::On(slices) => slices.as_slice(),
            Mig::Off | Mig::Unsupported => &[],
        });
        let mebibytes = |count: u64| Quantity(format!("{count}Mi"));
        Some(Inventory {
            gpu_model: smallest.model.clone(),
            gpus: u32::try_from(cards.len()).ok()?,
            gpu_memory: mebibytes(smallest.memory_mib),
            mig_capable: cards.iter().all(|card| card.mig != Mig::Unsupported),
            slice_memory: slices.map(|slice| slice.memory_mib).min().map(mebibytes),
        })
    }

    /// The first hardware fault since this agent started, or was told to forget one.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    pub fn forget_fault(&mut self) {
        self.fault = None;
    }

    /// How many seats the device plugin may have withdrawn for the XIDs seen: one a card.
    pub fn withdrawn(&self) -> u32 {
        let xids = self.xids.keys().map(|&(gpu, code)| Xid { gpu, code });
        let cards: BTreeSet<_> = xids
            .filter(|xid| xid.costs_a_seat())
            .map(|xid| xid.gpu)
            .collect();
        u32::try_from(cards.len()).unwrap_or(u32::MAX)
    }

    pub fn xids(&self) -> &BTreeMap<(u32, u64), u64> {
        &self.xids
    }

    pub fn ignored(&self) -> &IgnoredXids {
        &self.ignored
    }

    pub async fn read(&mut self) {
        let answer = self
            .call(|driver| Ok((driver.survey(), driver.take_xids())))
            .await;
        let (survey, xids) = answer.unwrap_or_else(|error| (Err(error), Vec::new()));
        for xid in xids {
            self.note(xid);
        }
        let no_library = matches!(
            survey,
            Err(DriverError::Absent(_) | DriverError::Mismatch | DriverError::Start(_))
        );
        self.no_library_since =
            no_library.then(|| self.no_library_since.unwrap_or_else(Instant::now));
        self.reading = match survey {
            Ok(survey) => Reading::Read(survey),
            Err(error) => {
                let why = with_causes(&error);
                if self.survey().err() != Some(&why) {
                    warn!("{why}");
                }
                if matches!(error, DriverError::Lost { .. }) {
                    self.fault.get_or_insert_with(|| why.clone());
                }
                Reading::Failed(error, why)
            }
        };
    }

    fn note(&mut self, xid: Xid) {
        let Xid { gpu, code } = xid;
        let ignored = self.ignored.contains(code);
        warn!(gpu, code, ignored, "a GPU raised an XID");
        *self.xids.entry((gpu, code)).or_default() += 1;
        if !ignored {
            (self.fault)
                .get_or_insert_with(|| format!("GPU {gpu} raised hardware error XID {code}"));
        }
    }

    pub async fn busy_processes(&self) -> Option<BTreeSet<u32>> {
        self.survey().ok()?;
        self.call(Driver::busy_processes).await.ok()?
    }

    pub async fn reset_compute_mode(&self) -> Result<(), DriverError> {
        self.call(Driver::reset_compute_mode).await
    }

    pub async fn close(&mut self) {
        if matches!(self.reading, Reading::Closed) {
            return;
        }
        let closed = self.call(|driver| {
            driver.close();
            Ok(())
        });
        self.reading = match closed.await {
            Ok(()) => Reading::Closed,
            Err(error) => {
                let why = error.to_string();
                Reading::Failed(error, why)
            }
        };
        self.no_library_since = None;
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut (dyn Driver + 'static)) -> Result<T, DriverError> + Send + 'static,
    ) -> Result<T, DriverError> {
        // The lock is taken only if an earlier call has never come back.
        let mut driver = (self.driver.clone().try_lock_owned()).map_err(|_| DriverError::Stuck)?;
        let call = tokio::task::spawn_blocking(move || work(&mut *driver));
        match tokio::time::timeout(PATIENCE, call).await {
            Ok(Ok(result)) => result,
            Ok(Err(_)) | Err(_) => Err(DriverError::Stuck),
        }
    }
}

/// A server's limit is on processes, and a notebook may run several in its one seat.
fn crowding(survey: &Survey) -> Option<String> {
    let clients = |gpu| {
        (survey.processes.iter())
            .filter(|it| it.mps_client && it.gpu == gpu)
            .count()
    };
    let gpu = (0..)
        .take(survey.cards.len())
        .find(|&gpu| clients(gpu) >= MOST_MPS_CLIENTS)?;
    Some(format!(
        "GPU {gpu} has {} MPS processes, and the next may not start. Lower seatsPerGpu, or use time-slicing",
        clients(gpu)
    ))
}

/// An error and its causes, on one line.
pub fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

#[cfg(test)]
mod tests;
