//! What the ledger needs to know of budgets and pools, including those that are gone.

use std::{borrow::Borrow, collections::BTreeMap};

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::line::{HOUR, Line, Second, merge};
use crate::model::{Budget, Name, Pool};

/// The lookback window slides in about this many steps.
const STEPS: Second = 168;

/// The parent that each charged budget, and each one above it, last had.
pub type Parents = BTreeMap<Name, Name>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rules {
    pub(super) budgets: BTreeMap<Name, Budget>,
    /// By pool.
    pub(super) lookbacks: BTreeMap<Name, Second>,
    pub(super) remembered: Parents,
}

impl Rules {
    pub fn new(budgets: &[Budget], pools: &[Pool], remembered: &Parents) -> Self {
        Self {
            budgets: (budgets.iter())
                .map(|budget| (budget.name.clone(), budget.clone()))
                .collect(),
            lookbacks: (pools.iter())
                .map(|pool| (pool.name.clone(), pool.lookback.as_secs()))
                .collect(),
            remembered: remembered.clone(),
        }
    }

    /// The budget, then each one above it.
    pub fn chain<'a>(&'a self, budget: &'a str) -> Vec<&'a str> {
        let mut chain = vec![budget];
        // A remembered parent can close a cycle with those of today.
        while let Some(parent) =
            (self.parent(chain[chain.len() - 1])).filter(|parent| !chain.contains(parent))
        {
            chain.push(parent);
        }
        chain
    }

    fn parent(&self, budget: &str) -> Option<&str> {
        match self.budgets.get(budget) {
            Some(listed) => listed.parent.as_deref(),
            None => self.remembered.get(budget).map(Name::as_str),
        }
    }

    /// Those of [`Self::chain`] that exist.
    pub(super) fn payers<'a>(&'a self, budget: &'a str) -> impl Iterator<Item = &'a Budget> {
        (self.chain(budget).into_iter()).filter_map(|name| self.budgets.get(name))
    }

    /// What must be remembered for the history of `charged` to count for the budgets above them.
    pub(super) fn parents_of<'a>(&self, charged: impl IntoIterator<Item = &'a str>) -> Parents {
        let mut parents = Parents::new();
        for mut budget in charged {
            while !parents.contains_key(budget)
                && let Some(parent) = self.parent(budget)
            {
                parents.insert(budget.into(), parent.into());
                budget = parent;
            }
        }
        parents
    }

    /// The budget's day at `time`, and when that day ends.
    pub(super) fn day_at(&self, budget: &str, time: Second) -> (Date, Second) {
        let zone = (self.budgets.get(budget)).map_or(TimeZone::UTC, |it| it.zone.clone());
        let day = zone.to_datetime(timestamp(time)).date();
        let end = (day.tomorrow()).and_then(|next| zone.to_timestamp(next.into()));
        // Where clocks go back over midnight, the end of the day can have passed once already.
        let end = end.ok().map(Timestamp::as_second).filter(|end| *end > time);
        (day, end.unwrap_or(Second::MAX))
    }

    /// When the pool's lookback window begins. It is empty if the pool is gone.
    pub(super) fn window_start(&self, pool: &str, now: Second) -> Second {
        now - self.lookbacks.get(pool).unwrap_or(&0)
    }

    /// How finely time within the pool's lookback window is kept. It divides the hour.
    pub(super) fn step(&self, pool: &str) -> Second {
        let wanted = self.lookbacks.get(pool).map_or(HOUR, |it| it / STEPS);
        let mut steps = (1..=wanted.min(HOUR)).rev();
        steps.find(|step| HOUR % step == 0).unwrap_or(1)
    }

    /// For how many seconds the result of [`super::usage`] may be reused. It divides the minute, so
    /// that a period's end is not missed.
    pub fn shelf_life(&self) -> Second {
        let finest = self.lookbacks.keys().map(|pool| self.step(pool)).min();
        let mut lives = (1..=finest.unwrap_or(60).min(60)).rev();
        lives.find(|life| 60 % life == 0).unwrap_or(1)
    }

    /// Adds up lines by step while fair share counts them, and after that by hour.
    pub(super) fn merge_finely(
        &self,
        lines: impl IntoIterator<Item = impl Borrow<Line>>,
        now: Second,
    ) -> Vec<Line> {
        let steps: BTreeMap<&str, Second> = (self.lookbacks.keys())
            .map(|pool| (pool.as_str(), self.step(pool)))
            .collect();
        merge(lines, |line| {
            let (pool, span) = (&*line.account.pool, &line.span);
            let is_recent = line.account.kind.counts_for_fair_share()
                && span.end > self.window_start(pool, now);
            let step = *steps.get(pool).filter(|_| is_recent).unwrap_or(&HOUR);
            // With both ends in the bucket, a coarse line cannot swallow a fine one.
            let ends = [span.start, span.end - 1].map(|time| time.div_euclid(step) * step);
            (ends, step, *line.days.start(), *line.days.end())
        })
    }
}

pub(super) fn timestamp(time: Second) -> Timestamp {
    Timestamp::from_second(time).unwrap_or(Timestamp::MAX)
}
