//! What has been used since the last checkpoint.
//!
//! While nothing starts or stops, that is a fixed rate for each budget and user, times the seconds.
//! So the rates are summed once, and each pass only multiplies. Otherwise it is summed once a second,
//! which is as finely as Kubernetes reports a start or an exit.

use std::{iter::zip, ops::Range, sync::Arc};

use jiff::Timestamp;
use schoolbell_planner::{
    Amount, Usage,
    ledger::{Meter, Rules, Second, usage},
};

use crate::observe::Seen;

const HOUR: u64 = 3600;
/// Every hour, and every time zone's day, begins at a multiple of this.
const QUARTER: Second = 900;

#[derive(Default)]
pub(super) struct Unwritten {
    /// What an hour comes to, with since when the meter has been steady and the quarter of an hour.
    rates: Option<([Second; 2], Arc<Usage>)>,
    /// The time that the last pass's figures cover and its second, if they were summed. The first
    /// stands still while pods are listed again, though exits may still be learnt of.
    summed_over: Option<(Range<Second>, Second)>,
}

impl Unwritten {
    /// `rules` are the same in each call.
    pub fn fill_in(&mut self, seen: &mut Seen, meter: &Meter, rules: &Rules, now: Timestamp) {
        let summed = || usage(&meter.unwritten(rules), rules, now);
        let (second, pools) = (now.as_second(), &seen.snapshot.pools);
        let steady = meter.steady().filter(|(span, _)| {
            let all_counts = (pools.iter()).all(|it| second - it.lookback.as_secs() <= span.start);
            all_counts && span.end == second && span.start / QUARTER == second / QUARTER
        });
        let last = self.summed_over.take();
        let Some((span, since)) = steady else {
            self.summed_over = meter.unwritten_time().map(|span| (span, second));
            // A snapshot that was made from nothing has none of the last pass's figures.
            let is_kept = seen.snapshot.unwritten != Usage::default();
            if !(is_kept && last.is_some() && last == self.summed_over) {
                (seen.snapshot.unwritten, seen.rates) = (summed(), None);
            }
            return;
        };

        let key = [since, second / QUARTER];
        self.rates.take_if(|(summed_for, _)| *summed_for != key);
        let (_, rates) = self.rates.get_or_insert_with(|| {
            let mut lines = meter.unwritten(rules);
            let hourly = |used: u128| used * u128::from(HOUR) / u128::from(seconds(&span));
            for used in lines.iter_mut().map(|line| &mut line.used) {
                (used.gpu, used.cost) = (hourly(used.gpu), hourly(used.cost));
            }
            (key, Arc::new(usage(&lines, rules, now)))
        });
        if !(seen.rates.as_ref()).is_some_and(|it| Arc::ptr_eq(it, rates)) {
            (seen.snapshot.unwritten, seen.rates) = (Usage::clone(rates), Some(rates.clone()));
        }
        multiply(rates, &span, &mut seen.snapshot.unwritten);

        if cfg!(debug_assertions) {
            let mut summed = summed();
            // Only the ledger's pace means anything.
            for (summed, rate) in zip(summed.spent.values_mut(), rates.spent.values()) {
                summed.pace = rate.pace;
            }
            assert_eq!(seen.snapshot.unwritten, summed, "the rates are out of date");
        }
    }
}

fn seconds(span: &Range<Second>) -> u64 {
    span.end.abs_diff(span.start)
}

/// `product` has the same names as `rates`.
fn multiply(rates: &Usage, span: &Range<Second>, product: &mut Usage) {
    let times = |rate: u64| rate / HOUR * seconds(span) + rate % HOUR * seconds(span) / HOUR;
    let over = |rate: Amount| Amount {
        gpu: times(rate.gpu),
        cost: times(rate.cost),
    };
    let start = Timestamp::from_second(span.start).unwrap_or_default();
    for (spent, rate) in zip(product.spent.values_mut(), rates.spent.values()) {
        (spent.total, spent.granted) = (over(rate.total), over(rate.granted));
        spent.outside_class =
            (rate.outside_class.values().map(|rate| (start, over(*rate)))).collect();
        for (user, rate) in zip(spent.by_user.values_mut(), rate.by_user.values()) {
            (user.gpu, user.granted) = (times(rate.gpu), times(rate.granted));
        }
    }
    for (pool, rates) in zip(product.recent.values_mut(), rates.recent.values()) {
        for (recent, rate) in zip(pool.values_mut(), rates.values()) {
            recent.total = over(rate.total);
            for (user, rate) in zip(recent.by_user.values_mut(), rate.by_user.values()) {
                *user = over(*rate);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use schoolbell_planner::{
        Terms,
        ledger::{Head, Observation, Run},
    };

    use super::*;

    /// Learns at that millisecond of one more run of a GPU-second, and returns how many are then counted.
    fn counted((unwritten, meter): &mut (Unwritten, Meter), seen: &mut Seen, at: i64) -> u64 {
        let time = |it| Timestamp::from_millisecond(it).unwrap();
        let run = Run {
            uid: at.to_string().into(),
            pool: "teaching".into(),
            node: "node".into(),
            course: None,
            section: None,
            user: "ada".into(),
            seats: 1,
            terms: Terms {
                budget: "vision".into(),
                rate: Amount { gpu: HOUR, cost: 0 },
                ..Terms::default()
            },
            ran: time(1000)..time(2000),
        };
        let observation = Observation {
            snapshot: &seen.snapshot,
            finished: &[run],
            other_nodes: &BTreeSet::new(),
            is_as_before: false,
        };
        meter.see(observation, seen.pods_as_of.unwrap_or(time(at)));
        unwritten.fill_in(seen, meter, &Rules::default(), time(at));
        seen.snapshot.unwritten.spent["vision"].total.gpu
    }

    #[test]
    fn use_is_summed_again_each_second_for_a_new_snapshot_and_after_a_checkpoint() {
        let head = |until| Head {
            until: Some(until),
            ..Head::default()
        };
        let (ledger, seen) = (&mut <(Unwritten, Meter)>::default(), &mut Seen::default());
        ledger.1.follow(&head(0));
        let counts = [10_000, 10_500, 11_000].map(|at| counted(ledger, seen, at));
        assert_eq!(counts, [1, 1, 3]);

        let seen = &mut Seen::default();
        assert_eq!(counted(ledger, seen, 11_100), 4);
        ledger.1.follow(&head(1));
        assert_eq!(counted(ledger, seen, 11_200), 5);

        seen.pods_as_of = Timestamp::from_second(11).ok();
        assert_eq!(
            counted(ledger, seen, 12_000),
            6,
            "while pods are listed again"
        );
    }
}
