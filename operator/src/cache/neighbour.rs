//! What decides whether two pods may share a node: host ports and anti-affinity.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Pod, PodAffinityTerm, PodSpec};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};
use schoolbell_crds::names::HOSTNAME_LABEL;

#[derive(Debug, Default, PartialEq)]
pub struct Neighbour {
    /// As `key=value`, parted by commas. A map for each pod would take several times the memory.
    labels: Box<str>,
    pub aversions: Box<[Aversion]>,
}

/// Which other pods one will not share a node with.
#[derive(Debug, PartialEq)]
pub enum Aversion {
    /// With its protocol.
    Port(i32, String),
    /// With no namespaces, in any.
    Pods {
        namespaces: Vec<String>,
        selector: Selector,
    },
}

impl Neighbour {
    pub(super) fn of(pod: &Pod, spec: &PodSpec) -> Self {
        let containers = spec
            .containers
            .iter()
            .chain(spec.init_containers.iter().flatten());
        let ports = containers
            .flat_map(|it| it.ports.iter().flatten())
            .filter_map(|it| {
                let port = it.host_port.filter(|port| *port > 0)?;
                Some(Aversion::Port(
                    port,
                    it.protocol.clone().unwrap_or_else(|| "TCP".into()),
                ))
            });
        let rules = spec
            .affinity
            .as_ref()
            .and_then(|it| it.pod_anti_affinity.as_ref());
        let terms = rules.iter().flat_map(|it| {
            it.required_during_scheduling_ignored_during_execution
                .iter()
                .flatten()
        });
        let terms = terms
            .filter(|it| it.topology_key == HOSTNAME_LABEL)
            .filter_map(|it| aversion(it, pod));
        let labels = pod
            .labels()
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        Self {
            labels: labels.collect::<Vec<_>>().join(",").into(),
            aversions: ports.chain(terms).collect(),
        }
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        let pairs = self.labels.split(',').filter_map(|it| it.split_once('='));
        pairs
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }
}

impl Aversion {
    /// Whether it is to the pod that has this namespace and these labels.
    pub fn is_to(
        &self,
        other: &Neighbour,
        namespace: &str,
        labels: &BTreeMap<String, String>,
    ) -> bool {
        match self {
            Self::Port(..) => other.aversions.contains(self),
            Self::Pods {
                namespaces,
                selector,
            } => {
                (namespaces.is_empty() || namespaces.iter().any(|it| it == namespace))
                    && selector.matches(labels)
            }
        }
    }
}

/// A selector of namespaces is taken to select them all, which can only keep more pods apart.
fn aversion(term: &PodAffinityTerm, pod: &Pod) -> Option<Aversion> {
    let named = term.namespaces.clone().filter(|it| !it.is_empty());
    let namespaces = match term.namespace_selector {
        Some(_) => Vec::new(),
        None => named.unwrap_or_else(|| pod.namespace().into_iter().collect()),
    };
    let selector = term.label_selector.clone()?.try_into().ok()?;
    Some(Aversion::Pods {
        namespaces,
        selector,
    })
}
