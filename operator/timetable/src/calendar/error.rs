use std::fmt;

use super::limits::{MAX_CALENDAR_BYTES, MAX_DEPTH, MAX_EVENTS};
use crate::MAX_WINDOWS;

/// Why a whole calendar is refused. No message quotes the file, which may be any server's reply.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CalendarError {
    #[error("the calendar is blank; export it again, or check the link")]
    Blank,
    #[error(
        "this is a web page, not a calendar; use the link to the feed itself, which opens \
         without a login"
    )]
    WebPage,
    #[error(
        "this is not a calendar, as no line reads BEGIN:VCALENDAR; use an iCalendar (.ics) file or link"
    )]
    NotACalendar,
    #[error(
        "this is not text, or is UTF-16 with no byte-order mark; use an iCalendar (.ics) file in UTF-8"
    )]
    NotText,
    #[error("the calendar is cut short, as it has no END:VCALENDAR; export or fetch it again")]
    CutShort,
    #[error("the calendar is larger than the limit of {} MiB; export one course or one term", MAX_CALENDAR_BYTES >> 20)]
    TooLarge,
    #[error("the calendar has more than {MAX_EVENTS} events; export one course or one term")]
    TooManyEvents,
    #[error(
        "line {line} of the calendar nests components more than {MAX_DEPTH} deep; give each BEGIN its END"
    )]
    TooDeep { line: usize },
    #[error(
        "the calendar gives more than {MAX_WINDOWS} windows, passing the limit at the event on \
         line {line}; end its repetition, pick fewer events, or ask for a shorter time"
    )]
    TooManyWindows { line: usize },
    #[error(
        "the calendar's rules repeat too often to be followed, passing the limit at line {line}; \
         correct its RRULE or RDATE, or pick fewer events"
    )]
    TooMuchRepetition { line: usize },
}

/// Why one event is skipped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EventFault {
    #[error("it has no END:VEVENT")]
    NotEnded,
    #[error("it has no DTSTART")]
    NoStart,
    #[error("it ends before it starts")]
    EndsBeforeStart,
    #[error("its {0} line is not of the form NAME:VALUE")]
    Unreadable(&'static str),
    #[error("its {property} is {value:?}, where a value such as {example} belongs")]
    BadValue {
        property: &'static str,
        value: String,
        example: &'static str,
    },
    #[error(
        "its time zone {0:?} is no IANA or Windows name, and the file has no usable VTIMEZONE for it"
    )]
    UnknownZone(String),
    #[error("its recurrence rule cannot be followed: {0}")]
    BadRule(String),
    #[error("its times are outside the years that its time zone covers")]
    OutOfRange,
}

/// An event that was left out, and where to find it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skipped {
    pub line: usize,
    pub title: Option<String>,
    pub fault: EventFault,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.title {
            Some(title) => write!(f, "event {title:?}")?,
            None => write!(f, "the event")?,
        }
        write!(f, " on line {} is skipped: {}", self.line, self.fault)
    }
}

/// What stops the reading of one event: a fault of its own, or a limit of the whole calendar.
#[derive(Debug)]
pub(super) enum Stop {
    Skip(EventFault),
    TooManyWindows,
    TooMuchRepetition,
}

impl From<EventFault> for Stop {
    fn from(fault: EventFault) -> Self {
        Self::Skip(fault)
    }
}

impl Stop {
    /// The fault to report for the event on `line`, unless the whole calendar is refused.
    pub fn at(self, line: usize) -> Result<EventFault, CalendarError> {
        match self {
            Self::Skip(fault) => Ok(fault),
            Self::TooManyWindows => Err(CalendarError::TooManyWindows { line }),
            Self::TooMuchRepetition => Err(CalendarError::TooMuchRepetition { line }),
        }
    }
}
