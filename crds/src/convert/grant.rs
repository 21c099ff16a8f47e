//! A Grant as the planner has it.

use kube::ResourceExt;
use schoolbell_planner::{Acceptance, CourseGrant, ObjectName};

use super::millionths;
use crate::Grant;

impl Grant {
    pub fn object_name(&self) -> ObjectName {
        ObjectName::new(self.namespace().unwrap_or_default(), self.name_any())
    }

    pub fn course_name(&self) -> ObjectName {
        ObjectName::new(self.namespace().unwrap_or_default(), &self.spec.course)
    }

    /// `budget` is its course's.
    pub fn to_grant(&self, budget: &str) -> CourseGrant {
        let accepted = self.status.as_ref().and_then(|it| {
            Some(Acceptance {
                drawn_before: millionths(it.drawn_before?),
                giver: it.budget.clone()?.into(),
            })
        });
        CourseGrant {
            name: self.object_name(),
            created: self.creation_timestamp().map(|it| it.0).unwrap_or_default(),
            budget: budget.into(),
            user: self.spec.user.trim().into(),
            gpu: millionths(self.spec.gpu_hours),
            accepted,
        }
    }
}
