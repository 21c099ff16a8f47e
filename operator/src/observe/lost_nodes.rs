//! Tells a node that has gone from one that has not been heard of yet. Each kind has its own watch, so a
//! pod can be seen on a node before that node is.

use std::collections::BTreeSet;

use schoolbell_planner::Name;

use crate::cache::{Listing, NodeFacts, PodFacts, PodKind};

#[derive(Default)]
pub(super) struct LostNodes {
    /// As of the last pass.
    nodes: Option<Listing<NodeFacts>>,
    /// Those that a placeholder is still bound to.
    names: BTreeSet<Name>,
}

impl LostNodes {
    pub fn see(&mut self, nodes: &Listing<NodeFacts>, pods: &Listing<PodFacts>) -> BTreeSet<Name> {
        let placeholders = (pods.iter()).filter(|it| matches!(it.kind, PodKind::Placeholder(_)));
        let bound = placeholders.filter_map(|it| it.node.as_ref());
        match self.nodes.replace(nodes.clone()) {
            // Both kinds have only just been listed.
            None => self.names = bound.clone().cloned().collect(),
            Some(earlier) => {
                let changes = nodes.changes_since(&earlier).into_iter();
                let gone = changes.filter_map(|[before, after]| before.filter(|_| after.is_none()));
                self.names.extend(gone.map(|it| it.name.clone()));
            }
        }
        if !self.names.is_empty() {
            let bound: BTreeSet<_> = bound.collect();
            (self.names).retain(|it| bound.contains(it) && nodes.named(it).is_none());
        }
        self.names.clone()
    }
}
