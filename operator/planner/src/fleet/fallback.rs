//! Sends classes back to the preferred node group once it has stock.

use super::{Fleet, Readiness, machine::Machine};
use crate::{
    Cut, NodeGroup, Scaling,
    demand::{Class, Stage},
};

impl<'a> Fleet<'a> {
    /// Whether a class that is being warmed would pay for the machine only for want of a cheaper one.
    pub fn is_fallback(&self, machine: &Machine<'a>, class: &Class<'a>) -> bool {
        self.cheaper_groups(machine, class) > 0
    }

    /// How many preferred groups such a class should ask first.
    pub(super) fn cheaper_groups(&self, machine: &Machine<'a>, class: &Class<'a>) -> usize {
        let (group, cut) = (machine.group, &class.profile.cut);
        let is_cheaper = |other: &&NodeGroup| {
            let cross = |priced: &NodeGroup, seats: u32| {
                u128::from(priced.price_per_hour.0) * u128::from(seats)
            };
            self.pool.offers(class.profile, other)
                && !self.is_out_of_stock(other)
                && cross(other, machine.seats(cut)) < cross(group, self.seats_of_new(other, cut))
        };
        let is_optional = group.scaling == Scaling::Placeholder && group.min_nodes == 0;
        if class.stage != Stage::Warming || !is_optional {
            return 0;
        }
        let preferred = &self.pool.groups[..self.preference(group)];
        preferred.iter().filter(is_cheaper).count()
    }

    /// How far off such a machine counts as being. One that is left from earlier gives way to a new
    /// node while there is time to come back to it, should the new one not come.
    pub(super) fn fallback_readiness(&self, machine: &Machine<'a>, class: &Class<'a>) -> Readiness {
        let timing = &self.pool.timing;
        let last_moment = class.window.start - timing.switch();
        let is_left_over = machine
            .node()
            .is_some_and(|it| it.created < class.warm_from);
        if !is_left_over || self.clock.reached(last_moment) {
            Readiness::Ready
        } else if self.clock.reached(last_moment - timing.provision_timeout) {
            Readiness::Requested
        } else {
            Readiness::Possible
        }
    }

    fn seats_of_new(&self, group: &NodeGroup, cut: &Cut) -> u32 {
        let seats = self.shape_of(group).map(|shape| shape.gpus.seats(cut));
        seats.and_then(Result::ok).unwrap_or(0)
    }
}
