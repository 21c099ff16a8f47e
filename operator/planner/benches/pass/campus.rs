//! A full pool, brought to each moment by the planner's own steps.

use std::collections::HashMap;

use jiff::Timestamp;
use schoolbell_planner::{
    Action, AgentPhase, AgentReport, Budget, Course, Cut, GpuUse, HOSTNAME_LABEL, HoldTarget, Node,
    NodeGroup, ObjectName, PROFILE_LABEL, Placeholder, Placement, Pod, PodId, PodState, Profile,
    Resources, Seat, SeatTime, Snapshot, Tier, Warmer, Warmth, check, plan,
};

use crate::parts::{self, POOL, time};

const SEATS_A_NODE: u32 = 10;
const CLASSES: [&str; 4] = ["10:00-11:30", "12:00-13:30", "14:00-15:30", "16:00-17:30"];

pub struct Moment {
    pub name: &'static str,
    pub snapshot: Snapshot,
    pub now: Timestamp,
}

/// For each unit of `scale`: 500 nodes, 400 courses of 45 seats in four waves, 4,000 students of
/// the first wave, and 1,000 batch pods of 20 teams, of which half find a seat.
pub fn moments(scale: u32) -> [Moment; 2] {
    let group = parts::t4(500 * scale);
    let mut pool = parts::pool(vec![group.clone()]);
    let cut = Cut::TimeSlice(SEATS_A_NODE);
    pool.profiles = vec![Profile::new("light".into(), cut, Vec::new(), None)];
    let mut snapshot = Snapshot {
        pools: vec![pool],
        nodes: (0..500 * scale).map(|it| node(&group, it)).collect(),
        courses: (0..400 * scale).map(course).collect(),
        budgets: budgets(scale),
        ..Snapshot::default()
    };
    let batch = (0..1000 * scale).map(|it| batch_pod(it, it % (20 * scale)));
    snapshot.pods.extend(batch);
    settle(&mut snapshot, time("09:50"));

    let bell = time("10:00");
    let students = (0..4000 * scale).map(|it| student(it, it % (100 * scale) * 4));
    snapshot.pods.extend(students);
    // As the operator's cache has them.
    snapshot.pods.sort_by(|a, b| a.id.cmp(&b.id));
    let rush = snapshot.clone();
    settle(&mut snapshot, bell);
    let mut students = snapshot.pods.iter().filter(|it| it.notebook);
    assert!(students.all(|it| it.node().is_some()), "a student waits");
    [("In class", snapshot), ("At the bell", rush)].map(|(name, snapshot)| Moment {
        name,
        snapshot,
        now: bell,
    })
}

fn node(group: &NodeGroup, number: u32) -> Node {
    let (name, shape) = (
        format!("t4-{number:05}"),
        group.shape.clone().expect("a shape"),
    );
    let mut labels = group.selector.clone();
    labels.insert(HOSTNAME_LABEL.into(), name.clone());
    Node {
        name,
        pool: POOL.into(),
        group: group.name.clone(),
        created: time("09:40"),
        labels,
        ready_since: Some(time("09:45")),
        cordon: None,
        untolerated_taint: None,
        leaving: false,
        allocatable: shape.allocatable,
        daemons: Resources::default(),
        others: Resources::default(),
        advertised: 1,
        record: None,
        agent: AgentReport {
            gpus: Some(shape.gpus),
            ..AgentReport::default()
        },
    }
}

fn course_name(number: u32) -> String {
    format!("course-{number:04}")
}

fn course(number: u32) -> Course {
    let hours = CLASSES[number as usize % CLASSES.len()];
    let windows = vec![parts::window(hours, 45, "light")];
    Course {
        seat_time: SeatTime::of(&windows).into(),
        windows,
        ..parts::course(&course_name(number), "light", time("08:00"))
    }
}

/// A university, with departments of 20 courses and a team each.
fn budgets(scale: u32) -> Vec<Budget> {
    let below = |name: String, parent: String| Budget {
        parent: Some(parent),
        ..Budget::unlimited(name)
    };
    let department = |number: u32| format!("department-{number:03}");
    let departments = (0..20 * scale).flat_map(|it| {
        let team = below(format!("team-{it:03}"), department(it));
        [below(department(it), "university".into()), team]
    });
    let courses = (0..400 * scale).map(|it| below(course_name(it), department(it / 20)));
    let university = [Budget::unlimited("university")];
    departments.chain(courses).chain(university).collect()
}

fn batch_pod(number: u32, team: u32) -> Pod {
    let team = format!("team-{team:03}");
    let id = parts::pod_id(&team, &format!("run-{number}"), 100_000 + number);
    let mut pod = parts::notebook(id, time("09:45"));
    (pod.notebook, pod.work.tier, pod.work.budget) = (false, Tier::Batch, team);
    pod
}

fn student(number: u32, course: u32) -> Pod {
    let (course, name) = (course_name(course), format!("student-{number}"));
    let mut pod = parts::notebook(parts::pod_id(&course, &name, number), time("10:00"));
    pod.course = Some(parts::course_name(&course));
    (pod.work.budget, pod.work.user) = (course, name);
    pod
}

/// Every step takes effect at once.
fn settle(snapshot: &mut Snapshot, now: Timestamp) {
    for _ in 0..12 {
        let plan = plan(snapshot, now);
        if plan.steps.is_empty() {
            assert_eq!(check(snapshot, now, &plan), []);
            return;
        }
        apply(snapshot, plan.steps.into_iter().map(|it| it.action), now);
    }
    panic!("the campus never settles at {now}");
}

fn apply(snapshot: &mut Snapshot, actions: impl Iterator<Item = Action>, now: Timestamp) {
    let names = snapshot.nodes.iter().map(|it| it.name.clone());
    let nodes: HashMap<_, _> = names.zip(0..).collect();
    let ids = snapshot.pods.iter().map(|it| it.id.clone());
    let pods: HashMap<_, _> = ids.zip(0..).collect();
    for action in actions {
        match action {
            Action::Admit(it) => {
                snapshot.pods[pods[&it.pod]].state = PodState::Seated(Seat {
                    node: it.node,
                    since: now,
                    bound: true,
                    started: Some(now),
                    terms: it.terms,
                    leave_by: it.leave_by,
                    notice: None,
                    usage: GpuUse::default(),
                });
            }
            Action::Record { node, record } => {
                let node: &mut Node = &mut snapshot.nodes[nodes[&node]];
                node.agent.answers = record.request.as_ref().map(|it| it.number);
                if record.request.is_some() {
                    let seats = SEATS_A_NODE;
                    (node.advertised, node.agent.phase) = (seats, AgentPhase::Open { seats });
                }
                node.record = Some(record);
            }
            Action::DeferUpgrade { node, deferred } => {
                schoolbell_planner::defer_upgrade(
                    &mut snapshot.nodes[nodes[&node]].labels,
                    deferred,
                );
            }
            Action::Label { node, profile } => {
                let labels = &mut snapshot.nodes[nodes[&node]].labels;
                labels.remove(PROFILE_LABEL);
                labels.extend(profile.map(|it| (PROFILE_LABEL.into(), it)));
            }
            Action::Hold {
                pool,
                group,
                target: HoldTarget::Node(node),
                until,
            } => snapshot.placeholders.push(Placeholder {
                id: own_pod("schoolbell-system", &format!("placeholder-{node}-{until}")),
                pool,
                group,
                created: now,
                node: Some(node),
                running: true,
                placement: Placement::default(),
                exits_at: until,
                spent: false,
                autoscaler_says: None,
            }),
            Action::Warm(it) => snapshot.warmers.push(Warmer {
                id: own_pod(
                    &it.namespace,
                    &format!("{}-{}-{}", it.node, it.image, it.until),
                ),
                node: it.node,
                image: it.image,
                pull_secrets: it.pull_secrets,
                requests: parts::asking(0, 0),
                created: now,
                exits_at: it.until,
                warmth: Warmth::Warm,
            }),
            Action::Remove { pod } => {
                snapshot.placeholders.retain(|it| it.id != pod);
                snapshot.warmers.retain(|it| it.id != pod);
            }
            other => panic!("this campus has no call for {other:?}"),
        }
    }
}

fn own_pod(namespace: &str, name: &str) -> PodId {
    PodId {
        name: ObjectName::new(namespace, name),
        uid: name.into(),
    }
}
