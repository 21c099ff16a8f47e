//! Asks for each node to be cut as its next user needs, and records whose seats it holds.

use super::{Keep, upgrades::defer_upgrade};
use crate::{
    Action, Booking, Cut, CutRequest, Node, NodeRecord, PROFILE_LABEL, Plan, Profile, Scaling, Why,
    demand::{ClassId, Demand},
    fleet::{Fleet, Holder, Machine, Standing},
};

pub(crate) fn write_records(
    fleet: &Fleet<'_>,
    demand: &Demand<'_>,
    keeps: &[Keep],
    plan: &mut Plan,
) {
    let mut nodes: Vec<_> = fleet
        .machines
        .iter()
        .zip(keeps)
        .filter_map(|(machine, keep)| Some((machine, machine.node()?, keep)))
        .collect();
    // Where switches must take turns, the nodes that are needed soonest go first.
    nodes.sort_by_key(|(machine, ..)| {
        machine
            .live_reservations()
            .map(|reservation| reservation.span.start)
            .min()
            .unwrap_or(jiff::Timestamp::MAX)
    });
    let in_switch = nodes.iter().filter(|(machine, node, _)| {
        matches!(machine.standing, Standing::Becoming(_))
            && node
                .request()
                .is_some_and(|request| disturbs(machine, request.number))
    });
    // cluster-autoscaler halts when more than 3 nodes, and 45% of all, are unready.
    let mut turns = (nodes.len() / 3).max(3).saturating_sub(in_switch.count());

    for (machine, node, keep) in nodes {
        let mut request = node
            .request()
            .filter(|_| machine.group.fixed_profile.is_none())
            .cloned();
        let mut why = Why::Bookkeeping;
        let due = switch_due(fleet, machine, node, keep);
        let may_switch = defer_upgrade(machine, node, due.is_some(), plan);
        if let Some(cut) = due.filter(|_| may_switch) {
            let number = request
                .as_ref()
                .map(|request| request.number)
                .max(node.agent.answers)
                .unwrap_or(0)
                + 1;
            let needs_turn =
                disturbs(machine, number) && !matches!(machine.standing, Standing::Becoming(_));
            if !needs_turn || turns > 0 {
                turns -= usize::from(needs_turn);
                request = Some(CutRequest {
                    number,
                    cut: cut.clone(),
                    at: fleet.clock.now,
                });
                why = keep.why.clone().unwrap_or(why);
            }
        }
        let switching = request.as_ref() != node.request();
        let record = NodeRecord {
            pool: node.pool.clone(),
            group: node.group.clone(),
            request,
            bookings: bookings(machine, demand),
            held_for: machine.held_for.clone(),
            idle_since: keep.idle_since,
        };
        if node.record.as_ref() != Some(&record) {
            plan.push(
                Action::Record {
                    node: node.name.clone(),
                    record,
                },
                why,
            );
        }
        let is_kept = machine.group.scaling == Scaling::Fixed || keep.why.is_some();
        // Its switch, if it needs one, begins only once it is held.
        let open = !switching && is_kept && Fleet::is_held(machine);
        let profile = open.then(|| open_profile(fleet, machine, node)).flatten();
        if profile != node.label(PROFILE_LABEL) {
            plan.push(
                Action::Label {
                    node: node.name.clone(),
                    profile: profile.map(str::to_owned),
                },
                Why::Bookkeeping,
            );
        }
    }
}

/// An autoscaler expects a new node to show no GPU for a while, but not a running one.
fn disturbs(machine: &Machine<'_>, request_number: u64) -> bool {
    machine.group.scaling == Scaling::Fixed || request_number > 1
}

/// The cut to ask for now, if the node needs another and can be switched.
fn switch_due<'a>(
    fleet: &Fleet<'a>,
    machine: &Machine<'a>,
    node: &Node,
    keep: &Keep,
) -> Option<&'a Cut> {
    // A cordoned node with no placeholder is the first that an autoscaler removes.
    if machine.group.fixed_profile.is_some()
        || node.ready_since.is_none()
        || !Fleet::is_held(machine)
    {
        return None;
    }
    // A profile may have been edited, or asked for before the node's GPUs were known.
    let fits = |cut: &Cut| machine.gpus.as_ref().is_none_or(|it| it.seats(cut).is_ok());
    let is_of_use = |cut: &Cut| fits(cut) && offered(fleet, machine).any(|it| it.allows(cut));
    let standing_by = (machine.group.scaling == Scaling::Fixed || keep.why == Some(Why::MinNodes))
        && !node.request().is_some_and(|it| is_of_use(&it.cut));
    let coming = machine.reservations.iter().filter(|reservation| {
        reservation.profile.is_some()
            && reservation.holder != Holder::Earmarked
            && (standing_by || reservation.holder != Holder::Foreseen)
    });
    let next = coming
        .min_by_key(|reservation| reservation.span.start)
        .and_then(|reservation| reservation.profile);
    let default =
        || offered(fleet, machine).find(|profile| standing_by && machine.seats(&profile.cut) > 0);
    let cut = &next.or_else(default)?.cut;

    let needs_switch = match machine.standing {
        Standing::Open(present) | Standing::Becoming(present) | Standing::Failed(present, _) => {
            present != cut
        }
        Standing::Uncut => true,
        Standing::Unusable(_) => false,
    };
    // Asking for the cut that other people's pods already run on changes nothing under them.
    let disturbs_nobody = machine
        .reservations
        .iter()
        .filter(|reservation| reservation.holder.is_present())
        .all(|reservation| reservation.cut == Some(cut));
    (needs_switch && disturbs_nobody).then_some(cut)
}

fn offered<'a>(
    fleet: &Fleet<'a>,
    machine: &Machine<'a>,
) -> impl Iterator<Item = &'a Profile> + use<'a> {
    let (pool, group) = (fleet.pool, machine.group);
    pool.profiles
        .iter()
        .filter(move |profile| pool.offers(profile, group))
}

/// Of the profiles that mean the node's cut: its next user's, the one it shows, or the first.
fn open_profile<'a>(fleet: &Fleet<'a>, machine: &Machine<'a>, node: &Node) -> Option<&'a str> {
    let Standing::Open(cut) = machine.standing else {
        return None;
    };
    let reserved = |profile: &Profile| {
        machine.live_reservations().any(|reservation| {
            reservation
                .profile
                .is_some_and(|it| it.name == profile.name)
        })
    };
    let shown = |profile: &Profile| node.label(PROFILE_LABEL) == Some(&profile.name);
    let best = offered(fleet, machine)
        .filter(|profile| profile.allows(cut))
        .min_by_key(|profile| (!reserved(profile), !shown(profile), profile.cut != *cut))?;
    Some(&best.name)
}

/// Sections that start together are one booking, as a record could not tell them apart.
fn bookings(machine: &Machine<'_>, demand: &Demand<'_>) -> Vec<Booking> {
    let classes = machine.live_classes();
    let together = |a: &ClassId, b: &ClassId| demand.classes[*a].starts_with(&demand.classes[*b]);
    let booking = |sections: &[ClassId]| {
        let class = &demand.classes[sections[0]];
        Booking {
            course: class.course.name.clone(),
            start: class.window.start,
            seats: machine.seats_reserved(|reservation| {
                reservation.class.is_some_and(|id| sections.contains(&id))
            }),
            packed_to: class.packed_to(),
        }
    };
    classes.chunk_by(together).map(booking).collect()
}
