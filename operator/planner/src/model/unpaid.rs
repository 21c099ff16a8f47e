//! Why a budget does not pay for a pod or a class.

use std::fmt;

use jiff::civil::Date;

use super::{Amount, Millionths, Name, Unit};

const SHORTER: &str = "A Job with a shorter schoolbell.dev/min-runtime takes less.";

#[derive(Debug, Clone, PartialEq)]
pub struct Unpaid {
    pub budget: Name,
    /// Set where the limit is the one for each user.
    pub user: Option<Name>,
    pub lack: Lack,
    pub renews: Option<Date>,
}

/// Figures are millionths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    Spent {
        unit: Unit,
        used: u64,
        limit: u64,
    },
    /// What is not used yet is owed to classes and running work, all but `free`.
    Promised {
        unit: Unit,
        used: u64,
        limit: u64,
        free: u64,
        needed: u64,
    },
    /// What is free does not pay for the rented nodes that the work would start, or keep up.
    Rent {
        unit: Unit,
        free: u64,
        needed: u64,
    },
    /// What its classes are owed is still being worked out.
    Unpriced,
    /// Only the user's grants could pay, and too little of them is left.
    Grant {
        left: u64,
        needed: u64,
    },
    BetweenPeriods,
    Gpus {
        limit: u64,
        asked: u64,
    },
    Seats {
        limit: u32,
        asked: u32,
    },
}

impl Unpaid {
    pub fn code(&self) -> &'static str {
        match self.lack {
            Lack::Spent { .. } | Lack::Grant { .. } | Lack::BetweenPeriods => "BudgetSpent",
            Lack::Promised { .. } | Lack::Rent { .. } | Lack::Unpriced => "BudgetCommitted",
            Lack::Gpus { .. } => "AtMaxGpus",
            Lack::Seats { .. } => "AtUserSeats",
        }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GpuHours => "GPU-hours",
            Self::Money => "in cost",
        })
    }
}

impl fmt::Display for Unpaid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget = &self.budget;
        match self.user.as_deref() {
            None => write!(f, "Budget \"{budget}\" ")?,
            Some("") => write!(f, "In Budget \"{budget}\", work with no user ")?,
            Some(user) => write!(f, "In Budget \"{budget}\", user {user:?} ")?,
        }
        match self.lack {
            Lack::Gpus { limit, asked } => {
                let is_too_big = asked > limit;
                let gpus = if limit == Amount::ONE { "GPU" } else { "GPUs" };
                let [limit, asked] = [limit, asked].map(Millionths);
                write!(f, "may hold {limit} {gpus} at a time, ")?;
                return if is_too_big {
                    write!(
                        f,
                        "and this needs {asked}. Ask for fewer, or for a higher maxGpus."
                    )
                } else {
                    f.write_str("and they are in use or booked. Wait for some to be free, or ask for a higher maxGpus.")
                };
            }
            Lack::Seats { limit, asked } => {
                let seats = if limit == 1 { "seat" } else { "seats" };
                write!(f, "may hold {limit} {seats} at a time")?;
                return if asked > limit {
                    write!(
                        f,
                        ", and this needs {asked}. Ask for fewer, or for a higher perUser.seats."
                    )
                } else {
                    f.write_str(". Stop another pod first.")
                };
            }
            Lack::Spent { unit, used, limit } => {
                let [used, limit] = [used, limit].map(Millionths);
                write!(f, "has used {used} of {limit} {unit}.")?;
            }
            Lack::Promised {
                unit,
                used,
                limit,
                free,
                needed,
            } => {
                let [used, limit, needed] = [used, limit, needed].map(Millionths);
                write!(f, "has used {used} of {limit} {unit}. ")?;
                if free == 0 {
                    f.write_str("Classes and running work need the rest.")?;
                } else {
                    let free = Millionths(free);
                    write!(
                        f,
                        "Classes and running work leave {free}, and this pod may take {needed}. {SHORTER}"
                    )?;
                }
            }
            Lack::Rent { unit, free, needed } => {
                let [free, needed] = [free, needed].map(Millionths);
                return write!(
                    f,
                    "has {free} {unit} to spare, and this pod needs a rented node, which comes to {needed} from its order until it is removed. Ask for a higher limit."
                );
            }
            Lack::Unpriced => {
                return f.write_str(
                    "is setting aside what its classes will cost, which takes a moment.",
                );
            }
            Lack::Grant { left, needed } => {
                let [left, needed] = [left, needed].map(Millionths);
                write!(
                    f,
                    "has {left} GPU-hours of grants left, and this pod may take {needed}. {SHORTER}"
                )?;
            }
            Lack::BetweenPeriods => {
                f.write_str("is closed, as it has no period on the day of this work.")?;
                if let Some(day) = self.renews {
                    write!(f, " It opens on {day}.")?;
                }
                return f.write_str(" Ask for a period that includes that day.");
            }
        }
        match self.renews {
            Some(day) => write!(
                f,
                " It renews on {day}. Until then, ask for a grant or a higher limit."
            ),
            None => f.write_str(" It does not renew. Ask for a grant or a higher limit."),
        }
    }
}
