//! Finds a seat for a pod that has no booked one.

use std::{cell::RefCell, cmp::Reverse, collections::BinaryHeap};

use jiff::{SignedDuration, Timestamp};

use crate::{
    Amount, Pod,
    demand::Demand,
    fair_share::Ranking,
    fleet::{
        Candidates, Fleet, GangId, Holder, Machine, MachineId, Outlook, Readiness, Reservation,
        View, Want,
    },
    model::Rank,
    reserve::Offer,
};

/// A line is mostly alike pods, so each takes up the search where the last left it.
pub(super) struct Search<'a> {
    pub want: Want<'a>,
    vacant: Candidates,
    coming: Option<Candidates>,
    /// What one could not have, the next cannot.
    no_spare_victim: bool,
    no_victim_for: Option<(Rank<'a>, Timestamp)>,
    no_loan: bool,
}

/// A pod's standing against running work.
pub(super) struct Right<'a, 'r> {
    pub ranking: &'r Ranking<'a>,
    /// What it would be promised, with the rest of its group.
    pub firm: Amount,
    /// Contracts that end by then count.
    pub waits_until: Timestamp,
    /// The machine on which room is held for it, and since when.
    pub held: Option<(MachineId, Timestamp)>,
    /// A hold lets it go ahead of its turn, but only for that room or a seat that is free.
    pub is_its_turn: bool,
    /// By kind of gang, as far as has been asked.
    pub outranks: RefCell<Vec<Option<bool>>>,
}

impl<'a> Search<'a> {
    pub fn new(fleet: &Fleet<'a>, demand: &Demand<'a>, want: Want<'a>) -> Self {
        let view = View::of(Outlook::Terminating, fleet.pool.timing.switch());
        Self {
            vacant: fleet.candidates(&want, view, demand),
            want,
            coming: None,
            no_spare_victim: false,
            no_victim_for: None,
            no_loan: false,
        }
    }

    /// From the gentlest way to the harshest. With no `right`, nothing running is disturbed.
    pub fn next(
        &mut self,
        fleet: &Fleet<'a>,
        demand: &Demand<'a>,
        pod: &'a Pod,
        right: Option<&Right<'a, '_>>,
    ) -> Option<Offer<'a>> {
        let want = self.want.clone();
        let on = |machine| Offer::on(machine, want.clone());
        let vacant = self.vacant.best(fleet, &want, demand);
        let vacant = vacant.filter(|it| it.readiness == Readiness::Ready);
        if let Some((right, (machine, _))) = right.and_then(|right| Some((right, right.held?))) {
            let is_unheld =
                |id: &MachineId| *id == machine || fleet.machines[*id].recorded_holds().is_empty();
            let at_once = vacant
                .as_ref()
                .map(|it| it.machine)
                .filter(is_unheld)
                .map(on);
            let held = at_once.or_else(|| on_held_machine(fleet, demand, &want, pod, right));
            if held.is_some() || !right.is_its_turn {
                return held;
            }
        }
        if let Some(vacant) = vacant {
            return Some(on(vacant.machine));
        }
        let view = View::of(Outlook::PackingUp, fleet.pool.timing.switch());
        let coming = (self
            .coming
            .get_or_insert_with(|| fleet.candidates(&want, view, demand)))
        .best(fleet, &want, demand);
        let within = |readiness| {
            Some(on(coming
                .as_ref()
                .filter(|it| it.readiness <= readiness)?
                .machine))
        };
        within(Readiness::NeedsEmptying)
            .or_else(|| right.and_then(|_| self.preempt_spare(fleet, demand)))
            .or_else(|| within(Readiness::Possible))
            .or_else(|| self.preempt_outranked(fleet, demand, pod, right?))
            .or_else(|| within(Readiness::OutOfStock))
            .or_else(|| self.borrow(fleet, demand, pod))
    }

    fn preempt_spare(&mut self, fleet: &Fleet<'a>, demand: &Demand<'a>) -> Option<Offer<'a>> {
        let yields = |gang: GangId| fleet.gangs[gang].yields_to_all;
        let opening =
            (!self.no_spare_victim).then(|| fleet.best_opening(&self.want, demand, yields))?;
        self.no_spare_victim = opening.is_none();
        opening.map(Offer::from)
    }

    fn preempt_outranked(
        &mut self,
        fleet: &Fleet<'a>,
        demand: &Demand<'a>,
        pod: &'a Pod,
        right: &Right<'a, '_>,
    ) -> Option<Offer<'a>> {
        let asker = Some((pod.work.rank(), right.waits_until));
        if self.no_victim_for == asker {
            return None;
        }
        let may_preempt = |gang| right.may_preempt(fleet, pod, gang);
        let opening = fleet.best_opening(&self.want, demand, may_preempt);
        self.no_victim_for = asker.filter(|_| opening.is_none());
        opening.map(Offer::from)
    }

    fn borrow(&mut self, fleet: &Fleet<'a>, demand: &Demand<'a>, pod: &Pod) -> Option<Offer<'a>> {
        let may_borrow = pod.notebook
            && pod.work.group.is_none()
            && self.want.class.is_none()
            && fleet.pool.reclaim.overstay_after.is_some();
        let loan = (may_borrow && !self.no_loan).then(|| borrow(fleet, demand, &self.want))?;
        self.no_loan = loan.is_none();
        loan
    }
}

impl Right<'_, '_> {
    fn may_preempt(&self, fleet: &Fleet<'_>, pod: &Pod, gang: GangId) -> bool {
        let gang = &fleet.gangs[gang];
        let running = gang.pods[0];
        let outranks = || {
            let mut known = self.outranks.borrow_mut();
            if known.len() <= gang.kind {
                known.resize(gang.kind + 1, None);
            }
            let ask = || self.ranking.outranks(&pod.work, self.firm, &running.work);
            *known[gang.kind].get_or_insert_with(ask)
        };
        gang.yields_to_all
            || (gang.safe_until <= self.waits_until && outranks() && running.gang() != pod.gang())
    }
}

/// Those who filled the pod's wait give way to it, whatever their rank.
fn on_held_machine<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    want: &Want<'a>,
    pod: &Pod,
    right: &Right<'_, '_>,
) -> Option<Offer<'a>> {
    let (machine, since) = right.held?;
    let may_preempt = |id: GangId| {
        let gang = &fleet.gangs[id];
        gang.sat_down_from(since) || right.may_preempt(fleet, pod, id)
    };
    fleet
        .opening(machine, want, demand, may_preempt)
        .map(Offer::from)
}

/// Among the machines whose pods are all expected to go, the one with the fewest that `want` could
/// never preempt, and then with the fewest of all.
pub(super) fn nearest_to_free<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    want: &Want<'a>,
) -> Option<Offer<'a>> {
    let goes = |reservation: &Reservation<'_>| {
        reservation.holder == Holder::Seated && reservation.class.is_none() && !reservation.lingers
    };
    let is_a_rival = |reservation: &Reservation<'_>| {
        let theirs = reservation
            .preemptible
            .map(|it| &fleet.gangs[it.gang].pods[0].work);
        (theirs.zip(want.budget)).is_some_and(|(theirs, ours)| theirs.budget != ours)
    };
    let gap = fleet.pool.timing.switch();
    let machines = fleet.machines.iter().enumerate().map(|(id, machine)| {
        let waited_for =
            machine.seats_reserved(|reservation| goes(reservation) && !is_a_rival(reservation));
        Reverse((waited_for, machine.seats_reserved(goes), id))
    });
    let mut nearest: BinaryHeap<_> = machines.collect();
    let machine = std::iter::from_fn(|| nearest.pop())
        .map(|Reverse((.., id))| id)
        .find(|id| {
            fleet.room_beside(&fleet.machines[*id], want, gap, demand, |it| !goes(it)) > 0
        })?;
    Some(Offer::on(machine, want.clone()))
}

/// A seat that nothing else wants, on a node that is `kept` anyway.
pub(super) fn spare_seat<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    want: &Want<'a>,
    kept: &[bool],
) -> Option<Offer<'a>> {
    let is_earmarked = |reservation: &Reservation<'_>| reservation.holder == Holder::Earmarked;
    // Were a node switched away from those that it is being readied for, they would move, and the
    // spare work would follow them.
    let keeps_cut = |reservation: &Reservation<'_>| {
        let is_coming = matches!(reservation.holder, Holder::Booked | Holder::Waiting);
        is_earmarked(reservation) || (is_coming && reservation.cut != Some(&want.profile.cut))
    };
    let gap = fleet.pool.timing.switch();
    let rank = |(id, machine): (MachineId, &Machine<'a>)| {
        let readiness = fleet.readiness(machine, want, demand);
        let may_switch =
            readiness <= Readiness::NeedsSwitch && !machine.reservations.iter().any(keeps_cut);
        let is_open = (readiness == Readiness::Ready || may_switch)
            && fleet.room_beside(machine, want, gap, demand, |reservation| {
                !is_earmarked(reservation)
            }) > 0;
        is_open.then(|| {
            (
                readiness,
                Reverse(machine.seats_reserved(|it| it.holder.is_present())),
                id,
            )
        })
    };
    let machines = fleet.machines.iter().enumerate().zip(kept);
    let (.., machine) = machines
        .filter(|(_, kept)| **kept)
        .filter_map(|(machine, _)| rank(machine))
        .min()?;
    Some(Offer::on(machine, want.clone()))
}

/// The nearest seat that is free until a class needs it, and of those the one free for longest.
fn borrow<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, want: &Want<'a>) -> Option<Offer<'a>> {
    let timing = &fleet.pool.timing;
    let view = View::of(Outlook::PackingUp, timing.switch());
    // The borrower gets at least as long before its warning as after it.
    let shortest = fleet.pool.reclaim.warning * 2 + timing.changeover();
    let is_far = |end: Timestamp| {
        !fleet
            .clock
            .reached(end - shortest + SignedDuration::from_secs(1))
    };
    let until = |end: Timestamp| Want {
        span: want.span.start..end,
        ..want.clone()
    };
    let loans = fleet
        .machines
        .iter()
        .enumerate()
        .filter_map(|(id, machine)| {
            let ends = machine.reservations.iter().flat_map(|reservation| {
                [reservation.span.start, reservation.span.start - view.gap]
            });
            let end = ends
                .filter(|end| is_far(*end) && fleet.room(machine, &until(*end), view, demand) > 0)
                .max()?;
            Some((fleet.readiness(machine, want, demand), Reverse(end), id))
        });
    loans.min().map(|(_, Reverse(end), machine)| Offer {
        borrowed: true,
        ..Offer::on(machine, until(end))
    })
}
