//! Which cards can bear a profile's limit on each seat's memory.

use super::{CutError, Gpus, Profile};

/// The limits of a card's seats may add up to this many times its memory.
pub const MOST_OVERSUBSCRIPTION: u32 = 4;

impl Gpus {
    /// The seats that the node has for this profile.
    pub fn seats_for(&self, profile: &Profile) -> Result<u32, CutError> {
        self.check_limit(profile)?;
        self.seats(&profile.cut)
    }

    /// A card whose size is not known passes.
    pub(crate) fn check_limit(&self, profile: &Profile) -> Result<(), CutError> {
        let Some((limit, card)) = profile.memory_limit.zip(self.memory_bytes) else {
            return Ok(());
        };
        let most = card.saturating_mul(MOST_OVERSUBSCRIPTION.into()) / limit.max(1);
        let model = || self.model.clone();
        if limit > card {
            Err(CutError::LimitTooLarge {
                model: model(),
                card_mib: card >> 20,
            })
        } else if profile.cut.sharers().is_some_and(|it| u64::from(it) > most) {
            Err(CutError::Oversubscribed {
                model: model(),
                most,
            })
        } else {
            Ok(())
        }
    }
}
