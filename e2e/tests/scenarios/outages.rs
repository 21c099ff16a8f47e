//! A fixed fleet whose operator keeps dying.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{TryStreamExt, future::try_join_all};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{WatchEvent, WatchParams};
use kube::{Api, ResourceExt};
use schoolbell_crds::CourseSchedule;
use schoolbell_crds::conditions::SEATS_READY;
use schoolbell_crds::names::{COURSE_LABEL, NODE_ANNOTATION};
use schoolbell_e2e::campus::{Class, Course, Handle, LAB_IMAGE, Pool, Student, gpu_pod};
use schoolbell_e2e::cloud::{self, GROUP_LABEL, Group};
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::tell;
use schoolbell_e2e::checks::{
    all_is_in_order, all_seats_given, placeholders, refusal, rentals, says, watch_for_overbooking,
};

const NODES: usize = 3;
const SEATS: usize = 2 * NODES;

#[tokio::test]
async fn a_fixed_fleet_comes_through_the_operators_outages() {
    let cloud = cloud::Options {
        fixed: vec![(Group::T4, NODES)],
        ..cloud::Options::default()
    };
    tell(
        Options {
            cloud,
            ..Options::default()
        },
        async |cluster| {
            let course = the_fleet_is_all_there_is(cluster).await?;
            tokio::select! {
                Err(error) = watch_for_overbooking(cluster) => return Err(error),
                done = restarts_in_a_rush(cluster, &course) => done?,
            }
            a_settled_cluster_gets_no_writes(cluster, &course).await?;

            let waiting = course.student("waiting").await?;
            the_gate_cannot_be_got_round(cluster, &waiting).await?;
            cluster.operator().stop().await?;
            only_gpu_pods_need_the_operator(cluster, &course).await?;
            cannot_lift_the_gate(cluster, &waiting).await?;
            cluster.operator().start().await?;

            assert_eq!(rentals(cluster, Group::T4).len(), NODES);
            ensure!(placeholders(cluster, "basement").await?.is_empty());
            all_is_in_order(cluster).await
        },
    )
    .await;
}

async fn the_fleet_is_all_there_is(cluster: &Cluster) -> Result<Course<'_>> {
    let fleet =
        json!({"name": "t4", "nodeSelector": {GROUP_LABEL: "t4"}, "scaling": {"mode": "None"}});
    Pool::create(
        cluster,
        "basement",
        Group::T4,
        0,
        json!({"nodeGroups": [fleet]}),
    )
    .await?;
    let course = Course::create(
        cluster,
        "vision",
        "basement",
        8,
        Class::starting_in(-1),
        json!({}),
    )
    .await?;
    course
        .status_when("six seats", |it| it.seats_ready == 6)
        .await?;
    let problem = course.condition(SEATS_READY, "FleetFull").await?;
    says(
        &problem,
        &["6 of 8 seats", "fixed fleet of 3 nodes", "Add nodes"],
    )?;
    Ok(course)
}

/// With the scheduler frozen, a pod that has its seat is on no node yet: the moment at which a new
/// operator could give the seat away again.
async fn restarts_in_a_rush(cluster: &Cluster, course: &Course<'_>) -> Result<()> {
    let mut students = course.students(18).await?;
    for _ in 0..2 {
        let seated = seats_fill(cluster, &mut students).await?;
        try_join_all(seated.iter().map(Student::running)).await?;
        cluster.pause_scheduler(true)?;
        tokio::try_join!(
            try_join_all(seated.iter().map(Student::delete)),
            cluster.operator().restart()
        )?;
        all_seats_given(cluster, SEATS).await?;
        cluster.operator().restart().await?;
        // Its answer to this pod shows that the new operator has planned.
        let probe = course.student("probe").await?;
        probe.waiting("NoSeat").await?;
        probe.delete().await?;
        cluster.pause_scheduler(false)?;
    }
    let last = seats_fill(cluster, &mut students).await?;
    try_join_all(last.iter().map(Student::running)).await?;
    assert_eq!(students.len(), 0);
    Ok(())
}

/// Waits until every seat is given, and takes those who have one out of `students`.
async fn seats_fill<'a>(
    cluster: &Cluster,
    students: &mut Vec<Student<'a>>,
) -> Result<Vec<Student<'a>>> {
    let names = all_seats_given(cluster, SEATS).await?;
    Ok(students
        .extract_if(.., |student| names.contains(&student.name))
        .collect())
}

/// Once the writes have stopped, they stay stopped but for the lease's and the ledger's, through a restart too.
async fn a_settled_cluster_gets_no_writes(cluster: &Cluster, course: &Course<'_>) -> Result<()> {
    let writes = || {
        let mut writes = cluster.writes()?;
        writes.retain(|write| !["leases", "usagerecords"].contains(&write.resource.as_str()));
        anyhow::Ok(writes)
    };
    let (settled, as_settled) = wait::until("the writes to stop", async || {
        let before = writes()?.len();
        let course = course.get().await?;
        sleep(Duration::from_secs(5)).await;
        let since = writes()?.split_off(before);
        ensure!(since.is_empty(), "{since:?}");
        Ok((before, course))
    })
    .await?;
    ensure!(settled > 0, "the audit log records nothing");
    cluster.operator().restart().await?;
    sleep(Duration::from_secs(12)).await;
    let since = writes()?.split_off(settled);

    // New figures of use wait for their turn, which may come after the other writes have stopped.
    // Each write must be one of those: it made a version that differs in `usage` or `history`, and nothing else.
    let courses = Api::<CourseSchedule>::namespaced(cluster.client(), course.namespace());
    let from = as_settled.resource_version().unwrap_or_default();
    let events = courses
        .watch(&WatchParams::default().timeout(1), &from)
        .await?;
    let mut statuses = vec![as_settled.status.unwrap_or_default()];
    for event in events.try_collect::<Vec<_>>().await? {
        if let WatchEvent::Modified(course) = event {
            statuses.push(course.status.unwrap_or_default());
        }
    }
    for [before, after] in statuses.array_windows() {
        let mut with_old_usage = after.clone();
        with_old_usage.usage.clone_from(&before.usage);
        with_old_usage.history.clone_from(&before.history);
        assert_eq!(with_old_usage, *before);
    }
    let is_to_course = since.iter().all(|it| it.resource == "courseschedules");
    ensure!(is_to_course && since.len() < statuses.len(), "{since:?}");
    Ok(())
}

/// The pods of the course's namespace, as someone who may edit them sees them.
fn as_a_user(cluster: &Cluster) -> Result<Api<Pod>> {
    Ok(Api::namespaced(cluster.client_as("ada")?, "vision"))
}

async fn the_gate_cannot_be_got_round(cluster: &Cluster, waiting: &Student<'_>) -> Result<()> {
    cluster
        .kubectl(&[
            "create",
            "rolebinding",
            "ada",
            "-n=vision",
            "--clusterrole=edit",
            "--user=ada",
        ])
        .await?;
    let own_view = Handle::new(cluster, as_a_user(cluster)?, &waiting.name);
    own_view.waiting("NoSeat").await?;

    let placed = gpu_pod("placed", &json!({"spec": {"nodeName": "t4-1"}}));
    let refused = refusal(Handle::make(cluster, as_a_user(cluster)?, placed).await)?;
    says(&refused, &["cannot set spec.nodeName", "Leave that out"])?;
    cannot_lift_the_gate(cluster, waiting).await
}

async fn cannot_lift_the_gate(cluster: &Cluster, waiting: &Student<'_>) -> Result<()> {
    let pod = Handle::new(cluster, as_a_user(cluster)?, &waiting.name);
    let edits: [(Value, &str); 3] = [
        (
            json!({"spec": {"schedulingGates": null}}),
            "Only Schoolbell lifts the scheduling gate",
        ),
        (
            json!({"metadata": {"labels": {COURSE_LABEL: "other"}}}),
            "decides the seat, and cannot be changed",
        ),
        (
            json!({"metadata": {"annotations": {NODE_ANNOTATION: "t4-1"}}}),
            "Only Schoolbell sets the annotation",
        ),
    ];
    for (edit, message) in edits {
        says(&refusal(pod.patch(edit).await)?, &[message])?;
    }
    pod.patch(json!({"metadata": {"labels": {"team": "blue"}}}))
        .await?;
    ensure!(waiting.is_gated().await?);
    Ok(())
}

async fn only_gpu_pods_need_the_operator(cluster: &Cluster, course: &Course<'_>) -> Result<()> {
    let no_gpu = json!({"spec": {
        "containers": [{"name": "hub", "image": LAB_IMAGE}],
        "tolerations": [{"key": cloud::GPU, "operator": "Exists"}],
    }});
    Student::create(cluster, course.namespace(), "hub", no_gpu)
        .await?
        .running()
        .await?;
    says(
        &refusal(course.student("ungated").await)?,
        &["seat.schoolbell.dev"],
    )
}
