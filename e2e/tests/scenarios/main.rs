//! Stories told on the local cluster. They are one binary, so that it is linked once and they take
//! turns at the machine.

mod admission;
mod bad_input;
mod budgets;
mod calendars;
mod capacity;
mod classes;
mod dashboard;
mod edits;
mod examples;
mod first_week;
mod harness;
mod jupyterhub;
mod kept;
mod learnt;
mod ledger;
mod monitoring;
mod node_agent;
mod notebooks;
mod outages;
mod owners;
mod pins;
mod plan;
mod release;
mod replicas;
mod seats;
mod services;
mod simulated;
mod timetables;
mod zones;

use anyhow::Result;
use schoolbell_e2e::{Cluster, Options, checks};

/// Runs a story on a new cluster. If it fails, the cluster's logs are kept.
async fn tell(options: Options, story: impl AsyncFnOnce(&Cluster) -> Result<()>) {
    let cluster = Cluster::start(options).await.expect("a cluster");
    if let Err(error) = Box::pin(story(&cluster)).await {
        panic!("{error:#}");
    }
    checks::no_operator_logged_a_fault(&cluster).expect("clean logs");
}
