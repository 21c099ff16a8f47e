//! A course's model server. It is planned as a course of its own, whose students are its Deployment's pods.

use super::{ObjectName, Samples};

/// No object's name has it.
const SEPARATOR: char = ':';

#[derive(Debug, Clone, PartialEq)]
pub struct Service {
    pub course: ObjectName,
    pub deployment: ObjectName,
    pub replicas: u32,
    /// Of each replica, which needs them on one node.
    pub gpus: u32,
    /// From a pod's start until the Deployment was ready.
    pub loads: Samples,
    /// No Deployment of that name has the course's label.
    pub is_missing: bool,
}

/// One that carries a course's label.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deployment {
    pub name: ObjectName,
    pub replicas: u32,
    pub ready: u32,
    /// The operator was the last to set its replicas.
    pub is_scaled_by_us: bool,
}

impl ObjectName {
    /// The name under which this course's service is booked and charged.
    #[must_use]
    pub fn with_service(&self, deployment: &str) -> Self {
        Self::new(
            &self.namespace,
            format!("{}{SEPARATOR}{deployment}", self.name),
        )
    }

    /// The course's own name, if this is that of one of its services.
    pub fn without_service(&self) -> Option<Self> {
        Some(Self::new(
            &self.namespace,
            self.name.split_once(SEPARATOR)?.0,
        ))
    }
}
