//! The real meter and ledger, which the campus keeps once it has a budget.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use schoolbell_planner::{
    Snapshot,
    ledger::{Ledger, Meter, Observation, Rules, Sizes, usage},
};

#[derive(Clone, Default)]
pub struct Accounts {
    meter: Meter,
    ledger: Ledger,
}

impl Accounts {
    pub fn keep(&mut self, snapshot: &mut Snapshot, now: Timestamp) {
        if snapshot.budgets.is_empty() {
            return;
        }
        self.meter.follow(&self.ledger.head);
        let observation = Observation {
            snapshot,
            finished: &[],
            other_nodes: &BTreeSet::new(),
        };
        self.meter.see(observation, now);
        let rules = Rules::new(
            &snapshot.budgets,
            &snapshot.pools,
            &self.ledger.head.parents,
        );
        if let Some(reading) = self.meter.read(&rules) {
            let checkpoint = self.ledger.checkpoint(reading, &rules, Sizes::default());
            self.ledger.pages.extend(checkpoint.pages);
            self.ledger.head = Arc::new(checkpoint.head);
            self.meter.follow(&self.ledger.head);
        }
        snapshot.written = Arc::new(usage(self.ledger.lines(), &rules, now));
        snapshot.unwritten = usage(&self.meter.unwritten(&rules), &rules, now);
    }
}
