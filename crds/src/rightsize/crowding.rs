//! How often a card would have been full, had a course's students shared it so many at a time.

use std::iter::repeat_n;

use crate::class_use::{Moment, STEP_MIB, pods};

/// A larger class is no different, to within what is measured.
const MOST_PODS: u64 = 100;

/// One way to seat a class.
#[derive(Clone, Copy)]
pub(super) struct Sharing {
    pub seats_per_gpu: u32,
    /// No pod holds more.
    pub limit_mib: u64,
    /// The card is full if they hold more together.
    pub card_mib: u64,
    pub class_seats: u32,
}

impl Sharing {
    /// The part of the time, from 0 to 1. `moments` are not empty.
    #[expect(clippy::cast_precision_loss, reason = "far below 2^53 seconds")]
    pub fn full_share(self, moments: &[Moment]) -> f64 {
        let full = moments.iter().map(|it| self.chance(it) * it.seconds as f64);
        full.sum::<f64>() / moments.iter().map(|it| it.seconds).sum::<u64>().max(1) as f64
    }

    /// Counts the ways to pick a card's students from the class. Where few were measured, each stands for several.
    fn chance(self, moment: &Moment) -> f64 {
        let index = |it: u64| usize::try_from(it).unwrap_or(usize::MAX);
        let (measured, seats) = (pods(&moment.held).max(1), u64::from(self.seats_per_gpu));
        let copies =
            (u64::from(self.class_seats).min(MOST_PODS) / measured).max(seats.div_ceil(measured));
        let each = moment.held.iter().flat_map(|it| {
            let steps = it.mib.min(self.limit_mib).div_ceil(STEP_MIB);
            repeat_n(index(steps), index(u64::from(it.pods) * copies))
        });
        // By how many are picked, and by the steps that those hold. The last column is for a full card.
        let (full, seats) = (index(self.card_mib / STEP_MIB) + 1, index(seats));
        let mut ways = vec![vec![0.0_f64; full + 1]; seats + 1];
        ways[0][0] = 1.0;
        for steps in each {
            for picked in (0..seats).rev() {
                let (fewer, more) = ways.split_at_mut(picked + 1);
                for (sum, count) in fewer[picked].iter().enumerate() {
                    more[0][(sum + steps).min(full)] += count;
                }
            }
        }
        ways[seats][full] / ways[seats].iter().sum::<f64>().max(1.0)
    }
}
