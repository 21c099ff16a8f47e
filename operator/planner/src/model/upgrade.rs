//! The node labels by which NVIDIA's upgrade controller and Schoolbell keep out of each other's way.

use super::Labels;

pub const UPGRADE_STATE_LABEL: &str = "nvidia.com/gpu-driver-upgrade-state";
/// While this is `"true"`, NVIDIA begins no upgrade. One that has begun goes on.
pub const SKIP_UPGRADE_LABEL: &str = "nvidia.com/gpu-driver-upgrade.skip";
/// On a node while its [`SKIP_UPGRADE_LABEL`] is Schoolbell's own. No other is ever removed.
pub const UPGRADE_DEFERRED_LABEL: &str = "schoolbell.dev/upgrade-deferred";

/// Where a node stands with NVIDIA's upgrade controller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriverUpgrade {
    None,
    /// It waits its turn, or begins at once if anybody cordons the node.
    Pending,
    UnderWay,
    /// The state stays until the driver is new, even if the node is put back in service.
    Failed,
}

impl DriverUpgrade {
    /// By the value of its [`UPGRADE_STATE_LABEL`].
    pub fn of(state: Option<&str>) -> Self {
        match state {
            None | Some("" | "upgrade-done") => Self::None,
            Some("upgrade-required") => Self::Pending,
            Some("upgrade-failed") => Self::Failed,
            Some(_) => Self::UnderWay,
        }
    }
}

/// Sets or lifts Schoolbell's deferral, leaving alone whatever an administrator has said.
pub fn defer_upgrade(labels: &mut Labels, deferred: bool) {
    if deferred && !labels.contains_key(SKIP_UPGRADE_LABEL) {
        let both = [SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL];
        labels.extend(both.map(|key| (key.into(), "true".into())));
    } else if !deferred && labels.remove(UPGRADE_DEFERRED_LABEL).is_some() {
        labels.retain(|key, value| key != SKIP_UPGRADE_LABEL || value != "true");
    }
}

/// Whether [`defer_upgrade`] would change nothing.
pub(crate) fn is_deferred_as(labels: &Labels, deferred: bool) -> bool {
    if deferred {
        labels.contains_key(SKIP_UPGRADE_LABEL)
    } else {
        !labels.contains_key(UPGRADE_DEFERRED_LABEL)
    }
}
