//! Keeps each course's calendar loaded, without ever making the planning loop wait.
//!
//! ```text
//! feed, Secret or ConfigMap -> source -> follower (review, store) -> View -> the loop
//!                       one task for each       one task for each course
//! ```

mod address;
mod error;
mod fetch;
mod follower;
mod guard;
mod last_good;
mod limits;
mod options;
mod review;
mod rule_edits;
mod saved;
mod source;
mod store;
mod view;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use kube::{Client, ResourceExt};
use schoolbell_crds::CourseSchedule;
use schoolbell_crds::names::REFRESH_ANNOTATION;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use self::follower::{Follower, Wish};
pub use self::options::{Options, SetupError};
pub use self::saved::Saved;
use self::source::Sources;
use self::store::Store;
pub use self::view::View;

/// Log directives that outrank the user's, for libraries that would print a feed's host.
pub const SILENCED: [&str; 4] = [
    "reqwest=off",
    "hyper_util=off",
    "rustls=off",
    "rustls_platform_verifier=off",
];

/// The loop's end of a [`Follower`]. Dropping it ends the task.
struct Followed {
    /// The generation and the refresh annotation that `wishes` was last made from.
    version: Option<(Option<i64>, Option<String>)>,
    wishes: watch::Sender<Option<Wish>>,
    view: watch::Receiver<View>,
    _task: JoinSet<()>,
}

pub struct Calendars {
    sources: Arc<Sources>,
    store: Store,
    wake: Arc<Notify>,
    by_uid: HashMap<String, Followed>,
    /// The UIDs whose saved windows are to be kept, once that is known.
    wanted: watch::Sender<Option<BTreeSet<String>>>,
    _sweeper: JoinSet<()>,
}

impl Calendars {
    /// Saves windows in `namespace`, and notifies `wake` whenever a view changes.
    pub fn start(
        client: Client,
        namespace: &str,
        options: &Options,
        wake: Arc<Notify>,
    ) -> Result<Self, SetupError> {
        let store = Store::new(client.clone(), namespace);
        let (wanted, changes) = watch::channel(None);
        let mut sweeper = JoinSet::new();
        sweeper.spawn(store.clone().keep_only(changes));
        Ok(Self {
            sources: Sources::new(client, options.fetcher()?, options.refresh),
            store,
            wake,
            by_uid: HashMap::new(),
            wanted,
            _sweeper: sweeper,
        })
    }

    /// Takes every schedule in the cluster, invalid ones too: what is saved for any other is deleted.
    pub fn follow<'a>(&mut self, schedules: impl IntoIterator<Item = &'a CourseSchedule>) {
        let mut uids = BTreeSet::new();
        for schedule in schedules {
            let (Some(calendar), Some(uid)) = (&schedule.spec.calendar, &schedule.metadata.uid)
            else {
                continue;
            };
            let uid = uid.clone();
            let mut followed = self
                .by_uid
                .remove(&uid)
                .unwrap_or_else(|| self.begin(schedule, &uid));
            let refresh = schedule.annotations().get(REFRESH_ANNOTATION).cloned();
            let version = Some((schedule.metadata.generation, refresh));
            if followed.version != version {
                followed.version = version;
                followed.wishes.send_replace(Wish::of(schedule, calendar));
            }
            self.by_uid.insert(uid.clone(), followed);
            uids.insert(uid);
        }
        self.by_uid.retain(|uid, _| uids.contains(uid));
        if self.wanted.borrow().as_ref() != Some(&uids) {
            self.wanted.send_replace(Some(uids));
        }
    }

    pub fn of(&self, schedule: &CourseSchedule) -> View {
        match (schedule.metadata.uid.as_ref()).and_then(|uid| self.by_uid.get(uid)) {
            Some(followed) => followed.view.borrow().clone(),
            None => View {
                loaded: schedule.spec.calendar.is_none(),
                ..View::default()
            },
        }
    }

    fn begin(&self, schedule: &CourseSchedule, uid: &str) -> Followed {
        let (wishes, wishes_seen) = watch::channel(None);
        let (view, view_seen) = watch::channel(View::default());
        let follower = Follower {
            uid: uid.to_owned(),
            course: schedule.object_name().to_string(),
            sources: Arc::clone(&self.sources),
            store: self.store.clone(),
            wishes: wishes_seen,
            view,
            wake: Arc::clone(&self.wake),
        };
        let mut task = JoinSet::new();
        task.spawn(follower.run());
        Followed {
            version: None,
            wishes,
            view: view_seen,
            _task: task,
        }
    }
}
