//! Which machine suits a want best.

use std::{cmp::Reverse, collections::BinaryHeap};

use jiff::SignedDuration;

use super::{
    Fleet, MachineId,
    machine::{Holder, Machine, Origin, Reservation, Standing, TakesBack, View, Want, overlap},
    overhead,
};
use crate::{
    Course, Profile, Shortfall, Warmth,
    demand::{Class, Demand},
};

/// How far a machine is from seating a want. Nearer is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Readiness {
    /// A pod can be admitted.
    Ready,
    /// Open, but lacking the class's images or a placeholder.
    Cold,
    Switching,
    NeedsSwitch,
    /// It can be switched only when those before have left.
    NeedsEmptying,
    Requested,
    Possible,
    Overdue,
    OutOfStock,
}

/// A machine with room. The least is the best, by each field in turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::struct_excessive_bools, reason = "a sort key")]
pub(crate) struct Candidate {
    /// Another class can sit nowhere else.
    is_left_to_others: bool,
    /// A later class is placed beside other classes or on nodes to come,
    /// which leaves the most for work that wants a seat now.
    in_the_way: (bool, bool),
    pub readiness: Readiness,
    cheaper_groups: usize,
    /// Seats stay as recorded unless that brings them nearer, or no two passes would agree.
    is_a_move: bool,
    /// Fuller machines come first, so that classes share nodes and the rest can go.
    fullness: Reverse<(u32, bool, u32, bool)>,
    preference: usize,
    /// A node that was asked for with extra requirements is left to those who have them.
    is_special: bool,
    asked_for: bool,
    pub machine: MachineId,
    pub room: u32,
}

/// Machines ranked once for one want, so that a class of thousands does not rank them for each seat.
pub(crate) struct Candidates {
    heap: BinaryHeap<Reverse<Candidate>>,
    seen: usize,
    taken: Option<MachineId>,
    view: View,
}

impl Candidates {
    /// The best machine now, given that only `want` has been reserved since the last call.
    pub fn best<'a>(
        &mut self,
        fleet: &Fleet<'a>,
        want: &Want<'a>,
        demand: &Demand<'a>,
    ) -> Option<Candidate> {
        self.best_after(Vec::new(), fleet, want, demand)
    }

    /// The same, where each of the `stale` machines may have got better too.
    pub(super) fn best_after<'a>(
        &mut self,
        mut stale: Vec<MachineId>,
        fleet: &Fleet<'a>,
        want: &Want<'a>,
        demand: &Demand<'a>,
    ) -> Option<Candidate> {
        let rank = |id| fleet.candidate(id, want, self.view, demand);
        stale.extend((self.taken.take().into_iter()).chain(self.seen..fleet.machines.len()));
        stale.sort_unstable();
        stale.dedup();
        (self.heap).extend(stale.into_iter().filter_map(rank).map(Reverse));
        self.seen = fleet.machines.len();
        // Another ranking may have handed out a machine since this one ranked it.
        loop {
            let Reverse(ranked) = self.heap.pop()?;
            match rank(ranked.machine) {
                Some(now) if now <= ranked => {
                    self.taken = Some(now.machine);
                    return Some(now);
                }
                worse => self.heap.extend(worse.map(Reverse)),
            }
        }
    }
}

/// Whether a node holds a course's images.
pub(crate) enum Images {
    Warm,
    Coming,
    /// They will not come without help, so students are not kept waiting for them.
    Stuck(Shortfall),
}

impl<'a> Fleet<'a> {
    /// How many units of `want` fit on a machine.
    pub fn room(
        &self,
        machine: &Machine<'a>,
        want: &Want<'a>,
        view: View,
        demand: &Demand<'a>,
    ) -> u32 {
        // A class does not leave a node that is warm for it to give another time for a switch.
        let own = is_booked_on(machine, want, demand);
        let gap = if own { SignedDuration::ZERO } else { view.gap };
        // Nor does it leave a node once work there has been told to make way.
        let takes_back = match view.takes_back {
            TakesBack::Spare if own => TakesBack::InTime,
            other => other,
        };
        let is_taken_back = |reservation: &Reservation<'_>| {
            reservation.preemptible.is_some_and(|preemptible| {
                let free_from = preemptible.free_by + reservation.gap_before(want, gap);
                match takes_back {
                    TakesBack::Nothing => false,
                    TakesBack::Spare => preemptible.yields_to_all && free_from <= want.span.start,
                    TakesBack::InTime => free_from <= want.span.start,
                    TakesBack::Late => free_from < want.span.end,
                }
            })
        };
        self.room_beside(machine, want, gap, demand, |reservation| {
            reservation.outlook <= view.counts && !is_taken_back(reservation)
        })
    }

    pub fn room_beside(
        &self,
        machine: &Machine<'a>,
        want: &Want<'a>,
        gap: SignedDuration,
        demand: &Demand<'a>,
        counted: impl Fn(&Reservation<'_>) -> bool,
    ) -> u32 {
        let has_priority = !self.gangs.is_empty() && is_booked_on(machine, want, demand);
        let extra = || overhead(machine, want, demand);
        let room = machine.room(want, extra, gap, has_priority, counted);
        if room > 0 && self.pool.offers(want.profile, machine.group) && machine.suits(want) {
            room
        } else {
            0
        }
    }

    /// The machines that have room for `want`, the best on top.
    pub fn candidates(&self, want: &Want<'a>, view: View, demand: &Demand<'a>) -> Candidates {
        let ids = self.machines_for(want).map(|(id, _)| id);
        let heap = ids.filter_map(|id| self.candidate(id, want, view, demand).map(Reverse));
        Candidates {
            heap: heap.collect(),
            seen: self.machines.len(),
            taken: None,
            view,
        }
    }

    fn candidate(
        &self,
        id: MachineId,
        want: &Want<'a>,
        view: View,
        demand: &Demand<'a>,
    ) -> Option<Candidate> {
        let machine = &self.machines[id];
        let room = Some(self.room(machine, want, view, demand)).filter(|room| *room > 0)?;
        let class = want.class.map(|class| &demand.classes[class]);
        let foreseen = class.is_some_and(|class| !class.is_active());
        let recorded = class.map_or(0, |class| Self::still_booked(machine, class, demand));
        let load = machine.seats_reserved(|reservation| {
            let makes_way =
                reservation.preemptible.is_some() && view.takes_back != TakesBack::Nothing;
            reservation.outlook <= view.counts
                && overlap(&reservation.span, &want.span)
                && !makes_way
        });
        // Asking for a node must not change how later classes are placed, or the reason to
        // ask might vanish with the asking.
        let readiness = match machine.node() {
            None if foreseen => Readiness::Possible,
            // Nor must holding a node, switching it or pulling images for work that waits.
            Some(_) if foreseen => {
                (self.readiness(machine, want, demand)).max(Readiness::NeedsSwitch)
            }
            _ => self.readiness(machine, want, demand),
        };
        // A class leaves its own node only for one that is open. How far a switch has got is the
        // planner's own doing, and follows the class wherever it goes.
        let readiness = match readiness {
            Readiness::NeedsSwitch if recorded > 0 => Readiness::Switching,
            other => other,
        };
        let is_optional = recorded == 0 && load == 0 && want.placement.is_none();
        let chooser = class.filter(|_| is_optional);
        let cheaper_groups = chooser.map_or(0, |class| self.cheaper_groups(machine, class));
        let fallback = chooser.filter(|_| cheaper_groups > 0);
        let at_best = fallback.map_or(readiness, |class| self.fallback_readiness(machine, class));
        let is_held = !foreseen && Self::is_held(machine);
        Some(Candidate {
            is_left_to_others: chooser.is_some_and(|class| class.leaves(machine.group)),
            in_the_way: (
                foreseen
                    && machine
                        .reservations
                        .iter()
                        .all(|reservation| reservation.class.is_none()),
                foreseen && machine.node().is_some(),
            ),
            readiness: readiness.max(at_best),
            cheaper_groups,
            is_a_move: recorded == 0,
            fullness: Reverse((load, machine.is_live(), recorded, is_held)),
            preference: self.preference(machine.group),
            is_special: !machine.placement.is_anywhere(),
            asked_for: foreseen && !matches!(machine.origin, Origin::Possible),
            machine: id,
            room: if recorded == 0 {
                room
            } else {
                room.min(recorded)
            },
        })
    }

    pub fn readiness(
        &self,
        machine: &Machine<'a>,
        want: &Want<'a>,
        demand: &Demand<'a>,
    ) -> Readiness {
        let cut = &want.profile.cut;
        let warm = || {
            want.class.is_none_or(|class| {
                !matches!(
                    self.images(machine, demand.classes[class].course),
                    Images::Coming
                )
            })
        };
        let others_first = || {
            machine.reservations.iter().any(|reservation| {
                reservation.cut != Some(cut) && reservation.span.start < want.span.start
            })
        };
        match (machine.origin, &machine.standing) {
            (Origin::Real(_), _) if others_first() => Readiness::NeedsEmptying,
            (Origin::Real(_), Standing::Open(open))
                if *open == cut && Self::is_held(machine) && warm() =>
            {
                Readiness::Ready
            }
            (Origin::Real(_), Standing::Open(open)) if *open == cut => Readiness::Cold,
            (Origin::Real(_), Standing::Becoming(next)) if *next == cut => Readiness::Switching,
            (Origin::Real(_), _) => Readiness::NeedsSwitch,
            (Origin::Requested { overdue: false, .. }, _) => Readiness::Requested,
            (Origin::Requested { overdue: true, .. }, _) => Readiness::Overdue,
            (Origin::Possible, _) if self.is_out_of_stock(machine.group) => Readiness::OutOfStock,
            (Origin::Possible, _) => Readiness::Possible,
        }
    }

    pub fn images(&self, machine: &Machine<'a>, course: &Course) -> Images {
        let mut stuck = None;
        for image in &course.images {
            if machine
                .warmers_of(course, image)
                .any(|warmer| warmer.warmth == Warmth::Warm)
            {
                continue;
            }
            let not_pulled = |message: &str| Shortfall::ImageNotPulled {
                image: image.clone(),
                message: message.to_owned(),
            };
            let cause = match machine.warmers_of(course, image).next() {
                Some(warmer) => match &warmer.warmth {
                    Warmth::PullFailed(message) => Some(not_pulled(message)),
                    Warmth::Ended => Some(not_pulled("the pod that pulls it was stopped")),
                    _ if self.clock.reached(
                        warmer.created
                            + self
                                .pool
                                .timing
                                .lead
                                .max(self.pool.timing.provision_timeout),
                    ) =>
                    {
                        Some(not_pulled("it is taking longer than the lead time"))
                    }
                    _ => None,
                },
                None => self
                    .snapshot
                    .warmer_refusals
                    .get(&course.name.namespace)
                    .map(|message| Shortfall::WarmersRefused {
                        message: message.clone(),
                    }),
            };
            match cause {
                Some(cause) => stuck = stuck.or(Some(cause)),
                None => return Images::Coming,
            }
        }
        stuck.map_or(Images::Warm, Images::Stuck)
    }

    /// Why no node group can run `profile`, if none can.
    pub fn why_unusable(&self, profile: &Profile) -> Option<Shortfall> {
        let mut first = None;
        for group in self
            .pool
            .groups
            .iter()
            .filter(|group| self.pool.offers(profile, group))
        {
            // A group is ruled out only if its cards are known, and each of them refuses.
            let real = self
                .machines_of(group)
                .filter_map(|(_, machine)| machine.gpus.as_ref());
            let mut cards = real.chain(self.shape_of(group).map(|shape| &shape.gpus));
            let error = cards.next()?.seats(&profile.cut).err()?;
            if cards.any(|gpus| gpus.seats(&profile.cut).is_ok()) {
                return None;
            }
            first = first.or(Some(Shortfall::CannotCut {
                group: group.name.clone(),
                error,
            }));
        }
        first.or_else(|| {
            Some(Shortfall::NoGroup {
                profile: profile.name.clone(),
            })
        })
    }

    /// The seats of a class on a machine that its students do not hold yet, as last recorded.
    pub fn still_booked(machine: &Machine<'_>, class: &Class<'_>, demand: &Demand<'_>) -> u32 {
        let ours = |reservation: &Reservation<'_>| {
            (reservation.class).is_some_and(|id| demand.classes[id].starts_with(class))
        };
        recorded_seats(machine, class).saturating_sub(machine.seats_reserved(ours))
    }
}

fn is_booked_on(machine: &Machine<'_>, want: &Want<'_>, demand: &Demand<'_>) -> bool {
    want.class.is_some_and(|id| {
        // What is booked in this pass is recorded in the next, and both must see the same room.
        let is_ours = |reservation: &Reservation<'_>| {
            reservation.class == Some(id) && reservation.holder == Holder::Booked
        };
        recorded_seats(machine, &demand.classes[id]) > 0
            || (machine.node().is_some() && machine.reservations.iter().any(is_ours))
    })
}

fn recorded_seats(machine: &Machine<'_>, class: &Class<'_>) -> u32 {
    let bookings = machine
        .node()
        .and_then(|node| node.record.as_ref())
        .into_iter()
        .flat_map(|record| &record.bookings);
    bookings
        .filter(|booking| {
            booking.start == class.window.start && booking.course == class.course.name
        })
        .map(|booking| {
            // A class that is being packed fills fewer of its nodes.
            if booking.packed_to == class.packed_to() {
                booking.seats
            } else {
                machine.seats(&class.profile.cut)
            }
        })
        .sum()
}
