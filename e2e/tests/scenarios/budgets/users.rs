//! Who is charged for a pod, and what its maker may ask for and change.

use anyhow::{Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use schoolbell_crds::names::{
    BUDGET_LABEL, GROUP_LABEL, GROUP_SIZE_ANNOTATION, HUB_USER_ANNOTATION, MIN_RUNTIME_ANNOTATION,
    PLACE_ANNOTATION, TERMS_ANNOTATION, TIER_LABEL, USER_ANNOTATION,
};
use schoolbell_e2e::campus::{Handle, Job, LAB_IMAGE, Pool, Student, gpu_job, gpu_pod, join};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options};
use serde_json::{Value, json};

use super::refusal;
use crate::tell;
use schoolbell_e2e::checks::says;

const HUB: &str = "system:serviceaccount:lab:hub";
const NOT_ANOTHER: &str = "Only service accounts and cluster administrators may name another";

#[tokio::test]
async fn a_person_is_charged_under_their_own_name_and_on_terms_that_stay() {
    tell(Options::default(), async |cluster| {
        // With no nodes every pod stays behind the gate, which is all that these need.
        let limits = json!({"fairShare": {"maxMinRuntime": "2h"}});
        let pool = Pool::create(cluster, "teaching", Group::T4, 0, limits).await?;
        join(cluster, "lab", "teaching").await?;
        let editors = "create rolebinding editors -n=lab --clusterrole=edit --user=ada --user=bob --serviceaccount=lab:hub";
        let owners = "create clusterrolebinding owners --clusterrole=cluster-admin --user=root";
        for command in [editors, owners] {
            cluster.kubectl(&command.split(' ').collect::<Vec<_>>()).await?;
        }
        pool.status_when("a first look", |_| true).await?;
        let first = Student::create(cluster, "lab", "first", json!({})).await?;
        first.when("a reason to wait", |pod| pod.annotations().get(PLACE_ANNOTATION).cloned()).await?;

        pods_are_stamped(cluster).await?;
        templates_are_held_to_the_same(cluster).await?;
        bad_terms_are_refused(cluster).await?;
        terms_cannot_be_changed(cluster).await?;
        only_gpu_jobs_need_the_operator(cluster).await
    })
    .await;
}

fn annotated(annotations: Value) -> Value {
    Value::from_iter([("metadata", Value::from_iter([("annotations", annotations)]))])
}

async fn pod_by<'a>(
    cluster: &'a Cluster,
    who: &str,
    name: &str,
    changes: &Value,
) -> Result<Student<'a>> {
    let pods = Api::<Pod>::namespaced(cluster.client_as(who)?, "lab");
    Handle::make(cluster, pods, gpu_pod(name, changes)).await
}

/// Everything that `kubectl apply` says, warnings included. It fails if kubectl does.
async fn apply_as(cluster: &Cluster, who: &str, object: &Value) -> Result<String> {
    let file = cluster.dir().join("object.json");
    std::fs::write(&file, object.to_string())?;
    let mut kubectl = cluster.command("kubectl");
    let output = kubectl
        .args(["apply", "-n=lab", "--as", who, "-f"])
        .arg(file)
        .output()
        .await?;
    let said = String::from_utf8([output.stderr, output.stdout].concat())?;
    ensure!(output.status.success(), "{said}");
    Ok(said)
}

async fn user_of(pod: &Student<'_>) -> Result<Option<String>> {
    Ok(pod.get().await?.annotations().get(USER_ANNOTATION).cloned())
}

async fn pods_are_stamped(cluster: &Cluster) -> Result<()> {
    let cases = [
        ("ada", json!({}), Some("ada")),
        (
            "ada",
            json!({USER_ANNOTATION: " ", HUB_USER_ANNOTATION: ""}),
            Some("ada"),
        ),
        ("ada", json!({USER_ANNOTATION: "ada"}), Some("ada")),
        ("root", json!({}), Some("root")),
        ("root", json!({USER_ANNOTATION: "bob"}), Some("bob")),
        (HUB, json!({USER_ANNOTATION: "bob"}), Some("bob")),
        (HUB, json!({HUB_USER_ANNOTATION: "bob"}), None),
        (HUB, json!({}), None),
    ];
    for (number, (who, named, user)) in cases.into_iter().enumerate() {
        let pod = pod_by(cluster, who, &format!("pod-{number}"), &annotated(named)).await?;
        assert_eq!(user_of(&pod).await?.as_deref(), user, "case {number}");
    }
    for key in [USER_ANNOTATION, HUB_USER_ANNOTATION] {
        let posing = pod_by(cluster, "ada", "posing", &annotated(json!({key: "bob"}))).await;
        says(&refusal(posing)?, &[NOT_ANOTHER, "set them to ada"])?;
    }
    Ok(())
}

async fn templates_are_held_to_the_same(cluster: &Cluster) -> Result<()> {
    let mut train = gpu_job("train", &json!({}), &json!({"activeDeadlineSeconds": 3600}));
    train["metadata"]["labels"] = json!({BUDGET_LABEL: "physics"});
    says(
        &apply_as(cluster, "ada", &train).await?,
        &[
            "Warning: spec.activeDeadlineSeconds also counts the wait",
            "Warning: schoolbell.dev/budget has no effect on the Job itself",
        ],
    )?;
    let jobs = Api::namespaced(cluster.client_as("ada")?, "lab");
    let pod = Job::new(cluster, jobs.clone(), "train").pod().await?;
    assert_eq!(user_of(&pod).await?.as_deref(), Some("ada"));
    assert_eq!(pod.get().await?.labels()[TIER_LABEL], "batch");
    // The stamp is not in the manifest, and must survive its being applied again.
    train["spec"]["parallelism"] = json!(2);
    apply_as(cluster, "bob", &train).await?;

    let as_bob = annotated(json!({HUB_USER_ANNOTATION: "bob"}));
    let job = gpu_job("posing", &as_bob, &json!({}));
    let cron_job = json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "posing"},
        "spec": {"schedule": "@yearly", "jobTemplate": {"spec": job["spec"]}},
    });
    let deployment = |containers: &Value| {
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "posing"},
            "spec": {"replicas": 0, "selector": {"matchLabels": {"app": "posing"}}, "template": {
                "metadata": {"labels": {"app": "posing"}, "annotations": {USER_ANNOTATION: "bob"}},
                "spec": {"containers": containers},
            }},
        })
    };
    apply_as(
        cluster,
        "ada",
        &deployment(&json!([{"name": "web", "image": LAB_IMAGE}])),
    )
    .await?;
    let given_a_gpu = deployment(&job["spec"]["template"]["spec"]["containers"]);
    for object in [&job, &cron_job, &given_a_gpu] {
        says(
            &refusal(apply_as(cluster, "ada", object).await)?,
            &[NOT_ANOTHER],
        )?;
        apply_as(cluster, "bob", object).await?;
    }

    // Kubernetes lets the template of a Job that has never started be edited.
    let paused = gpu_job("paused", &json!({}), &json!({"suspend": true}));
    let paused = Job::make(cluster, jobs, paused).await?;
    for (user, message) in [
        (json!("bob"), NOT_ANOTHER),
        (Value::Null, "must name its user"),
    ] {
        let edit = json!({"spec": {"template": annotated(json!({USER_ANNOTATION: user}))}});
        says(&refusal(paused.patch(edit).await)?, &[message])?;
    }
    Ok(())
}

async fn bad_terms_are_refused(cluster: &Cluster) -> Result<()> {
    let mistakes = [
        (
            json!({}),
            json!({MIN_RUNTIME_ANNOTATION: "30"}),
            "such as 90s, 30m or 1h30m",
        ),
        (
            json!({}),
            json!({MIN_RUNTIME_ANNOTATION: "3h"}),
            "fairShare.maxMinRuntime is 2h",
        ),
        (
            json!({TIER_LABEL: "urgent"}),
            json!({}),
            "Set it to interactive, serving or batch",
        ),
        (
            json!({GROUP_LABEL: "ring"}),
            json!({GROUP_SIZE_ANNOTATION: "0"}),
            "from 1 to 5000",
        ),
        (
            json!({GROUP_LABEL: "ring"}),
            json!({}),
            "needs the annotation schoolbell.dev/group-size",
        ),
        (
            json!({}),
            json!({GROUP_SIZE_ANNOTATION: "2"}),
            "needs the label schoolbell.dev/group",
        ),
    ];
    for (labels, annotations, fix) in mistakes {
        let pod = json!({"metadata": {"labels": labels, "annotations": annotations}});
        says(
            &refusal(pod_by(cluster, "ada", "wrong", &pod).await)?,
            &[fix],
        )?;
        says(
            &refusal(Job::create(cluster, "lab", "wrong", pod, json!({})).await)?,
            &[fix],
        )?;
    }
    Ok(())
}

async fn terms_cannot_be_changed(cluster: &Cluster) -> Result<()> {
    let free = r#"{"budget":"default","microGpus":0,"microCostPerHour":0,"contractSeconds":99999}"#;
    let forged = annotated(json!({TERMS_ANNOTATION: free, MIN_RUNTIME_ANNOTATION: "2h"}));
    let pod = pod_by(cluster, "ada", "forged", &forged).await?;
    assert_eq!(pod.get().await?.annotations().get(TERMS_ANNOTATION), None);

    let edits = [
        ("annotations", TERMS_ANNOTATION, json!(free)),
        ("annotations", USER_ANNOTATION, Value::Null),
        ("annotations", HUB_USER_ANNOTATION, json!("bob")),
        ("annotations", MIN_RUNTIME_ANNOTATION, json!("0")),
        ("annotations", GROUP_SIZE_ANNOTATION, json!("2")),
        ("labels", GROUP_LABEL, json!("ring")),
        ("labels", BUDGET_LABEL, json!("physics")),
        ("labels", TIER_LABEL, json!("batch")),
    ];
    for (part, key, value) in edits {
        let edited = pod.patch(json!({"metadata": {part: {key: value}}})).await;
        says(&refusal(edited)?, &["schoolbell-seats", key])?;
    }
    pod.patch(annotated(json!({"note": "mine"})))
        .await
        .map(drop)
}

async fn only_gpu_jobs_need_the_operator(cluster: &Cluster) -> Result<()> {
    cluster.operator().stop().await?;
    let no_gpu = json!({"spec": {"containers": [{"name": "grade", "image": LAB_IMAGE}]}});
    apply_as(cluster, "ada", &gpu_job("grade", &no_gpu, &json!({}))).await?;
    Job::new(cluster, Api::namespaced(cluster.client(), "lab"), "grade")
        .pod()
        .await?;
    let unstamped = Job::create(cluster, "lab", "late", json!({}), json!({})).await;
    says(&refusal(unstamped)?, &["job.schoolbell.dev"])
}
