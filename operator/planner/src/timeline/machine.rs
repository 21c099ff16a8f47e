//! One node, real or possible, and the reservations on its seats.

use std::{borrow::Cow, ptr};

use super::reservation::{Holder, Outlook, Reservation, Want, overlap};
use crate::{
    demand::{Class, Stage},
    inventory::{Absences, NodeInfo, Standing},
    model::{Name, PROFILE_LABEL, Placement, Profile, Scaling, ZONE_LABEL},
};

/// A node's place in the inventory. New nodes come after those.
pub(crate) type MachineId = usize;

#[derive(Clone)]
pub(crate) struct Machine<'a> {
    pub info: &'a NodeInfo<'a>,
    /// What a new node is asked to be, besides one of its group.
    pub kind: Option<Placement>,
    /// Its group has a request under way that could bring it.
    pub is_requested: bool,
    /// Whether a new node is coming, once it is live.
    pub delivery: Delivery,
    pub absences: Absences,
    pub reservations: Vec<Reservation<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Delivery {
    OnOrder,
    Unknown,
    Refused,
}

/// How far a machine is from seating a want. Nearer is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Readiness {
    /// A pod can be admitted.
    Ready,
    /// Open, but perhaps lacking the class's images or a placeholder.
    Open,
    Switching,
    NeedsSwitch,
    /// It can be switched only when those before have left.
    NeedsEmptying,
    New,
}

impl<'a> Machine<'a> {
    pub fn empty(info: &'a NodeInfo<'a>) -> Self {
        Self {
            info,
            kind: None,
            is_requested: false,
            delivery: Delivery::Unknown,
            absences: Absences::default(),
            reservations: Vec::new(),
        }
    }

    pub fn of(info: &'a NodeInfo<'a>) -> Self {
        Self {
            absences: info.absences,
            ..Self::empty(info)
        }
    }

    /// The zone that it is in, or is asked to be in.
    pub fn zone(&self) -> Option<&str> {
        let labels = self
            .info
            .node
            .map_or(&self.info.group.selector, |it| &it.labels);
        (labels.get(ZONE_LABEL).map(Name::as_str)).or_else(|| self.kind.as_ref()?.zone())
    }

    /// Going by its cut alone, so at best [`Readiness::Open`].
    pub fn cut_readiness(&self, want: &Want<'_>) -> Readiness {
        let cut = &want.profile.cut;
        let goes_first =
            |it: &Reservation<'_>| it.span.start < want.span.start && it.cut != Some(cut);
        match self.info.standing {
            _ if self.info.node.is_none() => Readiness::New,
            _ if self.reservations.iter().any(goes_first) => Readiness::NeedsEmptying,
            Standing::Open(open) if open == cut => Readiness::Open,
            Standing::Becoming(next) if next == cut => Readiness::Switching,
            _ => Readiness::NeedsSwitch,
        }
    }

    /// Whether `want`'s selectors and volumes let it go here.
    pub fn suits(&self, want: &Want<'_>) -> bool {
        let is_later = want.class.is_some_and(|it| !it.is_active());
        match (want.placement, self.info.node) {
            (None, _) => true,
            // By a later class's warm-up, today's rented nodes can have made way for others.
            (Some(_), Some(_)) if is_later && self.info.group.scaling == Scaling::Placeholder => {
                self.left_open(want).is_some()
            }
            (Some(placement), Some(node)) => {
                placement.allows(|key| profile_label(want, key).or_else(|| node.label(key)))
            }
            // A node with extra requirements may never come, so none are added to one that others count on.
            (Some(_), None) => self.left_open(want).is_some_and(|open| {
                open.is_anywhere()
                    || !self.is_live()
                    || self
                        .kind
                        .as_ref()
                        .is_some_and(|it| Some(it) == self.asked_by(want).as_ref())
            }),
        }
    }

    /// What a new node is asked to be once `want` is on it.
    pub fn kind_with(&self, want: &Want<'_>) -> Option<Placement> {
        let asked = || {
            self.left_open(want)
                .filter(|open| !open.is_anywhere() && self.info.node.is_none())
        };
        self.kind.clone().or_else(asked)
    }

    /// The kind that `want` alone would ask for.
    fn asked_by(&self, want: &Want<'_>) -> Option<Placement> {
        Self::empty(self.info).left_open(want)
    }

    fn left_open(&self, want: &Want<'_>) -> Option<Placement> {
        let of_group = |key: &str| self.info.group.selector.get(key).map(Name::as_str);
        let of_kind = |key: &str| self.kind.as_ref().filter(|_| key == ZONE_LABEL)?.zone();
        (want.placement?).left_open(|key| {
            profile_label(want, key)
                .or_else(|| of_group(key))
                .or_else(|| of_kind(key))
        })
    }

    /// A packed class takes a node as it is, if pods or a running class keep it from being cut more densely.
    pub fn fitted<'w>(&self, want: &'w Want<'a>) -> Cow<'w, Want<'a>> {
        let is_in_use = |form: &&Profile| {
            self.reservations.iter().any(|it| {
                let has_begun = it.class.is_some_and(|it| it.stage == Stage::Running);
                (has_begun || (it.is_present() && it.outlook == Outlook::Staying))
                    && (it.cut == Some(&form.cut) && overlap(&it.span, &want.span))
            })
        };
        let Some(class) = want.class.filter(|it| !ptr::eq(it.profile, want.profile)) else {
            return Cow::Borrowed(want);
        };
        let mut looser = (class.profile.forms()).take_while(|form| form.cut != want.profile.cut);
        looser
            .find(is_in_use)
            .map_or(Cow::Borrowed(want), |profile| {
                Cow::Owned(Want {
                    profile,
                    ..want.clone()
                })
            })
    }

    /// Whether a class can count on it. Today's stockout says little of a later one.
    pub fn counts_for(&self, class: &Class<'_>) -> bool {
        self.delivery != Delivery::Refused || !class.is_active()
    }

    pub fn seats_of(&self, picked: impl Fn(&Reservation<'a>) -> bool) -> u32 {
        let all = self.reservations.iter();
        all.filter(|it| picked(it)).map(|it| it.seats).sum()
    }

    pub fn live(&self) -> impl Iterator<Item = &Reservation<'a>> {
        self.reservations.iter().filter(|it| it.is_live())
    }

    /// The seats of classes on which nobody sits yet.
    pub fn awaited(&self) -> impl Iterator<Item = &Reservation<'a>> {
        let all = self.reservations.iter();
        all.filter(|it| it.class.is_some() && !it.is_present() && it.holder != Holder::Kept)
    }

    pub fn is_live(&self) -> bool {
        self.live().next().is_some()
    }

    /// The classes that have seats here now, in order of right.
    pub fn live_classes(&self) -> Vec<&'a Class<'a>> {
        let mut classes: Vec<_> = self.live().filter_map(|it| it.class).collect();
        classes.sort_unstable_by_key(|class| class.id);
        classes.dedup_by_key(|class| class.id);
        classes
    }
}

/// The label that a node gets by being cut for `want`.
fn profile_label<'a>(want: &Want<'a>, key: &str) -> Option<&'a str> {
    (key == PROFILE_LABEL).then_some(&want.profile.name)
}
