//! Writes to the API server, each with a deadline.

use std::{fmt::Debug, time::Duration};

use k8s_openapi::NamespaceResourceScope;
use kube::{
    Api, Resource,
    api::{ApiResource, DynamicObject},
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use schoolbell_crds::names::MANAGER;
use schoolbell_planner::{Labels, Name};
use serde::de::DeserializeOwned;
use serde_json::Value;

const DEADLINE: Duration = Duration::from_secs(10);
/// Writes in flight at once.
pub const WIDTH: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The object has changed or gone since it was read. The next pass decides afresh.
    #[error("the object has changed")]
    Outdated,
    #[error("{0}")]
    Refused(String),
    /// It was not made, which says nothing about the object.
    #[error("the API server is busy: {0}")]
    Throttled(String),
    /// The write may or may not have been made.
    #[error("no clear answer from the API server: {0}")]
    Uncertain(String),
}

#[derive(Clone)]
pub struct Writer(kube::Client);

impl Writer {
    pub fn new(client: kube::Client) -> Self {
        Self(client)
    }

    pub fn cluster<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.0.clone())
    }

    pub fn within<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(
        &self,
        namespace: &str,
    ) -> Api<K> {
        Api::namespaced(self.0.clone(), namespace)
    }

    pub fn of_kind(&self, namespace: &str, kind: &ApiResource) -> Api<DynamicObject> {
        Api::namespaced_with(self.0.clone(), namespace, kind)
    }
}

/// Awaits a request, and sorts its failure by what the caller should do next.
pub async fn send<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, WriteError> {
    match tokio::time::timeout(DEADLINE, request).await {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(kube::Error::Api(status))) => Err(match status.code {
            404 | 409 => WriteError::Outdated,
            // This is all that a failed `test` in a JSON patch says.
            422 if status
                .details
                .as_ref()
                .is_none_or(|details| details.causes.is_empty()) =>
            {
                WriteError::Outdated
            }
            429 => WriteError::Throttled(status.message),
            400..=499 => WriteError::Refused(without_name(&status.message).to_owned()),
            _ => WriteError::Uncertain(status.message),
        }),
        Ok(Err(error)) => Err(WriteError::Uncertain(format!(
            "{:#}",
            anyhow::Error::new(error)
        ))),
        Err(_) => Err(WriteError::Uncertain(format!(
            "nothing within {DEADLINE:?}"
        ))),
    }
}

/// A new pod's name differs at each attempt, and would make one refusal look like many.
fn without_name(message: &str) -> &str {
    message
        .split_once(" is forbidden: ")
        .map_or(message, |(_, cause)| cause)
}

pub fn post() -> PostParams {
    PostParams {
        field_manager: Some(MANAGER.into()),
        ..PostParams::default()
    }
}

pub fn patching() -> PatchParams {
    PatchParams {
        field_manager: Some(MANAGER.into()),
        ..PatchParams::default()
    }
}

/// Deletes only the object with this UID, and if a version is given only that.
pub fn deleting(uid: &str, version: Option<u64>) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions {
        uid: Some(uid.to_owned()),
        resource_version: version.map(|version| version.to_string()),
    })
}

/// Sets one top-level part of an object whole, provided that each of `expected` still holds.
pub fn replacing(part: &str, value: Value, expected: &[(&str, Value)]) -> Patch<()> {
    use json_patch::{AddOperation, PatchOperation, TestOperation, jsonptr::PointerBuf};
    let tests = expected.iter().map(|(field, value)| {
        PatchOperation::Test(TestOperation {
            path: PointerBuf::from_tokens(["metadata", field]),
            value: value.clone(),
        })
    });
    let set = PatchOperation::Add(AddOperation {
        path: PointerBuf::from_tokens([part]),
        value,
    });
    Patch::Json(json_patch::Patch(tests.chain([set]).collect()))
}

/// Changes the labels `keys` from `before` to `after`, provided that nobody else has changed them.
pub fn relabelling(uid: &str, keys: &[&str], before: &Labels, after: &Labels) -> Patch<()> {
    use json_patch::PatchOperation::{Add, Remove, Test};
    use json_patch::{AddOperation, RemoveOperation, TestOperation, jsonptr::PointerBuf};
    let mut operations = vec![Test(TestOperation {
        path: PointerBuf::from_tokens(["metadata", "uid"]),
        value: uid.into(),
    })];
    for &key in keys {
        let path = PointerBuf::from_tokens(["metadata", "labels", key]);
        // The API server takes a test for null as one for absence.
        operations.push(Test(TestOperation {
            path: path.clone(),
            value: before.get(key).map(Name::as_str).into(),
        }));
        match after.get(key).map(|it| it.as_str().into()) {
            Some(value) => operations.push(Add(AddOperation { path, value })),
            None if before.contains_key(key) => operations.push(Remove(RemoveOperation { path })),
            None => {}
        }
    }
    Patch::Json(json_patch::Patch(operations))
}

/// Replaces the status of `object`, unless another object has taken its name.
pub async fn write_status<K>(api: &Api<K>, object: &K, status: Value) -> Result<K, WriteError>
where
    K: Resource + Clone + DeserializeOwned + Debug,
{
    let meta = object.meta();
    let patch = replacing("status", status, &[("uid", meta.uid.clone().into())]);
    send(api.patch_status(
        meta.name.as_deref().unwrap_or_default(),
        &patching(),
        &patch,
    ))
    .await
}
