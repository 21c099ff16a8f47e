//! Decides how to bring a node to the requested cut. Pure: the time is an argument.
//!
//! ```text
//! Check -> Drain -> Unshare or RestartPlugin -> ResetMig -> ApplyMig -> Configure -> Verify -> Open
//!            \---------------- cordoned; a step that is not needed is passed over -------/
//! ```
//!
//! A step is recorded in the status before anything is done for it, so the status and the Node
//! are all that a restarted agent needs. A step that fails or runs out of time starts the same
//! walk towards the last good cut, or else towards MIG off; if that fails too, the node stays closed.

mod action;
mod evidence;
mod fault;
pub mod labels;
mod leave;
mod status;
mod steps;
#[cfg(test)]
mod tests;
mod upgrade;
mod view;

use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase, Request, Step, Switch};

use crate::node::NodeFacts;
pub use action::Action;
use action::{cordon, uncordon};
pub use leave::leave;
use status::{begin, record};
pub use status::{foreign_cordon, stamp};
use steps::Outcome;
pub use upgrade::upgrade_under_way;
pub use view::{PluginConfigs, View};

const BACK_AT: &str = ". The node is back at ";

/// Whether the agent must keep NVML closed, being itself a client of the GPUs.
pub fn must_let_go(status: &GpuNodeStatus, node: &NodeFacts) -> bool {
    is_with_mig_manager(status)
        || labels::mig_manager_is_busy(node)
        || labels::clients_are_paused(node)
}

fn is_with_mig_manager(status: &GpuNodeStatus) -> bool {
    (status.switch.as_ref()).is_some_and(|s| matches!(s.step, Step::ResetMig | Step::ApplyMig))
}

/// Moves `status` on by at most one step, and says what to do once it has been stored.
pub fn advance(
    status: &mut GpuNodeStatus,
    request: Option<&Request>,
    view: &View,
) -> Option<Action> {
    if view.node.boot_id.is_some() && view.node.boot_id != status.boot_id {
        let first_look =
            std::mem::replace(&mut status.boot_id, view.node.boot_id.clone()).is_none();
        if !first_look {
            recheck_after_reboot(status, view);
            return None;
        }
    }
    if view.node.clears_fault {
        return Some(fault::clear(status, view));
    }
    if status.fault.is_none() {
        status.fault = view.fault.map(str::to_owned);
    }
    if status.fault.is_some() {
        return fault::close(status, request, view);
    }
    if let Some(why) = upgrade_under_way(view.node) {
        if request.is_none() && status.switch.is_none() {
            return observe(status, view);
        }
        upgrade::pause(status, &why, view);
        return None;
    }
    if let Some(switch) = status.switch.as_mut().filter(|switch| switch.paused) {
        start_over(switch, view);
        return None;
    }
    // With a layout in flight, the MIG manager's answer to it would pass for one to the next.
    if let Some(request) = request
        && is_new(request, status)
        && !is_with_mig_manager(status)
    {
        status.observed_request = Some(request.number);
        begin(status, labels::requested(request), None, view);
        return None;
    }
    match (status.switch.clone(), request) {
        (Some(switch), _) => carry_on(status, switch, view),
        (None, None) => observe(status, view),
        (None, Some(_)) if status.phase == Phase::Open => stay_open(status, view),
        (None, Some(request)) => stay_failed(status, request, view),
    }
}

fn is_new(request: &Request, status: &GpuNodeStatus) -> bool {
    let taken = match &status.switch {
        Some(switch) => switch.failure.is_none().then_some(&switch.to),
        None => status.cut.as_ref().filter(|_| status.phase == Phase::Open),
    };
    let edited = taken.is_some_and(|cut| *cut != labels::requested(request));
    let number = Some(request.number);
    number > status.observed_request || (number == status.observed_request && edited)
}

fn recheck_after_reboot(status: &mut GpuNodeStatus, view: &View) {
    status.fault = None;
    match (&mut status.switch, status.cut.clone()) {
        (Some(switch), _) => start_over(switch, view),
        (None, Some(cut)) if status.phase == Phase::Open => begin(status, cut, None, view),
        (None, _) => {}
    }
}

/// The MIG manager answers again when it starts; all else may have been undone.
fn start_over(switch: &mut Switch, view: &View) {
    (switch.since, switch.paused) = (stamp(view.now), false);
    if !matches!(switch.step, Step::ResetMig | Step::ApplyMig) {
        switch.step = Step::Check;
    }
}

fn carry_on(status: &mut GpuNodeStatus, switch: Switch, view: &View) -> Option<Action> {
    if switch.failure.is_none() && matches!(switch.step, Step::Check | Step::Drain) {
        learn_first_cut(status, view);
    }
    // With no other cut to go back to, giving up on the pods would leave the node closed for good.
    let patient = is_waiting_to_restore(status);
    let step = switch.step;
    match steps::take(&switch, view) {
        Outcome::Verified { .. } if view.node.cordon_is_ours => return Some(Action::Uncordon),
        Outcome::Verified { seats } => finish(status, switch, seats, view),
        Outcome::Go(step) => record(
            status,
            Switch {
                step,
                since: stamp(view.now),
                ..switch
            },
            None,
        ),
        Outcome::Fail(why) => fail(status, &switch, &why, view),
        Outcome::Wait(why) if !patient && view.is_overdue(&switch) => {
            fail(
                status,
                &switch,
                &format!("step {step:?} ran out of time, as {why}"),
                view,
            );
        }
        Outcome::Act(action) if !patient && view.is_overdue(&switch) => {
            let why =
                format!("step {step:?} ran out of time at {action:?}. The agent's log says why");
            fail(status, &switch, &why, view);
        }
        Outcome::Wait(why) => record(status, switch, Some(&why)),
        Outcome::Act(action) => return Some(action),
    }
    None
}

/// Once a cut is known, only a switch changes it. Any other that the node shows is a hand edit.
fn learn_first_cut(status: &mut GpuNodeStatus, view: &View) {
    status.cut = status.cut.take().or_else(|| view.agreed_cut());
}

/// Whether the node has lost its last verified cut, and must empty to get it back.
pub fn is_waiting_to_restore(status: &GpuNodeStatus) -> bool {
    (status.switch.as_ref())
        .is_some_and(|switch| switch.step == Step::Drain && status.cut.as_ref() == Some(&switch.to))
}

fn finish(status: &mut GpuNodeStatus, switch: Switch, seats: u32, view: &View) {
    (status.phase, status.message) = match switch.failure {
        None => (Phase::Open, foreign_cordon(view.node)),
        Some(failure) => {
            let back = labels::describe(&switch.to);
            (Phase::Failed, Some(format!("{failure}{BACK_AT}{back}")))
        }
    };
    status.seats = seats;
    status.cut = Some(switch.to);
    status.switch = None;
}

fn fail(status: &mut GpuNodeStatus, switch: &Switch, why: &str, view: &View) {
    let target = labels::describe(&switch.to);
    let failure = match &switch.failure {
        None => format!("could not switch to {target}: {why}"),
        Some(first) => format!("{first}. Nor could it go back to {target}: {why}"),
    };
    let last_good =
        (status.cut.clone()).filter(|cut| switch.failure.is_none() && *cut != switch.to);
    // Whole GPUs need neither the MIG manager's slices nor the right to read them.
    let is_touched = view.mig_is_hidden || !matches!(switch.step, Step::Check | Step::Drain);
    let mig_off = (switch.to.mig_profile.is_some() && is_touched).then_some(labels::WHOLE);
    if let Some(cut) = last_good.or(mig_off) {
        begin(status, cut, Some(failure), view);
    } else {
        status.phase = Phase::Failed;
        status.message = Some(failure);
        status.switch = None;
    }
}

fn observe(status: &mut GpuNodeStatus, view: &View) -> Option<Action> {
    status.phase = Phase::Unmanaged;
    status.observed_request = None;
    status.message = None;
    status.cut = view.agreed_cut().or_else(|| view.cloud_cut());
    status.seats = view.node.allocatable;
    uncordon(view)
}

fn stay_open(status: &mut GpuNodeStatus, view: &View) -> Option<Action> {
    let cut = status.cut.clone()?;
    let (offered, Ok(all)) = (view.node.allocatable, view.seats_once_offered(&cut)) else {
        begin(status, cut, None, view);
        return None;
    };
    // A shortfall that was accepted once stays so, as a restarted agent has not seen its XIDs.
    let least = all.saturating_sub(view.withdrawn).min(status.seats).max(1);
    if !(least..=all).contains(&offered) {
        begin(status, cut, None, view);
        return None;
    }
    status.seats = offered;
    status.message = foreign_cordon(view.node).or_else(|| {
        (offered < all).then(|| format!(
            "NVIDIA's device plugin offers only {offered} of {all} seats after an XID. The next switch brings the rest back, as does a restart of its pod"
        ))
    });
    uncordon(view)
}

/// A failed node is closed exactly as long as it does not have its last verified cut.
fn stay_failed(status: &mut GpuNodeStatus, request: &Request, view: &View) -> Option<Action> {
    let wanted = labels::requested(request);
    if Some(request.number) == status.observed_request && view.seats_as(&wanted).is_ok() {
        begin(status, wanted, None, view);
        return None;
    }
    learn_first_cut(status, view);
    let seats = status.cut.as_ref().and_then(|cut| view.seats_as(cut).ok());
    let was_open = status.seats > 0;
    if let Some(cut) = status.cut.clone().filter(|_| was_open && seats.is_none()) {
        let message = status.message.take().unwrap_or_default();
        let failure = message.split(BACK_AT).next().map(str::to_owned);
        begin(status, cut, failure, view);
        return None;
    }
    status.seats = seats.unwrap_or(0);
    if seats.is_some() {
        uncordon(view)
    } else {
        cordon(view)
    }
}
