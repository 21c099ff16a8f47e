//! Placeholders and warmers exit by themselves, so that a dead operator runs up no bill. While one
//! is needed, its successor starts before it goes.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use crate::{Action, Plan, PodId, Why, clock::Clock, demand::Demand, fleet::Machine};

/// How long a pod outlives the need for it.
const SLACK: SignedDuration = SignedDuration::from_mins(30);
const LONGEST: SignedDuration = SignedDuration::from_hours(12);
pub(super) const HANDOVER: SignedDuration = SignedDuration::from_mins(10);
/// A kubelet that turns a pod away would turn the next away as fast.
const PAUSE: SignedDuration = SignedDuration::from_secs(10);

/// A placeholder or a warmer.
pub(super) struct OwnPod<'a> {
    pub id: &'a PodId,
    pub created: Timestamp,
    pub exits_at: Timestamp,
    pub working: bool,
    pub spent: bool,
}

/// When a new pod on this machine should exit. It sees the machine's classes out even with no operator.
pub(super) fn exit_time(machine: &Machine<'_>, demand: &Demand<'_>, now: Timestamp) -> Timestamp {
    let ends = machine
        .live_classes()
        .into_iter()
        .map(|class| demand.classes[class].window.end);
    exit_time_after(ends.fold(now, Timestamp::max), now)
}

pub(super) fn exit_time_after(needed_until: Timestamp, now: Timestamp) -> Timestamp {
    needed_until.min(now + LONGEST) + SLACK
}

/// Removes the pods that are done, and says whether a new one is due.
pub(super) fn roll_over(mut own_pods: Vec<OwnPod<'_>>, clock: &Clock, plan: &mut Plan) -> bool {
    own_pods.sort_by_key(|own_pod| {
        (
            own_pod.spent,
            Reverse(own_pod.exits_at),
            !own_pod.working,
            own_pod.id,
        )
    });
    let mut due = true;
    let (mut has_newest, mut has_working) = (false, false);
    for own_pod in own_pods {
        let stays = if own_pod.spent {
            let pausing = !has_newest && !clock.reached(own_pod.created + PAUSE);
            due &= !pausing;
            pausing
        } else {
            due &= clock.reached(own_pod.exits_at - HANDOVER);
            let stays = !has_newest || (own_pod.working && !has_working);
            (has_newest, has_working) = (true, has_working || own_pod.working);
            stays
        };
        if !stays {
            plan.push(
                Action::Remove {
                    pod: own_pod.id.clone(),
                },
                Why::Replaced,
            );
        }
    }
    due
}
