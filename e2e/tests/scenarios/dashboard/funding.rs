//! A course whose budget can pay for the first of its classes.

use anyhow::{Result, ensure};
use schoolbell_e2e::campus::{Budget, Class, Course};
use schoolbell_e2e::cluster::Browser;
use schoolbell_e2e::wait;
use serde_json::json;

use super::{Lesson, figures::amount, later, local, showing, week};

/// Each of the day's three classes has one node for half an hour, which costs 180.
pub async fn has_one_answer(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let (cluster, at) = (lesson.cluster, |days, time| later(lesson.class, days, time));
    let spec = json!({"parent": "faculty", "namespaces": ["latin"], "limit": {"cost": 250}});
    let budget = Budget::create(cluster, "frugal", spec).await?;
    let classes = [at(21, "09:00")?, at(21, "11:00")?, at(21, "13:00")?];
    let due = at(21, "23:00")?.meeting();
    let spec = json!({
        "budget": "frugal",
        "meetings": classes.map(Class::meeting),
        "homework": {"deadlines": [{"date": due["date"], "time": due["start"], "seats": 2}]},
    });
    let course = Course::create(cluster, "latin", "teaching", 2, classes[0], spec).await?;
    all_but_the_first_are_marked(browser, site, lesson).await?;

    browser
        .client
        .goto(&format!("{site}money?budget=frugal"))
        .await?;
    showing(browser, "h2 + p", "past the limit.").await?;
    browser.client.goto(&format!("{site}money")).await?;
    showing(browser, "#budgets", "faculty itself, and idle nodes").await?;
    wait::until("rows that add up", async || {
        for column in ["Used", "Booked for classes"] {
            let cells = browser
                .texts(&format!("#budgets td[data-label='{column}']"))
                .await?;
            let cells: Vec<f64> = cells.iter().map(|it| amount(it)).collect::<Result<_>>()?;
            let gap = cells[0] - cells[1..].iter().sum::<f64>();
            ensure!(cells.len() == 4 && gap.abs() < 0.001, "{column}: {cells:?}");
        }
        Ok(())
    })
    .await?;

    let [start, end] = [at(18, "12:00")?, at(40, "12:00")?].map(|it| local(it.start, "%F"));
    let periods = json!([{"start": start?, "end": end?}]);
    budget.patch(json!({"spec": {"periods": periods}})).await?;
    showing(browser, "#budgets", "Closed").await?;
    all_but_the_first_are_marked(browser, site, lesson).await?;

    // With two budgets to choose from, a pod whose course has gone has none.
    Budget::create(cluster, "classics", json!({"namespaces": ["latin"]})).await?;
    let student = course.student("livia").await?;
    course.delete().await?;
    student.waiting("UnknownCourse").await.map(drop)
}

async fn all_but_the_first_are_marked(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
) -> Result<()> {
    const PART: &str = "Budget frugal can pay for only part of this.";
    const NONE: &str = "Budget frugal will have run out by then.";
    browser
        .client
        .goto(&format!("{site}course?name=latin%2Flatin"))
        .await?;
    showing(browser, ".trouble", "cannot pay for the classes").await?;
    showing(browser, "#deadlines", NONE).await?;
    let room = browser.texts("#classes td[data-label=Room]").await?;
    assert_eq!(
        room,
        [
            "● Fits",
            &format!("▲ Budget {PART}"),
            &format!("▲ Budget {NONE}")
        ]
    );
    assert_eq!(browser.texts("#fits .good").await?, [""; 0]);

    browser.client.goto(&week(site, lesson, 21)?).await?;
    assert_eq!(browser.texts(".classes .mark").await?, ["▲ Budget"; 3]);
    showing(browser, ".day .trouble", &format!("11:00–11:30: {PART}")).await?;
    browser
        .client
        .goto(&format!("{site}courses?q=latin"))
        .await?;
    showing(browser, "td[data-label=Timetable]", "▲ Budget").await
}
