//! Fifty users on 25 T4s, from no nodes to no nodes.

use anyhow::Result;
use futures::future::try_join_all;
use jiff::SignedDuration;
use schoolbell_crds::course_schedule::State;
use schoolbell_e2e::campus::{Class, Course, Pool, Student, node_group};
use schoolbell_e2e::cloud::{Group, Record};
use serde_json::json;

use super::figures::Figures;
use super::narrator::Narrator;
use super::spend::paid_by;

const SEATS: u32 = 50;
const NODES: u32 = 25;
const PRICE: f64 = 0.73;
const LEAD_SECONDS: i64 = 30;
const CLASS_SECONDS: i64 = 15;

pub async fn tell(narrator: &Narrator<'_>) -> Result<Figures> {
    let cluster = narrator.cluster;
    narrator.say(&format!(
        "The platform team describes a pool: up to {NODES} T4 nodes at {PRICE} an hour, two seats a GPU, each limited to 7 GiB."
    ));
    let mut group = node_group(Group::T4, NODES);
    group["pricePerHour"] = json!(PRICE);
    let light =
        json!({"name": "light", "mode": "TimeSlice", "seatsPerGpu": 2, "gpuMemoryPerSeat": "7Gi"});
    let spec = json!({"nodeGroups": [group], "profiles": [light], "timing": {"lead": format!("{LEAD_SECONDS}s")}});
    let pool = Pool::create(cluster, "teaching", Group::T4, NODES, spec).await?;

    narrator.say(&format!(
        "An instructor books a workshop for {SEATS}. No node exists."
    ));
    let class = Class::starting_in(LEAD_SECONDS + 4).lasting(CLASS_SECONDS);
    let course = Course::create(
        cluster,
        "workshop",
        "teaching",
        SEATS,
        class,
        paid_by("outreach"),
    )
    .await?;
    pool.status_when("the class", |it| it.next.is_some())
        .await?;
    narrator.show("get gpupools").await?;
    narrator
        .wait_till(
            "seconds to the lead time",
            class.start - SignedDuration::from_secs(LEAD_SECONDS),
        )
        .await?;

    narrator.say(&format!(
        "{LEAD_SECONDS} s before the bell, Schoolbell asks the autoscaler for nodes, time-slices them and pulls the images."
    ));
    let up = |record: &Record| record.rented().filter(|node| node.ready.is_some()).count();
    narrator.count_in_cloud("nodes up", NODES, up).await?;
    let ready = async || Ok(course.get().await?.status.unwrap_or_default().seats_ready);
    narrator.count("seats ready", SEATS, ready).await?;
    pool.status_when("all seats", |it| it.seats_ready == SEATS)
        .await?;
    narrator.show("get gpupools").await?;
    narrator.show("get courseschedules -A").await?;
    narrator
        .wait_till("seconds to the bell", class.start)
        .await?;

    narrator.say(&format!(
        "The bell rings, and all {SEATS} start their notebooks at once."
    ));
    let students = course.students(SEATS).await?;
    let running = |record: &Record| record.runs.iter().filter(|run| run.gpus > 0).count();
    narrator
        .count_in_cloud("notebooks running", SEATS, running)
        .await?;
    pool.status_when("all seats in use", |it| it.seats_in_use == SEATS)
        .await?;
    narrator.show("get gpupools").await?;
    narrator
        .wait_till("seconds to the end of class", class.end)
        .await?;

    narrator.say("The class is over. The students leave, and the nodes go back.");
    try_join_all(students.iter().map(Student::delete)).await?;
    narrator.nodes_go().await?;
    course.state(State::Idle).await?;
    pool.status_when("no nodes", |it| it.nodes == 0).await?;
    narrator.show("get gpupools").await?;
    let record = cluster.cloud().record();

    narrator.say(
        "For comparison, one student comes with no class booked, and waits for a boot and a pull.",
    );
    let latecomer = course.student("cold-start").await?;
    latecomer.waiting("NodeStarting").await?;
    narrator.show("schoolbell why workshop/cold-start").await?;
    let started = |record: &Record| record.run(&latecomer.full_name()).iter().count();
    narrator
        .count_in_cloud("notebook running", 1, started)
        .await?;
    let cold = latecomer
        .running()
        .await?
        .started
        .duration_since(latecomer.known_since);
    latecomer.delete().await?;
    Figures::of(&record, &students, class, cold, PRICE)
}
