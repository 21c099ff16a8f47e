//! Pools, budgets, courses, students and Jobs, made through the API as their users would make them.
//!
//! Each constructor starts from a small working object and takes a JSON merge patch, so that a
//! story spells out only what it is about.

mod budget;
mod course;
mod handle;
mod job;
mod pool;
mod student;

pub use budget::Budget;
pub use course::{Class, Course, join};
pub use handle::Handle;
pub use job::{Job, gpu_job};
pub use pool::{Pool, node_group};
use serde_json::Value;
pub use student::{LAB_IMAGE, Student, gpu_pod};

fn merged(mut base: Value, changes: &Value) -> Value {
    json_patch::merge(&mut base, changes);
    base
}
