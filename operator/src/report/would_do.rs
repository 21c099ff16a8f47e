//! Sums up the steps that a pool with `observeOnly` does not take.

use std::collections::BTreeMap;

use schoolbell_planner::{Action, HoldTarget, Step, Why};

use crate::events::Note;

const MOST_SENTENCES: usize = 12;

pub(super) fn sentences(withheld: &[Step]) -> Vec<String> {
    // The words before and after a count, and the noun between them.
    let mut counts: BTreeMap<(String, &str, String), usize> = BTreeMap::new();
    for Step { action, why } in withheld {
        let (verb, noun, rest) = match action {
            Action::Hold {
                group,
                target: HoldTarget::NewNode(_),
                ..
            } => ("ask for".to_owned(), "node", format!("of {group} {why}")),
            Action::Hold { group, .. } if matches!(why, Why::Class(_)) => {
                ("keep".to_owned(), "node", format!("of {group} {why}"))
            }
            Action::Record { record, .. } if *why != Why::Bookkeeping => {
                let Some(request) = &record.request else {
                    continue;
                };
                (
                    "cut".to_owned(),
                    "node",
                    format!("as {} {why}", request.cut),
                )
            }
            Action::Warm(order) => (format!("pull {} to", order.image), "node", why.to_string()),
            Action::Notify {
                notice: Some(notice),
                ..
            } => (
                "warn".to_owned(),
                "pod",
                format!("because {}", notice.cause),
            ),
            Action::Evict { cause, .. } => ("stop".to_owned(), "pod", format!("because {cause}")),
            Action::Suspend { cause, .. } => {
                ("suspend".to_owned(), "Job", format!("because {cause}"))
            }
            Action::Scale { replicas, .. } => {
                ("scale".to_owned(), "Deployment", format!("to {replicas}"))
            }
            _ => continue,
        };
        *counts.entry((verb, noun, rest)).or_default() += 1;
    }
    let sentences = counts.into_iter().map(|((verb, noun, rest), count)| {
        let plural = if count == 1 { "" } else { "s" };
        format!("Would {verb} {count} {noun}{plural} {rest}.")
    });
    sentences.take(MOST_SENTENCES).collect()
}

pub(super) fn news(now: &[String], before: &[String]) -> Vec<Note> {
    let new = now.iter().filter(|sentence| !before.contains(sentence));
    new.map(|sentence| Note::normal("WouldDo", sentence))
        .collect()
}
