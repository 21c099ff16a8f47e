//! Who has which seats, and when. Each node that exists or could is a *machine* with *reservations*.

mod assignment;
mod candidates;
mod displacement;
mod fit;
mod fleet;
mod gang;
mod machine;
mod notebook;
mod occupants;
mod preemption;
mod reservation;

pub(crate) use assignment::{Assignment, Delay, contract_of};
pub(crate) use candidates::Candidates;
pub(crate) use displacement::Toll;
pub(crate) use fit::{TakesBack, Unfit, View, fit, when_empty};
pub(crate) use fleet::{Supply, Timeline};
pub(crate) use gang::{Gang, GangId};
pub(crate) use machine::{Delivery, Machine, MachineId, Readiness};
pub(crate) use notebook::{overstays_from, promised_until, time_to_leave};
pub(crate) use occupants::occupy;
pub(crate) use preemption::{best_opening, late_seats, opening, preempt_for_classes};
pub(crate) use reservation::{Holder, Outlook, Reservation, Want, WantKey, overlap};
