//! `runs.csv` and `nodes.csv`.

use std::path::Path;

use miette::IntoDiagnostic;
use schoolbell_crds::convert::as_number;
use schoolbell_simulator::{Log, NodeLife, Run, Seconds};

use crate::output::{self, Table};

pub fn write(folder: &Path, log: &Log) -> miette::Result<()> {
    let runs = [
        "job", "budget", "tier", "gpus", "arrival", "start", "end", "outcome",
    ];
    let nodes = ["node", "group", "requested", "ready", "released"];
    let tables = [
        ("runs.csv", Table::new(runs, log.runs.iter().map(run_row))),
        (
            "nodes.csv",
            Table::new(nodes, log.nodes.iter().map(node_row)),
        ),
    ];
    for (name, table) in tables {
        output::save(&folder.join(name), &table.csv().into_diagnostic()?)?;
    }
    Ok(())
}

fn time(seconds: Option<Seconds>) -> String {
    seconds.map(|it| it.to_string()).unwrap_or_default()
}

fn run_row(run: &Run) -> [String; 8] {
    [
        run.job.clone(),
        run.budget.clone(),
        run.role.tier().to_owned(),
        as_number(run.gpus).to_string(),
        run.arrival.to_string(),
        time(run.ran.as_ref().map(|ran| ran.start)),
        time(run.ran.as_ref().map(|ran| ran.end)),
        run.outcome.name().to_owned(),
    ]
}

fn node_row(node: &NodeLife) -> [String; 5] {
    [
        node.name.to_string(),
        node.group.to_string(),
        node.requested.to_string(),
        time(node.ready),
        node.released.to_string(),
    ]
}
