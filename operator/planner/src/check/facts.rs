//! The snapshot and the plan, indexed once so that each rule is one pass.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::Timestamp;

use crate::model::{
    Action, Admission, AgentPhase, Course, Cut, HoldTarget, Name, Node, NodeGroup, NodeRecord,
    ObjectName, Placeholder, Plan, Pod, PodId, Pool, Snapshot, Warmer, Warmth, Window,
};

pub struct Facts<'a> {
    pub snapshot: &'a Snapshot,
    pub now: Timestamp,
    pub plan: &'a Plan,
    pub pods: HashMap<&'a PodId, &'a Pod>,
    pub courses: HashMap<&'a ObjectName, &'a Course>,
    pub nodes: BTreeMap<&'a Name, NodeFacts<'a>>,
    pub removed: BTreeSet<&'a PodId>,
}

pub struct NodeFacts<'a> {
    pub node: &'a Node,
    pub pool: &'a Pool,
    pub group: &'a NodeGroup,
    pub occupants: Vec<&'a Pod>,
    pub admitted: Vec<(&'a Pod, &'a Admission)>,
    pub warmers: Vec<&'a Warmer>,
    pub placeholders: Vec<&'a Placeholder>,
    /// The record once the plan is applied.
    pub record: Option<&'a NodeRecord>,
    /// Whether it has a placeholder once the plan is applied.
    pub held: bool,
}

impl<'a> Facts<'a> {
    pub fn new(snapshot: &'a Snapshot, now: Timestamp, plan: &'a Plan) -> Self {
        let nodes = snapshot.nodes.iter();
        let mut facts = Self {
            snapshot,
            now,
            plan,
            pods: snapshot.pods.iter().map(|pod| (&pod.id, pod)).collect(),
            courses: snapshot.courses.iter().map(|c| (&c.name, c)).collect(),
            nodes: nodes
                .filter_map(|node| Some((&node.name, NodeFacts::bare(node, snapshot)?)))
                .collect(),
            removed: BTreeSet::new(),
        };
        for action in plan.actions() {
            facts.note(action);
        }
        for pod in &snapshot.pods {
            if let Some(on) = pod.node().and_then(|node| facts.nodes.get_mut(node)) {
                on.occupants.push(pod);
            }
        }
        for warmer in &snapshot.warmers {
            if let Some(on) = facts.nodes.get_mut(&warmer.node) {
                on.warmers.push(warmer);
            }
        }
        for placeholder in snapshot.placeholders.iter().filter(|p| !p.spent) {
            let node = placeholder.node.as_ref();
            if let Some(on) = node.and_then(|node| facts.nodes.get_mut(node)) {
                on.placeholders.push(placeholder);
                on.held |= !facts.removed.contains(&placeholder.id);
            }
        }
        facts
    }

    fn note(&mut self, action: &'a Action) {
        match action {
            Action::Admit(admission) => {
                let on = self.nodes.get_mut(&admission.node);
                if let Some((on, pod)) = on.zip(self.pods.get(&admission.pod)) {
                    on.admitted.push((pod, admission));
                }
            }
            Action::Hold {
                target: HoldTarget::Node(node),
                ..
            } => {
                if let Some(on) = self.nodes.get_mut(node) {
                    on.held = true;
                }
            }
            Action::Record { node, record } => {
                if let Some(on) = self.nodes.get_mut(node) {
                    on.record = Some(record);
                }
            }
            Action::Remove { pod } => {
                self.removed.insert(pod);
            }
            _ => {}
        }
    }

    pub fn pool(&self, name: &str) -> Option<&'a Pool> {
        self.snapshot.pools.iter().find(|pool| pool.name == name)
    }

    pub fn course_of(&self, pod: &Pod) -> Option<&'a Course> {
        self.courses.get(pod.course.as_ref()?).copied()
    }

    /// The pool whose settings a seated pod lives under.
    pub fn pool_under(&self, pod: &Pod) -> Option<&'a Pool> {
        Some(self.nodes.get(pod.node()?)?.pool)
    }
}

impl<'a> NodeFacts<'a> {
    fn bare(node: &'a Node, snapshot: &'a Snapshot) -> Option<Self> {
        let pool = snapshot.pools.iter().find(|pool| pool.name == node.pool)?;
        Some(Self {
            node,
            pool,
            group: pool.groups.iter().find(|group| group.name == node.group)?,
            occupants: Vec::new(),
            admitted: Vec::new(),
            warmers: Vec::new(),
            placeholders: Vec::new(),
            record: node.record.as_ref(),
            held: false,
        })
    }

    /// How the node is cut, if it can take a pod this instant.
    pub fn open_as(&self) -> Option<&'a Cut> {
        let node = self.node;
        let sound = node.ready_since.is_some()
            && !node.leaving
            && node.cordon.is_none()
            && node.untolerated_taint.is_none()
            && node.agent.fault.is_none()
            && node.advertised > 0;
        let cut = self.pool.fixed_cut(self.group).or_else(|| {
            let request = node.request()?;
            let seats = node.advertised;
            let agreed = node.agent.answers == Some(request.number)
                && node.agent.phase == AgentPhase::Open { seats };
            agreed.then_some(&request.cut)
        });
        cut.filter(|_| sound && !self.switches())
    }

    /// Whether the plan makes a new request of the node's agent.
    pub fn switches(&self) -> bool {
        let after = self.record.and_then(|record| record.request.as_ref());
        after.is_some() && after != self.node.request()
    }

    pub fn holds_images_of(&self, course: &Course) -> bool {
        course.images.iter().all(|image| {
            let mut warmers = self.warmers.iter();
            warmers.any(|warmer| warmer.image == *image && warmer.warmth == Warmth::Warm)
        })
    }
}

/// The windows of a course that are to be held.
pub fn windows(course: &Course) -> &[Window] {
    if course.suspended {
        &[]
    } else {
        &course.windows
    }
}

pub fn running_at(course: &Course, at: Timestamp) -> impl Iterator<Item = &Window> {
    let all = windows(course).iter();
    all.filter(move |window| window.start <= at && at < window.end)
}
