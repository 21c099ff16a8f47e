//! Seats for a span of time: wanted, or had.

use std::{ops::Range, ptr};

use jiff::{SignedDuration, Timestamp};

use super::{gang::GangId, notebook::NotebookId};
use crate::{
    demand::{Class, ClassId},
    inventory::Inventory,
    model::{
        Course, Cut, Marks, Name, NodeGroup, ObjectName, Placement, Pod, Pool, Profile, Resources,
    },
};

/// Between two tries of a group that the stock cannot hold.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(8);

#[derive(Clone)]
pub(crate) struct Want<'a> {
    pub profile: &'a Profile,
    pub span: Range<Timestamp>,
    /// Seats that must be on one node: a pod's GPUs, or 1.
    pub unit: u32,
    /// What goes with each unit.
    pub each: Resources,
    /// `None` for any node.
    pub placement: Option<&'a Placement>,
    /// Its budget's. Empty for any.
    pub node_groups: &'a [Name],
    /// Its budget cannot pay for a rented node.
    pub shuns_rent: bool,
    pub charged_to: &'a Name,
    pub marks: Marks,
    pub class: Option<&'a Class<'a>>,
    /// Set for work that takes part in preemption. It is empty until its budget earmarks seats.
    pub budget: Option<&'a str>,
    /// A bit for each node group that has run out while it waited.
    pub scarce: u64,
    /// How long it needs a node with no maintenance, if that is longer than its span.
    pub may_stay: SignedDuration,
    /// It gives way to any other work.
    pub is_spare: bool,
    /// The images that a standby seat holds for it.
    pub standby_images: &'a [Name],
}

/// Wants that are equal in this fit the same machines, whatever their class.
pub(crate) type WantKey<'a> = (
    Range<Timestamp>,
    (*const Profile, u32, Resources, Marks, bool),
    (
        Option<&'a Placement>,
        Option<&'a str>,
        u64,
        [&'a [Name]; 2],
        bool,
    ),
);

impl<'a> Want<'a> {
    fn for_course(course: &'a Course, profile: &'a Profile, span: Range<Timestamp>) -> Self {
        let unit = course.service.as_ref().map_or(1, |it| it.gpus);
        Self {
            profile,
            span,
            unit,
            each: Resources {
                pods: 1,
                ..course.seat_resources * unit
            },
            placement: None,
            node_groups: &course.node_groups,
            shuns_rent: false,
            charged_to: &course.budget,
            marks: Marks::default(),
            class: None,
            budget: None,
            scarce: 0,
            may_stay: SignedDuration::ZERO,
            is_spare: false,
            standby_images: &[],
        }
    }

    /// One seat of a class, or one replica's of a service, from its start or from now.
    pub fn in_class(class: &'a Class<'a>, profile: &'a Profile, inventory: &Inventory<'_>) -> Self {
        let span = class.window.start.max(inventory.clock.now)..class.window.end;
        let want = Self {
            class: Some(class),
            ..Self::for_course(class.course, profile, span)
        };
        want.confined_to(None, inventory)
    }

    /// One seat for a course's homework.
    pub fn for_homework(
        course: &'a Course,
        profile: &'a Profile,
        span: Range<Timestamp>,
        inventory: &Inventory<'_>,
    ) -> Self {
        let mut want = Self::for_course(course, profile, span);
        // Nobody waits for it, so a group that has run out is left alone for a while.
        let pause = inventory.pool.timing.provision_timeout * 3;
        want.scarce = want.ran_out(inventory, |at| !inventory.clock.reached(at + pause));
        want
    }

    /// This seat of a class, on only the nodes that `placement` allows.
    pub fn confined_to(&self, placement: Option<&'a Placement>, inventory: &Inventory<'_>) -> Self {
        let mut want = Self {
            placement,
            ..self.clone()
        };
        // Today's stockout says little of a later class.
        if let Some(class) = self.class.filter(|it| it.is_active()) {
            want.scarce = want.ran_out(inventory, |at| at >= class.warm_from);
        }
        want
    }

    /// A bit for each group that last ran out of nodes for it at a time that `counts`.
    fn ran_out(&self, inventory: &Inventory<'_>, counts: impl Fn(Timestamp) -> bool) -> u64 {
        let groups = inventory.groups.iter().rev();
        groups.fold(0, |bits, group| {
            let kind = || group.kind_for(self.placement?, self.profile);
            let at = group
                .has_ever_run_out()
                .then(|| group.ran_out_at(kind().as_ref()));
            bits << 1 | u64::from(at.flatten().is_some_and(&counts))
        })
    }

    /// For a pod of a group, whose every try pays for the nodes that do come. So it keeps off a node group
    /// that has run out for three times as long as it had waited, and then tries it again.
    pub fn with_retries(mut self, pod: &Pod, inventory: &Inventory<'_>) -> Self {
        let shortest = inventory.pool.timing.provision_timeout * 3;
        let pause = |at: Timestamp| {
            (at.duration_since(pod.created) * 3)
                .min(LONGEST_PAUSE)
                .max(shortest)
        };
        self.scarce = self.ran_out(inventory, |at| {
            at >= pod.created && !inventory.clock.reached(at + pause(at))
        });
        self
    }

    /// Whether the pool's settings and its budget let it run on `group`.
    pub fn may_use(&self, group: &NodeGroup, pool: &Pool) -> bool {
        pool.offers(self.profile, group) && group.is_among(self.node_groups)
    }

    pub fn has_seen_run_out(&self, group: usize) -> bool {
        group < 64 && self.scarce >> group & 1 == 1
    }

    /// A pod's seats, from now.
    pub fn of(pod: &'a Pod, profile: &'a Profile, end: Timestamp, at: &Inventory<'a>) -> Self {
        let mut want = Self {
            profile,
            span: at.clock.now..end,
            unit: pod.gpus,
            each: pod.requests,
            placement: Some(&pod.placement).filter(|it| !it.is_anywhere()),
            node_groups: at.node_groups_of(&pod.work.budget),
            shuns_rent: false,
            charged_to: &pod.work.budget,
            marks: pod.marks,
            class: None,
            budget: None,
            scarce: 0,
            may_stay: SignedDuration::ZERO,
            is_spare: false,
            standby_images: &[],
        };
        want.scarce = want.ran_out(at, |at| at >= pod.created);
        want
    }

    /// This seat of a class, as one of its students wants it from now.
    pub fn for_student(&self, pod: &'a Pod, inventory: &Inventory<'_>) -> Self {
        let placement = Some(&pod.placement).filter(|it| !it.is_anywhere());
        Self {
            span: inventory.clock.now..self.span.end,
            unit: pod.gpus,
            each: pod.requests,
            marks: pod.marks,
            ..self.confined_to(placement, inventory)
        }
    }

    pub fn key(&self) -> WantKey<'a> {
        let size = (
            ptr::from_ref(self.profile),
            self.unit,
            self.each,
            self.marks,
            self.shuns_rent,
        );
        let rest = (
            self.placement,
            self.budget,
            self.scarce,
            [self.node_groups, self.standby_images],
            self.is_spare,
        );
        (self.span.clone(), size, rest)
    }

    /// The time in which its node must have no maintenance.
    pub fn exposed(&self) -> Range<Timestamp> {
        let warm_from = self.class.map_or(self.span.start, |it| it.warm_from);
        warm_from.min(self.span.start)..self.span.end.max(self.span.start + self.may_stay)
    }

    pub fn class_id(&self) -> Option<ClassId> {
        self.class.map(|class| class.id)
    }

    pub fn starting_at(&self, start: Timestamp) -> Self {
        // A student's seat ends with the class, however late it is free.
        let end = match self.class {
            Some(_) => self.span.end,
            None => start + self.span.end.duration_since(self.span.start),
        };
        Self {
            span: start..end,
            ..self.clone()
        }
    }
}

#[derive(Clone)]
pub(crate) struct Reservation<'a> {
    pub holder: Holder<'a>,
    pub charged_to: &'a Name,
    pub class: Option<&'a Class<'a>>,
    /// `None` for pods that were there before this pass.
    pub profile: Option<&'a Profile>,
    /// `None` where a pod is on a node whose cut is not known.
    pub cut: Option<&'a Cut>,
    pub span: Range<Timestamp>,
    pub seats: u32,
    pub resources: Resources,
    pub marks: Marks,
    pub outlook: Outlook,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holder<'a> {
    /// Pods that Schoolbell seated, and expects to go when the span ends.
    Seated,
    /// Outside class, a notebook stays until it is made to go.
    Notebook(NotebookId),
    /// Work whose span has no end until it is preempted.
    Gang(GangId),
    /// A server that its disruption budget keeps from being evicted.
    Guarded,
    Foreign,
    /// A gated pod for which the seat is set aside.
    Waiting,
    /// For a student who has just left.
    Kept,
    /// Seats of a class that is running or being warmed.
    Booked,
    /// Seats of a later class. They keep other work off, and bring no node yet.
    Foreseen,
    /// For a big job of this budget that waits for other pods to end. It brings no node.
    Earmarked(Option<&'a str>),
    /// For the students who are expected before a deadline. It only keeps contracts off, and brings no node.
    Expected(&'a ObjectName),
    /// An empty seat that is kept warm for this course's homework.
    Standby(&'a Course),
}

impl Holder<'_> {
    pub fn of_booking(class: &Class<'_>) -> Self {
        if class.is_active() {
            Self::Booked
        } else {
            Self::Foreseen
        }
    }

    pub fn is_live(self) -> bool {
        !matches!(
            self,
            Self::Foreign | Self::Foreseen | Self::Earmarked(_) | Self::Expected(_)
        )
    }
}

/// Whether a reservation is about to end by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Outlook {
    Staying,
    /// Its class has only just ended.
    PackingUp,
    Terminating,
}

impl<'a> Reservation<'a> {
    pub(super) fn of(want: &Want<'a>, units: u32, holder: Holder<'a>) -> Self {
        Self {
            holder,
            charged_to: want.charged_to,
            class: want.class,
            profile: Some(want.profile),
            cut: Some(&want.profile.cut),
            span: want.span.clone(),
            seats: want.unit * units,
            resources: want.each * units,
            marks: want.marks,
            outlook: Outlook::Staying,
        }
    }

    /// For one that was there before this pass.
    pub(super) fn of_pod(
        pod: &'a Pod,
        holder: Holder<'a>,
        cut: Option<&'a Cut>,
        span: Range<Timestamp>,
    ) -> Self {
        Self {
            holder,
            charged_to: &pod.work.budget,
            class: None,
            profile: None,
            cut,
            span,
            seats: pod.gpus,
            resources: pod.requests,
            marks: pod.marks,
            outlook: Outlook::Staying,
        }
    }

    pub fn is_present(&self) -> bool {
        !(self.is_booking()
            || matches!(
                self.holder,
                Holder::Waiting
                    | Holder::Kept
                    | Holder::Earmarked(_)
                    | Holder::Expected(_)
                    | Holder::Standby(_)
            ))
    }

    /// Whether it is seats of a class that no student has come for.
    pub fn is_booking(&self) -> bool {
        matches!(self.holder, Holder::Booked | Holder::Foreseen)
    }

    /// Whether it is a reason to have the node now.
    pub fn is_live(&self) -> bool {
        self.holder.is_live()
    }

    pub fn is_of(&self, class: &Class<'_>) -> bool {
        self.class.is_some_and(|own| own.id == class.id)
    }

    pub fn gang(&self) -> Option<GangId> {
        match self.holder {
            Holder::Gang(id) => Some(id),
            _ => None,
        }
    }

    pub fn standby(&self) -> Option<&'a Course> {
        match self.holder {
            Holder::Standby(course) => Some(course),
            _ => None,
        }
    }

    pub fn notebook(&self) -> Option<NotebookId> {
        match self.holder {
            Holder::Notebook(id) => Some(id),
            _ => None,
        }
    }

    /// Its end, if it is to be counted.
    pub fn end_if(&self, is_counted: bool) -> Option<Timestamp> {
        is_counted.then_some(self.span.end)
    }
}

pub(crate) fn overlap(a: &Range<Timestamp>, b: &Range<Timestamp>) -> bool {
    a.start < b.end && b.start < a.end
}
