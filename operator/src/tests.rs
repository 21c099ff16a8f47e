//! The loop, against an API server that is a function.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use clap::Parser;
use http::{Method, Request, Response};
use kube::{Resource, client::Body, runtime::watcher::Event};
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use crate::{
    cache::{Cache, Store},
    clock,
    metrics::Metrics,
    pass::Pass,
    reconcile::Operator,
    settings::Settings,
    webhook::certificate::Served,
};

/// The pods of an API server whose watches deliver nothing.
#[derive(Default)]
struct Server {
    pods: Vec<Value>,
    /// The answer to each create, in place of the true one.
    answer: Option<u16>,
    drops_creates: bool,
}

impl Server {
    fn handle(&mut self, method: &Method, uri: &str, mut body: Value) -> (u16, Value) {
        let failure = |code: u16| {
            (
                code,
                json!({"status": "Failure", "code": code, "message": "no"}),
            )
        };
        let name = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().to_owned();
        if !uri.contains("/pods?") {
            return failure(404);
        } else if method == Method::GET {
            let asked_for = self.pods.iter().filter(|pod| uri.contains(&name(pod)));
            return (
                200,
                json!({"metadata": {}, "items": asked_for.collect::<Vec<_>>()}),
            );
        }
        let exists = self.pods.iter().any(|pod| name(pod) == name(&body));
        if !(exists || self.drops_creates) {
            let number = (self.pods.len() + 1).to_string();
            let meta = &mut body["metadata"];
            (meta["uid"], meta["resourceVersion"]) = (json!(number), json!(number));
            meta["namespace"] = json!("schoolbell-system");
            meta["creationTimestamp"] = json!(format!("{:.0}", clock::now()));
            self.pods.push(body.clone());
        }
        self.answer
            .or(exists.then_some(409))
            .map_or((201, body), failure)
    }
}

fn list<K: Resource + DeserializeOwned, T: PartialEq>(store: &Store<K, T>, objects: &[Value]) {
    store.watched(Event::Init);
    for object in objects {
        store.watched(Event::InitApply(from_value(object.clone()).unwrap()));
    }
    store.watched(Event::InitDone);
}

/// A class that runs all day, and needs more nodes than the three that its pool may have.
fn class_with_no_nodes() -> Cache {
    let shape = json!({"gpuModel": "Tesla T4", "gpus": 1, "gpuMemory": "16Gi", "cpu": "4", "memory": "16Gi"});
    let pool = json!({"metadata": {"name": "teaching", "uid": "pool"}, "spec": {
        "nodeGroups": [{"name": "t4", "nodeSelector": {"group": "t4"}, "maxNodes": 3, "node": shape}],
        "profiles": [{"name": "whole", "mode": "Exclusive"}],
    }});
    let days = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let course = json!({"metadata": {"name": "lab", "namespace": "vision", "uid": "lab"}, "spec": {
        "timeZone": "UTC", "seats": 5, "noShowAfter": "Never",
        "meetings": [{"days": days, "start": "0:00", "end": "23:59"}],
    }});
    let namespace =
        json!({"metadata": {"name": "vision", "labels": {"schoolbell.dev/pool": "teaching"}}});
    let cache = Cache::empty(&[]);
    list(&cache.pools, &[pool]);
    list(&cache.schedules, &[course]);
    list(&cache.namespaces, &[namespace]);
    list(&cache.budgets, &[]);
    list(&cache.grants, &[]);
    list(&cache.gpu_nodes, &[]);
    list(&cache.usage_records, &[]);
    list(&cache.nodes, &[]);
    list(&cache.pods, &[]);
    list(&cache.owners[0].1, &[]);
    list(&cache.deployments, &[]);
    list(&cache.revisions, &[]);
    list(&cache.disruption_budgets, &[]);
    list(&cache.limit_ranges, &[]);
    list(&cache.claims, &[]);
    list(&cache.volumes, &[]);
    list(&cache.late_binding_classes, &[]);
    list(&cache.attach_limits, &[]);
    list(&cache.verdicts, &[]);
    cache
}

fn start() -> (Operator, Arc<Cache>, Arc<Mutex<Server>>) {
    #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let (cache, server) = (
        Arc::new(class_with_no_nodes()),
        Arc::<Mutex<Server>>::default(),
    );
    let shared = server.clone();
    let service = tower::service_fn(move |request: Request<Body>| {
        let server = shared.clone();
        async move {
            let (head, body) = request.into_parts();
            let body =
                serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
            let (code, reply) =
                (server.lock().unwrap()).handle(&head.method, &head.uri.to_string(), body);
            let reply = Body::from(reply.to_string().into_bytes());
            Ok::<_, Infallible>(Response::builder().status(code).body(reply).unwrap())
        }
    });
    let (client, metrics) = (
        kube::Client::new(service, "default"),
        Metrics::new(Served::default()),
    );
    let settings = Settings::parse_from(["operator", "--image=schoolbell"]);
    let operator = Operator::on(cache.clone(), Arc::default(), client, &settings, metrics);
    (operator.unwrap(), cache, server)
}

/// Each of `moods` is the server's `answer` and `drops_creates` for one pass. Returns how many pods
/// it ends up with, all of which the cache must then know.
async fn requests_after(moods: &[(Option<u16>, bool)]) -> usize {
    let (mut operator, cache, server) = start();
    for (pass, mood) in moods.iter().enumerate() {
        {
            let server = &mut *server.lock().unwrap();
            (server.answer, server.drops_creates) = *mood;
        }
        operator.reconcile().await;
        // Longer than the back-off can have become.
        tokio::time::sleep(Duration::from_millis(110) * (1 << pass)).await;
    }
    let known: BTreeSet<_> = cache
        .pods
        .all()
        .iter()
        .map(|pod| pod.id.uid.clone())
        .collect();
    let made = server.lock().unwrap().pods.len();
    assert_eq!(known.len(), made, "the operator has lost track of a pod");
    made
}

const SOUND: (Option<u16>, bool) = (None, false);
const LOSES_REPLIES: (Option<u16>, bool) = (Some(504), false);
const LOSES_REQUESTS: (Option<u16>, bool) = (Some(504), true);
const REFUSES: (Option<u16>, bool) = (Some(403), true);

#[tokio::test]
async fn a_request_for_a_node_whose_reply_is_lost_is_made_once() {
    assert_eq!(
        requests_after(&[LOSES_REPLIES, LOSES_REPLIES, SOUND, SOUND]).await,
        3
    );
}

#[tokio::test]
async fn a_refusal_does_not_hide_an_earlier_request_that_was_made() {
    assert_eq!(requests_after(&[LOSES_REPLIES, REFUSES, SOUND]).await, 3);
}

#[tokio::test]
async fn a_request_that_never_arrived_is_made_later() {
    assert_eq!(requests_after(&[LOSES_REQUESTS, SOUND]).await, 3);
    assert_eq!(requests_after(&[LOSES_REQUESTS, REFUSES, SOUND]).await, 3);
}

async fn next_pass(operator: &mut Operator) -> Arc<Pass> {
    operator.reconcile().await;
    operator.latest.lock().await.clone().unwrap()
}

#[tokio::test]
async fn a_cluster_that_stands_still_is_not_planned_again() {
    let (mut operator, ..) = start();
    let deadline = Instant::now() + Duration::from_mins(1);
    while next_pass(&mut operator).await.seen.terms["teaching"]
        .misfits
        .is_empty()
    {
        assert!(Instant::now() < deadline, "the forecast never came");
    }
    // The first may see the requests that the one before made.
    let mut repeats = Vec::new();
    for _ in 0..4 {
        repeats.push(next_pass(&mut operator).await.is_a_repeat);
    }
    assert_eq!(repeats[1..], [true; 3]);
}

#[tokio::test]
async fn a_pass_that_a_page_is_reading_stays_whole() {
    let (mut operator, ..) = start();
    operator.reconcile().await;
    let shown = next_pass(&mut operator).await;
    let next = next_pass(&mut operator).await;
    assert_eq!(
        [shown, next].map(|it| it.seen.snapshot.placeholders.len()),
        [3, 3]
    );
}
