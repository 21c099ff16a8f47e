//! The minimum runtime, preemption after it, backfill, and big jobs.

use schoolbell_planner::{CourseState, EvictionCause, Shortfall, Wait};

use crate::campus::{Campus, a100, t4, time};

fn code(campus: &Campus, pod: &str) -> &'static str {
    campus.wait(pod).map_or("none", Wait::code)
}

/// Whole GPUs, ready at 08:05.
fn fleet(nodes: u32, group: schoolbell_planner::NodeGroup) -> Campus {
    let mut campus = Campus::owning(nodes, group);
    campus.pool().profiles.reverse();
    campus.at("08:05");
    campus
}

#[test]
fn a_job_is_warned_then_suspended_as_its_contract_ends_and_later_runs_again() {
    let mut campus = fleet(1, t4(0));
    campus.job("blue", "train").contract(60);
    campus.at("08:10").job("red", "test").lasting(10);
    assert_eq!(code(campus.at("09:04"), "test"), "MakingRoom");
    campus.at("09:30");
    let diary: Vec<_> = campus
        .diary
        .iter()
        .filter(|line| line.starts_with("09"))
        .map(|line| line.split(' ').take(3).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        diary,
        [
            "09:03:00 warn train",
            "09:05:00 suspend train",
            "09:05:10 seat test",
            "09:05:10 resume train",
            "09:15:10 seat train"
        ]
    );
}

#[test]
fn work_that_ranks_no_higher_preempts_nothing() {
    let mut campus = fleet(1, t4(0));
    campus.endless("blue", 2).at("14:00");
    assert_eq!(
        (campus.evictions.len(), code(&campus, "blue-2")),
        (0, "NoSeat")
    );
}

#[test]
fn a_warning_is_taken_back_when_the_waiting_work_goes() {
    let mut campus = fleet(1, t4(0));
    campus.job("blue", "train");
    campus.at("09:00").visitor("guest");
    assert!(campus.at("09:01").seat("train").notice.is_some());
    assert_eq!(campus.leave("guest").at("10:00").seat("train").notice, None);
    assert_eq!(campus.evictions, []);
}

#[test]
fn freed_room_is_held_for_the_work_that_it_was_freed_for() {
    let mut campus = fleet(1, t4(0));
    campus.job("red", "earlier").lasting(5);
    campus.at("08:15").job("blue", "train");
    campus.at("10:00").job("red", "waited");
    campus.at("10:01").job("green", "newcomer");
    assert!(campus.at("10:03").is_running("waited"));
}

#[test]
fn a_new_node_is_preferred_to_a_preemption_within_max_nodes() {
    let mut campus = Campus::with_t4s(2);
    campus.job("blue", "train");
    campus.at("10:00").endless("red", 1).at("10:10");
    assert_eq!((campus.held().len(), campus.evictions.len()), (2, 0));
    campus.endless("green", 1).at("10:15");
    assert_eq!(
        campus.evictions,
        [("train".into(), EvictionCause::Preempted, time("10:12"))]
    );
    assert_eq!(campus.nodes_asked_for, 2);
}

#[test]
fn only_contracts_that_end_before_a_class_are_started_and_they_leave_in_time() {
    let mut campus = fleet(2, t4(0)).class("cs", "10:00-11:00", 4);
    campus.job("blue", "long").contract(180);
    campus.job("blue", "short").contract(60);
    assert_eq!(
        (code(campus.settle(), "long"), code(&campus, "short")),
        ("ClassDue", "none")
    );
    assert_eq!(campus.at("10:00").state("cs"), (CourseState::InClass, 4));
    assert_eq!(
        campus.evictions,
        [("short".into(), EvictionCause::ClassDue, time("09:53:30"))]
    );
    assert!(campus.at("11:10").is_running("long"));
}

#[test]
fn a_class_takes_back_no_more_seats_than_it_needs() {
    let mut campus = fleet(1, a100(0)).class_on("whole", "cs", "10:00-11:00", 3);
    campus.endless("blue", 4).at("10:00").students("cs", 1..=3);
    assert_eq!(
        (campus.evictions.len(), campus.report("cs").seats_in_use),
        (3, 3)
    );
}

#[test]
fn a_class_booked_later_waits_for_a_contract_and_says_so() {
    let mut campus = fleet(1, t4(0));
    campus.job("blue", "train").contract(150);
    campus.at("09:00");
    let mut campus = campus.class_on("whole", "cs", "10:00-12:00", 1);
    let short = Some(Shortfall::ContractsRunning {
        notebook: None,
        after_no_shows: false,
        until: time("10:35:30"),
    });
    assert_eq!(campus.settle().report("cs").shortfall, short);
    assert_eq!(
        campus.at("10:00").students("cs", [1]).state("cs"),
        (CourseState::Short, 0)
    );
    assert_eq!(
        campus.at("10:36").runs_of("cs-01")[0].start,
        time("10:35:10")
    );

    let mut campus = fleet(1, t4(0));
    campus.job("blue", "train").contract(480);
    campus.at("09:00");
    let mut campus = campus.class_on("whole", "cs", "10:00-12:00", 1);
    assert_eq!(campus.at("10:00").shortfall("cs"), "ContractsRunning");
    assert_eq!(campus.at("17:00").evictions, []);
}

#[test]
fn a_class_with_time_to_get_other_nodes_leaves_work_alone() {
    let mut campus = Campus::with_t4s(5).class("cs", "10:00-11:00", 4);
    campus.job("blue", "train");
    assert_eq!(campus.at("10:00").state("cs"), (CourseState::InClass, 4));
    assert_eq!(campus.evictions, []);
}

#[test]
fn spare_work_fills_what_is_left_goes_first_and_counts_for_no_share() {
    let mut campus = fleet(2, t4(0));
    campus.job("blue", "spare").contract(0);
    campus.job("red", "steady");
    campus.at("10:00").job("red", "more").lasting(30);
    campus.at("10:40");
    assert_eq!(
        campus.evictions,
        [("spare".into(), EvictionCause::Preempted, time("10:02"))]
    );
    assert!(campus.is_running("spare") && campus.plan.budgets["blue"].standings.is_empty());
}

#[test]
fn spare_work_neither_brings_a_node_nor_keeps_one() {
    let mut campus = Campus::with([a100(2)]);
    campus.job("blue", "spare").contract(0);
    assert_eq!(
        (code(campus.at("09:00"), "spare"), campus.nodes_asked_for),
        ("NoSpareSeat", 0)
    );
    campus.job("red", "paid").lasting(30);
    assert!(campus.at("09:10").is_running("spare"));
    assert!(campus.at("10:00").is_bare());
    assert_eq!(campus.evictions[0].1, EvictionCause::NodeUnneeded);
}

#[test]
fn a_stream_of_small_jobs_does_not_starve_a_big_one() {
    for (owner, size) in [("blue", 1), ("red", 1), ("blue", 2), ("red", 2)] {
        let mut campus = fleet(size, a100(0));
        for number in 0..60 {
            campus
                .job("blue", &format!("small-{number}"))
                .contract(60)
                .lasting(20 + number % 17);
            if number == 9 {
                campus.at("08:10").job(owner, "big").gpus(4).group_of(size);
                campus.at("08:11");
            }
        }
        campus.at("09:30");
        assert!(
            !campus.runs_of("big").is_empty(),
            "{owner} with {size}: {:?}",
            campus.wait("big")
        );
    }
}

#[test]
fn seats_kept_for_a_big_job_serve_other_budgets_until_it_can_have_them() {
    let mut campus = fleet(1, a100(0));
    campus.job("blue", "first").lasting(180);
    campus.at("08:30").job("blue", "big").gpus(4);
    campus.at("08:31").job("blue", "own");
    campus.job("red", "other");
    assert!(campus.at("08:40").is_running("other") && !campus.is_running("own"));
    // By then red is ahead by more than the big job will be promised.
    campus.at("13:45");
    assert!(campus.is_running("big") && !campus.is_running("other"));
    assert!(campus.runs_of("own").is_empty());
}

#[test]
fn short_work_fills_the_wait_of_a_big_job_and_does_not_delay_it() {
    let mut campus = fleet(1, a100(0));
    campus.job("blue", "long").contract(180);
    campus.at("08:30").job("red", "big").gpus(4);
    campus.at("08:31").job("green", "fits").contract(60);
    campus.job("green", "too-long").contract(240);
    assert!(campus.at("08:35").is_running("fits") && !campus.is_running("too-long"));
    assert_eq!(campus.at("11:10").runs_of("big")[0].start, time("11:05:10"));
}

#[test]
fn a_group_starts_and_stops_together() {
    let mut campus = fleet(2, t4(0));
    campus.visitor("early");
    campus.settle().job("blue", "ring").group_of(2);
    assert_eq!(
        (
            code(campus.at("08:30"), "ring"),
            campus.runs_of("ring").len()
        ),
        ("NoSeat", 0)
    );
    campus.leave("early").at("10:00").visitor("late");
    campus.at("10:05");
    let times = |name| {
        campus
            .runs_of(name)
            .iter()
            .map(|run| (run.start, run.end))
            .collect::<Vec<_>>()
    };
    assert_eq!(times("ring"), [(time("08:30:10"), Some(time("10:02:10")))]);
    assert_eq!(times("ring"), times("ring+1"));
}

#[test]
fn a_small_group_is_spared_if_a_big_one_must_go_and_leaves_room_enough() {
    let mut campus = fleet(6, t4(0));
    campus.job("blue", "small").group_of(2);
    campus.job("blue", "big").group_of(4);
    campus.at("12:00").job("red", "new").group_of(4);
    campus.at("12:10");
    let running = ["small", "big", "new"].map(|it| campus.is_running(it));
    assert_eq!(running, [true, false, true]);
    assert_eq!(campus.runs_of("small").len(), 1);
}

#[test]
fn a_group_that_cannot_be_whole_takes_and_asks_for_nothing() {
    let mut campus = Campus::with_t4s(2);
    campus.job("blue", "wide").group_of(3);
    campus.job("blue", "short").group_of(2).parallelism = 1;
    campus.at("09:00");
    assert_eq!(
        (
            code(&campus, "wide"),
            code(&campus, "short"),
            campus.nodes_asked_for
        ),
        ("GroupTooLarge", "GroupIncomplete", 0)
    );
    let told = campus.wait("wide").unwrap().to_string();
    assert!(
        told.contains("needs 3 seats at once, and the pool can have at most 2"),
        "{told}"
    );
}

#[test]
fn a_contract_longer_than_the_pool_allows_is_not_started() {
    let mut campus = fleet(1, t4(0));
    campus.job("blue", "train").contract(481);
    assert_eq!(code(campus.settle(), "train"), "ContractTooLong");
    campus.job("blue", "slow").work().grace = crate::campus::minutes(16);
    assert_eq!(code(campus.settle(), "slow"), "GraceTooLong");
}
