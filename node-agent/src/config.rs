//! What an agent is told when it starts.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schoolbell_crds::gpu_node::Step;

/// The node that an agent tends, and its pace.
#[derive(Clone, Debug)]
pub struct Config {
    pub node: String,
    /// Where the ConfigMap of NVIDIA's device plugin is: the plugin's own namespace.
    pub plugin_namespace: String,
    /// The name of that ConfigMap.
    pub plugin_config_map: String,
    pub ignored_xids: IgnoredXids,
    pub timings: Timings,
}

/// The XIDs that are counted, and are no hardware fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredXids(BTreeSet<u64>);

impl IgnoredXids {
    pub fn contains(&self, code: u64) -> bool {
        self.0.contains(&code)
    }
}

/// Those after which only the program need be restarted.
impl Default for IgnoredXids {
    fn default() -> Self {
        Self([13, 31, 43, 45, 68, 94].into())
    }
}

impl FromStr for IgnoredXids {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let codes = list.split(',').map(str::trim).filter(|it| !it.is_empty());
        let number = |code: &str| {
            (code.parse()).map_err(|_| format!("{code} is not an XID; list numbers, as in 13,31"))
        };
        codes.map(number).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for IgnoredXids {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let codes: Vec<_> = self.0.iter().map(u64::to_string).collect();
        f.write_str(&codes.join(","))
    }
}

/// The agent's pace. The defaults suit real hardware.
#[derive(Clone, Debug)]
pub struct Timings {
    /// How often the driver is read during a switch. It has no watch, unlike the cluster.
    pub poll: Duration,
    /// How often pods are metered.
    pub sample: Duration,
    /// The least time between two routine reports of use.
    pub report: Duration,
    /// How long a pod must be idle before that is reported. Notebooks pause all the time.
    pub long_idle: Duration,
    /// How long a departed pod's figures stay in the report, for the operator to collect.
    pub keep_departed: Duration,
    /// How long MPS's daemon has to restore the compute mode before the agent does it.
    pub mps_exit: Duration,
    /// How long NVML may fail to start before the agent asks for a new container.
    pub no_library: Duration,
    pub deadlines: Deadlines,
}

/// How long each step of a switch may take.
#[derive(Clone, Debug)]
pub struct Deadlines {
    pub check: Duration,
    pub drain: Duration,
    pub unshare: Duration,
    pub mig: Duration,
    pub verify: Duration,
}

impl Deadlines {
    pub(crate) fn of(&self, step: Step) -> Duration {
        match step {
            Step::Check => self.check,
            Step::Drain => self.drain,
            Step::Unshare | Step::RestartPlugin => self.unshare,
            Step::ResetMig | Step::ApplyMig => self.mig,
            Step::Configure | Step::Verify => self.verify,
        }
    }
}

impl Default for Timings {
    fn default() -> Self {
        Self {
            poll: Duration::from_secs(2),
            sample: Duration::from_secs(5),
            report: Duration::from_mins(1),
            long_idle: Duration::from_mins(1),
            keep_departed: Duration::from_mins(2),
            mps_exit: Duration::from_secs(90),
            no_library: Duration::from_mins(2),
            deadlines: Deadlines {
                // A new node may still be building its driver.
                check: Duration::from_mins(10),
                drain: Duration::from_mins(5),
                unshare: Duration::from_mins(5),
                // The MIG manager may wait five minutes for a client, and then reboot the node.
                mig: Duration::from_mins(15),
                verify: Duration::from_mins(5),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contained_ecc_error_is_overlooked_and_a_context_switch_timeout_is_not() {
        let ignored = IgnoredXids::default();
        assert_eq!((ignored.contains(94), ignored.contains(109)), (true, false));
    }

    #[test]
    fn the_list_of_xids_may_be_loosely_written_or_empty() {
        let read = |list: &str| list.parse::<IgnoredXids>().map(|it| it.to_string());
        assert_eq!(read("94, 13,").as_deref(), Ok("13,94"));
        assert_eq!(read("").as_deref(), Ok(""));
        assert!(
            read("13;31")
                .unwrap_err()
                .starts_with("13;31 is not an XID")
        );
    }
}
