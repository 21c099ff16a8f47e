//! `simulate`: plays a term through the planner, or a baseline, with no cluster.

mod args;
mod figures;
mod html;
mod logs;
mod plots;
mod scenario;

use std::process::ExitCode;

use miette::IntoDiagnostic;
use schoolbell_simulator::{Report, simulate};

pub use self::args::Args;
use crate::output::{self, Format};

pub fn run(args: &Args, namespace: Option<&str>, format: Format) -> miette::Result<ExitCode> {
    let Some((scenario, zone)) = scenario::read(args, namespace)? else {
        return Ok(ExitCode::FAILURE);
    };
    let policies = args.policies();
    let (mut logs, mut reports) = (Vec::new(), Vec::new());
    for &policy in &policies {
        let log = simulate(&scenario, policy).into_diagnostic()?;
        let unsettled = log.reversals.iter().filter(|it| it.is_flapping).count();
        if unsettled > 0 {
            output::warn(format_args!(
                "times at which the plan kept changing a node's record back, which is a bug in Schoolbell: {unsettled}. The simulation went on, as the operator would"
            ));
        }
        match &args.log {
            Some(folder) if policies.len() > 1 => logs::write(&folder.join(policy.name()), &log)?,
            Some(folder) => logs::write(folder, &log)?,
            None => {}
        }
        reports.push(Report::of(&scenario, policy, &log));
        logs.push(log);
    }
    if let Some(path) = &args.html {
        let page = html::page(&scenario, &zone, &reports, &logs);
        output::save(path, page.into_string().as_bytes())?;
    }
    let (csv, page) = (figures::csv(&reports), figures::Page(&reports));
    match &reports[..] {
        [only] => format.print_page(only, &csv, &page)?,
        several => format.print_page(&several, &csv, &page)?,
    }
    Ok(ExitCode::SUCCESS)
}
