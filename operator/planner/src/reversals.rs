//! Tells when a step takes back an earlier one. A planner that settles does so only when the world has changed.

use std::{collections::BTreeMap, fmt, hash::BuildHasher};

use foldhash::fast::FixedState;
use jiff::Timestamp;

use crate::{Action, HoldTarget, PROFILE_LABEL, Snapshot, Step, Why};

/// What a step changes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub kind: &'static str,
    name: String,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} of {}", self.kind, self.name)
    }
}

/// A step's effect, with each state as a fingerprint.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub subject: Subject,
    from: u64,
    to: u64,
}

#[derive(Default)]
pub struct Reversals {
    /// The states that each subject has left, with when.
    left: BTreeMap<Subject, Vec<(u64, Timestamp)>>,
}

impl Reversals {
    /// How often the subject has left the state that `change` would bring back.
    pub fn count(&self, change: &Change) -> usize {
        let left = self.left.get(&change.subject).into_iter().flatten();
        left.filter(|(state, _)| *state == change.to).count()
    }

    /// When the subject last changed.
    pub fn latest(&self, subject: &Subject) -> Option<Timestamp> {
        Some(self.left.get(subject)?.last()?.1)
    }

    /// The steps of one plan that change a subject in the same way count once.
    pub fn note(&mut self, change: Change, now: Timestamp) {
        let left = self.left.entry(change.subject).or_default();
        if left.last().is_none_or(|(state, _)| *state != change.from) {
            left.push((change.from, now));
        }
    }

    pub fn forget_before(&mut self, time: Timestamp) {
        self.left.retain(|_, left| {
            left.retain(|(_, at)| *at >= time);
            !left.is_empty()
        });
    }
}

impl Change {
    /// `None` for a step that no later one can take back, or that only renews a pod.
    pub fn of(step: &Step, snapshot: &Snapshot) -> Option<Self> {
        let node = |name: &str| snapshot.nodes.iter().find(|it| it.name == name);
        let made = |kind, name: String, is_made: bool| Self::new(kind, name, &!is_made, &is_made);
        let request = |pool: &str, group: &str, placement| format!("{pool}/{group} {placement:?}");
        match &step.action {
            Action::Hold {
                pool,
                group,
                target,
                ..
            } => match target {
                HoldTarget::Node(node) => made("placeholder", node.to_string(), true),
                HoldTarget::NewNode(place) => made("request", request(pool, group, place), true),
            },
            Action::Warm(it) => {
                let name = format!("{} for {} on {}", it.image, it.namespace, it.node);
                made("warmer", name, true)
            }
            Action::Remove { pod } if step.why == Why::Unneeded => {
                if let Some(it) = snapshot.warmers.iter().find(|it| it.id == *pod) {
                    let name = format!("{} for {} on {}", it.image, pod.name.namespace, it.node);
                    return made("warmer", name, false);
                }
                let it = (snapshot.placeholders.iter()).find(|it| it.id == *pod && !it.spent)?;
                if let Some(node) = &it.node {
                    return made("placeholder", node.to_string(), false);
                }
                let name = request(&it.pool, &it.group, &it.placement);
                made("request", name, false)
            }
            Action::Scale {
                deployment,
                replicas,
            } => {
                let before = snapshot.deployment(deployment)?.replicas;
                Self::new("replicas", deployment.to_string(), &before, replicas)
            }
            Action::Notify { pod, notice } => {
                made("warning", pod.name.to_string(), notice.is_some())
            }
            Action::Record { node: name, record } => {
                let gist = |it: &'_ crate::NodeRecord| {
                    let held: Vec<_> = it.held_for.iter().map(|it| &it.uid).collect();
                    let cut = it.request.as_ref().map(|it| &it.cut);
                    format!("{:?}", (cut, &it.bookings, held))
                };
                let before = node(name)?.record.as_ref().map(gist);
                Self::new("record", name.to_string(), &before, &Some(gist(record)))
            }
            Action::Label {
                node: name,
                profile,
            } => {
                let before = node(name)?.label(PROFILE_LABEL);
                Self::new("label", name.to_string(), &before, &profile.as_deref())
            }
            _ => None,
        }
    }

    fn new<T: std::hash::Hash>(kind: &'static str, name: String, from: &T, to: &T) -> Option<Self> {
        let [from, to] = [from, to].map(|state| FixedState::default().hash_one(state));
        let subject = Subject { kind, name };
        (from != to).then_some(Self { subject, from, to })
    }
}
