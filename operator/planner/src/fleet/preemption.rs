//! Chooses whose seats are taken back, and from when.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use super::{
    Fleet, GangId, MachineId, Preemption,
    machine::{Holder, Machine, Outlook, Reservation, Want},
};
use crate::{EvictionCause, Resources, Scaling, demand::Demand, fair_share::Ranking};

/// How a want gets its seats on one machine.
pub(crate) struct Opening<'a> {
    pub machine: MachineId,
    /// Moved to when the victims can be gone.
    pub want: Want<'a>,
    /// With when each must be gone.
    pub victims: Vec<(GangId, Timestamp)>,
}

impl<'a> Fleet<'a> {
    /// Ends a gang's reservations at `needed_at`, or as soon after as its contracts allow.
    pub fn preempt(&mut self, id: GangId, needed_at: Timestamp, cause: EvictionCause) {
        self.before_preemption(id);
        let gang = &mut self.gangs[id];
        let sooner = gang.preemption.filter(|it| it.needed_at <= needed_at);
        let preemption = *gang
            .preemption
            .insert(sooner.unwrap_or(Preemption { cause, needed_at }));
        let present = self.clock.now + SignedDuration::from_secs(1);
        let gone = preemption.needed_at.max(gang.free_by()).max(present);
        for machine in &gang.machines {
            for reservation in self.machines[*machine]
                .reservations
                .iter_mut()
                .filter(|it| it.is_of(id))
            {
                reservation.span.end = gone;
            }
        }
    }

    pub fn count_as_spare(&mut self, id: GangId) {
        self.gangs[id].yields_to_all = true;
        for machine in &self.gangs[id].machines {
            let preemptibles = self.machines[*machine]
                .reservations
                .iter_mut()
                .filter_map(|it| it.preemptible.as_mut());
            for preemptible in preemptibles.filter(|preemptible| preemptible.gang == id) {
                preemptible.yields_to_all = true;
            }
        }
    }

    /// Puts the gangs in the order in which they lose their seats.
    pub fn rank_gangs(&mut self, ranking: &Ranking<'_>) {
        let mut ids: Vec<GangId> = (0..self.gangs.len()).collect();
        ids.sort_by_cached_key(|id| {
            let gang = &self.gangs[*id];
            // Those who were warned stay the choice, or each pass might warn someone new.
            let first = (
                gang.warned_of.is_some(),
                gang.yields_to_all,
                ranking.exposure(gang.pods[0]),
            );
            (Reverse(first), gang.pods.len(), gang.safe_until)
        });
        for (turn, id) in ids.into_iter().enumerate() {
            self.turns[id] = turn;
        }
    }

    pub fn gangs_in_turn(&self) -> Vec<GangId> {
        let mut ids: Vec<GangId> = (0..self.gangs.len()).collect();
        ids.sort_by_key(|id| self.turns[*id]);
        ids
    }

    /// Preempts whatever classes were booked over, and no more.
    pub fn make_way_for_classes(&mut self) {
        for id in 0..self.machines.len() {
            let machine = &self.machines[id];
            if machine
                .reservations
                .iter()
                .all(|reservation| reservation.preemptible.is_none())
            {
                continue;
            }
            let mut bells: Vec<_> = (machine.reservations.iter())
                .filter(|reservation| {
                    reservation.class.is_some() && !reservation.holder.is_present()
                })
                .map(|reservation| (reservation.span.start, reservation.cut))
                .collect();
            bells.sort_by_key(|(bell, _)| *bell);
            for (bell, cut) in bells {
                let others = self.machines[id]
                    .reservations
                    .iter()
                    .filter(|it| it.cut != cut);
                for preemptible in others.filter_map(|it| it.preemptible).collect::<Vec<_>>() {
                    let before_switch = bell - self.pool.timing.switch();
                    self.preempt(preemptible.gang, before_switch, EvictionCause::ClassDue);
                }
                let seats = cut.map_or(0, |cut| self.machines[id].seats(cut));
                while let Some(gang) = self.one_too_many(&self.machines[id], seats, bell) {
                    self.preempt(gang, bell, EvictionCause::ClassDue);
                }
            }
        }
    }

    fn one_too_many(&self, machine: &Machine<'_>, seats: u32, bell: Timestamp) -> Option<GangId> {
        let is_preempted = |reservation: &Reservation<'_>| {
            let preemption = reservation
                .preemptible
                .and_then(|it| self.gangs[it.gang].preemption);
            preemption.is_some_and(|it| it.needed_at <= bell)
        };
        let there = || {
            let staying = machine
                .reservations
                .iter()
                .filter(|it| it.outlook == Outlook::Staying);
            staying.filter(|reservation| {
                reservation.span.contains(&bell) && !is_preempted(reservation)
            })
        };
        let resources: Resources = there().map(|reservation| reservation.resources).sum();
        let fits = there().map(|reservation| reservation.seats).sum::<u32>() <= seats
            && machine.capacity.holds(resources) > 0;
        let preemptibles = there()
            .filter_map(|reservation| reservation.preemptible)
            .filter(|_| !fits);
        let first = preemptibles.min_by_key(|it| (it.free_by.max(bell), self.turns[it.gang]))?;
        Some(first.gang)
    }

    /// The soonest that `want` fits on a machine if gangs that `may_preempt` picks are stopped, with as
    /// few victims as that takes. Gangs that are going anyway count as picked.
    pub fn opening(
        &self,
        id: MachineId,
        want: &Want<'a>,
        demand: &Demand<'a>,
        may_preempt: impl Fn(GangId) -> bool,
    ) -> Option<Opening<'a>> {
        let (machine, gap) = (&self.machines[id], self.pool.timing.switch());
        let is_going = |gang: GangId| {
            self.gangs[gang]
                .preemption
                .is_some_and(|it| it.needed_at <= self.gangs[gang].free_by())
        };
        let stays_for_ever = |reservation: &Reservation<'_>| {
            reservation.span.end == Timestamp::MAX
                && (reservation.preemptible)
                    .is_some_and(|it| !is_going(it.gang) && !may_preempt(it.gang))
        };
        if machine.seats_reserved(stays_for_ever) + want.unit > machine.seats(&want.profile.cut) {
            return None;
        }
        // With the time that a switch takes after each.
        let mut possible: Vec<(GangId, SignedDuration)> = (machine.reservations.iter())
            .filter_map(|reservation| {
                Some((
                    reservation.preemptible?.gang,
                    reservation.gap_before(want, gap),
                ))
            })
            .filter(|(gang, _)| is_going(*gang) || may_preempt(*gang))
            .collect();
        possible.sort_by_key(|(gang, _)| (!is_going(*gang), self.turns[*gang]));
        possible.dedup();
        let free_from = |(gang, gap): &(GangId, SignedDuration)| self.gangs[*gang].free_by() + *gap;
        let mut starts: Vec<_> = possible
            .iter()
            .map(|it| free_from(it).max(want.span.start))
            .collect();
        starts.push(want.span.start);
        starts.sort_unstable();
        starts.dedup();

        starts.into_iter().find_map(|start| {
            let want = want.starting_at(start);
            let fits_without = |victims: &[(GangId, SignedDuration)]| {
                let stays = |reservation: &Reservation<'_>| {
                    reservation.outlook <= Outlook::PackingUp
                        && !victims.iter().any(|(gang, _)| reservation.is_of(*gang))
                };
                self.room_beside(machine, &want, gap, demand, stays) > 0
            };
            let mut victims = possible.clone();
            victims.retain(|victim| free_from(victim) <= start);
            if !fits_without(&victims) {
                return None;
            }
            for index in (0..victims.len()).rev() {
                let spared = victims.remove(index);
                if !fits_without(&victims) {
                    victims.insert(index, spared);
                }
            }
            let victims = victims.into_iter().map(|(gang, gap)| (gang, start - gap));
            Some(Opening {
                machine: id,
                victims: victims.collect(),
                want,
            })
        })
    }

    /// The best [`Self::opening`] on any machine.
    pub fn best_opening(
        &self,
        want: &Want<'a>,
        demand: &Demand<'a>,
        may_preempt: impl Fn(GangId) -> bool,
    ) -> Option<Opening<'a>> {
        let gangs = self.gangs.iter().enumerate();
        let hopeful = gangs.filter(|(id, gang)| gang.preemption.is_some() || may_preempt(*id));
        let mut machines: Vec<MachineId> = hopeful
            .flat_map(|(_, gang)| &gang.machines)
            .copied()
            .collect();
        machines.sort_unstable();
        machines.dedup();
        let machines = machines.into_iter();
        let openings = machines.filter_map(|id| self.opening(id, want, demand, &may_preempt));
        // Within a warning and a switch from now, who must go matters more than when.
        let soon = self.clock.now + self.pool.reclaim.warning + self.pool.timing.switch() * 2;
        openings.min_by_key(|opening| {
            let gangs = || opening.victims.iter().map(|(gang, _)| *gang);
            let start = opening.want.span.start;
            let last_in_turn = gangs().map(|gang| self.turns[gang]).max();
            let pods: usize = gangs().map(|gang| self.gangs[gang].pods.len()).sum();
            (start.max(soon), pods, last_in_turn, start)
        })
    }

    /// For each machine, whether it would be there without spare work.
    pub fn kept_anyway(&self) -> Vec<bool> {
        let is_needed = |machine: &Machine<'_>| {
            let is_spare = |reservation: &Reservation<'_>| {
                reservation.preemptible.is_some_and(|it| it.yields_to_all)
            };
            machine.group.scaling == Scaling::Fixed || !machine.live_reservations().all(is_spare)
        };
        let mut kept: Vec<bool> = self.machines.iter().map(is_needed).collect();
        for group in &self.pool.groups {
            let mut idle: Vec<_> = (self.machines_of(group))
                .filter(|(id, machine)| !kept[*id] && Self::is_held(machine))
                .collect();
            idle.sort_by_key(|(_, machine)| {
                machine
                    .reservations
                    .iter()
                    .all(|it| it.holder != Holder::Seated)
            });
            let needed = self.machines_of(group).filter(|(id, _)| kept[*id]).count();
            for (id, _) in idle
                .into_iter()
                .take((group.min_nodes as usize).saturating_sub(needed))
            {
                kept[id] = true;
            }
        }
        kept
    }
}
