//! Limits, grants, and what classes are owed.

use jiff::civil::date;
use schoolbell_planner::{
    Action, Amount, CourseState, EvictionCause, Grant, Pool, Wait, WhenSpent,
};

use crate::campus::{Campus, a100, minutes, t4, time};

const HOUR: u64 = Amount::ONE;

fn code(campus: &Campus, pod: &str) -> &'static str {
    campus.wait(pod).map_or("none", Wait::code)
}

/// Four whole GPUs, ready at 08:05, and a budget `lab` of so many GPU-hours.
fn lab(hours: u64) -> Campus {
    let mut campus = Campus::owning(1, a100(0));
    campus.pool().profiles.reverse();
    campus.budget("lab").limit.gpu = Some(hours * HOUR);
    campus.at("08:05");
    campus
}

fn notebook<'a>(campus: &'a mut Campus, budget: &str, user: &str) -> &'a mut Campus {
    let work = &mut campus.visitor(user).work;
    (work.budget, work.user) = (
        budget.into(),
        user.trim_end_matches(char::is_numeric).into(),
    );
    campus.settle()
}

fn grant(user: &str, hours: u64) -> Grant {
    Grant {
        user: user.into(),
        gpu: hours * HOUR,
        date: None,
    }
}

#[test]
fn a_spent_budget_says_when_it_renews_and_then_does() {
    let mut campus = lab(1);
    campus.budget("lab").periods = vec![
        date(2027, 1, 1)..=date(2027, 1, 11),
        date(2027, 1, 13)..=date(2027, 1, 20),
    ];
    notebook(&mut campus, "lab", "ada");
    notebook(campus.at("10:00"), "lab", "bob");
    assert_eq!(
        campus.wait("bob").unwrap().to_string(),
        "Budget \"lab\" has used 1.19 of 1 GPU-hours. It renews on 2027-01-13. Until then, ask for a grant or a higher limit."
    );
    assert_eq!(code(campus.at("47:59"), "bob"), "BudgetSpent");
    assert_eq!(campus.at("48:01").runs_of("bob")[0].start, time("48:00"));
    assert_eq!(campus.evictions.len(), 1);
}

#[test]
fn a_grant_seats_its_user_alone_until_it_is_used() {
    let mut campus = lab(0);
    campus.job("lab", "ada").work().user = "ada".into();
    notebook(&mut campus, "lab", "bob")
        .budget("lab")
        .grants
        .push(grant("ada", 2));
    assert_eq!(
        (code(campus.settle(), "ada"), code(&campus, "bob")),
        ("none", "BudgetSpent")
    );
    campus.at("12:00");
    assert_eq!(
        (
            campus.gpu_minutes("ada", time("08:00")..campus.now),
            code(&campus, "ada")
        ),
        (119, "BudgetSpent")
    );
}

#[test]
fn a_seat_comes_with_the_hours_that_its_user_has_left() {
    let allowance = |campus: &mut Campus, user: &str| {
        let work = &mut campus.visitor("probe").work;
        (work.budget, work.user) = ("course".into(), user.into());
        let plan = campus.next_plan();
        campus.snapshot.pods.pop();
        let admission = plan.actions().find_map(|action| match action {
            Action::Admit(admission) => Some(admission),
            _ => None,
        });
        // Written and unwritten use are each rounded down, to a millionth of an hour.
        (admission.expect("a seat").allowance).map(|left| left - left % 10)
    };
    let mut campus = lab(100);
    campus.budget("course").parent = Some("lab".into());
    assert_eq!(allowance(&mut campus, "ada"), None);

    campus.budget("course").per_user.gpu = Some(10 * HOUR);
    notebook(&mut campus, "course", "ada").at("10:05").settle();
    assert_eq!(allowance(&mut campus, "ada"), Some(8 * HOUR));
    assert_eq!(allowance(&mut campus, "bob"), Some(10 * HOUR));

    campus.budget("course").grants.push(grant("ada", 5));
    assert_eq!(allowance(&mut campus, "ada"), Some(13 * HOUR));
    // The course's grant does not lift its parent's limit.
    campus.budget("lab").per_user.gpu = Some(6 * HOUR);
    assert_eq!(allowance(campus.settle(), "ada"), Some(4 * HOUR));
}

#[test]
fn a_parents_limit_covers_its_children_and_their_grants() {
    let mut campus = lab(0);
    let child = campus.budget("course");
    (child.parent, child.grants) = (Some("lab".into()), vec![grant("ada", 5)]);
    assert_eq!(
        code(notebook(&mut campus, "course", "ada"), "ada"),
        "BudgetSpent"
    );
    campus.budget("lab").grants.push(grant("ada", 1));
    assert_eq!(
        campus.settle().seat("ada").terms.grant.as_deref(),
        Some("lab")
    );
}

#[test]
fn a_contract_starts_only_if_it_can_be_paid_for_and_stops_with_the_money() {
    let mut campus = lab(3);
    campus.job("lab", "first").contract(120);
    campus.job("lab", "second").contract(120);
    assert_eq!(code(campus.settle(), "second"), "BudgetCommitted");
    campus.at("13:00");
    assert_eq!(
        campus.evictions,
        [("first".into(), EvictionCause::BudgetSpent, time("11:08"))]
    );
    assert!(campus.plan.budgets["lab"].is_spent);
}

#[test]
fn money_limits_as_hours_do() {
    let mut campus = lab(100);
    campus.budget("lab").limit.cost = Some(4 * HOUR);
    campus.job("lab", "dear").contract(60);
    campus.job("lab", "cheap").contract(45);
    assert_eq!(
        (code(campus.settle(), "dear"), code(&campus, "cheap")),
        ("BudgetCommitted", "none")
    );
}

#[test]
fn two_pools_cannot_both_spend_the_last_hour() {
    for is_notebook in [false, true] {
        let mut campus = lab(1);
        campus.budget("lab").limit.gpu = Some(if is_notebook { HOUR / 2 } else { HOUR });
        let west = Pool {
            name: "west".into(),
            ..campus.pool().clone()
        };
        campus.snapshot.pools.push(west);
        let node = campus.add_node("a100", "a");
        (node.pool, node.ready_since) = ("west".into(), Some(time("08:05")));
        campus.at("08:10").job("lab", "east").template.notebook = is_notebook;
        let template = &mut campus.job("lab", "west").template;
        (template.pool, template.notebook) = (Some("west".into()), is_notebook);
        assert_eq!(
            (code(campus.settle(), "east"), code(&campus, "west")),
            ("none", "BudgetCommitted")
        );
    }
}

#[test]
fn homework_cannot_eat_the_exams_hours() {
    for policy in [WhenSpent::Block, WhenSpent::BestEffort] {
        let mut campus = lab(10).class_on("whole", "lab", "34:00-35:30", 4);
        campus.budget("lab").when_spent = policy;
        campus.endless("lab", 2).settle();
        assert_eq!(campus.plan.budgets["lab"].committed.gpu, 8 * HOUR);
        if policy == WhenSpent::Block {
            notebook(&mut campus, "lab", "ada");
        }
        campus.at("33:00");
        let used = campus.plan.budgets["lab"].used.gpu;
        assert!(
            (HOUR * 19 / 10..HOUR * 21 / 10).contains(&used),
            "{policy:?}: {used}"
        );
        assert_eq!(campus.at("34:00").state("lab"), (CourseState::InClass, 4));
    }
}

#[test]
fn a_class_in_progress_is_never_cut_off_but_the_next_is_not_held() {
    let mut campus =
        Campus::with_t4s(2)
            .class("cs", "10:00-12:00", 4)
            .class("cs", "15:00-16:00", 4);
    campus.budget("cs").limit.gpu = Some(2 * HOUR);
    assert!(campus.settle().plan.budgets["cs"].overbooked);
    campus.at("10:00").students("cs", 1..=3).at("11:30");
    assert!(campus.settle().plan.budgets["cs"].is_spent);
    assert_eq!(campus.students("cs", [4]).report("cs").seats_in_use, 4);
    assert_eq!(
        campus.at("12:00").leave("cs").at("15:00").shortfall("cs"),
        "BudgetSpent"
    );
    assert_eq!(code(campus.students("cs", [5]), "cs-05"), "BudgetSpent");
    assert!(campus.is_bare());
}

#[test]
fn best_effort_runs_on_spare_seats_and_warn_changes_nothing() {
    for (policy, spare) in [(WhenSpent::BestEffort, true), (WhenSpent::Warn, false)] {
        let mut campus = lab(0);
        campus.budget("lab").when_spent = policy;
        campus.job("lab", "train");
        assert_eq!(campus.at("12:00").seat("train").terms.spare, spare);
        assert_eq!(campus.evictions, []);
    }
}

#[test]
fn each_user_has_hours_and_seats_of_their_own() {
    let mut campus = lab(100);
    let per_user = &mut campus.budget("lab").per_user;
    (per_user.gpu, per_user.seats) = (Some(HOUR), Some(1));
    notebook(&mut campus, "lab", "ada1");
    assert_eq!(
        code(notebook(&mut campus, "lab", "ada2"), "ada2"),
        "AtUserSeats"
    );
    assert_eq!(
        code(campus.at("09:30").leave("ada1").at("09:31"), "ada2"),
        "BudgetSpent"
    );
    assert_eq!(code(notebook(&mut campus, "lab", "bob"), "bob"), "none");
}

#[test]
fn one_student_cannot_take_a_classmates_seat() {
    let mut campus = Campus::with_t4s(1).class("cs", "10:00-11:00", 2);
    campus.budget("cs").per_user.seats = Some(1);
    campus.at("10:00");
    for (pod, user) in [("a1", "ada"), ("a2", "ada"), ("b1", "bob")] {
        campus.student("cs", pod).work.user = user.into();
    }
    campus.settle();
    assert_eq!(
        ["a1", "a2", "b1"].map(|pod| code(&campus, pod)),
        ["none", "AtUserSeats", "none"]
    );
}

#[test]
fn max_gpus_caps_work_and_classes_and_the_class_comes_first() {
    let mut campus = Campus::with([t4(9)]).class("cs", "10:00-11:00", 6);
    campus.budget("cs").max_gpus = Some(2 * HOUR);
    campus.endless("cs", 3).at("09:00");
    assert_eq!(
        (campus.plan.budgets["cs"].gpus_in_use, code(&campus, "cs-3")),
        (2 * HOUR, "AtMaxGpus")
    );
    campus.at("10:00");
    assert_eq!(
        (
            campus.shortfall("cs"),
            campus.state("cs").1,
            campus.plan.budgets["cs"].gpus_in_use
        ),
        ("AtMaxGpus", 4, 0)
    );
}

#[test]
fn the_forecast_names_the_day_on_which_it_runs_out() {
    let mut campus = lab(8);
    for day in 1..=4 {
        campus = campus.class_on(
            "whole",
            "lab",
            &format!("{}:00-{}:00", 24 * day + 10, 24 * day + 11),
            2,
        );
    }
    let report = &campus.settle().plan.budgets["lab"];
    assert_eq!(
        (report.forecast.gpu, report.runs_out),
        (12 * HOUR, Some(date(2027, 1, 14)))
    );
}

#[test]
fn a_notebook_that_overruns_does_not_cancel_a_class_that_was_booked_before() {
    let mut campus = lab(12).class_on("whole", "lab", "34:00-35:00", 2);
    campus.pool().reclaim.notebook_warning = minutes(20 * 60);
    notebook(&mut campus, "lab", "ada").at("30:00").leave("ada");
    assert!(campus.plan.budgets["lab"].is_spent);
    let mut campus = campus.class_on("whole", "late", "34:00-35:00", 1);
    campus.course("late").budget = "lab".into();
    assert_eq!(campus.at("34:00").state("lab"), (CourseState::InClass, 2));
    assert_eq!(campus.shortfall("late"), "BudgetSpent");
}

#[test]
fn work_whose_best_effort_budget_runs_out_keeps_no_node() {
    let mut campus = Campus::with_t4s(1);
    let budget = campus.budget("lab");
    (budget.limit.gpu, budget.when_spent) = (Some(HOUR), WhenSpent::BestEffort);
    campus.job("lab", "train");
    assert!(campus.at("09:30").is_bare());
    assert_eq!(
        (campus.evictions[0].1, code(&campus, "train")),
        (EvictionCause::NodeUnneeded, "NoSpareSeat")
    );
}

#[test]
fn what_could_never_start_is_told_what_to_change() {
    let mut campus = lab(0);
    campus.budget("lab").grants.push(grant("ada", 1));
    campus.job("lab", "long").contract(119).work().user = "ada".into();
    campus.budget("narrow").max_gpus = Some(2 * HOUR);
    campus.job("narrow", "wide").gpus(4);
    campus.budget("single").per_user.seats = Some(1);
    campus.job("single", "ring").group_of(2);
    campus.settle();
    let advice = [
        (
            "long",
            "has 1 GPU-hours of grants left, and this pod may take 1.99. A Job with a shorter",
        ),
        (
            "wide",
            "may hold 2 GPUs at a time, and this needs 4. Ask for fewer",
        ),
        (
            "ring",
            "may hold 1 seat at a time, and this needs 2. Ask for fewer",
        ),
    ];
    for (pod, advice) in advice {
        let told = campus.wait(pod).unwrap().to_string();
        assert!(told.contains(advice), "{told}");
    }
}

#[test]
fn a_budget_at_max_gpus_shares_it_among_its_users() {
    let mut campus = lab(999);
    campus.budget("lab").max_gpus = Some(2 * HOUR);
    for name in ["ada-1", "ada-2"] {
        campus.job("lab", name).work().user = "ada".into();
    }
    campus.at("10:00").job("lab", "bob").work().user = "bob".into();
    campus.at("11:00");
    assert_eq!(campus.evictions.len(), 1, "{:?}", campus.evictions);
    assert!(campus.runs_of("bob")[0].start < time("10:04"));
    assert_eq!(campus.plan.budgets["lab"].gpus_in_use, 2 * HOUR);
}

#[test]
fn a_budget_with_no_end_that_runs_out_is_forecast_to_use_its_limit() {
    let mut campus = lab(50);
    notebook(&mut campus, "lab", "ada");
    let report = &campus.at("12:00").plan.budgets["lab"];
    assert!(report.runs_out.is_some() && report.used.gpu < 4 * HOUR);
    assert!(report.forecast.gpu >= 50 * HOUR, "{report:?}");
}
