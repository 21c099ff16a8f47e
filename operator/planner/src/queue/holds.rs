//! Room that is being made for a waiting pod. It is on the node's record until the pod has it.

use foldhash::HashMap;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use crate::{
    demand::Workload,
    inventory::Inventory,
    model::HeldFor,
    timeline::{Assignment, MachineId},
};

#[derive(Clone, Copy)]
pub(super) struct Hold<'a> {
    pub record: &'a HeldFor,
    pub machine: MachineId,
    /// Its place in the record, which lists holds as they were granted.
    place: usize,
}

pub(super) struct Holds<'a> {
    /// By pod UID.
    recorded: HashMap<&'a str, Hold<'a>>,
    granted: Vec<Vec<HeldFor>>,
}

impl<'a> Holds<'a> {
    pub fn of(inventory: &Inventory<'a>) -> Self {
        let mut recorded = HashMap::default();
        for (machine, info) in inventory.nodes.iter().enumerate() {
            for (place, record) in info.held_for.iter().enumerate() {
                let hold = Hold {
                    record,
                    machine,
                    place,
                };
                recorded.insert(record.uid.as_str(), hold);
            }
        }
        let granted = vec![Vec::new(); inventory.nodes.len()];
        Self { recorded, granted }
    }

    /// Any of a group's pods may use the room that is held for another.
    pub fn held_for(&self, workload: &Workload<'_>) -> Vec<Hold<'a>> {
        let own = (workload.members()).filter_map(|pod| self.recorded.get(&*pod.id.uid));
        own.copied().collect()
    }

    pub fn turn_of(&self, workload: &Workload<'_>) -> Option<(Timestamp, usize)> {
        let own = self.held_for(workload).into_iter();
        own.map(|it| (it.record.since, it.place)).max()
    }

    /// By node, what is to be recorded. Holds keep their order, whichever was served first this time.
    pub fn finish(mut self) -> Vec<Vec<HeldFor>> {
        for (machine, holds) in self.granted.iter_mut().enumerate() {
            holds.sort_by_key(|it| {
                let before = self
                    .recorded
                    .get(&*it.uid)
                    .filter(|it| it.machine == machine);
                before.map_or(usize::MAX, |it| it.place)
            });
        }
        self.granted
    }

    /// Keeps the holds of a workload that still waits, and grants new ones if it preempts.
    pub fn renew(&mut self, workload: &Workload<'_>, seats: &[&Assignment<'_>], now: Timestamp) {
        let preempts = seats.iter().any(|it| it.preempts(now));
        let machines = seats.iter().map(|it| it.machine);
        self.grant(workload, machines, preempts.then_some(now));
    }

    /// A machine for each pod. Where it has no hold yet, it gets one only if `from` is set.
    pub fn grant(
        &mut self,
        workload: &Workload<'_>,
        machines: impl IntoIterator<Item = MachineId>,
        from: Option<Timestamp>,
    ) {
        // A record keeps whole seconds, and no one seated before the hold may seem to come after.
        let up = (TimestampRound::new().smallest(Unit::Second)).mode(RoundMode::Ceil);
        let (new, own) = (
            from.and_then(|it| it.round(up).ok()),
            self.held_for(workload),
        );
        for (pod, machine) in workload.members().zip(machines) {
            let before = own.iter().find(|it| it.machine == machine);
            let since = before.map(|it| it.record.since).or(new);
            if let Some((granted, since)) = self.granted.get_mut(machine).zip(since) {
                let uid = pod.id.uid.clone();
                granted.push(HeldFor { uid, since });
            }
        }
    }
}
