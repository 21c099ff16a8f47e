//! `report`: spend by budget, user, window, day or month, from the ledger.

mod rows;
mod sessions;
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
use schoolbell_crds::convert::suggest;
use schoolbell_crds::ledger::{Problem, Record, StoredLedger};
use schoolbell_crds::{CourseSchedule, UsageRecord};
use serde::Serialize;

use self::rows::{Figures, Sheet};
use self::sessions::Sessions;
use self::sums::{By, Edge, Question, Sums};
use crate::cluster;
use crate::output::{Format, note, printable, warn};
use crate::plan::commonest_zone;
use crate::when::{self, When};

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

    /// Divide each row among the budgets, with a subtotal for each
    #[arg(long)]
    tree: bool,

    /// Write courses' notebooks outside class as CSV, for `simulate --sessions`. It needs --from, and a date is in the zone that most courses have
    #[arg(long, requires = "from", conflicts_with_all = ["by", "tree"])]
    sessions: bool,

    /// With --sessions, only those of this pool
    #[arg(long, value_name = "NAME", requires = "sessions")]
    pool: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip)]
    by: By,
    #[serde(skip)]
    is_tree: bool,
    accounted_until: Option<Timestamp>,
    #[serde(flatten)]
    exact: Sheet,
    /// As people read them.
    #[serde(skip)]
    short: Sheet,
    /// Why the figures are coarser than asked, or incomplete.
    warnings: Vec<String>,
}

pub fn run(args: &Args, cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let question = Question::new(args.by, args.from, args.to, args.budget.clone(), args.tree)?;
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
    if let Some(from) = args.from.filter(|_| args.sessions) {
        print_sessions(args, from, &shelf, cluster, format)?;
    } else {
        let report = Report::of(&shelf, &question)?;
        report.warnings.iter().for_each(warn);
        let table = report.exact.table(args.by, args.tree, "");
        format.print_page(&report, &table, &report)?;
    }
    Ok(if shelf.is_whole() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn print_sessions(
    args: &Args,
    from: Edge,
    shelf: &StoredLedger,
    cluster: &cluster::Options,
    format: Format,
) -> miette::Result<()> {
    // `simulate` reads a date in this zone.
    let schedules = cluster.run(async |client| {
        Ok(cluster::list(&Api::<CourseSchedule>::all(client), &ListParams::default()).await?)
    })?;
    let timetables = schedules.iter().filter_map(|it| it.timetable(None).ok());
    let zone = commonest_zone(&timetables.collect::<Vec<_>>());
    let instant = |edge: Edge| When::from(edge).in_zone(&zone);
    let range = when::range(instant(from), args.to.map_or(Timestamp::MAX, instant))?;
    let (pool, budget) = (args.pool.as_deref(), args.budget.as_deref());
    let sessions = Sessions::of(&shelf.ledger, &range, pool, budget);
    shelf.problems.iter().for_each(warn);
    sessions.warnings.iter().for_each(warn);
    note(format_args!(
        "To replay these, give simulate --from {}.",
        range.start
    ));
    let format = if format == Format::Json {
        format
    } else {
        Format::Csv
    };
    format.print(&sessions.all, &sessions.table())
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
                Figures::from(sums.estimated.amount())
            ));
        }
        if let Some((merged, last_day)) = sums.merged {
            warnings.push(format!(
                "Up to {last_day}, compaction has merged {}, so {} is in coarser rows than asked.",
                question.by.plural(),
                Figures::from(merged.amount())
            ));
        }
        let until = shelf.ledger.head.until;
        Ok(Self {
            by: question.by,
            accounted_until: until.and_then(|until| Timestamp::from_second(until).ok()),
            is_tree: question.is_tree,
            exact: Sheet::of(&sums, 6),
            short: Sheet::of(&sums, 4),
            warnings,
        })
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
        if self.short.rows.is_empty() {
            return writeln!(
                f,
                "Nothing matches in the ledger, which goes up to {until}."
            );
        }
        let (table, total) = (
            self.short.table(self.by, self.is_tree, "  "),
            self.short.total,
        );
        writeln!(
            f,
            "{table}\nIn all, {total}. The ledger goes up to {until}."
        )
    }
}
