//! Finds seats for one pod or one group, has them paid for, and takes all of them or none.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::{
    entry::Entry,
    search::{Right, Search, nearest_to_free, spare_seat},
    turned_away::TurnedAway,
};
use crate::{
    Amount, EvictionCause, HeldFor, Plan, Pod, Terms, Wait,
    demand::Demand,
    fair_share::Ranking,
    fleet::{Fleet, Holder, MachineId, Want},
    quota::{Draw, Payment, Quotas},
    reserve::{Offer, Refusal, Refusals, contract_of},
};

pub(super) enum Outcome {
    Admitted,
    /// For each member. Seats are set aside, though perhaps on a node that will not come.
    Delayed(Vec<Refusal>),
    Refused(Refusal),
    /// Its budget pays only for a spare seat.
    BestEffort,
}

pub(super) struct Scheduler<'a, 'p> {
    pub fleet: &'p mut Fleet<'a>,
    pub demand: &'p Demand<'a>,
    pub quotas: &'p mut Quotas<'a>,
    pub ranking: &'p mut Ranking<'a>,
    pub plan: &'p mut Plan,
    /// By pod UID: where room was held for it in the last pass, and since when.
    pub held: HashMap<&'a str, (MachineId, Timestamp)>,
    /// Set once only spare seats are left to give: for each machine, whether it may have spare work.
    pub spare_on: Option<Vec<bool>>,
    /// Set once those who go ahead of their turn have been served.
    pub by_share: bool,
    pub search: Option<Search<'a>>,
    pub refusals: Refusals<'a>,
    pub turned_away: TurnedAway<'a>,
}

/// A seat that is reserved as waiting, with the index of that reservation.
struct Placed<'a> {
    offer: Offer<'a>,
    reservation: usize,
    delay: Option<Refusal>,
}

impl<'a> Scheduler<'a, '_> {
    pub fn serve(&mut self, entry: &Entry<'a>) -> Outcome {
        let least = self.draw(entry, self.least_rate(entry));
        let work = &entry.first().work;
        let checked = self.quotas.check_seats(work, entry.seats());
        if let Err(unpaid) = checked {
            return Outcome::Refused(Refusal::Other(Wait::Unpaid(unpaid)));
        }
        if let Err(outcome) = self.pay(&least) {
            return outcome;
        }
        let is_plain = self.by_share && self.spare_on.is_none() && self.held_since(entry).is_none();
        if is_plain && self.turned_away.includes(entry) {
            let want = &entry.members[0].1;
            return Outcome::Refused(self.refusals.of(self.fleet, self.demand, want));
        }
        let placed = self.start_of(entry, least.firm).and_then(|from| {
            self.all_or_none(entry, |scheduler| scheduler.place(entry, least.firm, from))
        });
        match placed {
            Ok((placed, payment)) => {
                self.turned_away.clear();
                self.settle(entry, placed, &payment)
            }
            Err(outcome) => {
                if is_plain && matches!(outcome, Outcome::Refused(Refusal::Full(_))) {
                    self.turned_away.add(entry);
                }
                outcome
            }
        }
    }

    pub fn held_since(&self, entry: &Entry<'a>) -> Option<Timestamp> {
        let mut pods = entry.members.iter().map(|(pod, _)| pod.id.uid.as_str());
        pods.find_map(|uid| Some(self.held.get(uid)?.1))
    }

    /// No one is stopped for a group before the last of its seats can be had, which a trial shows.
    fn start_of(&mut self, entry: &Entry<'a>, firm: Amount) -> Result<Timestamp, Outcome> {
        let now = self.fleet.clock.now;
        if entry.members.len() == 1 || self.fleet.gangs.is_empty() {
            return Ok(now);
        }
        self.fleet.begin_trial();
        let placed = self.place(entry, firm, now);
        self.go_back();
        let (placed, _) = placed?;
        let starts = placed.iter().map(|it| it.offer.want.span.start);
        Ok(starts.fold(now, Timestamp::max))
    }

    fn go_back(&mut self) {
        self.fleet.undo_trial();
        self.search = None;
    }

    /// Keeps work that a big entry could not preempt off the seats that it is nearest to having.
    pub fn earmark(&mut self, entry: &Entry<'a>) -> bool {
        let earmarked = self.all_or_none(entry, |scheduler| {
            for (pod, want) in &entry.members {
                let offer = scheduler.find(pod, want, None);
                let offer = offer
                    .or_else(|| nearest_to_free(scheduler.fleet, scheduler.demand, want))
                    .ok_or(())?;
                (scheduler.fleet).reserve(
                    offer.machine,
                    &offer.want,
                    1,
                    Holder::Earmarked,
                    scheduler.demand,
                );
            }
            Ok::<_, ()>(())
        });
        // Its budget's smaller work must not get, by preempting, what it is waiting for.
        if earmarked.is_ok() {
            self.ranking.charge(&entry.first().work, self.firm(entry));
        }
        earmarked.is_ok()
    }

    /// What the entry would be promised on the cheapest nodes.
    pub fn firm(&self, entry: &Entry<'a>) -> Amount {
        self.draw(entry, self.least_rate(entry)).firm
    }

    fn least_rate(&self, entry: &Entry<'a>) -> Amount {
        let rate = |want: &Want<'_>| {
            self.quotas
                .rates
                .least(&self.fleet.pool.name, &want.profile.name)
                * want.unit
        };
        entry.members.iter().map(|(_, want)| rate(want)).sum()
    }

    fn draw(&self, entry: &Entry<'a>, rate: Amount) -> Draw<'a> {
        let pool = self.fleet.pool;
        let left = |(pod, want): &(&Pod, Want<'_>)| match () {
            () if pod.notebook => want.span.end.duration_since(want.span.start),
            () if self.spare_on.is_some() => SignedDuration::ZERO,
            () => contract_of(pod, want, pool),
        };
        let longest = entry.members.iter().map(left).max().unwrap_or_default();
        let now = self.fleet.clock.now;
        let mut draw = Draw::new(entry.first(), rate, longest, pool, now);
        // Its contract also protects those of its Job that are running, and theirs protect it.
        if let Some(gang) = self.fleet.gang_with(entry.first()) {
            let theirs: Amount = gang.seats().map(|(_, seat)| seat.terms.rate).sum();
            let longer = (now + longest).duration_since(gang.safe_until.max(now));
            draw.firm += theirs.over(longer) + rate.over(-longer);
        }
        draw
    }

    fn pay(&self, draw: &Draw<'_>) -> Result<Payment, Outcome> {
        match self.quotas.quote(draw) {
            Ok(Payment::BestEffort) if self.spare_on.is_none() => Err(Outcome::BestEffort),
            quote => quote.map_err(|unpaid| Outcome::Refused(Refusal::Other(Wait::Unpaid(unpaid)))),
        }
    }

    /// One pod reserves nothing until it is sure, so only a group has anything to undo.
    fn all_or_none<T, E>(
        &mut self,
        entry: &Entry<'a>,
        attempt: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        if entry.members.len() == 1 {
            return attempt(self);
        }
        self.fleet.begin_trial();
        let outcome = attempt(self);
        match outcome {
            Ok(_) => self.fleet.keep_trial(),
            Err(_) => self.go_back(),
        }
        outcome
    }

    fn place(
        &mut self,
        entry: &Entry<'a>,
        firm: Amount,
        from: Timestamp,
    ) -> Result<(Vec<Placed<'a>>, Payment), Outcome> {
        let (mut placed, mut rate, mut payment) = (Vec::new(), Amount::default(), Payment::Budget);
        for (pod, want) in &entry.members {
            let want = want.starting_at(from);
            let Some(offer) = self.find(pod, &want, Some((firm, entry.seats()))) else {
                return Err(Outcome::Refused(match self.spare_on {
                    None => self.refusals.of(self.fleet, self.demand, &want),
                    Some(_) => Refusal::Other(Wait::NoSpareSeat),
                }));
            };
            rate += offer.rate(self.fleet);
            payment = self.pay(&self.draw(entry, rate))?;
            let delay = offer.delay(self.fleet, self.demand, pod);
            for &(gang, needed_at) in &offer.victims {
                self.fleet
                    .preempt(gang, needed_at, EvictionCause::Preempted);
            }
            let reservation = self.fleet.machines[offer.machine].reservations.len();
            (self.fleet).reserve(offer.machine, &offer.want, 1, Holder::Waiting, self.demand);
            placed.push(Placed {
                offer,
                reservation,
                delay,
            });
        }
        Ok((placed, payment))
    }

    /// `stake` is what the pod's entry would be promised, and its seats. Without it, no one is preempted.
    fn find(
        &mut self,
        pod: &'a Pod,
        want: &Want<'a>,
        stake: Option<(Amount, u32)>,
    ) -> Option<Offer<'a>> {
        let (fleet, demand) = (&*self.fleet, self.demand);
        if let Some(kept) = &self.spare_on {
            return spare_seat(fleet, demand, want, kept);
        }
        let right = stake.map(|(firm, seats)| Right {
            ranking: self.ranking,
            firm,
            // One seat may come free anywhere at any time, so only bigger work picks victims early.
            waits_until: if seats > 1 {
                Timestamp::MAX
            } else {
                fleet.clock.now + fleet.pool.reclaim.warning
            },
            held: self.held.get(pod.id.uid.as_str()).copied(),
            is_its_turn: self.by_share,
            outranks: std::cell::RefCell::default(),
        });
        let alike = (self.search.take()).filter(|search| fleet.sees_alike(&search.want, want));
        let mut search = alike.unwrap_or_else(|| Search::new(fleet, demand, want.clone()));
        search.want.budget = want.budget;
        (self.search.insert(search)).next(fleet, demand, pod, right.as_ref())
    }

    fn settle(&mut self, entry: &Entry<'a>, placed: Vec<Placed<'a>>, payment: &Payment) -> Outcome {
        let is_hopeless = (placed.iter()).any(|it| matches!(it.delay, Some(Refusal::Full(_))));
        if !is_hopeless {
            let draw = self.draw(
                entry,
                placed.iter().map(|it| it.offer.rate(self.fleet)).sum(),
            );
            self.quotas.promise(&draw, payment.grant());
            for (pod, _) in &entry.members {
                self.quotas.count_seats(pod);
            }
            if self.spare_on.is_none() {
                self.ranking.charge(draw.work, draw.firm);
            }
        }
        let gravest = placed.iter().filter_map(|it| it.delay.as_ref());
        if let Some(shared) = gravest
            .max_by_key(|it| matches!(it, Refusal::Full(_)))
            .cloned()
        {
            self.hold(entry, &placed);
            let own = placed
                .into_iter()
                .map(|it| it.delay.filter(|_| !is_hopeless));
            return Outcome::Delayed(own.map(|it| it.unwrap_or_else(|| shared.clone())).collect());
        }
        for (
            (pod, _),
            Placed {
                offer, reservation, ..
            },
        ) in entry.members.iter().zip(placed)
        {
            let spare = self.spare_on.is_some() && !pod.notebook;
            let terms = Terms {
                budget: pod.work.budget.clone(),
                rate: offer.rate(self.fleet),
                contract: if spare {
                    SignedDuration::ZERO
                } else {
                    contract_of(pod, &offer.want, self.fleet.pool)
                },
                spare,
                grant: payment.grant().map(str::to_owned),
                class: None,
            };
            offer.admit(self.fleet, self.demand, pod, terms, self.plan);
            self.fleet.machines[offer.machine].reservations[reservation].holder = Holder::Seated;
        }
        Outcome::Admitted
    }

    /// Records the room that is made by preempting, until the pod has it.
    fn hold(&mut self, entry: &Entry<'a>, placed: &[Placed<'a>]) {
        let preempts = placed
            .iter()
            .any(|it| it.offer.preempts(self.fleet.clock.now));
        // A record keeps whole seconds, and no one seated before the hold may seem to come after.
        let now = self.fleet.clock.now;
        let next_second = Timestamp::from_second(now.as_second() + 1).unwrap_or(now);
        let from_now = if now.subsec_nanosecond() == 0 {
            now
        } else {
            next_second
        };
        for ((pod, _), Placed { offer, .. }) in entry.members.iter().zip(placed) {
            let before = (self.held.get(pod.id.uid.as_str()))
                .filter(|(machine, _)| *machine == offer.machine);
            let machine = &mut self.fleet.machines[offer.machine];
            if let Some(since) = before
                .map(|(_, since)| *since)
                .or(preempts.then_some(from_now))
            {
                machine.held_for.push(HeldFor {
                    uid: pod.id.uid.clone(),
                    since,
                });
                machine.held_for.sort_by(|a, b| a.uid.cmp(&b.uid));
            }
        }
    }
}
