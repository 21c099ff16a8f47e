//! What the agent can be told to do to the node.

use super::upgrade::upgrade_under_way;
use super::view::View;

/// One change to the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Cordon,
    Uncordon,
    SelectPluginConfig(String),
    SelectMigLayout(String),
    /// Sets these `gpu.deploy` labels back to true.
    Resume(Vec<String>),
    ResetComputeMode,
    /// Forgets the fault that the agent saw, and removes the annotation that asked for that.
    ForgetFault,
    /// Removes our choice of plugin configuration, and the mark that we made one.
    Release,
}

pub(super) fn cordon(view: &View) -> Option<Action> {
    (!view.node.unschedulable).then_some(Action::Cordon)
}

/// An upgrade that finds the node cordoned counts on that cordon.
pub(super) fn uncordon(view: &View) -> Option<Action> {
    (view.node.cordon_is_ours && upgrade_under_way(view.node).is_none()).then_some(Action::Uncordon)
}
