//! Judges whether a node takes pods, soon will, or should be planned around.

use super::boot::Boot;
use crate::{
    clock::Clock,
    model::{
        AgentPhase, Cordon, Cut, DriverUpgrade, Node, NodeGroup, Pool, Trouble, UPGRADE_STATE_LABEL,
    },
};

/// The node lifecycle controller mirrors a cordon as this taint, a moment later.
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// Kubernetes lifts these by itself, some time after the kubelet is ready.
const START_UP_TAINTS: [&str; 4] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
];

/// Where a node stands with its GPUs.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Standing<'a> {
    Open(&'a Cut),
    Becoming(&'a Cut),
    Uncut,
    /// It could not be cut this way, and is not asked again for a while.
    Failed(&'a Cut, Trouble),
    Unusable(Trouble),
}

impl Standing<'_> {
    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Failed(_, trouble) | Self::Unusable(trouble) => Some(trouble),
            Self::Open(_) | Self::Becoming(_) | Self::Uncut => None,
        }
    }
}

pub(super) fn standing<'a>(
    node: &'a Node,
    boot: Boot,
    pool: &'a Pool,
    group: &NodeGroup,
    clock: &Clock,
) -> Standing<'a> {
    if node.leaving {
        return Standing::Unusable(Trouble::Leaving);
    }
    if let Some(fault) = &node.agent.fault {
        return Standing::Unusable(Trouble::Fault(fault.clone()));
    }
    if DriverUpgrade::of(node.label(UPGRADE_STATE_LABEL)) == DriverUpgrade::UnderWay {
        return Standing::Unusable(Trouble::Upgrading);
    }
    if node.cordon == Some(Cordon::ByOthers) {
        return Standing::Unusable(Trouble::Cordoned);
    }
    let in_time = |since| !clock.reached(since + pool.timing.provision_timeout);
    let taint = (node.untolerated_taint.as_deref()).filter(|taint| *taint != CORDON_TAINT);
    // Network and storage plugins have start-up taints of their own, so on a new node any may be one.
    let booting = taint.zip(node.ready_since).is_some_and(|(taint, ready)| {
        boot.is_under_way()
            || in_time(node.created)
            || (START_UP_TAINTS.contains(&taint) && in_time(ready))
    });
    let trouble = match taint {
        _ if node.ready_since.is_none() => Some(Trouble::NotReady),
        Some(taint) if !booting => Some(Trouble::Tainted(taint.to_owned())),
        _ => None,
    };
    let schedulable =
        trouble.is_none() && node.cordon.is_none() && node.untolerated_taint.is_none();
    let awaiting = |cut, since: jiff::Timestamp| {
        if booting || boot.is_under_way() || in_time(boot.ended().map_or(since, |at| at.max(since)))
        {
            Standing::Becoming(cut)
        } else {
            Standing::Unusable(trouble.clone().unwrap_or(Trouble::NeverOpened))
        }
    };

    if let Some(cut) = pool.fixed_cut(group) {
        return if schedulable && node.advertised > 0 {
            Standing::Open(cut)
        } else {
            awaiting(cut, node.created)
        };
    }
    let Some(request) = node.request() else {
        return trouble
            .filter(|_| !in_time(node.created))
            .map_or(Standing::Uncut, Standing::Unusable);
    };
    if node.agent.answers != Some(request.number) {
        return awaiting(&request.cut, request.at);
    }
    match (&node.agent.phase, trouble.clone()) {
        // A kubelet that drops out is to be expected only in mid-switch.
        (AgentPhase::Open { .. } | AgentPhase::Failed { .. }, Some(trouble)) => {
            Standing::Unusable(trouble)
        }
        (AgentPhase::Open { seats }, None)
            if schedulable && *seats > 0 && *seats == node.advertised =>
        {
            Standing::Open(&request.cut)
        }
        (AgentPhase::Failed { message }, None) if in_time(request.at) => {
            Standing::Failed(&request.cut, Trouble::SwitchFailed(message.clone()))
        }
        (AgentPhase::Failed { .. }, None) => Standing::Uncut,
        _ => awaiting(&request.cut, request.at),
    }
}
