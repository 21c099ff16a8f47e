//! A course's deadlines as the planner has them.

use jiff::Timestamp;
use schoolbell_planner as planner;
use schoolbell_timetable as timetable;

use crate::CourseSchedule;

const DEADLINES_LEARNT_FROM: usize = 3;

impl CourseSchedule {
    /// The most students at one time before its last few deadlines, if any came.
    pub fn busiest_deadline(&self, now: Timestamp) -> Option<u32> {
        let history = self.status.iter().flat_map(|it| &it.history);
        let past = history.filter(|it| it.deadline && it.end.0 <= now && it.came > 0);
        past.take(DEADLINES_LEARNT_FROM).map(|it| it.at_once).max()
    }

    pub fn add_deadlines(
        &self,
        course: &mut planner::Course,
        deadlines: &[timetable::Deadline],
        now: Timestamp,
    ) {
        let all = self.spec.seats.unsigned_abs();
        let learnt = self.busiest_deadline(now).map(|it| it + it.div_ceil(4));
        course.homework.usual_seats = learnt.map_or(all.div_ceil(10), |it| it.min(all));
        let held = deadlines.iter().filter(|_| !course.suspended);
        course.homework.deadlines = held
            .map(|it| planner::Deadline {
                due: it.due,
                seats: it.seats,
            })
            .collect();
    }
}
