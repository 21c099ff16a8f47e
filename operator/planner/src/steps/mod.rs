//! The steps of a planning pass. [`crate::plan`] gives their order.

mod allowance;
mod bridge;
mod cut;
mod defer;
mod divide;
mod entry;
mod expect;
mod hold;
mod ladder;
mod line;
mod offer;
mod place;
mod preempt;
mod reclaim;
mod refusal;
mod relay;
mod report;
mod search;
mod seat;
mod sweep;
mod warm;

pub(crate) use allowance::tell_allowances;
pub(crate) use cut::cut;
pub(crate) use hold::{Keep, hold};
pub(crate) use ladder::seat_classes;
pub(crate) use line::serve_line;
pub(crate) use preempt::{preempt, stop_unpaid};
pub(crate) use reclaim::reclaim;
pub(crate) use report::{report, report_standings};
pub(crate) use seat::booked_seat;
pub(crate) use sweep::sweep;
pub(crate) use warm::warm;
