//! All the machines of one pool.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    fit::{TakesBack, Unfit, View, fit},
    gang::{Gang, GangId, Preemption},
    machine::{Delivery, Machine, MachineId, Readiness},
    notebook::{Notebook, NotebookId},
    reservation::{Holder, Reservation, Want},
};
use crate::{
    demand::Class,
    inventory::{Absences, GroupInfo, Images, Inventory},
    model::{EvictionCause, GangKey, Placement, Pod, Shortfall},
};

/// A copy is cheap, so a seating that may not work out is tried on one.
#[derive(Clone)]
pub(crate) struct Timeline<'a> {
    pub inventory: &'a Inventory<'a>,
    /// Each group that may still grow has exactly one blank machine among these.
    machines: Vec<Rc<Machine<'a>>>,
    gangs: Rc<(Vec<Gang<'a>>, HashMap<GangKey<'a>, GangId>)>,
    preemptions: BTreeMap<GangId, Preemption>,
    notebooks: Rc<[Notebook<'a>]>,
    /// How many new machines each group has.
    grown: Vec<usize>,
    /// The nodes on order that no machine stands for yet, each with its group's place and its kind.
    orders: Vec<(usize, Option<&'a Placement>)>,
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
        notebooks: Vec<Notebook<'a>>,
    ) -> Self {
        let ids = gangs.iter().map(|gang| gang.key).zip(0..).collect();
        let orders = inventory.groups.iter().flat_map(|group| {
            let ordered = group.requests[..group.on_order].iter();
            ordered.map(|it| (group.template.preference, it.kind()))
        });
        let mut timeline = Self {
            orders: orders.collect(),
            inventory,
            machines: machines.into_iter().map(Rc::new).collect(),
            preemptions: BTreeMap::new(),
            gangs: Rc::new((gangs, ids)),
            notebooks: notebooks.into(),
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

    pub fn notebooks(&self) -> &[Notebook<'a>] {
        &self.notebooks
    }

    pub fn notebooks_on(&self, id: MachineId) -> Range<NotebookId> {
        let before = |id| self.notebooks.partition_point(|it| it.node < id);
        before(id)..before(id + 1)
    }

    /// The machines that have any, each once.
    pub fn with_notebooks(&self) -> impl Iterator<Item = MachineId> {
        (self.notebooks.chunk_by(|a, b| a.node == b.node)).map(|it| it[0].node)
    }

    pub fn preemption(&self, gang: GangId) -> Option<Preemption> {
        self.preemptions.get(&gang).copied()
    }

    pub fn preempted(&self) -> impl Iterator<Item = GangId> {
        self.preemptions.keys().copied()
    }

    pub fn room(&self, id: MachineId, want: &Want<'_>, view: View) -> Result<u32, Unfit> {
        fit(self.machine(id), want, view.gap, |it| {
            self.end_of(it, want, view)
        })
    }

    /// The earliest that a job or a notebook can be made to give up these seats.
    pub fn free_by(&self, it: &Reservation<'_>) -> Option<Timestamp> {
        match it.holder {
            Holder::Gang(id) => Some(self.gangs()[id].free_by),
            Holder::Notebook(id) => Some(self.notebooks[id].free_by()),
            _ => None,
        }
    }

    /// Until when a reservation is in the way of `want`, if it is at all.
    pub fn end_of(&self, it: &Reservation<'_>, want: &Want<'_>, view: View) -> Option<Timestamp> {
        let end = it.end_if(it.outlook <= view.counts)?;
        if let Some(class) = it.class {
            // Which of its nodes a shorter section frees is luck, so only a class with no choice counts on
            // one. For another cut, `fit` never does.
            let is_wary = !(class.overrun.is_zero() || view.gap.is_zero())
                && want.class.is_some_and(|it| it.booked_as != class.booked_as)
                && it.cut == Some(&want.profile.cut);
            return Some(if is_wary { end + class.overrun } else { end });
        }
        let notebook = it.notebook().map(|id| &self.notebooks[id]);
        let Some(free_by) = self
            .free_by(it)
            .filter(|_| notebook.is_none() || view.ends_notebooks)
        else {
            // A job does not end with its contract, so the seat is not free for another after that.
            let runs_on = want.budget.is_some() && it.is_live() && end <= want.span.start;
            return Some(if runs_on { Timestamp::MAX } else { end });
        };
        let gang = it.gang().map(|id| &self.gangs()[id]);
        match view.takes_back {
            TakesBack::BestEffort | TakesBack::Small
                if gang.is_some_and(|it| it.is_best_effort) =>
            {
                Some(end.min(free_by))
            }
            TakesBack::Small if gang.is_some_and(|it| it.is_small) => Some(end.min(free_by)),
            // A warning that came a moment late is still the quickest way to a seat.
            TakesBack::InTime
                if notebook.is_some_and(Notebook::is_warned) && free_by < want.span.end =>
            {
                None
            }
            TakesBack::InTime => Some(end.min(free_by)),
            TakesBack::Afterwards => {
                Some(end.min(free_by.max(want.span.start + SignedDuration::from_nanos(1))))
            }
            TakesBack::By(time) if free_by <= time && free_by < want.span.end => None,
            TakesBack::Late if free_by < want.span.end => None,
            _ => Some(self.end_beside(it, want)),
        }
    }

    /// Spare work that is not in a job's way at its start is not later either, as it is the one that a class stops.
    pub(super) fn end_beside(&self, it: &Reservation<'_>, want: &Want<'_>) -> Timestamp {
        match it.gang().map(|id| &self.gangs()[id]) {
            Some(gang) if gang.is_best_effort && want.budget.is_some() && !want.is_spare => {
                (it.span.end).min(
                    gang.free_by
                        .max(want.span.start + SignedDuration::from_nanos(1)),
                )
            }
            _ => it.span.end,
        }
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
        if machine.info.node.is_some() {
            return Supply::Existing;
        } else if want.class.is_some_and(|class| !class.is_active()) {
            return Supply::Possible;
        }
        let place = machine.info.preference;
        let is_retrying =
            || self.inventory.groups[place].is_retrying(machine.kind_with(want).as_ref());
        match self.delivery(machine, want) {
            Delivery::Unknown if want.has_seen_run_out(place) => Supply::Scarce,
            Delivery::OnOrder if want.has_seen_run_out(place) && is_retrying() => Supply::Scarce,
            Delivery::OnOrder | Delivery::Unknown => Supply::Possible,
            Delivery::Refused => Supply::Scarce,
        }
    }

    /// Why a new machine is not going to come, if that is known.
    pub fn why_not_coming(&self, id: MachineId, want: &Want<'_>) -> Option<Shortfall> {
        let machine = Some(self.machine(id)).filter(|it| it.info.node.is_none())?;
        if self.delivery(machine, want) == Delivery::Refused {
            return Some(self.out_of_stock(id, want));
        }
        let refusal = self.inventory.snapshot.placeholder_refusal.clone();
        let message = refusal.filter(|_| !machine.is_requested)?;
        Some(Shortfall::PlaceholdersRefused { message })
    }

    /// Names the new machine's group, and each other that has failed `want`.
    pub fn out_of_stock(&self, id: MachineId, want: &Want<'_>) -> Shortfall {
        let (machine, Inventory { pool, groups, .. }) = (self.machine(id), self.inventory);
        let stockouts = groups.iter().enumerate().filter_map(|(place, group)| {
            if place == machine.info.preference {
                return Some(group.stockout(machine.kind_with(want).as_ref()));
            }
            let kind = want
                .placement
                .and_then(|it| group.kind_for(it, want.profile));
            let has_failed = want.has_seen_run_out(place) && pool.can_run(want.profile, group.spec);
            has_failed.then(|| group.stockout(kind.as_ref()))
        });
        Shortfall::OutOfStock(stockouts.collect())
    }

    /// Sets `units` of `want` aside on a machine that has room for them.
    pub fn reserve(&mut self, id: MachineId, want: &Want<'a>, units: u32, holder: Holder<'a>) {
        let delivery = self.take_order(id, want, holder);
        let machine = self.change(id);
        machine.delivery = delivery;
        let (info, was_blank) = (machine.info, machine.reservations.is_empty());
        let of_class = |it: &Reservation<'_>| {
            it.profile.is_some() && want.class.is_some_and(|class| it.is_of(class))
        };
        // The first reservation of a class on a machine brings the class's warmers with it.
        let first = (want.class).filter(|_| !machine.reservations.iter().any(of_class));
        let warmers = first.map(|class| info.warmers_to_come(class.course));
        let mut new = Reservation::of(want, units, holder);
        new.resources = new.resources + warmers.unwrap_or_default();
        if new.is_live() {
            machine.kind = machine.kind_with(want);
        }
        let mut all = machine.reservations.iter_mut();
        match all.find(|it| of_class(it) && it.holder == holder && it.span == new.span) {
            Some(it) => {
                (it.seats, it.resources) = (it.seats + new.seats, it.resources + new.resources);
                it.marks = it.marks | new.marks;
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
        if (self.preemption(id)).is_some_and(|it| it.needed_at <= needed_at) {
            return;
        }
        self.preemptions.insert(id, Preemption { cause, needed_at });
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
        let (grown, orders) = (self.grown.clone(), self.orders.clone());
        let first_change = self.changes.len();
        let outcome = attempt(self);
        (self.machines, self.preemptions, self.grown) = (machines, preemptions, grown);
        self.orders = orders;
        self.changes.extend_from_within(first_change..);
        outcome
    }

    /// A new machine stands for a node on order, if one is left when it is first needed.
    fn take_order(&mut self, id: MachineId, want: &Want<'a>, holder: Holder<'a>) -> Delivery {
        let machine = self.machine(id);
        if machine.info.node.is_some() || machine.is_live() || !holder.is_live() {
            return machine.delivery;
        }
        let (delivery, order) = (self.delivery(machine, want), self.order_for(machine, want));
        if let Some(order) = order.map(|index| self.orders.swap_remove(index))
            && !self.orders.contains(&order)
        {
            self.changes
                .extend(self.inventory.nodes.len()..self.machines.len());
        }
        delivery
    }

    fn order_for(&self, machine: &Machine<'_>, want: &Want<'_>) -> Option<usize> {
        let kind = machine.kind_with(want);
        (self.orders.iter()).position(|it| *it == (machine.info.preference, kind.as_ref()))
    }

    /// For a new machine.
    fn delivery(&self, machine: &Machine<'_>, want: &Want<'_>) -> Delivery {
        let place = machine.info.preference;
        if machine.is_live() {
            return machine.delivery;
        } else if self.order_for(machine, want).is_some() {
            return Delivery::OnOrder;
        }
        let (group, kind) = (&self.inventory.groups[place], machine.kind_with(want));
        let was_refused =
            || want.has_seen_run_out(place) && group.lately_refused(kind.as_ref()).is_some();
        if group.is_out_of(kind.as_ref()) || was_refused() {
            Delivery::Refused
        } else {
            Delivery::Unknown
        }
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
                absences: Absences::of_new(&group.absent, *grown),
                ..Machine::empty(&group.template)
            }));
            *grown += 1;
        }
    }
}
