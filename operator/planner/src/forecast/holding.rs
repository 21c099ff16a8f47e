//! What a pool holds for its classes from one instant on, and who pays for it.

use std::{collections::BTreeMap, ops::Range};

use jiff::Timestamp;

use crate::{
    demand::{Class, Demand, Stage},
    model::{Amount, Charge, Node, ObjectName, Shortfall},
    reserve::Seating,
    status::Causes,
    timeline::Machine,
};

/// By course and bell.
pub(super) type Charges = BTreeMap<(ObjectName, Timestamp), Charge>;

#[derive(Debug, Clone)]
pub struct Short {
    pub course: ObjectName,
    pub span: Range<Timestamp>,
    pub seats: u32,
    pub booked: u32,
    pub cause: Shortfall,
    /// Tells apart a course's sections that have the same hours and seats.
    pub(super) twins_before: usize,
}

#[derive(Default)]
pub(super) struct Holding {
    /// By group, the nodes that classes need, and those that are up.
    pub nodes: Vec<(u32, u32)>,
    /// Classes that are running without all their seats, with those that they have.
    pub short: Vec<Short>,
    /// The courses whose running classes are packed, with their seats a GPU.
    pub packed: Vec<(ObjectName, u32)>,
}

impl Holding {
    /// `up` are the nodes that there are once the seating is carried out.
    pub fn of<'a>(
        seating: &Seating<'a>,
        demand: &'a Demand<'a>,
        up: &[(&Machine<'_>, Node)],
    ) -> Self {
        let (timeline, mut causes) = (&seating.timeline, Causes::of(&seating.timeline, demand));
        let mut nodes = vec![(0, 0); timeline.inventory.groups.len()];
        for (machine, _) in up {
            let (needed, up) = &mut nodes[machine.info.preference];
            (*needed, *up) = (*needed + u32::from(machine.is_live()), *up + 1);
        }
        let short = (demand.classes.iter())
            .filter(|it| it.is_active())
            .filter_map(|it| {
                let unpaid = it.unpaid.clone().map(Box::new).map(Shortfall::Unpaid);
                let cause = unpaid
                    .or_else(|| (seating.lack(it) > 0).then(|| causes.why_short(seating, it)))?;
                let booked = seating.seats[it.id];
                // Nodes that are back only in the warm-up may not be ready by the bell.
                let counts =
                    it.stage == Stage::Running || matches!(cause, Shortfall::Maintenance { .. });
                let is_twin = |other: &&Class<'_>| {
                    let size = |it: &Class<'_>| (it.window.start, it.window.end, it.window.seats);
                    other.course.name == it.course.name && size(other) == size(it)
                };
                counts.then(|| Short {
                    course: it.course.name.clone(),
                    span: it.window.start..it.window.end,
                    seats: it.window.seats,
                    booked,
                    cause,
                    twins_before: demand.classes[..it.id].iter().filter(is_twin).count(),
                })
            });
        let running = (demand.classes.iter()).filter(|it| it.stage == Stage::Running);
        let packed = running.filter_map(|it| {
            Some((
                it.course.name.clone(),
                it.packed_to(seating.choices[it.id].profile)?,
            ))
        });
        Self {
            nodes,
            packed: packed.collect(),
            short: short.collect(),
        }
    }
}

/// What an hour comes to. As in the ledger, classes pay for their seats in the order of their bells, as far
/// as a node goes, and its payer for the rest.
pub(super) fn rates(up: &[(&Machine<'_>, Node)]) -> Charges {
    let mut rates = Charges::new();
    for (machine, node) in up {
        let (whole, mut left) = (machine.info.rate(), machine.info.rate());
        let mut seats: Vec<_> = machine
            .live()
            .filter_map(|it| Some((it.class?, it)))
            .collect();
        seats.sort_by_key(|(class, _)| class.id);
        for (class, it) in seats {
            let all = it.cut.map_or(0, |cut| machine.info.seats(cut));
            let rate = whole.part(it.seats.into(), all.into()).min(left);
            left = left - rate;
            let key = (class.course.name.clone(), class.window.start);
            rates.entry(key).or_default().seats += rate;
        }
        if let Some(class) = node
            .payer()
            .and_then(|it| it.class.clone())
            .filter(|_| left != Amount::default())
        {
            let rates = rates.entry(class).or_default();
            *(if machine.is_live() {
                &mut rates.idle
            } else {
                &mut rates.tail
            }) += left;
        }
    }
    rates
}
