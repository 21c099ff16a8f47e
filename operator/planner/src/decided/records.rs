//! The records that one plan's passes write. Each node gets only the last.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::HashMap;

use crate::model::{Action, Name, NodeRecord, Snapshot, Step, Why};

/// By node.
#[derive(Default)]
pub(super) struct Records(BTreeMap<Name, Draft>);

struct Draft {
    written: Option<NodeRecord>,
    latest: NodeRecord,
    why: Why,
}

impl Records {
    /// Puts a pass's records into the snapshot, and returns whether any is news.
    pub fn take(
        &mut self,
        steps: &[Step],
        with_switches: bool,
        snapshot: &mut Cow<'_, Snapshot>,
    ) -> bool {
        let records = steps.iter().filter_map(|it| match &it.action {
            Action::Record { node, record } => Some((node, (record, &it.why))),
            _ => None,
        });
        let (records, mut is_news): (HashMap<_, _>, _) = (records.collect(), false);
        for place in (0..snapshot.nodes.len()).take_while(|_| !records.is_empty()) {
            let node = &snapshot.nodes[place];
            let Some(&(record, why)) = records.get(&node.name) else {
                continue;
            };
            let mut record = record.clone();
            if !with_switches {
                record.request = node.request().cloned();
            }
            if node.record.as_ref() == Some(&record) {
                continue;
            }
            let draft = self.0.entry(node.name.clone()).or_insert_with(|| Draft {
                written: node.record.clone(),
                latest: record.clone(),
                why: Why::Bookkeeping,
            });
            if record.request.as_ref() != node.request() {
                draft.why = why.clone();
            }
            draft.latest.clone_from(&record);
            (snapshot.to_mut().nodes[place].record, is_news) = (Some(record), true);
        }
        is_news
    }

    /// Adds them to a plan's other `steps`.
    pub fn append_to(self, steps: &mut Vec<Step>) {
        for (node, mut draft) in self.0 {
            let asked = draft.written.as_ref().and_then(|it| it.request.as_ref());
            // Whoever it was to be switched for has gone elsewhere, so it is not closed either.
            if draft.latest.idle_since.is_some()
                && (draft.latest.request.as_ref()).is_some_and(|it| Some(it) != asked)
            {
                (draft.latest.request, draft.why) = (asked.cloned(), Why::Bookkeeping);
                steps.retain(
                    |it| !matches!(&it.action, Action::Label { node: it, .. } if *it == node),
                );
            }
            if draft.written.as_ref() != Some(&draft.latest) {
                let (record, why) = (draft.latest, draft.why);
                let action = Action::Record { node, record };
                steps.push(Step { action, why });
            }
        }
    }
}
