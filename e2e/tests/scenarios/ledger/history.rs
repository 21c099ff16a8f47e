//! What has been charged stays so, whatever becomes of prices, budgets and the cluster.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use schoolbell_e2e::campus::{Pool, Student, join};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, wait};
use serde_json::json;
use tokio::time::sleep;

use super::{ROUNDING, Report, about, budget, fleet_at, records, with_a_fleet, work};
use crate::tell;
use schoolbell_e2e::checks::{json_of, paying_for, says};

const FORMULA: &str = "=HYPERLINK(\"x\",1)\u{1b}[2J";

#[tokio::test]
async fn history_outlives_a_price_a_budget_and_a_restore() {
    tell(with_a_fleet(1), async |cluster| {
        budget(cluster, "science", json!({})).await?;
        let spec = json!({"parent": "science", "namespaces": ["lab"]});
        let physics = budget(cluster, "physics", spec.clone()).await?;
        ensure!(records(cluster).await?.is_empty(), "nothing has run yet");
        let pool = Pool::create(cluster, "lab", Group::T4, 1, fleet_at(2)).await?;
        join(cluster, "lab", "lab").await?;
        let pod = Student::create(cluster, "lab", "a", work(FORMULA, "physics", Some(6))).await?;
        pod.running().await?;
        let before = Report::past(cluster, Timestamp::now() + Duration::from_secs(7), "").await?;
        let spent = before.seconds("cost", "budget", "physics");
        ensure!(
            (4.0..=7.0).contains(&spent.round()),
            "six seconds cost {spent}"
        );
        let csv = cluster
            .kubectl(&["schoolbell", "report", "--by", "user", "-o", "csv"])
            .await?;
        says(
            &csv,
            &[
                "user,kind,gpu_hours,cost\n",
                r#""'=HYPERLINK(""x"",1)\u{1b}[2J",work,"#,
            ],
        )?;

        physics.delete().await?;
        let after = a_new_price_counts_from_then_on(cluster, &pool, &before).await?;
        about(
            after.seconds("cost", "budget", "physics"),
            spent,
            "the old work",
        )?;
        let above = async || {
            let report = Report::of(cluster, "--budget science").await?;
            about(report.total_seconds("cost"), spent, "its parent's spend")
        };
        above().await?;

        restore_beside_a_new_ledger(cluster).await?;
        above().await?;
        budget(cluster, "physics", spec).await?;
        for name in ["physics", "science"] {
            wait::until("status.used", async || {
                let status = json_of(cluster, &["get", "budget", name]).await?["status"].take();
                let used = status["used"]["cost"].as_f64().context("no figure")?;
                ensure!((used * 3600.0 - spent).abs() < 0.4, "{status}");
                Ok(())
            })
            .await?;
        }
        Ok(())
    })
    .await;
}

async fn a_new_price_counts_from_then_on(
    cluster: &Cluster,
    pool: &Pool<'_>,
    before: &Report,
) -> Result<Report> {
    let asked = Timestamp::now();
    pool.patch(json!({"spec": fleet_at(10)})).await?;
    pool.status_when("the new price", |_| true).await?;
    let known = Timestamp::now();
    let after = Report::past(cluster, known + Duration::from_secs(2), "").await?;
    let (from, to) = (before.until()?.as_second(), after.until()?.as_second());
    let grown = after.total_seconds("cost") - before.total_seconds("cost");
    let is_split_at = |change: i64| {
        let cost = i32::try_from(2 * (change - from) + 10 * (to - change));
        cost.is_ok_and(|cost| about(grown, cost.into(), "").is_ok())
    };
    ensure!(
        (asked.as_second()..=known.as_second()).any(is_split_at),
        "{from} to {to} cost {grown}, with a change at {asked}"
    );
    Ok(after)
}

/// As on a new cluster, the operator has begun another ledger by the time the backup is restored.
async fn restore_beside_a_new_ledger(cluster: &Cluster) -> Result<()> {
    cluster.operator().stop().await?;
    let before = Report::of(cluster, "").await?;
    let mut backup = json_of(cluster, &["get", "usagerecords"]).await?;
    for record in backup["items"].as_array_mut().context("not a list")? {
        *record = json!({"apiVersion": record["apiVersion"], "kind": record["kind"], "metadata": {"name": record["metadata"]["name"]}, "spec": record["spec"]});
    }
    cluster
        .kubectl(&["delete", "usagerecords", "--all"])
        .await?;
    // A new cluster has no finished pod to charge afresh.
    cluster
        .kubectl(&["delete", "pods", "--all", "-n", "lab"])
        .await?;
    cluster.operator().start().await?;
    let fresh = Report::past(cluster, before.until()?, "--budget science").await?;
    about(fresh.total_seconds("cost"), 0.0, "a new ledger's spend")?;

    let file = cluster.dir().join("backup.json");
    std::fs::write(&file, backup.to_string())?;
    cluster
        .kubectl(&["create", "-f", &file.to_string_lossy()])
        .await?;
    let after = Report::past(cluster, Timestamp::now(), "").await?;
    says(
        &after.0["warnings"].to_string(),
        &["begins a second ledger"],
    )
}

#[tokio::test]
async fn a_deleted_pod_is_charged_to_its_end_and_then_nothing_is_written() {
    tell(<_>::default(), async |cluster| {
        Pool::create(cluster, "lab", Group::T4, 1, json!({})).await?;
        join(cluster, "lab", "lab").await?;
        let pod = Student::create(cluster, "lab", "a", work("ada", "default", None)).await?;
        let node = pod.running().await?.node;
        sleep(Duration::from_secs(6)).await;
        pod.delete().await?;
        paying_for(cluster, 0, |_| true).await?;
        let rental = cluster
            .cloud()
            .record()
            .rental(&node)
            .cloned()
            .context("no node")?;
        let released = rental.released.context("it is rented")?;
        let report =
            Report::past(cluster, Timestamp::from_second(released.as_second())?, "").await?;

        let run = cluster
            .cloud()
            .record()
            .run(&pod.full_name())
            .cloned()
            .context("no run")?;
        let ran = run
            .stopped
            .context("it runs")?
            .duration_since(run.started)
            .as_secs_f64();
        let charged = 2.0 * report.worked("default");
        ensure!(
            (ran - 2.0 - ROUNDING..=ran).contains(&charged),
            "{charged} s for {ran} s"
        );

        // The budget pays from the order on, as the cloud bills.
        let (metered, paid) = (
            report.seconds("cost", "budget", "default"),
            rental.paid_time().as_secs_f64(),
        );
        let booting = (rental.ready.context("it never came")?).duration_since(rental.requested);
        println!("{metered:.1} s were metered of {paid:.1} s, with {booting:#} to boot");
        ensure!((paid - 3.0..=paid + 1.0).contains(&metered));

        sleep(Duration::from_secs(6)).await;
        let written = records(cluster).await?;
        cluster.operator().restart().await?;
        sleep(Duration::from_secs(22)).await;
        ensure!(records(cluster).await? == written, "the ledger was written");
        Ok(())
    })
    .await;
}
