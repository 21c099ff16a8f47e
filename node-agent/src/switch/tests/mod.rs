mod bench;
mod faults;
mod mig;
mod mishaps;
mod upgrades;

use schoolbell_crds::gpu_node::{Mode, Phase, Step};

use crate::fixtures::{a100, process, student, t4};
use bench::{Bench, MIG, WHOLE, mps, sliced};

impl Bench {
    /// The phase, the seats, and whether pods can be scheduled.
    fn standing(&self) -> (Phase, u32, bool) {
        (
            self.status.phase,
            self.status.seats,
            !self.node.unschedulable,
        )
    }
}

#[test]
fn every_change_sets_the_labels_in_order_behind_a_cordon() {
    let changes: [(_, _, u32, &[&str]); 14] = [
        (WHOLE, sliced(2), 2, &["time-slice-2"]),
        (WHOLE, mps(4), 4, &["mps-4"]),
        (WHOLE, MIG, 7, &["whole", "all-1g.10gb"]),
        (sliced(2), WHOLE, 1, &["whole"]),
        (sliced(2), mps(4), 4, &["mps-4"]),
        (sliced(2), MIG, 7, &["all-1g.10gb", "whole"]),
        (mps(4), WHOLE, 1, &["whole"]),
        (mps(4), sliced(2), 2, &["whole", "time-slice-2"]),
        (mps(4), MIG, 7, &["whole", "all-1g.10gb"]),
        (MIG, WHOLE, 1, &["all-disabled"]),
        (MIG, sliced(2), 2, &["all-disabled", "time-slice-2"]),
        (MIG, mps(4), 4, &["all-disabled", "mps-4"]),
        (mps(4), mps(8), 8, &["whole", "mps-8"]),
        (sliced(2), sliced(3), 3, &["time-slice-3"]),
    ];
    for (from, to, seats, labels) in changes {
        let mut bench = Bench::open_as(a100(), from);
        bench.ask(to).settle();
        assert_eq!(
            bench.story(),
            [&["cordon"], labels, &["uncordon"]].concat(),
            "{from:?} to {to:?}"
        );
        assert_eq!(
            bench.standing(),
            (Phase::Open, seats, true),
            "{from:?} to {to:?}"
        );
        assert_eq!(bench.status.observed_request, Some(2));
    }
}

#[test]
fn a_request_that_is_already_met_opens_without_a_cordon() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    bench.pods.push(student("ada", 'a'));
    bench.ask(sliced(2)).run();
    assert_eq!(bench.standing(), (Phase::Open, 2, true));
    assert_eq!(bench.status.observed_request, Some(2));
    assert_eq!(bench.actions, []);
}

#[test]
fn a_booting_node_is_waited_for_and_not_cordoned() {
    let mut bench = Bench::new(t4());
    bench.node.labels.clear();
    (bench.node.allocatable, bench.no_driver) = (0, true);
    bench.ask(WHOLE).after_minutes(0).after_minutes(4);
    bench.no_driver = false;
    assert_eq!(
        bench.after_minutes(1).standing(),
        (Phase::Switching, 0, true)
    );
    assert_eq!(bench.settle().standing(), (Phase::Open, 1, true));
    assert_eq!(bench.actions, []);
}

#[test]
fn one_seat_a_gpu_is_a_whole_gpu() {
    let bench = Bench::open_as(t4(), sliced(1));
    assert_eq!(bench.standing(), (Phase::Open, 1, true));
    assert_eq!(bench.label("device-plugin.config"), None);
}

#[test]
fn a_node_without_a_request_is_described_and_left_alone() {
    let mut bench = Bench::new(t4());
    bench
        .set("device-plugin.config", "schoolbell-time-slice-3")
        .settle();
    assert_eq!(bench.standing(), (Phase::Unmanaged, 3, true));
    assert_eq!(bench.status.cut.as_ref().unwrap().mode, Mode::TimeSlice);
    assert_eq!(bench.actions, []);
}

#[test]
fn a_node_that_gke_shares_is_described_by_gkes_labels_if_the_kubelet_agrees() {
    let mut bench = Bench::new(t4());
    bench.node.labels = [
        ("gpu-sharing-strategy", "mps"),
        ("max-shared-clients-per-gpu", "3"),
    ]
    .map(|(key, value)| (format!("cloud.google.com/gke-{key}"), value.into()))
    .into();
    assert_eq!(bench.run().status.cut, None);
    bench.node.allocatable = 3;
    let cut = bench.run().status.cut.clone().unwrap();
    assert_eq!((cut.mode, cut.seats_per_gpu), (Mode::Mps, Some(3)));
    assert_eq!(
        (bench.standing(), bench.actions),
        ((Phase::Unmanaged, 3, true), vec![])
    );
}

#[test]
fn nothing_changes_until_pods_and_then_their_processes_are_gone() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    let ada = student("ada", 'a');
    bench.survey.processes.push(process(41, &ada, 900));
    bench.pods.push(ada);
    bench.ask(WHOLE).settle();
    assert_eq!(
        bench.message(),
        "switching to whole GPUs: pod vision/ada still has a GPU"
    );
    bench.pods.clear();
    assert_eq!(
        bench.settle().message(),
        "switching to whole GPUs: process 41 still uses GPU 0"
    );
    assert_eq!(bench.story(), ["cordon"]);
    bench.survey.processes.clear();
    assert_eq!(bench.settle().standing(), (Phase::Open, 1, true));
}

#[test]
fn a_pod_that_gets_past_the_cordon_holds_the_switch_up() {
    let mut bench = Bench::open_as(a100(), mps(4));
    bench.ask(MIG).run().plugin_follows();
    bench.pods.push(student("ada", 'a'));
    assert_eq!(bench.settle().story(), ["cordon", "whole"]);
}

#[test]
fn an_old_request_that_arrives_late_is_ignored() {
    let mut bench = Bench::new(t4());
    bench.ask_as(7, sliced(4)).run();
    bench.ask_as(6, mps(2)).settle();
    assert_eq!(bench.story(), ["cordon", "time-slice-4", "uncordon"]);
    assert_eq!(bench.standing(), (Phase::Open, 4, true));
    assert_eq!(bench.status.observed_request, Some(7));
}

#[test]
fn a_new_request_waits_for_the_mig_manager_to_answer_the_last() {
    let mut bench = Bench::open_as(a100(), WHOLE);
    bench.ask(MIG).run().ask(sliced(2)).run();
    assert_eq!(
        (bench.step(), bench.status.observed_request),
        (Some(Step::ApplyMig), Some(2))
    );
    assert_eq!(
        bench.settle().story(),
        [
            "cordon",
            "whole",
            "all-1g.10gb",
            "all-disabled",
            "time-slice-2",
            "uncordon"
        ]
    );
    assert_eq!(bench.standing(), (Phase::Open, 2, true));
}

#[test]
fn an_administrators_cordon_outlasts_the_switch() {
    let mut bench = Bench::new(t4());
    bench.node.unschedulable = true;
    bench.ask(sliced(2)).settle();
    assert_eq!(bench.story(), ["time-slice-2"]);
    assert_eq!(bench.standing(), (Phase::Open, 2, false));
    assert!(bench.message().contains("somebody else has cordoned"));
}

#[test]
fn a_cordon_lifted_in_mid_switch_is_put_back() {
    let mut bench = Bench::new(t4());
    bench.ask(sliced(2)).run().node.unschedulable = false;
    assert_eq!(bench.run().standing(), (Phase::Switching, 0, false));
}

#[test]
fn a_node_that_leaves_its_pool_is_uncordoned_at_once_and_made_whole_when_empty() {
    let mut bench = Bench::open_as(a100(), MIG);
    bench.pods.push(student("ada", 'a'));
    bench.ask(sliced(2)).run();
    (bench.in_pool, bench.status) = (false, <_>::default());
    assert_eq!(bench.settle().story(), ["cordon", "uncordon"]);

    bench.pods.clear();
    assert_eq!(
        bench.settle().story()[2..],
        ["cordon", "all-disabled", "uncordon", "release"]
    );
    assert_eq!(
        (bench.node.allocatable, bench.label("device-plugin.config")),
        (1, None)
    );
}

#[test]
fn a_node_that_was_never_ours_keeps_its_sharing() {
    let mut bench = Bench::new(t4());
    bench.in_pool = false;
    bench
        .set("device-plugin.config", "schoolbell-time-slice-2")
        .settle();
    assert_eq!(bench.actions, []);
}
