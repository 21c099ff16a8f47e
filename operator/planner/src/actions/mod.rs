//! The writes that make the cluster what the reservations need it to be.

mod garbage;
mod keeping;
mod no_shows;
mod payers;
mod placeholders;
mod preempt;
mod reclaim;
mod records;
mod rollover;
mod services;
mod upgrades;
mod warmers;

pub(crate) use garbage::collect_garbage;
pub(crate) use keeping::{Keeping, keep};
pub(crate) use payers::payer_of;
pub(crate) use placeholders::hold;
pub(crate) use preempt::preempt;
pub(crate) use reclaim::reclaim;
pub(crate) use records::write_records;
pub(crate) use services::scale;
pub(crate) use warmers::warm;
