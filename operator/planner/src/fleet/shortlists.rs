//! Lets classes that want alike seats share one search of the fleet.
//!
//! A machine on which a class has no reservation, booking or warmer is to that class what it is to any like
//! it. So a list that was made for one serves the next, once the machines of both, and those that have
//! changed, are looked at again. Without this a pass would cost classes times machines.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Candidates, Fleet, MachineId,
    choice::Candidate,
    machine::{View, Want},
};
use crate::{
    Resources,
    demand::{ClassId, Demand, Stage},
};

/// Classes come in order of start, so only the latest lists are of use.
const KEPT: usize = 32;

#[derive(Default)]
pub(crate) struct Shortlists<'a> {
    ranked: Shelf<'a, Candidates>,
    picked: Shelf<'a, BTreeSet<MachineId>>,
}

impl<'a> Shortlists<'a> {
    /// The best machine now for a class's `want`.
    pub fn best(
        &mut self,
        fleet: &Fleet<'a>,
        want: &Want<'a>,
        view: View,
        demand: &Demand<'a>,
    ) -> Option<Candidate> {
        let afresh = || fleet.candidates(want, view, demand);
        let (candidates, stale) = self.ranked.get(fleet, want, view, demand, afresh)?;
        candidates.best_after(stale, fleet, want, demand)
    }

    /// What `pick` makes of each machine that it takes. All calls must pick by the same rule.
    pub fn pick<T>(
        &mut self,
        fleet: &Fleet<'a>,
        want: &Want<'a>,
        view: View,
        demand: &Demand<'a>,
        pick: impl Fn(MachineId) -> Option<T>,
    ) -> Vec<T> {
        let (mut picked, all) = (Vec::new(), || (0..fleet.machines.len()).collect());
        if let Some((machines, stale)) = self.picked.get(fleet, want, view, demand, all) {
            machines.extend(stale);
            machines.retain(|id| pick(*id).map(|it| picked.push(it)).is_some());
        }
        picked
    }
}

/// All that a machine's worth to a class depends on, unless the class has something there.
#[derive(PartialEq)]
struct Likeness<'a> {
    view: View,
    stage: Stage,
    start: Timestamp,
    warming_since: Option<Timestamp>,
    warmers: Resources,
    waits_for_images: bool,
    leaves_to_others: Option<&'a str>,
    /// With no class.
    want: Want<'a>,
}

struct List<'a, T> {
    serves: Likeness<'a>,
    last_user: ClassId,
    /// The fleet's, when it was last used.
    version: usize,
    machines: T,
}

struct Shelf<'a, T>(Vec<List<'a, T>>);

impl<T> Default for Shelf<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a, T> Shelf<'a, T> {
    /// The list for a class's `want`, and the machines about which it may be wrong.
    fn get(
        &mut self,
        fleet: &Fleet<'a>,
        want: &Want<'a>,
        view: View,
        demand: &Demand<'a>,
        afresh: impl FnOnce() -> T,
    ) -> Option<(&mut T, Vec<MachineId>)> {
        let user = want.class?;
        let (class, refusals) = (&demand.classes[user], &fleet.snapshot.warmer_refusals);
        let course = class.course;
        let serves = Likeness {
            view,
            stage: class.stage,
            start: class.window.start,
            warming_since: (class.stage == Stage::Warming).then_some(class.warm_from),
            warmers: course.images.iter().map(|_| course.warmer_resources).sum(),
            waits_for_images: !course.images.is_empty()
                && !refusals.contains_key(&course.name.namespace),
            leaves_to_others: class.leaves_to_others.map(|group| &*group.name),
            want: Want {
                class: None,
                ..want.clone()
            },
        };
        let known = self.0.iter().rposition(|list| list.serves == serves);
        let place = known.unwrap_or_else(|| {
            if self.0.len() == KEPT {
                self.0.remove(0);
            }
            self.0.push(List {
                serves,
                last_user: user,
                version: fleet.version(),
                machines: afresh(),
            });
            self.0.len() - 1
        });

        let list = &mut self.0[place];
        let mut stale = fleet.index.changes[list.version..].to_vec();
        if list.last_user != user {
            let earlier = demand.classes[list.last_user].course;
            let shares_warmers =
                earlier.name.namespace == course.name.namespace && earlier.images == course.images;
            for (class, course) in [(list.last_user, earlier), (user, course)] {
                stale.extend(fleet.machines_of_class(class).map(|(id, _)| id));
                if !shares_warmers {
                    stale.extend(fleet.machines_warmed_for(course));
                }
            }
        }
        (list.last_user, list.version) = (user, fleet.version());
        Some((&mut list.machines, stale))
    }
}
