//! Chooses whose seats are taken back, and from when.

use jiff::{SignedDuration, Timestamp};

use super::{
    assignment::Assignment,
    fit::{fit, fits_beside},
    fleet::Timeline,
    gang::{Gang, GangId},
    machine::MachineId,
    reservation::{Outlook, Reservation, Want},
};
use crate::model::EvictionCause;

/// Preempts whatever classes were booked over, and no more.
pub(crate) fn preempt_for_classes(timeline: &mut Timeline<'_>) {
    let nodes = timeline.gangs().iter().flat_map(Gang::nodes);
    for id in sorted(nodes) {
        while let Some((gang, needed_at)) = next_victim(timeline, id) {
            timeline.preempt(gang, needed_at, EvictionCause::ClassDue);
        }
    }
}

/// The seats of classes that running work will still have at their bell.
pub(crate) fn late_seats(timeline: &Timeline<'_>) -> u32 {
    let late_on = |id| {
        let machine = timeline.machine(id);
        machine.seats_of(|class| {
            let stays = |it: &Reservation<'_>| {
                it.outlook == Outlook::Staying
                    && timeline.free_by(it).is_none_or(|at| at > class.span.start)
            };
            class.class.is_some() && !class.is_present() && !fits_beside(machine, class, stays)
        })
    };
    let nodes = timeline.gangs().iter().flat_map(Gang::nodes);
    sorted(nodes.chain(timeline.with_notebooks()))
        .map(late_on)
        .sum()
}

fn next_victim(timeline: &Timeline<'_>, id: MachineId) -> Option<(GangId, Timestamp)> {
    let machine = &*timeline.if_nobody_left(id, timeline.machine(id));
    let switch = timeline.inventory.pool.timing.switch();
    let stays_until = |it: &Reservation<'_>, time: Timestamp| {
        let preemption = it.gang().and_then(|gang| timeline.preemption(gang));
        it.outlook == Outlook::Staying && preemption.is_none_or(|it| it.needed_at > time)
    };
    let victim =
        |class: &Reservation<'_>| {
            let bell = class.span.start;
            // A job goes before a notebook does, unless the notebook can be gone sooner.
            let is_crowded = |free_by: Timestamp| {
                let is_sooner = |id: usize| timeline.notebooks()[id].free_by().max(bell) < free_by;
                !fits_beside(machine, class, |it| {
                    stays_until(it, bell) && !it.notebook().is_some_and(is_sooner)
                })
            };
            let victims =
                machine.reservations.iter().filter_map(|it| {
                    let (gang, is_cut_apart) = (it.gang()?, it.cut != class.cut);
                    let needed_at = if is_cut_apart { bell - switch } else { bell };
                    let free_by = timeline.gangs()[gang].free_by.max(bell);
                    let is_anothers =
                        timeline.gangs()[gang].is_anothers(needed_at, timeline.inventory);
                    (stays_until(it, needed_at) && (is_cut_apart || is_crowded(free_by)))
                        .then_some((bell, needed_at, free_by, is_anothers, gang))
                });
            victims.min()
        };
    let (_, needed_at, .., gang) = machine.awaited().filter_map(victim).min()?;
    Some((gang, needed_at))
}

/// The soonest that `want` fits on a machine if gangs that `may_preempt` picks are stopped, with as
/// few victims as that takes. Gangs that are going anyway count as picked.
pub(crate) fn opening<'a>(
    timeline: &Timeline<'a>,
    id: MachineId,
    want: &Want<'a>,
    may_preempt: impl Fn(GangId) -> bool,
) -> Option<Assignment<'a>> {
    let (machine, gangs) = (timeline.machine(id), timeline.gangs());
    let switch = timeline.inventory.pool.timing.switch();
    let is_going = |it: GangId| {
        let preemption = timeline.preemption(it);
        preemption.is_some_and(|p| p.needed_at <= gangs[it].free_by)
    };
    // Each with the time that a switch takes after it.
    let victim = |it: &Reservation<'_>| {
        let gang = it.gang().filter(|id| is_going(*id) || may_preempt(*id))?;
        if it.cut == Some(&want.profile.cut) {
            Some((gang, SignedDuration::ZERO))
        } else {
            Some((gang, switch))
        }
    };
    let stays_for_ever =
        |it: &Reservation<'_>| it.span.end == Timestamp::MAX && victim(it).is_none();
    fit(machine, want, switch, |it| it.end_if(stays_for_ever(it))).ok()?;
    let mut possible: Vec<_> = machine.reservations.iter().filter_map(victim).collect();
    possible.sort_unstable();
    possible.dedup();
    let free_from = |(gang, gap): &(GangId, SignedDuration)| gangs[*gang].free_by + *gap;
    let later = possible.iter().map(|it| free_from(it).max(want.span.start));
    sorted(later.chain([want.span.start])).find_map(|start| {
        let want = want.starting_at(start);
        let fits_without = |victims: &[(GangId, SignedDuration)]| {
            let goes =
                |it: &Reservation<'_>| victims.iter().any(|(gang, _)| it.gang() == Some(*gang));
            let end_of = |it: &Reservation<'_>| {
                (it.outlook <= Outlook::PackingUp && !goes(it))
                    .then(|| timeline.end_beside(it, &want))
            };
            timeline.fits_to_the_end(id, &want, end_of)
        };
        let mut victims = possible.clone();
        victims.retain(|victim| free_from(victim) <= start);
        if !fits_without(&victims) {
            return None;
        }
        let is_anothers = |id: GangId, gap| gangs[id].is_anothers(start - gap, timeline.inventory);
        victims.sort_by_key(|&(id, gap)| (!is_going(id), is_anothers(id, gap)));
        for index in (0..victims.len()).rev() {
            let spared = victims.remove(index);
            if !fits_without(&victims) {
                victims.insert(index, spared);
            }
        }
        let deadlines = victims.iter().map(|(gang, gap)| (*gang, start - *gap));
        Some(Assignment {
            victims: deadlines.collect(),
            ..Assignment::on(id, want)
        })
    })
}

/// The best [`opening`] on any machine. `may_preempt` picks no gang that is not `among` these.
pub(crate) fn best_opening<'a>(
    timeline: &Timeline<'a>,
    want: &Want<'a>,
    among: &[GangId],
    may_preempt: impl Fn(GangId) -> bool,
) -> Option<Assignment<'a>> {
    let (gangs, pool) = (timeline.gangs(), timeline.inventory.pool);
    let hopeful = (among.iter().copied().filter(|id| may_preempt(*id))).chain(timeline.preempted());
    let machines = sorted(hopeful.flat_map(|id| gangs[id].nodes()));
    let openings = machines.filter_map(|id| opening(timeline, id, want, &may_preempt));
    // Within a warning and a switch from now, who must go matters more than when.
    let soon = timeline.inventory.clock.now + (pool.reclaim.warning + pool.timing.switch() * 2);
    openings.min_by_key(|opening| {
        let victims = opening.victims.iter().map(|it| it.0);
        let start = opening.want.span.start;
        let pods: usize = victims.clone().map(|id| gangs[id].members.len()).sum();
        (start.max(soon), pods, victims.max(), start)
    })
}

/// Each once.
fn sorted<T: Ord, I: Iterator<Item = T>>(items: I) -> std::vec::IntoIter<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items.into_iter()
}
