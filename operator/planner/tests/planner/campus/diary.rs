//! What each step did, in words.

use jiff::Timestamp;
use schoolbell_planner::{Action, HoldTarget, Snapshot, Step};

fn clock(instant: Timestamp) -> String {
    instant.strftime("%T").to_string()
}

/// `snapshot` is from before the step. Labels and plain records are not worth a line.
pub fn line(step: &Step, snapshot: &Snapshot, now: Timestamp) -> Option<String> {
    let deed = match &step.action {
        Action::Scale {
            deployment,
            replicas,
        } => format!("scale {deployment} to {replicas}"),
        Action::Admit(it) => {
            let until = it.leave_by.map(|at| format!(" until {}", clock(at)));
            let (name, until) = (&it.pod.name.name, until.unwrap_or_default());
            format!("seat {name} on {}{until}", it.node)
        }
        Action::Ungate { pod } => format!("ungate {}", pod.name.name),
        Action::Notify { pod, notice: None } => format!("spare {}", pod.name.name),
        Action::Notify { pod, .. } => format!("warn {}", pod.name.name),
        Action::DrawOnGrant { pod, giver } => {
            format!("charge {} to a grant of {giver}", pod.name.name)
        }
        Action::Evict { pod, .. } => format!("evict {}", pod.name.name),
        Action::Suspend { job, .. } => format!("suspend {}", job.name.name),
        Action::Resume { job } => format!("resume {}", job.name.name),
        Action::Hold { group, target, .. } => match target {
            HoldTarget::Node(node) => format!("hold {node}"),
            HoldTarget::NewNode(_) => format!("ask for a {group} node"),
        },
        Action::Warm(order) => format!("pull {} on {}", order.image, order.node),
        Action::Remove { pod } => {
            if let Some(it) = snapshot.placeholders.iter().find(|it| it.id == *pod) {
                match &it.node {
                    Some(node) => format!("drop a placeholder on {node}"),
                    None => format!("stop asking for a {} node", it.group),
                }
            } else {
                let it = snapshot.warmers.iter().find(|it| it.id == *pod)?;
                format!("drop {} on {}", it.image, it.node)
            }
        }
        Action::Record { node, record } => {
            let before = snapshot.nodes.iter().find(|it| it.name == *node)?.request();
            let request = record.request.as_ref().filter(|it| Some(*it) != before)?;
            format!("cut {node} into {}", request.cut)
        }
        Action::Label { .. } | Action::DeferUpgrade { .. } => return None,
        Action::Forget { node } => format!("forget {node}"),
    };
    Some(format!("{} {deed} {}", clock(now), step.why))
}
