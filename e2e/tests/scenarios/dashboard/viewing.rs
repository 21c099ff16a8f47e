//! What it is like to use the pages.

use anyhow::{Result, ensure};
use fantoccini::{Locator, key::Key};
use schoolbell_e2e::cluster::{Browser, Operator};
use schoolbell_e2e::{Cluster, wait};

use super::{COURSE_PAGE, Lesson, PAGES, TITLE, ZONE, showing};

pub async fn empty_pages_say_what_to_do(browser: &Browser, site: &str) -> Result<()> {
    for (page, kind) in [
        ("", "GpuPool"),
        ("now", "GpuPool"),
        ("courses", "CourseSchedule"),
        ("money", "Budget"),
    ] {
        browser.client.goto(&format!("{site}{page}")).await?;
        showing(browser, ".empty", &format!("applies a {kind}")).await?;
    }
    Ok(())
}

pub async fn text_stays_text_and_names_no_one(browser: &Browser, site: &str) -> Result<()> {
    for page in PAGES {
        browser.client.goto(&format!("{site}{page}")).await?;
        if ["", COURSE_PAGE].contains(&page) {
            showing(browser, ".title", TITLE).await?;
        }
        assert_eq!(
            browser.texts("main :is(script, img, b, i)").await?,
            [""; 0],
            "{page}"
        );
        assert!(
            !browser.eval::<bool>("it in window", "ran").await?,
            "{page}"
        );
        let source = browser.client.source().await?.to_lowercase();
        for name in ["zadie", "zeke", "zora", "jupyter-"] {
            assert!(!source.contains(name), "{page} names {name}");
        }
        let elsewhere = "performance.getEntriesByType('resource').map(e => e.name).filter(url => !url.startsWith(it))";
        assert_eq!(browser.eval::<Vec<String>>(elsewhere, site).await?, [""; 0]);
    }
    Ok(())
}

pub async fn by_keyboard(browser: &Browser, site: &str) -> Result<()> {
    let press = async |key: Key| browser.client.active_element().await?.send_keys(&key).await;
    browser.client.goto(&format!("{site}courses")).await?;
    press(Key::Tab).await?;
    assert_eq!(browser.text(":focus").await?, "Skip to the content");
    for key in [Key::Enter, Key::Tab, Key::Tab, Key::Tab, Key::Enter] {
        press(key).await?;
    }
    showing(browser, "h1", "vision ● In class").await
}

pub async fn on_a_phone(cluster: &Cluster, site: &str) -> Result<()> {
    const WIDTH: u32 = 360;
    let phone = Browser::open(cluster, ZONE, Some(WIDTH)).await?;
    for page in PAGES {
        phone.client.goto(&format!("{site}{page}")).await?;
        let width: u32 = phone
            .eval("document.documentElement[it]", "scrollWidth")
            .await?;
        assert_eq!(width, WIDTH, "{page:?} scrolls sideways");
    }
    Ok(phone.client.close().await?)
}

pub async fn mistaken_addresses_are_explained(browser: &Browser, site: &str) -> Result<()> {
    for (page, words) in [
        ("?tz=Lisbon", "did you mean \"Europe/Lisbon\"?"),
        ("?week=9999-12-31", "within a year"),
        ("?pool=<b>x", "No pool \"<b>x\""),
        ("course?name=nope", "There is no course \"nope\""),
        ("money?month=March", "month=2027-03"),
        ("money?budget=nope", "There is no budget \"nope\""),
        ("nope", "no such page"),
    ] {
        browser.client.goto(&format!("{site}{page}")).await?;
        showing(browser, "main", words).await?;
    }
    Ok(())
}

pub async fn a_page_updates_by_itself(
    browser: &Browser,
    site: &str,
    lesson: &Lesson<'_>,
) -> Result<()> {
    browser.client.goto(&format!("{site}now")).await?;
    showing(browser, "dd[data-label='Seats in use']", "4").await?;
    browser
        .eval::<()>("document.querySelector(it).focus()", "#nodes-teaching a")
        .await?;
    lesson.students[1].delete().await?;
    showing(browser, "dd[data-label='Seats in use']", "3").await?;
    assert_eq!(browser.text(":focus").await?, "vision");
    Ok(())
}

pub async fn courses_can_be_searched(browser: &Browser, site: &str) -> Result<()> {
    browser.client.goto(&format!("{site}courses")).await?;
    let field = browser.client.find(Locator::Css("[type=search]")).await?;
    field.send_keys(&(" OPT".to_owned() + &Key::Enter)).await?;
    wait::until("one course", async || {
        let found = browser.texts("#courses th a").await?;
        ensure!(found == ["optics"], "{found:?}");
        Ok(())
    })
    .await
}

/// A course that is suspended goes from the top of the list to its end.
pub async fn focus_stays_with_its_course(
    browser: &Browser,
    site: &str,
    suspend: impl Future<Output = Result<()>>,
) -> Result<()> {
    browser.client.goto(&format!("{site}courses")).await?;
    (browser.eval::<()>("document.querySelector(it).focus()", "#courses a")).await?;
    assert_eq!(browser.text(":focus").await?, "vision");
    suspend.await?;
    showing(
        browser,
        "#courses tbody tr:last-child",
        "vision ○ Suspended",
    )
    .await?;
    assert_eq!(browser.text(":focus").await?, "vision");
    Ok(())
}

pub async fn a_lost_operator_is_told_of(browser: &Browser, operator: &Operator) -> Result<()> {
    browser.client.goto(&operator.dashboard()).await?;
    operator.stop().await?;
    showing(browser, "#lost", "may be out of date").await?;
    assert!(browser.text("h1").await?.starts_with("Week of"));
    Ok(())
}
