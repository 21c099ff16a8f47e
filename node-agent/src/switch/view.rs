//! The node as the agent sees it at one moment.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use schoolbell_crds::gpu_node::Switch;

use crate::config::Timings;
use crate::driver::Survey;
use crate::node::{NodeFacts, PodFacts};

/// All that a decision may rest on.
pub struct View<'a> {
    pub now: Timestamp,
    pub timings: &'a Timings,
    pub node: &'a NodeFacts,
    pub pods: &'a [PodFacts],
    /// The GPUs, or why they cannot be read.
    pub survey: Result<&'a Survey, &'a str>,
    /// The GPUs cannot be read because they are in MIG mode.
    pub mig_is_hidden: bool,
    /// A hardware fault seen since the node booted.
    pub fault: Option<&'a str>,
    /// How many seats the device plugin may have withdrawn for XIDs that the agent saw.
    pub withdrawn: u32,
    /// Read only while the step is `Check`.
    pub plugin_configs: Option<&'a PluginConfigs>,
}

/// What the device plugin's ConfigMap offers.
pub struct PluginConfigs {
    pub name: String,
    pub keys: BTreeSet<String>,
}

impl View<'_> {
    pub(super) fn has_lasted(&self, switch: &Switch, time: Duration) -> bool {
        Duration::try_from(self.now.duration_since(switch.since.0)).is_ok_and(|age| age >= time)
    }

    pub(super) fn is_overdue(&self, switch: &Switch) -> bool {
        self.has_lasted(switch, self.timings.deadlines.of(switch.step))
    }
}
