//! Tidies a node that has left its pool: no cordon of ours, and whole GPUs once it is empty.

use schoolbell_crds::gpu_node::{GpuNodeStatus, Mode, Phase, Request, Step};

use super::action::{Action, uncordon};
use super::{View, advance};

const WHOLE_GPUS: Request = Request {
    number: 1,
    mode: Mode::Exclusive,
    seats_per_gpu: None,
    mig_profile: None,
};

/// Like [`advance`], for a node with no `GpuNode`. There is nowhere to store `progress`, so a
/// restarted agent begins again from the marks on the Node.
pub fn leave(progress: &mut GpuNodeStatus, view: &View) -> Option<Action> {
    let step = progress.switch.as_ref().map(|switch| switch.step);
    let undisturbed = matches!(step, None | Some(Step::Check | Step::Drain));
    if !view.node.switched || (undisturbed && view.occupant().is_some()) {
        *progress = GpuNodeStatus::default();
        return uncordon(view);
    }
    match progress.phase {
        Phase::Open => Some(Action::Release),
        Phase::Failed => uncordon(view),
        Phase::Unmanaged | Phase::Switching => advance(progress, Some(&WHOLE_GPUS), view),
    }
}
