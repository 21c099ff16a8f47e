//! Reads the state of each course, and of the pool, off the timelines.

use foldhash::HashMap;

use crate::{
    Course, CourseReport, CourseState, Money, NextClass, ObjectName, Plan, Pool, PoolReport,
    Profile, Shortfall,
    actions::Keep,
    demand::{Class, ClassId, Demand, Stage},
    fair_share::Ranking,
    fleet::{Fleet, Holder, Images, Machine, Outlook, Readiness, Reservation, Standing, Want},
    quota::Quotas,
    reserve::booked_seat,
};

pub(crate) fn report<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, keeps: &[Keep], plan: &mut Plan) {
    let mut classes: HashMap<&ObjectName, Vec<ClassId>> = HashMap::default();
    for (id, class) in demand.classes.iter().enumerate() {
        classes.entry(&class.course.name).or_default().push(id);
    }
    let mut waiting: HashMap<Option<&ObjectName>, u32> = HashMap::default();
    for pod in demand
        .pods
        .iter()
        .filter(|pod| pod.seat().is_none() && plan.waits.contains_key(&pod.id))
    {
        *waiting.entry(pod.course.as_ref()).or_default() += 1;
    }

    let mut pool = pool_report(fleet, keeps);
    pool.pods_waiting = waiting.values().sum();
    let mut courses: Vec<_> = demand.courses.iter().collect();
    courses.sort_unstable_by_key(|(name, _)| *name);
    for (name, course) in courses {
        let sections = next_sections(demand, classes.get(name).map_or(&[], Vec::as_slice));
        let pods_waiting = waiting.get(&Some(name)).copied().unwrap_or(0);
        let report = CourseReport {
            pods_waiting,
            ..course_report(fleet, demand, course, &sections)
        };
        pool.next = pool
            .next
            .into_iter()
            .chain(report.next.clone())
            .min_by_key(|next| next.start);
        plan.courses.insert(course.name.clone(), report);
    }
    plan.pools.insert(fleet.pool.name.clone(), pool);
}

pub(crate) fn report_standings(
    pool: &Pool,
    ranking: &Ranking<'_>,
    quotas: &Quotas<'_>,
    plan: &mut Plan,
) {
    for (name, report) in &mut plan.budgets {
        let standing = quotas.tree.id(name).and_then(|id| ranking.standing(id));
        (report.standings).extend(standing.map(|standing| (pool.name.clone(), standing)));
    }
}

fn pool_report(fleet: &Fleet<'_>, keeps: &[Keep]) -> PoolReport {
    let unusable = |profile: &Profile| Some((profile.name.clone(), fleet.why_unusable(profile)?));
    let mut report = PoolReport {
        unusable_profiles: fleet.pool.profiles.iter().filter_map(unusable).collect(),
        stockouts: (fleet.pool.groups.iter())
            .filter_map(|group| fleet.stockout(group))
            .collect(),
        ..PoolReport::default()
    };
    for (machine, keep) in fleet.machines.iter().zip(keeps) {
        let Some(node) = machine.node() else {
            report.nodes_requested += u32::from(keep.why.is_some());
            continue;
        };
        let in_use = machine.seats_reserved(|reservation| reservation.holder.is_present());
        report.nodes += 1;
        report.seats_in_use += in_use;
        report.cost_per_hour = Money(
            report
                .cost_per_hour
                .0
                .saturating_add(machine.group.price_per_hour.0),
        );
        if matches!(machine.standing, Standing::Open(_)) && Fleet::is_held(machine) {
            report.nodes_ready += 1;
            report.seats_ready += node.advertised.saturating_sub(in_use);
        }
        if let Some(trouble) = machine.standing.trouble() {
            report.troubles.insert(node.name.clone(), trouble.clone());
        }
    }
    report
}

/// A course's first class, and the sections that start with it or are under way beside it.
fn next_sections(demand: &Demand<'_>, classes: &[ClassId]) -> Vec<ClassId> {
    let Some(first) = classes.first().map(|id| demand.classes[*id].window) else {
        return Vec::new();
    };
    let beside = |class: &Class<'_>| {
        class.window.start == first.start || (class.is_active() && class.window.start < first.end)
    };
    classes
        .iter()
        .copied()
        .filter(|id| beside(&demand.classes[*id]))
        .collect()
}

fn course_report<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    course: &Course,
    sections: &[ClassId],
) -> CourseReport {
    // A later section counts only if it is in trouble, and none of its seats is there to take yet.
    let (sections, tallies): (Vec<ClassId>, Vec<Tally>) = (sections.iter())
        .filter_map(|id| {
            let tally = tally(fleet, demand, *id);
            if demand.classes[*id].stage == demand.classes[sections[0]].stage {
                return Some((*id, tally));
            }
            (tally.shortfall.is_some()).then_some((*id, Tally { ready: 0, ..tally }))
        })
        .unzip();
    let classes = || sections.iter().map(|id| &demand.classes[*id]);
    let seats_ready = tallies.iter().map(|tally| tally.ready).sum();
    let seats_wanted = classes().map(Class::wanted).sum();
    let shortfall = tallies.iter().find_map(|tally| tally.shortfall.clone());
    let state = match classes().next().map(|class| class.stage) {
        _ if course.suspended => CourseState::Suspended,
        _ if shortfall.is_some() => CourseState::Short,
        None | Some(Stage::Later) => CourseState::Idle,
        Some(Stage::Warming) if seats_ready < seats_wanted => CourseState::Warming,
        Some(Stage::Warming) => CourseState::Ready,
        Some(Stage::Running) => CourseState::InClass,
    };
    let next = classes().next().map(|first| NextClass {
        course: course.name.clone(),
        start: first.window.start,
        end: first.window.end,
        seats: classes().map(|class| class.window.seats).sum(),
        warm_from: first.warm_from,
    });
    CourseReport {
        state,
        next,
        seats_ready,
        seats_in_use: tallies.iter().map(|tally| tally.in_use).sum(),
        seats_wanted,
        seats_booked: tallies.iter().map(|tally| tally.booked).sum(),
        packed_to: classes().filter_map(Class::packed_to).max(),
        pods_waiting: 0,
        shortfall,
    }
}

#[derive(Default)]
struct Tally {
    ready: u32,
    in_use: u32,
    booked: u32,
    shortfall: Option<Shortfall>,
}

fn tally<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, id: ClassId) -> Tally {
    let class = &demand.classes[id];
    let want = booked_seat(fleet, demand, id);
    let (mut tally, mut placed) = (Tally::default(), 0);
    let (mut still_taken, mut stuck, mut free_by) = (None, None, None);
    for (_, machine) in fleet.machines_of_class(id) {
        let reserved = machine.seats_reserved(|reservation| reservation.class == Some(id));
        if reserved == 0 {
            continue;
        }
        let want = machine.fitted(&want, class.usual);
        let in_use = machine.seats_reserved(|reservation| {
            reservation.class == Some(id) && reservation.holder == Holder::Seated
        });
        placed += reserved;
        tally.booked += if fleet.counts_for(machine, class) {
            reserved
        } else {
            0
        };
        tally.in_use += in_use;
        tally.ready += in_use;
        let late = (machine.reservations.iter().filter(|_| reserved > in_use))
            .filter(|reservation| is_late_for(fleet, reservation, &want));
        free_by = free_by.max(late.map(|reservation| reservation.span.end).max());
        if !class.is_active() {
            continue;
        }
        match fleet.images(machine, class.course) {
            Images::Warm if fleet.readiness(machine, &want, demand) == Readiness::Ready => {
                let taken = overbooked(fleet, machine, &want).min(reserved - in_use);
                tally.ready += reserved - in_use - taken;
                if taken > 0 && still_taken.is_none() {
                    still_taken = fleet.pod_from_before(machine, demand);
                }
            }
            Images::Stuck(cause) if machine.node().is_some() && reserved > in_use => {
                stuck = stuck.or(Some(cause));
            }
            _ => stuck = stuck.or_else(|| fleet.why_not_coming(machine, &want)),
        }
    }
    tally.ready = tally.ready.min(class.window.seats);
    if tally.ready < class.wanted() {
        let late = still_taken.unwrap_or(Shortfall::NotReadyYet);
        let full = (placed < class.wanted()).then(|| fleet.why_full(&want, demand));
        tally.shortfall = stuck
            .or(free_by.map(|until| Shortfall::ContractsRunning { until }))
            .or(full)
            .or((class.stage == Stage::Running).then_some(late));
    }
    tally.shortfall =
        (class.unpaid.clone().map(Box::new).map(Shortfall::Unpaid)).or(tally.shortfall);
    tally
}

/// Work that is making way for a class, and cannot be gone by its start.
fn is_late_for(fleet: &Fleet<'_>, reservation: &Reservation<'_>, want: &Want<'_>) -> bool {
    let preemption = reservation
        .preemptible
        .and_then(|it| fleet.gangs[it.gang].preemption);
    preemption.is_some_and(|it| it.needed_at <= want.span.start)
        && reservation.span.end > want.span.start
}

/// Booked seats on which the class before is still packing up, or other work is late to leave.
fn overbooked(fleet: &Fleet<'_>, machine: &Machine<'_>, want: &Want<'_>) -> u32 {
    let begun = machine.reservations.iter().any(|reservation| {
        (reservation.outlook == Outlook::PackingUp && reservation.span.start == want.span.start)
            || is_late_for(fleet, reservation, want)
    });
    let reserved = machine.seats_reserved(|reservation| {
        reservation.outlook != Outlook::Terminating && reservation.span.contains(&want.span.start)
    });
    if begun {
        reserved.saturating_sub(machine.seats(&want.profile.cut))
    } else {
        0
    }
}
