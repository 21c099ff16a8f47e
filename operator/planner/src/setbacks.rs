//! Pods that were seated and could not start, and what follows for those that are made in their place.

use std::borrow::Cow;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::{
    clock::Clock,
    model::{
        EvictionCause, Hitch, Placement, Pod, PodId, PodState, Seat, Setback, Snapshot, Timing,
        Wait,
    },
};

/// kube-scheduler tries again by itself as a neighbour goes, or a driver registers.
const SECOND_TRY: SignedDuration = SignedDuration::from_secs(10);
/// For a pod that does not start, with no word of why. The largest images are pulled sooner.
const LONGEST_START: SignedDuration = SignedDuration::from_hours(1);
const FIRST_PAUSE: SignedDuration = SignedDuration::from_hours(1);
pub(crate) const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(24);
/// After so many rejections, the next node is not worth renting.
const MOST_PINS: usize = 3;

/// Why the pod is to give its seat back, if it is not going to start there.
pub(crate) fn false_start(seat: &Seat, timing: &Timing, clock: &Clock) -> Option<EvictionCause> {
    let timeout = timing.provision_timeout;
    let (patience, cause) = match seat.hitch.as_deref() {
        Some(Hitch::Rejected(_)) if !seat.bound => {
            (SECOND_TRY.min(timeout), EvictionCause::NeverBound)
        }
        _ if !seat.bound => (timeout, EvictionCause::NeverBound),
        Some(Hitch::CannotStart(_)) => (timeout, EvictionCause::NeverStarted),
        _ if seat.started.is_none() => (LONGEST_START.max(timeout), EvictionCause::NeverStarted),
        _ => return None,
    };
    clock.reached(seat.since + patience).then_some(cause)
}

/// Keeps each waiting pod off the nodes that rejected its like, or out of line. Returns what those that are
/// only kept off some nodes are told if no other will do.
pub(crate) fn heed(snapshot: &mut Cow<'_, Snapshot>, clock: &Clock) -> Vec<(PodId, Wait)> {
    let learnt: Vec<_> = snapshot.pools.iter().map(|it| it.learnt.clone()).collect();
    let mut by_origin: HashMap<u64, Vec<&Setback>> = HashMap::default();
    for setback in learnt
        .iter()
        .flat_map(|it| it.values())
        .flat_map(|it| &it.setbacks)
    {
        by_origin.entry(setback.origin).or_default().push(setback);
    }
    for all in by_origin.values_mut() {
        all.sort_by_key(|it| (it.at, &it.node));
    }
    let mut told = Vec::new();
    for index in (0..snapshot.pods.len()).take_while(|_| !by_origin.is_empty()) {
        let pod = &snapshot.pods[index];
        let own = by_origin
            .get(&pod.origin)
            .filter(|_| pod.state == PodState::Gated { obstacle: None });
        let Some((nodes, wait)) = own.and_then(|all| verdict(pod, all, clock)) else {
            continue;
        };
        let pod = &mut snapshot.to_mut().pods[index];
        if nodes.is_empty() {
            pod.state = PodState::Gated {
                obstacle: Some(wait),
            };
        } else {
            pod.placement = pod.placement.and(&Placement::not_on(nodes));
            told.push((pod.id.clone(), wait));
        }
    }
    told
}

/// The nodes that the pod keeps off, or none if it keeps off all. Each round that fails doubles the pause.
fn verdict(pod: &Pod, all: &[&Setback], clock: &Clock) -> Option<(Vec<String>, Wait)> {
    let rounds = all.chunk_by(|a, b| b.at < a.at + FIRST_PAUSE);
    let (round, doublings) = (rounds.clone().next_back()?, rounds.count().min(6) - 1);
    let last = round.last()?;
    let until: Timestamp = last.at + (FIRST_PAUSE * (1 << doublings)).min(LONGEST_PAUSE);
    let never_started = last.cause == EvictionCause::NeverStarted;
    // Its user has made it again, and may have mended it.
    if (never_started && pod.notebook && !pod.has_owner) || clock.reached(until) {
        return None;
    }
    let mut nodes: Vec<_> = round.iter().map(|it| it.node.to_string()).collect();
    nodes.sort_unstable();
    nodes.dedup();
    if never_started || nodes.len() >= MOST_PINS {
        nodes.clear();
    }
    let cause = last.words.clone().unwrap_or_else(|| last.cause.to_string());
    Some((nodes, Wait::CouldNotStart { cause, until }))
}
