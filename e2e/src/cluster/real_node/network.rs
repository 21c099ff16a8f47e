//! The node's name, and the network that its pods are on.

pub const NODE: &str = "gpu-1";
pub(super) const NODE_ADDRESS: &str = "10.244.0.1";
pub(super) const POD_ADDRESSES: &str = "10.244.0.0/24";
/// That of the Service `kubernetes`.
pub(super) const API_ADDRESS: &str = "10.96.0.1";
pub(super) const BRIDGE: &str = "pods";
pub(super) const CNI_PLUGINS: &str = "/usr/lib/cni";
