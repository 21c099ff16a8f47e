//! Room that is being made for a waiting pod. It is on the node's record until the pod has it.

use foldhash::HashMap;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use crate::{
    demand::Workload,
    inventory::Inventory,
    model::{HeldFor, Pod},
    timeline::{Assignment, MachineId},
};

#[derive(Clone, Copy)]
pub(super) struct Hold {
    pub machine: MachineId,
    pub since: Timestamp,
    /// Its place in the record, which lists holds as they were granted.
    place: usize,
}

pub(super) struct Holds<'a> {
    /// By pod UID.
    recorded: HashMap<&'a str, Hold>,
    /// By node, what is to be recorded.
    pub granted: Vec<Vec<HeldFor>>,
}

impl<'a> Holds<'a> {
    pub fn of(inventory: &Inventory<'a>) -> Self {
        let mut recorded = HashMap::default();
        for (machine, info) in inventory.nodes.iter().enumerate() {
            for (place, it) in info.held_for().iter().enumerate() {
                let since = it.since;
                recorded.insert(
                    it.uid.as_str(),
                    Hold {
                        machine,
                        since,
                        place,
                    },
                );
            }
        }
        let granted = vec![Vec::new(); inventory.nodes.len()];
        Self { recorded, granted }
    }

    pub fn of_pod(&self, pod: &Pod) -> Option<Hold> {
        self.recorded.get(pod.id.uid.as_str()).copied()
    }

    pub fn turn_of(&self, workload: &Workload<'_>) -> Option<(Timestamp, usize)> {
        let holds = workload.pods.iter().filter_map(|(pod, _)| self.of_pod(pod));
        holds.map(|it| (it.since, it.place)).max()
    }

    /// Keeps the holds of a workload that still waits, and grants new ones if it preempts.
    pub fn renew<'s, 't: 's>(
        &mut self,
        workload: &Workload<'_>,
        seats: impl Iterator<Item = &'s Assignment<'t>> + Clone,
        now: Timestamp,
    ) {
        // A record keeps whole seconds, and no one seated before the hold may seem to come after.
        let up = TimestampRound::new()
            .smallest(Unit::Second)
            .mode(RoundMode::Ceil);
        let new = (now.round(up).ok()).filter(|_| seats.clone().any(|it| it.preempts(now)));
        for ((pod, _), seat) in workload.pods.iter().zip(seats) {
            let before = self.of_pod(pod).filter(|it| it.machine == seat.machine);
            let since = before.map(|it| it.since).or(new);
            if let Some((granted, since)) = self.granted.get_mut(seat.machine).zip(since) {
                let uid = pod.id.uid.clone();
                granted.push(HeldFor { uid, since });
            }
        }
    }
}
