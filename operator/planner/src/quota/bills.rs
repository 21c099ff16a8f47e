//! What timetables will be charged, by budget and period.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::Timestamp;

use super::Tree;
use crate::{Amount, Budget, Course, Millionths, Name, ObjectName, Period, Snapshot};

/// The classes of one budget, and of those below it, that begin in one period.
#[derive(Debug, Clone, PartialEq)]
pub struct Bill {
    pub period: Period,
    pub amount: Amount,
    pub courses: BTreeSet<ObjectName>,
    has_deadlines: bool,
}

/// By budget and in order, a bill for each period in which a class begins within `starts`.
pub fn bills(snapshot: &Snapshot, starts: Range<Timestamp>) -> BTreeMap<Name, Vec<Bill>> {
    let tree = Tree::of(snapshot);
    let mut bills: BTreeMap<Name, BTreeMap<_, Bill>> = BTreeMap::new();
    for (course, priced) in
        timetables(snapshot).filter_map(|it| Some((it, it.commitments.as_ref()?)))
    {
        for budget in tree.chain(&course.budget).map(|id| &tree[id]) {
            let bills = bills.entry(budget.name.clone()).or_default();
            let mut from = starts.start;
            while let Some(next) = priced.first_from(from).filter(|it| *it < starts.end) {
                let period = budget.period_at(next);
                let end = period.ends.filter(|end| *end > next);
                from = end.unwrap_or(Timestamp::MAX);
                let charge = priced.within(next..from.min(starts.end));
                let bill = bills.entry(*period.days.start()).or_insert_with(|| Bill {
                    period,
                    amount: Amount::default(),
                    courses: BTreeSet::new(),
                    has_deadlines: false,
                });
                bill.amount += charge.for_budget(budget.parent.is_none());
                let mut rushes = course.homework.deadlines.iter().map(|it| it.rush().start);
                bill.has_deadlines |= rushes.any(|it| (next..from.min(starts.end)).contains(&it));
                bill.courses.insert(course.name.clone());
            }
        }
    }
    let in_order = |(name, bills): (_, BTreeMap<_, _>)| (name, bills.into_values().collect());
    bills.into_iter().map(in_order).collect()
}

/// The courses whose classes are to be held.
pub(super) fn timetables(snapshot: &Snapshot) -> impl Iterator<Item = &Course> {
    let held = snapshot.courses.iter().filter(|course| !course.suspended);
    held.filter(|course| snapshot.pool(&course.pool).is_some())
}

impl Bill {
    pub fn fits(&self) -> bool {
        !(self.period.limit.is_passed_by(self.amount) || self.period.is_closed())
    }

    /// Says that `budget` cannot pay, with no figure that changes as classes are held.
    pub fn refusal(&self, budget: &Budget) -> String {
        let when = match (self.period.first_day(), self.period.last_day()) {
            _ if self.period.is_gap => " that are in none of its periods".to_owned(),
            (Some(first), Some(last)) => format!(" from {first} to {last}"),
            _ => String::new(),
        };
        let remedy = if self.period.is_gap {
            "Add a period, or move the classes."
        } else {
            "Raise its limit, or book fewer seats."
        };
        let (name, subject) = (&budget.name, self.subject());
        format!("Budget \"{name}\" cannot pay for the {subject}{when}. {remedy}")
    }

    pub fn total(&self) -> String {
        let gpu_hours = Millionths(self.amount.gpu);
        let cost = Millionths(self.amount.cost);
        format!(
            "The {} come to {gpu_hours} GPU-hours, and cost {cost}.",
            self.subject()
        )
    }

    fn subject(&self) -> &'static str {
        if self.has_deadlines {
            "classes and deadlines"
        } else {
            "classes"
        }
    }
}
