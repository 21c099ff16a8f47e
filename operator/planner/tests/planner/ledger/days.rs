//! Hours on one node, with the figures worked out by hand.

use jiff::{civil::date, tz::TimeZone};
use schoolbell_planner::{
    Amount, Budget, PerUser, UserSpent,
    ledger::{Class, Kind, Line},
};

use super::{
    at,
    office::Office,
    total,
    truth::{COURSE, Sitting, Truth},
};
use crate::campus::POOL;

/// In hundredths of a GPU-hour, and of the currency.
fn amount(gpu: u64, cost: u64) -> Amount {
    Amount { gpu, cost } * 10_000
}

fn of_kind(office: &Office, kind: Kind) -> Amount {
    total(office.stored.lines(), |line| line.account.kind == kind).amount()
}

fn child_of(parent: &str, name: &str) -> Budget {
    Budget {
        parent: Some(parent.into()),
        ..Budget::unlimited(name)
    }
}

fn a_class_with_one_student() -> Truth {
    let mut truth = Truth::one_node(at("09:00")..at("12:00"));
    truth.classes.push(at("10:00")..at("11:00"));
    truth.sittings = vec![
        Sitting::of("ada", COURSE, at("10:00")..at("11:30")),
        Sitting::of("borrower", "physics", at("09:00")..at("09:45")),
    ];
    truth
}

#[test]
fn a_class_pays_for_the_seats_that_it_neither_used_nor_lent() {
    let mut office = Office::opening_at(at("08:00"));
    office.run_until(&a_class_with_one_student(), at("13:00"));
    // Three quarters of a seat-hour before the bell, and one after.
    assert_eq!(
        of_kind(&office, Kind::Warm),
        Amount {
            gpu: 875_000,
            cost: 700_000
        }
    );
    assert_eq!(
        of_kind(&office, Kind::Work),
        Amount {
            gpu: 1_125_000,
            cost: 900_000
        }
    );
    assert_eq!(of_kind(&office, Kind::Idle), amount(100, 80));
    let overstay = |line: &Line| line.account.class.is_outside() && &*line.account.budget == COURSE;
    assert_eq!(
        total(office.stored.lines(), overstay).amount(),
        amount(25, 20)
    );
}

#[test]
fn an_outage_in_class_changes_no_line_and_one_past_its_end_no_pods_charge() {
    let truth = a_class_with_one_student();
    let (mut steady, mut shaky) = (
        Office::opening_at(at("08:00")),
        Office::opening_at(at("08:00")),
    );
    steady.run_until(&truth, at("13:00"));
    shaky
        .run_until(&truth, at("10:20"))
        .crash_until(at("10:40"));
    shaky.run_until(&truth, at("13:00"));
    assert_eq!(shaky.stored.head.lines, steady.stored.head.lines);

    let mut long = Office::opening_at(at("08:00"));
    long.run_until(&truth, at("10:20")).crash_until(at("11:45"));
    long.run_until(&truth, at("13:00"));
    assert_eq!(of_kind(&long, Kind::Work), of_kind(&steady, Kind::Work));
}

#[test]
fn nothing_is_written_while_nothing_runs() {
    let truth = Truth::one_node(at("09:00")..at("09:01"));
    let mut office = Office::opening_at(at("08:00"));
    assert_eq!(office.run_until(&truth, at("09:00")).checkpoints, 0);
    assert_eq!(office.run_until(&truth, at("09:01:03")).checkpoints, 5);
    office.crash_until(at("09:30"));
    assert_eq!(office.run_until(&truth, at("10:00")).checkpoints, 5);
}

#[test]
fn an_old_node_is_charged_from_when_it_is_first_in_a_pool() {
    let mut office = Office::opening_at(at("09:00"));
    office.run_until(&Truth::one_node(0..at("10:00")), at("11:00"));
    assert_eq!(of_kind(&office, Kind::Idle), amount(100, 80));
}

#[test]
fn a_pod_keeps_its_price_unless_its_node_costs_less() {
    let mut truth = Truth::one_node(at("09:00")..at("12:00"));
    truth
        .sittings
        .push(Sitting::of("ada", "physics", at("09:00")..at("12:00")));
    truth
        .prices
        .extend([(at("10:00"), 2_000_000), (at("11:00"), 300_000)]);
    let mut office = Office::opening_at(at("08:00"));
    office.run_until(&truth, at("13:00"));
    assert_eq!(of_kind(&office, Kind::Work), amount(150, 40 + 40 + 30));
    assert_eq!(of_kind(&office, Kind::Idle), amount(150, 40 + 160));
}

#[test]
fn a_price_that_changed_in_an_outage_counts_from_its_end() {
    let mut truth = Truth::one_node(at("09:00")..at("12:00"));
    truth.prices.push((at("10:30"), 2_000_000));
    let mut office = Office::opening_at(at("08:00"));
    office
        .run_until(&truth, at("10:00"))
        .crash_until(at("11:00"));
    office.run_until(&truth, at("13:00"));
    assert_eq!(of_kind(&office, Kind::Idle), amount(300, 80 + 80 + 200));
}

#[test]
fn time_is_given_back_when_a_pods_end_is_reported_late() {
    let mut truth = Truth::one_node(at("09:00")..at("11:00"));
    truth.sittings.push(Sitting {
        lag: 120,
        ..Sitting::of("ada", "physics", at("09:00")..at("09:30"))
    });
    let mut office = Office::opening_at(at("08:00"));
    office.run_until(&truth, at("09:31:59"));
    assert!(of_kind(&office, Kind::Work).gpu > 260_000);
    office.run_until(&truth, at("12:00"));
    assert_eq!(of_kind(&office, Kind::Work), amount(25, 20));
    assert_eq!(of_kind(&office, Kind::Idle), amount(175, 140));
}

#[test]
fn a_pod_whose_exit_was_lost_with_a_watch_is_not_charged_for_its_last_seconds() {
    let day = |ada_ends| {
        let mut truth = Truth::one_node(at("09:00")..at("11:00"));
        truth.sittings = vec![
            Sitting::of("bob", "physics", at("09:00")..at("10:00")),
            Sitting::of("ada", "physics", at("09:00")..at(ada_ends)),
        ];
        truth
    };
    let mut informed = Office::opening_at(at("08:00"));
    informed.run_until(&day("09:30:04"), at("12:00"));

    let (mut office, mut shown) = (Office::opening_at(at("08:00")), day("10:00"));
    office
        .run_until(&shown, at("09:30:07"))
        .lose_news_of_the_last(3);
    shown.sittings.pop();
    office.run_until(&shown, at("12:00"));
    assert_eq!(of_kind(&office, Kind::Work), of_kind(&informed, Kind::Work));
}

#[test]
fn a_period_begins_at_its_budgets_own_midnight() {
    let mut truth = Truth::one_node(at("18:00")..at("21:00"));
    truth
        .sittings
        .push(Sitting::of("ada", "physics", at("18:00")..at("20:00")));
    let india = Budget {
        zone: TimeZone::fixed(jiff::tz::Offset::from_seconds(19_800).unwrap()),
        periods: vec![date(2027, 1, 12)..=date(2027, 5, 1)],
        ..child_of("science", "physics")
    };
    truth.budgets = vec![india, Budget::unlimited("science")];
    let spent = Office::opening_at(at("17:00"))
        .run_until(&truth, at("22:00"))
        .written()
        .spent;
    assert_eq!(spent["physics"].total, amount(75, 60));
    assert_eq!(spent["science"].total, amount(100, 80));
    // Two hours of a seat are spread over a day.
    assert_eq!(spent["science"].pace, amount(100, 80).part(1, 24));
}

#[test]
fn a_grant_covers_its_giver_and_those_below_and_a_deleted_budget_still_counts() {
    let mut truth = Truth::one_node(at("09:00")..at("12:00"));
    let mut granted = Sitting::of("ada", "lab", at("10:00")..at("10:30"));
    granted.terms.grant = Some("physics".into());
    truth.sittings = vec![Sitting::of("ada", "lab", at("09:00")..at("10:00")), granted];
    let tree = [
        child_of("physics", "lab"),
        child_of("science", "physics"),
        Budget::unlimited("science"),
    ];
    let per_user = PerUser {
        gpu: Some(1),
        seats: None,
    };
    truth.budgets = tree.map(|budget| Budget { per_user, ..budget }).into();
    let mut office = Office::opening_at(at("08:00"));
    let spent = office.run_until(&truth, at("11:00")).written().spent;
    let ada = |budget: &str| (spent[budget].granted.gpu, spent[budget].by_user["ada"]);
    let user = |gpu, granted| UserSpent { gpu, granted };
    assert_eq!(ada("lab"), (250_000, user(500_000, 0)));
    assert_eq!(ada("physics"), (250_000, user(500_000, 250_000)));
    assert_eq!(ada("science"), (0, user(750_000, 0)));

    truth.budgets.drain(..2);
    office
        .crash_until(at("11:30"))
        .run_until(&truth, at("13:00"));
    assert_eq!(office.written().spent["science"].total, amount(75, 60));
}

#[test]
fn use_slides_out_of_a_short_lookback_and_of_a_long_one() {
    for (lookback, start, whole) in [(72, "09:00:07", 5000), (7200, "09:00", 500_000)] {
        let (start, length) = (at(start), lookback / 2);
        let mut truth = Truth::one_node(at("09:00")..at("20:00"));
        let mut spare = Sitting::of("bob", "physics", start..at("20:00"));
        spare.terms.spare = true;
        truth.sittings = vec![Sitting::of("ada", "physics", start..start + length), spare];
        truth.lookback = lookback;
        let mut office = Office::opening_at(at("08:59"));
        let recent = [1, 2, 4, 5, 6].map(|halves| {
            let usage = office
                .run_until(&truth, start + halves * length / 2)
                .usage();
            let recent = usage
                .recent
                .get(POOL)
                .and_then(|it| it.get("physics").cloned());
            let recent = recent.unwrap_or_default();
            assert_eq!(
                recent.by_user.values().copied().sum::<Amount>(),
                recent.total
            );
            recent.total.gpu
        });
        assert_eq!(recent, [whole / 2, whole, whole, whole / 2, 0]);
    }
}

#[test]
fn five_thousand_pods_of_four_hundred_budgets_fit_in_the_head() {
    let span = at("09:00")..at("09:00:36");
    let mut truth = Truth::one_node(span.clone());
    truth.nodes = vec![span.clone(); 2500];
    truth.classes.push(span.clone());
    let budget = |number: usize| format!("course-{}", number % 400);
    truth.budgets = (0..400)
        .map(|it| child_of("science", &budget(it)))
        .collect();
    let sitting = |number: usize| Sitting {
        node: number / 2,
        in_course: true,
        ..Sitting::of(
            &format!("student-{number}@campus.example"),
            &budget(number),
            span.clone(),
        )
    };
    truth.sittings = (0..5000).map(sitting).collect();
    let mut office = Office::opening_at(span.start);
    let ledger = &office.run_until(&truth, span.end - 1).stored;
    assert_eq!((ledger.head.lines.len(), ledger.pages.len()), (5000, 0));
    let spent = office.run_until(&truth, span.end + 3).written().spent;
    assert_eq!(spent["science"].total, amount(2500, 2000));
}

#[test]
fn each_notebook_of_a_course_outside_class_is_a_session_of_its_own() {
    let mut truth = Truth::one_node(at("09:00")..at("12:00"));
    truth.sittings = vec![
        Sitting::of("ada", COURSE, at("09:10")..at("09:20")),
        Sitting::of("ada", COURSE, at("09:40")..at("10:30")),
        Sitting::of("borrower", "physics", at("09:00")..at("09:45")),
    ];
    let mut office = Office::opening_at(at("08:00"));
    office
        .run_until(&truth, at("10:10"))
        .crash_until(at("10:20"));
    office.run_until(&truth, at("13:00"));
    let sessions = office
        .stored
        .lines()
        .filter_map(|it| match it.account.class {
            Class::Session { asked, .. } => Some((asked, it.span.clone())),
            _ => None,
        });
    assert_eq!(
        sessions.collect::<Vec<_>>(),
        [
            (at("09:10"), at("09:10")..at("09:20")),
            (at("09:40"), at("09:40")..at("10:00")),
            (at("09:40"), at("10:00")..at("10:30")),
        ]
    );
}
