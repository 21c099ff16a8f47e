//! Serves the pods that have no booked seat: those for whom room is held, students beyond their
//! class's seats, the rest by fair share, and last whatever runs on spare seats.

mod entry;
mod expect;
mod scheduler;
mod search;
mod turned_away;
mod unpaid;

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

pub(crate) use self::unpaid::stop_unpaid;
use self::{
    entry::Entry,
    expect::{Unseated, tell_places},
    scheduler::{Outcome, Scheduler},
    turned_away::TurnedAway,
};
use crate::{
    EvictionCause, Plan, Wait,
    demand::Demand,
    fair_share::{Order, Ranking},
    fleet::{Fleet, Want},
    model::GangKey,
    quota::Quotas,
    reserve::{Refusal, Refusals, spare_stay, want_of},
};

/// A pod cannot be hurried in its grace period, so an endless one would be an endless contract.
const LONGEST_GRACE: SignedDuration = SignedDuration::from_mins(15);

pub(crate) fn serve<'a>(
    fleet: &mut Fleet<'a>,
    demand: &Demand<'a>,
    quotas: &mut Quotas<'a>,
    ranking: &mut Ranking<'a>,
    plan: &mut Plan,
) {
    let entries = entries(fleet, demand, plan);
    if !entries.is_empty() {
        fleet.note_full_machines();
    }
    set_alarms(fleet, demand, &entries);
    let held = fleet.machines.iter().enumerate().flat_map(|(id, machine)| {
        machine
            .recorded_holds()
            .iter()
            .map(move |held| (held.uid.as_str(), (id, held.since)))
    });
    let mut line = Line {
        scheduler: Scheduler {
            held: held.collect(),
            fleet,
            demand,
            quotas,
            ranking,
            plan,
            spare_on: None,
            by_share: false,
            search: None,
            refusals: Refusals::default(),
            turned_away: TurnedAway::default(),
        },
        earmarking: BTreeSet::new(),
        unseated: Vec::new(),
        spare: Vec::new(),
    };

    line.uphold_warnings(&entries);
    let (mut first, mut by_share) = (Vec::new(), Vec::new());
    for entry in entries {
        match line.precedence(&entry) {
            _ if entry.first().is_spare() => line.spare.push(entry),
            Some(precedence) => first.push((precedence, entry)),
            None => by_share.push((&entry.first().work, entry)),
        }
    }
    first.sort_by_key(|(precedence, _)| *precedence);
    for (_, entry) in first {
        let outcome = line.attempt(&entry);
        // Its room may have come from what others did before its turn, so it gets that turn too.
        if matches!(outcome, Outcome::Refused(_)) && line.scheduler.held_since(&entry).is_some() {
            by_share.push((&entry.first().work, entry));
        } else {
            line.conclude(entry, outcome);
        }
    }
    line.scheduler.by_share = true;
    let pool = line.scheduler.fleet.pool;
    by_share.sort_by_key(|(_, entry)| entry.seniority(pool));
    let mut order = Order::of(by_share, |it| it.is_quick(pool), line.scheduler.ranking);
    while let Some(entry) = order.next(line.scheduler.ranking) {
        line.serve(entry);
    }
    line.serve_spare();
    let Scheduler {
        fleet,
        ranking,
        plan,
        ..
    } = line.scheduler;
    tell_places(line.unseated, fleet, ranking.clone(), plan);
}

struct Line<'a, 'p> {
    scheduler: Scheduler<'a, 'p>,
    /// The budgets that have room kept for a big job. One each keeps few seats idle.
    earmarking: BTreeSet<&'a str>,
    unseated: Vec<Unseated<'a>>,
    spare: Vec<Entry<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    RestOfGroup,
    HeldSince(Timestamp),
    InClass,
}

impl<'a> Line<'a, '_> {
    /// A warning stands while any waiting work could preempt its pod. Were it weighed afresh with all
    /// else, its own effect on the line could have it given and taken back for ever.
    fn uphold_warnings(&mut self, entries: &[Entry<'a>]) {
        for id in 0..self.scheduler.fleet.gangs.len() {
            let (scheduler, gang) = (&self.scheduler, &self.scheduler.fleet.gangs[id]);
            let outranks = |entry: &Entry<'a>| {
                let (waiting, running) = (entry.first(), &gang.pods[0].work);
                let fills_its_wait = |(machine, since): &(_, Timestamp)| {
                    gang.machines.contains(machine) && gang.sat_down_from(*since)
                };
                let pods = entry.members.iter().map(|(pod, _)| pod.id.uid.as_str());
                !waiting.is_spare()
                    && (gang.yields_to_all
                        || pods
                            .filter_map(|uid| scheduler.held.get(uid))
                            .any(fills_its_wait)
                        || scheduler.ranking.outranks(
                            &waiting.work,
                            scheduler.firm(entry),
                            running,
                        ))
            };
            if gang.warned_of == Some(EvictionCause::Preempted) && entries.iter().any(outranks) {
                let free_by = gang.free_by();
                self.scheduler
                    .fleet
                    .preempt(id, free_by, EvictionCause::Preempted);
            }
        }
    }

    fn precedence(&self, entry: &Entry<'a>) -> Option<Precedence> {
        let (pod, want) = &entry.members[0];
        if pod.work.group.is_some() && self.scheduler.fleet.gang_with(pod).is_some() {
            Some(Precedence::RestOfGroup)
        } else if let Some(since) = self.scheduler.held_since(entry) {
            Some(Precedence::HeldSince(since))
        } else {
            want.class.map(|_| Precedence::InClass)
        }
    }

    fn serve(&mut self, entry: Entry<'a>) {
        let outcome = self.attempt(&entry);
        self.conclude(entry, outcome);
    }

    fn attempt(&mut self, entry: &Entry<'a>) -> Outcome {
        if outlasts_its_gang(self.scheduler.fleet, entry) {
            Outcome::Refused(Refusal::Other(Wait::OthersStopping))
        } else {
            self.scheduler.serve(entry)
        }
    }

    fn conclude(&mut self, entry: Entry<'a>, outcome: Outcome) {
        let refusals = match outcome {
            Outcome::Admitted => return,
            Outcome::BestEffort => return self.spare.push(entry),
            Outcome::Delayed(refusals) => refusals,
            Outcome::Refused(refusal) => {
                let budget = entry.first().work.budget.as_str();
                if matches!(refusal, Refusal::Full(_))
                    && entry.seats() > 1
                    && !self.earmarking.contains(budget)
                    && self.scheduler.earmark(&entry)
                {
                    self.earmarking.insert(budget);
                }
                vec![refusal; entry.members.len()]
            }
        };
        if let Refusal::Full(cause) = &refusals[0] {
            let (cause, firm) = (cause.clone(), self.scheduler.firm(&entry));
            return self.unseated.push(Unseated { entry, cause, firm });
        }
        for ((pod, _), refusal) in entry.members.iter().zip(refusals) {
            if let Refusal::Other(wait) = refusal {
                self.scheduler.plan.waits.insert(pod.id.clone(), wait);
            }
        }
    }

    /// Spare work keeps no node, so it is stopped where nothing else does.
    fn serve_spare(&mut self) {
        let fleet = &mut *self.scheduler.fleet;
        let (kept, now, pool) = (fleet.kept_anyway(), fleet.clock.now, fleet.pool);
        for id in 0..fleet.gangs.len() {
            if fleet.gangs[id].yields_to_all
                && fleet.gangs[id]
                    .machines
                    .iter()
                    .any(|machine| !kept[*machine])
            {
                fleet.preempt(id, now, EvictionCause::NodeUnneeded);
            }
        }
        self.scheduler.spare_on = Some(kept);
        let mut entries = std::mem::take(&mut self.spare);
        entries.sort_by_key(Entry::arrival);
        for mut entry in entries {
            for (pod, want) in entry.members.iter_mut().filter(|(pod, _)| !pod.notebook) {
                (want.span.end, want.class) = (now + spare_stay(pod, pool), None);
            }
            self.serve(entry);
        }
    }
}

/// A Job or group stops as one, so a new pod's contract would hold up a preemption under way.
fn outlasts_its_gang(fleet: &Fleet<'_>, entry: &Entry<'_>) -> bool {
    let (pod, want) = &entry.members[0];
    let is_suspended =
        (pod.work.job.as_ref()).is_some_and(|job| fleet.snapshot.suspended_jobs.contains(job));
    is_suspended
        || fleet.gang_with(pod).is_some_and(|gang| {
            gang.warned_of.is_some()
                || gang
                    .preemption
                    .is_some_and(|preemption| preemption.needed_at < want.span.end)
        })
}

/// In order of arrival. Those that cannot get in line are told why.
fn entries<'a>(fleet: &Fleet<'a>, demand: &Demand<'a>, plan: &mut Plan) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry<'a>> = Vec::new();
    let mut groups: BTreeMap<GangKey<'_>, usize> = BTreeMap::new();
    let longest = fleet.pool.max_min_runtime;
    for &(pod, class) in &demand.queue {
        let want = if !pod.notebook && pod.work.min_runtime > Some(longest) {
            Err(Wait::ContractTooLong { longest })
        } else if !pod.notebook && pod.work.grace > LONGEST_GRACE {
            Err(Wait::GraceTooLong {
                longest: LONGEST_GRACE,
            })
        } else {
            want_of(fleet, demand, pod, class)
        };
        match want {
            Err(obstacle) => {
                plan.waits.insert(pod.id.clone(), obstacle);
            }
            Ok(want) => {
                let group = pod.work.group.as_ref().map(|_| pod.gang());
                let index = group.map_or(entries.len(), |key| {
                    *groups.entry(key).or_insert(entries.len())
                });
                if index == entries.len() {
                    entries.push(Entry {
                        members: Vec::new(),
                    });
                }
                entries[index].members.push((pod, want));
            }
        }
    }

    let mut seated: BTreeMap<GangKey<'_>, usize> = BTreeMap::new();
    for pod in demand.pods.iter().filter(|pod| pod.work.group.is_some()) {
        *seated.entry(pod.gang()).or_default() +=
            usize::from(pod.seat().is_some() && pod.gone_by.is_none());
    }
    entries.retain_mut(|entry| {
        let pod = entry.first();
        let groups = entry
            .members
            .iter()
            .filter_map(|(pod, _)| pod.work.group.as_ref());
        let Some(group) = groups.max_by_key(|group| group.size) else {
            return true;
        };
        let present = entry.members.len() + seated.get(&pod.gang()).unwrap_or(&0);
        let present = u32::try_from(present).unwrap_or(u32::MAX);
        for (pod, _) in entry.members.iter().filter(|_| present < group.size) {
            let wait = Wait::GroupIncomplete {
                group: group.name.clone(),
                present,
                size: group.size,
            };
            plan.waits.insert(pod.id.clone(), wait);
        }
        // They stop together, so each seat is taken for as long as the longest.
        let end = entry.members.iter().map(|(_, want)| want.span.end).max();
        for (_, want) in &mut entry.members {
            want.span.end = end.unwrap_or(want.span.end);
        }
        present >= group.size
    });
    entries
}

/// Wakes the planner for what changes a waiting pod's chances with no change in the cluster.
fn set_alarms(fleet: &Fleet<'_>, demand: &Demand<'_>, entries: &[Entry<'_>]) {
    let (clock, pool) = (fleet.clock, fleet.pool);
    let length = |want: &Want<'_>| want.span.end.duration_since(want.span.start);
    let lengths: BTreeSet<_> = entries
        .iter()
        .map(|entry| length(&entry.members[0].1))
        .collect();
    for (length, class) in lengths
        .iter()
        .flat_map(|it| demand.classes.iter().map(move |class| (*it, class)))
    {
        for gap in [SignedDuration::ZERO, pool.timing.switch()] {
            clock.reached(class.window.start - length - gap + SignedDuration::from_secs(1));
        }
    }
    if !entries.is_empty() {
        for gang in &fleet.gangs {
            clock.reached(gang.safe_until - pool.reclaim.warning);
        }
        if fleet
            .machines
            .iter()
            .flat_map(|machine| &machine.reservations)
            .any(|reservation| reservation.holder.is_present())
        {
            clock.tick(pool.recheck());
        }
    }
}
