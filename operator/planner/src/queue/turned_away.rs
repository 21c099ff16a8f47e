//! Spares waiting work a search that its like has just lost.

use foldhash::HashMap;

use super::entry::Entry;
use crate::{model::Rank, reserve::is_alike};

/// Entries that found no seat since one last did. Until then seats only get fewer and charges
/// higher, so the like of one, for as long or longer, need not search.
#[derive(Default)]
pub(super) struct TurnedAway<'a>(HashMap<(Rank<'a>, u32), Vec<Entry<'a>>>);

impl<'a> TurnedAway<'a> {
    /// For each rank, so that a line of unlike pods is not compared pair by pair.
    const KEPT: usize = 4;

    pub fn includes(&self, entry: &Entry<'a>) -> bool {
        let asks_no_more = |other: &Entry<'a>| {
            other.members.len() == entry.members.len()
                && (other.members.iter().zip(&entry.members)).all(|((_, theirs), (_, ours))| {
                    (theirs.budget, theirs.span.start) == (ours.budget, ours.span.start)
                        && theirs.span.end <= ours.span.end
                        && is_alike(theirs, ours)
                })
        };
        (self.0.get(&(entry.first().work.rank(), entry.seats())))
            .is_some_and(|others| others.iter().any(asks_no_more))
    }

    pub fn add(&mut self, entry: &Entry<'a>) {
        let others = self
            .0
            .entry((entry.first().work.rank(), entry.seats()))
            .or_default();
        others.truncate(Self::KEPT - 1);
        others.insert(0, entry.clone());
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
