//! GPU time and money.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Mul, Sub},
};

use jiff::SignedDuration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    GpuHours,
    Money,
}

/// Millionths of a GPU-hour, and of the currency. As a rate it is what one hour comes to, so that
/// `gpu` is then millionths of a GPU. Arithmetic saturates, and rounds down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Amount {
    pub gpu: u64,
    pub cost: u64,
}

impl Amount {
    /// One GPU-hour, one GPU, or one unit of the currency.
    pub const ONE: u64 = 1_000_000;

    pub(crate) fn of(self, unit: Unit) -> u64 {
        match unit {
            Unit::GpuHours => self.gpu,
            Unit::Money => self.cost,
        }
    }

    /// What this rate comes to in `time`.
    #[must_use]
    pub fn over(self, time: SignedDuration) -> Self {
        self.part(u64::try_from(time.as_millis()).unwrap_or(0), 3_600_000)
    }

    /// Nothing if `whole` is zero.
    #[must_use]
    pub fn part(self, part: u64, whole: u64) -> Self {
        self.zip(self, |amount, _| {
            let exact = (u128::from(amount) * u128::from(part)).checked_div(whole.into());
            u64::try_from(exact.unwrap_or(0)).unwrap_or(u64::MAX)
        })
    }

    /// The smaller of each figure.
    #[must_use]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, u64::min)
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            gpu: combine(self.gpu, other.gpu),
            cost: combine(self.cost, other.cost),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }
}

impl Mul<u32> for Amount {
    type Output = Self;

    fn mul(self, times: u32) -> Self {
        self.part(times.into(), 1)
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Add::add)
    }
}

/// Writes millionths for people: two decimals, or four where the number is under one.
#[derive(Debug, Clone, Copy)]
pub struct Millionths(pub u64);

impl fmt::Display for Millionths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = if self.0 < Amount::ONE { 100 } else { 10_000 };
        let rounded = self.0.saturating_add(step / 2) / step * step;
        let text = format!("{}.{:06}", rounded / Amount::ONE, rounded % Amount::ONE);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_written_as_people_would() {
        let written = [0, 1_250, 500_000, 999_999, 40_000_000, 412_503_100]
            .map(|figure| Millionths(figure).to_string());
        assert_eq!(written, ["0", "0.0013", "0.5", "1", "40", "412.5"]);
    }
}
