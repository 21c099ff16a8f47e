//! Reports as tables, with the policies side by side.

use std::fmt::{self, Display};

use schoolbell_simulator::{Report, Seconds};

use crate::output::Table;

#[derive(Clone, Copy)]
enum Value {
    Count(usize),
    Number(Option<f64>),
    Fraction(Option<f64>),
    Wait(Option<Seconds>),
}

/// Its column in CSV, its label for people, and where a report has it.
type Figure = (&'static str, &'static str, fn(&Report) -> Value);

use Value::{Count, Fraction, Number, Wait};

#[rustfmt::skip]
const FLEET: &[Figure] = &[
    ("cost", "Cost", |it| Number(Some(it.cost))),
    ("node_hours", "Node-hours", |it| Number(Some(it.node_hours))),
    ("floor_node_hours", "Floor, in node-hours", |it| Number(Some(it.floor_node_hours))),
    ("ratio_to_floor", "Times the floor", |it| Number(it.ratio_to_floor)),
    ("utilisation", "Utilisation", |it| Fraction(it.utilisation)),
    ("occupancy", "Occupancy", |it| Fraction(it.occupancy)),
    ("occupancy_after_first_day", "Occupancy after the first day", |it| Fraction(it.occupancy_after_first_day)),
    ("peak_nodes", "Nodes at the peak", |it| Count(it.peak_nodes.try_into().unwrap_or(usize::MAX))),
    ("nodes_started", "Nodes started", |it| Count(it.nodes_started)),
    ("switches", "Switches", |it| Count(it.switches as usize)),
    ("hours_owed", "GPU-hours owed", |it| Number(Some(it.hours.hours_owed))),
    ("hours_delivered", "GPU-hours delivered", |it| Number(Some(it.hours.hours_delivered))),
    ("delivered_of_owed", "Delivered of owed", |it| Fraction(it.hours.delivered_of_owed)),
    ("hours_received", "GPU-hours received in all", |it| Number(Some(it.hours.hours_received))),
];

#[rustfmt::skip]
const STUDENTS: &[Figure] = &[
    ("students", "Students", |it| Count(it.students)),
    ("seats_missed", "Seats missed", |it| Count(it.seats_missed)),
    ("seats_packed", "Seats packed", |it| Count(it.seats_packed)),
    ("start_p50_seconds", "Start P50", |it| Wait(it.start_seconds.p50)),
    ("start_p95_seconds", "Start P95", |it| Wait(it.start_seconds.p95)),
    ("start_p99_seconds", "Start P99", |it| Wait(it.start_seconds.p99)),
    ("start_max_seconds", "Slowest start", |it| Wait(it.start_seconds.max)),
    ("notebooks_reclaimed", "Notebooks reclaimed", |it| Count(it.notebooks_reclaimed)),
];

#[rustfmt::skip]
const JOBS: &[Figure] = &[
    ("jobs", "Jobs", |it| Count(it.jobs)),
    ("jobs_finished", "Jobs finished", |it| Count(it.jobs_finished)),
    ("jobs_never_started", "Jobs never started", |it| Count(it.jobs_never_started)),
    ("job_wait_p50_seconds", "Job wait P50", |it| Wait(it.job_wait_seconds.p50)),
    ("job_wait_p90_seconds", "Job wait P90", |it| Wait(it.job_wait_seconds.p90)),
    ("short_jobs", "Short jobs under share", |it| Count(it.short_job_wait_seconds.count)),
    ("short_job_wait_p50_seconds", "Their wait P50", |it| Wait(it.short_job_wait_seconds.p50)),
    ("short_job_wait_p90_seconds", "Their wait P90", |it| Wait(it.short_job_wait_seconds.p90)),
    ("preemptions", "Preemptions", |it| Count(it.preemptions)),
    ("contracts_broken", "Contracts broken", |it| Count(it.contracts_broken)),
];

#[rustfmt::skip]
const HOMEWORK: &[Figure] = &[
    ("homework_sessions", "Homework sessions", |it| Count(it.homework_sessions)),
    ("homework_never_started", "Sessions never started", |it| Count(it.homework_never_started)),
    ("homework_at_once", "Started within 15s", |it| Fraction(it.homework_at_once)),
    ("homework_start_p50_seconds", "Homework start P50", |it| Wait(it.homework_start_seconds.p50)),
    ("homework_start_p95_seconds", "Homework start P95", |it| Wait(it.homework_start_seconds.p95)),
    ("deadline_sessions", "Sessions before a deadline", |it| Count(it.deadline_start_seconds.count)),
    ("deadline_start_p90_seconds", "Their start P90", |it| Wait(it.deadline_start_seconds.p90)),
];

impl Value {
    fn plain(self) -> String {
        match self {
            Count(count) => count.to_string(),
            Number(number) | Fraction(number) => {
                number.map(|it| it.to_string()).unwrap_or_default()
            }
            Wait(seconds) => seconds.map(|it| it.to_string()).unwrap_or_default(),
        }
    }

    fn for_people(self) -> String {
        match self {
            Count(count) => count.to_string(),
            Number(Some(number)) => format!("{number:.2}"),
            Fraction(Some(fraction)) => format!("{:.1}%", fraction * 100.0),
            Wait(Some(seconds)) => length(seconds),
            Number(None) | Fraction(None) | Wait(None) => "-".to_owned(),
        }
    }
}

/// As durations are written in manifests.
pub fn length(seconds: Seconds) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(seconds)).replace(' ', "")
}

/// A row for each policy.
pub fn csv(reports: &[Report]) -> Table {
    let figures = || [FLEET, STUDENTS, JOBS, HOMEWORK].into_iter().flatten();
    let row = |report: &Report| {
        let values = figures().map(|(.., value)| value(report).plain());
        [report.policy.to_owned()]
            .into_iter()
            .chain(values)
            .collect()
    };
    let columns = ["policy"]
        .into_iter()
        .chain(figures().map(|(column, ..)| *column));
    Table::of(columns.collect(), reports.iter().map(row).collect())
}

/// A column for each policy. Figures about students or jobs are left out where there are none.
pub fn summary(reports: &[Report]) -> Table {
    let sections = [
        (FLEET, true),
        (STUDENTS, reports.iter().any(|it| it.students > 0)),
        (HOMEWORK, reports.iter().any(|it| it.homework_sessions > 0)),
        (JOBS, reports.iter().any(|it| it.jobs > 0)),
    ];
    let figures = sections
        .into_iter()
        .filter(|(_, is_shown)| *is_shown)
        .flat_map(|(figures, _)| figures);
    let row = |(_, label, value): &Figure| {
        let values = reports.iter().map(|report| value(report).for_people());
        [(*label).to_owned()].into_iter().chain(values).collect()
    };
    let columns = ["simulated"]
        .into_iter()
        .chain(reports.iter().map(|it| it.policy));
    Table::of(columns.collect(), figures.map(row).collect())
}

/// `None` where there are no jobs, as classes are booked and not shared out.
pub fn budgets(reports: &[Report]) -> Option<Table> {
    let columns = [
        "budget",
        "policy",
        "allocated_gpus",
        "hours_owed",
        "delivered",
        "of_owed",
        "received",
    ];
    let rows = reports.iter().flat_map(|report| {
        report.budgets.iter().map(|it| {
            let number = |number| Number(Some(number)).for_people();
            [
                it.name.clone(),
                report.policy.to_owned(),
                number(it.allocated_gpus),
                number(it.hours.hours_owed),
                number(it.hours.hours_delivered),
                Fraction(it.hours.delivered_of_owed).for_people(),
                number(it.hours.hours_received),
            ]
        })
    });
    reports
        .iter()
        .any(|it| it.jobs > 0)
        .then(|| Table::new(columns, rows))
}

pub struct Page<'a>(pub &'a [Report]);

impl Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        summary(self.0).fmt(f)?;
        budgets(self.0).map_or(Ok(()), |table| write!(f, "\n{table}"))
    }
}
