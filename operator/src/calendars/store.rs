//! Keeps each course's [`LastGood`] in a ConfigMap of the operator's namespace, where instructors
//! cannot edit it. An owner reference cannot cross namespaces, so these are swept by label.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, ListParams, ObjectMeta, Patch, PatchParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use schoolbell_crds::names::{CALENDAR_OF_LABEL, COURSE_LABEL};
use tokio::sync::watch;
use tokio::time::timeout;

use super::last_good::LastGood;
use super::limits::API_DEADLINE;

/// The key names the format, so that another version can be kept beside it.
const KEY: &str = "v1.json";
const MANAGER: &str = "schoolbell-calendars";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the API server did not answer in time")]
    TimedOut(#[from] tokio::time::error::Elapsed),
    #[error(transparent)]
    Encode(#[from] serde_json::Error),
}

#[derive(Clone)]
pub struct Store(Api<ConfigMap>);

pub fn name(uid: &str) -> String {
    format!("calendar-{uid}")
}

/// An object that cannot be understood counts as none, and the next good read replaces it.
pub fn read(map: ConfigMap) -> Option<LastGood> {
    let config_map = map.metadata.name;
    serde_json::from_str(map.data?.get(KEY)?)
        .inspect_err(|error| tracing::warn!(%error, config_map, "ignoring saved calendar windows"))
        .ok()
}

impl Store {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self(Api::namespaced(client, namespace))
    }

    pub async fn restore(&self, uid: &str) -> Result<Option<LastGood>, StoreError> {
        let map = timeout(API_DEADLINE, self.0.get_opt(&name(uid))).await??;
        Ok(map.and_then(read))
    }

    pub async fn save(&self, uid: &str, course: &str, good: &LastGood) -> Result<(), StoreError> {
        let one = |key: &str, value: String| Some(BTreeMap::from([(key.to_owned(), value)]));
        let map = ConfigMap {
            metadata: ObjectMeta {
                name: Some(name(uid)),
                labels: one(CALENDAR_OF_LABEL, uid.to_owned()),
                annotations: one(COURSE_LABEL, course.to_owned()),
                ..ObjectMeta::default()
            },
            data: one(KEY, serde_json::to_string(good)?),
            ..ConfigMap::default()
        };
        let params = PatchParams::apply(MANAGER).force();
        timeout(
            API_DEADLINE,
            self.0
                .patch_metadata(&name(uid), &params, &Patch::Apply(map)),
        )
        .await??;
        Ok(())
    }

    /// Deletes what was saved for courses that are gone, or no longer have a calendar.
    pub async fn keep_only(self, mut wanted: watch::Receiver<Option<BTreeSet<String>>>) {
        while wanted.wait_for(Option::is_some).await.is_ok() {
            let is_wanted = |uid: &str| wanted.borrow().as_ref().is_none_or(|it| it.contains(uid));
            let pause = match self.sweep(is_wanted).await {
                // A save that was on its way as the course went may still land.
                Ok(()) => Duration::from_hours(1),
                Err(error) => {
                    tracing::warn!(%error, "cannot delete the calendar windows of former courses");
                    API_DEADLINE
                }
            };
            let _ = timeout(pause, wanted.changed()).await;
        }
    }

    async fn sweep(&self, is_wanted: impl Fn(&str) -> bool) -> Result<(), StoreError> {
        let ours = ListParams::default().labels(CALENDAR_OF_LABEL);
        for map in timeout(API_DEADLINE, self.0.list_metadata(&ours)).await?? {
            if map
                .labels()
                .get(CALENDAR_OF_LABEL)
                .is_some_and(|uid| !is_wanted(uid))
            {
                let as_listed = DeleteParams::default().preconditions(Preconditions {
                    uid: map.uid(),
                    resource_version: map.resource_version(),
                });
                timeout(API_DEADLINE, self.0.delete(&map.name_any(), &as_listed)).await??;
            }
        }
        Ok(())
    }
}
