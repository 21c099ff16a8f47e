//! Which nodes are kept, and which are asked for.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::{
    no_shows::put_off,
    payers::{payer_for, payer_of},
    rollover::exit_time,
};
use crate::{
    demand::{Class, Stage},
    inventory::{Fate, GroupInfo, Inventory, NodeInfo},
    model::{Node, Payer, Placement, Profile, RefusalCause, Scaling, Why},
    quota::Tree,
    reserve::Seating,
    timeline::{Delivery, Holder, Machine, Reservation, Timeline},
};

pub(crate) struct Keeping<'t> {
    /// By node.
    pub nodes: Vec<Keep>,
    /// By group.
    pub requests: Vec<Vec<Request<'t>>>,
}

pub(crate) struct Keep {
    /// `None` lets it go.
    pub why: Option<Why>,
    pub idle_since: Option<Timestamp>,
    pub payer: Option<Payer>,
}

#[derive(Clone)]
pub(crate) struct Request<'t> {
    pub kind: Option<&'t Placement>,
    pub why: Why,
    pub payer: Option<Payer>,
    pub until: Timestamp,
}

pub(crate) fn keep<'t>(
    seating: &'t Seating<'_>,
    classes: &[Class<'_>],
    tree: &Tree<'_>,
) -> Keeping<'t> {
    let timeline = &seating.timeline;
    let (inventory, now) = (timeline.inventory, timeline.inventory.clock.now);
    let (mut nodes, mut requests) = (Vec::new(), vec![Vec::new(); inventory.groups.len()]);
    let put_off = put_off(timeline, classes);
    for (id, machine) in timeline.machines() {
        let (why, payer) = (need(machine), payer_of(machine, timeline, tree));
        if machine.info.node.is_some() {
            nodes.push(Keep {
                why,
                idle_since: None,
                payer,
            });
        } else if let Some(why) = why.filter(|_| !put_off.contains(&id)) {
            let (group, kind) = (
                &inventory.groups[machine.info.preference],
                machine.kind.as_ref(),
            );
            if machine.delivery == Delivery::Refused && group.is_partly_delivering(kind) {
                continue;
            }
            let is_a_long_shot = why == Why::WaitingWork && machine.delivery != Delivery::OnOrder;
            if is_a_long_shot && would_hold_an_idle_node(inventory, group, kind, &nodes) {
                continue;
            }
            let until = exit_time(&machine.live_classes(), now);
            requests[machine.info.preference].push(Request {
                kind,
                why,
                payer,
                until,
            });
        }
    }
    let new = (timeline.machines().skip(nodes.len())).flat_map(|(_, machine)| machine.live());
    // A class that is being warmed could still move, and leave its nodes to one that is short.
    let is_short = |it: &Class<'_>| it.is_active() && seating.lack(it) > 0;
    let any_is_short = classes.iter().any(is_short);
    let waiting =
        (classes.iter()).filter(|it| is_short(it) || (any_is_short && it.stage == Stage::Warming));
    let lacking: Vec<&Profile> = waiting.map(|it| it.profile).collect();
    let coming: Vec<&Profile> = new.filter_map(|it| it.profile).collect();
    for (group, requests) in inventory.groups.iter().zip(&mut requests) {
        if group.spec.scaling == Scaling::Fixed {
            continue;
        }
        let keeps = &mut nodes[group.nodes.clone()];
        let infos = &inventory.nodes[group.nodes.clone()];
        let missing = keep_minimum(infos, keeps, group, requests.len());
        let until = exit_time(&[], now);
        let any_node = |why| Request {
            kind: None,
            why,
            payer: None,
            until,
        };
        requests.extend((0..missing).map(|_| any_node(Why::MinNodes)));
        requests.truncate(group.room);
        keep_idle((timeline, tree), group, requests, keeps);
        // One refused request stays while seats are lacking, to show when stock returns. With no word
        // from the autoscaler it is all the evidence there is, so it stays while other nodes come too.
        let is_silent =
            (group.requests.iter()).any(|it| it.fate == Fate::Refused(RefusalCause::Timeout));
        let mut awaited = lacking.iter().chain(coming.iter().filter(|_| is_silent));
        let can_run = |it: &&Profile| inventory.pool.can_run(it, group.spec);
        let has_place = requests.len() < group.room && requests.iter().all(|it| it.kind.is_some());
        if group.is_out_of(None) && has_place && group.on_order == 0 && awaited.any(can_run) {
            requests.push(any_node(Why::OutOfStock));
        }
    }
    Keeping { nodes, requests }
}

/// A request has the group's idle nodes held, lest it land on one. That is not worth it for work that has
/// been refused since: it asks again once they have gone.
fn would_hold_an_idle_node(
    inventory: &Inventory<'_>,
    group: &GroupInfo<'_>,
    kind: Option<&Placement>,
    keeps: &[Keep],
) -> bool {
    let Some(ran_out) = group.ran_out_at(kind) else {
        return false;
    };
    let unneeded = group.nodes.clone().filter(|id| keeps[*id].why.is_none());
    let sound = unneeded
        .map(|id| &inventory.nodes[id])
        .filter(|it| it.standing.trouble().is_none());
    let is_above_minimum = group.nodes.len() > group.spec.min_nodes as usize;
    is_above_minimum
        && sound.filter_map(|it| it.node).any(|node| {
            node.idle_since().unwrap_or(inventory.clock.now) <= ran_out
                && kind.is_none_or(|it| it.allows(|key| node.label(key)))
        })
}

fn need(machine: &Machine<'_>) -> Option<Why> {
    let classes = machine.live().filter_map(|it| it.class);
    if let Some(class) = classes.min_by_key(|it| it.id) {
        return Some(Why::Class(class.course.name.clone()));
    }
    let work = machine.live().filter(|it| it.standby().is_none());
    match work.map(|it| it.holder != Holder::Waiting).max() {
        Some(true) => Some(Why::InUse),
        Some(false) => Some(Why::WaitingWork),
        None => Some(Why::Standby(
            machine.live().find_map(Reservation::standby)?.name.clone(),
        )),
    }
}

/// Keeps nodes up to `minNodes`, and returns how many more that takes.
fn keep_minimum(
    nodes: &[NodeInfo<'_>],
    keeps: &mut [Keep],
    group: &GroupInfo<'_>,
    asked: usize,
) -> usize {
    let kept = asked + keeps.iter().filter(|it| it.why.is_some()).count();
    let missing = (group.spec.min_nodes as usize).saturating_sub(kept);
    let mut spare: Vec<_> = nodes.iter().zip(keeps).collect();
    spare.retain(|(info, keep)| keep.why.is_none() && info.standing.trouble().is_none());
    spare.sort_by_key(|(info, _)| !info.is_held());
    for (_, keep) in spare.iter_mut().take(missing) {
        (keep.why, keep.payer) = (Some(Why::MinNodes), None);
    }
    missing.saturating_sub(spare.len())
}

/// Decides on the nodes that nothing needs.
fn keep_idle(
    (timeline, tree): (&Timeline<'_>, &Tree<'_>),
    group: &GroupInfo<'_>,
    requests: &[Request<'_>],
    keeps: &mut [Keep],
) {
    let (pool, clock) = (timeline.inventory.pool, timeline.inventory.clock);
    let (now, patience) = (clock.now, pool.timing.idle_node_after);
    if keeps.iter().all(|it| it.why.is_some()) {
        return;
    }
    let standing_by = keeps.iter().filter(|it| it.why == Some(Why::MinNodes));
    let (mut needs, bridge) = (
        later_needs(timeline, tree, group),
        pool.bridge(group.spec, now),
    );
    needs.truncate(needs.len().saturating_sub(standing_by.count()));
    let infos = &timeline.inventory.nodes[group.nodes.clone()];
    for (info, keep) in infos.iter().zip(keeps) {
        let Some(node) = info.node.filter(|_| keep.why.is_none()) else {
            continue;
        };
        let record = node.record.as_ref();
        // No student is about to come back to a node whose class was called off before it began.
        let first_booking = record.and_then(|it| it.bookings.first());
        let is_called_off = first_booking.is_some_and(|it| it.start > now);
        let idle_since = record.and_then(|record| record.idle_since);
        let idle_since = idle_since.unwrap_or(if is_called_off { now - patience } else { now });
        let (is_sound, let_go_at) = (info.standing.trouble().is_none(), idle_since + patience);
        let is_ours = is_sound && info.is_held();
        // kube-scheduler may use a node that looks closed, as every pod tolerates `not-ready:NoExecute`
        // for a while. Dropping the placeholder that landed there would only make room for the next.
        let has_just_taken_one = || {
            let mut bound = (info.placeholders.iter()).filter(|it| it.node.is_some() && !it.spent);
            bound.any(|it| !clock.reached(it.created + pool.timing.provision_timeout))
        };
        keep.idle_since = Some(idle_since);
        let need = needs.pop_if(|(at, _)| is_ours && *at <= let_go_at + bridge);
        let (why, kept_for) = if let Some((_, payer)) = need {
            (Some(Why::Bridging), Some(payer))
        } else if is_ours && !clock.reached(let_go_at) {
            (Some(Why::RecentlyUsed), None)
        } else {
            let is_in_the_way = || is_sound || takes_placeholders(node) || has_just_taken_one();
            let could_land = |it: &&Request<'_>| {
                it.kind
                    .is_none_or(|kind| kind.allows(|key| node.label(key)))
            };
            let request = requests.iter().find(could_land).filter(|_| is_in_the_way());
            (
                request.map(|_| Why::Growing),
                request.and_then(|it| it.payer.clone()),
            )
        };
        // The last work pays for no more than the tail that it was counted for.
        if matches!(why, Some(Why::Bridging | Why::Growing)) {
            if info.is_rented && clock.reached(idle_since + pool.tail(group.spec)) {
                keep.payer = kept_for;
            }
        } else if keep.payer.is_some() && clock.reached(let_go_at + Payer::LAPSES_AFTER) {
            keep.payer = None;
        }
        keep.why = why;
    }
}

/// When each of the group's unused machines will be asked for by a later class, and by whom. The soonest is last.
fn later_needs(
    timeline: &Timeline<'_>,
    tree: &Tree<'_>,
    group: &GroupInfo<'_>,
) -> Vec<(Timestamp, Payer)> {
    let machines = timeline.machines().map(|(_, it)| it);
    let own = machines.filter(|it| it.info.preference == group.template.preference);
    let unused = own.filter(|it| !it.is_live());
    let needs = unused.filter_map(|machine| {
        let classes =
            (machine.reservations.iter()).filter_map(|it| Some((it.class?.warm_from, it)));
        let (at, first) = classes.min_by_key(|(at, _)| *at)?;
        Some((at, payer_for(first, tree)))
    });
    let mut needs: Vec<_> = needs.collect();
    needs.sort_by_key(|(at, _)| Reverse(*at));
    needs
}

fn takes_placeholders(node: &Node) -> bool {
    let is_closed = node.leaving || node.cordon.is_some() || node.untolerated_taint.is_some();
    node.ready_since.is_some() && !is_closed
}
