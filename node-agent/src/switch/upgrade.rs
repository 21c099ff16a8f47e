//! Stands aside while NVIDIA's software changes the driver, and verifies the node afterwards.

use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase};
use schoolbell_crds::names::{DriverUpgrade, UPGRADE_STATE_LABEL};

use super::status::{begin, foreign_cordon, record};
use super::{View, labels};
use crate::node::NodeFacts;

/// What shows that the driver is being changed, if anything does.
pub fn upgrade_under_way(node: &NodeFacts) -> Option<String> {
    let has_the_node = match DriverUpgrade::of(node.label(UPGRADE_STATE_LABEL)) {
        DriverUpgrade::UnderWay => true,
        DriverUpgrade::Failed => foreign_cordon(node).is_some(),
        DriverUpgrade::None | DriverUpgrade::Pending => false,
    };
    // With NVIDIA's upgrade controller off, or at boot, the driver manager works alone.
    let label = has_the_node
        .then_some(UPGRADE_STATE_LABEL)
        .or_else(|| labels::paused_for_upgrade(node))?;
    let value = node.label(label)?;
    Some(format!(
        "NVIDIA is upgrading the driver ({label} is {value})"
    ))
}

/// Closes an open node, and stops the clock of a switch.
pub(super) fn pause(status: &mut GpuNodeStatus, why: &str, view: &View) {
    if let (Phase::Open, Some(cut)) = (status.phase, status.cut.clone()) {
        begin(status, cut, None, view);
    }
    if let Some(mut switch) = status.switch.take() {
        switch.paused = true;
        record(status, switch, Some(why));
    }
}
