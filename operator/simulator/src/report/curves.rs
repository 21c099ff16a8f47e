//! GPUs over time, for plots.

use std::ops::Range;

use schoolbell_planner::Amount;

use super::sums::{gpus_held, gpus_paid, rounded};
use crate::{HOUR, Log, Seconds, level::Level};

const DAY: Seconds = 24 * HOUR;

/// The mean number of GPUs in each of the equal steps of a span.
#[derive(Debug, Clone, PartialEq)]
pub struct Curves {
    pub paid: Vec<f64>,
    pub held: Vec<f64>,
}

impl Curves {
    pub fn of(log: &Log, span: &Range<Seconds>, most_steps: Seconds) -> Self {
        let length = span.end - span.start;
        let steps = most_steps.min(length);
        let edge = |step: Seconds| span.start + length * step / steps;
        let means = |level: Level| {
            let mean = |step: Seconds| {
                let (from, to) = (edge(step), edge(step + 1));
                rounded(
                    level.area(&(from..to)),
                    i128::from(to - from) * i128::from(Amount::ONE),
                    2,
                )
            };
            (0..steps).map(mean).collect()
        };
        Self {
            paid: means(gpus_paid(log)),
            held: means(gpus_held(&log.runs)),
        }
    }

    /// Of the whole days up to `end`, the first in which users held the most GPU time.
    pub fn busiest_day(log: &Log, end: Seconds) -> Option<Range<Seconds>> {
        let held = gpus_held(&log.runs);
        let days = (0..end / DAY).map(|day| day * DAY..(day + 1) * DAY);
        days.rev().max_by_key(|day| held.area(day))
    }
}
