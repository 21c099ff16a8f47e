//! Turns a course's listed meetings and its calendar into windows: the stretches of time in which
//! the course needs seats. Pure: nothing here reads a clock, a file or the network.

mod booking;
mod calendar;
mod meeting;
mod timetable;
mod window;
mod zone;

pub use calendar::{
    Calendar, CalendarError, EventFault, MAX_CALENDAR_BYTES, Note, Occurrence, Oddity, Pick,
    Report, Selection, Skipped, Taken, searchable,
};
pub use meeting::{Meeting, Repeat};
pub use timetable::{Deadline, EventRule, MAX_WINDOWS, Timetable, TimetableError};
pub use window::{NoShow, Seating, Window};
pub use zone::{UnknownZone, Zone};
