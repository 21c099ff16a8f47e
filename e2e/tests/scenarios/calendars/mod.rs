//! Courses whose classes come from a feed or a ConfigMap.

mod homework;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use schoolbell_crds::calendar::CalendarState::{self, Current, Loading, Stale};
use schoolbell_crds::course_schedule::{CourseScheduleStatus, State};
use schoolbell_crds::names::REFRESH_ANNOTATION;
use schoolbell_e2e::campus::{Class, Course, Pool};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::cluster::{NAMESPACE, checkout};
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::{Value, json};

use schoolbell_e2e::feed::{Feed, TOKEN, answer, calendar};

const HOUR: i64 = 3600;
/// The pool warms ten minutes ahead.
const SOON: i64 = 540;

/// Tells a story on a cluster with a pool, whose chart has these `calendars` values and lets feeds
/// be on loopback. The operator logs all that it can.
async fn tell(values: &[&str], story: impl AsyncFnOnce(&Cluster) -> Result<()>) {
    let values = values.iter().chain(&["allowedHosts={127.0.0.1}"]);
    let options = Options {
        helm_values: values.map(|it| format!("calendars.{it}")).collect(),
        operator_env: vec![("RUST_LOG".into(), "trace".into())],
        ..Options::default()
    };
    crate::tell(options, async |cluster| {
        Pool::create(cluster, "teaching", Group::T4, 4, json!({})).await?;
        story(cluster).await
    })
    .await;
}

/// Two seats, which is one node, and no listed meetings.
async fn course<'a>(cluster: &'a Cluster, name: &str, calendar: Value) -> Result<Course<'a>> {
    let spec = json!({"meetings": null, "calendar": calendar});
    Course::create(cluster, name, "teaching", 2, Class::starting_in(0), spec).await
}

/// Applies a Secret or a ConfigMap called `lms`.
async fn put(course: &Course<'_>, cluster: &Cluster, kind: &str, text: &str) -> Result<()> {
    let field = if kind == "Secret" {
        "stringData"
    } else {
        "data"
    };
    let metadata = json!({"name": "lms", "namespace": course.namespace()});
    let object =
        json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, field: {"text": text}});
    cluster.apply(&object.to_string()).await.map(drop)
}

async fn told(
    course: &Course<'_>,
    state: CalendarState,
    cause: &str,
) -> Result<CourseScheduleStatus> {
    let holds = |status: &CourseScheduleStatus| {
        status.calendar.as_ref().is_some_and(|it| it.state == state)
            && status
                .problem
                .as_deref()
                .unwrap_or_default()
                .contains(cause)
    };
    course
        .status_when(&format!("{state:?}, {cause:?}"), holds)
        .await
}

async fn expecting(course: &Course<'_>, class: Class) -> Result<CourseScheduleStatus> {
    course
        .status_when("the class", |status| is_next(status, class))
        .await
}

fn is_next(status: &CourseScheduleStatus, class: Class) -> bool {
    status
        .next
        .as_ref()
        .is_some_and(|next| (next.start.0, next.end.0) == (class.start, class.end))
}

/// The ways in which feeds fail, and what the status must say of each. Some quote the link.
fn failures(feed: &Feed, class: Class) -> [(Option<String>, &'static str); 9] {
    let (link, body) = (feed.link(), calendar(&[("Lab", class)]));
    let whole = answer("200 OK", &body);
    [
        (
            Some(answer("503 Service Unavailable\r\nRetry-After: 1", &link)),
            "answered 503",
        ),
        (
            Some(answer(&format!("400 No {link}"), "")),
            "may have been reset",
        ),
        (
            Some(answer(
                "200 OK",
                &format!("<html>Log in to see {link}</html>"),
            )),
            "a web page",
        ),
        (
            Some(answer("200 OK", "Invalid authentication")),
            "no line reads BEGIN:VCALENDAR",
        ),
        (Some(whole[..whole.len() - 40].to_owned()), "broke off"),
        (
            Some(answer("200 OK", &body[..body.len() - 40])),
            "cut short",
        ),
        (
            Some(answer(&format!("302 Found\r\nLocation: {link}"), "")),
            "in a circle",
        ),
        (None, "did not finish answering"),
        (Some(answer("200 OK", &calendar(&[]))), "acceptEmpty"),
    ]
}

async fn helm(cluster: &Cluster, verb: &str, values: &str) -> Result<String> {
    let mut helm = cluster.command("helm");
    helm.args([
        verb,
        "schoolbell",
        "--namespace",
        NAMESPACE,
        "--set",
        values,
    ])
    .args((verb == "upgrade").then_some("--reuse-values"))
    .arg(checkout().join("charts/schoolbell"));
    let output = helm.output().await?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// `statuses` are those that have come and gone.
async fn assert_link_is_secret(
    cluster: &Cluster,
    feed: &Feed,
    statuses: &[CourseScheduleStatus],
) -> Result<()> {
    let kinds = "events,configmaps,gpupools,pods";
    let objects = cluster.kubectl(&["get", kinds, "-A", "-o", "json"]).await?;
    for text in [cluster.operator().log()?, objects, format!("{statuses:?}")] {
        assert!(
            text.contains("calendar"),
            "this is not what was to be searched"
        );
        let leak = text
            .lines()
            .find(|line| line.contains(TOKEN) || line.contains(&feed.host));
        assert_eq!(leak, None);
    }
    Ok(())
}

#[tokio::test]
async fn a_class_moves_with_its_feed_and_outlasts_the_feeds_failures() {
    tell(&["refresh=1s", "timeout=4s"], moves_and_fails).await;
}

async fn moves_and_fails(cluster: &Cluster) -> Result<()> {
    let feed = Feed::start().await?;
    let (first, moved) = (Class::starting_in(3 * HOUR), Class::starting_in(SOON));
    feed.serve(&[("Lab", first)]);

    let course = &course(
        cluster,
        "vision",
        json!({"secretKeyRef": {"name": "lms", "key": "text"}}),
    )
    .await?;
    put(course, cluster, "Secret", &format!("{}\n", feed.link())).await?;
    let refusal = course.condition("Ready", "CalendarUnavailable").await?;
    assert!(refusal.contains("calendars.secretNamespaces"), "{refusal}");
    helm(cluster, "upgrade", "calendars.secretNamespaces={vision}").await?;

    let warm_from = |status: &CourseScheduleStatus| Some(status.next.as_ref()?.warm_from.0);
    let lead = SignedDuration::from_mins(10);
    let status = expecting(course, first).await?;
    assert_eq!(
        (status.state, warm_from(&status)),
        (Some(State::Idle), Some(first.start - lead))
    );
    assert!(cluster.cloud().record().nodes.is_empty());

    feed.serve(&[("Lab", moved)]);
    assert_eq!(
        warm_from(&expecting(course, moved).await?),
        Some(moved.start - lead)
    );
    let mut statuses = vec![course.warm().await?];

    // Each cause differs from the last, so a status that gives it is from the running operator.
    for restart in [false, true] {
        for (answer, cause) in failures(&feed, moved) {
            if restart {
                cluster.operator().stop().await?;
            }
            feed.answer_with(answer);
            cluster.operator().start().await?;
            let status = told(course, Stale, cause).await?;
            let read = status.calendar.as_ref().context("it is Stale")?;
            assert!(
                is_next(&status, moved) && status.seats_ready == 2 && read.last_good_at.is_some(),
                "{status:?}"
            );
            statuses.push(status);
        }
    }
    course.event("CalendarStale").await?;
    course.student("ada").await?.running().await?;
    let nodes = cluster.cloud().record().nodes;
    assert!(
        matches!(&nodes[..], [only] if only.released.is_none()),
        "{nodes:?}"
    );

    course
        .patch(json!({"spec": {"calendar": {"acceptEmpty": true}}}))
        .await?;
    assert_eq!(told(course, Current, "").await?.next, None);
    assert_link_is_secret(cluster, &feed, &statuses).await
}

#[tokio::test]
async fn courses_share_one_fetch_and_a_silent_feed_holds_up_no_other() {
    tell(&["timeout=1h"], shares_a_fetch).await;
}

async fn shares_a_fetch(cluster: &Cluster) -> Result<()> {
    let (shared, silent) = (Feed::start().await?, Feed::start().await?);
    let waiting = course(cluster, "waiting", json!({"url": silent.link()})).await?;
    let [lab, exam, moved] = [1, 2, 3].map(|hours| Class::starting_in(hours * HOUR));
    shared.serve(&[("Lab [CS 231]", lab), ("Exam [CS 224]", exam)]);

    let picking = |events| json!({"url": shared.link(), "events": events});
    let vision = course(
        cluster,
        "vision",
        picking(json!([{"match": "cs 231"}, {"match": "quiz"}])),
    )
    .await?;
    let speech = course(
        cluster,
        "speech",
        picking(json!([{"match": "cs 224", "seats": 3}])),
    )
    .await?;
    let read = expecting(&vision, lab)
        .await?
        .calendar
        .context("it has one")?;
    assert_eq!(
        (read.events_read, read.events_skipped, read.events_matched),
        (2, 0, 1)
    );
    assert!(vision.event("CalendarWarning").await?.contains("\"quiz\""));
    assert_eq!(
        expecting(&speech, exam).await?.next.map(|it| it.seats),
        Some(3)
    );
    assert_eq!(shared.requests(), 1);

    shared.serve(&[("Lab [CS 231]", lab), ("Exam [CS 224]", moved)]);
    vision
        .patch(json!({"metadata": {"annotations": {REFRESH_ANNOTATION: "1"}}}))
        .await?;
    let statuses = [
        expecting(&speech, moved).await?,
        told(&waiting, Loading, "").await?,
    ];
    assert_eq!((shared.requests(), silent.requests()), (2, 1));

    shared.answer_with(Some(answer(
        "429 Too Many Requests\r\nRetry-After: 3600",
        "",
    )));
    vision
        .patch(json!({"metadata": {"annotations": {REFRESH_ANNOTATION: "2"}}}))
        .await?;
    let paused = told(&vision, Stale, "a refresh waits").await?.calendar;
    let next_try = paused.and_then(|it| it.next_try_at).context("it is told")?;
    let wait = next_try.0.duration_since(jiff::Timestamp::now()).as_secs();
    assert!((HOUR - 300..=HOUR).contains(&wait), "{wait}");
    assert_link_is_secret(cluster, &shared, &statuses).await
}

#[tokio::test]
async fn a_config_map_is_followed_and_its_classes_are_kept_until_the_course_goes() {
    tell(&[], follows_a_config_map).await;
}

async fn follows_a_config_map(cluster: &Cluster) -> Result<()> {
    let course = &course(
        cluster,
        "vision",
        json!({"configMapKeyRef": {"name": "lms", "key": "text"}}),
    )
    .await?;
    let missing = course.condition("Ready", "CalendarUnavailable").await?;
    assert!(
        missing.contains("ConfigMap \"lms\" does not exist"),
        "{missing}"
    );

    let class = Class::starting_in(SOON);
    for class in [Class::starting_in(3 * HOUR), class] {
        put(course, cluster, "ConfigMap", &calendar(&[("Lab", class)])).await?;
        expecting(course, class).await?;
    }
    course.warm().await?;

    cluster.operator().stop().await?;
    cluster
        .kubectl(&["delete", "configmap", "lms", "-n", "vision"])
        .await?;
    cluster.operator().start().await?;
    let status = told(course, Stale, "does not exist").await?;
    assert!(
        is_next(&status, class) && status.seats_ready == 2,
        "{status:?}"
    );

    let saved = format!(
        "calendar-{}",
        course.get().await?.metadata.uid.context("it has one")?
    );
    let names = ["get", "configmaps", "-n", NAMESPACE, "-o", "name"];
    assert!(cluster.kubectl(&names).await?.contains(&saved));
    course.delete().await?;
    wait::until("its saved classes to go", async || {
        ensure!(
            !cluster.kubectl(&names).await?.contains(&saved),
            "they are still there"
        );
        Ok(())
    })
    .await?;

    assert_each_value_reaches_a_flag(cluster).await
}

async fn assert_each_value_reaches_a_flag(cluster: &Cluster) -> Result<()> {
    let values = "calendars.allowedHosts={a},calendars.ca=b,calendars.proxy=c,calendars.noProxy={d},\
        webhook.url=https://operator.example,webhook.caBundle=e";
    let chart = helm(cluster, "template", values).await?;
    let help = cluster
        .command("schoolbell-operator")
        .arg("--help")
        .output()
        .await?;
    let help = String::from_utf8(help.stdout)?;
    let keys = chart
        .lines()
        .filter_map(|line| Some(line.trim().split_once(':')?.0));
    let known = keys.filter(|key| key.starts_with("SCHOOLBELL_FEED_") && help.contains(key));
    assert_eq!(known.count(), 6);
    Ok(())
}
