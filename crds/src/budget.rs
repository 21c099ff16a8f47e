//! Who may use GPU time and how much, as a tree.

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    budget_status::BudgetStatus,
    scalars::{Day, ZoneName},
};

const AMOUNT_RULE: &str = "self >= 0.0 && self <= 1000000000000.0";
const AMOUNT_MESSAGE: &str = "must be from 0 to 1000000000000; for no limit, leave it out";

/// The account's place in the tree, who may charge to it, and its limits.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "schoolbell.dev",
    version = "v1alpha1",
    kind = "Budget",
    doc = "An account that courses and pods charge to. It is cluster-wide, so that no one grants their own.",
    status = "BudgetStatus",
    shortname = "bud",
    category = "schoolbell",
    derive = "PartialEq",
    validation = Rule::new("!has(self.spec.parent) || self.spec.parent != self.metadata.name")
        .message("a budget cannot be its own parent: name another, or leave parent out")
        .field_path(".spec.parent"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Parent", type_ = "string", json_path = ".spec.parent"),
    printcolumn(name = "Share", type_ = "integer", json_path = ".spec.share"),
    printcolumn(name = "Share%", type_ = "number", json_path = ".status.standings[0].sharePercent"),
    printcolumn(name = "Used%", type_ = "number", json_path = ".status.standings[0].usedPercent"),
    printcolumn(name = "Pool", type_ = "string", json_path = ".status.standings[0].pool", priority = "1"),
    printcolumn(name = "GPUs", type_ = "number", json_path = ".status.gpusInUse", priority = "1"),
    printcolumn(name = "GPU-Hours", type_ = "number", json_path = ".status.used.gpuHours"),
    printcolumn(name = "Hours-Limit", type_ = "number", json_path = ".status.limit.gpuHours"),
    printcolumn(name = "Cost", type_ = "number", json_path = ".status.used.cost"),
    printcolumn(name = "Cost-Limit", type_ = "number", json_path = ".status.limit.cost"),
    printcolumn(name = "Hours-Left", type_ = "number", json_path = ".status.left.gpuHours"),
    printcolumn(name = "Cost-Left", type_ = "number", json_path = ".status.left.cost"),
    printcolumn(name = "Runs-Out", type_ = "string", json_path = ".status.runsOut"),
    printcolumn(name = "Renews", type_ = "string", json_path = ".status.period.renews", priority = "1"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Problem", type_ = "string", json_path = ".status.problem", priority = "1")
)]
#[serde(rename_all = "camelCase")]
pub struct BudgetSpec {
    /// The Budget above this one, such as a course's department. Its limits cover this one too. The tree may be 8 deep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub parent: Option<String>,
    /// Its weight among its siblings. When GPUs are scarce, the sibling with the lowest recent use per share goes first.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub share: u32,
    /// The namespaces whose courses and pods may charge to it. Left out, only a namespace whose own
    /// schoolbell.dev/budget label names it may; and any namespace may charge to the budget "default".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(min = 1, max = 63)))]
    pub namespaces: Vec<String>,
    /// The only CourseSchedules that may charge to it, each as NAMESPACE/NAME. Default: any in its namespaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 500), inner(length(max = 317)))]
    #[x_kube(validation = Rule::new("self.all(it, it.matches('^[a-z0-9-]+/[a-z0-9.-]+$'))").message("give each course as NAMESPACE/NAME, such as hub/cs231"))]
    pub courses: Vec<String>,
    /// The IANA zone of the dates here, such as America/Los_Angeles. Default: the parent's, else UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<ZoneName>,
    /// Up to 50 runs of days, such as semesters. Limits start afresh with each, and outside them a budget with a limit
    /// is Closed, and pays for nothing. Default: the parent's, else one that never ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50))]
    #[x_kube(validation = Rule::new("self.all(a, self.filter(b, a.start.substring(0, 10) <= b.end && b.start.substring(0, 10) <= a.end).size() <= 1)")
        .message("periods must not overlap; both of a period's days count, so start each after the end of the one before"))]
    pub periods: Vec<Period>,
    /// The most that it and the budgets below it may use in each period. Default: no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// Limits for each user, over this budget and those below it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_user: Option<PerUser>,
    /// The names of the node groups on which its work may be seated, in any pool. Default: the parent's, else all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 63)))]
    pub node_groups: Vec<String>,
    /// The most GPUs that it and the budgets below it may hold at one time, classes included. A shared seat counts as
    /// its fraction of a GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(AMOUNT_RULE).message(AMOUNT_MESSAGE))]
    pub max_gpus: Option<f64>,
    /// What becomes of new work that a limit cannot pay for. Block: it waits. BestEffort: it runs on spare seats, with no
    /// minimum runtime. Warn: it runs as before. A class in progress is never cut off.
    #[serde(default)]
    pub when_spent: WhenSpent,
    /// Up to 1000 gifts of time to single users. One is drawn on when this budget, or one below it, cannot pay for the
    /// user's pod. The limits of the budgets above still apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub grants: Vec<Grant>,
    /// The most that Grant objects for its courses, and for those of the budgets below it, may add in each period.
    /// Default: none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grantable: Option<Grantable>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = Rule::new("self.start <= self.end || self.start.startsWith(self.end)").message("end must not be before start").field_path(".end"))]
pub struct Period {
    /// The first day, such as 2027-01-11.
    pub start: Day,
    /// The last day.
    pub end: Day,
    /// Its limit, in place of spec.limit. The budgets below do not inherit it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Grantable {
    /// Hours of one whole GPU.
    #[x_kube(validation = Rule::new(AMOUNT_RULE).message("must be from 0 to 1000000000000"))]
    pub gpu_hours: f64,
}

fn one() -> u32 {
    1
}

/// Whichever is reached first applies.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    /// Hours of one whole GPU. A shared seat counts as its fraction.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(AMOUNT_RULE).message(AMOUNT_MESSAGE))]
    pub gpu_hours: Option<f64>,
    /// Money, in the currency of the pools' pricePerHour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(AMOUNT_RULE).message(AMOUNT_MESSAGE))]
    pub cost: Option<f64>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct PerUser {
    /// GPU-hours in each period, outside class. It never keeps a student from a booked seat in class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new(AMOUNT_RULE).message(AMOUNT_MESSAGE))]
    pub gpu_hours: Option<f64>,
    /// Seats at one time, in class or out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[x_kube(validation = Rule::new("self >= 1 && self <= 5000").message("must be from 1 to 5000; for no limit, leave it out"))]
    pub seats: Option<i32>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhenSpent {
    #[default]
    Block,
    BestEffort,
    Warn,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// The name that the user's pods carry in schoolbell.dev/user, or else in hub.jupyter.org/username.
    #[schemars(length(max = 253))]
    #[x_kube(validation = Rule::new("self.trim() != ''").message("name the user who gets the time; to give it to everyone, raise spec.limit"))]
    pub user: String,
    /// The time given. A user's grants add up.
    #[x_kube(validation = Rule::new("self > 0.0 && self <= 1000000000000.0").message("must be above 0 and at most 1000000000000; to take a grant back, remove it"))]
    pub gpu_hours: f64,
    /// The grant counts for the whole period that holds this day, such as 2027-03-01. Left out, it is given again in each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<Day>,
    /// Why it was given, for the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 500))]
    pub reason: Option<String>,
}
