//! `kubectl schoolbell`: one module for each verb.

mod budgets;
mod cluster;
mod completion;
mod course_windows;
mod doctor;
mod examples;
mod grant;
mod input;
mod install;
mod manifests;
mod output;
mod plan;
mod release;
mod report;
mod rightsize;
mod simulate;
mod status;
mod when;
mod why;
mod windows;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use miette::IntoDiagnostic;

use crate::output::Format;

/// A simulation is mostly small allocations that live for one planning pass.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// GPU seats that are ready when the class starts.
#[derive(Debug, Parser)]
#[command(name = "kubectl-schoolbell", bin_name = "kubectl schoolbell", version)]
struct Cli {
    #[command(subcommand)]
    verb: Verb,

    /// How to print the result
    #[arg(
        short,
        long,
        global = true,
        value_enum,
        ignore_case = true,
        default_value_t
    )]
    output: Format,

    #[command(flatten)]
    cluster: cluster::Options,
}

#[derive(Debug, Subcommand)]
enum Verb {
    /// List the windows of a calendar or a CourseSchedule, with no cluster
    Windows(windows::Args),
    /// Check manifests, and preview the term's peaks, clashes and cost, with no cluster
    Plan(plan::Args),
    /// Play classes and jobs through the planner, and report cost and waits, with no cluster
    Simulate(Box<simulate::Args>),
    /// Show each pool, course and budget, who waits, and what needs attention
    Status,
    /// Say why a pod waits, its place in line, and until about when
    Why(why::Args),
    /// Give one user of a course more GPU time
    Grant(grant::Args),
    /// Show GPU time and cost by budget, user, window, day or month, from the ledger
    Report(report::Args),
    /// Work out the seats per GPU that a course's measured use would bear
    Rightsize(rightsize::Args),
    /// Look for the common mistakes of an install, and name the fix for each
    Doctor,
    /// Stop Schoolbell, and lift every gate, cordon and placeholder of its own. The ledger stays
    Release(release::Args),
}

fn command() -> clap::Command {
    examples::add_to(Cli::command())
}

fn main() -> miette::Result<ExitCode> {
    output::report_errors()?;
    let words: Vec<_> = std::env::args_os().collect();
    if completion::is_asked_for(&words) {
        completion::print(command(), words).into_diagnostic()?;
        return Ok(ExitCode::SUCCESS);
    }
    let cli = Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|it| it.exit());
    match &cli.verb {
        Verb::Windows(args) => windows::run(args, cli.cluster.namespace.as_deref(), cli.output),
        Verb::Simulate(args) => simulate::run(args, cli.cluster.namespace.as_deref(), cli.output),
        Verb::Status => status::run(&cli.cluster, cli.output),
        Verb::Why(args) => why::run(args, &cli.cluster, cli.output),
        Verb::Grant(args) => grant::run(args, &cli.cluster, cli.output),
        Verb::Report(args) => report::run(args, &cli.cluster, cli.output),
        Verb::Rightsize(args) => rightsize::run(args, &cli.cluster, cli.output),
        Verb::Doctor => doctor::run(&cli.cluster, cli.output),
        Verb::Release(args) => release::run(args, &cli.cluster, cli.output),
        Verb::Plan(args) => plan::run(args, cli.cluster.namespace.as_deref(), cli.output),
    }
}
