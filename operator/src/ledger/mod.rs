//! Meters each snapshot, gives the planner the totals, and checkpoints them on a task of its own.

mod unwritten;
mod write;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use schoolbell_crds::{
    UsageRecord,
    convert::BudgetTree,
    ledger::{Problem, Record, StoredLedger},
};
use schoolbell_planner::{
    Name, Usage,
    ledger::{INTERVAL, Ledger, Meter, Observation, Rules, Run, Second, TRAIL, usage},
};
use tokio::{sync::Notify, task::JoinHandle, time::Instant};

use self::{unwritten::Unwritten, write::LedgerWriter};
use crate::{
    api::Writer,
    cache::{Cache, Listing},
    events::{self, Note},
    observe::{News, Seen},
};

/// The least time between two attempts at a checkpoint.
const RETRY: Duration = Duration::from_secs(2);
/// For how long records that were deleted stay so. They may be on their way back from a backup.
const RESTORE_TIME: Duration = Duration::from_secs(2 * INTERVAL.unsigned_abs());

/// By pool.
type Lookbacks = Vec<(Name, SignedDuration)>;

pub struct LedgerSync {
    writer: Writer,
    cache: Arc<Cache>,
    changed: Arc<Notify>,
    meter: Meter,
    /// The latest gap in the watch on pods that the meter has been told of.
    last_gap: Option<Timestamp>,
    /// Those that `ledger` was put together from.
    records: Listing<Record>,
    /// With any part that has since been deleted.
    ledger: Ledger,
    series: Option<u64>,
    /// The stored head, if there is one.
    head: Option<Arc<Record>>,
    /// When to write again what was deleted.
    repair_at: Option<Instant>,
    problems: Vec<Problem>,
    rules: Arc<Rules>,
    /// The budgets and the pools' lookbacks that `rules` is for. `None` after a new head.
    ruled: Option<(Arc<BudgetTree>, Lookbacks)>,
    unwritten: Unwritten,
    /// With the tick of the clock for which it holds.
    written: Option<(Second, Arc<Usage>)>,
    writing: Option<JoinHandle<()>>,
    next_attempt: Instant,
}

impl LedgerSync {
    pub fn new(writer: Writer, cache: Arc<Cache>, changed: Arc<Notify>) -> Self {
        Self {
            writer,
            cache,
            changed,
            meter: Meter::default(),
            last_gap: None,
            records: Listing::default(),
            ledger: Ledger::default(),
            series: None,
            head: None,
            repair_at: None,
            problems: Vec::new(),
            rules: Arc::default(),
            ruled: None,
            unwritten: Unwritten::default(),
            written: None,
            writing: None,
            next_attempt: Instant::now(),
        }
    }

    /// Fills in the snapshot's usage.
    pub fn meter(&mut self, seen: &mut Seen, now: Timestamp) {
        let records = self.cache.usage_records.all();
        if !records.is(&self.records) {
            self.load(records);
        }

        // Anyone can write a seat's annotations in a namespace that has not joined.
        let joined = |(namespace, run): (Name, Run)| {
            let pool = seen.membership(&namespace).pool.clone()?;
            Some(Run { pool, ..run })
        };
        let finished: Vec<Run> =
            (self.cache.finished.take().into_iter().filter_map(joined)).collect();
        let mut in_pools = seen.snapshot.nodes.iter().peekable();
        let others = (seen.nodes.iter())
            .filter(|node| in_pools.next_if(|it| it.name == node.name).is_none());
        let ready = others.filter(|it| it.ready_since.is_some());
        let ready: BTreeSet<&str> = ready.map(|node| node.name.as_str()).collect();
        seen.ledger.clone_from(&self.ledger);
        let snapshot = &mut seen.snapshot;
        let observation = Observation {
            snapshot,
            finished: &finished,
            other_nodes: &ready,
            is_as_before: seen.news != News::Other,
        };
        if let Some(at) = seen
            .pods_last_gap
            .filter(|at| self.last_gap.replace(*at) != Some(*at))
        {
            self.meter.doubt(at.as_second() - TRAIL..=at.as_second());
        }
        self.meter.see(observation, seen.pods_as_of.unwrap_or(now));

        let (tree, pools) = (&seen.budgets.tree, &snapshot.pools);
        let lookbacks: Vec<_> = (pools.iter().map(|it| (it.name.clone(), it.lookback))).collect();
        if !(self.ruled.as_ref()).is_some_and(|it| Arc::ptr_eq(&it.0, tree) && it.1 == lookbacks) {
            let rules = Rules::new(&snapshot.budgets, pools, &self.ledger.head.parents);
            if rules != *self.rules {
                (self.rules, self.written) = (Arc::new(rules), None);
                self.unwritten = Unwritten::default();
            }
            self.ruled = Some((tree.clone(), lookbacks));
        }
        let tick = now.as_second() / self.rules.shelf_life();
        self.written.take_if(|(summed_at, _)| *summed_at != tick);
        let (_, written) = (self.written)
            .get_or_insert_with(|| (tick, Arc::new(usage(self.ledger.lines(), &self.rules, now))));
        snapshot.written = written.clone();
        self.unwritten.fill_in(seen, &self.meter, &self.rules, now);
    }

    fn load(&mut self, records: Listing<Record>) {
        let mut stored = StoredLedger::of(&records);
        let series = stored.series();
        let is_lost = self.ledger.head.until.is_some()
            && series.is_none_or(|stored| Some(stored) > self.series);
        if is_lost {
            self.head = None;
        } else {
            if series == self.series {
                let kept = |number| Some((number, self.ledger.pages.get(&number)?.clone()));
                let kept: Vec<_> = stored.ledger.missing().filter_map(kept).collect();
                stored.ledger.pages.extend(kept);
            }
            // Under a head that cannot be read, the last one that could still holds budgets.
            if stored.head.as_ref().is_none_or(|head| head.is_readable()) {
                self.ledger = stored.ledger;
                self.meter.follow(&self.ledger.head);
            }
            // A new head in the series of a deleted one would disown that one's pages.
            let unwritten = self.series.filter(|_| self.head.is_none());
            (self.head, self.series) = (stored.head, series.or(unwritten));
        }
        (self.records, self.written, self.ruled) = (records, None, None);
        let needs_repair = is_lost || self.ledger_writer(0).lost_pages().next().is_some();
        self.repair_at =
            needs_repair.then(|| self.repair_at.unwrap_or(Instant::now() + RESTORE_TIME));
        for problem in (stored.problems.iter()).filter(|it| !self.problems.contains(it)) {
            self.tell(problem);
        }
        self.problems = stored.problems;
    }

    fn tell(&self, problem: &Problem) {
        tracing::error!("{problem}");
        let record = self.records.iter().find(|it| it.name == problem.name());
        let Some(record) = record.or(self.head.as_ref()) else {
            return;
        };
        let about = ObjectReference {
            api_version: Some(UsageRecord::api_version(&()).into()),
            kind: Some(UsageRecord::kind(&()).into()),
            name: Some(record.name.clone()),
            uid: Some(record.uid.clone()),
            ..ObjectReference::default()
        };
        let writer = self.writer.clone();
        let note = Note::warning("LedgerIncomplete", problem.to_string());
        tokio::spawn(async move { events::mention(&writer, about, note).await });
    }

    /// Starts a checkpoint if one is due. Returns when to call again, unless its end will bring a pass.
    pub fn checkpoint(&mut self, now: Timestamp) -> Option<Instant> {
        if self.head.as_ref().is_some_and(|head| !head.is_readable()) {
            return None;
        }
        let clock = Instant::now();
        if self.writing.as_ref().is_some_and(|it| !it.is_finished()) {
            return Some(clock + RETRY);
        }
        let in_time =
            |due: Timestamp| clock + due.duration_since(now).try_into().unwrap_or_default();
        let due = self.repair_at.or_else(|| self.meter.due().map(in_time))?;
        if due.max(self.next_attempt) > clock {
            return Some(due.max(self.next_attempt));
        }

        let reading = self.meter.read(&self.rules);
        let (writer, changed) = (self.ledger_writer(now.as_second()), self.changed.clone());
        self.series = Some(writer.series);
        self.next_attempt = clock + RETRY;
        self.writing = Some(tokio::spawn(async move {
            writer.write(reading).await;
            changed.notify_one();
        }));
        None
    }

    /// Waits for the checkpoint that is under way.
    pub async fn settle(&mut self) {
        if let Some(writing) = self.writing.take() {
            writing.await.ok();
        }
    }

    /// Writes what is known of pods that have gone, which the next leader cannot see.
    pub async fn close(&mut self, now: Timestamp) {
        if self.head.as_ref().is_none_or(|head| head.is_readable())
            && let Some(reading) = self.meter.read_early(&self.rules)
        {
            self.ledger_writer(now.as_second())
                .write(Some(reading))
                .await;
        }
    }

    /// `now` names the series if there is none yet.
    fn ledger_writer(&self, now: Second) -> LedgerWriter {
        LedgerWriter {
            api: self.writer.cluster(),
            cache: self.cache.clone(),
            rules: self.rules.clone(),
            records: self.records.clone(),
            ledger: self.ledger.clone(),
            series: self.series.unwrap_or(now.unsigned_abs()),
            head: self.head.clone(),
        }
    }
}
