//! The task that keeps one course's view of its calendar up to date.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use kube::ResourceExt;
use schoolbell_crds::CourseSchedule;
use schoolbell_crds::calendar::{Calendar, CalendarStatus, KeyRef};
use schoolbell_crds::names::REFRESH_ANNOTATION;
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use super::address::Address;
use super::last_good::LastGood;
use super::review::{Memory, Terms};
use super::source::{KeyOf, Origin, Sources};
use super::store::Store;
use super::{limits::off_thread, view::View};
use crate::clock;

const STORE_RETRY: Duration = Duration::from_secs(5);
/// A ConfigMap is not read again unless it changes, but its horizon moves and its classes pass.
const REVIEW_EVERY: Duration = Duration::from_hours(1);

/// No two views share a revision, even those of a course that was deleted and made again.
static REVISIONS: AtomicU64 = AtomicU64::new(1);

/// What a schedule says about its calendar.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wish {
    origin: Origin,
    terms: Terms,
    refresh: Option<String>,
}

impl Wish {
    /// `None` for a schedule that cannot be understood.
    pub fn of(schedule: &CourseSchedule, calendar: &Calendar) -> Option<Self> {
        let key_of = |key: &KeyRef| KeyOf {
            namespace: schedule.namespace().unwrap_or_default(),
            name: key.name.clone(),
            key: key.key.clone(),
        };
        let source = (
            &calendar.url,
            &calendar.secret_key_ref,
            &calendar.config_map_key_ref,
        );
        let origin = match source {
            (Some(link), ..) => Origin::Feed(Address::parse(&link.0).ok()),
            (_, Some(key), _) => Origin::Secret(key_of(key)),
            (.., key) => Origin::ConfigMap(key_of(key.as_ref()?)),
        };
        let digest = Sha256::digest(serde_json::to_vec(&source).ok()?);
        Some(Self {
            origin,
            terms: Terms {
                source: format!("{digest:.16x}"),
                timetable: schedule.timetable(None).ok()?,
                accept_empty: calendar.accept_empty,
            },
            refresh: schedule.annotations().get(REFRESH_ANNOTATION).cloned(),
        })
    }
}

pub struct Follower {
    pub uid: String,
    /// As `namespace/name`.
    pub course: String,
    pub sources: Arc<Sources>,
    pub store: Store,
    pub wishes: watch::Receiver<Option<Wish>>,
    pub view: watch::Sender<View>,
    pub wake: Arc<Notify>,
}

impl Follower {
    pub async fn run(mut self) {
        let mut saved = self.restore().await;
        let mut memory = Memory::restored(saved.clone());
        self.publish(&memory, None);

        let (mut source, mut refreshed) = (None, None);
        loop {
            let wish = self
                .wishes
                .wait_for(Option::is_some)
                .await
                .map(|it| it.clone());
            let Ok(Some(Wish {
                origin,
                terms,
                refresh,
            })) = wish
            else {
                return;
            };
            // Opened before the last is dropped, so that an unchanged source is not read anew.
            let source = source.insert(self.sources.open(&origin));
            if refreshed
                .replace(refresh.clone())
                .is_some_and(|before| before != refresh)
            {
                source.refresh();
            }
            let mut readings = source.readings();
            let reading = readings.borrow_and_update().clone();

            let mut next = memory.clone();
            match off_thread(move || (next.review(&terms, reading.as_ref(), clock::now()), next))
                .await
            {
                Ok((status, next)) => {
                    memory = next;
                    self.publish(&memory, status);
                }
                Err(error) => tracing::error!(course = self.course, %error),
            }
            if let Some(good) = memory
                .last_good
                .as_ref()
                .filter(|it| saved.as_ref() != Some(it))
            {
                match self.store.save(&self.uid, &self.course, good).await {
                    Ok(()) => saved = Some(good.clone()),
                    Err(error) => {
                        tracing::warn!(course = self.course, %error, "cannot save the calendar's windows");
                    }
                }
            }
            tokio::select! {
                Ok(()) = self.wishes.changed() => {}
                Ok(()) = readings.changed() => {}
                () = sleep(if saved == memory.last_good { REVIEW_EVERY } else { STORE_RETRY }) => {}
            }
        }
    }

    /// Without knowing what was saved, an empty feed could not be doubted, so this does not give up.
    async fn restore(&self) -> Option<LastGood> {
        loop {
            match self.store.restore(&self.uid).await {
                Ok(saved) => return saved,
                Err(error) => {
                    tracing::warn!(course = self.course, %error, "cannot restore the calendar's windows");
                }
            }
            sleep(STORE_RETRY).await;
        }
    }

    fn publish(&self, memory: &Memory, status: Option<CalendarStatus>) {
        let before = self.view.borrow().clone();
        let status = status.or_else(|| before.status.clone());
        if before.loaded
            && before.status == status
            && before.good.as_deref() == memory.last_good.as_ref()
        {
            return;
        }
        let problem = |status: &Option<CalendarStatus>| status.as_ref()?.problem.clone();
        if let Some(problem) =
            problem(&status).filter(|it| Some(it) != problem(&before.status).as_ref())
        {
            tracing::warn!(course = self.course, problem, "cannot read the calendar");
        }
        self.view.send_replace(View {
            loaded: true,
            revision: REVISIONS.fetch_add(1, Ordering::Relaxed),
            good: memory.last_good.clone().map(Arc::new),
            status,
        });
        self.wake.notify_one();
    }
}
