//! Finds a seat for a pod that has no booked one.

use std::{cell::OnceCell, cmp::Reverse};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    holds::Hold,
    request::{Request, Turn},
};
use crate::{
    demand::ClassId,
    fair_share::Ranking,
    inventory::Inventory,
    model::Pod,
    timeline::{
        Assignment, Candidates, GangId, Holder, MachineId, Outlook, Readiness, Reservation, Supply,
        Timeline, View, Want, WantKey, best_opening, fit, opening, overlap,
    },
};

/// A pod's standing against running work.
pub(super) struct Right<'a, 'r> {
    pub request: &'r Request<'a>,
    pub ranking: &'r Ranking,
    pub holds: &'r [Hold<'a>],
    /// The gangs that its group will have to stop in any case.
    pub going: &'r [GangId],
}

/// How soon a machine has a seat with nobody made to leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Now,
    OnceItIsReady,
    NewNode,
    ScarceNode,
}

/// Then the nearest, for a notebook one that no class has booked and that has its images, the fullest so
/// that the rest can go, one that is paid for anyway, and the preferred group. A node that was asked
/// for with extra requirements is left to those who have them.
type Rank = (
    Reach,
    (Readiness, bool, bool),
    Reverse<(u32, bool, bool, bool)>,
    usize,
    bool,
);

#[derive(Default)]
pub(super) struct Search<'a> {
    seats: HashMap<(WantKey<'a>, Option<ClassId>), Candidates<Rank>>,
    /// The gangs in the order in which they can be stopped: the best-effort ones, then as their contracts end.
    by_contract: OnceCell<Vec<GangId>>,
}

impl<'a> Search<'a> {
    /// From the gentlest way to the harshest. With no `right`, nothing running is disturbed.
    pub fn find(
        &mut self,
        timeline: &Timeline<'a>,
        (pod, want): (&Pod, &Want<'a>),
        right: Option<&Right<'a, '_>>,
    ) -> Option<Assignment<'a>> {
        let seats = self.seats.entry((want.key(), want.class_id())).or_default();
        let rank_of = |id| rank(timeline, id, want);
        let best = seats.best(timeline, rank_of, |_| true);
        let within = |reach| {
            let (_, id) = best.filter(|(rank, _)| rank.0 <= reach)?;
            Some(Assignment::on(id, want.clone()))
        };
        let gangs = timeline.gangs();
        let (by_rank, inventory) = (OnceCell::new(), timeline.inventory);
        let now = inventory.clock.now;
        let soon = now + inventory.pool.reclaim.warning;
        // One seat may come free anywhere at any time, so only bigger work picks victims early.
        let is_big = pod.gpus > 1 || right.is_some_and(|it| it.request.wants.len() > 1);
        let due_by = if is_big { Timestamp::MAX } else { soon };
        let protected_until =
            |id: &GangId| Some(gangs[*id].safe_until).filter(|_| !gangs[*id].is_best_effort);
        let unprotected = |by: Option<Timestamp>| {
            let all = self.by_contract.get_or_init(|| {
                let mut all: Vec<_> = (0..gangs.len()).collect();
                all.sort_by_cached_key(protected_until);
                all
            });
            &all[..all.partition_point(|id| protected_until(id) <= by)]
        };
        let may_preempt = |right: &Right<'_, '_>, id: GangId| {
            let (request, ranking) = (right.request, right.ranking);
            let gang = &gangs[id];
            let (work, pool) = (&gang.first().work, inventory.pool);
            let ask = || {
                let cuts_in =
                    request.workload.is_quick(pool) && ranking.may_cut_in(&pod.work, work);
                (
                    ranking.outranks(&pod.work, request.least.firm, work),
                    cuts_in,
                )
            };
            let known = || &by_rank.get_or_init(|| vec![OnceCell::new(); gangs.len()])[gang.rank];
            let gives_way = || {
                let (outranks, cuts_in) = *known().get_or_init(ask);
                // Quick jobs would only swap places, and a big job is slow to start again.
                let has_one_seat = gang.members.len() == 1 && gang.first().gpus == 1;
                outranks
                    || (request.is_expected && !work.tier.is_urgent())
                    || (cuts_in && has_one_seat && !pool.is_short(work))
            };
            gang.is_best_effort
                || (gang.safe_until <= due_by && gives_way() && gang.key != pod.gang())
        };
        if let Some(right) = right.filter(|it| !it.holds.is_empty()) {
            let is_free = |it: &Assignment<'_>| {
                right.holds.iter().any(|hold| hold.machine == it.machine)
                    || timeline.machine(it.machine).info.held_for.is_empty()
            };
            // Those who filled the wait give way, whatever their rank.
            let openings = right.holds.iter().filter_map(|hold| {
                let is_filler =
                    |id: GangId| gangs[id].seats().all(|it| it.1.since >= hold.record.since);
                let is_own = |id: GangId| gangs[id].key == pod.gang();
                let gives_way = |id| (is_filler(id) && !is_own(id)) || may_preempt(right, id);
                let seat = opening(timeline, hold.machine, want, gives_way)?;
                Some(((seat.want.span.start, hold.record.uid != pod.id.uid), seat))
            });
            let soonest = openings.min_by_key(|(order, _)| *order).map(|it| it.1);
            // It leaves its room only for a seat that comes sooner, or that is free now.
            let stays = (soonest.as_ref())
                .is_some_and(|it| now < want.span.start && it.want.span == want.span);
            let held = (within(Reach::Now).filter(|it| !stays && is_free(it))).or(soonest);
            // A pod whose seat was on a new node has no hold.
            let has_own = right.holds.iter().any(|it| it.record.uid == pod.id.uid);
            if held.is_some() || (has_own && right.request.turn == Turn::Early) {
                return held;
            }
        }
        within(Reach::OnceItIsReady)
            .or_else(|| {
                let spare = right.map(|_| unprotected(None))?;
                best_opening(timeline, want, spare, |id| gangs[id].is_best_effort)
            })
            .or_else(|| within(Reach::NewNode))
            .or_else(|| {
                let going = right.map(|it| it.going).filter(|it| !it.is_empty())?;
                best_opening(timeline, want, going, |id| going.contains(&id))
            })
            .or_else(|| {
                let (right, due) = (right?, unprotected(Some(due_by)));
                best_opening(timeline, want, due, |id| may_preempt(right, id))
            })
            .or_else(|| within(Reach::ScarceNode))
    }
}

fn rank(timeline: &Timeline<'_>, id: MachineId, want: &Want<'_>) -> Option<Rank> {
    let machine = timeline.machine(id);
    let gap = timeline.inventory.pool.timing.switch();
    let has_room = |counts| {
        timeline.fits_to_the_end(id, want, |it| {
            timeline.end_of(it, want, View::of(counts, gap))
        })
    };
    let readiness = has_room(Outlook::PackingUp).then(|| timeline.readiness(id, want))?;
    let reach = match timeline.supply(id, want) {
        _ if readiness == Readiness::Ready && has_room(Outlook::Terminating) => Reach::Now,
        Supply::Existing => Reach::OnceItIsReady,
        Supply::Possible => Reach::NewNode,
        Supply::Scarce => Reach::ScarceNode,
    };
    let load =
        machine.seats_of(|it| it.outlook <= Outlook::PackingUp && overlap(&it.span, &want.span));
    let fullness = Reverse((
        load,
        machine.is_live(),
        machine.info.is_held(),
        !machine.info.is_rented,
    ));
    let (preference, is_special) = (machine.info.preference, machine.kind.is_some());
    let is_lent =
        !want.may_stay.is_zero() && machine.awaited().any(|it| it.span.start >= want.span.end);
    // While it waits, the images would follow the standby seat that it pushes elsewhere.
    let is_cold = reach == Reach::Now && !machine.info.holds(want.standby_images);
    Some((
        reach,
        (readiness, is_lent, is_cold),
        fullness,
        preference,
        is_special,
    ))
}

/// Among the machines whose pods are all expected to go, the one with the fewest that `want` could
/// never preempt, and then with the fewest of all.
pub(super) fn nearest_to_free<'a>(
    timeline: &Timeline<'a>,
    want: &Want<'a>,
) -> Option<Assignment<'a>> {
    let Inventory { pool, clock, .. } = timeline.inventory;
    let goes = |it: &Reservation<'_>| match it.holder {
        Holder::Notebook(id) => {
            !clock.reached(timeline.notebooks()[id].seat.since + pool.max_min_runtime)
        }
        holder => it.class.is_none() && matches!(holder, Holder::Seated | Holder::Gang(_)),
    };
    let is_a_rival = |it: &Reservation<'_>| {
        let budget_of = |id: GangId| &timeline.gangs()[id].first().work.budget;
        let budgets = it.gang().map(budget_of).zip(want.budget);
        budgets.is_some_and(|(theirs, ours)| theirs != ours)
    };
    let gap = timeline.inventory.pool.timing.switch();
    let ranked = timeline.machines().filter_map(|(id, machine)| {
        fit(machine, want, gap, |it| it.end_if(!goes(it))).ok()?;
        let out_of_reach = machine.seats_of(|it| goes(it) && !is_a_rival(it));
        Some((out_of_reach, machine.seats_of(goes), id))
    });
    Some(Assignment::on(ranked.min()?.2, want.clone()))
}
