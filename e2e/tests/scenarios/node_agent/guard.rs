//! What keeps students from each other's memory, and what takes a seat back.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use schoolbell_crds::course_schedule::State;
use schoolbell_crds::names::{EVICT_AT_ANNOTATION, GPU_MEMORY_ANNOTATION, PROFILE_LABEL};
use schoolbell_e2e::campus::{Class, Course, LAB_IMAGE, Student, join};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::nvidia::Mishap;
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::MPS;
use super::node::{TestNode, profile, running};
use schoolbell_e2e::checks::says;

const WARNING: SignedDuration = SignedDuration::from_secs(5);

/// A class under way on a T4 of its own, at two seats of 7,680 MiB unless `pool` says otherwise.
pub async fn lab<'a>(
    cluster: &'a Cluster,
    name: &str,
    pool: Value,
) -> Result<(TestNode<'a>, Course<'a>)> {
    let node = TestNode::add(cluster, Group::T4).await?;
    node.pool(pool).await?;
    let course = Course::create(
        cluster,
        name,
        &node.name,
        2,
        Class::starting_in(-1),
        json!({}),
    )
    .await?;
    Ok((node, course))
}

/// The same between classes, where a notebook is promised only a second.
async fn homework<'a>(
    cluster: &'a Cluster,
    name: &str,
    mut pool: Value,
) -> Result<(TestNode<'a>, Course<'a>)> {
    pool["fairShare"] = json!({"defaultMinRuntime": "1s"});
    let (node, course) = lab(cluster, name, pool).await?;
    course.move_to(Class::starting_in(24 * 3600)).await?;
    course.state(State::Idle).await?;
    Ok((node, course))
}

pub async fn seated<'a>(course: &Course<'a>, name: &str, processes: &str) -> Result<Student<'a>> {
    let student = course.student_with(name, running(processes)).await?;
    student.running().await?;
    Ok(student)
}

/// The time that the warning gave. Checks that it names the pod and the cause.
async fn warned(student: &Student<'_>, cause: &str) -> Result<Timestamp> {
    let warning = student.event("EvictionWarning").await?;
    assert!(
        warning.contains(&format!("Pod {} ", student.name)) && warning.contains(cause),
        "{warning}"
    );
    let time = warning.split([' ', ',']).find_map(|word| word.parse().ok());
    time.with_context(|| format!("no time in: {warning}"))
}

/// Checks that the pod had its full warning, counted from `due`, and was then stopped.
async fn warned_and_evicted(
    cluster: &Cluster,
    student: &Student<'_>,
    cause: &str,
    due: Timestamp,
) -> Result<()> {
    let announced = warned(student, cause).await?;
    student.gone().await?;
    assert!(student.event("Evicted").await?.contains(cause));
    let record = cluster.cloud().record();
    let stopped = record
        .run(&student.full_name())
        .and_then(|run| run.stopped)
        .context("it never stopped")?;
    assert!(
        stopped >= announced.max(due + WARNING),
        "stopped at {stopped}, and due at {due}"
    );
    Ok(())
}

async fn was_left_alone(student: &Student<'_>) -> Result<()> {
    let (pod, events) = (student.get().await?, student.events().await?);
    assert!(
        pod.metadata.deletion_timestamp.is_none()
            && !pod.annotations().contains_key(EVICT_AT_ANNOTATION)
    );
    assert!(
        events
            .iter()
            .all(|(reason, _)| !reason.starts_with("Evict") && reason != "OverMemory"),
        "{events:?}"
    );
    assert_eq!(student.running().await?.stopped, None);
    Ok(())
}

pub async fn an_overrun_across_two_processes_is_evicted_and_the_neighbour_is_not(
    cluster: &Cluster,
) -> Result<()> {
    let (node, course) = lab(
        cluster,
        "overrun",
        json!({"reclaim": {"overMemory": "Evict", "warning": "5s"}}),
    )
    .await?;
    // Bob has the largest process on the card throughout.
    let (ada, bob) = tokio::try_join!(
        seated(&course, "ada", "4000Mi busy"),
        seated(&course, "bob", "7000Mi busy")
    )?;
    node.use_when(&ada, "one process", |used| {
        used.peak_memory_mib == Some(4000)
    })
    .await?;
    was_left_alone(&ada).await?;

    let overran = Timestamp::now();
    ada.patch(running("4000Mi busy, 4000Mi")).await?;
    warned_and_evicted(
        cluster,
        &ada,
        "together use more GPU memory than its seat has (8000 MiB at the peak, on a seat of 7680 MiB)",
        overran,
    )
    .await?;
    let why = cluster
        .kubectl(&["schoolbell", "why", &ada.full_name()])
        .await?;
    says(&why, &["(Evicted)", &ada.event("Evicted").await?])?;
    assert_eq!(bob.running().await?.node, node.name);
    was_left_alone(&bob).await
}

pub async fn an_overrun_alone_on_a_card_is_only_named_unless_the_pool_opts_in(
    cluster: &Cluster,
) -> Result<()> {
    let (node, course) = lab(cluster, "lenient", json!({"reclaim": {"warning": "1s"}})).await?;
    let ada = seated(&course, "ada", "4000Mi busy, 4000Mi").await?;
    says(
        &ada.event("OverMemory").await?,
        &["Pod ada ", "8000 MiB", "7680 MiB"],
    )?;
    node.use_when(&ada, "ten seconds over", |used| used.measured_seconds >= 10)
        .await?;
    assert!(
        !ada.get()
            .await?
            .annotations()
            .contains_key(EVICT_AT_ANNOTATION)
    );

    let strict = r#"{"spec": {"reclaim": {"overMemory": "Evict", "warning": "10m"}}}"#;
    cluster
        .kubectl(&["patch", "gpupool", &node.name, "--type=merge", "-p", strict])
        .await?;
    warned(&ada, "GPU memory").await?;
    ada.patch(running("4000Mi busy")).await?;
    ada.event("WarningWithdrawn").await.map(drop)
}

/// The emulated GPU has no limiter, so Dan can hold what he likes.
pub async fn of_four_on_a_card_only_the_one_past_an_unenforced_limit_goes(
    cluster: &Cluster,
) -> Result<()> {
    let limited =
        json!({"name": "light", "mode": "TimeSlice", "seatsPerGpu": 4, "gpuMemoryPerSeat": "5Gi"});
    let (node, course) = lab(
        cluster,
        "limits",
        json!({"profiles": [limited], "reclaim": {"warning": "5s"}}),
    )
    .await?;
    course.patch(json!({"spec": {"seats": 4}})).await?;
    let (ada, bob, cy, dan) = tokio::try_join!(
        seated(&course, "ada", "5Gi busy"),
        seated(&course, "bob", "3Gi, 2Gi"),
        seated(&course, "cy", "4Gi"),
        seated(&course, "dan", "1000Mi busy"),
    )?;
    let status = cluster.kubectl(&["schoolbell", "status"]).await?;
    says(
        &status,
        &["limits a seat to 5120 MiB", "1.34 times its memory"],
    )?;
    let outlast_a_warning = async || {
        let since = node
            .use_when(&dan, "a report", |_| true)
            .await?
            .measured_seconds;
        (node.use_when(&dan, "ten seconds", |it| it.measured_seconds >= since + 10))
            .await
            .map(drop)
    };
    // The card is full, and all are within their limits.
    outlast_a_warning().await?;
    was_left_alone(&dan).await?;

    // Dan is past his, and the card has room.
    tokio::try_join!(bob.patch(running("500Mi")), cy.patch(running("500Mi")))?;
    node.use_when(&bob, "less", |it| it.recent_memory_mib == Some(512))
        .await?;
    node.use_when(&cy, "less", |it| it.recent_memory_mib == Some(512))
        .await?;
    dan.patch(running("3Gi busy, 3Gi")).await?;
    says(
        &dan.event("MemoryLimitNotEnforced").await?,
        &["6144 MiB", "5120 MiB"],
    )?;
    outlast_a_warning().await?;
    was_left_alone(&dan).await?;
    let doctor = cluster
        .command("kubectl")
        .args(["schoolbell", "doctor"])
        .output()
        .await?;
    says(
        &String::from_utf8(doctor.stdout)?,
        &["not enforced on pod limits/dan"],
    )?;

    let crowded = Timestamp::now();
    cy.patch(running("3Gi")).await?;
    warned_and_evicted(
        cluster,
        &dan,
        "on a seat of 5120 MiB), and the GPU is nearly full",
        crowded,
    )
    .await?;
    for student in [&ada, &bob, &cy] {
        was_left_alone(student).await?;
    }
    Ok(())
}

pub async fn pods_are_told_their_seats_memory(cluster: &Cluster) -> Result<()> {
    let (node, course) = lab(cluster, "variables", json!({})).await?;
    let ada = seated(&course, "ada", "").await?;
    assert_eq!(
        environment(&ada).await?,
        [
            "TF_FORCE_GPU_ALLOW_GROWTH=true",
            "XLA_PYTHON_CLIENT_PREALLOCATE=false",
            "SCHOOLBELL_GPU_MEMORY_MIB=7680"
        ]
    );
    node.use_when(&ada, "the same figure", |used| {
        used.seat_memory_mib == Some(7680)
    })
    .await?;
    tokio::try_join!(ada.delete(), course.delete())?;

    let whole = json!({"metadata": {"labels": {PROFILE_LABEL: "whole"}}});
    let bob = Student::create(cluster, "variables", "bob", whole).await?;
    bob.running().await?;
    assert_eq!(
        environment(&bob).await?,
        ["SCHOOLBELL_GPU_MEMORY_MIB=15360"]
    );
    Ok(())
}

/// The variables of the pod's container, as a kubelet would fill them in.
async fn environment(student: &Student<'_>) -> Result<Vec<String>> {
    let pod = student.get().await?;
    let from_annotation = format!("metadata.annotations['{GPU_MEMORY_ANNOTATION}']");
    let variables = pod
        .spec
        .iter()
        .flat_map(|spec| spec.containers[0].env.iter().flatten());
    let variables = variables.map(|variable| {
        let field = variable
            .value_from
            .as_ref()
            .and_then(|from| from.field_ref.as_ref());
        let value = match field {
            Some(field) if field.field_path == from_annotation => {
                pod.annotations().get(GPU_MEMORY_ANNOTATION)
            }
            _ => variable.value.as_ref(),
        };
        format!("{}={}", variable.name, value.map_or("", String::as_str))
    });
    Ok(variables.collect())
}

pub async fn only_a_notebook_known_to_be_idle_is_reclaimed(cluster: &Cluster) -> Result<()> {
    let reclaim = json!({"idleAfter": "5s", "warning": "5s"});
    let ((_, sliced), (_, fenced)) = tokio::try_join!(
        homework(cluster, "idle", json!({"reclaim": reclaim})),
        homework(
            cluster,
            "unknown",
            json!({"reclaim": reclaim, "profiles": [profile("mps", MPS)]})
        ),
    )?;
    // MPS hides whether Cy is at work.
    let (ada, bob, cy) = tokio::try_join!(
        seated(&sliced, "ada", "3Gi busy"),
        seated(&sliced, "bob", "1Gi busy"),
        seated(&fenced, "cy", "3Gi idle"),
    )?;
    // The agent dates idleness to the whole second before.
    let due = Timestamp::now() + SignedDuration::from_secs(4);
    ada.patch(running("3Gi idle")).await?;
    warned_and_evicted(cluster, &ada, "has been idle", due).await?;
    was_left_alone(&bob).await?;
    was_left_alone(&cy).await
}

pub async fn a_dead_agents_last_word_evicts_nobody(cluster: &Cluster) -> Result<()> {
    let (node, course) = homework(cluster, "silent", json!({})).await?;
    let ada = seated(&course, "ada", "3Gi idle").await?;
    node.use_when(&ada, "idleness", |used| used.idle_since.is_some())
        .await?;
    node.gpus.inflict(Mishap::AgentIsDown);
    ada.patch(running("3Gi busy")).await?;

    let strict = r#"{"spec": {"reclaim": {"idleAfter": "1s", "warning": "1s"}}}"#;
    cluster
        .kubectl(&["patch", "gpupool", &node.name, "--type=merge", "-p", strict])
        .await?;
    wait::till(warned(&ada, "has been idle").await? + WARNING).await;
    node.gpus.mend(Mishap::AgentIsDown);
    ada.event("WarningWithdrawn").await?;
    assert_eq!(ada.running().await?.stopped, None);
    Ok(())
}

pub async fn an_overstayer_is_warned_and_then_evicted(cluster: &Cluster) -> Result<()> {
    let (_, course) = lab(
        cluster,
        "overstay",
        json!({"reclaim": {"overstayAfter": "3s", "warning": "5s"}}),
    )
    .await?;
    let ada = seated(&course, "ada", "1Gi busy").await?;
    was_left_alone(&ada).await?;
    let class = Class::starting_in(-600).lasting(603);
    course.move_to(class).await?;
    warned_and_evicted(
        cluster,
        &ada,
        "its class is over",
        class.end + SignedDuration::from_secs(3),
    )
    .await
}

pub async fn a_pod_cannot_name_its_own_gpus(cluster: &Cluster) -> Result<()> {
    join(cluster, "visible", "none").await?;
    let container =
        |variable: Value| json!([{"name": "main", "image": LAB_IMAGE, "env": [variable]}]);
    let named = |value| container(json!({"name": "NVIDIA_VISIBLE_DEVICES", "value": value}));
    let from_a_field = json!({"name": "NVIDIA_VISIBLE_DEVICES", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    for spec in [
        json!({"containers": named("all")}),
        json!({"containers": named("0")}),
        json!({"containers": container(from_a_field)}),
        json!({"initContainers": named("all")}),
    ] {
        let made = Student::create(cluster, "visible", "all", json!({"spec": spec})).await;
        let refusal = made
            .err()
            .with_context(|| format!("{spec} was allowed"))?
            .to_string();
        assert!(
            refusal.contains("would reach GPUs that this pod was not given"),
            "{refusal}"
        );
    }
    let harmless = json!({"spec": {"containers": named("void")}});
    Student::create(cluster, "visible", "void", harmless)
        .await
        .map(drop)
}
