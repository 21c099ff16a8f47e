//! Keeps a deleted pool or budget in force for a moment, as a GitOps tool may be about to apply it again.

use std::{collections::BTreeMap, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Resource, ResourceExt};

/// The minute that is promised, and time for a watch to catch up.
const GRACE: SignedDuration = SignedDuration::from_secs(70);

pub(super) struct Lingering<K> {
    /// By name, each with the time when it was first missed.
    known: BTreeMap<String, (Arc<K>, Option<Timestamp>)>,
}

impl<K: Resource<DynamicType = ()> + Clone> Lingering<K> {
    pub fn new() -> Self {
        Self {
            known: BTreeMap::new(),
        }
    }

    /// `present` and those that have just gone, by name. The latter have a deletion timestamp.
    pub fn beside(&mut self, present: Vec<Arc<K>>, now: Timestamp) -> Vec<Arc<K>> {
        let mut earlier = std::mem::take(&mut self.known);
        self.known = (present.into_iter())
            .map(|object| (object.name_any(), (object, None)))
            .collect();
        earlier.retain(|name, _| !self.known.contains_key(name));
        for (name, (mut object, missed)) in earlier {
            let missed = missed.unwrap_or_else(|| {
                tracing::info!(kind = %K::kind(&()), name, "deleted, and in force for another minute");
                Arc::make_mut(&mut object).meta_mut().deletion_timestamp = Some(Time(now));
                now
            });
            if now < missed + GRACE {
                self.known.insert(name, (object, Some(missed)));
            }
        }
        self.known.values().map(|(it, _)| it.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use schoolbell_crds::Budget;
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_deleted_object_lasts_a_minute_each_time_and_no_longer() {
        let mut lingering = Lingering::<Budget>::new();
        let mut look = |second, uid: Option<&str>| {
            let budget = uid.map(|uid| json!({"metadata": {"name": "cs", "uid": uid}, "spec": {}}));
            let present = budget.map(|it| Arc::new(from_value(it).unwrap()));
            let now = Timestamp::from_second(second).unwrap();
            let all = lingering.beside(Vec::from_iter(present), now);
            (all.iter())
                .map(|it| (it.uid().unwrap(), it.metadata.deletion_timestamp.is_some()))
                .collect::<Vec<_>>()
        };

        assert_eq!(look(0, Some("first")), [("first".into(), false)]);
        assert_eq!(look(500, None), [("first".into(), true)]);
        assert_eq!(look(560, None), [("first".into(), true)]);
        assert_eq!(look(561, Some("second")), [("second".into(), false)]);
        assert_eq!(look(562, None), [("second".into(), true)]);
        assert_eq!(look(622, None), [("second".into(), true)]);
        assert_eq!(look(632, None), []);
    }
}
