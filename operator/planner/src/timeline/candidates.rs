//! Machines in order of how well they suit one kind of want.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{fleet::Timeline, machine::MachineId};

/// Each is ranked once, and again when it changes, so that a thousand like wants cost one search.
pub(crate) struct Candidates<R> {
    heap: BinaryHeap<Reverse<(R, MachineId)>>,
    /// How many of the timeline's changes are in the heap. `None` before the first search.
    seen: Option<usize>,
}

impl<R: Ord> Default for Candidates<R> {
    fn default() -> Self {
        let heap = BinaryHeap::new();
        Self { heap, seen: None }
    }
}

impl<R: Ord + Copy> Candidates<R> {
    /// The machine of least rank that `has_room`, which is asked of as few as can be. All calls must
    /// go by the same rules.
    pub fn best(
        &mut self,
        timeline: &Timeline<'_>,
        rank: impl Fn(MachineId) -> Option<R>,
        has_room: impl Fn(MachineId) -> bool,
    ) -> Option<(R, MachineId)> {
        let count = timeline.machines().len();
        let rank = |id| if id < count { rank(id) } else { None };
        let ranked = |id| Some(Reverse((rank(id)?, id)));
        match self.seen.replace(timeline.changes().len()) {
            None => self.heap = (0..count).filter_map(ranked).collect(),
            Some(seen) => {
                let changed = timeline.changes()[seen..].chunk_by(|a, b| a == b);
                self.heap.extend(changed.filter_map(|ids| ranked(ids[0])));
            }
        }
        loop {
            let &Reverse((known, id)) = self.heap.peek()?;
            if id < count && has_room(id) && rank(id) == Some(known) {
                return Some((known, id));
            }
            // Each change puts a machine in again, by its new rank.
            self.heap.pop();
        }
    }
}
