//! Reads the files that the user names.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use miette::{Context, IntoDiagnostic, bail};
use walkdir::{DirEntry, WalkDir};

/// Above a calendar's own limit, so that the reader's message is the one shown for a calendar.
const MOST_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Whether the user named it, and not just its folder.
    pub named: bool,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> miette::Result<Self> {
        let (name, source): (_, io::Result<Box<dyn Read>>) = if path == Path::new("-") {
            ("standard input".to_owned(), Ok(Box::new(io::stdin())))
        } else {
            (
                path.display().to_string(),
                File::open(path).map(|file| Box::new(file) as _),
            )
        };
        let mut bytes = Vec::new();
        source
            .and_then(|source| source.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot read {name}"))?;
        if bytes.len() > MOST_BYTES {
            bail!(
                "{name} is too large: the limit is {} MiB for a calendar and {} MiB for manifests",
                schoolbell_timetable::MAX_CALENDAR_BYTES >> 20,
                MOST_BYTES >> 20
            );
        }
        Ok(Self {
            name,
            bytes,
            named: true,
        })
    }

    /// Reads files, and the YAML and JSON files in folders and their subfolders, each once. A folder
    /// with none of those counts as an empty file.
    pub fn gather(paths: &[PathBuf]) -> miette::Result<Vec<Self>> {
        let (mut inputs, mut seen) = (Vec::new(), BTreeSet::new());
        for path in paths {
            let named = !path.is_dir();
            let files = if named {
                vec![path.clone()]
            } else {
                manifests_in(path)?
            };
            if files.is_empty() {
                let (name, bytes) = (path.display().to_string(), Vec::new());
                inputs.push(Self { name, bytes, named });
            }
            for file in files {
                if seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
                    inputs.push(Self {
                        named,
                        ..Self::read(&file)?
                    });
                }
            }
        }
        Ok(inputs)
    }
}

pub fn is_named_as_a_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"]
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
}

/// By name, less what is hidden, such as `.git`, and links that lead nowhere or in a circle.
fn manifests_in(folder: &Path) -> miette::Result<Vec<PathBuf>> {
    let is_shown = |it: &DirEntry| !it.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name();
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        match entry.map(DirEntry::into_path) {
            Ok(path) if path.is_file() && is_named_as_a_manifest(&path) => paths.push(path),
            Err(error) if error.io_error().is_some() && error.path().is_some_and(Path::is_dir) => {
                bail!("cannot read {}: {error}", folder.display());
            }
            _ => {}
        }
    }
    Ok(paths)
}
