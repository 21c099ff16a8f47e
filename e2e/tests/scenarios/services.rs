//! Model servers, under the real Deployment controller.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::apps::v1::Deployment;
use kube::Api;
use kube::api::{Patch, PatchParams};
use schoolbell_crds::course_schedule::State;
use schoolbell_crds::names::{COURSE_LABEL, PROFILE_LABEL};
use schoolbell_e2e::campus::{Budget, Class, Course, Handle, Job, Pool, gpu_pod, join};
use schoolbell_e2e::checks::says;
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};

use crate::tell;

const OPERATOR: &str = "system:serviceaccount:schoolbell-system:schoolbell-operator";

/// Its model takes 4 seconds to load.
async fn server<'a>(cluster: &'a Cluster, name: &str) -> Result<Handle<'a, Deployment>> {
    let mut pod = gpu_pod(name, &json!({}))["spec"].take();
    pod["initContainers"] = json!([{"name": "load", "image": pod["containers"][0]["image"], "command": ["sleep", "4"]}]);
    pod["restartPolicy"] = json!("Always");
    let own = json!({"app": name});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": own}, "template": {"metadata": {"labels": own}, "spec": pod}});
    let deployment = json!({"metadata": {"name": name}, "spec": spec});
    Handle::make(
        cluster,
        Api::namespaced(cluster.client(), "nlp"),
        deployment,
    )
    .await
}

/// Why the operator's token may not patch the Deployment so.
async fn refusal(cluster: &Cluster, patch: Value) -> Result<String> {
    let all = Api::<Deployment>::namespaced(cluster.client_as(OPERATOR)?, "nlp");
    let trial = (all.patch(
        "llm",
        &PatchParams::default().dry_run(),
        &Patch::Merge(patch),
    ))
    .await;
    Ok(trial.err().context("it was allowed")?.to_string())
}

#[tokio::test]
async fn a_server_is_up_for_its_class_and_gone_afterwards() {
    tell(Options::default(), async |cluster| {
        let terms = json!({"fairShare": {"defaultMinRuntime": "2s"}, "reclaim": {"warning": "1s"}});
        Pool::create(cluster, "cloud", Group::T4, 2, terms).await?;
        join(cluster, "nlp", "cloud").await?;
        Budget::create(
            cluster,
            "nlp",
            json!({"namespaces": ["nlp"], "perUser": {"seats": 1}}),
        )
        .await?;
        Budget::team(cluster, "rivals", "cloud", json!({"share": 1000})).await?;
        let llm = server(cluster, "llm").await?;
        let spec =
            json!({"budget": "nlp", "services": [{"deployment": "llm", "profile": "whole"}]});
        let course =
            Course::create(cluster, "nlp", "cloud", 2, Class::starting_in(300), spec).await?;
        says(
            &course.condition("SeatsReady", "ServiceMissing").await?,
            &["no Deployment \"llm\"", COURSE_LABEL],
        )?;
        says(
            &refusal(cluster, json!({"spec": {"replicas": 1}})).await?,
            &["only GPU Deployments that have the label"],
        )?;
        assert_eq!(llm.get().await?.spec.unwrap().replicas, Some(0));

        llm.patch(json!({"metadata": {"labels": {COURSE_LABEL: "nlp"}}}))
            .await?;
        course.state(State::Ready).await?;
        assert_eq!(llm.get().await?.status.unwrap().ready_replicas, Some(1));
        let timed = course
            .status_when("a load", |it| {
                it.services.first().is_some_and(|it| !it.loads.is_empty())
            })
            .await?;
        ensure!(
            timed.services[0].loads[0].took.read().unwrap().as_secs() >= 2,
            "{timed:?}"
        );
        let template = json!({"spec": {"template": {"spec": {"serviceAccountName": "other"}}}});
        says(
            &refusal(cluster, template).await?,
            &["only a Deployment's replicas"],
        )?;

        let services = async |profile: &str| {
            course
                .patch(json!({"spec": {"services": [{"deployment": "llm", "profile": profile}]}}))
                .await
        };
        services("typo").await?;
        course.condition("Ready", "ProfileNotFound").await?;
        services("whole").await?;

        let whole = json!({"metadata": {"labels": {PROFILE_LABEL: "whole"}}});
        let rival = Job::create(cluster, "rivals", "train", whole, json!({})).await?;
        let class = Class::starting_in(2).lasting(10);
        course.move_to(class).await?;
        course.student("ada").await?.running().await?;
        wait::till(class.end).await;
        llm.when("no replicas", |it| {
            it.spec.as_ref()?.replicas.filter(|it| *it == 0)
        })
        .await?;
        let started = rival.started(1).await?[0].started;
        let mut runs = cluster.cloud().record().runs;
        runs.retain(|it| it.pod.starts_with("nlp/llm-"));
        ensure!(
            runs.len() == 1 && runs[0].stopped >= Some(class.end) && started >= class.end,
            "{runs:?}"
        );

        for namespace in ["nlp", "rivals"] {
            cluster
                .kubectl(&[
                    "delete",
                    "jobs,pods",
                    "-n",
                    namespace,
                    "--all",
                    "--wait=false",
                ])
                .await?;
        }
        wait::until("the nodes to go", async || {
            ensure!(
                cluster.cloud().record().rented().count() == 0,
                "one is still rented"
            );
            Ok(())
        })
        .await?;

        it_rolls_out_and_release_scales_it_down(cluster, &course, &llm).await
    })
    .await;
}

/// Sets an annotation of its template, and waits until all its pods have it.
async fn roll_out(server: &Handle<'_, Deployment>, version: &str) -> Result<()> {
    let template = json!({"metadata": {"annotations": {"version": version}}});
    server
        .patch(json!({"spec": {"template": template}}))
        .await?;
    rolled_out(server).await
}

async fn rolled_out(server: &Handle<'_, Deployment>) -> Result<()> {
    let is_done = |it: &Deployment| {
        let (status, wanted) = (it.status.as_ref()?, it.spec.as_ref()?.replicas);
        let counts = [
            status.replicas,
            status.updated_replicas,
            status.ready_replicas,
        ];
        (status.observed_generation == it.metadata.generation && counts == [wanted; 3])
            .then_some(())
    };
    server.when("its rollout to end", is_done).await
}

#[tokio::test]
async fn a_server_rolls_out_on_a_full_pool_and_leaves_only_as_its_disruption_budget_allows() {
    tell(Options::default(), async |cluster| {
        let terms = json!({"fairShare": {"defaultMinRuntime": "2s"}, "reclaim": {"warning": "1s"}});
        Pool::create(cluster, "cloud", Group::T4, 2, terms).await?;
        join(cluster, "nlp", "cloud").await?;
        let limits = json!({"namespaces": ["nlp"], "perUser": {"seats": 2}});
        Budget::create(cluster, "nlp", limits).await?;
        Budget::team(cluster, "rivals", "cloud", json!({"share": 1000})).await?;
        let chat = server(cluster, "chat").await?;
        let labels = json!({"serving.kserve.io/inferenceservice": "chat", PROFILE_LABEL: "whole"});
        chat.patch(json!({"spec": {"replicas": 2, "template": {"metadata": {"labels": labels}}}}))
            .await?;
        rolled_out(&chat).await?;

        roll_out(&chat, "2").await?;
        let runs = cluster.cloud().record().runs;
        let runs: Vec<_> = runs.iter().filter(|it| it.pod.starts_with("nlp/chat-")).collect();
        let mut stops: Vec<_> = runs.iter().filter_map(|it| it.stopped).collect();
        stops.sort();
        ensure!(runs.len() == 4 && runs[2].started < stops[1], "{runs:?}");

        // The old ReplicaSet is the newest again, though its pods are older.
        let broken = json!({"spec": {"initContainers": [{"name": "load", "image": "load", "command": ["sleep", "600"]}]}});
        let before = chat.get().await?.spec.map(|it| it.template.spec);
        chat.patch(json!({"spec": {"template": broken}})).await?;
        wait::until("the broken pod to start", async || {
            let pods = cluster.kubectl(&["get", "pods", "-n", "nlp"]).await?;
            says(&pods, &["Init:0/1"])
        })
        .await?;
        assert_eq!(chat.get().await?.status.unwrap().ready_replicas, Some(1));
        chat.patch(json!({"spec": {"template": {"spec": before}}})).await?;
        rolled_out(&chat).await?;

        let budget = ["poddisruptionbudget", "chat", "-n", "nlp"];
        let terms = ["--selector=app=chat", "--min-available=1"];
        cluster.kubectl(&[&["create"], &budget[..], &terms].concat()).await?;
        let whole = json!({"metadata": {"labels": {PROFILE_LABEL: "whole"}}});
        let first = Job::create(cluster, "rivals", "first", whole.clone(), json!({})).await?;
        let second = Job::create(cluster, "rivals", "second", whole, json!({})).await?;
        wait::until("one job to start, and one to be in line", async || {
            let pods = cluster.kubectl(&["get", "pods", "-n", "rivals", "-o", "json"]).await?;
            says(&pods, &["\"phase\": \"Running\"", "No seat is free"])
        })
        .await?;
        assert_eq!(chat.get().await?.status.unwrap().ready_replicas, Some(1));
        cluster.kubectl(&[&["delete"], &budget[..]].concat()).await?;
        first.started(1).await?;
        second.started(1).await?;
        Ok(())
    })
    .await;
}

async fn it_rolls_out_and_release_scales_it_down(
    cluster: &Cluster,
    course: &Course<'_>,
    llm: &Handle<'_, Deployment>,
) -> Result<()> {
    course.move_to(Class::starting_in(300)).await?;
    course.state(State::Ready).await?;
    roll_out(llm, "2").await?;
    cluster.operator().terminate().await?;
    cluster.kubectl(&["schoolbell", "release", "--yes"]).await?;
    assert_eq!(llm.get().await?.spec.and_then(|it| it.replicas), Some(0));
    Ok(())
}
