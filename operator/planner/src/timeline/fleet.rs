//! All the machines of one pool.

use std::rc::Rc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    fit::{Unfit, View, fit},
    gang::{Gang, GangId, Preemption},
    machine::{Machine, MachineId, Readiness},
    reservation::{Holder, Outlook, Reservation, Want},
};
use crate::{
    demand::Class,
    inventory::{GroupInfo, Images, Inventory},
    model::{EvictionCause, GangKey, Pod, Shortfall},
};

/// A copy is cheap, so a seating that may not work out is tried on one.
#[derive(Clone)]
pub(crate) struct Timeline<'a> {
    pub inventory: &'a Inventory<'a>,
    /// Each group that may still grow has exactly one blank machine among these.
    machines: Vec<Rc<Machine<'a>>>,
    gangs: Rc<(Vec<Gang<'a>>, HashMap<GangKey<'a>, GangId>)>,
    preemptions: Vec<Option<Preemption>>,
    /// How many new machines each group has.
    grown: Vec<usize>,
    /// Each machine that has been added or changed, in order of time.
    changes: Vec<MachineId>,
}

/// How sure it is that a machine will be there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Supply {
    Existing,
    Possible,
    /// Its group has run out while the want waited.
    Scarce,
}

impl<'a> Timeline<'a> {
    pub(super) fn of(
        inventory: &'a Inventory<'a>,
        machines: Vec<Machine<'a>>,
        gangs: Vec<Gang<'a>>,
    ) -> Self {
        let ids = gangs.iter().map(|gang| gang.key).zip(0..).collect();
        let mut timeline = Self {
            inventory,
            machines: machines.into_iter().map(Rc::new).collect(),
            preemptions: vec![None; gangs.len()],
            gangs: Rc::new((gangs, ids)),
            grown: vec![0; inventory.groups.len()],
            changes: Vec::new(),
        };
        inventory.groups.iter().for_each(|it| timeline.grow(it));
        for id in 0..timeline.gangs().len() {
            if let Some(Preemption { cause, needed_at }) = timeline.gangs()[id].ending {
                timeline.preempt(id, needed_at, cause);
            }
        }
        timeline
    }

    pub fn machine(&self, id: MachineId) -> &Machine<'a> {
        &self.machines[id]
    }

    pub fn machines(&self) -> impl ExactSizeIterator<Item = (MachineId, &Machine<'a>)> + Clone {
        self.machines.iter().map(Rc::as_ref).enumerate()
    }

    pub(super) fn changes(&self) -> &[MachineId] {
        &self.changes
    }

    pub fn gangs(&self) -> &[Gang<'a>] {
        &self.gangs.0
    }

    /// The running part of the pod's Job or group.
    pub fn gang_with(&self, pod: &'a Pod) -> Option<GangId> {
        self.gangs.1.get(&pod.gang()).copied()
    }

    pub fn preemption(&self, gang: GangId) -> Option<Preemption> {
        self.preemptions[gang]
    }

    pub fn room(&self, id: MachineId, want: &Want<'_>, view: View) -> Result<u32, Unfit> {
        let end_of = |it: &Reservation<'_>| view.end_of(it, want, self.gangs());
        fit(self.machine(id), want, view.gap, end_of)
    }

    /// Whether there is room for `want`, in the form that it would take on this machine.
    pub fn fits(&self, id: MachineId, want: &Want<'a>, view: View) -> bool {
        self.room(id, &self.machine(id).fitted(want), view).is_ok()
    }

    pub fn readiness(&self, id: MachineId, want: &Want<'_>) -> Readiness {
        let machine = self.machine(id);
        let (snapshot, clock) = (self.inventory.snapshot, self.inventory.clock);
        let images = |it: &Class<'_>| machine.info.images(it.course, snapshot, clock);
        let is_coming = |it: &Class<'_>| matches!(images(it), Images::Coming);
        match machine.cut_readiness(want) {
            Readiness::Open if machine.info.is_held() && !want.class.is_some_and(is_coming) => {
                Readiness::Ready
            }
            other => other,
        }
    }

    pub fn supply(&self, id: MachineId, want: &Want<'_>) -> Supply {
        let machine = self.machine(id);
        let place = machine.info.preference;
        let is_out = || self.inventory.groups[place].is_out_of(machine.kind_with(want).as_ref());
        match machine.info.node {
            Some(_) => Supply::Existing,
            None if want.class.is_some_and(|class| !class.is_active()) => Supply::Possible,
            None if (place < 64 && want.scarce >> place & 1 == 1) || is_out() => Supply::Scarce,
            None => Supply::Possible,
        }
    }

    /// Whether a class can count on the machine. Today's stockout says little of a later one.
    pub fn counts_for(&self, machine: &Machine<'_>, class: &Class<'_>) -> bool {
        let group = &self.inventory.groups[machine.info.preference];
        machine.info.node.is_some() || !class.is_active() || !group.is_out_of(machine.kind.as_ref())
    }

    /// Why a new machine is not going to come, if that is known.
    pub fn why_not_coming(&self, id: MachineId, want: &Want<'_>) -> Option<Shortfall> {
        let machine = Some(self.machine(id)).filter(|it| it.info.node.is_none())?;
        let Inventory { pool, groups, .. } = self.inventory;
        let own = &groups[machine.info.preference];
        if !own.is_out_of(machine.kind_with(want).as_ref()) {
            let refusal = self.inventory.snapshot.placeholder_refusal.clone();
            let message = refusal.filter(|_| !machine.is_requested)?;
            return Some(Shortfall::PlaceholdersRefused { message });
        }
        let failed = groups.iter().filter(|it| {
            it.spec.name == own.spec.name
                || (it.is_out_of(None) && pool.can_run(want.profile, it.spec))
        });
        let stockouts = failed.map(GroupInfo::stockout).collect();
        Some(Shortfall::OutOfStock(stockouts))
    }

    /// Sets `units` of `want` aside on a machine that has room for them.
    pub fn reserve(&mut self, id: MachineId, want: &Want<'a>, units: u32, holder: Holder<'a>) {
        let machine = self.change(id);
        let (info, was_blank) = (machine.info, machine.reservations.is_empty());
        let of_class = |it: &Reservation<'_>| {
            it.profile.is_some() && want.class.is_some_and(|class| it.is_of(class))
        };
        // The first reservation of a class on a machine brings the class's warmers with it.
        let first = (want.class).filter(|_| !machine.reservations.iter().any(of_class));
        let warmers = first.map(|class| info.warmers_to_come(class.course));
        let new = Reservation {
            holder,
            class: want.class,
            profile: Some(want.profile),
            cut: Some(&want.profile.cut),
            span: want.span.clone(),
            seats: want.unit * units,
            resources: want.each * units + warmers.unwrap_or_default(),
            outlook: Outlook::Staying,
        };
        if new.is_live() {
            machine.kind = machine.kind_with(want);
        }
        let mut all = machine.reservations.iter_mut();
        match all.find(|it| of_class(it) && it.holder == holder && it.span == new.span) {
            Some(it) => {
                (it.seats, it.resources) = (it.seats + new.seats, it.resources + new.resources);
            }
            None => machine.reservations.push(new),
        }
        if was_blank && info.node.is_none() {
            self.grow(&self.inventory.groups[info.preference]);
        }
    }

    /// Frees the seats on a node that no student of the class has come for, and returns how many.
    pub fn unbook(&mut self, id: MachineId, class: &Class<'_>) -> u32 {
        let mut all = self.machine(id).reservations.iter();
        let place = all.position(|it| it.is_booking() && it.is_of(class));
        place.map_or(0, |place| self.change(id).reservations.remove(place).seats)
    }

    /// Ends a gang's reservations at `needed_at`, or as soon after as its contracts allow.
    pub fn preempt(&mut self, id: GangId, needed_at: Timestamp, cause: EvictionCause) {
        if self.preemptions[id].is_some_and(|it| it.needed_at <= needed_at) {
            return;
        }
        self.preemptions[id] = Some(Preemption { cause, needed_at });
        let (gangs, now) = (self.gangs.clone(), self.inventory.clock.now);
        let gone = (needed_at.max(gangs.0[id].free_by)).max(now + SignedDuration::from_secs(1));
        for node in gangs.0[id].nodes() {
            let all = self.change(node).reservations.iter_mut();
            (all.filter(|it| it.gang() == Some(id))).for_each(|it| it.span.end = gone);
        }
    }

    /// Runs `attempt`, and then takes back all that it reserved and preempted.
    pub fn trial<T>(&mut self, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let machines = self.machines.clone();
        let preemptions = self.preemptions.clone();
        let grown = self.grown.clone();
        let first_change = self.changes.len();
        let outcome = attempt(self);
        (self.machines, self.preemptions, self.grown) = (machines, preemptions, grown);
        self.changes.extend_from_within(first_change..);
        outcome
    }

    fn change(&mut self, id: MachineId) -> &mut Machine<'a> {
        self.changes.push(id);
        Rc::make_mut(&mut self.machines[id])
    }

    fn grow(&mut self, group: &'a GroupInfo<'a>) {
        let grown = &mut self.grown[group.template.preference];
        if *grown < group.room {
            self.changes.push(self.machines.len());
            let is_requested = *grown < group.requests.len();
            (self.machines).push(Rc::new(Machine {
                is_requested,
                ..Machine::empty(&group.template)
            }));
            *grown += 1;
        }
    }
}
