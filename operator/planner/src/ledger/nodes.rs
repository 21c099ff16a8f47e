//! A node's life as intervals in which its price, its bookings and its payer stay the same.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;

use super::{
    ClassWindow,
    line::{Account, Class, Second},
};
use crate::model::{Amount, Booking, Gpus, Name, NameId, Node, NodeGroup, ObjectName, Payer, Pool};

/// After a longer gap between observations, a node that has gone is not taken to have only just gone.
const LONGEST_BLINK: Second = 30;

/// By course, then by start.
pub(super) type Classes = HashMap<Name, BTreeMap<Second, ClassWindow>>;

/// Those of one snapshot's courses, as the ledger spells them.
#[derive(Default)]
pub(super) struct CourseNames(HashMap<[NameId; 2], Name>);

impl CourseNames {
    fn of(&mut self, course: &ObjectName) -> &Name {
        (self.0.entry(course.id())).or_insert_with(|| course.to_string().into())
    }
}

#[derive(Debug, Clone)]
pub(super) struct NodeInterval {
    pub span: Range<Second>,
    pub state: NodeState,
    pub is_open: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct NodeState {
    pub pool: Name,
    pub group: Name,
    pub rate: Amount,
    /// Soonest first.
    pub booked: Vec<Booked>,
    /// Each budget, with the part of the node that is on standby for it.
    pub standby: Vec<(Name, Amount)>,
    /// Who pays for what is neither used nor booked.
    pub idle: Account,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Booked {
    pub course: Name,
    pub start: Second,
    pub seats: u32,
    /// All that the node has when it is cut for this class.
    pub out_of: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct NodeHistory {
    /// In order.
    pub states: Vec<NodeInterval>,
    /// From its order until it registered, and when that came to light. It is charged whole, by the one
    /// checkpoint that passes that second.
    pub boot: Option<(Range<Second>, Second)>,
    /// Whom it was ordered for, until its record names a payer or it is kept for the pool.
    pub ordered_for: Option<Name>,
}

impl NodeHistory {
    /// Extends the open interval, and ends it unless the node is still in that `state`. Returns whether it did end.
    pub fn go_on(&mut self, state: Option<&NodeState>, now: Second) -> bool {
        let Some(open) = self.states.last_mut().filter(|it| it.is_open) else {
            return false;
        };
        // A change brings an observation at once, so what was last seen has held until now.
        if state.is_some() || now - open.span.end <= LONGEST_BLINK {
            open.span.end = now;
        }
        open.is_open = state == Some(&open.state);
        !open.is_open
    }

    pub fn is_open(&self) -> bool {
        self.states.last().is_some_and(|it| it.is_open)
    }

    /// Its boot, if that is to be charged in `range`. It is divided as the node's first record says.
    pub fn boot_within(&self, range: &Range<Second>) -> Option<NodeInterval> {
        let (span, _) = self
            .boot
            .as_ref()
            .filter(|(_, seen)| range.contains(seen))?;
        let booked = self.states.iter().find(|it| !it.state.booked.is_empty());
        Some(NodeInterval {
            span: span.clone(),
            ..booked.or(self.states.first())?.clone()
        })
    }

    pub fn state_of(
        &mut self,
        node: &Node,
        pool: &Pool,
        (classes, names): (&Classes, &mut CourseNames),
        now: Second,
    ) -> Option<NodeState> {
        let group = pool.groups.iter().find(|group| group.name == node.group)?;
        let gpus = gpus_of(node, group);
        let booked = |booking: &Booking| {
            let classes = classes.get(names.of(&booking.course))?;
            let class = classes.get(&booking.start.as_second())?;
            let profile = pool.profile(Some(&class.profile))?;
            let requested = node.request().map(|it| &it.cut);
            let packed = requested.filter(|it| profile.allows(it));
            let cut = packed.unwrap_or(&profile.cut);
            Some(Booked {
                course: class.course.clone(),
                start: class.start,
                seats: booking.seats,
                out_of: gpus.seats(cut).ok()?,
            })
        };
        let bookings = node.record.iter().flat_map(|record| &record.bookings);
        let rate = group.rate(gpus.count);
        let all = node
            .request()
            .and_then(|it| gpus.seats(&it.cut).ok())
            .unwrap_or(node.advertised);
        let standby = (node.record.iter().flat_map(|it| &it.standby)).map(|it| {
            (
                it.budget.clone(),
                rate.part(it.seats.min(all).into(), all.into()),
            )
        });
        Some(NodeState {
            standby: standby.collect(),
            pool: pool.name.clone(),
            group: group.name.clone(),
            rate,
            booked: bookings.filter_map(booked).collect(),
            idle: self.idle_account(node, names, now),
        })
    }

    fn idle_account(&mut self, node: &Node, names: &mut CourseNames, now: Second) -> Account {
        let is_unclaimed =
            node.record.is_none() || (node.payer().is_none() && node.idle_since().is_some());
        let has_lapsed = now >= (node.created + Payer::LAPSES_AFTER).as_second();
        self.ordered_for.take_if(|_| !is_unclaimed || has_lapsed);
        let budget = node.payer().map(|it| it.budget.clone());
        let class = node.payer().and_then(|it| it.class.as_ref());
        Account {
            budget: budget
                .or_else(|| self.ordered_for.clone())
                .unwrap_or_default(),
            class: class.map_or(Class::Outside, |(course, start)| Class::Window {
                course: names.of(course).clone(),
                start: start.as_second(),
            }),
            ..Account::idle(node.pool.clone())
        }
    }
}

/// By its agent's word, else the pool's, else the kubelet's if the node has never been cut.
pub(crate) fn gpus_of(node: &Node, group: &NodeGroup) -> Gpus {
    let described = group.shape.as_ref().map(|shape| &shape.gpus);
    let known = node.agent.gpus.as_ref().or(described);
    known.cloned().unwrap_or_else(|| Gpus {
        model: Name::default(),
        count: node.request().map_or(node.advertised, |_| 0),
        memory_bytes: None,
        mig_capable: None,
    })
}
