//! A calendar as the loop reads it.

use std::sync::Arc;

use schoolbell_crds::CourseSchedule;
use schoolbell_crds::calendar::CalendarStatus;
use schoolbell_timetable::{Timetable, Window};

use super::last_good::LastGood;

/// What is known of one course's calendar.
#[derive(Debug, Clone, Default)]
pub struct View {
    /// False until what was saved before a restart is back. No windows then does not mean no classes.
    pub loaded: bool,
    /// Changes whenever the rest does.
    pub revision: u64,
    pub(super) good: Option<Arc<LastGood>>,
    pub(super) status: Option<CalendarStatus>,
}

impl View {
    /// What [`Timetable::windows`] takes from the calendar.
    pub fn windows(&self, timetable: &Timetable) -> Vec<Window> {
        self.good
            .as_ref()
            .map(|good| good.windows(timetable))
            .unwrap_or_default()
    }

    /// The schedule's `status.calendar`, which after a restart stays as it is until the first read.
    pub fn status(&self, schedule: &CourseSchedule) -> Option<CalendarStatus> {
        schedule.spec.calendar.as_ref()?;
        self.status
            .clone()
            .or_else(|| schedule.status.as_ref()?.calendar.clone())
    }
}
