//! The largest campus that Schoolbell is built for.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use k8s_openapi::api::core::v1::Pod;
use schoolbell_crds::names::{COURSE_LABEL, USER_ANNOTATION};
use schoolbell_e2e::campus::{Budget, Class, Course, Pool, gpu_pod};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::json;

use super::arrivals;
use super::watching::{self, Passes, Writes};

const NODES: u32 = 500;
const COURSES: u32 = 400;
/// These are in class, and fill the pool.
const MEETING: u32 = 100;
const SEATS: u32 = 50;

pub async fn measure(options: Options) -> Result<()> {
    let cluster = &Cluster::start(options).await?;
    eprintln!("Applying {COURSES} courses, each with a budget and a term of 14 weeks");
    Budget::create(cluster, "university", json!({})).await?;
    let class = Class::starting_in(-1).lasting(3600);
    let courses = stream::iter(0..COURSES).map(|number| course(cluster, number, class));
    courses.buffer_unordered(16).try_collect::<()>().await?;

    eprintln!("Warming {NODES} nodes");
    let profiles = json!({"profiles": [{"name": "light", "mode": "TimeSlice", "seatsPerGpu": 10}]});
    let pool = Pool::create(cluster, "teaching", Group::T4, NODES, profiles).await?;
    wait::within(Duration::from_mins(20), "all seats", async || {
        let ready = pool.get().await?.status.map_or(0, |it| it.seats_ready);
        ensure!(ready == MEETING * SEATS, "{ready} are ready");
        Ok(())
    })
    .await?;
    watching::settled(cluster).await?;

    let students = (0..MEETING * SEATS).map(student);
    let students = students.collect::<Result<Vec<_>>>()?;
    let count = students.len();
    eprintln!("Seating {count} students");
    let (began, passes) = (Timestamp::now(), Passes::so_far(cluster).await?);
    let took = arrivals::time(cluster, &students, COURSE_LABEL, count).await?;
    println!(
        "All {count} bound in {took:.0?}, in {}",
        passes.since(cluster).await?
    );
    watching::settled(cluster).await?;
    Writes::since(cluster, began)?.print_per_pod(count)?;
    watching::print_idling(cluster).await?;
    watching::print_memory(cluster, "so far")?;

    cluster.operator().restart().await?;
    watching::settled(cluster).await?;
    watching::print_memory(cluster, "after a restart, which lists it all")
}

fn name_of(course: u32) -> String {
    format!("course-{course:03}")
}

/// It meets twice a week from the day after tomorrow, and some meet now too.
async fn course(cluster: &Cluster, number: u32, class: Class) -> Result<()> {
    const DAYS: [&str; 5] = ["Mon", "Tue", "Wed", "Thu", "Fri"];
    let name = name_of(number);
    let start = class.start.to_zoned(TimeZone::UTC).date() + 2.days();
    let term = json!({"start": start, "end": start + 14.weeks()});
    let limits = json!({
        "parent": "university", "namespaces": [name],
        "limit": {"gpuHours": 2000}, "perUser": {"gpuHours": 40},
    });
    Budget::create(cluster, &name, limits).await?;
    let days = [number, number + 2].map(|day| DAYS[day as usize % DAYS.len()]);
    let hour = 8 + number / 5 % 10;
    let weekly =
        json!({"days": days, "start": format!("{hour}:00"), "end": format!("{}:30", hour + 1)});
    let meetings = [Some(weekly), (number < MEETING).then(|| class.meeting())];
    let meetings: Vec<_> = meetings.into_iter().flatten().collect();
    let spec = json!({"budget": name, "term": term, "meetings": meetings, "noShowAfter": "Never"});
    (Course::create(cluster, &name, "teaching", SEATS, class, spec).await).map(drop)
}

fn student(number: u32) -> Result<Pod> {
    let (course, name) = (name_of(number % MEETING), format!("student-{number}"));
    let metadata = json!({"metadata": {
        "namespace": course,
        "labels": {COURSE_LABEL: course},
        "annotations": {USER_ANNOTATION: name},
    }});
    Ok(serde_json::from_value(gpu_pod(&name, &metadata))?)
}
