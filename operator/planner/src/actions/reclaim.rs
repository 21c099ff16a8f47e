//! Takes seats back: from pods that can never start, and from others only as the pool allows.

use jiff::Timestamp;

use super::preempt::is_being_preempted;
use crate::{
    Action, Cordon, EvictionCause, Notice, Plan, Pod, Seat, Why,
    demand::{Demand, Membership},
    fleet::{Fleet, Machine, Outlook},
};

pub(crate) fn reclaim(fleet: &Fleet<'_>, demand: &Demand<'_>, plan: &mut Plan) {
    for pod in demand.pods.iter().filter(|pod| pod.gone_by.is_none()) {
        let Some(seat) = pod.seat() else { continue };
        let is_preempted = is_being_preempted(fleet, pod);
        if !seat.bound {
            if let Some(cause) = broken_pin(fleet, seat).filter(|_| !is_preempted) {
                plan.push(
                    Action::Evict {
                        pod: pod.id.clone(),
                        cause,
                    },
                    Why::PinBroken,
                );
            }
            continue;
        }
        if seat.usage.over_memory && !fleet.pool.reclaim.evict_over_memory {
            plan.over_memory.insert(pod.id.clone());
        }
        if is_preempted {
            continue;
        }
        let due = causes(fleet, demand, pod, seat);
        match seat.notice {
            Some(Notice { cause, evict_at }) if due.contains(&cause) => {
                // An agent that has died leaves its last figures behind.
                let measured = matches!(cause, EvictionCause::Idle | EvictionCause::OverMemory);
                let certain = !measured || seat.usage.confirmed_at >= Some(evict_at);
                if fleet.clock.reached(evict_at) && certain {
                    plan.push(
                        Action::Evict {
                            pod: pod.id.clone(),
                            cause,
                        },
                        Why::Reclaim,
                    );
                }
            }
            given => {
                let evict_at = fleet.clock.now + fleet.pool.reclaim.warning;
                let notice = due.first().map(|&cause| Notice { cause, evict_at });
                if notice != given {
                    plan.push(
                        Action::Notify {
                            pod: pod.id.clone(),
                            notice,
                        },
                        Why::Reclaim,
                    );
                }
            }
        }
    }
}

/// A pin cannot be undone, so a pod that cannot follow it would wait for ever.
fn broken_pin(fleet: &Fleet<'_>, seat: &Seat) -> Option<EvictionCause> {
    let elsewhere = || (fleet.snapshot.nodes.iter()).find(|node| node.name == seat.node);
    let node = (fleet.machine_of(&seat.node).and_then(Machine::node)).or_else(elsewhere);
    if node.is_none_or(|node| {
        node.leaving || node.ready_since.is_none() || node.cordon == Some(Cordon::ByOthers)
    }) {
        return Some(EvictionCause::NodeLost);
    }
    fleet
        .clock
        .reached(seat.since + fleet.pool.timing.provision_timeout)
        .then_some(EvictionCause::NeverBound)
}

/// Every reason to warn the pod now. Those that it cannot undo come first.
fn causes(fleet: &Fleet<'_>, demand: &Demand<'_>, pod: &Pod, seat: &Seat) -> Vec<EvictionCause> {
    let reclaim = &fleet.pool.reclaim;
    let overstay_after = reclaim.overstay_after.filter(|_| pod.notebook);
    let idle_after = reclaim.idle_after.filter(|_| pod.notebook);
    let ended = match demand.membership.get(&pod.id) {
        Some(Membership::Overstayer(ended)) => Some(*ended),
        _ => None,
    };
    let warn_at: [(EvictionCause, Option<Timestamp>); 4] = [
        (
            EvictionCause::SeatDue,
            (seat.leave_by).and_then(|leave_by| {
                Some(needed_back(fleet, pod)?.max(leave_by) - reclaim.warning)
            }),
        ),
        (
            EvictionCause::Overstay,
            ended
                .zip(overstay_after)
                .map(|(ended, after)| ended + after),
        ),
        (
            EvictionCause::OverMemory,
            (reclaim.evict_over_memory && seat.usage.over_memory).then_some(fleet.clock.now),
        ),
        (
            EvictionCause::Idle,
            seat.usage
                .idle_since
                .zip(idle_after)
                .map(|(since, after)| since + after),
        ),
    ];
    warn_at
        .into_iter()
        .filter(|(_, at)| at.is_some_and(|at| fleet.clock.reached(at)))
        .map(|(cause, _)| cause)
        .collect()
}

/// When a borrower must go for the first class that has no room beside it. Of several borrowers on
/// a node, as many stay as fit.
fn needed_back(fleet: &Fleet<'_>, pod: &Pod) -> Option<Timestamp> {
    let (machine, timing) = (fleet.machine_of(pod.node()?)?, &fleet.pool.timing);
    let own =
        (machine.reservations.iter()).find(|reservation| reservation.borrower == Some(&pod.id))?;
    let crowded_at = |bell: Timestamp| {
        let there = || {
            machine
                .reservations
                .iter()
                .filter(|reservation| match reservation.borrower {
                    Some(borrower) => *borrower <= pod.id,
                    None => {
                        reservation.outlook == Outlook::Staying && reservation.span.contains(&bell)
                    }
                })
        };
        let seats: u32 = there().map(|reservation| reservation.seats).sum();
        let resources = there().map(|reservation| reservation.resources).sum();
        seats > own.cut.map_or(0, |cut| machine.seats(cut))
            || machine.capacity.holds(resources) == 0
    };
    let classes = (machine.reservations.iter())
        .filter(|reservation| reservation.class.is_some() && !reservation.holder.is_present());
    let needed = classes.filter_map(|class| {
        let bell = class.span.start;
        if class.cut == own.cut {
            crowded_at(bell).then_some(bell)
        } else {
            Some(bell - timing.switch())
        }
    });
    Some(needed.min()? - timing.changeover())
}
