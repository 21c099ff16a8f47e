//! Says where each class sits. What is on record stays, and only what is missing is looked for.

mod placing;
mod search;
mod seating;

pub(crate) use placing::reserve;
pub(crate) use seating::{Choice, Seating, Student};
