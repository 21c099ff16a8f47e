//! A course's model server, under the real Deployment controller.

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

        release_scales_it_down(cluster, &course, &llm).await
    })
    .await;
}

async fn release_scales_it_down(
    cluster: &Cluster,
    course: &Course<'_>,
    llm: &Handle<'_, Deployment>,
) -> Result<()> {
    course.move_to(Class::starting_in(300)).await?;
    llm.when("a replica", |it| {
        it.spec.as_ref()?.replicas.filter(|it| *it == 1)
    })
    .await?;
    cluster.operator().terminate().await?;
    cluster.kubectl(&["schoolbell", "release", "--yes"]).await?;
    assert_eq!(llm.get().await?.spec.and_then(|it| it.replicas), Some(0));
    Ok(())
}
