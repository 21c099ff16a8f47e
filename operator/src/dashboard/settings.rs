//! The dashboard's flags.

use std::net::SocketAddr;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Dashboard")]
#[group(id = "dashboard")]
pub struct Settings {
    /// Where to serve the dashboard, which has no login [default: nowhere]
    #[arg(
        long = "dashboard-address",
        env = "SCHOOLBELL_DASHBOARD_ADDRESS",
        value_name = "ADDRESS"
    )]
    pub listen: Option<SocketAddr>,

    /// The host names under which it may be asked for, beside localhost and IP addresses
    #[arg(
        long = "dashboard-hosts",
        env = "SCHOOLBELL_DASHBOARD_HOSTS",
        value_name = "NAMES",
        value_delimiter = ','
    )]
    pub(super) hosts: Vec<String>,

    /// Show the names of users and their pods
    #[arg(long = "dashboard-names", env = "SCHOOLBELL_DASHBOARD_NAMES")]
    pub(super) show_names: bool,

    /// The sign or code of the currency that prices are in
    #[arg(long, env = "SCHOOLBELL_CURRENCY", default_value = "")]
    pub(super) currency: String,
}
