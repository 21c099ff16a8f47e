//! Whose work a pod is, and on what terms it runs.

use jiff::{SignedDuration, Timestamp};

use super::{Amount, Name, PodId};

/// A Job is known by its name and UID, as a pod is.
pub type JobId = PodId;

/// What a pod asks for, besides its seat.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Work {
    /// Once it is seated, the one in its [`Terms`].
    pub budget: Name,
    /// Empty if no one is named.
    pub user: Name,
    pub tier: Tier,
    pub priority: i32,
    /// The contract that it asks for. `None` takes the pool's default, and zero a spare seat.
    pub min_runtime: Option<SignedDuration>,
    /// How long it may take to stop.
    pub grace: SignedDuration,
    /// Its Job or other top owner, which can only be suspended whole.
    pub job: Option<JobId>,
    pub group: Option<Group>,
    /// It is a pod of a course's service.
    pub is_service: bool,
    /// A disruption budget forbids its eviction. While it waits: one will cover it.
    pub is_guarded: bool,
    /// In a server's rollout, the pod of an older revision that is to go for this one.
    pub replaces: Option<Box<PodId>>,
}

/// Budget and user.
type Owner<'a> = (&'a Name, &'a Name);

/// Work that is equal in this has the same standing in fair share.
pub(crate) type Rank<'a> = (Owner<'a>, Tier, i32);

impl Work {
    /// A pod cannot be hurried in its grace period, so an endless one would be an endless contract.
    pub const LONGEST_GRACE: SignedDuration = SignedDuration::from_mins(15);

    /// A service is no user, and a rollout has one pod too many only until the new one is ready.
    pub(crate) fn may_pass_user_seats(&self) -> bool {
        self.is_service || self.replaces.is_some()
    }

    pub(crate) fn owner(&self) -> Owner<'_> {
        (&self.budget, &self.user)
    }

    pub(crate) fn rank(&self) -> Rank<'_> {
        (self.owner(), self.tier, self.priority)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    #[default]
    Interactive,
    Serving,
    Batch,
}

impl Tier {
    /// Whether somebody waits for its answers. All such work ranks alike.
    pub fn is_urgent(self) -> bool {
        self != Self::Batch
    }
}

/// Pods of one namespace that start and stop together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub name: Name,
    pub size: u32,
}

/// Pods with the same key stop together. No one can join the group of another user or budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum GangKey<'a> {
    Group {
        namespace: &'a Name,
        name: &'a Name,
        owner: Owner<'a>,
    },
    Job(&'a JobId),
    Pod(&'a PodId),
}

/// What a pod is given with its seat. It is recorded on the pod, and no later setting changes it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Terms {
    pub budget: Name,
    /// Its part of its node, at that day's price.
    pub rate: Amount,
    /// From its start. Zero on a spare seat, and for a notebook that is promised its class instead.
    pub contract: SignedDuration,
    /// It runs on spare capacity, outside fair share.
    pub spare: bool,
    /// The budget whose grant to its user pays for it.
    pub grant: Option<Name>,
    /// The start of its course's class, if it was seated for one.
    pub class: Option<Timestamp>,
}
