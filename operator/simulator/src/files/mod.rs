//! Reads files of jobs and of notebook sessions, as a spreadsheet saves them.

mod jobs;
mod numbers;
mod sessions;
mod sheet;

pub use self::{jobs::read_jobs, numbers::read_length, sessions::read_sessions, sheet::BadRow};
