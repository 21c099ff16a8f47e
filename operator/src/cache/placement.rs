//! Between Kubernetes' ways of choosing nodes and the planner's one.

use k8s_openapi::api::core::v1::{
    NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, PersistentVolume, PodSpec,
};
use kube::ResourceExt;
use schoolbell_planner::{Placement, Requirement, Term, Test, ZONE_LABEL};

const REGION_LABEL: &str = "topology.kubernetes.io/region";
/// A CSI driver adds its own to a node some time after it is up, with the value of the standard one.
const OTHER_ZONE_LABELS: [&str; 5] = [
    "topology.ebs.csi.aws.com/zone",
    "topology.gke.io/zone",
    "topology.disk.csi.azure.com/zone",
    "topology.cinder.csi.openstack.org/zone",
    "failure-domain.beta.kubernetes.io/zone",
];

pub fn of_pod(spec: &PodSpec) -> Placement {
    let selected = spec
        .node_selector
        .iter()
        .flatten()
        .map(|(key, value)| Requirement {
            key: key.clone(),
            test: Test::In(vec![value.clone()]),
        });
    Placement(vec![selected.collect()].into()).and(&of_affinity(spec))
}

pub fn of_affinity(spec: &PodSpec) -> Placement {
    let node_affinity = spec
        .affinity
        .as_ref()
        .and_then(|affinity| affinity.node_affinity.as_ref());
    of_selector(node_affinity.and_then(|affinity| {
        affinity
            .required_during_scheduling_ignored_during_execution
            .as_ref()
    }))
}

pub fn of_volume(volume: &PersistentVolume) -> Placement {
    // Older provisioners give a volume's zones only as a label.
    let labelled = [ZONE_LABEL, REGION_LABEL].into_iter().filter_map(|key| {
        let zones = volume
            .labels()
            .get(key)?
            .split("__")
            .map(str::to_owned)
            .collect();
        Some(Requirement {
            key: key.to_owned(),
            test: Test::In(zones),
        })
    });
    let required = volume
        .spec
        .as_ref()
        .and_then(|spec| spec.node_affinity.as_ref()?.required.as_ref());
    let mut placement = required.map_or_else(
        || Placement(vec![labelled.collect()].into()),
        |required| of_selector(Some(required)),
    );
    placement.0.to_mut().iter_mut().for_each(in_standard_terms);
    placement
}

/// So that a class's node in a zone is seen to do for a volume there.
fn in_standard_terms(term: &mut Term) {
    // On Azure, a disk that is in no zone asks for an empty one.
    let names_zones =
        |it: &Requirement| matches!(&it.test, Test::In(zones) if !zones.contains(&String::new()));
    for it in term
        .iter_mut()
        .filter(|it| OTHER_ZONE_LABELS.contains(&&*it.key) && names_zones(it))
    {
        ZONE_LABEL.clone_into(&mut it.key);
    }
    if term
        .iter()
        .any(|it| it.key == ZONE_LABEL && names_zones(it))
    {
        term.retain(|it| it.key != REGION_LABEL);
    }
}

fn of_selector(selector: Option<&NodeSelector>) -> Placement {
    let term = |term: &NodeSelectorTerm| {
        let all: Option<Term> = term
            .match_expressions
            .iter()
            .chain(&term.match_fields)
            .flatten()
            .map(requirement)
            .collect();
        // To kube-scheduler, an empty or unreadable term matches no node.
        all.filter(|all| !all.is_empty())
    };
    selector
        .map(|selector| {
            Placement(
                selector
                    .node_selector_terms
                    .iter()
                    .filter_map(term)
                    .collect(),
            )
        })
        .unwrap_or_default()
}

fn requirement(required: &NodeSelectorRequirement) -> Option<Requirement> {
    let values = required.values.clone().unwrap_or_default();
    let test = match required.operator.as_str() {
        "In" => Test::In(values),
        "NotIn" => Test::NotIn(values),
        "Exists" => Test::Exists,
        "DoesNotExist" => Test::DoesNotExist,
        "Gt" => Test::Above(values.first()?.parse().ok()?),
        "Lt" => Test::Below(values.first()?.parse().ok()?),
        _ => return None,
    };
    Some(Requirement {
        key: required.key.clone(),
        test,
    })
}

/// For a placeholder's node affinity, whose requirements are all on labels. `None` for any node.
pub fn to_node_selector(placement: &Placement) -> Option<NodeSelector> {
    let expression = |required: &Requirement| {
        let (operator, values) = match &required.test {
            Test::In(values) => ("In", Some(values.clone())),
            Test::NotIn(values) => ("NotIn", Some(values.clone())),
            Test::Exists => ("Exists", None),
            Test::DoesNotExist => ("DoesNotExist", None),
            Test::Above(bound) => ("Gt", Some(vec![bound.to_string()])),
            Test::Below(bound) => ("Lt", Some(vec![bound.to_string()])),
        };
        NodeSelectorRequirement {
            key: required.key.clone(),
            operator: operator.into(),
            values,
        }
    };
    let terms = placement.0.iter().map(|term| NodeSelectorTerm {
        match_expressions: Some(term.iter().map(expression).collect()),
        match_fields: None,
    });
    (!placement.is_anywhere()).then(|| NodeSelector {
        node_selector_terms: terms.collect(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod_in_zone_a_or_with_big_gpus() -> Placement {
        of_pod(&serde_json::from_value(json!({
            "containers": [],
            "nodeSelector": {"disk": "ssd"},
            "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
                {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]},
                {"matchExpressions": [{"key": "gib", "operator": "Gt", "values": ["40"]}, {"key": "spot", "operator": "DoesNotExist"}]},
                {},
            ]}}},
        })).unwrap())
    }

    #[test]
    fn a_node_must_pass_the_selector_and_one_term() {
        let placement = pod_in_zone_a_or_with_big_gpus();
        let allows = |labels: &[(&str, &str)]| {
            placement.allows(|key| {
                labels
                    .iter()
                    .find(|label| label.0 == key)
                    .map(|label| label.1)
            })
        };
        assert!(allows(&[("disk", "ssd"), ("zone", "a")]));
        assert!(allows(&[("disk", "ssd"), ("gib", "80")]));
        assert!(!allows(&[("zone", "a")]));
        assert!(!allows(&[("disk", "ssd"), ("gib", "80"), ("spot", "")]));
    }

    #[test]
    fn a_volumes_zone_is_read_whatever_its_driver_calls_it() {
        let placement = |key: &str, zone: &str| {
            let within = |key, value| json!({"key": key, "operator": "In", "values": [value]});
            let terms =
                json!([{"matchExpressions": [within(key, zone), within(REGION_LABEL, "east")]}]);
            let spec = json!({"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}});
            of_volume(&serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap())
        };
        for key in OTHER_ZONE_LABELS.into_iter().chain([ZONE_LABEL]) {
            assert_eq!(
                placement(key, "east-1"),
                Placement::only_where(ZONE_LABEL, "east-1")
            );
        }
        assert_eq!(
            placement("topology.disk.csi.azure.com/zone", "").zone(),
            None
        );
    }

    /// The planner knows its own placeholder again only if this holds.
    #[test]
    fn a_placement_survives_being_written_on_a_placeholder() {
        let placement = pod_in_zone_a_or_with_big_gpus();
        assert_eq!(
            of_selector(to_node_selector(&placement).as_ref()),
            placement
        );
        assert_eq!(to_node_selector(&Placement::default()), None);
    }
}
