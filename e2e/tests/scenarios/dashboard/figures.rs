//! Each page's numbers, against what the API server and the plugin say.

use anyhow::{Context, Result, ensure};
use schoolbell_e2e::campus::LAB_IMAGE;
use schoolbell_e2e::cluster::Browser;
use schoolbell_e2e::wait;

use super::{COURSE_PAGE, Lesson, TITLE, local, showing, tiles, week};
use schoolbell_e2e::checks::{json_of, says};

pub fn amount(text: &str) -> Result<f64> {
    let first = text.split(' ').next().unwrap_or_default();
    first
        .replace(['$', ','], "")
        .parse()
        .with_context(|| format!("{text:?} is no amount"))
}

pub async fn of_the_week(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let next = lesson.course.warm().await?.next.context("no class")?;
    browser.client.goto(site).await?;
    let hours = [next.start.0, next.end.0].map(|it| local(it, "%H:%M").unwrap_or_default());
    let class = format!(
        "vision {}–{} {} seats {TITLE}",
        hours[0], hours[1], next.seats
    );
    showing(browser, ".today .classes li", &class).await?;
    showing(browser, ".as-of", "Times are in Asia/").await?;
    showing(browser, ".today .heading", "in use").await?;
    let figures = tiles(browser, ["Classes", "In trouble", "Planned peak"]).await?;
    assert_eq!(figures, ["1", "0", "2 GPUs"]);

    browser.client.goto(&week(site, lesson, 7)?).await?;
    // Twice two nodes at 360 an hour, for the lead's 10 minutes, the class's 30 and a tail of 10m1s.
    assert_eq!(
        tiles(browser, ["Classes' planned cost"]).await?,
        ["$1,200.40"]
    );
    showing(browser, ".classes .short", "7 seats Exam ▲ 3 short").await?;
    showing(
        browser,
        ".day .trouble",
        "can have only 4 of 7 seats: t4 may have 2 nodes",
    )
    .await
}

pub async fn of_now(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let pool = lesson
        .pool
        .status_when("the line", |it| {
            it.pods_waiting == 1 && it.seats_in_use == 3
        })
        .await?;
    browser.client.goto(&format!("{site}now")).await?;
    showing(browser, "dd[data-label=Waiting]", "1").await?;
    let counts = [pool.nodes, pool.seats_in_use, pool.seats_ready].map(|it| it.to_string());
    assert_eq!(
        tiles(browser, ["Nodes", "Seats in use", "Seats empty"]).await?,
        counts
    );
    assert_eq!(
        tiles(browser, ["Cost an hour"]).await?,
        [format!("${:.2}", pool.cost_per_hour)]
    );

    let mut places = Vec::new();
    for student in &lesson.students {
        places.extend(student.get().await?.spec.and_then(|it| it.node_name));
    }
    let rows = browser.texts("#nodes-teaching tbody tr").await?;
    let nodes = json_of(lesson.cluster, &["get", "nodes"]).await?;
    let nodes = nodes["items"].as_array().context("no nodes")?;
    assert_eq!(rows.len(), nodes.len());
    for node in nodes {
        let name = node["metadata"]["name"].as_str().unwrap_or_default();
        let seats = node["status"]["allocatable"]["nvidia.com/gpu"]
            .as_str()
            .unwrap_or_default();
        let seats = format!(
            "{} of {seats}",
            places.iter().filter(|it| *it == name).count()
        );
        let row = rows
            .iter()
            .find(|it| it.starts_with(&format!("{name} ")))
            .context("a node has no row")?;
        says(
            row,
            &[
                "Ready",
                "2 time-slices a GPU",
                &seats,
                &format!("Warm {LAB_IMAGE}"),
            ],
        )?;
    }
    let line = browser.text("#line-teaching tbody").await?;
    says(
        &line,
        &["A notebook vision", "its user may hold 1 seat at a time"],
    )
}

pub async fn of_the_course(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let measured = |it: &schoolbell_crds::course_schedule::CourseScheduleStatus| {
        it.usage
            .first()
            .is_some_and(|class| class.peaks.iter().map(|it| it.pods).sum::<u32>() == 3)
    };
    let status = lesson
        .course
        .status_when("three measured pods", measured)
        .await?;
    let (next, calendar) = (
        status.next.context("no class")?,
        status.calendar.context("no calendar")?,
    );
    let ready = format!("{} of {}", status.seats_ready, next.seats);
    browser.client.goto(&format!("{site}courses")).await?;
    showing(
        browser,
        "#courses tbody tr",
        &format!(
            "{ready} ▲ Does not fit {} {}",
            status.seats_in_use, status.pods_waiting
        ),
    )
    .await?;

    browser.client.goto(&format!("{site}{COURSE_PAGE}")).await?;
    showing(
        browser,
        "#usage tbody tr",
        &format!("3 {} MiB", status.usage[0].peaks[0].mib),
    )
    .await?;
    showing(browser, "h2", &local(next.start.0, "%H:%M–")?).await?;
    assert_eq!(
        tiles(browser, ["Seats ready", "State"]).await?,
        [&ready, "● Current"]
    );
    let counts = [
        status.seats_in_use,
        status.pods_waiting,
        calendar.events_read,
        calendar.events_matched,
    ];
    assert_eq!(counts, [3, 1, 4, 3]);
    assert_eq!(
        tiles(
            browser,
            ["In class", "Waiting", "Events read", "Taken as classes"]
        )
        .await?,
        counts.map(|it| it.to_string())
    );
    assert_eq!(
        browser
            .texts("#seats td[data-label='Most GPU memory']")
            .await?,
        ["1000 MiB"; 3]
    );
    showing(browser, ".empty", "too little to advise on").await
}

/// Once nothing runs, so that the ledger stands still.
pub async fn of_money(browser: &Browser, site: &str, lesson: &Lesson<'_>) -> Result<()> {
    let is_near = |shown: f64, stated: f64| stated > 0.0 && (shown - stated).abs() < 0.011;
    wait::until("the ledger's figures", async || {
        let report = json_of(lesson.cluster, &["schoolbell", "report"]).await?;
        let total = report["total"]["cost"].as_f64().context("no total")?;
        let used = lesson
            .budget
            .get()
            .await?
            .status
            .and_then(|it| it.used)
            .context("no use")?
            .cost;

        browser.client.goto(&format!("{site}money")).await?;
        let cost = amount(&browser.text("dd[data-label=Cost]").await?)?;
        ensure!(
            is_near(cost, total),
            "the page has {cost}, and the report {total}"
        );
        for (cells, tile) in [
            ("#by-course td[data-label=Cost]", "Cost"),
            ("#by-course td[data-label=GPU-hours]", "GPU-hours"),
            (
                "#by-course td[data-label^='Cost of']",
                "Cost of empty seats",
            ),
            ("#by-hour td", "Cost"),
        ] {
            let whole = amount(&tiles(browser, [tile]).await?[0])?;
            let cells = browser.texts(cells).await?;
            let parts: Vec<f64> = cells.iter().filter_map(|it| amount(it).ok()).collect();
            ensure!(
                (parts.iter().sum::<f64>() - whole).abs() < 0.001,
                "{parts:?} is not {whole}"
            );
        }
        let tree = browser.texts("#budgets a").await?;
        ensure!(tree == ["faculty", "cs231"], "{tree:?}");
        // The top budget pays for the idle time too.
        let shown = browser.texts("#budgets td[data-label=Used]").await?;
        for (shown, used) in shown.iter().zip([total, used]) {
            ensure!(
                is_near(amount(shown)?, used),
                "the page has {shown}, and the budget {used}"
            );
        }
        let sheet: String = browser
            .eval(
                "fetch(document.querySelector(it).href).then(it => it.text())",
                "a[download]",
            )
            .await?;
        let costs = sheet
            .lines()
            .skip(1)
            .map(|row| amount(row.rsplit(',').next().unwrap_or_default()));
        ensure!(is_near(costs.sum::<Result<f64>>()?, total), "{sheet}");
        says(
            &sheet,
            &[
                "day,last_day,pool,budget,course,kind,gpu_hours,cost\n",
                ",teaching,cs231,vision/vision,work,",
            ],
        )?;

        browser
            .client
            .goto(&format!("{site}money?budget=cs231"))
            .await?;
        let summary = browser.text("h2 + p").await?;
        let table = lesson.cluster.kubectl(&["get", "budget", "cs231"]).await?;
        let (heading, row) = table.split_once('\n').context("no row")?;
        let column = heading.find("COST-LEFT").context("no such column")?;
        let stated = amount(&row[column..])?;
        let in_table = browser.text("#budgets td[data-label=Left]").await?;
        let (_, in_words) = summary.split_once(", and ").context("nothing is left")?;
        ensure!(
            is_near(amount(&in_table)?, stated) && is_near(amount(in_words)?, stated),
            "{summary} {in_table}, not {stated}"
        );
        says(&summary, &["Of $5,000.00, "])
    })
    .await
}
