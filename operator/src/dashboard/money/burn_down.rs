//! What is unspent in a budget over its period, or with no limit what it has spent.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use jiff::Timestamp;
use maud::{Markup, html};
use schoolbell_crds::{
    budget_status::{BudgetStatus, Figures, Limited},
    convert::as_number,
};
use schoolbell_planner::{
    Amount, Budget, BudgetReport, Unit,
    ledger::{Line, Second, Tally},
};

use super::scope::Scope;
use crate::dashboard::{
    parts,
    plot::{self, seconds},
    visit::Visit,
    words,
};

/// With no budget chosen, so many of those at the top are drawn: any that run out, then the dearest.
const MOST_DRAWN: usize = 3;
const POINTS: Second = 200;

struct Run<'a> {
    visit: &'a Visit<'a>,
    budget: &'a Budget,
    report: &'a BudgetReport,
    /// The figures are read from this, so that they are those of the table and of kubectl.
    status: BudgetStatus,
    span: Range<Second>,
    /// What a limit counts, by then.
    history: Vec<(Second, Amount)>,
    runs_out: Option<Second>,
}

pub fn sections(visit: &Visit<'_>, scope: &Scope<'_>) -> Markup {
    let budgets = visit.seen.snapshot.budgets.iter();
    let drawn = budgets.filter(|it| {
        scope
            .budget
            .map_or(it.parent.is_none(), |name| it.name == name)
    });
    let mut drawn: Vec<_> = drawn
        .filter_map(|budget| Some((budget, visit.plan.budgets.get(&budget.name)?)))
        .filter(|(_, report)| !report.period.is_gap && report.forecast != Amount::default())
        .collect();
    drawn.sort_by_key(|(_, it)| {
        let is_in_trouble = it.is_spent || it.runs_out.is_some();
        Reverse((is_in_trouble, it.forecast.cost, it.forecast.gpu))
    });
    let money = |amount: f64| visit.money(amount);
    let hours = |amount: f64| format!("{} GPU-hours", words::number(amount));
    html! {
        @for (budget, report) in drawn.iter().take(MOST_DRAWN) {
            @let run = Run::of(visit, scope, budget, report);
            @let limit = report.period.limit;
            h2 { @if limit.is_set() { "What is unspent in " } @else { "Spend so far in " } (budget.name) }
            @let has_price = run.report.forecast.cost > 0;
            @if limit.cost.is_some() || (limit.gpu.is_none() && has_price) {
                (run.draw(Unit::Money, &money))
            }
            @if limit.gpu.is_some() || (limit.cost.is_none() && !has_price) {
                (run.draw(Unit::GpuHours, &hours))
            }
            (plot::legend(&[("actual", "So far"), ("planned", "Forecast, drawn straight"), ("now", "Now")]))
            @if let Some(day) = run.status.runs_out.as_ref().and_then(|it| it.parse().ok()) { (parts::trouble(format!("It is forecast to run out on {}.", visit.day(day)))) }
        }
        @if drawn.len() > MOST_DRAWN {
            p.note { "Only " (MOST_DRAWN) " of " (drawn.len()) " budgets are drawn here. Each has its own page, from the table of budgets." }
        }
    }
}

impl<'a> Run<'a> {
    fn of(
        visit: &'a Visit<'a>,
        scope: &Scope<'_>,
        budget: &'a Budget,
        report: &'a BudgetReport,
    ) -> Self {
        let mut by_budget: BTreeMap<&str, Vec<&Line>> = BTreeMap::new();
        for line in scope.lines.iter().filter(|it| it.account.in_totals()) {
            by_budget
                .entry(&line.account.budget)
                .or_default()
                .push(line);
        }
        let counted = by_budget.iter().flat_map(|(charged, lines)| {
            let chain = scope.rules.chain(charged);
            let height = chain.iter().position(|it| *it == budget.name);
            let counts = move |line: &&&Line| {
                height.is_some_and(|height| !line.account.is_granted_at(&chain, height))
            };
            lines
                .iter()
                .filter(counts)
                .map(|line| (&line.span, line.used_on(&report.period.days)))
        });
        let counted: Vec<_> = counted.filter(|(_, used)| !used.is_zero()).collect();

        let now = visit.now.as_second();
        let first_day =
            (report.period.first_day()).and_then(|day| budget.zone.to_timestamp(day.into()).ok());
        let start = first_day
            .map(Timestamp::as_second)
            .or(counted.iter().map(|(span, _)| span.start).min());
        let object = (visit.seen.budgets.objects.iter())
            .find(|it| it.metadata.name.as_deref() == Some(&budget.name));
        let status = object.and_then(|it| it.status.clone()).unwrap_or_default();
        let runs_out = (status.runs_out.as_ref()).and_then(|day| budget.end_of(day.parse().ok()?));
        let end = report
            .period
            .ends
            .or_else(|| last_class(visit, scope, budget).max(runs_out));
        let span =
            start.unwrap_or(now).min(now)..end.map_or(now, Timestamp::as_second).max(now + 1);

        let step = ((now - span.start) / POINTS).max(1);
        let mut by_step: BTreeMap<Second, Tally> = BTreeMap::new();
        for (span, used) in counted {
            *by_step
                .entry(((span.end / step + 1) * step).min(now))
                .or_default() += used;
        }
        let (mut history, mut total) = (vec![(span.start, Amount::default())], Tally::default());
        for (time, used) in by_step {
            history.push(((time - step).max(span.start), total.amount()));
            total += used;
            history.push((time, total.amount()));
        }
        history.push((now, total.amount()));
        Self {
            visit,
            budget,
            report,
            status,
            span,
            history,
            runs_out: runs_out.map(Timestamp::as_second),
        }
    }

    fn draw(&self, unit: Unit, write: &dyn Fn(f64) -> String) -> Markup {
        let (visit, status, is_money) = (self.visit, &self.status, unit == Unit::Money);
        let figure = |it: Option<Figures>| {
            it.map_or(0.0, |it| if is_money { it.cost } else { it.gpu_hours })
        };
        let limited =
            |it: Option<Limited>| it.and_then(|it| if is_money { it.cost } else { it.gpu_hours });
        let [used, forecast] =
            [status.used, status.forecast].map(|it| figure(it) - figure(status.granted));
        let limit = limited(status.limit);
        let top = limit.unwrap_or(forecast);
        let across = |time| {
            plot::percent(
                seconds(time),
                &(seconds(self.span.start)..seconds(self.span.end)),
            )
        };
        let up =
            |spent: f64| plot::percent(limit.map_or(spent, |limit| limit - spent), &(0.0..top));
        let ends = self
            .runs_out
            .filter(|_| forecast >= top)
            .unwrap_or(self.span.end);
        let now = across(visit.now.as_second());
        let drawing = html! {
            (plot::line("now", [(now, 0.0), (now, 100.0)]))
            (plot::line("planned", [(now, up(used)), (across(ends), up(forecast))]))
            (plot::line("actual", self.history.iter().map(|(time, spent)| (across(*time), up(as_number(if is_money { spent.cost } else { spent.gpu }))))))
        };
        let length = self.span.end - self.span.start;
        let ticks: Vec<_> = (0..4)
            .filter_map(|quarter| {
                let time = self.span.start + length * quarter / 4;
                let format = if length < 2 * 86_400 {
                    "%H:%M"
                } else {
                    "%-d %b"
                };
                Some((
                    across(time),
                    visit.local(Timestamp::from_second(time).ok()?, format),
                ))
            })
            .collect();
        let last = Timestamp::from_second(self.span.end - 1)
            .map(|it| visit.day(self.budget.day_of(it)))
            .unwrap_or_default();
        let spent = match limit.zip(limited(status.left)) {
            Some((limit, left)) => {
                let booked = figure(status.committed);
                let over = used + booked - limit;
                let over =
                    (over >= 0.005).then(|| format!(" That is {} past the limit.", write(over)));
                let [limit, used, booked, left] = [limit, used, booked, left].map(write);
                format!(
                    "Of {limit}, {used} is used, {booked} is booked for classes, and {left} is left.{}",
                    over.unwrap_or_default()
                )
            }
            None => format!("{} is spent, with no limit.", write(used)),
        };
        let granted = match status.granted {
            Some(_) => format!(" Grants paid for {} more.", write(figure(status.granted))),
            None => String::new(),
        };
        let forecast_uses = write(forecast);
        let outlook = if self.report.period.ends.is_some() || self.runs_out.is_some() {
            format!("By {last}, the forecast uses {forecast_uses} in all.")
        } else {
            format!("Its use and its booked classes come to {forecast_uses}.")
        };
        let summary = format!("{spent} {outlook}{granted}");
        html! { p { (summary) } div.tall { (plot::plot(&summary, &write(top), &ticks, &drawing)) } }
    }
}

/// Where the forecast of a budget with no period ends.
fn last_class(visit: &Visit<'_>, scope: &Scope<'_>, budget: &Budget) -> Option<Timestamp> {
    let own = (visit.seen.snapshot.courses.iter())
        .filter(|it| !it.suspended && scope.rules.chain(&it.budget).contains(&&*budget.name));
    own.filter_map(|it| Some(visit.seen.course(&it.name)?.timetable.as_ref()?.last()?.end))
        .max()
}
