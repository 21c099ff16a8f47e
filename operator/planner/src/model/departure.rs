//! A student who has left a running class, as when restarting a server.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use jiff::{SignedDuration, Timestamp};

use super::{Name, ObjectName};

/// A digest of a course and one of its users, so that a node's record names nobody.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Member(pub u64);

impl Member {
    pub fn of(course: &ObjectName, user: &str) -> Self {
        Self(FixedState::default().hash_one((course, user)))
    }
}

/// A named user's notebook that was seated for a class has ended, or is being deleted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Departure {
    /// The pod's.
    pub uid: Name,
    pub course: ObjectName,
    pub section: Option<Name>,
    /// The start of its class.
    pub class: Timestamp,
    pub member: Member,
    pub gpus: u32,
    /// In whole seconds, as it is recorded.
    pub at: Timestamp,
}

impl Departure {
    /// Long enough to restart a server.
    pub const SEAT_KEPT_FOR: SignedDuration = SignedDuration::from_mins(5);

    pub fn kept_until(&self) -> Timestamp {
        self.at + Self::SEAT_KEPT_FOR
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A node's record outlives the process that wrote it.
    #[test]
    fn a_member_is_a_digest_of_text_and_not_of_addresses() {
        let member = Member::of(&ObjectName::new("cs", "vision"), "ada");
        let of_text = FixedState::default().hash_one(("cs", "vision", "ada"));
        assert_eq!(member, Member(of_text));
    }
}
