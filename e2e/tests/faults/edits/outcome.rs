//! All that has come of a world's specs, less what only tells its history.

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use schoolbell_crds::GpuNode;
use schoolbell_crds::names::{
    BATCH_TIER, BUDGET_LABEL, POOL_LABEL, ROLE_LABEL, SEATED_CONDITION, TERMS_ANNOTATION,
    TIER_LABEL, USER_ANNOTATION,
};
use schoolbell_e2e::campus::{Budget, Course, Pool, Student};
use schoolbell_e2e::checks::pods;
use serde_json::{Value, json};

use super::world::World;

/// Times, counts of edits, what was measured or spent, and sentences that quote these.
const HISTORY: [&str; 19] = [
    "bootedAt",
    "changedAt",
    "forecast",
    "generation",
    "history",
    "lastTransitionTime",
    "learnt",
    "message",
    "number",
    "observedGeneration",
    "problem",
    "requestedAt",
    "idleSince",
    "since",
    "standings",
    "used",
    "granted",
    "usage",
    "gpusInUse",
];
/// What status keeps of the spec itself. It would make every change seem to have had an effect.
const COPIES: [&str; 2] = ["lastValidSpec", "spec"];
/// A budget's figures move by the second while its class is warmed.
const DRIFT: f64 = 0.5;

pub async fn of(world: &World<'_>) -> Result<Value> {
    let (cluster, name) = (world.setting.cluster, &world.name);
    let client = || cluster.client();
    let pool = Pool::new(cluster, Api::all(client()), name).get().await?;
    let budget = Budget::new(cluster, Api::all(client()), name).get().await?;
    let course = Course::new(cluster, Api::namespaced(client(), name), name);
    let record = Api::<GpuNode>::all(client()).get_opt(&world.node).await?;
    let own_pods = pods(cluster, &format!("{ROLE_LABEL},{POOL_LABEL}={name}")).await?;
    let mut own_pods: Vec<_> = own_pods.iter().map(gist).collect();
    own_pods.sort_by_key(Value::to_string);
    let mut outcome = json!({
        "pool": pool.status,
        "course": course.get().await?.status,
        "budget": budget.status,
        "node": record.map(|it| it.spec),
        "pods": own_pods,
        "probe": probe(world).await?,
    });
    forget_history(&mut outcome);
    let text = outcome.to_string().replace(&world.node, "NODE");
    Ok(serde_json::from_str(&text.replace(name, "WORLD"))?)
}

fn gist(pod: &Pod) -> Value {
    let spec = json!(pod.spec);
    // What a pod asks for, and its group, matter only until it has its node.
    let is_waiting = spec["nodeName"].is_null();
    json!({
        "role": pod.labels()[ROLE_LABEL],
        "node": spec["nodeName"],
        "image": spec["containers"][0]["image"],
        "secrets": spec["imagePullSecrets"],
        "asks": is_waiting.then(|| json!([pod.labels(), spec["nodeSelector"], spec["tolerations"]])),
    })
}

/// What becomes of a pod outside class.
async fn probe(world: &World<'_>) -> Result<Value> {
    let work = json!({
        "metadata": {
            "labels": {BUDGET_LABEL: world.name, TIER_LABEL: BATCH_TIER},
            "annotations": {USER_ANNOTATION: "ada"},
        },
        "spec": {"terminationGracePeriodSeconds": 1},
    });
    let probe = Student::create(world.setting.cluster, &world.name, "probe", work).await?;
    let fate = probe.when("a seat or a reason", |pod| {
        if pod.spec.as_ref()?.scheduling_gates.is_none() {
            return Some(json!({"terms": pod.annotations().get(TERMS_ANNOTATION)}));
        }
        let mut conditions = pod.status.iter().flat_map(|it| &it.conditions).flatten();
        let reason = &conditions.find(|it| it.type_ == SEATED_CONDITION)?.reason;
        // A switch may be over before the pod is told of it, so only what follows can be compared.
        (reason.as_deref() != Some("NodePreparing")).then(|| json!(reason))
    });
    let fate = fate.await?;
    probe.delete().await.and(Ok(fate))
}

fn forget_history(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_history),
        Value::Object(fields) => {
            fields.retain(|name, _| !HISTORY.iter().chain(&COPIES).any(|it| it == name));
            fields.values_mut().for_each(forget_history);
        }
        _ => {}
    }
}

pub fn differences(one: &Value, other: &Value) -> Vec<String> {
    let operations = json_patch::diff(one, other).0.into_iter();
    let differences = operations.filter_map(|operation| {
        let path = operation.path().as_str();
        let [one, other] = [one, other].map(|it| it.pointer(path).unwrap_or(&Value::Null));
        let is_drift = path.starts_with("/budget")
            && (one.as_f64().zip(other.as_f64())).is_some_and(|(a, b)| (a - b).abs() < DRIFT);
        (!is_drift).then(|| format!("{path} is {one}, and fresh {other}"))
    });
    differences.collect()
}
