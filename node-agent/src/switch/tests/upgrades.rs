use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase, Step};

use super::bench::{Bench, MIG, WHOLE, sliced};
use crate::fixtures::{a100, student, t4};
use crate::switch::must_let_go;

const STATE: &str = "gpu-driver-upgrade-state";

impl Bench {
    /// NVIDIA cordons the node and takes its driver away.
    fn upgrade_begins(&mut self) -> &mut Self {
        (self.node.unschedulable, self.node.allocatable) = (true, 0);
        self.no_driver = true;
        self.set(STATE, "pod-restart-required")
    }

    fn upgrade_ends(&mut self) -> &mut Self {
        (self.node.unschedulable, self.no_driver) = (false, false);
        self.set(STATE, "upgrade-done")
    }
}

#[test]
fn the_agent_lets_go_for_any_component_that_is_paused_for_an_upgrade() {
    for (component, value, lets_go) in [
        ("client", "paused-for-driver-upgrade", true),
        ("device-plugin", "paused-for-driver-upgrade", true),
        ("operator-validator", "on_paused-for-driver-upgrade", true),
        ("device-plugin", "true", false),
    ] {
        let mut bench = Bench::open_as(t4(), WHOLE);
        bench.set(&format!("gpu.deploy.{component}"), value);
        assert_eq!(
            must_let_go(&bench.status, &bench.node),
            lets_go,
            "{component}"
        );
    }
}

#[test]
fn a_slow_upgrade_fails_nothing_and_the_plugin_has_its_time_afterwards() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    bench.upgrade_begins().run().after_minutes(60);
    assert_eq!(bench.standing(), (Phase::Switching, 0, false));
    assert!(
        bench.message().contains("pod-restart-required"),
        "{}",
        bench.message()
    );
    bench.upgrade_ends().run().after_minutes(9);
    assert_eq!(bench.settle().standing(), (Phase::Open, 2, true));
    assert_eq!(bench.actions, []);
}

#[test]
fn no_switch_begins_during_an_upgrade() {
    for (label, during, after) in [
        (STATE, "cordon-required", "upgrade-done"),
        (STATE, "validation-required", "upgrade-done"),
        (
            "gpu.deploy.device-plugin",
            "paused-for-driver-upgrade",
            "true",
        ),
    ] {
        let mut bench = Bench::open_as(t4(), sliced(2));
        bench.set(label, during).ask(WHOLE).run().after_minutes(60);
        assert_eq!(bench.actions, [], "{during}");
        assert_eq!(
            bench.set(label, after).settle().standing(),
            (Phase::Open, 1, true)
        );
    }
}

#[test]
fn an_upgrade_that_waits_its_turn_or_was_given_up_holds_no_switch_back() {
    for state in ["upgrade-required", "upgrade-failed"] {
        let mut bench = Bench::open_as(t4(), sliced(2));
        bench.set(STATE, state).ask(WHOLE).settle();
        assert_eq!(bench.standing(), (Phase::Open, 1, true), "{state}");
    }
}

#[test]
fn an_upgrade_that_catches_a_switch_keeps_the_cordon_and_the_switch_goes_on_after_it() {
    let mut bench = Bench::open_as(a100(), sliced(2));
    assert_eq!(bench.ask(MIG).run().step(), Some(Step::ApplyMig));
    bench.upgrade_begins().run().after_minutes(60);
    assert_eq!(bench.story(), ["cordon", "all-1g.10gb"]);
    assert_eq!(
        bench.upgrade_ends().settle().standing(),
        (Phase::Open, 7, true)
    );
}

#[test]
fn a_node_that_leaves_its_pool_is_not_uncordoned_under_an_upgrade() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    bench.pods.push(student("ada", 'a'));
    bench.ask(WHOLE).run().upgrade_begins();
    (bench.in_pool, bench.status) = (false, GpuNodeStatus::default());
    assert_eq!(bench.run().story(), ["cordon"]);
}
