//! Why no machine has room for a want, in terms of what somebody can do about it.

use jiff::SignedDuration;

use super::{
    Fleet,
    machine::{Machine, Origin, Outlook, Reservation, Want},
};
use crate::{
    NodeGroup, Resources, Scaling, Shortfall, Stockout, Trouble,
    demand::{Class, Demand, Membership},
};

impl<'a> Fleet<'a> {
    pub fn why_full(&self, want: &Want<'a>, demand: &Demand<'a>) -> Shortfall {
        (self.node_in_trouble(want))
            .or_else(|| self.why_unusable(want.profile))
            .or_else(|| self.is_too_large(want).then_some(Shortfall::SeatTooLarge))
            .or_else(|| self.contracts_in_the_way(want, demand))
            .or_else(|| self.pod_in_the_way(want, demand))
            .or_else(|| self.groups_at_their_limit(want))
            .unwrap_or_else(|| self.fixed_fleet_full(want))
    }

    /// Whether a machine is there, or can be counted on to come.
    fn will_come(&self, machine: &Machine<'_>) -> bool {
        match machine.origin {
            Origin::Real(_) => true,
            Origin::Requested { overdue, .. } => !overdue,
            Origin::Possible => !self.is_out_of_stock(machine.group),
        }
    }

    /// Today's stockout says little of a later class.
    pub fn counts_for(&self, machine: &Machine<'_>, class: &Class<'_>) -> bool {
        !class.is_active() || self.will_come(machine)
    }

    /// Why a machine that is counted on is not going to come, if that is known.
    pub fn why_not_coming(&self, machine: &Machine<'a>, want: &Want<'a>) -> Option<Shortfall> {
        if !self.will_come(machine) {
            let has_failed = |group: &&NodeGroup| {
                group.name == machine.group.name
                    || (self.is_out_of_stock(group) && self.pool.can_run(want.profile, group))
            };
            let failed = self.pool.groups.iter().filter(has_failed);
            return Some(Shortfall::OutOfStock(
                failed.map(|group| self.stock_of(group)).collect(),
            ));
        }
        let refusal = self.snapshot.placeholder_refusal.clone();
        (refusal.filter(|_| matches!(machine.origin, Origin::Possible)))
            .map(|message| Shortfall::PlaceholdersRefused { message })
    }

    pub fn is_out_of_stock(&self, group: &NodeGroup) -> bool {
        self.out_of_stock.contains(&group.name.as_str())
    }

    pub fn stockout(&self, group: &NodeGroup) -> Option<Stockout> {
        self.is_out_of_stock(group).then(|| self.stock_of(group))
    }

    fn stock_of(&self, group: &NodeGroup) -> Stockout {
        let machines = || self.machines_of(group).map(|(_, machine)| machine);
        let mut overdue =
            (machines().filter(|machine| machine.is_overdue())).flat_map(|it| &it.placeholders);
        Stockout {
            group: group.name.clone(),
            nodes: machines().filter_map(Machine::node).map(|_| 1).sum(),
            autoscaler_says: overdue.find_map(|it| it.autoscaler_says.clone()),
        }
    }

    /// Names a pod on the machine that is in no present class, one that outstayed its own if there is one.
    pub fn pod_from_before(&self, machine: &Machine<'a>, demand: &Demand<'a>) -> Option<Shortfall> {
        let node = &machine.node()?.name;
        let there = (self.snapshot.pods.iter()).filter(|pod| pod.node() == Some(node));
        let ranked = there.filter_map(|pod| match demand.membership.get(&pod.id) {
            Some(Membership::Student(_)) => None,
            membership => Some((pod.gone_by.is_some(), membership.is_none(), &pod.id.name)),
        });
        Some(Shortfall::SeatsStillTaken {
            pod: ranked.min()?.2.clone(),
            node: node.clone(),
        })
    }

    fn offered(&self, want: &Want<'a>) -> impl Iterator<Item = &Machine<'a>> {
        (self.machines.iter()).filter(|machine| self.pool.offers(want.profile, machine.group))
    }

    fn node_in_trouble(&self, want: &Want<'a>) -> Option<Shortfall> {
        let mut useful = self.offered(want).filter(|machine| may_hold(machine, want));
        useful.find_map(|machine| {
            let trouble = (machine.standing.trouble()).filter(|it| **it != Trouble::Leaving)?;
            Some(Shortfall::NodeUnusable {
                node: machine.node()?.name.clone(),
                trouble: trouble.clone(),
            })
        })
    }

    fn is_too_large(&self, want: &Want<'a>) -> bool {
        let mut able = (self.offered(want))
            .filter(|machine| machine.seats(&want.profile.cut) > 0)
            .peekable();
        able.peek().is_some()
            && able.all(|machine| {
                machine.room(
                    want,
                    Resources::default,
                    SignedDuration::ZERO,
                    false,
                    |_| false,
                ) == 0
            })
    }

    /// Those that outlast a whole class.
    fn contracts_in_the_way(&self, want: &Want<'a>, demand: &Demand<'a>) -> Option<Shortfall> {
        want.class?;
        let end = |reservation: &Reservation<'_>| {
            Some(reservation.preemptible?.free_by).filter(|end| *end >= want.span.end)
        };
        let frees_seats = |machine: &Machine<'a>| {
            self.room_beside(machine, want, SignedDuration::ZERO, demand, |it| {
                it.preemptible.is_none()
            }) > 0
        };
        let ends = self.offered(want).filter_map(|machine| {
            machine
                .reservations
                .iter()
                .filter_map(end)
                .min()
                .filter(|_| frees_seats(machine))
        });
        ends.min()
            .map(|until| Shortfall::ContractsRunning { until })
    }

    /// Only for a class: other work has no better right to a seat than the pod that is on it.
    fn pod_in_the_way(&self, want: &Want<'a>, demand: &Demand<'a>) -> Option<Shortfall> {
        want.class?;
        let stays = |reservation: &Reservation<'_>| reservation.outlook == Outlook::Staying;
        let from_before = |reservation: &Reservation<'_>| {
            reservation.holder.is_present() && reservation.class.is_none()
        };
        let gap = SignedDuration::ZERO;
        self.offered(want)
            .filter(|machine| {
                self.room_beside(machine, want, gap, demand, |it| {
                    stays(it) && !from_before(it)
                }) > self.room_beside(machine, want, gap, demand, stays)
            })
            .find_map(|machine| self.pod_from_before(machine, demand))
    }

    /// Those of which one more node would hold `want`.
    fn groups_at_their_limit(&self, want: &Want<'a>) -> Option<Shortfall> {
        let mut new_nodes: Vec<Machine<'a>> = (self.pool.groups.iter())
            .filter(|group| group.scaling == Scaling::Placeholder)
            .filter(|group| self.pool.offers(want.profile, group))
            .map(|group| self.unborn(group, Origin::Possible))
            .filter(|machine| machine.gpus.is_some() && may_hold(machine, want))
            .collect();
        // A pod that names its node suits no new one, but more nodes would take others off its own.
        let is_allowed = |machine: &Machine<'a>| machine.suits(want);
        if new_nodes.iter().any(is_allowed) {
            new_nodes.retain(is_allowed);
        }
        let limits =
            (new_nodes.iter()).map(|machine| (machine.group.name.clone(), machine.group.max_nodes));
        (!new_nodes.is_empty()).then(|| Shortfall::AtMaxNodes(limits.collect()))
    }

    fn fixed_fleet_full(&self, want: &Want<'a>) -> Shortfall {
        let useful = (self.offered(want))
            .filter(|machine| machine.group.scaling == Scaling::Fixed && may_hold(machine, want));
        Shortfall::FleetFull {
            nodes: useful.map(|_| 1).sum(),
        }
    }
}

/// Whether the node could hold one unit if it were sound and empty, for all that is known of it.
fn may_hold(machine: &Machine<'_>, want: &Want<'_>) -> bool {
    let has_seats = (machine.gpus.as_ref()).is_none_or(|gpus| {
        gpus.seats(&want.profile.cut)
            .is_ok_and(|all| all >= want.unit)
    });
    has_seats && (machine.capacity == Resources::default() || machine.capacity.holds(want.each) > 0)
}
