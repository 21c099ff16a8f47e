//! One meeting of a course, when its earlier ones ended, and what shares its bell.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Cut, Name};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
    pub seats: u32,
    pub profile: Name,
    /// `None` keeps unclaimed seats to the end.
    pub no_show_after: Option<SignedDuration>,
    /// `None` takes any pod of the course.
    pub section: Option<Name>,
}

impl Window {
    pub fn takes(&self, section: Option<&str>) -> bool {
        self.section.is_none() || self.section.as_deref() == section
    }
}

/// By section, the end of the latest window that is over.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LastEnded(BTreeMap<Option<Name>, Timestamp>);

impl LastEnded {
    pub fn note(&mut self, section: Option<&str>, end: Timestamp) {
        let latest = self.0.entry(section.map(Name::from)).or_insert(end);
        *latest = end.max(*latest);
    }

    /// Of the windows that take a pod of this section.
    pub fn of(&self, section: Option<&str>) -> Option<Timestamp> {
        let own = (self.0.iter()).filter(|(it, _)| it.is_none() || it.as_deref() == section);
        own.map(|(_, end)| *end).max()
    }
}

/// The most images that one node may pull: by bell, then by the place of its group and by cut. Two or fewer are left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Crowds(pub(super) BTreeMap<Timestamp, Vec<(usize, Cut, usize)>>);

impl Crowds {
    pub(super) fn images(&self, bell: Timestamp, group: usize, cut: &Cut) -> usize {
        let mut all = self.0.get(&bell).into_iter().flatten();
        (all.find(|it| (it.0, &it.1) == (group, cut))).map_or(0, |it| it.2)
    }
}
