//! What a class that lacks seats is told.

use std::fmt;

use jiff::Timestamp;
use strum::IntoStaticStr;

use super::{CutError, Departure, Name, ObjectName, RefusalCause, Trouble, Unpaid};

/// Why seats are missing. Each ends a sentence, and goes on to the way out.
#[derive(Debug, Clone, PartialEq, IntoStaticStr)]
pub enum Shortfall {
    /// Each group that could help, with its limit.
    AtMaxNodes(Vec<(Name, u32)>),
    FleetFull {
        nodes: u32,
    },
    /// Each group that could help, and has run out.
    OutOfStock(Vec<Stockout>),
    NodeUnusable {
        node: Name,
        trouble: Trouble,
    },
    CannotCut {
        group: Name,
        error: CutError,
    },
    NoGroupAllowed {
        profile: Name,
        allowed: Vec<Name>,
    },
    NoGroup {
        profile: Name,
    },
    SeatTooLarge,
    ServiceMissing {
        deployment: Name,
    },
    /// With why the service lacks seats, if it does.
    ServiceNotReady {
        deployment: Name,
        cause: Option<Box<Shortfall>>,
    },
    PlaceholdersRefused {
        message: String,
    },
    ImageNotPulled {
        image: Name,
        message: String,
    },
    LimiterNotPulled {
        image: Name,
        message: String,
    },
    WarmersRefused {
        message: String,
    },
    Unpaid(Box<Unpaid>),
    /// Other work is inside its minimum runtime, or its warning.
    ContractsRunning {
        until: Timestamp,
        /// The class had given back its unclaimed seats. Otherwise that work was there first.
        after_no_shows: bool,
        /// The last to go, if that is a notebook.
        notebook: Option<ObjectName>,
    },
    /// `pod` is one of those in the way.
    SeatsStillTaken {
        pod: ObjectName,
        node: Name,
    },
    /// Only a waiting pod is told this. The seat that it will get is kept for a classmate.
    SeatKept,
    Maintenance {
        group: Name,
        from: Timestamp,
        to: Timestamp,
    },
    /// Seats are free, but only beside pods that it may not share a node with.
    KeptApart,
    /// No node that could seat the class is in a zone where its students have volumes, and none can be.
    NoGpusInZone {
        zone: String,
    },
    /// The seats that are missing are those of one zone.
    InZone {
        zone: String,
        cause: Box<Self>,
    },
    /// More students have come with a volume there than were expected.
    ZoneBusierThanExpected {
        zone: String,
    },
    NotReadyYet,
}

impl Shortfall {
    /// The reason of the course's condition and events.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unpaid(unpaid) => unpaid.code(),
            Self::OutOfStock(stockouts) => first_cause(stockouts).code(),
            Self::InZone { cause, .. } => cause.code(),
            _ => self.into(),
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMaxNodes(groups) => {
                let limits: Vec<String> = groups.iter().map(|(group, limit)| format!("{group} may have {}", Nodes(*limit))).collect();
                write!(f, "{}, and no more. Raise maxNodes, or add a node group.", limits.join(" and "))
            }
            Self::ServiceMissing { deployment } => write!(f, "its service has no Deployment \"{deployment}\" that asks for a GPU and has this course's name as its label schoolbell.dev/course. Create it, or add that label."),
            Self::ServiceNotReady { deployment, cause: Some(cause) } => write!(f, "its service \"{deployment}\" lacks seats, as {cause}"),
            Self::ServiceNotReady { deployment, cause: None } => write!(f, "its service \"{deployment}\" is not ready. See `kubectl describe deployment {deployment}`."),
            Self::FleetFull { nodes: 0 } => f.write_str("no node matches the pool's fixed node groups. Add nodes, or correct the nodeSelector."),
            Self::FleetFull { nodes } => write!(f, "the fixed fleet of {} has no more room. Add nodes, or raise the profile's seatsPerGpu.", Nodes(*nodes)),
            Self::OutOfStock(stockouts) => {
                let groups: Vec<String> = stockouts.iter().map(Stockout::to_string).collect();
                let (cause, has_nodes) = (first_cause(stockouts), stockouts.iter().any(|it| it.nodes > 0 || it.may_get_more));
                let other_ways = match cause {
                    RefusalCause::NoGroupMatches => "",
                    _ if has_nodes => ", add a node group, or raise the profile's maxSeatsPerGpu",
                    _ => ", or add a node group",
                };
                write!(f, "{}. {}{other_ways}.", groups.join(", and "), cause.way_out())
            }
            Self::NodeUnusable { node, trouble } => write!(f, "node {node} {trouble}. Repair it, or make room for another node."),
            Self::CannotCut { group, error } => write!(f, "in node group {group}, {error}."),
            Self::NoGroupAllowed { profile, allowed } => write!(f, "its budget allows only the node groups {}, and the pool has none of those that can run profile \"{profile}\". Use another profile, or ask for the budget's nodeGroups to be changed.", allowed.join(", ")),
            Self::NoGroup { profile } => write!(f, "each node group that profile \"{profile}\" may use has another fixedProfile. Add a node group for it."),
            Self::SeatTooLarge => f.write_str("no node has the CPU and memory for one seat, or the GPUs for one replica of a service. Lower spec.seatResources or what the Deployment asks for, or add a larger node group."),
            Self::PlaceholdersRefused { message } => write!(f, "the pods that ask for nodes are refused ({message}). Allow them in the operator's namespace."),
            Self::ImageNotPulled { image, message } => write!(f, "image {image} cannot be pulled ({message}). Correct spec.images or spec.imagePullSecrets."),
            Self::LimiterNotPulled { image, message } => write!(f, "image {image}, which limits each seat's GPU memory, cannot be pulled ({message}). Ask the platform team to correct the chart's memoryLimit.image."),
            Self::WarmersRefused { message } => write!(f, "the pods that pull its images are refused ({message}). Leave room in the namespace for one pod per image and node."),
            Self::Unpaid(unpaid) => unpaid.fmt(f),
            Self::ContractsRunning { until, notebook: Some(pod), .. } => write!(f, "open notebooks, such as {pod}, may keep the other seats until {until:.0}, for their promise, their warning or their grace period. Ask their users to stop them sooner."),
            Self::ContractsRunning { until, after_no_shows: true, .. } => write!(f, "the seats that nobody had come for were given back, and other work may keep them until {until:.0}. Raise noShowAfter, or add nodes."),
            Self::ContractsRunning { until, .. } => write!(f, "work that began before it was booked may keep the other seats until {until:.0}. Apply schedules earlier, or add nodes."),
            Self::SeatsStillTaken { pod, node } => write!(
                f,
                "pods that are still stopping, that a PodDisruptionBudget protects, or that Schoolbell did not seat, are in the way, such as {pod} on node {node}. Stop them, or make room for another node."
            ),
            Self::SeatKept => write!(f, "a student who leaves in class has the seat kept for {} minutes, and one has just left.", Departure::SEAT_KEPT_FOR.as_mins()),
            Self::Maintenance { group, from, to } => write!(f, "nodes of group {group} are unavailable from {from:.0} to {to:.0}. Move that maintenance, or add nodes."),
            Self::KeptApart => f.write_str("host ports or anti-affinity rule out the nodes that have seats. Drop those, or make room for another node."),
            Self::NoGpusInZone { zone } => write!(f, "students have their volumes in zone {zone}, where the pool has no GPUs for them. Add nodes there, or move the volumes."),
            Self::InZone { zone, cause } => write!(f, "students have their volumes in zone {zone}, and {cause}"),
            Self::ZoneBusierThanExpected { zone } => write!(f, "more students have their volumes in zone {zone} than were expected, so seats are being prepared there. Later classes allow for them."),
            Self::NotReadyYet => f.write_str("the other seats are still being prepared. Apply the schedule earlier, or raise the pool's timing.lead."),
        }
    }
}

/// A node group that brings no more nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stockout {
    pub group: Name,
    /// Those that it has.
    pub nodes: u32,
    /// Others are on order. The autoscaler does not say how many of those will come.
    pub may_get_more: bool,
    /// Which nodes, in words, if that holds only for some.
    pub kind: Option<String>,
    pub cause: RefusalCause,
    pub autoscaler_says: Option<String>,
}

fn first_cause(stockouts: &[Stockout]) -> RefusalCause {
    stockouts
        .first()
        .map_or(RefusalCause::Timeout, |it| it.cause)
}

impl fmt::Display for Stockout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = &self.group;
        let extent = match &self.kind {
            Some(kind) => format!(" for nodes {kind}"),
            // Any that came may have been given back.
            None if self.nodes == 0 || self.may_get_more => String::new(),
            None => format!(" at {}", Nodes(self.nodes)),
        };
        match self.cause {
            RefusalCause::Timeout => write!(
                f,
                "{group} is out of stock{extent}, as no more came within provisionTimeout"
            ),
            RefusalCause::Backoff | RefusalCause::OutOfStock => {
                write!(f, "{group} is out of stock{extent}")
            }
            RefusalCause::OverQuota => write!(f, "{group} has reached a cloud quota{extent}"),
            RefusalCause::AutoscalerMaximum => write!(
                f,
                "{group} has reached a maximum of the autoscaler's{extent}"
            ),
            RefusalCause::NoGroupMatches => match &self.kind {
                Some(kind) => write!(
                    f,
                    "{group} gets no node {kind}, as the autoscaler has no group that makes one"
                ),
                None => write!(
                    f,
                    "{group} gets no node, as it matches no group of the autoscaler's"
                ),
            },
        }?;
        match &self.autoscaler_says {
            Some(words) => write!(f, " (the autoscaler says: {words})"),
            None => Ok(()),
        }
    }
}

struct Nodes(u32);

impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.0 == 1 { "node" } else { "nodes" };
        write!(f, "{} {noun}", self.0)
    }
}
