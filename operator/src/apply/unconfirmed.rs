//! Writes whose reply was lost.
//!
//! Taking a lost admission for a failed one could give its seat twice, and so could overlooking a
//! switch. Such a write counts as made, and is sent again with the same precondition, until the
//! cache shows that its object has moved on.
//!
//! Likewise a lost request for a node could rent two. Such a pod counts as made, and is sent again
//! under the same name, until the cache shows it or the API server says whether it exists.

use jiff::Timestamp;
use schoolbell_planner::{
    Action, Answer, HoldTarget, ObjectName, Placeholder, Placement, PodId, PodState, Step, Warmer,
    Warmth,
};

use crate::{cache::Cache, observe::Seen};

/// A step as it is sent.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Attempt {
    pub step: Step,
    /// The name of the placeholder or the warmer that it makes.
    pub creates: Option<ObjectName>,
}

/// Each with when it was first sent.
#[derive(Default)]
pub(super) struct Unconfirmed(Vec<(Attempt, Precondition, Timestamp)>);

#[derive(Debug, PartialEq)]
enum Precondition {
    PodVersion(u64),
    PodAbsent,
    RecordGeneration(Option<String>, Option<i64>),
}

/// `None` for an action that does no harm if it is forgotten, or whose object has gone or come.
fn precondition(attempt: &Attempt, seen: &Seen) -> Option<Precondition> {
    if let Some(name) = &attempt.creates {
        let found = seen.pods.binary_search_by(|pod| pod.id.name.cmp(name));
        return found.is_err().then_some(Precondition::PodAbsent);
    }
    match &attempt.step.action {
        Action::Admit(admission) => Some(Precondition::PodVersion(
            seen.pod(&admission.pod)?.gpu()?.version,
        )),
        Action::Record { node, .. } => {
            let meta = &seen.gpu_nodes.named(node)?.metadata;
            Some(Precondition::RecordGeneration(
                meta.uid.clone(),
                meta.generation,
            ))
        }
        _ => None,
    }
}

impl Unconfirmed {
    /// No later answer to the same write settles it: a conflict may be with the first attempt, and
    /// a refusal may be from a server that never saw that.
    pub fn add(&mut self, attempt: &Attempt, seen: &Seen, now: Timestamp) {
        if !self.has(attempt) {
            let precondition = precondition(attempt, seen);
            (self.0).extend(precondition.map(|it| (attempt.clone(), it, now)));
        }
    }

    pub fn has(&self, attempt: &Attempt) -> bool {
        self.attempts().any(|known| known == attempt)
    }

    /// For a pod that is now in the cache, or known not to exist.
    pub fn settle(&mut self, pod: &ObjectName) {
        (self.0).retain(|(attempt, ..)| attempt.creates.as_ref() != Some(pod));
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.0.iter().map(|(attempt, ..)| attempt)
    }

    /// Whether `action` would delete a pod that is only assumed. That waits until its UID is known.
    pub fn is_needed_for(&self, action: &Action) -> bool {
        let mut names = self.attempts().filter_map(|it| it.creates.as_ref());
        matches!(action, Action::Remove { pod } if names.any(|name| *name == pod.name))
    }

    pub fn assume_made(&mut self, seen: &mut Seen, cache: &Cache) {
        (self.0).retain(|(attempt, sent_with, _)| {
            precondition(attempt, seen).as_ref() == Some(sent_with)
        });
        for (Attempt { step, creates }, _, sent) in &self.0 {
            seen.has_assumptions = true;
            let id = creates.clone().map(|name| PodId {
                uid: name.name.clone(),
                name,
            });
            match (&step.action, id) {
                (Action::Admit(admission), _) => {
                    for pod in seen
                        .snapshot
                        .pods
                        .iter_mut()
                        .filter(|pod| pod.id == admission.pod)
                    {
                        pod.work.budget.clone_from(&admission.terms.budget);
                        pod.state = PodState::Seated(admission.seat());
                    }
                }
                (Action::Record { node, record }, _) => {
                    for known in seen
                        .snapshot
                        .nodes
                        .iter_mut()
                        .filter(|known| known.name == *node)
                    {
                        known.record = Some(record.clone());
                    }
                }
                (
                    Action::Hold {
                        pool,
                        group,
                        target,
                        payer,
                        until,
                    },
                    Some(id),
                ) => {
                    let (node, placement) = match target.clone() {
                        HoldTarget::Node(node) => (Some(node), Placement::default()),
                        HoldTarget::NewNode(placement) => (None, placement),
                    };
                    seen.snapshot.placeholders.push(Placeholder {
                        id,
                        pool: pool.clone(),
                        group: group.clone(),
                        created: *sent,
                        is_request: node.is_none(),
                        payer: payer.clone(),
                        node,
                        running: false,
                        placement,
                        exits_at: *until,
                        spent: false,
                        answer: Answer::default(),
                    });
                }
                (Action::Warm(order), Some(id)) => seen.snapshot.warmers.push(Warmer {
                    id,
                    node: order.node.clone(),
                    image: order.image.clone(),
                    pull_secrets: order.pull_secrets.clone(),
                    requests: cache.smallest_size(&order.namespace).requests(),
                    created: *sent,
                    exits_at: order.until,
                    warmth: Warmth::Pulling,
                }),
                _ => {}
            }
        }
    }
}
