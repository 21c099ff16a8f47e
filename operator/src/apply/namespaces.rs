//! Marks the namespaces of pools that only observe, so that their pods do not depend on the operator.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::api::Patch;
use schoolbell_crds::names::OBSERVED_LABEL;
use serde_json::json;
use tokio::time::Instant;

use super::executor::Executor;
use crate::{
    api::{self, WriteError},
    observe::Seen,
};

const AFTER_FAILURE: Duration = Duration::from_secs(5);

impl Executor {
    /// A failure puts off `not_before`.
    pub(super) async fn mark_namespaces(&self, seen: &Seen, not_before: &mut Instant) {
        for namespace in self.cache.namespaces.all().iter() {
            let pool = namespace.membership.pool.as_ref();
            let wanted = match pool.map(|name| seen.pools.object(name)) {
                Some(Some(pool)) => pool.spec.observe_only,
                // A trial that ends with its pool's deletion must not begin to gate pods.
                Some(None) => continue,
                None => false,
            };
            if wanted == namespace.is_marked_observed || Instant::now() < *not_before {
                continue;
            }
            let labels = json!({OBSERVED_LABEL: wanted.then_some("true")});
            let patch =
                json!({"metadata": {"resourceVersion": namespace.version, "labels": labels}});
            let (namespaces, name) = (self.writer.cluster::<Namespace>(), &namespace.name);
            match api::send(namespaces.patch(name, &api::patching(), &Patch::Merge(patch))).await {
                Ok(written) => {
                    tracing::info!(namespace = name, observed = wanted, "labelled a namespace");
                    self.cache.namespaces.wrote(written);
                }
                Err(WriteError::Outdated) => {}
                Err(error) => {
                    tracing::warn!(namespace = name, %error, "cannot label a namespace");
                    *not_before = Instant::now() + AFTER_FAILURE;
                }
            }
        }
    }
}
