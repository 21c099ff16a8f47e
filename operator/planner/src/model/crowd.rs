//! How many images one node may have to pull for classes that share a bell.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Course, Crowds, Name, NodeGroup, Pool, Profile, Snapshot};

/// A class's seats and images.
type Class<'a> = (u32, &'a [Name]);

impl Crowds {
    pub fn of<'a>(pool: &Pool, courses: impl IntoIterator<Item = &'a Course>) -> Self {
        let mut bells: HashMap<_, (&Profile, Vec<Class<'_>>)> = HashMap::default();
        let held = |it: &&Course| it.pool == pool.name && !it.suspended && !it.images.is_empty();
        let courses = courses.into_iter().filter(|_| pool.timing.learns_lead);
        for course in courses.filter(held) {
            for window in &course.windows {
                let Some(profile) = pool.profile(Some(&window.profile)) else {
                    continue;
                };
                let bell = bells.entry((window.start, &profile.cut));
                let (_, classes) = bell.or_insert((profile, Vec::new()));
                classes.push((window.seats, &course.images));
            }
        }
        let mut crowds = BTreeMap::<_, Vec<_>>::new();
        for ((bell, cut), (profile, classes)) in bells.iter_mut().filter(|it| it.1.1.len() > 1) {
            for (place, group) in pool.groups.iter().enumerate() {
                let images = most_images(classes, seats_of(pool, group, profile));
                if images > 2 {
                    let crowds = crowds.entry(*bell).or_default();
                    crowds.push((place, (*cut).clone(), images));
                    crowds.sort_unstable();
                }
            }
        }
        Self(crowds)
    }
}

/// Those of one node. Until its shape is known, it may hold all the classes.
fn seats_of(pool: &Pool, group: &NodeGroup, profile: &Profile) -> u32 {
    let shape = pool.known_shape(group);
    shape.map_or(u32::MAX, |it| it.gpus.seats_for(profile).unwrap_or(0))
}

/// Classes fill nodes one at a time, so a node has parts of two, and whole ones between those.
fn most_images(classes: &mut [Class<'_>], seats: u32) -> usize {
    classes.sort_unstable_by_key(|(seats, _)| *seats);
    let whole = classes.iter().scan(2, |taken: &mut u32, (own, _)| {
        *taken = taken.saturating_add(*own);
        (*taken <= seats).then_some(())
    });
    let sharers = whole.count() + seats.min(2) as usize;
    let distinct: BTreeSet<_> = classes.iter().flat_map(|(_, images)| *images).collect();
    classes.sort_unstable_by_key(|(_, images)| images.len());
    let most = classes.iter().rev().take(sharers).map(|it| it.1.len());
    distinct.len().min(most.sum())
}

impl Snapshot {
    /// To be called once its courses are in place.
    pub fn note_crowds(&mut self) {
        for pool in &mut self.pools {
            pool.crowds = Crowds::of(pool, &self.courses).into();
        }
    }
}
