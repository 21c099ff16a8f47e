//! How far the limits of a card's seats add up past its memory.

use super::group::shape_of;
use crate::model::{Name, Node, Pool, Profile};

/// Of one profile with a memory limit, on one node group that can run it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Oversubscription {
    pub profile: Name,
    pub group: Name,
    pub limit_bytes: u64,
    pub card_bytes: u64,
    pub seats_per_gpu: u32,
    /// The most that a class can be packed to there.
    pub most_seats_per_gpu: u32,
}

/// Groups whose cards' memory is not known are left out.
pub fn oversubscription(pool: &Pool, nodes: &[Node]) -> Vec<Oversubscription> {
    let on = |profile: &Profile, group| {
        let limit_bytes = profile
            .memory_limit
            .filter(|_| pool.offers(profile, group))?;
        let (gpus, _) = shape_of(pool, group, nodes)?;
        let usable =
            (profile.forms()).filter(|it| pool.offers(it, group) && gpus.seats_for(it).is_ok());
        Some(Oversubscription {
            profile: profile.name.clone(),
            group: group.name.clone(),
            limit_bytes,
            card_bytes: gpus.memory_bytes?,
            seats_per_gpu: profile.cut.sharers()?,
            most_seats_per_gpu: usable.filter_map(|it| it.cut.sharers()).max()?,
        })
    };
    let pairs =
        (pool.profiles.iter()).flat_map(|it| pool.groups.iter().map(move |group| (it, group)));
    pairs
        .filter_map(|(profile, group)| on(profile, group))
        .collect()
}
