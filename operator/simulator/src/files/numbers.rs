//! Numbers as spreadsheets write them. Each error is the way to mend the value.

use jiff::{SignedDuration, Span, SpanRelativeTo};

use crate::{HOUR, Seconds};

/// A century.
const MOST_SECONDS: Seconds = 100 * 366 * 24 * HOUR;

/// A length with units, such as `1h30m`, `1d` or `01:30:00`, in a job file or a flag.
pub fn read_length(text: &str) -> Option<SignedDuration> {
    let span: Span = text.parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// A number of seconds or a length with units, rounded up to a whole second.
pub(super) fn seconds(text: &str, has_decimal_point: bool) -> Result<Seconds, &'static str> {
    let length = match number(text, has_decimal_point)? {
        Some(seconds) => SignedDuration::try_from_secs_f64(seconds).ok(),
        None => read_length(text),
    };
    let length = length.filter(|it| !it.is_negative() && it.as_secs() <= MOST_SECONDS);
    (length.map(|it| it.as_secs() + Seconds::from(it.subsec_millis() > 0)))
        .ok_or("write a number of seconds, 0 or more, such as 1800, or a length such as 30m or 1d")
}

pub(super) fn count(text: &str, has_decimal_point: bool) -> Result<u32, &'static str> {
    let whole = number(text, has_decimal_point)?.and_then(|it| it.to_string().parse().ok());
    whole.ok_or("write a whole number, 1 or more; a seat of a shared profile counts as 1")
}

/// `has_decimal_point` holds in a file whose cells are parted by commas. In any other, `1.500` and
/// `1,500` could each be either of two numbers.
fn number(text: &str, has_decimal_point: bool) -> Result<Option<f64>, &'static str> {
    let is_space = |c: char| c.is_whitespace() || matches!(c, '\'' | '’');
    let (whole, fraction) = match text.rfind(['.', ',']) {
        None => (text, ""),
        Some(at) => {
            let (before, mark, after) = (&text[..at], &text[at..=at], &text[at + 1..]);
            let may_group = is_grouped(text, |c| mark.starts_with(c));
            match (may_group, before.contains(mark), has_decimal_point) {
                (true, true, _) => (text, ""),
                (true, false, true) if mark == "," => (text, ""),
                (true, false, false) => {
                    return Err(
                        "that mark could be for decimals or for thousands, so write the number without it",
                    );
                }
                _ => (before, after),
            }
        }
    };
    let is_mark = |c: char| is_space(c) || matches!(c, '.' | ',');
    if whole.contains(is_mark) && !is_grouped(whole, is_mark) {
        return Ok(None);
    }
    let whole = whole.replace(is_mark, "");
    let plain = if fraction.is_empty() {
        whole
    } else {
        format!("{whole}.{fraction}")
    };
    Ok(plain.parse().ok())
}

/// Whether `text` is digits in thousands, such as `12,345,678`.
fn is_grouped(text: &str, is_mark: impl Fn(char) -> bool) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = text.split(is_mark);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && is_digits(first)
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && is_digits(group))
}
