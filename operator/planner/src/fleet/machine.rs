//! One node, real or possible, and the reservations on its seats over time.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::{
    Course, Cut, Gpus, HeldFor, Node, NodeGroup, PROFILE_LABEL, Placeholder, Placement, PodId,
    Profile, Resources, Trouble, Warmer, demand::ClassId,
};

/// An index into the fleet's gangs.
pub(crate) type GangId = usize;

#[derive(Clone)]
pub(crate) struct Machine<'a> {
    pub group: &'a NodeGroup,
    pub origin: Origin<'a>,
    pub standing: Standing<'a>,
    pub gpus: Option<Gpus>,
    /// What is left for pods with seats.
    pub capacity: Resources,
    /// What a node that does not exist yet is asked to be, besides one of its group.
    pub placement: Placement,
    pub placeholders: Vec<&'a Placeholder>,
    pub warmers: Vec<&'a Warmer>,
    pub reservations: Vec<Reservation<'a>>,
    pub held_for: Vec<HeldFor>,
    /// Set once it is known to have no seat now, for any want.
    pub is_full: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Real(&'a Node),
    /// A placeholder is asking for it.
    Requested {
        due: Timestamp,
        overdue: bool,
    },
    /// The group has room for it under `maxNodes`.
    Possible,
}

/// Where a machine stands with its GPUs.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Standing<'a> {
    Open(&'a Cut),
    Becoming(&'a Cut),
    Uncut,
    /// It could not be cut this way, and is not asked again for a while.
    Failed(&'a Cut, Trouble),
    Unusable(Trouble),
}

impl Standing<'_> {
    pub fn trouble(&self) -> Option<&Trouble> {
        match self {
            Self::Failed(_, trouble) | Self::Unusable(trouble) => Some(trouble),
            Self::Open(_) | Self::Becoming(_) | Self::Uncut => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Reservation<'a> {
    pub holder: Holder,
    pub class: Option<ClassId>,
    /// That of its [`Want`], for a reservation made in this pass.
    pub budget: Option<&'a str>,
    pub profile: Option<&'a Profile>,
    /// `None` where a pod is on a node whose cut is not known.
    pub cut: Option<&'a Cut>,
    pub span: Range<Timestamp>,
    pub seats: u32,
    pub resources: Resources,
    pub outlook: Outlook,
    /// Its pod is not ours, or has stayed longer than was planned. No room is kept waiting on it.
    pub lingers: bool,
    /// The notebook, if it has the seat only until a class needs it.
    pub borrower: Option<&'a PodId>,
    /// Set for work that can be preempted. Its span has no end until it is preempted.
    pub preemptible: Option<Preemptible>,
}

#[derive(Clone, Copy)]
pub(crate) struct Preemptible {
    pub gang: GangId,
    pub free_by: Timestamp,
    pub yields_to_all: bool,
}

impl Reservation<'_> {
    pub fn is_of(&self, gang: GangId) -> bool {
        self.preemptible
            .is_some_and(|preemptible| preemptible.gang == gang)
    }

    /// Whether it is seats of the class that no student has come for.
    pub fn is_booked_by(&self, class: ClassId) -> bool {
        self.class == Some(class) && matches!(self.holder, Holder::Booked | Holder::Foreseen)
    }

    /// A big job can preempt other budgets' work when its turn comes, so they may use its seats.
    fn lends_to(&self, want: &Want<'_>) -> bool {
        self.holder == Holder::Earmarked
            && (self.budget.zip(want.budget)).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// The time that must pass between this reservation and `want`.
    pub fn gap_before(&self, want: &Want<'_>, switch: SignedDuration) -> SignedDuration {
        if self.cut == Some(&want.profile.cut) {
            SignedDuration::ZERO
        } else {
            switch
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    /// A pod that Schoolbell seated.
    Seated,
    Foreign,
    /// A gated pod for which the seat is set aside.
    Waiting,
    /// Booked seats of a class that is running or being warmed.
    Booked,
    /// Seats of a later class. They keep other work off, and bring no node yet.
    Foreseen,
    /// For a big job that waits for other pods to end. It brings no node.
    Earmarked,
}

impl Holder {
    pub fn is_present(self) -> bool {
        matches!(self, Self::Seated | Self::Foreign)
    }
}

/// Whether a reservation is about to end by itself. A [`View`] counts those up to its own outlook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outlook {
    Staying,
    /// Its class has only just ended, or its loan has run out.
    PackingUp,
    Terminating,
}

/// How cautiously to read a timeline.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct View {
    pub counts: Outlook,
    /// Kept free between reservations of different cuts.
    pub gap: SignedDuration,
    pub takes_back: TakesBack,
}

impl View {
    pub fn of(counts: Outlook, gap: SignedDuration) -> Self {
        Self {
            counts,
            gap,
            takes_back: TakesBack::Nothing,
        }
    }
}

/// The seats of running work that a class may count on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TakesBack {
    Nothing,
    Spare,
    /// Those that can be free by its start.
    InTime,
    /// Those that can be free before its end.
    Late,
}

/// Seats of one kind, for one span of time.
#[derive(Clone, PartialEq)]
pub(crate) struct Want<'a> {
    pub profile: &'a Profile,
    pub span: Range<Timestamp>,
    /// Seats that must be on one node: a pod's GPUs, or 1.
    pub unit: u32,
    /// What goes with each unit.
    pub each: Resources,
    pub placement: Option<&'a Placement>,
    pub class: Option<ClassId>,
    /// Set for work that takes part in preemption: it is no notebook, and in no class.
    pub budget: Option<&'a str>,
}

impl<'a> Want<'a> {
    /// The label that a node gets by being cut for it.
    fn own_label(&self, key: &str) -> Option<&'a str> {
        (key == PROFILE_LABEL).then_some(self.profile.name.as_str())
    }

    pub fn starting_at(&self, start: Timestamp) -> Self {
        let length = self.span.end.duration_since(self.span.start);
        // A student's seat ends with the class, however late it is free.
        let end = if self.class.is_some() {
            self.span.end
        } else {
            start + length
        };
        Self {
            span: start..end,
            ..self.clone()
        }
    }
}

impl<'a> Machine<'a> {
    pub fn node(&self) -> Option<&'a Node> {
        match self.origin {
            Origin::Real(node) => Some(node),
            Origin::Requested { .. } | Origin::Possible => None,
        }
    }

    pub fn recorded_holds(&self) -> &'a [HeldFor] {
        let record = self.node().and_then(|node| node.record.as_ref());
        record.map_or(&[], |record| &record.held_for)
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.origin, Origin::Possible) && self.reservations.is_empty()
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self.origin, Origin::Requested { overdue: false, .. })
    }

    pub fn is_overdue(&self) -> bool {
        matches!(self.origin, Origin::Requested { overdue: true, .. })
    }

    /// All the seats that it has, or would have, when cut this way.
    pub fn seats(&self, cut: &Cut) -> u32 {
        match (&self.standing, self.node()) {
            (Standing::Unusable(_), _) => 0,
            (Standing::Failed(failed, _), _) if *failed == cut => 0,
            (Standing::Open(open), Some(node)) if *open == cut => node.advertised,
            _ => self
                .gpus
                .as_ref()
                .and_then(|gpus| gpus.seats(cut).ok())
                .unwrap_or(0),
        }
    }

    /// Whether `want`'s selectors and volumes let it go here.
    pub fn suits(&self, want: &Want<'_>) -> bool {
        let Some(node) = self.node() else {
            return self.request_for(want).is_some();
        };
        let label = |key: &str| want.own_label(key).or_else(|| node.label(key));
        (want.placement).is_none_or(|placement| placement.allows(label))
    }

    /// What a node that does not exist yet must be asked to be, if `want` may go there.
    pub fn request_for(&self, want: &Want<'_>) -> Option<Placement> {
        let of_group = |key: &str| self.group.selector.get(key).map(String::as_str);
        let open = match (want.placement, self.node()) {
            (_, Some(_)) => return None,
            (None, None) => Placement::default(),
            (Some(placement), None) => {
                placement.left_open(|key| want.own_label(key).or_else(|| of_group(key)))?
            }
        };
        // A node with extra requirements may never come. So none are added to one that others count
        // on, and once it is overdue, its place under `maxNodes` goes to whoever asks first.
        let unasked = matches!(self.origin, Origin::Possible);
        let given_up = self.is_overdue() && !self.placement.is_anywhere();
        if open == self.placement || ((unasked || given_up) && !self.is_live()) {
            Some(open)
        } else {
            (open.is_anywhere() && !given_up).then(|| self.placement.clone())
        }
    }

    /// How many units of `want` fit throughout its span beside the reservations that `counted` picks,
    /// and whatever `extra` comes with the first. A class that is booked here `has_priority`:
    /// where a later class is too, running work makes way for that one.
    pub fn room(
        &self,
        want: &Want<'_>,
        extra: impl FnOnce() -> Resources,
        gap: SignedDuration,
        has_priority: bool,
        counted: impl Fn(&Reservation<'_>) -> bool,
    ) -> u32 {
        let cut = &want.profile.cut;
        let reservations =
            || (self.reservations.iter()).filter(|it| counted(it) && !it.lends_to(want));
        let all_seats = self.seats(cut);
        // Most machines are full, which is quick to see.
        let at_start =
            reservations().filter(|reservation| reservation.span.contains(&want.span.start));
        if at_start.map(|reservation| reservation.seats).sum::<u32>() + want.unit > all_seats {
            return 0;
        }
        let near = || want.span.start - gap..want.span.end + gap;
        if reservations()
            .any(|reservation| reservation.cut != Some(cut) && overlap(&reservation.span, &near()))
        {
            return 0;
        }
        let extra = extra();
        let room_at = |instant: Timestamp| {
            let makes_way = |reservation: &Reservation<'_>| {
                let is_free = reservation
                    .preemptible
                    .is_some_and(|it| it.free_by <= instant);
                has_priority && instant > want.span.start && is_free
            };
            let held = reservations().filter(|reservation| {
                reservation.span.contains(&instant) && !makes_way(reservation)
            });
            let (seats, resources) = held.fold((0, extra), |(seats, resources), reservation| {
                (seats + reservation.seats, resources + reservation.resources)
            });
            (all_seats.saturating_sub(seats) / want.unit.max(1))
                .min((self.capacity - resources).holds(want.each))
        };
        // Use only rises where a reservation begins.
        let rises = reservations()
            .map(|reservation| reservation.span.start)
            .filter(|start| *start > want.span.start && *start < want.span.end);
        rises.map(room_at).fold(room_at(want.span.start), u32::min)
    }

    /// A packed class takes a node as it is, if pods on it keep it from being cut more densely.
    pub fn fitted(&self, want: &Want<'a>, usual: &'a Profile) -> Want<'a> {
        let is_in_use = |form: &&Profile| {
            self.reservations.iter().any(|reservation| {
                reservation.holder.is_present()
                    && reservation.outlook == Outlook::Staying
                    && reservation.cut == Some(&form.cut)
                    && overlap(&reservation.span, &want.span)
            })
        };
        let mut looser = usual.forms().take_while(|it| it.cut != want.profile.cut);
        Want {
            profile: looser.find(is_in_use).unwrap_or(want.profile),
            ..want.clone()
        }
    }

    /// Gives up one booked seat of a class, and `each` with it.
    pub fn unbook_one(&mut self, class: ClassId, each: Resources) {
        let Some(last) = self
            .reservations
            .iter()
            .rposition(|it| it.is_booked_by(class))
        else {
            return;
        };
        let reservation = &mut self.reservations[last];
        (reservation.seats, reservation.resources) =
            (reservation.seats - 1, reservation.resources - each);
        if reservation.seats == 0 {
            self.reservations.remove(last);
        }
    }

    /// What the warmers that `course` still lacks here will take.
    pub fn warmers_to_come(&self, course: &Course) -> Resources {
        let missing = course
            .images
            .iter()
            .filter(|image| self.warmers_of(course, image).next().is_none());
        missing.map(|_| course.warmer_resources).sum()
    }

    pub fn warmers_of(&self, course: &Course, image: &str) -> impl Iterator<Item = &'a Warmer> {
        self.warmers.iter().copied().filter(move |warmer| {
            warmer.image == image && warmer.id.name.namespace == course.name.namespace
        })
    }

    pub fn seats_reserved(&self, picked: impl Fn(&Reservation<'_>) -> bool) -> u32 {
        self.reservations
            .iter()
            .filter(|reservation| picked(reservation))
            .map(|reservation| reservation.seats)
            .sum()
    }

    /// Reservations that are a reason to have the node now.
    pub fn live_reservations(&self) -> impl Iterator<Item = &Reservation<'a>> {
        self.reservations.iter().filter(|reservation| {
            !matches!(
                reservation.holder,
                Holder::Foreign | Holder::Foreseen | Holder::Earmarked
            )
        })
    }

    pub fn is_live(&self) -> bool {
        self.live_reservations().next().is_some()
    }

    /// The classes that have seats here now, in order of right.
    pub fn live_classes(&self) -> Vec<ClassId> {
        let mut classes: Vec<ClassId> = self
            .live_reservations()
            .filter_map(|reservation| reservation.class)
            .collect();
        classes.sort_unstable();
        classes.dedup();
        classes
    }
}

pub(crate) fn overlap(a: &Range<Timestamp>, b: &Range<Timestamp>) -> bool {
    a.start < b.end && b.start < a.end
}
