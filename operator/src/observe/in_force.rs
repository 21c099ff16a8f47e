//! Keeps a pool or a budget in force through a faulty edit, and for a moment after its deletion, as
//! a GitOps tool may be about to apply it again.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Resource, ResourceExt, core::object::HasSpec};
use serde::de::DeserializeOwned;

use crate::cache::Listing;

/// The minute that is promised, and time for a watch to catch up.
const GRACE: SignedDuration = SignedDuration::from_secs(70);

/// Such a pool or budget may still be in force, but has no status to write.
pub fn is_deleted(object: &impl kube::Resource) -> bool {
    object.meta().deletion_timestamp.is_some()
}

/// `object` with the spec that it has in `before`, or else with the one that an earlier leader
/// `recorded` in its status.
pub(super) fn as_last_valid<'a, K>(
    object: &K,
    before: impl IntoIterator<Item = &'a Arc<K>>,
    recorded: Option<&str>,
) -> Option<Arc<K>>
where
    K: Resource + HasSpec<Spec: Clone + DeserializeOwned> + Clone + 'a,
{
    let remembered = (before.into_iter()).find(|it| it.meta().name == object.meta().name);
    let mut earlier = object.clone();
    *earlier.spec_mut() = match remembered {
        Some(remembered) => remembered.spec().clone(),
        None => serde_json::from_str(recorded?).ok()?,
    };
    Some(Arc::new(earlier))
}

/// Whether both have the same objects with the same specs.
pub(super) fn have_same_specs<K>(a: &[Arc<K>], b: &[Arc<K>]) -> bool
where
    K: Resource + HasSpec<Spec: PartialEq>,
{
    let is_same = |(a, b): (&Arc<K>, &Arc<K>)| {
        Arc::ptr_eq(a, b) || (a.meta().name == b.meta().name && a.spec() == b.spec())
    };
    a.len() == b.len() && a.iter().zip(b).all(is_same)
}

pub(super) struct Lingering<K> {
    present: Listing<K>,
    /// Each with the time when it was first missed.
    gone: Vec<(Arc<K>, Timestamp)>,
}

impl<K> Default for Lingering<K> {
    fn default() -> Self {
        Self {
            present: Listing::default(),
            gone: Vec::new(),
        }
    }
}

impl<K: Resource<DynamicType = ()> + Clone> Lingering<K> {
    /// `present` and those that have just gone, by name. The latter have a deletion timestamp.
    pub fn beside(&mut self, present: Listing<K>, now: Timestamp) -> Vec<Arc<K>> {
        let find = |all: &[Arc<K>], object: &K| {
            all.binary_search_by(|it| it.meta().name.cmp(&object.meta().name))
        };
        for (index, object) in self.present.iter().enumerate() {
            let is_unchanged = present.get(index).is_some_and(|it| Arc::ptr_eq(it, object));
            if !is_unchanged && find(&present, object).is_err() {
                let (mut object, name) = (K::clone(object), object.name_any());
                tracing::info!(kind = %K::kind(&()), name, "deleted, and in force for another minute");
                object.meta_mut().deletion_timestamp = Some(Time(now));
                self.gone.push((Arc::new(object), now));
            }
        }
        let mut all = present.to_vec();
        self.present = present;
        self.gone.retain(|(object, missed)| {
            let place = find(&all, object).err().filter(|_| now < *missed + GRACE);
            place
                .map(|index| all.insert(index, object.clone()))
                .is_some()
        });
        all
    }
}

#[cfg(test)]
mod tests {
    use schoolbell_crds::Budget;
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_deleted_object_lasts_a_minute_each_time_and_no_longer() {
        let mut lingering = Lingering::<Budget>::default();
        let mut look = |second, uid: Option<&str>| {
            let budget = uid.map(|uid| json!({"metadata": {"name": "cs", "uid": uid}, "spec": {}}));
            let present = budget.map(|it| Arc::new(from_value(it).unwrap()));
            let now = Timestamp::from_second(second).unwrap();
            let all = lingering.beside(Listing::from_iter(present), now);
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
