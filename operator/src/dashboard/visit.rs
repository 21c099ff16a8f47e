//! One request: what is asked for, and how its viewer reads times and money.

use axum::{
    http::{HeaderMap, Uri, header::COOKIE},
    response::{IntoResponse, Response},
};
use jiff::{Timestamp, civil::Date};
use maud::{Markup, html};
use schoolbell_planner::{ObjectName, Plan};
use schoolbell_timetable::Zone;
use serde::Deserialize;

use super::{
    page::{Refusal, frame},
    settings::Settings,
    words,
};
use crate::{
    observe::{Seen, wall_clock},
    pass::Pass,
};

/// Set by the page's script.
const ZONE_COOKIE: &str = "schoolbell-zone=";

#[derive(Debug, Default, Deserialize)]
pub struct Query {
    pub tz: Option<String>,
    pub week: Option<String>,
    pub pool: Option<String>,
    pub name: Option<String>,
    pub budget: Option<String>,
    pub month: Option<String>,
    pub q: Option<String>,
}

pub struct Visit<'a> {
    pub seen: &'a Seen,
    pub plan: &'a Plan,
    /// The time of the pass.
    pub now: Timestamp,
    pub query: Query,
    pub zone: Zone,
    settings: &'a Settings,
}

impl<'a> Visit<'a> {
    pub fn new(
        pass: &'a Pass,
        settings: &'a Settings,
        uri: &Uri,
        headers: &HeaderMap,
    ) -> Result<Self, Refusal> {
        let query: Query = serde_urlencoded::from_str(uri.query().unwrap_or_default())
            .map_err(|error| Refusal::bad(format!("The address cannot be read: {error}.")))?;
        let asked = query.tz.as_deref().map(Zone::named).transpose();
        let asked = asked.map_err(|error| Refusal::bad(error.to_string()))?;
        let browsers = || {
            let lines = headers
                .get_all(COOKIE)
                .iter()
                .filter_map(|it| it.to_str().ok());
            let mut cookies = lines.flat_map(|line| line.split(';'));
            Zone::named(cookies.find_map(|it| it.trim().strip_prefix(ZONE_COOKIE))?).ok()
        };
        let campus =
            || (pass.seen.courses.iter()).find_map(|it| Some(it.verdict.as_ref().ok()?.1.clone()));
        Ok(Self {
            seen: &pass.seen,
            plan: &pass.plan,
            now: pass.at,
            zone: asked
                .or_else(browsers)
                .or_else(campus)
                .unwrap_or_else(Zone::utc),
            query,
            settings,
        })
    }

    pub fn shows_names(&self) -> bool {
        self.settings.show_names
    }

    pub fn page(&self, tab: &str, title: &str, content: &Markup) -> Response {
        let content = html! {
            (content)
            p.note.as-of { "As of " (self.local(self.now, "%H:%M:%S")) ". Times are in " (self.zone.name()) "."
                @if !self.shows_names() { " Users and their pods are not named, as the chart's dashboard.showNames is off." }
            }
        };
        frame(title, tab, |page| self.link(page, &[]), &content).into_response()
    }

    /// A zone that was asked for by name goes along. Empty values are left out.
    pub fn link(&self, page: &str, query: &[(&str, &str)]) -> String {
        let zone = self.query.tz.as_deref().map(|zone| ("tz", zone));
        let pairs: Vec<_> = (query.iter().copied().chain(zone))
            .filter(|it| !it.1.is_empty())
            .collect();
        let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
        format!("./{page}{}{query}", if query.is_empty() { "" } else { "?" })
    }

    pub fn course_address(&self, course: &ObjectName) -> String {
        self.link("course", &[("name", &course.to_string())])
    }

    /// With its namespace only where another course has the same name.
    pub fn course_name(&self, course: &ObjectName) -> String {
        let mut others = self.seen.courses.iter().filter(|it| it.name != *course);
        if others.any(|it| it.name.name == course.name) {
            course.to_string()
        } else {
            course.name.to_string()
        }
    }

    pub fn course_link(&self, course: &ObjectName) -> Markup {
        let own = course.without_service().unwrap_or_else(|| course.clone());
        let service = course.name.split_once(':').map(|(_, it)| it);
        html! {
            @if self.seen.course(&own).is_some() {
                a href=(self.course_address(&own)) { (self.course_name(&own)) }
            } @else { (own) " " small { "deleted" } }
            @if let Some(service) = service { " " small { (service) } }
        }
    }

    /// A sentence about a course, under one link to it: many begin with its name already.
    pub fn about(&self, course: &ObjectName, when: &str, sentence: &str) -> Markup {
        let (link, sentence) = (self.course_link(course), self.of_course(course, sentence));
        let rest = sentence.strip_prefix(&format!("{} on ", course.name));
        html! { (link) @if let Some(rest) = rest { " on " (rest) } @else { (when) ": " (sentence) } }
    }

    pub fn today(&self) -> Date {
        self.zone.date_of(self.now)
    }

    pub fn local(&self, time: Timestamp, format: &str) -> String {
        self.zone
            .time_zone()
            .to_datetime(time)
            .strftime(format)
            .to_string()
    }

    pub fn clock(&self, time: Timestamp) -> String {
        self.local(time, "%H:%M")
    }

    pub fn day(&self, day: Date) -> String {
        let is_this_year = day.year() == self.today().year();
        day.strftime(if is_this_year {
            "%a %-d %b"
        } else {
            "%a %-d %b %Y"
        })
        .to_string()
    }

    pub fn moment(&self, time: Timestamp) -> String {
        format!(
            "{}, {}",
            self.day(self.zone.date_of(time)),
            self.clock(time)
        )
    }

    /// For a reader who has `day` in mind.
    pub fn on_day(&self, time: Timestamp, day: Date) -> String {
        if self.zone.date_of(time) == day {
            self.clock(time)
        } else {
            self.moment(time)
        }
    }

    pub fn span(&self, start: Timestamp, end: Timestamp) -> String {
        format!("{}–{}", self.moment(start), self.clock(end))
    }

    pub fn money(&self, amount: f64) -> String {
        words::money(amount, &self.settings.currency)
    }

    /// A sentence from the course's status, which gives the times of its classes in its own zone.
    pub fn of_course(&self, name: &ObjectName, text: &str) -> String {
        let course = self.seen.course(name);
        let Some((course, (_, zone))) = course.and_then(|it| Some((it, it.verdict.as_ref().ok()?)))
        else {
            return self.sentence(text);
        };
        let next = (course.object.status.iter()).flat_map(|it| &it.next);
        let misfits = self
            .seen
            .term_of(course)
            .into_iter()
            .flat_map(|it| &it.misfits[name]);
        let times = (next.flat_map(|it| [it.start.0, it.warm_from.0]))
            .chain(misfits.map(|it| it.span.start));
        let in_our_zone =
            |text: String, time| text.replace(&wall_clock(time, zone), &self.moment(time));
        times.fold(self.sentence(text), in_our_zone)
    }

    /// One of the operator's sentences, with local times, and no pod's name unless names are shown.
    pub fn sentence(&self, text: &str) -> String {
        let text = words::with_times(text, |time| self.on_day(time, self.today()));
        if self.shows_names() {
            text
        } else {
            words::without_pod(&text)
        }
    }
}
