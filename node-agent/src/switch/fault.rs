//! Closes a node with a hardware fault, and opens it again at an administrator's word.

use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase, Request, Step};

use super::action::{Action, cordon, uncordon};
use super::status::begin;
use super::view::View;

pub(super) fn close(
    status: &mut GpuNodeStatus,
    request: Option<&Request>,
    view: &View,
) -> Option<Action> {
    status.seats = 0;
    let number = request.map(|request| request.number);
    if status.switch.take().is_some() || number > status.observed_request {
        status.observed_request = status.observed_request.max(number);
        status.phase = Phase::Failed;
        status.message = Some("the switch was given up because of a hardware fault".to_owned());
    }
    // Without a request the node is not ours to change.
    if request.is_some() {
        cordon(view)
    } else {
        uncordon(view)
    }
}

/// The device plugin does not give back what it withdrew for the fault. A node that it has left
/// some seats opens with those, and any other has the plugin restarted, with no wait for it.
pub(super) fn clear(status: &mut GpuNodeStatus, view: &View) -> Action {
    if status.fault.take().is_some() {
        match (status.phase, status.cut.clone()) {
            (Phase::Open, _) if view.node.allocatable > 0 => status.seats = view.node.allocatable,
            (Phase::Open | Phase::Failed, Some(cut)) => {
                begin(status, cut, None, view);
                if let Some(switch) = &mut status.switch {
                    switch.step = Step::Drain;
                }
            }
            _ => {}
        }
    }
    Action::ForgetFault
}
