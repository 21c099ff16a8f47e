//! The agent's loop: look, decide, write.

use futures::FutureExt;
use jiff::Timestamp;
use kube::Client;
use schoolbell_crds::gpu_node::{GpuNode, GpuNodeStatus, Step};
use tokio::time::{Instant, sleep_until};
use tracing::{debug, info, warn};

use crate::cluster::{Cluster, ClusterError, Seen};
use crate::conditions::summarise;
use crate::config::{Config, Timings};
use crate::driver::{Driver, DriverError};
use crate::gpus::{Gpus, with_causes};
use crate::meter::{Meter, Sample};
use crate::metrics::Metrics;
use crate::switch::{self, Action, PluginConfigs, View};

/// More than any switch takes without a wait. It stops a fight with another writer from spinning.
const MAX_WRITES_IN_A_ROW: usize = 16;

#[derive(Debug, thiserror::Error)]
enum TendError {
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Driver(#[from] DriverError),
}

/// A container keeps the libraries and devices that it was made with, whatever the host has now.
#[derive(Debug, thiserror::Error)]
#[error("{0}. The agent stops, so that the kubelet starts it in a new container")]
pub struct NeedsNewContainer(String);

/// The agent of one node.
pub struct Agent {
    timings: Timings,
    cluster: Cluster,
    gpus: Gpus,
    meter: Meter,
    metrics: Metrics,
    next_sample: Instant,
    /// Stands in for the status once the node has left its pool.
    leaving: GpuNodeStatus,
}

impl Agent {
    /// Tends the node for as long as this process can. The future is safe to drop at any moment.
    pub async fn run(
        client: Client,
        driver: impl Driver,
        config: Config,
        metrics: Metrics,
    ) -> NeedsNewContainer {
        let timings = config.timings.clone();
        let gpus = Gpus::new(driver, config.ignored_xids.clone());
        let (cluster, watches) = Cluster::connect(client, config);
        let agent = Self {
            meter: Meter::new(timings.clone()),
            timings,
            cluster,
            gpus,
            metrics,
            next_sample: Instant::now(),
            leaving: GpuNodeStatus::default(),
        };
        let watches = watches.then(|()| std::future::pending());
        tokio::select! {
            never = Box::pin(watches) => never,
            end = Box::pin(agent.keep_tending()) => end,
        }
    }

    async fn keep_tending(mut self) -> NeedsNewContainer {
        loop {
            let Some(mut seen) = self.cluster.cached() else {
                self.cluster.changed().await;
                continue;
            };
            let unsettled = match self.tend(&mut seen).await {
                Ok(()) if let Some(why) = self.dead_end(&seen) => {
                    return NeedsNewContainer(why.to_owned());
                }
                Ok(()) => self.status(&seen).switch.is_some(),
                Err(TendError::Cluster(error)) if error.is_conflict() => {
                    debug!("{}", with_causes(&error));
                    true
                }
                Err(error) => {
                    warn!("{}", with_causes(&error));
                    true
                }
            };
            let poll = unsettled.then(|| Instant::now() + self.timings.poll);
            tokio::select! {
                () = self.cluster.changed() => {}
                () = sleep_until(poll.map_or(self.next_sample, |poll| poll.min(self.next_sample))) => {}
            }
        }
    }

    /// A container made before an upgrade is over could be given the old library again.
    fn dead_end(&self, seen: &Seen) -> Option<&str> {
        (self.gpus.dead_end(self.timings.no_library))
            .filter(|_| switch::upgrade_under_way(&seen.node).is_none())
    }

    /// The caches only say whether there is anything to do. What is written is decided from
    /// fresh reads, so a watch that lags cannot make the agent take a step twice.
    async fn tend(&mut self, seen: &mut Seen) -> Result<(), TendError> {
        let sample_is_due = Instant::now() >= self.next_sample;
        let status = self.status(seen);
        if sample_is_due || status.switch.is_some() || switch::must_let_go(&status, &seen.node) {
            self.look_at_gpus(seen).await;
        }
        if sample_is_due {
            self.sample(seen).await;
        }
        if self.decide(seen, None) == (status, None) {
            return Ok(());
        }
        self.cluster.refresh(seen).await?;
        for _ in 0..MAX_WRITES_IN_A_ROW {
            if !self.write_once(seen).await? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether anything was changed.
    async fn write_once(&mut self, seen: &mut Seen) -> Result<bool, TendError> {
        let before = self.status(seen);
        let mut plugin_configs = None;
        match before.switch.as_ref().map(|switch| switch.step) {
            Some(Step::Check) => plugin_configs = Some(self.cluster.plugin_configs().await?),
            // A pod may have been bound just before the cordon.
            Some(Step::Drain) if seen.node.unschedulable => {
                seen.pods = self.cluster.list_pods().await?;
            }
            _ => {}
        }
        self.look_at_gpus(seen).await;

        let (status, action) = self.decide(seen, plugin_configs.as_ref());
        let changed = status != before || action.is_some();
        if status != before {
            self.store(seen, &before, status).await?;
        }
        if let Some(action) = action {
            info!(?action, "changing the node");
            if action == Action::ForgetFault {
                self.gpus.forget_fault();
            }
            match action {
                Action::ResetComputeMode => self.gpus.reset_compute_mode().await?,
                _ => seen.node = self.cluster.change_node(&seen.node, &action).await?,
            }
        }
        Ok(changed)
    }

    fn decide(
        &self,
        seen: &Seen,
        plugin_configs: Option<&PluginConfigs>,
    ) -> (GpuNodeStatus, Option<Action>) {
        let view = View {
            now: Timestamp::now(),
            timings: &self.timings,
            node: &seen.node,
            pods: &seen.pods,
            survey: self.gpus.survey(),
            mig_is_hidden: self.gpus.mig_is_hidden(),
            fault: self.gpus.fault(),
            withdrawn: self.gpus.withdrawn(),
            plugin_configs,
        };
        let mut status = self.status(seen);
        let Some(gpu_node) = &seen.gpu_node else {
            let action = switch::leave(&mut status, &view);
            return (status, action);
        };
        let action = switch::advance(&mut status, gpu_node.spec.request.as_ref(), &view);
        status.inventory = self.gpus.inventory().or(status.inventory);
        self.meter.report(&mut status, view.now);
        let trouble = switch::upgrade_under_way(view.node)
            .or_else(|| self.gpus.trouble())
            .or_else(|| switch::foreign_cordon(view.node));
        summarise(
            &mut status,
            trouble.as_deref(),
            gpu_node.metadata.generation,
            view.now,
        );
        (status, action)
    }

    async fn store(
        &mut self,
        seen: &mut Seen,
        before: &GpuNodeStatus,
        status: GpuNodeStatus,
    ) -> Result<(), ClusterError> {
        if (status.phase, &status.message, &status.trouble)
            != (before.phase, &before.message, &before.trouble)
        {
            let (detail, trouble) = (status.message.as_deref(), status.trouble.as_deref());
            info!(phase = ?status.phase, seats = status.seats, detail, trouble, "the node's state changed");
        }
        let Some(gpu_node) = &seen.gpu_node else {
            self.leaving = status;
            return Ok(());
        };
        let reports_use =
            status.pods != before.pods || status.stray_processes != before.stray_processes;
        let gpu_node = GpuNode {
            status: Some(status),
            ..gpu_node.clone()
        };
        seen.gpu_node = Some(self.cluster.store_status(&gpu_node).await?);
        self.leaving = GpuNodeStatus::default();
        if reports_use {
            self.meter.reported(Timestamp::now());
        }
        Ok(())
    }

    async fn look_at_gpus(&mut self, seen: &Seen) {
        if switch::must_let_go(&self.status(seen), &seen.node) {
            self.gpus.close().await;
        } else {
            self.gpus.read().await;
        }
    }

    async fn sample(&mut self, seen: &Seen) {
        let status = self.status(seen);
        if !self.meter.has_sampled() {
            self.meter.resume(&status.pods);
        }
        let busy = self.gpus.busy_processes().await;
        self.meter.observe(&Sample {
            now: Timestamp::now(),
            pods: &seen.pods,
            survey: self.gpus.survey().ok(),
            busy: busy.as_ref(),
            cut: status.cut.as_ref(),
            allocatable: seen.node.allocatable,
        });
        self.metrics
            .publish(&status, &self.gpus, &self.meter, &seen.pods);
        self.next_sample = Instant::now() + self.timings.sample;
    }

    fn status(&self, seen: &Seen) -> GpuNodeStatus {
        match &seen.gpu_node {
            Some(gpu_node) => gpu_node.status.clone().unwrap_or_default(),
            None => self.leaving.clone(),
        }
    }
}
