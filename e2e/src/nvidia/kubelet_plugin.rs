//! A stand-in for NVIDIA's device plugin and feature discovery that talks to a real kubelet.
//!
//! It has one T4, and shares it as the chart's configuration that the node's label names.

use std::convert::Infallible;
use std::path::Path;

use anyhow::{Result, bail};
use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use kube::{Api, Client};
use serde_json::json;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;

use super::grpc::{self, Reply, field, repeated};
use super::hardware::Sharing;
use super::node::NodeLabels;
use super::sidecar::{self, CONFIG_LABEL};
use crate::cloud::GPU;
use crate::wait;

const SOCKETS: &str = "/var/lib/kubelet/device-plugins";
const SOCKET: &str = "nvidia-gpu.sock";

type Seats = watch::Receiver<u32>;

/// Returns only if it fails.
pub async fn run(client: Client, node: &str) -> Result<Infallible> {
    let (labels, follow_labels) = NodeLabels::follow(client.clone(), node);
    let (advertise, seats) = watch::channel(1);
    let listener = UnixListener::bind(Path::new(SOCKETS).join(SOCKET))?;
    let configure = async {
        register().await?;
        follow_configuration(client, labels, advertise).await
    };
    tokio::select! {
        () = follow_labels => bail!("the watch of the node has ended"),
        failure = configure => failure,
        failure = accept(listener, seats) => failure,
    }
}

async fn register() -> Result<()> {
    let request = [field(1, "v1beta1"), field(2, SOCKET), field(3, GPU)].concat();
    let kubelet = Path::new(SOCKETS).join("kubelet.sock");
    let method = "/v1beta1.Registration/Register";
    wait::until("the kubelet to take the plugin", async || {
        grpc::call(&kubelet, method, &request).await
    })
    .await
}

async fn follow_configuration(
    client: Client,
    mut labels: NodeLabels,
    advertise: watch::Sender<u32>,
) -> Result<Infallible> {
    let maps = Api::namespaced(client, sidecar::NAMESPACE);
    let mut key = labels.until(CONFIG_LABEL, |_| true).await;
    loop {
        let sharing = sidecar::load(&maps, key.as_deref()).await?;
        let (strategy, product) = match sharing {
            Sharing::None => ("none", "Tesla-T4"),
            Sharing::TimeSlicing(_) => ("time-slicing", "Tesla-T4-SHARED"),
            Sharing::Mps(_) => bail!("this stand-in has no MPS daemon"),
        };
        advertise.send_replace(sharing.replicas());
        let features = json!({
            "nvidia.com/gpu.present": "true",
            "nvidia.com/gpu.product": product,
            "nvidia.com/gpu.count": "1",
            "nvidia.com/gpu.memory": "15360",
            "nvidia.com/gpu.replicas": sharing.replicas().to_string(),
            "nvidia.com/gpu.sharing-strategy": strategy,
        });
        labels.set(features).await;
        let old = key;
        key = (labels.until(CONFIG_LABEL, |new| new != old.as_deref())).await;
    }
}

async fn accept(listener: UnixListener, seats: Seats) -> Result<Infallible> {
    loop {
        tokio::spawn(converse(listener.accept().await?.0, seats.clone()));
    }
}

async fn converse(stream: UnixStream, seats: Seats) -> Result<()> {
    let mut connection = h2::server::handshake(stream).await?;
    while let Some((request, respond)) = connection.accept().await.transpose()? {
        // A task that fails resets its stream, which the kubelet logs.
        tokio::spawn(answer(request, respond, seats.clone()));
    }
    Ok(())
}

async fn answer(
    mut request: http::Request<RecvStream>,
    respond: SendResponse<Bytes>,
    mut seats: Seats,
) -> Result<()> {
    let message = grpc::receive(request.body_mut()).await?;
    let mut reply = Reply::begin(respond)?;
    match request.uri().path() {
        "/v1beta1.DevicePlugin/GetDevicePluginOptions" => reply.end_with(&[]),
        "/v1beta1.DevicePlugin/Allocate" => reply.end_with(&allocate(&message)?),
        "/v1beta1.DevicePlugin/ListAndWatch" => loop {
            let count = *seats.borrow_and_update();
            reply.send(&devices(count))?;
            seats.changed().await?;
        },
        method => bail!("{method} is not served"),
    }
}

fn devices(count: u32) -> Vec<u8> {
    let device = |seat| [field(1, format!("GPU-0::{seat}")), field(2, "Healthy")].concat();
    (0..count).flat_map(|seat| field(1, device(seat))).collect()
}

/// Tells each container its seats. The real plugin names only their GPU.
fn allocate(request: &[u8]) -> Result<Vec<u8>> {
    let mut response = Vec::new();
    for container in repeated(request)? {
        let seats = repeated(container)?.join(&b',');
        let variable = [field(1, "NVIDIA_VISIBLE_DEVICES"), field(2, seats)].concat();
        response.extend(field(1, field(1, variable)));
    }
    Ok(response)
}
