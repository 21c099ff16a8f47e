//! Cuts and meters the GPUs of one node.
//!
//! The operator asks for a cut in the node's `GpuNode`. The agent gets it from NVIDIA's device
//! plugin and MIG manager by setting their node labels, checks the result against the driver, and
//! reports back, together with what each pod does with its seat.
//!
//! ```text
//! cluster (Node, GpuNode, pods) --+--> switch --> labels, cordon --+
//!                                 |                                +--> GpuNode status
//! driver (NVML, /proc) -----------+--> meter ---> metrics ---------+
//! ```
//!
//! `switch` and `meter` decide and do no I/O; `agent` is the loop around them.

mod agent;
mod cgroup;
mod cluster;
mod conditions;
mod config;
pub mod driver;
mod gpus;
pub mod inspect;
mod meter;
pub mod metrics;
mod node;
pub mod nvml;
mod switch;

#[cfg(test)]
mod fixtures;

pub use agent::{Agent, NeedsNewContainer};
pub use config::{Config, Deadlines, IgnoredXids, Timings};
