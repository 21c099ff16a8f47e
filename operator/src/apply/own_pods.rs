//! Placeholders and warmers. Both pass the restricted Pod Security level.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use schoolbell_crds::names;
use schoolbell_planner::{HoldTarget, PodId, WarmOrder};
use serde_json::{Value, json};

use super::Applier;
use crate::{
    api::{self, WriteError},
    cache::{Size, to_node_selector},
    observe::Seen,
};

const HOLD_IN_OUR_IMAGE: &str = "/schoolbell-hold";
const HOLD_IN_A_WARMER: &str = "/schoolbell/schoolbell-hold";

impl Applier {
    pub(super) async fn hold(
        &self,
        pool: &str,
        group: &str,
        target: &HoldTarget,
        until: Timestamp,
        seen: &Seen,
    ) -> Result<(), WriteError> {
        let size = self.cache.smallest_size(&self.own.namespace);
        let mut pod = own_pod(names::PLACEHOLDER_ROLE, pool, group, until, seen);
        // It has no owner: the garbage collector would not wait for a deleted pool to be applied again.
        pod["metadata"]["annotations"][names::SAFE_TO_EVICT_ANNOTATION] = json!("false");
        pod["metadata"]["annotations"][names::DO_NOT_DISRUPT_ANNOTATION] = json!("true");
        pod["spec"]["containers"] =
            json!([holding(&self.own.image, HOLD_IN_OUR_IMAGE, until, size)]);
        pod["spec"]["containers"][0]["imagePullPolicy"] = json!(self.own.image_pull_policy);
        pod["spec"]["priorityClassName"] = json!(self.own.priority_class);
        pod["spec"]["imagePullSecrets"] = references(&self.own.image_pull_secrets);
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
        self.create_pod(&self.own.namespace, pod).await
    }

    pub(super) async fn warm(&self, order: &WarmOrder, seen: &Seen) -> Result<(), WriteError> {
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
        self.create_pod(&order.namespace, pod).await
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

    async fn create_pod(&self, namespace: &str, mut manifest: Value) -> Result<(), WriteError> {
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
            "generateName": format!("schoolbell-{role}-"),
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
