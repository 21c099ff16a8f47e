//! When waiting pods are told their news.
//!
//! Each seat that is given changes the place of everyone behind, so news is held back for a while. A
//! pool's whole line is then told at once, lest two pods show the same place.

use std::{collections::HashMap, time::Duration};

use tokio::time::Instant;

/// Most waits are over sooner, and not worth two writes.
const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(10);
/// A long line waits longer, so that it costs few writes a second.
const FOR_EACH_IN_LINE: Duration = Duration::from_millis(100);

/// Those who are told together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Audience {
    /// By pool.
    Line(String),
    /// By UID, a pod that waits for a new reason.
    NewReason(String),
    NewDetails(String),
}

/// Since when each has had news that it has not been told.
#[derive(Default)]
pub(super) struct Pacing(HashMap<Audience, Instant>);

impl Pacing {
    /// Takes all the news there is. Returns at most `room` that are due, and when more will be.
    pub fn release<T>(
        &mut self,
        news: HashMap<Audience, Vec<T>>,
        room: usize,
        now: Instant,
    ) -> (Vec<T>, Option<Instant>) {
        let (earlier, mut released, mut next) = (std::mem::take(&mut self.0), Vec::new(), None);
        for (audience, mut all) in news {
            let since = earlier.get(&audience).copied().unwrap_or(now);
            let due = since + audience.pause(all.len());
            if due <= now {
                released.extend(all.drain(..all.len().min(room - released.len())));
            }
            if !all.is_empty() {
                next = next.into_iter().chain([due]).min();
                self.0.insert(audience, since);
            }
        }
        (released, next)
    }
}

impl Audience {
    fn pause(&self, pods: usize) -> Duration {
        let pods = u32::try_from(pods).unwrap_or(u32::MAX);
        match self {
            Self::Line(_) => (FOR_EACH_IN_LINE * pods).clamp(SHORTEST, LONGEST),
            Self::NewReason(_) => SHORTEST,
            Self::NewDetails(_) => LONGEST,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each report is its second, and how many in line have news. Each answer is how many are told.
    fn told<const N: usize>(reports: [(u64, usize); N]) -> [usize; N] {
        let (start, mut pacing) = (Instant::now(), Pacing::default());
        reports.map(|(second, pods)| {
            let news = HashMap::from([(Audience::Line("teaching".into()), vec![(); pods])]);
            let now = start + Duration::from_secs(second);
            pacing.release(news, 64, now).0.len()
        })
    }

    #[test]
    fn those_who_are_pushed_back_are_told_with_those_who_come_before_them() {
        assert_eq!(told([(0, 1), (1, 1), (2, 3), (3, 5)]), [0, 1, 0, 5]);
    }

    #[test]
    fn a_long_line_waits_longer_and_is_then_told_without_a_pause() {
        let reports = [(0, 150), (9, 150), (10, 150), (10, 86), (10, 22), (10, 1)];
        assert_eq!(told(reports), [0, 0, 64, 64, 22, 0]);
    }
}
