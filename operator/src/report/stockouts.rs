//! A pool's stockouts, in its status and as events.

use std::collections::BTreeMap;

use schoolbell_crds::gpu_pool::Stockout;
use schoolbell_planner::{self as planner, Node, NodeGroup, Plan, Pool};

use crate::events::Note;

/// By pool, those of every plan since the last report. One that packing covers may be in a single plan.
#[derive(Default)]
pub(super) struct Sighted(BTreeMap<String, Vec<planner::Stockout>>);

impl Sighted {
    pub fn note(&mut self, plan: &Plan) {
        for (pool, report) in &plan.pools {
            for stockout in &report.stockouts {
                let known = self.0.entry(pool.to_string()).or_default();
                known.retain(|it| it.group != stockout.group);
                known.push(stockout.clone());
            }
        }
    }

    pub fn in_pool(&self, pool: &str) -> &[planner::Stockout] {
        self.0.get(pool).map_or(&[], Vec::as_slice)
    }
}

/// The planner knows of a stockout only while it asks for nodes. One that is covered stays listed,
/// as it is why the pool pays for dearer nodes or packs a class.
pub(super) fn listed(
    pool: &Pool,
    reported: &[planner::Stockout],
    before: &[Stockout],
    (nodes, is_growing): (&[Node], bool),
) -> Vec<Stockout> {
    let of_group = |(index, group): (usize, &NodeGroup)| {
        if let Some(stockout) = reported.iter().find(|it| it.group == group.name) {
            return Some(Stockout {
                node_group: stockout.group.to_string(),
                nodes: stockout.nodes,
                only: stockout.kind.clone(),
                reason: Some(stockout.cause.code().to_owned()),
                covered: false,
                autoscaler_says: stockout.autoscaler_says.clone(),
            });
        }
        let told = before.iter().find(|it| it.node_group == group.name)?;
        let mut ours = nodes.iter().filter(|node| node.pool == pool.name);
        let has = ours
            .clone()
            .filter(|node| node.group == group.name)
            .map(|_| 1)
            .sum();
        let is_covered = is_growing || ours.any(|node| stands_in(node, &pool.groups[index + 1..]));
        is_covered.then(|| Stockout {
            covered: true,
            // Some were still on their way.
            nodes: told.nodes.max(has),
            ..told.clone()
        })
    };
    pool.groups
        .iter()
        .enumerate()
        .filter_map(of_group)
        .collect()
}

fn stands_in(node: &Node, later: &[NodeGroup]) -> bool {
    let is_later = later.iter().any(|group| group.name == node.group);
    let mut bookings = node.record.iter().flat_map(|record| &record.bookings);
    // One that has only just come is no longer asked for, and has no booking on record yet.
    (is_later && node.record.is_none())
        || bookings.any(|booking| is_later || booking.packed_to.is_some())
}

/// A stockout is told once, however its count and the autoscaler's words change.
pub(super) fn news(reported: &[planner::Stockout], before: &[Stockout]) -> Vec<Note> {
    let is_told = |group: &str| {
        before
            .iter()
            .any(|it| it.node_group == group && !it.covered)
    };
    (reported.iter().filter(|it| !is_told(&it.group)).map(about)).collect()
}

pub(super) fn about(stockout: &planner::Stockout) -> Note {
    Note::warning(
        stockout.cause.code(),
        format!("Node group {stockout}. {}.", stockout.cause.way_out()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn t4s(nodes: u32) -> planner::Stockout {
        planner::Stockout {
            group: "t4".into(),
            nodes,
            may_get_more: false,
            kind: None,
            cause: planner::RefusalCause::Timeout,
            autoscaler_says: None,
        }
    }

    #[test]
    fn a_stockout_outlasts_the_plan_that_had_it() {
        let mut sighted = Sighted::default();
        for stockouts in [vec![t4s(19)], vec![t4s(20)], vec![]] {
            let mut plan = Plan::default();
            plan.pools.entry("teaching".into()).or_default().stockouts = stockouts;
            sighted.note(&plan);
        }
        assert_eq!(sighted.in_pool("teaching"), [t4s(20)]);
        assert_eq!(sighted.in_pool("exams"), []);
    }
}
