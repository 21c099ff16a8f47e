//! A pool, brought to each moment by the planner's own steps.

use jiff::Timestamp;
use schoolbell_planner::{
    Amount, Budget, Course, Cut, NodeGroup, Plan, Pod, Profile, Snapshot, Tier, check,
    forecast::forecast, plan,
};
use schoolbell_world::{Delays, World};

use crate::parts::{self, time};

const SEATS_A_NODE: u32 = 10;
const CLASSES: [&str; 4] = ["10:00-11:30", "12:00-13:30", "14:00-15:30", "16:00-17:30"];

pub struct Moment {
    pub name: &'static str,
    pub snapshot: Snapshot,
    pub now: Timestamp,
}

/// A snapshot in a world where nothing takes time, and the autoscaler removes no node.
struct Campus {
    snapshot: Snapshot,
    world: World<'static>,
}

/// For each unit of `scale`: 500 nodes, 400 courses of 45 seats in four waves, 4,000 students of
/// the first wave, and 1,000 batch pods of 20 teams, of which half find a seat.
pub fn with_room(scale: u32) -> [Moment; 2] {
    let groups = [(parts::t4(500 * scale), 500 * scale)];
    let mut campus = Campus::new(scale, &groups, None);
    campus.settle("09:50");
    campus.students_come(scale);
    let rush = campus.moment("At the bell");
    campus.settle("10:00");
    let mut students = campus.snapshot.pods.iter().filter(|it| it.notebook);
    assert!(students.all(|it| it.node().is_some()), "a student waits");
    [campus.moment("In class"), rush]
}

/// The students of the first wave alone, in a term of 14 weeks in which each course has a limit.
pub fn in_term(scale: u32) -> Moment {
    let mut campus = Campus::new(scale, &[(parts::t4(500 * scale), 500 * scale)], None);
    campus.snapshot.pods.clear();
    for (number, course) in (0..).zip(&mut campus.snapshot.courses) {
        let first = 48 + number % 5 * 24 + 8 + number / 5 % 10;
        let hours = (0..28).map(|it| first + it * 84);
        let term = hours.map(|it| parts::window(&format!("{it}:00-{}:30", it + 1), 45, "light"));
        course.windows.truncate(usize::from(number % 4 == 0));
        course.windows.extend(term);
    }
    // A pass reads only the totals, so one course's term can stand for all.
    let Snapshot { pools, courses, .. } = &mut campus.snapshot;
    let priced = forecast(
        &pools[0],
        &[&courses[0]],
        &[],
        &(time("08:00")..time("08:00")),
    );
    let commitments = priced.commitments.into_values().next().map(Into::into);
    for course in courses {
        course.commitments.clone_from(&commitments);
        course.windows.truncate(1);
    }
    for budget in &mut campus.snapshot.budgets {
        let is_a_course = budget.name.starts_with("course");
        budget.limit.gpu = is_a_course.then_some(2000 * Amount::ONE);
        budget.per_user.gpu = is_a_course.then_some(40 * Amount::ONE);
    }
    campus.settle("09:50");
    campus.students_come(scale);
    campus.settle("10:00");
    campus.moment("In term")
}

/// The same people on 300 nodes of three groups: one owned, one at `maxNodes`, and one of which the
/// cloud has run out. Packed from 10 seats a GPU to 12, they have 3,600 of the 4,500 seats booked.
pub fn in_a_shortage(scale: u32) -> Moment {
    let owned = NodeGroup {
        name: "owned".into(),
        selector: [("cloud.example/group".into(), "owned".into())].into(),
        ..parts::fixed(parts::t4(60 * scale))
    };
    let groups = [
        (owned, 60 * scale),
        (parts::t4(160 * scale), 160 * scale),
        (parts::l4(200 * scale), 80 * scale),
    ];
    let mut campus = Campus::new(scale, &groups, Some(12));
    campus.world.stock.nodes.insert("l4", 80 * scale as usize);
    // The orders of 09:45 have timed out by 09:56.
    campus.settle("09:45");
    campus.settle("09:56");
    campus.students_come(scale);
    let plan = campus.settle("10:00");
    let reports = || plan.courses.values();
    assert!(reports().any(|it| it.packed_to.is_some()), "none is packed");
    assert!(reports().any(|it| it.shortfall.is_some()), "none is short");
    campus.moment("In a shortage")
}

impl Campus {
    /// Each group comes with the nodes that it has at 09:40.
    fn new(scale: u32, groups: &[(NodeGroup, u32)], packs_to: Option<u32>) -> Self {
        let mut pool = parts::pool(groups.iter().map(|(it, _)| it.clone()).collect());
        let cut = Cut::TimeSlice(SEATS_A_NODE);
        pool.profiles = vec![Profile::new("light".into(), cut, Vec::new(), packs_to)];
        let batch = (0..1000 * scale).map(|it| batch_pod(it, it % (20 * scale)));
        let mut snapshot = Snapshot {
            pools: vec![pool.clone()],
            courses: (0..400 * scale).map(course).collect(),
            budgets: budgets(scale),
            pods: batch.collect(),
            ..Snapshot::default()
        };
        let mut world = World::new(Delays {
            scale_down: 24 * 3600,
            ..Delays::default()
        });
        for (group, nodes) in groups {
            for _ in 0..*nodes {
                world.add_node(&mut snapshot, (&pool, group, "a"), time("09:40"));
            }
        }
        world.catch_up(&mut snapshot, time("09:45"));
        Self { snapshot, world }
    }

    fn students_come(&mut self, scale: u32) {
        let students = (0..4000 * scale).map(|it| student(it, it % (100 * scale) * 4));
        self.snapshot.pods.extend(students);
        // As the operator's cache has them.
        self.snapshot.pods.sort_by(|a, b| a.id.cmp(&b.id));
    }

    /// Returns the plan that has nothing left to do.
    fn settle(&mut self, clock: &str) -> Plan {
        let (snapshot, now) = (&mut self.snapshot, time(clock));
        for _ in 0..12 {
            self.world.catch_up(snapshot, now);
            let plan = plan(snapshot, now);
            if plan.steps.is_empty() {
                assert_eq!(check(snapshot, now, &plan), []);
                return plan;
            }
            for step in plan.steps {
                self.world.apply(snapshot, step.action, now);
            }
        }
        panic!("the campus never settles at {now}");
    }

    fn moment(&self, name: &'static str) -> Moment {
        Moment {
            name,
            snapshot: self.snapshot.clone(),
            now: time("10:00"),
        }
    }
}

fn course_name(number: u32) -> String {
    format!("course-{number:04}")
}

fn course(number: u32) -> Course {
    let hours = CLASSES[number as usize % CLASSES.len()];
    let windows = vec![parts::window(hours, 45, "light")];
    Course {
        node_groups: Vec::new(),
        commitments: Some(std::sync::Arc::default()),
        windows,
        ..parts::course(&course_name(number), "light", time("08:00"))
    }
}

/// A university, with departments of 20 courses and a team each.
fn budgets(scale: u32) -> Vec<Budget> {
    let below = |name: String, parent: String| Budget {
        parent: Some(parent.into()),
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
    (pod.notebook, pod.work.tier, pod.work.budget) = (false, Tier::Batch, team.into());
    pod
}

fn student(number: u32, course: u32) -> Pod {
    let (course, name) = (course_name(course), format!("student-{number}"));
    let mut pod = parts::notebook(parts::pod_id(&course, &name, number), time("10:00"));
    pod.course = Some(parts::course_name(&course));
    (pod.work.budget, pod.work.user) = (course.into(), name.into());
    pod
}
