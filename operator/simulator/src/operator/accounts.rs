//! The real meter and ledger, read no more often than decisions need.

use std::{collections::BTreeSet, sync::Arc};

use schoolbell_planner::{
    Amount, Budget,
    ledger::{self, INTERVAL, Ledger, Meter, Observation, Rules, Sizes, usage},
};

use super::{Cluster, pods::Pods};
use crate::{HOUR, Seconds, workload::Workload};

/// A checkpoint drops what has left the lookback window, so it comes this often in one.
const CHECKPOINTS_IN_LOOKBACK: Seconds = 168;

pub(super) struct Accounts {
    /// Whether any budget bounds what may be used.
    pub has_limits: bool,
    /// With no limit and no job, no decision depends on usage.
    pub is_needed: bool,
    meter: Meter,
    ledger: Ledger,
    rules: Rules,
    /// How long usage may go unread while decisions depend on it.
    shelf_life: Seconds,
    checkpoint_every: Seconds,
    read_due: Seconds,
    checkpoint_due: Seconds,
}

impl Accounts {
    pub fn new(cluster: &Cluster<'_>, workload: &Workload<'_>) -> Self {
        let (snapshot, ledger) = (&cluster.snapshot, Ledger::default());
        let rules = Rules::new(&snapshot.budgets, &snapshot.pools, &ledger.head.parents);
        let is_limited =
            |it: &Budget| it.limit.is_set() || it.per_user.gpu.is_some() || it.max_gpus.is_some();
        let has_limits = snapshot.budgets.iter().any(is_limited);
        let lookback = snapshot.pools.iter().map(|it| it.lookback.as_secs()).min();
        let mut meter = Meter::default();
        meter.follow(&ledger.head);
        Self {
            has_limits,
            is_needed: has_limits || workload.tasks.iter().any(|it| it.course.is_none()),
            shelf_life: rules
                .shelf_life()
                .min(if has_limits { INTERVAL } else { HOUR }),
            checkpoint_every: (lookback.unwrap_or(0) / CHECKPOINTS_IN_LOOKBACK).min(HOUR),
            read_due: cluster.now,
            checkpoint_due: cluster.now,
            meter,
            ledger,
            rules,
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
            self.see_with(cluster, &[]);
        }
    }

    fn see_with(&mut self, cluster: &Cluster<'_>, finished: &[ledger::Run]) {
        let observation = Observation {
            snapshot: &cluster.snapshot,
            finished,
            other_nodes: &BTreeSet::new(),
        };
        self.meter.see(observation, cluster.instant());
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
        self.see_with(cluster, &std::mem::take(&mut pods.finished));
        if needs_checkpoint {
            self.checkpoint();
            cluster.snapshot.written = Arc::new(usage(self.ledger.lines(), &self.rules, at));
            let renewals = (cluster.snapshot.budgets.iter()).filter_map(|it| it.period_at(at).ends);
            let renewals = renewals.map(|at| cluster.scenario.seconds(at));
            self.checkpoint_due = renewals.fold(now + self.checkpoint_every, Seconds::min);
        }
        let mut unwritten = usage(&self.meter.unwritten(&self.rules), &self.rules, at);
        for spent in unwritten.spent.values_mut() {
            spent.pace = Amount::default();
        }
        cluster.snapshot.unwritten = unwritten;
        self.read_due = now + self.shelf_life;
    }

    fn checkpoint(&mut self) {
        if let Some(reading) = self.meter.read(&self.rules) {
            let next = (self.ledger).checkpoint(reading, &self.rules, Sizes::default());
            self.ledger.pages.extend(next.pages);
            self.ledger
                .pages
                .retain(|page, _| !next.head.has_dropped(*page));
            self.ledger.head = Arc::new(next.head);
            self.meter.follow(&self.ledger.head);
        }
    }
}
