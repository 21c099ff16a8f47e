//! A calendar's file, to unfolded content lines.

use std::borrow::Cow;
use std::io::Read;
use std::sync::LazyLock;

use flate2::bufread::MultiGzDecoder;
use regex::bytes::{Captures, Regex};

use super::error::CalendarError;
use super::limits::MAX_CALENDAR_BYTES;

/// A fold, and the rest of the UTF-8 character that it splits.
static SPLIT_CHARACTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(\r?\n[ \t])([\x80-\xBF]+)").expect("the pattern is valid"));
static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\n(?:DESCRIPTION|X-ALT-DESC)[:;][^\r\n]*(?:\r?\n[ \t][^\r\n]*)*")
        .expect("the pattern is valid")
});

/// One content line, with the number of the file's line on which it begins.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub text: Cow<'a, str>,
}

/// The file within its size limit. Servers mislabel gzip, and a saved file has no label.
pub(super) fn unpacked(bytes: &[u8]) -> Result<Cow<'_, [u8]>, CalendarError> {
    let mut plain = Cow::Borrowed(bytes);
    let gzip = MultiGzDecoder::new(bytes);
    if gzip.header().is_some() && bytes.len() <= MAX_CALENDAR_BYTES {
        plain = Cow::Owned(Vec::new());
        gzip.take(MAX_CALENDAR_BYTES as u64 + 1)
            .read_to_end(plain.to_mut())
            .map_err(|_| CalendarError::CutShort)?;
    }
    if plain.len() > MAX_CALENDAR_BYTES {
        return Err(CalendarError::TooLarge);
    }
    Ok(plain)
}

/// Exporters fold lines and cut descriptions by the byte, even inside a character. This moves such
/// a fold past the character, and leaves only the ASCII of descriptions, which are never read.
pub(super) fn mend_characters(bytes: &mut Cow<'_, [u8]>) {
    let ascii = |found: &Captures<'_>| -> Vec<u8> {
        found[0].iter().copied().filter(u8::is_ascii).collect()
    };
    if let Cow::Owned(mended) = DESCRIPTION.replace_all(bytes, ascii) {
        *bytes = mended.into();
    }
    if let Cow::Owned(mended) = SPLIT_CHARACTER.replace_all(bytes, b"$2$1") {
        *bytes = mended.into();
    }
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut physical = physical_lines(text).peekable();
    // A calendar pasted into another file may be indented as a whole.
    let margin = physical.peek().map_or("", |(_, first)| {
        &first[..first.len() - first.trim_ascii_start().len()]
    });
    let mut physical = physical
        .map(move |(number, line)| (number, line.strip_prefix(margin).unwrap_or(line)))
        .peekable();
    std::iter::from_fn(move || {
        let (number, first) = physical.next()?;
        let mut text = Cow::Borrowed(first);
        while let Some((_, fold)) = physical.next_if(|(_, it)| it.starts_with([' ', '\t'])) {
            text.to_mut().push_str(&fold[1..]);
        }
        Some(Line { number, text })
    })
}

/// The lines that are not empty, whether they end in LF, CRLF or CR.
fn physical_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    (1..)
        .zip(text.split(ending))
        .flat_map(|(number, line)| line.split('\r').map(move |it| (number, it)))
        .filter(|(_, line)| !line.is_empty())
}

/// A short, single-line form of a calendar's text that is safe to show.
pub(super) fn excerpt(text: &str, most_chars: usize) -> String {
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    text.trim()
        .chars()
        .take(most_chars)
        .map(printable)
        .collect()
}

/// Text in the form in which it is compared: one case, and any run of blanks as one.
pub fn searchable(text: &str) -> String {
    let mut words = text.split_whitespace();
    let first = words.next().unwrap_or_default().to_owned();
    words
        .fold(first, |all, word| all + " " + word)
        .to_lowercase()
}
