//! How a budget stands.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the budget stands in its current period. Each figure includes the budgets below it.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct BudgetStatus {
    /// The generation that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Open: it can pay. Low: 80% of a limit is used. Overbooked: it cannot pay for all the classes on the timetable.
    /// Spent: a limit is reached. Blocked: a budget above it is spent. Closed: today is in none of its periods, or of those
    /// of a budget above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<BudgetState>,
    /// The period that holds today, or the gap between two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<CurrentPeriod>,
    /// The limit of this period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limited>,
    /// What the ledger has charged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<Figures>,
    /// The part of used that grants paid for, and that the limit does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Figures>,
    /// What the period's remaining classes will take, with their warm-up and every seat booked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub committed: Option<Figures>,
    /// What is neither used nor committed, of each limit that is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left: Option<Limited>,
    /// At the end of the period: used, committed, and work outside class at its recent pace. If the period has no end,
    /// that work counts up to runsOut, or not at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Figures>,
    /// The day on which the forecast reaches a limit, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs_out: Option<String>,
    /// The GPUs that its pods hold.
    #[serde(default)]
    pub gpus_in_use: f64,
    /// Its share against its use, in each pool that it has used within the lookback window or waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub standings: Vec<Standing>,
    /// The highest percentage of a limit, 80 or 100, that an event has warned of in this period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warned_at_percent: Option<u32>,
    /// As JSON, the spec that the budget goes on by after a faulty edit. The operator reads it back after a restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_valid_spec: Option<String>,
    /// What most needs attention, with the way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Ready: it is understood, and its chain of parents is whole. Stalled: it is not, and why. WithinLimit: it is not
    /// spent. Funded: it can pay for the classes on the timetable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum BudgetState {
    Open,
    Low,
    Overbooked,
    Spent,
    Blocked,
    Closed,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq, Eq)]
pub struct CurrentPeriod {
    /// Its first day, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// Its last day, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<String>,
    /// The first day of the next period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renews: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    /// Hours of one whole GPU.
    pub gpu_hours: f64,
    /// Money.
    pub cost: f64,
}

/// A figure for each limit that is set.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Limited {
    /// Hours of one whole GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_hours: Option<f64>,
    /// Money.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// A budget among those of its siblings that use a pool or wait for it. The lowest use per share goes first.
#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    /// The GpuPool.
    pub pool: String,
    /// Its part of their shares.
    pub share_percent: f64,
    /// Its part of their use in the pool's lookback window.
    pub used_percent: f64,
}
