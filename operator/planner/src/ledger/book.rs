//! The stored ledger: a head that each checkpoint replaces, and sealed pages that never change.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{
    Parents, Rules,
    compact::{Compactor, gone_weight},
    line::{Account, Class, Line, Second, overlap, weight},
};
use crate::model::Name;

pub type Page = Arc<[Line]>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Head {
    /// Everything before it is in the lines, and nothing after.
    pub until: Option<Second>,
    pub lines: Vec<Line>,
    /// The pages that count, by number, oldest first.
    pub pages: Vec<u64>,
    /// A lower number that `pages` lacks will never count again, and its page can be deleted.
    pub next_page: u64,
    pub parents: Parents,
    pub prices: Vec<Price>,
    pub classes: Vec<ClassWindow>,
}

/// What a node of a group cost at a checkpoint. It holds through an outage that follows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Price {
    pub pool: Name,
    pub group: Name,
    pub per_hour: u64,
}

/// A class that is being warmed, or is running. Snapshots stop listing it when it ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassWindow {
    pub course: Name,
    pub budget: Name,
    pub profile: Name,
    pub start: Second,
    /// With its lead time.
    pub span: Range<Second>,
    /// Those that meet then. Empty if it takes any pod of the course.
    pub sections: Vec<Name>,
}

/// What a checkpoint adds to the head that the meter follows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub until: Second,
    pub lines: Vec<Line>,
    /// Time that was charged to pods whose end came to light only afterwards, with who has it as idle time.
    pub refunds: Vec<(Account, Line)>,
    /// As of `until`.
    pub prices: Vec<Price>,
    pub classes: Vec<ClassWindow>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sizes {
    /// The most that the lines of the head or of a page weigh.
    pub page: usize,
    /// More pages than this are compacted to three quarters of it.
    pub pages: usize,
}

impl Default for Sizes {
    /// etcd takes objects of up to 1.5 MiB.
    fn default() -> Self {
        Self {
            page: 1_000_000,
            pages: 32,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub head: Arc<Head>,
    /// All that are stored, whether or not the head lists them.
    pub pages: BTreeMap<u64, Page>,
}

/// Create the pages, then replace the head if it has not changed. Until then nothing counts.
#[derive(Debug, Clone, PartialEq)]
pub struct Checkpoint {
    pub pages: BTreeMap<u64, Page>,
    pub head: Head,
}

impl Ledger {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        let pages = self.head.pages.iter().filter_map(|it| self.pages.get(it));
        pages.flat_map(|page| page.iter()).chain(&self.head.lines)
    }

    /// Pages that count, and are not here.
    pub fn missing(&self) -> impl Iterator<Item = u64> {
        (self.head.pages.iter().copied()).filter(|number| !self.pages.contains_key(number))
    }

    pub fn checkpoint(&self, reading: Reading, rules: &Rules, sizes: Sizes) -> Checkpoint {
        let mut next = Checkpoint {
            pages: BTreeMap::new(),
            head: Head::clone(&self.head),
        };
        // Pages of a checkpoint that failed are disowned first, or each failure would leave more.
        if let Some((&stray, _)) = self.pages.range(self.head.next_page..).next_back() {
            next.head.next_page = stray + 1;
            return next;
        }

        let (head, until) = (&mut next.head, reading.until);
        let charged = reading.lines.iter().filter(|line| !line.used.is_zero());
        let charged = charged.map(|line| &*line.account.budget);
        head.parents = rules.parents_of(charged.chain(self.head.parents.keys().map(|it| &**it)));
        for (idle, refund) in &reading.refunds {
            take_back(&mut head.lines, refund, idle, rules);
        }
        head.lines = rules.merge_finely(head.lines.iter().chain(&reading.lines), until);
        drop(reading.lines);
        (head.until, head.prices, head.classes) = (Some(until), reading.prices, reading.classes);

        let mut loose = settled(&mut head.lines, until, sizes);
        if let Some(last) = head.pages.last().and_then(|last| self.pages.get(last))
            && !loose.is_empty()
        {
            loose = rules.merge_finely(last.iter().chain(&loose), until);
            head.pages.pop();
        }
        let mut pages = paginate(loose, sizes);
        let count = head.pages.len() + pages.len();
        // Where what decisions need is too much by itself, only a further page is worth another try.
        let is_full = count > sizes.pages.max(self.head.pages.len());
        let is_whole = self.missing().next().is_none();
        if is_full || (is_whole && gone_weight(rules, &head.parents) > sizes.page / 8) {
            let sealed = head.pages.iter().filter_map(|it| self.pages.get(it));
            let lines = (sealed.chain(&pages).flat_map(|page| page.iter().cloned()))
                .chain(head.lines.drain(..));
            let compactor = Compactor::new(rules, until);
            let lines = compactor.forget_budgets(lines.collect(), sizes.page / 16);
            let lines = compactor.shrink(lines, sizes.page * sizes.pages / 4 * 3);
            if is_whole {
                head.parents = rules.parents_of(lines.iter().map(|line| &*line.account.budget));
            }
            head.pages = self.missing().collect();
            pages = paginate(lines, sizes);
        }
        for page in pages {
            head.pages.push(head.next_page);
            next.pages.insert(head.next_page, page);
            head.next_page += 1;
        }
        next
    }
}

impl ClassWindow {
    pub(super) fn takes(&self, section: Option<&str>) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|it| Some(it.as_str()) == section)
    }

    pub(super) fn class(&self) -> Class {
        Class::Window {
            course: self.course.clone(),
            start: self.start,
        }
    }

    pub(super) fn edges(&self) -> [Second; 3] {
        [self.span.start, self.start, self.span.end]
    }
}

impl Head {
    pub fn has_dropped(&self, page: u64) -> bool {
        page < self.next_page && !self.pages.contains(&page)
    }
}

/// Moves time from a pod's lines to its node's idle time, as far as the head still holds it.
fn take_back(lines: &mut Vec<Line>, refund: &Line, idle: &Account, rules: &Rules) {
    let mut owed = refund.used;
    for line in lines.iter_mut() {
        if line.account == refund.account && !overlap(&line.span, &refund.span).is_empty() {
            let taken = owed.min(line.used);
            (line.used, owed) = (line.used - taken, owed - taken);
        }
    }
    let (day, _) = rules.day_at(&idle.budget, refund.span.start);
    lines.push(Line {
        account: idle.clone(),
        span: refund.span.clone(),
        days: day..=day,
        used: refund.used - owed,
    });
}

/// Takes the lines to seal out of a head, which is kept small as it is written so often.
fn settled(lines: &mut Vec<Line>, until: Second, sizes: Sizes) -> Vec<Line> {
    let has_ended = |line: &Line| line.span.end < until;
    let all = weight(lines);
    let ended: usize = (lines.iter().filter(|it| has_ended(it)).map(Line::weight)).sum();
    if all - ended > sizes.page {
        std::mem::take(lines)
    } else if all > sizes.page || ended > sizes.page / 16 {
        lines.extract_if(.., |line| has_ended(line)).collect()
    } else {
        Vec::new()
    }
}

fn paginate(lines: Vec<Line>, sizes: Sizes) -> Vec<Page> {
    let (mut pages, mut page, mut filled) = (Vec::new(), Vec::new(), 0);
    for line in lines {
        if filled + line.weight() > sizes.page && !page.is_empty() {
            pages.push(std::mem::take(&mut page).into());
            filled = 0;
        }
        filled += line.weight();
        page.push(line);
    }
    pages.extend((!page.is_empty()).then(|| page.into()));
    pages
}
