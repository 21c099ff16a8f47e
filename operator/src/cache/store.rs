//! The part that the operator needs of every object of one kind.

use std::{
    fmt::Debug,
    mem::take,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures::StreamExt;
use jiff::Timestamp;
use kube::{
    Api, Resource,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event},
    },
};
use litemap::LiteMap;
use schoolbell_planner::{Name, ObjectName};
use serde::de::DeserializeOwned;

use super::listing::Listing;
use crate::clock;

/// A page of a list is held whole, and an object takes many times the room of what is kept of it.
const PAGE_SIZE: u32 = 50;

/// Fed by a watch, and by the replies to the operator's own writes, so that no pass plans on a
/// state from before the last pass's writes. Of two versions of an object, the later one stays.
pub struct Store<K, T> {
    project: Box<dyn Fn(K) -> Option<T> + Send + Sync>,
    is_alike: fn(&T, &T) -> bool,
    is_optional: bool,
    state: Mutex<State<T>>,
}

struct State<T> {
    entries: Entries<T>,
    /// The visible entries, until one of them changes.
    all: Option<Listing<T>>,
    /// The last two that were, the older first. Its users are done with that one.
    spare: [Listing<T>; 2],
    /// What a list that is under way has brought so far.
    listing: Option<Entries<T>>,
    /// The latest version that the watch has delivered.
    watched_to: u64,
    filled: bool,
    expired_at: Option<Timestamp>,
    last_gap: Option<Timestamp>,
}

/// In one piece, as a pass reads them all.
type Entries<T> = LiteMap<ObjectName, Entry<T>>;

struct Entry<T> {
    uid: Name,
    version: u64,
    value: Option<Arc<T>>,
    /// The operator has deleted it, and the watch may not have said so yet.
    deleted: bool,
}

impl<T> Entry<T> {
    /// With no value yet.
    fn of(object: &impl Resource) -> (ObjectName, Self) {
        let meta = object.meta();
        let name = ObjectName::new(
            meta.namespace.clone().unwrap_or_default(),
            meta.name.clone().unwrap_or_default(),
        );
        let entry = Self {
            uid: meta.uid.clone().unwrap_or_default().into(),
            version: version_of(object),
            value: None,
            deleted: false,
        };
        (name, entry)
    }

    fn visible(&self) -> Option<&Arc<T>> {
        self.value.as_ref().filter(|_| !self.deleted)
    }
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self {
            uid: self.uid.clone(),
            value: self.value.clone(),
            ..*self
        }
    }
}

impl<K: Resource, T: PartialEq> Store<K, T> {
    /// `project` gives `None` for an object of no interest.
    pub fn new(project: impl Fn(K) -> Option<T> + Send + Sync + 'static) -> Self {
        Self {
            project: Box::new(project),
            is_alike: T::eq,
            is_optional: false,
            state: Mutex::new(State {
                entries: Entries::new(),
                all: None,
                spare: Default::default(),
                listing: None,
                watched_to: 0,
                filled: false,
                expired_at: None,
                last_gap: None,
            }),
        }
    }

    /// A change between two values that are alike is kept, and wakes nobody.
    pub fn unless(self, is_alike: fn(&T, &T) -> bool) -> Self {
        Self { is_alike, ..self }
    }

    /// For a kind of someone else's.
    pub fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }

    pub fn is_filled(&self) -> bool {
        self.state().filled
    }

    /// Since when it has had no news, if its watch has expired. What is deleted from then until the
    /// next list is never delivered.
    pub fn expired_at(&self) -> Option<Timestamp> {
        self.state().expired_at
    }

    /// When its watch last expired, once all has been listed again.
    pub fn last_gap(&self) -> Option<Timestamp> {
        self.state().last_gap
    }

    /// By namespace and name.
    pub fn all(&self) -> Listing<T> {
        let State {
            entries,
            all,
            spare,
            ..
        } = &mut *self.state();
        let visible = entries.values().filter_map(Entry::visible);
        all.get_or_insert_with(|| Listing::of(visible, take(&mut spare[0])))
            .clone()
    }

    pub fn within(&self, namespace: &str) -> Vec<Arc<T>> {
        let state = self.state();
        let first = state.entries.find_index(&ObjectName::new(namespace, ""));
        (state
            .entries
            .iter()
            .skip(first.unwrap_or_else(|place| place)))
        .take_while(|(name, _)| name.namespace == namespace)
        .filter_map(|(_, entry)| entry.visible().cloned())
        .collect()
    }

    /// The namespace of a cluster-wide object is empty.
    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<T>> {
        self.state()
            .entries
            .get(&ObjectName::new(namespace, name))?
            .visible()
            .cloned()
    }

    /// Keeps up with the cluster for ever. `first` gets each event before the store does.
    pub async fn follow(
        &self,
        api: Api<K>,
        config: watcher::Config,
        first: impl Fn(&Event<K>),
        changed: impl Fn(),
    ) where
        K: Clone + DeserializeOwned + Debug + Send + 'static,
    {
        let url = api.resource_url().to_owned();
        let mut events = watcher::watcher(api, config.page_size(PAGE_SIZE))
            .default_backoff()
            .boxed();
        while let Some(event) = events.next().await {
            match event.inspect(&first).map(|event| self.watched(event)) {
                Ok(true) => changed(),
                Ok(false) => {}
                Err(error) => {
                    if matches!(&error, watcher::Error::WatchError(status) if status.code == 410) {
                        self.state().expired_at.get_or_insert_with(clock::now);
                    }
                    // A kind that has been uninstalled has no objects, and must not hold up the rest.
                    if matches!(&error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 && self.is_optional)
                    {
                        self.watched(Event::Init);
                        self.watched(Event::InitDone);
                        changed();
                    }
                    tracing::warn!(url, %error, "a watch failed, and starts over");
                }
            }
        }
    }

    /// Takes an event from the watch, and says whether anything of interest changed.
    pub(crate) fn watched(&self, event: Event<K>) -> bool {
        let (object, deleted) = match event {
            Event::Apply(object) | Event::InitApply(object) => (object, false),
            Event::Delete(object) => (object, true),
            Event::Init => {
                let mut state = self.state();
                (state.listing, state.watched_to) = (Some(Entries::new()), 0);
                return false;
            }
            Event::InitDone => {
                let mut state = self.state();
                (state.entries, state.filled) = (state.listing.take().unwrap_or_default(), true);
                state.last_gap = state.expired_at.or(state.last_gap);
                (state.expired_at, state.all, state.spare) = Default::default();
                return true;
            }
        };
        let (name, entry) = self.entry(object);
        let mut state = self.state();
        state.watched_to = state.watched_to.max(entry.version);
        if let Some(listing) = &mut state.listing {
            keep_later(listing, name, entry);
            return false;
        }
        self.change(&mut state, &name, |entries| {
            if !deleted {
                keep_later(entries, name.clone(), entry);
            } else if (entries.get(&name)).is_some_and(|known| known.version <= entry.version) {
                entries.remove(&name);
            }
        })
    }

    /// Takes the reply to a write.
    pub fn wrote(&self, object: K) {
        self.keep_written(self.entry(object));
    }

    /// The same, for a large object that is known to be stored as it was sent.
    pub fn wrote_as(&self, reply: &impl Resource, value: T) {
        let (name, entry) = Entry::of(reply);
        let value = Some(Arc::new(value));
        self.keep_written((name, Entry { value, ..entry }));
    }

    fn keep_written(&self, (name, entry): (ObjectName, Entry<T>)) {
        let mut state = self.state();
        if let Some(listing) = &mut state.listing {
            keep_later(listing, name.clone(), entry.clone());
        } else if entry.version <= state.watched_to {
            // The watch has passed this write, and perhaps the object's deletion too.
            return;
        }
        self.change(&mut state, &name, |entries| {
            keep_later(entries, name.clone(), entry);
        });
    }

    pub fn deleted(&self, name: &ObjectName, uid: &str) {
        self.change(&mut self.state(), name, |entries| {
            if let Some(entry) = entries.get_mut(name).filter(|entry| entry.uid == uid) {
                entry.deleted = true;
            }
        });
    }

    /// Says whether `edit` changed anything of interest in the object `name`.
    fn change(
        &self,
        state: &mut State<T>,
        name: &ObjectName,
        edit: impl FnOnce(&mut Entries<T>),
    ) -> bool {
        let visible = |entries: &Entries<T>| entries.get(name)?.visible().cloned();
        let before = visible(&state.entries);
        edit(&mut state.entries);
        let after = visible(&state.entries);
        if before.as_ref().map(Arc::as_ptr) == after.as_ref().map(Arc::as_ptr) {
            return false;
        }
        if let Some(last) = state.all.take() {
            state.spare = [take(&mut state.spare[1]), last];
        }
        (before.zip(after)).is_none_or(|(before, after)| !(self.is_alike)(&before, &after))
    }

    fn entry(&self, object: K) -> (ObjectName, Entry<T>) {
        let (name, entry) = Entry::of(&object);
        // Each write comes back twice, as a reply and on the watch.
        let known = (self.state().entries.get(&name))
            .filter(|it| entry.version > 0 && (&it.uid, it.version) == (&entry.uid, entry.version))
            .map(|known| known.value.clone());
        let value = known.unwrap_or_else(|| (self.project)(object).map(Arc::new));
        (name, Entry { value, ..entry })
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A value that has not changed keeps its address, by which a pass knows that.
fn keep_later<T: PartialEq>(entries: &mut Entries<T>, name: ObjectName, mut entry: Entry<T>) {
    if let Some(known) = entries.get(&name) {
        if known.version > entry.version {
            return;
        }
        entry.deleted = known.deleted && known.uid == entry.uid;
        if known.version < entry.version && known.value == entry.value {
            entry.value.clone_from(&known.value);
        }
    }
    entries.insert(name, entry);
}

/// Kubernetes promises that the resource versions of one kind are numbers that rise.
pub fn version_of(object: &impl Resource) -> u64 {
    object
        .meta()
        .resource_version
        .as_deref()
        .and_then(|version| version.parse().ok())
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;

    use super::*;

    fn object(name: &str, uid: &str, version: u64) -> ConfigMap {
        serde_json::from_value(
            json!({"metadata": {"name": name, "uid": uid, "resourceVersion": version.to_string()}}),
        )
        .unwrap()
    }

    fn filled_with(objects: Vec<ConfigMap>) -> Store<ConfigMap, u64> {
        let store = Store::new(|object: ConfigMap| Some(version_of(&object)));
        store.watched(Event::Init);
        for object in objects {
            store.watched(Event::InitApply(object));
        }
        assert!(!store.is_filled());
        store.watched(Event::InitDone);
        store
    }

    fn versions(store: &Store<ConfigMap, u64>) -> Vec<u64> {
        store.all().iter().map(|version| **version).collect()
    }

    #[test]
    fn a_list_that_is_made_from_an_old_one_is_up_to_date() {
        let (store, mut expected) = (filled_with(vec![]), std::collections::BTreeMap::new());
        let (mut rng, mut version) = (fastrand::Rng::with_seed(1), 0);
        for changes in [300, 1, 2, 1, 200, 3, 0, 5, 1, 40, 1] {
            for _ in 0..changes {
                version += 1;
                let name = rng.u8(..200).to_string();
                let object = object(&name, "1", version);
                if rng.bool() {
                    expected.insert(name, version);
                    store.watched(Event::Apply(object));
                } else {
                    expected.remove(&name);
                    store.watched(Event::Delete(object));
                }
            }
            assert!(versions(&store).iter().eq(expected.values()));
        }
    }

    #[test]
    fn a_lagging_watch_does_not_undo_a_write() {
        let store = filled_with(vec![object("a", "1", 1)]);
        store.wrote(object("a", "1", 5));
        assert!(!store.watched(Event::Apply(object("a", "1", 3))));
        assert_eq!(versions(&store), [5]);
    }

    #[test]
    fn a_change_that_can_wait_is_kept_and_wakes_nobody() {
        let store = filled_with(vec![object("a", "1", 1)]).unless(|a, b| a / 10 == b / 10);
        assert!(!store.watched(Event::Apply(object("a", "1", 2))));
        assert_eq!(versions(&store), [2]);
        assert!(store.watched(Event::Apply(object("a", "1", 12))));
    }

    #[test]
    fn a_late_reply_does_not_bring_back_a_deleted_object() {
        let store = filled_with(vec![]);
        store.watched(Event::Apply(object("a", "1", 2)));
        assert!(store.watched(Event::Delete(object("a", "1", 3))));
        store.wrote(object("a", "1", 2));
        assert_eq!(versions(&store), [0; 0]);
    }

    #[test]
    fn a_relist_drops_what_vanished_and_keeps_what_was_written_meanwhile() {
        let store = filled_with(vec![object("a", "1", 1), object("b", "2", 2)]);
        store.watched(Event::Init);
        store.wrote(object("a", "1", 9));
        store.watched(Event::InitApply(object("a", "1", 1)));
        assert_eq!(versions(&store), [9, 2]);
        store.watched(Event::InitDone);
        assert_eq!(versions(&store), [9]);
    }

    #[test]
    fn a_deletion_hides_that_object_and_not_the_next_of_its_name() {
        let store = filled_with(vec![object("a", "1", 1)]);
        store.deleted(&ObjectName::new("", "a"), "1");
        store.watched(Event::Apply(object("a", "1", 2)));
        assert_eq!(versions(&store), [0; 0]);
        store.watched(Event::Apply(object("a", "2", 4)));
        assert_eq!(versions(&store), [4]);
    }
}
