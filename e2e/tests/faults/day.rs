//! The day: research runs in a small pool, a class takes it over and is dismissed, and the nodes go.
//!
//! Each step waits for a state and not for a time, so a fault may slow the day but not change it.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::Api;
use schoolbell_crds::GpuNode;
use schoolbell_crds::calendar::CalendarState;
use schoolbell_crds::names::{
    BATCH_TIER, COURSE_LABEL, MIN_RUNTIME_ANNOTATION, OBSERVED_LABEL, PROFILE_LABEL, TIER_LABEL,
    USER_ANNOTATION,
};
use schoolbell_e2e::campus::{Budget, Class, Course, Handle, Job, Pool, Student, join, node_group};
use schoolbell_e2e::checks::watch_for_overbooking;
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, feed, wait};
use serde_json::{Value, json};

use crate::meddler::Meddler;
use crate::{acts, verdict};

pub const POOL: &str = "teaching";
pub const TEAM: &str = "lab";
pub const COURSE: &str = "vision";
pub const NODES: u32 = 3;
pub const SEATS: u32 = 2 * NODES;
/// These may leave early. Their pods are no notebooks, so that their seats go to others and are not kept.
const LEAVERS: [&str; 2] = ["student-1", "student-2"];
/// The last student stays on after class.
pub const OVERSTAYER: &str = "student-6";
/// In seconds. It ends about when the class needs the nodes.
pub const CONTRACT: i64 = 14;
const LEAD: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    WarmUp,
    Bell,
    InClass,
    Dismissal,
}

pub struct Day<'a> {
    pub cluster: &'a Cluster,
    pub meddler: &'a Meddler,
    pub job: Job<'a>,
    pub course: Course<'a>,
}

pub async fn tell(cluster: &Cluster, meddler: &Meddler) -> Result<()> {
    let day = async {
        odd_jobs(cluster).await?;
        let job = research(cluster).await?;
        let class = Class::starting_in(LEAD);
        let kept = json!({"noShowAfter": "Never"});
        let course = Course::create(cluster, COURSE, POOL, SEATS, class, kept).await?;
        let day = Day {
            cluster,
            meddler,
            job,
            course,
        };
        let dismissed = Box::pin(day.teach(class)).await?;
        day.job.started(2).await?;
        verdict::the_job_is_unharmed(&day.job).await?;
        let command = ["delete", "job", "-n", TEAM, &day.job.name];
        cluster.kubectl(&command).await?;
        verdict::on_the_day(cluster, meddler, dismissed).await
    };
    tokio::select! {
        biased;
        Err(error) = watch_for_overbooking(cluster) => Err(error),
        told = Box::pin(day) => told,
    }
}

/// A Job and a bare pod take a whole GPU each.
async fn research(cluster: &Cluster) -> Result<Job<'_>> {
    let spec = json!({
        "timing": {"lead": format!("{LEAD}s")},
        "reclaim": {"warning": "2s", "overstayAfter": "1s"},
    });
    Pool::create(cluster, POOL, Group::T4, NODES, spec).await?;
    Budget::team(cluster, TEAM, POOL, json!({})).await?;
    let batch = json!({
        "metadata": {
            "labels": {PROFILE_LABEL: "whole", TIER_LABEL: BATCH_TIER},
            "annotations": {MIN_RUNTIME_ANNOTATION: format!("{CONTRACT}s")},
        },
        "spec": {"terminationGracePeriodSeconds": 1},
    });
    let job = wait::until("the webhook", async || {
        Job::create(cluster, TEAM, "train", batch.clone(), json!({})).await
    });
    let (job, solo) = (job.await?, arrive(cluster, TEAM, "solo", &batch).await?);
    tokio::try_join!(job.started(1), solo.running())?;
    Ok(job)
}

/// The writes that a class has no call for: a calendar is saved, and a second pool is made, turned
/// to observing and deleted.
async fn odd_jobs(cluster: &Cluster) -> Result<()> {
    const ANNEX: &str = "annex";
    let mut group = node_group(Group::L4, 1);
    group["scaling"] = json!({"mode": "None"});
    let pool = Pool::create(cluster, ANNEX, Group::L4, 1, json!({"nodeGroups": [group]})).await?;
    join(cluster, ANNEX, ANNEX).await?;
    let next_week = Class::starting_in(7 * 86_400);
    let text = feed::calendar(&[("Seminar", next_week)]);
    let map = json!({"metadata": {"name": ANNEX}, "data": {"ics": text}});
    Handle::<ConfigMap>::make(cluster, Api::namespaced(cluster.client(), ANNEX), map).await?;
    let calendar = json!({"calendar": {"configMapKeyRef": {"name": ANNEX, "key": "ics"}}});
    let seminar = Course::create(cluster, ANNEX, ANNEX, 1, next_week, calendar).await?;
    let no_such_profile = json!({"metadata": {"labels": {PROFILE_LABEL: "none"}}});
    let stray = arrive(cluster, ANNEX, "stray", &no_such_profile).await?;
    let node = cluster.cloud().add_nodes(Group::L4, 1).await?.remove(0);

    let record = Handle::<GpuNode>::new(cluster, Api::all(cluster.client()), &node);
    record.when("its creation", |_| Some(())).await?;
    (seminar.status_when("its calendar", |status| {
        (status.calendar.as_ref()).is_some_and(|it| it.state == CalendarState::Current)
    }))
    .await?;
    pool.patch(json!({"spec": {"observeOnly": true}})).await?;
    let namespace = Handle::<Namespace>::new(cluster, Api::all(cluster.client()), ANNEX);
    (namespace.when("its label", |it| {
        it.metadata.labels.as_ref()?.get(OBSERVED_LABEL).map(drop)
    }))
    .await?;
    wait::until("the gate to be lifted", async || {
        ensure!(!stray.is_gated().await?, "it is gated");
        Ok(())
    })
    .await?;
    tokio::try_join!(stray.delete(), seminar.delete(), pool.delete())?;
    record.gone().await
}

impl<'a> Day<'a> {
    /// Returns when the class ended.
    async fn teach(&self, class: Class) -> Result<Timestamp> {
        acts::ahead_of(Moment::WarmUp, self).await?;
        acts::at(Moment::WarmUp, self).await?;
        wait::till(class.start).await;
        acts::ahead_of(Moment::Bell, self).await?;
        let names: Vec<_> = (1..=SEATS).map(|it| format!("student-{it}")).collect();
        let students = try_join_all(names.iter().map(|name| self.student(name)));
        let ((), students) = tokio::try_join!(acts::at(Moment::Bell, self), students)?;
        try_join_all(students.iter().map(Student::running)).await?;
        acts::at(Moment::InClass, self).await?;

        let latecomer = self.student("latecomer").await?;
        latecomer.waiting("NoSeat").await?;
        students[0].delete().await?;
        latecomer.running().await?;
        verdict::no_cordon_is_left(self.cluster).await?;

        let end = Class::starting_in(1).start;
        self.course.move_to(Class { end, ..class }).await?;
        let leavers = students[1..].iter().filter(|it| it.name != OVERSTAYER);
        try_join_all(leavers.chain([&latecomer]).map(Student::delete)).await?;
        acts::at(Moment::Dismissal, self).await?;
        let overstayer = &students[students.len() - 1];
        overstayer.gone().await?;
        overstayer.event("EvictionWarning").await.and(Ok(end))
    }

    pub async fn student(&self, name: &str) -> Result<Student<'a>> {
        let mut enrolled = json!({"metadata": {
            "labels": {COURSE_LABEL: COURSE},
            "annotations": {USER_ANNOTATION: name},
        }});
        if LEAVERS.contains(&name) {
            enrolled["metadata"]["labels"][TIER_LABEL] = json!(BATCH_TIER);
        }
        arrive(self.cluster, COURSE, name, &enrolled).await
    }
}

/// Tries again while the webhook or the API server is down, as a hub's user would.
async fn arrive<'a>(
    cluster: &'a Cluster,
    namespace: &str,
    name: &str,
    changes: &Value,
) -> Result<Student<'a>> {
    let pod = Student::new(cluster, Api::namespaced(cluster.client(), namespace), name);
    wait::until(&format!("{name} to be made"), async || {
        let made = Student::create(cluster, namespace, name, changes.clone()).await;
        pod.get().await.map(drop).or(made.map(drop))
    })
    .await?;
    Ok(pod)
}
