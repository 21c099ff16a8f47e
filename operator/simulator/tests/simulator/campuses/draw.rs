//! Draws a campus from a seed.

use fastrand::Rng;

use super::campus::{Campus, Card, Course, Group, Job, Limits, PROFILES};

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn some<T>(
    rng: &mut Rng,
    count: impl std::ops::RangeBounds<usize>,
    each: impl Fn(&mut Rng) -> T,
) -> Vec<T> {
    (0..rng.usize(count)).map(|_| each(rng)).collect()
}

fn one_in<T>(rng: &mut Rng, odds: u32, draw: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u32(..odds) == 0).then(|| draw(rng))
}

/// Classes alone, with every student there, no limit, and a cloud that has stock.
pub fn timetable(seed: u64) -> Campus {
    timetable_from(&mut Rng::with_seed(seed))
}

fn timetable_from(rng: &mut Rng) -> Campus {
    let groups = some(rng, 1..=3, |rng| {
        let card = pick(rng, &[Card::T4, Card::T4, Card::L4, Card::A100]);
        Group {
            card,
            nodes: rng.u32(1..=if card == Card::T4 { 8 } else { 4 }),
            fixed: rng.u32(..3) == 0,
            stock: None,
        }
    });
    let profiles = profiles_on(&groups);
    Campus {
        courses: some(rng, 1..=4, |rng| course(rng, profiles)),
        groups,
        packs: rng.u32(..4) == 0,
        arrivals_over: pick(rng, &[0, 5]),
        ..Campus::default()
    }
}

/// The same, with all else that a campus has.
pub fn campus(seed: u64) -> Campus {
    let rng = &mut Rng::with_seed(seed);
    let mut campus = timetable_from(rng);
    for group in campus.groups.iter_mut().filter(|it| !it.fixed) {
        group.stock = one_in(rng, 4, |rng| rng.u32(0..group.nodes));
    }
    let profiles = profiles_on(&campus.groups);
    let jobs = some(rng, 0..=5, |rng| job(rng, profiles));
    let mut campus = Campus {
        jobs,
        budgets: some(rng, 0..=2, |rng| Limits {
            gpu_hours: one_in(rng, 2, |rng| rng.u64(1..30)),
            max_gpus: one_in(rng, 3, |rng| rng.u64(1..8)),
            best_effort: rng.bool(),
            ..Limits::default()
        }),
        learns_lead: rng.bool(),
        overstay_after: one_in(rng, 3, |rng| pick(rng, &[1, 10])),
        idle_after: one_in(rng, 4, |_| 30),
        absent_percent: pick(rng, &[0, 20]),
        lingering_percent: pick(rng, &[0, 0, 20, 50]),
        driver: pick(rng, &[0, 3, 12]),
        courses: campus
            .courses
            .into_iter()
            .map(|it| Course {
                zones: pick(rng, &[0, 0, 1, 2, 3]),
                ..it
            })
            .collect(),
        ..campus
    };
    for course in &mut campus.courses {
        course.names_sections = rng.bool();
    }
    campus
}

/// A campus whose budgets form a tree, and are short of money.
pub fn funded(seed: u64) -> Campus {
    let rng = &mut Rng::with_seed(!seed);
    Campus {
        budgets: some(rng, 1..=3, |rng| Limits {
            gpu_hours: one_in(rng, 4, |rng| rng.u64(1..30)),
            cost: (rng.u32(..4) > 0).then(|| rng.u64(1..80)),
            max_gpus: None,
            best_effort: rng.u32(..5) == 0,
            is_child: rng.bool(),
            has_period: rng.bool(),
            is_confined: rng.u32(..6) == 0,
        }),
        ..campus(seed)
    }
}

/// A timetable whose sections have names.
pub fn with_sections(seed: u64) -> Campus {
    Campus {
        lingering_percent: 0,
        ..lingering(seed)
    }
}

/// The same, with students who leave their notebooks open.
pub fn lingering(seed: u64) -> Campus {
    let rng = &mut Rng::with_seed(seed);
    let mut campus = timetable_from(rng);
    for course in &mut campus.courses {
        course.names_sections = true;
    }
    Campus {
        lingering_percent: pick(rng, &[20, 50, 100]),
        ..campus
    }
}

fn profiles_on(groups: &[Group]) -> &'static [&'static str] {
    let has_mig = groups.iter().any(|it| it.card == Card::A100);
    &PROFILES[..3 + usize::from(has_mig)]
}

/// A further section starts with the first, inside it, as it ends, or later.
fn course(rng: &mut Rng, profiles: &[&str]) -> Course {
    let length = |rng: &mut Rng| pick(rng, &[50, 60, 90, 120, 180]);
    let start = 9 * 60 + rng.i64(0..36) * 10;
    let end = start + length(rng);
    let sections = some(rng, 0..=2, |rng| {
        let start = pick(
            rng,
            &[start, start + 10, start + 30, end, end + 10, end + 60],
        );
        (start, start + length(rng))
    });
    let mut meetings = [vec![(start, end)], sections].concat();
    meetings.sort_unstable();
    meetings.dedup();
    Course {
        profile: pick(rng, profiles).into(),
        seats: rng.u32(1..=10),
        meetings,
        budget: rng.usize(..3),
        image: rng.usize(..3),
        cpus: pick(rng, &[0, 0, 1, 3]),
        keeps_no_shows: rng.u32(..4) == 0,
        zones: 0,
        names_sections: false,
    }
}

fn job(rng: &mut Rng, profiles: &[&str]) -> Job {
    let profile = if rng.bool() {
        "whole"
    } else {
        pick(rng, profiles)
    };
    Job {
        profile: profile.into(),
        budget: rng.usize(..3),
        gpus: if profile == "whole" {
            pick(rng, &[1, 1, 2, 4])
        } else {
            1
        },
        arrival: rng.i64(7 * 60..16 * 60),
        duration: rng.i64(1..300),
        contract: pick(rng, &[0, 10, 30, 30, 120, 240]),
    }
}

/// Teams that ask for more than a fixed fleet has, with many jobs that span nodes.
pub fn laboratory(seed: u64) -> Campus {
    let rng = &mut Rng::with_seed(seed);
    let job = |rng: &mut Rng| {
        let duration = rng.i64(5..300);
        Job {
            profile: "whole".into(),
            budget: rng.usize(..4),
            gpus: pick(rng, &[1, 1, 1, 2, 4, 8, 8, 16]),
            arrival: rng.i64(7 * 60..10 * 60),
            duration,
            contract: pick(rng, &[10, 30, 120, duration.min(240)]),
        }
    };
    Campus {
        groups: vec![Group {
            card: Card::A100,
            nodes: rng.u32(4..=7),
            fixed: true,
            stock: None,
        }],
        jobs: some(rng, 5..=20, job),
        ..Campus::default()
    }
}
