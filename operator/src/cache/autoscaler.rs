//! What cluster-autoscaler and Karpenter say, in events, of a pod that brings no node.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;

/// Leaves out nearly all of a namespace's events. A selector cannot name several reasons.
pub(super) const EVENTS_TO_WATCH: &str =
    "involvedObject.kind=Pod,source!=kubelet,source!=default-scheduler";

/// In characters. Karpenter lists every requirement of every node pool.
const LONGEST: usize = 300;
/// client-go puts this before a message once a pod has had many that differ.
const COMBINED: &str = "(combined from similar events): ";

/// It leaves out the event's count and last time, so that a repeat wakes nothing.
#[derive(Debug, PartialEq)]
pub struct Verdict {
    pub pod_uid: String,
    /// GKE's `FailedScaleUp` has the cloud's error. The events after it say only "in backoff".
    names_the_cause: bool,
    first_said: Timestamp,
    words: String,
    /// Its words less their order and numbers, which cluster-autoscaler changes at each scan.
    gist: BTreeSet<String>,
}

impl Verdict {
    pub(super) fn of(event: Event) -> Option<Self> {
        let source = event.source.and_then(|source| source.component);
        let source = source
            .filter(|it| !it.is_empty())
            .or(event.reporting_component);
        let (reason, message) = (event.reason?, event.message?);
        let message = message.strip_prefix(COMBINED).unwrap_or(&message);
        match reason.as_str() {
            "NotTriggerScaleUp" | "FailedScaleUp" => {}
            // Every scheduler gives this reason too.
            "FailedScheduling" if source.as_deref() == Some("karpenter") => {}
            _ => return None,
        }
        let gist = message
            .split(|it: char| !it.is_alphabetic())
            .filter(|it| !it.is_empty());
        Some(Self {
            pod_uid: event.involved_object.uid?,
            names_the_cause: reason == "FailedScaleUp",
            first_said: event.metadata.creation_timestamp?.0,
            words: one_short_line(message)?,
            gist: gist.map(str::to_owned).collect(),
        })
    }
}

/// The newest thing said of one pod, as it was first put, so that rewording changes no status.
pub fn last_word(verdicts: &[&Verdict]) -> Option<String> {
    let newest =
        (verdicts.iter()).max_by_key(|it| (it.names_the_cause, it.first_said, &it.words))?;
    let alike = verdicts.iter().filter(|it| it.gist == newest.gist);
    let first = alike.min_by_key(|it| (it.first_said, &it.words))?;
    Some(first.words.clone())
}

fn one_short_line(message: &str) -> Option<String> {
    let words = message.split(|it: char| it.is_whitespace() || it.is_control());
    let mut line = words
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    if let Some((end, _)) = line.char_indices().nth(LONGEST) {
        line.replace_range(end.., "...");
    }
    (!line.is_empty()).then_some(line)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BACKOFF: &str = "pod didn't trigger scale-up: 1 in backoff after failed scale-up";

    /// What comes of these events, each a source, a reason and a message, a minute apart.
    fn heard(events: &[(&str, &str, &str)]) -> Option<String> {
        let read = |(minute, (source, reason, message)): (usize, &(&str, &str, &str))| {
            let event = json!({
                "metadata": {"creationTimestamp": format!("2027-01-11T09:{minute:02}:00Z")},
                "involvedObject": {"kind": "Pod", "uid": "placeholder"},
                "source": {"component": source},
                "reason": reason,
                "message": message,
            });
            Verdict::of(serde_json::from_value(event).unwrap())
        };
        let verdicts: Vec<_> = events.iter().enumerate().filter_map(read).collect();
        last_word(&Vec::from_iter(&verdicts))
    }

    fn refusal(message: &str) -> (&str, &str, &str) {
        ("cluster-autoscaler", "NotTriggerScaleUp", message)
    }

    #[test]
    fn karpenter_is_heard_and_a_scheduler_is_not() {
        let karpenter = (
            "karpenter",
            "FailedScheduling",
            "Failed to schedule pod, limits",
        );
        let scheduler = (
            "user-scheduler",
            "FailedScheduling",
            "0/3 nodes are available",
        );
        assert_eq!(heard(&[karpenter, scheduler]).unwrap(), karpenter.2);
        assert_eq!(heard(&[scheduler]), None);
    }

    #[test]
    fn the_clouds_error_outlasts_the_backoff_that_follows() {
        let failure = (
            "cluster-autoscaler",
            "FailedScaleUp",
            "GCE out of resources",
        );
        assert_eq!(heard(&[failure, refusal(BACKOFF)]).unwrap(), failure.2);
    }

    #[test]
    fn the_order_of_reasons_makes_no_difference() {
        let taint = "2 node(s) had taint {gpu: l4}, that the pod didn't tolerate";
        let shuffled = format!(
            "{COMBINED}{}",
            BACKOFF.replace(": ", &format!(": {taint}, "))
        );
        let first = format!("{BACKOFF}, {taint}");
        assert_eq!(
            heard(&[refusal(&first), refusal(&shuffled)]).unwrap(),
            first
        );
    }

    #[test]
    fn a_new_cause_is_news_and_a_new_number_is_not() {
        let (recounted, full) = (BACKOFF.replace('1', "2"), "1 max node group size reached");
        assert_eq!(
            heard(&[refusal(BACKOFF), refusal(&recounted)]).unwrap(),
            BACKOFF
        );
        assert_eq!(heard(&[refusal(BACKOFF), refusal(full)]).unwrap(), full);
    }

    #[test]
    fn a_long_message_becomes_one_short_line() {
        let words = heard(&[refusal(&"é\n\t".repeat(5000))]).unwrap();
        assert_eq!(words, format!("{}...", "é ".repeat(150)));
    }
}
