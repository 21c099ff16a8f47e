//! Classes from the lead time to the last node, on the real clock.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use schoolbell_crds::course_schedule::State;
use schoolbell_crds::names::ROLE_LABEL;
use schoolbell_e2e::campus::{Class, Course, LAB_IMAGE, Pool, Student};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::nvidia::Seat;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::json;

use crate::tell;
use schoolbell_e2e::checks::{all_is_in_order, paying_for, pods, rentals, says, seated_warm};

/// A warm-up takes about 10 s on an idle machine.
const LEAD_SECONDS: i64 = 45;
const CLASS_SECONDS: i64 = 15;

#[tokio::test]
async fn classes_are_ready_at_the_bell_and_leave_nothing_behind() {
    tell(Options::default(), async |cluster| {
        tokio::try_join!(
            one_class_from_no_nodes_to_no_nodes(cluster),
            back_to_back_classes_reuse_nodes(cluster),
            two_courses_at_once_keep_their_own_seats(cluster),
        )?;
        paying_for(cluster, 0, |_| true).await?;
        wait::until("Schoolbell's own objects to go", async || {
            ensure!(pods(cluster, ROLE_LABEL).await?.is_empty(), "pods are left");
            let left = cluster
                .kubectl(&["get", "nodes,gpunodes", "-o", "name"])
                .await?;
            ensure!(left.is_empty(), "{left}");
            Ok(())
        })
        .await?;
        let mut refused = cluster.writes()?;
        refused.retain(|write| write.account == "schoolbell-operator" && write.code == 403);
        ensure!(refused.is_empty(), "the chart's RBAC refused {refused:?}");
        all_is_in_order(cluster).await
    })
    .await;
}

async fn one_class_from_no_nodes_to_no_nodes(cluster: &Cluster) -> Result<()> {
    let timing = json!({"timing": {"lead": format!("{LEAD_SECONDS}s")}});
    let pool = Pool::create(cluster, "teaching", Group::T4, 10, timing).await?;
    let class = Class::starting_in(LEAD_SECONDS + 8).lasting(CLASS_SECONDS);
    let course = Course::create(cluster, "vision", "teaching", 5, class, json!({})).await?;

    course.warm().await?;
    ensure!(Timestamp::now() < class.start, "the seats were late");
    says(&course.event("Ready").await?, &["All 5 seats are ready"])?;
    wait::till(class.start).await;
    let students = course.students(5).await?;
    for run in seated_warm(cluster, &students).await? {
        let seat = cluster.cloud().gpus(&run.node)?.seat();
        assert_eq!(seat, Some(Seat::TimeSlice { of: 2 }));
    }
    let status = pool
        .status_when("five seats in use", |it| it.seats_in_use == 5)
        .await?;
    assert_eq!((status.nodes, status.seats_ready), (3, 1));
    assert_eq!(status.cost_per_hour.to_string(), "3");

    wait::till(class.end).await;
    try_join_all(students.iter().map(Student::delete)).await?;
    course.state(State::Idle).await?;
    pool.status_when("no nodes", |it| it.nodes == 0).await?;

    let rentals = rentals(cluster, Group::T4);
    assert_eq!(rentals.len(), 3, "five seats at two a node: {rentals:?}");
    let warm_from = class.start - SignedDuration::from_secs(LEAD_SECONDS);
    assert!(
        rentals.iter().all(|it| it.requested >= warm_from),
        "{rentals:?}"
    );
    Ok(())
}

async fn back_to_back_classes_reuse_nodes(cluster: &Cluster) -> Result<()> {
    const IMAGE: &str = "registry.example/labs/speech:2027";
    Pool::create(cluster, "relay", Group::L4, 10, json!({})).await?;
    let first = Class::starting_in(LEAD_SECONDS).lasting(CLASS_SECONDS);
    let second = Class {
        start: first.end,
        ..first
    }
    .lasting(CLASS_SECONDS);
    let morning = Course::create(cluster, "morning", "relay", 4, first, json!({})).await?;
    let noon = Course::create(
        cluster,
        "noon",
        "relay",
        4,
        second,
        json!({"images": [IMAGE, LAB_IMAGE]}),
    )
    .await?;

    for (course, class) in [(&morning, first), (&noon, second)] {
        wait::till(class.start).await;
        let students = course.students(4).await?;
        seated_warm(cluster, &students).await?;
        wait::till(class.end).await;
        try_join_all(students.iter().map(Student::delete)).await?;
    }

    let rentals = rentals(cluster, Group::L4);
    assert_eq!(rentals.len(), 2, "{rentals:?}");
    let pulls = cluster.cloud().record().pulls;
    let in_time = pulls
        .iter()
        .filter(|it| it.image == IMAGE && it.finished < second.start);
    assert_eq!(in_time.count(), 2, "{pulls:?}");
    Ok(())
}

/// The one node has eight seats, and all are booked.
async fn two_courses_at_once_keep_their_own_seats(cluster: &Cluster) -> Result<()> {
    Pool::create(cluster, "shared", Group::A100, 1, json!({})).await?;
    let class = Class::starting_in(-1);
    let crowded = Course::create(cluster, "crowded", "shared", 5, class, json!({})).await?;
    let quiet = Course::create(cluster, "quiet", "shared", 3, class, json!({})).await?;
    tokio::try_join!(crowded.warm(), quiet.warm())?;

    let booked = crowded.students(5).await?;
    seated_warm(cluster, &booked).await?;
    let extra = crowded.student("extra").await?;
    says(
        &extra.waiting("ClassDue").await?,
        &["quiet/quiet", "number 1 in line"],
    )?;
    let late = quiet.students(3).await?;
    seated_warm(cluster, &late).await?;
    extra.waiting("NoSeat").await?;

    extra.delete().await?;
    try_join_all(booked.iter().chain(&late).map(Student::delete)).await?;
    tokio::try_join!(crowded.delete(), quiet.delete()).map(drop)
}
