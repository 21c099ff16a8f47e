//! What is said of an event that is read, but perhaps not as its author meant.

use std::fmt;

use jiff::civil::{Date, DateTime, Time};

/// Times are on the event's own clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Oddity {
    UntilBeforeStart { until: DateTime, start: DateTime },
    ExdateAtAnotherHour { exdate: DateTime, class: Time },
    ExdateAmongSeveral { exdate: DateTime, classes: usize },
    ExdateOnNoDay { exdate: DateTime },
    ExdateOnEitherDay { local: Date, written: Date },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub line: usize,
    pub title: Option<String>,
    pub oddity: Oddity,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |time: DateTime| time.strftime("%Y-%m-%d at %H:%M");
        match &self.title {
            Some(title) => write!(f, "event {title:?} on line {} has ", self.line)?,
            None => write!(f, "the event on line {} has ", self.line)?,
        }
        match self.oddity {
            Oddity::UntilBeforeStart { until, start } => write!(
                f,
                "an UNTIL on {}, before its start on {}, so that rule gives no class; if it should, correct the date on which the series ends",
                at(until),
                at(start)
            ),
            Oddity::ExdateAtAnotherHour { exdate, class } => write!(
                f,
                "an EXDATE on {}, when no class starts, so that day's only class, at {}, is left out",
                at(exdate),
                class.strftime("%H:%M")
            ),
            Oddity::ExdateAmongSeveral { exdate, classes } => write!(
                f,
                "an EXDATE on {}, when no class starts, and it removes none, as that day has {classes} classes; give it the start of the one that is meant",
                at(exdate)
            ),
            Oddity::ExdateOnEitherDay { local, written } => write!(
                f,
                "an EXDATE at midnight, which could mean the class on {written} or the one on {local}, so both stay; give it the start of the one that is meant"
            ),
            Oddity::ExdateOnNoDay { exdate } => write!(
                f,
                "an EXDATE that in the event's time zone is on {}, and it removes nothing, as that day has no class; give it the start of the one that is meant",
                at(exdate)
            ),
        }
    }
}
