//! Slows down a step that keeps being taken back. That is a fault in the planner, which must not
//! also become a storm of writes, or a node that is cut again and again.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::reversals::{Change, Reversals, Subject};

/// Students who come and go can change a plan back a few times, and not this often.
const TOO_OFTEN: usize = 8;
const WITHIN: SignedDuration = SignedDuration::from_mins(10);
/// Short enough that a change which is really needed is made within the minute.
const PAUSE: SignedDuration = SignedDuration::from_secs(30);
/// Changes this far apart are the world's doing.
const QUICK: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default)]
pub(super) struct Flapping {
    reversals: Reversals,
    /// When each was last held back.
    held: BTreeMap<Subject, Timestamp>,
}

impl Flapping {
    pub fn begin_pass(&mut self, now: Timestamp) {
        self.reversals.forget_before(now - WITHIN);
        self.held.retain(|_, at| now < *at + PAUSE * 2);
    }

    pub fn allows(&mut self, change: &Change, now: Timestamp) -> bool {
        let subject = &change.subject;
        let pause = if self.held.contains_key(subject) {
            PAUSE
        } else {
            QUICK
        };
        let is_early = (self.reversals.latest(subject)).is_some_and(|at| now < at + pause);
        let is_held = is_early && self.reversals.count(change) >= TOO_OFTEN;
        if is_held && self.held.insert(subject.clone(), now).is_none() {
            tracing::warn!(%subject, "a step keeps being taken back, and is slowed down");
        }
        !is_held
    }

    pub fn note(&mut self, change: Change, now: Timestamp) {
        self.reversals.note(change, now);
    }

    pub fn count(&self) -> usize {
        self.held.len()
    }
}

#[cfg(test)]
mod tests {
    use schoolbell_planner::{
        Action, EvictionCause, Notice, ObjectName, PodId, Snapshot, Step, Why,
    };

    use super::*;

    /// A plan that would give a warning and take it back by turns. Returns the steps that were taken.
    fn flip(flapping: &mut Flapping, passes: impl Iterator<Item = i64>) -> usize {
        let pod = PodId {
            name: ObjectName::new("vision", "ada"),
            uid: "1".into(),
        };
        let mut taken = 0;
        for millisecond in passes {
            let now = Timestamp::from_millisecond(millisecond).unwrap();
            let notice = (taken % 2 == 0).then_some(Notice {
                cause: EvictionCause::Idle,
                evict_at: now,
            });
            let step = Step {
                action: Action::Notify {
                    pod: pod.clone(),
                    notice,
                },
                why: Why::Reclaim,
            };
            let change = Change::of(&step, &Snapshot::default()).unwrap();
            flapping.begin_pass(now);
            if flapping.allows(&change, now) {
                flapping.note(change, now);
                taken += 1;
            }
        }
        taken
    }

    #[test]
    fn a_step_that_flips_at_every_pass_is_slowed_to_two_a_minute_until_it_stops() {
        let mut flapping = Flapping::default();
        let for_an_hour = (0..3_600_000).step_by(100);
        let taken = flip(&mut flapping, for_an_hour);
        assert!((120..150).contains(&taken), "{taken}");
        assert_eq!(flapping.count(), 1);

        flapping.begin_pass(Timestamp::from_second(3_660).unwrap());
        assert_eq!(flapping.count(), 0);
    }

    #[test]
    fn changes_that_follow_the_world_are_never_held_back() {
        let mut flapping = Flapping::default();
        assert_eq!(flip(&mut flapping, (0..600_000).step_by(5_000)), 120);
        assert_eq!(flapping.count(), 0);
    }
}
