//! An autoscaler that says when it brings no node.

use jiff::SignedDuration;
use schoolbell_planner::{
    CourseState::{Ready, Short},
    Refusal, RefusalCause,
};

use crate::campus::{Campus, a100, fixed, l4, minutes, t4, time};

fn with_five_t4s(campus: Campus) -> Campus {
    let mut campus = campus.on_a_real_cloud(0).class("cs231", "10:00-11:00", 20);
    campus.world.stock.nodes.insert("t4", 5);
    campus
}

#[test]
fn the_next_group_is_asked_as_soon_as_the_first_is_refused() {
    let mut campus = with_five_t4s(Campus::with([t4(30), l4(30)]));
    assert_eq!(campus.at("09:31").rented("l4"), 5);
    assert_eq!(campus.at("09:39").state("cs231"), (Ready, 20));
}

#[test]
fn the_plan_that_covers_a_stockout_still_reports_it() {
    let mut campus = with_five_t4s(Campus::with([t4(30), l4(30)]));
    campus.at("09:30:22").now = time("09:30:23");
    let plan = campus.next_plan();
    let stockouts = plan.pools.values().flat_map(|it| &it.stockouts);
    assert!(stockouts.map(|it| &it.group).eq(["t4"]));
    assert_eq!(campus.settle().rented("l4"), 5);
}

#[test]
fn stock_that_returns_is_not_paid_for_twice() {
    for (boot, back) in [(3, "09:31"), (3, "09:35"), (6, "09:33"), (9, "09:36")] {
        let mut campus = with_five_t4s(Campus::with([t4(30), l4(30)]));
        campus.world.delays.register = boot * 60 - 30;
        campus.at(back).world.stock.nodes.clear();
        assert_eq!(campus.at("09:59").state("cs231"), (Ready, 20));
        assert_eq!(campus.rented("t4") + campus.rented("l4"), 10);
    }
}

#[test]
fn a_class_that_is_short_gets_the_stock_that_returns() {
    let mut campus = with_five_t4s(Campus::with_t4s(30));
    assert_eq!(campus.at("09:32").state("cs231").0, Short);
    campus.at("09:40").world.stock.nodes.clear();
    assert_eq!(
        (campus.at("09:59").state("cs231"), campus.rented("t4")),
        ((Ready, 20), 10)
    );
}

#[test]
fn a_retry_is_not_counted_on_before_it_has_had_time_to_fail() {
    let mut campus = with_five_t4s(Campus::with_t4s(30));
    campus.at("09:35:15").course("cs231").windows[0].seats = 30;
    for second in 0..20 * 60 {
        campus.run_until(time("09:35:16") + SignedDuration::from_secs(second));
        let (booked, asked) = (campus.report("cs231").seats_booked, campus.nodes_asked_for);
        assert_eq!((booked, asked), (10, 20), "at {}", campus.now);
    }
}

#[test]
fn a_first_stockout_makes_no_class_late_under_a_learnt_lead() {
    let packed = Campus::with_t4s(30).packing_up_to(4);
    for campus in [Campus::with([t4(30), l4(30)]), packed] {
        for (driver, stock) in [(0, 5), (180, 5), (0, 9), (180, 7)] {
            let campus = campus
                .clone()
                .on_a_real_cloud(driver)
                .class("cs231", "10:00-11:00", 20);
            let mut campus = campus.class("cs231", "34:00-35:00", 20);
            campus.pool().timing.learns_lead = true;
            campus.at("12:00").world.stock.nodes.insert("t4", stock);
            assert!(campus.at("33:40").is_bare());
            assert_eq!(
                campus.at("33:59:59").state("cs231"),
                (Ready, 20),
                "{:#?}",
                campus.diary
            );
        }
    }
}

#[test]
fn each_cause_is_told_apart_and_only_the_clouds_lengthen_the_lead() {
    use RefusalCause::{AutoscalerMaximum, NoGroupMatches, OutOfStock, OverQuota};
    for cause in [OutOfStock, OverQuota, AutoscalerMaximum, NoGroupMatches] {
        let mut campus = Campus::with_t4s(9).class("cs231", "10:00-11:00", 4);
        campus.world.stock.nodes.insert("t4", 0);
        for placeholder in &mut campus.at("09:30").snapshot.placeholders {
            let words = Some("its own words".into());
            placeholder.answer.refusal = Some(Refusal {
                at: time("09:30"),
                cause,
                words,
            });
        }
        assert_eq!(campus.at("09:32").shortfall("cs231"), format!("{cause:?}"));
        let told = campus
            .report("cs231")
            .shortfall
            .clone()
            .unwrap()
            .to_string();
        assert!(told.contains("its own words"), "{told}");
        assert_eq!(
            campus.learnt().last_stockout.is_some(),
            matches!(cause, OutOfStock | OverQuota)
        );
    }
}

#[test]
fn a_group_that_the_stock_cannot_hold_stops_nobody_and_gives_its_nodes_back() {
    let mut campus = Campus::with([fixed(l4(1)), t4(9)]).on_a_real_cloud(0);
    campus.add_node("l4", "a").ready_since = Some(campus.now);
    campus.world.stock.nodes.insert("t4", 2);
    campus
        .endless("old", 1)
        .at("09:00")
        .job("new", "gang")
        .group_of(4)
        .lasting(60);
    assert_eq!(campus.at("09:25").snapshot.nodes.len(), 1);
    assert!(
        campus
            .wait("gang")
            .unwrap()
            .to_string()
            .contains("t4 is out of stock")
    );

    campus.at("20:00").world.stock.nodes.clear();
    assert!(campus.rented("t4") <= 8, "{:#?}", campus.diary);
    assert_eq!(campus.at("30:00").runs_of("gang").len(), 1);
    assert_eq!(campus.runs_of("old-1").len(), 1);
}

#[test]
fn a_group_takes_the_next_node_group_whole() {
    let mut campus = Campus::with([t4(9), a100(1)]).on_a_real_cloud(0);
    campus.world.stock.nodes.insert("t4", 0);
    campus.job("lab", "gang").group_of(4);
    assert!(
        campus
            .run_until(time("08:00") + minutes(7))
            .is_running("gang")
    );
}
