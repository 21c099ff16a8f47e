//! What an EXDATE means when no instance starts at its time. HIS LSF, for one, writes a dropped day
//! at a fixed hour.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};

use super::error::EventFault;
use super::event::When;
use super::note::Oddity;
use super::placing::{Instance, Named, Placer};

/// What overrides have done to a series' days.
#[derive(Debug, Default)]
pub(super) struct Moves {
    /// Instances that are cancelled, gone to another day, or changed since the EXDATEs were written.
    pub spared: HashSet<Timestamp>,
    /// How many classes each day has gained from other days.
    pub gained: BTreeMap<Date, usize>,
}

/// For each of `days` with such an EXDATE, what to say, and the instance to remove if there is one.
/// `instances` has all of those days' instances, `excepted` or not.
pub(super) fn by_day(
    exdates: &[When],
    series: Placer<'_>,
    days: &RangeInclusive<DateTime>,
    instances: &[Instance],
    excepted: &Named,
    moves: &Moves,
) -> Result<Vec<(Oddity, Option<Timestamp>)>, EventFault> {
    let mut inexact = BTreeMap::new();
    for when in exdates {
        let When::At(moment) = when else { continue };
        let instant = series.instant(moment)?;
        let local = series.shows(instant);
        let is_exact = instances
            .binary_search_by_key(&instant, |it| it.start)
            .is_ok();
        if !is_exact && days.contains(&local) {
            inexact.insert(local.date(), (local, moment.time));
        }
    }
    let on = |day: Date| {
        let from = instances.partition_point(|it| it.time.date() < day);
        &instances[from..from + instances[from..].partition_point(|it| it.time.date() == day)]
    };
    let is_left = |it: &Instance| !excepted.has(it) && !moves.spared.contains(&it.start);
    let verdict = |(day, (exdate, written)): (Date, (DateTime, DateTime))| {
        // An exporter that writes a date as midnight in UTC means the date as written.
        let (is_midnight, written) = (written.time() == Time::midnight(), written.date());
        let may_mean_another = is_midnight && written != day && on(written).iter().any(is_left);
        match (on(day), moves.gained.get(&day).copied().unwrap_or(0)) {
            // One that is left over from an earlier form of the series is no news.
            ([], _) => (on(written).iter().any(is_left))
                .then_some((Oddity::ExdateOnNoDay { exdate }, None)),
            (all, _) if !all.iter().any(is_left) => None,
            _ if may_mean_another => Some((
                Oddity::ExdateOnEitherDay {
                    local: day,
                    written,
                },
                None,
            )),
            ([only], 0) => {
                let class = only.time.time();
                Some((
                    Oddity::ExdateAtAnotherHour { exdate, class },
                    Some(only.start),
                ))
            }
            (all, gained) => {
                let classes = all.len() + gained;
                Some((Oddity::ExdateAmongSeveral { exdate, classes }, None))
            }
        }
    };
    Ok(inexact.into_iter().filter_map(verdict).collect())
}
