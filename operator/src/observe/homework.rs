//! Gives each course its coming deadlines. Their seats are learnt from its status, which changes while its spec does not.

use jiff::{SignedDuration, Timestamp};

use super::Seen;

/// Deadlines that overlap count as one, so those just past still matter.
const BEHIND: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn add_deadlines(seen: &mut Seen, now: Timestamp) {
    for it in seen.courses.iter().filter(|it| !it.deadlines.is_empty()) {
        if let Some(course) = seen
            .snapshot
            .courses
            .iter_mut()
            .find(|course| course.name == it.name)
        {
            let first = it.deadlines.partition_point(|it| it.due <= now - BEHIND);
            it.object.add_deadlines(course, &it.deadlines[first..], now);
        }
    }
}
