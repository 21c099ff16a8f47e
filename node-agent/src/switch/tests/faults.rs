use schoolbell_crds::gpu_node::Phase;

use super::bench::{Bench, MIG, WHOLE, sliced};
use crate::fixtures::{a100, student, t4};

#[test]
fn a_hardware_fault_closes_the_node_until_it_reboots() {
    let mut bench = Bench::open_as(t4(), sliced(2));
    bench.fault = Some("XID 79");
    assert_eq!(bench.run().standing(), (Phase::Open, 0, false));

    // A restarted agent has not seen the XID itself.
    bench.fault = None;
    assert_eq!(
        bench.ask(sliced(2)).run().standing(),
        (Phase::Failed, 0, false)
    );
    assert_eq!(bench.status.fault.as_deref(), Some("XID 79"));

    bench.node.boot_id = Some("second".into());
    assert_eq!(bench.run().standing(), (Phase::Open, 2, true));
    assert_eq!(bench.status.fault, None);
}

#[test]
fn an_overlooked_xid_costs_only_the_seat_that_the_plugin_withdraws() {
    let mut bench = Bench::open_as(a100(), MIG);
    bench.plugin_withdraws_a_seat().run();
    assert_eq!(bench.standing(), (Phase::Open, 6, true));
    assert!(bench.message().contains("6 of 7"), "{}", bench.message());

    // A restarted agent has not seen the XID itself.
    bench.withdrawn = 0;
    assert_eq!(bench.after_minutes(60).standing(), (Phase::Open, 6, true));
    bench.node.allocatable = 7;
    assert_eq!(bench.run().standing(), (Phase::Open, 7, true));
    assert_eq!((bench.message(), bench.story()), ("", vec![]));
}

#[test]
fn a_seat_that_goes_with_no_xid_seen_closes_the_node() {
    let mut bench = Bench::open_as(a100(), MIG);
    bench.plugin_withdraws_a_seat().withdrawn = 0;
    assert_eq!(bench.run().standing(), (Phase::Switching, 0, true));
}

#[test]
fn a_node_whose_only_gpu_was_withdrawn_gets_it_back() {
    let mut bench = Bench::open_as(t4(), WHOLE);
    bench.plugin_withdraws_a_seat().run().after_minutes(10);
    assert_eq!(bench.settle().standing(), (Phase::Open, 1, true));
    assert_eq!(
        bench.story(),
        ["cordon", "time-slice-2", "whole", "uncordon"]
    );
}

#[test]
fn an_administrator_clears_a_fault_under_a_running_class() {
    let mut bench = Bench::open_as(t4(), sliced(4));
    bench.pods.push(student("ada", 'a'));
    bench.fault = Some("XID 48");
    bench.plugin_withdraws_a_seat().run().withdrawn = 0;
    bench.node.clears_fault = true;
    assert_eq!(bench.run().standing(), (Phase::Open, 3, true));
    assert_eq!(bench.story(), ["cordon", "forget fault", "uncordon"]);

    bench.fault = Some("XID 79");
    assert_eq!(bench.run().standing(), (Phase::Open, 0, false));
}

#[test]
fn clearing_a_fault_restarts_a_plugin_that_offers_nothing_and_takes_up_the_last_request() {
    for (later, seats) in [(None, 1), (Some(sliced(3)), 3)] {
        let mut bench = Bench::open_as(t4(), WHOLE);
        bench.fault = Some("XID 48");
        bench.plugin_withdraws_a_seat().run();
        if let Some(wish) = later {
            bench.ask(wish).run();
        }
        bench.node.clears_fault = true;
        assert_eq!(bench.settle().standing(), (Phase::Open, seats, true));
    }
}
