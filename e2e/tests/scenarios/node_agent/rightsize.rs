//! From a GPU's processes, through the agent and the operator, to the plugin's advice.

use anyhow::{Result, ensure};
use schoolbell_crds::class_use::Peak;
use schoolbell_e2e::campus::{Class, Course, node_group};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::guard::seated;
use super::node::TestNode;
use schoolbell_e2e::checks::{json_of, says};

/// Twelve seats at two a T4, on nodes that cost 0.5 an hour. The class is tomorrow.
async fn course<'a>(cluster: &'a Cluster, name: &str) -> Result<Course<'a>> {
    let node = TestNode::add(cluster, Group::T4).await?;
    let mut group = node.group();
    group["node"] = node_group(Group::T4, 1)["node"].take();
    group["pricePerHour"] = json!(0.5);
    node.pool(json!({"nodeGroups": [group]})).await?;
    Course::create(
        cluster,
        name,
        &node.name,
        12,
        Class::starting_in(86_400),
        json!({}),
    )
    .await
}

async fn advice(cluster: &Cluster, course: &str, pods: u32) -> Result<Value> {
    wait::until("enough data", async || {
        let verb = [
            "schoolbell",
            "rightsize",
            course,
            "-n",
            course,
            "--min-measured=6s",
        ];
        let answer = json_of(cluster, &verb).await?;
        ensure!(
            answer["tooLittleData"].is_null() && answer["measured"]["pods"] == pods,
            "{answer}"
        );
        let figures = [
            "seatsPerGpu",
            "limitedBy",
            "nodesNow",
            "nodes",
            "savingPerHour",
            "gpuMemoryPerSeatMib",
        ];
        Ok(figures
            .iter()
            .map(|name| answer["groups"][0][name].clone())
            .collect())
    })
    .await
}

pub async fn a_light_class(cluster: &Cluster) -> Result<()> {
    let course = course(cluster, "light").await?;
    course.move_to(Class::starting_in(-1)).await?;
    let verb = ["schoolbell", "rightsize", "light/light"];
    says(
        &cluster.kubectl(&verb).await?,
        &["too little data", "has been measured"],
    )?;

    tokio::try_join!(
        seated(&course, "ada", "1000Mi, 1000Mi"),
        seated(&course, "bob", "1900Mi")
    )?;
    // 15,360 MiB / (2,048 x 1.2) is 6 seats, so 2 nodes in place of 6.
    assert_eq!(
        advice(cluster, "light", 2).await?,
        json!([6, "GpuMemory", 6, 2, 2.0, 2560])
    );
    says(
        &cluster.kubectl(&verb).await?,
        &["too little data", "600 s are needed"],
    )?;
    let status = course
        .status_when("a summary", |it| !it.usage.is_empty())
        .await?;
    assert!(!status.usage[0].outside_class);
    let held = status.usage[0].current.as_ref().map(|it| &it.held[..]);
    assert_eq!(held, Some(&[Peak { mib: 2048, pods: 2 }][..]));
    Ok(())
}

pub async fn a_heavy_rehearsal(cluster: &Cluster) -> Result<()> {
    let course = course(cluster, "heavy").await?;
    let teacher = seated(&course, "teacher", "3000Mi busy").await?;
    // Memory would allow 4 seats, but a pod that is always busy needs the GPU to itself.
    let expected = json!([1, "BusyTime", 6, 12, -3.0, null]);
    assert_eq!(advice(cluster, "heavy", 1).await?, expected);
    teacher.delete().await?;
    assert_eq!(advice(cluster, "heavy", 1).await?, expected);
    Ok(())
}
