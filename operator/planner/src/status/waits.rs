//! Tells each pod that has no seat why, its place in line, and when it may start.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    iter,
};

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};

use super::causes::Causes;
use crate::{
    demand::{Demand, Kept, KeptSeat},
    fair_share::{Order, Ranking},
    inventory::Inventory,
    model::{KeptOut, Plan, Pod, Pool, Profile, Shortfall, Wait},
    queue::{Request, Unseated},
    reserve::Student,
    timeline::{Delay, Delivery, GangId, Holder, Reservation, Timeline, Want},
};

/// The pool's line, played forward: each takes the next seats to come free.
pub(super) struct Line<'a, 't, 'c> {
    causes: &'c mut Causes<'a, 't>,
    length: u32,
    /// By profile.
    seats: BTreeMap<&'a str, BinaryHeap<Reverse<Timestamp>>>,
    /// Those that nobody in line counts on yet, the first to be given up first.
    kept: Vec<&'a KeptSeat<'a>>,
}

impl<'a, 't, 'c> Line<'a, 't, 'c> {
    pub fn new(causes: &'c mut Causes<'a, 't>, demand: &'a Demand<'a>) -> Self {
        Self {
            causes,
            length: 0,
            seats: BTreeMap::new(),
            kept: (demand
                .kept
                .iter()
                .rev()
                .filter(|it| it.state != Kept::PlaceOnly))
            .collect(),
        }
    }

    /// Students with a right to a seat head the line.
    pub fn tell_students(&mut self, students: &[Vec<Student<'a>>], plan: &mut Plan) {
        for Student { pod, want, seat } in students.iter().flatten() {
            let wait = match seat.as_ref().map(|(_, delay)| delay.clone()) {
                Some(None) => continue,
                Some(Some(Delay::Until(wait))) => wait,
                Some(Some(Delay::Hopeless(cause))) => self.join_in_class(pod, want, Some(cause)),
                None => self.join_in_class(pod, want, None),
            };
            plan.waits.insert(pod.id.clone(), wait);
        }
    }

    /// Then come those beyond their class's seats, and the rest by fair share, each charged for its seats.
    pub fn tell_rest(mut self, unseated: Vec<Unseated<'a>>, mut ranking: Ranking, plan: &mut Plan) {
        let (inventory, mut by_share) = (self.causes.timeline.inventory, Vec::new());
        for (it, cause) in unseated {
            let (pod, want) = &it.wants[0];
            let told = if let Some(told) = too_large(&it, inventory) {
                told
            } else if want.class.is_some() {
                ranking.charge(it.workload.work(), it.least.firm);
                self.join_in_class(pod, want, cause)
            } else {
                match cause.map_or_else(|| self.causes.why_refused(want), Err) {
                    Ok(told) => for_pod(told, pod, inventory.pool, inventory.clock.now),
                    Err(cause) => {
                        by_share.push((it.workload.work(), (it, cause)));
                        continue;
                    }
                }
            };
            plan.tell(it.workload.members(), &told);
        }
        let is_quick = |(it, _): &(Request<'_>, _)| it.workload.is_quick(inventory.pool);
        let mut order = Order::of(by_share, is_quick, &ranking);
        while let Some((it, cause)) = order.next(&ranking) {
            ranking.charge(it.workload.work(), it.least.firm);
            let (pod, want) = &it.wants[0];
            let start = self.take(pod, want, it.workload.seats());
            plan.tell(it.workload.members(), &self.join(cause, start));
        }
    }

    fn join_in_class(&mut self, pod: &Pod, want: &Want<'a>, cause: Option<Shortfall>) -> Wait {
        let mut kept = self.kept.iter();
        if let Some(at) = kept.position(|it| Some(it.class) == want.class_id()) {
            let until = self.kept.remove(at).departure.kept_until();
            return self.join(Shortfall::SeatKept, Some(until.min(want.span.end)));
        }
        let mut told = match cause.map_or_else(|| self.causes.why_refused(want), Err) {
            Ok(told) => told,
            Err(cause) => {
                let start = self.take(pod, want, pod.gpus);
                return self.join(cause, start);
            }
        };
        if let Wait::ClassDue { kept_out, .. } = &mut told {
            self.length += 1;
            *kept_out = KeptOut::InLine(self.length);
        }
        told
    }

    fn join(&mut self, cause: Shortfall, start: Option<Timestamp>) -> Wait {
        let to_the_minute = (TimestampRound::new().smallest(Unit::Minute)).mode(RoundMode::Ceil);
        self.length += 1;
        Wait::NoSeat {
            position: self.length,
            cause,
            expected: start.and_then(|start| start.round(to_the_minute).ok()),
        }
    }

    /// When so many seats are free, if that is known.
    fn take(&mut self, pod: &Pod, want: &Want<'a>, seats: u32) -> Option<Timestamp> {
        let to_come = || seats_to_come(self.causes.timeline, want.profile);
        let free = self.seats.entry(&want.profile.name).or_insert_with(to_come);
        let count = Some(seats as usize).filter(|it| *it <= free.len())?;
        let start = (0..count).filter_map(|_| free.pop()).map(|it| it.0).max()?;
        if !pod.notebook {
            let end = want.starting_at(start).span.end.max(start);
            free.extend(iter::repeat_n(Reverse(end), count));
        }
        Some(start)
    }
}

/// Set if the group could not start even on a pool that was empty and at its largest.
fn too_large(request: &Request<'_>, inventory: &Inventory<'_>) -> Option<Wait> {
    let group = request.workload.work().group.as_ref()?;
    let (_, want) = request.wants.iter().min_by_key(|(_, it)| it.unit)?;
    let is_alike = request
        .wants
        .iter()
        .all(|(_, it)| it.profile == want.profile);
    let mut most = 0;
    for it in (inventory.groups.iter()).filter(|it| want.may_use(it.spec, inventory.pool)) {
        let nodes = inventory.nodes[it.nodes.clone()].iter();
        for info in nodes.chain(iter::repeat_n(&it.template, it.room)) {
            let seats = info.gpus.as_ref()?.seats_for(want.profile).unwrap_or(0);
            most += seats - seats % want.unit.max(1);
        }
    }
    let seats = request.workload.seats();
    (is_alike && (1..seats).contains(&most)).then(|| Wait::GroupTooLarge {
        group: group.name.clone(),
        seats,
        most,
    })
}

/// `wait` in the words that fit `pod`.
fn for_pod(mut wait: Wait, pod: &Pod, pool: &Pool, now: Timestamp) -> Wait {
    if let Wait::ClassDue {
        course,
        at,
        section,
        kept_out,
        ..
    } = &mut wait
    {
        let is_its_course = pod.course.as_ref() == Some(course);
        *kept_out = match section {
            Some(_) if is_its_course && pod.section != *section => {
                KeptOut::OtherSection(pod.section.clone())
            }
            _ if is_its_course && pod.notebook && now < *at => KeptOut::Early,
            _ if pod.notebook => KeptOut::TooShort(pool.default_min_runtime),
            _ => KeptOut::Other,
        };
    }
    wait
}

/// When each seat with a known end comes free. Work past its contract has none, nor has a notebook,
/// which may stay after its class unless `overstayAfter` ends it.
fn seats_to_come(timeline: &Timeline<'_>, profile: &Profile) -> BinaryHeap<Reverse<Timestamp>> {
    let (pool, clock) = (timeline.inventory.pool, timeline.inventory.clock);
    let with_preemption = |id: GangId| (&timeline.gangs()[id], timeline.preemption(id));
    let end = |it: &Reservation<'_>| match it.gang().map(with_preemption) {
        Some((gang, None)) => {
            (!clock.reached(gang.safe_until)).then(|| gang.safe_until + gang.grace)
        }
        _ if it.holder == Holder::Booked => Some(it.span.end),
        _ => {
            let overstay = pool.reclaim.overstay_after? + pool.reclaim.notebook_warning;
            Some(it.end_if(it.class.is_some() && it.holder != Holder::Foreseen)? + overstay)
        }
    };
    let machines = timeline.machines().map(|(_, machine)| machine);
    let able = (machines.filter(|it| it.delivery != Delivery::Refused))
        .filter(|it| pool.offers(profile, it.info.group) && it.info.seats_for(profile) > 0);
    let reservations = able.flat_map(|machine| &machine.reservations);
    let seats =
        reservations.filter_map(|it| Some(iter::repeat_n(Reverse(end(it)?), it.seats as usize)));
    seats.flatten().collect()
}
