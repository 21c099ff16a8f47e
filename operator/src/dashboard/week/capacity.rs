//! A pool's GPUs over a week: as the ledger has them up to now, and as planned from then on.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;
use schoolbell_crds::convert::as_number;
use schoolbell_planner::{
    Pool,
    ledger::{Second, Tally},
};

use crate::dashboard::{plot::seconds, visit::Visit};

const HOUR: Second = 3600;

/// GPUs over stretches of time, in order.
pub type Levels = Vec<(Range<Second>, f64)>;

pub struct Capacity {
    pub planned: Levels,
    pub paid: Levels,
    pub used: Levels,
    /// Of those that are planned.
    pub peak: u32,
    pub spent: Tally,
    pub to_spend: Tally,
    /// Some of the levels are means over more than an hour.
    pub is_coarse: bool,
}

impl Capacity {
    /// The ledger keeps hours, so a real level is the mean of that part of an hour that had nodes.
    pub fn new(visit: &Visit<'_>, pool: &Pool, range: &Range<Timestamp>) -> Self {
        let mut is_coarse = false;
        let mut hours: BTreeMap<Second, (Range<Second>, Tally, Tally)> = BTreeMap::new();
        let lines = visit.seen.ledger.lines();
        for line in lines.filter(|it| *it.account.pool == pool.name && it.account.in_totals()) {
            let from = line.span.start.max(range.start.as_second());
            let to = line.span.end.min(range.end.as_second());
            is_coarse |= from < to && line.span.end - line.span.start > HOUR;
            for hour in (from / HOUR..).take_while(|hour| from < to && hour * HOUR < to) {
                let part = from.max(hour * HOUR)..to.min((hour + 1) * HOUR);
                let tally = line.used_in(&part);
                let (span, paid, used) = hours
                    .entry(hour)
                    .or_insert_with(|| (part.clone(), Tally::default(), Tally::default()));
                *span = span.start.min(part.start)..span.end.max(part.end);
                *paid += tally;
                if line.account.kind.has_user() {
                    *used += tally;
                }
            }
        }
        let level = |span: &Range<Second>, tally: &Tally| {
            (
                span.clone(),
                as_number(tally.amount().gpu) * seconds(HOUR) / seconds(span.end - span.start),
            )
        };
        let (from, to) = (range.start.max(visit.now), range.end);
        let steps = visit
            .seen
            .terms
            .get(&pool.name)
            .into_iter()
            .flat_map(|it| &it.steps);
        let steps = steps
            .map(|it| {
                (
                    it.span.start.max(from).as_second()..it.span.end.min(to).as_second(),
                    it,
                )
            })
            .filter(|(span, _)| !span.is_empty());
        Self {
            is_coarse,
            peak: steps.clone().map(|(_, it)| it.gpus).max().unwrap_or(0),
            spent: hours.values().map(|(_, paid, _)| *paid).sum(),
            to_spend: (steps
                .clone()
                .map(|(span, it)| Tally::of(it.rate, span.end - span.start)))
            .sum(),
            planned: (steps
                .filter(|(_, it)| it.gpus > 0)
                .map(|(span, it)| (span, it.gpus.into())))
            .collect(),
            paid: hours
                .values()
                .map(|(span, paid, _)| level(span, paid))
                .collect(),
            used: hours
                .values()
                .map(|(span, _, used)| level(span, used))
                .collect(),
        }
    }

    pub fn most(&self) -> f64 {
        let levels = self.planned.iter().chain(&self.paid);
        levels
            .map(|(_, level)| (level - 0.01).ceil())
            .fold(0.0, f64::max)
    }
}

pub fn within<'a>(
    levels: &'a Levels,
    range: &Range<Timestamp>,
) -> impl Iterator<Item = (Range<Second>, f64)> + use<'a> {
    let (start, end) = (range.start.as_second(), range.end.as_second());
    (levels.iter())
        .map(move |(span, level)| (span.start.max(start)..span.end.min(end), *level))
        .filter(|(span, _)| !span.is_empty())
}

pub fn gpu_hours(levels: &Levels, range: &Range<Timestamp>) -> f64 {
    within(levels, range)
        .map(|(span, level)| level * seconds(span.end - span.start) / seconds(HOUR))
        .sum()
}
