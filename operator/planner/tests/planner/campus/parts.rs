//! What a campus is made of.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    Course, Cut, Gpus, Labels, LastEnded, Marks, Money, NodeGroup, ObjectName, Placement, Pod,
    PodId, PodState, Pool, Profile, Reclaim, Resources, Scaling, Shape, Timing, Window, Work,
};

pub const POOL: &str = "teaching";
pub const GIB: u64 = 1 << 30;

/// `10:00` or `10:00:30` on the first day. `34:00` is 10:00 on the second.
pub fn time(clock: &str) -> Timestamp {
    let midnight: Timestamp = "2027-01-11T00:00:00Z".parse().expect("a timestamp");
    let parts = clock
        .split(':')
        .map(|part| part.parse::<i64>().expect("a clock time"));
    let seconds = parts.zip([3600, 60, 1]).map(|(count, unit)| count * unit);
    midnight + SignedDuration::from_secs(seconds.sum())
}

pub const fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

/// What one pod asks for.
pub fn asking(cpus: u64, gib: u64) -> Resources {
    Resources {
        cpu_millis: cpus * 1000,
        memory_bytes: gib * GIB,
        storage_bytes: 0,
        pods: 1,
        disks: 0,
    }
}

pub fn t4(max_nodes: u32) -> NodeGroup {
    group("t4", ("T4", 1, 16), asking(8, 30), 730_000, max_nodes)
}

pub fn l4(max_nodes: u32) -> NodeGroup {
    group("l4", ("L4", 1, 24), asking(8, 32), 1_000_000, max_nodes)
}

pub fn a100(max_nodes: u32) -> NodeGroup {
    let gpus = ("A100-80GB", 4, 80);
    group("a100", gpus, asking(48, 680), 20_000_000, max_nodes)
}

pub fn fixed(group: NodeGroup) -> NodeGroup {
    NodeGroup {
        scaling: Scaling::Fixed,
        ..group
    }
}

fn group(
    name: &str,
    (model, count, gib): (&str, u32, u64),
    size: Resources,
    price: u64,
    max_nodes: u32,
) -> NodeGroup {
    NodeGroup {
        name: name.into(),
        selector: Labels::from([("cloud.example/group".into(), name.into())]),
        shape: Some(Shape {
            gpus: Gpus {
                model: model.into(),
                count,
                memory_bytes: Some(gib * GIB),
                mig_capable: None,
            },
            allocatable: Resources {
                pods: 110,
                disks: u64::MAX,
                ..size
            },
        }),
        min_nodes: 0,
        max_nodes,
        price_per_hour: Money(price),
        scaling: Scaling::Placeholder,
        fixed_profile: None,
        unavailable: Vec::new(),
    }
}

pub fn pool(groups: Vec<NodeGroup>) -> Pool {
    let profile = |name: &str, cut| Profile::new(name.into(), cut, Vec::new(), None);
    Pool {
        name: POOL.into(),
        groups,
        profiles: vec![
            profile("light", Cut::TimeSlice(2)),
            profile("fenced", Cut::Mps(4)),
            profile("isolated", Cut::Mig("1g.10gb".into())),
            profile("whole", Cut::Whole),
        ],
        timing: Timing {
            lead: minutes(30),
            learns_lead: false,
            provision_timeout: minutes(10),
            idle_node_after: minutes(2),
        },
        lookback: minutes(7 * 24 * 60),
        default_min_runtime: minutes(30),
        max_min_runtime: minutes(8 * 60),
        reclaim: Reclaim {
            warning: minutes(2),
            notebook_warning: minutes(10),
            ..Reclaim::default()
        },
        learnt: std::sync::Arc::default(),
        crowds: std::sync::Arc::default(),
    }
}

/// Each course has a namespace of its own name.
pub fn course_name(name: &str) -> ObjectName {
    ObjectName::new(name, name)
}

pub fn course(name: &str, profile: &str, created: Timestamp) -> Course {
    Course {
        name: course_name(name),
        created,
        pool: POOL.into(),
        profile: profile.into(),
        seat_resources: Resources::default(),
        images: vec![format!("labs/{name}").into()],
        pull_secrets: Vec::new(),
        warmer_resources: asking(0, 0),
        suspended: false,
        windows: Vec::new(),
        last_ended: LastEnded::default(),
        zones: Vec::new(),
        budget: name.into(),
        node_groups: Vec::new(),
        commitments: None,
        service: None,
        homework: schoolbell_planner::Homework::default(),
    }
}

/// `hours` reads `10:00-11:30`. Its seats are kept to the end.
pub fn window(hours: &str, seats: u32, profile: &str) -> Window {
    let (start, end) = hours.split_once('-').expect("two clock times");
    Window {
        start: time(start),
        end: time(end),
        seats,
        profile: profile.into(),
        no_show_after: None,
        section: None,
    }
}

pub fn pod_id(namespace: &str, name: &str, serial: u32) -> PodId {
    PodId {
        name: ObjectName::new(namespace, name),
        uid: format!("{serial:05}").into(),
    }
}

pub fn notebook(id: PodId, created: Timestamp) -> Pod {
    Pod {
        origin: FixedState::default().hash_one(&id.name),
        marks: Marks::default(),
        id,
        created,
        pool: Some(POOL.into()),
        course: None,
        profile: None,
        section: None,
        notebook: true,
        has_owner: false,
        work: Work {
            budget: "default".into(),
            ..Work::default()
        },
        gpus: 1,
        requests: asking(0, 0),
        placement: Placement::default(),
        state: PodState::Gated { obstacle: None },
        gone_by: None,
    }
}

pub fn only_where(key: &str, value: &str) -> Placement {
    Placement::only_where(key, value)
}
