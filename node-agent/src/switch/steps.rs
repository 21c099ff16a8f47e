//! What each step of a switch does, and what ends it.
//!
//! Every step reads only the node as it is now, so it can be taken again after a crash.

use schoolbell_crds::gpu_node::{Cut, Step, Switch};

use super::labels::{
    self, HALVES, MIG_CONFIG, MIG_EMPTY, MIG_STATE, PLUGIN_CONFIG, UNSHARED, WHOLE,
};
use super::{Action, View};

pub enum Outcome {
    Go(Step),
    Act(Action),
    /// For what it says, until the step's deadline.
    Wait(String),
    Fail(String),
    Verified {
        seats: u32,
    },
}

use Outcome::{Act, Fail, Go, Verified, Wait};

pub fn take(switch: &Switch, view: &View) -> Outcome {
    let to = &switch.to;
    if matches!(switch.step, Step::Check | Step::Drain | Step::Verify)
        && let Ok(seats) = view.seats_as(to)
    {
        return Verified { seats };
    }
    if let (true, Some(_), Err(why)) = (view.mig_is_hidden, &to.mig_profile, view.survey) {
        return Fail(why.to_owned());
    }
    if switch.step != Step::Check && !view.node.unschedulable {
        return Act(Action::Cordon);
    }
    let outcome = match switch.step {
        Step::Check => check(switch, view),
        Step::Drain => drain(to, view),
        Step::Unshare => unshare(switch, view),
        Step::RestartPlugin => restart_plugin(to, view),
        Step::ResetMig => reset_mig(view),
        Step::ApplyMig => apply_mig(to, view),
        // The success was the answer to an earlier request, and ours is only now taken up.
        Step::Configure | Step::Verify
            if view.node.label(MIG_STATE).is_some_and(|it| it != "success") =>
        {
            Go(Step::ApplyMig)
        }
        Step::Configure => configure(to, view),
        Step::Verify => Wait(view.seats_as(to).err().unwrap_or_default()),
    };
    // A pod that names its node gets past a cordon. Its GPU must not change under it.
    match (outcome, view.occupant()) {
        (Act(_), Some(occupant)) => Wait(occupant),
        (outcome, _) => outcome,
    }
}

/// Leaves the node alone for as long as it may come right by itself.
fn check(switch: &Switch, view: &View) -> Outcome {
    let to = &switch.to;
    if let Some(refusal) = view.refusal(to) {
        return Fail(refusal);
    }
    let unsettled = !view.node.ready
        || (view.survey.is_err() && !view.mig_is_hidden)
        || view.is_heading_for(to)
        || view.awaits_mig_manager(to);
    let going_back = switch.failure.is_some();
    if unsettled && !going_back && !view.is_overdue(switch) {
        return Wait(view.seats_as(to).err().unwrap_or_default());
    }
    if let Err(why) = view.survey
        && !view.must_leave_mig(to)
        && !labels::mig_manager_is_busy(view.node)
        && !labels::clients_are_paused(view.node)
    {
        return Fail(why.to_owned());
    }
    // A key that is not there would crash the plugin's sidecar.
    let needed = [labels::plugin_config(to), UNSHARED.to_owned()];
    match view.plugin_configs {
        Some(configs) if let Some(key) = needed.iter().find(|key| !configs.keys.contains(*key)) => {
            Fail(format!(
                "the ConfigMap {} has no key {key}. Set the chart's nvidia.namespace to the device plugin's namespace",
                configs.name
            ))
        }
        _ => Go(Step::Drain),
    }
}

/// Evicts nobody: who must leave is the planner's choice.
fn drain(to: &Cut, view: &View) -> Outcome {
    match view.occupant() {
        Some(occupant) => Wait(occupant),
        None if view.needs_unsharing(to) => Go(Step::Unshare),
        None if view.needs_plugin_restart(to) => Go(Step::RestartPlugin),
        None => Go(after_unsharing(to, view)),
    }
}

fn unshare(switch: &Switch, view: &View) -> Outcome {
    if view.node.label(PLUGIN_CONFIG) != Some(UNSHARED) {
        return Act(Action::SelectPluginConfig(UNSHARED.to_owned()));
    }
    if let Err(disagreement) = view.shares_as(&WHOLE) {
        return Wait(disagreement);
    }
    let daemon_had_time = view.has_lasted(switch, view.timings.mps_exit);
    if view.mps_daemon_is_here() || (view.is_exclusive() && !daemon_had_time) {
        return Wait("NVIDIA's MPS daemon has not let go of the GPUs".to_owned());
    }
    if view.is_exclusive() {
        return Act(Action::ResetComputeMode);
    }
    Go(after_unsharing(&switch.to, view))
}

/// The plugin forgets which devices were unhealthy only when it takes up another configuration.
fn restart_plugin(to: &Cut, view: &View) -> Outcome {
    let detour = labels::plugin_config(&HALVES);
    if view.node.label(PLUGIN_CONFIG) != Some(&detour) {
        return Act(Action::SelectPluginConfig(detour));
    }
    view.shares_as(&HALVES)
        .map_or_else(Wait, |_| Go(after_unsharing(to, view)))
}

fn after_unsharing(to: &Cut, view: &View) -> Step {
    if !view.needs_mig_manager(to) {
        Step::Configure
    } else if view.node.label(MIG_CONFIG) == Some(&labels::mig_config(to)) {
        Step::ResetMig
    } else {
        Step::ApplyMig
    }
}

/// The label already asks for our layout, and the MIG manager never retries. So ask for another.
fn reset_mig(view: &View) -> Outcome {
    match ask_mig_manager(MIG_EMPTY, view) {
        Ok(_) => Go(Step::ApplyMig),
        Err(outcome) => outcome,
    }
}

fn apply_mig(to: &Cut, view: &View) -> Outcome {
    let layout = labels::mig_config(to);
    match ask_mig_manager(&layout, view) {
        Ok(Answer::Success) => Go(Step::Configure),
        Ok(Answer::Failed) => Fail(format!(
            "NVIDIA's MIG manager could not apply {layout}. Its log on this node says why"
        )),
        Err(outcome) => outcome,
    }
}

enum Answer {
    Success,
    Failed,
}

/// The patch that asks also removes the last answer, so any answer seen after it is to us.
fn ask_mig_manager(layout: &str, view: &View) -> Result<Answer, Outcome> {
    if view.node.label(MIG_CONFIG) != Some(layout) {
        return Err(Act(Action::SelectMigLayout(layout.to_owned())));
    }
    match view.node.label(MIG_STATE) {
        Some("success") => Ok(Answer::Success),
        Some("failed") => Ok(Answer::Failed),
        Some(_) => Err(Wait(view.quote(MIG_STATE))),
        None => Err(Wait("NVIDIA's MIG manager has not answered".to_owned())),
    }
}

fn configure(to: &Cut, view: &View) -> Outcome {
    let config = labels::plugin_config(to);
    let paused = labels::paused_for_mig(view.node);
    if view.node.label(PLUGIN_CONFIG) != Some(&config) {
        Act(Action::SelectPluginConfig(config))
    } else if !paused.is_empty() {
        Act(Action::Resume(paused))
    } else {
        Go(Step::Verify)
    }
}
