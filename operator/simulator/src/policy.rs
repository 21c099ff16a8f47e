//! The ways of running a pool that can be compared.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// The production planner, with its checker.
    Schoolbell,
    /// A fleet for the peak at full enrolment, paid for throughout.
    AlwaysOn,
    /// An autoscaler alone.
    Reactive,
    /// An autoscaler, and each class's nodes and images from 30 minutes before it.
    Cron,
}

impl Policy {
    pub const ALL: [Self; 4] = [Self::Schoolbell, Self::AlwaysOn, Self::Reactive, Self::Cron];

    pub fn name(self) -> &'static str {
        match self {
            Self::Schoolbell => "schoolbell",
            Self::AlwaysOn => "always-on",
            Self::Reactive => "reactive",
            Self::Cron => "cron",
        }
    }
}
