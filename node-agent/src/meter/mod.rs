//! Turns samples of the driver into each pod's use. Pure: the time is an argument.
//!
//! What is not known is never taken for idleness, nor for an overrun, as either can get a pod
//! evicted.

mod crowding;
mod report;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use schoolbell_crds::gpu_node::{Cut, Mode, PodUse, StrayProcess};

use self::crowding::{Sharer, crowding};
use crate::cgroup::Owner;
use crate::config::Timings;
use crate::driver::{Mig, Process, Survey};
use crate::node::{Life, PodFacts};
use crate::switch::{labels, stamp};

/// The driver reports some memory that the limiter does not count, so a limit that holds can seem to be passed.
const UNCOUNTED_MIB: u64 = 256;

/// One look at the node.
pub struct Sample<'a> {
    pub now: Timestamp,
    pub pods: &'a [PodFacts],
    pub survey: Option<&'a Survey>,
    /// The processes that ran work since the last sample, if that is known.
    pub busy: Option<&'a BTreeSet<u32>>,
    /// How the node is cut; unknown where no label says.
    pub cut: Option<&'a Cut>,
    pub allocatable: u32,
}

/// What is known of one pod.
#[derive(Clone, Debug, Default)]
pub struct Account {
    course: Option<String>,
    pub memory_mib: Option<u64>,
    pub peak_memory_mib: Option<u64>,
    /// The most since the last report.
    recent_memory_mib: Option<u64>,
    pub seat_memory_mib: Option<u64>,
    /// Its seat's memory is a hard limit.
    is_limited: bool,
    is_crowding: bool,
    pub busy: Duration,
    pub measured: Duration,
    pub idle_since: Option<Timestamp>,
    pub over_memory_since: Option<Timestamp>,
    confirmed_at: Option<Timestamp>,
    left: Option<Timestamp>,
}

pub struct Meter {
    timings: Timings,
    /// By pod UID.
    accounts: BTreeMap<String, Account>,
    strays: Vec<StrayProcess>,
    /// The last sample's processes: one may work and exit between two samples.
    owners: BTreeMap<u32, Owner>,
    sampled: Option<Timestamp>,
    reported: Option<Timestamp>,
}

impl Meter {
    pub fn new(timings: Timings) -> Self {
        Self {
            timings,
            accounts: BTreeMap::new(),
            strays: Vec::new(),
            owners: BTreeMap::new(),
            sampled: None,
            reported: None,
        }
    }

    /// Takes over an earlier agent's totals. Nobody watched in between, so idleness starts anew.
    pub fn resume(&mut self, reported: &[PodUse]) {
        for pod in reported {
            let account = Account {
                course: pod.course.clone(),
                peak_memory_mib: pod.peak_memory_mib,
                seat_memory_mib: pod.seat_memory_mib,
                busy: Duration::from_secs(pod.busy_seconds),
                measured: Duration::from_secs(pod.measured_seconds),
                is_crowding: pod.crowding,
                over_memory_since: pod.over_memory_since.as_ref().map(|since| since.0),
                ..Account::default()
            };
            self.accounts.insert(pod.uid.clone(), account);
        }
    }

    pub fn has_sampled(&self) -> bool {
        self.sampled.is_some()
    }

    pub fn account(&self, uid: &str) -> Option<&Account> {
        self.accounts
            .get(uid)
            .filter(|account| account.left.is_none())
    }

    pub fn strays(&self) -> &[StrayProcess] {
        &self.strays
    }

    pub fn observe(&mut self, sample: &Sample) {
        let processes = sample.survey.map_or(&[][..], |survey| &survey.processes);
        let owners: BTreeMap<u32, Owner> = (processes.iter())
            .filter(|process| !process.is_mps_server())
            .map(|process| (process.pid, Owner::of(process)))
            .collect();
        let census = Census::take(sample, &owners, &self.owners);
        // The driver keeps few samples, so it cannot vouch for a long gap between two of ours.
        let elapsed = (self.sampled.map(|then| between(then, sample.now)))
            .filter(|elapsed| *elapsed <= self.timings.sample * 6);

        let seated = |pod: &&PodFacts| pod.seats > 0 && pod.life == Life::Running;
        let (mut present, mut sharers) = (BTreeSet::new(), Vec::new());
        for pod in sample.pods.iter().filter(seated) {
            present.insert(pod.uid.as_str());
            let own = census
                .processes
                .get(pod.uid.as_str())
                .map_or(&[][..], Vec::as_slice);
            let elapsed = elapsed.filter(|_| self.accounts.contains_key(&pod.uid));
            let account = self.accounts.entry(pod.uid.clone()).or_default();
            account.left = None;
            account.course =
                (pod.course.as_ref()).map(|course| format!("{}/{course}", pod.namespace));
            let share = seat_memory_mib(sample).map(|it| it * u64::from(pod.seats));
            account.seat_memory_mib = pod.memory_limit_mib.or(share).or(account.seat_memory_mib);
            account.is_limited = pod.memory_limit_mib.is_some();
            let held = account.weigh(own, census.complete, sample.now);
            sharers.push(Sharer {
                uid: &pod.uid,
                gpu: own.first().map(|it| it.gpu),
                excess_mib: account.excess_mib(held),
                was_crowding: account.is_crowding,
            });
            account.clock(census.activity(&pod.uid), elapsed, sample.now);
            account.confirm(pod.evict_at, sample.now);
        }
        let crowding = crowding(sample.survey.map_or(&[], |it| &it.cards), &sharers);
        for (uid, account) in &mut self.accounts {
            account.is_crowding = crowding.contains(&uid.as_str());
        }
        self.see_off(&present, sample.now);
        self.strays = self.find_strays(sample, &owners);
        self.owners = owners;
        self.sampled = Some(sample.now);
    }

    fn see_off(&mut self, present: &BTreeSet<&str>, now: Timestamp) {
        self.accounts.retain(|uid, account| {
            if present.contains(uid.as_str()) {
                return true;
            }
            (account.idle_since, account.over_memory_since) = (None, None);
            (account.memory_mib, account.recent_memory_mib) = (None, None);
            between(*account.left.get_or_insert(now), now) < self.timings.keep_departed
        });
    }

    /// A process must be seen twice, since the watch on pods may be a moment behind the driver.
    fn find_strays(&self, sample: &Sample, owners: &BTreeMap<u32, Owner>) -> Vec<StrayProcess> {
        let processes = sample.survey.map_or(&[][..], |survey| &survey.processes);
        let stray = |(&pid, owner): (&u32, &Owner)| {
            let pod = match owner {
                Owner::Pod { uid } => sample.pods.iter().find(|pod| pod.uid == *uid),
                Owner::Host => None,
                Owner::Unknown => return None,
            };
            if pod.is_some_and(PodFacts::holds_a_seat) || self.owners.get(&pid) != Some(owner) {
                return None;
            }
            Some(StrayProcess {
                pid,
                command: processes.iter().find(|p| p.pid == pid)?.command.clone(),
                pod: pod.map(PodFacts::full_name),
            })
        };
        owners.iter().filter_map(stray).collect()
    }
}

/// A sample's processes, sorted by pod.
struct Census<'a> {
    processes: BTreeMap<&'a str, Vec<&'a Process>>,
    /// Every process is listed, and its owner known.
    complete: bool,
    /// The pods that ran work. Unknown under MPS and MIG, where the driver does not say whose it is.
    busy: Option<BTreeSet<&'a str>>,
    /// Some work was done by a process that came and went unseen.
    unclaimed_work: bool,
}

#[derive(Clone, Copy)]
enum Activity {
    Busy,
    Idle,
    /// Idle for want of any process, where work could not have been seen. To count this time
    /// as measured would make the pod seem never to be busy.
    Absent,
    Unknown,
}

impl<'a> Census<'a> {
    fn take(
        sample: &Sample<'a>,
        owners: &'a BTreeMap<u32, Owner>,
        earlier: &'a BTreeMap<u32, Owner>,
    ) -> Self {
        let all = sample.survey.map_or(&[][..], |survey| &survey.processes);
        let mut processes: BTreeMap<&str, Vec<&Process>> = BTreeMap::new();
        for process in all {
            if let Some(Owner::Pod { uid }) = owners.get(&process.pid) {
                processes.entry(uid).or_default().push(process);
            }
        }
        let mps = sample.cut.is_some_and(|cut| cut.mode == Mode::Mps)
            || all
                .iter()
                .any(|process| process.mps_client || process.is_mps_server());
        let mut cards = sample.survey.iter().flat_map(|survey| &survey.cards);
        let mig = cards.any(|card| matches!(card.mig, Mig::On(_)));
        // A server outlives its clients. One that works with none in sight has hidden ones.
        let hidden_clients = all.iter().any(Process::is_mps_server)
            && processes.is_empty()
            && !sample.busy.is_some_and(BTreeSet::is_empty);
        let workers: Option<Vec<Option<&Owner>>> =
            (sample.busy.filter(|_| !mps && !mig)).map(|pids| {
                pids.iter()
                    .map(|pid| owners.get(pid).or(earlier.get(pid)))
                    .collect()
            });
        let pod = |owner: Option<&'a Owner>| match owner {
            Some(Owner::Pod { uid }) => Some(uid.as_str()),
            _ => None,
        };
        Self {
            processes,
            complete: sample
                .survey
                .is_some_and(|survey| survey.blind_spot.is_none())
                && !hidden_clients
                && owners.values().all(|owner| *owner != Owner::Unknown),
            unclaimed_work: (workers.iter().flatten())
                .any(|owner| matches!(owner, None | Some(Owner::Unknown))),
            busy: workers.map(|workers| workers.into_iter().filter_map(pod).collect()),
        }
    }

    fn activity(&self, uid: &str) -> Activity {
        match &self.busy {
            Some(busy) if busy.contains(uid) => Activity::Busy,
            _ if !self.complete || self.unclaimed_work => Activity::Unknown,
            Some(_) => Activity::Idle,
            None if self.processes.contains_key(uid) => Activity::Unknown,
            None => Activity::Absent,
        }
    }
}

impl Account {
    fn excess_mib(&self, held: u64) -> u64 {
        let uncounted = if self.is_limited { UNCOUNTED_MIB } else { 0 };
        (self.seat_memory_mib).map_or(0, |seat| held.saturating_sub(seat + uncounted))
    }

    /// What can be seen is a floor: enough to prove an overrun, but not to report as the total. Returns it.
    fn weigh(&mut self, processes: &[&Process], complete: bool, now: Timestamp) -> u64 {
        let at_least: u64 = processes
            .iter()
            .filter_map(|process| process.memory_mib)
            .sum();
        let exact = complete && processes.iter().all(|process| process.memory_mib.is_some());
        self.memory_mib = exact.then_some(at_least);
        self.recent_memory_mib = self.recent_memory_mib.max(self.memory_mib);
        if exact || at_least > 0 {
            self.peak_memory_mib = self.peak_memory_mib.max(Some(at_least));
        }
        let over = self.excess_mib(at_least) > 0;
        self.over_memory_since = over.then(|| self.over_memory_since.unwrap_or(now));
        at_least
    }

    fn clock(&mut self, activity: Activity, elapsed: Option<Duration>, now: Timestamp) {
        let unbroken = self.idle_since.filter(|_| elapsed.is_some());
        let elapsed = elapsed.unwrap_or_default();
        self.idle_since = match activity {
            Activity::Idle | Activity::Absent => unbroken.or(Some(now)),
            Activity::Busy | Activity::Unknown => None,
        };
        if matches!(activity, Activity::Busy | Activity::Idle) {
            self.measured += elapsed;
        }
        if matches!(activity, Activity::Busy) {
            self.busy += elapsed;
        }
    }

    /// Figures that do not change are not written, so the operator cannot tell a quiet agent from
    /// a dead one. One write when a warning runs out shows that they still hold.
    fn confirm(&mut self, evict_at: Option<Timestamp>, now: Timestamp) {
        if evict_at > self.confirmed_at && evict_at <= Some(stamp(now).0) {
            self.confirmed_at = Some(now);
        }
    }
}

fn seat_memory_mib(sample: &Sample) -> Option<u64> {
    let cards = &sample.survey?.cards;
    let card = cards.first()?;
    let (memory, devices_per_card) = match &card.mig {
        Mig::On(slices) => (slices.first()?.memory_mib, slices.len()),
        Mig::Off | Mig::Unsupported => (card.memory_mib, 1),
    };
    let seats_per_device = match sample.cut {
        Some(cut) => u64::from(labels::replicas(cut)),
        None => {
            u64::from(sample.allocatable) / u64::try_from(cards.len() * devices_per_card).ok()?
        }
    };
    memory.checked_div(seats_per_device)
}

fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    Duration::try_from(later.duration_since(earlier)).unwrap_or_default()
}
