//! From API objects to the types that the planner and the timetable work on.

mod budget;
mod charge;
mod course;
mod grant;
mod homework;
mod labels;
mod learnt;
mod node;
mod pool;
mod service;

use jiff::civil::Date;

pub use budget::{BudgetTree, MAX_DEPTH};
pub use charge::{Charge, Membership};
pub use course::{Surroundings, to_window};
pub use learnt::{learnt_as_status, samples_as_status};
pub use pool::{overlap, price_as_number};
pub use service::Server;

use crate::scalars::{Day, Memory};

const MILLION: f64 = 1e6;

/// Why an object cannot be used. The message names the field and the way out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    /// The reason of the object's conditions.
    pub reason: &'static str,
    /// The field to blame, such as `spec.meetings[2].profile`.
    pub field: String,
    pub message: String,
}

impl Invalid {
    pub fn new(
        reason: &'static str,
        field: impl Into<String>,
        problem: impl std::fmt::Display,
    ) -> Self {
        let field = field.into();
        Self {
            reason,
            message: format!("{field}: {problem}"),
            field,
        }
    }

    /// The message, to follow a sentence about the object.
    pub fn as_sentence(&self) -> String {
        match self.message.strip_prefix("the ") {
            Some(rest) => format!("The {rest}"),
            None if self.message.starts_with(&self.field) => format!("Its {self}"),
            None => self.message.clone(),
        }
    }

    #[must_use]
    pub fn followed_by(mut self, sentence: &str) -> Self {
        let stop = if self.message.ends_with(['.', '?']) {
            ""
        } else {
            "."
        };
        self.message = format!("{}{stop} {sentence}", self.message);
        self
    }
}

/// For values that the schema lets through and that still make no sense, such as 29 February 2027.
fn read<T>(value: Option<T>, field: impl Into<String>, example: &str) -> Result<T, Invalid> {
    value.ok_or_else(|| Invalid::new("InvalidValue", field, format!("must be {example}.")))
}

fn day(day: &Day, field: impl Into<String>) -> Result<Date, Invalid> {
    read(
        day.read(),
        field,
        &format!("a date of the calendar, which {} is not", day.0),
    )
}

/// Hours or money as the program counts them.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the schema bounds each number"
)]
fn millionths(number: f64) -> u64 {
    (number * MILLION).round() as u64
}

/// Hours or money as they are written in YAML.
#[expect(
    clippy::cast_precision_loss,
    reason = "exact up to nine thousand million"
)]
pub fn as_number(millionths: u64) -> f64 {
    millionths as f64 / MILLION
}

/// A number with no unit is bytes, so an amount under `least` is one that lacks its unit.
fn read_memory(memory: &Memory, least: u64, field: &str, example: &str) -> Result<u64, Invalid> {
    let bytes = read(
        memory.bytes(),
        field,
        &format!("an amount such as {example}"),
    )?;
    if bytes < least {
        let problem = if bytes < 1 << 20 {
            format!("this is only {bytes} bytes. Give it a unit, as in {example}.")
        } else {
            format!("this is too little. Give at least {}Mi.", least >> 20)
        };
        return Err(Invalid::new("InvalidValue", field, problem));
    }
    Ok(bytes)
}

/// Ends a message about a name that does not exist.
pub fn suggest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    let distances = known.into_iter().map(|name| {
        (
            strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()),
            name,
        )
    });
    match distances
        .min()
        .filter(|(distance, _)| *distance <= 2.min(typed.len() / 2))
    {
        Some((_, name)) => format!("Did you mean \"{name}\"? {otherwise}"),
        None => otherwise.to_owned(),
    }
}
