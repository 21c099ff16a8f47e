//! Who goes first outside class.

use std::sync::Arc;

use schoolbell_planner::{Amount, Name, Recent, Standing, Tier, Usage, Wait};

use crate::campus::{Campus, POOL, a100, t4, time};

fn place(campus: &Campus, pod: &str) -> u32 {
    match campus.wait(pod) {
        Some(Wait::NoSeat { position, .. }) => *position,
        other => panic!("{pod} is not in line: {other:?}"),
    }
}

/// The figures are those of flux-accounting's `small_no_tie` example, where rank 7 goes first.
#[test]
fn the_line_is_in_the_order_of_a_published_fair_tree() {
    /// Its share, its use and its rank.
    type Leaf = (u32, u64, u32);
    let accounts: [(u32, &[Leaf]); 3] = [
        (1000, &[(10_000, 100, 2), (1000, 11, 1), (100_000, 10, 3)]),
        (100, &[(100_000, 8, 5), (10_000, 3, 4)]),
        (10, &[(100, 0, 7), (10, 1, 6)]),
    ];
    let mut campus = Campus::owning(0, t4(0));
    let mut usage = Usage::default();
    for (account, (share, leaves)) in accounts.into_iter().enumerate() {
        let parent = format!("account-{account}");
        campus.budget(&parent).share = share;
        for (share, used, rank) in leaves {
            let name = format!("rank-{rank}");
            let budget = campus.budget(&name);
            (budget.share, budget.parent) = (*share, Some(Name::from(&parent)));
            campus.visitor(&name).work = schoolbell_planner::Work {
                budget: name.as_str().into(),
                tier: Tier::Batch,
                ..Default::default()
            };
            let total = Amount {
                gpu: used * 1000 * Amount::ONE,
                cost: used * 730 * Amount::ONE,
            };
            let recent = usage.recent.entry(POOL.into()).or_default();
            recent.insert(
                name.into(),
                Recent {
                    total,
                    ..Recent::default()
                },
            );
        }
    }
    campus.snapshot.written = Arc::new(usage);
    campus.plan = schoolbell_planner::plan(&campus.snapshot, campus.now);
    let places = [7, 6, 5, 4, 3, 2, 1].map(|rank| place(&campus, &format!("rank-{rank}")));
    assert_eq!(places, [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn unused_share_is_lent_and_comes_back_until_use_is_three_to_one() {
    let mut campus = Campus::owning(2, a100(0));
    campus.endless("blue", 8).at("09:00");
    assert_eq!(campus.pool_report().seats_in_use, 8);
    campus.endless("red", 8).budget("red").share = 3;
    campus.at("20:00");

    let [red, blue] =
        ["red", "blue"].map(|team| campus.gpu_minutes(team, time("08:00")..campus.now));
    assert!((285..=315).contains(&(100 * red / blue)), "{red} to {blue}");
    assert!(
        red + blue > 8 * 12 * 60 * 98 / 100,
        "GPUs stood idle: {red} and {blue}"
    );
    let Standing { share, used } = campus.plan.budgets["red"].standings[POOL];
    assert_eq!((share, (used + 25_000) / 50_000), (750_000, 15));
}

#[test]
fn a_burst_is_counted_as_it_is_admitted() {
    let mut campus = Campus::owning(2, a100(0));
    campus.pool().profiles.reverse();
    campus
        .at("08:05")
        .endless("early", 8)
        .endless("late", 8)
        .budget("late")
        .share = 3;
    let running = |campus: &Campus, team: &str| {
        campus
            .runs
            .iter()
            .filter(|run| run.pod.work.budget == team)
            .count()
    };
    campus.settle();
    assert_eq!(
        [running(&campus, "early"), running(&campus, "late")],
        [2, 6]
    );
}

#[test]
fn a_department_gains_nothing_from_having_more_teams() {
    let mut campus = Campus::owning(2, a100(0));
    campus.budget("science");
    for team in ["bio", "geo", "math"] {
        campus.endless(team, 8).budget(team).parent = Some("science".into());
    }
    campus.endless("art", 8).at("16:00");
    let hours = ["art", "bio", "geo", "math"]
        .map(|team| (campus.gpu_minutes(team, time("08:00")..campus.now) + 60) / 120 * 2);
    assert_eq!(hours, [32, 10, 10, 10]);
}

#[test]
fn the_users_of_one_budget_take_turns() {
    let mut campus = Campus::owning(1, a100(0));
    for number in 0..12 {
        campus.job("lab", &format!("job-{number}")).work().user =
            if number < 8 { "ada" } else { "bob" }.into();
    }
    campus.at("16:00");
    let [ada, bob] = ["ada", "bob"].map(|user| campus.gpu_minutes(user, time("08:00")..campus.now));
    assert!((ada - bob).abs() <= 60, "{ada} and {bob}");
}

#[test]
fn use_is_forgotten_as_the_window_slides() {
    let mut campus = Campus::owning(1, t4(0));
    campus.pool().lookback = crate::campus::minutes(120);
    campus.job("blue", "blue");
    campus.at("18:00").job("red", "red");
    campus.at("20:00");
    assert!(
        campus.runs_of("blue").len() > 1,
        "blue still pays for the morning"
    );
}

#[test]
fn priority_orders_work_only_inside_its_budget() {
    let mut campus = Campus::owning(1, t4(0));
    campus.job("blue", "first").contract(120);
    campus.at("08:30").job("blue", "low");
    campus.at("08:31").job("blue", "high").work().priority = 1000;
    campus.at("08:32").job("red", "other").contract(1);
    campus.settle();
    assert_eq!(
        ["other", "high", "low"].map(|pod| place(&campus, pod)),
        [1, 2, 3]
    );
}

#[test]
fn interactive_work_goes_first_while_it_is_within_its_share() {
    let mut campus = Campus::owning(1, t4(0));
    campus.job("blue", "past").lasting(20);
    campus.at("08:30").job("hog", "hog").contract(240);
    campus.at("09:00").job("red", "batch");
    campus.job("blue", "serving").work().tier = Tier::Interactive;
    campus.job("hog", "greedy").work().tier = Tier::Interactive;
    campus.settle();
    assert_eq!(
        ["serving", "batch", "greedy"].map(|pod| place(&campus, pod)),
        [1, 2, 3]
    );
}

#[test]
fn a_quick_job_goes_before_its_users_long_ones_until_they_have_waited_a_lookback() {
    let mut campus = Campus::owning(1, t4(0));
    campus.pool().lookback = crate::campus::minutes(120);
    campus.job("blue", "running").contract(480);
    campus.at("08:30").job("blue", "ancient").contract(240);
    campus.at("10:00").job("blue", "long").contract(240);
    campus.at("10:30").job("blue", "unsaid");
    campus.at("11:00").job("blue", "quick").contract(30);
    campus.settle();
    assert_eq!(
        ["ancient", "quick", "long", "unsaid"].map(|pod| place(&campus, pod)),
        [1, 2, 3, 4]
    );
}

#[test]
fn a_quick_job_goes_before_other_budgets_only_while_its_own_is_within_its_share() {
    let mut campus = Campus::owning(1, t4(0));
    campus.job("hog", "past").contract(180).lasting(150);
    campus.at("11:00").job("blue", "promised").contract(480);
    campus.at("11:30").job("red", "long").contract(240);
    campus.job("blue", "quick").contract(10);
    campus.job("hog", "greedy").contract(10);
    campus.settle();
    assert_eq!(
        ["quick", "long", "greedy"].map(|pod| place(&campus, pod)),
        [1, 2, 3]
    );
}

#[test]
fn a_budget_that_is_just_over_its_share_still_has_its_quick_job_first() {
    let place_after = |minutes| {
        let mut campus = Campus::owning(1, t4(0));
        campus.job("red", "past").contract(240).lasting(200);
        campus.at("08:30").job("blue", "running").contract(480);
        campus.at("12:00").job("red", "long").contract(240);
        campus.job("blue", "quick").contract(10);
        campus.settle();
        let start = campus.runs_of("running")[0].start;
        campus.run_until(start + crate::campus::minutes(minutes));
        place(campus.settle(), "quick")
    };
    assert_eq!([204, 220].map(place_after), [1, 2]);
}

#[test]
fn a_waiting_pod_is_told_when_contracts_leave_it_a_seat() {
    let mut campus = Campus::owning(1, t4(0));
    campus.job("blue", "long").contract(120);
    campus.at("08:30").endless("red", 2).settle();
    let expected = |campus: &Campus, pod| match campus.wait(pod) {
        Some(Wait::NoSeat { expected, .. }) => *expected,
        _ => None,
    };
    assert_eq!(
        [expected(&campus, "red-1"), expected(&campus, "red-2")],
        [Some(time("10:02")), Some(time("10:37"))]
    );
    assert_eq!(
        campus.at("10:02").runs_of("red-1")[0].start,
        time("10:01:10")
    );
}

/// Two teams have had a node each since 08:00, on jobs that are past their contracts.
fn level_teams() -> Campus {
    let mut campus = Campus::owning(2, a100(0));
    campus.pool().profiles.reverse();
    for (team, number) in ["blue", "red"]
        .into_iter()
        .flat_map(|it| [1, 2, 3, 4].map(|n| (it, n)))
    {
        campus.job(team, &format!("{team}-{number}")).contract(60);
    }
    campus.at("40:00");
    campus
}

#[test]
fn a_quick_job_within_its_share_has_the_seat_of_another_teams_job_that_is_past_its_contract() {
    let mut campus = level_teams();
    campus.job("blue", "long").contract(60);
    campus.job("blue", "quick").contract(20).lasting(20);
    campus.at("40:04");
    assert!(campus.is_running("quick") && !campus.is_running("long"));
    let stopped = campus.runs.iter().filter(|it| it.end.is_some());
    assert_eq!(
        stopped.map(|it| &it.pod.work.budget).collect::<Vec<_>>(),
        ["red"]
    );
}

#[test]
fn a_burst_of_quick_jobs_cuts_in_only_as_far_as_its_share_allows() {
    let mut campus = level_teams();
    for number in 0..200 {
        campus
            .job("blue", &format!("quick-{number}"))
            .contract(30)
            .lasting(30);
    }
    campus.at("48:00");
    let [blue, red] = ["blue", "red"].map(|it| campus.gpu_minutes(it, time("08:00")..campus.now));
    assert!(blue * 100 <= red * 106, "{blue} to {red}");
}

#[test]
fn a_budget_that_has_had_more_than_the_others_but_less_than_its_part_of_the_pool_has_its_quick_job_first()
 {
    let mut campus = Campus::owning(1, t4(0));
    campus.job("blue", "past").contract(60).lasting(60);
    campus.at("12:00").job("red", "running").contract(480);
    campus.at("12:10").job("green", "long").contract(240);
    campus.job("blue", "quick").contract(10);
    assert_eq!(place(campus.settle(), "quick"), 1);
}
