//! The ways in which one cluster differs from another.

use super::proxy::Rule;
use crate::cloud;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub cloud: cloud::Options,
    /// Runs an optimised operator and kubectl plugin.
    pub release: bool,
    /// How many replicas of the operator run beside the first.
    pub standbys: usize,
    /// The operator makes the webhook's certificates, as in a default install.
    pub own_certificates: bool,
    pub operator_args: Vec<String>,
    pub operator_env: Vec<(String, String)>,
    /// CRDs that are applied before the chart is installed.
    pub installed: Vec<String>,
    /// Each is given to Helm's `--set`.
    pub helm_values: Vec<String>,
    /// Puts a proxy between each replica and the API server.
    pub proxy: Option<Rule>,
    /// Its story sets no deadlines, so it need not wait for a core of its own.
    pub patient: bool,
}
