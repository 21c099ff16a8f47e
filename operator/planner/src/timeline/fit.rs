//! Whether work fits on a machine. Nothing else in the planner does this sum.

use std::ptr;

use jiff::{SignedDuration, Timestamp};
use smallvec::SmallVec;

use super::{
    machine::Machine,
    reservation::{Holder, Outlook, Reservation, Want},
};
use crate::{inventory::NodeInfo, model::Resources};

/// Why not. The lesser causes last longer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unfit {
    /// The pool's settings, its budget or the machine's GPUs rule the profile out.
    Profile,
    /// It would not fit even if the machine were empty.
    TooLarge,
    /// The machine is in trouble, or its GPUs are not known.
    Unusable,
    Placement,
    Full,
}

/// How many units of `want` fit throughout its span, which is at least one. `end_of` says until when
/// each reservation counts, if it does, and `gap` must pass between two that are cut differently.
pub(crate) fn fit<'a>(
    machine: &Machine<'a>,
    want: &Want<'_>,
    gap: SignedDuration,
    end_of: impl Fn(&Reservation<'a>) -> Option<Timestamp>,
) -> Result<u32, Unfit> {
    let (info, cut, span) = (machine.info, &want.profile.cut, &want.span);
    // A big job can preempt other budgets' work when its turn comes, so they may use its seats.
    let is_lent = |it: &Reservation<'_>| match (it.holder, want.budget) {
        (Holder::Earmarked(Some(theirs)), Some(ours)) => ours != theirs,
        (Holder::Expected(_), budget) => budget.is_none() || want.is_spare,
        _ => false,
    };
    let seats = info.seats_for(want.profile);
    let why_no_seats = || why_no_seats(machine, want, seats);
    if seats < want.unit {
        return Err(why_no_seats());
    }
    // A machine can have a week of classes, of which few are near.
    let (from, to) = (span.start - gap, span.end.max(span.start) + gap);
    let is_near = |it: &&Reservation<'_>| {
        it.span.start <= to
            && (from < it.span.end || it.class.is_none_or(|it| !it.overrun.is_zero()))
    };
    let mut near = SmallVec::<[_; 16]>::new();
    for it in (machine.reservations.iter()).filter(|it| is_near(it) && !is_lent(it)) {
        if let Some(end) = end_of(it) {
            near.push((it, end));
        }
    }
    let counted = || near.iter().copied();
    let at = |time| counted().filter(move |(it, end)| it.span.start <= time && time < *end);
    // Most machines are full, which is quick to see.
    if at(span.start).map(|(it, _)| it.seats).sum::<u32>() + want.unit > seats {
        return Err(Unfit::Full);
    }
    if !want.may_use(info.group, info.pool) {
        return Err(why_no_seats());
    }
    if !machine.suits(want) || (want.shuns_rent && info.is_rented) {
        return Err(why_no_seats().min(Unfit::Placement));
    }
    if machine
        .absences
        .during(info.group, &want.exposed())
        .is_some()
    {
        return Err(why_no_seats());
    }
    let mut has_warmers = false;
    for (it, end) in counted() {
        has_warmers |= it.profile.is_some() && want.class.is_some_and(|class| it.is_of(class));
        if want.marks.clash_with(it.marks) && span.start < end && it.span.start < span.end {
            return Err(Unfit::Full);
        }
        let overrun = it.class.map_or(SignedDuration::ZERO, |class| class.overrun);
        if it.cut != Some(cut) && from - overrun < end && it.span.start < to {
            return Err(Unfit::Full);
        }
    }
    let class = want.class.filter(|_| !has_warmers);
    let warmers = class.map(|it| info.warmers_to_come(it.course));
    let room_at = |time: Timestamp| {
        let start = (0, warmers.unwrap_or_default());
        let (taken, used) = at(time).fold(start, |(taken, used), (it, _)| {
            (taken + it.seats, used + it.resources)
        });
        let units = seats.saturating_sub(taken) / want.unit.max(1);
        units.min((info.capacity - used).holds(want.each))
    };
    // Use only rises where a reservation begins.
    let starts = counted().map(|(it, _)| it.span.start);
    let rises = starts.filter(|start| span.start < *start && *start < span.end);
    match rises.map(room_at).fold(room_at(span.start), u32::min) {
        0 => Err(why_no_seats()),
        units => Ok(units),
    }
}

/// What would keep `want` off the node even if it were empty.
pub(crate) fn when_empty<'a>(info: &'a NodeInfo<'a>, want: &Want<'_>) -> Option<Unfit> {
    fit(&Machine::empty(info), want, SignedDuration::ZERO, |_| None).err()
}

/// For all that is known of the machine, which has so many `seats` for the profile.
fn why_no_seats(machine: &Machine<'_>, want: &Want<'_>, seats: u32) -> Unfit {
    let (info, profile) = (machine.info, want.profile);
    let is_small = info.capacity != Resources::default() && info.capacity.holds(want.each) == 0;
    if !want.may_use(info.group, info.pool) {
        return Unfit::Profile;
    } else if seats >= want.unit && !is_small {
        return Unfit::Full;
    }
    match info.gpus.as_ref().map(|gpus| gpus.seats_for(profile)) {
        Some(Err(_)) if seats == 0 => Unfit::Profile,
        Some(Ok(seats)) if seats < want.unit => Unfit::TooLarge,
        _ if is_small => Unfit::TooLarge,
        _ => Unfit::Unusable,
    }
}

/// Whether a reservation that was made in this pass can begin beside the others that are `counted`.
pub(crate) fn fits_beside<'a>(
    machine: &Machine<'a>,
    own: &Reservation<'a>,
    counted: impl Fn(&Reservation<'a>) -> bool,
) -> bool {
    let Some(profile) = own.profile else {
        return true;
    };
    let want = Want {
        profile,
        span: own.span.start..own.span.start + SignedDuration::from_nanos(1),
        unit: own.seats,
        each: own.resources,
        placement: None,
        node_groups: &[],
        shuns_rent: false,
        charged_to: own.charged_to,
        marks: own.marks,
        class: None,
        budget: None,
        scarce: 0,
        may_stay: SignedDuration::ZERO,
        is_spare: false,
        standby_images: &[],
    };
    let end_of = |it: &Reservation<'a>| it.end_if(!ptr::eq(it, own) && counted(it));
    fit(machine, &want, SignedDuration::ZERO, end_of).is_ok()
}

/// How cautiously to read a timeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct View {
    /// Reservations count up to this outlook.
    pub counts: Outlook,
    pub gap: SignedDuration,
    pub takes_back: TakesBack,
    /// Whether notebooks are among that work.
    pub ends_notebooks: bool,
}

/// The seats of running work that a class may count on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum TakesBack {
    Nothing,
    BestEffort,
    /// Those too of gangs that are on one node, and wait for no more.
    Small,
    /// Those that can be free when they are needed.
    InTime,
    /// The same, but for its first instant.
    Afterwards,
    /// Those that can be free by then, though that is late.
    By(Timestamp),
    /// Those that can be free before its end.
    Late,
}

impl View {
    /// For a student: the seat is empty now, and running work makes way for any later class.
    pub const AT_ONCE: Self = Self {
        counts: Outlook::Terminating,
        ends_notebooks: true,
        ..Self::taking_back(TakesBack::Afterwards, SignedDuration::ZERO)
    };

    pub const fn of(counts: Outlook, gap: SignedDuration) -> Self {
        let takes_back = TakesBack::Nothing;
        Self {
            counts,
            gap,
            takes_back,
            ends_notebooks: false,
        }
    }

    pub const fn taking_back(takes_back: TakesBack, gap: SignedDuration) -> Self {
        let counts = Outlook::Staying;
        Self {
            counts,
            gap,
            takes_back,
            ends_notebooks: false,
        }
    }

    pub fn is_gentle(self) -> bool {
        matches!(self.takes_back, TakesBack::BestEffort | TakesBack::Small)
    }

    pub const fn ending_notebooks(self, ends_notebooks: bool) -> Self {
        Self {
            ends_notebooks,
            ..self
        }
    }
}
