//! What holds for any tree of budgets, timetable and load of Jobs. The campus checks every plan.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use schoolbell_planner::{Amount, CourseState, Tier, WhenSpent, plan};

use crate::{
    campus::{Campus, a100, minutes, time},
    properties::backwards,
};

#[derive(Debug, Clone)]
struct Team {
    /// Among those before it. Its own number or a higher one is none.
    parent: usize,
    share: u32,
}

#[derive(Debug, Clone)]
struct Task {
    team: usize,
    user: u8,
    /// Minutes after the one before.
    pause: i64,
    gpus: u32,
    pods: u32,
    is_group: bool,
    contract: i64,
    length: i64,
    priority: i32,
    is_interactive: bool,
}

fn teams() -> impl Strategy<Value = Vec<Team>> {
    vec(
        (0..6_usize, 1..5_u32).prop_map(|(parent, share)| Team { parent, share }),
        2..6,
    )
}

fn task() -> impl Strategy<Value = Task> {
    let size = (
        prop::sample::select(vec![1, 1, 1, 2, 4]),
        1..3_u32,
        any::<bool>(),
    );
    let terms = (
        prop::sample::select(vec![0, 10, 30, 30, 90]),
        5..120_i64,
        0..2,
        prop::bool::weighted(0.2),
    );
    ((0..6_usize, 0..2_u8, 0..15_i64), size, terms).prop_map(
        |(
            (team, user, pause),
            (gpus, pods, is_group),
            (contract, length, priority, is_interactive),
        )| Task {
            team,
            user,
            pause,
            gpus,
            pods,
            is_group,
            contract,
            length,
            priority,
            is_interactive,
        },
    )
}

/// Eight GPUs, owned or rented.
fn campus(teams: &[Team], is_owned: bool) -> Campus {
    let mut campus = if is_owned {
        Campus::owning(2, a100(0))
    } else {
        Campus::with([a100(2)])
    };
    for (index, team) in teams.iter().enumerate() {
        let budget = campus.budget(&format!("team-{index}"));
        budget.share = team.share;
        budget.parent = (team.parent < index).then(|| format!("team-{}", team.parent).into());
    }
    campus
}

fn submit(campus: &mut Campus, serial: usize, task: &Task) {
    let team = format!("team-{}", task.team % campus.snapshot.budgets.len());
    campus.run_until(campus.now + minutes(task.pause));
    let job = campus.job(&team, &format!("job-{serial}"));
    job.gpus(task.gpus)
        .contract(task.contract)
        .lasting(task.length)
        .parallelism = task.pods;
    if task.is_group {
        job.group_of(task.pods);
    }
    let work = job.work();
    (work.user, work.priority) = (format!("user-{}", task.user).into(), task.priority);
    work.tier = if task.is_interactive {
        Tier::Interactive
    } else {
        Tier::Batch
    };
}

#[derive(Debug, Clone, Copy)]
enum Trick {
    Split,
    Priority,
    Interactive,
}

/// The GPU-minutes that a budget beside `teams` gets in ten hours, when all have endless work.
fn taken(teams: &[Team], share: u32, trick: Option<Trick>) -> i64 {
    let mut campus = campus(teams, true);
    campus.budget("sly").share = share;
    for team in 0..teams.len() {
        campus.endless(&format!("team-{team}"), 8);
    }
    let (count, gpus, contract) = if matches!(trick, Some(Trick::Split)) {
        (16, 1, 10)
    } else {
        (4, 2, 30)
    };
    for number in 0..count {
        let work = campus
            .job("sly", &format!("sly-{number}"))
            .gpus(gpus)
            .contract(contract)
            .work();
        match trick {
            Some(Trick::Priority) => work.priority = i32::MAX,
            Some(Trick::Interactive) => work.tier = Tier::Interactive,
            Some(Trick::Split) | None => {}
        }
    }
    campus
        .at("18:00")
        .gpu_minutes("sly", time("08:00")..time("18:00"))
}

/// The most that a budget's pods can use while they are being stopped, in millionths of a GPU-hour.
/// Work may use a budget up, and only then has 60 s until that is noticed, 120 s of warning and 10 s
/// to end. To stop it sooner would leave hours that nobody could use. Days do reach this bound.
fn used_while_stopping(campus: &Campus, budget: &str) -> u64 {
    let parent = |name: &&str| {
        let mut budgets = campus.snapshot.budgets.iter();
        budgets.find(|it| it.name == *name)?.parent.as_deref()
    };
    let runs = campus.runs.iter().filter(|run| {
        std::iter::successors(Some(&*run.pod.work.budget), parent).any(|it| it == budget)
    });
    let gpus_at = |at| {
        let running =
            (runs.clone()).filter(|it| it.start <= at && it.end.is_none_or(|end| at < end));
        running.map(|it| u64::from(it.pod.gpus)).sum::<u64>()
    };
    let peak = runs.clone().map(|it| gpus_at(it.start)).max().unwrap_or(0);
    (peak * (60 + 120 + 10) * Amount::ONE).div_ceil(3600)
}

/// `PROPTEST_CASES` replaces `cases`.
fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(231),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

#[test]
fn a_warning_stands_for_work_that_filled_anothers_wait() {
    let teams = [(2, 3), (4, 4), (3, 2)].map(|(parent, share)| Team { parent, share });
    #[rustfmt::skip]
    let tasks = [
        (3, 1, 13, 1, 1, false, 0, 95, 0, false), (4, 0, 10, 1, 2, false, 10, 73, 1, true),
        (2, 0, 11, 2, 2, false, 90, 48, 0, true), (4, 0, 5, 2, 2, true, 90, 50, 1, false),
        (5, 0, 0, 1, 2, true, 30, 97, 1, false), (5, 0, 11, 1, 2, true, 30, 22, 1, false),
        (4, 1, 4, 2, 2, false, 10, 81, 1, true), (1, 1, 2, 2, 2, false, 90, 86, 0, false),
        (4, 1, 2, 1, 2, true, 30, 73, 0, true), (3, 1, 2, 1, 1, false, 30, 62, 0, false),
        (2, 0, 9, 1, 2, false, 30, 65, 1, false),
    ];
    let mut campus = campus(&teams, true);
    for (serial, it) in tasks.into_iter().enumerate() {
        let (team, user, pause, gpus, pods, is_group, contract, length, priority, is_interactive) =
            it;
        let task = Task {
            team,
            user,
            pause,
            gpus,
            pods,
            is_group,
            contract,
            length,
            priority,
            is_interactive,
        };
        submit(&mut campus, serial, &task);
    }
    assert!(campus.at("48:00").jobs.is_empty());
    let diary = campus.diary.join("\n");
    assert!(
        !diary.contains(" spare job-"),
        "a warning is taken back:\n{diary}"
    );
    assert!(!campus.evictions.is_empty(), "no work gives way");
    for (name, _, stopped) in &campus.evictions {
        let warning = format!("{} warn {name} ", (*stopped - minutes(2)).strftime("%T"));
        assert!(diary.contains(&warning), "no {warning:?} in:\n{diary}");
    }
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn every_job_finishes_no_contract_is_cut_and_each_class_has_its_seats(
        teams in teams(),
        tasks in vec(task(), 1..14),
        classes in vec((prop::sample::select(vec!["whole", "light", "isolated"]), 1..9_u32), 0..3),
        is_owned: bool,
    ) {
        let mut campus = campus(&teams, is_owned);
        let bell = |index: usize| format!("{}:00", 12 + 2 * index);
        for (index, (profile, seats)) in classes.iter().enumerate() {
            let hours = format!("{}-{}:00", bell(index), 13 + 2 * index);
            campus = campus.class_on(profile, &format!("class-{index}"), &hours, *seats);
        }
        for (serial, task) in tasks.iter().enumerate() {
            submit(&mut campus, serial, task);
            let forwards = campus.settle().next_plan();
            prop_assert_eq!(forwards, plan(&backwards(&campus.snapshot), campus.now));
        }
        for (index, (_, seats)) in classes.iter().enumerate() {
            let state = campus.at(&bell(index)).state(&format!("class-{index}"));
            prop_assert_eq!(state, (CourseState::InClass, *seats), "{}", campus.diary.join("\n"));
        }

        campus.at("48:00");
        // Spare work waits for a node that something else needs.
        let starved = campus.jobs.iter().filter(|job| is_owned || job.template.work.min_runtime != Some(minutes(0)));
        prop_assert_eq!(starved.count(), 0, "{:?}", campus.plan.waits);
        prop_assert!(is_owned || campus.is_bare());
        // A loop would show as runs that are over as soon as they begin.
        for (name, _, stopped) in &campus.evictions {
            let run = campus.runs_of(name).into_iter().rfind(|run| run.start <= *stopped).unwrap();
            let least = run.pod.work.min_runtime.unwrap().max(minutes(2));
            prop_assert!(run.start + least <= *stopped, "{name} at {stopped}");
        }
    }

    #[test]
    fn a_budget_that_blocks_passes_its_limit_by_no_more_than_a_warning(
        teams in teams(),
        limits in vec(prop::option::of((0..8_u64, any::<bool>())), 6),
        tasks in vec(task(), 1..14),
    ) {
        let mut campus = campus(&teams, true);
        for (budget, limit) in campus.snapshot.budgets.iter_mut().zip(&limits) {
            budget.limit.gpu = limit.map(|(hours, _)| hours * Amount::ONE);
            budget.when_spent = if limit.is_some_and(|(_, blocks)| blocks) { WhenSpent::Block } else { WhenSpent::BestEffort };
        }
        for (serial, task) in tasks.iter().enumerate() {
            submit(&mut campus, serial, task);
        }
        campus.at("24:00");
        for budget in campus.snapshot.budgets.iter().filter(|it| it.when_spent == WhenSpent::Block) {
            let used = campus.plan.budgets[&budget.name].used.gpu;
            let slack = used_while_stopping(&campus, &budget.name);
            prop_assert!(used <= budget.limit.gpu.unwrap() + slack, "{}: {used}", budget.name);
        }
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn splitting_raising_priority_or_calling_work_interactive_gains_nothing(teams in teams(), share in 1..5_u32) {
        let honest = taken(&teams, share, None);
        let rivals = teams.iter().enumerate().filter(|(index, team)| team.parent >= *index);
        let all_shares = share + rivals.map(|(_, team)| team.share).sum::<u32>();
        let owed = 8 * 600 * i64::from(share) / i64::from(all_shares);
        // Turns are taken in whole contracts, so the count is good to about two of them.
        let slack = 2 * 2 * 30;
        prop_assert!((honest - owed).abs() <= slack + owed / 20, "{honest} of {owed}");
        for trick in [Trick::Split, Trick::Priority, Trick::Interactive] {
            let sly = taken(&teams, share, Some(trick));
            prop_assert!(sly <= honest.max(owed) + slack / 2, "{trick:?}: {sly}, honestly {honest} of {owed}");
        }
    }
}
