//! `doctor`: looks for the common mistakes of an install, and names the fix for each. It needs no
//! running operator, and changes nothing.

mod agents;
mod finding;
mod memory_limit;
mod nvidia;
mod owners;
mod pools;
mod quotas;
mod running;
mod site;

use std::fmt::{self, Display};
use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;

use self::finding::{Finding, Findings, Verdict};
use self::site::Site;
use crate::cluster;
use crate::output::{Format, Table, printable};

const DEADLINE: Duration = Duration::from_mins(1);

#[derive(Debug, Default, Serialize)]
struct Diagnosis {
    findings: Vec<Line>,
}

#[derive(Debug, Serialize)]
struct Line {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

pub fn run(cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let diagnosis = cluster.run_within(DEADLINE, async |client| {
        Ok(Diagnosis::of(&Site::read(client).await?).await)
    })?;
    format.print_page(&diagnosis, &diagnosis.table(), &diagnosis)?;
    let is_faulty = diagnosis.count(Verdict::Problem) > 0;
    Ok(ExitCode::from(u8::from(is_faulty)))
}

impl Diagnosis {
    async fn of(site: &Site) -> Self {
        let mut it = Self::default();
        it.add(
            "operator",
            running::operator(site).await,
            "An operator leads.",
        );
        it.add(
            "webhook",
            running::webhook(site).await,
            "The API server reaches it.",
        );
        it.add(
            "agents",
            agents::agents(site).await,
            "None is missing or down.",
        );
        it.add(
            "plugin-config",
            nvidia::plugin_config(site).await,
            "No configuration is missing.",
        );
        it.add(
            "mig-strategy",
            nvidia::mig_strategy(site).await,
            "None is set that a profile cannot use.",
        );
        it.add(
            "host-ipc",
            Ok(nvidia::host_ipc(site)),
            "No node group needs it.",
        );
        it.add(
            "pools",
            Ok(pools::overlaps(site)),
            "Each is valid, and none overlaps another.",
        );
        it.add(
            "selectors",
            Ok(pools::selectors(site)),
            "Each has matched a node.",
        );
        it.add(
            "namespaces",
            Ok(pools::namespaces(site)),
            "Each with a course has joined a pool.",
        );
        it.add(
            "quotas",
            quotas::room_for_warmers(site).await,
            "None is in the way of warming.",
        );
        it.add(
            "memory-limit",
            memory_limit::library(site).await,
            "Of the pods that there are now, none lacks the library or has passed its limit.",
        );
        it.add(
            "owners",
            owners::unseen_kinds(site).await,
            "The operator sees each kind that is installed.",
        );
        it
    }

    /// A check that may not read what it needs does not stop the others.
    fn add(&mut self, check: &'static str, findings: Findings, all_well: &str) {
        let findings = match findings {
            Ok(none) if none.is_empty() => vec![Finding::without_fix(Verdict::Ok, all_well)],
            Ok(findings) => findings,
            Err(error) => vec![Finding::without_fix(Verdict::Unknown, error)],
        };
        (self.findings).extend(findings.into_iter().map(|finding| Line { check, finding }));
    }

    fn count(&self, verdict: Verdict) -> usize {
        let verdicts = self.findings.iter().map(|line| line.finding.verdict);
        verdicts.filter(|it| *it == verdict).count()
    }

    fn table(&self) -> Table {
        let row = |Line { check, finding }: &Line| {
            [
                (*check).to_owned(),
                finding.verdict.to_string(),
                finding.message.clone(),
                finding.fix.clone().unwrap_or_default(),
            ]
        };
        Table::new(
            ["check", "verdict", "message", "fix"],
            self.findings.iter().map(row),
        )
    }
}

impl Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Line { check, finding } in &self.findings {
            let message = printable(&finding.message);
            writeln!(f, "{:9}{check:15}{message}", finding.verdict)?;
            if let Some(fix) = &finding.fix {
                writeln!(f, "{:24}Fix: {}", "", printable(fix))?;
            }
        }
        let [problems, warnings, unknown] =
            [Verdict::Problem, Verdict::Warning, Verdict::Unknown].map(|it| self.count(it));
        writeln!(
            f,
            "\nProblems: {problems}. Warnings: {warnings}. Unknown: {unknown}."
        )
    }
}
