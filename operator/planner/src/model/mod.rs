//! What goes into the planner and what comes out.

mod amount;
mod budget;
mod card_name;
mod cards;
mod commitments;
mod crowd;
mod cut;
mod departure;
mod grant;
mod homework;
mod lead;
mod learnt;
mod memory_limit;
mod names;
mod node;
mod placement;
mod plan;
mod pod;
mod pool;
mod reasons;
mod refusal;
mod resources;
mod service;
mod shape;
mod shortfall;
mod snapshot;
mod unpaid;
mod upgrade;
mod wait;
mod window;
mod work;
mod zone;

pub use amount::{Amount, Millionths, Unit};
pub use budget::{
    Budget, BudgetReport, Grant, Limit, PerUser, Period, Recent, Spent, Standing, Usage, UserSpent,
    WhenSpent,
};
pub use cards::{CutError, Gpus};
pub use commitments::{Charge, Commitments};
pub use cut::Cut;
pub use departure::{Departure, Member};
pub use grant::{Acceptance, CourseGrant, GrantReport};
pub use homework::{Deadline, Homework, Standby, StandbyReport};
pub use learnt::{FoundShape, GroupTimes, Learnt, NodeTimes, Sample, Samples, Setback};
pub use memory_limit::MOST_OVERSUBSCRIPTION;
pub use names::{Name, NameId, ObjectName, PodId};
pub use node::{
    AgentPhase, AgentReport, Booking, Cordon, CutRequest, HeldFor, Node, NodeRecord, Payer,
};
pub use placement::{
    HOSTNAME_LABEL, Labels, Marks, NAME_FIELD, PROFILE_LABEL, Placement, Requirement, Term, Test,
    ZONE_LABEL, to_labels,
};
pub use plan::{
    AbsenceReport, Action, Admission, CourseReport, CourseState, HoldTarget, NextClass, Plan,
    PoolReport, Promise, Step, WarmOrder,
};
pub use pod::{GpuUse, Hitch, Notice, Pod, PodState, Seat};
pub use pool::{Absence, Money, NodeGroup, OverMemory, Pool, Profile, Reclaim, Scaling, Timing};
pub use reasons::{EvictionCause, Trouble, Why};
pub use refusal::{Answer, Refusal, RefusalCause};
pub use resources::Resources;
pub use service::{Deployment, Service};
pub use shape::Shape;
pub use shortfall::{Shortfall, Stockout};
pub use snapshot::{Course, Placeholder, Snapshot, Warmer, Warmth};
pub use unpaid::{Lack, Unpaid};
pub(crate) use upgrade::is_deferred_as;
pub use upgrade::{
    DriverUpgrade, SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL, UPGRADE_STATE_LABEL, defer_upgrade,
};
pub use wait::{KeptOut, Wait};
pub use window::{Crowds, LastEnded, Window};
pub(crate) use work::{GangKey, Rank};
pub use work::{Group, JobId, Terms, Tier, Work};
pub use zone::Zone;
pub(crate) use zone::apportion;
