//! 1,000 students at the bell, and the same pods with no Schoolbell in their way.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{DeleteParams, ListParams};
use schoolbell_crds::names::{COURSE_LABEL, USER_ANNOTATION};
use schoolbell_e2e::campus::{Class, Course, Pool, gpu_pod};
use schoolbell_e2e::cloud::{GPU, Group};
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::json;
use tokio::time::sleep;

use super::arrivals;
use super::watching::{self, Passes, Writes};

const NODES: u32 = 70;
const STUDENTS: usize = 1000;
const LONE_PODS: usize = 31;
/// It has not joined a pool.
const BARE: &str = "default";
const COURSE: &str = "vision";

pub async fn measure(options: Options) -> Result<()> {
    let cluster = &Cluster::start(options).await?;
    eprintln!("Warming {NODES} nodes of 16 seats");
    let profiles = json!({"profiles": [{"name": "light", "mode": "TimeSlice", "seatsPerGpu": 4}]});
    Pool::create(cluster, "teaching", Group::A100, NODES, profiles).await?;
    let (class, kept) = (Class::starting_in(-1), json!({"noShowAfter": "Never"}));
    let course = Course::create(cluster, COURSE, "teaching", NODES * 16, class, kept).await?;
    course.warm().await?;
    watching::settled(cluster).await?;

    watching::print_memory(cluster, "in the warm-up")?;

    eprintln!("The pods alone, with the operator stopped");
    cluster.operator().stop().await?;
    let bare_alone = alone(cluster, BARE).await?;
    let bare = rush(cluster, BARE).await?;
    clear(cluster, BARE).await?;

    eprintln!("The same pods as students");
    cluster.operator().start().await?;
    watching::settled(cluster).await?;
    let gated_alone = alone(cluster, COURSE).await?;
    let (began, passes) = (Timestamp::now(), Passes::so_far(cluster).await?);
    let gated = rush(cluster, COURSE).await?;
    let passes = passes.since(cluster).await?;
    watching::settled(cluster).await?;

    println!(
        "All {STUDENTS} bound: {gated:.1?} against {bare:.1?}, or {:.2} times, in {passes}",
        gated.div_duration_f64(bare)
    );
    println!(
        "A lone pod, median of {LONE_PODS}: {gated_alone:.1?} against {bare_alone:.1?}, or {:.1?} more",
        gated_alone.saturating_sub(bare_alone)
    );
    Writes::since(cluster, began)?.print_per_pod(STUDENTS)?;
    watching::print_idling(cluster).await?;
    watching::print_memory(cluster, "in the rush")
}

fn student(namespace: &str, name: &str, batch: &str) -> Result<Pod> {
    let changes = json!({
        "metadata": {
            "namespace": namespace,
            "labels": {COURSE_LABEL: COURSE, "batch": batch},
            "annotations": {USER_ANNOTATION: name},
        },
        "spec": {"tolerations": [{"key": GPU, "operator": "Exists"}]},
    });
    Ok(serde_json::from_value(gpu_pod(name, &changes))?)
}

async fn rush(cluster: &Cluster, namespace: &str) -> Result<Duration> {
    let pods = (0..STUDENTS).map(|it| student(namespace, &format!("student-{it}"), "rush"));
    let pods = pods.collect::<Result<Vec<_>>>()?;
    arrivals::time(cluster, &pods, "batch=rush", STUDENTS).await
}

async fn alone(cluster: &Cluster, namespace: &str) -> Result<Duration> {
    let mut times = Vec::new();
    for number in 0..LONE_PODS {
        let name = format!("lone-{number}");
        let (pod, labels) = (student(namespace, &name, &name)?, format!("batch={name}"));
        times.push(arrivals::time(cluster, &[pod], &labels, 1).await?);
        sleep(Duration::from_millis(700)).await;
    }
    clear(cluster, namespace).await?;
    times.sort();
    Ok(times[LONE_PODS / 2])
}

async fn clear(cluster: &Cluster, namespace: &str) -> Result<()> {
    let pods = Api::<Pod>::namespaced(cluster.client(), namespace);
    let students = ListParams::default().labels("batch");
    pods.delete_collection(&DeleteParams::default(), &students)
        .await?;
    wait::until("the pods to go", async || {
        let left = pods.list_metadata(&students.clone().limit(1)).await?;
        ensure!(left.items.is_empty(), "some are left");
        Ok(())
    })
    .await?;
    // The scheduler's allowance of requests fills again.
    sleep(Duration::from_secs(5)).await;
    Ok(())
}
