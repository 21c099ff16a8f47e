//! Which budgets cannot pay for their timetables, and the courses that this puts at risk.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schoolbell_crds::conditions::{self, FUNDED};
use schoolbell_planner::{Bill, Budget, Plan, Snapshot, bills};

use crate::{events::Note, observe::SeenCourse};

pub(super) const OVERBOOKED: &str = "Overbooked";

pub(super) struct Funding<'a> {
    /// Of each such budget, the first period that it cannot pay for.
    unpaid: BTreeMap<&'a str, (&'a Budget, Bill)>,
    /// Until every course is priced, each keeps what it was told.
    is_complete: bool,
}

impl<'a> Funding<'a> {
    /// Timetables are mostly applied before their period begins, so later periods count too.
    pub fn of(snapshot: &'a Snapshot, plan: &Plan, now: Timestamp) -> Self {
        let mut bills = bills(snapshot, now..Timestamp::MAX);
        let unpaid = |budget: &'a Budget| {
            let report = plan.budgets.get(&budget.name)?;
            let bill = bills
                .remove(&budget.name)?
                .into_iter()
                .find(|bill| !bill.fits() || (bill.period == report.period && report.overbooked))?;
            Some((budget.name.as_str(), (budget, bill)))
        };
        Self {
            unpaid: snapshot.budgets.iter().filter_map(unpaid).collect(),
            is_complete: (snapshot.courses.iter())
                .all(|it| it.suspended || it.commitments.is_some()),
        }
    }

    pub fn about_budget(&self, name: &str) -> Option<Note> {
        let (budget, bill) = self.unpaid.get(name)?;
        let message = format!("{} {}", bill.refusal(budget), bill.total());
        Some(Note::warning(OVERBOOKED, message))
    }

    /// With no total, which would rewrite every course below the budget whenever one class starts.
    pub fn about_course(&self, course: &SeenCourse) -> Option<Note> {
        if !self.is_complete {
            let told = conditions::find(&course.object.status.as_ref()?.conditions, FUNDED)?;
            return (told.reason == OVERBOOKED)
                .then(|| Note::warning(OVERBOOKED, told.message.clone()));
        }
        let (budget, bill) = self
            .unpaid
            .values()
            .find(|(_, bill)| bill.courses.contains(&course.name))?;
        Some(Note::warning(OVERBOOKED, bill.refusal(budget)))
    }
}
