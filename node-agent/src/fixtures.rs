//! Nodes, pods and GPUs for the unit tests.

use jiff::Timestamp;

use crate::driver::{Card, Mig, Process, Survey};
use crate::node::{Life, PodFacts};

/// So many seconds into the test.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + seconds).unwrap()
}

pub fn t4() -> Card {
    Card {
        model: "Tesla T4".into(),
        memory_mib: 15_360,
        used_memory_mib: 0,
        compute_capability: (7, 5),
        exclusive_process: false,
        mig: Mig::Unsupported,
    }
}

pub fn a100() -> Card {
    Card {
        model: "NVIDIA A100-SXM4-80GB".into(),
        memory_mib: 81_920,
        compute_capability: (8, 0),
        mig: Mig::Off,
        ..t4()
    }
}

pub fn survey(card: Card) -> Survey {
    Survey {
        driver_version: "580.65.06".into(),
        cards: vec![card],
        processes: Vec::new(),
        blind_spot: None,
    }
}

/// A running pod with one seat. Its UID is made of `digit`.
pub fn student(name: &str, digit: char) -> PodFacts {
    PodFacts {
        uid: digit.to_string().repeat(32),
        namespace: "vision".into(),
        name: name.into(),
        course: None,
        seats: 1,
        life: Life::Running,
        memory_limit_mib: None,
        evict_at: None,
    }
}

pub fn process(pid: u32, pod: &PodFacts, memory_mib: u64) -> Process {
    Process {
        pid,
        gpu: 0,
        memory_mib: Some(memory_mib),
        mps_client: false,
        command: Some("python".into()),
        cgroup: Some(format!("0::/kubepods/pod{}/c0\n", pod.uid)),
    }
}
