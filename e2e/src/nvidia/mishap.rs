//! The ways in which a test can make a node misbehave.

/// Something that goes wrong on real nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mishap {
    /// Any change of MIG layout ends in `failed`, with NVIDIA's pods left paused.
    MigFails,
    /// Any change of MIG layout stays `pending` for ever, with NVIDIA's pods left paused.
    MigHangs,
    /// The MIG manager answers `success` and changes nothing.
    MigLies,
    /// MIG mode changes only over a reboot, which the MIG manager sets off, as in many VMs.
    MigNeedsReboot,
    /// The agent may not read a GPU in MIG mode, as when the container toolkit is in `jit-cdi` mode.
    NoMigMonitor,
    /// The MPS daemon exits without restoring the default compute mode.
    MpsLeavesExclusiveMode,
    /// The device plugin keeps its old configuration, while the labels follow the new one.
    PluginIgnoresChanges,
    /// The agent is killed as each of its writes lands, before it hears the reply.
    AgentDiesAtEachWrite,
    /// The agent is killed, and cannot start.
    AgentIsDown,
}
