//! Durations as flags give them.

use std::time::Duration;

use schoolbell_crds::scalars;

pub fn period(text: &str) -> Result<Duration, &'static str> {
    let period = duration(text).ok().filter(|period| !period.is_zero());
    period.ok_or("use a duration above zero, such as 90s or 15m")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = scalars::Duration::from(text).read();
    (duration.map(jiff::SignedDuration::unsigned_abs)).ok_or("use a duration such as 0s or 15m")
}
