//! One watch of all pods and one of all nodes, shared by the autoscaler and every kubelet.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, ResourceExt};
use tokio::sync::watch;

/// Pods by UID, since names are used again.
pub(super) type Pods = BTreeMap<String, Arc<Pod>>;

const UNBOUND: &str = "";
/// A pod of lower priority neither brings a node nor keeps one.
const EXPENDABLE_BELOW: i32 = -10;

#[derive(Clone)]
pub(super) struct View {
    nodes: Store<Node>,
    pods_by_node: Arc<Mutex<HashMap<String, watch::Sender<Pods>>>>,
}

impl View {
    pub fn watch(client: &Client) -> Self {
        let (nodes, writer) = reflector::store();
        let view = Self {
            nodes,
            pods_by_node: Arc::default(),
        };
        let config = watcher::Config::default;
        let nodes = watcher::watcher(Api::all(client.clone()), config()).default_backoff();
        let nodes = nodes.modify(|node: &mut Node| node.metadata.managed_fields = None);
        tokio::spawn(nodes.reflect(writer).for_each(|_| async {}));
        let pods = watcher::watcher(Api::all(client.clone()), config()).default_backoff();
        let pods = pods.modify(|pod: &mut Pod| pod.metadata.managed_fields = None);
        tokio::spawn(view.clone().follow(pods));
        view
    }

    pub fn node(&self, name: &str) -> Option<Arc<Node>> {
        self.nodes.get(&ObjectRef::new(name))
    }

    pub fn nodes(&self) -> Vec<Arc<Node>> {
        self.nodes.state()
    }

    pub fn pods(&self) -> Vec<Arc<Pod>> {
        let index = self.index();
        index
            .values()
            .flat_map(|pods| pods.borrow().values().cloned().collect::<Vec<_>>())
            .collect()
    }

    pub fn pods_on(&self, node: &str) -> watch::Receiver<Pods> {
        self.index().entry(node.into()).or_default().subscribe()
    }

    async fn follow(self, events: impl Stream<Item = watcher::Result<Event<Pod>>>) {
        let mut events = std::pin::pin!(events);
        let mut listed: HashMap<String, Pods> = HashMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(pod)) => {
                    listed
                        .entry(node_of(&pod).into())
                        .or_default()
                        .insert(uid(&pod), pod.into());
                }
                Ok(Event::InitDone) => self.replace(std::mem::take(&mut listed)),
                Ok(Event::Apply(pod)) => self.set(node_of(&pod), &uid(&pod), Some(pod.clone())),
                Ok(Event::Delete(pod)) => self.set(node_of(&pod), &uid(&pod), None),
                Err(error) => tracing::debug!("the watch of pods starts over: {error}"),
            }
        }
    }

    fn set(&self, node: &str, uid: &str, pod: Option<Pod>) {
        let mut index = self.index();
        index
            .entry(UNBOUND.into())
            .or_default()
            .send_modify(|pods| drop(pods.remove(uid)));
        index
            .entry(node.into())
            .or_default()
            .send_modify(|pods| match pod {
                Some(pod) => drop(pods.insert(uid.into(), pod.into())),
                None => drop(pods.remove(uid)),
            });
    }

    fn replace(&self, mut listed: HashMap<String, Pods>) {
        let mut index = self.index();
        for node in listed.keys() {
            index.entry(node.clone()).or_default();
        }
        for (node, pods) in index.iter() {
            pods.send_replace(listed.remove(node).unwrap_or_default());
        }
    }

    fn index(&self) -> MutexGuard<'_, HashMap<String, watch::Sender<Pods>>> {
        self.pods_by_node
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn uid(pod: &Pod) -> String {
    pod.uid().unwrap_or_default()
}

/// The pod's node, or the empty string while it has none.
pub fn node_of(pod: &Pod) -> &str {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.node_name.as_deref())
        .unwrap_or(UNBOUND)
}

pub fn phase_of(pod: &Pod) -> &str {
    pod.status
        .as_ref()
        .and_then(|status| status.phase.as_deref())
        .unwrap_or("Pending")
}

pub fn has_ended(pod: &Pod) -> bool {
    matches!(phase_of(pod), "Succeeded" | "Failed")
}

pub(super) fn is_expendable(pod: &Pod) -> bool {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.priority)
        .is_some_and(|p| p < EXPENDABLE_BELOW)
}

pub(super) fn is_ready(node: &Node) -> bool {
    let conditions = node
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    conditions
        .into_iter()
        .any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
