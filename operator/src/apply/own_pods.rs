//! Placeholders and warmers. Both pass the restricted Pod Security level.

use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use schoolbell_crds::names;
use schoolbell_planner::{Action, HoldTarget, ObjectName, PodId, WarmOrder};
use serde_json::{Value, json};

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    cache::{Size, to_node_selector},
    observe::Seen,
};

const HOLD_IN_OUR_IMAGE: &str = "/schoolbell-hold";
const HOLD_IN_A_WARMER: &str = "/schoolbell/schoolbell-hold";

impl Executor {
    /// For the pod that `action` makes, if it makes one. The API server could choose it, but then a
    /// create that is sent again would make a second pod.
    pub(super) fn new_name(&self, action: &Action) -> Option<ObjectName> {
        /// As in Kubernetes' own generated names, no vowels and so no words.
        const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let (namespace, role) = match action {
            Action::Hold { .. } => (self.own.namespace.as_str(), names::PLACEHOLDER_ROLE),
            Action::Warm(order) => (order.namespace.as_str(), names::WARMER_ROLE),
            _ => return None,
        };
        let random = RandomState::new().hash_one(role).to_le_bytes();
        let letter = |byte: u8| char::from(LETTERS[usize::from(byte) % LETTERS.len()]);
        let suffix = String::from_iter(random.map(letter));
        Some(ObjectName::new(
            namespace,
            format!("schoolbell-{role}-{suffix}"),
        ))
    }

    /// Asks the API server whether the pod exists, and tells the cache if it does.
    pub(super) async fn look_up(&self, name: &ObjectName) -> Result<(), WriteError> {
        let only_it = ListParams::default().fields(&format!("metadata.name={}", name.name));
        for pod in api::send(self.writer.within::<Pod>(&name.namespace).list(&only_it)).await? {
            self.cache.pods.wrote(pod);
        }
        Ok(())
    }

    pub(super) async fn hold(
        &self,
        name: &ObjectName,
        (pool, group): (&str, &str),
        (target, payer): (&HoldTarget, Option<&str>),
        until: Timestamp,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let size = self.cache.smallest_size(&name.namespace);
        let mut pod = own_pod(names::PLACEHOLDER_ROLE, pool, group, until, seen);
        // It has no owner: the garbage collector would not wait for a deleted pool to be applied again.
        pod["metadata"]["annotations"][names::SAFE_TO_EVICT_ANNOTATION] = json!("false");
        pod["metadata"]["annotations"][names::DO_NOT_DISRUPT_ANNOTATION] = json!("true");
        pod["spec"]["containers"] =
            json!([holding(&self.own.image, HOLD_IN_OUR_IMAGE, until, size)]);
        pod["spec"]["containers"][0]["imagePullPolicy"] = json!(self.own.image_pull_policy);
        pod["spec"]["priorityClassName"] = json!(self.own.priority_class);
        pod["spec"]["imagePullSecrets"] = references(&self.own.image_pull_secrets);
        if let Some(payer) = payer {
            pod["metadata"]["annotations"][names::PAYER_ANNOTATION] = json!(payer);
        }
        match target {
            HoldTarget::Node(node) => pod["spec"]["nodeName"] = json!(node),
            HoldTarget::NewNode(placement) => {
                let one_a_node = json!({"labelSelector": {"matchLabels": {names::ROLE_LABEL: names::PLACEHOLDER_ROLE}}, "topologyKey": names::HOSTNAME_LABEL});
                pod["metadata"]["annotations"][names::REQUEST_ANNOTATION] =
                    json!(seen.pools.request(pool, group));
                pod["spec"]["nodeSelector"] = json!(
                    seen.pools
                        .group(pool, group)
                        .ok_or(WriteError::Outdated)?
                        .node_selector
                );
                pod["spec"]["affinity"] = json!({
                    "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [one_a_node]},
                    "nodeAffinity": to_node_selector(placement).map(|required| json!({"requiredDuringSchedulingIgnoredDuringExecution": required})),
                });
            }
        }
        self.create_pod(name, pod).await
    }

    pub(super) async fn warm(
        &self,
        name: &ObjectName,
        order: &WarmOrder,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let size = self.cache.smallest_size(&order.namespace);
        let mut copy = container(
            "copy",
            &self.own.image,
            &[HOLD_IN_OUR_IMAGE, "--copy-to", HOLD_IN_A_WARMER],
            size,
        );
        copy["imagePullPolicy"] = json!(self.own.image_pull_policy);
        let mut hold = holding(&order.image, HOLD_IN_A_WARMER, order.until, size);
        for container in [&mut copy, &mut hold] {
            container["volumeMounts"] = json!([{"name": "schoolbell", "mountPath": "/schoolbell"}]);
        }
        let mut pod = own_pod(
            names::WARMER_ROLE,
            &order.pool,
            &order.group,
            order.until,
            seen,
        );
        pod["metadata"]["annotations"][names::IMAGE_ANNOTATION] = json!(order.image);
        pod["metadata"]["annotations"][names::SAFE_TO_EVICT_ANNOTATION] = json!("true");
        pod["spec"]["nodeName"] = json!(order.node);
        pod["spec"]["initContainers"] = json!([copy]);
        pod["spec"]["containers"] = json!([hold]);
        pod["spec"]["volumes"] = json!([{"name": "schoolbell", "emptyDir": {}}]);
        // With none of its own, the pod gets those of the namespace's service account.
        pod["spec"]["imagePullSecrets"] = references(&order.pull_secrets);
        self.create_pod(name, pod).await
    }

    pub(super) async fn remove(&self, id: &PodId) -> Result<(), WriteError> {
        let pods = self.writer.within::<Pod>(&id.name.namespace);
        match api::send(pods.delete(&id.name.name, &api::deleting(&id.uid, None))).await {
            Ok(_) | Err(WriteError::Outdated) => {
                self.cache.pods.deleted(&id.name, &id.uid);
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    async fn create_pod(&self, name: &ObjectName, mut manifest: Value) -> Result<(), WriteError> {
        let namespace = &name.namespace;
        manifest["metadata"]["name"] = json!(name.name);
        let facts = self.cache.namespaces.get("", namespace);
        if !facts.is_some_and(|facts| facts.assigns_users) {
            // A number, so that it works in an image that runs as root or has no /etc/passwd.
            for field in ["runAsUser", "runAsGroup"] {
                manifest["spec"]["securityContext"][field] = json!(65532);
            }
        }
        let pod: Pod = serde_json::from_value(manifest)
            .map_err(|error| WriteError::Refused(error.to_string()))?;
        self.cache
            .pods
            .wrote(api::send(self.writer.within(namespace).create(&api::post(), &pod)).await?);
        Ok(())
    }
}

fn own_pod(role: &str, pool: &str, group: &str, until: Timestamp, seen: &Seen) -> Value {
    json!({
        "metadata": {
            // A service mesh's proxy would bring a token, which the operator's pods may not have.
            "labels": {"app.kubernetes.io/managed-by": "schoolbell", "sidecar.istio.io/inject": "false", names::ROLE_LABEL: role, names::POOL_LABEL: pool, names::NODE_GROUP_LABEL: group},
            "annotations": {"linkerd.io/inject": "disabled", names::EXITS_AT_ANNOTATION: format!("{until:.0}")},
        },
        "spec": {
            "restartPolicy": "OnFailure",
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "tolerations": seen.pools.tolerations(pool, group),
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        },
    })
}

fn references(secrets: &[String]) -> Value {
    let named = secrets.iter().filter(|name| !name.is_empty());
    named.map(|name| json!({"name": name})).collect()
}

fn holding(image: &str, program: &str, until: Timestamp, size: Size) -> Value {
    container(
        names::HOLD_CONTAINER,
        image,
        &[program, "--until", &until.as_second().to_string()],
        size,
    )
}

fn container(name: &str, image: &str, command: &[&str], size: Size) -> Value {
    json!({
        "name": name,
        "image": image,
        "command": command,
        // CUDA images set this to `all`, which would hand the container every GPU of the node.
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "resources": size.requirements(),
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
    })
}
