//! A class of three, on one GPU.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use k8s_openapi::api::core::v1::{Container, Node};
use kube::api::{ListParams, PostParams};
use kube::{Api, ResourceExt};
use schoolbell_crds::names::IMAGE_ANNOTATION;
use schoolbell_crds::{CourseSchedule, GpuNode};
use schoolbell_e2e::campus::Class;
use schoolbell_e2e::checks::says;
use schoolbell_e2e::cloud::GPU;
use schoolbell_e2e::cluster::real_node::{NODE, RealNode};
use schoolbell_e2e::wait;
use serde_json::json;

use crate::notebook::{self, IMAGE_BYTES};

pub const STUDENTS: [&str; 3] = ["ada", "bob", "cy"];

pub async fn warm_up(node: &RealNode, image: &str) -> Result<()> {
    let pool = json!({
        "apiVersion": "schoolbell.dev/v1alpha1",
        "kind": "GpuPool",
        "metadata": {"name": "teaching"},
        "spec": {
            "nodeGroups": [{
                "name": "t4",
                "nodeSelector": {"kubernetes.io/hostname": NODE},
                "node": {"gpuModel": "T4", "gpus": 1, "cpu": "2", "memory": "4Gi"},
                "maxNodes": 1,
                "pricePerHour": 1,
            }],
            "profiles": [{"name": "light", "mode": "TimeSlice", "seatsPerGpu": 3, "gpuMemoryPerSeat": "6Gi"}],
        },
    });
    let labels = json!({
        "schoolbell.dev/pool": "teaching",
        "pod-security.kubernetes.io/enforce": "restricted",
    });
    let namespace = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "vision", "labels": labels},
    });
    let course = json!({
        "apiVersion": "schoolbell.dev/v1alpha1",
        "kind": "CourseSchedule",
        "metadata": {"name": "cs231", "namespace": "vision"},
        "spec": {"seats": 3, "timeZone": "UTC", "images": [image], "meetings": [Class::starting_in(20).meeting()]},
    });
    node.apply(&format!("{pool}{namespace}{course}")).await?;

    let courses = Api::<CourseSchedule>::namespaced(node.client(), "vision");
    wait::until("three seats", async || {
        let status = courses.get("cs231").await?.status.context("no status")?;
        ensure!(status.seats_ready == 3, "{status:?}");
        Ok(())
    })
    .await?;
    the_node_is_cut_and_holds(node, image).await
}

async fn the_node_is_cut_and_holds(node: &RealNode, image: &str) -> Result<()> {
    let report = Api::<GpuNode>::all(node.client()).get(NODE).await?.status;
    let inventory = report.and_then(|it| it.inventory).context("no inventory")?;
    ensure!(inventory.gpu_model.contains("T4"), "{inventory:?}");

    let nodes = Api::<Node>::all(node.client());
    let status = nodes.get(NODE).await?.status.unwrap_or_default();
    assert_eq!(status.allocatable.unwrap_or_default()[GPU].0, "3");

    let ours = ListParams::default().labels("schoolbell.dev/role=warmer");
    let mut warmers = notebook::pods(node).list(&ours).await?.items;
    warmers.sort_by_key(|it| it.annotations()[IMAGE_ANNOTATION] != image);
    let images: Vec<_> = (warmers.iter().map(|it| &it.annotations()[IMAGE_ANNOTATION])).collect();
    ensure!(
        images.len() == 2 && images[1].ends_with("/hami:v1"),
        "{images:?}"
    );
    let pulled = format!(r#"Successfully pulled image "{image}""#);
    let bytes: u64 = wait::until("the kubelet to tell of the pull", async || {
        let pulls = notebook::pulls(node, &warmers[0].name_any()).await?;
        let rest = pulls.split_once(&pulled).with_context(|| pulls.clone())?.1;
        let size = rest.split_once("Image size: ").context("no size")?.1;
        Ok(size.split(' ').next().unwrap_or_default().parse()?)
    })
    .await?;
    assert!(bytes >= IMAGE_BYTES, "only {bytes} bytes were pulled");
    Ok(())
}

/// Both get a seat at once. The second brings an image of the same size that was not warmed.
pub async fn start_warm_and_cold(
    node: &RealNode,
    warmed: &str,
    other: &str,
) -> Result<(SignedDuration, SignedDuration)> {
    let warm = notebook::start(node, "ada", warmed).await?;
    let cold = notebook::start(node, "bob", other).await?;
    for (student, origin) in [
        ("ada", "2027\" already present"),
        ("bob", "Successfully pulled"),
    ] {
        wait::until("the kubelet to tell of both its images", async || {
            let pulls = notebook::pulls(node, student).await?;
            ensure!(
                pulls.contains(origin) && pulls.contains("hami:v1\" already present"),
                "{pulls}"
            );
            Ok(())
        })
        .await?;
    }
    Ok((warm, cold))
}

pub async fn fill_the_last_seat(node: &RealNode, image: &str) -> Result<()> {
    let mut pod = notebook::pod("cy", image)?;
    let containers = &mut pod.spec.get_or_insert_default().containers;
    containers.push(Container {
        name: "proxy".into(),
        resources: None,
        ..containers[0].clone()
    });
    notebook::pods(node)
        .create(&PostParams::default(), &pod)
        .await?;
    assert_eq!(
        notebook::said(node, "cy", "proxy").await?.limit,
        "unlimited"
    );
    let mut seats = BTreeSet::new();
    for student in STUDENTS {
        let started = notebook::started(node, student).await?;
        says(&started.terms, &["cs231", "sureUntil"])?;
        assert_eq!(started.limit, "6144m");
        seats.insert(started.seat);
    }
    assert_eq!(Vec::from_iter(seats), ["GPU-0::0", "GPU-0::1", "GPU-0::2"]);
    Ok(())
}
