//! Finds seats for one workload, has them paid for, and takes all of them or none.

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::{
    holds::Holds,
    max_gpus,
    request::{Request, Turn, draw},
    rollout::{Handover, handover},
    search::{Right, Search, nearest_to_free},
    spare::spare_seat,
};
use crate::{
    demand::{Demand, Kind, Workload},
    fair_share::Ranking,
    model::{
        Amount, EvictionCause, Lack, Name, Plan, Pod, PodId, Rank, Scaling, Shortfall, Unpaid, Wait,
    },
    quota::{Draw, Payment, Quotas, Tenancy},
    reserve::Seating,
    timeline::{Assignment, Delay, GangId, Holder, Reservation, Supply, Timeline, Want, opening},
};

/// Work with no seat in sight. It has a cause already if it has a place on a node that will not come.
pub(crate) type Unseated<'a> = (Request<'a>, Option<Shortfall>);

enum Refusal {
    NoRoom,
    /// A group would need a node that is not to be had.
    NoStock(Shortfall),
    /// Its budget pays only for a spare seat.
    OnlySpare,
    Other(Wait),
}

impl From<Unpaid> for Refusal {
    fn from(unpaid: Unpaid) -> Self {
        Self::Other(Wait::Unpaid(unpaid))
    }
}

/// A seat for one pod of a workload, with its price and delay as they stood when it was found.
type Offer<'a> = (Assignment<'a>, (Amount, Option<Tenancy<'a>>), Option<Delay>);

type Placed<'a> = Result<(Vec<Offer<'a>>, Draw<'a>, Payment), Refusal>;

pub(super) struct Scheduler<'a, 'p> {
    pub demand: &'a Demand<'a>,
    pub seating: &'p mut Seating<'a>,
    pub quotas: &'p mut Quotas<'a>,
    pub ranking: &'p mut Ranking,
    pub plan: &'p mut Plan,
    pub holds: Holds<'a>,
    pub progress: Progress<'a>,
}

#[derive(Default)]
pub(super) struct Progress<'a> {
    search: Search<'a>,
    /// The budgets that have room kept for a big job. One each keeps few seats idle.
    earmarking: HashSet<&'a str>,
    /// Until someone is preempted, seats only get fewer and charges higher. So work that asks for no
    /// less than what its equal was refused needs no search.
    refused: HashMap<(Rank<'a>, u32, bool), Request<'a>>,
    /// The gangs that are to leave room under `maxGpus` for work that has been served.
    claimed: Vec<GangId>,
    /// For each machine, whether it may have spare work.
    pub kept: Vec<bool>,
    /// The pods whose seats go to the ones that replace them.
    pub replaced: Vec<&'a PodId>,
    /// In the order served.
    pub unseated: Vec<Unseated<'a>>,
}

impl<'a> Scheduler<'a, '_> {
    /// Returns the later turn that it is to have, if any.
    pub fn serve(&mut self, workload: &'a Workload<'a>, turn: Turn) -> Option<Turn> {
        let (timeline, choices) = (&self.seating.timeline, &self.seating.choices);
        let class = (workload.class).map(|id| (&self.demand.classes[id], choices[id].profile));
        let earmarking = self.progress.earmarking.get(&*workload.work().budget);
        let budget = earmarking.copied().unwrap_or_default();
        let homework = self.demand.homework_of(workload.first());
        let request = Request::of(
            (workload, turn),
            class,
            (budget, homework),
            timeline,
            self.quotas,
        );
        let mut placed = self.place(&request);
        if let Err(Refusal::Other(Wait::Unpaid(Unpaid {
            lack: Lack::Rent { .. },
            ..
        }))) = placed
        {
            placed = self.place(&request.shunning_rent()).or(placed);
        }
        // A node that is not coming stays on order, as that is what shows the stockout.
        if is_crowded_out(&placed, &request) && self.hand_over(&request) && placed.is_err() {
            return None;
        }
        match placed {
            Ok((offers, draw, payment)) => self.take(request, &offers, &draw, &payment),
            Err(Refusal::OnlySpare) => return Some(Turn::Spare),
            // The room that was held for it cannot be had, so it waits for its turn.
            Err(_) if turn == Turn::Early && self.holds.turn_of(workload).is_some() => {
                return Some(Turn::ByShare);
            }
            Err(Refusal::Other(wait)) => {
                if turn == Turn::ByShare && is_over_max_gpus(&wait) {
                    self.make_room_under_max_gpus(&request);
                }
                self.plan.tell(workload.members(), &wait);
            }
            Err(_) if turn == Turn::Spare => self.plan.tell(workload.members(), &Wait::NoSpareSeat),
            Err(Refusal::NoStock(cause)) => self.progress.unseated.push((request, Some(cause))),
            Err(Refusal::NoRoom) => {
                self.earmark(&request);
                self.progress.unseated.push((request, None));
            }
        }
        None
    }

    /// Returns whether it is to have the seat of the pod that it replaces.
    fn hand_over(&mut self, request: &Request<'a>) -> bool {
        let (workload, timeline) = (request.workload, &self.seating.timeline);
        let Some(Handover { old, machine, by }) = handover(request, self.demand, timeline) else {
            return false;
        };
        if workload.class.is_none() {
            (self.holds).grant(workload, [machine], Some(timeline.inventory.clock.now));
        }
        self.plan.tell(workload.members(), &Wait::MakingRoom { by });
        self.progress.replaced.push(old);
        true
    }

    /// Nobody is stopped for work that would then have no seat.
    fn make_room_under_max_gpus(&mut self, request: &Request<'a>) {
        let Some(victims) = max_gpus::victims(
            request,
            &self.seating.timeline,
            (self.quotas, self.ranking),
            &self.progress.claimed,
        ) else {
            return;
        };
        let now = self.seating.timeline.inventory.clock.now;
        let gangs = self.seating.timeline.gangs();
        let has_gone = victims
            .iter()
            .all(|id| gangs[*id].first().gone_by.is_some());
        if has_gone
            || self
                .offers_from(request, now)
                .is_some_and(|it| !it.iter().any(is_hopeless))
        {
            self.ranking
                .charge(request.workload.work(), request.least.firm);
            for id in &victims {
                self.seating
                    .timeline
                    .preempt(*id, now, EvictionCause::Preempted);
            }
            self.progress.claimed.extend(victims);
            self.progress.refused.clear();
        }
    }

    fn pay(&self, draw: &Draw<'_>, turn: Turn) -> Result<Payment, Refusal> {
        match self.quotas.payment(draw)? {
            // Before `maxGpus`, lest work be stopped for one that then gets no seat.
            Payment::BestEffort if turn != Turn::Spare => Err(Refusal::OnlySpare),
            payment => Ok(self.quotas.check_gpus(draw).map(|()| payment)?),
        }
    }

    fn place(&mut self, it: &Request<'a>) -> Placed<'a> {
        let (work, seats) = (it.workload.work(), it.workload.seats());
        if it.outlasts_its_gang(&self.seating.timeline) {
            return Err(Refusal::Other(Wait::OthersStopping));
        }
        self.quotas.check_seats(work, seats)?;
        self.pay(&it.least, it.turn)?;
        let is_plain = it.turn == Turn::ByShare && self.holds.turn_of(it.workload).is_none();
        let is_quick = it.workload.is_quick(self.seating.timeline.inventory.pool);
        let kind = (work.rank(), seats, is_quick);
        let equal = self.progress.refused.get(&kind);
        if is_plain && equal.is_some_and(|other| it.asks_no_less(other)) {
            return Err(Refusal::NoRoom);
        }
        let now = self.seating.timeline.inventory.clock.now;
        let mut offers = self.offers_from(it, now);
        // No one is stopped for a group before the last of its seats can be had.
        let last = offers.iter().flatten().map(|it| it.0.want.span.start).max();
        // Some of the room that is held for it may be free only by the time the rest is.
        let last = last.or_else(|| {
            let (timeline, want) = (&self.seating.timeline, &it.wants[0].1);
            let held = self.holds.held_for(it.workload).into_iter();
            let openings = held.filter_map(|hold| opening(timeline, hold.machine, want, |_| true));
            openings.map(|it| it.want.span.start).max()
        });
        if let Some(last) = last.filter(|last| it.wants.len() > 1 && *last > now) {
            offers = self.offers_from(it, last);
        }
        if is_plain && offers.is_none() {
            (self.progress.refused).insert(kind, it.clone());
        }
        let offers = offers.ok_or(Refusal::NoRoom)?;
        for (.., delay) in offers.iter().filter(|_| it.wants.len() > 1) {
            if let Some(Delay::Hopeless(cause @ Shortfall::OutOfStock(_))) = delay {
                return Err(Refusal::NoStock(cause.clone()));
            }
        }
        let rate = offers.iter().map(|(_, price, _)| price.0).sum();
        let mut draw = draw(&it.wants, it.turn, rate, &self.seating.timeline);
        // Spare work keeps no node.
        let keeping = offers.iter().filter(|_| it.turn != Turn::Spare);
        draw.tenancies = keeping.filter_map(|(_, price, _)| price.1).collect();
        self.pay(&draw, it.turn).map(|paid| (offers, draw, paid))
    }

    /// A seat for each pod, with nothing reserved yet.
    fn offers_from(&mut self, request: &Request<'a>, from: Timestamp) -> Option<Vec<Offer<'a>>> {
        let offers = self.offers_beside(request, from, &[])?;
        if offers.len() < 2 {
            return Some(offers);
        }
        // Each pod takes the smallest victim. If a later one needs a big one, that may have room for all.
        let (all, gangs) = (victims(&offers), self.seating.timeline.gangs());
        let is_used = |node| offers.iter().any(|it| it.0.machine == node);
        let frees_more = |id: &GangId| !gangs[*id].nodes().all(is_used);
        let going: Vec<_> = all.iter().copied().filter(frees_more).collect();
        if going.is_empty() || all.len() < 2 {
            return Some(offers);
        }
        let start = |all: &[Offer<'_>]| all.iter().map(|it| it.0.want.span.start).max();
        let is_gentler = |other: &Vec<Offer<'a>>| {
            let fewer = victims(other);
            fewer.len() < all.len() && fewer.is_subset(&all) && start(other) <= start(&offers)
        };
        let other = self.offers_beside(request, from, &going).filter(is_gentler);
        other.or(Some(offers))
    }

    /// The seats of the gangs that are `going` come before those of other victims.
    fn offers_beside(
        &mut self,
        request: &Request<'a>,
        from: Timestamp,
        going: &[GangId],
    ) -> Option<Vec<Offer<'a>>> {
        let Progress { search, kept, .. } = &mut self.progress;
        let right = Right {
            request,
            ranking: self.ranking,
            holds: &self.holds.held_for(request.workload),
            going,
        };
        let mut offer = |timeline: &Timeline<'a>, (pod, want): &(&'a Pod, Want<'a>)| {
            let want = &want.starting_at(from);
            let seat = match request.turn {
                Turn::Spare => spare_seat(timeline, want, kept),
                _ => search.find(timeline, (pod, want), Some(&right)),
            }?;
            // A node on order is not kept for a group that can start only later.
            let is_later = seat.want.span.start > timeline.inventory.clock.now;
            let is_in_vain = request.wants.len() > 1
                && (timeline.supply(seat.machine, want) == Supply::Scarce
                    || (is_later && is_scarce_but_for_orders(&seat, timeline)));
            let in_vain =
                is_in_vain.then(|| Delay::Hopeless(timeline.out_of_stock(seat.machine, want)));
            let (price, delay) = (
                (seat.rate(timeline), seat.tenancy(timeline)),
                in_vain.or_else(|| seat.delay(pod, timeline)),
            );
            Some((seat, price, delay))
        };
        if let [only] = &request.wants[..] {
            return Some(vec![offer(&self.seating.timeline, only)?]);
        }
        self.seating.timeline.trial(|timeline| {
            let take = |it| offer(timeline, it).inspect(|it| it.0.reserve(timeline, true));
            request.wants.iter().map(take).collect()
        })
    }

    fn take(&mut self, it: Request<'a>, offers: &[Offer<'a>], draw: &Draw<'a>, payment: &Payment) {
        let timeline = &mut self.seating.timeline;
        let delays = offers.iter().flat_map(|(.., delay)| delay);
        let gravest = delays.max_by_key(|it| matches!(it, Delay::Hopeless(_)));
        for (seat, ..) in offers {
            if it.wants.len() > 1 && gravest.is_some() {
                set_aside(seat, offers, timeline);
            } else {
                seat.reserve(timeline, gravest.is_some());
            }
            if !seat.victims.is_empty() {
                self.progress.refused.clear();
            }
        }
        if gravest.is_some() {
            let seats: Vec<_> = offers.iter().map(|(seat, ..)| seat).collect();
            (self.holds).renew(it.workload, &seats, timeline.inventory.clock.now);
        }
        if let Some(Delay::Hopeless(cause)) = gravest {
            self.quotas.promise_nodes(draw);
            return self.progress.unseated.push((it, Some(cause.clone())));
        }
        let is_notebook = it.workload.kind == Kind::Notebook;
        let paid_for = is_notebook.then(|| self.quotas.lasts(draw, payment));
        self.quotas.promise(draw, payment.grant());
        if it.turn != Turn::Spare {
            self.ranking.charge(draw.work, draw.firm);
        }
        for (pod, (seat, _, delay)) in it.workload.members().zip(offers) {
            self.quotas.count_seats(pod);
            if let Some(Delay::Until(wait)) = delay.as_ref().or(gravest) {
                self.plan.tell([pod], wait);
                continue;
            }
            let mut terms = seat.usual_terms(pod, timeline);
            terms.grant = payment.grant().map(Name::from);
            if let Some(paid_for) = paid_for {
                terms.contract = terms.contract.min(paid_for);
            } else if it.turn == Turn::Spare {
                (terms.spare, terms.contract) = (true, SignedDuration::ZERO);
            }
            seat.admit(pod, terms, timeline, self.quotas, self.plan);
        }
    }

    /// Keeps work that a big workload could not preempt off the seats that it is nearest to having.
    fn earmark(&mut self, request: &Request<'a>) {
        let (work, timeline) = (request.workload.work(), &mut self.seating.timeline);
        if request.workload.seats() < 2 || self.progress.earmarking.contains(&*work.budget) {
            return;
        }
        let mark = |timeline: &mut Timeline<'a>, it: &Assignment<'a>| {
            timeline.reserve(it.machine, &it.want, 1, Holder::Earmarked(it.want.budget));
        };
        let seats: Option<Vec<_>> = timeline.trial(|timeline| {
            let seat = |(pod, mut want): (&Pod, Want<'a>)| {
                want.budget = want.budget.and(Some(&work.budget));
                let free = self.progress.search.find(timeline, (pod, &want), None);
                let may_come = |it: &Assignment<'a>| !is_scarce_but_for_orders(it, timeline);
                (free
                    .filter(may_come)
                    .or_else(|| nearest_to_free(timeline, &want)))
                .inspect(|it| mark(timeline, it))
            };
            request.wants.iter().cloned().map(seat).collect()
        });
        if let Some(seats) = seats {
            for seat in &seats {
                mark(timeline, seat);
            }
            self.progress.earmarking.insert(&work.budget);
            // Its budget's smaller work must not get, by preempting, what it is waiting for.
            self.ranking.charge(work, request.least.firm);
        }
    }
}

fn victims(offers: &[Offer<'_>]) -> HashSet<GangId> {
    let all = offers.iter().flat_map(|it| &it.0.victims);
    all.map(|(gang, _)| *gang).collect()
}

fn is_hopeless(offer: &Offer<'_>) -> bool {
    matches!(offer.2, Some(Delay::Hopeless(_)))
}

fn is_over_max_gpus(wait: &Wait) -> bool {
    matches!(wait, Wait::Unpaid(it) if matches!(it.lack, Lack::Gpus { .. }))
}

/// Whether it has had its last try, and one pod fewer would have let it start.
fn is_crowded_out(placed: &Placed<'_>, request: &Request<'_>) -> bool {
    let is_in_class = request.workload.class.is_some();
    let lacks_a_seat = match placed {
        Ok((offers, ..)) => offers.iter().any(is_hopeless),
        Err(Refusal::NoRoom | Refusal::NoStock(_)) => true,
        Err(Refusal::OnlySpare) => is_in_class,
        Err(Refusal::Other(wait)) => {
            let is_over_seats =
                matches!(wait, Wait::Unpaid(it) if matches!(it.lack, Lack::Seats { .. }));
            is_in_class || is_over_max_gpus(wait) || is_over_seats
        }
    };
    lacks_a_seat && (is_in_class || request.turn == Turn::ByShare)
}

fn is_scarce_but_for_orders(seat: &Assignment<'_>, timeline: &Timeline<'_>) -> bool {
    let info = timeline.machine(seat.machine).info;
    info.node.is_none() && seat.want.has_seen_run_out(info.preference)
}

/// Reserves one of the seats that a group waits for. It rents no node long before it can start, and stops
/// nobody before the nodes that it rents have come.
fn set_aside<'a>(seat: &Assignment<'a>, all: &[Offer<'a>], timeline: &mut Timeline<'a>) {
    let (pool, clock) = (timeline.inventory.pool, timeline.inventory.clock);
    let is_up = |id| {
        let info = timeline.machine(id).info;
        info.node.is_some() && !info.boot.is_under_way()
    };
    let are_all_up = all.iter().all(|it| is_up(it.0.machine));
    let machine = timeline.machine(seat.machine);
    let is_only_for_it = machine.info.group.scaling == Scaling::Placeholder
        && !machine.reservations.iter().any(Reservation::is_present);
    let lead = pool.timing.provision_timeout
        + pool.reclaim.warning
        + pool.timing.switch()
        + pool.timing.changeover();
    if is_only_for_it && !clock.reached(seat.want.span.start - lead) {
        timeline.reserve(seat.machine, &seat.want, 1, Holder::Earmarked(None));
    } else if are_all_up {
        seat.reserve(timeline, true);
    } else {
        timeline.reserve(seat.machine, &seat.want, 1, Holder::Waiting);
    }
}
