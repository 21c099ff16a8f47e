//! A course whose budget can pay for the first of its two classes.

use anyhow::{Result, ensure};
use schoolbell_e2e::campus::{Budget, Course};
use schoolbell_e2e::cluster::Browser;
use schoolbell_e2e::wait;
use serde_json::json;

use super::{Lesson, figures::amount, later, local, showing, week};

/// Each class has one node for half an hour, which costs 180.
pub async fn has_one_answer(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let at = |days| later(lesson.class, days, "12:00");
    let spec = json!({"parent": "faculty", "namespaces": ["latin"], "limit": {"cost": 250}});
    let budget = Budget::create(lesson.cluster, "frugal", spec).await?;
    let spec = json!({"budget": "frugal", "meetings": [at(21)?.meeting(), at(28)?.meeting()]});
    Course::create(lesson.cluster, "latin", "teaching", 2, at(21)?, spec).await?;
    only_the_second_is_marked(browser, site, lesson, "is forecast to run out on").await?;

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

    let [start, end] = [at(18)?, at(40)?].map(|it| local(it.start, "%F"));
    let periods = json!([{"start": start?, "end": end?}]);
    budget.patch(json!({"spec": {"periods": periods}})).await?;
    only_the_second_is_marked(browser, site, lesson, "cannot pay for that period's").await
}

async fn only_the_second_is_marked(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
    why: &str,
) -> Result<()> {
    let why = format!("Budget frugal {why}");
    browser
        .client
        .goto(&format!("{site}course?name=latin%2Flatin"))
        .await?;
    showing(browser, "#classes tr:first-child", "● Fits").await?;
    showing(
        browser,
        "#classes tr:last-child",
        &format!("▲ Budget {why}"),
    )
    .await?;
    showing(browser, ".trouble", "cannot pay for the classes").await?;
    assert_eq!(browser.texts("#fits .badge").await?, [""; 0]);
    browser.client.goto(&week(site, lesson, 28)?).await?;
    showing(browser, ".day .trouble", &why).await?;
    browser.client.goto(&week(site, lesson, 21)?).await?;
    showing(browser, ".classes li", "latin").await?;
    assert_eq!(browser.texts(".day .trouble").await?, [""; 0]);
    Ok(())
}
