//! Writes into the status that a switch has begun, and what it is doing.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::gpu_node::{Cut, GpuNodeStatus, Phase, Step, Switch};

use super::labels;
use super::view::View;
use crate::node::NodeFacts;

pub(super) fn begin(status: &mut GpuNodeStatus, to: Cut, failure: Option<String>, view: &View) {
    status.phase = Phase::Switching;
    status.seats = 0;
    let step = Step::Check;
    record(
        status,
        Switch {
            to,
            step,
            since: stamp(view.now),
            failure,
            paused: false,
        },
        None,
    );
}

pub(super) fn record(status: &mut GpuNodeStatus, switch: Switch, waiting: Option<&str>) {
    let verb = if switch.failure.is_some() {
        "going back"
    } else {
        "switching"
    };
    let doing = format!("{verb} to {}", labels::describe(&switch.to));
    status.message = Some(waiting.map_or_else(|| doing.clone(), |why| format!("{doing}: {why}")));
    status.switch = Some(switch);
}

pub fn foreign_cordon(node: &NodeFacts) -> Option<String> {
    (node.unschedulable && !node.cordon_is_ours)
        .then(|| "somebody else has cordoned the node, and it is theirs to uncordon".to_owned())
}

/// A time as the API server will give it back, in whole seconds.
pub fn stamp(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or(time))
}
