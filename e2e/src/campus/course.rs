//! Courses, each in a namespace of its own name, and their classes.

use anyhow::Result;
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::Api;
use kube::api::{Patch, PatchParams};
use schoolbell_crds::course_schedule::{CourseSchedule, CourseScheduleStatus, State};
use schoolbell_crds::names::{COURSE_LABEL, POOL_LABEL};
use serde_json::{Value, json};

use super::{Handle, LAB_IMAGE, Student, merged};
use crate::Cluster;

pub type Course<'a> = Handle<'a, CourseSchedule>;

/// A single meeting near the present.
#[derive(Clone, Copy, Debug)]
pub struct Class {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Class {
    /// A class of half an hour, which outlasts any story. It has begun if `seconds` is negative.
    pub fn starting_in(seconds: i64) -> Self {
        let start = Timestamp::from_second(Timestamp::now().as_second() + seconds)
            .expect("a time near the present");
        Self {
            start,
            end: start + SignedDuration::from_mins(30),
        }
    }

    #[must_use]
    pub fn lasting(self, seconds: i64) -> Self {
        Self {
            end: self.start + SignedDuration::from_secs(seconds),
            ..self
        }
    }

    /// Its entry in `spec.meetings`, for a course in UTC.
    pub fn meeting(self) -> Value {
        json!({
            "date": self.start.strftime("%F").to_string(),
            "start": self.start.strftime("%T").to_string(),
            "end": self.end.strftime("%T").to_string(),
        })
    }
}

/// Makes a namespace that has joined `pool`, and waits until it can take pods.
pub async fn join(cluster: &Cluster, namespace: &str, pool: &str) -> Result<()> {
    let joined = Patch::Apply(json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": namespace, "labels": {POOL_LABEL: pool}},
    }));
    Api::<Namespace>::all(cluster.client())
        .patch(namespace, &PatchParams::apply("campus"), &joined)
        .await?;
    let accounts = Api::<ServiceAccount>::namespaced(cluster.client(), namespace);
    Handle::new(cluster, accounts, "default")
        .when("its creation", |_| Some(()))
        .await
}

impl<'a> Course<'a> {
    /// A course in UTC with one class and [`LAB_IMAGE`]. `spec` is merged over that.
    pub async fn create(
        cluster: &'a Cluster,
        name: &str,
        pool: &str,
        seats: u32,
        class: Class,
        spec: Value,
    ) -> Result<Self> {
        join(cluster, name, pool).await?;
        let base = json!({"seats": seats, "timeZone": "UTC", "images": [LAB_IMAGE], "meetings": [class.meeting()]});
        let course = json!({"metadata": {"name": name}, "spec": merged(base, &spec)});
        Self::make(cluster, Api::namespaced(cluster.client(), name), course).await
    }

    /// Makes `class` its only meeting.
    pub async fn move_to(&self, class: Class) -> Result<()> {
        self.patch(json!({"spec": {"meetings": [class.meeting()]}}))
            .await
            .map(drop)
    }

    /// Waits for a status that is about the present spec, and of which `holds` is true.
    pub async fn status_when(
        &self,
        what: &str,
        holds: impl Fn(&CourseScheduleStatus) -> bool,
    ) -> Result<CourseScheduleStatus> {
        self.when(what, |course| {
            course.status.clone().filter(|status| {
                status.observed_generation == course.metadata.generation && holds(status)
            })
        })
        .await
    }

    pub async fn state(&self, state: State) -> Result<CourseScheduleStatus> {
        self.status_when(&format!("the state {state:?}"), |status| {
            status.state == Some(state)
        })
        .await
    }

    /// Waits until the current or next class has all of its seats.
    pub async fn warm(&self) -> Result<CourseScheduleStatus> {
        self.status_when("all seats", |status| {
            status
                .next
                .as_ref()
                .is_some_and(|next| status.seats_ready >= next.seats)
        })
        .await
    }

    pub async fn student(&self, name: &str) -> Result<Student<'a>> {
        self.student_with(name, json!({})).await
    }

    /// A student whose pod has `changes` merged over it.
    pub async fn student_with(&self, name: &str, changes: Value) -> Result<Student<'a>> {
        let enrolled = json!({"metadata": {"labels": {COURSE_LABEL: self.name}}});
        Student::create(
            self.cluster,
            self.namespace(),
            name,
            merged(enrolled, &changes),
        )
        .await
    }

    /// `student-1` and so on, all arriving at once.
    pub async fn students(&self, count: u32) -> Result<Vec<Student<'a>>> {
        try_join_all(
            (1..=count).map(async |number| self.student(&format!("student-{number}")).await),
        )
        .await
    }
}
