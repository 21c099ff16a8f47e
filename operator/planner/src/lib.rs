//! Decides nodes, GPU cuts, images and seats from one snapshot of the cluster.
//!
//! [`plan`] takes each pool through these stages, and each reads only those before it:
//!
//! ```text
//! inventory -> quota -> demand -> fair_share -> timeline -> reserve -> capacity -> queue -> actions -> status
//! ```
//!
//! The planner keeps nothing between calls. What it must remember (whom a node is booked or held
//! for, who pays for it, and since when it has been idle) goes into a [`NodeRecord`] and comes back in the snapshot.

mod actions;
mod capacity;
mod check;
mod clock;
mod decided;
mod demand;
mod fair_share;
pub mod forecast;
mod inventory;
mod learning;
pub mod ledger;
mod model;
mod observing;
mod pass;
mod queue;
mod quota;
mod reserve;
pub mod reversals;
mod setbacks;
mod status;
mod timeline;

pub use check::{Rule, Violation, check};
pub use inventory::{Oversubscription, oversubscription};
pub use learning::Learner;
pub use model::*;
pub use observing::{terms_as_found, withhold};
pub use pass::plan;
pub use quota::{Bill, bills};
