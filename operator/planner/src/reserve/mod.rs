//! Gives each class its seats, in order of right, and seats the students who have come for them.

mod classes;
mod divide;
mod offer;
mod refusal;
mod shortage;

pub(crate) use classes::booked_seat;
pub(crate) use offer::{Offer, Refusal, contract_of, spare_stay, want_of};
pub(crate) use refusal::{Refusals, is_alike};
pub(crate) use shortage::seat_classes;
