//! The time of one planning pass.

use std::cell::Cell;

use jiff::{SignedDuration, Timestamp};

/// Every comparison with the present goes through [`Clock::reached`], which remembers the nearest
/// instant that would change an answer. A deadline that no comparison meets must be passed to it too.
pub(crate) struct Clock {
    pub now: Timestamp,
    alarm: Cell<Option<Timestamp>>,
}

impl Clock {
    pub fn at(now: Timestamp) -> Self {
        Self {
            now,
            alarm: Cell::new(None),
        }
    }

    pub fn reached(&self, instant: Timestamp) -> bool {
        if instant > self.now && self.alarm.get().is_none_or(|alarm| instant < alarm) {
            self.alarm.set(Some(instant));
        }
        instant <= self.now
    }

    /// Sets an alarm for the next whole multiple of `every`, for what drifts and has no deadline. Returns it.
    pub fn tick(&self, every: SignedDuration) -> Timestamp {
        let every = every.as_secs().max(1);
        let next = Timestamp::from_second((self.now.as_second() / every + 1) * every);
        let next = next.unwrap_or(self.now);
        self.reached(next);
        next
    }

    pub fn next_alarm(&self) -> Option<Timestamp> {
        self.alarm.get()
    }
}
