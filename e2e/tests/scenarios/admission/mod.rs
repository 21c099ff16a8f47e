//! What the chart's policies refuse, on a cluster that has a class under way.

mod devices;
mod openshift;
mod operator_token;
mod unwritable;

use anyhow::{Context, Result, ensure};
use schoolbell_crds::names::PROFILE_LABEL;
use schoolbell_e2e::campus::{Class, Course, Pool, Student, gpu_pod};
use schoolbell_e2e::checks::{all_is_in_order, json_of, refusal, says};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::json;

use crate::tell;

const JOINED: &str = "vision";

async fn in_class(story: impl AsyncFnOnce(&Cluster, &Course<'_>) -> Result<()>) {
    let options = Options {
        own_certificates: true,
        helm_values: vec!["admission.allowedClaimTemplates={rdma}".into()],
        ..Options::default()
    };
    tell(options, async |cluster| {
        let profiles = json!({"profiles": [
            {"name": "light", "mode": "TimeSlice", "seatsPerGpu": 2},
            {"name": "fenced", "mode": "MPS", "seatsPerGpu": 2},
        ]});
        Pool::create(cluster, "teaching", Group::T4, 1, profiles).await?;
        let class = Class::starting_in(-1);
        let course = Course::create(cluster, JOINED, "teaching", 2, class, json!({})).await?;
        course.warm().await?;
        story(cluster, &course).await?;
        all_is_in_order(cluster).await
    })
    .await;
}

#[tokio::test]
async fn every_other_way_to_a_gpu_is_refused() {
    in_class(async |cluster, _| {
        no_policy_has_a_type_warning(cluster).await?;
        devices::are_refused(cluster).await?;
        only_a_client_of_mps_must_leave_shared_memory_alone(cluster).await
    })
    .await;
}

#[tokio::test]
async fn the_operators_token_reaches_only_its_own_work() {
    in_class(operator_token::is_held).await;
}

#[tokio::test]
async fn a_pod_that_cannot_be_patched_is_told_why_and_holds_no_seat() {
    in_class(unwritable::are_told).await;
}

async fn no_policy_has_a_type_warning(cluster: &Cluster) -> Result<()> {
    wait::until("every policy to pass the type check", async || {
        let listed = json_of(cluster, &["get", "validatingadmissionpolicies"]).await?;
        for policy in listed["items"].as_array().context("no list")? {
            let (name, status) = (&policy["metadata"]["name"], &policy["status"]);
            ensure!(status["typeChecking"] == json!({}), "{name}: {status}");
        }
        Ok(())
    })
    .await
}

async fn only_a_client_of_mps_must_leave_shared_memory_alone(cluster: &Cluster) -> Result<()> {
    let mut pod = gpu_pod(
        "own-memory",
        &json!({"spec": {"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}]}}),
    );
    pod["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "shm", "mountPath": "/dev/shm"}]);
    let with_profile = async |profile: &str| {
        let mut pod = pod.clone();
        pod["metadata"]["labels"] = json!({PROFILE_LABEL: profile});
        Student::create(cluster, JOINED, "own-memory", pod).await
    };
    is_refused(
        with_profile("fenced").await,
        "MPS",
        &["/dev/shm", "Remove that mount"],
    )?;
    with_profile("light").await?.delete().await
}

fn is_refused<T>(outcome: Result<T>, what: impl std::fmt::Display, with: &[&str]) -> Result<()> {
    (refusal(outcome).and_then(|said| says(&said, with))).with_context(|| what.to_string())
}
