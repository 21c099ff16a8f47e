//! The real meter and ledger, wired to a snapshot. The caller says how often each is read.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use schoolbell_planner::{
    Snapshot,
    ledger::{Ledger, Line, Meter, Observation, Rules, Run, Sizes, usage},
};

#[derive(Clone, Default)]
pub struct Accounts {
    meter: Meter,
    ledger: Ledger,
    rules: Rules,
}

impl Accounts {
    /// Charges by the snapshot's budgets and pools from now on.
    pub fn adopt_rules(&mut self, snapshot: &Snapshot) -> &Rules {
        let remembered = &self.ledger.head.parents;
        self.rules = Rules::new(&snapshot.budgets, &snapshot.pools, remembered);
        &self.rules
    }

    /// `finished` has the pods that have ended since the last observation.
    pub fn see(&mut self, snapshot: &Snapshot, finished: &[Run], now: Timestamp) {
        let observation = Observation {
            snapshot,
            finished,
            other_nodes: &BTreeSet::new(),
            is_as_before: false,
        };
        self.meter.see(observation, now);
    }

    /// Writes what the meter has seen to the ledger, and the ledger's sums to the snapshot.
    pub fn checkpoint(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        let ledger = &mut self.ledger;
        if let Some(reading) = self.meter.read(&self.rules) {
            let next = ledger.checkpoint(reading, &self.rules, Sizes::default());
            ledger.pages.extend(next.pages);
            ledger.pages.retain(|page, _| !next.head.has_dropped(*page));
            ledger.head = Arc::new(next.head);
            self.meter.follow(&ledger.head);
        }
        snapshot.written = Arc::new(usage(ledger.lines(), &self.rules, now));
    }

    /// Written and unwritten.
    pub fn lines(&self) -> Vec<Line> {
        (self
            .ledger
            .lines()
            .cloned()
            .chain(self.meter.unwritten(&self.rules)))
        .collect()
    }

    /// Writes to the snapshot what the meter has seen since the last checkpoint.
    pub fn read(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        snapshot.unwritten = usage(&self.meter.unwritten(&self.rules), &self.rules, now);
    }
}
