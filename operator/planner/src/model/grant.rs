//! Time that a course's staff give to one user, outside the budget's own spec.

use jiff::{Timestamp, civil::Date};

use super::{Name, ObjectName};

/// It counts in the period in which it was made. Figures are millionths of a GPU-hour.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CourseGrant {
    pub name: ObjectName,
    pub created: Timestamp,
    /// Its course's. The nearest from there up that has `grantable` gives the time.
    pub budget: Name,
    pub user: Name,
    pub gpu: u64,
    /// As an earlier plan reported it, while it is in force.
    pub accepted: Option<Acceptance>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Acceptance {
    pub giver: Name,
    /// What its user had already drawn on the giver's grants, including any that have since been deleted.
    pub drawn_before: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GrantReport {
    InForce {
        accepted: Acceptance,
        last_day: Option<Date>,
    },
    Expired {
        giver: Name,
    },
    NotGrantable {
        budget: Name,
    },
    OverCap {
        giver: Name,
        left: u64,
        cap: u64,
    },
}
