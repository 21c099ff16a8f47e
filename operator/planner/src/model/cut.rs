//! The ways to share a GPU.

use std::fmt;

/// How each GPU of a node is divided into seats.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cut {
    Whole,
    TimeSlice(u32),
    Mps(u32),
    Mig(String),
}

impl Cut {
    /// Whether the seats of a GPU draw on the same memory.
    pub fn is_shared(&self) -> bool {
        self.sharers().is_some()
    }

    /// The seats a GPU of a shared cut.
    pub fn sharers(&self) -> Option<u32> {
        match self {
            Self::TimeSlice(seats) | Self::Mps(seats) => Some(*seats),
            Self::Whole | Self::Mig(_) => None,
        }
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => f.write_str("whole GPUs"),
            Self::TimeSlice(seats) => write!(f, "{seats} time-slices a GPU"),
            Self::Mps(seats) => write!(f, "{seats} MPS clients a GPU"),
            Self::Mig(profile) => write!(f, "MIG {profile}"),
        }
    }
}
