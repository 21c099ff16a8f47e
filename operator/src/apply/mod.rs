//! Carries out a plan's steps. Nothing here chooses.

mod backoff;
mod executor;
mod flapping;
mod namespaces;
mod nodes;
mod own_pods;
mod owners;
mod seats;
mod services;
mod unconfirmed;

use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use schoolbell_planner::{Action, HoldTarget, Plan, Step, reversals::Change};
use tokio::time::Instant;

use self::{
    backoff::Backoff,
    executor::Executor,
    flapping::Flapping,
    unconfirmed::{Attempt, Unconfirmed},
};
use crate::{
    api::{WIDTH, WriteError, Writer},
    cache::Cache,
    metrics::Metrics,
    observe::Seen,
    settings::OwnPods,
};

pub struct Applier {
    executor: Executor,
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
            executor: Executor { writer, cache, own },
            metrics,
            mark_from: Instant::now(),
            backoff: Backoff::default(),
            flapping: Flapping::default(),
            unconfirmed: Unconfirmed::default(),
        }
    }

    /// Adds what only the writer can know: writes that may have been made, and refusals.
    pub fn add_own_knowledge(&mut self, seen: &mut Seen) {
        self.unconfirmed.assume_made(seen, &self.executor.cache);
        self.backoff.add_refusals(&mut seen.snapshot);
    }

    /// Whether a write whose reply was lost may yet land.
    pub fn is_in_doubt(&self) -> bool {
        self.unconfirmed.attempts().next().is_some()
    }

    pub async fn apply(&mut self, plan: &Plan, seen: &Seen, now: Timestamp) -> Applied {
        self.executor
            .mark_namespaces(seen, &mut self.mark_from)
            .await;
        let waves = self.due(plan, seen, now);
        let mut outcomes = Vec::new();
        for wave in waves {
            let writes = stream::iter(wave).map(async |(attempt, change)| {
                let outcome = self.write(&attempt, seen).await;
                let is_settled = self.settles(&attempt, &outcome).await;
                (attempt, change, outcome, is_settled)
            });
            outcomes.extend(writes.buffered(WIDTH).collect::<Vec<_>>().await);
        }
        let trials = stream::iter(self.backoff.admissions_to_try_out()).map(async |admission| {
            let outcome = self.executor.try_out(&admission, seen).await;
            (Action::Admit(admission), outcome)
        });
        let trials: Vec<_> = trials.buffered(WIDTH).collect().await;
        let mut has_news = trials.iter().any(|(_, outcome)| outcome.is_ok());
        let written =
            (outcomes.iter()).map(|(attempt, _, outcome, _)| (&attempt.step.action, outcome));
        let tried = trials.iter().map(|(action, outcome)| (action, outcome));
        self.backoff.learn(
            written
                .chain(tried)
                .map(|(action, outcome)| (action, outcome.as_ref().err())),
        );

        let mut done = Vec::new();
        for (attempt, change, outcome, is_settled) in outcomes {
            if let Some(pod) = attempt.creates.as_ref().filter(|_| is_settled) {
                self.unconfirmed.settle(pod);
                has_news = true;
            } else if matches!(outcome, Err(WriteError::Uncertain(_))) {
                self.unconfirmed.add(&attempt, seen, now);
            }
            let step = attempt.step;
            let (action, what, why) = (kind(&step.action), describe(&step.action), &step.why);
            let outcome = match outcome {
                Ok(()) => {
                    tracing::info!(action, "{what} {why}");
                    if let Some(change) = change {
                        self.flapping.note(change, now);
                    }
                    done.push(step);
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
        let retry_at = if done.is_empty() && !has_news {
            self.backoff.next_retry()
        } else {
            Some(Instant::now())
        };
        Applied { done, retry_at }
    }

    /// The writes to make now, in waves. Students are first. Then come removals, so that an
    /// autoscaler never sees an old request beside its successor.
    fn due(
        &mut self,
        plan: &Plan,
        seen: &Seen,
        now: Timestamp,
    ) -> [Vec<(Attempt, Option<Change>)>; 3] {
        let planned =
            (plan.steps.iter()).filter(|step| !self.unconfirmed.is_needed_for(&step.action));
        let planned = planned.map(|step| Attempt {
            creates: self.executor.new_name(&step.action),
            step: step.clone(),
        });
        let attempts: Vec<Attempt> = self
            .unconfirmed
            .attempts()
            .cloned()
            .chain(planned)
            .collect();
        (self.backoff).forget_all_but(attempts.iter().map(|it| &it.step.action));
        self.flapping.begin_pass(now);
        let mut waves = [const { Vec::new() }; 3];
        for attempt in attempts
            .into_iter()
            .filter(|it| self.backoff.allows(&it.step.action))
        {
            let change = Change::of(&attempt.step, &seen.snapshot);
            let wave = match attempt.step.action {
                Action::Admit(_) => 0,
                Action::Remove { .. } => 1,
                _ => 2,
            };
            if (change.as_ref()).is_none_or(|it| self.flapping.allows(it, now)) {
                waves[wave].push((attempt, change));
            }
        }
        self.metrics.flapping(self.flapping.count());
        waves
    }

    /// Whether it is now known what became of a create that had no clear answer before.
    async fn settles(&self, attempt: &Attempt, outcome: &Result<(), WriteError>) -> bool {
        let Some(pod) = (attempt.creates.as_ref()).filter(|_| self.unconfirmed.has(attempt)) else {
            return false;
        };
        match outcome {
            Ok(()) => true,
            // A quota that the first attempt has filled refuses the second.
            Err(WriteError::Outdated | WriteError::Refused(_)) => {
                self.executor.look_up(pod).await.is_ok()
            }
            Err(WriteError::Throttled(_) | WriteError::Uncertain(_)) => false,
        }
    }

    async fn write(&self, attempt: &Attempt, seen: &Seen) -> Result<(), WriteError> {
        let executor = &self.executor;
        let name = || {
            attempt
                .creates
                .as_ref()
                .expect("each new pod is given a name")
        };
        match &attempt.step.action {
            Action::Admit(admission) => executor.admit(admission, seen).await,
            Action::Ungate { pod } => executor.ungate(pod, seen).await,
            Action::Notify { pod, notice } => executor.notify(pod, *notice, seen).await,
            Action::DrawOnGrant { pod, giver } => executor.draw_on_grant(pod, giver).await,
            Action::Evict { pod, cause } => executor.evict(pod, *cause, seen).await,
            Action::Hold {
                pool,
                group,
                target,
                payer,
                until,
            } => {
                executor
                    .hold(
                        name(),
                        (pool, group),
                        (target, payer.as_deref()),
                        *until,
                        seen,
                    )
                    .await
            }
            Action::Suspend { job, pods, cause } => executor.suspend(job, pods, *cause, seen).await,
            Action::Resume { job } => executor.resume(job, seen).await,
            Action::Scale {
                deployment,
                replicas,
            } => executor.scale(deployment, *replicas).await,
            Action::Warm(order) => executor.warm(name(), order, seen).await,
            Action::Remove { pod } => executor.remove(pod).await,
            Action::Record { node, record } => executor.record(node, record, seen).await,
            Action::Label { node, profile } => executor.label(node, profile.as_deref(), seen).await,
            Action::DeferUpgrade { node, deferred } => {
                executor.defer_upgrade(node, *deferred, seen).await
            }
            Action::Forget { node } => executor.forget(node, seen).await,
        }
    }
}

fn kind(action: &Action) -> &'static str {
    match action {
        Action::Admit(_) => "seat",
        Action::Ungate { .. } => "ungate",
        Action::Notify { .. } => "warn",
        Action::DrawOnGrant { .. } => "grant",
        Action::Evict { .. } => "evict",
        Action::Suspend { .. } => "suspend",
        Action::Resume { .. } => "resume",
        Action::Hold { .. } => "hold",
        Action::Scale { .. } => "scale",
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
        Action::DrawOnGrant { pod, giver } => format!("charge {} to a grant of {giver}", pod.name),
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
        Action::Scale {
            deployment,
            replicas,
        } => format!("scale Deployment {deployment} to {replicas}"),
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
