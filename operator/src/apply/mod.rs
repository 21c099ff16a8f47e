//! Carries out a plan's steps. Nothing here chooses.

mod backoff;
mod flapping;
mod jobs;
mod namespaces;
mod nodes;
mod own_pods;
mod seats;
mod unconfirmed;

use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use schoolbell_planner::{Action, HoldTarget, Plan, Step, reversals::Change};
use tokio::time::Instant;

use self::{backoff::Backoff, flapping::Flapping, unconfirmed::Unconfirmed};
use crate::{
    api::{WIDTH, WriteError, Writer},
    cache::Cache,
    metrics::Metrics,
    observe::Seen,
    settings::OwnPods,
};

pub struct Applier {
    writer: Writer,
    cache: Arc<Cache>,
    own: OwnPods,
    metrics: Metrics,
    /// When a namespace may next be labelled, after a failure.
    mark_from: Instant,
    backoff: Backoff,
    flapping: Flapping,
    unconfirmed: Unconfirmed,
}

pub struct Applied {
    pub done: Vec<Step>,
    /// When to plan again for the sake of the steps: at once if any was done, as it changed the cache.
    pub retry_at: Option<Instant>,
}

impl Applier {
    pub fn new(writer: Writer, cache: Arc<Cache>, own: OwnPods, metrics: Metrics) -> Self {
        Self {
            writer,
            cache,
            own,
            metrics,
            mark_from: Instant::now(),
            backoff: Backoff::default(),
            flapping: Flapping::default(),
            unconfirmed: Unconfirmed::default(),
        }
    }

    /// Adds what only the writer can know: writes that may have been made, and refusals.
    pub fn add_own_knowledge(&mut self, seen: &mut Seen) {
        self.unconfirmed.assume_made(seen);
        self.backoff.add_refusals(&mut seen.snapshot);
    }

    /// Whether a write whose reply was lost may yet land.
    pub fn is_in_doubt(&self) -> bool {
        !self.unconfirmed.steps().is_empty()
    }

    pub async fn apply(&mut self, plan: &Plan, seen: &Seen, now: Timestamp) -> Applied {
        self.mark_namespaces(seen).await;
        let repeats = self.unconfirmed.steps();
        let steps = || repeats.iter().chain(&plan.steps);
        let refused = self.backoff.refused_admissions();
        self.backoff
            .forget_all_but(steps().map(|step| &step.action).chain(&refused));
        self.flapping.begin_pass(now);
        let change = |step: &Step| Change::of(step, &seen.snapshot);
        // Students first. Then removals, so that an autoscaler never sees an old request beside its successor.
        let (admissions, rest): (Vec<&Step>, Vec<&Step>) = steps()
            .filter(|step| self.backoff.allows(&step.action))
            .filter(|step| change(step).is_none_or(|it| self.flapping.allows(&it, now)))
            .partition(|step| matches!(step.action, Action::Admit(_)));
        self.metrics.flapping(self.flapping.count());
        let (removals, rest) = rest
            .into_iter()
            .partition(|step| matches!(step.action, Action::Remove { .. }));

        let mut outcomes = Vec::new();
        for wave in [admissions, removals, rest] {
            let writes =
                stream::iter(wave).map(async |step| (step, self.write(&step.action, seen).await));
            outcomes.extend(writes.buffered(WIDTH).collect::<Vec<_>>().await);
        }
        let due = refused.iter().filter(|action| self.backoff.allows(action));
        let trials =
            stream::iter(due).map(async |action| (action, self.try_out(action, seen).await));
        let trials: Vec<_> = trials.buffered(WIDTH).collect().await;
        let is_mended = trials.iter().any(|(_, outcome)| outcome.is_ok());
        let written = outcomes
            .iter()
            .map(|(step, outcome)| (&step.action, outcome));
        let tried = trials.iter().map(|(action, outcome)| (*action, outcome));
        self.backoff.learn(
            written
                .chain(tried)
                .map(|(action, outcome)| (action, outcome.as_ref().err())),
        );

        let mut done = Vec::new();
        for (step, outcome) in outcomes {
            let (what, why) = (describe(&step.action), &step.why);
            self.unconfirmed.learn(step, outcome.as_ref().err(), seen);
            let action = kind(&step.action);
            let outcome = match outcome {
                Ok(()) => {
                    tracing::info!(action, "{what} {why}");
                    if let Some(change) = change(step) {
                        self.flapping.note(change, now);
                    }
                    done.push(step.clone());
                    "done"
                }
                Err(WriteError::Outdated) => {
                    tracing::debug!(action, "too late to {what}");
                    "outdated"
                }
                Err(error) => {
                    tracing::warn!(action, %error, "cannot {what}");
                    "failed"
                }
            };
            self.metrics.acted(action, outcome);
        }
        let retry_at = if done.is_empty() && !is_mended {
            self.backoff.next_retry()
        } else {
            Some(Instant::now())
        };
        Applied { done, retry_at }
    }

    async fn write(&self, action: &Action, seen: &Seen) -> Result<(), WriteError> {
        match action {
            Action::Admit(admission) => self.admit(admission, seen).await,
            Action::Ungate { pod } => self.ungate(pod, seen).await,
            Action::Notify { pod, notice } => self.notify(pod, *notice, seen).await,
            Action::Evict { pod, cause } => self.evict(pod, *cause, seen).await,
            Action::Hold {
                pool,
                group,
                target,
                until,
            } => self.hold(pool, group, target, *until, seen).await,
            Action::Suspend { job, pods, cause } => self.suspend(job, pods, *cause).await,
            Action::Resume { job } => self.resume(job).await,
            Action::Warm(order) => self.warm(order, seen).await,
            Action::Remove { pod } => self.remove(pod).await,
            Action::Record { node, record } => self.record(node, record, seen).await,
            Action::Label { node, profile } => self.label(node, profile.as_deref(), seen).await,
            Action::DeferUpgrade { node, deferred } => {
                self.defer_upgrade(node, *deferred, seen).await
            }
            Action::Forget { node } => self.forget(node, seen).await,
        }
    }
}

fn kind(action: &Action) -> &'static str {
    match action {
        Action::Admit(_) => "seat",
        Action::Ungate { .. } => "ungate",
        Action::Notify { .. } => "warn",
        Action::Evict { .. } => "evict",
        Action::Suspend { .. } => "suspend",
        Action::Resume { .. } => "resume",
        Action::Hold { .. } => "hold",
        Action::Warm(_) => "warm",
        Action::Remove { .. } => "remove",
        Action::Record { .. } => "record",
        Action::Label { .. } | Action::DeferUpgrade { .. } => "label",
        Action::Forget { .. } => "forget",
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Admit(admission) => format!("seat {} on {}", admission.pod.name, admission.node),
        Action::Ungate { pod } => format!("ungate {}", pod.name),
        Action::Notify {
            pod,
            notice: Some(notice),
        } => format!("warn {} ({})", pod.name, notice.cause.code()),
        Action::Notify { pod, notice: None } => format!("take back the warning to {}", pod.name),
        Action::Evict { pod, cause } => format!("evict {} ({})", pod.name, cause.code()),
        Action::Hold {
            target: HoldTarget::Node(node),
            ..
        } => format!("hold {node}"),
        Action::Hold {
            pool,
            group,
            target: HoldTarget::NewNode(_),
            ..
        } => format!("ask for a node of {pool}/{group}"),
        Action::Warm(order) => format!("pull {} to {}", order.image, order.node),
        Action::Suspend { job, cause, .. } => {
            format!("suspend Job {} ({})", job.name, cause.code())
        }
        Action::Resume { job } => format!("resume Job {}", job.name),
        Action::Remove { pod } => format!("remove {}", pod.name),
        Action::Record { node, record } => {
            let cut = record
                .request
                .as_ref()
                .map_or_else(|| "uncut".to_owned(), |request| request.cut.to_string());
            format!(
                "record {node} ({cut}, {} seats booked)",
                record
                    .bookings
                    .iter()
                    .map(|booking| booking.seats)
                    .sum::<u32>()
            )
        }
        Action::Label { node, profile } => format!(
            "label {node} with {}",
            profile.as_deref().unwrap_or("no profile")
        ),
        Action::DeferUpgrade { node, deferred } => {
            let verb = if *deferred { "defer" } else { "allow" };
            format!("{verb} driver upgrades on {node}")
        }
        Action::Forget { node } => format!("forget {node}"),
    }
}
