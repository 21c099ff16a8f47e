//! Turns intervals into lines, by dividing each second of each node among those who had it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    slice,
};

use foldhash::HashMap;
use jiff::{Timestamp, civil::Date};

use super::{
    ClassWindow, Meter, Price, Reading, Rules,
    line::{Account, Class, HOUR, Kind, Line, Second, Tally, overlap},
    meter::{History, PodInterval},
    nodes::{NodeInterval, NodeState},
    rules::timestamp,
};
use crate::model::{Amount, Name};

/// Seconds between checkpoints.
pub const INTERVAL: Second = 15;
/// Seconds by which a checkpoint trails the clock, so that news of a container's end comes first.
pub const TRAIL: Second = 3;

/// A rate that held for a span of time.
struct Charge {
    account: Account,
    span: Range<Second>,
    rate: Amount,
}

impl Meter {
    /// When to take the next reading, after an observation. `None` while nothing runs.
    pub fn due(&self) -> Option<Timestamp> {
        let written = self.written.unwrap_or(0);
        let is_free = |rate: Amount| rate == Amount::default();
        let paid = self.states().filter(|it| !is_free(it.state.rate));
        let pods = self.pods().filter(|it| !is_free(it.rate));
        let spans = (paid.map(|interval| &interval.span)).chain(pods.map(|pod| &pod.span));
        let unwritten = spans.filter(|span| span.end > written.max(span.start));
        let refunds = self
            .pods()
            .any(is_overcharged)
            .then(|| written..written + 1);
        let all = (unwritten.cloned().chain(refunds))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        let regular = (written + INTERVAL).max(all.start + 1);
        // Once the last node has gone, there is nothing to wait for.
        let last = (!self.is_running()).then_some(all.end);
        Some(timestamp(regular.min(last.unwrap_or(regular)) + TRAIL))
    }

    /// `None` unless one is due.
    pub fn read(&mut self, rules: &Rules) -> Option<Reading> {
        let is_due = Some(self.due()?.as_second()) <= self.last_seen;
        is_due.then(|| self.read_early(rules))?
    }

    /// `None` if there is nothing to write.
    pub fn read_early(&mut self, rules: &Rules) -> Option<Reading> {
        let until = self.due().and(self.last_seen)? - TRAIL;
        if Some(until) <= self.written {
            return None;
        }
        let current = self.states().filter(|it| it.span.contains(&until));
        let price = |it: &NodeInterval| Price {
            pool: it.state.pool.clone(),
            group: it.state.group.clone(),
            per_hour: it.state.rate.cost,
        };
        let prices: BTreeSet<Price> = current.map(price).collect();
        let classes = self.classes.values().flat_map(BTreeMap::values);
        let mut classes: Vec<_> = classes.filter(|it| it.span.end > until).cloned().collect();
        classes.sort_by(|a, b| (&a.course, a.start).cmp(&(&b.course, b.start)));
        let refunds = |history: &History| {
            let lines = slices(self.refunds_on(history), rules, Some(until));
            let last = history.node.states.last().map(|it| it.state.idle.clone());
            rules
                .merge_finely(lines, until)
                .into_iter()
                .map(move |line| {
                    let of_pool = || Account::idle(line.account.pool.clone());
                    (last.clone().unwrap_or_else(of_pool), line)
                })
        };
        let reading = Reading {
            until,
            lines: slices(self.charges(until), rules, Some(until)),
            refunds: self.nodes.values().flat_map(refunds).collect(),
            prices: prices.into_iter().collect(),
            classes,
        };
        self.read = Some(until);
        for pod in self.nodes.values_mut().flat_map(|node| &mut node.pods) {
            pod.read_to = Some(pod.span.end.min(until));
        }
        Some(reading)
    }

    /// All that has been used since the head that the meter follows, up to the last observation.
    pub fn unwritten(&self, rules: &Rules) -> Vec<Line> {
        slices(self.charges(self.last_seen.unwrap_or(0)), rules, None)
    }

    fn charges(&self, until: Second) -> impl Iterator<Item = Charge> {
        let range = self.written.unwrap_or(0)..until;
        let nodes = self.nodes.values();
        let boots = nodes
            .clone()
            .filter_map(move |it| it.node.boot_within(&(range.start..until)));
        let boots = boots.flat_map(|it| self.charges_on(slice::from_ref(&it), &[], &it.span));
        boots.chain(nodes.flat_map(move |it| self.charges_on(&it.node.states, &it.pods, &range)))
    }

    fn charges_on(
        &self,
        states: &[NodeInterval],
        pods: &[PodInterval],
        range: &Range<Second>,
    ) -> Vec<Charge> {
        let is_in_range = |it: &&PodInterval| !overlap(&it.span, range).is_empty();
        let pods: Vec<_> = pods.iter().filter(is_in_range).collect();
        let in_span = |span: Range<Second>| {
            let node = states.iter().find(|it| it.span.contains(&span.start));
            let is_running = |it: &&PodInterval| it.span.contains(&span.start);
            let running: Vec<_> = pods.iter().copied().filter(is_running).collect();
            let shares = self.divide(node.map(|it| &it.state), &running, span.start);
            shares.into_iter().map(move |(account, rate)| Charge {
                account,
                span: span.clone(),
                rate,
            })
        };
        (self
            .steady_spans(states, &pods, range)
            .into_iter()
            .flat_map(in_span))
        .collect()
    }

    fn refunds_on(&self, node: &History) -> impl Iterator<Item = Charge> {
        let overcharged = node.pods.iter().filter(|it| is_overcharged(it));
        overcharged.flat_map(move |pod| {
            let excess = pod.span.end.max(pod.span.start)..pod.charged_to.unwrap_or(0);
            let spans = self.steady_spans(&[], &[pod], &excess);
            spans.into_iter().map(move |span| Charge {
                account: self.account_of(pod, span.start),
                span,
                rate: pod.rate,
            })
        })
    }

    /// Cuts `range` wherever anything on a node changes.
    fn steady_spans(
        &self,
        intervals: &[NodeInterval],
        pods: &[&PodInterval],
        range: &Range<Second>,
    ) -> Vec<Range<Second>> {
        if range.is_empty() {
            return Vec::new();
        }
        let booked = intervals.iter().flat_map(|interval| &interval.state.booked);
        let courses = (booked.map(|booked| &booked.course))
            .chain(pods.iter().filter_map(|pod| pod.course.as_ref()));
        let bells = (courses.filter_map(|course| self.classes.get(course)))
            .flat_map(BTreeMap::values)
            .flat_map(ClassWindow::edges);
        let spans = (intervals.iter().map(|it| &it.span)).chain(pods.iter().map(|it| &it.span));
        let mut edges: Vec<Second> = (spans.flat_map(|span| [span.start, span.end]))
            .chain(bells)
            .filter(|edge| range.contains(edge))
            .chain([range.start, range.end])
            .collect();
        edges.sort_unstable();
        edges.dedup();
        edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Pods pay first, then classes and standby for their empty seats, and the rest is idle. The costs add
    /// up to the node's price.
    fn divide(
        &self,
        node: Option<&NodeState>,
        pods: &[&PodInterval],
        time: Second,
    ) -> Vec<(Account, Amount)> {
        let asked: Amount = pods.iter().map(|pod| pod.rate).sum();
        // After a price cut, the pods' terms can come to more than their node costs.
        let price = node.map_or(asked.cost, |node| node.rate.cost.min(asked.cost));
        let charge = |pod: &&PodInterval| {
            let cost = pod.rate.part(price, asked.cost).cost;
            (self.account_of(pod, time), Amount { cost, ..pod.rate })
        };
        let mut shares: Vec<_> = pods.iter().map(charge).collect();
        let Some(node) = node else {
            return shares;
        };

        let mut left = node.rate - shares.iter().map(|(_, rate)| *rate).sum();
        let mut in_use: BTreeMap<&str, u32> = BTreeMap::new();
        for (pod, (account, _)) in pods.iter().zip(&shares) {
            if let Some(course) = pod.course.as_ref().filter(|_| !account.class.is_outside()) {
                *in_use.entry(course).or_default() += pod.seats;
            }
        }
        let mut warm = |whole: Amount, budget: &Name, class| {
            // A seat that is lent, or that the class before still holds, is paid for already.
            let rate = whole.part(left.gpu.min(whole.gpu), whole.gpu).min(left);
            left = left - rate;
            let account = Account {
                budget: budget.clone(),
                kind: Kind::Warm,
                class,
                ..Account::idle(node.pool.clone())
            };
            shares.push((account, rate));
        };
        for booked in &node.booked {
            let class = (self.classes.get(&booked.course)).and_then(|it| it.get(&booked.start));
            let Some(class) = class.filter(|class| class.span.contains(&time)) else {
                continue;
            };
            let in_use = in_use.entry(&booked.course).or_default();
            let empty = booked.seats.saturating_sub(*in_use);
            *in_use = in_use.saturating_sub(booked.seats);
            let whole = node.rate.part(empty.into(), booked.out_of.into());
            warm(whole, &class.budget, class.class());
        }
        for (budget, whole) in &node.standby {
            warm(*whole, budget, Class::Outside);
        }
        shares.push((node.idle.clone(), left));
        shares.retain(|(_, rate)| *rate != Amount::default());
        shares
    }

    /// A course's pod belongs to its section's window that is running, else to the one being warmed. Of
    /// sections that overlap, it is in the last that had begun when it started.
    fn account_of(&self, pod: &PodInterval, time: Second) -> Account {
        let classes = pod.course.as_ref().and_then(|it| self.classes.get(it));
        let current = || {
            (classes.into_iter().flat_map(BTreeMap::values))
                .filter(|it| it.span.contains(&time) && it.takes(pod.section.as_deref()))
        };
        let class =
            (current().rfind(|class| class.start <= pod.span.start)).or_else(|| current().next());
        Account {
            class: class.map_or_else(|| pod.account.class.clone(), ClassWindow::class),
            ..pod.account.clone()
        }
    }
}

fn is_overcharged(pod: &PodInterval) -> bool {
    pod.charged_to > Some(pod.span.end)
}

/// Cuts charges at each hour and local midnight, and at each step of the lookback window that ends
/// at `stepped_to`.
fn slices(
    charges: impl Iterator<Item = Charge>,
    rules: &Rules,
    stepped_to: Option<Second>,
) -> Vec<Line> {
    let next = |time: Second, step: Second| (time.div_euclid(step) + 1) * step;
    let mut days: HashMap<(Name, Second), (Date, Second)> = HashMap::default();
    let mut lines = Vec::new();
    for charge in charges {
        let (account, span, rate) = (charge.account, charge.span, charge.rate);
        let (pool, budget) = (&account.pool, &account.budget);
        let steps = (stepped_to.filter(|_| account.kind.counts_for_fair_share()))
            .map(|end| (rules.window_start(pool, end), rules.step(pool)));
        let mut from = span.start;
        while from < span.end {
            let (day, midnight) =
                *(days.entry((budget.clone(), from))).or_insert_with(|| rules.day_at(budget, from));
            let step_end = steps.map_or(Second::MAX, |(start, step)| {
                next(from.max(start - step), step)
            });
            let to = next(from, HOUR).min(midnight).min(step_end).min(span.end);
            lines.push(Line {
                account: account.clone(),
                span: from..to,
                days: day..=day,
                used: Tally::of(rate, to - from),
            });
            from = to;
        }
    }
    lines
}
