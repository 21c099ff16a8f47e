//! The kinds of object that own batch pods. All that differs between them is in [`KINDS`].

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

use crate::names::{GPU_RESOURCE, PREEMPTED_ANNOTATION};

/// On the Jobs of a JobSet, and on their pods.
pub const JOBSET_PART_LABEL: &str = "jobset.sigs.k8s.io/replicatedjob-name";

#[derive(Debug)]
pub struct OwnerKind {
    pub kind: &'static str,
    api_version: &'static str,
    /// The field of its spec that suspends it.
    switch: &'static [&'static str],
    /// Where its status says that its controller has acted on that, unless it has the condition `Suspended`.
    stopped: fn(&Value) -> bool,
    /// The GPU pods that it makes itself, and those of the Jobs that it is to make.
    pub parts: fn(&Value) -> Vec<Part>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its pods start singly.
    Job,
    /// Its pods start together.
    Gang,
    /// It stands beside a top owner, whose suspension by anyone else its controller would undo.
    Admission,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    /// So many are still to run at one time, and so many more places have finished for good.
    Pods { wanted: u32, finished: u32 },
    /// Each has [`JOBSET_PART_LABEL`]. One that `is_staged` is made only when those before it are ready or done.
    Jobs {
        name: String,
        copies: u32,
        each: u32,
        is_staged: bool,
    },
}

pub static KINDS: [OwnerKind; 7] = [
    OwnerKind {
        kind: "Job",
        api_version: "batch/v1",
        switch: &["suspend"],
        stopped: |it| is_suspended(it) && count(&it["status"]["active"], 0) == 0,
        parts: |it| Vec::from_iter(job(it)),
        role: Role::Job,
    },
    OwnerKind {
        kind: "JobSet",
        api_version: "jobset.x-k8s.io/v1alpha2",
        switch: &["suspend"],
        stopped: is_suspended,
        parts: job_set,
        role: Role::Gang,
    },
    OwnerKind {
        kind: "TrainJob",
        api_version: "trainer.kubeflow.org/v1alpha1",
        switch: &["suspend"],
        stopped: is_suspended,
        parts: |_| Vec::new(),
        role: Role::Gang,
    },
    OwnerKind {
        kind: "PyTorchJob",
        api_version: "kubeflow.org/v1",
        switch: &["runPolicy", "suspend"],
        stopped: is_suspended,
        parts: pytorch_job,
        role: Role::Gang,
    },
    OwnerKind {
        kind: "RayJob",
        api_version: "ray.io/v1",
        switch: &["suspend"],
        stopped: |it| it["status"]["jobDeploymentStatus"] == "Suspended",
        parts: |_| Vec::new(),
        role: Role::Gang,
    },
    OwnerKind {
        kind: "RayCluster",
        api_version: "ray.io/v1",
        switch: &["suspend"],
        stopped: |it| condition(it, "RayClusterSuspended").is_some(),
        parts: ray_cluster,
        role: Role::Gang,
    },
    OwnerKind {
        kind: "Workload",
        api_version: "kueue.x-k8s.io/v1beta2",
        switch: &["active"],
        stopped: |it| condition(it, "QuotaReserved").is_none(),
        parts: |_| Vec::new(),
        role: Role::Admission,
    },
];

impl PartialEq for OwnerKind {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl OwnerKind {
    pub const JOB: &'static Self = &KINDS[0];

    pub fn named(kind: &str) -> Option<&'static Self> {
        KINDS.iter().find(|it| it.kind == kind)
    }

    /// That of an owner reference, in any version of its group.
    pub fn of(api_version: &str, kind: &str) -> Option<&'static Self> {
        Self::named(kind)
            .filter(|it| api_version.split('/').next() == it.api_version.split('/').next())
    }

    pub fn resource(&self) -> ApiResource {
        let (group, version) = self.api_version.split_once('/').unwrap_or_default();
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, self.kind))
    }

    pub fn is_suspended(&self, object: &Value) -> bool {
        let switch = self
            .switch
            .iter()
            .fold(&object["spec"], |it, field| &it[field]);
        switch.as_bool() == Some(self.role != Role::Admission)
    }

    pub fn has_stopped(&self, object: &Value) -> bool {
        (self.stopped)(object)
    }

    /// KubeRay takes a suspended RayJob that keeps its cluster for invalid.
    pub fn can_be_suspended(&self, object: &Value) -> bool {
        self.kind != "RayJob" || object["spec"]["shutdownAfterJobFinishes"] == true
    }

    /// Whether an entry of `managedFields` has set the switch.
    pub fn is_switched_by(&self, fields: &Value) -> bool {
        let switch = (self.switch.iter())
            .try_fold(&fields["f:spec"], |it, field| it.get(format!("f:{field}")));
        switch.is_some()
    }

    /// The merge patch that suspends one for a `cause`, or resumes it.
    pub fn patch(&self, cause: Option<&str>) -> Value {
        let value = json!(cause.is_some() != (self.role == Role::Admission));
        let spec = (self.switch.iter()).rfold(value, |inner, field| json!({*field: inner}));
        json!({"metadata": {"annotations": {PREEMPTED_ANNOTATION: cause}}, "spec": spec})
    }
}

fn count(value: &Value, unset: u32) -> u32 {
    value
        .as_u64()
        .map_or(unset, |it| it.try_into().unwrap_or(u32::MAX))
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The condition of this type, if it holds.
pub fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    list(&object["status"]["conditions"]).find(|it| it["type"] == name && it["status"] == "True")
}

fn is_suspended(object: &Value) -> bool {
    condition(object, "Suspended").is_some()
}

fn asks_for_gpu(template: &Value) -> bool {
    let spec = &template["spec"];
    let mut limits = (list(&spec["containers"]).chain(list(&spec["initContainers"])))
        .map(|it| &it["resources"]["limits"][GPU_RESOURCE]);
    limits.any(|it| !(it.is_null() || it == "0" || it == 0))
}

/// How many pods a Job runs at one time.
fn width(spec: &Value) -> u32 {
    count(&spec["parallelism"], 1).min(count(&spec["completions"], u32::MAX))
}

fn job(object: &Value) -> Option<Part> {
    let (spec, width) = (&object["spec"], width(&object["spec"]));
    let succeeded = count(&object["status"]["succeeded"], 0);
    let is_over = ["Complete", "Failed"]
        .iter()
        .any(|it| condition(object, it).is_some());
    let left = count(&spec["completions"], width).saturating_sub(succeeded);
    let wanted = if is_over { 0 } else { width.min(left) };
    asks_for_gpu(&spec["template"]).then_some(Part::Pods {
        wanted,
        finished: width - wanted,
    })
}

fn job_set(object: &Value) -> Vec<Part> {
    let is_in_order = object["spec"]["startupPolicy"]["startupPolicyOrder"] == "InOrder";
    let part = |(place, it): (usize, &Value)| {
        asks_for_gpu(&it["template"]["spec"]["template"]).then(|| Part::Jobs {
            name: it["name"].as_str().unwrap_or_default().to_owned(),
            copies: count(&it["replicas"], 1),
            each: width(&it["template"]["spec"]),
            is_staged: (is_in_order && place > 0) || list(&it["dependsOn"]).next().is_some(),
        })
    };
    list(&object["spec"]["replicatedJobs"])
        .enumerate()
        .filter_map(part)
        .collect()
}

fn pytorch_job(object: &Value) -> Vec<Part> {
    let part = |(role, spec): (&String, &Value)| {
        let all = count(&spec["replicas"], 1);
        let finished = count(&object["status"]["replicaStatuses"][role]["succeeded"], 0).min(all);
        asks_for_gpu(&spec["template"]).then_some(Part::Pods {
            wanted: all - finished,
            finished,
        })
    };
    let specs = object["spec"]["pytorchReplicaSpecs"].as_object();
    specs.into_iter().flatten().filter_map(part).collect()
}

fn ray_cluster(object: &Value) -> Vec<Part> {
    let workers = |it: &Value| {
        let replicas = count(&it["replicas"], 0).max(count(&it["minReplicas"], 0));
        (replicas.min(count(&it["maxReplicas"], u32::MAX)))
            .saturating_mul(count(&it["numOfHosts"], 1))
    };
    let groups = list(&object["spec"]["workerGroupSpecs"]).filter(|it| it["suspend"] != true);
    let all = groups
        .map(|it| (it, workers(it)))
        .chain([(&object["spec"]["headGroupSpec"], 1)]);
    (all.filter(|(it, _)| asks_for_gpu(&it["template"])))
        .map(|(_, wanted)| Part::Pods {
            wanted,
            finished: 0,
        })
        .collect()
}
