//! Divides too few seats among the classes that begin together, by their budgets' shares.
//!
//! Seats move only while that lifts the worse off of two classes, so a fair division is left as it
//! is in the next pass. A seat that a student has, or has come for, never moves.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use jiff::SignedDuration;

use super::classes::{book, booked_seat, booking_of};
use crate::{
    Profile,
    demand::{Class, ClassId, Demand},
    fleet::{Fleet, Machine, MachineId, Outlook, Reservation, Shortlists, TakesBack, View},
    quota::{BudgetId, Quotas},
};

/// A course's sections that start together. A record cannot tell their seats apart, so neither does this.
struct Rival {
    sections: Range<ClassId>,
    /// What one seat adds to its level: its part of a GPU, over the class's share.
    step: f64,
    /// On nodes that will be there.
    seats: u32,
    /// Of its unclaimed seats.
    lack: u32,
    has_changed: bool,
}

impl Rival {
    fn level_at(&self, seats: u32) -> f64 {
        self.step * f64::from(seats)
    }

    fn level(&self) -> f64 {
        self.level_at(self.seats)
    }
}

pub(super) fn divide<'a>(fleet: &mut Fleet<'a>, demand: &Demand<'a>, quotas: &Quotas<'_>) {
    let mut first = 0;
    while let Some(leader) = demand.classes.get(first) {
        // A class whose warm-up begins after another's bell finds that one's students seated.
        let joins = |class: &&Class<'_>| {
            class.window.start == leader.window.start || class.warm_from < leader.window.start
        };
        let count = demand.classes[first..].iter().take_while(joins).count();
        if count > 1 {
            let rivals = rivals(fleet, demand, quotas, first..first + count);
            even_out(fleet, demand, rivals);
        }
        first += count;
    }
}

fn rivals(
    fleet: &Fleet<'_>,
    demand: &Demand<'_>,
    quotas: &Quotas<'_>,
    ids: Range<ClassId>,
) -> Vec<Rival> {
    let shares = shares(&demand.classes[ids.clone()], quotas);
    let ids: Vec<(ClassId, f64)> = ids.zip(shares).collect();
    let together = |(a, _): &(ClassId, f64), (b, _): &(ClassId, f64)| {
        let (a, b) = (&demand.classes[*a], &demand.classes[*b]);
        a.starts_with(b) && a.profile == b.profile
    };
    let rival = |sections: &[(ClassId, f64)]| {
        let share: f64 = sections.iter().map(|(_, share)| share).sum();
        let sections = sections[0].0..sections[0].0 + sections.len();
        let class = &demand.classes[sections.start];
        let usual = quotas.rates.usual(&fleet.pool.name, &class.usual.name).gpu;
        let density = |it: &Profile| f64::from(it.cut.sharers().unwrap_or(1));
        let gpu = f64::from(u32::try_from(usual.max(1)).unwrap_or(u32::MAX));
        let seats = |id| {
            sound_seats(fleet, demand, id, |reservation| {
                reservation.class == Some(id)
            })
        };
        Rival {
            step: gpu * density(class.usual) / density(class.profile) / share,
            seats: sections.clone().map(seats).sum(),
            lack: sections.clone().map(|id| lack(fleet, demand, id)).sum(),
            has_changed: false,
            sections,
        }
    };
    ids.chunk_by(together).map(rival).collect()
}

/// On nodes that will be there.
fn sound_seats(
    fleet: &Fleet<'_>,
    demand: &Demand<'_>,
    id: ClassId,
    picked: impl Fn(&Reservation<'_>) -> bool,
) -> u32 {
    let machines = fleet.machines_of_class(id).map(|(_, machine)| machine);
    let sound = machines.filter(|machine| fleet.counts_for(machine, &demand.classes[id]));
    sound.map(|machine| machine.seats_reserved(&picked)).sum()
}

fn lack(fleet: &Fleet<'_>, demand: &Demand<'_>, id: ClassId) -> u32 {
    let booked = sound_seats(fleet, demand, id, |reservation| {
        reservation.is_booked_by(id)
    });
    demand.classes[id].spare.saturating_sub(booked)
}

/// Each class's part of the whole, going down the budget tree. Beside a budget's children, its own
/// classes have a share of 1 between them.
fn shares(classes: &[Class<'_>], quotas: &Quotas<'_>) -> Vec<f64> {
    let tree = &quotas.tree;
    let chain = |class: &Class<'_>| tree.chain(&class.course.budget);
    let mut own: BTreeMap<BudgetId, f64> = BTreeMap::new();
    for budget in classes.iter().filter_map(|class| chain(class).next()) {
        *own.entry(budget).or_default() += 1.0;
    }
    let share = |id: BudgetId| f64::from(tree[id].share.max(1));
    let mut below: BTreeMap<_, f64> = own.keys().map(|id| (Some(*id), 1.0)).collect();
    for id in classes.iter().flat_map(chain).collect::<BTreeSet<_>>() {
        *below.entry(tree.parent(id)).or_default() += share(id);
    }
    let part = |class: &Class<'_>| {
        let of_budget = chain(class).next().map(|id| own[&id] * below[&Some(id)]);
        let of_tree = chain(class).map(|id| share(id) / below[&tree.parent(id)]);
        of_tree.product::<f64>() / of_budget.unwrap_or(1.0)
    };
    classes.iter().map(part).collect()
}

fn even_out<'a>(fleet: &mut Fleet<'a>, demand: &Demand<'a>, mut rivals: Vec<Rival>) {
    loop {
        rivals.sort_by(|a, b| {
            a.level()
                .total_cmp(&b.level())
                .then(a.sections.start.cmp(&b.sections.start))
        });
        let takers = (0..rivals.len()).filter(|taker| rivals[*taker].lack > 0);
        let mut pairs = takers.flat_map(|it| (it + 1..rivals.len()).rev().map(move |to| (it, to)));
        let moved = pairs.find_map(|(taker, giver)| {
            let seats = hand_over(fleet, demand, &rivals[taker], &rivals[giver])?;
            Some((taker, giver, seats))
        });
        let Some((taker, giver, (gained, lost))) = moved else {
            break;
        };
        let it = &mut rivals[taker];
        (it.seats, it.lack, it.has_changed) = (it.seats + gained, it.lack - gained, true);
        let it = &mut rivals[giver];
        (it.seats, it.lack, it.has_changed) = (it.seats - lost, it.lack + lost, true);
    }
    // Each goes on asking for just what it lacks.
    rivals.retain(|rival| rival.has_changed);
    let mut changed: Vec<ClassId> = rivals.into_iter().flat_map(|it| it.sections).collect();
    changed.sort_unstable();
    for &class in &changed {
        for id in 0..fleet.machines.len() {
            if !fleet.counts_for(&fleet.machines[id], &demand.classes[class]) {
                (fleet.machines[id].reservations)
                    .retain(|reservation| !reservation.is_booked_by(class));
            }
        }
    }
    for class in changed {
        let lack = lack(fleet, demand, class);
        book(fleet, demand, class, lack, &mut Shortlists::default());
    }
}

/// Makes the smallest move that is fair. Returns the seats gained, and those given up for them.
fn hand_over<'a>(
    fleet: &mut Fleet<'a>,
    demand: &Demand<'a>,
    taker: &Rival,
    giver: &Rival,
) -> Option<(u32, u32)> {
    let lacks = taker
        .sections
        .clone()
        .map(|id| (id, lack(fleet, demand, id)));
    let (to, lack) = lacks.into_iter().find(|(_, lack)| *lack > 0)?;
    let (ours, theirs) = (&demand.classes[to], &demand.classes[giver.sections.start]);
    if theirs.is_active() && !ours.is_active() {
        return None;
    }
    let view = View {
        takes_back: TakesBack::InTime,
        ..View::of(Outlook::Staying, SignedDuration::ZERO)
    };
    let givers = |reservation: &Reservation<'_>| {
        giver
            .sections
            .clone()
            .find(|id| reservation.is_booked_by(*id))
    };
    let booked =
        |machine: &Machine<'_>| machine.seats_reserved(|reservation| givers(reservation).is_some());
    let machines: BTreeSet<MachineId> = (giver.sections.clone())
        .flat_map(|id| fleet.machines_of_class(id))
        .filter(|(_, machine)| booked(machine) > 0 && fleet.counts_for(machine, ours))
        .map(|(id, _)| id)
        .collect();
    let mut machines = Vec::from_iter(machines);
    // No record keeps seats on nodes to come. A node that changed its cut on the strength of them
    // could be changed back in the next pass.
    let is_unborn = |id: &MachineId| fleet.machines[*id].node().is_none();
    if theirs.is_active()
        && ours.profile.cut != theirs.profile.cut
        && machines.iter().any(is_unborn)
    {
        machines.retain(is_unborn);
    }
    // The giver keeps its fullest nodes, and those that it has had longest.
    machines.sort_by_key(|id| {
        let machine = &fleet.machines[*id];
        (
            machine.node().is_some(),
            booked(machine),
            std::cmp::Reverse(*id),
        )
    });
    let (seat, each) = (
        booked_seat(fleet, demand, to),
        booked_seat(fleet, demand, giver.sections.start).each,
    );
    let is_fair = |given: &u32| giver.level_at(giver.seats - given) > taker.level();
    for id in machines {
        let mut machine = fleet.machines[id].clone();
        let want = machine.fitted(&seat, ours.usual);
        for given in (1..=booked(&machine)).take_while(is_fair) {
            machine.unbook_one(machine.reservations.iter().rev().find_map(givers)?, each);
            let gained = fleet.room(&machine, &want, view, demand).min(lack);
            if gained > 0 {
                fleet.machines[id] = machine;
                fleet.reserve(id, &want, gained, booking_of(ours), demand);
                return Some((gained, given));
            }
        }
    }
    None
}
