//! Whether pools pick the right nodes, and namespaces the right pools.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use schoolbell_crds::conditions::{self, READY};
use schoolbell_crds::convert::{overlap, suggest};
use schoolbell_crds::names::POOL_LABEL;
use schoolbell_planner::{Scaling, to_labels};

use super::finding::{Finding, Verdict, some_of};
use super::site::{Group, Site};

/// GPU Feature Discovery rewrites these with each switch.
const SHIFTING_LABELS: [&str; 5] = [
    "nvidia.com/gpu.product",
    "nvidia.com/gpu.count",
    "nvidia.com/gpu.memory",
    "nvidia.com/gpu.replicas",
    "nvidia.com/gpu.sharing-strategy",
];

/// As the operator does, it keeps the older of two pools that overlap.
pub fn overlaps(site: &Site) -> Vec<Finding> {
    let labels: Vec<_> = site.nodes.iter().map(|it| to_labels(it.labels())).collect();
    let labels = Vec::from_iter(&labels);
    let (mut accepted, mut findings) = (Vec::new(), Vec::new());
    for object in &site.pool_objects {
        let pool = object.to_pool();
        match pool.and_then(|pool| overlap(&pool, &accepted, &labels).map(|()| pool)) {
            Ok(pool) => {
                accepted.push(pool);
                // Only the operator has seen the cards.
                let ready = (object.status.as_ref())
                    .and_then(|it| conditions::find(&it.conditions, READY))
                    .filter(|it| it.status == "False");
                findings.extend(ready.map(|it| {
                    let message =
                        format!("GpuPool {} is not ready. {}", object.name_any(), it.message);
                    Finding::problem(message, "Correct that pool.")
                }));
            }
            Err(invalid) => findings.push(Finding::problem(
                format!(
                    "GpuPool {} cannot be used. {}",
                    object.name_any(),
                    invalid.as_sentence()
                ),
                format!("Correct {} of that pool.", invalid.field),
            )),
        }
    }
    if site.pool_objects.is_empty() {
        let fix = "Apply one; examples/pool.yaml is a start.";
        findings.push(Finding::new(Verdict::Warning, "There is no GpuPool.", fix));
    }
    findings
}

pub fn selectors(site: &Site) -> Vec<Finding> {
    let about = |group: Group<'_>| shifting(&group).or_else(|| unmatched(site, &group));
    site.groups().filter_map(about).collect()
}

fn shifting(group: &Group<'_>) -> Option<Finding> {
    let mut keys = group.spec.selector.keys();
    let key = keys.find(|key| group.is_switched() && SHIFTING_LABELS.contains(&key.as_str()))?;
    Some(Finding::problem(
        format!("The selector of {group} uses {key}, which changes when a node is cut."),
        "Select by a label of the cloud's node group, or by one of your own.",
    ))
}

fn unmatched(site: &Site, group: &Group<'_>) -> Option<Finding> {
    if !group.nodes.is_empty() {
        return None;
    }
    let pairs = (group.spec.selector.iter()).map(|(key, value)| format!("{key}={value}"));
    let selector = pairs.collect::<Vec<_>>().join(",");
    let message = format!("The selector {selector} of {group} matches no node");
    if group.spec.scaling == Scaling::Fixed {
        let fix = "Correct nodeSelector, or label the nodes.";
        return Some(Finding::problem(
            format!("{message}."),
            with_hint(site, group, fix),
        ));
    }
    let status = (site.pool_objects.iter())
        .find(|pool| pool.name_any() == group.pool.name)
        .and_then(|pool| pool.status.as_ref());
    let mut stockouts = status.into_iter().flat_map(|status| &status.stockouts);
    if let Some(stockout) = stockouts.find(|it| it.node_group == group.spec.name) {
        let words = stockout.autoscaler_says.as_deref().unwrap_or("nothing");
        return Some(Finding::problem(
            format!("{message}, and none came when asked for. The autoscaler says: {words}"),
            "Use labels that the autoscaler knows for the node group before a node exists, and check the cloud's quota.",
        ));
    }
    let mut measured = status.into_iter().flat_map(|status| &status.learnt);
    let has_had_nodes = measured.any(|it| it.node_group == group.spec.name && !it.boots.is_empty());
    (!has_had_nodes).then(|| {
        Finding::new(
            Verdict::Unknown,
            format!("{message}, which is right for a group that has not been needed yet."),
            "To try it before a class does, set minNodes to 1 until a node comes.",
        )
    })
}

/// Adds the values that nodes do have, for a label that none has as written.
fn with_hint(site: &Site, group: &Group<'_>, fix: &str) -> String {
    let hint = group.spec.selector.iter().find_map(|(key, value)| {
        let nodes = site.nodes.iter();
        let values: BTreeSet<_> = nodes
            .filter_map(|it| it.labels().get(key.as_str()))
            .collect();
        let shown: Vec<_> = values.iter().take(5).map(|it| it.as_str()).collect();
        (values.iter().all(|it| *it != value)).then(|| match shown.as_slice() {
            [] => format!(" No node has the label {key}."),
            _ => format!(" Nodes have {key} set to {}.", shown.join(", ")),
        })
    });
    format!("{fix}{}", hint.unwrap_or_default())
}

pub fn namespaces(site: &Site) -> Vec<Finding> {
    let pools: Vec<_> = site
        .pool_objects
        .iter()
        .map(ResourceExt::name_any)
        .collect();
    let mut outside = BTreeMap::<_, Vec<_>>::new();
    for course in &site.courses {
        let namespace = course.namespace().unwrap_or_default();
        if site.joined(&namespace).is_none() {
            outside.entry(namespace).or_default().push(course);
        }
    }
    let not_joined = outside.into_iter().map(|(namespace, courses)| {
        // Only a pool that exists goes into the command: spec.pool is any text.
        let is_asked_for =
            |pool: &&String| courses.iter().any(|it| it.spec.pool.as_ref() == Some(pool));
        let only = pools.first().filter(|_| pools.len() == 1);
        let pool = pools
            .iter()
            .find(is_asked_for)
            .or(only)
            .map_or("POOL", String::as_str);
        let names: Vec<_> = courses.iter().map(|it| it.name_any()).collect();
        Finding::problem(
            format!(
                "Namespace {namespace} has the CourseSchedule {}, and has not joined a pool.",
                some_of(&names)
            ),
            format!("kubectl label namespace {namespace} {POOL_LABEL}={pool}"),
        )
    });
    let astray = site.namespaces.iter().filter_map(|namespace| {
        let pool = (namespace.labels().get(POOL_LABEL)).filter(|it| !pools.contains(it))?;
        let fix = format!("Apply that pool, or correct the label {POOL_LABEL}.");
        Some(Finding::problem(
            format!(
                "Namespace {} has joined the GpuPool \"{pool}\", which does not exist.",
                namespace.name_any()
            ),
            suggest(pool, pools.iter().map(String::as_str), &fix),
        ))
    });
    not_joined.chain(astray).collect()
}
