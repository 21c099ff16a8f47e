//! The faults that are done to the cluster at a moment of the day, and not to a request.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::Api;
use schoolbell_crds::course_schedule::State;
use schoolbell_crds::names::{COURSE_LABEL, LEASE};
use schoolbell_e2e::campus::Student;
use schoolbell_e2e::checks::{json_of, says};
use schoolbell_e2e::cluster::NAMESPACE;
use schoolbell_e2e::{Cluster, wait};
use serde_json::json;
use tokio::time::sleep;

use crate::day::{COURSE, Day, Moment, OVERSTAYER, POOL, TEAM};
use crate::fault::{Fault, Thing};
use crate::meddler::Parking;

/// For writes that were held up to land, and for what they did to be seen.
const LANDING: Duration = Duration::from_secs(2);

/// The leader's writes are held up before the moment gives it anything to write.
pub async fn ahead_of(moment: Moment, day: &Day<'_>) -> Result<()> {
    if day.meddler.faults.contains(&Fault::LeaderDeposed(moment)) {
        let leader = leader(day.cluster).await?;
        day.meddler.park(Some(Parking::Replica(leader)));
    }
    Ok(())
}

pub async fn at(moment: Moment, day: &Day<'_>) -> Result<()> {
    for &fault in &day.meddler.faults {
        if Box::pin(act(fault, moment, day)).await? {
            day.meddler.note_struck(fault);
        }
    }
    Ok(())
}

/// Says whether the fault has now struck.
async fn act(fault: Fault, moment: Moment, day: &Day<'_>) -> Result<bool> {
    use Moment::{Dismissal, InClass, WarmUp};
    let Day {
        cluster, meddler, ..
    } = *day;
    match (fault, moment) {
        (Fault::ApiServerRestarts(at), _) if at == moment => cluster.restart_api_server().await?,
        (Fault::LeaderDeposed(_), InClass) => {
            ensure!(meddler.parked() > 0, "the old leader wrote nothing");
            meddler.release();
            sleep(LANDING).await;
        }
        (Fault::Remade(Thing::Pod), InClass) => remake_a_pod_under_its_patch(day).await?,
        (Fault::Remade(Thing::Course), WarmUp) => {
            let is_begun = |state| matches!(state, Some(State::Warming | State::Short));
            (day.course.status_when("a warm-up", |it| is_begun(it.state))).await?;
            remake(cluster, &["courseschedule", COURSE, "-n", COURSE]).await?;
        }
        (Fault::Remade(Thing::Job), InClass) => {
            remake(cluster, &["job", &day.job.name, "-n", TEAM]).await?;
        }
        (Fault::Remade(Thing::Pool), InClass) => remake(cluster, &["gpupool", POOL]).await?,
        (Fault::Remade(Thing::Budget), WarmUp) => remake(cluster, &["budget", TEAM]).await?,
        // The operator makes these again itself.
        (Fault::Remade(Thing::GpuNode), WarmUp | InClass) => {
            cluster.kubectl(&["delete", "gpunodes", "--all"]).await?;
        }
        (Fault::Remade(Thing::Lease), WarmUp) => {
            (cluster.kubectl(&["delete", "lease", LEASE, "-n", NAMESPACE])).await?;
        }
        (Fault::ClockSteps(hours), WarmUp) => {
            meddler.set_clock(hours)?;
            return Ok(false);
        }
        (Fault::ClockSteps(_), InClass) => {
            says(&cluster.operator().log()?, &["clock disagrees"])?;
            cluster.operator().restart().await?;
        }
        (Fault::DisruptionBudget, InClass) => {
            let pin = format!(
                "create pdb pin -n {COURSE} --min-available=1 --selector={COURSE_LABEL}={COURSE}"
            );
            cluster.kubectl(&pin.split(' ').collect::<Vec<_>>()).await?;
            return Ok(false);
        }
        (Fault::DisruptionBudget, Dismissal) => lift_the_disruption_budget(cluster).await?,
        _ => return Ok(false),
    }
    Ok(true)
}

async fn leader(cluster: &Cluster) -> Result<String> {
    let lease = json_of(cluster, &["get", "lease", LEASE, "-n", NAMESPACE]).await?;
    let holder = lease["spec"]["holderIdentity"].as_str();
    let (name, _) = (holder.and_then(|it| it.split_once('_'))).context("nobody leads")?;
    Ok(name.into())
}

/// With the spec that its owner wrote, as a GitOps tool would.
async fn remake(cluster: &Cluster, object: &[&str]) -> Result<()> {
    let mut manifest = json_of(cluster, &[&["get"], object].concat()).await?;
    let mut filled_in = json!({"status": null, "metadata": {
        "uid": null, "resourceVersion": null, "labels": null, "annotations": null,
    }});
    if manifest["kind"] == "Job" {
        let labels = json!({"controller-uid": null, "batch.kubernetes.io/controller-uid": null});
        filled_in["spec"] = json!({"suspend": null, "selector": null, "template": {"metadata": {"labels": labels}}});
    }
    json_patch::merge(&mut manifest, &filled_in);
    cluster.kubectl(&[&["delete"], object].concat()).await?;
    cluster.apply(&manifest.to_string()).await.map(drop)
}

/// A seat is freed and promised to a pod, which goes. The seat is then given to another, and the
/// old promise lands on a new pod of the first one's name.
async fn remake_a_pod_under_its_patch(day: &Day<'_>) -> Result<()> {
    const GHOST: &str = "ghost";
    let pods = Api::namespaced(day.cluster.client(), COURSE);
    let neighbour = Student::new(day.cluster, pods, "student-2");
    neighbour.delete().await?;
    day.meddler.park(Some(Parking::Seat(GHOST)));
    let ghost = day.student(GHOST).await?;
    wait::until("its seat's patch", async || {
        ensure!(day.meddler.parked() > 0, "none was sent");
        Ok(())
    })
    .await?;
    ghost.delete().await?;
    day.student(&neighbour.name).await?.running().await?;
    day.meddler.park(None);
    day.student(GHOST).await?.waiting("NoSeat").await?;
    day.meddler.release();
    sleep(LANDING).await;
    ghost.delete().await
}

async fn lift_the_disruption_budget(cluster: &Cluster) -> Result<()> {
    wait::until("an eviction to be refused, and tried again", async || {
        let mut writes = cluster.writes()?;
        writes.retain(|it| it.code == 429 && it.path.contains(OVERSTAYER));
        ensure!(writes.len() >= 3, "{writes:?}");
        Ok(())
    })
    .await?;
    let record = cluster.cloud().record();
    let run = record.run(&format!("{COURSE}/{OVERSTAYER}"));
    ensure!(run.is_some_and(|it| it.stopped.is_none()), "{run:?}");
    (cluster
        .kubectl(&["delete", "pdb", "pin", "-n", COURSE])
        .await)
        .map(drop)
}
