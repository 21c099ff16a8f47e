//! Keeps a few empty seats warm while a course's students are coming.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::SignedDuration;

use crate::{
    demand::{Assignments, Demand},
    inventory::Inventory,
    model::{Amount, EvictionCause, Homework, Plan, StandbyReport, Work},
    quota::{Draw, Payment, Quotas},
    timeline::{
        Assignment, GangId, Holder, MachineId, Outlook, Readiness, Supply, Timeline, View, Want,
        best_opening,
    },
};

/// Arrivals come in clumps, so this many times the mean is kept.
const MARGIN: u64 = 2;
/// Before a deadline, so many are kept even when nobody has come. They bring no node.
const LEAST_IN_A_RUSH: u32 = 2;
const STEP: SignedDuration = SignedDuration::from_mins(5);

pub(super) fn keep_warm<'a>(
    timeline: &mut Timeline<'a>,
    demand: &'a Demand<'a>,
    quotas: &Quotas<'a>,
    plan: &mut Plan,
) {
    let mut sharing: BTreeMap<_, Vec<&Assignments<'a>>> = BTreeMap::new();
    for it in demand
        .homework
        .iter()
        .filter(|it| it.course.homework.standby > 0)
    {
        let mut images: Vec<_> = it.course.images.iter().collect();
        images.sort_unstable();
        sharing
            .entry((&it.profile.name, images))
            .or_default()
            .push(it);
    }
    for courses in sharing.into_values() {
        let report = keep_for(&courses, timeline, quotas);
        plan.standby
            .extend(courses.iter().map(|it| (it.course.name.clone(), report)));
    }
}

/// The courses take the seats by turns, as their students came.
fn keep_for<'a>(
    courses: &[&Assignments<'a>],
    timeline: &mut Timeline<'a>,
    quotas: &Quotas<'a>,
) -> StandbyReport {
    let inventory = timeline.inventory;
    let came = (courses.iter().enumerate())
        .flat_map(|(place, it)| it.arrivals.iter().map(move |at| (*at, place)));
    let mut came: Vec<_> = came.collect();
    came.sort_unstable_by_key(|(at, place)| (Reverse(*at), *place));
    let node_takes = node_takes(courses[0], inventory);
    let mean = came.len() as u64 * node_takes.as_secs().unsigned_abs();
    let by_arrivals = (MARGIN * mean).div_ceil(Homework::RECENT.as_secs().unsigned_abs());
    let by_arrivals = u32::try_from(by_arrivals).unwrap_or(u32::MAX);
    let rushing = (0..courses.len()).filter(|it| courses[*it].expected_now(inventory) > 0);
    let least = rushing
        .clone()
        .map(|it| courses[it].expected_now(inventory))
        .sum::<u32>()
        .min(LEAST_IN_A_RUSH);
    let mut turns: Vec<usize> = came.iter().map(|it| it.1).chain(rushing).collect();

    let works: Vec<_> = (courses.iter())
        .map(|it| Work {
            budget: it.course.budget.clone(),
            ..Work::default()
        })
        .collect();
    let mut draws: Vec<_> = works
        .iter()
        .map(|it| (0, Draw::of_standby(it, inventory)))
        .collect();
    let most = (0..courses.len())
        .filter(|it| turns.contains(it))
        .map(|it| courses[it].course.homework.standby);
    let (wanted, mut kept) = (by_arrivals.max(least).min(most.sum()), 0);
    while kept < wanted && !turns.is_empty() {
        let place = turns.remove(0);
        let (it, (own, draw)) = (courses[place], &mut draws[place]);
        let seat =
            (*own < it.course.homework.standby).then(|| find(it, kept < by_arrivals, timeline));
        let is_paid_for = |seat: &Assignment<'a>| {
            draw.add_seat(
                seat.rate(timeline),
                seat.tenancy(timeline),
                inventory.clock.now,
            );
            draw.rate == Amount::default()
                || (matches!(quotas.payment(draw), Ok(Payment::Budget))
                    && quotas.check_gpus(draw).is_ok())
        };
        if quotas.is_limited(&works[place]) {
            inventory.clock.tick(inventory.pool.recheck());
        }
        let Some(seat) = seat.flatten().filter(is_paid_for) else {
            turns.retain(|it| *it != place);
            continue;
        };
        for &(gang, needed_at) in &seat.victims {
            timeline.preempt(gang, needed_at, EvictionCause::Preempted);
        }
        timeline.reserve(seat.machine, &seat.want, 1, Holder::Standby(it.course));
        (*own, kept) = (*own + 1, kept + 1);
        turns.push(place);
    }
    StandbyReport {
        arrivals: came.len().try_into().unwrap_or(u32::MAX),
        node_takes,
        wanted,
        kept,
    }
}

fn node_takes(it: &Assignments<'_>, Inventory { pool, .. }: &Inventory<'_>) -> SignedDuration {
    let mut groups = pool.groups.iter();
    let first = groups
        .find(|group| pool.can_run(it.profile, group) && group.is_among(&it.course.node_groups));
    first.map_or(pool.timing.lead, |group| {
        pool.time_to_move(group, &it.course.images)
    })
}

/// On the node that a student would be given next, so that the others can go.
fn find<'a>(
    it: &Assignments<'a>,
    may_rent: bool,
    timeline: &Timeline<'a>,
) -> Option<Assignment<'a>> {
    let Inventory { pool, clock, .. } = timeline.inventory;
    // It moves on in steps, so that the choice of node changes only when the planner is awake.
    let span = clock.now..clock.tick(STEP) + pool.timing.startup() + pool.default_min_runtime;
    let want = Want::for_homework(it.course, it.profile, span, timeline.inventory);
    let with_warmers = |id: MachineId| Want {
        each: want.each + timeline.machine(id).info.warmers_to_come(it.course),
        ..want.clone()
    };
    let rank = |id: MachineId| {
        let machine = timeline.machine(id);
        let is_up_anyway = !machine.info.is_rented
            || machine
                .reservations
                .iter()
                .any(|it| it.is_present() && it.is_live());
        let may_use = may_rent || (machine.info.node.is_some() && is_up_anyway);
        let view = View::of(Outlook::PackingUp, pool.timing.switch());
        (may_use
            && timeline.supply(id, &want) != Supply::Scarce
            && timeline.room(id, &with_warmers(id), view).is_ok())
        .then(|| {
            let is_cut = machine.cut_readiness(&want).max(Readiness::Switching);
            let is_new = machine.info.node.is_none();
            let load = machine.seats_of(|it| it.is_live() && it.span.start <= clock.now);
            (is_new, Reverse(load), is_cut, machine.info.preference, id)
        })
    };
    let free = (0..timeline.machines().len()).filter_map(rank).min();
    free.map(|(.., id)| Assignment::on(id, with_warmers(id)))
        .or_else(|| {
            let is_rush = it.expected_now(timeline.inventory) > 0;
            let gives_way = |id: GangId| {
                let gang = &timeline.gangs()[id];
                let is_due = gang.safe_until <= clock.now + pool.reclaim.warning;
                gang.is_best_effort || (is_due && !gang.first().work.tier.is_urgent())
            };
            let all: Vec<_> = is_rush.then(|| (0..timeline.gangs().len()).collect())?;
            best_opening(timeline, &want, &all, gives_way)
        })
}
