//! Which notebooks must go for the classes that are booked on their node, and the harm of that.

use std::{
    borrow::Cow,
    ops::{Add, Sub},
};

use jiff::Timestamp;

use super::{
    fit::{fit, fits_beside},
    fleet::Timeline,
    gang::GangId,
    machine::{Machine, MachineId},
    notebook::NotebookId,
    reservation::{Holder, Outlook, Reservation, Want},
};
use crate::demand::Class;

/// A notebook that must be gone by then, for a class that starts at `bell`.
#[derive(Clone, Copy)]
pub(crate) struct Displaced {
    pub notebook: NotebookId,
    pub needed_at: Timestamp,
    pub bell: Timestamp,
    is_foreseen: bool,
}

/// The harm of ending some work: how many notebooks cannot go in time, how many there are, the sum of their
/// claims, and last how many jobs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Toll([i64; 8]);

impl Add for Toll {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|it| self.0[it] + other.0[it]))
    }
}

impl Sub for Toll {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|it| self.0[it] - other.0[it]))
    }
}

impl<'a> Timeline<'a> {
    pub fn displaced(&self, id: MachineId) -> Vec<Displaced> {
        self.displaced_from(id, self.machine(id))
    }

    /// Of the classes that are running or being warmed.
    pub fn whole_toll(&self) -> Toll {
        let tolls = self.contested().map(|id| self.toll(id, None, None));
        tolls.fold(Toll::default(), Add::add)
    }

    /// Of those classes, and of `later` ones up to the one given. With one more seat, if that is given.
    pub fn toll(
        &self,
        id: MachineId,
        later: Option<&Class<'_>>,
        one_more: Option<&Want<'a>>,
    ) -> Toll {
        if !self.has_work(id) {
            return Toll::default();
        }
        let (pool, clock) = (self.inventory.pool, self.inventory.clock);
        let mut machine = self.machine(id).clone();
        (machine.reservations).extend(one_more.map(|it| Reservation::of(it, 1, Holder::Booked)));
        let toll = |it: &Displaced| {
            let notebook = &self.notebooks()[it.notebook];
            // What students are doing says little of the end of their class, until that is near.
            if notebook.class.is_some() && !clock.reached(it.bell - pool.notice_before_class()) {
                return Toll([0, 1, 0, 0, 0, 0, 0, 0]);
            }
            let is_late = notebook.stops_at > it.bell + pool.timing.changeover();
            let mut toll = [i64::from(is_late), 1, 0, 0, 0, 0, 0, 0];
            toll[2..7].copy_from_slice(&notebook.claim());
            Toll(toll)
        };
        let counts = |bell, is_foreseen: bool| {
            !is_foreseen || later.is_some_and(|class| bell <= class.window.start)
        };
        let displaced = self.displaced_from(id, &machine);
        let machine = self.if_nobody_left(id, &machine);
        let classes =
            (machine.awaited()).filter(|it| counts(it.span.start, it.holder == Holder::Foreseen));
        let jobs = Toll([
            0,
            0,
            0,
            0,
            0,
            0,
            0,
            jobs_in_the_way(&machine, classes, &displaced),
        ]);
        let counted = displaced
            .iter()
            .filter(|it| counts(it.bell, it.is_foreseen));
        counted.map(toll).fold(jobs, Add::add)
    }

    /// The nodes on which a class is booked beside a notebook or a job.
    pub fn contested(&self) -> impl Iterator<Item = MachineId> {
        let is_booked = |id: &MachineId| self.machine(*id).awaited().next().is_some();
        (0..self.inventory.nodes.len())
            .filter(is_booked)
            .filter(|id| self.has_work(*id))
    }

    fn has_work(&self, id: MachineId) -> bool {
        !self.notebooks_on(id).is_empty()
            || self
                .machine(id)
                .reservations
                .iter()
                .any(|it| it.gang().is_some())
    }

    /// Classes are booked as if students left when their class ends. This is the machine if none does.
    pub(super) fn if_nobody_left<'m>(
        &self,
        id: MachineId,
        machine: &'m Machine<'a>,
    ) -> Cow<'m, Machine<'a>> {
        let (ids, pool) = (self.notebooks_on(id), self.inventory.pool);
        if ids.is_empty() || machine.awaited().next().is_none() {
            return Cow::Borrowed(machine);
        }
        let (cut, now) = (machine.info.present_cut(), self.inventory.clock.now);
        let mut seats: Vec<_> = machine
            .awaited()
            .filter(|it| it.cut == cut)
            .cloned()
            .collect();
        seats.sort_by_key(|it| it.span.start);
        let mut copy = machine.clone();
        copy.reservations.retain(|it| it.notebook().is_none());
        for id in ids {
            let it = &self.notebooks()[id];
            // One that goes on into its course's next class has a seat of that class from then.
            let next = seats.iter_mut().find(|next| {
                let takes_it = next
                    .class
                    .is_some_and(|class| class.will_take_over(it.pod, it.class_ends, pool));
                takes_it && next.seats >= it.pod.gpus && it.class_ends <= Some(next.span.start)
            });
            let end = next.map(|next| {
                next.seats -= it.pod.gpus;
                next.span.start
            });
            let start = it.class.map_or(now, |class| class.window.end);
            let end = end.or(it.gone_by).unwrap_or(Timestamp::MAX);
            (copy.reservations).push(Reservation::of_pod(
                it.pod,
                Holder::Notebook(id),
                cut,
                start..end,
            ));
        }
        Cow::Owned(copy)
    }

    /// As [`fit`], for work outside class. A job is stopped for the next class before any notebook is, so
    /// it must also fit if no student leaves.
    pub fn fits_to_the_end(
        &self,
        id: MachineId,
        want: &Want<'_>,
        end_of: impl Fn(&Reservation<'a>) -> Option<Timestamp>,
    ) -> bool {
        let (machine, gap) = (self.machine(id), self.inventory.pool.timing.switch());
        let fits = |machine: &Machine<'a>| fit(machine, want, gap, &end_of).is_ok();
        let goes_first = want.budget.is_some() || want.is_spare;
        fits(machine)
            && (!goes_first
                || match self.if_nobody_left(id, machine) {
                    Cow::Borrowed(_) => true,
                    Cow::Owned(crowded) => fits(&crowded),
                })
    }

    fn displaced_from(&self, id: MachineId, machine: &Machine<'a>) -> Vec<Displaced> {
        let mut displaced: Vec<Displaced> = Vec::new();
        let Cow::Owned(machine) = self.if_nobody_left(id, machine) else {
            return displaced;
        };
        let (notebooks, timing) = (self.notebooks(), &self.inventory.pool.timing);
        let mut classes: Vec<_> = machine.awaited().collect();
        classes.sort_by_key(|it| it.span.start);
        for class in classes {
            let (bell, is_cut_apart) = (class.span.start, class.cut != machine.info.present_cut());
            let there = machine
                .reservations
                .iter()
                .filter(|it| it.span.contains(&bell));
            let mut going: Vec<_> = there.filter_map(Reservation::notebook).collect();
            going.retain(|id| displaced.iter().all(|it| it.notebook != *id));
            let free_by = |id: NotebookId| notebooks[id].free_by().max(bell + timing.changeover());
            going.sort_by_key(|id| (free_by(*id), notebooks[*id].claim()));
            // Each stays if there is room for it, once other work that can be gone as soon has made way.
            for index in (0..going.len()).rev().filter(|_| !is_cut_apart) {
                let spared = going.remove(index);
                let stays = |it: &Reservation<'_>| match (it.notebook(), it.gang()) {
                    (Some(id), _) => {
                        !going.contains(&id) && displaced.iter().all(|it| it.notebook != id)
                    }
                    (_, Some(gang)) => {
                        self.gangs()[gang].free_by > notebooks[spared].free_by().max(bell)
                    }
                    _ => it.outlook == Outlook::Staying,
                };
                if !fits_beside(&machine, class, stays) {
                    going.insert(index, spared);
                }
            }
            let needed_at = if is_cut_apart {
                bell - timing.switch()
            } else {
                bell
            };
            displaced.extend(going.into_iter().map(|notebook| Displaced {
                notebook,
                needed_at,
                bell,
                is_foreseen: class.holder == Holder::Foreseen,
            }));
        }
        displaced
    }

    /// When a class would need the seat of a notebook that has just been given one, if no notebook left.
    pub(super) fn needed_back(&self, id: MachineId, want: &Want<'a>) -> Option<Timestamp> {
        let mut machine = self.machine(id).clone();
        for it in (machine.reservations.iter_mut())
            .filter(|it| it.class.is_none() && it.holder == Holder::Seated)
        {
            it.span.end = Timestamp::MAX;
        }
        let stays = |it: &Reservation<'_>| it.outlook == Outlook::Staying && it.gang().is_none();
        let later = machine
            .awaited()
            .filter(|it| it.span.start >= want.span.end);
        let needed = later.filter_map(|it| match it.span.start {
            bell if it.cut == Some(&want.profile.cut) => {
                (!fits_beside(&machine, it, stays)).then_some(bell)
            }
            bell => Some(bell - self.inventory.pool.timing.switch()),
        });
        needed.min()
    }
}

/// How many must stop for `classes`, once the `displaced` notebooks have gone.
fn jobs_in_the_way<'m, 'a: 'm>(
    machine: &'m Machine<'a>,
    classes: impl Iterator<Item = &'m Reservation<'a>>,
    displaced: &[Displaced],
) -> i64 {
    let (mut jobs, mut stopped) = (
        machine.reservations.iter().filter_map(Reservation::gang),
        Vec::new(),
    );
    for class in classes {
        let stays = |it: &Reservation<'_>, stopped: &[GangId]| {
            it.outlook == Outlook::Staying
                && it.gang().is_none_or(|id| !stopped.contains(&id))
                && displaced
                    .iter()
                    .all(|gone| it.notebook() != Some(gone.notebook))
        };
        while !fits_beside(machine, class, |it| stays(it, &stopped))
            && let Some(next) = jobs.find(|it| !stopped.contains(it))
        {
            stopped.push(next);
        }
    }
    stopped.iter().map(|_| 1).sum()
}
