//! A placeholder that waits for a new node, and whether one is coming.

use jiff::{SignedDuration, Timestamp};

use super::{boot::Boot, node::NodeInfo};
use crate::{
    clock::Clock,
    model::{NodeGroup, Placeholder, Placement, Pool, RefusalCause},
};

/// The refusals of one scan come as separate events. Acting on the first would misjudge how many there are.
const ONE_SCAN: SignedDuration = SignedDuration::from_secs(3);
/// cluster-autoscaler does not refuse one pod twice within this, so until then its silence means nothing.
const NOT_REPEATED_FOR: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub placeholder: &'a Placeholder,
    /// When it is given up on.
    pub due: Timestamp,
    pub fate: Fate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    OnOrder,
    Unanswered,
    Refused(RefusalCause),
}

impl<'a> Request<'a> {
    /// `pending` is oldest first, and `nodes` are the group's.
    pub(super) fn all(
        pending: &[&'a Placeholder],
        nodes: &[NodeInfo<'a>],
        (pool, group): (&Pool, &NodeGroup),
        clock: &Clock,
    ) -> Vec<Self> {
        let remembered = || {
            pool.learnt
                .get(&group.name)
                .into_iter()
                .flat_map(|it| it.refusals.values())
        };
        // The autoscaler backs off from a whole group, whichever kind of node it could not get.
        let is_retry = |at: Timestamp| {
            pending
                .iter()
                .filter_map(|it| it.answer.first_refused)
                .any(|since| since <= at)
                || remembered().any(|it| it.at <= at && at < it.at + pool.timing.provision_timeout)
        };
        let mut requests: Vec<Self> = Vec::with_capacity(pending.len());
        for kind in pending.iter().map(|it| &it.placement) {
            if requests.iter().any(|it| it.placeholder.placement == *kind) {
                continue;
            }
            let alike: Vec<_> = pending
                .iter()
                .copied()
                .filter(|it| it.placement == *kind)
                .collect();
            let times = asking_times(kind, alike.iter().copied(), nodes);
            let refusals = alike.iter().filter_map(|it| it.answer.first_refused);
            let out_since = refusals.min();
            for (placeholder, asked) in alike.iter().zip(&times[times.len() - alike.len()..]) {
                let due = heard_at(*asked, placeholder, nodes) + pool.timing.provision_timeout;
                let fate = match answered(placeholder, (out_since, is_retry), pool, clock) {
                    Fate::OnOrder | Fate::Unanswered if clock.reached(due) => {
                        Fate::Refused(RefusalCause::Timeout)
                    }
                    fate => fate,
                };
                requests.push(Self {
                    placeholder,
                    due,
                    fate,
                });
            }
        }
        requests.sort_by_key(|it| {
            (
                it.fate != Fate::OnOrder,
                it.placeholder.created,
                &it.placeholder.id,
            )
        });
        requests
    }

    /// `None` for any node of the group.
    pub fn kind(&self) -> Option<&'a Placement> {
        Some(&self.placeholder.placement).filter(|it| !it.is_anywhere())
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.fate, Fate::Refused(_))
    }
}

/// When each request for one kind of node was made, met or not, oldest first. kube-scheduler gives a new
/// node to any of them, so nodes are taken to have gone to the oldest.
pub(super) fn asking_times<'a>(
    kind: &Placement,
    pending: impl Iterator<Item = &'a Placeholder>,
    nodes: &[NodeInfo<'a>],
) -> Vec<Timestamp> {
    let all = pending.chain(nodes.iter().filter_map(NodeInfo::request));
    let mut times: Vec<_> = all
        .filter(|it| it.placement == *kind)
        .map(|it| it.created)
        .collect();
    times.sort_unstable();
    times
}

/// cluster-autoscaler takes a node that awaits its driver for an empty one, and so orders nothing for a
/// request that is made meanwhile.
pub(super) fn heard_at(
    asked: Timestamp,
    placeholder: &Placeholder,
    nodes: &[NodeInfo<'_>],
) -> Timestamp {
    let earlier = nodes
        .iter()
        .filter(|it| it.node.is_some_and(|node| node.created <= asked));
    let boots = earlier.filter_map(|it| match it.boot {
        Boot::Until(at) | Boot::Ended(at) => Some(at),
        Boot::Past => None,
    });
    boots
        .chain(placeholder.answer.ordered)
        .fold(asked, Timestamp::max)
}

/// `out_since` is when the first request of its kind was refused.
fn answered(
    it: &Placeholder,
    (out_since, is_retry): (Option<Timestamp>, impl Fn(Timestamp) -> bool),
    pool: &Pool,
    clock: &Clock,
) -> Fate {
    let (answer, wait) = (&it.answer, pool.timing.answer());
    // Most retries fail as the first try did, so one counts only after it has had time to.
    let has_stood = |at: Timestamp| match &answer.refusal {
        Some(last) => last.at < at && clock.reached(at.max(last.at + NOT_REPEATED_FOR) + wait),
        None => clock.reached(at + wait),
    };
    let was_spared = |at| {
        out_since.is_some_and(|since| at <= since && clock.reached(since + wait.min(ONE_SCAN)))
    };
    let is_sure = |at| !is_retry(at) || was_spared(at) || has_stood(at);
    let unrefused = if answer.ordered.is_some_and(is_sure) {
        Fate::OnOrder
    } else {
        Fate::Unanswered
    };
    let Some(refusal) = &answer.refusal else {
        return unrefused;
    };
    let is_back = answer.ordered.is_some_and(has_stood);
    // Where two autoscalers run, the one that lacks the group may speak first.
    let pause = match refusal.cause {
        RefusalCause::NoGroupMatches => wait,
        _ => wait.min(ONE_SCAN),
    };
    if !is_back && clock.reached(answer.first_refused.unwrap_or(refusal.at) + pause) {
        Fate::Refused(refusal.cause)
    } else {
        unrefused
    }
}
