//! Reads the state of each course off the timeline.

use jiff::SignedDuration;

use super::causes::Causes;
use crate::{
    demand::{Class, CourseInfo, Demand, Stage},
    inventory::{Images, Inventory},
    model::{CourseReport, CourseState, NextClass, Scaling, Shortfall},
    reserve::Seating,
    timeline::{Machine, MachineId, Outlook, Readiness, Reservation, Want, fit},
};

/// How one class stands.
pub(super) struct Tally<'a> {
    class: &'a Class<'a>,
    ready: u32,
    in_use: u32,
    booked: u32,
    packed_to: Option<u32>,
    shortfall: Option<Shortfall>,
}

/// By class.
pub(super) fn tallies<'a>(
    seating: &Seating<'a>,
    demand: &'a Demand<'a>,
    causes: &mut Causes<'a, '_>,
) -> Vec<Tally<'a>> {
    let mut machines = vec![Vec::new(); demand.classes.len()];
    for (id, machine) in seating.timeline.machines() {
        for class in machine.reservations.iter().filter_map(|it| it.class) {
            machines[class.id].push(id);
        }
    }
    let tally = |(class, mut machines): (_, Vec<_>)| {
        machines.dedup();
        tally(seating, class, &machines, causes)
    };
    demand.classes.iter().zip(machines).map(tally).collect()
}

fn tally<'a>(
    seating: &Seating<'a>,
    class: &'a Class<'a>,
    machines: &[MachineId],
    causes: &mut Causes<'a, '_>,
) -> Tally<'a> {
    let (timeline, seat) = (&seating.timeline, seating.want(class));
    let (inventory, bell) = (timeline.inventory, seat.span.start);
    let (mut placed, mut booked, mut in_use, mut ready) = (0, 0, 0, 0);
    let (mut still_taken, mut stuck, mut free_by) = (None, None, None);
    for &id in machines {
        let machine = timeline.machine(id);
        let is_unclaimed = |it: &Reservation<'_>| it.is_of(class) && !it.is_present();
        let seats = machine.seats_of(|it| it.is_of(class));
        let unclaimed = machine.seats_of(is_unclaimed);
        placed += seats;
        if machine.counts_for(class) {
            booked += seats;
        }
        in_use += seats - unclaimed;
        // Work that is making way for the class, and cannot be gone by its start.
        let late = machine.reservations.iter().filter(|it| {
            let preemption = it.gang().and_then(|gang| timeline.preemption(gang));
            unclaimed > 0 && it.span.end > bell && preemption.is_some_and(|it| it.needed_at <= bell)
        });
        let displaced = timeline
            .displaced(id)
            .into_iter()
            .filter(|it| unclaimed > 0 && it.bell <= bell);
        let leaving = displaced.map(|it| &timeline.notebooks()[it.notebook]);
        let leaving = leaving.map(|it| (it.free_by(), Some(&it.pod.id.name)));
        let leaving = leaving.filter(|(at, _)| *at > bell + inventory.pool.timing.changeover());
        free_by = free_by.max(late.map(|it| (it.span.end, None)).chain(leaving).max());
        if unclaimed == 0 || !class.is_active() {
            continue;
        }
        let want = machine.fitted(&seat);
        let info = machine.info;
        match info.images(class.course, inventory.snapshot, inventory.clock) {
            Images::Warm if timeline.readiness(id, &want) == Readiness::Ready => {
                // Those who are packing up have until the bell.
                let counts = match class.stage {
                    Stage::Running => Outlook::PackingUp,
                    Stage::Later | Stage::Warming => Outlook::Staying,
                };
                let end_of =
                    |it: &Reservation<'_>| it.end_if(it.outlook <= counts && !is_unclaimed(it));
                let free = fit(machine, &want, SignedDuration::ZERO, end_of).unwrap_or(0);
                ready += free.min(unclaimed);
                still_taken = still_taken.or((free < unclaimed).then_some(id));
            }
            Images::Stuck(cause) if info.node.is_some() => stuck = stuck.or(Some(cause)),
            _ => stuck = stuck.or_else(|| timeline.why_not_coming(id, &want)),
        }
    }
    if !class.is_active() && placed < class.required() {
        let replaced = seats_to_be_replaced(inventory, &seat).min(class.required() - placed);
        (placed, booked) = (placed + replaced, booked + replaced);
    }
    let ready = (ready + in_use).min(class.window.seats);
    let unpaid = class.unpaid.clone().map(Box::new).map(Shortfall::Unpaid);
    let after_no_shows = class.is_past_no_shows;
    let shortfall = (ready < class.required()).then(|| {
        (stuck.or(
            free_by.map(|(until, notebook)| Shortfall::ContractsRunning {
                notebook: notebook.cloned(),
                until,
                after_no_shows,
            }),
        ))
        .or_else(|| (placed < class.required()).then(|| causes.why_short(seating, class)))
        .or_else(|| {
            let pod = || still_taken.and_then(|id| causes.pod_from_before(id));
            let zone = || {
                Some(Shortfall::ZoneBusierThanExpected {
                    zone: class.busier_zone()?.to_owned(),
                })
            };
            (class.stage == Stage::Running)
                .then(|| pod().or_else(zone).unwrap_or(Shortfall::NotReadyYet))
        })
    });
    Tally {
        class,
        ready,
        in_use,
        booked,
        packed_to: class.packed_to(seat.profile),
        shortfall: unpaid.or(shortfall.flatten()),
    }
}

/// A node counts against `maxNodes` while it is being removed, and leaves room for a later class's.
fn seats_to_be_replaced(inventory: &Inventory<'_>, seat: &Want<'_>) -> u32 {
    let growing = (inventory.groups.iter()).filter(|it| it.spec.scaling == Scaling::Placeholder);
    let seats = growing.flat_map(|group| {
        let nodes = inventory.nodes[group.nodes.clone()].iter();
        let leaving = nodes.filter(|it| it.node.is_some_and(|node| node.leaving));
        let over = group
            .nodes
            .len()
            .saturating_sub(group.spec.max_nodes as usize);
        leaving.skip(over).map(|_| {
            let new = Machine::empty(&group.template);
            fit(&new, seat, SignedDuration::ZERO, |_| None).unwrap_or(0) * seat.unit
        })
    });
    seats.sum()
}

/// For a course's first class, with the sections that start with it or are under way beside it.
pub(super) fn report(
    of: &CourseInfo<'_>,
    tallies: &[Tally<'_>],
    pods_waiting: u32,
) -> CourseReport {
    let all = of.classes.iter().map(|id| &tallies[*id]);
    let first = (all.clone().map(|it| it.class)).min_by_key(|it| (it.window.start, it.window.end));
    let is_beside = |it: &Class<'_>, first: &Class<'_>| {
        it.window.start == first.window.start
            || (it.is_active() && it.window.start < first.window.end)
    };
    // A later section counts only if it is in trouble, and none of its seats is there to take yet.
    // One that begins after another has ended may be counting on the same seats.
    let first_end = all.clone().map(|it| it.class.window.end).min();
    let is_current = |it: &&Tally<'_>| {
        first.is_some_and(|first| it.class.stage == first.stage)
            && Some(it.class.window.start) < first_end
    };
    let sections = all.filter(|it| {
        first.is_some_and(|first| is_beside(it.class, first))
            && (is_current(it) || it.shortfall.is_some())
    });
    let sum = |count: fn(&Tally<'_>) -> u32| sections.clone().map(count).sum();
    let seats_ready = sections.clone().filter(is_current).map(|it| it.ready).sum();
    let seats_wanted = sum(|it| it.ready.clamp(it.class.required(), it.class.wanted()));
    // A budget does not mend by itself, so that is said first.
    let causes = sections.clone().filter_map(|it| it.shortfall.as_ref());
    let shortfall = (causes.min_by_key(|it| !matches!(it, Shortfall::Unpaid(_)))).cloned();
    CourseReport {
        state: match first.map(|class| class.stage) {
            _ if of.course.suspended => CourseState::Suspended,
            _ if shortfall.is_some() => CourseState::Short,
            None | Some(Stage::Later) => CourseState::Idle,
            Some(Stage::Warming) if seats_ready < seats_wanted => CourseState::Warming,
            Some(Stage::Warming) => CourseState::Ready,
            Some(Stage::Running) => CourseState::InClass,
        },
        next: first.map(|first| NextClass {
            course: of.course.name.clone(),
            start: first.window.start,
            end: first.window.end,
            seats: sum(|it| it.class.window.seats),
            warm_from: first.warm_from,
        }),
        seats_ready,
        seats_in_use: sum(|it| it.in_use),
        seats_wanted,
        seats_booked: sum(|it| it.booked),
        packed_to: sections.clone().filter_map(|it| it.packed_to).max(),
        pods_waiting,
        shortfall,
    }
}
