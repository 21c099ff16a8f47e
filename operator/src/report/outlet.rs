//! How reports are written, and how fast.

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::future::LocalBoxFuture;
use kube::{Api, Resource, core::DeserializeGuard};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    api::{self, WriteError, Writer},
    cache::{Cache, Ours},
    events::{self, Note},
};

/// Admissions wait while a report is written, so a long one goes out in parts.
pub(super) const WRITES_AT_A_TIME: usize = 64;

pub(super) type Write<'a> = LocalBoxFuture<'a, Result<(), WriteError>>;

pub(super) struct Outlet {
    pub writer: Writer,
    pub cache: Arc<Cache>,
}

/// Many objects wait longer, so that their figures cost a few writes a second at most.
pub(super) fn pause_for_figures(objects: usize) -> Duration {
    let objects = u32::try_from(objects).unwrap_or(u32::MAX);
    (Duration::from_millis(250) * objects).max(Duration::from_secs(10))
}

impl Outlet {
    /// Writes a status, and then tells of the change. An event thus follows each change once,
    /// whatever restarts come between.
    pub fn status<'a, K>(
        &'a self,
        api: Api<K>,
        store: &'a Ours<K>,
        object: &'a K,
        status: &impl Serialize,
        notes: impl IntoIterator<Item = Note> + 'a,
    ) -> Write<'a>
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + PartialEq,
    {
        let status = json!(status);
        Box::pin(async move {
            // Most writes wait their turn, and a request takes many kilobytes.
            let reply = Box::pin(api::write_status(&api, object, status)).await?;
            store.wrote(DeserializeGuard(Ok(reply)));
            for note in notes {
                Box::pin(events::mention(&self.writer, object.object_ref(&()), note)).await;
            }
            Ok(())
        })
    }
}
