//! Notes each pod that is about to lose a seat on which it could not start.

use super::look::{Look, whole_seconds};
use crate::{
    clock::Clock,
    model::{GroupTimes, Hitch, Setback},
    setbacks::{LONGEST_PAUSE, false_start},
};

pub(super) fn see(look: &mut Look<'_>, clock: &Clock) {
    let (snapshot, now) = (look.snapshot, look.now);
    for pod in snapshot.pods.iter().filter(|it| it.gone_by.is_none()) {
        let troubled = pod
            .seat()
            .filter(|it| it.started.is_none() || it.hitch.is_some());
        let Some((seat, node)) =
            troubled.and_then(|it| Some((it, *look.nodes.get(&it.node.id())?)))
        else {
            continue;
        };
        let pool = snapshot.pool(&node.pool);
        let Some(cause) = pool.and_then(|it| false_start(seat, &it.timing, clock)) else {
            continue;
        };
        let setback = Setback {
            at: whole_seconds(seat.since),
            origin: pod.origin,
            node: node.name.clone(),
            cause,
            words: seat
                .hitch
                .as_deref()
                .map(|(Hitch::Rejected(it) | Hitch::CannotStart(it))| it.clone()),
        };
        let is_alike = |it: &Setback| {
            (it.origin, &it.node, it.at) == (setback.origin, &setback.node, setback.at)
        };
        if !look
            .known(&node.pool, &node.group)
            .is_some_and(|it| it.setbacks.iter().any(is_alike))
            && let Some(GroupTimes { setbacks, .. }) = look.times(&node.pool, &node.group)
        {
            setbacks.retain(|it| now < it.at + LONGEST_PAUSE * 3);
            setbacks.push(setback);
            setbacks.drain(..setbacks.len().saturating_sub(GroupTimes::SETBACKS_KEPT));
        }
    }
}
