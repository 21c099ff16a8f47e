//! Where a course's calendar comes from, which of its events count, and how it was last read.

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scalars::{DurationOrNever, SEATS_MESSAGE, SEATS_RULE};

/// An iCalendar feed or file whose events are the course's classes.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[x_kube(
    validation = Rule::new("[has(self.url), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given, given)")
        .message("set exactly one of url, secretKeyRef and configMapKeyRef")
)]
#[serde(rename_all = "camelCase")]
pub struct Calendar {
    /// The link to a public feed: https://, http:// or webcal://. Whoever can read this object can read the link, so
    /// put a learning platform's in a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4096))]
    #[x_kube(validation = Rule::new("self.matches('^(?i)(https?|webcals?)://[^/]')").message("must be a link that starts with https://, http:// or webcal://"))]
    pub url: Option<Link>,
    /// A Secret in this namespace that holds the feed's link. The platform team must have listed the namespace in the
    /// chart's calendars.secretNamespaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_key_ref: Option<KeyRef>,
    /// A ConfigMap in this namespace that holds the calendar's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map_key_ref: Option<KeyRef>,
    /// Up to 50 rules that pick the course's events. The first that matches takes an event, and one that none matches
    /// makes no class. Overlapping events under one rule count once. With no rules, or only ones that ignore or take deadlines, every other
    /// event is a class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    pub events: Vec<EventRule>,
    /// True believes a calendar that suddenly has none of the course's classes. Otherwise that is taken for a fault,
    /// and the classes that it last listed go ahead.
    #[serde(default)]
    pub accept_empty: bool,
}

/// A feed's address. Its `Debug` hides it, so that a schedule can be logged.
#[derive(JsonSchema, Serialize, Deserialize, Clone, PartialEq, Eq)]
#[serde(transparent)]
pub struct Link(pub String);

impl std::fmt::Debug for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Link(..)")
    }
}

/// One key of an object in the course's namespace.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct KeyRef {
    /// The object's name.
    #[schemars(
        length(min = 1, max = 253),
        regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$")
    )]
    pub name: String,
    /// The key in its data.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[A-Za-z0-9._-]+$"))]
    pub key: String,
}

/// The file under `key`. kubectl puts one that is not UTF-8 into `binaryData`.
pub fn file_in<'a>(map: &'a ConfigMap, key: &str) -> Option<&'a [u8]> {
    let text = map.data.as_ref().and_then(|data| data.get(key));
    text.map(String::as_bytes)
        .or_else(|| Some(&map.binary_data.as_ref()?.get(key)?.0))
}

/// Picks events by their text, and says what they need.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(
    validation = Rule::new("!(has(self.ignore) && self.ignore && (has(self.seats) || has(self.profile) || has(self.noShowAfter) || has(self.section)))")
        .message("a rule with ignore: true makes no class; remove its seats, profile, noShowAfter and section"),
    validation = Rule::new("!(has(self.deadline) && self.deadline && ((has(self.ignore) && self.ignore) || has(self.profile) || has(self.noShowAfter) || has(self.section)))")
        .message("a rule with deadline: true makes no class; remove its ignore, profile, noShowAfter and section")
)]
#[serde(rename_all = "camelCase")]
pub struct EventRule {
    /// Text to find, in any case, in an event's summary, categories, location, URL or UID.
    #[serde(rename = "match")]
    #[schemars(length(min = 1, max = 200))]
    pub text: String,
    /// True leaves them out. Put such a rule before those that would take them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignore: bool,
    /// True makes each a homework deadline: at its end, or at 23:59 for an all-day event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deadline: bool,
    /// Their seats, if not the course's. For deadlines, the students who are expected at one time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(SEATS_RULE).message(SEATS_MESSAGE))]
    pub seats: Option<i32>,
    /// Their profile, if not the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub profile: Option<String>,
    /// Their noShowAfter, if not the course's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_show_after: Option<DurationOrNever>,
    /// Only pods with this as their label schoolbell.dev/section belong to them. Default: any pod of the course does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(
        length(min = 1, max = 63),
        regex(pattern = "^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$")
    )]
    pub section: Option<String>,
}

/// How the calendar was last read.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct CalendarStatus {
    /// Loading: the first read is under way. Current: the latest read succeeded. Stale: it did not, and the classes
    /// from lastGoodAt go ahead. Unavailable: no read has succeeded.
    #[serde(default)]
    pub state: CalendarState,
    /// What went wrong with the latest attempt to read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// When a read last found something new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Time>,
    /// While Stale: when the classes in use were last known to be right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_good_at: Option<Time>,
    /// While a feed has a problem: when it is next fetched. The refresh annotation brings that forward, but not into a
    /// pause that the server asked for with Retry-After.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_try_at: Option<Time>,
    /// The events in the calendar.
    #[serde(default)]
    pub events_read: u32,
    /// Those left out for a fault of their own. See warnings.
    #[serde(default)]
    pub events_skipped: u32,
    /// Those that the course's rules took. Cancelled, all-day and zero-length ones count, and make no class. Ignored
    /// ones do not count.
    #[serde(default)]
    pub events_matched: u32,
    /// Rules that take no class or wait for a read, the first few skipped events, odd EXDATE and UNTIL values, and a
    /// link that sees too little.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CalendarState {
    #[default]
    Loading,
    Current,
    Stale,
    Unavailable,
}
