//! The lesson grows to six seats, of which four fit.

use anyhow::{Context, Result, ensure};
use fantoccini::Locator;
use schoolbell_e2e::campus::Student;
use schoolbell_e2e::checks::{json_of, says};
use schoolbell_e2e::cluster::Browser;
use schoolbell_e2e::wait;
use serde_json::json;

use super::{COURSE_PAGE, Lesson, later, showing, tiles};

pub async fn the_line_has_each_place_once(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
) -> Result<()> {
    let (cluster, course) = (lesson.cluster, &lesson.course);
    course.patch(json!({"spec": {"seats": 6}})).await?;
    let student = async |name: &str| {
        let user = json!({"metadata": {"annotations": {"schoolbell.dev/user": name}}});
        course.student_with(name, user).await
    };
    student("s4").await?.running().await?;
    let guest = Student::create(cluster, "optics", "guest", json!({})).await?;
    guest.waiting("NoSeat").await?;
    let line = [
        ("vision", "s5"),
        ("vision", "s6"),
        ("vision", "s7"),
        ("vision", "s8"),
        ("optics", "guest"),
    ];
    for (_, name) in &line[..4] {
        student(name).await?;
    }
    // The spawn page reads the same place off the pod as `why` does.
    for (place, (namespace, pod)) in (1..).zip(line) {
        wait::until("its place", async || {
            let why = json_of(cluster, &["schoolbell", "why", pod, "-n", namespace]).await?;
            ensure!(why["position"] == place, "{why}");
            Ok(())
        })
        .await?;
    }
    browser.client.goto(&format!("{site}now")).await?;
    let column = async |name| {
        browser
            .texts(&format!("#line-teaching td[data-label={name}]"))
            .await
    };
    assert_eq!(column("Place").await?, ["1", "2", "3", "4", "5", ""]);
    assert_eq!(column("For").await?[3..5], ["vision", "budget default"]);
    guest.delete().await?;
    // It was booked after its bell, and so began with none of its four seats.
    let recorded = course.status_when("the record", |it| {
        (it.history.first()).is_some_and(|it| (it.seats_short, it.came) == (Some(4), 9))
    });
    recorded.await.map(drop)
}

/// The ledger may still be catching up, so each try asks it anew what to put for `COST` in `words`.
async fn showing_cost(
    browser: &Browser,
    lesson: &Lesson<'_>,
    selector: &str,
    words: &[&str],
) -> Result<()> {
    wait::until(&format!("the class's cost in {selector}"), async || {
        let report = json_of(lesson.cluster, &["schoolbell", "report", "--by=window"]).await?;
        let rows = report["rows"].as_array().into_iter().flatten();
        let of_class = rows.filter(|it| it["course"] == "vision/vision" && it["kind"] != "idle");
        let cost: f64 = of_class.filter_map(|it| it["cost"].as_f64()).sum();
        let shown = browser.text(selector).await?;
        let shown = shown.replace(&format!("${cost:.2}"), "COST");
        says(&shown, words).with_context(|| format!("the report has {cost}"))
    })
    .await
}

/// Once the course is suspended, and its nodes have gone.
pub async fn stays_on_record(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    browser.client.goto(&format!("{site}{COURSE_PAGE}")).await?;
    assert_eq!(browser.texts("#classes").await?, [""; 0]);
    showing_cost(
        browser,
        lesson,
        "#history tbody",
        &["▲ 4 short 6 9 0 5", "COST"],
    )
    .await?;
    browser.client.goto(site).await?;
    showing_cost(
        browser,
        lesson,
        ".over.short",
        &["6 seats 9 came cost COST"],
    )
    .await?;
    showing(
        browser,
        ".day .trouble",
        "Of the 9 who came, 5 never had a seat.",
    )
    .await?;
    lesson.course.delete().await?;
    showing_cost(
        browser,
        lesson,
        ".over",
        &["4 logins seated cost COST deleted"],
    )
    .await?;

    // No test can wait a week, so this one writes the record of last week's class.
    let class = later(lesson.class, -7, "09:00")?;
    let record = json!({"start": class.start, "end": class.end, "seats": 30, "came": 28, "atOnce": 28, "waited": 3, "neverSeated": 0});
    let patch = format!("--patch={}", json!({"status": {"history": [record]}}));
    let command = [
        "patch",
        "course",
        "optics",
        "-n",
        "optics",
        "--subresource=status",
        "--type=merge",
        &patch,
    ];
    lesson.cluster.kubectl(&command).await?;
    browser
        .client
        .find(Locator::LinkText("← Earlier"))
        .await?
        .click()
        .await?;
    showing(
        browser,
        ".over",
        "optics 09:00–09:30 30 seats 28 came 3 seated late",
    )
    .await?;
    assert_eq!(tiles(browser, ["Classes", "In trouble"]).await?, ["1", "0"]);
    Ok(())
}
