//! Plays a run of classes through the planner's own stages, on nodes that come at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::Timestamp;

use super::holding::{Charges, Holding, rates};
use crate::{
    actions::payer_of,
    capacity::seat_classes,
    clock::Clock,
    demand::{Class, Demand, Stage},
    fair_share::Ranking,
    inventory::Inventory,
    model::{
        AgentReport, Booking, Budget, Charge, Course, Labels, Marks, Node, NodeGroup, NodeRecord,
        Placement, Pod, PodId, PodState, Pool, Resources, Scaling, Seat, Snapshot, Terms, Work,
    },
    quota::{Quotas, Tree},
    reserve::Seating,
    timeline::{Machine, Reservation, occupy},
};

type Rehearsal = (Vec<(Timestamp, Holding)>, Charges);

/// Every student attends, leaves at the bell, and nothing is out of stock. A fixed group counts as
/// `max_nodes` nodes of its shape.
pub(super) fn rehearse(pool: &Pool, courses: &[Course], budgets: &[Budget]) -> Rehearsal {
    let budgets = above(courses, budgets);
    // Shares matter only in a shortage, and each step is quicker without them.
    if budgets.iter().all(|it| it.max_gpus.is_none()) {
        let (holdings, charges) = play(pool, courses, Vec::new());
        if budgets.is_empty() || holdings.iter().all(|(_, it)| it.short.is_empty()) {
            return (holdings, charges);
        }
    }
    play(pool, courses, budgets)
}

/// The course's budget, and those above it.
pub(super) fn chain<'a>(
    course: &Course,
    budgets: &'a [Budget],
) -> impl Iterator<Item = &'a Budget> + use<'a> {
    Budget::chain(&course.budget, |name| {
        budgets.iter().find(|it| it.name == name)
    })
}

/// The courses' budgets and those above them, with only what bears on who is seated.
fn above(courses: &[Course], budgets: &[Budget]) -> Vec<Budget> {
    let by_name: BTreeMap<_, _> = courses
        .iter()
        .flat_map(|it| chain(it, budgets))
        .map(|it| (&it.name, it))
        .collect();
    by_name.into_values().map(Budget::for_seating).collect()
}

fn play(pool: &Pool, courses: &[Course], budgets: Vec<Budget>) -> Rehearsal {
    let edges = |it: &Course| -> Vec<_> {
        let windows = it.windows.iter();
        windows
            .flat_map(|window| [pool.warm_from(it, window), window.start, window.end])
            .collect()
    };
    let mut edges: BTreeSet<Timestamp> = courses.iter().flat_map(edges).collect();
    let mut snapshot = Snapshot {
        pools: vec![pool.clone()],
        courses: courses.to_vec(),
        budgets,
        nodes: (pool.groups.iter())
            .flat_map(|it| (0..standing(it)).map(|number| node(pool, it, number)))
            .collect(),
        ..Snapshot::default()
    };
    let (mut holdings, mut students) = (Vec::new(), Vec::<(Range<Timestamp>, Pod)>::new());
    let (mut charges, mut hourly) = (Charges::new(), Charges::new());
    while let Some(now) = edges.pop_first() {
        let since = holdings.last().map_or(now, |(at, _)| *at);
        for (class, rate) in std::mem::take(&mut hourly) {
            let [seats, idle, tail] =
                [rate.seats, rate.idle, rate.tail].map(|it| it.over(now.duration_since(since)));
            let charge = charges.entry(class).or_default();
            *charge = *charge + Charge { seats, idle, tail };
        }
        snapshot
            .nodes
            .retain(|it| gone_at(it, pool).is_none_or(|at| now < at));
        for (shown, course) in snapshot.courses.iter_mut().zip(courses) {
            let near = (course.windows.iter())
                .filter(|it| now < it.end && it.start <= now + pool.horizon());
            shown.windows = near.cloned().collect();
        }
        // Nobody knows where the students of a longer section with the same bell sit. So a shorter one
        // frees its seats, and leaves no node empty.
        for (_, pod) in students.iter_mut().filter(|(ends, _)| ends.start <= now) {
            (pod.gpus, pod.requests) = Default::default();
        }
        students.retain(|(ends, _)| now < ends.end);
        snapshot.pods = students.drain(..).map(|(_, pod)| pod).collect();
        snapshot.nodes = {
            let clock = &Clock::at(now);
            let inventory = &Inventory::of(&snapshot.pools[0], &snapshot, clock);
            let quotas = &mut Quotas::open(&snapshot, clock);
            let demand = &Demand::on(inventory, quotas);
            let ranking = Ranking::of(inventory, demand, quotas);
            let occupied = occupy(inventory, demand, &ranking, quotas);
            let seating = seat_classes(&occupied, demand, quotas);
            let is_short = demand.classes.iter().any(|it| seating.lack(it) > 0);
            let mut new = seating.timeline.machines().skip(inventory.nodes.len());
            // The planner looks again when nodes come. And as a bell draws near, a class that is
            // short may yet get other seats.
            edges.extend(new.any(|(_, it)| it.is_live()).then_some(now));
            edges.extend(clock.next_alarm().filter(|_| is_short));
            let up = write_down(&seating, &quotas.tree, &mut students);
            holdings.push((now, Holding::of(&seating, demand, &up)));
            hourly = rates(&up);
            up.into_iter().map(|(_, node)| node).collect()
        };
        edges.extend(snapshot.nodes.iter().filter_map(|it| gone_at(it, pool)));
    }
    (holdings, charges)
}

/// The end of an idle node's tail.
fn gone_at(node: &Node, pool: &Pool) -> Option<Timestamp> {
    let group = pool.groups.iter().find(|it| it.name == node.group)?;
    Some(node.idle_since()? + pool.tail(group))
}

pub(super) fn standing(group: &NodeGroup) -> u32 {
    match group.scaling {
        Scaling::Fixed => group.max_nodes,
        Scaling::Placeholder => group.min_nodes,
    }
}

fn node(pool: &Pool, group: &NodeGroup, number: u32) -> Node {
    let (shape, cut) = (group.shape.as_ref(), pool.fixed_cut(group));
    let seats = shape.and_then(|it| it.gpus.seats(cut?).ok());
    Node {
        name: format!("{}-{number:05}", group.name).into(),
        pool: pool.name.clone(),
        group: group.name.clone(),
        created: Timestamp::UNIX_EPOCH,
        labels: Labels::new(),
        ready_since: Some(Timestamp::UNIX_EPOCH),
        cordon: None,
        untolerated_taint: None,
        leaving: false,
        allocatable: shape.map(|it| it.allocatable).unwrap_or_default(),
        daemons: Resources::default(),
        others: Resources::default(),
        advertised: seats.unwrap_or(0),
        record: None,
        agent: AgentReport::default(),
    }
}

/// The nodes that there are once the seating is carried out. Adds the `students` of running classes,
/// with when their section ends and when the longest with that bell does.
fn write_down<'s, 'a>(
    seating: &'s Seating<'a>,
    tree: &Tree<'_>,
    students: &mut Vec<(Range<Timestamp>, Pod)>,
) -> Vec<(&'s Machine<'a>, Node)> {
    let (pool, mut nodes) = (seating.timeline.inventory.pool, Vec::new());
    let mut counts = vec![0; pool.groups.len()];
    for (_, machine) in seating.timeline.machines() {
        let (group, count) = (machine.info.group, &mut counts[machine.info.preference]);
        if !machine.is_live() && machine.info.node.is_none() {
            continue;
        }
        let idle_since = (!machine.is_live() && machine.info.is_rented).then(|| {
            (machine.info.node.and_then(Node::idle_since))
                .unwrap_or(seating.timeline.inventory.clock.now)
        });
        let (mut node, mut bookings) = (node(pool, group, *count), Vec::new());
        *count += 1;
        for (it, class) in machine.live().filter_map(|it| Some((it, it.class?))) {
            bookings.push(Booking {
                course: class.course.name.clone(),
                start: class.window.start,
                section: class.window.section.clone(),
                seats: it.seats,
                packed_to: class.packed_to(seating.choices[class.id].profile),
            });
            if class.stage == Stage::Running {
                let ends = class.window.end..class.window.end + class.overrun;
                students.extend(students_on(&node, class, it).map(|pod| (ends.clone(), pod)));
                node.agent.found = it.cut.cloned();
            }
        }
        node.record = Some(NodeRecord {
            pool: node.pool.clone(),
            group: node.group.clone(),
            request: None,
            bookings,
            kept: Vec::new(),
            standby: Vec::new(),
            held_for: Vec::new(),
            idle_since,
            booted_at: None,
            payer: payer_of(machine, &seating.timeline, tree),
        });
        nodes.push((machine, node));
    }
    nodes
}

/// One pod stands for them all, unless they may have to be sorted into sections.
fn students_on(
    node: &Node,
    class: &Class<'_>,
    seats: &Reservation<'_>,
) -> impl Iterator<Item = Pod> {
    let (course, bell) = (class.course, class.window.start);
    let terms = Terms {
        class: Some(bell),
        ..Terms::default()
    };
    let sections = course
        .windows
        .iter()
        .filter(|it| it.start == bell && it.takes(class.window.section.as_deref()))
        .count();
    let pods = if sections > 1 { seats.seats.max(1) } else { 1 };
    let pod = Pod {
        id: PodId {
            name: course.name.clone(),
            uid: format!("{:05}", class.id).into(),
        },
        created: bell,
        pool: Some(node.pool.clone()),
        course: Some(course.name.clone()),
        section: class.window.section.clone(),
        profile: None,
        notebook: true,
        has_owner: false,
        work: Work {
            budget: course.budget.clone(),
            ..Work::default()
        },
        gpus: seats.seats / pods,
        requests: Resources {
            pods: 1,
            ..course.seat_resources
        } * (seats.seats / pods),
        placement: Placement::default(),
        marks: Marks::default(),
        origin: 0,
        state: PodState::Seated(Seat::on(node.name.clone(), bell, terms)),
        gone_by: None,
    };
    std::iter::repeat_n(pod, pods as usize)
}
