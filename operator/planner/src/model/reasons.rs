//! Reasons are data, so that events, status and the plugin all say the same thing.

use strum::{EnumString, IntoStaticStr};

use super::{ObjectName, Tier};

/// What keeps a node from taking pods. Each follows the node's name in a sentence.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    #[error("is being removed")]
    Leaving,
    #[error("is not ready")]
    NotReady,
    #[error("is cordoned")]
    Cordoned,
    #[error("is having its NVIDIA driver upgraded")]
    Upgrading,
    #[error("has the taint {0}, which its group's tolerations do not cover")]
    Tainted(String),
    #[error("has a faulty GPU ({0})")]
    Fault(String),
    #[error("could not be switched ({0})")]
    SwitchFailed(String),
    #[error("is not offering its seats (check its node agent and NVIDIA's device plugin)")]
    NeverOpened,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, thiserror::Error)]
pub enum EvictionCause {
    #[error("its GPU has been idle for longer than the pool allows")]
    Idle,
    #[error("its class is over")]
    Overstay,
    #[error("a booked class needs its seat, and has no other")]
    SeatDue,
    #[error("its budget has nothing left for work outside class")]
    OutOfBudget,
    #[error("its user has no GPU-hours left outside class")]
    OutOfHours,
    #[error("its processes together use more GPU memory than its seat has")]
    OverMemory,
    #[error("its node was lost or closed before it could start")]
    NodeLost,
    #[error("kube-scheduler would not put it on the node chosen for it")]
    NeverBound,
    #[error("its containers could not be started")]
    NeverStarted,
    #[error("its minimum runtime is over, and work that ranks higher needs its seat")]
    Preempted,
    #[error("its minimum runtime is over, and a class needs its seat")]
    ClassDue,
    #[error("its minimum runtime is over, and its budget has nothing left for it")]
    BudgetSpent,
    #[error("its minimum runtime is over, and its budget would hold more than maxGpus")]
    OverMaxGpus,
    #[error("it runs on a spare seat, and nothing else needs its node")]
    NodeUnneeded,
    #[error("its minimum runtime is over, and its node is due for maintenance")]
    Maintenance,
    #[error("its Deployment's new pod has no other seat")]
    Replaced,
}

impl EvictionCause {
    pub fn code(self) -> &'static str {
        self.into()
    }

    /// Whether it waits for the end of a contract, and suspends a Job.
    pub fn is_preemption(self) -> bool {
        matches!(
            self,
            Self::Preempted
                | Self::ClassDue
                | Self::BudgetSpent
                | Self::OverMaxGpus
                | Self::NodeUnneeded
                | Self::Maintenance
        )
    }

    /// Whether the pod can lift it, by what it does on its GPU.
    pub fn is_measured(self) -> bool {
        matches!(self, Self::Idle | Self::OverMemory)
    }

    /// A class and a limit wait only for a server's disruption budget. kube-scheduler's preemption waits for none.
    pub fn overrides_disruption_budget(self, tier: Tier) -> bool {
        let is_due = matches!(self, Self::SeatDue | Self::OutOfBudget | Self::OutOfHours);
        tier != Tier::Serving && (self.is_preemption() || is_due)
    }

    /// What the user of a pod that is warned can do.
    pub fn way_out(self) -> &'static str {
        match self {
            Self::Idle => "Run something on the GPU to keep it.",
            Self::OverMemory => "Free GPU memory to keep it, such as by restarting a kernel.",
            Self::Overstay => "Save your work now. It stays if the class is extended.",
            Self::OutOfBudget | Self::OutOfHours => {
                "Save your work now. It stays if you get a grant, or that limit is raised."
            }
            Self::Replaced => "It stays if another seat comes free.",
            _ => "Save your work now.",
        }
    }

    /// Whether the pod never got to run, so that it has nothing to save and has not failed.
    pub fn is_false_start(self) -> bool {
        matches!(self, Self::NodeLost | Self::NeverBound | Self::NeverStarted)
    }
}

/// What a step is for.
#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Why {
    #[strum(to_string = "for {0}")]
    Class(ObjectName),
    #[strum(to_string = "for work outside class")]
    WaitingWork,
    #[strum(to_string = "on standby for {0}")]
    Standby(ObjectName),
    #[strum(to_string = "for the pods on it")]
    InUse,
    #[strum(to_string = "for minNodes")]
    MinNodes,
    /// The node is empty, and not for long enough to give up.
    #[strum(to_string = "until idleNodeAfter has passed")]
    RecentlyUsed,
    /// The node is empty, and it is no dearer, or safer, to keep it for a class to come.
    #[strum(to_string = "for a class that is soon to be warmed")]
    Bridging,
    /// An uncovered node would take a placeholder that is meant to bring a new one.
    #[strum(to_string = "while its group grows")]
    Growing,
    /// An overdue request is all that shows a group to be out of stock.
    #[strum(to_string = "to learn when its group is back in stock")]
    OutOfStock,
    #[strum(to_string = "as nothing needs it")]
    Unneeded,
    #[strum(to_string = "as it is spent or replaced")]
    Replaced,
    #[strum(to_string = "under the pool's reclaim settings")]
    Reclaim,
    #[strum(to_string = "for a class or a limit")]
    NotebookDue,
    #[strum(to_string = "as part of a preemption")]
    Preemption,
    #[strum(to_string = "for a rollout")]
    Rollout,
    #[strum(to_string = "as it cannot start where it is pinned")]
    PinBroken,
    #[strum(to_string = "as it belongs to no pool")]
    LeftPool,
    #[strum(to_string = "as its pool only observes")]
    ObserveOnly,
    #[strum(to_string = "to keep it up to date")]
    Bookkeeping,
}
