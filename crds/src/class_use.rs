//! What a course's pods were measured to do with their seats, class by class.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Peaks are rounded up to a multiple of this, which bounds how many there can be.
pub const STEP_MIB: u64 = 256;
const MOST_MOMENTS: usize = 12;

/// The use of one class, or of one day's work outside class.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ClassUse {
    /// When the class started, or the day in UTC.
    pub start: Time,
    /// True for a rehearsal or homework.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside_class: bool,
    /// How many pods were measured; at most 100 at a time are.
    #[serde(default)]
    pub pods: u32,
    /// The most GPU memory that each held, lowest first. Pods that held none are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peaks: Vec<Peak>,
    /// Of the measured seconds, those in which a pod ran work on the GPU.
    #[serde(default)]
    pub busy_seconds: u64,
    /// The seconds for which activity was known, over all pods. MPS and MIG hide it.
    #[serde(default)]
    pub measured_seconds: u64,
    /// What its pods held at the same time, over the class. Beyond 12 entries, one is counted as the next heavier.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moments: Vec<Moment>,
    /// What they have held since the last change, while the class runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current: Option<Current>,
    /// What the totals include of each pod that is still being measured, by its UID.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counted: BTreeMap<String, Counted>,
}

/// What the pods of a class held at one time.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Moment {
    /// The pods by their GPU memory, lowest first.
    pub held: Vec<Peak>,
    /// For how long in all, summed over the pods.
    pub seconds: u64,
}

/// A moment that is not over.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Current {
    /// The pods by their GPU memory, lowest first.
    pub held: Vec<Peak>,
    /// When it began.
    pub since: Time,
    /// When the class ends, and so the latest that it does.
    pub until: Time,
}

impl Current {
    pub fn moment(&self, now: Timestamp) -> Moment {
        let lasted = now.min(self.until.0).duration_since(self.since.0).as_secs();
        Moment {
            seconds: lasted.max(1).unsigned_abs() * pods(&self.held),
            held: self.held.clone(),
        }
    }
}

pub(crate) fn pods(held: &[Peak]) -> u64 {
    held.iter().map(|it| u64::from(it.pods)).sum()
}

impl Moment {
    fn mean_mib(&self) -> u64 {
        let all: u64 = self.held.iter().map(|it| it.mib * u64::from(it.pods)).sum();
        all / pods(&self.held).max(1)
    }
}

/// The pods whose GPU memory peaked at about the same amount.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peak {
    /// That amount, rounded up to 256 MiB.
    pub mib: u64,
    /// How many pods.
    pub pods: u32,
}

/// One pod's part of the totals.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counted {
    /// Its peak, in MiB.
    pub mib: u64,
    /// Its busy seconds.
    pub busy: u64,
    /// Its measured seconds.
    pub measured: u64,
}

impl ClassUse {
    pub fn new(start: Time, outside_class: bool) -> Self {
        Self {
            start,
            outside_class,
            pods: 0,
            peaks: Vec::new(),
            busy_seconds: 0,
            measured_seconds: 0,
            moments: Vec::new(),
            current: None,
            counted: BTreeMap::new(),
        }
    }

    /// Notes what each pod holds now, in MiB. `end` is the class's. While that stays the same, nothing changes.
    pub fn hold(&mut self, each: impl Iterator<Item = u64>, now: Timestamp, end: Timestamp) {
        let mut counts: BTreeMap<u64, u32> = BTreeMap::new();
        each.for_each(|mib| *counts.entry(mib.next_multiple_of(STEP_MIB)).or_default() += 1);
        let held: Vec<Peak> = (counts.into_iter().map(|(mib, pods)| Peak { mib, pods })).collect();
        if let Some(over) = (self.current).take_if(|it| it.held != held || it.until.0 != end) {
            self.add(over.moment(now));
        }
        if !held.is_empty() {
            // A stored time has whole seconds.
            let since = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
            let until = Time(end);
            self.current.get_or_insert(Current { held, since, until });
        }
    }

    fn add(&mut self, moment: Moment) {
        match self.moments.iter_mut().find(|it| it.held == moment.held) {
            Some(same) => same.seconds += moment.seconds,
            None => self.moments.push(moment),
        }
        self.moments.sort_by_key(Moment::mean_mib);
        // The merge that overstates the least.
        let error = |pair: &[Moment]| (pair[1].mean_mib() - pair[0].mean_mib()) * pair[0].seconds;
        let pairs = self.moments.windows(2).map(error).zip(0..);
        if let Some((_, index)) = pairs.min().filter(|_| self.moments.len() > MOST_MOMENTS) {
            let lighter = self.moments.remove(index);
            self.moments[index].seconds += lighter.seconds;
        }
    }

    /// Takes in a pod's totals so far. Given the same totals again, it changes nothing.
    pub fn count(&mut self, uid: &str, totals: Counted) {
        self.pods += u32::from(!self.counted.contains_key(uid));
        let counted = self.counted.entry(uid.to_owned()).or_default();
        let before = *counted;
        // An agent that restarts resumes from its last report, so totals never truly fall.
        *counted = Counted {
            mib: totals.mib.next_multiple_of(STEP_MIB).max(before.mib),
            busy: totals.busy.max(before.busy),
            measured: totals.measured.max(before.measured),
        };
        self.busy_seconds += counted.busy - before.busy;
        self.measured_seconds += counted.measured - before.measured;

        let mut peaks: BTreeMap<u64, u32> = self.peaks.iter().map(|it| (it.mib, it.pods)).collect();
        *peaks.entry(counted.mib).or_default() += 1;
        peaks
            .entry(before.mib)
            .and_modify(|pods| *pods = pods.saturating_sub(1));
        self.peaks = (peaks.into_iter())
            .filter(|(mib, pods)| *mib > 0 && *pods > 0)
            .map(|(mib, pods)| Peak { mib, pods })
            .collect();
    }
}
