use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase, Step};

use super::bench::{Bench, MIG, WHOLE, mps, sliced};
use crate::driver::{Card, Mig};
use crate::fixtures::{a100, student, t4};
use crate::node::PodFacts;
use crate::switch::{is_waiting_to_restore, must_let_go};

#[test]
fn a_stale_success_is_not_taken_for_the_answer() {
    let mut bench = Bench::open_as(a100(), MIG);
    assert_eq!(bench.label("mig.config.state"), Some("success"));
    bench.ask(WHOLE).run();
    assert_eq!(
        (bench.step(), bench.label("mig.config.state")),
        (Some(Step::ApplyMig), None)
    );
    assert!(must_let_go(&bench.status, &bench.node));
}

#[test]
fn a_success_that_the_driver_denies_never_opens_the_node() {
    let mut bench = Bench::open_as(a100(), WHOLE);
    bench
        .ask(MIG)
        .run()
        .set("mig.config.state", "success")
        .run();
    bench
        .set("gpu.product", "A100-MIG-1g.10gb")
        .node
        .allocatable = 7;
    assert_eq!(bench.run().standing(), (Phase::Switching, 0, false));
    assert_eq!(
        bench.after_minutes(5).settle().standing(),
        (Phase::Failed, 1, true)
    );
    assert!(
        bench.message().contains("the driver does not show 1g.10gb"),
        "{}",
        bench.message()
    );
}

#[test]
fn pending_for_ever_runs_out_of_time_and_goes_back() {
    let mut bench = Bench::open_as(a100(), sliced(2));
    bench.ask(MIG).run();
    bench
        .set("mig.config.state", "pending")
        .set("gpu.deploy.device-plugin", "paused-for-mig-change");
    assert_eq!(bench.after_minutes(14).step(), Some(Step::ApplyMig));
    assert_eq!(
        bench.after_minutes(1).settle().standing(),
        (Phase::Failed, 2, true)
    );
    assert_eq!(
        bench.story(),
        [
            "cordon",
            "all-1g.10gb",
            "all-disabled",
            "resume",
            "uncordon"
        ]
    );
    assert_eq!(
        bench.message(),
        "could not switch to MIG 1g.10gb: step ApplyMig ran out of time, as \
         nvidia.com/mig.config.state is pending. The node is back at TimeSlice at 2 a GPU"
    );
}

#[test]
fn failed_goes_back_at_once_and_a_retry_can_succeed() {
    let mut bench = Bench::open_as(a100(), mps(4));
    bench
        .ask(MIG)
        .run()
        .plugin_follows()
        .run()
        .set("mig.config.state", "failed");
    assert_eq!(bench.settle().standing(), (Phase::Failed, 4, true));
    assert!(bench.message().contains("could not apply all-1g.10gb"));
    assert_eq!(bench.ask(MIG).settle().standing(), (Phase::Open, 7, true));
}

#[test]
fn a_node_that_cannot_go_back_stays_closed_until_a_retry_mends_it() {
    let mut bench = Bench::open_as(a100(), WHOLE);
    bench
        .ask(MIG)
        .run()
        .set("mig.config.state", "failed")
        .run()
        .set("mig.config.state", "failed");
    assert_eq!(
        bench.after_minutes(0).after_minutes(60).standing(),
        (Phase::Failed, 0, false)
    );
    assert!(
        bench
            .message()
            .contains("Nor could it go back to whole GPUs")
    );

    // The label already says all-disabled, and only a change of it wakes the MIG manager.
    bench.actions.clear();
    assert_eq!(bench.ask(WHOLE).settle().standing(), (Phase::Open, 1, true));
    assert_eq!(bench.story(), ["all-enabled", "all-disabled", "uncordon"]);
}

#[test]
fn a_reboot_in_mid_switch_starts_the_deadline_anew() {
    let mut bench = Bench::open_as(a100(), WHOLE);
    bench
        .ask(MIG)
        .run()
        .set("mig.config.state", "rebooting")
        .after_minutes(10);
    bench.node.boot_id = Some("second".into());
    assert_eq!(
        bench.after_minutes(10).after_minutes(14).step(),
        Some(Step::ApplyMig)
    );
    bench.node.labels.remove("nvidia.com/mig.config.state");
    assert_eq!(bench.settle().standing(), (Phase::Open, 7, true));
}

#[test]
fn slices_lost_in_a_reboot_are_cut_again() {
    let mut bench = Bench::open_as(a100(), MIG);
    bench.node.boot_id = Some("second".into());
    bench.survey.cards[0].mig = Mig::Off;
    assert_eq!(bench.run().standing(), (Phase::Switching, 0, false));
    assert_eq!(bench.settle().standing(), (Phase::Open, 7, true));
    assert_eq!(
        bench.story(),
        ["cordon", "all-enabled", "all-1g.10gb", "uncordon"]
    );
}

#[test]
fn exclusive_mode_left_on_after_mps_is_reset_once_the_daemon_has_gone() {
    let mut bench = Bench::open_as(t4(), mps(4));
    let daemon = student("nvidia-device-plugin-mps-control-daemon-x7k2p", 'd');
    bench.pods.push(PodFacts { seats: 0, ..daemon });
    bench.ask(sliced(2)).run().plugin_follows().survey.cards[0].exclusive_process = true;
    assert_eq!(bench.after_minutes(2).story(), ["cordon", "whole"]);
    bench.pods.clear();
    assert_eq!(
        bench.run().story()[2..],
        ["reset compute mode", "time-slice-2"]
    );
}

#[test]
fn four_time_slices_are_not_taken_for_four_mps_clients() {
    let mut bench = Bench::open_as(t4(), sliced(4));
    bench.ask(mps(4)).run().labels_follow().run();
    assert!(
        bench
            .message()
            .ends_with("the kubelet offers 4 nvidia.com/gpu, not 1")
    );

    bench
        .plugin_follows()
        .run()
        .labels_follow()
        .node
        .allocatable = 4;
    assert!(
        bench
            .run()
            .message()
            .ends_with("MPS daemon has not taken the GPUs")
    );
    assert_eq!(
        bench.plugin_follows().run().standing(),
        (Phase::Open, 4, true)
    );
}

/// What is in memory dies with the agent, which leaves only the action that it had decided on.
#[test]
fn an_action_lost_to_a_crash_is_taken_again() {
    let mut clean = Bench::open_as(a100(), mps(4));
    clean.ask(MIG).settle();

    let mut bench = Bench::open_as(a100(), mps(4));
    bench.ask(MIG);
    for _ in 0..20 {
        if let Some(lost) = bench.decide() {
            assert_eq!(bench.decide().as_ref(), Some(&lost));
            bench.carry_out(lost);
        }
        bench.mig_manager_answers().plugin_follows();
    }
    assert_eq!((bench.actions, bench.status), (clean.actions, clean.status));
}

#[test]
fn a_node_that_never_empties_is_opened_again_as_it_was() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    bench.pods.push(student("ada", 'a'));
    bench.ask(WHOLE).run().after_minutes(5);
    assert_eq!(bench.standing(), (Phase::Failed, 2, true));
    assert_eq!(bench.story(), ["cordon", "uncordon"]);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_touched() {
    let v100 = Card {
        model: "Tesla V100".into(),
        compute_capability: (7, 0),
        ..t4()
    };
    for (card, wish, reason) in [
        (t4(), MIG, "Tesla T4 has no MIG"),
        (v100, mps(17), "Tesla V100 takes at most 16 MPS clients"),
        (
            t4(),
            sliced(49),
            "gpu-operator/configs has no key schoolbell-time-slice-49",
        ),
    ] {
        let mut bench = Bench::new(card);
        assert_eq!(bench.ask(wish).run().standing(), (Phase::Failed, 1, true));
        assert!(bench.message().contains(reason), "{}", bench.message());
        assert_eq!(bench.actions, []);
    }
}

#[test]
fn a_driver_that_comes_too_late_still_opens_the_node() {
    let mut bench = Bench::new(t4());
    bench.no_driver = true;
    bench.ask(WHOLE).run().after_minutes(10);
    assert_eq!(bench.standing(), (Phase::Failed, 0, false));
    bench.no_driver = false;
    assert_eq!(bench.run().standing(), (Phase::Open, 1, true));
}

#[test]
fn the_way_back_does_not_wait_for_a_plugin_that_the_failure_left_paused() {
    let mut bench = Bench::open_as(a100(), sliced(4));
    bench.ask(MIG).run();
    bench.set("gpu.deploy.device-plugin", "paused-for-mig-change");
    bench.set("mig.config.state", "failed").run();
    assert_eq!(bench.label("mig.config"), Some("all-disabled"));
    assert_eq!(bench.settle().standing(), (Phase::Failed, 4, true));
    assert_eq!(bench.label("gpu.deploy.device-plugin"), Some("true"));
}

#[test]
fn a_label_edited_by_hand_closes_the_node_until_it_is_empty_and_is_then_undone() {
    // The second node has failed a switch, and is open at its earlier cut.
    for (wish, phase) in [(sliced(2), Phase::Open), (MIG, Phase::Failed)] {
        let mut bench = Bench::open_as(t4(), sliced(2));
        bench.ask(wish).settle().pods.push(student("ada", 'a'));
        bench.set("device-plugin.config", "schoolbell-time-slice-8");
        bench.settle().after_minutes(60).settle();
        assert_eq!(bench.standing(), (Phase::Switching, 0, false));
        assert!(is_waiting_to_restore(&bench.status));

        bench.pods.clear();
        assert_eq!(bench.settle().standing(), (phase, 2, true));
        assert_eq!(bench.story(), ["cordon", "time-slice-2", "uncordon"]);
        assert!(bench.message().matches("is back at").count() <= 1);
    }
}

#[test]
fn a_node_that_leaves_in_mid_switch_hears_the_mig_manager_out_first() {
    for (from, to) in [(sliced(4), MIG), (MIG, sliced(4))] {
        let mut bench = Bench::open_as(a100(), from);
        assert_eq!(bench.ask(to).run().step(), Some(Step::ApplyMig));
        // The record of the switch goes with the `GpuNode`.
        (bench.in_pool, bench.status) = (false, GpuNodeStatus::default());
        bench.actions.clear();
        assert_eq!(bench.run().actions, []);

        assert_eq!(bench.settle().story().last(), Some(&"release"));
        assert_eq!(
            (bench.node.allocatable, bench.node.unschedulable),
            (1, false)
        );
    }
}
