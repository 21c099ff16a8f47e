//! Keeps NVIDIA from upgrading the driver of a node that is in use.

use crate::{
    Action, DriverUpgrade, Node, Plan, UPGRADE_STATE_LABEL, Why, inventory::Standing,
    model::is_deferred_as, timeline::Machine,
};

/// Returns whether the node may be asked to switch in this pass.
pub(super) fn defer_upgrade(
    machine: &Machine<'_>,
    node: &Node,
    switch_is_due: bool,
    plan: &mut Plan,
) -> bool {
    // A switch cordons the node, and NVIDIA takes a cordon as leave to upgrade out of turn.
    let state = node.label(UPGRADE_STATE_LABEL);
    let switch_would_start_it = DriverUpgrade::of(state) == DriverUpgrade::Pending
        && (switch_is_due || matches!(machine.info.standing, Standing::Becoming(_)));
    // An upgrade ends a Job whatever its contract, and on a notebook fails with the node cordoned.
    // Work comes and goes all day, so the writes are spared where no controller would read them.
    let has_work = machine.is_live() && state.is_some();
    let is_booked = machine.live().any(|it| it.class.is_some());

    let deferred = is_booked || has_work || switch_would_start_it;
    if is_deferred_as(&node.labels, deferred) {
        return true;
    }
    let node = node.name.clone();
    plan.push(Action::DeferUpgrade { node, deferred }, Why::Bookkeeping);
    !switch_would_start_it
}
