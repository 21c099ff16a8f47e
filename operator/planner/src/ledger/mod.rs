//! Who used which GPU time, and what it cost.
//!
//! ```text
//! snapshots -> Meter -> Reading -> Ledger::checkpoint -> Head and sealed pages
//!                |                                               |
//!        Snapshot::unwritten  <--------- usage --------->  Snapshot::written
//! ```
//!
//! The [`Meter`] remembers when things ran, and adds nothing up. A [`Reading`] prices the time since
//! the [`Head`]'s `until`, and the next head holds both those charges and the new `until`. So a
//! write that is lost, repeated or cut short by a crash cannot charge a second twice.

mod book;
mod compact;
mod line;
mod meter;
mod nodes;
mod orders;
mod reading;
mod rounding;
mod rules;
mod usage;

pub use book::{Checkpoint, ClassWindow, Head, Ledger, Page, Price, Reading, Sizes};
pub use line::{Account, Class, Kind, Line, Second, Tally, View};
pub use meter::{Meter, Observation, Run};
pub(crate) use nodes::gpus_of;
pub use reading::{INTERVAL, TRAIL};
pub use rounding::round;
pub use rules::{Parents, Rules};
pub use usage::usage;
