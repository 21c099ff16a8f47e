//! Running work that can be preempted, in the sets that stop together.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::{
    demand::{Demand, Occupant},
    fair_share::Ranking,
    inventory::{Inventory, NodeId},
    model::{EvictionCause, GangKey, Pod, Pool, Seat, WhenSpent},
    quota::Quotas,
};

/// The Job controller deletes about 20 a second, the waiting ones too, and a busy one fewer.
const PODS_STOPPED_A_SECOND: usize = 10;

/// A gang's place in the order in which they lose their seats.
pub(crate) type GangId = usize;

/// The seated pods of a group, else of a Job, else one pod. None is a notebook.
pub(crate) struct Gang<'a> {
    pub key: GangKey<'a>,
    /// Never empty, and by name.
    pub members: Vec<&'a Occupant<'a>>,
    /// Gangs that rank alike have the same number, which is below the count of gangs.
    pub rank: usize,
    /// When the last of its contracts ends.
    pub safe_until: Timestamp,
    /// The earliest that it can be told to stop, with its warning.
    pub stops_at: Timestamp,
    /// From being told to stop until it is gone.
    pub grace: SignedDuration,
    /// The earliest that it can be gone.
    pub free_by: Timestamp,
    /// It gives way to any work that is not.
    pub is_best_effort: bool,
    pub is_warned: bool,
    /// It is on one node, and none of its pods waits.
    pub is_small: bool,
    /// Set if it must go, whoever wants its seats.
    pub(super) ending: Option<Preemption>,
}

#[derive(Clone, Copy)]
pub(crate) struct Preemption {
    pub cause: EvictionCause,
    pub needed_at: Timestamp,
}

impl<'a> Gang<'a> {
    /// The gangs of `running`, in order.
    pub(super) fn all(
        running: impl Iterator<Item = &'a Occupant<'a>>,
        inventory: &Inventory<'_>,
        demand: &Demand<'_>,
        ranking: &Ranking,
        quotas: &mut Quotas<'_>,
    ) -> Vec<Self> {
        let key = |pod: &'a Pod| pod.gone_by.map_or(pod.gang(), |_| GangKey::Pod(&pod.id));
        let mut running: Vec<_> = running.map(|it| (key(it.pod), it)).collect();
        running.sort_unstable_by_key(|(key, it)| (*key, &it.pod.id));
        let mut waiting: HashMap<_, usize> = HashMap::default();
        for pod in demand.gated.iter().filter(|it| !it.notebook) {
            *waiting
                .entry(pod.work.job.as_ref().map_or(pod.gang(), GangKey::Job))
                .or_default() += 1;
        }
        let (mut ranks, mut exposures) = (HashMap::default(), Vec::new());
        let mut gang = |members: &[(GangKey<'a>, &'a Occupant<'a>)]| {
            let (key, first) = (members[0].0, members[0].1.pod);
            let rank = *ranks.entry(first.work.rank()).or_insert_with(|| {
                exposures.push(ranking.exposure(first));
                exposures.len() - 1
            });
            let members = members.iter().map(|it| it.1).collect();
            let waiting = waiting.get(&first.work.job.as_ref().map_or(key, GangKey::Job));
            Self::of(
                key,
                (members, waiting.copied().unwrap_or(0)),
                rank,
                inventory,
                demand,
            )
        };
        let mut gangs: Vec<Self> = running.chunk_by(|a, b| a.0 == b.0).map(&mut gang).collect();
        // Those who were warned stay the choice, so that nobody else is warned in their place.
        gangs.sort_by_cached_key(|it| {
            let first = (it.is_warned, it.is_best_effort, &exposures[it.rank]);
            (Reverse(first), it.members.len(), it.safe_until)
        });
        for gang in &mut gangs {
            gang.answer_to_budget(inventory, quotas);
            gang.answer_to_maintenance(inventory);
        }
        gangs
    }

    fn of(
        key: GangKey<'a>,
        (members, waiting): (Vec<&'a Occupant<'a>>, usize),
        rank: usize,
        Inventory { pool, clock, .. }: &Inventory<'_>,
        demand: &Demand<'_>,
    ) -> Self {
        let (now, timing) = (clock.now, &pool.timing);
        let safe_until = |(it, seat): (&&Occupant<'_>, &Seat)| {
            let contract = seat.contract_ends(timing, |at| clock.reached(at));
            (it.class()).map_or(contract, |id| contract.max(demand.classes[id].window.end))
        };
        let seats = || members.iter().filter_map(|it| Some((it, it.seat?)));
        let notices = || seats().map(|(_, it)| it.notice.filter(|it| it.cause.is_preemption()));
        let safe_until = seats().map(safe_until).fold(Timestamp::MIN, Timestamp::max);
        let warned_until =
            notices().map(|it| it.map_or(now + pool.reclaim.warning, |it| it.evict_at));
        let stops_at = warned_until.fold(safe_until, Timestamp::max);
        let graces = members.iter().map(|it| it.pod.work.grace);
        let deleting =
            i64::try_from((members.len() + waiting) / PODS_STOPPED_A_SECOND).unwrap_or(0);
        let grace = graces.max().unwrap_or_default() + SignedDuration::from_secs(deleting);
        let given = notices().flatten().next().map(|notice| notice.cause);
        let gone_by = members[0].pod.gone_by;
        // Once a warning has run out, some of the gang may be stopping, so there is no way back.
        let decided = given.filter(|_| gone_by.is_none() && clock.reached(stops_at));
        Self {
            key,
            rank,
            safe_until: gone_by.map_or(safe_until, |_| now),
            stops_at,
            grace,
            free_by: gone_by.unwrap_or(stops_at + grace),
            is_best_effort: (gone_by.is_some() || decided.is_some())
                || members.iter().all(|it| it.pod.is_spare()),
            is_warned: given.is_some(),
            is_small: waiting == 0 && members.iter().all(|it| it.node == members[0].node),
            ending: decided.map(|cause| Preemption {
                cause,
                needed_at: now,
            }),
            members,
        }
    }

    /// Ends work that its budget can no longer pay for, or that takes it over `maxGpus`.
    fn answer_to_budget(&mut self, inventory: &Inventory<'_>, quotas: &mut Quotas<'_>) {
        let clock = inventory.clock;
        if quotas.is_limited(&self.first().work) {
            clock.tick(inventory.pool.recheck());
        }
        let verdicts = self.seats().map(|(pod, seat)| quotas.verdict(pod, seat));
        let verdict = verdicts.fold(WhenSpent::Warn, Ord::max);
        let over = self
            .seats()
            .filter_map(|(pod, _)| quotas.over_max_gpus(pod));
        let over = over.min().map(|at| (at, EvictionCause::OverMaxGpus));
        let spent =
            (verdict == WhenSpent::Block).then_some((clock.now, EvictionCause::BudgetSpent));
        if let Some((needed_at, cause)) = spent.or(over) {
            for (pod, seat) in self.seats() {
                quotas.shed(pod, seat, (self.free_by.max(needed_at), inventory.pool));
            }
            self.ending.get_or_insert(Preemption { cause, needed_at });
        } else if verdict == WhenSpent::BestEffort && clock.reached(self.safe_until) {
            self.is_best_effort = true;
        }
    }

    fn answer_to_maintenance(&mut self, inventory: &Inventory<'_>) {
        let nodes = self.nodes().map(|id| &inventory.nodes[id]);
        let absences = nodes.flat_map(|it| it.absences.iter(it.group));
        let starts = absences
            .filter(|it| self.safe_until < it.span.end)
            .map(|it| it.span.start);
        if let Some(needed_at) = starts.min()
            && self
                .ending
                .is_none_or(|it| needed_at < it.needed_at && !self.is_warned)
        {
            let cause = EvictionCause::Maintenance;
            self.ending = Some(Preemption { cause, needed_at });
        }
    }

    /// When it must be warned, to be gone by then.
    pub fn warn_at(&self, needed_at: Timestamp, pool: &Pool) -> Timestamp {
        let in_time = needed_at - (self.grace + pool.timing.changeover());
        in_time.max(self.safe_until) - pool.reclaim.warning
    }

    /// Whether it has been warned sooner than it need be to go by then, and so for someone else.
    pub fn is_anothers(&self, needed_at: Timestamp, inventory: &Inventory<'_>) -> bool {
        self.is_warned && self.warn_at(needed_at, inventory.pool) > inventory.clock.now
    }

    pub fn first(&self) -> &'a Pod {
        self.members[0].pod
    }

    pub fn seats(&self) -> impl Iterator<Item = (&'a Pod, &'a Seat)> {
        let members = self.members.iter();
        members.filter_map(|it| Some((it.pod, it.seat?)))
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.members.iter().filter_map(|it| it.node)
    }
}
