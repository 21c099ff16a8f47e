//! Notebooks that are open when a class comes, and a student who restarts one in class.

mod owners;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use schoolbell_crds::names::{
    COURSE_LABEL, EVICT_MESSAGE_ANNOTATION, PROFILE_LABEL, SECTION_LABEL, TERMS_ANNOTATION,
    USER_ANNOTATION,
};
use schoolbell_e2e::campus::{Class, Course, Pool, Student, gpu_pod};
use schoolbell_e2e::checks::{all_is_in_order, says};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};

use crate::tell;

const LAB: &str = "lab";

#[tokio::test]
async fn a_class_gets_its_seats_from_notebooks_of_every_kind() {
    tell(Options::default(), async |cluster| {
        let brief = json!({"fairShare": {"defaultMinRuntime": "1s"}, "reclaim": {"warning": "5s"}});
        Pool::create(cluster, "teaching", Group::T4, 2, brief).await?;
        let tomorrow = Class::starting_in(24 * 3600);
        let course = Course::create(
            cluster,
            LAB,
            "teaching",
            4,
            tomorrow,
            for_section_a(tomorrow),
        )
        .await?;
        cluster
            .kubectl(&[
                "create",
                "rolebinding",
                "ada",
                "-n",
                LAB,
                "--clusterrole=edit",
                "--user=ada",
            ])
            .await?;

        let open = [
            owners::kubeflows(cluster, "ada").await?,
            owners::coders(cluster, "bob").await?,
            owners::a_stateful_sets(cluster).await?,
            student(&course, "cy", "b").await?,
        ];
        for (pod, user) in open
            .iter()
            .zip([Some("ada"), Some("bob"), None, Some("cy")])
        {
            pod.running().await?;
            is_a_notebook_of(pod, user).await?;
        }
        let why = cluster
            .kubectl(&["schoolbell", "why", &open[0].full_name()])
            .await?;
        says(&why, &["was promised the seat until 20"])?;
        owners::a_person_cannot_name_another_creator(cluster, "ada").await?;
        owners::the_operator_can_only_stop_one(cluster).await?;
        labels_that_do_nothing_draw_warnings(cluster).await?;
        ensure!(!owners::is_stopped(cluster).await?);

        course
            .patch(json!({"spec": for_section_a(Class::starting_in(1))}))
            .await?;
        try_join_all(open.iter().map(is_warned_and_stopped)).await?;
        ensure!(
            owners::is_stopped(cluster).await?,
            "Kubeflow would start it again"
        );
        let class =
            try_join_all(["dee", "eve", "fay", "gus"].map(|it| student(&course, it, "a"))).await?;
        try_join_all(class.iter().map(Student::running)).await?;

        a_restart_keeps_the_seat(cluster, &course, &class[0]).await?;
        all_is_in_order(cluster).await
    })
    .await;
}

fn for_section_a(class: Class) -> Value {
    let mut meeting = class.meeting();
    meeting["section"] = json!("a");
    json!({"meetings": [meeting]})
}

async fn student<'a>(course: &Course<'a>, name: &str, section: &str) -> Result<Student<'a>> {
    let metadata =
        json!({"labels": {SECTION_LABEL: section}, "annotations": {USER_ANNOTATION: name}});
    course
        .student_with(name, json!({"metadata": metadata}))
        .await
}

async fn is_a_notebook_of(pod: &Student<'_>, user: Option<&str>) -> Result<()> {
    let pod = pod.get().await?;
    assert_eq!(
        pod.annotations().get(USER_ANNOTATION).map(String::as_str),
        user
    );
    says(&pod.annotations()[TERMS_ANNOTATION], &["sureUntil"])?;
    says(
        &json!(pod.spec).to_string(),
        &["/etc/schoolbell", EVICT_MESSAGE_ANNOTATION],
    )
}

async fn is_warned_and_stopped(pod: &Student<'_>) -> Result<()> {
    let warning = |it: &Pod| it.annotations().get(EVICT_MESSAGE_ANNOTATION).cloned();
    let cause = "a booked class needs its seat";
    says(
        &pod.when("a warning", warning).await?,
        &[cause, "Save your work"],
    )?;
    says(&pod.event("Evicted").await?, &[cause])
}

async fn labels_that_do_nothing_draw_warnings(cluster: &Cluster) -> Result<()> {
    let labels = json!({COURSE_LABEL: LAB, SECTION_LABEL: "A", PROFILE_LABEL: "whole"});
    let file = cluster.dir().join("pod.json");
    std::fs::write(
        &file,
        gpu_pod("trial", &json!({"metadata": {"labels": labels}})).to_string(),
    )?;
    let mut kubectl = cluster.command("kubectl");
    let output = kubectl
        .args(["create", "-n", LAB, "--dry-run=server", "-f"])
        .arg(file)
        .output()
        .await?;
    says(
        &String::from_utf8(output.stderr)?,
        &[
            "schoolbell.dev/profile has no effect",
            "no section \"A\"",
            "one of: a",
        ],
    )
}

async fn a_restart_keeps_the_seat(
    cluster: &Cluster,
    course: &Course<'_>,
    first: &Student<'_>,
) -> Result<()> {
    let extra = student(course, "hal", "a").await?;
    extra.waiting("NoSeat").await?;
    first.delete().await?;
    first.gone().await?;
    wait::until("the reason", async || {
        says(&extra.waiting("NoSeat").await?, &["has the seat kept"])
    })
    .await?;
    cluster.operator().restart().await?;
    student(course, &first.name, "a").await?.running().await?;
    ensure!(
        extra.is_gated().await?,
        "the line took a seat that was kept"
    );
    Ok(())
}
