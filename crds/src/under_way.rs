//! What a course's status keeps so that a faulty edit cannot undo a class, whatever restarts follow.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use schoolbell_planner::{Name, Window};
use serde::{Deserialize, Serialize};

use crate::scalars::Duration;

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct UnderWayStatus {
    /// The generation of the last valid spec.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
    /// That spec as JSON, without its timetable.
    pub spec: String,
    /// The classes that were running or being warmed when it was last in force.
    pub classes: Vec<KeptClass>,
    /// When the last class with no section ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_ended: Option<Time>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct KeptClass {
    /// When it starts.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// Its seats.
    pub seats: u32,
    /// The profile that they are cut by.
    pub profile: String,
    /// How long unclaimed seats are kept. Absent if to the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub no_show_after: Option<Duration>,
    /// Its section, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
}

impl KeptClass {
    pub fn of(window: &Window) -> Self {
        Self {
            start: Time(window.start),
            end: Time(window.end),
            seats: window.seats,
            section: window.section.as_deref().map(String::from),
            profile: window.profile.to_string(),
            no_show_after: window.no_show_after.map(Duration::of),
        }
    }

    pub fn to_window(&self) -> Window {
        Window {
            start: self.start.0,
            end: self.end.0,
            seats: self.seats,
            section: self.section.as_deref().map(Name::from),
            profile: self.profile.as_str().into(),
            no_show_after: self.no_show_after.as_ref().and_then(Duration::read),
        }
    }
}
