//! Whether the pool has room for all that a course has to come.

use jiff::Timestamp;
use schoolbell_crds::conditions::{self, Conditions, FITS};
use schoolbell_planner::Plan;

use crate::{
    events::Note,
    observe::{Seen, SeenCourse},
};

/// About the first class or deadline that does not fit.
pub(super) fn misfit(
    course: &SeenCourse,
    plan: &Plan,
    seen: &Seen,
    now: Timestamp,
) -> Option<Note> {
    let (_, zone) = course.verdict.as_ref().ok()?;
    let mut all = seen.term_of(course)?.misfits_of(&course.name, plan, now);
    let first = all.next()?;
    let more = match all.count() {
        0 => String::new(),
        1 => " One more after it does not fit.".into(),
        count => format!(" {count} more after it do not fit."),
    };
    Some(Note::warning(
        first.code(),
        first.sentence(&course.name, zone) + &more,
    ))
}

/// Returns what the condition says, if that is a problem.
pub(super) fn set(
    conditions: &mut Conditions<'_>,
    course: &SeenCourse,
    (plan, seen): (&Plan, &Seen),
    now: Timestamp,
) -> Option<String> {
    if seen.served(&course.name)?.suspended {
        return None;
    }
    let (fits, reason, message) = match misfit(course, plan, seen, now) {
        Some(note) => (false, note.reason, note.message),
        None if seen.term_of(course).is_some() => {
            let message =
                "By the forecast, the pool has room for every class and deadline to come.";
            (true, FITS, message.into())
        }
        // Until a new process has its forecast, a course keeps what it was told.
        None => {
            let told = conditions::find(&course.object.status.as_ref()?.conditions, FITS)?;
            (told.status == "True", &*told.reason, told.message.clone())
        }
    };
    conditions.set(FITS, fits, reason, &message);
    (!fits).then_some(message)
}
