//! What a waiting pod is told.

use jiff::{SignedDuration, Timestamp};
use strum::IntoStaticStr;

use super::{Name, ObjectName, Shortfall, Unpaid};

/// Why a pod still has no seat.
#[derive(Debug, Clone, PartialEq, IntoStaticStr, thiserror::Error)]
pub enum Wait {
    #[error(
        "A {group} node is starting for this pod. It should be up by {ready_by:.0} at the latest."
    )]
    NodeStarting { group: Name, ready_by: Timestamp },
    #[error("Node {node} is getting its GPUs ready for this pod.")]
    NodePreparing { node: Name },
    #[error("Node {node} is pulling the class's images for this pod.")]
    ImagePulling { node: Name },
    #[error("This pod's seat is free as soon as the pod before it has stopped.")]
    SeatBeingVacated,
    /// It came early, and its seat is still another class's.
    #[error("This pod's seat is another class's until its own starts at {at:.0}.")]
    ClassNotStarted { at: Timestamp },
    /// The free seats are booked by a class that it would run into.
    #[error(
        "The free seats are booked for {course} from {at:.0} to {until:.0}. {}", kept_out.words(section.as_deref())
    )]
    ClassDue {
        course: ObjectName,
        at: Timestamp,
        until: Timestamp,
        section: Option<Name>,
        kept_out: KeptOut,
    },
    #[error(
        "The free seats are kept for the students of {course}, whose homework is due at {due:.0}. This pod gets one if its minimum runtime ends by {from:.0}, or is 0, or else afterwards."
    )]
    DeadlineDue {
        course: ObjectName,
        from: Timestamp,
        due: Timestamp,
    },
    /// `position` counts from 1.
    #[error("No seat is free, and this pod is number {position} in line: {cause}{}", may_start(*expected))]
    NoSeat {
        position: u32,
        cause: Shortfall,
        /// If running work stops at the end of its contracts, and nothing comes that ranks higher.
        expected: Option<Timestamp>,
    },
    /// Seats are held for it, and the work on them is to be gone by then.
    #[error("Seats are held for this pod. The work on them should be gone by {by:.0}.")]
    MakingRoom { by: Timestamp },
    #[error(
        "This pod runs only on spare seats, as its minimum runtime is 0 or its budget is spent, and none is spare now."
    )]
    NoSpareSeat,
    #[error("{0}")]
    Unpaid(Unpaid),
    #[error(
        "Group \"{group}\" has {present} of its {size} pods. They get in line together once the rest exist."
    )]
    GroupIncomplete {
        group: Name,
        present: u32,
        size: u32,
    },
    #[error(
        "Group \"{group}\" needs {seats} seats at once, and the pool can have at most {most} for it. Ask for fewer, or have nodes added."
    )]
    GroupTooLarge { group: Name, seats: u32, most: u32 },
    /// Its Job or group is being preempted, or must be free to be.
    #[error(
        "The other pods of this Job or group are to be stopped before its minimum runtime would be over. It gets in line after that."
    )]
    OthersStopping,
    #[error(
        "The pool allows a minimum runtime of at most {longest:#}. Make the pod again with a shorter schoolbell.dev/min-runtime."
    )]
    ContractTooLong { longest: SignedDuration },
    #[error(
        "The pool gives a pod at most {longest:#} to stop. Make the pod again with a shorter terminationGracePeriodSeconds."
    )]
    GraceTooLong { longest: SignedDuration },
    #[error(
        "No node of profile \"{profile}\" could hold this pod even when empty. Check its GPU, CPU and memory requests, its node selector and affinity, and the zone of its volumes."
    )]
    NoNodeFits { profile: Name },
    #[error(
        "This pod asks for {asked} GPUs, but a seat of profile \"{profile}\" is part of one. Ask for 1, or use an Exclusive profile."
    )]
    SharedSeatsOnly { profile: Name, asked: u32 },
    #[error(
        "There is no GpuPool \"{pool}\". Create it, or correct the namespace's schoolbell.dev/pool label."
    )]
    UnknownPool { pool: Name },
    #[error("GpuPool {pool} is not ready. {problem}")]
    PoolNotReady { pool: Name, problem: String },
    #[error(
        "There is no CourseSchedule {course}. Create it, or make the pod again with the right schoolbell.dev/course label."
    )]
    UnknownCourse { course: ObjectName },
    #[error("The pool has no profile \"{profile}\". Make the pod again with its schoolbell.dev/profile label set to one of: {}.", offered.join(", "))]
    UnknownProfile { profile: Name, offered: Vec<Name> },
    #[error("CourseSchedule {course} is not ready. {problem}")]
    CourseNotReady { course: ObjectName, problem: String },
    #[error("{problem}")]
    BudgetUnusable { problem: String },
    #[error("This pod gets in line once its other scheduling gate, {gate}, is lifted.")]
    OtherGate { gate: String },
    #[error(
        "PersistentVolumeClaim \"{claim}\" is missing or not bound yet. This pod gets in line once it is bound."
    )]
    VolumeNotReady { claim: String },
    /// Pods that were made as it is have been seated in vain.
    #[error(
        "An earlier pod like this one had a seat, and could not start there ({cause}). Correct that and make the workload anew, or it is tried again at {until:.0}."
    )]
    CouldNotStart { cause: String, until: Timestamp },
    /// The API server will not take the patch that seats it.
    #[error(
        "Schoolbell cannot record a seat on this pod, which gets in line once that is mended: {cause}"
    )]
    PatchRefused { cause: String },
}

/// Why a pod is not given one of a class's free seats.
#[derive(Debug, Clone, PartialEq)]
pub enum KeptOut {
    /// It is of that course, and has this section.
    OtherSection(Option<Name>),
    /// It is of that class, whose warm-up has not begun.
    Early,
    /// It is a notebook, which must be promised this long.
    TooShort(SignedDuration),
    /// It came for another class, and has this place in line.
    InLine(u32),
    Other,
}

impl KeptOut {
    fn words(&self, section: Option<&str>) -> String {
        match self {
            Self::OtherSection(own) => {
                let own = own
                    .as_ref()
                    .map_or("no section".to_owned(), |it| format!("section {it:?}"));
                format!(
                    "That class is for section {:?}, and this pod has {own}. If the class is yours, start it again in that section.",
                    section.unwrap_or_default()
                )
            }
            Self::Early => {
                "This pod is one of that class's, and gets a seat as soon as those are ready."
                    .into()
            }
            Self::TooShort(stretch) => {
                format!("This pod gets one that no class needs within {stretch:#}.")
            }
            Self::InLine(position) => {
                format!("This pod gets one that no class needs. It is number {position} in line.")
            }
            Self::Other => "This pod gets one that no class needs.".into(),
        }
    }
}

impl Wait {
    /// The reason of the pod's condition and events.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unpaid(unpaid) => unpaid.code(),
            _ => self.into(),
        }
    }

    /// Its place in the pool's line, from 1.
    pub fn position(&self) -> Option<u32> {
        match self {
            Self::NoSeat { position, .. }
            | Self::ClassDue {
                kept_out: KeptOut::InLine(position),
                ..
            } => Some(*position),
            _ => None,
        }
    }

    /// Whether a seat is set aside for the pod, so that it has only to wait.
    pub fn seat_is_coming(&self) -> bool {
        matches!(
            self,
            Self::NodeStarting { .. }
                | Self::NodePreparing { .. }
                | Self::ImagePulling { .. }
                | Self::SeatBeingVacated
                | Self::MakingRoom { .. }
                | Self::ClassNotStarted { .. }
        )
    }
}

fn may_start(expected: Option<Timestamp>) -> String {
    expected.map_or_else(String::new, |at| format!(" It may start at about {at:.0}."))
}
