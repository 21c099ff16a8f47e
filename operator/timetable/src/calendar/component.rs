//! Groups content lines into components, and checks both ends of the file.
//!
//! icalendar's own component parser recurses, and refuses a whole file for one bad line. So nesting
//! is tracked here, and icalendar parses each property when it is needed.

use icalendar::parser::Property;

use super::error::{CalendarError, EventFault};
use super::limits::{MAX_DEPTH, MAX_EVENTS};
use super::text::{Line, lines};

/// The properties that bear on a window. Others are dropped unread, so they cannot spoil an event.
const USED: [&str; 21] = [
    "CATEGORIES",
    "DTEND",
    "DTSTART",
    "DURATION",
    "EXDATE",
    "EXRULE",
    "LOCATION",
    "RDATE",
    "RECURRENCE-ID",
    "RRULE",
    "SEQUENCE",
    "STATUS",
    "SUMMARY",
    "TZID",
    "TZOFFSETFROM",
    "TZOFFSETTO",
    "UID",
    "URL",
    "X-MICROSOFT-CDO-ALLDAYEVENT",
    "X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT",
    "X-WR-TIMEZONE",
];

/// These bound the memory that parsing one line can take.
const LONGEST_LINE: usize = 1 << 20;
const MAX_SEMICOLONS: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Calendar,
    Event,
    TimeZone,
    Observance,
    Other,
}

#[derive(Debug)]
pub(super) struct Component<'a> {
    pub kind: Kind,
    pub line: usize,
    /// Whether it had an END of its own.
    pub ended: bool,
    pub children: Vec<Component<'a>>,
    properties: Vec<(&'static str, std::borrow::Cow<'a, str>)>,
}

impl Kind {
    fn named(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "VCALENDAR" => Self::Calendar,
            "VEVENT" => Self::Event,
            "VTIMEZONE" => Self::TimeZone,
            "STANDARD" | "DAYLIGHT" => Self::Observance,
            _ => Self::Other,
        }
    }
}

impl Component<'_> {
    /// Every property called `name` that has a value.
    pub fn all(
        &self,
        name: &'static str,
    ) -> impl Iterator<Item = Result<Property<'_>, EventFault>> {
        self.properties
            .iter()
            .filter(move |(known, _)| *known == name)
            .map(move |(_, line)| property(line).ok_or(EventFault::Unreadable(name)))
            .filter(|parsed| !matches!(parsed, Ok(it) if it.val.as_str().trim().is_empty()))
    }

    pub fn first(&self, name: &'static str) -> Result<Option<Property<'_>>, EventFault> {
        self.all(name).next().transpose()
    }

    /// The values of `name`, where an unreadable one is no loss.
    pub fn texts(&self, name: &'static str) -> impl Iterator<Item = String> {
        self.all(name).flatten().map(|property| {
            // icalendar unescapes only names that it knows, and only in upper case.
            let text = property.val.as_str().trim();
            text.replace("\\,", ",").replace("\\;", ";")
        })
    }

    pub fn text(&self, name: &'static str) -> Option<String> {
        self.texts(name).next()
    }

    pub fn says(&self, name: &'static str, value: &str) -> bool {
        self.texts(name).any(|it| it.eq_ignore_ascii_case(value))
    }
}

fn property(line: &str) -> Option<Property<'_>> {
    let bounded = line.len() <= MAX_SEMICOLONS
        || (line.len() <= LONGEST_LINE && line.matches(';').count() <= MAX_SEMICOLONS);
    let property = bounded.then(|| Property::try_from(trim(line)).ok())??;
    // icalendar reads a line that it cannot split as a name with no value.
    (!property.val.as_str().is_empty() || trim(line).ends_with(':')).then_some(property)
}

pub(super) fn parameter<'a>(property: &'a Property<'_>, name: &str) -> Option<&'a str> {
    let mut parameters = property.params.iter();
    let found = parameters.find(|it| it.key.as_str().eq_ignore_ascii_case(name))?;
    found.val.as_ref().map(|value| value.as_str().trim())
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}')
}

/// The file's calendars, with their events and time zones as children. Text around them is dropped.
pub(super) fn calendars(text: &str) -> Result<Vec<Component<'_>>, CalendarError> {
    let mut tree = Tree::default();
    for line in lines(text) {
        tree.read(line)?;
    }
    if !tree.open.is_empty() {
        return Err(CalendarError::CutShort);
    }
    if tree.calendars.is_empty() {
        return Err(match text.trim_start().as_bytes() {
            [] => CalendarError::Blank,
            [b'<', ..] => CalendarError::WebPage,
            _ if text.contains('\0') => CalendarError::NotText,
            _ => CalendarError::NotACalendar,
        });
    }
    Ok(tree.calendars)
}

#[derive(Default)]
struct Tree<'a> {
    open: Vec<Component<'a>>,
    calendars: Vec<Component<'a>>,
    kept: usize,
}

impl<'a> Tree<'a> {
    fn read(&mut self, line: Line<'a>) -> Result<(), CalendarError> {
        let text = trim(&line.text);
        let (name, rest) = text.split_once([':', ';']).unwrap_or((text, ""));
        let name = name.trim_end();
        if name.eq_ignore_ascii_case("BEGIN") {
            self.begin(Kind::named(rest.trim()), line.number)?;
        } else if name.eq_ignore_ascii_case("END") {
            // An error page may follow the calendar's last line with no break.
            let kind = rest.split('<').next().unwrap_or(rest);
            self.end(Kind::named(kind.trim()));
        } else if let Some(used) = USED.iter().find(|used| used.eq_ignore_ascii_case(name))
            && let Some(component) = self.open.last_mut()
        {
            component.properties.push((used, line.text));
        }
        Ok(())
    }

    fn begin(&mut self, kind: Kind, line: usize) -> Result<(), CalendarError> {
        if self.open.is_empty() && kind != Kind::Calendar {
            return Ok(());
        }
        if self.open.len() == MAX_DEPTH {
            return Err(CalendarError::TooDeep { line });
        }
        self.kept += usize::from(kind != Kind::Other);
        if self.kept > MAX_EVENTS {
            return Err(CalendarError::TooManyEvents);
        }
        self.open.push(Component {
            kind,
            line,
            ended: false,
            children: Vec::new(),
            properties: Vec::new(),
        });
        Ok(())
    }

    /// Ends the innermost open component of `kind`, and any left open inside it.
    fn end(&mut self, kind: Kind) {
        let Some(depth) = self.open.iter().rposition(|open| open.kind == kind) else {
            return;
        };
        self.open[depth].ended = true;
        while self.open.len() > depth
            && let Some(component) = self.open.pop()
        {
            let parent = match component.kind {
                Kind::Calendar => {
                    self.calendars.push(component);
                    continue;
                }
                Kind::Event | Kind::TimeZone => Kind::Calendar,
                Kind::Observance => Kind::TimeZone,
                Kind::Other => continue,
            };
            if let Some(parent) = self.open.iter_mut().rfind(|open| open.kind == parent) {
                parent.children.push(component);
            }
        }
    }
}
