//! What a check has to say.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::cluster::ReadError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Something does not work, or will not at the next class.
    Problem,
    /// It may be as intended.
    Warning,
    /// It cannot be told from here.
    Unknown,
    Ok,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Problem => "problem",
            Self::Warning => "warning",
            Self::Unknown => "unknown",
            Self::Ok => "ok",
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    pub fn new(verdict: Verdict, message: impl Display, fix: impl Display) -> Self {
        Self {
            verdict,
            message: message.to_string(),
            fix: Some(fix.to_string()),
        }
    }

    pub fn problem(message: impl Display, fix: impl Display) -> Self {
        Self::new(Verdict::Problem, message, fix)
    }

    pub fn without_fix(verdict: Verdict, message: impl Display) -> Self {
        Self {
            verdict,
            message: message.to_string(),
            fix: None,
        }
    }
}

/// The first of some names, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [one] => one.clone(),
        [first, rest @ ..] => format!("{first} and {} more", rest.len()),
    }
}

/// None if all is well.
pub type Findings = Result<Vec<Finding>, ReadError>;
