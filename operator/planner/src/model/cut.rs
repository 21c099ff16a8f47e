//! The ways to share a GPU.

/// How each GPU of a node is divided into seats.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Cut {
    #[strum(to_string = "whole GPUs")]
    Whole,
    #[strum(to_string = "{0} time-slices a GPU")]
    TimeSlice(u32),
    #[strum(to_string = "{0} MPS clients a GPU")]
    Mps(u32),
    #[strum(to_string = "MIG {0}")]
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
