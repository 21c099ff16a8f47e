//! What is changed in a new GPU pod.

use k8s_openapi::api::core::v1::{EnvVar, Pod, PodSchedulingGate};
use kube::ResourceExt;
use schoolbell_crds::names;

use super::{
    gpu::asks_for_gpu,
    notebook,
    variables::{from_annotation, variable},
};

/// Left alone, TensorFlow and JAX take most of a card's memory as they start.
const SHARING_MANNERS: [(&str, &str); 2] = [
    ("TF_FORCE_GPU_ALLOW_GROWTH", "true"),
    ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
];
const KSERVE_LABEL: &str = "serving.kserve.io/inferenceservice";
const SEAT_MEMORY_VARIABLE: &str = "SCHOOLBELL_GPU_MEMORY_MIB";

#[derive(Debug, thiserror::Error)]
#[error(
    "a pod that asks for a GPU must wait for its seat, so it cannot set spec.nodeName. Leave that out; to ask for node {0}, use a nodeSelector on kubernetes.io/hostname"
)]
pub struct NamesANode(String);

/// Applying it twice changes no more than once, and what the user has set stays.
pub fn prepare(pod: &mut Pod, shared: bool) -> Result<(), NamesANode> {
    // These are forged, or came with a manifest copied from an earlier pod.
    pod.annotations_mut()
        .retain(|key, _| !names::OWN_ANNOTATIONS.contains(&key.as_str()));
    // A label cannot be changed, and owners can. Without its owner it would pass for a notebook.
    let is_notebook = notebook::is_notebook(&pod.metadata);
    if !pod.owner_references().is_empty() {
        let tier = if is_notebook {
            names::INTERACTIVE_TIER
        } else if pod.labels().contains_key(KSERVE_LABEL) {
            names::SERVING_TIER
        } else {
            names::BATCH_TIER
        };
        pod.labels_mut()
            .entry(names::TIER_LABEL.into())
            .or_insert_with(|| tier.into());
    }
    // An autoscaler would otherwise end a notebook to empty its node.
    for (key, value) in [
        (names::SAFE_TO_EVICT_ANNOTATION, "false"),
        (names::DO_NOT_DISRUPT_ANNOTATION, "true"),
    ] {
        pod.annotations_mut()
            .entry(key.into())
            .or_insert_with(|| value.into());
    }
    let spec = pod.spec.get_or_insert_default();
    if let Some(node) = spec.node_name.take().filter(|node| !node.is_empty()) {
        return Err(NamesANode(node));
    }
    if is_notebook {
        notebook::mount_seat(spec);
    }
    let gates = spec.scheduling_gates.get_or_insert_default();
    if gates.iter().all(|gate| gate.name != names::SEAT_GATE) {
        gates.push(PodSchedulingGate {
            name: names::SEAT_GATE.into(),
        });
    }
    for container in spec
        .containers
        .iter_mut()
        .chain(spec.init_containers.iter_mut().flatten())
        .filter(|container| asks_for_gpu(container))
    {
        let env = container.env.get_or_insert_default();
        for variable in variables(shared) {
            if env.iter().all(|set| set.name != variable.name) {
                env.push(variable);
            }
        }
    }
    Ok(())
}

fn variables(shared: bool) -> impl Iterator<Item = EnvVar> {
    let memory = from_annotation(SEAT_MEMORY_VARIABLE, names::GPU_MEMORY_ANNOTATION);
    let manners = SHARING_MANNERS
        .into_iter()
        .filter(move |_| shared)
        .map(|(name, value)| variable(name, value));
    manners.chain([memory])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn notebook() -> Value {
        json!({"metadata": {"name": "ada"}, "spec": {"schedulingGates": [{"name": "other"}], "containers": [
            {"name": "notebook", "resources": {"limits": {"nvidia.com/gpu": "1"}}, "env": [{"name": "XLA_PYTHON_CLIENT_PREALLOCATE", "value": "true"}]},
            {"name": "proxy"},
        ]}})
    }

    fn mutated(pod: Value, shared: bool) -> Value {
        let mut pod = serde_json::from_value(pod).unwrap();
        prepare(&mut pod, shared).unwrap();
        json!(pod)
    }

    #[test]
    fn a_pod_is_gated_once_and_keeps_its_own_settings() {
        let pod = mutated(notebook(), true);
        assert_eq!(
            pod["spec"]["schedulingGates"],
            json!([{"name": "other"}, {"name": "schoolbell.dev/seat"}])
        );
        assert_eq!(
            pod["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"],
            "true"
        );
        assert_eq!(
            pod["spec"]["containers"][0]["env"],
            json!([
                {"name": "XLA_PYTHON_CLIENT_PREALLOCATE", "value": "true"},
                {"name": "TF_FORCE_GPU_ALLOW_GROWTH", "value": "true"},
                {"name": "SCHOOLBELL_GPU_MEMORY_MIB", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.annotations['schoolbell.dev/gpu-memory-mib']"}}},
            ])
        );
        assert_eq!(pod["spec"]["containers"][1], json!({"name": "proxy"}));
        assert_eq!(mutated(pod.clone(), true), pod);
    }

    #[test]
    fn a_pod_with_the_memory_to_itself_may_take_it_all() {
        assert!(
            !mutated(notebook(), false)
                .to_string()
                .contains("TF_FORCE_GPU_ALLOW_GROWTH")
        );
    }
}
