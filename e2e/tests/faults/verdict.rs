//! How every day must go and end, by the API server's and the cloud's own records.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use schoolbell_crds::names::{PREEMPTED_ANNOTATION, PROFILE_LABEL};
use schoolbell_e2e::campus::Job;
use schoolbell_e2e::checks::{all_is_in_order, paying_for};
use schoolbell_e2e::cloud::{Record, Run};
use schoolbell_e2e::report::Report;
use schoolbell_e2e::{Cluster, wait};

use crate::day::{CONTRACT, COURSE, NODES, OVERSTAYER, TEAM};
use crate::meddler::Meddler;

/// Longer than the operator ever sleeps.
const QUIET: Duration = Duration::from_secs(11);
/// Seconds. The report rounds to millionths of an hour.
const ROUNDING: f64 = 0.05;
/// Seconds. The meter rounds a run inwards, and a busy machine is late to report a start.
const SLACK: f64 = 4.0;

pub async fn the_job_is_unharmed(job: &Job<'_>) -> Result<()> {
    let job = job.get().await?;
    let is_marked = job.annotations().contains_key(PREEMPTED_ANNOTATION);
    let status = job.status.context("it has no status")?;
    ensure!(
        !is_marked && status.failed.or(status.succeeded).is_none(),
        "{status:?}"
    );
    Ok(())
}

/// Asked in class, as the nodes that were switched are gone by the end of the day.
pub async fn no_cordon_is_left(cluster: &Cluster) -> Result<()> {
    wait::until("every cordon to be lifted", async || {
        let nodes = Api::<Node>::all(cluster.client());
        for node in nodes.list(&ListParams::default()).await? {
            ensure!(!is_cordoned(&node), "{node:?}");
        }
        Ok(())
    })
    .await
}

fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().and_then(|it| it.unschedulable) == Some(true)
}

pub async fn on_the_day(cluster: &Cluster, meddler: &Meddler, dismissed: Timestamp) -> Result<()> {
    paying_for(cluster, 0, |rental| !rental.fixed).await?;
    meddler.stop()?;
    let record = cluster.cloud().record();
    promises_were_kept(&record, dismissed)?;
    tokio::try_join!(nothing_is_left(cluster), it_falls_quiet(cluster))?;
    nothing_is_charged_twice(cluster, &record, meddler.faults.is_empty()).await?;
    all_is_in_order(cluster).await
}

fn seconds(run: &Run) -> f64 {
    let stopped = run.stopped.unwrap_or_else(Timestamp::now);
    stopped.duration_since(run.started).as_secs_f64()
}

fn runs<'a>(record: &'a Record, prefix: &'a str) -> impl Iterator<Item = &'a Run> {
    let has_gpu = record.runs.iter().filter(|run| run.gpus > 0);
    has_gpu.filter(move |run| run.pod.starts_with(prefix))
}

fn promises_were_kept(record: &Record, dismissed: Timestamp) -> Result<()> {
    let research: Vec<_> = runs(record, TEAM).collect();
    ensure!(research.len() == 3, "research ran as {research:?}");
    for run in &research[..2] {
        let lasted = run.stopped.map(|it| it.duration_since(run.started));
        ensure!(
            lasted.is_some_and(|it| it.as_secs() >= CONTRACT),
            "a contract was broken: {run:?}"
        );
    }
    let overstayer = record.run(&format!("{COURSE}/{OVERSTAYER}"));
    ensure!(
        overstayer.is_some_and(|run| run.stopped > Some(dismissed)),
        "a student was stopped in class: {overstayer:?}"
    );
    let rentals = || record.nodes.iter().filter(|it| !it.fixed);
    for time in rentals().map(|it| it.requested) {
        let rented = rentals().filter(|it| it.requested <= time && Some(time) < it.released);
        ensure!(rented.count() <= NODES as usize, "{:?}", record.nodes);
    }
    Ok(())
}

async fn nothing_is_left(cluster: &Cluster) -> Result<()> {
    wait::until("all that the day made to go", async || {
        let left = (cluster.kubectl(&["get", "pods,gpunodes", "-A", "-o", "name"])).await?;
        ensure!(left.is_empty(), "{left}");
        let nodes = Api::<Node>::all(cluster.client());
        for node in nodes.list(&ListParams::default()).await? {
            let is_labelled = node.labels().contains_key(PROFILE_LABEL);
            ensure!(!is_cordoned(&node) && !is_labelled, "{node:?}");
        }
        Ok(())
    })
    .await
}

async fn it_falls_quiet(cluster: &Cluster) -> Result<()> {
    let began = Timestamp::now();
    wait::until("quiet", async || {
        let writes = cluster.writes()?.into_iter();
        let last = writes.rev().find(|write| write.resource != "leases");
        let since = last.as_ref().map_or(began, |write| write.at.max(began));
        ensure!(since + QUIET <= Timestamp::now(), "{last:?}");
        Ok(())
    })
    .await
}

/// Nobody pays for more than they ran, nor everybody for more than was rented. A fault may lose the
/// few seconds of a student who leaves between two checkpoints.
async fn nothing_is_charged_twice(
    cluster: &Cluster,
    record: &Record,
    is_clean: bool,
) -> Result<()> {
    let last_stop = runs(record, "").filter_map(|run| run.stopped).max();
    let by_user = Report::past(cluster, last_stop.context("nothing ran")?, "--by user").await?;
    let by_budget = Report::of(cluster, "--by budget").await?;
    let charged = by_budget.worked(TEAM);
    let ran: f64 = runs(record, TEAM).map(seconds).sum();
    ensure!(
        0.0 < charged && charged <= ran + ROUNDING,
        "research ran {ran} s, and is charged {charged}"
    );
    for run in runs(record, COURSE) {
        let (_, user) = run.pod.split_once('/').context("no namespace")?;
        let charged = 2.0 * by_user.seconds("gpuHours", "user", user);
        let ran: f64 = runs(record, &run.pod).map(seconds).sum();
        ensure!(
            charged <= ran + ROUNDING && (!is_clean || ran - SLACK <= charged),
            "{user} ran {ran} s, and is charged {charged}"
        );
    }
    let rentals = record.nodes.iter();
    let rented: f64 = rentals.map(|it| it.paid_time().as_secs_f64()).sum();
    let charged = by_user.total_seconds("gpuHours");
    ensure!(
        charged <= rented,
        "{rented} s were rented, and {charged} are charged"
    );
    Ok(())
}
