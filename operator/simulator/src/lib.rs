//! Plays a semester of classes and jobs, from event to event.
//!
//! ```text
//! Scenario -> the workload: each student and job -> a Policy -> Log -> Report
//! ```
//!
//! The workload is drawn before any policy runs, and a [`Report`] reads only the [`Log`], so all
//! policies meet the same students and are measured the same way.

mod baseline;
mod error;
mod files;
mod floor;
mod level;
mod log;
mod operator;
mod policy;
pub mod report;
mod scenario;
mod simulate;
mod workload;

pub use error::Error;
pub use files::{BadRow, read_jobs, read_length, read_sessions};
pub use log::{Log, NodeLife, Outcome, Reversal, Run};
pub use policy::Policy;
pub use report::Report;
pub use scenario::{Conditions, Job, Refusal, Scenario, Seconds, Session};
pub use simulate::{simulate, simulate_in_full};
pub use workload::Role;

use scenario::HOUR;
