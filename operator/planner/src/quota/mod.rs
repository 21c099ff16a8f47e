//! What each budget has used, owes and holds. One set of quotas serves every pool in a pass, so no
//! two pools can promise the same hour.

mod bills;
mod classes;
mod grants;
mod limits;
mod rates;
mod rent;
mod report;
mod running;
mod tree;

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

pub use bills::{Bill, bills};
pub(crate) use limits::Payment;
pub(crate) use rates::{Rates, part_of};
pub(crate) use rent::Tenancy;
pub(crate) use tree::{BudgetId, Tree};

use self::rent::Rent;
use crate::{
    Amount, Charge, Course, NameId, Node, Period, Pod, Pool, Seat, Snapshot, Spent, Window, Work,
    clock::Clock,
    inventory::{Inventory, NodeId},
    model::GangKey,
};

pub(crate) struct Quotas<'a> {
    pub tree: Tree<'a>,
    pub rates: Rates<'a>,
    snapshot: &'a Snapshot,
    now: Timestamp,
    accounts: Vec<Account<'a>>,
    /// Whether any budget has `maxGpus`.
    caps_gpus: bool,
    /// Whether any at the top of a tree has a limit.
    pub counts_rent: bool,
    /// The rented nodes that have work outside class, if that is counted.
    rented: HashSet<NameId>,
}

/// One budget's current period, with the budgets below it.
struct Account<'a> {
    period: Period,
    /// What its limit counts.
    used: Amount,
    committed: Amount,
    /// See [`Quotas::under_way`]. Kept only under a limit.
    under_way: (Amount, Amount),
    /// Whether `committed` lacks a course's classes.
    is_unpriced: bool,
    /// Kept only for a top budget with a limit.
    rent: Option<Rent<'a>>,
    /// The sums of each [`Draw`] outside class.
    contracts: Amount,
    firm: Amount,
    /// The part of `firm` that work will not use, as it is being stopped.
    spared: Amount,
    /// Millionths of a GPU, held outside class.
    gpus: u64,
    /// The part of `gpus` that is being taken back.
    shed: u64,
    /// The GPUs that each near class has.
    classes: Vec<(Range<Timestamp>, u64)>,
    courses: Vec<&'a Course>,
    users: HashMap<NameId, Holding>,
    /// By user, what its courses' grants add.
    granted: HashMap<&'a str, u64>,
}

impl Account<'_> {
    /// What it has used, and may yet have to pay whatever is decided now.
    fn taken(&self) -> Amount {
        self.used + self.committed + self.firm + self.idle()
    }

    fn idle(&self) -> Amount {
        self.rent.as_ref().map(|it| it.idle).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Default)]
struct Holding {
    seats: u32,
    /// Firm GPU time, against the limit for each user and against this budget's grants.
    firm: u64,
    firm_on_grants: u64,
}

/// What work outside class may still take from its budget.
#[derive(Clone)]
pub(crate) struct Draw<'a> {
    pub work: &'a Work,
    pub rate: Amount,
    /// The rest of its minimum runtime.
    pub contract: Amount,
    /// For as long as it cannot be stopped.
    pub until: Timestamp,
    /// Until then.
    pub firm: Amount,
    /// Those of its seats that are on rented nodes.
    pub tenancies: Vec<Tenancy<'a>>,
    /// For a notebook, how long it takes to stop. It may start on a budget's last minute, and is then
    /// promised that much.
    shortest: Option<SignedDuration>,
}

impl<'a> Draw<'a> {
    /// `left` is the rest of its contract.
    pub fn new(
        pod: &'a Pod,
        rate: Amount,
        left: SignedDuration,
        pool: &Pool,
        now: Timestamp,
    ) -> Self {
        let notice = pool.recheck() + pool.reclaim.warning_for(pod);
        let to_stop = left.max(notice) + pod.grace();
        Self {
            work: &pod.work,
            rate,
            contract: rate.over(left),
            until: now + to_stop,
            firm: rate.over(to_stop),
            tenancies: Vec::new(),
            shortest: pod.notebook.then(|| notice + pod.grace()),
        }
    }

    /// No seats yet. Those that are added can be given up at the next look.
    pub fn of_standby(work: &'a Work, Inventory { pool, clock, .. }: &Inventory<'_>) -> Self {
        Self {
            work,
            rate: Amount::default(),
            contract: Amount::default(),
            until: clock.now + pool.recheck(),
            firm: Amount::default(),
            tenancies: Vec::new(),
            shortest: None,
        }
    }

    pub fn add_seat(&mut self, rate: Amount, tenancy: Option<Tenancy<'a>>, now: Timestamp) {
        self.rate += rate;
        self.firm = self.rate.over(self.until.duration_since(now));
        self.tenancies.extend(tenancy);
    }

    /// What must be left for it to start.
    fn least(&self) -> Amount {
        if self.shortest.is_some() {
            Amount::default()
        } else {
            self.firm
        }
    }

    pub fn of_seated(pod: &'a Pod, seat: &Seat, pool: &Pool, now: Timestamp) -> Self {
        let ends = seat.started.unwrap_or(now) + seat.terms.contract;
        Self::new(pod, seat.terms.rate, ends.duration_since(now), pool, now)
    }
}

impl<'a> Quotas<'a> {
    pub fn open(snapshot: &'a Snapshot, clock: &Clock) -> Self {
        let (tree, now) = (Tree::of(snapshot), clock.now);
        let accounts = tree.iter().map(|budget| {
            let period = budget.period_at(now);
            period.ends.map(|end| clock.reached(end));
            Account {
                period,
                used: (spent(snapshot, &budget.name).map(|it| it.total - it.granted)).sum(),
                committed: Amount::default(),
                under_way: Default::default(),
                is_unpriced: false,
                rent: (budget.parent.is_none() && budget.has_limit()).then(Rent::default),
                contracts: Amount::default(),
                firm: Amount::default(),
                spared: Amount::default(),
                gpus: 0,
                shed: 0,
                classes: Vec::new(),
                courses: Vec::new(),
                users: HashMap::default(),
                granted: HashMap::default(),
            }
        });
        let caps_gpus = tree.iter().any(|it| it.max_gpus.is_some());
        let accounts: Vec<_> = accounts.collect();
        let mut quotas = Self {
            counts_rent: accounts.iter().any(|it| it.rent.is_some()),
            accounts,
            caps_gpus,
            rented: HashSet::default(),
            tree,
            rates: Rates::of(snapshot),
            snapshot,
            now,
        };
        for course in bills::timetables(snapshot) {
            for id in quotas.tree.chain(&course.budget) {
                quotas.accounts[id].courses.push(course);
                quotas.accounts[id].is_unpriced |= course.commitments.is_none();
            }
        }
        for id in 0..quotas.accounts.len() {
            let ends = quotas.accounts[id].period.ends.unwrap_or(Timestamp::MAX);
            quotas.accounts[id].committed = quotas.committed_until(id, ends);
            if quotas.accounts[id].period.limit.is_set() {
                quotas.accounts[id].under_way = quotas.under_way(id, Timestamp::MAX);
            }
        }
        if quotas.tree.iter().any(|it| it.per_user.seats.is_some()) {
            let seated = snapshot.pods.iter().filter(|pod| pod.seat().is_some());
            for pod in seated.filter(|pod| !snapshot.is_lost(pod, |at| clock.reached(at))) {
                quotas.count_seats(pod);
            }
        }
        quotas
    }

    /// Enters a pool's seated pods, each with its node and whether it is in class.
    pub fn enter_seated(
        &mut self,
        Inventory { pool, nodes, .. }: &Inventory<'a>,
        pods: impl Iterator<Item = (&'a Pod, Option<NodeId>, bool)> + Clone,
    ) {
        let seats =
            pods.filter_map(|(pod, node, in_class)| Some((pod, pod.seat()?, node, in_class)));
        // The pods of a Job or group can only be stopped together.
        let mut ends: HashMap<GangKey<'_>, Timestamp> = HashMap::default();
        for (pod, seat, ..) in
            (seats.clone()).filter(|(pod, ..)| !pod.notebook && pod.gone_by.is_none())
        {
            let end = ends.entry(pod.gang()).or_insert(self.now);
            *end = (*end).max(seat.started.unwrap_or(self.now) + seat.terms.contract);
        }
        let counts_rent = self.counts_rent;
        for (pod, seat, node, is_in_class) in seats.filter(|it| counts_rent || !it.3) {
            let (rate, now) = (seat.terms.rate, self.now);
            let mut draw = match ends.get(&pod.gang()).filter(|_| !pod.notebook) {
                Some(end) => Draw::new(pod, rate, end.duration_since(now), pool, now),
                None => Draw::of_seated(pod, seat, pool, now),
            };
            let keeps = node.filter(|_| counts_rent && !seat.terms.spare && pod.gone_by.is_none());
            let tenancy =
                keeps.and_then(|id| Tenancy::on((id, &nodes[id]), rate, SignedDuration::ZERO));
            if is_in_class {
                if let Some((it, rent)) = tenancy.zip(self.rent_of(&pod.work)) {
                    rent.add_student(&it, draw.shortest.unwrap_or_default());
                }
                continue;
            }
            if pod.gone_by.is_some() {
                (draw.contract, draw.firm) = Default::default();
            }
            draw.tenancies.extend(tenancy);
            self.rented.extend(tenancy.map(|_| seat.node.id()));
            self.promise(&draw, seat.terms.grant.as_deref());
        }
    }

    /// Enters the rest of each node's tail, unless it `is_booked` and that is in a class's commitment.
    pub fn enter_tails(&mut self, inventory: &Inventory<'a>, is_booked: impl Fn(NodeId) -> bool) {
        let (now, counts_rent) = (self.now, self.counts_rent);
        for (id, info) in inventory
            .nodes
            .iter()
            .enumerate()
            .take_while(|_| counts_rent)
        {
            let idle_since = info.node.and_then(Node::idle_since).unwrap_or(now);
            if let Some(payer) = info.node.and_then(Node::payer)
                && !(payer.class.is_some() && is_booked(id))
                && let Some(top) = self.tree.id(&payer.budget)
                && let Some(rent) = &mut self.accounts[top].rent
                && let Some(it) = Tenancy::on(
                    (id, info),
                    Amount::default(),
                    idle_since.duration_since(now),
                )
            {
                rent.add(&it, SignedDuration::ZERO, now);
            }
        }
    }

    /// Counts the nodes that are asked for on behalf of work, which come whether or not it then starts.
    pub fn promise_nodes(&mut self, draw: &Draw<'a>) {
        let now = self.now;
        for it in &draw.tenancies {
            if let Some(rent) = self.rent_of(draw.work) {
                rent.add(it, draw.until.duration_since(now), now);
            }
        }
    }

    fn rent_of(&mut self, work: &Work) -> Option<&mut Rent<'a>> {
        self.accounts[self.tree.top(&work.budget)?].rent.as_mut()
    }

    /// A class's booking covers all its students but those beyond its seats.
    pub fn enter_overflow(&mut self, course: &Course, window: &Window, students: u32) {
        let gpus = (self.rates.usual(course, &window.profile) * students).gpu;
        for id in self.tree.chain(&course.budget) {
            (self.accounts[id].classes).push((self.now..window.end, gpus));
        }
    }

    pub fn count_seats(&mut self, pod: &'a Pod) {
        for id in self
            .tree
            .chain(&pod.work.budget)
            .filter(|_| !pod.work.is_service)
        {
            if self.tree[id].per_user.seats.is_some() {
                let holding = self.accounts[id]
                    .users
                    .entry(pod.work.user.id())
                    .or_default();
                holding.seats += pod.gpus;
            }
        }
    }

    /// A grant relieves its own budget and those below it.
    pub fn promise(&mut self, draw: &Draw<'a>, grant: Option<&str>) {
        let mut covered = self.giver(draw.work, grant).is_some();
        for id in self.tree.chain(&draw.work.budget) {
            let account = &mut self.accounts[id];
            let holding = account.users.entry(draw.work.user.id()).or_default();
            account.gpus += draw.rate.gpu;
            if !covered {
                holding.firm += draw.firm.gpu;
                account.contracts += draw.contract;
                account.firm += draw.firm;
            } else if grant == Some(&self.tree[id].name) {
                holding.firm_on_grants += draw.firm.gpu;
                covered = false;
            }
        }
        self.promise_nodes(draw);
    }

    /// How far above the work's budget the named one is.
    fn giver(&self, work: &Work, grant: Option<&str>) -> Option<usize> {
        let grant = grant?;
        (self.tree.chain(&work.budget)).position(|id| self.tree[id].name == grant)
    }

    /// The rest of the classes under way, and all of those that begin before `end`.
    fn committed_until(&self, id: BudgetId, end: Timestamp) -> Amount {
        let priced = (self.accounts[id].courses.iter()).filter_map(|it| it.commitments.as_ref());
        let rest: Charge = priced
            .map(|it| it.rest(Timestamp::MIN..end, self.now))
            .sum();
        rest.for_budget(self.tree.parent(id).is_none())
    }
}

/// What the ledger holds of a budget, and what it does not hold yet.
fn spent<'a>(snapshot: &'a Snapshot, budget: &'a str) -> impl Iterator<Item = &'a Spent> {
    let usages = [&*snapshot.written, &snapshot.unwritten].into_iter();
    usages.filter_map(move |usage| usage.spent.get(budget))
}
