//! Finds seats for one workload, has them paid for, and takes all of them or none.

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::{
    holds::Holds,
    search::{Right, Search, Turn, nearest_to_free},
    spare::spare_seat,
};
use crate::{
    demand::{Demand, Kind, Workload},
    fair_share::Ranking,
    model::{Amount, HeldFor, Plan, Pod, Rank, Shortfall, Terms, Wait},
    quota::{Draw, Payment, Quotas},
    reserve::Choice,
    timeline::{Assignment, Delay, Holder, Timeline, Want, contract_of},
};

pub(super) enum Outcome {
    /// It has been admitted, or will be told why not.
    Done,
    /// Its budget pays only for a spare seat.
    OnlySpare,
    /// The room that was held for it cannot be had, so it waits for its turn.
    HoldLost,
}

pub(crate) struct Served<'a> {
    /// By node.
    pub holds: Vec<Vec<HeldFor>>,
    /// In the order served.
    pub unseated: Vec<Unseated<'a>>,
}

/// A workload with no seat in sight.
pub(crate) struct Unseated<'a> {
    pub workload: &'a Workload<'a>,
    pub want: Want<'a>,
    /// Set if it has a place on a node that will not come.
    pub cause: Option<Shortfall>,
    pub firm: Amount,
}

enum Refusal<'a> {
    NoRoom(Want<'a>),
    OnlySpare,
    Other(Wait),
}

/// A seat for one pod of a workload, as it stood when it was found.
struct Offer<'a> {
    seat: Assignment<'a>,
    rate: Amount,
    delay: Option<Delay>,
}

/// A workload at its turn.
struct Request<'a, 't> {
    workload: &'a Workload<'a>,
    wants: Vec<(&'a Pod, Want<'a>)>,
    turn: Turn<'t>,
    /// What it would be promised on the cheapest nodes.
    firm: Amount,
}

pub(super) struct Scheduler<'a, 'p> {
    demand: &'a Demand<'a>,
    choices: &'p [Choice<'a>],
    quotas: &'p mut Quotas<'a>,
    pub ranking: &'p mut Ranking<'a>,
    plan: &'p mut Plan,
    pub holds: Holds<'a>,
    search: Search<'a>,
    /// The budgets that have room kept for a big job. One each keeps few seats idle.
    earmarking: HashSet<&'a str>,
    /// Until someone is preempted, seats only get fewer and charges higher. So work that asks for no
    /// less than what its equal was refused needs no search.
    refused: HashMap<(Rank<'a>, u32), Vec<(&'a Pod, Want<'a>)>>,
    unseated: Vec<Unseated<'a>>,
}

impl<'a, 'p> Scheduler<'a, 'p> {
    pub fn new(
        timeline: &Timeline<'a>,
        demand: &'a Demand<'a>,
        choices: &'p [Choice<'a>],
        quotas: &'p mut Quotas<'a>,
        ranking: &'p mut Ranking<'a>,
        plan: &'p mut Plan,
    ) -> Self {
        Self {
            demand,
            choices,
            quotas,
            ranking,
            plan,
            holds: Holds::of(timeline.inventory),
            search: Search::default(),
            earmarking: HashSet::default(),
            refused: HashMap::default(),
            unseated: Vec::new(),
        }
    }

    pub fn finish(self) -> Served<'a> {
        let (holds, unseated) = (self.holds.granted, self.unseated);
        Served { holds, unseated }
    }

    pub fn serve(
        &mut self,
        timeline: &mut Timeline<'a>,
        workload: &'a Workload<'a>,
        turn: Turn<'_>,
    ) -> Outcome {
        let request = self.request(timeline, workload, turn);
        let wait = match self.place(timeline, &request) {
            Ok((seats, payment)) => {
                self.take(timeline, &request, &seats, &payment);
                return Outcome::Done;
            }
            Err(Refusal::OnlySpare) => return Outcome::OnlySpare,
            Err(_) if turn == Turn::Early && self.holds.turn_of(workload).is_some() => {
                return Outcome::HoldLost;
            }
            Err(Refusal::Other(wait)) => wait,
            Err(Refusal::NoRoom(_)) if matches!(turn, Turn::Spare(_)) => Wait::NoSpareSeat,
            Err(Refusal::NoRoom(want)) => {
                self.earmark(timeline, &request);
                let (cause, firm) = (None, request.firm);
                self.unseated.push(Unseated {
                    workload,
                    want,
                    cause,
                    firm,
                });
                return Outcome::Done;
            }
        };
        let waits = workload
            .pods
            .iter()
            .map(|(pod, _)| (pod.id.clone(), wait.clone()));
        self.plan.waits.extend(waits);
        Outcome::Done
    }

    fn request<'t>(
        &self,
        timeline: &Timeline<'a>,
        workload: &'a Workload<'a>,
        turn: Turn<'t>,
    ) -> Request<'a, 't> {
        let (inventory, is_spare) = (timeline.inventory, matches!(turn, Turn::Spare(_)));
        let is_notebook = workload.kind == Kind::Notebook;
        let class = (workload.class.filter(|_| is_notebook || !is_spare))
            .map(|id| &self.demand.classes[id]);
        let stay = || inventory.clock.now + workload.stay(inventory.pool, is_spare);
        let end = class.map_or_else(stay, |class| class.window.end);
        let budget = self
            .earmarking
            .get(workload.work().budget.as_str())
            .copied();
        let want = |&(pod, profile)| Want {
            class,
            budget: (!is_notebook && class.is_none()).then(|| budget.unwrap_or_default()),
            ..Want::of(
                pod,
                class.map_or(profile, |it| self.choices[it.id].profile),
                end,
                inventory,
            )
        };
        let wants: Vec<_> = workload.pods.iter().map(|it| (it.0, want(it))).collect();
        let firm = Amount::default();
        let mut request = Request {
            workload,
            wants,
            turn,
            firm,
        };
        request.firm = self.least_draw(timeline, &request).firm;
        request
    }

    fn least_draw(&self, timeline: &Timeline<'a>, request: &Request<'a, '_>) -> Draw<'a> {
        let (pool, rates) = (timeline.inventory.pool, &self.quotas.rates);
        let each = (request.wants.iter())
            .map(|(_, it)| rates.least(&pool.name, &it.profile.name) * it.unit);
        draw(timeline, request, each.sum())
    }

    fn pay(&self, draw: &Draw<'_>, turn: Turn<'_>) -> Result<Payment, Refusal<'a>> {
        match self.quotas.quote(draw) {
            Ok(Payment::BestEffort) if !matches!(turn, Turn::Spare(_)) => Err(Refusal::OnlySpare),
            quote => quote.map_err(|unpaid| Refusal::Other(Wait::Unpaid(unpaid))),
        }
    }

    fn place(
        &mut self,
        timeline: &mut Timeline<'a>,
        request: &Request<'a, '_>,
    ) -> Result<(Vec<Offer<'a>>, Payment), Refusal<'a>> {
        let (workload, now) = (request.workload, timeline.inventory.clock.now);
        if outlasts_its_gang(timeline, request) {
            return Err(Refusal::Other(Wait::OthersStopping));
        }
        let allowed = self.quotas.check_seats(workload.work(), workload.seats());
        allowed.map_err(|unpaid| Refusal::Other(Wait::Unpaid(unpaid)))?;
        self.pay(&self.least_draw(timeline, request), request.turn)?;
        let kind = (workload.work().rank(), workload.seats());
        let is_plain = request.turn == Turn::ByShare && self.holds.turn_of(workload).is_none();
        let asks_no_less = |theirs: &Vec<(&Pod, Want<'a>)>| {
            let is_within = |((_, theirs), (_, ours)): (&(_, Want<'a>), &(_, Want<'a>))| {
                let span = theirs.span.clone();
                span.end <= ours.span.end
                    && theirs.key()
                        == Want {
                            span,
                            ..ours.clone()
                        }
                        .key()
            };
            theirs.len() == request.wants.len() && theirs.iter().zip(&request.wants).all(is_within)
        };
        if is_plain && self.refused.get(&kind).is_some_and(asks_no_less) {
            return Err(Refusal::NoRoom(request.wants[0].1.clone()));
        }
        // No one is stopped for a group before the last of its seats can be had.
        let seats = self.seats_from(timeline, request, now).and_then(|seats| {
            let starts = seats.iter().map(|it| it.seat.want.span.start);
            match starts.fold(now, Timestamp::max) {
                last if seats.len() > 1 && last > now => self.seats_from(timeline, request, last),
                _ => Ok(seats),
            }
        });
        if is_plain && seats.is_err() {
            self.refused.insert(kind, request.wants.clone());
        }
        let seats = seats.map_err(Refusal::NoRoom)?;
        let rate = seats.iter().map(|it| it.rate).sum();
        Ok((
            seats,
            self.pay(&draw(timeline, request, rate), request.turn)?,
        ))
    }

    /// A seat for each pod, with nothing reserved yet, or the want that found none.
    fn seats_from(
        &mut self,
        timeline: &mut Timeline<'a>,
        request: &Request<'a, '_>,
        from: Timestamp,
    ) -> Result<Vec<Offer<'a>>, Want<'a>> {
        let (inventory, is_group) = (timeline.inventory, request.wants.len() > 1);
        // One seat may come free anywhere at any time, so only bigger work picks victims early.
        let waits_until = match request.workload.seats() {
            0 | 1 => inventory.clock.now + inventory.pool.reclaim.warning,
            _ => Timestamp::MAX,
        };
        let mut attempt = |timeline: &mut Timeline<'a>| {
            let find = |(pod, want): &(&'a Pod, Want<'a>)| {
                let (want, turn) = (want.starting_at(from), request.turn);
                let (ranking, firm, hold) = (&*self.ranking, request.firm, self.holds.of_pod(pod));
                let right = Right {
                    ranking,
                    firm,
                    waits_until,
                    hold,
                    turn,
                };
                let seat = match turn {
                    Turn::Spare(kept) => spare_seat(timeline, &want, kept),
                    _ => self.search.find(timeline, (pod, &want), Some(&right)),
                };
                let seat = seat.ok_or(want)?;
                let (rate, delay) = (seat.rate(timeline), seat.delay(pod, timeline));
                if is_group {
                    seat.reserve(timeline, true);
                }
                Ok(Offer { seat, rate, delay })
            };
            request.wants.iter().map(find).collect()
        };
        if is_group {
            timeline.trial(attempt)
        } else {
            attempt(timeline)
        }
    }

    fn take(
        &mut self,
        timeline: &mut Timeline<'a>,
        request: &Request<'a, '_>,
        offers: &[Offer<'a>],
        payment: &Payment,
    ) {
        let (workload, is_spare) = (request.workload, matches!(request.turn, Turn::Spare(_)));
        let (seats, delays) = (
            offers.iter().map(|it| &it.seat),
            offers.iter().flat_map(|it| &it.delay),
        );
        let gravest = delays.max_by_key(|it| matches!(it, Delay::Hopeless(_)));
        seats
            .clone()
            .for_each(|it| it.reserve(timeline, gravest.is_some()));
        if seats.clone().any(|it| !it.victims.is_empty()) {
            self.refused.clear();
        }
        if gravest.is_some() {
            self.holds
                .renew(workload, seats, timeline.inventory.clock.now);
        }
        if let Some(Delay::Hopeless(cause)) = gravest {
            let (want, cause, firm) = (
                request.wants[0].1.clone(),
                Some(cause.clone()),
                request.firm,
            );
            return self.unseated.push(Unseated {
                workload,
                want,
                cause,
                firm,
            });
        }
        let draw = draw(timeline, request, offers.iter().map(|it| it.rate).sum());
        self.quotas.promise(&draw, payment.grant());
        if !is_spare {
            self.ranking.charge(draw.work, draw.firm);
        }
        for (&(pod, _), Offer { seat, delay, .. }) in workload.pods.iter().zip(offers) {
            self.quotas.count_seats(pod);
            if let Some(Delay::Until(wait)) = delay.as_ref().or(gravest) {
                self.plan.waits.insert(pod.id.clone(), wait.clone());
                continue;
            }
            let (usual, spare) = (seat.usual_terms(pod, timeline), is_spare && !pod.notebook);
            let terms = Terms {
                contract: if spare {
                    SignedDuration::ZERO
                } else {
                    usual.contract
                },
                spare,
                grant: payment.grant().map(str::to_owned),
                ..usual
            };
            seat.admit(pod, terms, timeline, self.quotas, self.plan);
        }
    }

    /// Keeps work that a big workload could not preempt off the seats that it is nearest to having.
    fn earmark(&mut self, timeline: &mut Timeline<'a>, request: &Request<'a, '_>) {
        let work = request.workload.work();
        if request.workload.seats() < 2 || self.earmarking.contains(work.budget.as_str()) {
            return;
        }
        let mark = |timeline: &mut Timeline<'a>, seat: &Assignment<'a>| {
            timeline.reserve(
                seat.machine,
                &seat.want,
                1,
                Holder::Earmarked(seat.want.budget),
            );
        };
        let seats: Option<Vec<_>> = timeline.trial(|timeline| {
            let seat = |(pod, want): &(&Pod, Want<'a>)| {
                let budget = want.budget.map(|_| work.budget.as_str());
                let want = &Want {
                    budget,
                    ..want.clone()
                };
                let free = self.search.find(timeline, (pod, want), None);
                (free.or_else(|| nearest_to_free(timeline, want))).inspect(|it| mark(timeline, it))
            };
            request.wants.iter().map(seat).collect()
        });
        if let Some(seats) = seats {
            seats.iter().for_each(|seat| mark(timeline, seat));
            self.earmarking.insert(&work.budget);
            // Its budget's smaller work must not get, by preempting, what it is waiting for.
            self.ranking.charge(work, request.firm);
        }
    }
}

/// What the workload would be promised at `rate`.
fn draw<'a>(timeline: &Timeline<'a>, request: &Request<'a, '_>, rate: Amount) -> Draw<'a> {
    let (pool, now) = (timeline.inventory.pool, timeline.inventory.clock.now);
    let left = |(pod, want): &(&Pod, Want<'_>)| match request.turn {
        _ if pod.notebook => want.span.end.duration_since(want.span.start),
        Turn::Spare(_) => SignedDuration::ZERO,
        _ => contract_of(pod, want, pool),
    };
    let longest = request.wants.iter().map(left).max().unwrap_or_default();
    let mut draw = Draw::new(request.workload.first(), rate, longest, pool, now);
    // Its contract also protects those of its Job that are running, and theirs protect it.
    if let Some(gang) = timeline
        .gang_with(request.workload.first())
        .map(|id| &timeline.gangs()[id])
    {
        let theirs: Amount = gang.seats().map(|(_, seat)| seat.terms.rate).sum();
        let longer = (now + longest).duration_since(gang.safe_until.max(now));
        draw.firm += theirs.over(longer) + rate.over(-longer);
    }
    draw
}

/// A Job or group stops as one, so a new pod's contract would hold up a preemption under way.
fn outlasts_its_gang<'a>(timeline: &Timeline<'a>, request: &Request<'a, '_>) -> bool {
    let ((pod, want), suspended) = (
        &request.wants[0],
        &timeline.inventory.snapshot.suspended_jobs,
    );
    (pod.work.job.as_ref()).is_some_and(|job| suspended.contains(job))
        || timeline.gang_with(pod).is_some_and(|id| {
            timeline.gangs()[id].is_warned
                || timeline
                    .preemption(id)
                    .is_some_and(|it| it.needed_at < want.span.end)
        })
}
