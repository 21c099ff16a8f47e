//! `plan` against budgets' limits. [`VISION`] is charged 12.5 GPU-hours, and 1 for its nodes' tails, on each of two Mondays.

use serde_json::json;

use crate::{Outcome, POOL, VISION, plan};

const EACH_WEEK: &str =
    "periods: [{start: 2027-01-11, end: 2027-01-17}, {start: 2027-01-18, end: 2027-01-24}]";

/// The course charges to `labs`, which is below a `school` with this spec.
fn under(spec: &str, course: &str, flags: &str) -> Outcome {
    let budget = |name, spec| {
        format!(
            "apiVersion: schoolbell.dev/v1alpha1\nkind: Budget\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
        )
    };
    let (school, labs) = (
        budget("school", spec),
        budget("labs", "parent: school, namespaces: [cs]"),
    );
    plan(
        &[POOL, &school, &labs, &format!("{course}  budget: labs\n")],
        flags,
    )
}

#[test]
fn a_term_fails_once_it_costs_more_than_a_limit_above_it() {
    let limits = [
        ("gpuHours: 27", 0),
        ("gpuHours: 26.99", 1),
        ("cost: 27", 0),
        ("gpuHours: 99, cost: 26.99", 1),
    ];
    for (limit, status) in limits {
        for flags in ["", "-o json", "-o csv"] {
            let outcome = under(&format!("limit: {{{limit}}}"), VISION, flags);
            assert_eq!(outcome.status, status, "{limit}: {outcome:?}");
            let said = outcome.stdout + &outcome.stderr;
            assert_eq!(said.contains("cannot pay"), status == 1, "{said}");
        }
    }
}

#[test]
fn each_period_has_the_limit_to_itself() {
    let spec = format!("{EACH_WEEK}, limit: {{gpuHours: 14}}");
    let json = under(&spec, VISION, "-o json").json();
    assert_eq!(
        json["budgets"][1]["periods"][1],
        json!({"start": "2027-01-18", "end": "2027-01-24", "gpuHours": 13.5, "cost": 13.5, "limit": {"gpuHours": 14.0, "cost": null}, "problem": null})
    );

    let with_an_exam = format!(
        "{VISION}    - {{date: 2027-01-20, start: '9:00', end: '10:00', seats: 2, profile: whole}}\n"
    );
    let outcome = under(&spec, &with_an_exam, "");
    assert_eq!(outcome.status, 1);
    insta::assert_snapshot!(outcome.stdout.split_once("COURSE").unwrap().1);
}

#[test]
fn a_period_with_a_limit_of_its_own_is_held_to_that() {
    let periods = "[{start: 2027-01-11, end: 2027-01-17, limit: {gpuHours: 12}}, {start: 2027-01-18, end: 2027-12-31}]";
    let outcome = under(
        &format!("periods: {periods}, limit: {{gpuHours: 99}}"),
        VISION,
        "",
    );
    let says = |words| outcome.stdout.contains(words);
    assert!(
        outcome.status == 1
            && says("13.5 of 12 ")
            && says(" of 99 ")
            && says("classes from 2027-01-11 to"),
        "{outcome:?}"
    );
}

#[test]
fn a_class_outside_every_period_cannot_be_paid_for() {
    let first_week = "periods: [{start: 2027-01-11, end: 2027-01-17}]";
    let outcome = under(&format!("{first_week}, limit: {{cost: 999}}"), VISION, "");
    assert!(
        outcome.status == 1 && outcome.stdout.contains("in none of its periods"),
        "{outcome:?}"
    );
    assert_eq!(under(first_week, VISION, "").status, 0);
}

#[test]
fn a_budget_that_does_not_block_only_warns() {
    for policy in ["Warn", "BestEffort"] {
        let outcome = under(
            &format!("limit: {{cost: 1}}, whenSpent: {policy}"),
            VISION,
            "",
        );
        assert!(
            outcome.status == 0
                && outcome
                    .stderr
                    .contains("warning: Budget \"school\" cannot pay"),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_pool_that_costs_more_than_its_top_limit_draws_a_warning() {
    let budget = "{apiVersion: schoolbell.dev/v1alpha1, kind: Budget, metadata: {name: school}, spec: {namespaces: [cs], limit: {cost: 100}}}\n";
    for (nodes, warns) in [(0, false), (1, true)] {
        let pool = POOL.replace(
            "maxNodes: 10",
            &format!("maxNodes: 10\n      minNodes: {nodes}"),
        );
        let outcome = plan(&[&pool, budget, &format!("{VISION}  budget: school\n")], "");
        let is_warned = outcome
            .stderr
            .contains("more than the limit of 100 on Budget \"school\"");
        assert_eq!((outcome.status, is_warned), (0, warns), "{outcome:?}");
    }
}
