//! How far the limits of a card's seats add up past its memory, as status and `plan` show it.

use std::fmt;

use schemars::JsonSchema;
use schoolbell_planner::{Amount, Node, Pool, oversubscription};
use serde::{Deserialize, Serialize};

use crate::convert::as_number;

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Oversubscription {
    /// The profile's name.
    pub profile: String,
    /// The node group's name.
    pub node_group: String,
    /// The limit of each seat, in MiB.
    pub seat_memory_mib: u64,
    /// The limits of a card's seats together, divided by its memory. Above 1, they cannot all be used at once.
    pub ratio: f64,
    /// The same for a class that is packed as far as it can be. Unset if none can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packed_ratio: Option<f64>,
}

impl Oversubscription {
    pub fn all(pool: &Pool, nodes: &[Node]) -> Vec<Self> {
        let all = oversubscription(pool, nodes).into_iter().map(|it| {
            // Up to the next hundredth, so that only what fits reads as 1.00.
            let ratio = |seats: u32| {
                let percent =
                    (it.limit_bytes * u64::from(seats) * 100).div_ceil(it.card_bytes.max(1));
                as_number(percent * (Amount::ONE / 100))
            };
            Self {
                seat_memory_mib: it.limit_bytes >> 20,
                ratio: ratio(it.seats_per_gpu),
                packed_ratio: (it.most_seats_per_gpu > it.seats_per_gpu)
                    .then(|| ratio(it.most_seats_per_gpu)),
                profile: it.profile.into(),
                node_group: it.group.into(),
            }
        });
        all.collect()
    }
}

impl fmt::Display for Oversubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Profile {} limits a seat to {} MiB. On {}, a card's limits add up to {:.2} times its memory",
            self.profile, self.seat_memory_mib, self.node_group, self.ratio
        )?;
        match self.packed_ratio {
            Some(ratio) => write!(f, ", or {ratio:.2} when packed."),
            None => f.write_str("."),
        }
    }
}
