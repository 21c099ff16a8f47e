//! A seated notebook, and how soon it could be made to give up its seat.

use jiff::{SignedDuration, Timestamp};

use crate::{
    demand::{Class, Demand, Membership, Occupant, Stage},
    inventory::{Inventory, NodeId},
    model::{EvictionCause, Name, Pod, Seat},
    quota::Quotas,
};

/// A place in the timeline's notebooks, which are in order of node.
pub(crate) type NotebookId = usize;

pub(crate) struct Notebook<'a> {
    pub pod: &'a Pod,
    pub seat: &'a Seat,
    pub node: NodeId,
    /// Set while it is a student.
    pub class: Option<&'a Class<'a>>,
    /// The end of the class that it is in, or was last in.
    pub class_ends: Option<Timestamp>,
    pub promised_until: Timestamp,
    /// The earliest that it can be told to stop, with its warning.
    pub stops_at: Timestamp,
    /// When its budget or a rule of the pool will have ended it, if one will.
    pub gone_by: Option<Timestamp>,
    /// Its class is not over, or only just, so it may well go by itself.
    pub is_packing_up: bool,
    /// Why its budget pays for it no longer.
    pub unpaid: Option<EvictionCause>,
    /// The budget whose grants are to take over the paying.
    pub giver: Option<Name>,
}

impl<'a> Notebook<'a> {
    /// Those outside class, and the students whose seats another class may soon want.
    pub(super) fn all(
        inventory: &Inventory<'_>,
        demand: &'a Demand<'a>,
        quotas: &Quotas<'_>,
    ) -> Vec<Self> {
        let Inventory { pool, clock, .. } = inventory;
        let is_one_warming = demand.classes.iter().any(|it| it.stage == Stage::Warming);
        let matters = |it: &Class<'_>| {
            it.stage == Stage::Running
                && (clock.reached(it.window.end - pool.notice_before_class()) || is_one_warming)
        };
        let matters: Vec<bool> = demand.classes.iter().map(matters).collect();
        let occupants =
            (demand.occupants.iter()).filter(|it| it.class().is_none_or(|id| matters[id]));
        let mut all: Vec<_> = occupants
            .filter_map(|it| Self::of(it, inventory, demand, quotas))
            .collect();
        all.sort_unstable_by_key(|it| (it.node, &it.pod.id));
        all
    }

    fn of(
        occupant: &'a Occupant<'a>,
        inventory: &Inventory<'_>,
        demand: &'a Demand<'a>,
        quotas: &Quotas<'_>,
    ) -> Option<Self> {
        let (pod, Inventory { pool, clock, .. }) = (occupant.pod, inventory);
        let (seat, node) =
            (occupant.seat.zip(occupant.node)).filter(|_| pod.notebook && pod.gone_by.is_none())?;
        let class = occupant.class().map(|id| &demand.classes[id]);
        let promised_until = promised_until(occupant, seat, inventory, demand);
        let notice = seat.notice.filter(|it| !it.cause.is_measured());
        let warned_until =
            notice.map_or(clock.now + pool.reclaim.notebook_warning, |it| it.evict_at);
        let stops_at = warned_until.max(promised_until);
        let is_limited = class.is_none() && seat.started.is_some() && quotas.is_limited(&pod.work);
        if is_limited {
            clock.tick(pool.recheck());
        }
        let unpaid = is_limited
            .then(|| quotas.ends_notebook(pod, seat))
            .flatten();
        let giver = unpaid.and_then(|_| quotas.giver_for(pod, seat, pool));
        let ends_with_class = class.is_some() && quotas.ends_with_its_class(pod);
        let unpaid = (unpaid.filter(|_| giver.is_none()))
            .or(ends_with_class.then_some(EvictionCause::OutOfBudget));
        let overstays = overstays_from(occupant, seat, inventory).map(|at| match notice {
            Some(it) if it.cause == EvictionCause::Overstay => stops_at,
            _ => stops_at.max(at.max(clock.now) + pool.reclaim.notebook_warning),
        });
        let has_passed = |time: Timestamp| clock.reached(time + pool.timing.changeover());
        // One that has outlasted its eviction, as behind a disruption budget, has no known end.
        let evicted_at = unpaid
            .map(|_| stops_at)
            .or(overstays)
            .filter(|at| !has_passed(*at));
        let class_ends = class_ends(occupant, demand);
        Some(Self {
            pod,
            seat,
            node,
            class,
            class_ends,
            promised_until,
            stops_at,
            gone_by: evicted_at.map(|at| at + pool.timing.changeover()),
            is_packing_up: class.is_some() || class_ends.is_some_and(|at| !has_passed(at)),
            unpaid,
            giver,
        })
    }

    pub fn free_by(&self) -> Timestamp {
        self.stops_at + self.pod.grace()
    }

    /// Whether it has been told to make way for a class.
    pub fn is_warned(&self) -> bool {
        (self.seat.notice).is_some_and(|it| it.cause == EvictionCause::SeatDue)
    }

    /// The least is the first to go. Those who were warned stay the choice, so that nobody else is.
    pub(super) fn claim(&self) -> [i64; 5] {
        let is_homework = self.class_ends.is_none();
        [
            i64::from(!self.is_warned()),
            i64::from(self.seat.usage.idle_since.is_none()),
            i64::from(is_homework),
            i64::from(is_homework && self.seat.leave_by.is_none()),
            self.promised_until.as_second(),
        ]
    }
}

fn class_ends(occupant: &Occupant<'_>, demand: &Demand<'_>) -> Option<Timestamp> {
    Some(match occupant.membership? {
        Membership::Student(id) => demand.classes[id].window.end,
        Membership::Overstayer(ended) => ended,
    })
}

/// The end of a notebook's first stretch, or of its class.
pub(crate) fn promised_until(
    occupant: &Occupant<'_>,
    seat: &Seat,
    Inventory { pool, clock, .. }: &Inventory<'_>,
    demand: &Demand<'_>,
) -> Timestamp {
    let stretch = (!seat.terms.contract.is_zero())
        .then(|| seat.contract_ends(&pool.timing, |at| clock.reached(at)));
    stretch
        .max(class_ends(occupant, demand))
        .unwrap_or(seat.since)
}

/// When `overstayAfter` runs out for a pod that was seated for a class.
pub(crate) fn overstays_from(
    occupant: &Occupant<'_>,
    seat: &Seat,
    inventory: &Inventory<'_>,
) -> Option<Timestamp> {
    match occupant.membership? {
        Membership::Overstayer(ended) => Some(
            ended
                + seat
                    .terms
                    .class
                    .and(inventory.pool.reclaim.overstay_after)?,
        ),
        Membership::Student(_) => None,
    }
}

/// How long before its seat is needed a notebook is told to stop.
pub(crate) fn time_to_leave(pod: &Pod, inventory: &Inventory<'_>) -> SignedDuration {
    pod.grace() + inventory.pool.timing.changeover()
}
