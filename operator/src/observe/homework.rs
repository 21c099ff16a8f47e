//! Gives each course its coming deadlines. Their seats are learnt from its status, which changes while its spec does not.

use std::iter::zip;

use jiff::{SignedDuration, Timestamp};

use super::Seen;

/// Deadlines that overlap count as one, so those just past still matter.
const BEHIND: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn add_deadlines(seen: &mut Seen, now: Timestamp) {
    let served = seen.courses.iter().filter(|it| it.verdict.is_ok());
    for (course, it) in zip(&mut seen.snapshot.courses, served) {
        if !it.deadlines.is_empty() {
            let first = it.deadlines.partition_point(|it| it.due <= now - BEHIND);
            it.object.add_deadlines(course, &it.deadlines[first..], now);
        }
    }
}
