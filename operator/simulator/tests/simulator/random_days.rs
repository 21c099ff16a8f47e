//! Seeded days of classes and jobs. `DAYS=20000` plays more of them.

use std::fmt::Debug;

use fastrand::Rng;
use schoolbell_planner::{Amount, Money, Scaling, WhenSpent};
use schoolbell_simulator::{Policy, Report, simulate, simulate_in_full};

use crate::world::{HOUR, MINUTE, World, group, minutes};

/// Jobs that cut a class's node their own way, or that sit between two classes.
const AWKWARD_DAYS: [u64; 7] = [65, 204, 524, 767, 1329, 1705, 2297];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// The last group has nodes for everyone, unless `is_tight`.
fn day(seed: u64, is_tight: bool) -> World {
    let rng = &mut Rng::with_seed(seed);
    let mut world = World::cloud().with(|it| {
        let groups = (1..=rng.u64(1..=3)).map(|place| {
            let scaling = pick(
                rng,
                &[Scaling::Placeholder, Scaling::Placeholder, Scaling::Fixed],
            );
            let mut group = group(
                &format!("g{place}"),
                pick(rng, &[1, 1, 2, 4]),
                rng.u32(1..6),
                scaling,
            );
            group.price_per_hour = Money(place * 1_000_000);
            group
        });
        let pool = &mut it.pools[0];
        pool.groups = groups.collect();
        if !is_tight {
            let last = pool.groups.last_mut().unwrap();
            (last.max_nodes, last.scaling) = (200, Scaling::Placeholder);
        }
        (pool.timing.lead, pool.timing.learns_lead) = (minutes(30), rng.bool());
        it.conditions.attendance = pick(rng, &[0.8, 1.0]);
        it.conditions.arrivals_over = minutes(5);
        it.conditions.scale_down_delay = minutes(pick(rng, &[0, 10]));
        it.conditions.seed = seed;
    });
    for class in 0..rng.u32(1..5) {
        let profile = pick(rng, &["half", "half", "whole"]);
        let start = 9 * HOUR + rng.i64(0..12) * 30 * MINUTE;
        let length = pick(rng, &[30, 50, 90, 110, 180]) * MINUTE;
        world = world.class_on(profile, &format!("c{class}"), start, length, rng.u32(1..16));
        world.0.courses.last_mut().unwrap().windows[0].no_show_after =
            rng.bool().then(|| minutes(15));
    }
    for job in 0..rng.u32(0..6) {
        let name = format!("{}-{job}", pick(rng, &["a", "b"]));
        let (arrival, duration) = (rng.i64(7 * HOUR..15 * HOUR), rng.i64(MINUTE..5 * HOUR));
        world = world.job(&name, arrival, 1, duration);
        let job = world.0.jobs.last_mut().unwrap();
        job.profile = pick(rng, &["half", "whole"]).into();
        job.min_runtime = pick(rng, &[0, 0, 10, 30, 120, 240]) * MINUTE;
    }
    world
}

fn days_that_fail(is_tight: bool, fault: impl Fn(&Report) -> Option<String>) -> Vec<String> {
    let days = std::env::var("DAYS").map_or(40, |it| it.parse().unwrap());
    let failure = |seed| {
        let World(scenario) = day(seed, is_tight);
        let fault = match simulate(&scenario, Policy::Schoolbell) {
            Ok(log) => fault(&Report::of(&scenario, Policy::Schoolbell, &log))?,
            Err(error) => error.to_string(),
        };
        Some(format!("day {seed}: {fault}"))
    };
    (0..days).chain(AWKWARD_DAYS).filter_map(failure).collect()
}

#[test]
fn with_nodes_to_be_had_no_student_waits() {
    let failures = days_that_fail(false, |report| {
        let slowest = report.start_seconds.max.filter(|wait| *wait > 0)?;
        Some(format!("a student waited {slowest} s"))
    });
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn with_too_few_nodes_every_plan_settles_and_keeps_its_promises() {
    let failures = days_that_fail(true, |report| {
        (report.contracts_broken > 0).then(|| "a contract was broken".to_owned())
    });
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Each course has a budget below one that pays for the jobs too, and any of them may run out.
fn day_with_limits(seed: u64) -> World {
    let rng = &mut Rng::with_seed(!seed);
    let mut world = day(seed, rng.bool()).budget("school", None, 1);
    for name in ["a", "c0", "c1", "c2", "c3"] {
        world = world.budget(name, Some("school"), rng.u32(1..4));
    }
    world.with(|it| {
        it.jobs.truncate(pick(rng, &[0, 0, 1, 5]));
        it.conditions.linger = pick(rng, &[0.0, 0.3]);
        for budget in &mut it.budgets {
            let hours = pick(rng, &[None, None, Some(0), Some(4), Some(12), Some(100)]);
            budget.limit.gpu = hours.map(|hours| hours * Amount::ONE);
            budget.when_spent = pick(rng, &[WhenSpent::Block, WhenSpent::BestEffort]);
        }
    })
}

#[test]
fn the_shortcuts_change_no_run_and_no_node() {
    let days = std::env::var("DAYS").map_or(40, |it| it.parse().unwrap());
    let difference = |seed: u64| {
        let World(scenario) = day_with_limits(seed);
        let quick = simulate(&scenario, Policy::Schoolbell).unwrap();
        let full = simulate_in_full(&scenario).unwrap();
        let runs = first_difference(&quick.runs, &full.runs);
        let difference = runs.or_else(|| first_difference(&quick.nodes, &full.nodes))?;
        Some(format!("day {seed}: {difference}"))
    };
    // On these, a class is refused hours that are only promised, and then gets spare seats.
    let days = (0..days).chain([586, 1683, 2605]);
    let differences: Vec<_> = days.filter_map(difference).collect();
    assert!(differences.is_empty(), "{differences:#?}");
}

fn first_difference<T: PartialEq + Debug>(one: &[T], other: &[T]) -> Option<String> {
    let at = (0..one.len().max(other.len())).find(|at| one.get(*at) != other.get(*at))?;
    Some(format!("{:?}, not {:?}", one.get(at), other.get(at)))
}
