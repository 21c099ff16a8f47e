//! What Schoolbell is called in the local cluster.

/// The namespace that Schoolbell is installed in.
pub const NAMESPACE: &str = "schoolbell-system";
/// The image that the operator is told is its own.
pub const IMAGE: &str = "registry.example/small/schoolbell:local";
