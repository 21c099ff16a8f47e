//! The latest sample, for Prometheus. A figure that is not known is left out, never given as 0.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use schoolbell_crds::gpu_node::{GpuNodeStatus, Phase};
use tokio::sync::watch;

use crate::config::IgnoredXids;
use crate::driver::Card;
use crate::gpus::Gpus;
use crate::meter::{Account, Meter};
use crate::node::PodFacts;

const MIB: u64 = 1 << 20;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A handle on an agent's metrics.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    latest: Arc<watch::Sender<Snapshot>>,
    names_pods: bool,
}

#[derive(Debug, Default)]
struct Snapshot {
    seats: u32,
    phase: Phase,
    fault: bool,
    strays: usize,
    cards: Vec<Card>,
    xids: BTreeMap<(u32, u64), u64>,
    ignored: IgnoredXids,
    /// By seat number.
    pods: BTreeMap<usize, (PodFacts, Account)>,
}

impl Metrics {
    /// A pod's name often holds its student's, so it is a label only on request.
    pub fn new(names_pods: bool) -> Self {
        Self {
            latest: Arc::default(),
            names_pods,
        }
    }

    pub(crate) fn publish(
        &self,
        status: &GpuNodeStatus,
        gpus: &Gpus,
        meter: &Meter,
        pods: &[PodFacts],
    ) {
        let metered = |pod: &PodFacts| Some((pod.clone(), meter.account(&pod.uid)?.clone()));
        let pods = number_seats(
            &self.latest.borrow().pods,
            pods.iter().filter_map(metered),
            |(pod, _)| &pod.uid,
        );
        self.latest.send_replace(Snapshot {
            seats: status.seats,
            phase: status.phase,
            fault: status.fault.is_some() || gpus.fault().is_some(),
            strays: meter.strays().len(),
            cards: gpus
                .survey()
                .map(|survey| survey.cards.clone())
                .unwrap_or_default(),
            xids: gpus.xids().clone(),
            ignored: gpus.ignored().clone(),
            pods,
        });
    }

    /// Serves `/metrics` and `/healthz`.
    pub fn router(self) -> Router {
        Router::new()
            .route("/metrics", get(async move || self.scrape()))
            .route("/healthz", get(async || "ok\n"))
    }

    fn scrape(&self) -> Response {
        let mut registry = Registry::with_prefix("schoolbell");
        registry.register_collector(Box::new(self.clone()));
        let mut body = String::new();
        match text::encode(&mut body, &registry) {
            Ok(()) => ([(header::CONTENT_TYPE, OPEN_METRICS)], body).into_response(),
            Err(fmt::Error) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

/// A pod keeps its number, and a new one takes the lowest that is free. So a node has no more
/// series for a course than it has seats, however many pods come and go.
fn number_seats<T>(
    before: &BTreeMap<usize, T>,
    pods: impl IntoIterator<Item = T>,
    uid: fn(&T) -> &str,
) -> BTreeMap<usize, T> {
    let (mut seats, mut newcomers) = (BTreeMap::new(), Vec::new());
    for pod in pods {
        match before.iter().find(|(_, known)| uid(known) == uid(&pod)) {
            Some((&seat, _)) => drop(seats.insert(seat, pod)),
            None => newcomers.push(pod),
        }
    }
    let mut seat = 0;
    for pod in newcomers {
        while seats.contains_key(&seat) {
            seat += 1;
        }
        seats.insert(seat, pod);
    }
    seats
}

type Labels = Vec<(&'static str, String)>;

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let snapshot = self.latest.borrow();
        let mut out = Families(encoder);
        snapshot.encode_node(&mut out)?;
        snapshot.encode_gpus(&mut out)?;
        snapshot.encode_pods(&mut out, self.names_pods)
    }
}

impl Snapshot {
    fn encode_node(&self, out: &mut Families) -> fmt::Result {
        let phase = vec![("phase", format!("{:?}", self.phase))];
        out.gauges("node_phase", "The node's phase.", [(phase, 1)])?;
        let strays = u64::try_from(self.strays).unwrap_or(u64::MAX);
        for (name, help, value) in [
            (
                "node_seats",
                "Seats as the node is cut; 0 while it is closed.",
                self.seats.into(),
            ),
            (
                "node_driver_up",
                "Whether the driver was read.",
                (!self.cards.is_empty()).into(),
            ),
            (
                "node_hardware_fault",
                "Whether a GPU has failed since the last boot.",
                self.fault.into(),
            ),
            (
                "node_stray_processes",
                "GPU processes that have no seat.",
                strays,
            ),
        ] {
            out.gauges(name, help, [(Labels::new(), value)])?;
        }
        Ok(())
    }

    fn encode_gpus(&self, out: &mut Families) -> fmt::Result {
        let each = |mib: fn(&Card) -> u64| {
            (self.cards.iter().enumerate())
                .map(move |(gpu, card)| (vec![("gpu", gpu.to_string())], mib(card) * MIB))
        };
        out.gauges(
            "gpu_memory_bytes",
            "A GPU's memory.",
            each(|card| card.memory_mib),
        )?;
        out.gauges(
            "gpu_memory_used_bytes",
            "A GPU's memory in use.",
            each(|card| card.used_memory_mib),
        )?;
        let xids = self.xids.iter().map(|(&(gpu, code), &count)| {
            let cause = if self.ignored.contains(code) {
                "application"
            } else {
                "hardware"
            };
            let labels = vec![
                ("gpu", gpu.to_string()),
                ("xid", code.to_string()),
                ("cause", cause.to_owned()),
            ];
            (labels, count)
        });
        out.counters("gpu_xids", "Errors raised by a GPU.", xids)
    }

    fn encode_pods(&self, out: &mut Families, names_pods: bool) -> fmt::Result {
        let each = |figure: fn(&Account) -> Option<u64>| {
            self.pods.iter().filter_map(move |(seat, (pod, account))| {
                let mut labels = vec![
                    ("namespace", pod.namespace.clone()),
                    ("course", pod.course.clone().unwrap_or_default()),
                    ("seat", seat.to_string()),
                ];
                labels.extend(names_pods.then(|| ("pod", pod.name.clone())));
                Some((labels, figure(account)?))
            })
        };
        let held = each(|pod| Some(pod.memory_mib? * MIB));
        out.gauges(
            "pod_gpu_memory_bytes",
            "GPU memory held by a pod's processes together.",
            held,
        )?;
        let peak = each(|pod| Some(pod.peak_memory_mib? * MIB));
        out.gauges(
            "pod_gpu_peak_memory_bytes",
            "The most GPU memory that a pod has held.",
            peak,
        )?;
        let seat = each(|pod| Some(pod.seat_memory_mib? * MIB));
        out.gauges(
            "pod_gpu_seat_memory_bytes",
            "A pod's share of GPU memory.",
            seat,
        )?;
        let busy = each(|pod| Some(pod.busy.as_secs()).filter(|_| !pod.measured.is_zero()));
        out.counters(
            "pod_gpu_busy_seconds",
            "Time in which a pod ran work on a GPU.",
            busy,
        )?;
        let measured = each(|pod| Some(pod.measured.as_secs()));
        out.counters(
            "pod_gpu_measured_seconds",
            "Time for which a pod's activity was known.",
            measured,
        )
    }
}

/// Writes whole metric families. Label values are Kubernetes names and numbers, so need no escaping.
struct Families<'a>(DescriptorEncoder<'a>);

impl Families<'_> {
    fn gauges(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, u64)>,
    ) -> fmt::Result {
        let mut family = self
            .0
            .encode_descriptor(name, help, None, MetricType::Gauge)?;
        (series.into_iter())
            .try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    fn counters(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, u64)>,
    ) -> fmt::Result {
        let mut family = self
            .0
            .encode_descriptor(name, help, None, MetricType::Counter)?;
        series.into_iter().try_for_each(|(labels, value)| {
            family
                .encode_family(&labels)?
                .encode_counter::<Labels, u64, u64>(&value, None)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_keeps_its_seat_number_and_a_newcomer_takes_a_free_one() {
        let first = number_seats(&BTreeMap::new(), ["ada", "bob", "cy"], |uid| uid);
        let later = number_seats(&first, ["dee", "cy", "eve", "ada"], |uid| uid);

        assert_eq!(
            later,
            [(0, "ada"), (1, "dee"), (2, "cy"), (3, "eve")].into()
        );
    }
}
