//! Stand-ins for the controllers of JobSet, Kubeflow, KubeRay and Kueue. Like those, each undoes a suspension
//! of what it owns, and replaces a pod that is deleted.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams,
};
use kube::{Api, Client};
use schoolbell_crds::owners::{JOBSET_PART_LABEL, KINDS, OwnerKind, condition};
use serde_json::{Value, json};

pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// Each keeps whatever it is given, and has no status subresource.
pub fn definitions() -> String {
    let definition = |kind: &OwnerKind| {
        let it = kind.resource();
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{}", it.plural, it.group)},
            "spec": {"group": it.group, "scope": "Namespaced", "names": {"kind": it.kind, "plural": it.plural},
                "versions": [{"name": it.version, "served": true, "storage": true, "schema": schema}]},
        })
    };
    json!({"apiVersion": "v1", "kind": "List", "items": KINDS[1..].iter().map(definition).collect::<Value>()}).to_string()
}

fn resource(kind: &str) -> ApiResource {
    OwnerKind::named(kind).map_or_else(|| ApiResource::erase::<Pod>(&()), OwnerKind::resource)
}

pub fn api(client: &Client, kind: &str) -> Api<DynamicObject> {
    Api::namespaced_with(client.clone(), "lab", &resource(kind))
}

pub struct Controllers {
    pub client: Client,
    /// The pod of every TrainJob's runtime.
    pub runtime: Value,
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn conditions(all: &[(&str, bool)]) -> Value {
    let each = all.iter().map(
        |(name, holds)| json!({"type": name, "status": if *holds { "True" } else { "False" }}),
    );
    json!({"conditions": each.collect::<Value>()})
}

impl Controllers {
    /// A write that fails is made again in the next round.
    pub async fn run(&self) -> Result<()> {
        loop {
            for kind in [
                "TrainJob",
                "JobSet",
                "PyTorchJob",
                "RayJob",
                "RayCluster",
                "Job",
            ] {
                for object in self.list(kind).await? {
                    let mut object = object;
                    object["kind"] = json!(kind);
                    self.reconcile(kind, &object).await.ok();
                }
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    async fn reconcile(&self, kind: &str, it: &Value) -> Result<()> {
        let (spec, is_suspended) = (&it["spec"], it["spec"]["suspend"] == true);
        let status = match kind {
            "TrainJob" => {
                let job = json!({"spec": {"parallelism": spec["numNodes"], "completions": spec["numNodes"], "backoffLimit": 0, "template": self.runtime}});
                let set = json!({"spec": {"replicatedJobs": [{"name": "node", "replicas": 1, "template": job}]}});
                let set = self
                    .keep(it, ("JobSet", name(it)), set, Some(is_suspended))
                    .await?;
                conditions(&[
                    ("Suspended", is_suspended),
                    ("Complete", condition(&set, "Complete").is_some()),
                ])
            }
            "JobSet" => {
                let (part, mut is_done) = (&spec["replicatedJobs"][0], true);
                for index in 0..part["replicas"].as_u64().unwrap_or(1) {
                    let mut job = part["template"].clone();
                    job["metadata"]["labels"][JOBSET_PART_LABEL] = part["name"].clone();
                    job["spec"]["template"]["metadata"]["labels"][JOBSET_PART_LABEL] =
                        part["name"].clone();
                    let job = self
                        .keep(
                            it,
                            ("Job", &format!("{}-{index}", name(it))),
                            job,
                            Some(is_suspended),
                        )
                        .await?;
                    is_done &= condition(&job, "Complete").is_some();
                }
                conditions(&[("Suspended", is_suspended), ("Complete", is_done)])
            }
            "PyTorchJob" if spec["runPolicy"]["suspend"] == true => {
                self.delete_owned(it, "Pod").await?;
                conditions(&[("Suspended", true)])
            }
            "PyTorchJob" => {
                let roles = spec["pytorchReplicaSpecs"]
                    .as_object()
                    .context("no replicas")?
                    .values();
                conditions(&[("Complete", self.keep_pods(it, roles).await?)])
            }
            "RayJob" if is_suspended => {
                self.delete_owned(it, "RayCluster").await?;
                json!({"jobDeploymentStatus": "Suspended"})
            }
            "RayJob" => {
                let cluster = json!({"spec": spec["rayClusterSpec"]});
                let cluster = self
                    .keep(it, ("RayCluster", name(it)), cluster, Some(false))
                    .await?;
                json!({"jobDeploymentStatus": "Running", "conditions": cluster["status"]["conditions"]})
            }
            "RayCluster" => {
                let groups = [&spec["headGroupSpec"], &spec["workerGroupSpecs"][0]];
                conditions(&[("Complete", self.keep_pods(it, groups.into_iter()).await?)])
            }
            _ => return self.admit(it).await,
        };
        if status != it["status"] {
            self.patch(kind, it, json!({"status": status})).await?;
        }
        Ok(())
    }

    /// Kueue, with quota for everything.
    async fn admit(&self, job: &Value) -> Result<()> {
        if job["metadata"]["labels"][QUEUE_LABEL].is_null() {
            return Ok(());
        }
        let workload = self
            .keep(
                job,
                ("Workload", name(job)),
                json!({"spec": {"active": true}}),
                None,
            )
            .await?;
        let is_active = workload["spec"]["active"] == true;
        if job["spec"]["suspend"] == is_active {
            self.patch("Job", job, json!({"spec": {"suspend": !is_active}}))
                .await?;
        }
        let status = conditions(&[(
            "QuotaReserved",
            is_active || job["status"]["active"].as_u64() > Some(0),
        )]);
        if status != workload["status"] {
            self.patch("Workload", &workload, json!({"status": status}))
                .await?;
        }
        Ok(())
    }

    /// One pod for each group. Returns whether all have succeeded.
    async fn keep_pods(&self, owner: &Value, groups: impl Iterator<Item = &Value>) -> Result<bool> {
        let mut is_done = true;
        for (index, group) in groups.enumerate() {
            let pod = self
                .keep(
                    owner,
                    ("Pod", &format!("{}-{index}", name(owner))),
                    group["template"].clone(),
                    None,
                )
                .await?;
            is_done &= pod["status"]["phase"] == "Succeeded";
        }
        Ok(is_done)
    }

    /// Makes the child if it is missing, and sets its `suspend`.
    async fn keep(
        &self,
        owner: &Value,
        (kind, name): (&str, &str),
        mut child: Value,
        suspend: Option<bool>,
    ) -> Result<Value> {
        let all = api(&self.client, kind);
        if let Some(found) = all.get_opt(name).await? {
            let found = json!(found);
            if suspend.is_some_and(|it| it != (found["spec"]["suspend"] == true)) {
                self.patch(kind, &found, json!({"spec": {"suspend": suspend}}))
                    .await?;
            }
            return Ok(found);
        }
        let (own, theirs) = (
            resource(kind),
            resource(owner["kind"].as_str().context("no kind")?),
        );
        (child["apiVersion"], child["kind"]) = (json!(own.api_version), json!(kind));
        child["metadata"]["name"] = json!(name);
        child["metadata"]["ownerReferences"] = json!([{"apiVersion": theirs.api_version, "kind": theirs.kind,
            "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}]);
        Ok(json!(
            all.create(&PostParams::default(), &serde_json::from_value(child)?)
                .await?
        ))
    }

    async fn delete_owned(&self, owner: &Value, kind: &str) -> Result<()> {
        for it in self.list(kind).await? {
            if it["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"] {
                api(&self.client, kind)
                    .delete(name(&it), &DeleteParams::background())
                    .await?;
            }
        }
        Ok(())
    }

    async fn list(&self, kind: &str) -> Result<Vec<Value>> {
        let listed = api(&self.client, kind).list(&ListParams::default()).await?;
        Ok(listed.into_iter().map(|it| json!(it)).collect())
    }

    async fn patch(&self, kind: &str, object: &Value, patch: Value) -> Result<()> {
        api(&self.client, kind)
            .patch(name(object), &PatchParams::default(), &Patch::Merge(patch))
            .await?;
        Ok(())
    }
}
