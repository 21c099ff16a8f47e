//! The dashboard in Chromium, during a class whose calendar title is an attack.

mod ahead;
mod figures;
mod funding;
mod shortage;
mod viewing;

use anyhow::{Result, ensure};
use jiff::{Timestamp, ToSpan};
use schoolbell_e2e::campus::{Budget, Class, Course, Pool, Student};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::cluster::{Browser, Operator};
use schoolbell_e2e::{Cluster, Options, wait};
use serde_json::json;

use crate::node_agent::node::running;
use crate::tell;
use schoolbell_e2e::feed::calendar;

const TITLE: &str =
    r#""><script>window.ran=1</script><img src=x onerror="window.ran=1"> & <b>Lab</b>"#;
/// Half an hour off UTC, and with no summer time.
const ZONE: &str = "Asia/Kolkata";
const COURSE_PAGE: &str = "course?name=vision%2Fvision";
const PAGES: [&str; 6] = [
    "",
    "now",
    "courses",
    COURSE_PAGE,
    "money",
    "money?budget=cs231",
];

/// Three students in a class of four, and a fourth who waits for the seat that she already has.
struct Lesson<'a> {
    cluster: &'a Cluster,
    pool: Pool<'a>,
    budget: Budget<'a>,
    course: Course<'a>,
    class: Class,
    students: Vec<Student<'a>>,
}

#[tokio::test]
async fn every_page_agrees_with_the_api_on_the_leader_and_on_a_standby() -> Result<()> {
    if !Browser::is_there_for("the dashboard's test")? {
        return Ok(());
    }
    let options = Options {
        standbys: 1,
        operator_args: vec!["--currency=$".into()],
        ..Options::default()
    };
    tell(options, async |cluster| {
        let browser = Browser::open(cluster, ZONE, None).await?;
        let sites: Vec<_> = cluster
            .operators()
            .iter()
            .map(Operator::dashboard)
            .collect();
        viewing::empty_pages_say_what_to_do(&browser, &sites[0]).await?;
        let lesson = Lesson::begin(cluster).await?;
        for site in &sites {
            figures::of_the_week(&browser, site, &lesson).await?;
            figures::of_now(&browser, site, &lesson).await?;
            figures::of_the_course(&browser, site, &lesson).await?;
            viewing::text_stays_text_and_names_no_one(&browser, site).await?;
        }
        let others = ahead::other_courses(&lesson).await?;
        ahead::a_far_class_has_one_answer(&browser, &sites[1], &lesson, &others).await?;
        ahead::all_that_a_course_has_is_shown(&browser, &sites[0], &lesson).await?;
        viewing::courses_can_be_searched(&browser, &sites[0]).await?;
        viewing::by_keyboard(&browser, &sites[0]).await?;
        viewing::on_a_phone(cluster, &sites[0]).await?;
        viewing::mistaken_addresses_are_explained(&browser, &sites[0]).await?;
        shortage::the_line_has_each_place_once(&browser, &sites[0], &lesson).await?;
        viewing::a_page_updates_by_itself(&browser, &sites[1], &lesson).await?;
        viewing::focus_stays_with_its_course(&browser, &sites[0], lesson.end()).await?;
        for site in &sites {
            figures::of_money(&browser, site, &lesson).await?;
        }
        shortage::stays_on_record(&browser, &sites[0], &lesson).await?;
        funding::has_one_answer(&browser, &sites[0], &lesson).await?;
        viewing::a_lost_operator_is_told_of(&browser, &cluster.operators()[1]).await
    })
    .await;
    Ok(())
}

#[tokio::test]
async fn names_show_as_text_where_they_are_turned_on() -> Result<()> {
    if !Browser::is_there_for("the test of names on the dashboard")? {
        return Ok(());
    }
    let options = Options {
        operator_env: vec![("SCHOOLBELL_DASHBOARD_NAMES".into(), "true".into())],
        ..Options::default()
    };
    tell(options, async |cluster| {
        let browser = Browser::open(cluster, "UTC", None).await?;
        Lesson::begin(cluster).await?;
        for (page, selector) in [
            ("now", "#line-teaching"),
            (COURSE_PAGE, "#seats"),
            ("money", "#by-user"),
        ] {
            browser
                .client
                .goto(&(cluster.operator().dashboard() + page))
                .await?;
            showing(&browser, selector, "<i>Zadie</i>").await?;
        }
        Ok(())
    })
    .await;
    Ok(())
}

/// Half an hour from a `time` in the viewer's zone, so many `days` after `class`.
fn later(class: Class, days: i32, time: &str) -> Result<Class> {
    let day = class.start.in_tz(ZONE)?.date() + days.days();
    let start = day.to_datetime(time.parse()?).in_tz(ZONE)?.timestamp();
    Ok(Class { start, end: start }.lasting(1800))
}

fn local(time: Timestamp, format: &str) -> Result<String> {
    Ok(time.in_tz(ZONE)?.strftime(format).to_string())
}

/// The page of the week that has the day so many `days` after the lesson.
fn week(site: &str, lesson: &Lesson<'_>, days: i32) -> Result<String> {
    let day = local(later(lesson.class, days, "12:00")?.start, "%F")?;
    Ok(format!("{site}?week={day}"))
}

async fn tiles<const N: usize>(browser: &Browser, names: [&str; N]) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for name in names {
        values.push(browser.text(&format!("dd[data-label={name:?}]")).await?);
    }
    Ok(values)
}

/// Waits, with no reload, for an element to show `words`.
async fn showing(browser: &Browser, selector: &str, words: &str) -> Result<()> {
    wait::until(&format!("{words:?} in {selector}"), async || {
        let texts = browser.texts(selector).await?;
        ensure!(
            texts.iter().any(|it| it.contains(words)),
            "it shows {texts:?}"
        );
        Ok(())
    })
    .await
}

impl<'a> Lesson<'a> {
    async fn begin(cluster: &'a Cluster) -> Result<Self> {
        let mut group = schoolbell_e2e::campus::node_group(Group::T4, 2);
        // Dear enough for seconds to show in cents.
        group["pricePerHour"] = json!(360);
        let pool = Pool::create(
            cluster,
            "teaching",
            Group::T4,
            2,
            json!({"nodeGroups": [group]}),
        )
        .await?;
        Budget::create(cluster, "faculty", json!({})).await?;
        let spec = json!({"parent": "faculty", "namespaces": ["vision"], "limit": {"cost": 5000}, "perUser": {"seats": 1}, "grantable": {"gpuHours": 5}});
        let budget = Budget::create(cluster, "cs231", spec).await?;

        let class = Class::starting_in(-1);
        let events = json!([{"match": "Exam", "seats": 7}, {"match": "Review", "seats": 3}, {"match": "Lab"}]);
        let source = json!({"configMapKeyRef": {"name": "lms", "key": "text"}, "events": events});
        let spec = json!({"budget": "cs231", "meetings": null, "calendar": source});
        let course = Course::create(cluster, "vision", "teaching", 4, class, spec).await?;
        let text = calendar(&[
            (TITLE, class),
            ("Exam", later(class, 7, "12:00")?),
            ("Review", later(class, 7, "14:00")?),
            ("Choir", class),
        ]);
        let file = format!("--from-literal=text={text}");
        cluster
            .kubectl(&["create", "configmap", "lms", "-n", "vision", &file])
            .await?;
        course.warm().await?;

        let mut students = Vec::new();
        for (pod, user) in [
            ("zadie", "<i>Zadie</i>"),
            ("zeke", "Zeke"),
            ("zora", "Zora"),
            ("zadie-2", "<i>Zadie</i>"),
        ] {
            let mut changes = running("1000Mi");
            changes["metadata"]["annotations"]["schoolbell.dev/user"] = json!(user);
            let student = course
                .student_with(&format!("jupyter-{pod}"), changes)
                .await?;
            if students.len() < 3 {
                student.running().await?;
            } else {
                student.waiting("AtUserSeats").await?;
            }
            students.push(student);
        }
        Ok(Self {
            cluster,
            pool,
            budget,
            course,
            class,
            students,
        })
    }

    async fn end(&self) -> Result<()> {
        self.course
            .patch(json!({"spec": {"suspend": true}}))
            .await?;
        self.cluster
            .kubectl(&[
                "delete",
                "pods",
                "-n",
                "vision",
                "-l",
                "schoolbell.dev/course",
            ])
            .await?;
        self.pool
            .status_when("no nodes", |it| it.nodes == 0)
            .await
            .map(drop)
    }
}
