//! What has been measured of a pool's node groups.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{EvictionCause, Name, Refusal, Shape};

/// Nodes come in crowds, and a class waits for the last, so a crowd counts once, by its slowest.
const CROWD: SignedDuration = SignedDuration::from_mins(30);
pub(super) const LONGEST_BRIDGE: SignedDuration = SignedDuration::from_hours(1);
pub(super) const LONGEST_LEAD: SignedDuration = SignedDuration::from_hours(2);

/// By node group.
pub type Learnt = BTreeMap<Name, GroupTimes>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GroupTimes {
    /// From asking for a node to its showing its GPUs.
    pub boots: Samples,
    pub switches: Samples,
    /// By image, less the time spent behind other pulls.
    pub pulls: BTreeMap<Name, Samples>,
    /// From letting a node go to the autoscaler removing it.
    pub scale_downs: Samples,
    pub last_stockout: Option<Timestamp>,
    /// The last for each kind of node, by that kind in words. A request that is withdrawn takes its own along.
    pub refusals: BTreeMap<String, Refusal>,
    /// Set if real nodes are not as the pool describes them.
    pub shape: Option<FoundShape>,
    /// Oldest first.
    pub setbacks: Vec<Setback>,
}

/// What a node is expected to take, where that is yet to be measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeTimes {
    pub boot: SignedDuration,
    /// For each image.
    pub pull: SignedDuration,
    pub switch: SignedDuration,
    pub scale_down: SignedDuration,
}

impl NodeTimes {
    /// The last is cluster-autoscaler's default.
    pub const USUAL: Self = Self {
        boot: SignedDuration::from_mins(4),
        pull: SignedDuration::from_mins(3),
        switch: SignedDuration::from_secs(30),
        scale_down: SignedDuration::from_mins(10),
    };
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FoundShape {
    pub at: Timestamp,
    pub shape: Shape,
    /// What the pool said then, in words. An edit to that makes this void.
    pub in_place_of: String,
}

/// A pod that was seated, and could not start.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setback {
    /// When it was seated.
    pub at: Timestamp,
    pub origin: u64,
    pub node: Name,
    pub cause: EvictionCause,
    pub words: Option<String>,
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

    pub(super) fn mean(&self) -> Option<SignedDuration> {
        let all: SignedDuration = self.0.iter().map(|sample| sample.took).sum();
        all.checked_div(self.0.len().try_into().ok()?)
    }

    pub fn add(&mut self, sample: Sample) {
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
    pub const REFUSALS_KEPT: usize = 8;
    pub const SETBACKS_KEPT: usize = 32;

    pub(crate) fn ran_out_within(&self, span: SignedDuration, of: Timestamp) -> bool {
        self.last_stockout.is_some_and(|at| of < at + span)
    }
}
