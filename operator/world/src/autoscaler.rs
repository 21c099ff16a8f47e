//! Orders machines for waiting placeholders as cluster-autoscaler does, and tells them what came of that.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::Timestamp;
use schoolbell_planner::{
    Name, Node, NodeGroup, Placeholder, Pool, Refusal, RefusalCause, Snapshot,
};

use crate::{
    clock::{Clock, Delays, Seconds},
    cloud::{Cloud, Stock, could_take, labels},
};

/// A machine is ordered in the first that its placeholder allows.
pub const ZONES: [&str; 3] = ["a", "b", "c"];
const FIRST_BACKOFF: Seconds = 5 * 60;
const LONGEST_BACKOFF: Seconds = 30 * 60;
const BACKOFF_FORGOTTEN_AFTER: Seconds = 3 * 3600;
/// It says each thing of one pod no more often.
const QUIET_FOR: Seconds = 5 * 60;

#[derive(Debug, Clone, Default)]
pub(crate) struct Autoscaler {
    /// By pool and node group.
    groups: BTreeMap<(Name, Name), Group>,
}

#[derive(Debug, Clone, Default)]
struct Group {
    /// Orders with no stock behind them, each with its zone and when it fails.
    doomed: Vec<(&'static str, Seconds)>,
    /// When the last began, and how long it is.
    backoff: Option<(Seconds, Seconds)>,
}

impl Group {
    fn is_backing_off(&mut self, clock: &mut Clock) -> bool {
        let (now, ordered) = (clock.second(), self.doomed.len());
        self.doomed.retain(|(_, at)| !clock.has_reached(*at));
        if self.doomed.len() < ordered {
            let recent = self
                .backoff
                .filter(|(since, _)| now < since + BACKOFF_FORGOTTEN_AFTER);
            let length = recent.map_or(FIRST_BACKOFF, |(since, length)| {
                if now < since + length {
                    length
                } else {
                    length * 2
                }
            });
            self.backoff = Some((now, length.min(LONGEST_BACKOFF)));
        }
        self.backoff
            .is_some_and(|(since, length)| now < since + length)
    }
}

impl Autoscaler {
    /// Orders a machine for each waiting placeholder that no node or earlier order will take.
    pub fn scale_up(
        &mut self,
        snapshot: &mut Snapshot,
        (cloud, stock): (&mut Cloud, &Stock<'_>),
        clock: &mut Clock,
        delays: &Delays,
    ) {
        let Snapshot {
            pools,
            nodes,
            placeholders,
            ..
        } = snapshot;
        for (pool, group) in pools
            .iter()
            .flat_map(|pool| pool.groups.iter().map(move |it| (pool, it)))
        {
            let is_ours = |it: &&mut Placeholder| {
                it.node.is_none() && it.pool == pool.name && it.group == group.name
            };
            let mut waiting: Vec<_> = placeholders.iter_mut().filter(is_ours).collect();
            if waiting.is_empty() && self.groups.values().all(|it| it.doomed.is_empty()) {
                continue;
            }
            let state = self
                .groups
                .entry((pool.name.clone(), group.name.clone()))
                .or_default();
            let is_backing_off = state.is_backing_off(clock);
            let (mut room, mut in_stock) =
                leave_unserved(&mut waiting, (pool, group), nodes, cloud, stock);
            let mut doomed: Vec<_> = state.doomed.iter().map(|(zone, _)| *zone).collect();
            room = room.saturating_sub(doomed.len());
            for placeholder in waiting {
                let allows = |zone: &&str| {
                    let labels = labels(group, zone);
                    placeholder
                        .placement
                        .allows(|key| labels.get(key).map(Name::as_str))
                };
                if doomed.extract_if(.., |it| allows(it)).next().is_some() {
                    continue;
                }
                let zone = ZONES
                    .into_iter()
                    .find(|it| allows(it) && !stock.zones_without.contains(it));
                let outcome = match (zone, delays.refusal) {
                    (None, _) => Err(RefusalCause::NoGroupMatches),
                    _ if is_backing_off => Err(RefusalCause::Backoff),
                    _ if room == 0 => Err(RefusalCause::AutoscalerMaximum),
                    (Some(zone), _) if in_stock > 0 => {
                        in_stock -= 1;
                        cloud.place_order((pool, group, zone), clock, delays.register);
                        Ok(())
                    }
                    (Some(zone), Some(takes)) => {
                        state.doomed.push((zone, clock.second() + takes));
                        clock.wake_at(clock.second() + takes);
                        Ok(())
                    }
                    (_, None) => Err(RefusalCause::Timeout),
                };
                room -= usize::from(outcome.is_ok());
                if let Some((since, length)) = state.backoff.filter(|_| is_backing_off) {
                    clock.wake_at(since + length);
                }
                if delays.refusal.is_some() {
                    tell(placeholder, outcome, clock);
                }
            }
        }
    }
}

/// Drops those that a node or an order will take. Returns how many more nodes the group may have, and how
/// many the cloud has.
fn leave_unserved(
    waiting: &mut Vec<&mut Placeholder>,
    (pool, group): (&Pool, &NodeGroup),
    nodes: &[Node],
    cloud: &Cloud,
    stock: &Stock<'_>,
) -> (usize, usize) {
    let all = nodes.iter().chain(cloud.ordered());
    // Groups of one name draw on one stock, whatever their pool.
    let alike = all.filter(|it| it.group == group.name);
    let in_stock = stock
        .nodes
        .get(group.name.as_str())
        .map_or(usize::MAX, |it| it.saturating_sub(alike.clone().count()));
    let ours = alike.filter(|it| it.pool == pool.name);
    let taken: HashSet<&str> = cloud.taken().collect();
    let mut free: Vec<&Node> = ours
        .clone()
        .filter(|it| !taken.contains(&*it.name))
        .collect();
    waiting.retain(|placeholder| {
        free.extract_if(.., |it| could_take(it, placeholder))
            .next()
            .is_none()
    });
    (
        (group.max_nodes as usize).saturating_sub(ours.count()),
        in_stock,
    )
}

fn tell(placeholder: &mut Placeholder, outcome: Result<(), RefusalCause>, clock: &mut Clock) {
    let (answer, now) = (&mut placeholder.answer, clock.now);
    let mut may_repeat = |last: Option<Timestamp>| {
        last.is_none_or(|at| clock.has_reached(at.as_second() + QUIET_FOR))
    };
    match outcome {
        Ok(()) if may_repeat(answer.ordered) => answer.ordered = Some(now),
        Err(cause) if may_repeat(answer.refusal.as_ref().map(|it| it.at)) => {
            answer.first_refused.get_or_insert(now);
            answer.refusal = Some(Refusal {
                at: now,
                cause,
                words: None,
            });
        }
        _ => {}
    }
}
