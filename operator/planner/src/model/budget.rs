//! A budget, and what has been charged to it.

use std::{collections::BTreeMap, iter, ops::RangeInclusive};

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{Amount, Lack, Name, Unit, Unpaid};

/// A budget whose chain of parents reaches a root, with its zone and periods already inherited.
#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    pub name: Name,
    pub parent: Option<Name>,
    pub share: u32,
    pub zone: TimeZone,
    /// In order, and apart. Empty for one that never ends.
    pub periods: Vec<RangeInclusive<Date>>,
    pub limit: Limit,
    /// By first day, the limits of the periods that have their own.
    pub period_limits: BTreeMap<Date, Limit>,
    pub per_user: PerUser,
    /// Where its work may run, already inherited. Empty for anywhere.
    pub node_groups: Vec<Name>,
    /// Millionths of a GPU, at any one time.
    pub max_gpus: Option<u64>,
    pub when_spent: WhenSpent,
    pub grants: Vec<Grant>,
    /// Millionths of a GPU-hour: the most that [`super::CourseGrant`]s may add in a period.
    pub grantable: Option<u64>,
}

/// For each period, in the units of [`Amount`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limit {
    pub gpu: Option<u64>,
    pub cost: Option<u64>,
}

impl Limit {
    pub fn is_set(self) -> bool {
        self.each().next().is_some()
    }

    pub(crate) fn each(self) -> impl Iterator<Item = (Unit, u64)> {
        let limits = [(Unit::GpuHours, self.gpu), (Unit::Money, self.cost)];
        (limits.into_iter()).filter_map(|(unit, limit)| Some((unit, limit?)))
    }

    pub fn is_passed_by(self, amount: Amount) -> bool {
        self.each().any(|(unit, limit)| amount.of(unit) > limit)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PerUser {
    /// Millionths of a GPU-hour, for each period.
    pub gpu: Option<u64>,
    pub seats: Option<u32>,
}

/// From the mildest to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WhenSpent {
    Warn,
    BestEffort,
    #[default]
    Block,
}

/// Time for one user, drawn on when this budget or one below it cannot pay.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub user: Name,
    /// Millionths of a GPU-hour.
    pub gpu: u64,
    /// It counts in the period, or the gap between two, that holds this day. `None` for each.
    pub date: Option<Date>,
}

/// One of a budget's periods, or the gap before, between or after them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Period {
    /// From [`Date::MIN`] or to [`Date::MAX`] where it has no such edge.
    pub days: RangeInclusive<Date>,
    pub is_gap: bool,
    /// In a gap it says only whether the budget has one.
    pub limit: Limit,
    pub ends: Option<Timestamp>,
    /// The first day of the next period.
    pub renews: Option<Date>,
}

impl Period {
    /// Whether it is the gap between two periods of a budget that has a limit.
    pub fn is_closed(&self) -> bool {
        self.is_gap && self.limit.is_set()
    }

    /// Why a budget that has used this much counts as spent, if it does.
    pub(crate) fn lack(&self, used: Amount) -> Option<Lack> {
        if self.is_closed() {
            return Some(Lack::BetweenPeriods);
        }
        self.limit.each().find_map(|(unit, limit)| {
            let used = used.of(unit);
            (used >= limit).then_some(Lack::Spent { unit, used, limit })
        })
    }

    pub fn first_day(&self) -> Option<Date> {
        Some(*self.days.start()).filter(|day| *day != Date::MIN)
    }

    pub fn last_day(&self) -> Option<Date> {
        Some(*self.days.end()).filter(|day| *day != Date::MAX)
    }
}

impl Budget {
    /// With only what a forecast goes by.
    #[must_use]
    pub fn for_seating(&self) -> Self {
        Self {
            parent: self.parent.clone(),
            share: self.share,
            max_gpus: self.max_gpus,
            ..Self::unlimited(&self.name)
        }
    }

    /// One with no parent and no limit, as `default` is until someone creates it.
    pub fn unlimited(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            parent: None,
            share: 1,
            zone: TimeZone::UTC,
            periods: Vec::new(),
            limit: Limit::default(),
            period_limits: BTreeMap::new(),
            per_user: PerUser::default(),
            node_groups: Vec::new(),
            max_gpus: None,
            when_spent: WhenSpent::default(),
            grants: Vec::new(),
            grantable: None,
        }
    }

    /// The budget that `find` has by this name, then each one above it.
    pub fn chain<'a, F: Fn(&str) -> Option<&'a Self>>(
        name: &str,
        find: F,
    ) -> impl Iterator<Item = &'a Self> + use<'a, F> {
        iter::successors(find(name), move |it| find(it.parent.as_ref()?))
    }

    /// In any period.
    pub fn has_limit(&self) -> bool {
        self.limits().any(Limit::is_set)
    }

    fn limits(&self) -> impl Iterator<Item = Limit> {
        iter::once(self.limit).chain(self.period_limits.values().copied())
    }

    /// Whether it has to know what each user has spent.
    pub(crate) fn counts_users(&self) -> bool {
        self.per_user.gpu.is_some() || !self.grants.is_empty() || self.grantable.is_some()
    }

    pub fn day_of(&self, time: Timestamp) -> Date {
        self.zone.to_datetime(time).date()
    }

    /// The instant at which `day` is over here. `None` at the end of the calendar.
    pub fn end_of(&self, day: Date) -> Option<Timestamp> {
        self.zone.to_timestamp(day.tomorrow().ok()?.into()).ok()
    }

    pub fn period_at(&self, time: Timestamp) -> Period {
        let day = self.day_of(time);
        let begun = self.periods.partition_point(|it| *it.start() <= day);
        let last = self.periods[..begun].last();
        let renews = self.periods.get(begun).map(|next| *next.start());
        let current = last.filter(|period| period.contains(&day));
        let days = current.cloned().unwrap_or_else(|| {
            let first = last.and_then(|period| period.end().tomorrow().ok());
            let until = renews.and_then(|next| next.yesterday().ok());
            first.unwrap_or(Date::MIN)..=until.unwrap_or(Date::MAX)
        });
        let is_gap = current.is_none() && !self.periods.is_empty();
        let own = if is_gap {
            self.limits().find(|it| it.is_set())
        } else {
            self.period_limits.get(days.start()).copied()
        };
        Period {
            ends: self.end_of(*days.end()),
            is_gap,
            limit: own.unwrap_or(self.limit),
            days,
            renews,
        }
    }
}

/// The ledger's totals that decisions need.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage {
    /// By budget: its current [`Period`], with all the budgets below it.
    pub spent: BTreeMap<Name, Spent>,
    /// By pool, then by the budget that was charged: the pool's lookback window, less work on spare seats.
    /// The pool's own idle time is under the empty name.
    pub recent: BTreeMap<Name, BTreeMap<Name, Recent>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spent {
    pub total: Amount,
    /// The part that grants of this budget, or of one above it, paid for. No limit counts it.
    pub granted: Amount,
    /// Needed only where the budget has `per_user.gpu` or grants.
    pub by_user: BTreeMap<Name, UserSpent>,
    /// What a limit counts of work outside class, by when it began. Needed only where there is one.
    pub outside_class: BTreeMap<Timestamp, Amount>,
    /// What an hour has lately come to outside class, for the forecast.
    pub pace: Amount,
}

/// Millionths of a GPU-hour.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct UserSpent {
    /// Outside class, and but for what [`Spent::granted`] covers.
    pub gpu: u64,
    /// Drawn on the grants of this very budget.
    pub granted: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Recent {
    /// With warm time, which has no user.
    pub total: Amount,
    pub by_user: BTreeMap<Name, Amount>,
}

/// How a budget stands in its current period, with all the budgets below it.
#[derive(Debug, Clone, PartialEq)]
pub struct BudgetReport {
    pub period: Period,
    /// As far as the ledger is written.
    pub used: Amount,
    /// The part of `used` that grants paid for, and no limit counts.
    pub granted: Amount,
    /// The timetable's classes to the end of the period, with their lead time.
    pub committed: Amount,
    /// At the end of the period: used, committed, and work outside class at its recent pace. With
    /// no end, the first two.
    pub forecast: Amount,
    /// The day on which the forecast reaches the limit, unless it is spent already.
    pub runs_out: Option<Date>,
    /// A limit is reached. One that is [closed](Period::is_closed) is not spent.
    pub is_spent: bool,
    /// The highest budget above it that is spent or closed, unless that only warns.
    pub held_up_by: Option<Unpaid>,
    /// What is used and committed is together past the limit.
    pub overbooked: bool,
    /// Millionths of a GPU that its pods hold.
    pub gpus_in_use: u64,
    /// By pool, for those that it has used within the lookback window or is waiting for.
    pub standings: BTreeMap<Name, Standing>,
}

/// A budget among those of its siblings that use a pool or wait for it, in millionths of their sum.
/// The lowest `used` per `share` goes first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing {
    pub share: u64,
    pub used: u64,
}
