//! One line of the ledger: whose time it was, when, and how much.

use std::{
    borrow::Borrow,
    iter::Sum,
    ops::{Add, AddAssign, Range, RangeInclusive, Sub},
};

use jiff::civil::Date;

use crate::model::{Amount, Name};

/// Unix time. Kubernetes reports a container's start and finish no more finely.
pub type Second = i64;

pub(super) const HOUR: Second = 3600;
pub(super) const DAY: Second = 24 * HOUR;

/// An [`Amount`] an hour, times seconds. Nothing is divided until it is shown, so sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub gpu: u128,
    pub cost: u128,
}

impl Tally {
    pub fn of(rate: Amount, seconds: Second) -> Self {
        let seconds = u128::try_from(seconds).unwrap_or(0);
        Self {
            gpu: u128::from(rate.gpu) * seconds,
            cost: u128::from(rate.cost) * seconds,
        }
    }

    /// Rounded down.
    pub fn amount(self) -> Amount {
        self.rate(HOUR)
    }

    /// What an hour comes to, if this was used in `seconds`.
    pub(super) fn rate(self, seconds: Second) -> Amount {
        let seconds = u128::from(seconds.unsigned_abs().max(1));
        let each = |figure: u128| u64::try_from(figure / seconds).unwrap_or(u64::MAX);
        Amount {
            gpu: each(self.gpu),
            cost: each(self.cost),
        }
    }

    /// The part that falls in `asked`, if it was used evenly over `span`. The parts of ranges that
    /// adjoin add up to the whole.
    #[must_use]
    pub fn within(self, span: &Range<i64>, asked: &Range<i64>) -> Self {
        if asked.start <= span.start && span.end <= asked.end {
            return self;
        } else if overlap(span, asked).is_empty() {
            return Self::default();
        }
        let whole = u128::from(span.end.abs_diff(span.start));
        let before = |edge: i64| {
            let part = u128::from(edge.clamp(span.start, span.end).abs_diff(span.start));
            self.zip(self, |figure, _| {
                figure / whole * part + figure % whole * part / whole
            })
        };
        before(asked.end) - before(asked.start)
    }

    /// The smaller of each figure.
    pub(super) fn min(self, other: Self) -> Self {
        self.zip(other, u128::min)
    }

    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    fn zip(self, other: Self, combine: impl Fn(u128, u128) -> u128) -> Self {
        Self {
            gpu: combine(self.gpu, other.gpu),
            cost: combine(self.cost, other.cost),
        }
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, u128::saturating_add)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Tally {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, u128::saturating_sub)
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Work,
    /// Work on a spare seat, which fair share leaves out.
    Spare,
    /// Seats that a class booked and did not use.
    Warm,
    /// Empty seats, and GPU pods that Schoolbell did not seat. A top budget pays on a rented node, else the pool.
    Idle,
}

impl Kind {
    /// As reports write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Spare => "spare",
            Self::Warm => "warm",
            Self::Idle => "idle",
        }
    }

    pub fn has_user(self) -> bool {
        matches!(self, Self::Work | Self::Spare)
    }

    pub(super) fn counts_for_fair_share(self) -> bool {
        matches!(self, Self::Work | Self::Warm)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Outside,
    /// A course's notebook that was started outside class. `asked` is when its pod was made.
    Session {
        course: Name,
        asked: Second,
    },
    /// The course is `namespace/name`.
    Window {
        course: Name,
        start: Second,
    },
    /// Compaction no longer tells the windows apart.
    Merged,
}

impl Class {
    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Outside | Self::Session { .. })
    }
}

/// Users times days is what makes a ledger large. So compaction can enter the same time twice: by
/// day and window with no user, and by user over longer spans. A sum takes one of the two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    Both,
    Totals,
    Users,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Account {
    pub pool: Name,
    /// Empty for the pool's own time, and for deleted budgets that compaction has merged.
    pub budget: Name,
    pub kind: Kind,
    /// Empty if no one was named. `None` for time that is no one's, or whose users were merged.
    pub user: Option<Name>,
    pub class: Class,
    /// The budget whose grant paid.
    pub grant: Option<Name>,
    pub view: View,
}

impl Account {
    pub(super) fn idle(pool: Name) -> Self {
        Self {
            pool,
            budget: Name::default(),
            kind: Kind::Idle,
            user: None,
            class: Class::Outside,
            grant: None,
            view: View::Both,
        }
    }

    /// Whether a grant keeps it from counting against the budget at `height` in its own `chain`. One
    /// from a budget that is no longer above its own still covers its own.
    pub fn is_granted_at(&self, chain: &[&str], height: usize) -> bool {
        let giver = |grant| chain.iter().position(|it| *it == grant).unwrap_or(0);
        self.grant
            .as_deref()
            .is_some_and(|grant| giver(grant) >= height)
    }

    /// Whether it counts in a sum by anything but user.
    pub fn in_totals(&self) -> bool {
        self.view != View::Users
    }

    /// Whether it counts in a sum by user.
    pub fn in_users(&self) -> bool {
        self.view != View::Totals
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub account: Account,
    /// From the first second of use to the end of the last. Never empty.
    pub span: Range<Second>,
    /// In the budget's time zone as it then was.
    pub days: RangeInclusive<Date>,
    pub used: Tally,
}

impl Line {
    pub fn used_in(&self, span: &Range<Second>) -> Tally {
        self.used.within(&self.span, span)
    }

    pub fn used_on(&self, days: &RangeInclusive<Date>) -> Tally {
        if days.contains(self.days.start()) && days.contains(self.days.end()) {
            return self.used;
        } else if self.days.end() < days.start() || days.end() < self.days.start() {
            return Tally::default();
        }
        let number = |day: &Date| day.duration_since(Date::ZERO).as_hours() / 24;
        let numbers = |days: &RangeInclusive<Date>| number(days.start())..number(days.end()) + 1;
        self.used.within(&numbers(&self.days), &numbers(days))
    }

    /// No fewer bytes than it takes in a stored object.
    pub fn weight(&self) -> usize {
        /// Three times, two dates, the kind, the view and the separators.
        const FIXED: usize = 82;
        let account = &self.account;
        let course = match &account.class {
            Class::Window { course, .. } | Class::Session { course, .. } => Some(course),
            Class::Outside | Class::Merged => None,
        };
        let names = [&account.pool, &account.budget]
            .into_iter()
            .chain(&account.user)
            .chain(&account.grant)
            .chain(course);
        let digits = |figure: u128| figure.checked_ilog10().unwrap_or(0) as usize + 1;
        FIXED
            + digits(self.used.gpu)
            + digits(self.used.cost)
            + names.map(|name| text_weight(name)).sum::<usize>()
    }
}

/// Any character but those of a usual name may need quotes in CSV, and then an escape in JSON.
fn text_weight(text: &str) -> usize {
    let is_odd = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"-_.@:/".contains(byte);
    match text.bytes().filter(is_odd).count() {
        0 => text.len(),
        odd => text.len() + 5 * odd + 4,
    }
}

pub(super) fn weight(lines: &[Line]) -> usize {
    lines.iter().map(Line::weight).sum()
}

pub(super) fn overlap(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Adds up the lines of each account that fall in one bucket. The result is in order of bucket.
pub(super) fn merge<L: Borrow<Line>, B: Ord>(
    lines: impl IntoIterator<Item = L>,
    mut bucket: impl FnMut(&Line) -> B,
) -> Vec<Line> {
    let used = lines
        .into_iter()
        .filter(|line| !line.borrow().used.is_zero());
    let mut lines: Vec<_> = used.map(|line| (bucket(line.borrow()), line)).collect();
    let order =
        |a: &(B, L), b: &(B, L)| (&a.0, &a.1.borrow().account).cmp(&(&b.0, &b.1.borrow().account));
    // The head is in order already, which a stable sort makes use of.
    lines.sort_by(order);
    let sum = |alike: &[(B, L)]| {
        let mut sum = Line::clone(alike[0].1.borrow());
        for line in alike[1..].iter().map(|it| it.1.borrow()) {
            sum.span = sum.span.start.min(line.span.start)..sum.span.end.max(line.span.end);
            sum.days =
                *sum.days.start().min(line.days.start())..=*sum.days.end().max(line.days.end());
            sum.used += line.used;
        }
        sum
    };
    lines
        .chunk_by(|a, b| order(a, b).is_eq())
        .map(sum)
        .collect()
}
