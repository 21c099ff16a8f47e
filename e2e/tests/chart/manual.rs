//! The manual's links and Helm values. A scenario applies its manifests.

use anyhow::{Context, Result};
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::manual::{Page, pages};

use crate::{documents, render, run};

fn leads_somewhere(link: &str, from: &Page, pages: &[Page]) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() {
        from.path.clone()
    } else {
        from.path.with_file_name(file)
    };
    target.canonicalize().is_ok_and(|target| {
        let is_target = |it: &&Page| it.path.canonicalize().is_ok_and(|it| it == target);
        let mut anchors = pages.iter().filter(is_target).flat_map(|it| &it.anchors);
        anchor.is_empty() || anchors.any(|it| it == anchor)
    })
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() -> Result<()> {
    let pages = pages()?;
    let links = (pages.iter()).flat_map(|page| page.links.iter().map(move |it| (page, it)));
    let own = links.filter(|(_, it)| !it.starts_with("http"));
    let (sound, broken): (Vec<_>, Vec<_>) =
        own.partition(|(page, it)| leads_somewhere(it, page, &pages));
    let broken: Vec<_> = broken.iter().map(|(page, it)| (&page.path, it)).collect();
    assert!(broken.is_empty() && !sound.is_empty(), "{broken:#?}");
    Ok(())
}

#[tokio::test]
async fn each_page_that_the_code_names_exists() -> Result<()> {
    let folders = [
        "charts",
        "crds/src",
        "examples",
        "operator/src",
        "operator/cli/src",
    ];
    let found = run(
        "grep",
        &[&["-rhoE", "docs/[a-z/-]+[.]md"][..], &folders].concat(),
    )
    .await?;
    let gone: Vec<_> = (found.lines().filter(|it| !checkout().join(it).exists())).collect();
    assert_eq!(gone, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn the_chart_takes_the_manuals_values() -> Result<()> {
    for page in pages()? {
        for values in page.chart_values() {
            render(&documents(values)?[0])
                .await
                .with_context(|| values.clone())?;
        }
        for values in page.other_charts_values() {
            assert!(documents(values)?[0].is_object(), "{values}");
        }
    }
    Ok(())
}
