//! One write that undoes something of Schoolbell's.

use futures::{StreamExt, stream};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ObjectMeta, PartialObjectMeta, Patch, PatchParams,
};
use kube::{Api, Client, Resource, ResourceExt};
use schoolbell_crds::owners::OwnerKind;
use serde::Serialize;
use serde_json::{Value, json};

const WRITES_AT_ONCE: usize = 16;

#[derive(Debug, Serialize)]
pub struct Change {
    pub action: &'static str,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// Why the API server refused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    resource: ApiResource,
    #[serde(skip)]
    write: Write,
}

#[derive(Debug)]
enum Write {
    Patch(Patch<Value>),
    Delete(DeleteParams),
}

impl Change {
    /// A strategic merge patch, which holds only for the object as it was read.
    pub fn patch<K: Resource<DynamicType = ()>>(
        action: &'static str,
        object: &K,
        mut patch: Value,
    ) -> Self {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        Self::new(action, object, Write::Patch(Patch::Strategic(patch)))
    }

    /// Lets an owner of batch pods run again.
    pub fn resume(kind: &OwnerKind, owner: &PartialObjectMeta<DynamicObject>) -> Self {
        let mut patch = kind.patch(None);
        patch["metadata"]["resourceVersion"] = json!(owner.metadata.resource_version);
        Self::of_kind(
            "resume",
            kind.resource(),
            &owner.metadata,
            Write::Patch(Patch::Merge(patch)),
        )
    }

    pub fn delete<K: Resource<DynamicType = ()>>(object: &K, params: DeleteParams) -> Self {
        let same_object = kube::api::Preconditions {
            uid: object.uid(),
            resource_version: None,
        };
        Self::new(
            "delete",
            object,
            Write::Delete(params.preconditions(same_object)),
        )
    }

    fn new<K: Resource<DynamicType = ()>>(action: &'static str, object: &K, write: Write) -> Self {
        Self::of_kind(action, ApiResource::erase::<K>(&()), object.meta(), write)
    }

    fn of_kind(
        action: &'static str,
        resource: ApiResource,
        object: &ObjectMeta,
        write: Write,
    ) -> Self {
        Self {
            action,
            kind: resource.kind.clone(),
            namespace: object.namespace.clone(),
            name: object.name.clone().unwrap_or_default(),
            error: None,
            resource,
            write,
        }
    }

    pub fn key(&self) -> (&'static str, String, Option<String>, String) {
        let (kind, namespace) = (self.kind.clone(), self.namespace.clone());
        (self.action, kind, namespace, self.name.clone())
    }

    /// `None` if the object has changed or gone since it was read.
    async fn make(mut self, client: Client) -> Option<Self> {
        let api: Api<DynamicObject> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &self.resource),
            None => Api::all_with(client, &self.resource),
        };
        let written = match &self.write {
            Write::Patch(patch) => api
                .patch(&self.name, &PatchParams::default(), patch)
                .await
                .map(drop),
            Write::Delete(params) => api.delete(&self.name, params).await.map(drop),
        };
        self.error = match written {
            Ok(()) => None,
            Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => return None,
            Err(kube::Error::Api(status)) => Some(status.message),
            Err(error) => Some(error.to_string()),
        };
        Some(self)
    }
}

/// Returns those that were made or refused. One refusal does not stop the others.
pub async fn make_all(client: &Client, changes: Vec<Change>) -> Vec<Change> {
    stream::iter(changes)
        .map(|change| change.make(client.clone()))
        .buffered(WRITES_AT_ONCE)
        .filter_map(std::future::ready)
        .collect()
        .await
}
