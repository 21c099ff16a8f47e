//! What holds on any day, over random pools, timetables and arrivals.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use schoolbell_planner::{Cordon, CourseState, NodeGroup, Snapshot, plan};

use crate::campus::{
    Campus, NOT_READY, ZONE_LABEL, a100, asking, fixed, l4, minutes, only_where, t4, time,
};

const PROFILES: [&str; 5] = ["light", "light", "fenced", "whole", "isolated"];

#[derive(Debug, Clone)]
struct Group {
    owned: bool,
    nodes: u32,
    min_nodes: u32,
    stock: usize,
    as_made: bool,
}

/// Times are in minutes after 09:00.
#[derive(Debug, Clone)]
struct Class {
    course: usize,
    start: i64,
    length: i64,
    seats: u32,
    no_shows: bool,
}

#[derive(Debug, Clone)]
enum Event {
    Students(usize, u32),
    Visitor {
        profile: usize,
        zone: Option<bool>,
        cpus: u64,
        notebook: bool,
    },
    Leave(usize),
    Suspend(usize),
    Misuse(usize),
    Cordon(usize),
    Fault(usize),
    Lose(usize),
    /// One node is tainted for so many seconds, and each new one for as long after it is ready.
    LateTaint(usize, i64),
}

#[derive(Debug, Clone)]
struct Day {
    groups: Vec<Group>,
    /// The profile of each course, and the CPUs of its seats.
    courses: [(usize, u64); 3],
    /// The standby of each course, and its deadline with the seats that are expected.
    homework: [(u32, Option<(i64, u32)>); 3],
    classes: Vec<Class>,
    reclaims: bool,
    max_seats_per_gpu: u32,
    learns: bool,
    /// Each after so many seconds.
    events: Vec<(i64, Event)>,
}

fn class() -> impl Strategy<Value = Class> {
    (0..3_usize, 0..12_i64, 1..6_i64, 1..9_u32, any::<bool>()).prop_map(
        |(course, start, length, seats, no_shows)| Class {
            course,
            start: start * 15,
            length: length * 15,
            seats,
            no_shows,
        },
    )
}

fn event() -> impl Strategy<Value = Event> {
    let visitor = (0..5_usize, any::<Option<bool>>(), 0..5_u64, any::<bool>());
    prop_oneof![
        6 => (0..3_usize, 1..5_u32).prop_map(|(course, count)| Event::Students(course, count)),
        4 => visitor.prop_map(|(profile, zone, cpus, notebook)| Event::Visitor { profile, zone, cpus, notebook }),
        4 => (0..50_usize).prop_map(Event::Leave),
        1 => (0..3_usize).prop_map(Event::Suspend),
        1 => (0..50_usize).prop_map(Event::Misuse),
        1 => (0..9_usize).prop_map(Event::Cordon),
        1 => (0..9_usize).prop_map(Event::Fault),
        1 => (0..9_usize).prop_map(Event::Lose),
        2 => (0..9_usize, 1..900_i64).prop_map(|(pick, lag)| Event::LateTaint(pick, lag)),
    ]
}

fn day() -> impl Strategy<Value = Day> {
    let seldom = || prop::bool::weighted(0.2);
    let group = (seldom(), 1..5_u32, 0..2_u32, 0..8_usize, seldom()).prop_map(
        |(owned, nodes, min_nodes, stock, as_made)| Group {
            owned,
            nodes,
            min_nodes,
            stock,
            as_made,
        },
    );
    let courses = prop::array::uniform3((0..5_usize, 0..4_u64));
    let deadline = prop::option::weighted(0.3, (0..400_i64, 1..6_u32));
    let events = vec((0..900_i64, event()), 0..30);
    (
        vec(group, 1..4),
        (courses, prop::array::uniform3((0..3_u32, deadline))),
        vec(class(), 1..6),
        (any::<bool>(), 0..7_u32, any::<bool>()),
        events,
    )
        .prop_map(
            |(
                groups,
                (courses, homework),
                classes,
                (reclaims, max_seats_per_gpu, learns),
                events,
            )| Day {
                groups,
                courses,
                homework,
                classes,
                reclaims,
                max_seats_per_gpu,
                learns,
                events,
            },
        )
}

const COURSES: [&str; 3] = ["art", "bio", "cs"];

fn clock(minutes_after_nine: i64) -> String {
    format!("9:{minutes_after_nine}")
}

impl Day {
    fn campus(&self) -> Campus {
        let kinds = || {
            self.groups
                .iter()
                .zip([("t4", t4(0)), ("l4", l4(0)), ("a100", a100(0))])
        };
        let mut campus = Campus::with(kinds().map(|(group, (_, kind))| NodeGroup {
            min_nodes: group.min_nodes,
            max_nodes: group.nodes,
            fixed_profile: group.as_made.then(|| "light".into()),
            ..if group.owned { fixed(kind) } else { kind }
        }));
        campus = campus.packing_up_to(self.max_seats_per_gpu);
        campus.pool().timing.learns_lead = self.learns;
        for (group, (name, _)) in kinds() {
            campus.world.stock.nodes.insert(name, group.stock);
            for _ in (0..group.nodes).filter(|_| group.owned) {
                campus.add_node(name, "a");
            }
        }
        if self.reclaims {
            let reclaim = &mut campus.pool().reclaim;
            reclaim.idle_after = Some(minutes(20));
            reclaim.overstay_after = Some(minutes(10));
            reclaim.over_memory = schoolbell_planner::OverMemory::Evict;
        }
        for class in &self.classes {
            let (name, (profile, cpus)) = (COURSES[class.course], self.courses[class.course]);
            let hours = format!(
                "{}-{}",
                clock(class.start),
                clock(class.start + class.length)
            );
            campus = campus.class_on(PROFILES[profile], name, &hours, class.seats);
            let course = campus.course(name);
            course.seat_resources = asking(cpus, 1);
            let (standby, deadline) = self.homework[class.course];
            course.homework.standby = standby;
            course.homework.deadlines =
                Vec::from_iter(deadline.map(|(due, seats)| schoolbell_planner::Deadline {
                    due: time(&clock(due)),
                    seats: Some(seats),
                }));
            for window in &mut course.windows {
                window.no_show_after = class.no_shows.then_some(minutes(10));
            }
        }
        campus
    }

    fn happen(&self, serial: usize, event: &Event, campus: &mut Campus) {
        let (now, snapshot) = (campus.now, &campus.snapshot);
        let pod = |pick: usize| Some(&snapshot.pods[pick.checked_rem(snapshot.pods.len())?]);
        let node = |pick: usize| {
            Some(
                snapshot.nodes[pick.checked_rem(snapshot.nodes.len())?]
                    .name
                    .clone(),
            )
        };
        match *event {
            Event::Students(course, count) => {
                for number in 0..count {
                    let pod = campus.student(COURSES[course], &format!("pod-{serial:02}-{number}"));
                    pod.requests = asking(self.courses[course].1, 1);
                }
            }
            Event::Visitor {
                profile,
                zone,
                cpus,
                notebook,
            } => {
                let pod = campus.visitor(&format!("pod-{serial:02}-0"));
                pod.profile = Some(PROFILES[profile].into());
                (pod.requests, pod.notebook) = (asking(cpus, 1), notebook);
                if let Some(first) = zone {
                    pod.placement = only_where(ZONE_LABEL, if first { "a" } else { "b" });
                }
            }
            Event::Leave(pick) => {
                if let Some(name) = pod(pick).map(|pod| pod.id.name.name.clone()) {
                    campus.leave(&name);
                }
            }
            Event::Misuse(pick) => {
                let seated = pod(pick).filter(|pod| pod.seat().is_some());
                if let Some(name) = seated.map(|pod| pod.id.name.name.clone()) {
                    let usage = &mut campus.seat(&name).usage;
                    (usage.idle_since, usage.over_memory) = (Some(now), pick % 2 == 0);
                }
            }
            Event::Suspend(pick) => {
                let count = campus.courses.len();
                campus.courses[pick % count].suspended ^= true;
            }
            Event::LateTaint(pick, seconds) => {
                let lag = jiff::SignedDuration::from_secs(seconds);
                if let Some(name) = node(pick) {
                    campus.taint(&name, NOT_READY, lag);
                }
                campus.world.taint_lag = Some(lag);
            }
            Event::Cordon(pick) | Event::Fault(pick) | Event::Lose(pick) => {
                match (event, node(pick)) {
                    (_, None) => {}
                    (Event::Cordon(_), Some(name)) => {
                        campus.node(&name).cordon = Some(Cordon::ByOthers);
                    }
                    (Event::Fault(_), Some(name)) => {
                        campus.node(&name).agent.fault = Some("XID 79".into());
                    }
                    (_, Some(name)) => campus.lose_node(&name),
                }
            }
        }
    }
}

pub fn backwards(snapshot: &Snapshot) -> Snapshot {
    let mut snapshot = snapshot.clone();
    snapshot.budgets.reverse();
    snapshot.courses.reverse();
    snapshot.nodes.reverse();
    snapshot.pods.reverse();
    snapshot.placeholders.reverse();
    snapshot.warmers.reverse();
    snapshot
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(231),
        failure_persistence: None,
        ..Config::default()
    })]

    /// The campus itself checks every plan, and that each change settles.
    #[test]
    fn any_day_keeps_the_promises_in_any_order_and_leaves_nothing(day in day()) {
        let mut campus = day.campus();
        campus.at("08:25");
        for (serial, (pause, event)) in day.events.iter().enumerate() {
            campus.run_until(campus.now + jiff::SignedDuration::from_secs(*pause));
            let unprompted = campus.next_plan();
            prop_assert_eq!(unprompted.steps, [], "a deadline is missing from the wake-up time");
            day.happen(serial, event, &mut campus);
            let forwards = campus.next_plan();
            prop_assert_eq!(forwards, plan(&backwards(&campus.snapshot), campus.now));
        }

        campus.at("16:00").leave("pod");
        for group in &mut campus.pool().groups {
            group.min_nodes = 0;
        }
        let left = &campus.at("16:30").snapshot;
        let owned = |group: &str| ["t4", "l4", "a100"].iter().zip(&day.groups).any(|(name, g)| *name == group && g.owned);
        prop_assert!(left.placeholders.is_empty() && left.warmers.is_empty());
        prop_assert!(left.nodes.iter().all(|node| owned(&node.group)));
        prop_assert_eq!(campus.plan.wake, None);
    }

    #[test]
    fn with_room_in_the_cloud_no_booked_student_waits(mut day in day(), lag in 0..9_i64) {
        day.groups = vec![Group { owned: false, nodes: 99, min_nodes: 0, stock: 99, as_made: false }; 3];
        day.classes.sort_by_key(|class| class.course);
        day.classes.dedup_by_key(|class| class.course);
        let mut campus = day.campus();
        campus.world.taint_lag = Some(minutes(lag));
        let bells = day.classes.iter().flat_map(|class| {
            [(class.start, true, class), (class.start + class.length - 1, false, class)]
        });
        let mut bells: Vec<_> = bells.collect();
        bells.sort_by_key(|(minute, ..)| *minute);
        for (minute, starts, class) in bells {
            let name = COURSES[class.course];
            campus.run_until(time(&clock(minute)));
            if !starts {
                campus.leave(name);
                continue;
            }
            prop_assert_eq!(campus.state(name), (CourseState::InClass, class.seats));
            for number in 0..class.seats {
                campus.student(name, &format!("{name}-{number}")).requests = asking(day.courses[class.course].1, 1);
            }
            prop_assert!(campus.settle().plan.waits.is_empty(), "{:?}", campus.plan.waits);
        }
    }
}
