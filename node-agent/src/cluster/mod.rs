//! Everything that the agent reads from and writes to the API server.

mod follow;

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Node, Pod};
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client};
use schoolbell_crds::gpu_node::{
    CLEAR_FAULT_ANNOTATION, CORDONED_ANNOTATION, GpuNode, STAYS_CORDONED_ANNOTATION,
    SWITCHED_ANNOTATION,
};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::config::Config;
use crate::node::{NodeFacts, PodFacts};
use crate::switch::labels::{MIG_CONFIG, MIG_STATE, PLUGIN_CONFIG};
use crate::switch::{Action, PluginConfigs};
use follow::{Copies, PAGE, follow};

const FIELD_MANAGER: &str = "schoolbell-node-agent";
/// The client has no read timeout of its own, and retries for many minutes.
const DEADLINE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("could not {action}")]
    Refused {
        action: &'static str,
        source: kube::Error,
    },
    #[error("could not {action}: the API server did not answer in time")]
    TimedOut { action: &'static str },
}

impl ClusterError {
    /// Somebody else wrote first, which calls for nothing but a new look.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    fn code(&self) -> Option<u16> {
        match self {
            Self::Refused {
                source: kube::Error::Api(status),
                ..
            } => Some(status.code),
            _ => None,
        }
    }
}

/// The agent's corner of the cluster.
pub struct Seen {
    pub node: NodeFacts,
    pub gpu_node: Option<GpuNode>,
    pub pods: Vec<PodFacts>,
}

pub struct Cluster {
    client: Client,
    config: Config,
    node: watch::Receiver<Copies<NodeFacts>>,
    gpu_node: watch::Receiver<Copies<GpuNode>>,
    pods: watch::Receiver<Copies<PodFacts>>,
}

impl Cluster {
    /// The future drives the watches, and never ends.
    pub fn connect(client: Client, config: Config) -> (Self, impl Future<Output = ()>) {
        let (send_node, node) = watch::channel(None);
        let (send_gpu_node, gpu_node) = watch::channel(None);
        let (send_pods, pods) = watch::channel(None);
        let named = format!("metadata.name={}", config.node);
        let cluster = Self {
            client,
            config,
            node,
            gpu_node,
            pods,
        };
        let watches = futures::future::join3(
            follow(cluster.nodes(), named.clone(), send_node),
            follow(cluster.gpu_nodes(), named, send_gpu_node),
            follow(cluster.all_pods(), cluster.on_this_node(), send_pods),
        );
        (cluster, async { _ = watches.await })
    }

    pub async fn changed(&mut self) {
        tokio::select! {
            _ = self.node.changed() => {}
            _ = self.gpu_node.changed() => {}
            _ = self.pods.changed() => {}
        }
    }

    /// What the watches show, once all three have listed. It may be behind our own writes.
    pub fn cached(&mut self) -> Option<Seen> {
        let node = self.node.borrow_and_update();
        let gpu_node = self.gpu_node.borrow_and_update();
        let pods = self.pods.borrow_and_update();
        Some(Seen {
            node: node.as_ref()?.values().next()?.clone(),
            gpu_node: gpu_node.as_ref()?.values().next().cloned(),
            pods: pods.as_ref()?.values().cloned().collect(),
        })
    }

    /// Replaces the two objects that the agent writes with what the API server has now.
    pub async fn refresh(&self, seen: &mut Seen) -> Result<(), ClusterError> {
        let name = &self.config.node;
        seen.gpu_node = call("read the GpuNode", self.gpu_nodes().get_opt(name)).await?;
        seen.node = call("read the Node", self.nodes().get(name)).await?.into();
        Ok(())
    }

    pub async fn list_pods(&self) -> Result<Vec<PodFacts>, ClusterError> {
        let mut params = ListParams::default()
            .fields(&self.on_this_node())
            .limit(PAGE);
        let mut pods = Vec::new();
        loop {
            let page = call("list the node's pods", self.all_pods().list(&params)).await?;
            pods.extend(page.items.into_iter().map(PodFacts::from));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(pods);
            }
        }
    }

    pub async fn plugin_configs(&self) -> Result<PluginConfigs, ClusterError> {
        let (namespace, name) = (
            &self.config.plugin_namespace,
            &self.config.plugin_config_map,
        );
        let api: Api<ConfigMap> = Api::namespaced(self.client.clone(), namespace);
        let data = match call("read the device plugin's ConfigMap", api.get(name)).await {
            Ok(config_map) => config_map.data.unwrap_or_default(),
            // The right to read it is granted beside it, so a missing one may also be forbidden.
            Err(error) if matches!(error.code(), Some(403 | 404)) => BTreeMap::new(),
            Err(error) => return Err(error),
        };
        Ok(PluginConfigs {
            name: format!("{namespace}/{name}"),
            keys: data.into_keys().collect(),
        })
    }

    /// Fails with a conflict unless the object is still the one that was read.
    pub async fn store_status(&self, gpu_node: &GpuNode) -> Result<GpuNode, ClusterError> {
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            dry_run: false,
        };
        let api = self.gpu_nodes();
        call(
            "write the GpuNode's status",
            api.replace_status(&self.config.node, &params, gpu_node),
        )
        .await
    }

    /// Fails with a conflict if the Node has changed, so that a cordon set by somebody else in
    /// the meantime is never marked as ours.
    pub async fn change_node(
        &self,
        node: &NodeFacts,
        action: &Action,
    ) -> Result<NodeFacts, ClusterError> {
        let mut patch = node_patch(action);
        patch["metadata"]["resourceVersion"] = json!(node.resource_version);
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            ..PatchParams::default()
        };
        let (api, patch) = (self.nodes(), Patch::Merge(patch));
        Ok(call(
            "change the Node",
            api.patch(&self.config.node, &params, &patch),
        )
        .await?
        .into())
    }

    fn nodes(&self) -> Api<Node> {
        Api::all(self.client.clone())
    }

    fn gpu_nodes(&self) -> Api<GpuNode> {
        Api::all(self.client.clone())
    }

    fn all_pods(&self) -> Api<Pod> {
        Api::all(self.client.clone())
    }

    fn on_this_node(&self) -> String {
        format!("spec.nodeName={}", self.config.node)
    }
}

/// Each change travels in one patch with its mark, so that no crash can part them.
fn node_patch(action: &Action) -> Value {
    let label = |labels: Value, mark: Option<&str>| json!({"metadata": {"labels": labels, "annotations": {SWITCHED_ANNOTATION: mark}}});
    match action {
        Action::Cordon => json!({
            "metadata": {"annotations": {CORDONED_ANNOTATION: "true"}},
            "spec": {"unschedulable": true},
        }),
        Action::Uncordon => json!({
            "metadata": {"annotations": {CORDONED_ANNOTATION: null, STAYS_CORDONED_ANNOTATION: null}},
            "spec": {"unschedulable": null},
        }),
        Action::SelectPluginConfig(key) => label(json!({PLUGIN_CONFIG: key}), Some("true")),
        Action::SelectMigLayout(name) => {
            label(json!({MIG_CONFIG: name, MIG_STATE: null}), Some("true"))
        }
        Action::Resume(keys) => label(keys.iter().map(|key| (key, "true")).collect(), Some("true")),
        Action::Release => label(json!({PLUGIN_CONFIG: null}), None),
        Action::ForgetFault => json!({"metadata": {"annotations": {CLEAR_FAULT_ANNOTATION: null}}}),
        Action::ResetComputeMode => json!({}),
    }
}

async fn call<T>(
    action: &'static str,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ClusterError> {
    match tokio::time::timeout(DEADLINE, request).await {
        Ok(result) => result.map_err(|source| ClusterError::Refused { action, source }),
        Err(_) => Err(ClusterError::TimedOut { action }),
    }
}
