//! What a budget pays of a notebook.

use schoolbell_planner::{
    Amount,
    EvictionCause::{OutOfBudget, OutOfHours},
    Grant, WhenSpent,
};

use crate::campus::{Campus, minutes, t4, time};

/// A seat is half a GPU.
const SEAT_HOUR: u64 = Amount::ONE / 2;

fn start(campus: &mut Campus, name: &str) {
    campus.student("art", name).work.user = "ada".into();
    campus.settle();
}

fn with_class(hours: &str) -> Campus {
    let mut campus = Campus::owning(1, t4(0)).class("art", hours, 2);
    campus.budget("art");
    campus.at("08:10");
    campus
}

#[test]
fn time_in_class_uses_no_personal_hours_and_homework_stops_at_its_limit() {
    let mut campus = with_class("10:00-13:00");
    campus.budget("art").per_user.gpu = Some(2 * SEAT_HOUR);
    start(campus.at("10:00"), "in-class");
    start(campus.at("13:00").leave("in-class").at("14:00"), "homework");
    let (_, cause, at) = campus.at("20:00").evictions[0];
    assert!(
        cause == OutOfHours && (time("15:58")..=time("16:00")).contains(&at),
        "{at}"
    );
}

#[test]
fn another_sections_hours_are_homework() {
    let mut campus = with_class("10:00-13:00");
    campus.course("art").windows[0].section = Some("a".into());
    campus.course("art").windows[0].seats = 1;
    campus.budget("art").per_user.gpu = Some(SEAT_HOUR);
    start(campus.at("10:00"), "homework");
    assert_eq!(campus.at("11:00").evictions.len(), 1);
}

#[test]
fn a_block_limit_is_passed_by_one_warning_and_no_other_policy_ends_a_notebook() {
    for policy in [WhenSpent::Block, WhenSpent::BestEffort, WhenSpent::Warn] {
        let mut campus = with_class("07:00-08:00");
        let budget = campus.budget("art");
        (budget.limit.gpu, budget.when_spent) = (Some(2 * SEAT_HOUR), policy);
        start(&mut campus, "homework");
        let ended = (policy == WhenSpent::Block)
            .then(|| ("homework".to_owned(), OutOfBudget, time("10:21")));
        assert_eq!(campus.at("20:00").evictions, Vec::from_iter(ended));
    }
}

#[test]
fn homework_has_what_the_classes_leave_and_is_promised_no_more() {
    // The class takes two seats for its hour and its lead.
    for (left, promised) in [(6 * SEAT_HOUR, 30), (SEAT_HOUR / 4, 15)] {
        let mut campus = with_class("58:00-59:00");
        campus.budget("art").limit.gpu = Some(3 * SEAT_HOUR + left);
        start(&mut campus, "homework");
        assert_eq!(campus.seat("homework").terms.contract, minutes(promised));
        campus.at("57:00");
        assert!(
            campus
                .gpu_minutes("ada", time("00:00")..time("57:00"))
                .unsigned_abs()
                <= left * 60 / SEAT_HOUR
        );
        assert_eq!(campus.at("58:00").report("art").seats_ready, 2);
    }
}

#[test]
fn raising_the_limit_withdraws_the_warning() {
    let mut campus = with_class("07:00-08:00");
    campus.budget("art").per_user.gpu = Some(SEAT_HOUR);
    start(&mut campus, "homework");
    assert!(campus.at("09:05").seat("homework").notice.is_some());
    campus.budget("art").per_user.gpu = Some(9 * SEAT_HOUR);
    assert_eq!(campus.at("12:00").evictions, []);
}

/// Its promise runs from its start, so an earlier warning would have to be taken back.
#[test]
fn a_notebook_is_not_warned_of_its_budget_before_it_has_started() {
    let mut campus = with_class("07:00-08:00");
    campus.budget("art").per_user.gpu = Some(SEAT_HOUR / 10);
    start(&mut campus, "homework");
    let seat = campus.seat("homework");
    (seat.started, seat.notice) = (None, None);
    for minute in 11..20 {
        let seat = campus.at(&format!("08:{minute}")).seat("homework");
        assert_eq!(seat.notice, None, "at 08:{minute}");
    }
    campus.seat("homework").started = Some(time("08:19"));
    assert_eq!(campus.at("09:00").evictions[0].2, time("08:29"));
}

/// Otherwise the meter's rounding could have one given and taken back by turns.
#[test]
fn a_warning_is_not_withdrawn_for_less_than_another_would_take() {
    let mut campus = with_class("07:00-08:00");
    campus.budget("art").limit.gpu = Some(SEAT_HOUR);
    start(&mut campus, "homework");
    let notice = campus.at("09:12").seat("homework").notice;
    campus.budget("art").limit.gpu = Some(SEAT_HOUR + SEAT_HOUR / 20);
    assert!(notice.is_some() && campus.settle().seat("homework").notice == notice);
}

#[test]
fn a_grant_takes_over_a_running_notebook_and_pays_from_then() {
    for is_own_limit in [true, false] {
        let mut campus = with_class("07:00-08:00");
        let budget = campus.budget("art");
        *(if is_own_limit {
            &mut budget.per_user.gpu
        } else {
            &mut budget.limit.gpu
        }) = Some(SEAT_HOUR);
        start(&mut campus, "homework");
        let warned_at = if is_own_limit { "09:05" } else { "09:15" };
        assert!(campus.at(warned_at).seat("homework").notice.is_some());
        let grant = Grant {
            user: "ada".into(),
            gpu: 2 * SEAT_HOUR,
            date: None,
        };
        campus.budget("art").grants.push(grant);
        assert_eq!(campus.at("10:30").seat("homework").notice, None);

        let (_, _, stopped) = campus.at("14:00").evictions[0];
        let on_grant = stopped.duration_since(time(warned_at)).as_mins();
        let spent = &campus.snapshot.written.spent["art"];
        assert!((115..=120).contains(&on_grant), "{on_grant}");
        assert_eq!(
            (spent.granted.gpu * 60 + SEAT_HOUR / 2) / SEAT_HOUR,
            on_grant.unsigned_abs()
        );
    }
}

#[test]
fn homework_that_is_over_still_counts_against_its_user() {
    let mut campus = with_class("20:00-21:00");
    campus.budget("art").per_user.gpu = Some(SEAT_HOUR);
    start(campus.at("10:00"), "first");
    start(campus.at("10:45").leave("first").at("12:00"), "second");
    let (_, cause, at) = campus.at("14:00").evictions[0];
    assert!(cause == OutOfHours && at <= time("12:15"), "{at}");
    start(&mut campus, "third");
    assert_eq!(campus.wait("third").unwrap().code(), "BudgetSpent");
}
