//! Keeps a failing write from being tried at every pass, and remembers why it fails.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use schoolbell_planner::{Action, Admission, PodState, Snapshot, Wait};
use tokio::time::Instant;

use crate::api::WriteError;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Short, because a class may be waiting for the mended quota.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A new namespace refuses pods until it has its service account, which is no news.
const FAILURES_WORTH_TELLING: u32 = 4;

/// Writes that fail or succeed together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Placeholders { pool: String, group: String },
    Warmers { namespace: String, image: String },
    Pod(String),
    Job(String),
    Node(String),
    Deployment(String),
}

impl Subject {
    fn of(action: &Action) -> Self {
        match action {
            Action::Hold { pool, group, .. } => Self::Placeholders {
                pool: pool.to_string(),
                group: group.to_string(),
            },
            Action::Warm(order) => Self::Warmers {
                namespace: order.namespace.to_string(),
                image: order.image.to_string(),
            },
            Action::Admit(admission) => Self::Pod(admission.pod.uid.to_string()),
            Action::Ungate { pod }
            | Action::Notify { pod, .. }
            | Action::DrawOnGrant { pod, .. }
            | Action::Evict { pod, .. }
            | Action::Remove { pod } => Self::Pod(pod.uid.to_string()),
            Action::Suspend { job, .. } | Action::Resume { job } => Self::Job(job.uid.to_string()),
            Action::Scale { deployment, .. } => Self::Deployment(deployment.to_string()),
            Action::Record { node, .. }
            | Action::Label { node, .. }
            | Action::DeferUpgrade { node, .. }
            | Action::Forget { node } => Self::Node(node.to_string()),
        }
    }
}

struct Failing {
    action: Action,
    times: u32,
    retry_at: Instant,
    refusal: Option<String>,
}

impl Failing {
    fn lasting_refusal(&self) -> Option<&String> {
        (self.refusal.as_ref()).filter(|_| self.times >= FAILURES_WORTH_TELLING)
    }

    fn refused_admission(&self) -> Option<&Admission> {
        match &self.action {
            Action::Admit(admission) => self.lasting_refusal().map(|_| admission),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Backoff(BTreeMap<Subject, Failing>);

impl Backoff {
    pub fn allows(&self, action: &Action) -> bool {
        self.0.is_empty()
            || self
                .0
                .get(&Subject::of(action))
                .is_none_or(|failing| failing.retry_at <= Instant::now())
    }

    /// Refused admissions are kept too.
    pub fn forget_all_but<'a>(&mut self, actions: impl Iterator<Item = &'a Action>) {
        if !self.0.is_empty() {
            let wanted: BTreeSet<Subject> = actions.map(Subject::of).collect();
            (self.0)
                .retain(|subject, it| wanted.contains(subject) || it.refused_admission().is_some());
        }
    }

    /// Takes the outcomes of one pass. A subject is well again only if none of its writes failed.
    pub fn learn<'a>(
        &mut self,
        outcomes: impl Iterator<Item = (&'a Action, Option<&'a WriteError>)>,
    ) {
        let mut errors: BTreeMap<Subject, Option<(&Action, &WriteError)>> = BTreeMap::new();
        for (action, error) in outcomes {
            let worst = errors.entry(Subject::of(action)).or_default();
            *worst = worst.or(error.map(|error| (action, error)));
        }
        for (subject, error) in errors {
            let before = self.0.remove(&subject).map_or(0, |failing| failing.times);
            let Some((action, error)) = error else {
                continue;
            };
            let pause = FIRST_PAUSE
                .saturating_mul(2_u32.saturating_pow(before))
                .min(LONGEST_PAUSE);
            let refusal = if let WriteError::Refused(message) = error {
                Some(message.clone())
            } else {
                None
            };
            self.0.insert(
                subject,
                Failing {
                    action: action.clone(),
                    times: before.saturating_add(1),
                    retry_at: Instant::now() + pause,
                    refusal,
                },
            );
        }
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.0.values().map(|failing| failing.retry_at).min()
    }

    /// Their pods are out of line, so no plan repeats them. They are tried out until one would pass.
    pub fn admissions_to_try_out(&self) -> Vec<Admission> {
        let due = self.0.values().filter(|it| it.retry_at <= Instant::now());
        due.filter_map(Failing::refused_admission)
            .cloned()
            .collect()
    }

    pub fn add_refusals(&self, snapshot: &mut Snapshot) {
        for failing in self.0.values() {
            let Some(message) = failing.lasting_refusal().cloned() else {
                continue;
            };
            match &failing.action {
                Action::Hold { .. } => snapshot.placeholder_refusal = Some(message),
                Action::Warm(order) => {
                    (snapshot.warmer_refusals).insert(order.namespace.clone(), message);
                }
                Action::Admit(admission) => {
                    let pod = snapshot.pods.iter_mut().find(|pod| pod.id == admission.pod);
                    if let Some(PodState::Gated { obstacle }) = pod.map(|pod| &mut pod.state) {
                        obstacle.get_or_insert(Wait::PatchRefused { cause: message });
                    }
                }
                _ => {}
            }
        }
    }
}
