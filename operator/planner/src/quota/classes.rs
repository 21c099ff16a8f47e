//! Whether a budget pays for a class, and for how many seats.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::{Account, BudgetId, Quotas, spent};
use crate::{Amount, Course, Lack, Unpaid, WhenSpent, Window};

impl Quotas<'_> {
    /// Why a class that has not begun is not to be held. Its warm-up begins only if the classes under way leave
    /// something. Once it `is_booked`, what they and it have used is not held against it, lest that be wasted.
    pub fn refuses_class(
        &self,
        course: &Course,
        window: &Window,
        is_booked: bool,
    ) -> Option<Unpaid> {
        self.tree.chain(&course.budget).find_map(|id| {
            let (budget, account) = (&self.tree[id], &self.accounts[id]);
            if budget.when_spent == WhenSpent::Warn || !budget.has_limit() {
                return None;
            }
            let period = budget.period_at(window.start.max(self.now));
            let lack = if period == account.period && !period.is_gap {
                self.lack_for_class(id, (course, window), is_booked)
            } else {
                period.lack(Amount::default())
            };
            Some(Unpaid {
                budget: budget.name.clone(),
                user: None,
                lack: lack?,
                renews: period.renews,
            })
        })
    }

    fn lack_for_class(
        &self,
        id: BudgetId,
        (course, window): (&Course, &Window),
        is_booked: bool,
    ) -> Option<Lack> {
        let Account {
            period,
            used,
            under_way,
            ..
        } = &self.accounts[id];
        period.lack(*used + under_way.1)?;
        let owed = *used + self.under_way(id, window.start).1;
        let lack = period.lack(if is_booked { *used - under_way.0 } else { owed })?;
        if !period
            .limit
            .is_passed_by(self.owed_with(id, owed, course, window))
        {
            return None;
        }
        period.lack(*used).or(match lack {
            Lack::Spent { unit, limit, .. } => Some(Lack::Promised {
                unit,
                used: used.of(unit),
                limit,
                free: 0,
                needed: 0,
            }),
            _ => None,
        })
    }

    /// What its classes that are running or being warmed, and begin before `end`, have come to, and the rest.
    pub(super) fn under_way(&self, id: BudgetId, end: Timestamp) -> (Amount, Amount) {
        let is_top = self.tree.parent(id).is_none();
        let priced = (self.accounts[id].courses.iter()).filter_map(|it| it.commitments.as_ref());
        let classes = priced.flat_map(|it| it.under_way(end, self.now));
        classes.fold(
            Default::default(),
            |sum: (Amount, Amount), (so_far, rest)| {
                (
                    sum.0 + so_far.for_budget(is_top),
                    sum.1 + rest.for_budget(is_top),
                )
            },
        )
    }

    /// Books as many `seats` of a class as `maxGpus` leaves beside those booked before.
    pub fn book_class(
        &mut self,
        course: &Course,
        window: &Window,
        mut seats: u32,
    ) -> (u32, Option<Unpaid>) {
        if seats == 0 || !self.caps_gpus {
            return (seats, None);
        }
        let (span, mut unpaid) = (window.start..window.end, None);
        let each = self.rates.usual(course, &window.profile).gpu;
        for id in self.tree.chain(&course.budget) {
            if let Some(limit) = self.tree[id].max_gpus
                && let free = limit.saturating_sub(self.accounts[id].class_gpus(&span))
                && let Some(fit) = free.checked_div(each).and_then(|it| u32::try_from(it).ok())
                && fit < seats
            {
                let asked = each * u64::from(window.seats);
                unpaid = Some(self.unpaid(id, None, Lack::Gpus { limit, asked }));
                seats = fit;
            }
        }
        for id in self.tree.chain(&course.budget) {
            if self.tree[id].max_gpus.is_some() {
                (self.accounts[id].classes).push((span.clone(), each * u64::from(seats)));
            }
        }
        (seats, unpaid)
    }

    /// What the budget would have used after the class, had nothing outside class run since the
    /// course was applied. What a notebook overruns in its warning is not the class's loss.
    fn owed_with(&self, id: BudgetId, used: Amount, course: &Course, window: &Window) -> Amount {
        let parts = spent(self.snapshot, &self.tree[id].name);
        let since = parts.flat_map(|spent| spent.outside_class.range(course.created..));
        let bell = window.start..window.start + SignedDuration::from_secs(1);
        let own = course
            .commitments
            .as_ref()
            .map(|it| it.rest(bell, self.now));
        used - since.map(|(_, used)| *used).sum()
            + own
                .unwrap_or_default()
                .for_budget(self.tree.parent(id).is_none())
    }
}

impl Account<'_> {
    /// The most that its classes have at one time within `span`.
    pub(super) fn class_gpus(&self, span: &Range<Timestamp>) -> u64 {
        let starts = self.classes.iter().map(|(class, _)| class.start);
        (starts.filter(|start| span.contains(start)))
            .map(|start| self.class_gpus_at(start))
            .fold(self.class_gpus_at(span.start), u64::max)
    }

    pub(super) fn class_gpus_at(&self, time: Timestamp) -> u64 {
        let running = self.classes.iter().filter(|(span, _)| span.contains(&time));
        running.map(|(_, gpus)| gpus).sum()
    }
}
