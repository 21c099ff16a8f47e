use schoolbell_crds::gpu_node::{Phase, Step};

use super::bench::{Bench, MIG, WHOLE, mps, sliced};
use crate::driver::{Card, Mig};
use crate::fixtures::a100;

#[test]
fn mig_that_the_agent_may_not_read_goes_back_at_once_and_says_what_to_set() {
    for (from, seats) in [(WHOLE, 1), (sliced(2), 2), (mps(4), 4)] {
        let mut bench = Bench::open_as(a100(), from);
        bench.no_mig_monitor = true;
        assert_eq!(
            bench.ask(MIG).settle().standing(),
            (Phase::Failed, seats, true)
        );
        assert!(
            bench.message().contains("agent.privileged"),
            "{}",
            bench.message()
        );
    }
}

#[test]
fn with_no_other_cut_to_go_back_to_mig_is_turned_off() {
    let mut new = Bench::new(a100());
    (new.status.cut, new.node.allocatable) = (None, 0);
    new.ask(MIG).run();
    for mut bench in [new, Bench::open_as(a100(), MIG)] {
        bench.no_mig_monitor = true;
        assert_eq!(bench.settle().standing(), (Phase::Failed, 1, true));
        assert!(
            bench.message().ends_with("back at whole GPUs"),
            "{}",
            bench.message()
        );
    }
}

#[test]
fn a_node_found_in_mig_mode_is_cut_another_way_unread() {
    let mut bench = Bench::new(a100());
    bench.no_mig_monitor = true;
    bench.set("mig.config", "all-1g.10gb").settle();
    assert_eq!(
        bench.ask(sliced(2)).settle().standing(),
        (Phase::Open, 2, true)
    );
}

#[test]
fn the_way_back_to_mig_off_needs_no_driver() {
    let mut bench = Bench::open_as(a100(), WHOLE);
    bench.ask(MIG).run().no_driver = true;
    bench.settle().after_minutes(5).mig_manager_answers();
    assert_eq!(bench.survey.cards[0].mig, Mig::Off);
    bench.no_driver = false;
    assert_eq!(bench.settle().standing(), (Phase::Failed, 1, true));
}

#[test]
fn a_card_whose_name_is_too_long_for_a_label_is_verified_without_it() {
    let max_q = Card {
        model: "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition".into(),
        ..a100()
    };
    let bench = Bench::open_as(max_q, MIG);
    assert_eq!(bench.label("gpu.product"), None);
    assert_eq!(bench.standing(), (Phase::Open, 7, true));
}

#[test]
fn a_new_node_is_asked_for_slices_only_once_its_default_layout_is_answered() {
    let mut bench = Bench::new(a100());
    bench.set("mig.config", "all-disabled").ask(MIG).run();
    assert_eq!(bench.actions, []);
    assert_eq!(bench.settle().standing(), (Phase::Open, 7, true));
}

#[test]
fn a_success_that_lands_late_leaves_the_real_change_its_time_and_its_pause() {
    let mut bench = Bench::open_as(a100(), sliced(2));
    bench
        .ask(MIG)
        .run()
        .set("mig.config.state", "success")
        .run();
    bench.set("mig.config.state", "pending");
    bench.set("gpu.deploy.device-plugin", "paused-for-mig-change");
    assert_eq!(bench.run().after_minutes(14).step(), Some(Step::ApplyMig));
    assert_eq!(bench.label("mig.config"), Some("all-1g.10gb"));
    assert!(!bench.story().contains(&"resume"));
}
