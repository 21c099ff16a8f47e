//! How many seats a GPU would bear, from a course's measured use. `docs/sharing.md` has the method.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schoolbell_planner::{MOST_OVERSUBSCRIPTION, Resources, Shape};
use serde::Serialize;

use super::crowding::Sharing;
use crate::class_use::{ClassUse, Moment, Peak, STEP_MIB};

const MOST_SEATS: u32 = 48;
/// A seat gets this much of the peak, for the run that is a little larger than those measured.
const HEADROOM_PERCENT: u64 = 120;
/// Beyond this, students queue noticeably for the GPU.
const BUSIEST_PERCENT: u64 = 80;
/// The most of the time that a card may be full, with that headroom on every pod.
const SELDOM: f64 = 0.01;
/// The same with no headroom, for a class that is packed because GPUs have run out.
const WHEN_PACKED: f64 = 0.05;

/// All of a course's summaries together.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub pods: u32,
    /// The 95th percentile, so that one runaway notebook does not size the class.
    pub peak_memory_mib: Option<u64>,
    pub busy_seconds: u64,
    pub measured_seconds: u64,
    /// False if no class was measured. Every pod is then taken to be at that peak at once.
    pub measured_in_class: bool,
    #[serde(skip)]
    pub(super) moments: Vec<Moment>,
}

/// What a GPU would bear.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Bearing {
    pub limit_mib: u64,
    pub seats: u32,
    pub limited_by: Limit,
    pub packed_seats: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Limit {
    GpuMemory,
    BusyTime,
    NodeResources,
    Oversubscription,
    MostSeats,
}

impl Totals {
    pub fn of(classes: &[ClassUse], now: Timestamp) -> Self {
        let mut peaks: BTreeMap<u64, u32> = BTreeMap::new();
        for peak in classes.iter().flat_map(|class| &class.peaks) {
            *peaks.entry(peak.mib).or_default() += peak.pods;
        }
        let mut rank = (peaks.values().sum::<u32>() * 95).div_ceil(100);
        let peak = peaks.into_iter().find(|(_, pods)| {
            rank = rank.saturating_sub(*pods);
            rank == 0
        });
        let open = classes
            .iter()
            .flat_map(|it| &it.current)
            .map(|it| it.moment(now));
        let closed = classes.iter().flat_map(|it| it.moments.clone());
        let mut moments: Vec<Moment> = closed.chain(open).collect();
        let measured_in_class = moments.iter().flat_map(|it| &it.held).any(|it| it.mib > 0);
        if !measured_in_class {
            let held = Vec::from_iter(peak.map(|(mib, _)| Peak { mib, pods: 1 }));
            moments = vec![Moment { held, seconds: 1 }];
        }
        Self {
            measured_in_class,
            moments,
            pods: classes.iter().map(|class| class.pods).sum(),
            peak_memory_mib: peak.map(|(mib, _)| mib),
            busy_seconds: classes.iter().map(|class| class.busy_seconds).sum(),
            measured_seconds: classes.iter().map(|class| class.measured_seconds).sum(),
        }
    }

    /// Rounded up, so that any work shows.
    pub fn busy_percent(&self) -> Option<u64> {
        (self.measured_seconds > 0)
            .then(|| (self.busy_seconds * 100).div_ceil(self.measured_seconds))
    }

    /// What is missing, if this is too little to advise on.
    pub fn lack(&self, least_seconds: u64) -> Option<String> {
        if self.pods == 0 {
            Some("none of its pods has been measured".into())
        } else if self.peak_memory_mib.is_none() {
            Some("none of its pods has used the GPU".into())
        } else if self.measured_seconds < least_seconds {
            Some(format!(
                "its pods' activity is known for {} s in all, and {least_seconds} s are needed",
                self.measured_seconds
            ))
        } else {
            None
        }
    }

    /// On each GPU of such a node. `None` if its GPUs' memory is unknown, or less than one pod has used.
    pub(super) fn bearing(
        &self,
        node: &Shape,
        seat: Resources,
        class_seats: u32,
    ) -> Option<Bearing> {
        let card_mib = node.gpus.memory_bytes? >> 20;
        let peak =
            (self.peak_memory_mib).filter(|it| *it <= card_mib.next_multiple_of(STEP_MIB))?;
        let limit_mib = (peak * HEADROOM_PERCENT)
            .div_ceil(100)
            .next_multiple_of(STEP_MIB)
            .min(card_mib);
        let seats =
            |count: Option<u64>| count.and_then(|it| it.try_into().ok()).unwrap_or(u32::MAX);
        let hard = [
            (
                node.allocatable.holds(seat) / node.gpus.count.max(1),
                Limit::NodeResources,
            ),
            (
                seats((card_mib * u64::from(MOST_OVERSUBSCRIPTION)).checked_div(limit_mib)),
                Limit::Oversubscription,
            ),
            (MOST_SEATS, Limit::MostSeats),
        ];
        let (most, hard) = hard.into_iter().min_by_key(|(seats, _)| *seats)?;
        // One past the most, so that memory is named only where it is the cause.
        let fitting = |card_mib, bearable| {
            let sharing = |seats_per_gpu| Sharing {
                seats_per_gpu,
                limit_mib,
                card_mib,
                class_seats,
            };
            let counts: Vec<u32> = (1..=most + 1).collect();
            let fit =
                counts.partition_point(|it| sharing(*it).full_share(&self.moments) <= bearable);
            seats(fit.try_into().ok())
        };
        let by_time =
            (self.measured_seconds * BUSIEST_PERCENT).checked_div(self.busy_seconds * 100);
        let limits = [
            (
                fitting(card_mib * 100 / HEADROOM_PERCENT, SELDOM),
                Limit::GpuMemory,
            ),
            (seats(by_time), Limit::BusyTime),
            (most, hard),
        ];
        let (usual, limited_by) = limits.into_iter().min_by_key(|(seats, _)| *seats)?;
        Some(Bearing {
            limit_mib,
            seats: usual.max(1),
            limited_by,
            // An Exclusive profile cannot be packed.
            packed_seats: match usual {
                0 | 1 => 1,
                _ => fitting(card_mib, WHEN_PACKED).min(most).max(1),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
    use schoolbell_planner::Gpus;

    use super::*;
    use crate::class_use::Counted;

    /// Each pod was measured for an hour.
    fn class(peaks: &[u64], busy: u64) -> Totals {
        let mut class = ClassUse::new(Time(Timestamp::UNIX_EPOCH), false);
        for (uid, &mib) in peaks.iter().enumerate() {
            class.count(
                &uid.to_string(),
                Counted {
                    mib,
                    busy,
                    measured: 3600,
                },
            );
        }
        Totals::of(&[class], Timestamp::UNIX_EPOCH)
    }

    fn on_a_t4(measured: &Totals, cores: u64) -> Option<(u32, Limit)> {
        bearing(measured, cores).map(|it| (it.seats, it.limited_by))
    }

    /// For a class of eight.
    fn bearing(measured: &Totals, cores: u64) -> Option<Bearing> {
        let node = Shape {
            gpus: Gpus {
                model: "T4".into(),
                count: 1,
                memory_bytes: Some(15_360 << 20),
                mig_capable: None,
            },
            allocatable: Resources {
                cpu_millis: 8000,
                ..Resources::UNLIMITED
            },
        };
        measured.bearing(
            &node,
            Resources {
                cpu_millis: cores * 1000,
                ..Resources::default()
            },
            8,
        )
    }

    #[test]
    fn a_light_class_is_limited_by_memory_and_not_by_its_one_outlier() {
        // 15,360 / (2,048 x 1.2) = 6.25; 80% / 5% = 16; 8 cores / 1 = 8.
        let light = class(&[[2000; 19].as_slice(), &[14_000]].concat(), 180);
        assert_eq!(light.peak_memory_mib, Some(2048));
        assert_eq!(on_a_t4(&light, 1), Some((6, Limit::GpuMemory)));
        assert_eq!(on_a_t4(&light, 2), Some((4, Limit::NodeResources)));
    }

    #[test]
    fn a_heavy_class_is_limited_by_busy_time() {
        // 15,360 / (4,096 x 1.2) = 3.1; 80% / 60% = 1.3.
        assert_eq!(
            on_a_t4(&class(&[4000; 10], 2160), 1),
            Some((1, Limit::BusyTime))
        );
        assert_eq!(
            on_a_t4(&class(&[15_000], 0), 1),
            Some((1, Limit::GpuMemory))
        );
        assert_eq!(on_a_t4(&class(&[20_000], 0), 1), None);
        let alone = bearing(&class(&[4000; 10], 2160), 1).unwrap();
        assert_eq!(alone.packed_seats, 1);
    }

    /// Eight students hold 512 MiB, and each holds 4,096 for one of the class's eight stretches of ten minutes.
    fn taking_turns(turn_of: fn(i64) -> i64) -> Totals {
        let at = |turn: i64| Timestamp::from_second(600 * turn).unwrap();
        let mut class = ClassUse::new(Time(at(0)), false);
        for pod in 0..8 {
            let totals = Counted {
                mib: 4096,
                busy: 0,
                measured: 4800,
            };
            class.count(&pod.to_string(), totals);
        }
        for turn in 0..8 {
            let each = (0..8).map(|pod| if turn_of(pod) == turn { 4096 } else { 512 });
            class.hold(each, at(turn), at(8));
        }
        // The class is long over, and its last moment ended with it.
        Totals::of(&[class], at(100))
    }

    fn full_percent(measured: &Totals, seats_per_gpu: u32) -> String {
        let sharing = Sharing {
            seats_per_gpu,
            limit_mib: 5120,
            card_mib: 15_360,
            class_seats: 8,
        };
        format!("{:.2}", 100.0 * sharing.full_share(&measured.moments))
    }

    #[test]
    fn a_class_whose_peaks_coincide_is_not_oversubscribed() {
        // 4,096 x 1.2 rounds up to 5,120. Three peaks fit in 15,360 / 1.2, and four fill the card for an eighth of the time.
        let together = taking_turns(|_| 3);
        let expected = Bearing {
            limit_mib: 5120,
            seats: 3,
            limited_by: Limit::GpuMemory,
            packed_seats: 3,
        };
        assert_eq!(bearing(&together, 0), Some(expected));
        assert_eq!(
            [3, 4].map(|it| full_percent(&together, it)),
            ["0.00", "12.50"]
        );
    }

    #[test]
    fn a_class_whose_peaks_do_not_coincide_is() {
        // Twelve seats hold at most 2 x 4,096 + 10 x 512 = 13,312, which is past 15,360 / 1.2. Eleven hold 12,800.
        let apart = taking_turns(|pod| pod);
        let expected = Bearing {
            limit_mib: 5120,
            seats: 11,
            limited_by: Limit::GpuMemory,
            packed_seats: 12,
        };
        assert_eq!(bearing(&apart, 0), Some(expected));
        // In two halves, four seats are full if all are of the busy half: 1 of 70 ways, for a quarter of the time.
        // Five are full with four of that half, in 4 of 56 ways. Three of it and two others hold 13,312, and fit.
        let halves = taking_turns(|pod| pod % 2);
        assert_eq!([4, 5].map(|it| full_percent(&halves, it)), ["0.36", "1.79"]);
        assert_eq!(on_a_t4(&halves, 0), Some((4, Limit::GpuMemory)));
    }

    #[test]
    fn too_little_data_is_named() {
        assert!(
            class(&[], 0)
                .lack(600)
                .unwrap()
                .contains("has been measured")
        );
        assert!(
            class(&[0, 0], 0)
                .lack(600)
                .unwrap()
                .contains("has used the GPU")
        );
        assert!(
            class(&[500], 0)
                .lack(7200)
                .unwrap()
                .contains("3600 s in all")
        );
        assert_eq!(class(&[500], 0).lack(600), None);
    }
}
