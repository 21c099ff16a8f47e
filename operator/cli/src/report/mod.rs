//! `report`: spend by budget, user, window or day, from the ledger.

mod sums;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::process::ExitCode;
use std::sync::Arc;

use jiff::Timestamp;
use kube::Api;
use kube::api::ListParams;
use kube::core::DeserializeGuard;
use miette::bail;
use schoolbell_crds::UsageRecord;
use schoolbell_crds::convert::suggest;
use schoolbell_crds::ledger::{Problem, Record, StoredLedger};
use schoolbell_planner::Amount;
use schoolbell_planner::ledger::{Kind, Tally};
use serde::Serialize;

use self::sums::{By, Edge, Key, Question, Sums};
use crate::cluster;
use crate::output::{Format, Table, printable, warn};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What each row is about
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    by: By,

    /// A date in each budget's own time zone, or an RFC 3339 time [default: the beginning]
    #[arg(long, value_name = "T")]
    from: Option<Edge>,

    /// The first date or time that is left out [default: the last checkpoint]
    #[arg(long, value_name = "T")]
    to: Option<Edge>,

    /// Only this budget and those below it, even if it has been deleted
    #[arg(long, value_name = "NAME")]
    budget: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip)]
    by: By,
    accounted_until: Option<Timestamp>,
    rows: Vec<Row>,
    total: Figures,
    /// Why the figures are coarser than asked, or incomplete.
    warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Row {
    #[serde(flatten)]
    key: Key,
    kind: &'static str,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    gpu_hours: f64,
    cost: f64,
}

pub fn run(args: &Args, cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let question = Question::new(args.by, args.from, args.to, args.budget.clone())?;
    // One list is one instant, so a compaction cannot come between the head and its pages.
    let records = cluster.run(async |client| {
        let api = Api::<DeserializeGuard<UsageRecord>>::all(client);
        Ok(cluster::list(&api, &ListParams::default()).await?)
    })?;
    let records: Vec<_> = records
        .into_iter()
        .map(Record::read)
        .map(Arc::new)
        .collect();
    let shelf = StoredLedger::of(&records);
    let report = Report::of(&shelf, &question)?;
    report.warnings.iter().for_each(warn);
    format.print_page(&report, &report.table(6), &report)?;
    Ok(if shelf.is_whole() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

impl Report {
    fn of(shelf: &StoredLedger, question: &Question) -> miette::Result<Self> {
        let is_head = |problem: &&Problem| shelf.head.iter().any(|it| it.name == problem.name());
        if let Some(problem) = shelf.problems.iter().find(is_head) {
            bail!("{}", printable(&problem.to_string()));
        }
        let sums = Sums::of(&shelf.ledger, question);
        let mut warnings: Vec<String> = shelf.problems.iter().map(Problem::to_string).collect();
        if let Some(budget) = question
            .budget
            .as_ref()
            .filter(|it| !sums.budgets.contains(*it))
        {
            let known = sums.budgets.iter().map(String::as_str);
            let advice = suggest(budget, known, "`report --by budget` lists those that have.");
            warnings.push(format!(
                "Budget {budget:?} has never been charged. {advice}"
            ));
        }
        if !sums.estimated.is_zero() {
            warnings.push(format!(
                "The ledger is coarser than --from or --to: it keeps hours, and days or longer once compacted. {} of the total is an estimate, from lines that the range cuts.",
                Figures::of(sums.estimated)
            ));
        }
        if let Some((merged, last_day)) = sums.merged {
            warnings.push(format!(
                "Up to {last_day}, compaction has merged {}, so {} is in coarser rows than asked.",
                question.by.plural(),
                Figures::of(merged)
            ));
        }
        let until = shelf.ledger.head.until;
        let total = Figures::of(sums.rows.values().copied().sum());
        let row = |((key, kind), used)| Row {
            key,
            kind: Kind::name(kind),
            figures: Figures::of(used),
        };
        Ok(Self {
            by: question.by,
            accounted_until: until.and_then(|until| Timestamp::from_second(until).ok()),
            rows: sums.rows.into_iter().map(row).collect(),
            total,
            warnings,
        })
    }

    fn table(&self, decimals: usize) -> Table {
        let rows = self.rows.iter().map(|row| {
            let figures = [row.figures.gpu_hours, row.figures.cost];
            let [gpu_hours, cost] = figures.map(|figure| format!("{figure:.decimals$}"));
            [row.key.label(), row.kind.into(), gpu_hours, cost]
        });
        Table::new([self.by.column(), "kind", "gpu_hours", "cost"], rows)
    }
}

impl Figures {
    #[expect(clippy::cast_precision_loss, reason = "it is exact up to nine billion")]
    fn of(used: Tally) -> Self {
        let Amount { gpu, cost } = used.amount();
        let [gpu_hours, cost] = [gpu, cost].map(|it| it as f64 / Amount::ONE as f64);
        Self { gpu_hours, cost }
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.4} GPU-hours at a cost of {:.4}",
            self.gpu_hours, self.cost
        )
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(until) = self.accounted_until else {
            return writeln!(
                f,
                "The ledger is empty: no node or pod has run in a pool yet."
            );
        };
        if self.rows.is_empty() {
            return writeln!(
                f,
                "Nothing matches in the ledger, which goes up to {until}."
            );
        }
        let (table, total) = (self.table(4), self.total);
        writeln!(
            f,
            "{table}\nIn all, {total}. The ledger goes up to {until}."
        )
    }
}
