//! How fast the cloud is, and what it has.

use std::collections::BTreeMap;
use std::time::Duration;

use schoolbell_node_agent::Timings;

use super::Group;
use crate::nvidia::QUICK;

#[derive(Clone, Debug)]
pub struct Options {
    /// From the request for a machine until its node is Ready.
    pub boot: Duration,
    /// For one image to come to one node.
    pub pull: Duration,
    /// For which a node holds only evictable pods before the autoscaler removes it.
    pub unneeded: Duration,
    /// The most machines of a group that the autoscaler can have at once. Unset, there is no limit.
    pub stock: BTreeMap<Group, usize>,
    /// A fixed fleet that is up from the start.
    pub fixed: Vec<(Group, usize)>,
    /// Those of each node's agent.
    pub agent: Timings,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            boot: Duration::from_secs(3),
            pull: Duration::from_secs(2),
            unneeded: Duration::from_secs(4),
            stock: BTreeMap::new(),
            fixed: Vec::new(),
            agent: QUICK,
        }
    }
}
