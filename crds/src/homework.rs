//! A course's homework, and the record of its classes and deadlines.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scalars::{ClockTime, Day, Duration, SEATS_MESSAGE, SEATS_RULE};

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
pub struct Homework {
    /// The most empty seats to keep warm while the course's students are coming outside class, up to 100.
    #[serde(default)]
    #[schemars(range(max = 100))]
    pub standby: u32,
    /// Up to 200 due dates. In the 6 hours before each, no contract keeps its expected students out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub deadlines: Vec<Deadline>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct Deadline {
    /// The day on which the work is due, such as 2027-02-14.
    pub date: Day,
    /// The time on that day. Default: "23:59".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<ClockTime>,
    /// How many students are expected at one time. Default: a quarter more than the most at the course's last three
    /// deadlines, or before any a tenth of its seats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(SEATS_RULE).message(SEATS_MESSAGE))]
    pub seats: Option<i32>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct HomeworkStatus {
    /// The empty seats that are kept warm now, with those of courses that share them.
    #[serde(default)]
    pub standby: u32,
    /// When homework is next due.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_deadline: Option<Time>,
    /// The students who are expected at one time before that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_seats: Option<u32>,
    /// Where these figures come from.
    pub forecast: String,
}

/// Who came to one class, or in the 6 hours before one deadline.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Attendance {
    /// When the class or those hours began.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// True for a deadline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deadline: bool,
    /// The seats that were booked or expected.
    pub seats: u32,
    /// The most of a class's seats that were missing while it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats_short: Option<u32>,
    /// The students who asked for a notebook. One who starts another counts once.
    pub came: u32,
    /// The most of them who had one, or waited for one, at the same time.
    pub at_once: u32,
    /// Those who waited for over a minute, and then had one.
    pub waited: u32,
    /// Those who had none.
    pub never_seated: u32,
    /// The longest wait for a notebook to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub slowest_start: Option<Duration>,
}
