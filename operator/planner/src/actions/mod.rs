//! The writes that make the cluster what the reservations need it to be.

mod allowance;
mod bridge;
mod garbage;
mod placeholders;
mod preempt;
mod reclaim;
mod records;
mod rollover;
mod upgrades;
mod warmers;

pub(crate) use allowance::tell_allowances;
pub(crate) use garbage::collect_garbage;
pub(crate) use placeholders::{Keep, hold};
pub(crate) use preempt::preempt;
pub(crate) use reclaim::reclaim;
pub(crate) use records::write_records;
pub(crate) use warmers::warm;
