//! What a Budget's status says, and the events that go with a change in it.

use jiff::Timestamp;
use schoolbell_crds::{
    budget_status::{BudgetState, BudgetStatus, CurrentPeriod, Figures, Limited, Standing},
    conditions::{self, Conditions, FUNDED, STALLED, WITHIN_LIMIT},
    convert::{Invalid, as_number},
};
use schoolbell_planner::{Amount, Budget, BudgetReport, Lack, Millionths, Unit, Unpaid, WhenSpent};

use crate::events::Note;

const LOW_PERCENT: u32 = 80;
const SPENT_PERCENT: u32 = 100;

/// What it has been warned of is kept for when it is mended.
pub(super) fn of_broken(
    problem: &Invalid,
    before: &BudgetStatus,
    generation: Option<i64>,
    now: Timestamp,
) -> (BudgetStatus, Vec<Note>) {
    let mut conditions = Conditions::after(&before.conditions, generation, now);
    conditions.ready_unless(Some(problem), "");
    let status = BudgetStatus {
        observed_generation: generation,
        period: before.period.clone(),
        warned_at_percent: before.warned_at_percent,
        problem: Some(problem.message.clone()),
        conditions: conditions.into_list(),
        ..BudgetStatus::default()
    };
    let note = Note::warning(problem.reason, &problem.message);
    (
        status,
        unless_told(before, STALLED, note).into_iter().collect(),
    )
}

pub(super) fn of_usable(
    budget: &Budget,
    report: &BudgetReport,
    unfunded: Option<Note>,
    before: &BudgetStatus,
    generation: Option<i64>,
    now: Timestamp,
) -> (BudgetStatus, Vec<Note>) {
    let gauge = Gauge::of(report).filter(|_| !report.period.is_gap);
    let spent = gauge
        .filter(|_| report.is_spent)
        .map(|gauge| gauge.spent(budget, report));
    let low = gauge
        .filter(|gauge| gauge.is_low())
        .map(|gauge| gauge.low(budget));
    let (closed, blocked) = held_up(budget, report);

    let mut conditions = Conditions::after(&before.conditions, generation, now);
    conditions.ready_unless(None, "Courses and pods can charge to this budget.");
    match (
        spent.as_ref().or(closed.as_ref()).or(blocked.as_ref()),
        &low,
    ) {
        (Some(note), _) => conditions.set(WITHIN_LIMIT, false, note.reason, &note.message),
        (None, Some(note)) => conditions.set(WITHIN_LIMIT, true, note.reason, &note.message),
        (None, None) => conditions.set(WITHIN_LIMIT, true, "WithinLimit", "No limit is near."),
    }
    match &unfunded {
        Some(note) => conditions.set(FUNDED, false, note.reason, &note.message),
        None => conditions.set(
            FUNDED,
            true,
            FUNDED,
            "It can pay for every class on the timetable.",
        ),
    }
    // That it is closed is no problem, and must not hide that the next term cannot be paid for.
    let problems = [
        (BudgetState::Spent, &spent),
        (BudgetState::Blocked, &blocked),
        (BudgetState::Overbooked, &unfunded),
        (BudgetState::Low, &low),
    ];
    let worst = problems
        .into_iter()
        .find_map(|(state, note)| Some((state, note.as_ref()?)));
    let (state, problem) = worst.unzip();
    let state = (closed.map(|_| BudgetState::Closed).or(state)).unwrap_or(BudgetState::Open);
    let mut status = BudgetStatus {
        observed_generation: generation,
        state: Some(state),
        problem: problem.map(|note| note.message.clone()),
        conditions: conditions.into_list(),
        ..figures(report)
    };

    let mut notes = warn_once(
        before,
        &mut status,
        [(LOW_PERCENT, low), (SPENT_PERCENT, spent)],
    );
    notes.extend(unfunded.and_then(|note| unless_told(before, FUNDED, note)));
    (status, notes)
}

fn unpaid(budget: &Budget, report: &BudgetReport, lack: Lack) -> Unpaid {
    Unpaid {
        budget: budget.name.clone(),
        user: None,
        lack,
        renews: report.period.renews,
    }
}

/// That it or one above it is closed, and that one above it is spent.
fn held_up(budget: &Budget, report: &BudgetReport) -> (Option<Note>, Option<Note>) {
    let own = (report.period.is_closed()).then(|| unpaid(budget, report, Lack::BetweenPeriods));
    match own.as_ref().or(report.held_up_by.as_ref()) {
        Some(it) if it.lack == Lack::BetweenPeriods => {
            (Some(Note::warning("BetweenPeriods", it.to_string())), None)
        }
        // With no figure, which would rewrite every budget below it as its last work stops.
        Some(Unpaid { budget, .. }) => (
            None,
            Some(Note::warning(
                "Blocked",
                format!(
                    "Budget \"{budget}\", which is above it, is spent. Raise that one's limit."
                ),
            )),
        ),
        None => (None, None),
    }
}

fn unless_told(before: &BudgetStatus, condition: &str, note: Note) -> Option<Note> {
    let told = conditions::find(&before.conditions, condition);
    told.is_none_or(|told| told.reason != note.reason)
        .then_some(note)
}

/// The warnings not yet given, which it records in `status`. One is given again only in a new
/// period, or after an edit that has lifted the budget clear of it.
fn warn_once(
    before: &BudgetStatus,
    status: &mut BudgetStatus,
    marks: [(u32, Option<Note>); 2],
) -> Vec<Note> {
    let passed: Vec<_> = (marks.into_iter())
        .filter_map(|(percent, note)| Some((percent, note?)))
        .collect();
    let reached = passed.last().map(|(percent, _)| *percent);
    let start = |status: &BudgetStatus| {
        status
            .period
            .as_ref()
            .and_then(|period| period.start.clone())
    };
    let mut warned = before
        .warned_at_percent
        .filter(|_| start(before) == start(status));
    if before.observed_generation != status.observed_generation {
        warned = warned.min(reached);
    }
    status.warned_at_percent = warned.max(reached);
    let news = passed
        .into_iter()
        .filter(|(percent, _)| Some(*percent) > warned);
    news.map(|(_, note)| note).collect()
}

/// The limit that is nearest to being reached.
#[derive(Clone, Copy)]
struct Gauge {
    unit: Unit,
    used: u64,
    limit: u64,
}

impl Gauge {
    fn of(report: &BudgetReport) -> Option<Self> {
        let (counted, limit) = (report.used - report.granted, report.period.limit);
        let limits = [
            (Unit::Money, counted.cost, limit.cost),
            (Unit::GpuHours, counted.gpu, limit.gpu),
        ];
        (limits.into_iter())
            .filter_map(|(unit, used, limit)| {
                Some(Self {
                    unit,
                    used,
                    limit: limit?,
                })
            })
            .max_by_key(|gauge| gauge.percent())
    }

    fn percent(self) -> u128 {
        (u128::from(self.used) * 100)
            .checked_div(self.limit.into())
            .unwrap_or(u128::MAX)
    }

    fn is_low(self) -> bool {
        self.used > 0 && self.percent() >= LOW_PERCENT.into()
    }

    fn low(self, budget: &Budget) -> Note {
        let outcome = match budget.when_spent {
            WhenSpent::Block => "new work will wait",
            WhenSpent::BestEffort => "new work will run only on spare seats",
            WhenSpent::Warn => "work will go on, as whenSpent is Warn",
        };
        let message = format!(
            "Budget \"{}\" has used over {LOW_PERCENT}% of its limit: {} of {} {}. Once it is spent, {outcome}.",
            budget.name,
            Millionths(self.used),
            Millionths(self.limit),
            self.unit
        );
        Note::warning("BudgetLow", message)
    }

    /// In the words that its waiting pods get.
    fn spent(self, budget: &Budget, report: &BudgetReport) -> Note {
        let Self { unit, used, limit } = self;
        let unpaid = unpaid(budget, report, Lack::Spent { unit, used, limit });
        Note::warning("BudgetSpent", unpaid.to_string())
    }
}

/// To four decimals, and never above what it stands for.
fn shown(millionths: u64) -> f64 {
    as_number(millionths / 100 * 100)
}

/// To one decimal.
fn percent(millionths: u64) -> f64 {
    as_number((millionths + 500) / 1000 * 100_000)
}

fn figures(report: &BudgetReport) -> BudgetStatus {
    let both = |amount: Amount| Figures {
        gpu_hours: shown(amount.gpu),
        cost: shown(amount.cost),
    };
    let period = &report.period;
    let current = CurrentPeriod {
        start: period.first_day().map(|day| day.to_string()),
        end: period.last_day().map(|day| day.to_string()),
        renews: period.renews.map(|day| day.to_string()),
    };
    let taken = report.used - report.granted + report.committed;
    let left_of = |limit: Option<u64>, taken| {
        limit.map(|limit| {
            if period.is_gap {
                0.0
            } else {
                shown(limit.saturating_sub(taken))
            }
        })
    };
    let left = Limited {
        gpu_hours: left_of(period.limit.gpu, taken.gpu),
        cost: left_of(period.limit.cost, taken.cost),
    };
    let standings = report.standings.iter().map(|(pool, standing)| Standing {
        pool: pool.to_string(),
        share_percent: percent(standing.share),
        used_percent: percent(standing.used),
    });
    BudgetStatus {
        period: (current != CurrentPeriod::default()).then_some(current),
        used: Some(both(report.used)),
        granted: (report.granted != Amount::default()).then(|| both(report.granted)),
        committed: Some(both(report.committed)),
        limit: (period.limit.is_set() && !period.is_gap).then(|| Limited {
            gpu_hours: period.limit.gpu.map(as_number),
            cost: period.limit.cost.map(as_number),
        }),
        left: (left != Limited::default()).then_some(left),
        forecast: Some(both(report.forecast)),
        runs_out: report.runs_out.map(|day| day.to_string()),
        gpus_in_use: shown(report.gpus_in_use),
        standings: standings.collect(),
        ..BudgetStatus::default()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use jiff::civil::date;

    use super::*;

    /// A budget of January and March, and the status that the API server holds for it.
    #[derive(Default)]
    struct Account {
        status: BudgetStatus,
        held_up_by: Option<Unpaid>,
    }

    impl Account {
        /// The reasons of the events at that look. Each limit stands for a generation.
        fn look(&mut self, month: i8, used: u64, limit: u32) -> Vec<&'static str> {
            let mut budget = Budget::unlimited("optics");
            budget.periods = [1, 3]
                .map(|month| date(2027, month, 1)..=date(2027, month, 31))
                .into();
            budget.limit.gpu = Some(u64::from(limit) * Amount::ONE);
            let now = budget.end_of(date(2027, month, 10)).unwrap();
            let period = budget.period_at(now);
            let amount = Amount {
                gpu: used * Amount::ONE,
                cost: 0,
            };
            let report = BudgetReport {
                is_spent: !period.is_gap && used >= limit.into(),
                held_up_by: self.held_up_by.clone(),
                period,
                used: amount,
                granted: Amount::default(),
                committed: Amount::default(),
                forecast: amount,
                runs_out: None,
                overbooked: false,
                gpus_in_use: 0,
                standings: BTreeMap::new(),
            };
            let (status, notes) = of_usable(
                &budget,
                &report,
                None,
                &self.status,
                Some(limit.into()),
                now,
            );
            self.status = status;
            notes.iter().map(|note| note.reason).collect()
        }
    }

    #[test]
    fn each_warning_is_given_once_for_a_period_and_a_limit() {
        let mut account = Account::default();
        let looks: [(i8, u64, u32, &[&str]); 11] = [
            (1, 79, 100, &[]),
            (1, 80, 100, &["BudgetLow"]),
            (1, 99, 100, &[]),
            (1, 100, 100, &["BudgetSpent"]),
            (1, 99, 100, &[]),
            (1, 101, 100, &[]),
            (1, 101, 110, &[]),
            (1, 110, 110, &["BudgetSpent"]),
            (2, 0, 110, &[]),
            (3, 0, 110, &[]),
            (3, 120, 110, &["BudgetLow", "BudgetSpent"]),
        ];
        for (month, used, limit, events) in looks {
            assert_eq!(
                account.look(month, used, limit),
                events,
                "{used} of {limit} in month {month}"
            );
        }
    }

    #[test]
    fn between_periods_it_is_closed_with_nothing_left_and_no_problem() {
        let mut account = Account::default();
        account.look(2, 0, 100);
        let status = account.status;
        assert_eq!(
            (status.state, status.problem),
            (Some(BudgetState::Closed), None)
        );
        assert_eq!(status.left.unwrap().gpu_hours, Some(0.0));
        let within = conditions::find(&status.conditions, WITHIN_LIMIT).unwrap();
        assert!(within.message.contains("It opens on 2027-03-01."));
    }

    #[test]
    fn below_a_spent_budget_it_is_blocked_and_below_a_closed_one_closed() {
        let spent = Lack::Spent {
            unit: Unit::Money,
            used: 1,
            limit: 1,
        };
        for (lack, state) in [
            (spent, BudgetState::Blocked),
            (Lack::BetweenPeriods, BudgetState::Closed),
        ] {
            let held_up_by = Some(Unpaid {
                budget: "campus".into(),
                user: None,
                lack,
                renews: None,
            });
            let mut account = Account {
                held_up_by,
                ..Account::default()
            };
            account.look(1, 0, 100);
            let names_it = account
                .status
                .problem
                .is_some_and(|it| it.contains("\"campus\""));
            assert_eq!(
                (account.status.state, names_it),
                (Some(state), lack == spent)
            );
        }
    }
}
