//! The operator's hands: each step of a plan changes the cluster, and none takes a choice.

use schoolbell_planner::{
    Action, HoldTarget, ObjectName, PROFILE_LABEL, Placeholder, Placement, Plan, PodId, Resources,
    Warmer, Warmth,
};

use super::Simulation;
use crate::Outcome;

impl Simulation<'_> {
    pub(super) fn apply(&mut self, plan: Plan, is_flapping: bool) {
        // As in the operator, every write brings another pass.
        let needs_another_pass = !plan.steps.is_empty() && !is_flapping;
        for step in plan.steps {
            self.take(step.action);
        }
        let (scenario, now) = (self.cluster.scenario, self.cluster.now);
        let whole =
            |at: jiff::Timestamp| scenario.seconds(at) + i64::from(at.subsec_nanosecond() > 0);
        self.wake = if needs_another_pass {
            Some(now)
        } else {
            plan.wake.map(whole)
        };
    }

    fn take(&mut self, action: Action) {
        let (cluster, cloud, pods) = (&mut self.cluster, &mut self.cloud, &mut self.pods);
        match action {
            Action::Admit(admission) => pods.admit(cluster, cloud, admission),
            Action::Notify { pod, notice } => pods.notify(cluster, &pod, notice),
            Action::Evict { pod, cause } => {
                let outcome = if cause.is_preemption() {
                    Outcome::Preempted
                } else {
                    Outcome::Reclaimed
                };
                pods.evict(cluster, &pod, outcome);
            }
            Action::Suspend { job, .. } => pods.suspend(cluster, job),
            Action::Resume { job } => {
                cluster
                    .snapshot
                    .suspended_jobs
                    .retain(|other| *other != job);
                self.queues
                    .join(super::pods::task_of_job(&job), cluster.now);
            }
            Action::Hold {
                pool,
                group,
                target,
                until,
            } => {
                let (node, placement) = match target {
                    HoldTarget::Node(node) => (Some(node), Placement::default()),
                    HoldTarget::NewNode(placement) => (None, placement),
                };
                let placeholder = Placeholder {
                    id: own_pod("schoolbell-system", "placeholder", cluster.new_uid()),
                    pool,
                    group,
                    created: cluster.instant(),
                    node,
                    running: false,
                    placement,
                    exits_at: until,
                    spent: false,
                    autoscaler_says: None,
                };
                cluster.snapshot.placeholders.push(placeholder);
                cloud.stir(cluster.now);
            }
            Action::Warm(order) => {
                let warmer = Warmer {
                    id: own_pod(&order.namespace, "warmer", cluster.new_uid()),
                    node: order.node,
                    image: order.image,
                    pull_secrets: order.pull_secrets,
                    requests: Resources {
                        pods: 1,
                        ..Resources::default()
                    },
                    created: cluster.instant(),
                    exits_at: order.until,
                    warmth: Warmth::Pulling,
                };
                cluster.snapshot.warmers.push(warmer);
                cloud.stir(cluster.now);
            }
            Action::Remove { pod } => {
                cluster
                    .snapshot
                    .placeholders
                    .retain(|it| it.id.uid != pod.uid);
                cluster.snapshot.warmers.retain(|it| it.id.uid != pod.uid);
                cloud.stir(cluster.now);
            }
            Action::Record { node, record } => {
                let node = &mut cluster.snapshot.nodes[cloud.index_of(&node)];
                if record.request.as_ref() != node.request() {
                    cloud.stir(cluster.now);
                }
                node.record = Some(record);
            }
            Action::Label { node, profile } => {
                let labels = &mut cluster.snapshot.nodes[cloud.index_of(&node)].labels;
                labels.remove(PROFILE_LABEL);
                labels.extend(profile.map(|profile| (PROFILE_LABEL.to_owned(), profile)));
            }
            Action::DeferUpgrade { node, deferred } => {
                let node = &mut cluster.snapshot.nodes[cloud.index_of(&node)];
                schoolbell_planner::defer_upgrade(&mut node.labels, deferred);
            }
            Action::Ungate { .. } | Action::Forget { .. } => {
                unreachable!("every pod and node of a scenario is in a pool")
            }
        }
    }
}

fn own_pod(namespace: &str, kind: &str, uid: String) -> PodId {
    PodId {
        name: ObjectName::new(namespace, format!("{kind}-{uid}")),
        uid,
    }
}
