//! How much of a calendar is read before it is refused.

/// The size of the largest calendar that is read.
pub const MAX_CALENDAR_BYTES: usize = 10 << 20;
pub(super) const MAX_EVENTS: usize = 100_000;
pub(super) const MAX_DEPTH: usize = 16;
