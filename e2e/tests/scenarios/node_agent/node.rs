//! One node: its Node, its `GpuNode`, and the truth about its GPUs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use schoolbell_crds::gpu_node::{GpuNode, GpuNodeStatus, Phase, PodUse, Request};
use schoolbell_crds::names::HOSTNAME_LABEL;
use schoolbell_e2e::Cluster;
use schoolbell_e2e::campus::{Handle, Pool, Student};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::nvidia::{Gpus, PROCESSES_ANNOTATION, Seat};
use serde_json::{Value, json};

pub struct TestNode<'a> {
    cluster: &'a Cluster,
    pub name: String,
    pub gpus: Arc<Gpus>,
    pub object: Handle<'a, Node>,
    pub gpu_node: Handle<'a, GpuNode>,
}

/// The fields by which a profile or a request asks for `seat`, with one more.
fn cut(seat: Seat, (key, value): (&str, Value)) -> Value {
    match seat {
        Seat::WholeGpu => json!({key: value, "mode": "Exclusive"}),
        Seat::TimeSlice { of } => json!({key: value, "mode": "TimeSlice", "seatsPerGpu": of}),
        Seat::MpsClient { of } => json!({key: value, "mode": "MPS", "seatsPerGpu": of}),
        Seat::MigSlice(slice) => json!({key: value, "mode": "MIG", "migProfile": slice}),
    }
}

pub fn profile(name: &str, seat: Seat) -> Value {
    cut(seat, ("name", name.into()))
}

/// The change to a pod that makes it run these GPU processes.
pub fn running(processes: &str) -> Value {
    json!({"metadata": {"annotations": {PROCESSES_ANNOTATION: processes}}})
}

impl<'a> TestNode<'a> {
    pub async fn add(cluster: &'a Cluster, group: Group) -> Result<Self> {
        Self::named(cluster, &cluster.cloud().add_nodes(group, 1).await?[0])
    }

    pub fn named(cluster: &'a Cluster, name: &str) -> Result<Self> {
        Ok(Self {
            cluster,
            name: name.to_owned(),
            gpus: cluster.cloud().gpus(name)?,
            object: Handle::new(cluster, Api::all(cluster.client()), name),
            gpu_node: Handle::new(cluster, Api::all(cluster.client()), name),
        })
    }

    /// An entry of `spec.nodeGroups` that is this node alone.
    pub fn group(&self) -> Value {
        json!({"name": self.name, "nodeSelector": {HOSTNAME_LABEL: self.name}, "scaling": {"mode": "None"}})
    }

    /// A pool of the node's name, and of this node alone unless `spec` lists others.
    pub async fn pool(&self, mut spec: Value) -> Result<Pool<'a>> {
        if spec.get("nodeGroups").is_none() {
            spec["nodeGroups"] = json!([self.group()]);
        }
        Pool::create(self.cluster, &self.name, Group::T4, 1, spec).await
    }

    /// Does what the operator would.
    pub async fn ask(&self, number: u64, seat: Seat) -> Result<()> {
        let gpu_node = Patch::Apply(json!({
            "apiVersion": "schoolbell.dev/v1alpha1",
            "kind": "GpuNode",
            "metadata": {"name": self.name},
            "spec": {"pool": "teaching", "nodeGroup": "any", "request": cut(seat, ("number", number.into()))},
        }));
        Api::<GpuNode>::all(self.cluster.client())
            .patch(&self.name, &PatchParams::apply("test"), &gpu_node)
            .await?;
        Ok(())
    }

    /// Asks for a cut, and checks that the first word of `Open` is the truth.
    pub async fn switch(&self, number: u64, seat: Seat) -> Result<GpuNodeStatus> {
        self.ask(number, seat).await?;
        let status = self.answer(number).await?;
        ensure!(status.phase == Phase::Open, "{status:?}");
        assert_eq!(self.gpus.seat(), Some(seat));
        Ok(status)
    }

    /// Asks for a cut that fails, checks that the node is open as it was, and returns the reason.
    pub async fn fail_to_switch(&self, number: u64, seat: Seat) -> Result<String> {
        let (before, seats) = (self.gpus.seat(), self.status().await?.seats);
        self.ask(number, seat).await?;
        let status = self.answer(number).await?;
        ensure!(
            (status.phase, status.seats) == (Phase::Failed, seats),
            "{status:?}"
        );
        assert_eq!(
            (self.gpus.seat(), self.is_cordoned().await?),
            (before, false)
        );
        status.trouble.context("no trouble is shown")
    }

    pub async fn answer(&self, number: u64) -> Result<GpuNodeStatus> {
        self.status_when("an answer", |status| {
            status.observed_request == Some(number) && status.phase != Phase::Switching
        })
        .await
    }

    pub async fn status_when(
        &self,
        what: &str,
        holds: impl Fn(&GpuNodeStatus) -> bool,
    ) -> Result<GpuNodeStatus> {
        self.gpu_node
            .when(what, |node| node.status.clone().filter(&holds))
            .await
    }

    /// Waits until the agent's figures for a pod are as `holds` wants them.
    pub async fn use_when(
        &self,
        pod: &Student<'_>,
        what: &str,
        holds: impl Fn(&PodUse) -> bool,
    ) -> Result<PodUse> {
        let uid = pod.get().await?.metadata.uid.unwrap_or_default();
        let figures = |node: &GpuNode| {
            let mut pods = node.status.as_ref()?.pods.iter();
            pods.find(|pod| pod.uid == uid && holds(pod)).cloned()
        };
        self.gpu_node.when(what, figures).await
    }

    pub async fn status(&self) -> Result<GpuNodeStatus> {
        self.gpu_node
            .get()
            .await?
            .status
            .context("there is no status")
    }

    pub async fn request(&self) -> Result<Request> {
        self.gpu_node
            .get()
            .await?
            .spec
            .request
            .context("there is no request")
    }

    /// Waits until the Node's label has this value, or with `None` until it has gone.
    pub async fn labelled(&self, key: &str, value: Option<&str>) -> Result<()> {
        let has = |node: &Node| (node.labels().get(key).map(String::as_str) == value).then_some(());
        self.object
            .when(&format!("{key} to be {value:?}"), has)
            .await
    }

    pub async fn is_cordoned(&self) -> Result<bool> {
        Ok(self
            .object
            .get()
            .await?
            .spec
            .and_then(|spec| spec.unschedulable)
            == Some(true))
    }

    /// Its row of `kubectl get gpunodes`, with single spaces.
    pub async fn row(&self) -> Result<String> {
        let row = self
            .cluster
            .kubectl(&["get", "gpunodes", &self.name, "--no-headers"])
            .await?;
        Ok(row.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}
