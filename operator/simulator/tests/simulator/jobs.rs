//! Jobs under the production planner.

use schoolbell_planner::{Amount, Limit, Scaling};
use schoolbell_simulator::{Outcome, Policy};

use crate::world::{HOUR, MINUTE, World, at, group, lives, stretches};

/// A fixed fleet that stands cut into whole GPUs.
fn cluster(nodes: u32, gpus: u32) -> World {
    World::owning(nodes, gpus).with(|it| it.pools[0].profiles.reverse())
}

#[test]
fn a_preempted_job_resumes_where_it_stopped() {
    let world = cluster(1, 1)
        .job("a-1", 0, 1, 3 * HOUR)
        .job("b-1", HOUR, 1, 10 * MINUTE);
    let (log, report) = world.play(Policy::Schoolbell);
    // It is warned for two minutes.
    let (stopped, resumed) = (HOUR + 2 * MINUTE, HOUR + 12 * MINUTE);
    assert_eq!(
        stretches(&log, "a-1"),
        [(0, stopped), (resumed, 3 * HOUR + 10 * MINUTE)]
    );
    assert_eq!(stretches(&log, "b-1"), [(stopped, resumed)]);
    assert_eq!(
        (
            report.jobs,
            report.jobs_finished,
            report.preemptions,
            report.contracts_broken
        ),
        (2, 2, 1, 0)
    );
}

#[test]
fn no_job_is_stopped_between_two_classes_while_a_node_is_empty() {
    for (gpus, seats) in [(1, 1), (2, 2), (4, 2)] {
        let world = cluster(4, gpus)
            .class_on("whole", "first", 9 * HOUR, HOUR, seats)
            .class_on("whole", "second", 10 * HOUR, HOUR, seats)
            .job("a-1", 6 * HOUR, 1, 12 * HOUR);
        let (log, report) = world.play(Policy::Schoolbell);
        assert_eq!(
            stretches(&log, "a-1"),
            [(6 * HOUR, 18 * HOUR)],
            "{gpus} GPUs"
        );
        assert_eq!(report.start_seconds.max, Some(0));
    }
}

#[test]
fn a_job_larger_than_a_node_is_one_run_on_several() {
    for policy in Policy::ALL {
        let (log, _) = cluster(3, 4).job("a-1", 0, 10, HOUR).play(policy);
        let [run] = &log.runs[..] else {
            panic!("{:?}", log.runs)
        };
        assert_eq!(
            (run.gpus, run.nodes.len(), run.ran.clone()),
            (10 * Amount::ONE, 3, Some(0..HOUR))
        );
    }
}

#[test]
fn a_job_in_the_cloud_waits_for_a_boot_and_a_switch() {
    let (log, _) = World::cloud()
        .job("a-1", HOUR, 1, HOUR)
        .play(Policy::Schoolbell);
    assert_eq!(stretches(&log, "a-1"), [(HOUR + 270, 2 * HOUR + 270)]);
    assert_eq!(
        lives(&log),
        [(HOUR, Some(HOUR + 240), 2 * HOUR + 270 + 12 * MINUTE)]
    );
}

#[test]
fn a_backlog_longer_than_the_planner_is_shown_fills_the_pool_by_share() {
    let mut world = cluster(10, 4)
        .budget("a", None, 3)
        .budget("b", None, 1)
        .with(|it| it.range.end = at(MINUTE));
    for number in 0..200 {
        world = world.job(&format!("{}-{number}", ["a", "b"][number % 2]), 0, 1, HOUR);
    }
    let (log, _) = world.play(Policy::Schoolbell);
    let running = |budget| {
        (log.runs
            .iter()
            .filter(|it| it.budget == budget && it.ran == Some(0..MINUTE)))
        .count()
    };
    assert_eq!([running("a"), running("b")], [30, 10]);
}

#[test]
fn a_job_makes_way_for_a_class() {
    let world = cluster(1, 1)
        .class("lab", 10 * HOUR, HOUR, 2)
        .job("a-1", 0, 1, 30 * HOUR);
    let (log, report) = world.play(Policy::Schoolbell);
    assert_eq!((report.start_seconds.max, report.preemptions), (Some(0), 1));
    assert_eq!(stretches(&log, "a-1")[1], (11 * HOUR + 30, 24 * HOUR));
}

#[test]
fn the_ledger_stops_a_job_whose_budget_is_spent() {
    let world = cluster(1, 1)
        .budget("a", None, 1)
        .job("a-1", 0, 1, 10 * HOUR)
        .with(|it| {
            it.budgets[0].limit = Limit {
                gpu: Some(2 * Amount::ONE),
                cost: None,
            };
        });
    let (log, _) = world.play(Policy::Schoolbell);
    let outcomes: Vec<_> = log.runs.iter().map(|it| it.outcome).collect();
    assert_eq!(outcomes, [Outcome::Preempted, Outcome::Waiting]);
    let (_, end) = stretches(&log, "a-1")[0];
    assert!((end - 2 * HOUR).abs() <= 3 * MINUTE, "{end}");
}

fn with_contract(world: World, hours: i64) -> World {
    world.with(|it| it.jobs.last_mut().unwrap().min_runtime = hours * HOUR)
}

#[test]
fn a_far_class_leaves_an_empty_node_to_a_job_if_another_will_be_free_for_it() {
    let world = cluster(2, 1)
        .class_on("whole", "lab", 12 * HOUR, HOUR, 1)
        .job("a-1", 6 * HOUR, 1, 5 * HOUR)
        .job("a-2", 9 * HOUR, 1, 4 * HOUR);
    let (log, report) = with_contract(world, 4).play(Policy::Schoolbell);
    assert_eq!(stretches(&log, "a-2"), [(9 * HOUR, 13 * HOUR)]);
    assert_eq!((report.preemptions, report.start_seconds.max), (0, Some(0)));
}

#[test]
fn a_far_class_does_not_count_on_stopping_a_job_that_spans_nodes_while_one_is_empty() {
    let world = cluster(3, 1)
        .class_on("whole", "lab", 12 * HOUR, HOUR, 1)
        .job("a-1", 6 * HOUR, 2, 9 * HOUR)
        .job("a-2", 9 * HOUR, 1, 4 * HOUR);
    let (log, _) = with_contract(world, 4).play(Policy::Schoolbell);
    assert_eq!(stretches(&log, "a-1"), [(6 * HOUR, 15 * HOUR)]);
}

#[test]
fn a_later_class_leaves_the_only_group_that_can_run_a_waiting_job() {
    let world = cluster(1, 4)
        .with(|it| {
            it.pools[0]
                .groups
                .push(group("small", 1, 1, Scaling::Fixed));
        })
        .class_on("whole", "lab", 12 * HOUR, HOUR, 1)
        .job("a-1", 9 * HOUR, 4, 4 * HOUR);
    let (log, report) = with_contract(world, 4).play(Policy::Schoolbell);
    assert_eq!(stretches(&log, "a-1"), [(9 * HOUR, 13 * HOUR)]);
    assert_eq!(report.start_seconds.max, Some(0));
}
