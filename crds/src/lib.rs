//! Schoolbell's API types, and their one conversion to the planner's and the timetable's types.
//!
//! The comments on fields are what `kubectl explain` prints. After changing a type, run
//! `cargo run --bin crdgen` to rewrite the chart's CRDs and the API reference.

#![allow(
    clippy::doc_markdown,
    reason = "kubectl explain prints backticks as they are"
)]

pub mod budget;
pub mod budget_status;
pub mod calendar;
pub mod class_use;
pub mod conditions;
pub mod convert;
pub mod course_schedule;
pub mod gpu_node;
pub mod gpu_pool;
pub mod grant;
pub mod homework;
pub mod learnt;
pub mod ledger;
pub mod names;
pub mod oversubscription;
pub mod owners;
pub mod place;
pub mod quantity;
pub mod rightsize;
pub mod scalars;
pub mod service;
pub mod sheet;
pub mod terms;
pub mod under_way;
pub mod usage_record;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use budget::Budget;
pub use course_schedule::CourseSchedule;
pub use gpu_node::GpuNode;
pub use gpu_pool::GpuPool;
pub use grant::Grant;
pub use usage_record::UsageRecord;

/// Every CRD that the chart installs.
pub fn definitions() -> Vec<CustomResourceDefinition> {
    vec![
        Budget::crd(),
        CourseSchedule::crd(),
        GpuNode::crd(),
        GpuPool::crd(),
        Grant::crd(),
        UsageRecord::crd(),
    ]
}
