//! The steps that can change where all else goes. A further pass takes them as done.

mod records;

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use self::records::Records;
use crate::{
    learning,
    model::{
        Action, EvictionCause, HoldTarget, Name, Notice, Placeholder, PodId, PodState, Snapshot,
        Step, Why,
    },
};

pub(crate) struct Decided<'a> {
    /// As it is after `steps` and `records`.
    pub snapshot: Cow<'a, Snapshot>,
    steps: Vec<Step>,
    records: Records,
    /// What each pod that they warn had been told before.
    notices: HashMap<PodId, Option<Notice>>,
    /// The requests for nodes that they withdraw.
    withdrawn: Vec<Placeholder>,
}

impl<'a> Decided<'a> {
    pub fn nothing(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot: Cow::Borrowed(snapshot),
            steps: Vec::new(),
            records: Records::default(),
            notices: HashMap::default(),
            withdrawn: Vec::new(),
        }
    }

    /// Takes such steps out of a pass's. Returns whether there were any, and so the rest is out of date.
    pub fn take(&mut self, steps: &mut Vec<Step>, now: Timestamp) -> bool {
        if (steps.iter()).all(|it| matches!(&it.action, Action::Admit(it) if !it.terms.spare)) {
            return false;
        }
        // What a class still needs is known only once its students sit, so others wait for that.
        let seats_a_student =
            |it: &mut Step| matches!(&it.action, Action::Admit(it) if it.terms.class.is_some());
        let mut new: Vec<Step> = steps.extract_if(.., seats_a_student).collect();
        let mut requests = HashSet::default();
        if new.is_empty() {
            requests = self.withdrawn_requests(steps);
            new = self.steering(steps, &requests, now);
        }
        // A switch is not taken back, so it is decided once all else stands.
        let has_recorded = self.records.take(steps, false, &mut self.snapshot);
        if new.is_empty() {
            return has_recorded || self.records.take(steps, true, &mut self.snapshot);
        }
        let snapshot = self.snapshot.to_mut();
        if !requests.is_empty() {
            let all = snapshot.placeholders.iter();
            (self.withdrawn).extend(
                all.filter(|it| requests.contains(&it.id) && !it.spent)
                    .cloned(),
            );
            learning::withdraw(snapshot, &requests, now);
        }
        let by_pod: HashMap<_, _> = new
            .iter()
            .filter_map(|it| Some((pod_of(it)?, &it.action)))
            .collect();
        for pod in &mut snapshot.pods {
            match (by_pod.get(&pod.id), &mut pod.state) {
                (Some(Action::Admit(it)), state) => *state = PodState::Seated(it.seat()),
                (Some(Action::Notify { notice, .. }), PodState::Seated(seat)) => {
                    self.notices.entry(pod.id.clone()).or_insert(seat.notice);
                    seat.notice = *notice;
                }
                _ => {}
            }
        }
        self.steps.extend(new);
        true
    }

    /// Takes out the seats, the withdrawals of `requests`, and the warnings that are or were for a class.
    fn steering(
        &self,
        steps: &mut Vec<Step>,
        requests: &HashSet<PodId>,
        now: Timestamp,
    ) -> Vec<Step> {
        let is_for_a_class = |it: Notice| it.cause == EvictionCause::SeatDue && now < it.evict_at;
        let warned = (self.snapshot.pods.iter()).filter(|it| {
            it.seat()
                .is_some_and(|it| it.notice.is_some_and(is_for_a_class))
        });
        let warned: HashSet<_> = warned.map(|it| &it.id).chain(self.notices.keys()).collect();
        let steers = |it: &mut Step| match &it.action {
            Action::Admit(_) => true,
            Action::Remove { pod } => requests.contains(pod),
            Action::Notify { pod, notice } => {
                notice.is_none_or(is_for_a_class) || warned.contains(pod)
            }
            _ => false,
        };
        steps.extract_if(.., steers).collect()
    }

    fn withdrawn_requests(&self, steps: &[Step]) -> HashSet<PodId> {
        let removed = steps.iter().filter_map(|it| match &it.action {
            Action::Remove { pod } if it.why == Why::Unneeded => Some(pod),
            _ => None,
        });
        let removed: HashSet<_> = removed.collect();
        let all = self.snapshot.placeholders.iter();
        let requests = all.filter(|it| it.node.is_none() && removed.contains(&it.id));
        requests.map(|it| it.id.clone()).collect()
    }

    /// The nodes of the spare work that these steps seat, and that the `rest` would warn.
    pub fn spare_seats_taken_back(&self, rest: &[Step]) -> Vec<Name> {
        let is_warned = |id: &PodId| {
            rest.iter().any(|it| match &it.action {
                // Another node would be no help against its budget.
                Action::Notify {
                    pod,
                    notice: Some(it),
                } => pod == id && it.cause != EvictionCause::BudgetSpent,
                _ => false,
            })
        };
        let nodes = self.steps.iter().filter_map(|it| match &it.action {
            Action::Admit(it) if it.terms.spare && is_warned(&it.pod) => Some(it.node.clone()),
            _ => None,
        });
        nodes.collect()
    }

    /// These steps, and then the `rest`.
    pub fn before(mut self, mut rest: Vec<Step>) -> Vec<Step> {
        self.records.take(&rest, true, &mut self.snapshot);
        rest.retain(|it| {
            !matches!(it.action, Action::Record { .. }) && !self.keeps_a_request_for(&it.action)
        });
        self.steps.extend(rest);
        self.drop_needless_notices();
        self.records.append_to(&mut self.steps);
        self.steps
    }

    /// A request that turns out to be wanted after all stays, and keeps its place with the autoscaler.
    fn keeps_a_request_for(&mut self, action: &Action) -> bool {
        let Action::Hold {
            pool,
            group,
            target: HoldTarget::NewNode(kind),
            ..
        } = action
        else {
            return false;
        };
        let is_alike =
            |it: &mut Placeholder| (&it.pool, &it.group, &it.placement) == (pool, group, kind);
        let Some(kept) = self.withdrawn.extract_if(.., is_alike).next() else {
            return false;
        };
        (self.steps).retain(|it| !matches!(&it.action, Action::Remove { pod } if *pod == kept.id));
        true
    }

    /// Each pod gets only the last word, if that is news. One that this plan seats is warned by the next.
    fn drop_needless_notices(&mut self) {
        if !(self.steps.iter()).any(|it| matches!(it.action, Action::Notify { .. })) {
            return;
        }
        let admitted = self.steps.iter().filter_map(|it| match &it.action {
            Action::Admit(it) => Some(it.pod.clone()),
            _ => None,
        });
        let mut done: HashSet<_> = admitted.collect();
        self.steps.reverse();
        self.steps.retain(|it| match &it.action {
            Action::Notify { pod, notice } => {
                done.insert(pod.clone()) && self.notices.get(pod) != Some(notice)
            }
            _ => true,
        });
        self.steps.reverse();
    }
}

fn pod_of(step: &Step) -> Option<&PodId> {
    match &step.action {
        Action::Admit(it) => Some(&it.pod),
        Action::Notify { pod, .. } => Some(pod),
        _ => None,
    }
}
