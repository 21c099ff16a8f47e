//! The pages of the manual, as its tests read them.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::cluster::checkout;

#[derive(Default)]
pub struct Page {
    pub path: PathBuf,
    /// Those of its headings, as GitHub makes them.
    pub anchors: Vec<String>,
    pub links: Vec<String>,
    yaml: Vec<String>,
}

/// A block of YAML that begins with one of these is for Helm, and any other is a manifest.
const OUR_VALUES: &str = "# values.yaml";
const OTHERS_VALUES: [&str; 2] = ["# gpu-operator.yaml", "# hub-values.yaml"];

pub fn pages() -> Result<Vec<Page>> {
    let mut paths = Vec::new();
    for folder in ["", "docs", "docs/development"] {
        let files = fs::read_dir(checkout().join(folder))?
            .flatten()
            .map(|it| it.path());
        paths.extend(files.filter(|it| it.extension().is_some_and(|it| it == "md")));
    }
    paths.sort();
    paths.into_iter().map(Page::read).collect()
}

impl Page {
    fn read(path: PathBuf) -> Result<Self> {
        let (source, mut text) = (fs::read_to_string(&path)?, String::new());
        let (mut page, mut is_yaml) = (
            Self {
                path,
                ..Self::default()
            },
            false,
        );
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    is_yaml = kind == CodeBlockKind::Fenced("yaml".into());
                    text.clear();
                }
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::End(TagEnd::Heading(_)) => {
                    text.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                    page.anchors.push(text.to_lowercase().replace(' ', "-"));
                }
                Event::End(TagEnd::CodeBlock) if is_yaml => page.yaml.push(text.clone()),
                _ => {}
            }
        }
        Ok(page)
    }

    pub fn chart_values(&self) -> impl Iterator<Item = &String> {
        self.yaml.iter().filter(|it| it.starts_with(OUR_VALUES))
    }

    pub fn other_charts_values(&self) -> impl Iterator<Item = &String> {
        let is_others = |it: &&String| OTHERS_VALUES.iter().any(|mark| it.starts_with(mark));
        self.yaml.iter().filter(is_others)
    }

    pub fn manifests(&self) -> impl Iterator<Item = &String> {
        let values = || self.chart_values().chain(self.other_charts_values());
        (self.yaml.iter()).filter(move |it| values().all(|other| other != *it))
    }
}
