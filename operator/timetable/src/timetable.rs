use std::ops::{Range, RangeInclusive};

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use crate::{Meeting, Repeat, Seating, Window, Zone};

/// The most windows that one schedule may have.
pub const MAX_WINDOWS: usize = 20_000;

/// Picks calendar events by their text, and says what they need.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EventRule {
    pub text: String,
    pub seating: Seating,
    /// Whether its events make no class.
    pub ignore: bool,
    /// Whether they are due dates. Its seats are then 0 unless it states any.
    pub deadline: bool,
}

/// When homework is due.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Deadline {
    pub due: Timestamp,
    pub seats: Option<u32>,
}

/// When a course meets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timetable {
    pub zone: Zone,
    pub term: Option<RangeInclusive<Date>>,
    pub skip: Vec<RangeInclusive<Date>>,
    pub meetings: Vec<Meeting>,
    /// Those that are listed.
    pub deadlines: Vec<Deadline>,
    /// What calendar events need when there are no `rules`.
    pub seating: Seating,
    pub rules: Vec<EventRule>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimetableError {
    #[error(
        "two classes overlap at {at} with different profiles, {first} and {second}; give them \
         the same `profile` in spec.meetings or spec.calendar.events, or move one (`except` \
         leaves out one day of a weekly meeting)"
    )]
    ProfilesOverlap {
        at: String,
        first: String,
        second: String,
    },
    #[error(
        "the schedule has more than {MAX_WINDOWS} windows; shorten spec.term, list fewer \
         spec.meetings, or pick fewer events with spec.calendar.events"
    )]
    TooManyWindows,
}

impl Timetable {
    /// The listed meetings and the windows picked from the calendar that overlap `range`,
    /// unclipped and by start.
    pub fn windows(
        &self,
        from_calendar: &[Window],
        range: Range<Timestamp>,
    ) -> Result<Vec<Window>, TimetableError> {
        let listed = self.meetings.iter().flat_map(|meeting| {
            self.days_of(meeting, &range)
                .filter_map(|date| meeting.window_on(date, &self.zone))
                .filter(|window| window.overlaps(&range))
        });
        let picked = from_calendar
            .iter()
            .filter(|it| it.start < it.end && it.overlaps(&range));
        let mut windows: Vec<_> = listed
            .chain(picked.cloned())
            .take(MAX_WINDOWS + 1)
            .collect();
        if windows.len() > MAX_WINDOWS {
            return Err(TimetableError::TooManyWindows);
        }
        windows.sort_by_key(|window| (window.start, window.end));
        self.check_profiles(&windows)?;
        Ok(windows)
    }

    /// The listed deadlines and those picked from the calendar that are due in `range`, by time. One that is
    /// in both counts once, with the seats that are listed.
    pub fn deadlines(&self, from_calendar: &[Window], range: &Range<Timestamp>) -> Vec<Deadline> {
        let picked = from_calendar
            .iter()
            .filter(|it| it.start == it.end)
            .map(|it| Deadline {
                due: it.end,
                seats: Some(it.seating.seats).filter(|it| *it > 0),
            });
        let all = self.deadlines.iter().copied().chain(picked);
        let mut all: Vec<_> = all.filter(|it| range.contains(&it.due)).collect();
        all.sort_by_key(|it| (it.due, it.seats.is_none()));
        all.dedup_by_key(|it| it.due);
        all
    }

    /// Whether `date` is in the term and not skipped.
    pub(crate) fn teaches_on(&self, date: Date) -> bool {
        self.term.as_ref().is_none_or(|term| term.contains(&date))
            && !self.skip.iter().any(|days| days.contains(&date))
    }

    /// The days on which `meeting` starts, for every class that could overlap `range`.
    fn days_of<'a>(
        &'a self,
        meeting: &'a Meeting,
        range: &Range<Timestamp>,
    ) -> Box<dyn Iterator<Item = Date> + 'a> {
        let (days, except) = match &meeting.repeat {
            Repeat::Once(date) => return Box::new(std::iter::once(*date)),
            Repeat::Weekly { days, except } => (days, except),
        };
        // A class from the day before may still be running, and a clock change may stretch it.
        let mut first = self.zone.date_of(range.start).saturating_sub(2.days());
        let mut last = self.zone.date_of(range.end);
        if let Some(term) = &self.term {
            first = first.max(*term.start());
            last = last.min(*term.end());
        }
        Box::new(
            std::iter::successors(Some(first), |date| date.tomorrow().ok())
                .take_while(move |date| *date <= last)
                .filter(|date| days.contains(&date.weekday()) && !except.contains(date))
                .filter(|date| self.teaches_on(*date)),
        )
    }

    /// A course's pods need not say which section they attend, so at any moment it has one profile.
    fn check_profiles(&self, by_start: &[Window]) -> Result<(), TimetableError> {
        let name = |window: &Window| match &window.seating.profile {
            Some(profile) => format!("{profile:?}"),
            None => "the pool's default".to_owned(),
        };
        let mut ends_last: Option<&Window> = None;
        for window in by_start {
            if let Some(running) = ends_last.filter(|earlier| earlier.end > window.start)
                && running.seating.profile != window.seating.profile
            {
                let at = self.zone.time_zone().to_datetime(window.start);
                return Err(TimetableError::ProfilesOverlap {
                    at: at.strftime("%a %Y-%m-%d %H:%M").to_string(),
                    first: name(running),
                    second: name(window),
                });
            }
            if ends_last.is_none_or(|earlier| earlier.end < window.end) {
                ends_last = Some(window);
            }
        }
        Ok(())
    }
}
