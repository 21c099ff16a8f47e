//! Reads the meter and the ledger no more often than decisions need.

use schoolbell_planner::{
    Budget,
    ledger::{INTERVAL, Line, Run},
};
use schoolbell_world::Accounts;

use super::{cluster::Cluster, pods::Pods};
use crate::{HOUR, Seconds, workload::Workload};

/// A checkpoint drops what has left the lookback window, so it comes this often in one.
const CHECKPOINTS_IN_LOOKBACK: Seconds = 168;

pub(super) struct Readings {
    /// Whether any budget bounds what may be used.
    pub has_limits: bool,
    /// With no limit and no job, no decision depends on usage.
    is_needed: bool,
    /// The ledger is wanted for its own sake.
    keeps_all: bool,
    accounts: Accounts,
    /// How long usage may go unread while decisions depend on it.
    shelf_life: Seconds,
    checkpoint_every: Seconds,
    read_due: Seconds,
    checkpoint_due: Seconds,
}

impl Readings {
    pub fn new(cluster: &Cluster<'_>, workload: &Workload<'_>, keeps_all: bool) -> Self {
        let (snapshot, mut accounts) = (&cluster.snapshot, Accounts::default());
        let rules = accounts.adopt_rules(snapshot);
        let is_limited =
            |it: &Budget| it.has_limit() || it.per_user.gpu.is_some() || it.max_gpus.is_some();
        let has_limits = snapshot.budgets.iter().any(is_limited);
        let lookback = snapshot.pools.iter().map(|it| it.lookback.as_secs()).min();
        Self {
            has_limits,
            keeps_all,
            is_needed: keeps_all
                || has_limits
                || workload.tasks.iter().any(|it| it.class.is_none()),
            shelf_life: rules
                .shelf_life()
                .min(if has_limits { INTERVAL } else { HOUR }),
            checkpoint_every: (lookback.unwrap_or(0) / CHECKPOINTS_IN_LOOKBACK).min(HOUR),
            read_due: cluster.now,
            checkpoint_due: cluster.now,
            accounts,
        }
    }

    /// The meter takes what it last saw to have held since, so it must see the state that lasts.
    pub fn before_moving_to(&mut self, next: Seconds, cluster: &Cluster<'_>) {
        if next - cluster.now > self.shelf_life {
            self.see(cluster);
        }
    }

    pub fn see(&mut self, cluster: &Cluster<'_>) {
        if self.is_needed {
            self.accounts.see(&cluster.snapshot, &[], cluster.instant());
        }
    }

    pub fn into_ledger(mut self, cluster: &Cluster<'_>, finished: &[Run]) -> Vec<Line> {
        if !self.keeps_all {
            return Vec::new();
        }
        self.accounts
            .see(&cluster.snapshot, finished, cluster.instant());
        self.accounts.lines()
    }

    /// Brings the snapshot's usage up to date, if that is due.
    pub fn keep(&mut self, cluster: &mut Cluster<'_>, pods: &mut Pods<'_>) {
        if !self.is_needed {
            return pods.finished.clear();
        }
        let (now, at) = (cluster.now, cluster.instant());
        let needs_checkpoint = now >= self.checkpoint_due;
        // With no limit to hold and no job to rank, nothing reads it.
        let needs_reading = now >= self.read_due && (self.has_limits || pods.has_jobs());
        if !(needs_checkpoint || needs_reading) {
            return;
        }
        self.accounts
            .see(&cluster.snapshot, &std::mem::take(&mut pods.finished), at);
        if needs_checkpoint {
            self.accounts.checkpoint(&mut cluster.snapshot, at);
            let renewals = (cluster.scenario.budgets.iter()).filter_map(|it| it.period_at(at).ends);
            let renewals = renewals.map(|at| cluster.scenario.seconds(at));
            self.checkpoint_due = renewals.fold(now + self.checkpoint_every, Seconds::min);
        }
        self.accounts.read(&mut cluster.snapshot, at);
        self.read_due = now + self.shelf_life;
    }
}
