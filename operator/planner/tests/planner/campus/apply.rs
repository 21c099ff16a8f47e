//! The operator's part: each step changes the snapshot, and goes into the diary.

use jiff::Timestamp;
use schoolbell_planner::{
    Action, Admission, GpuUse, HoldTarget, NodeRecord, PROFILE_LABEL, Placeholder, Placement,
    PodState, Seat, Step, WarmOrder, Warmer, Warmth, defer_upgrade,
};

use super::{Campus, asking, world::GOODBYE};

fn clock(instant: Timestamp) -> String {
    instant.strftime("%T").to_string()
}

impl Campus {
    pub(super) fn is_refused(&self, action: &Action) -> bool {
        let snapshot = &self.snapshot;
        match action {
            Action::Hold { .. } => snapshot.placeholder_refusal.is_some(),
            Action::Warm(order) => snapshot.warmer_refusals.contains_key(&order.namespace),
            _ => false,
        }
    }

    pub(super) fn apply(&mut self, step: Step) {
        let deed = match step.action {
            Action::Admit(admission) => Some(self.admit(&admission)),
            Action::Ungate { pod } => {
                self.snapshot.pods.retain(|other| other.id != pod);
                Some(format!("ungate {}", pod.name.name))
            }
            Action::Notify { pod, notice } => {
                self.seat(&pod.name.name).notice = notice;
                let verb = if notice.is_some() { "warn" } else { "spare" };
                Some(format!("{verb} {}", pod.name.name))
            }
            Action::Evict { pod, cause } => {
                let name = pod.name.name;
                self.pod(&name).gone_by = Some(self.now + GOODBYE);
                self.evictions.push((name.clone(), cause, self.now));
                Some(format!("evict {name}"))
            }
            Action::Hold {
                pool,
                group,
                target,
                until,
            } => Some(self.hold(pool, group, target, until)),
            Action::Suspend { job, pods, cause } => {
                for pod in pods {
                    self.evictions.push((pod.name.name, cause, self.now));
                }
                for pod in self
                    .snapshot
                    .pods
                    .iter_mut()
                    .filter(|pod| pod.work.job.as_ref() == Some(&job))
                {
                    pod.gone_by.get_or_insert(self.now + GOODBYE);
                }
                self.snapshot.suspended_jobs.push(job.clone());
                Some(format!("suspend {}", job.name.name))
            }
            Action::Resume { job } => {
                self.snapshot.suspended_jobs.retain(|other| *other != job);
                Some(format!("resume {}", job.name.name))
            }
            Action::Warm(order) => Some(self.warm(order)),
            Action::Remove { pod } => {
                let snapshot = &mut self.snapshot;
                let placeholder = snapshot.placeholders.extract_if(.., |p| p.id == pod).next();
                let warmer = snapshot.warmers.extract_if(.., |w| w.id == pod).next();
                let released = placeholder.map(|placeholder| match placeholder.node {
                    Some(node) => format!("drop a placeholder on {node}"),
                    None => format!("stop asking for a {} node", placeholder.group),
                });
                released.or(warmer.map(|w| format!("drop {} on {}", w.image, w.node)))
            }
            Action::Record { node, record } => self.record(&node, record),
            Action::Label { node, profile } => {
                let labels = &mut self.node(&node).labels;
                labels.remove(PROFILE_LABEL);
                labels.extend(profile.map(|profile| (PROFILE_LABEL.into(), profile)));
                None
            }
            Action::DeferUpgrade { node, deferred } => {
                defer_upgrade(&mut self.node(&node).labels, deferred);
                None
            }
            Action::Forget { node } => {
                self.snapshot.former_nodes.retain(|other| *other != node);
                Some(format!("forget {node}"))
            }
        };
        let line = deed.map(|deed| format!("{} {deed} {}", clock(self.now), step.why));
        self.diary.extend(line);
    }

    fn admit(&mut self, admission: &Admission) -> String {
        let (name, node) = (&admission.pod.name.name, &admission.node);
        self.pod(name).state = PodState::Seated(Seat {
            node: node.clone(),
            since: admission.at,
            bound: !self.world.scheduler_stuck,
            started: (!self.world.scheduler_stuck).then_some(admission.at),
            terms: admission.terms.clone(),
            leave_by: admission.leave_by,
            notice: None,
            usage: GpuUse::default(),
        });
        match admission.leave_by {
            Some(leave_by) => format!("seat {name} on {node} until {}", clock(leave_by)),
            None => format!("seat {name} on {node}"),
        }
    }

    fn hold(
        &mut self,
        pool: String,
        group: String,
        target: HoldTarget,
        until: Timestamp,
    ) -> String {
        let (deed, node, placement) = match target {
            HoldTarget::Node(node) => (format!("hold {node}"), Some(node), Placement::default()),
            HoldTarget::NewNode(placement) => {
                self.nodes_asked_for += 1;
                (format!("ask for a {group} node"), None, placement)
            }
        };
        let id = self.id("schoolbell-system", "placeholder");
        self.snapshot.placeholders.push(Placeholder {
            id,
            pool,
            group,
            created: self.now,
            node,
            running: false,
            placement,
            exits_at: until,
            spent: false,
            autoscaler_says: None,
        });
        deed
    }

    fn warm(&mut self, order: WarmOrder) -> String {
        let deed = format!("pull {} on {}", order.image, order.node);
        let id = self.id(&order.namespace, "warmer");
        let mut courses = self.courses.iter();
        let course = courses.find(|course| course.name.namespace == order.namespace);
        self.snapshot.warmers.push(Warmer {
            id,
            node: order.node,
            image: order.image,
            pull_secrets: order.pull_secrets,
            requests: course.map_or(asking(0, 0), |course| course.warmer_resources),
            created: self.now,
            exits_at: order.until,
            warmth: Warmth::Pulling,
        });
        deed
    }

    fn record(&mut self, name: &str, record: NodeRecord) -> Option<String> {
        let node = self.node(name);
        let request = (record.request.clone()).filter(|new| Some(new) != node.request());
        node.record = Some(record);
        let request = request?;
        *self.switches.entry(name.into()).or_default() += 1;
        Some(format!("cut {name} into {}", request.cut))
    }
}
