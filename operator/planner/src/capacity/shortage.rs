//! What is done for classes when GPUs run out.

use std::collections::BTreeSet;

use super::fairness::Fairness;
use crate::{
    demand::{Class, ClassBooking},
    reserve::{Avoided, Choice, Seating},
    timeline::overlap,
};

/// Packed classes are loosened again in at most so many batches, which bounds the attempts.
const BATCHES: usize = 8;

pub(super) struct Shortage<'a, 's, 'q, F> {
    pub classes: &'a [Class<'a>],
    pub bookings: &'s [ClassBooking],
    pub fairness: &'s Fairness<'s, 'q>,
    pub attempt: F,
}

impl<'a, F: Fn(Vec<Choice<'a>>) -> Seating<'a>> Shortage<'a, '_, '_, F> {
    pub fn relieve(&self, first: Seating<'a>) -> Seating<'a> {
        let mut best = first;
        // Once classes take turns, packing may help some whom it did not before.
        for step in [
            Self::overlook_notebooks,
            Self::leave_a_group,
            Self::pack,
            Self::divide,
            Self::pack,
        ] {
            if self.lack(&best) > 0 {
                best = step(self, best);
            }
        }
        best
    }

    fn lack(&self, seating: &Seating<'_>) -> u32 {
        self.classes.iter().map(|class| seating.lack(class)).sum()
    }

    /// Seats the classes again, with a change to the choices of some.
    fn with(
        &self,
        before: &Seating<'a>,
        classes: &[&Class<'a>],
        change: impl Fn(&Class<'a>, &mut Choice<'a>),
    ) -> Seating<'a> {
        let mut choices = before.choices.clone();
        for class in classes {
            change(class, &mut choices[class.id]);
        }
        (self.attempt)(choices)
    }

    fn fairer(&self, best: Seating<'a>, other: Seating<'a>) -> Seating<'a> {
        let is_fairer = self.fairness.levels(&other) > self.fairness.levels(&best);
        if is_fairer { other } else { best }
    }

    /// Classes that go round notebooks can take more nodes than they need, or the wrong ones.
    fn overlook_notebooks(&self, best: Seating<'a>) -> Seating<'a> {
        if best.timeline.notebooks().is_empty() {
            return best;
        }
        let near = beside_the_short(self.classes, &best);
        let other = self.with(&best, &near, |_, it| it.overlooks_notebooks = true);
        self.fairer(best, other)
    }

    /// A class may have taken the only seats that would do for another. So all keep off the groups of
    /// those with fewer to choose from, and then each profile's classes off each group, if that helps.
    fn leave_a_group(&self, mut best: Seating<'a>) -> Seating<'a> {
        let near = beside_the_short(self.classes, &best);
        let pool = best.timeline.inventory.pool;
        if near.len() < 2 || pool.groups.len() < 2 {
            return best;
        }
        let usable = |class| best.groups_for(class);
        let sets: BTreeSet<_> = near.iter().map(|it| usable(it)).collect();
        if sets.len() > 1 {
            let other = self.with(&best, &near, |class, it| {
                let own = usable(&self.classes[class.id]);
                let theirs = sets.iter().filter(|it| !own.is_subset(it)).flatten();
                it.avoids = theirs.fold(it.avoids, |all, group| all.raised(*group, 1));
            });
            best = self.fairer(best, other);
        }
        for profile in &pool.profiles {
            let mut movable = near.clone();
            movable.retain(|class| class.profile.name == profile.name);
            for group in (0..pool.groups.len()).filter(|_| !movable.is_empty()) {
                if self.lack(&best) > 0 && any_sits_in(&movable, group, &best) {
                    let other = self.with(&best, &movable, |_, it| {
                        it.avoids = it.avoids.raised(group, Avoided::MOST);
                    });
                    best = self.fairer(best, other);
                }
            }
        }
        best
    }

    /// Leaves each class at the least density that does any good.
    fn pack(&self, first: Seating<'a>) -> Seating<'a> {
        let denser = |class: &Class<'a>| {
            let present = &first.choices[class.id].profile.cut;
            let forms = class.profile.forms();
            forms.skip_while(move |it| it.cut != *present)
        };
        let mut packable = beside_the_short(self.classes, &first);
        packable.retain(|it| {
            let is_free =
                first.choices[it.id].is_released || self.bookings[it.booked_as].nodes.is_empty();
            is_free && denser(it).count() > 1
        });
        let steps = |class: &Class<'a>| denser(class).count() - 1;
        let packed = |before: &Seating<'a>, classes: &[&Class<'a>], by: &dyn Fn(usize) -> usize| {
            self.with(before, classes, |class, it| {
                it.profile = denser(class).nth(by(steps(class))).unwrap_or(it.profile);
            })
        };
        // A card that is too small for so many memory limits is lost to a class that is packed further.
        let mut ends = BTreeSet::new();
        for class in packable
            .iter()
            .filter(|it| it.profile.memory_limit.is_some())
        {
            for group in &first.timeline.inventory.groups {
                let borne = denser(class).take_while(|it| group.template.seats_for(it) > 0);
                ends.extend(borne.count().checked_sub(1).filter(|it| *it > 0));
            }
        }
        ends.extend(packable.iter().map(|it| steps(it)).max());
        let tries =
            (ends.into_iter()).map(|most| (packed(&first, &packable, &|all| all.min(most)), most));
        let densest = tries.min_by_key(|(it, _)| self.lack(it));
        let Some((mut best, most)) = densest.filter(|it| self.lack(&it.0) < self.lack(&first))
        else {
            return first;
        };
        // All give a little before any gives much.
        let (mut too_few, mut enough) = (0, most);
        while enough - too_few > 1 {
            let middle = usize::midpoint(too_few, enough);
            match packed(&first, &packable, &|all| all.min(middle)) {
                other if self.lack(&other) <= self.lack(&best) => (best, enough) = (other, middle),
                _ => too_few = middle,
            }
        }
        let mut seated = packable.clone();
        seated.retain(|it| packable.len() > 1 && best.lack(it) == 0);
        for batch in seated.chunks(seated.len().div_ceil(BATCHES).max(1)) {
            let looser = [0, enough].into_iter().take(enough.min(2));
            let mut others =
                looser.map(|it| packed(&best, batch, &|all| all.min(it).saturating_sub(1)));
            if let Some(other) = others.find(|it| self.lack(it) <= self.lack(&best)) {
                best = other;
            }
        }
        best
    }

    /// Classes that begin together take turns, by GPU and not by seat.
    fn divide(&self, best: Seating<'a>) -> Seating<'a> {
        let ranges = self.fairness.cohorts.iter();
        let cohorts = ranges.map(|it| &self.classes[it.clone()]);
        let short = cohorts.filter(|all| all.len() > 1 && all.iter().any(|it| best.lack(it) > 0));
        let rivals: Vec<&Class<'a>> = short.flatten().collect();
        if rivals.is_empty() {
            return best;
        }
        let other = self.with(&best, &rivals, |class, it| {
            it.weight = Some(self.fairness.weight(class));
        });
        self.fairer(best, other)
    }
}

/// `classes` are in order.
fn any_sits_in(classes: &[&Class<'_>], group: usize, seating: &Seating<'_>) -> bool {
    let machines = seating.timeline.machines().map(|(_, it)| it);
    let seats = (machines.filter(|it| it.info.preference == group)).flat_map(|it| &it.reservations);
    (seats.filter_map(|it| it.class))
        .any(|class| classes.binary_search_by_key(&class.id, |it| it.id).is_ok())
}

/// The classes that are short, and those that meet while one is.
pub(super) fn beside_the_short<'a>(
    classes: &'a [Class<'a>],
    seating: &Seating<'_>,
) -> Vec<&'a Class<'a>> {
    let hours = |class: &Class<'_>| class.window.start..class.window.end;
    let short = classes.iter().filter(|it| seating.lack(it) > 0);
    let mut short: Vec<_> = short.map(hours).collect();
    short.dedup();
    let is_beside = |class: &&Class<'_>| short.iter().any(|it| overlap(&hours(class), it));
    classes.iter().filter(is_beside).collect()
}
