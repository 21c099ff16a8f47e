//! Gangs as researchers submit them. The Job controller is real, and the others are stand-ins.

mod stand_ins;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use schoolbell_crds::names::{
    GROUP_LABEL, GROUP_SIZE_ANNOTATION, MIN_RUNTIME_ANNOTATION, SEATED_CONDITION, USER_ANNOTATION,
};
use schoolbell_crds::owners::{KINDS, OwnerKind, condition};
use schoolbell_e2e::campus::{Class, Course, Job, Pool, Student, gpu_job, join};
use schoolbell_e2e::checks::says;
use schoolbell_e2e::cloud::{self, Group};
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};

use self::stand_ins::{Controllers, QUEUE_LABEL, api};
use crate::tell;

const CONTROLLER: &str = "system:serviceaccount:kube-system:stand-in";
const OPERATOR: &str = "system:serviceaccount:schoolbell-system:schoolbell-operator";
/// Each has two pods, and is named as its kind is.
const GANGS: [&str; 5] = ["JobSet", "TrainJob", "PyTorchJob", "RayJob", "Job"];

#[tokio::test]
async fn each_kind_of_gang_starts_together_makes_way_for_a_class_and_finishes() {
    let mut options = Options::default();
    options.cloud.fixed = vec![(Group::A100, 3), (Group::T4, 2)];
    options.installed.push(stand_ins::definitions());
    let kinds = KINDS[1..]
        .iter()
        .map(|it| it.kind)
        .collect::<Vec<_>>()
        .join(",");
    options.operator_args = vec![format!("--owner-kinds={kinds}")];
    tell(options, async |cluster| {
        for (name, role, user) in [("stand-in", "cluster-admin", CONTROLLER), ("ada", "researcher", "ada")] {
            let [role, user] = [format!("--clusterrole={role}"), format!("--user={user}")];
            cluster.kubectl(&["create", "clusterrolebinding", name, &role, &user]).await?;
        }
        let groups = KINDS.iter().map(|it| it.resource().group).collect::<Vec<_>>();
        let rules = json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["create", "get", "patch"]}]);
        let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "researcher"}, "rules": rules});
        cluster.apply(&role.to_string()).await?;
        let controllers = Controllers {
            client: cluster.client_as(CONTROLLER)?,
            runtime: template(),
        };
        let stories = async { tokio::try_join!(gangs(cluster), the_last_wave_is_not_left_waiting(cluster)) };
        tokio::select! {
            told = stories => told.map(drop),
            failed = controllers.run() => failed,
        }
    })
    .await;
}

async fn fixed_pool(cluster: &Cluster, name: &str, group: Group) -> Result<()> {
    let spec = json!({
        "nodeGroups": [{"name": "fixed", "nodeSelector": {cloud::GROUP_LABEL: group.to_string()}, "scaling": {"mode": "None"}}],
        "profiles": [{"name": "whole", "mode": "Exclusive"}],
        "timing": {"lead": "12s"},
        "fairShare": {"defaultMinRuntime": "3s", "maxMinRuntime": "1m"},
    });
    Pool::create(cluster, name, group, 0, spec).await?;
    join(cluster, name, name).await
}

/// It names a user who did not make it.
fn template() -> Value {
    let mut pod = gpu_job("worker", &json!({}), &json!({}))["spec"]["template"].take();
    pod["spec"]["containers"][0]["command"] = json!(["sleep", "35"]);
    pod["metadata"] = json!({"annotations": {USER_ANNOTATION: "bob"}});
    pod
}

fn gang(kind: &str) -> Value {
    let job = json!({"spec": {"backoffLimit": 0, "template": template()}});
    let one = json!({"replicas": 1, "template": template()});
    let mut object = match kind {
        "JobSet" => {
            json!({"spec": {"replicatedJobs": [{"name": "workers", "replicas": 2, "template": job}]}})
        }
        "TrainJob" => json!({"spec": {"numNodes": 2}}),
        "PyTorchJob" => json!({"spec": {"pytorchReplicaSpecs": {"Master": one, "Worker": one}}}),
        "RayJob" => {
            json!({"spec": {"shutdownAfterJobFinishes": true, "rayClusterSpec": {"headGroupSpec": one, "workerGroupSpecs": [one]}}})
        }
        _ => {
            let mut pod = template();
            pod["metadata"] = json!({"labels": {GROUP_LABEL: "queued"}, "annotations": {GROUP_SIZE_ANNOTATION: "2"}});
            json!({"metadata": {"labels": {QUEUE_LABEL: "research"}},
                "spec": {"suspend": true, "parallelism": 2, "completions": 2, "backoffLimit": 0, "template": pod}})
        }
    };
    let resource = OwnerKind::named(kind).expect("a known kind").resource();
    (object["apiVersion"], object["kind"]) = (json!(resource.api_version), json!(kind));
    object["metadata"]["name"] = json!(kind.to_lowercase());
    object
}

fn runs(cluster: &Cluster, kind: &str) -> Vec<cloud::Run> {
    let mut runs = cluster.cloud().record().runs;
    runs.retain(|it| it.pod.starts_with(&format!("lab/{}-", kind.to_lowercase())));
    runs
}

async fn gangs(cluster: &Cluster) -> Result<()> {
    fixed_pool(cluster, "lab", Group::A100).await?;
    let all_but_one = json!({"noShowAfter": "Never", "images": []});
    let course = Course::create(
        cluster,
        "exam",
        "lab",
        11,
        Class::starting_in(0),
        all_but_one,
    )
    .await?;
    course
        .status_when("its seats", |it| it.seats_ready == 11)
        .await?;
    let ada = cluster.client_as("ada")?;
    for kind in GANGS {
        api(&ada, kind)
            .create(&PostParams::default(), &serde_json::from_value(gang(kind))?)
            .await?;
    }
    let pods = Api::<Pod>::namespaced(cluster.client(), "lab");
    wait::until("ten pods in line", async || {
        let all = pods.list(&ListParams::default()).await?;
        let is_in_line = |pod: &&Pod| {
            let mut conditions = pod
                .status
                .iter()
                .flat_map(|it| it.conditions.iter().flatten());
            conditions.any(|it| {
                it.type_ == SEATED_CONDITION && it.reason.as_deref() != Some("GroupIncomplete")
            })
        };
        ensure!(all.iter().filter(is_in_line).count() == 10, "not yet");
        assert!(
            all.iter()
                .all(|it| it.annotations()[USER_ANNOTATION] == "ada")
        );
        Ok(())
    })
    .await?;
    ensure!(
        GANGS.iter().all(|it| runs(cluster, it).is_empty()),
        "half a gang took the free seat"
    );
    nobody_may_change_more_than_is_theirs(cluster).await?;

    course.patch(json!({"spec": {"suspend": true}})).await?;
    wait::until("ten pods to run", async || {
        ensure!(
            GANGS.iter().all(|it| runs(cluster, it).len() == 2),
            "not yet"
        );
        Ok(())
    })
    .await?;
    let class = Class::starting_in(18).lasting(5);
    course
        .patch(json!({"spec": {"suspend": false, "seats": 12, "meetings": [class.meeting()]}}))
        .await?;
    wait::till(class.end).await;
    for kind in GANGS {
        let object = wait::until(&format!("the {kind} to finish"), async || {
            let object = json!(api(&ada, kind).get(&kind.to_lowercase()).await?);
            condition(&object, "Complete").with_context(|| object["status"].to_string())?;
            Ok(object)
        })
        .await?;
        let runs = runs(cluster, kind);
        let is_in_time = |it: &cloud::Run| it.stopped.unwrap_or(Timestamp::MAX) <= class.start;
        ensure!(
            runs.len() == 4 && runs[..2].iter().all(is_in_time),
            "{kind} for {class:?}: {runs:?}"
        );
        let about = format!(
            "--field-selector=involvedObject.uid={}",
            object["metadata"]["uid"].as_str().context("no UID")?
        );
        let events = cluster
            .kubectl(&["get", "events", "-n", "lab", &about])
            .await?;
        assert_eq!(events.matches("This is no failure").count(), 1, "{events}");
    }
    Ok(())
}

async fn nobody_may_change_more_than_is_theirs(cluster: &Cluster) -> Result<()> {
    let refusal = async |user: &str, kind: &str, name: &str, patch: Value| {
        let (all, trial) = (
            api(&cluster.client_as(user)?, kind),
            PatchParams::default().dry_run(),
        );
        match all.patch(name, &trial, &Patch::Merge(&patch)).await {
            Ok(_) => bail!("{user} may patch a {kind} with {patch}"),
            Err(error) => Ok(error.to_string()),
        }
    };
    for (kind, name, spec) in [
        ("JobSet", "jobset", json!({"replicatedJobs": []})),
        (
            "TrainJob",
            "trainjob",
            json!({"trainer": {"image": "other"}}),
        ),
        (
            "PyTorchJob",
            "pytorchjob",
            json!({"pytorchReplicaSpecs": {"Master": null}}),
        ),
        (
            "PyTorchJob",
            "pytorchjob",
            json!({"runPolicy": {"ttlSecondsAfterFinished": 0}}),
        ),
        ("RayJob", "rayjob", json!({"entrypoint": "other"})),
        ("RayCluster", "rayjob", json!({"headGroupSpec": null})),
        ("Workload", "job", json!({"priority": 9})),
    ] {
        says(
            &refusal(OPERATOR, kind, name, json!({"spec": spec})).await?,
            &["may only suspend and resume"],
        )?;
    }
    for user in [json!("bob"), Value::Null] {
        let patch = json!({"metadata": {"annotations": {USER_ANNOTATION: user}}});
        says(
            &refusal("ada", "JobSet", "jobset", patch).await?,
            &["schoolbell.dev/user"],
        )?;
    }
    Ok(())
}

async fn the_last_wave_is_not_left_waiting(cluster: &Cluster) -> Result<()> {
    fixed_pool(cluster, "waves", Group::T4).await?;
    let mut pod = template();
    pod["spec"]["containers"][0]["command"] = json!(["sleep", "2"]);
    pod["metadata"] =
        json!({"labels": {GROUP_LABEL: "waves"}, "annotations": {GROUP_SIZE_ANNOTATION: "2"}});
    let job = Job::create(
        cluster,
        "waves",
        "waves",
        pod,
        json!({"parallelism": 2, "completions": 3}),
    )
    .await?;
    job.when("3 of 3", |it| {
        it.status.as_ref()?.succeeded.filter(|it| *it == 3)
    })
    .await?;

    let step = json!({"metadata": {"labels": {"workflows.argoproj.io/workflow": "w", "schoolbell.dev/tier": "batch"}}});
    let step = Student::create(cluster, "waves", "step", step)
        .await?
        .get()
        .await?;
    assert_eq!(step.annotations()[MIN_RUNTIME_ANNOTATION], "60s");
    Ok(())
}
