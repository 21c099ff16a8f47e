//! What the classes of a course's whole timetable will be charged. A snapshot lists only the near ones.

use std::{
    iter::Sum,
    ops::{Add, Range, Sub},
};

use jiff::{SignedDuration, Timestamp};

use super::Amount;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Charge {
    /// Its seats, from its warm-up to its end. Its own budget pays for those.
    pub seats: Amount,
    /// The rest of its rented nodes in that time. The top budget pays for that.
    pub idle: Amount,
    /// Those nodes from its end until they go, which the top budget pays for too.
    pub tail: Amount,
}

impl Charge {
    /// What a budget that is, or is above, the class's own is asked for.
    pub fn for_budget(self, is_top: bool) -> Amount {
        if is_top {
            self.seats + self.idle + self.tail
        } else {
            self.seats
        }
    }

    fn zip(self, other: Self, combine: fn(Amount, Amount) -> Amount) -> Self {
        Self {
            seats: combine(self.seats, other.seats),
            idle: combine(self.idle, other.idle),
            tail: combine(self.tail, other.tail),
        }
    }
}

impl Add for Charge {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, Add::add)
    }
}

impl Sub for Charge {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, Sub::sub)
    }
}

impl Sum for Charge {
    fn sum<I: Iterator<Item = Self>>(charges: I) -> Self {
        charges.fold(Self::default(), Add::add)
    }
}

/// Running totals by bell, so that the sum over any dates takes two searches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Commitments {
    /// Apart from the rest, so that a search reads little.
    starts: Vec<Timestamp>,
    classes: Vec<Class>,
    /// Of any class with its warm-up.
    longest: SignedDuration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Class {
    /// From its warm-up to its end.
    span: Range<Timestamp>,
    /// With those before it.
    total: Charge,
}

impl Commitments {
    /// Each with its start, and its span from its warm-up to its end.
    pub(crate) fn of(mut charges: Vec<(Timestamp, Range<Timestamp>, Charge)>) -> Self {
        charges.sort_by_key(|(start, ..)| *start);
        let mut all = Self::default();
        for (start, span, charge) in charges {
            all.longest = all.longest.max(span.end.duration_since(span.start));
            let total = all.before(all.classes.len()) + charge;
            all.starts.push(start);
            all.classes.push(Class { span, total });
        }
        all
    }

    /// The first start at or after `time`.
    pub(crate) fn first_from(&self, time: Timestamp) -> Option<Timestamp> {
        self.starts.get(self.place_of(time)).copied()
    }

    /// Of the classes that begin within `starts`.
    pub fn within(&self, starts: Range<Timestamp>) -> Charge {
        self.before(self.place_of(starts.end)) - self.before(self.place_of(starts.start))
    }

    /// The same, but only what is still to come at `now`. A class that is over has left its tail to its nodes.
    pub fn rest(&self, starts: Range<Timestamp>, now: Timestamp) -> Charge {
        let near = starts.start.max(now - self.longest).min(starts.end);
        let gone = self
            .begun(near..starts.end, now)
            .map(|(whole, rest)| whole - rest);
        self.within(near..starts.end) - gone.sum()
    }

    /// Of the classes that are running or being warmed and begin before `end`: what they have come to so far,
    /// and the rest.
    pub(crate) fn under_way(
        &self,
        end: Timestamp,
        now: Timestamp,
    ) -> impl Iterator<Item = (Charge, Charge)> {
        let begun = self.begun(now - self.longest..end, now);
        (begun.filter(|(_, rest)| *rest != Charge::default()))
            .map(|(whole, rest)| (whole - rest, rest))
    }

    /// The whole and the rest of each whose warm-up has begun.
    fn begun(
        &self,
        starts: Range<Timestamp>,
        now: Timestamp,
    ) -> impl Iterator<Item = (Charge, Charge)> {
        let places = self.place_of(starts.start)..self.place_of(starts.end.min(now + self.longest));
        let places = places.filter(move |it| self.classes[*it].span.start <= now);
        places.map(move |place| {
            let Range { start, end } = self.classes[place].span;
            let whole = self.before(place + 1) - self.before(place);
            let seconds = |from: Timestamp| end.duration_since(from).as_secs().unsigned_abs();
            let part = |it: Amount| it.part(seconds(now), seconds(start));
            let rest = (now < end).then(|| Charge {
                seats: part(whole.seats),
                idle: part(whole.idle),
                ..whole
            });
            (whole, rest.unwrap_or_default())
        })
    }

    fn place_of(&self, time: Timestamp) -> usize {
        self.starts.partition_point(|start| *start < time)
    }

    fn before(&self, place: usize) -> Charge {
        (self.classes[..place].last()).map_or_else(Charge::default, |it| it.total)
    }
}
