//! What a seat is expected to cost before it has a node.

use std::collections::BTreeMap;

use crate::{Amount, Course, Gpus, Name, NodeGroup, Snapshot, inventory::shape_of};

/// By pool and profile, the rate of one seat in each group that can run it, in order of preference.
pub(crate) struct Rates<'a>(BTreeMap<(&'a str, &'a str), Vec<(&'a NodeGroup, Amount)>>);

impl<'a> Rates<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut rates = BTreeMap::<_, Vec<_>>::new();
        for pool in &snapshot.pools {
            for group in &pool.groups {
                let Some((gpus, _)) = shape_of(pool, group, &snapshot.nodes) else {
                    continue;
                };
                for profile in pool.profiles.iter().filter(|it| pool.offers(it, group)) {
                    let rate = gpus
                        .seats_for(profile)
                        .map(|all| (group, part_of(group, gpus, 1, all)));
                    let key = (pool.name.as_str(), profile.name.as_str());
                    rates.entry(key).or_default().extend(rate);
                }
            }
        }
        Self(rates)
    }

    /// In the group that is tried first.
    pub fn usual(&self, course: &Course, profile: &str) -> Amount {
        self.all(&course.pool, profile, &course.node_groups)
            .next()
            .unwrap_or_default()
    }

    pub fn least(&self, pool: &str, profile: &str, groups: &[Name]) -> Amount {
        (self.all(pool, profile, groups).reduce(Amount::min)).unwrap_or_default()
    }

    fn all<'b>(
        &'b self,
        pool: &'b str,
        profile: &'b str,
        groups: &'b [Name],
    ) -> impl Iterator<Item = Amount> {
        let rates: &BTreeMap<(&str, &str), _> = &self.0;
        let all = rates.get(&(pool, profile)).into_iter().flatten();
        all.filter(|(group, _)| group.is_among(groups))
            .map(|(_, rate)| *rate)
    }
}

/// The rate of `seats` on a node that has `all`.
pub(crate) fn part_of(group: &NodeGroup, gpus: &Gpus, seats: u32, all: u32) -> Amount {
    group.rate(gpus.count).part(seats.into(), all.into())
}
