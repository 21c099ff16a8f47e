//! What a course asks for its students' work outside class.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::Name;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Homework {
    /// The most empty seats to keep warm while its students are coming.
    pub standby: u32,
    /// By time. A snapshot needs only those that are not past and are within the pool's horizon.
    pub deadlines: Vec<Deadline>,
    /// The seats of a deadline that states none.
    pub usual_seats: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deadline {
    pub due: Timestamp,
    /// How many students are expected at one time.
    pub seats: Option<u32>,
}

impl Deadline {
    pub const RUSH: SignedDuration = SignedDuration::from_hours(6);

    /// The hours in which its students are expected.
    pub fn rush(&self) -> Range<Timestamp> {
        self.due - Self::RUSH..self.due
    }
}

impl Homework {
    /// How far back arrivals count towards standby.
    pub const RECENT: SignedDuration = SignedDuration::from_hours(1);

    pub fn seats_of(&self, deadline: &Deadline) -> u32 {
        deadline.seats.unwrap_or(self.usual_seats)
    }

    /// Each rush with its seats. The same students hand in work that is due together, so those that overlap are one.
    pub fn rushes(&self) -> Vec<(Range<Timestamp>, u32)> {
        let mut all: Vec<_> = (self
            .deadlines
            .iter()
            .map(|it| (it.rush(), self.seats_of(it))))
        .collect();
        all.dedup_by(|next, kept| {
            let overlaps = next.0.start < kept.0.end;
            if overlaps {
                (kept.0.end, kept.1) = (next.0.end, kept.1.max(next.1));
            }
            overlaps
        });
        all
    }
}

/// Empty seats on a node that are kept warm for a course's homework.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standby {
    pub budget: Name,
    pub seats: u32,
}

/// Why a course has the standby seats that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StandbyReport {
    /// Within [`Homework::RECENT`], with those of the courses that share its seats.
    pub arrivals: u32,
    pub node_takes: SignedDuration,
    /// By all those courses.
    pub wanted: u32,
    pub kept: u32,
}
