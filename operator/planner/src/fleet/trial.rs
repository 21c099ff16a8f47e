//! Reservations and preemptions that can be taken back, for work that needs all its seats or none.

use super::{Fleet, GangId, MachineId, Preemption, machine::Machine};

/// What was changed since the trial began, as it was before.
pub(super) struct Trial<'a> {
    machine_count: usize,
    machines: Vec<(MachineId, Machine<'a>)>,
    preemptions: Vec<(GangId, Option<Preemption>)>,
}

impl Fleet<'_> {
    pub fn begin_trial(&mut self) {
        self.trial = Some(Trial {
            machine_count: self.machines.len(),
            machines: Vec::new(),
            preemptions: Vec::new(),
        });
    }

    pub fn keep_trial(&mut self) {
        self.trial = None;
    }

    pub fn undo_trial(&mut self) {
        let Some(trial) = self.trial.take() else {
            return;
        };
        for (id, machine) in trial.machines.into_iter().rev() {
            self.machines[id] = machine;
            self.index.changes.push(id);
        }
        for (id, preemption) in trial.preemptions.into_iter().rev() {
            self.gangs[id].preemption = preemption;
        }
        for machine in self.machines.split_off(trial.machine_count) {
            let place = self.preference(machine.group);
            self.sizes[place] -= 1;
        }
    }

    pub(super) fn before_changing_machine(&mut self, id: MachineId) {
        self.index.changes.push(id);
        if let Some(trial) = &mut self.trial {
            trial.machines.push((id, self.machines[id].clone()));
        }
    }

    pub(super) fn before_preemption(&mut self, id: GangId) {
        self.index.changes.extend(&self.gangs[id].machines);
        if let Some(trial) = &mut self.trial {
            let gang = &self.gangs[id];
            trial.preemptions.push((id, gang.preemption));
            let machines = gang
                .machines
                .iter()
                .map(|id| (*id, self.machines[*id].clone()));
            trial.machines.extend(machines);
        }
    }
}
