//! How many seats a course should book, from who came to its classes.

use jiff::Timestamp;
use serde::Serialize;

use crate::homework::Attendance;

const FEWEST_CLASSES: usize = 3;
const MOST_CLASSES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SeatAdvice {
    pub classes: usize,
    /// The fullest of them.
    pub came: u32,
    pub of_seats: u32,
    /// For `spec.seats`.
    pub seats: u32,
    /// Negative for more seats. `None` where the pool's nodes are not known.
    pub saving_per_hour: Option<f64>,
}

impl SeatAdvice {
    /// A tenth more than the fullest of its last classes had. One that nobody came to was most likely not held.
    pub fn of(history: &[Attendance], seats_now: u32, now: Timestamp) -> Option<Self> {
        let held = (history.iter()).filter(|it| !it.deadline && it.end.0 <= now && it.came > 0);
        let held: Vec<_> = held.take(MOST_CLASSES).collect();
        // A meeting may have seats of its own.
        let scaled = |it: &&&Attendance| (it.came * seats_now).div_ceil(it.seats.max(1));
        let fullest = held
            .iter()
            .max_by_key(scaled)
            .filter(|_| held.len() >= FEWEST_CLASSES)?;
        let needed = scaled(&fullest);
        let with_margin = needed + needed.div_ceil(10);
        Some(Self {
            classes: held.len(),
            came: fullest.came,
            of_seats: fullest.seats,
            // The margin alone is no reason for more.
            seats: if needed <= seats_now {
                with_margin.min(seats_now)
            } else {
                with_margin
            },
            saving_per_hour: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    fn advised(came: &[u32]) -> Option<u32> {
        let class = |came: &u32| Attendance {
            seats_short: None,
            start: Time(Timestamp::UNIX_EPOCH),
            end: Time(Timestamp::UNIX_EPOCH),
            deadline: false,
            seats: 50,
            came: *came,
            at_once: *came,
            waited: 0,
            never_seated: 0,
            slowest_start: None,
        };
        let history: Vec<_> = came.iter().map(class).collect();
        SeatAdvice::of(&history, 50, Timestamp::UNIX_EPOCH).map(|it| it.seats)
    }

    #[test]
    fn seats_follow_the_fullest_of_the_last_classes_that_were_held() {
        assert_eq!(advised(&[20, 0, 31]), None);
        assert_eq!(advised(&[20, 31, 25]), Some(35));
        assert_eq!(advised(&[20, 49, 25]), Some(50));
        assert_eq!(advised(&[20, 55, 25]), Some(61));
        assert_eq!(advised(&[[20; 8].as_slice(), &[50]].concat()), Some(22));
    }
}
