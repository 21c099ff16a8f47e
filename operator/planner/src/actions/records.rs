//! Asks for each node to be cut as its next user needs, and records whose seats it holds.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    keeping::{Keep, Keeping},
    upgrades::defer_upgrade,
};
use crate::{
    clock::Clock,
    demand::Demand,
    inventory::{NodeInfo, Standing},
    model::{
        Action, Booking, Cut, CutRequest, HeldFor, Name, Node, NodeRecord, PROFILE_LABEL, Plan,
        Profile, Scaling, Standby, Why,
    },
    reserve::Seating,
    timeline::{Holder, Machine},
};

pub(crate) fn write_records(
    (seating, demand): (&Seating<'_>, &Demand<'_>),
    holds: &[Vec<HeldFor>],
    keeping: &Keeping<'_>,
    plan: &mut Plan,
) {
    let (timeline, infos) = (&seating.timeline, &seating.timeline.inventory.nodes);
    let mut bookings = vec![Vec::new(); infos.len()];
    for (class, booking) in demand.classes.iter().zip(&seating.bookings) {
        for &(id, seats) in &booking.nodes {
            bookings[id].push(Booking {
                course: class.course.name.clone(),
                start: class.window.start,
                section: class.window.section.clone(),
                seats,
                packed_to: booking.packed_to,
            });
        }
    }
    let to_record = bookings.into_iter().zip(holds);
    let mut nodes: Vec<_> = timeline.machines().zip(to_record).collect();
    // Where switches must take turns, the nodes that are needed soonest go first.
    nodes.sort_by_cached_key(|((_, it), _)| {
        let starts = it.live().map(|it| it.span.start);
        starts.fold(Timestamp::MAX, Ord::min)
    });
    let is_switching = |info: &NodeInfo<'_>| matches!(info.standing, Standing::Becoming(_));
    let disturbed = infos.iter().filter(|info| {
        is_switching(info)
            && (info.node.and_then(Node::request)).is_some_and(|it| disturbs(info, it.number))
    });
    // cluster-autoscaler halts when more than 3 nodes, and 45% of all, are unready.
    let mut turns = (infos.len() / 3).max(3).saturating_sub(disturbed.count());

    for ((id, machine), (bookings, held_for)) in nodes {
        let (info, keep) = (machine.info, &keeping.nodes[id]);
        let Some(node) = info.node else { continue };
        let is_switchable = info.group.fixed_profile.is_none();
        let mut request = node.request().filter(|_| is_switchable).cloned();
        let mut why = Why::Bookkeeping;
        let due = switch_due(machine, node, keep)
            .filter(|_| can_be_switched(info, node, timeline.inventory.clock));
        let may_switch = defer_upgrade(machine, node, due.is_some(), plan);
        if let Some(cut) = due.filter(|_| may_switch) {
            let latest = request.as_ref().map(|it| it.number).max(node.agent.answers);
            let number = latest.unwrap_or(0) + 1;
            let needs_turn = disturbs(info, number) && !is_switching(info);
            if !needs_turn || turns > 0 {
                turns -= usize::from(needs_turn);
                let (cut, at) = (cut.clone(), timeline.inventory.clock.now);
                request = Some(CutRequest { number, cut, at });
                why = keep.why.clone().unwrap_or(why);
            }
        }
        let is_kept = info.group.scaling == Scaling::Fixed || keep.why.is_some();
        // Its switch, if it needs one, begins only once it is held.
        let is_open = request.as_ref() == node.request() && is_kept && info.is_held();
        let record = NodeRecord {
            pool: node.pool.clone(),
            group: node.group.clone(),
            request,
            bookings,
            kept: (demand.kept.iter().filter(|it| it.node == id))
                .map(|it| it.departure.clone())
                .collect(),
            standby: standby(machine),
            held_for: held_for.clone(),
            idle_since: keep.idle_since,
            booted_at: info.boot.ended(),
            payer: keep.payer.clone(),
        };
        if node.record.as_ref() != Some(&record) {
            let node = node.name.clone();
            plan.push(Action::Record { node, record }, why);
        }
        let shown = node.label(PROFILE_LABEL);
        let profile = is_open.then(|| open_profile(machine, shown)).flatten();
        if profile != shown {
            let (node, profile) = (node.name.clone(), profile.map(str::to_owned));
            plan.push(
                Action::Label {
                    node,
                    profile: profile.map(Name::from),
                },
                Why::Bookkeeping,
            );
        }
    }
}

/// By budget.
fn standby(machine: &Machine<'_>) -> Vec<Standby> {
    let mut seats: BTreeMap<&Name, u32> = BTreeMap::new();
    for it in machine.live().filter(|it| it.standby().is_some()) {
        *seats.entry(it.charged_to).or_default() += it.seats;
    }
    let entry = |(budget, seats): (&Name, u32)| Standby {
        budget: budget.clone(),
        seats,
    };
    seats.into_iter().map(entry).collect()
}

/// An autoscaler expects a new node to show no GPU for a while, but not a running one.
fn disturbs(info: &NodeInfo<'_>, request_number: u64) -> bool {
    info.group.scaling == Scaling::Fixed || request_number > 1
}

/// An agent cannot switch a node that lacks its driver. One that shows no GPU for long may only need a cut.
fn can_be_switched(info: &NodeInfo<'_>, node: &Node, clock: &Clock) -> bool {
    let has_waited = |ready| clock.reached(ready + info.pool.timing.provision_timeout);
    (!info.boot.is_under_way() || node.ready_since.is_some_and(has_waited))
        && !info.absences.at(info.group, clock.now)
}

/// The cut to ask for now, if the node needs another and can be switched.
fn switch_due<'a>(machine: &Machine<'a>, node: &Node, keep: &Keep) -> Option<&'a Cut> {
    let info = machine.info;
    // A cordoned node with no placeholder is the first that an autoscaler removes.
    if info.group.fixed_profile.is_some() || node.ready_since.is_none() || !info.is_held() {
        return None;
    }
    // A profile may have been edited, or asked for before the node's GPUs were known.
    let fits = |cut: &Cut| info.gpus.as_ref().is_none_or(|it| it.seats(cut).is_ok());
    let is_of_use = |cut: &Cut| fits(cut) && offered(info).any(|it| it.allows(cut));
    let stands_by = (info.group.scaling == Scaling::Fixed || keep.why == Some(Why::MinNodes))
        && !node.request().is_some_and(|it| is_of_use(&it.cut));
    let coming = (machine.reservations.iter())
        .filter(|it| it.is_live() || (stands_by && it.holder == Holder::Foreseen))
        .filter_map(|it| Some((it.span.start, it.profile?)));
    let next = coming.min_by_key(|(start, _)| *start);
    let standby = || offered(info).find(|it| stands_by && info.seats_for(it) > 0);
    let cut = &next.map(|(_, profile)| profile).or_else(standby)?.cut;
    let needs_switch = match info.standing {
        Standing::Open(present) | Standing::Becoming(present) | Standing::Failed(present, _) => {
            present != cut
        }
        Standing::Uncut => true,
        Standing::Unusable(_) => false,
    };
    // Asking for the cut that other people's pods already run on changes nothing under them.
    let disturbs_nobody =
        (machine.reservations.iter()).all(|it| !it.is_present() || it.cut == Some(cut));
    (needs_switch && disturbs_nobody).then_some(cut)
}

fn offered<'a>(info: &'a NodeInfo<'a>) -> impl Iterator<Item = &'a Profile> {
    (info.pool.profiles.iter()).filter(|profile| info.pool.offers(profile, info.group))
}

/// Of the profiles that mean the node's cut: its next user's, the one it shows, or the first.
fn open_profile<'a>(machine: &Machine<'a>, shown: Option<&str>) -> Option<&'a str> {
    let Standing::Open(cut) = machine.info.standing else {
        return None;
    };
    let coming = || machine.live().filter_map(|it| it.profile);
    let is_next = |name: &str| coming().any(|it| it.name == name);
    let best = (offered(machine.info).filter(|it| it.allows(cut)))
        .min_by_key(|it| (!is_next(&it.name), shown != Some(&it.name), it.cut != *cut))?;
    Some(&best.name)
}
