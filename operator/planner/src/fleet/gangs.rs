//! Running work that can be preempted, in the sets that stop together.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    Fleet, MachineId,
    machine::{Outlook, Preemptible},
};
use crate::{
    EvictionCause, Notice, Pod, Seat,
    demand::{Demand, Membership},
    model::GangKey,
};

/// The seated pods of a group, else of a Job, else one pod. None is a notebook.
#[derive(Clone)]
pub(crate) struct Gang<'a> {
    /// Never empty.
    pub pods: Vec<&'a Pod>,
    pub machines: Vec<MachineId>,
    /// Gangs that rank alike have the same number, which is below the count of gangs.
    pub kind: usize,
    /// When the last of its contracts ends.
    pub safe_until: Timestamp,
    /// The earliest that it can be told to stop, with its warning.
    pub stops_at: Timestamp,
    pub grace: SignedDuration,
    /// It gives way to any work that is not spare.
    pub yields_to_all: bool,
    pub warned_of: Option<EvictionCause>,
    pub preemption: Option<Preemption>,
}

#[derive(Clone, Copy)]
pub(crate) struct Preemption {
    pub cause: EvictionCause,
    pub needed_at: Timestamp,
}

impl Gang<'_> {
    pub fn free_by(&self) -> Timestamp {
        self.stops_at + self.grace
    }

    pub fn sat_down_from(&self, instant: Timestamp) -> bool {
        self.seats().all(|(_, seat)| seat.since >= instant)
    }

    pub fn seats(&self) -> impl Iterator<Item = (&Pod, &Seat)> {
        self.pods.iter().filter_map(|pod| Some((*pod, pod.seat()?)))
    }
}

impl<'a> Fleet<'a> {
    /// Marks the reservations of such work as lasting until they are taken back.
    pub(super) fn form_gangs(
        &mut self,
        seated: &[(&'a Pod, MachineId, usize)],
        demand: &Demand<'a>,
    ) {
        let mut gangs: BTreeMap<GangKey<'_>, Vec<_>> = BTreeMap::new();
        for member @ &(pod, machine, reservation) in seated {
            let is_going =
                self.machines[machine].reservations[reservation].outlook == Outlook::Terminating;
            let is_stuck = pod.gone_by.is_some_and(|at| self.clock.reached(at));
            if !(pod.notebook || is_going || is_stuck) {
                let key = pod.gone_by.map_or(pod.gang(), |_| GangKey::Pod(&pod.id));
                gangs.entry(key).or_default().push(*member);
            }
        }
        let mut kinds = HashMap::default();
        for (key, mut members) in gangs {
            members.sort_by_key(|(pod, ..)| &pod.id);
            let (rank, next) = (members[0].0.work.rank(), kinds.len());
            let gang = self.gang_of(&members, *kinds.entry(rank).or_insert(next), demand);
            let preemptible = Preemptible {
                gang: self.gangs.len(),
                free_by: gang.free_by(),
                yields_to_all: gang.yields_to_all,
            };
            let preemption = gang.preemption;
            self.gang_ids.insert(key, preemptible.gang);
            self.turns.push(preemptible.gang);
            self.gangs.push(gang);
            for (_, machine, reservation) in members {
                let reservation = &mut self.machines[machine].reservations[reservation];
                if reservation.class.is_none() {
                    (reservation.span.end, reservation.outlook) =
                        (Timestamp::MAX, Outlook::Staying);
                    reservation.preemptible = Some(preemptible);
                }
            }
            if let Some(Preemption { cause, needed_at }) = preemption {
                self.preempt(preemptible.gang, needed_at, cause);
            }
        }
    }

    fn gang_of(
        &self,
        members: &[(&'a Pod, MachineId, usize)],
        kind: usize,
        demand: &Demand<'a>,
    ) -> Gang<'a> {
        let (now, warning) = (self.clock.now, self.pool.reclaim.warning);
        let pods: Vec<&Pod> = members.iter().map(|(pod, ..)| *pod).collect();
        let seats = || pods.iter().filter_map(|pod| Some((*pod, pod.seat()?)));
        let notice = |seat: &Seat| seat.notice.filter(|it| it.cause.is_preemption());
        let safe_until = (seats().map(|(pod, seat)| self.safe_until(pod, seat, demand)))
            .fold(Timestamp::MIN, Timestamp::max);
        let warned_until =
            seats().map(|(_, seat)| notice(seat).map_or(now + warning, |it| it.evict_at));
        let stops_at = warned_until.fold(safe_until, Timestamp::max);
        let given: Option<Notice> = seats().find_map(|(_, seat)| notice(seat));
        // Once a warning has run out, some of the gang may be stopping, so there is no way back.
        let decided = given.filter(|_| self.clock.reached(stops_at));
        let mut gang = Gang {
            machines: members.iter().map(|(_, machine, _)| *machine).collect(),
            kind,
            safe_until,
            stops_at,
            grace: (pods.iter().map(|pod| pod.work.grace).max()).unwrap_or_default(),
            yields_to_all: decided.is_some() || pods.iter().all(|pod| pod.is_spare()),
            warned_of: given.map(|notice| notice.cause),
            preemption: decided.map(|Notice { cause, .. }| Preemption {
                cause,
                needed_at: now,
            }),
            pods,
        };
        if let Some(gone_by) = gang.pods[0].gone_by {
            (gang.safe_until, gang.stops_at, gang.grace) = (now, gone_by, SignedDuration::ZERO);
            (gang.yields_to_all, gang.preemption) = (true, None);
        }
        gang
    }

    /// A contract runs from the pod's start. One that does not start loses it in the end.
    fn safe_until(&self, pod: &Pod, seat: &Seat, demand: &Demand<'_>) -> Timestamp {
        let timing = &self.pool.timing;
        let expected = || {
            let starts = [timing.startup(), timing.provision_timeout].map(|wait| seat.since + wait);
            starts.into_iter().find(|start| !self.clock.reached(*start))
        };
        let start = seat.started.or_else(expected).filter(|_| !seat.terms.spare);
        let contract = start.map_or(seat.since, |start| start + seat.terms.contract);
        match demand.membership.get(&pod.id) {
            Some(Membership::Student(class)) => contract.max(demand.classes[*class].window.end),
            _ => contract,
        }
    }

    pub fn gang_with(&self, pod: &Pod) -> Option<&Gang<'a>> {
        let ids: &HashMap<GangKey<'_>, _> = &self.gang_ids;
        ids.get(&pod.gang()).map(|id| &self.gangs[*id])
    }
}
