//! What the rented nodes that work outside class keeps up may yet cost its top budget.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::{Amount, inventory::NodeInfo};

/// A pool, and a machine's place in its timeline.
type Key<'a> = (&'a str, usize);

/// One pod's seats on a rented node.
#[derive(Clone, Copy)]
pub(crate) struct Tenancy<'a> {
    key: Key<'a>,
    node: Amount,
    seats: Amount,
    /// How much longer the node is paid for than the pod runs: before it starts, and after it has gone.
    margin: SignedDuration,
}

impl<'a> Tenancy<'a> {
    /// `None` for a node that would be up anyway. The pod is to start after `wait`.
    pub fn on(
        (place, info): (usize, &NodeInfo<'a>),
        seats: Amount,
        wait: SignedDuration,
    ) -> Option<Self> {
        info.is_rented.then(|| Self {
            key: (&info.pool.name, place),
            node: info.rate(),
            seats,
            margin: wait + info.pool.tail(info.group),
        })
    }
}

/// Whoever else is on a node may leave, so each top budget counts all of it.
#[derive(Default)]
pub(super) struct Rent<'a> {
    /// For each node, until when it is counted, and the part of that which its pods pay as work.
    nodes: HashMap<Key<'a>, (Timestamp, Amount)>,
    /// The rest.
    pub idle: Amount,
    /// By node with students on it, what it would come to if they were warned only when their class is over.
    overstays: HashMap<Key<'a>, Amount>,
    pub overstay: Amount,
}

impl<'a> Rent<'a> {
    /// Counts the node for a pod that cannot be stopped for `stay`.
    pub fn add(&mut self, it: &Tenancy<'a>, stay: SignedDuration, now: Timestamp) {
        let idle =
            |(until, work): (Timestamp, Amount)| it.node.over(until.duration_since(now)) - work;
        let known = self.nodes.entry(it.key).or_insert((now, Amount::default()));
        let before = idle(*known);
        *known = (
            known.0.max(now + stay + it.margin),
            known.1 + it.seats.over(stay),
        );
        self.idle = self.idle - before + idle(*known);
    }

    pub fn add_student(&mut self, it: &Tenancy<'a>, to_stop: SignedDuration) {
        let known = self.overstays.entry(it.key).or_default();
        let more = it.node.over(to_stop) - *known;
        *known += more;
        self.overstay += more;
    }

    /// All that pods at `rate` would add if they stayed so long, their own seats included.
    pub fn extra(
        &self,
        (rate, tenancies): (Amount, &[Tenancy<'a>]),
        stay: SignedDuration,
        now: Timestamp,
    ) -> Amount {
        let mut counted: HashMap<Key<'a>, Timestamp> = HashMap::default();
        let longer = |it: &Tenancy<'a>| {
            let known = self.nodes.get(&it.key).map_or(now, |it| it.0);
            let until = counted.entry(it.key).or_insert(known);
            let from = std::mem::replace(until, (now + stay + it.margin).max(*until));
            it.node.over(until.duration_since(from))
        };
        let elsewhere = rate - tenancies.iter().map(|it| it.seats).sum();
        tenancies.iter().map(longer).sum::<Amount>() + elsewhere.over(stay)
    }
}
