//! A pod that asks for a GPU.

use jiff::{SignedDuration, Timestamp};

use super::{
    EvictionCause, GangKey, Marks, Name, ObjectName, OverMemory, Placement, PodId, Pool, Reclaim,
    Resources, Terms, Timing, Wait, Work,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Pod {
    pub id: PodId,
    pub created: Timestamp,
    /// Its course's pool, else its namespace's. `None` if the namespace has not joined.
    pub pool: Option<Name>,
    pub course: Option<ObjectName>,
    pub section: Option<Name>,
    pub profile: Option<Name>,
    /// An interactive pod that a person sits at.
    pub notebook: bool,
    /// Whether a controller makes it again.
    pub has_owner: bool,
    pub work: Work,
    pub gpus: u32,
    pub requests: Resources,
    pub placement: Placement,
    pub marks: Marks,
    /// The same for a pod and for the one that is made in its place.
    pub origin: u64,
    pub state: PodState,
    /// When a pod that is being deleted should be gone.
    pub gone_by: Option<Timestamp>,
}

impl Pod {
    /// The node whose seats it takes.
    pub fn node(&self) -> Option<&Name> {
        match &self.state {
            PodState::Gated { .. } => None,
            PodState::Seated(Seat { node, .. }) | PodState::Foreign { node } => Some(node),
        }
    }

    /// Whether it has a spare seat, or asks for no more than one.
    pub(crate) fn is_spare(&self) -> bool {
        let asked = !self.notebook && self.work.min_runtime == Some(SignedDuration::ZERO);
        self.seat().map_or(asked, |seat| seat.terms.spare)
    }

    /// How long it takes to stop. A notebook gets no longer than other work may ask for.
    pub fn grace(&self) -> SignedDuration {
        self.work.grace.min(Work::LONGEST_GRACE)
    }

    pub(crate) fn gang(&self) -> GangKey<'_> {
        let work = &self.work;
        match (&work.group, &work.job) {
            (Some(group), _) => GangKey::Group {
                namespace: &self.id.name.namespace,
                name: &group.name,
                owner: work.owner(),
            },
            (None, Some(job)) => GangKey::Job(job),
            (None, None) => GangKey::Pod(&self.id),
        }
    }

    pub fn seat(&self) -> Option<&Seat> {
        match &self.state {
            PodState::Seated(seat) => Some(seat),
            PodState::Gated { .. } | PodState::Foreign { .. } => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum PodState {
    /// `obstacle` is what would keep it waiting even in an empty pool.
    Gated {
        obstacle: Option<Wait>,
    },
    Seated(Seat),
    /// It came by some other way than the gate: counted, and never touched.
    Foreign {
        node: Name,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Seat {
    pub node: Name,
    pub since: Timestamp,
    /// Whether kube-scheduler has followed the pin.
    pub bound: bool,
    /// When its first container began to run. Charges and the contract count from then.
    pub started: Option<Timestamp>,
    pub terms: Terms,
    /// When a notebook was told, at its start, that a class may need its seat.
    pub leave_by: Option<Timestamp>,
    pub notice: Option<Notice>,
    pub usage: GpuUse,
    pub hitch: Option<Box<Hitch>>,
}

/// What keeps a seated pod from starting, in the words of whoever says so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Hitch {
    /// By kube-scheduler, for a cause that will not pass by itself.
    Rejected(String),
    /// The kubelet cannot pull an image or make a container.
    CannotStart(String),
}

impl Seat {
    /// A contract runs from the pod's start. One that does not start loses it in the end.
    pub(crate) fn contract_ends(
        &self,
        timing: &Timing,
        has_passed: impl Fn(Timestamp) -> bool,
    ) -> Timestamp {
        let waits = [timing.startup(), timing.provision_timeout];
        let expected = || {
            waits
                .into_iter()
                .map(|it| self.since + it)
                .find(|it| !has_passed(*it))
        };
        let start = self.started.or_else(expected).filter(|_| !self.terms.spare);
        start.map_or(self.since, |start| start + self.terms.contract)
    }

    /// Not yet bound.
    pub fn on(node: Name, since: Timestamp, terms: Terms) -> Self {
        Self {
            node,
            since,
            bound: false,
            started: None,
            terms,
            leave_by: None,
            notice: None,
            usage: GpuUse::default(),
            hitch: None,
        }
    }
}

/// A warning that has been given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Notice {
    pub cause: EvictionCause,
    pub evict_at: Timestamp,
}

/// What the node's agent has measured. Unknown use is neither idle nor over.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GpuUse {
    pub idle_since: Option<Timestamp>,
    pub over_memory: bool,
    /// It is the furthest over on a card that is nearly full, where a neighbour is not.
    pub is_crowding: bool,
    /// When the agent last vouched for these. It does so when a warning runs out.
    pub confirmed_at: Option<Timestamp>,
}

impl Pool {
    /// Whether the work says that it needs little time.
    pub(crate) fn is_short(&self, work: &Work) -> bool {
        (work.min_runtime).is_some_and(|it| it <= self.default_min_runtime)
    }

    /// A notebook cannot ask for its own.
    pub(crate) fn contract_for(&self, pod: &Pod) -> SignedDuration {
        let asked = pod.work.min_runtime.filter(|_| !pod.notebook);
        asked.unwrap_or(self.default_min_runtime)
    }
}

impl Reclaim {
    pub(crate) fn evicts_for_memory(&self, usage: &GpuUse) -> bool {
        match self.over_memory {
            OverMemory::Warn => false,
            OverMemory::EvictIfCrowding => usage.over_memory && usage.is_crowding,
            OverMemory::Evict => usage.over_memory,
        }
    }

    pub fn warning_for(&self, pod: &Pod) -> SignedDuration {
        if pod.notebook {
            self.notebook_warning
        } else {
            self.warning
        }
    }
}
