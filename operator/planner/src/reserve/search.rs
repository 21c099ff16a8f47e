//! Which machine a class takes next.
//!
//! While there is time, the order says nothing of whether a node exists, has been asked for or is
//! warm, except to choose among machines that would seat the same classes. So the planner's own
//! writes cannot change it, and a forecast with no nodes comes to the same answer.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::seating::{Avoided, Choice};
use crate::{
    demand::{Class, ClassBooking},
    inventory::Inventory,
    model::{Resources, Scaling, Work},
    timeline::{
        Candidates, MachineId, Readiness, Supply, TakesBack, Timeline, View, Want, WantKey, overlap,
    },
};

/// The least is the best, by each field in turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Its group is left to other classes, or its room to waiting work. A later class that took such room
    /// would have had a job stopped for nothing.
    left_to_others: (u8, bool),
    /// With little time left, what is nearer comes first.
    distance: Option<(Supply, bool, bool)>,
    /// A later class goes where other classes are, which leaves the most for work that wants a seat now.
    is_apart: bool,
    /// Fuller machines come first, so that classes share nodes. Those that take turns keep apart.
    load: i64,
    /// A class takes nodes that are paid for anyway. A later one leaves them to others.
    is_second_choice: bool,
    is_needed_by_others: bool,
    /// A far class counts on the seats of jobs that can be gone by then, and leaves empty ones to new work.
    has_jobs: Reverse<bool>,
    preference: usize,
    recorded: Reverse<u32>,
    among_equals: (bool, Readiness, bool, bool),
}

/// How long it is until the bell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Time {
    /// The class is not being warmed yet.
    Later,
    Ample,
    /// Too short to find a group out of stock, and then turn to other nodes.
    Short,
    /// Too short for a new node.
    Up,
}

/// All that the order of machines depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Way {
    view: View,
    within: Supply,
    time: Time,
    avoids: Avoided,
    needed_by_others: u64,
    takes_turns: bool,
}

#[derive(Default)]
pub(super) struct Search<'a> {
    /// Only then are seats looked for in a group that has run out.
    pub is_last_resort: bool,
    has_failed: bool,
    candidates: HashMap<(WantKey<'a>, Resources, Way), Candidates<Rank>>,
    vacancies: HashMap<(WantKey<'a>, Resources), Candidates<()>>,
    /// Those that would have room if all that can be stopped were.
    possibilities: HashMap<(WantKey<'a>, Resources), Candidates<()>>,
}

impl<'a> Search<'a> {
    /// Whether any node has room for a class's `want`. All calls must have the same `view`.
    pub fn has_vacancy(&mut self, timeline: &Timeline<'a>, want: &Want<'a>, view: View) -> bool {
        let nodes = (self.vacancies.entry((want.key(), warmers(want)))).or_default();
        let exists = |id| timeline.machine(id).info.node.map(|_| ());
        (nodes.best(timeline, exists, |id| timeline.fits(id, want, view))).is_some()
    }

    /// The best machine for a class's `want`, and how it must be read.
    pub fn find(
        &mut self,
        timeline: &Timeline<'a>,
        (want, may_end_notebooks): (&Want<'a>, bool),
        choice: &Choice<'a>,
        booking: &ClassBooking,
    ) -> Option<(MachineId, View)> {
        let class = want.class?;
        let time = time_left(class, timeline.inventory);
        let views = views(timeline, class, want);
        // In a shortage most searches fail, and the harshest view tells that for all the others.
        let harshest =
            View::taking_back(TakesBack::Late, SignedDuration::ZERO).ending_notebooks(true);
        if self.has_failed {
            let all = (self.possibilities.entry((want.key(), warmers(want)))).or_default();
            all.best(
                timeline,
                |_| Some(()),
                |id| timeline.fits(id, want, harshest),
            )?;
        }
        let is_last_resort = self.is_last_resort;
        let least = choice.overlooks_notebooks && may_end_notebooks && !is_last_resort;
        let views = views.filter(|(view, within)| {
            (least..=may_end_notebooks).contains(&view.ends_notebooks)
                && (*within == Supply::Scarce) == is_last_resort
        });
        let mut found = views.filter_map(|(view, within)| {
            let way = Way {
                view,
                within,
                time,
                avoids: choice.avoids,
                needed_by_others: choice.needed_by_others,
                takes_turns: choice.weight.is_some(),
            };
            let rank = |&(id, recorded): &_| Some((way.rank(timeline, id, want, recorded)?, id));
            let has_room = |id| timeline.fits(id, want, view);
            let own = booking.nodes.iter().filter(|(id, _)| has_room(*id));
            let own = own.filter_map(rank).min();
            // Near its bell, or once work has been told to make way, a class leaves no node of its own.
            let is_late = matches!(view.takes_back, TakesBack::By(_) | TakesBack::Late);
            let stays = own.is_some() && (is_late || matches!(time, Time::Short | Time::Up));
            let any = (!stays).then(|| {
                let key = (want.key(), warmers(want), way);
                let all = self.candidates.entry(key).or_default();
                all.best(timeline, |id| way.rank(timeline, id, want, 0), has_room)
            });
            let (rank, id) = own.into_iter().chain(any.flatten()).min()?;
            Some((rank.left_to_others.0, id, view))
        });
        let first = found.next();
        self.has_failed |= first.is_none();
        let (avoided, id, view) = first?;
        // Work that is past its contract makes way before another class loses its seats.
        let harsher = (avoided > 0 && view.is_gentle()).then(|| {
            found.next().filter(|it| {
                it.0 < avoided && it.2.takes_back == TakesBack::InTime && !it.2.ends_notebooks
            })
        });
        Some(
            harsher
                .flatten()
                .map_or((id, view), |(_, id, view)| (id, view)),
        )
    }
}

/// What the warmers of its class take on a node that has none.
fn warmers(want: &Want<'_>) -> Resources {
    let courses = want.class.iter().map(|class| class.course);
    (courses.flat_map(|it| it.images.iter().map(|_| it.warmer_resources))).sum()
}

pub(super) fn time_left(class: &Class<'_>, inventory: &Inventory<'_>) -> Time {
    let last_moment = class.window.start - inventory.pool.timing.switch();
    match () {
        () if !class.is_active() => Time::Later,
        () if inventory.clock.reached(last_moment) => Time::Up,
        () if !may_wait(class, last_moment, inventory) => Time::Short,
        () => Time::Ample,
    }
}

/// Whether new nodes will have come, or failed to, by `deadline`: those that were asked for as the
/// warm-up began, or any that are asked for now.
fn may_wait(class: &Class<'_>, deadline: Timestamp, inventory: &Inventory<'_>) -> bool {
    let (timeout, clock) = (inventory.pool.timing.provision_timeout, inventory.clock);
    let first_due = class.warm_from.max(class.course.created) + timeout;
    !clock.reached(deadline - timeout) || (first_due < deadline && !clock.reached(first_due))
}

/// From the gentlest to the harshest, each with how unsure a machine may be.
fn views(
    timeline: &Timeline<'_>,
    class: &Class<'_>,
    want: &Want<'_>,
) -> impl Iterator<Item = (View, Supply)> + use<> {
    let Inventory { pool, clock, .. } = timeline.inventory;
    let (switch, none) = (pool.timing.switch(), SignedDuration::ZERO);
    let (has_gangs, has_notebooks) = (
        !timeline.gangs().is_empty(),
        !timeline.notebooks().is_empty(),
    );
    // Running work is left alone while there is time, and stock, for other nodes to come.
    let can_wait = || want.scarce == 0 && may_wait(class, class.window.start, timeline.inventory);
    let gently = if has_gangs && can_wait() {
        Supply::Possible
    } else {
        Supply::Existing
    };
    // No work could have to be warned for a far class yet, so its seats only keep off new contracts.
    let notice = pool.notice_before_class() + pool.reclaim.warning + Work::LONGEST_GRACE;
    let gentlest = if !has_gangs || class.is_active() || clock.reached(class.window.start - notice)
    {
        TakesBack::BestEffort
    } else {
        TakesBack::Small
    };
    let soon = TakesBack::By(clock.now + pool.notice_before_class());
    let of_jobs = |takes_back, gap| View::taking_back(takes_back, gap);
    let of_all = |takes_back, gap| of_jobs(takes_back, gap).ending_notebooks(true);
    let views = [
        (has_gangs, of_jobs(gentlest, switch), gently),
        (true, of_jobs(TakesBack::InTime, switch), Supply::Possible),
        (
            has_notebooks,
            of_all(TakesBack::InTime, switch),
            Supply::Possible,
        ),
        // A node that leaves too little time for its switch is still better than none.
        (true, of_jobs(TakesBack::InTime, none), Supply::Possible),
        (
            has_notebooks,
            of_all(TakesBack::InTime, none),
            Supply::Possible,
        ),
        (
            has_gangs && has_notebooks,
            of_jobs(soon, none),
            Supply::Possible,
        ),
        (has_notebooks, of_all(soon, none), Supply::Possible),
        (has_gangs, of_jobs(TakesBack::Late, none), Supply::Possible),
        (
            has_notebooks,
            of_all(TakesBack::Late, none),
            Supply::Possible,
        ),
        (true, of_jobs(TakesBack::InTime, none), Supply::Scarce),
    ];
    (views.into_iter()).filter_map(|(applies, view, within)| applies.then_some((view, within)))
}

impl Way {
    fn rank<'a>(
        &self,
        timeline: &Timeline<'a>,
        id: MachineId,
        want: &Want<'a>,
        recorded: u32,
    ) -> Option<Rank> {
        let machine = timeline.machine(id);
        let (info, want) = (machine.info, &machine.fitted(want));
        let supply = Some(timeline.supply(id, want)).filter(|it| *it <= self.within)?;
        let (readiness, is_later) = (machine.cut_readiness(want), self.time == Time::Later);
        let load = i64::from(machine.seats_of(|it| {
            overlap(&it.span, &want.span)
                && it.outlook <= self.view.counts
                && timeline.free_by(it).is_none()
        }));
        let is_standing = info.group.scaling == Scaling::Fixed || info.group.min_nodes > 0;
        let is_promised = is_later && !info.held_for.is_empty();
        // It counts as it did while the work that made way was still there.
        if is_promised && self.view.is_gentle() {
            return None;
        }
        let is_closed = readiness != Readiness::Open;
        let uncut_readiness = readiness.max(Readiness::NeedsSwitch);
        Some(Rank {
            left_to_others: (self.avoids.level(info.preference), is_promised),
            distance: match self.time {
                Time::Later | Time::Ample => None,
                Time::Short => Some((supply, false, false)),
                Time::Up => Some((supply, is_closed, readiness > Readiness::NeedsSwitch)),
            },
            is_apart: is_later && machine.reservations.iter().all(|it| it.class.is_none()),
            load: if self.takes_turns { load } else { -load },
            is_second_choice: is_later == (is_standing && info.node.is_some()),
            is_needed_by_others: self.needed_by_others >> info.preference.min(63) & 1 == 1,
            has_jobs: Reverse(
                self.view.takes_back == TakesBack::Small
                    && machine.reservations.iter().any(|it| it.gang().is_some()),
            ),
            preference: info.preference,
            recorded: Reverse(recorded),
            among_equals: match self.time {
                Time::Later => (info.node.is_some(), uncut_readiness, false, false),
                _ => (false, readiness, !machine.is_live(), !info.is_held()),
            },
        })
    }
}
