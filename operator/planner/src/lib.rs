//! Decides nodes, GPU cuts, images and seats from one snapshot of the cluster.
//!
//! Every node, whether it exists, has been asked for or could be, is a *machine* with a timeline of
//! *reservations* on its seats. [`plan`] fills those timelines in order of right, and then reads the
//! actions off them:
//!
//! ```text
//! quota -> demand -> fair_share -> fleet -> reserve -> queue -> actions -> status
//!                                  pods     classes    the rest
//! ```
//!
//! The planner keeps nothing between calls. What it must remember (whom a node is booked or held
//! for, and since when it has been idle) goes into a [`NodeRecord`] and comes back in the snapshot.

mod actions;
mod check;
mod clock;
mod demand;
mod fair_share;
mod fleet;
mod forecast;
pub mod ledger;
mod model;
mod observing;
mod pass;
mod queue;
mod quota;
mod reserve;
pub mod reversals;
mod status;
mod stopwatch;
pub mod sweep;

pub use check::{Rule, Violation, check};
pub use forecast::{ClassForecast, Forecast, forecast};
pub use model::*;
pub use observing::{terms_as_found, withhold};
pub use pass::plan;
pub use quota::{Bill, bills};
pub use stopwatch::Stopwatch;
