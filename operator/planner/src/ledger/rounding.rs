//! Rounds the rows of a table so that, as printed, they add up to its total.

use std::cmp::Reverse;

use super::line::Tally;
use crate::model::Amount;

/// In steps of so many millionths. The total is rounded by itself, so it is the same however the rows divide it.
pub fn round(rows: &[Tally], step: u64) -> Vec<Amount> {
    let total = rows.iter().copied().sum::<Tally>().amount();
    let gpu = column(rows.iter().map(|it| it.gpu), total.gpu, step);
    let cost = column(rows.iter().map(|it| it.cost), total.cost, step);
    gpu.into_iter()
        .zip(cost)
        .map(|(gpu, cost)| Amount { gpu, cost })
        .collect()
}

/// Each is rounded down, and then those that lost the most are rounded up instead.
fn column(exact: impl Iterator<Item = u128>, total: u64, step: u64) -> Vec<u64> {
    let unit = u128::from(step) * 3600;
    let split = |it: u128| (u64::try_from(it / unit).unwrap_or(u64::MAX), it % unit);
    let (mut steps, lost): (Vec<u64>, Vec<u128>) = exact.map(split).unzip();
    let given = steps.iter().copied().fold(0, u64::saturating_add);
    let missing = (total.saturating_add(step / 2) / step).saturating_sub(given);
    let mut order: Vec<usize> = (0..steps.len()).collect();
    order.sort_by_key(|it| Reverse(lost[*it]));
    for (index, _) in order.into_iter().zip(0..missing) {
        steps[index] += 1;
    }
    steps
        .into_iter()
        .map(|it| it.saturating_mul(step))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirds_add_up_to_the_whole() {
        let third = Tally::of(
            Amount {
                gpu: Amount::ONE,
                cost: 2 * Amount::ONE,
            },
            1200,
        );
        let shown = |step| {
            round(&[third; 3], step)
                .into_iter()
                .map(|it| (it.gpu, it.cost))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            shown(100),
            [(333_400, 666_700), (333_300, 666_700), (333_300, 666_600)]
        );
        assert_eq!(
            shown(1),
            [(333_334, 666_667), (333_333, 666_667), (333_333, 666_666)]
        );
    }
}
