//! Which empty nodes are worth keeping for a class to come.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use crate::{
    NodeGroup,
    demand::Demand,
    fleet::{Fleet, Machine},
};

/// The nodes of one group that later classes will ask for.
pub(super) struct Bridges {
    /// When each will be asked for, the soonest last.
    needs: Vec<Timestamp>,
    span: SignedDuration,
}

impl Bridges {
    /// `standing_by` empty nodes are kept anyway.
    pub fn of(
        fleet: &Fleet<'_>,
        demand: &Demand<'_>,
        group: &NodeGroup,
        standing_by: usize,
    ) -> Self {
        let need = |machine: &Machine<'_>| {
            let classes = machine
                .reservations
                .iter()
                .filter_map(|reservation| reservation.class);
            classes.map(|id| demand.classes[id].warm_from).min()
        };
        let unused = fleet
            .machines_of(group)
            .filter(|(_, machine)| !machine.is_live());
        let mut needs: Vec<_> = unused.filter_map(|(_, machine)| need(machine)).collect();
        needs.sort_unstable_by_key(|need| Reverse(*need));
        needs.truncate(needs.len().saturating_sub(standing_by));
        Self {
            needs,
            span: fleet.pool.bridge(group, fleet.clock.now),
        }
    }

    /// Whether a node that would be let go then is kept instead. Each need keeps one.
    pub fn keeps(&mut self, let_go_at: Timestamp) -> bool {
        (self.needs.pop_if(|need| *need <= let_go_at + self.span)).is_some()
    }
}
