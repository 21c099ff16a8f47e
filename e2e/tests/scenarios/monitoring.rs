//! The chart's alerts and dashboard, against what a running operator and agent expose.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use schoolbell_e2e::campus::{Budget, Class, Course, Pool};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::real_agent::RealAgent;
use schoolbell_e2e::{Cluster, Options, monitoring, wait};
use serde_json::json;

use crate::tell;

#[tokio::test]
async fn every_query_finds_its_series_and_none_names_a_student() {
    tell(Options::default(), async |cluster| {
        hold_a_class(cluster).await?;
        let binary = cluster.dir().join("bin/schoolbell-node-agent");
        let agent = RealAgent::start(cluster, &binary, 1, 2, &[]).await?;
        let of_agent = agent.metrics_once_metered().await?;
        let mut queries = monitoring::dashboard_queries()?;
        queries.extend(monitoring::alerts()?.into_iter().map(|alert| alert.expr));

        let scraped = wait::until("a series for every query", async || {
            let scraped = cluster.operator().metrics().await? + &of_agent;
            for query in &queries {
                check(query, &scraped).with_context(|| query.clone())?;
            }
            Ok(scraped)
        })
        .await?;

        assert!(!scraped.contains("student-"), "{scraped}");
        let manual = fs::read_to_string(checkout().join("docs/monitoring.md"))?;
        for family in scraped
            .lines()
            .filter_map(|it| it.strip_prefix("# TYPE schoolbell_"))
        {
            let name = family.split(' ').next().unwrap_or_default();
            assert!(
                manual.contains(&format!("`{name}")),
                "{name} is undocumented"
            );
        }
        Ok(())
    })
    .await;
}

/// A family with no series is not exposed, so there is one of everything: a student, a calendar,
/// and a budget that the timetable will use up.
async fn hold_a_class(cluster: &Cluster) -> Result<()> {
    Pool::create(cluster, "teaching", Group::T4, 1, json!({})).await?;
    let limited = json!({"namespaces": ["vision"], "limit": {"gpuHours": 3}, "whenSpent": "Warn"});
    Budget::create(cluster, "cs231", limited).await?;
    let class = Class::starting_in(0);
    let spec = json!({"budget": "cs231", "meetings": [
        class.meeting(),
        Class::starting_in(2 * 86_400).lasting(4 * 3600).meeting(),
    ]});
    let course = Course::create(cluster, "vision", "teaching", 2, class, spec).await?;
    let missing = json!({"configMapKeyRef": {"name": "lms", "key": "text"}});
    let spec = json!({"meetings": null, "calendar": missing});
    Course::create(cluster, "language", "teaching", 2, class, spec).await?;
    let named = json!({"metadata": {"annotations": {"schoolbell.dev/user": "student-ada"}}});
    let student = course.student_with("student-1", named).await?;
    student.running().await.map(drop)
}

/// Each metric of `query` must have a series with the labels that it is matched or grouped by.
fn check(query: &str, scraped: &str) -> Result<()> {
    let mut series = BTreeMap::<_, String>::new();
    for line in scraped.lines().filter(|line| !line.starts_with('#')) {
        let (name, rest) = line.split_at(line.find(['{', ' ']).context("no value")?);
        *series.entry(name).or_default() += &rest.replace('{', ",");
    }
    ensure!(query.contains("schoolbell_"), "it uses no metric of ours");
    for (start, _) in query.match_indices("schoolbell_") {
        let (before, rest) = query.split_at(start);
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (name, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let labels = (series.get(name)).with_context(|| format!("{name} has no series"))?;
        let grouping = (before.rsplit_once(" by (")).and_then(|(_, it)| it.split(')').next());
        let grouped_by = grouping.into_iter().flat_map(|it| it.split(", "));
        let matcher = rest.strip_prefix('{').and_then(|it| it.split('}').next());
        let keys = grouped_by.map(|key| format!(",{key}="));
        for wanted in keys.chain(matcher.map(|it| format!(",{it}"))) {
            ensure!(labels.contains(&wanted), "{name} lacks {wanted}: {labels}");
        }
    }
    Ok(())
}
