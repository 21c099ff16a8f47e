//! Courses whose classes are weeks away.

use anyhow::{Result, ensure};
use schoolbell_crds::course_schedule::State;
use schoolbell_e2e::campus::{Course, Pool, node_group};
use schoolbell_e2e::checks::says;
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::cluster::Browser;
use serde_json::json;

use super::{COURSE_PAGE, Lesson, later, local, showing, week};

/// Returns `optics`. Its two seats would fit alone, but the review has three of the pool's four by then.
/// In another pool, `speech` has one of everything.
pub async fn other_courses<'a>(lesson: &Lesson<'a>) -> Result<Course<'a>> {
    let (cluster, at) = (lesson.cluster, |days, time| later(lesson.class, days, time));
    let (mut group, out) = (node_group(Group::L4, 2), at(14, "06:00")?);
    group["unavailable"] = json!([{"from": out.start, "to": out.end, "nodes": 1}]);
    let profile =
        json!({"name": "light", "mode": "TimeSlice", "seatsPerGpu": 2, "gpuMemoryPerSeat": "5Gi"});
    let spec = json!({"nodeGroups": [group], "profiles": [profile]});
    Pool::create(cluster, "workshop", Group::L4, 2, spec).await?;
    let (class, due) = (at(14, "10:00")?, at(14, "23:00")?.meeting());
    let mut meeting = class.meeting();
    meeting["section"] = json!("b");
    let spec = json!({
        "meetings": [meeting],
        "services": [{"deployment": "llm"}],
        "homework": {"deadlines": [{"date": due["date"], "time": due["start"], "seats": 9}]},
    });
    Course::create(cluster, "speech", "workshop", 2, class, spec).await?;
    let grant = [
        "schoolbell",
        "grant",
        "Zora",
        "2",
        "--course=vision",
        "-n",
        "vision",
    ];
    cluster.kubectl(&grant).await?;
    Course::create(cluster, "optics", "teaching", 2, at(7, "14:15")?, json!({})).await
}

pub async fn a_far_class_has_one_answer(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
    optics: &Course<'_>,
) -> Result<()> {
    const SHORT: &str = "can have only 1 of 2 seats: t4 may have 2 nodes";
    optics.state(State::Short).await?;
    let table = lesson
        .cluster
        .kubectl(&["get", "courses", "-n", "optics"])
        .await?;
    says(&table, &["FITS", "Short", "False", "08:45 UTC", SHORT])?;
    let day = local(later(lesson.class, 7, "14:15")?.start, "%a %-d %b")?;
    for (page, selector) in [
        (week(site, lesson, 7)?, ".day .trouble"),
        (format!("{site}courses"), ".problem"),
        (format!("{site}course?name=optics%2Foptics"), ".trouble"),
    ] {
        browser.client.goto(&page).await?;
        showing(browser, selector, &format!("optics on {day}")).await?;
        showing(browser, selector, &format!(", 14:15 {SHORT}")).await?;
        let text = browser.text("main").await?;
        ensure!(!text.contains("UTC"), "two zones: {text}");
    }
    assert_eq!(browser.text("h1").await?, "optics ▲ Short");

    // Its next class fits, and the one after it does not.
    browser.client.goto(&format!("{site}{COURSE_PAGE}")).await?;
    showing(browser, ".trouble", "12:00 can have only 4 of 7 seats").await?;
    let room = browser.texts("#classes td[data-label=Room]").await?;
    assert_eq!(room, ["● Fits", "▲ 3 short", "● Fits"]);
    Ok(())
}

pub async fn all_that_a_course_has_is_shown(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
) -> Result<()> {
    let (workshop, speech) = (
        week(site, lesson, 14)? + "&pool=workshop",
        format!("{site}course?name=speech%2Fspeech"),
    );
    let [now, vision, money] = ["now", COURSE_PAGE, "money"].map(|it| format!("{site}{it}"));
    for (page, selector, words) in [
        (site, ".trouble", "Pool workshop has 1 problem."),
        (
            &workshop,
            ".classes li",
            "speech 10:00–10:30 2 seats section b with llm",
        ),
        (
            &workshop,
            ".deadline",
            "speech due 23:00 9 expected ▲ 5 short",
        ),
        (
            &workshop,
            ".day .maintenance",
            "Maintenance takes 1 node of l4 from",
        ),
        (&now, "#pool-workshop .maintenance", "06:00 to 06:30."),
        (&now, ".as-of", "Users and their pods are not named"),
        (&speech, "h1 + p", "with 5120 MiB of GPU memory a seat"),
        (&speech, "#classes", "section b light 2 ● Fits"),
        (&speech, "#deadlines", "23:00 9 ▲ 5 short"),
        (&speech, "#services", "llm ○ Not up 1"),
        (&vision, "#grants", "A student vision ● In force"),
        (&money, "#grants td[data-label=GPU-hours]", "2.00"),
    ] {
        browser.client.goto(page).await?;
        showing(browser, selector, words).await?;
    }
    Ok(())
}
