//! GPUs over time, and the rounding of what they add up to.

use schoolbell_planner::Amount;

use crate::{HOUR, Log, NodeLife, Run, level::Level};

pub(super) fn gpus(node: &NodeLife) -> u64 {
    u64::from(node.gpus) * Amount::ONE
}

pub(super) fn gpus_paid(log: &Log) -> Level {
    Level::of(
        log.nodes
            .iter()
            .map(|it| (it.requested..it.released, gpus(it))),
    )
}

pub(super) fn gpus_held<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Level {
    Level::of(
        runs.into_iter()
            .filter_map(|run| Some((run.ran.clone()?, run.gpus))),
    )
}

/// Of millionths times seconds, such as GPU-hours or a cost.
pub(super) fn whole_hours(area: i128) -> f64 {
    rounded(area, i128::from(HOUR) * i128::from(Amount::ONE), 2)
}

pub(super) fn ratio(part: i128, whole: i128) -> Option<f64> {
    (whole > 0).then(|| rounded(part, whole, 4))
}

#[expect(
    clippy::cast_precision_loss,
    reason = "a figure has far fewer than 15 digits"
)]
pub(super) fn rounded(part: i128, whole: i128, decimals: u32) -> f64 {
    let scale = 10_i128.pow(decimals);
    ((part * scale + whole / 2) / whole) as f64 / scale as f64
}
