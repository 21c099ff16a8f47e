//! What has been measured of a pool's node groups.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

/// Nodes come in crowds, and a class waits for the last, so a crowd counts once, by its slowest.
const CROWD: SignedDuration = SignedDuration::from_mins(30);
pub(super) const LONGEST_BRIDGE: SignedDuration = SignedDuration::from_hours(1);
pub(super) const LONGEST_LEAD: SignedDuration = SignedDuration::from_hours(2);

/// By node group.
pub type Learnt = BTreeMap<String, GroupTimes>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GroupTimes {
    /// From asking for a node to holding it.
    pub boots: Samples,
    pub switches: Samples,
    /// By image, less the time spent behind other pulls.
    pub pulls: BTreeMap<String, Samples>,
    /// From letting a node go to the autoscaler removing it.
    pub scale_downs: Samples,
    pub last_stockout: Option<Timestamp>,
}

/// The latest few, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Samples(pub Vec<Sample>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    pub at: Timestamp,
    pub took: SignedDuration,
}

impl Samples {
    pub const KEPT: usize = 8;

    pub fn slowest(&self) -> Option<SignedDuration> {
        self.0.iter().map(|sample| sample.took).max()
    }

    pub fn fastest(&self) -> Option<SignedDuration> {
        self.0.iter().map(|sample| sample.took).min()
    }

    pub(crate) fn add(&mut self, sample: Sample) {
        match self.0.last_mut() {
            Some(last) if sample.at < last.at + CROWD => last.took = last.took.max(sample.took),
            _ => self.0.push(sample),
        }
        self.0.drain(..self.0.len().saturating_sub(Self::KEPT));
    }

    pub(super) fn slowest_if_known_by(&self, time: Timestamp) -> Option<SignedDuration> {
        self.0.first().filter(|first| first.at <= time)?;
        self.slowest()
    }
}

impl GroupTimes {
    /// For each group. Those pulled longest ago are forgotten.
    pub const IMAGES_KEPT: usize = 32;

    pub(crate) fn ran_out_within(&self, span: SignedDuration, of: Timestamp) -> bool {
        self.last_stockout.is_some_and(|at| of < at + span)
    }
}
