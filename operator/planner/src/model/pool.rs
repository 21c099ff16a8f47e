//! A pool as its platform team describes it.

use std::{ops::Range, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    Amount, Crowds, Cut, Labels, Learnt, Name, Shape,
    learnt::{LONGEST_BRIDGE, LONGEST_LEAD},
};

const LONG_CLASS: SignedDuration = SignedDuration::from_hours(12);

#[derive(Debug, Clone, PartialEq)]
pub struct Pool {
    pub name: Name,
    /// In order of preference.
    pub groups: Vec<NodeGroup>,
    /// Never empty. The first is the default.
    pub profiles: Vec<Profile>,
    pub timing: Timing,
    pub lookback: SignedDuration,
    pub default_min_runtime: SignedDuration,
    /// The longest contract, and how long a notebook outside class is kept clear of maintenance.
    pub max_min_runtime: SignedDuration,
    pub reclaim: Reclaim,
    /// Kept by a [`crate::Learner`].
    pub learnt: Arc<Learnt>,
    /// Follows from its courses.
    pub crowds: Arc<Crowds>,
}

impl Pool {
    /// The profile of that name, or the default for none.
    pub fn profile(&self, name: Option<&str>) -> Option<&Profile> {
        let is_named = |profile: &&Profile| name.is_none_or(|name| profile.name == name);
        self.profiles.iter().find(is_named)
    }

    /// What the group's nodes were last found to be like, or else are declared to be.
    pub(crate) fn known_shape<'a>(&'a self, group: &'a NodeGroup) -> Option<&'a Shape> {
        let found = self
            .learnt
            .get(&group.name)
            .and_then(|it| it.shape.as_ref());
        found.map(|it| &it.shape).or(group.shape.as_ref())
    }

    /// How far ahead a class can affect a decision.
    pub fn horizon(&self) -> SignedDuration {
        (self.max_min_runtime.max(self.horizon_of_classes())).max(self.notice_before_class())
            + self.timing.startup()
            + self.timing.switch()
    }

    /// The longest lead time, and then a bridged gap. With a choice of groups, a class must also see
    /// those that begin before it ends.
    pub fn horizon_of_classes(&self) -> SignedDuration {
        let lead = if self.timing.learns_lead {
            LONGEST_LEAD
        } else {
            self.timing.lead
        };
        lead + if self.groups.len() > 1 {
            LONG_CLASS
        } else {
            LONGEST_BRIDGE
        }
    }

    /// How long before a bell a notebook may have to be warned.
    pub fn notice_before_class(&self) -> SignedDuration {
        self.reclaim.notebook_warning + self.timing.switch() + self.timing.changeover() * 2
    }

    /// How often ranks and limits are looked at again while they drift.
    pub(crate) fn recheck(&self) -> SignedDuration {
        (self.default_min_runtime / 30).min(SignedDuration::from_mins(1))
    }

    /// Whether the pool's settings let `profile` run on `group`, whatever its GPUs are.
    pub fn offers(&self, profile: &Profile, group: &NodeGroup) -> bool {
        (profile.groups.is_empty() || profile.groups.contains(&group.name))
            && self.fixed_cut(group).is_none_or(|cut| *cut == profile.cut)
    }

    /// The cut that the cloud gave `group`, if it gave one.
    pub fn fixed_cut(&self, group: &NodeGroup) -> Option<&Cut> {
        let name = group.fixed_profile.as_deref()?;
        self.profile(Some(name)).map(|profile| &profile.cut)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct NodeGroup {
    pub name: Name,
    pub selector: Labels,
    /// What a node is expected to hold, until a real one says better.
    pub shape: Option<Shape>,
    pub min_nodes: u32,
    pub max_nodes: u32,
    pub price_per_hour: Money,
    pub scaling: Scaling,
    pub fixed_profile: Option<Name>,
    /// At most 64.
    pub unavailable: Vec<Absence>,
}

/// Declared maintenance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Absence {
    pub span: Range<Timestamp>,
    /// `None` for all of the group's.
    pub nodes: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scaling {
    /// Placeholder pods ask the cluster's autoscaler for nodes, and keep them.
    Placeholder,
    /// The nodes that exist are all there is.
    Fixed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    pub name: Name,
    pub cut: Cut,
    /// Empty for every group that can.
    pub groups: Vec<Name>,
    /// The hard limit on a seat's GPU memory, in bytes.
    pub memory_limit: Option<u64>,
    /// The same with one more seat a GPU each, for when GPUs run out.
    denser: Vec<Profile>,
}

impl Profile {
    /// `max_seats_per_gpu` means something only for a shared cut.
    pub fn new(name: Name, cut: Cut, groups: Vec<Name>, max_seats_per_gpu: Option<u32>) -> Self {
        let form = |cut| Self {
            name: name.clone(),
            cut,
            groups: groups.clone(),
            memory_limit: None,
            denser: Vec::new(),
        };
        let most = max_seats_per_gpu.unwrap_or(0);
        let denser: Vec<Cut> = match cut {
            Cut::TimeSlice(usual) => (usual..most).map(|it| Cut::TimeSlice(it + 1)).collect(),
            Cut::Mps(usual) => (usual..most).map(|it| Cut::Mps(it + 1)).collect(),
            Cut::Whole | Cut::Mig(_) => Vec::new(),
        };
        let denser = denser.into_iter().map(form).collect();
        Self {
            name,
            cut,
            groups,
            memory_limit: None,
            denser,
        }
    }

    /// Packing does not shrink the limit.
    #[must_use]
    pub fn limited_to(mut self, bytes: Option<u64>) -> Self {
        self.memory_limit = bytes;
        (self.denser.iter_mut()).for_each(|it| it.memory_limit = bytes);
        self
    }

    /// Itself, and then each denser form.
    pub fn forms(&self) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.denser)
    }

    /// Whether one of its forms is cut this way.
    pub fn allows(&self, cut: &Cut) -> bool {
        self.forms().any(|form| form.cut == *cut)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timing {
    /// As set, or else what is used until [`Pool::lead`] has measurements to go by.
    pub lead: SignedDuration,
    pub learns_lead: bool,
    pub provision_timeout: SignedDuration,
    pub idle_node_after: SignedDuration,
}

impl Timing {
    /// The gap left between two classes that need a node cut differently. It is part of a warm-up,
    /// so a short lead implies a short switch.
    pub fn switch(&self) -> SignedDuration {
        (self.lead / 2).min(SignedDuration::from_mins(5))
    }

    /// How long a pod with a contract is expected to take to start, as its images may need pulling.
    pub fn startup(&self) -> SignedDuration {
        self.switch()
    }

    /// How long after it registers a ready node may take to show its GPUs, as a driver is slow to install.
    pub fn driver_timeout(&self) -> SignedDuration {
        self.provision_timeout * 3
    }

    /// How long an autoscaler may take to order a node, or to find that the cloud has none.
    pub fn answer(&self) -> SignedDuration {
        self.provision_timeout / 10
    }

    /// How long a pod whose time is up is expected to take to go.
    pub fn changeover(&self) -> SignedDuration {
        (self.lead / 4).min(SignedDuration::from_mins(1))
    }
}

/// What happens to a pod that holds more GPU memory than its seat has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OverMemory {
    Warn,
    #[default]
    EvictIfCrowding,
    Evict,
}

/// When a pool takes back seats that nobody else needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reclaim {
    pub idle_after: Option<SignedDuration>,
    pub overstay_after: Option<SignedDuration>,
    pub over_memory: OverMemory,
    /// Before work that is no notebook is stopped.
    pub warning: SignedDuration,
    pub notebook_warning: SignedDuration,
}

/// Millionths of the currency.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money(pub u64);

impl NodeGroup {
    /// What an hour of a node with so many GPUs comes to.
    pub(crate) fn rate(&self, gpus: u32) -> Amount {
        Amount {
            gpu: u64::from(gpus) * Amount::ONE,
            cost: self.price_per_hour.0,
        }
    }

    /// An empty list means all.
    pub fn is_among(&self, names: &[Name]) -> bool {
        names.is_empty() || names.contains(&self.name)
    }
}
