//! Finds the table in a file: its delimiter, its header and its rows.

use std::collections::{BTreeMap, BTreeSet};

use super::numbers;
use crate::Seconds;

/// Nobody reads more.
pub(super) const MOST_BAD_ROWS: usize = 20;
/// A title and notes may come before the header.
const HEADER_WITHIN: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct BadRow {
    pub line: usize,
    /// The cause, and the fix.
    pub message: String,
}

#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
    /// How many of them always hold a number.
    pub numbers: usize,
}

pub(super) struct Sheet {
    expected: Columns,
    delimiter: u8,
    columns: BTreeMap<&'static str, usize>,
    width: usize,
    /// Each with its line.
    records: Vec<(usize, Vec<String>)>,
}

pub(super) struct Row<'a> {
    pub line: usize,
    cells: &'a [String],
    sheet: &'a Sheet,
}

impl Sheet {
    pub fn read(text: &str, expected: Columns) -> Result<Self, BadRow> {
        let (required, column) = (expected.required, |cell: &str| column(cell, expected));
        // Lines are counted by their line feeds.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let known = |cells: &[String]| cells.iter().filter_map(|it| column(it)).count();
        let candidates = b",;\t|".iter().flat_map(|&delimiter| {
            let top = records(&text, delimiter).take(HEADER_WITHIN);
            top.map(move |(line, cells)| (delimiter, line, cells))
        });
        let best =
            candidates.min_by_key(|(_, line, cells)| (std::cmp::Reverse(known(cells)), *line));
        let is_header = |cells: &[String]| known(cells) > 1 && !cells.concat().contains('\0');
        let Some((delimiter, line, header)) = best.filter(|(.., cells)| is_header(cells)) else {
            let message = format!(
                "there is no header with the columns {}; save the sheet as CSV in UTF-8, and begin it with those names",
                required.join(",")
            );
            return Err(BadRow { line: 1, message });
        };

        let mut columns = BTreeMap::new();
        for (index, name) in header
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, column(it)?)))
        {
            if columns.insert(name, index).is_some() {
                let message =
                    format!("the header has the column {name} twice; remove or rename one");
                return Err(BadRow { line, message });
            }
        }
        let missing: Vec<_> = required
            .iter()
            .copied()
            .filter(|it| !columns.contains_key(it))
            .collect();
        if !missing.is_empty() {
            let message = format!(
                "the header has no column {}; it needs {}",
                missing.join(" or "),
                required.join(",")
            );
            return Err(BadRow { line, message });
        }
        // Files that were joined repeat their header.
        let below = records(&text, delimiter).filter(|(at, cells)| *at > line && *cells != header);
        Ok(Self {
            expected,
            delimiter,
            columns,
            width: header.len(),
            records: below.collect(),
        })
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (self.records.iter()).map(|(line, cells)| Row {
            line: *line,
            cells,
            sheet: self,
        })
    }
}

impl<'a> Row<'a> {
    /// Empty where the row stops short, or the column is not there.
    pub fn cell(&self, column: &str) -> &'a str {
        let index = self.sheet.columns.get(column);
        index
            .and_then(|it| self.cells.get(*it))
            .map_or("", String::as_str)
    }

    /// A delimiter inside a value moves every cell after it.
    pub fn check_width(&self) -> Result<(), String> {
        if self
            .cells
            .iter()
            .skip(self.sheet.width)
            .all(String::is_empty)
        {
            return Ok(());
        }
        Err(format!(
            "the row has {} cells and the header {}; put quotes around any value with {:?} in it",
            self.cells.len(),
            self.sheet.width,
            char::from(self.sheet.delimiter)
        ))
    }

    /// A quote that is left open takes in the rows below it. A note of several lines does no harm.
    pub fn check_quotes(&self) -> Result<(), String> {
        let is_row = |line: &str| {
            let cells: Vec<_> = line.split(char::from(self.sheet.delimiter)).collect();
            let is_number = |cell: &&&str| cell.trim().starts_with(|it: char| it.is_ascii_digit());
            let Columns {
                required, numbers, ..
            } = self.sheet.expected;
            cells.len() >= required.len() - 1 && cells.iter().filter(is_number).count() >= numbers
        };
        let mut inner = self.cells.iter().flat_map(|cell| cell.lines().skip(1));
        if inner.any(is_row) {
            return Err("a quote is left open, and takes in the rows below; close it".to_owned());
        }
        Ok(())
    }

    pub fn seconds(&self, column: &str) -> Result<Seconds, String> {
        numbers::seconds(self.cell(column), self.sheet.delimiter == b',')
            .map_err(|fix| self.fault(column, fix))
    }

    pub fn count(&self, column: &str) -> Result<u32, String> {
        numbers::count(self.cell(column), self.sheet.delimiter == b',')
            .map_err(|fix| self.fault(column, fix))
    }

    fn fault(&self, column: &str, fix: &str) -> String {
        match self.cell(column) {
            "" => format!("{column} is empty; {fix}"),
            value => format!("{column} is {value:?}; {fix}"),
        }
    }
}

/// The column that a header's cell names, whatever its case and spacing.
fn column(cell: &str, expected: Columns) -> Option<&'static str> {
    let letters = |text: &str| {
        text.replace(|c: char| !c.is_alphanumeric(), "")
            .to_lowercase()
    };
    let cell = letters(cell);
    (expected.required.iter().chain(expected.optional).copied()).find(|name| letters(name) == cell)
}

/// To the reader, quotes after a space are part of the value.
fn trim(cell: &str) -> &str {
    let text = cell.trim();
    let inner = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    inner.filter(|_| cell.starts_with(' ')).unwrap_or(text)
}

/// Those that are not blank, trimmed, each with the line on which it begins.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory, with rows of any length, cannot fail to be read.
    let records = reader
        .into_records()
        .map_while(Result::ok)
        .filter_map(move |record| {
            let position = record.position()?;
            // A record's position is that of any empty lines before it.
            let rest = text.get(usize::try_from(position.byte()).ok()?..)?;
            let skipped = rest.bytes().take_while(|byte| *byte == b'\n').count();
            let cells: Vec<_> = record.iter().map(|cell| trim(cell).to_owned()).collect();
            Some((usize::try_from(position.line()).ok()? + skipped, cells))
        });
    records.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST: usize = 20;
    let mut names: Vec<_> = names.collect::<BTreeSet<_>>().into_iter().collect();
    if names.len() > MOST {
        names.splice(MOST.., ["..."]);
    }
    names.join(", ")
}
