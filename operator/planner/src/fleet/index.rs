//! Finds the few machines that matter to a node's name or a class, without a look at all the others.

use foldhash::{HashMap, HashSet};

use super::{
    Fleet, MachineId,
    machine::{Holder, Machine, Want},
};
use crate::{
    Course,
    demand::{ClassId, Demand},
};

#[derive(Default)]
pub(super) struct Index<'a> {
    by_node: HashMap<&'a str, MachineId>,
    /// In order. A machine stays listed once it has had a reservation or a booking of the class.
    by_class: Vec<Vec<MachineId>>,
    /// By the namespace and image of a warmer.
    by_image: HashMap<(&'a str, &'a str), Vec<MachineId>>,
    /// The budgets for which room has been kept.
    earmarking: HashSet<&'a str>,
    /// Each machine whose reservations have changed, in order of time.
    pub changes: Vec<MachineId>,
}

impl<'a> Index<'a> {
    /// For machines with no reservations yet.
    pub fn of(machines: &[Machine<'a>], demand: &Demand<'a>) -> Self {
        let (mut index, mut booked) = (Self::default(), HashMap::<_, Vec<_>>::default());
        for (id, machine) in machines.iter().enumerate() {
            let Some(node) = machine.node() else { continue };
            index.by_node.insert(&node.name, id);
            for booking in node.record.iter().flat_map(|it| &it.bookings) {
                add(
                    booked.entry((&booking.course, booking.start)).or_default(),
                    id,
                );
            }
            for &warmer in &machine.warmers {
                let image = (&*warmer.id.name.namespace, &*warmer.image);
                add(index.by_image.entry(image).or_default(), id);
            }
        }
        index.by_class = (demand.classes.iter())
            .map(|class| booked.get(&(&class.course.name, class.window.start)))
            .map(|machines| machines.cloned().unwrap_or_default())
            .collect();
        index
    }

    pub fn note_holder(&mut self, holder: Holder, budget: Option<&'a str>) {
        (self.earmarking).extend(budget.filter(|_| holder == Holder::Earmarked));
    }

    pub fn note_reservation(&mut self, class: Option<ClassId>, machine: MachineId) {
        if let Some(class) = class {
            add(&mut self.by_class[class], machine);
        }
    }
}

fn add(machines: &mut Vec<MachineId>, machine: MachineId) {
    if let Err(place) = machines.binary_search(&machine) {
        machines.insert(place, machine);
    }
}

impl<'a> Fleet<'a> {
    pub fn id_of(&self, node: &str) -> Option<MachineId> {
        self.index.by_node.get(node).copied()
    }

    pub fn machine_of(&self, node: &str) -> Option<&Machine<'a>> {
        self.id_of(node).map(|id| &self.machines[id])
    }

    /// Every machine with a reservation or a booking of the class, and perhaps some that no longer have one.
    pub fn machines_of_class(
        &self,
        class: ClassId,
    ) -> impl Iterator<Item = (MachineId, &Machine<'a>)> {
        (self.index.by_class[class].iter()).filter_map(|id| Some((*id, self.machines.get(*id)?)))
    }

    pub(super) fn machines_warmed_for(
        &self,
        course: &'a Course,
    ) -> impl Iterator<Item = MachineId> {
        let images = course.images.iter();
        let lists =
            images.filter_map(|it| self.index.by_image.get(&(&*course.name.namespace, &**it)));
        lists.flatten().copied()
    }

    /// Whether every machine has the same room for both. A budget matters only once room is kept for it.
    pub fn sees_alike(&self, a: &Want<'a>, b: &Want<'a>) -> bool {
        let as_seen = |want: &Want<'a>| {
            let budget = want.budget;
            budget.map(|it| self.index.earmarking.get(it))
        };
        let but_for_budget = Want {
            budget: b.budget,
            ..a.clone()
        };
        but_for_budget == *b && as_seen(a) == as_seen(b)
    }

    /// It rises whenever seats are reserved, unbooked or taken back.
    pub fn version(&self) -> usize {
        self.index.changes.len()
    }
}
