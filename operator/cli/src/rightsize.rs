//! `rightsize`: the memory limit and the seats per GPU that a course's measured use would bear, and the saving.

use std::fmt::{self, Display};
use std::process::ExitCode;

use jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, Client};
use miette::{IntoDiagnostic, miette};
use schoolbell_crds::convert::{BudgetTree, Membership};
use schoolbell_crds::rightsize::{Advice, LEAST_MEASURED, SeatAdvice, Totals, saving_by_seats};
use schoolbell_crds::scalars::Period;
use schoolbell_crds::{CourseSchedule, GpuNode, GpuPool};
use serde::Serialize;

use crate::cluster;
use crate::output::{Format, Table};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The CourseSchedule, as NAME or NAMESPACE/NAME
    #[allow(clippy::doc_markdown, reason = "--help prints backticks as they are")]
    course: cluster::Target,

    /// The least measured time, over all pods, on which to advise [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    min_measured: Option<u64>,
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let time = Period::from(text)
        .read()
        .map(|time| time.as_secs().unsigned_abs());
    time.ok_or("write a time above zero, such as 90s, 10m or 1h")
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    course: String,
    seats: u32,
    measured: Totals,
    /// Why there is no advice.
    #[serde(skip_serializing_if = "Option::is_none")]
    too_little_data: Option<String>,
    groups: Vec<Advice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attendance: Option<SeatAdvice>,
}

pub fn run(args: &Args, cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let answer = cluster.run(async |client| Answer::read(args, client).await)?;
    format.print_page(&answer, &answer.table(), &answer)?;
    Ok(ExitCode::SUCCESS)
}

impl Answer {
    async fn read(args: &Args, client: Client) -> miette::Result<Self> {
        let schedule: CourseSchedule = args.course.get(&client).await?;
        let status = schedule.status.clone().unwrap_or_default();
        let measured = Totals::of(&status.usage, Timestamp::now());
        let mut answer = Self {
            course: schedule.object_name().to_string(),
            seats: schedule.spec.seats.unsigned_abs(),
            too_little_data: measured.lack(args.min_measured.unwrap_or(LEAST_MEASURED)),
            measured,
            groups: Vec::new(),
            attendance: SeatAdvice::of(
                &status.history,
                schedule.spec.seats.unsigned_abs(),
                Timestamp::now(),
            ),
        };
        if answer.too_little_data.is_some() && answer.attendance.is_none() {
            return Ok(answer);
        }

        let all = ListParams::default();
        let pools: Vec<GpuPool> = cluster::list(&Api::all(client.clone()), &all).await?;
        let pool = pools.iter().find(|pool| pool.metadata.name == status.pool);
        let pool = pool.ok_or_else(|| {
            miette!(
                "{} has no pool; `kubectl schoolbell status` says why",
                answer.course
            )
        })?;
        let pool = pool.to_pool().into_diagnostic()?;
        let course = schedule
            .to_course(
                &pool,
                (&Membership::default(), &BudgetTree::default()),
                &[],
                None,
            )
            .into_diagnostic()?;
        // Without the right to read these, the pool's own description has to do.
        let nodes: Vec<GpuNode> = cluster::list(&Api::all(client), &all)
            .await
            .unwrap_or_default();
        let nodes: Vec<&GpuNode> = nodes.iter().collect();
        if answer.too_little_data.is_none() {
            answer.groups = answer.measured.advise(&pool, &course, answer.seats, &nodes);
        }
        if let Some(it) = &mut answer.attendance {
            it.saving_per_hour = saving_by_seats(&pool, &course, [answer.seats, it.seats], &nodes);
        }
        Ok(answer)
    }

    fn table(&self) -> Table {
        let percent = |it: Option<f64>| it.map(|it| format!("{it:.1}")).unwrap_or_default();
        let row = |advice: &Advice| {
            [
                advice.group.clone(),
                advice.gpu_model.clone(),
                advice.seats_per_gpu_now.to_string(),
                advice.seats_per_gpu.to_string(),
                format!("{:?}", advice.limited_by),
                advice.nodes_now.to_string(),
                advice.nodes.to_string(),
                format!("{:.2}", advice.saving_per_hour),
                (advice.gpu_memory_per_seat_mib).map_or_else(String::new, |it| format!("{it}Mi")),
                advice.max_seats_per_gpu.to_string(),
                percent(advice.full_now.map(|it| it.percent)),
                percent(advice.full_now.and_then(|it| it.packed_percent)),
                percent(Some(advice.full.percent)),
                percent(advice.full.packed_percent),
            ]
        };
        let columns = [
            "group",
            "gpu",
            "seats/gpu_now",
            "would_bear",
            "limited_by",
            "nodes_now",
            "nodes_then",
            "saving/h",
            "memory/seat",
            "pack_to",
            "full_now",
            "packed_now",
            "full_then",
            "packed_then",
        ];
        Table::new(columns, self.groups.iter().map(row))
    }
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            course,
            seats,
            measured,
            ..
        } = self;
        if let Some(it) = &self.attendance {
            write!(
                f,
                "The fullest of its last {} classes had {} students for {} seats. ",
                it.classes, it.came, it.of_seats
            )?;
            match it.saving_per_hour {
                _ if it.seats == *seats => writeln!(f, "Keep spec.seats at {seats}.\n")?,
                Some(saving) if saving < 0.0 => writeln!(
                    f,
                    "Set spec.seats to {}, for {:.2} more an hour of class.\n",
                    it.seats, -saving
                )?,
                Some(saving) => writeln!(
                    f,
                    "Set spec.seats to {}, which saves {saving:.2} an hour of class.\n",
                    it.seats
                )?,
                None => writeln!(f, "Set spec.seats to {}.\n", it.seats)?,
            }
        }
        if let Some(lack) = &self.too_little_data {
            return writeln!(
                f,
                "There is too little data on {course}: {lack}.\nRun its material in a pod with the course's label, in class or outside it, under a TimeSlice or Exclusive profile. MPS and MIG hide activity."
            );
        }
        writeln!(
            f,
            "{course}, from {} measured pods: 95% held at most {} MiB of GPU memory, and they were busy {}% of the time.\n",
            measured.pods,
            measured.peak_memory_mib.unwrap_or(0),
            measured.busy_percent().unwrap_or(0),
        )?;
        if self.groups.is_empty() {
            return writeln!(
                f,
                "No node group of its profile is known to have that much GPU memory. Set node.gpuMemory in the GpuPool, or use larger GPUs."
            );
        }
        write!(f, "{}", self.table())?;
        writeln!(
            f,
            "\nNodes and savings are for all {seats} seats on that group. To take the advice, set spec.profile to a TimeSlice profile with that seatsPerGpu, gpuMemoryPerSeat and maxSeatsPerGpu, or for 1 seat to an Exclusive one."
        )?;
        if measured.measured_in_class {
            writeln!(
                f,
                "FULL is the percentage of the time in class for which a card would have had too little memory, and PACKED the same at maxSeatsPerGpu."
            )
        } else {
            writeln!(
                f,
                "No class has been measured yet, so every student is taken to be at that peak at once."
            )
        }
    }
}
