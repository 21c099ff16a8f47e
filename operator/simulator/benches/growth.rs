//! Times a simulated week of 20 courses, and of 200.

#[expect(dead_code, clippy::unwrap_used, reason = "it is the tests' own")]
#[path = "../tests/simulator/world.rs"]
mod world;

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use schoolbell_planner::{Amount, Window};
use schoolbell_simulator::{Conditions, Policy, Seconds};

use crate::world::{HOUR, MINUTE, World, at};

/// As in the programs that are shipped.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 7;

fn main() {
    println!("| Budgets | 20 courses | 200 courses | Ratio |\n|---|---|---|---|");
    let cases = [
        ("No limit", None),
        ("A limit each", Some(1000)),
        ("A limit each, spent by the second class", Some(40)),
    ];
    for (name, gpu_hours) in cases {
        let [small, large] = fastest(&week(20, gpu_hours), &week(200, gpu_hours));
        let ratio = large.div_duration_f64(small);
        println!("| {name} | {small:.1?} | {large:.1?} | {ratio:.1} |");
    }
}

/// Each course has a budget of its own, and two classes of 30 seats. The week has 25 slots for them.
fn week(courses: i64, gpu_hours: Option<u64>) -> World {
    let mut world = World::cloud().budget("university", None, 1);
    for number in 0..courses {
        let name = format!("course-{number:03}");
        let mut slots = [number % 25, (number + 12) % 25];
        slots.sort_unstable();
        let bells = slots.map(|slot| slot / 5 * 24 * HOUR + (8 + slot % 5 * 2) * HOUR);
        world = world.budget(&name, Some("university"), 1);
        world = world.meeting(&name, &bells, 90 * MINUTE, 30);
    }
    world.with(|it| {
        (it.range, it.conditions) = (at(0)..at(7 * 24 * HOUR), Conditions::default());
        it.pools[0].groups[0].max_nodes = 1000;
        for budget in &mut it.budgets[1..] {
            budget.limit.gpu = gpu_hours.map(|hours| hours * Amount::ONE);
        }
    })
}

impl World {
    /// A course with a class at each of the bells, which are in order.
    fn meeting(self, name: &str, bells: &[Seconds], length: Seconds, seats: u32) -> Self {
        self.class(name, 0, length, seats).with(|it| {
            let course = it.courses.last_mut().expect("it was just added");
            let window = |bell: &Seconds| Window {
                start: at(*bell),
                end: at(bell + length),
                ..course.windows[0].clone()
            };
            course.windows = bells.iter().map(window).collect();
        })
    }
}

/// The two take turns, and the small one runs ten times in each, so that a busy machine slows both.
fn fastest(small: &World, large: &World) -> [Duration; 2] {
    let time = |world: &World, times: u32| {
        let began = Instant::now();
        for _ in 0..times {
            black_box(world.play(Policy::Schoolbell));
        }
        began.elapsed() / times
    };
    (0..ROUNDS).fold([Duration::MAX; 2], |[one, ten], _| {
        [one.min(time(small, 10)), ten.min(time(large, 1))]
    })
}
