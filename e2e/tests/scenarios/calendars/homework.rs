//! A course that has only homework, whose due date is in a feed.

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use schoolbell_e2e::campus::{Class, Course, LAB_IMAGE};
use schoolbell_e2e::checks::{json_of, says, seated_warm};
use schoolbell_e2e::cloud::Pull;
use schoolbell_e2e::feed::Feed;
use schoolbell_e2e::wait;
use serde_json::json;

use super::{HOUR, REFRESH_ANNOTATION, tell};

#[tokio::test]
async fn a_deadline_moves_with_its_feed_and_a_student_finds_a_standby_seat() {
    tell(&[], async |cluster| {
        let [first, moved] = [48, 3].map(|hours| Class::starting_in(hours * HOUR).lasting(0));
        let feed = Feed::start().await?;
        feed.serve(&[("Assignment 1", first)]);
        let rules = json!([{"match": "Assignment", "deadline": true}]);
        let spec = json!({
            "meetings": null,
            "profile": "whole",
            "calendar": {"url": feed.link(), "events": rules},
            "homework": {"standby": 1},
        });
        let course = Course::create(cluster, "essay", "teaching", 20, first, spec).await?;
        let is_due = async |class: Class| {
            (course.status_when("the deadline", |it| {
                let next = it
                    .homework
                    .as_ref()
                    .and_then(|it| it.next_deadline.as_ref());
                next.is_some_and(|it| it.0 == class.end)
            }))
            .await
        };
        ensure!(is_due(first).await?.next.is_none(), "it became a class");
        feed.serve(&[("Assignment 1", moved)]);
        (course.patch(json!({"metadata": {"annotations": {REFRESH_ANNOTATION: "now"}}}))).await?;
        is_due(moved).await?;

        let ada = course.student("ada").await?.running().await?;
        wait::until("the image on a second node", async || {
            let pulls = cluster.cloud().record().pulls;
            let is_ahead = |it: &Pull| it.image == LAB_IMAGE && it.node != ada.node;
            let is_there = |it: &Pull| it.finished <= Timestamp::now();
            ensure!(
                pulls.iter().any(|it| is_ahead(it) && is_there(it)),
                "{pulls:?}"
            );
            Ok(())
        })
        .await?;
        let bob = seated_warm(cluster, &[course.student("bob").await?]).await?;
        assert_ne!(ada.node, bob[0].node);
        let status = (course.status_when("both on record", |it| {
            (it.history.first()).is_some_and(|it| (it.came, it.never_seated) == (2, 0))
        }))
        .await?;
        let from = format!(
            "--from={:.0}",
            Timestamp::now() - SignedDuration::from_hours(1)
        );
        wait::until("both sessions in the ledger", async || {
            let sessions = json_of(cluster, &["schoolbell", "report", "--sessions", &from]).await?;
            let courses = sessions.as_array().into_iter().flatten();
            ensure!(
                courses.map(|it| &it["course"]).eq(["essay/essay"; 2]),
                "{sessions}"
            );
            Ok(())
        })
        .await?;
        says(
            &json!(status.homework).to_string(),
            &["started in the last hour"],
        )
    })
    .await;
}
